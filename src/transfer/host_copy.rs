//! Executes box copies on the host.

use super::Item;
use super::threads::Threads;
use crate::geometry::BoxCopy;
use crate::host::HostMemory;
use std::ptr::copy_nonoverlapping;

/// The most that one thread copies in one go: enough to hide the cost of handing it out.
pub(super) const TASK_BYTES: i64 = 64 << 10;

/// Rows between the one being fetched and the one being copied. A face's short runs lie too
/// far apart for the hardware to see their pattern, and each costs a cache miss.
const PREFETCH_ROWS: i64 = 16;

/// Copies, cut into pieces for several threads.
pub(super) struct Tasks {
    pieces: Vec<Item>,
    work: i64,
}

impl Tasks {
    pub fn new(items: &[Item]) -> Self {
        let mut pieces = Vec::new();
        for &item in items {
            item.copy
                .split(TASK_BYTES, &mut |copy| pieces.push(Item { copy, ..item }));
        }
        Self {
            pieces,
            work: work(items),
        }
    }

    /// `memory` gives the one that each of the copies' indices stands for.
    pub fn run(&self, threads: &Threads, memory: impl Fn(u32) -> HostMemory + Sync) {
        threads.for_each(self.pieces.len(), self.work, |index| {
            let Item { from, to, copy } = &self.pieces[index];
            execute(copy, memory(*from), memory(*to));
        });
    }
}

/// The host's work in bytes, a short run counting as the cache line that it costs.
pub(super) fn work(items: &[Item]) -> i64 {
    let costs = items
        .iter()
        .map(|item| item.copy.runs() * item.copy.run.max(64));
    costs.sum()
}

pub(super) fn execute(copy: &BoxCopy, from: HostMemory, to: HostMemory) {
    let start = |end, memory: HostMemory| {
        let reach = copy.reach(end);
        let checked = memory.part(reach.start as usize, (reach.end - reach.start) as usize);
        checked
            .as_ptr()
            .wrapping_offset((end.offset - reach.start) as isize)
    };
    let (from, to) = (start(&copy.from, from), start(&copy.to, to));
    // SAFETY: both ends were just checked, and a batch's copies never overlap.
    unsafe {
        match copy.run {
            4 => copy_runs::<4>(copy, from, to),
            5..=8 => copy_runs::<8>(copy, from, to),
            9..=16 => copy_runs::<16>(copy, from, to),
            17..=32 => copy_runs::<32>(copy, from, to),
            33..=64 => copy_runs::<64>(copy, from, to),
            _ => copy_runs::<0>(copy, from, to),
        }
    }
}

/// # Safety
/// `from` and `to` point to the first runs of the copy, all of which lies in valid memory.
unsafe fn copy_runs<const MOST: usize>(copy: &BoxCopy, from: *mut u8, to: *mut u8) {
    // SAFETY: the caller vouches for the copy.
    unsafe {
        match copy.counts[0] {
            2 => copy_rows::<MOST, 2>(copy, from, to),
            _ => copy_rows::<MOST, 1>(copy, from, to),
        }
    }
}

/// A row has `RUNS` runs: two if the first axis has just two, as a pair of faces has.
///
/// # Safety
/// As for [`copy_runs`].
unsafe fn copy_rows<const MOST: usize, const RUNS: usize>(
    copy: &BoxCopy,
    from: *mut u8,
    to: *mut u8,
) {
    let (row_axis, run) = (RUNS - 1, copy.run as usize);
    let steps = |axis: usize| {
        [
            copy.from.strides[axis] as isize,
            copy.to.strides[axis] as isize,
        ]
    };
    let advanced = |[from, to]: [*mut u8; 2], axis: usize, by: i64| {
        let [from_step, to_step] = steps(axis).map(|step| step * by as isize);
        [from.wrapping_offset(from_step), to.wrapping_offset(to_step)]
    };
    let planes = if RUNS == 1 { copy.counts[1] } else { 1 };
    for l in 0..copy.counts[3] {
        for k in 0..copy.counts[2] {
            for j in 0..planes {
                let mut row = advanced(advanced(advanced([from, to], 3, l), 2, k), 1, j);
                for _ in 0..copy.counts[row_axis] {
                    for n in 0..RUNS {
                        let ends = advanced(row, 0, n as i64);
                        if MOST > 0 {
                            advanced(ends, row_axis, PREFETCH_ROWS)
                                .into_iter()
                                .for_each(prefetch);
                        }
                        // SAFETY: this is one run of the copy.
                        unsafe { copy_run::<MOST>(ends, run) };
                    }
                    row = advanced(row, row_axis, 1);
                }
            }
        }
    }
}

/// With `MOST` above 0, the run is at least half of that and at most that, and moves as two
/// halves of a fixed size that may overlap, which is far cheaper than calling `memcpy`.
///
/// # Safety
/// Both point to `run` bytes.
#[inline(always)]
unsafe fn copy_run<const MOST: usize>([from, to]: [*mut u8; 2], run: usize) {
    // SAFETY: every byte copied lies within the run.
    unsafe {
        if MOST == 0 {
            return copy_nonoverlapping(from, to, run);
        }
        let (half, tail) = (MOST / 2, run - MOST / 2);
        copy_nonoverlapping(from, to, half);
        copy_nonoverlapping(from.add(tail), to.add(tail), half);
    }
}

#[cfg(target_arch = "x86_64")]
fn prefetch(address: *mut u8) {
    use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
    // SAFETY: a prefetch never faults, whatever the address.
    unsafe { _mm_prefetch::<_MM_HINT_T0>(address.cast()) }
}

#[cfg(not(target_arch = "x86_64"))]
fn prefetch(_address: *mut u8) {}
