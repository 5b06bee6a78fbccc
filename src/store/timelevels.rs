//! Moves values between arrays, by renaming them wherever that will do.

use super::{Access, Intent, Side, Store};
use crate::Result;
use crate::error::ensure;
use crate::geometry::{BoxCopy, RegionSet};
use crate::host::Key;
use crate::transfer::{Batch, Memory};
use rustc_hash::FxHashSet;
use std::mem::swap;

impl Store {
    /// Two arrays trade names, on both sides. Either may be unknown. No data moves.
    pub fn swap(&mut self, a: Key, b: Key) {
        if let [Some(first), Some(second)] = self.slots.pair(a, b) {
            swap(first, second);
            swap(&mut first.name, &mut second.name);
        } else if a != b {
            let taken = [(b, self.slots.0.remove(&a)), (a, self.slots.0.remove(&b))];
            self.slots.0.extend(
                taken
                    .into_iter()
                    .filter_map(|(key, slot)| Some((key, slot?))),
            );
        }
    }

    /// Follows a host that has rotated its pointers: each of the first `timelevels` arrays of
    /// `key` becomes one timelevel older, and the oldest becomes timelevel 0. No data moves.
    pub fn rotate(&mut self, key: Key, timelevels: u32) {
        for timelevel in (1..timelevels).rev() {
            self.swap(key.at(timelevel), key.at(timelevel - 1));
        }
    }

    /// On the device, and in order, the second array of each pair gets the first one's values.
    pub fn copy_arrays(&mut self, pairs: &[(Key, Key)]) -> Result<()> {
        for &(from, to) in pairs {
            self.check_alike(from, to)?;
        }
        let mut rest = pairs;
        while !rest.is_empty() {
            let mut touched = FxHashSet::default();
            let independent = rest
                .iter()
                .take_while(|(from, to)| touched.insert(*from) & touched.insert(*to));
            let (now, later) = rest.split_at(independent.count().max(1));
            self.copy_independent(now)?;
            rest = later;
        }
        Ok(())
    }

    /// On the device, each of `keys` gets what its previous timelevel held before the call.
    pub(super) fn shift_timelevels(&mut self, mut keys: Vec<Key>) -> Result<()> {
        let previous = |key: Key| key.at(key.timelevel - 1);
        keys.sort();
        keys.dedup();
        let mut reads = Vec::new();
        for &key in &keys {
            self.check_alike(previous(key), key)?;
            reads.extend([
                self.whole(previous(key), Intent::Read)?,
                self.whole(key, Intent::Write)?,
            ]);
        }
        self.prepare(Side::Device, &reads)?;
        let (mut copies, mut rotations) = (Vec::new(), Vec::new());
        for run in keys.chunk_by(|newer, older| previous(*older) == *newer) {
            let (newest, oldest) = (run[0], run[run.len() - 1]);
            let layout = self.slots.get(newest)?.array.layout;
            if run
                .iter()
                .map(|key| &self.slots.0[key])
                .all(|slot| slot.is_pooled() && slot.array.layout == layout)
            {
                // The oldest buffer is free: it takes the one copy, and goes to the front.
                copies.push((previous(newest), oldest));
                rotations.extend(run.windows(2).rev());
            } else {
                copies.extend(run.iter().rev().map(|&key| (previous(key), key)));
            }
        }
        copies.sort_by_key(|(_, to)| std::cmp::Reverse(to.timelevel));
        self.copy_arrays(&copies)?;
        for pair in rotations {
            if let [Some(a), Some(b)] = self.slots.pair(pair[0], pair[1]) {
                swap(&mut a.backing, &mut b.backing);
                swap(&mut a.is_anchored, &mut b.is_anchored);
                swap(&mut a.current, &mut b.current);
                for slot in [a, b] {
                    slot.current[Side::Host as usize] = RegionSet::default();
                }
            }
        }
        Ok(())
    }

    fn check_alike(&self, a: Key, b: Key) -> Result<()> {
        let shape = |key| {
            self.slots
                .get(key)
                .map(|slot| (slot.array.element, slot.array.layout.extent()))
        };
        let (first, second) = (shape(a)?, shape(b)?);
        ensure!(
            first == second,
            Invalid,
            "{} is {first:?}, but {} is {second:?}",
            self.describe(a),
            self.describe(b)
        );
        Ok(())
    }

    fn copy_independent(&mut self, pairs: &[(Key, Key)]) -> Result<()> {
        let uses = pairs.iter().flat_map(|&(from, to)| {
            [
                self.whole(from, Intent::Read),
                self.whole(to, Intent::Write),
            ]
        });
        self.prepare(Side::Device, &uses.collect::<Result<Vec<Access>>>()?)?;
        let mut batch = Batch::default();
        for &(from, to) in pairs.iter().filter(|(from, to)| from != to) {
            let (from, to) = (self.view(from)?, self.view(to)?);
            let copy = BoxCopy::new(from.layout, &from.layout.region(), to.layout, [0; 4]);
            let memories = [from, to].map(|view| Memory::Device(view.buffer.clone()));
            batch.push(
                &memories[0],
                &memories[1],
                copy.shifted(from.offset as i64, to.offset as i64),
            );
        }
        if let Err(error) = self.engine.run(&batch) {
            let mut changed = pairs.iter().filter(|(from, to)| from != to);
            return changed
                .try_for_each(|(_, to)| self.spoil(*to))
                .and(Err(error));
        }
        let mut uses_host_memory = false;
        for &(from, to) in pairs {
            if let [Some(from), Some(to)] = self.slots.pair(from, to) {
                to.current = [
                    RegionSet::default(),
                    from.current[Side::Device as usize].clone(),
                ];
                uses_host_memory |= from.stands_on_host() || to.stands_on_host();
            }
        }
        if uses_host_memory {
            self.device.queue.finish()?;
        }
        Ok(())
    }
}
