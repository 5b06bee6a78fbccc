//! Host memory that the device reaches fast.

use super::{Buffer, Device, Queue};
use crate::Result;
use crate::error::error;
use crate::host::HostMemory;
use memmap2::{Advice, MmapMut};
use std::ptr::{NonNull, null_mut};

/// Keeps a host array page-locked while it lives, so that transfers run at the link's speed.
/// It must be dropped before the array is freed: a stale pin loses data silently.
pub struct Pin {
    /// Never used or mapped, which would cost a copy in device memory.
    _buffer: Buffer,
}

/// Page-aligned host memory of ours, zeroed unless it is zero-copy.
pub struct HostAllocation {
    memory: HostMemory,
    owner: Owner,
}

enum Owner {
    Pages { _pages: MmapMut },
    Mapped { buffer: Buffer, queue: Queue },
}

impl HostAllocation {
    pub fn new(size: usize) -> Result<Self> {
        let mut pages = MmapMut::map_anon(size.max(1)).map_err(|cause| {
            error!(
                OutOfMemory,
                "cannot allocate {size} bytes of host memory: {cause}"
            )
        })?;
        // Walking a face touches a new small page every few rows. This is only a hint.
        let _ = pages.advise(Advice::HugePage);
        // SAFETY: the pages live as long as this value.
        let memory = unsafe { HostMemory::new(NonNull::from(&mut pages[..]).cast(), size) };
        Ok(Self {
            memory,
            owner: Owner::Pages { _pages: pages },
        })
    }

    pub fn bytes(&mut self) -> &mut [u8] {
        // SAFETY: the memory is ours, and `&mut self` keeps it from being lent twice.
        unsafe { std::slice::from_raw_parts_mut(self.memory.as_ptr(), self.memory.size()) }
    }

    /// Valid while `self` lives.
    pub fn memory(&self) -> HostMemory {
        self.memory
    }
}

impl Drop for HostAllocation {
    fn drop(&mut self) {
        if let Owner::Mapped { buffer, queue } = &self.owner {
            let _ = queue
                .unmap(buffer, self.memory)
                .and_then(|()| queue.finish());
        }
    }
}

impl Device {
    /// `None` where pinning gains nothing or is refused; transfers are then only slower.
    pub fn pin(&self, memory: HostMemory) -> Option<Pin> {
        if self.info.shares_host_memory {
            return None;
        }
        self.buffer_on(memory).ok().map(|_buffer| Pin { _buffer })
    }

    /// Host memory together with a buffer through which kernels work on that very memory.
    /// Only [`Self::has_zero_copy`] says whether they really do.
    pub fn allocate_zero_copy(&self, size: usize) -> Result<(Buffer, HostAllocation)> {
        // Drivers report a lack of pinned memory under several names.
        self.map_new_buffer(size)
            .map_err(|error| error!(OutOfMemory, "no {size} bytes of pinned memory: {error}"))
    }

    fn map_new_buffer(&self, size: usize) -> Result<(Buffer, HostAllocation)> {
        let buffer = if self.info.has_extension("cl_nv_create_buffer") {
            self.create_buffer_in_host_nv(size as u64)?
        } else {
            self.create_buffer(
                opencl3::memory::CL_MEM_ALLOC_HOST_PTR,
                size as u64,
                null_mut(),
            )?
        };
        let memory = self.queue.map(&buffer)?;
        let owner = Owner::Mapped {
            buffer: buffer.clone(),
            queue: self.queue.clone(),
        };
        let allocation = HostAllocation { memory, owner };
        self.queue.finish()?;
        Ok((buffer, allocation))
    }
}
