//! Executes a box copy on the host.

use crate::geometry::BoxCopy;
use crate::host::HostMemory;
use std::ptr::copy_nonoverlapping;

/// The most that one thread copies in one go: enough to hide the cost of handing it out.
pub(super) const TASK_BYTES: i64 = 64 << 10;

/// Rows between the one being fetched and the one being copied. A face's short runs lie too
/// far apart for the hardware to see their pattern, and each costs a cache miss.
const PREFETCH_ROWS: i64 = 16;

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

/// With `MOST` above 0, the run is more than half of that and at most that, and moves as two
/// halves of a fixed size that may overlap, which is far cheaper than calling `memcpy`.
///
/// # Safety
/// `from` and `to` point to the first runs of the copy, all of which lies in valid memory.
unsafe fn copy_runs<const MOST: usize>(copy: &BoxCopy, from: *mut u8, to: *mut u8) {
    let BoxCopy { run, counts, .. } = *copy;
    let (run, from_strides, to_strides) = (run as usize, copy.from.strides, copy.to.strides);
    let row_axis = usize::from(counts[0] < PREFETCH_ROWS / 2);
    let ahead = |strides: [i64; 4]| (PREFETCH_ROWS * strides[row_axis]) as isize;
    let (from_ahead, to_ahead) = (ahead(from_strides), ahead(to_strides));
    for l in 0..counts[3] {
        for k in 0..counts[2] {
            for j in 0..counts[1] {
                let row = |start: *mut u8, s: [i64; 4]| {
                    start.wrapping_offset((j * s[1] + k * s[2] + l * s[3]) as isize)
                };
                let (mut from, mut to) = (row(from, from_strides), row(to, to_strides));
                for _ in 0..counts[0] {
                    // SAFETY: this is one run of the copy.
                    unsafe {
                        if MOST == 0 {
                            copy_nonoverlapping(from, to, run);
                        } else {
                            prefetch(from.wrapping_offset(from_ahead));
                            prefetch(to.wrapping_offset(to_ahead));
                            let (half, tail) = (MOST / 2, run - MOST / 2);
                            copy_nonoverlapping(from, to, half);
                            copy_nonoverlapping(from.add(tail), to.add(tail), half);
                        }
                    }
                    from = from.wrapping_offset(from_strides[0] as isize);
                    to = to.wrapping_offset(to_strides[0] as isize);
                }
            }
        }
    }
}

#[cfg(target_arch = "x86_64")]
fn prefetch(address: *const u8) {
    use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
    // SAFETY: a prefetch never faults, whatever the address.
    unsafe { _mm_prefetch::<_MM_HINT_T0>(address.cast()) }
}

#[cfg(not(target_arch = "x86_64"))]
fn prefetch(_address: *const u8) {}
