//! Runs a staged plan: the calling thread drives the device, and any thread takes the host's tasks.

use super::rings::Done;
use super::{Chunk, RING, StagedPlan};
use crate::Result;
use crate::device::Device;
use crate::host::HostMemory;
use crate::transfer::fused::CopyKernel;
use crate::transfer::{Batch, Direction, Staging, Tools, host_copy};
use std::collections::VecDeque;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicUsize};

/// With this many helpers, a task on the calling thread would only delay the next chunk.
const HELPERS_TO_ONLY_PACE: usize = 4;

impl StagedPlan {
    /// Calls `meanwhile` once the first chunks are under way, to enqueue work of its own.
    pub fn run(
        &self,
        batch: &Batch,
        tools: &mut Tools,
        is_zero_copy: bool,
        meanwhile: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let Tools {
            device,
            kernel,
            threads,
            rings,
        } = tools;
        if let (Direction::ToDevice, Some(upload)) = (self.direction, &rings.last_upload) {
            upload.wait(&device.queue)?;
        }
        let ring = rings.staging[usize::from(is_zero_copy)]
            .as_ref()
            .expect("reserved");
        let host = HostHalf::new(self, batch, ring.host());
        let mut driver = Driver {
            plan: self,
            batch,
            device,
            kernel,
            ring,
            in_flight: VecDeque::new(),
            enqueued: 0,
        };
        threads.with_helpers(self.host_work, &|| host.help(), || {
            // Even a panic must release the helpers, which the scope waits for.
            let _stop = scopeguard::guard((), |()| host.stop.store(true, Relaxed));
            driver.release_tasks(&host);
            driver.enqueue_ready(&host, 0)?;
            meanwhile()?;
            driver.drive(&host)
        })?;
        if !self.chunks.is_empty() {
            // A download has waited for all before it, and leaves nothing in flight.
            rings.last_upload = driver.in_flight.pop_back();
        }
        Ok(())
    }
}

/// The tasks of one run, which any thread may take once the driver has released them.
struct HostHalf<'a> {
    plan: &'a StagedPlan,
    batch: &'a Batch,
    ring: HostMemory,
    released: AtomicUsize,
    next: AtomicUsize,
    /// For each chunk.
    tasks_left: Vec<AtomicUsize>,
    stop: AtomicBool,
    /// Those that are awake.
    helpers: AtomicUsize,
}

impl<'a> HostHalf<'a> {
    fn new(plan: &'a StagedPlan, batch: &'a Batch, ring: HostMemory) -> Self {
        let chunks = plan.tasks.chunk_by(|a, b| a.chunk == b.chunk);
        let tasks_left = chunks.map(|tasks| tasks.len().into()).collect();
        Self {
            plan,
            batch,
            ring,
            released: 0.into(),
            next: 0.into(),
            tasks_left,
            stop: false.into(),
            helpers: 0.into(),
        }
    }

    fn help(&self) {
        self.helpers.fetch_add(1, Relaxed);
        while self.next.load(Relaxed) < self.plan.tasks.len() && !self.stop.load(Relaxed) {
            if !self.do_one_task() {
                std::thread::yield_now();
            }
        }
    }

    fn do_one_task(&self) -> bool {
        let claim = |next| (next < self.released.load(Acquire)).then_some(next + 1);
        let Ok(index) = self.next.fetch_update(Relaxed, Relaxed, claim) else {
            return false;
        };
        let task = &self.plan.tasks[index];
        for (memory, copy) in &task.copies {
            let array = self.batch.host(*memory);
            match self.plan.direction {
                Direction::ToDevice => host_copy::execute(copy, array, self.ring),
                Direction::ToHost => host_copy::execute(copy, self.ring, array),
            }
        }
        self.tasks_left[task.chunk].fetch_sub(1, Release);
        true
    }
}

/// The calling thread's part: all OpenCL calls, and host tasks in between.
struct Driver<'a> {
    plan: &'a StagedPlan,
    batch: &'a Batch,
    device: &'a Device,
    kernel: &'a mut CopyKernel,
    ring: &'a Staging,
    in_flight: VecDeque<Done>,
    enqueued: usize,
}

impl Driver<'_> {
    fn drive(&mut self, host: &HostHalf) -> Result<()> {
        let chunks = &self.plan.chunks;
        let mut host_done = 0;
        loop {
            while host
                .tasks_left
                .get(host_done)
                .is_some_and(|left| left.load(Acquire) == 0)
            {
                host_done += 1;
            }
            self.enqueue_ready(host, host_done)?;
            if host_done == chunks.len() {
                return Ok(());
            }
            let released = self.release_tasks(host);
            let is_pacing = host.helpers.load(Relaxed) >= HELPERS_TO_ONLY_PACE
                && (self.enqueued < chunks.len() || released < chunks.len());
            let worked = !is_pacing && host.do_one_task();
            match self.in_flight.front() {
                // Every released chunk is done, so only the device can move things on.
                Some(oldest) if host_done == released => oldest.wait(&self.device.queue)?,
                Some(oldest) if released < chunks.len() && oldest.is_known()? => {}
                _ if worked => continue,
                _ => {
                    std::thread::yield_now();
                    continue;
                }
            }
            self.in_flight.pop_front();
        }
    }

    /// Lets the threads take the tasks that the device is ready for; returns how many chunks those are.
    fn release_tasks(&self, host: &HostHalf) -> usize {
        let released = self.allowed(Direction::ToDevice, self.enqueued - self.in_flight.len());
        let last = self.plan.chunks[..released].last();
        host.released
            .store(last.map_or(0, |chunk| chunk.tasks_end), Release);
        released
    }

    /// How many chunks one side may have begun when the other has finished `done`. The side
    /// that fills the ring, which it does when data goes in direction `fills`, runs ahead.
    fn allowed(&self, fills: Direction, done: usize) -> usize {
        let lead = if self.plan.direction == fills {
            self.plan.slots
        } else {
            0
        };
        (done + lead).min(self.plan.chunks.len())
    }

    fn enqueue_ready(&mut self, host: &HostHalf, host_done: usize) -> Result<()> {
        let (queue, ring, batch) = (&self.device.queue, self.ring, self.batch);
        let buffer = |index| {
            if index == RING {
                &ring.buffer
            } else {
                batch.buffer(index)
            }
        };
        while self.enqueued < self.allowed(Direction::ToHost, host_done) {
            let Chunk {
                place, device_half, ..
            } = &self.plan.chunks[self.enqueued];
            let done = if ring.is_zero_copy {
                let event = device_half.enqueue(self.kernel, buffer, self.plan.chunks.len() > 1)?;
                event.map_or(Done::WithQueue, Done::Event)
            } else if self.plan.direction == Direction::ToDevice {
                let written = queue.write(&ring.buffer, ring.host(), place)?;
                device_half.enqueue(self.kernel, buffer, false)?;
                Done::Event(written)
            } else {
                device_half.enqueue(self.kernel, buffer, false)?;
                Done::Event(queue.read(&ring.buffer, ring.host(), place)?)
            };
            queue.flush()?;
            self.in_flight.push_back(done);
            self.enqueued += 1;
            // Enqueueing takes about as long as a small chunk's copy, so the helpers need not wait for all of it.
            if self.plan.direction == Direction::ToHost
                && self.in_flight.len() > 1
                && self.in_flight[0].is_known()?
            {
                self.in_flight.pop_front();
                self.release_tasks(host);
            }
        }
        Ok(())
    }
}
