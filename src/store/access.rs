//! Declared reads and writes, and the transfers that they make necessary.

use super::slot::{Backing, Slot};
use super::{Side, Store};
use crate::Result;
use crate::config::MemoryModel;
use crate::error::error;
use crate::geometry::{BoxCopy, RegionSet};
use crate::host::Key;
use crate::trace::Traffic;
use crate::transfer::Batch;
use std::collections::BTreeMap;
use std::time::Instant;

/// Pinning costs as much as a few transfers, so an array that crosses only once is left alone.
const CROSSINGS_BEFORE_PINNING: u32 = 2;
/// A smaller array gains nothing from being pinned.
const SMALLEST_PINNED_BYTES: usize = 64 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Intent {
    Read,
    /// Every point is overwritten, so none need be fetched.
    Write,
    /// Some points may be read, and some written.
    Update,
}

impl Intent {
    pub fn reads(self) -> bool {
        self != Self::Write
    }

    pub fn writes(self) -> bool {
        self != Self::Read
    }
}

/// A use of some points of an array, all of which lie within it.
#[derive(Clone, Debug)]
pub struct Access {
    pub key: Key,
    pub regions: RegionSet,
    pub intent: Intent,
}

/// The points to move, by array.
type Moves = BTreeMap<Key, RegionSet>;

impl Store {
    /// An access to all of an array.
    pub fn whole(&self, key: Key, intent: Intent) -> Result<Access> {
        let regions = self.slots.get(key)?.array.layout.region().into();
        Ok(Access {
            key,
            regions,
            intent,
        })
    }

    /// Lets `side` carry out the accesses: [`Self::provide`] and [`Self::mark_written`] in one.
    pub fn access(&mut self, side: Side, accesses: &[Access]) -> Result<()> {
        self.provide(side, accesses)?;
        self.mark_written(side, accesses)
    }

    /// [`Self::check_defined`] and [`Self::prepare`], in one pass if there is nothing to do.
    pub fn provide(&mut self, side: Side, accesses: &[Access]) -> Result<()> {
        if side == Side::Device && self.use_as_they_are(accesses) {
            return Ok(());
        }
        self.check_defined(accesses)?;
        self.prepare(side, accesses)
    }

    /// Whether the device holds every array, with all that it will read.
    fn use_as_they_are(&mut self, accesses: &[Access]) -> bool {
        self.clock += 1;
        let mut by_array = accesses.chunk_by(|a, b| a.key == b.key);
        by_array.all(|uses| {
            self.slots.0.get_mut(&uses[0].key).is_some_and(|slot| {
                slot.last_used = self.clock;
                let mut reads = uses.iter().filter(|access| access.intent.reads());
                slot.is_held_by_device() && reads.all(|read| slot.has(Side::Device, &read.regions))
            })
        })
    }

    /// Refuses a read of points that are current on neither side.
    pub fn check_defined(&self, accesses: &[Access]) -> Result<()> {
        for Access { key, regions, .. } in accesses.iter().filter(|access| access.intent.reads()) {
            let slot = self.slots.get(*key)?;
            if slot.has(Side::Device, regions) || slot.has(Side::Host, regions) {
                continue;
            }
            if let Some(gap) = regions.clone().minus(&slot.defined()).boxes().first() {
                return Err(error!(
                    Undefined,
                    "{} reads {}, whose points {gap} are current neither on the host nor on the device",
                    self.counters.cause(),
                    slot.describe(*key)
                ));
            }
        }
        Ok(())
    }

    /// Gives `side` the arrays, and moves there, in one batch, the points that it will read and
    /// that only the other side has. The host may go on at once, the device in queue order.
    pub fn prepare(&mut self, side: Side, accesses: &[Access]) -> Result<()> {
        if side == Side::Device {
            self.place(accesses)?;
        } else {
            self.engine.wait_for_started()?;
        }
        let (mut moves, mut handovers) = (Moves::new(), Vec::new());
        for Access {
            key,
            regions,
            intent,
        } in accesses
        {
            let slot = self.slots.get(*key)?;
            match &slot.backing {
                None => {}
                Some(Backing::Foreign { .. }) if side == Side::Host => slot.check_has_host(*key)?,
                Some(Backing::Shared(_)) => handovers.push(*key),
                Some(Backing::Mappable { owner, .. }) if *owner != side => handovers.push(*key),
                Some(Backing::Mappable {
                    owner: Side::Host, ..
                }) => {}
                Some(_) if !intent.reads() || slot.has(side, regions) => {}
                Some(_) => {
                    let missing = slot.missing(side, regions);
                    if !missing.is_empty() {
                        moves.entry(*key).or_default().insert_all(&missing);
                    }
                }
            }
        }
        self.transfer(side, &moves)?;
        self.hand_over(side, &handovers)
    }

    /// Notes that `side` has carried out the accesses that write.
    pub fn mark_written(&mut self, side: Side, accesses: &[Access]) -> Result<()> {
        let mut writes = accesses.iter().filter(|access| access.intent.writes());
        writes.try_for_each(|access| self.modified(side, access.key, &access.regions))
    }

