//! Crossing in packed chunks through a ring of pinned memory. While the device works on one
//! chunk, the host's threads gather or scatter another.

use super::batch::{Batch, Item, interleave};
use super::fused::{CopyKernel, DeviceCopies};
use super::host_copy::{self, TASK_BYTES};
use super::{Direction, Staging, Tools};
use crate::Result;
use crate::device::{Device, Event, Queue, Rect};
use crate::geometry::BoxCopy;
use crate::host::HostMemory;
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicUsize};

const RING_BYTES: usize = 24 << 20;
/// Smaller chunks cost more in commands than they gain in overlap; larger ones gain nothing.
const CHUNK_BYTES: Range<i64> = 512 << 10..4 << 20;
/// With this many helpers, a task on the calling thread would only delay the next chunk.
const HELPERS_TO_ONLY_PACE: usize = 4;
/// Stands for the ring among the indices of a batch's memories.
const RING: u32 = u32::MAX;

/// The staging memory that all plans share, of each kind.
#[derive(Default)]
pub(super) struct Rings {
    staging: [Option<Staging>; 2],
    /// The device's last read of a ring, which the host must not overtake.
    last_upload: Option<Done>,
}

/// How the host learns that the device has done its half of a chunk.
enum Done {
    Event(Event),
    /// The queue's end. An event slows a launch, and a lone chunk has nothing to overlap with.
    WithQueue,
}

impl Done {
    fn wait(&self, queue: &Queue) -> Result<()> {
        match self {
            Self::Event(event) => event.wait(),
            Self::WithQueue => queue.finish(),
        }
    }

    fn is_known(&self) -> Result<bool> {
        match self {
            Self::Event(event) => event.is_done(),
            Self::WithQueue => Ok(false),
        }
    }
}

impl Rings {
    fn reserve(&mut self, device: &Device, bytes: usize, is_zero_copy: bool) -> Result<()> {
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

struct Chunk {
    /// Its bytes in the ring.
    place: Rect,
    device_half: DeviceCopies,
    /// The end of its tasks in the plan's list.
    tasks_end: usize,
}

/// One thread's piece of a chunk's host half.
struct Task {
    chunk: usize,
    copies: Vec<(u32, BoxCopy)>,
}

pub(super) struct StagedPlan {
    direction: Direction,
    chunks: Vec<Chunk>,
    tasks: Vec<Task>,
    /// How many chunks the ring holds.
    slots: usize,
    ring_bytes: usize,
    /// The host's work in bytes, a short run counting as the cache line that it costs.
    host_work: i64,
}

impl StagedPlan {
    pub fn new(device: &Device, direction: Direction, items: &[Item]) -> Result<Self> {
        let total: i64 = items.iter().map(|item| item.copy.bytes()).sum();
        let chunk_bytes = ((total / 8).clamp(CHUNK_BYTES.start, CHUNK_BYTES.end) as u64)
            .next_multiple_of(4096) as i64;
        let host_work = items
            .iter()
            .map(|item| item.copy.runs() * item.copy.run.max(64))
            .sum();
        let mut pieces = Vec::new();
        for item in interleave(items) {
            item.copy.split(chunk_bytes / 4, &mut |copy| {
                pieces.push(Item { copy, ..item })
            });
        }
        let mut plan = Self {
            direction,
            chunks: Vec::new(),
            tasks: Vec::new(),
            slots: RING_BYTES / chunk_bytes as usize,
            ring_bytes: 0,
            host_work,
        };
        for pieces in groups(&pieces, chunk_bytes, |piece| packed_size(&piece.copy)) {
            let start = (plan.chunks.len() % plan.slots) as i64 * chunk_bytes;
            plan.add_chunk(device, pieces, start)?;
        }
        Ok(plan)
    }

    fn add_chunk(&mut self, device: &Device, pieces: &[Item], start: i64) -> Result<()> {
        let (mut on_device, mut on_host, mut end) = (Vec::new(), Vec::new(), start);
        for piece in pieces {
            let (pack, unpack) = piece.copy.through(end);
            end += packed_size(&piece.copy);
            let (device_half, host, host_half) = match self.direction {
                Direction::ToDevice => (
                    Item {
                        from: RING,
                        copy: unpack,
                        ..*piece
                    },
                    piece.from,
                    pack,
                ),
                Direction::ToHost => (
                    Item {
                        to: RING,
                        copy: pack,
                        ..*piece
                    },
                    piece.to,
                    unpack,
                ),
            };
            on_device.push(device_half);
            host_half.split(TASK_BYTES, &mut |copy| on_host.push((host, copy)));
        }
        let chunk = self.chunks.len();
        let tasks = groups(&on_host, TASK_BYTES, |(_, copy)| copy.bytes());
        self.tasks.extend(tasks.map(|copies| Task {
            chunk,
            copies: copies.to_vec(),
        }));
        self.ring_bytes = self.ring_bytes.max(end as usize);
        self.chunks.push(Chunk {
            place: Rect::contiguous(start as usize, start as usize, (end - start) as usize),
            device_half: DeviceCopies::new(device, &on_device)?,
            tasks_end: self.tasks.len(),
        });
        Ok(())
    }

    /// Takes the memory that `run` needs, which is all that can be lacking.
    pub fn reserve(&self, tools: &mut Tools, is_zero_copy: bool) -> Result<()> {
        tools
            .rings
            .reserve(&tools.device, self.ring_bytes, is_zero_copy)
    }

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

/// Pieces start on 16-byte boundaries, so that the kernel may use its widest loads.
fn packed_size(copy: &BoxCopy) -> i64 {
    (copy.bytes() as u64).next_multiple_of(16) as i64
}

/// Cuts `items` into consecutive groups that weigh at most `limit`, or hold one item.
fn groups<T>(
    mut items: &[T],
    limit: i64,
    weight: impl Fn(&T) -> i64,
) -> impl Iterator<Item = &[T]> {
    std::iter::from_fn(move || {
        let mut sum = 0;
        let fitting = items.iter().take_while(|item| {
            sum += weight(item);
            sum <= limit
        });
        let count = fitting.count().max(1);
        items.split_off(..count)
    })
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
