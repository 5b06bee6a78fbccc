//! One list of copies across the link, by each of the methods.

use super::batch::{Batch, Item};
use super::mapped::{self, MappedPlan};
use super::staged::StagedPlan;
use super::{Direction, Tools, direct};
use crate::config::TransferMethod;
use crate::{ErrorKind, Result};

/// From this many bytes a command on, `mixed` leaves a copy to the driver's DMA engine...
const DMA_BYTES: i64 = 128 << 10;
/// ...if its runs are at least this long.
const DMA_RUN: i64 = 256;

/// What a crossing's speed depends on. Crossings that differ only in addresses have one shape.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Shape {
    pub direction: Direction,
    pub bytes: i64,
    pub runs: i64,
    pub commands: i64,
    pub dma_bytes: i64,
}

pub(super) struct Crossing {
    pub shape: Shape,
    /// Each made at first need: of all copies, and of those that `mixed` stages.
    staged: [Option<StagedPlan>; 2],
    mapped: Option<MappedPlan>,
}

fn suits_dma(item: &Item) -> bool {
    item.copy.run >= DMA_RUN && item.copy.bytes() >= DMA_BYTES * direct::commands(&item.copy)
}

impl Crossing {
    pub fn new(direction: Direction, items: &[Item]) -> Self {
        let sum = |measure: fn(&Item) -> i64| items.iter().map(measure).sum();
        let shape = Shape {
            direction,
            bytes: sum(|item| item.copy.bytes()),
            runs: sum(|item| item.copy.runs()),
            commands: sum(|item| direct::commands(&item.copy)),
            dma_bytes: sum(|item| i64::from(suits_dma(item)) * item.copy.bytes()),
        };
        Self {
            shape,
            staged: [None, None],
            mapped: None,
        }
    }

    pub fn run(&mut self, method: TransferMethod, batch: &Batch, tools: &mut Tools) -> Result<()> {
        let direction = self.shape.direction;
        let (items, queue) = (batch.items(direction.into()), tools.device.queue.clone());
        if method == TransferMethod::Mapped && mapped::is_possible(batch, direction) {
            let plan = || MappedPlan::new(direction, items);
            return self.mapped.get_or_insert_with(plan).run(batch, tools);
        }
        let send = |chosen: fn(&Item) -> bool| {
            let mut chosen = items.iter().filter(|item| chosen(item));
            chosen.try_for_each(|item| direct::enqueue(&queue, batch, item, direction))
        };
        let is_mixed = method == TransferMethod::Mixed;
        let is_zero_copy =
            method == TransferMethod::ZeroCopy || is_mixed && tools.device.offers_zero_copy();
        let staged = match method {
            TransferMethod::Direct => None,
            _ => match self.staged_plan(items, tools, is_mixed, is_zero_copy) {
                // Without room for staging, the driver's own transfers still work.
                Err(error) if error.kind == ErrorKind::OutOfMemory => None,
                plan => Some(plan?),
            },
        };
        match staged {
            None => send(|_| true)?,
            Some(plan) if is_mixed => plan.run(batch, tools, is_zero_copy, || send(suits_dma))?,
            Some(plan) => return plan.run(batch, tools, is_zero_copy, || Ok(())),
        }
        queue.finish()
    }

    fn staged_plan(
        &mut self,
        items: &[Item],
        tools: &mut Tools,
        is_mixed: bool,
        is_zero_copy: bool,
    ) -> Result<&StagedPlan> {
        let plan = match &mut self.staged[usize::from(is_mixed)] {
            Some(plan) => plan,
            slot => {
                let staged = items.iter().filter(|item| !(is_mixed && suits_dma(item)));
                let staged: Vec<_> = staged.copied().collect();
                slot.insert(StagedPlan::new(
                    &tools.device,
                    self.shape.direction,
                    &staged,
                )?)
            }
        };
        plan.reserve(tools, is_zero_copy)?;
        Ok(plan)
    }
}
