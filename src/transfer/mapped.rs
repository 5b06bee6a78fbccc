//! Crossing by mapping the device's buffers, between which and the arrays the host's threads copy.

use super::rows::interleave;
use super::{Batch, Direction, Item, Tools, host_copy};
use crate::Result;
use crate::host::HostMemory;
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;

pub(super) struct MappedPlan {
    direction: Direction,
    buffers: BTreeSet<u32>,
    copies: host_copy::Tasks,
}

/// Whether every buffer that the batch's copies in this direction use can be mapped.
pub(super) fn is_possible(batch: &Batch, direction: Direction) -> bool {
    let mut items = batch.items(direction.into()).iter();
    items.all(|item| {
        batch
            .buffer(item.host_and_device(direction).1)
            .is_mappable()
    })
}

impl MappedPlan {
    pub fn new(direction: Direction, items: &[Item]) -> Self {
        let buffers = items.iter().map(|item| item.host_and_device(direction).1);
        Self {
            direction,
            buffers: buffers.collect(),
            copies: host_copy::Tasks::new(&interleave(items)),
        }
    }

    pub fn run(&self, batch: &Batch, tools: &Tools) -> Result<()> {
        let (queue, mut maps) = (&tools.device.queue, FxHashMap::<u32, HostMemory>::default());
        let mapped = self.buffers.iter().try_for_each(|&index| {
            let memory = match self.direction {
                Direction::ToDevice => queue.map(batch.buffer(index)),
                Direction::ToHost => queue.map_for_reading(batch.buffer(index)),
            };
            maps.insert(index, memory?);
            Ok(())
        });
        let mut outcome = mapped.and_then(|()| queue.finish());
        if outcome.is_ok() {
            let memory = |index| {
                maps.get(&index)
                    .copied()
                    .unwrap_or_else(|| batch.host(index))
            };
            self.copies.run(&tools.threads, memory);
        }
        for (index, memory) in maps {
            // A buffer left mapped would be lost to all later kernels, so this gets a second try.
            let unmap = || queue.unmap(batch.buffer(index), memory);
            outcome = outcome.and(unmap().or_else(|_| unmap()));
        }
        outcome
    }
}
