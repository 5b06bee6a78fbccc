//! Runs a batch of box copies between any two memories by the fastest method.

mod batch;
mod crossing;
mod direct;
mod fused;
mod host_copy;
mod mapped;
mod plans;
mod race;
mod rows;
mod staged;
mod staging;
mod threads;

pub use batch::{Batch, Item, Memories, Memory};
pub use fused::DeviceCopies;
pub use race::Race;
pub use staging::Staging;

use crate::Result;
use crate::config::{Settings, TransferMethod};
use crate::device::{Buffer, Device, Event};
use crate::error::ensure;
use batch::Route;
use crossing::Crossing;
use fused::CopyKernel;
use plans::Plans;
use race::Races;
use staged::Rings;
use std::sync::Arc;
use threads::Threads;

/// Which way data crosses the link.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Direction {
    ToDevice,
    ToHost,
}

/// Plans are forgotten when they cover this many copies in all, which bounds their memory.
const MAX_PLANNED_COPIES: usize = 1 << 16;

/// Executes batches, remembering the plan for each list of boxes.
pub struct Engine {
    tools: Tools,
    forced: TransferMethod,
    races: Races,
    crossings: [Plans<Crossing>; 2],
    device_copies: Plans<DeviceCopies>,
    /// The end of the batches that were only started, and may still be using host memory.
    started: Option<Event>,
}

/// What plans run on.
struct Tools {
    device: Arc<Device>,
    kernel: CopyKernel,
    threads: Threads,
    rings: Rings,
}

impl Engine {
    pub fn new(device: Arc<Device>, settings: &Settings, host_threads: usize) -> Result<Self> {
        let forced = settings.transfer_method;
        ensure!(
            forced != TransferMethod::ZeroCopy || device.has_zero_copy()?,
            Unsupported,
            "transfer_method = \"zero-copy\" needs kernels that reach host memory, and those of {} do not; use \"auto\"",
            device.info
        );
        ensure!(
            forced != TransferMethod::Mapped || device.info.shares_host_memory,
            Unsupported,
            "transfer_method = \"mapped\" needs a device that shares the host's memory, and {} does not; use \"auto\"",
            device.info
        );
        let tools = Tools {
            kernel: CopyKernel::new(device.clone()),
            threads: Threads::new(host_threads),
            rings: Rings::default(),
            device,
        };
        Ok(Self {
            tools,
            forced,
            races: Races::default(),
            crossings: Default::default(),
            device_copies: Plans::default(),
            started: None,
        })
    }

    /// Runs the batch after all that is in the device's queue. On return no host memory is in
    /// use, though the device may still be writing its own.
    pub fn run(&mut self, batch: &Batch) -> Result<()> {
        self.wait_for_started()?;
        let crossing: usize = self.crossings.iter().map(Plans::copies).sum();
        if crossing + self.device_copies.copies() > MAX_PLANNED_COPIES {
            (self.crossings, self.device_copies) = Default::default();
        }
        let outcome = (self.copy_on_device(batch))
            .and_then(|()| self.cross(batch, Direction::ToDevice))
            .and_then(|()| self.cross(batch, Direction::ToHost));
        if outcome.is_err() {
            // Commands that were accepted may still point into the caller's arrays.
            let _ = self.tools.device.queue.finish();
        }
        outcome?;
        let on_host = host_copy::Tasks::new(batch.items(Route::OnHost));
        on_host.run(&self.tools.threads, |index| batch.host(index));
        Ok(())
    }

    /// As [`Self::run`], but pinned host memory may stay in use until [`Self::wait_for_started`].
    pub fn start(&mut self, batch: &Batch) -> Result<()> {
        let directions = [Direction::ToDevice, Direction::ToHost];
        let crossings = || {
            directions
                .into_iter()
                .flat_map(|way| batch.items(way.into()).iter().map(move |item| (item, way)))
        };
        let is_direct =
            batch.is_all_pinned() && crossings().all(|(item, _)| direct::is_reasonable(&item.copy));
        if !is_direct || crossings().count() < batch.count() {
            return self.run(batch);
        }
        let queue = &self.tools.device.queue;
        let enqueued =
            crossings().try_for_each(|(item, way)| direct::enqueue(queue, batch, item, way));
        let marker = enqueued.and_then(|()| queue.marker());
        self.started = Some(marker.inspect_err(|_| drop(queue.finish()))?);
        Ok(())
    }

    pub fn wait_for_started(&mut self) -> Result<()> {
        self.started.take().map_or(Ok(()), |event| event.wait())
    }

    /// Plans copies within the device once, for a caller that repeats them itself.
    pub fn plan(&self, items: &[Item]) -> Result<DeviceCopies> {
        DeviceCopies::new(&self.tools.device, items)
    }

    /// Enqueues planned copies; `buffer` gives the one that each of their indices stands for.
    pub fn launch<'a>(
        &mut self,
        copies: &DeviceCopies,
        buffer: impl Fn(u32) -> &'a Buffer,
    ) -> Result<()> {
        copies
            .enqueue(&mut self.tools.kernel, buffer, false)
            .map(drop)
    }

    fn copy_on_device(&mut self, batch: &Batch) -> Result<()> {
        let items = batch.items(Route::OnDevice);
        if items.is_empty() {
            return Ok(());
        }
        let Tools { device, kernel, .. } = &mut self.tools;
        let plan = || DeviceCopies::new(device, items);
        self.device_copies
            .get(items, plan)?
            .enqueue(kernel, |index| batch.buffer(index), false)?;
        device.queue.flush()
    }

    fn cross(&mut self, batch: &Batch, direction: Direction) -> Result<()> {
        let items = batch.items(direction.into());
        if items.is_empty() {
            return Ok(());
        }
        let plans = &mut self.crossings[direction as usize];
        let plan = || Ok(Crossing::new(direction, items));
        let crossing = plans.get(items, plan)?;
        match self.forced {
            TransferMethod::Auto => self.races.run(crossing, batch, &mut self.tools),
            method => crossing.run(method, batch, &mut self.tools),
        }
    }
}
