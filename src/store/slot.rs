//! All that is known of one array.

use super::pools::Allocation;
use super::{Side, View};
use crate::Result;
use crate::device::{Buffer, HOST_ALIGNMENT, HostAllocation, Pin};
use crate::error::ensure;
use crate::geometry::RegionSet;
use crate::host::{HostArray, Key};
use crate::transfer::Memory;
use std::sync::Arc;

/// An array's storage on the device.
pub(super) enum Backing {
    /// The model `copy`.
    Pooled(Allocation),
    /// Under `copy`, the device's values while it has no room for them.
    Spilled(HostAllocation),
    /// The model `map`: a buffer on the host's array, which one side owns at a time.
    Mappable { buffer: Buffer, owner: Side },
    /// The model `always-mapped`: a buffer that is the host's array.
    Shared(Buffer),
    /// A buffer of the caller's, with no array on the host.
    Foreign { buffer: Buffer, offset: u64 },
}

impl Backing {
    /// With the array's offset in bytes.
    fn buffer(&self) -> Option<(&Buffer, u64)> {
        match self {
            Self::Pooled(allocation) => Some((&allocation.buffer, allocation.offset)),
            Self::Foreign { buffer, offset } => Some((buffer, *offset)),
            Self::Mappable { buffer, .. } | Self::Shared(buffer) => Some((buffer, 0)),
            Self::Spilled(_) => None,
        }
    }

    /// Where the device's values lie: a memory, and an offset in bytes.
    pub fn place(&self) -> (Memory, i64) {
        if let Self::Spilled(spill) = self {
            let (memory, pinned) = (spill.memory(), false);
            return (Memory::Host { memory, pinned }, 0);
        }
        let (buffer, offset) = self.buffer().expect("it is on the device");
        (Memory::Device(buffer.clone()), offset as i64)
    }
}

pub(super) struct Slot {
    pub name: Arc<str>,
    pub array: HostArray,
    /// `None` until the first use on the device.
    pub backing: Option<Backing>,
    /// Indexed by [`Side`].
    pub current: [RegionSet; 2],
    pub pin: Option<Pin>,
    /// How often the array's data has crossed the link.
    pub crossings: u32,
    pub last_used: u64,
    /// Someone outside holds the array's view, so it must not be evicted.
    pub is_anchored: bool,
    /// What kernels need the array's address to be a multiple of.
    pub alignment: usize,
}

impl Slot {
    pub fn new(name: Arc<str>, array: HostArray) -> Self {
        let current = [array.layout.region().into(), RegionSet::default()];
        Self {
            name,
            array,
            backing: None,
            current,
            pin: None,
            crossings: 0,
            last_used: 0,
            is_anchored: false,
            alignment: HOST_ALIGNMENT,
        }
    }

    pub fn describe(&self, key: Key) -> String {
        format!("variable {:?}, {key}", self.name)
    }

    pub fn view(&self) -> Option<View<'_>> {
        let (buffer, offset) = self.backing.as_ref()?.buffer()?;
        Some(View {
            buffer,
            offset,
            layout: &self.array.layout,
            element: self.array.element,
        })
    }

    pub fn host_memory(&self) -> Memory {
        Memory::Host {
            memory: self.array.memory,
            pinned: self.pin.is_some(),
        }
    }

    pub fn is_on_device(&self) -> bool {
        self.view().is_some()
    }

    /// Whether the device can use the array without a handover.
    pub fn is_held_by_device(&self) -> bool {
        match self.backing {
            Some(Backing::Pooled(_) | Backing::Foreign { .. }) => true,
            Some(Backing::Mappable { owner, .. }) => owner == Side::Device,
            Some(Backing::Shared(_) | Backing::Spilled(_)) | None => false,
        }
    }

    pub fn is_pooled(&self) -> bool {
        matches!(self.backing, Some(Backing::Pooled(_)))
    }

    /// Whether work on the device is work on the host's array.
    pub fn stands_on_host(&self) -> bool {
        matches!(
            self.backing,
            Some(Backing::Mappable { .. } | Backing::Shared(_))
        )
    }

    /// Refuses a use on the host of what has no array there.
    pub fn check_has_host(&self, key: Key) -> Result<()> {
        ensure!(
            !matches!(self.backing, Some(Backing::Foreign { .. })),
            Invalid,
            "{} is a buffer of the caller's, and has no array on the host",
            self.describe(key)
        );
        Ok(())
    }

    /// The points that are current on either side.
    pub fn defined(&self) -> RegionSet {
        let [mut defined, on_device] = self.current.clone();
        defined.insert_all(&on_device);
        defined
    }

    /// Whether `side` has all of `regions`; at once if it has the whole array.
    pub fn has(&self, side: Side, regions: &RegionSet) -> bool {
        let current = &self.current[side as usize];
        current.boxes() == [self.array.layout.region()] || current.contains_all(regions)
    }

    /// The points of `regions` that only the other side has.
    pub fn missing(&self, side: Side, regions: &RegionSet) -> RegionSet {
        let lacking = regions.clone().minus(&self.current[side as usize]);
        lacking.common(&self.current[side.other() as usize])
    }

    /// Notes that `side` now has all that the other has.
    pub fn catch_up(&mut self, side: Side) {
        self.current[side as usize] = self.defined();
    }
}
