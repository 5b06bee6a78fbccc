//! Gives arrays their storage on the device, and takes it back.

use super::slot::{Backing, Slot};
use super::{Access, Intent, Side, Store};
use crate::config::MemoryModel;
use crate::error::ensure;
use crate::geometry::RegionSet;
use crate::host::Key;
use crate::{ErrorKind, Result};
use std::collections::BTreeSet;

impl Store {
    /// The model that serves this array; never `Auto`.
    pub(super) fn model_for(&self, slot: &Slot) -> MemoryModel {
        let (memory, lifetime_known) = (slot.array.memory, slot.array.lifetime_known);
        match self.model {
            // OpenCL has no empty buffer, and leaves a host array's alignment to us.
            _ if memory.size() == 0 || !memory.addresses().start.is_multiple_of(slot.alignment) => {
                MemoryModel::Copy
            }
            MemoryModel::Auto if self.device.info.shares_host_memory && lifetime_known => {
                MemoryModel::Map
            }
            MemoryModel::Auto => MemoryModel::Copy,
            model => model,
        }
    }

    /// From now on the array starts on a multiple of `bytes` on the device, in memory of the
    /// device's own if the host's does not.
    pub fn align(&mut self, key: Key, bytes: usize) -> Result<()> {
        let slot = self.slots.get(key)?;
        let (start, is_fixed) = match slot.backing {
            Some(Backing::Foreign { offset, .. }) => (offset as usize, true),
            _ if slot.stands_on_host() => (slot.array.memory.addresses().start, slot.is_anchored),
            _ => (0, false),
        };
        if !start.is_multiple_of(bytes) {
            ensure!(
                !is_fixed,
                Invalid,
                "{} must start on a multiple of {bytes} bytes, but starts at {start:#x}, and cannot move because the caller holds its buffer",
                slot.describe(key)
            );
            self.detach(&[key])?;
        }
        let slot = self.slots.get_mut(key)?;
        slot.alignment = slot.alignment.max(bytes);
        Ok(())
    }

    /// Keeps the array where it is, because someone outside holds its view.
    pub fn anchor(&mut self, key: Key) -> Result<()> {
        self.slots.get_mut(key)?.is_anchored = true;
        Ok(())
    }

    /// Makes the host current and gives up the array's buffer and pin, so that the host may
    /// then free the array.
    pub fn detach(&mut self, keys: &[Key]) -> Result<()> {
        let reads = keys.iter().map(|key| self.whole(*key, Intent::Read));
        self.prepare(Side::Host, &reads.collect::<Result<Vec<_>>>()?)?;
        keys.iter().try_for_each(|key| self.unplace(*key))
    }

    /// Gives storage to each array that has none, sending idle ones back to the host if need be.
    pub(super) fn place(&mut self, accesses: &[Access]) -> Result<()> {
        self.clock += 1;
        let mut homeless = BTreeSet::new();
        for Access { key, .. } in accesses {
            let slot = self.slots.get_mut(*key)?;
            slot.last_used = self.clock;
            if !slot.is_on_device() {
                homeless.insert(*key);
            }
        }
        for key in &homeless {
            let slot = self.slots.get(*key)?;
            if self.model_for(slot) == MemoryModel::Copy {
                self.pools
                    .check_possible(slot.array.layout.span())
                    .map_err(|error| error.context(slot.describe(*key)))?;
            }
        }
        match self.place_all(homeless) {
            // Every idle array has gone, but those of this call may leave gaps between them.
            Err(error) if error.kind == ErrorKind::OutOfMemory => {
                let keys: BTreeSet<_> = accesses.iter().map(|access| access.key).collect();
                for key in &keys {
                    if self.slots.get(*key)?.is_evictable() {
                        self.evict(*key)?;
                    }
                }
                self.pools.shrink();
                self.place_all(
                    keys.into_iter()
                        .filter(|key| !self.slots.0[key].is_on_device())
                        .collect(),
                )
            }
            placed => placed,
        }
    }

    fn place_all(&mut self, mut keys: BTreeSet<Key>) -> Result<()> {
        while let Some(key) = keys.pop_first() {
            let slot = self.slots.get(key)?;
            let array = slot.array;
            let backing = match self.model_for(slot) {
                MemoryModel::Map => {
                    self.device
                        .buffer_on(array.memory)
                        .map(|buffer| Backing::Mappable {
                            buffer,
                            owner: Side::Device,
                        })
                }
                MemoryModel::AlwaysMapped => {
                    self.device.buffer_on(array.memory).map(Backing::Shared)
                }
                _ => self.allocate(array.layout.span(), &keys),
            };
            let backing = backing.map_err(|error| error.context(self.describe(key)))?;
            let slot = self.slots.get_mut(key)?;
            if slot.backing.is_some() {
                let spilled = slot.current[Side::Device as usize].clone();
                self.move_backing(key, backing, spilled, Side::Device)?;
                continue;
            }
            slot.backing = Some(backing);
            if slot.stands_on_host() {
                slot.catch_up(Side::Device);
            }
        }
        Ok(())
    }

    fn allocate(&mut self, bytes: u64, upcoming: &BTreeSet<Key>) -> Result<Backing> {
        loop {
            let sizes = upcoming
                .iter()
                .map(|key| self.slots.0[key].array.layout.span());
            let error = match self.pools.allocate(bytes, sizes) {
                Err(error) if error.kind == ErrorKind::OutOfMemory => error,
                allocated => return allocated.map(Backing::Pooled),
            };
            self.evict(self.longest_idle().ok_or(error)?)?;
        }
    }

    /// Gives up the array's buffer and pin, and with them whatever only the device held.
    pub(super) fn unplace(&mut self, key: Key) -> Result<()> {
        self.drop_backing(key)?;
        let slot = self.slots.get_mut(key)?;
        slot.crossings = 0;
        if slot.pin.take().is_some() {
            // A driver lets go of a buffer only once the commands before its release are done.
            self.device.queue.finish()?;
        }
        Ok(())
    }

    pub(super) fn drop_backing(&mut self, key: Key) -> Result<()> {
        let slot = self.slots.get_mut(key)?;
        if let Some(Backing::Mappable {
            buffer,
            owner: owner @ Side::Host,
        }) = &mut slot.backing
        {
            self.device.queue.unmap(buffer, slot.array.memory)?;
            *owner = Side::Device;
        }
        if slot.stands_on_host() {
            self.device.queue.finish()?;
        }
        if let Some(backing) = slot.backing.take() {
            self.pools.free(backing);
        }
        slot.current[Side::Device as usize] = RegionSet::default();
        slot.is_anchored = false;
        Ok(())
    }
}
