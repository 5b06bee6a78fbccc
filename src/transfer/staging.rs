//! Packed data's way across the link: a buffer that kernels use, and its twin on the host.

use crate::Result;
use crate::device::{Buffer, Device, HostAllocation, Pin};
use crate::host::HostMemory;

pub struct Staging {
    pub buffer: Buffer,
    /// The two are one memory, and nothing need be copied between them.
    pub is_zero_copy: bool,
    // Dropped before the memory that it locks.
    _pin: Option<Pin>,
    host: HostAllocation,
}

impl Staging {
    pub fn new(device: &Device, bytes: usize, is_zero_copy: bool) -> Result<Self> {
        if is_zero_copy {
            let (buffer, host) = device.allocate_zero_copy(bytes)?;
            return Ok(Self {
                buffer,
                is_zero_copy,
                _pin: None,
                host,
            });
        }
        let (buffer, host) = (device.allocate(bytes as u64)?, HostAllocation::new(bytes)?);
        Ok(Self {
            buffer,
            is_zero_copy,
            _pin: device.pin(host.memory()),
            host,
        })
    }

    /// Zero-copy if the device offers that and has the pinned memory for it.
    pub fn preferring_zero_copy(device: &Device, bytes: usize) -> Result<Self> {
        let new = |is_zero_copy| Self::new(device, bytes, is_zero_copy);
        match device.offers_zero_copy() {
            true => new(true).or_else(|_| new(false)),
            false => new(false),
        }
    }

    pub fn host(&self) -> HostMemory {
        self.host.memory()
    }
}
