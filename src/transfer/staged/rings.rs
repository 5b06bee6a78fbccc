//! The pinned memory that staged crossings pass through.

use crate::Result;
use crate::device::{Device, Event, Queue};
use crate::transfer::Staging;

pub(super) const RING_BYTES: usize = 24 << 20;

/// The staging memory that all plans share, of each kind.
#[derive(Default)]
pub(in crate::transfer) struct Rings {
    pub(super) staging: [Option<Staging>; 2],
    /// The device's last read of a ring, which the host must not overtake.
    pub(super) last_upload: Option<Done>,
}

/// How the host learns that the device has done its half of a chunk.
pub(super) enum Done {
    Event(Event),
    /// The queue's end. An event slows a launch, and a lone chunk has nothing to overlap with.
    WithQueue,
}

impl Done {
    pub(super) fn wait(&self, queue: &Queue) -> Result<()> {
        match self {
            Self::Event(event) => event.wait(),
            Self::WithQueue => queue.finish(),
        }
    }

    pub(super) fn is_known(&self) -> Result<bool> {
        match self {
            Self::Event(event) => event.is_done(),
            Self::WithQueue => Ok(false),
        }
    }
}

impl Rings {
    pub(super) fn reserve(
        &mut self,
        device: &Device,
        bytes: usize,
        is_zero_copy: bool,
    ) -> Result<()> {
        let ring = &mut self.staging[usize::from(is_zero_copy)];
        if ring.as_ref().is_none_or(|ring| ring.host().size() < bytes) {
            device.queue.finish()?;
            *ring = None;
            *ring = Some(Staging::new(
                device,
                bytes.next_power_of_two().min(RING_BYTES),
                is_zero_copy,
            )?);
        }
        Ok(())
    }
}
