//! Makes room on a full device.
//!
//! What only the device holds goes to memory of our own and never to the host's array, where a
//! caller of the entry points may have written without saying so yet.

use super::slot::{Backing, Slot};
use super::{Side, Store};
use crate::Result;
use crate::device::HostAllocation;
use crate::geometry::{BoxCopy, RegionSet};
use crate::host::Key;
use crate::transfer::Batch;

impl Store {
    /// The evictable array that has been idle longest, unless the present call uses them all.
    pub(super) fn longest_idle(&self) -> Option<Key> {
        let slots = self.slots.0.iter();
        let idle = slots.filter(|(_, slot)| slot.is_evictable() && slot.last_used < self.clock);
        Some(idle.min_by_key(|(key, slot)| (slot.last_used, **key))?.0).copied()
    }

    pub(super) fn evict(&mut self, key: Key) -> Result<()> {
        if self.counters.evictions == 0 {
            log::warn!(
                "the device is full: idle arrays now go back to the host, which slows the run"
            );
        }
        self.counters.evictions += 1;
        let slot = self.slots.get(key)?;
        let layout = slot.array.layout;
        let newer = slot.missing(Side::Host, &layout.region().into());
        if newer.is_empty() {
            return self.drop_backing(key);
        }
        let spill = HostAllocation::new(layout.span() as usize)?;
        self.move_backing(key, Backing::Spilled(spill), newer, Side::Host)
    }

    /// Gives the array `new` storage, which lies on `side`, and carries these points over to it.
    pub(super) fn move_backing(
        &mut self,
        key: Key,
        new: Backing,
        points: RegionSet,
        side: Side,
    ) -> Result<()> {
        let (from, from_offset, layout) = self.locate(Side::Device, key)?;
        let (to, to_offset) = new.place();
        let mut batch = Batch::default();
        for region in points.boxes() {
            let copy = BoxCopy::in_place(&layout, region);
            batch.push(&from, &to, copy.shifted(from_offset, to_offset));
        }
        if let Err(error) = self.engine.run(&batch) {
            self.pools.free(new);
            return Err(error);
        }
        let slot = self.slots.get_mut(key)?;
        slot.current[Side::Device as usize] = points;
        if let Some(old) = slot.backing.replace(new) {
            self.pools.free(old);
        }
        self.counters
            .add_traffic(&slot.name, side.receiving(batch.bytes()));
        Ok(())
    }
}

impl Slot {
    pub(super) fn is_evictable(&self) -> bool {
        self.is_pooled() && self.array.lifetime_known && !self.is_anchored
    }
}
