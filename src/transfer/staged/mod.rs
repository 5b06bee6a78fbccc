//! Crossing in packed chunks through a ring of pinned memory. While the device works on one
//! chunk, the host's threads gather or scatter another.

mod pipeline;
mod rings;

pub(super) use rings::Rings;

use super::batch::Item;
use super::fused::DeviceCopies;
use super::host_copy::{self, TASK_BYTES};
use super::rows::interleave;
use super::{Direction, Tools};
use crate::Result;
use crate::device::{Device, Rect};
use crate::geometry::BoxCopy;
use rings::RING_BYTES;
use std::ops::Range;

/// Smaller chunks cost more in commands than they gain in overlap; larger ones gain nothing.
const CHUNK_BYTES: Range<i64> = 512 << 10..4 << 20;
/// A small crossing has small tasks, so that its last chunk spreads over many threads.
const SMALLEST_TASK: i64 = 16 << 10;
const TASKS: i64 = 1024;
/// Stands for the ring among the indices of a batch's memories.
const RING: u32 = u32::MAX;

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
    host_work: i64,
}

impl StagedPlan {
    pub fn new(device: &Device, direction: Direction, items: &[Item]) -> Result<Self> {
        let total: i64 = items.iter().map(|item| item.copy.bytes()).sum();
        let chunk_bytes = ((total / 8).clamp(CHUNK_BYTES.start, CHUNK_BYTES.end) as u64)
            .next_multiple_of(4096) as i64;
        let task_bytes = (total / TASKS).clamp(SMALLEST_TASK, TASK_BYTES) / 4096 * 4096;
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
            host_work: host_copy::work(items),
        };
        for pieces in groups(&pieces, chunk_bytes, |piece| packed_size(&piece.copy)) {
            let start = (plan.chunks.len() % plan.slots) as i64 * chunk_bytes;
            plan.add_chunk(device, pieces, start, task_bytes)?;
        }
        Ok(plan)
    }

    fn add_chunk(
        &mut self,
        device: &Device,
        pieces: &[Item],
        start: i64,
        task_bytes: i64,
    ) -> Result<()> {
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
            host_half.split(task_bytes, &mut |copy| on_host.push((host, copy)));
        }
        let chunk = self.chunks.len();
        let tasks = groups(&on_host, task_bytes, |(_, copy)| copy.bytes());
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