    /// Notes that these points are now current on `side` alone.
    pub fn modified(&mut self, side: Side, key: Key, regions: &RegionSet) -> Result<()> {
        let slot = self.slots.get_mut(key)?;
        if !slot.has(side, regions) {
            slot.current[side as usize].insert_all(regions);
        }
        slot.current[side.other() as usize].remove_all(regions);
        Ok(())
    }

    /// Notes that a write to the whole array on the device has broken off, leaving anything there.
    pub fn spoil(&mut self, key: Key) -> Result<()> {
        let slot = self.slots.get_mut(key)?;
        slot.current[Side::Device as usize] = RegionSet::default();
        if slot.stands_on_host() {
            slot.current[Side::Host as usize] = RegionSet::default();
        }
        Ok(())
    }

    /// Copies points to `side`, where they are then current too.
    fn transfer(&mut self, side: Side, moves: &Moves) -> Result<()> {
        if moves.is_empty() {
            return Ok(());
        }
        let start = Instant::now();
        let (mut batch, mut shape, mut copies) = (Batch::default(), None, Vec::new());
        for (key, regions) in moves {
            self.count_crossing(*key)?;
            let (host, ..) = self.locate(Side::Host, *key)?;
            let (device, offset, layout) = self.locate(Side::Device, *key)?;
            // Most often the array before had the same boxes.
            if shape.replace((layout, regions)) != Some((layout, regions)) {
                copies = regions
                    .boxes()
                    .iter()
                    .map(|region| BoxCopy::in_place(&layout, region))
                    .collect();
            }
            let uploads = copies.iter().map(|copy| copy.shifted(0, offset));
            match side {
                Side::Device => batch.push_all(&host, &device, uploads),
                Side::Host => batch.push_all(&device, &host, uploads.map(BoxCopy::reversed)),
            }
        }
        self.engine.run(&batch)?;
        let time = start.elapsed() / moves.len() as u32;
        if let Some(timeline) = &self.device.timeline {
            timeline.add(
                "host",
                self.counters.cause(),
                start,
                start.elapsed(),
                batch.bytes(),
            );
        }
        for (key, regions) in moves {
            let slot = self.slots.get_mut(*key)?;
            slot.current[side as usize].insert_all(regions);
            let bytes = regions.volume() * slot.array.element.size() as u64;
            self.counters.add_traffic(
                &slot.name,
                Traffic {
                    time,
                    ..side.receiving(bytes)
                },
            );
        }
        Ok(())
    }

    /// Notes that the host's array takes part in a transfer, and pins it if that is safe and
    /// will pay. Returns whether it is pinned.
    pub fn count_crossing(&mut self, key: Key) -> Result<bool> {
        let slot = self.slots.get_mut(key)?;
        slot.crossings = slot.crossings.saturating_add(1);
        let may_pin =
            self.pins_arrays && slot.array.lifetime_known && self.model != MemoryModel::Map;
        if may_pin
            && slot.crossings == CROSSINGS_BEFORE_PINNING
            && slot.array.memory.size() >= SMALLEST_PINNED_BYTES
        {
            slot.pin = self.device.pin(slot.array.memory);
        }
        Ok(slot.pin.is_some())
    }

    /// Passes buffers that stand on the host's arrays to `side`, whole.
    fn hand_over(&mut self, side: Side, keys: &[Key]) -> Result<()> {
        if keys.is_empty() {
            return Ok(());
        }
        if side == Side::Host {
            // A map may overwrite the array, so the buffer first gets what the host wrote
            // while the device owned it.
            let newer =
                |slot: &Slot| slot.missing(Side::Device, &slot.array.layout.region().into());
            let slots = keys.iter().map(|key| (*key, &self.slots.0[key]));
            let mappable =
                slots.filter(|(_, slot)| matches!(slot.backing, Some(Backing::Mappable { .. })));
            let moves = mappable.map(|(key, slot)| (key, newer(slot)));
            self.transfer(
                Side::Device,
                &moves.filter(|(_, newer)| !newer.is_empty()).collect(),
            )?;
        }
        let passed = keys.iter().try_for_each(|key| self.pass(side, *key));
        // An unmap reads the host's array too, unless the two share it.
        if side == Side::Host || !self.device.info.shares_host_memory {
            self.device.queue.finish()?;
        }
        passed
    }

    fn pass(&mut self, side: Side, key: Key) -> Result<()> {
        let slot = self.slots.get_mut(key)?;
        if let Some(Backing::Mappable { buffer, owner }) = &mut slot.backing
            && *owner != side
        {
            match side {
                Side::Host => self.device.queue.map(buffer).map(drop)?,
                Side::Device => self.device.queue.unmap(buffer, slot.array.memory)?,
            }
            *owner = side;
            if !self.device.info.shares_host_memory {
                self.counters
                    .add_traffic(&slot.name, side.receiving(buffer.size()));
            }
        }
        slot.catch_up(side);
        Ok(())
    }
}
