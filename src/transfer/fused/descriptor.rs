//! What `copy.cl` knows of a copy.

use crate::geometry::BoxCopy;
use crate::transfer::Item;
use bytemuck::NoUninit;
use std::array::from_fn;

/// How many copies can share a descriptor: a face, and the edge on either side of it.
pub(super) const MOST_PARTS: usize = 3;
/// Bounds both a copy's bytes and the distance between its runs. With its row mates, a descriptor's
/// offsets and units then stay below 2³¹, where the kernel's division by multiplication is exact.
const MAX_COPY_BYTES: i64 = 1 << 29;
const CACHE_LINE: u32 = 128;

/// As `Descriptor` in `copy.cl`. Pairs are of the source and the target.
#[derive(Clone, Copy, NoUninit)]
#[repr(C)]
pub(super) struct Descriptor {
    offsets: [i64; 2],
    strides: [[i32; 4]; 2],
    counts: [u32; 4],
    multipliers: [u32; 4],
    jumps: [[i32; 2]; MOST_PARTS - 1],
    jumps_at: [u32; MOST_PARTS - 1],
    pub units: u32,
    shifts: [u8; 4],
    unit_size: u32,
    buffers: [u32; 2],
    /// Whether the tiles go in the order of the target, and not of the source.
    follows_target: u32,
}

impl Descriptor {
    /// The runs of `parts`, which are row mates, count as one run with jumps in it.
    pub fn new(parts: &[Item], buffers: [u32; 2], widest_unit: i64) -> Self {
        let copy = &parts[0].copy;
        let offsets_of = |copy: &BoxCopy| [copy.from.offset, copy.to.offset];
        let strides = [copy.from.strides, copy.to.strides];
        let lengths = parts.iter().map(|part| part.copy.run);
        let starts = parts.iter().flat_map(|part| offsets_of(&part.copy));
        let distances = (starts.chain(lengths.clone())).chain(strides.into_iter().flatten());
        let unit_size = 1
            << distances
                .fold(widest_unit, |bits, d| bits | d)
                .trailing_zeros();
        let (mut jumps, mut jumps_at) = ([[0; 2]; MOST_PARTS - 1], [0; MOST_PARTS - 1]);
        let mut passed = 0;
        for (index, [before, after]) in parts.array_windows().enumerate() {
            let (run, [before, after]) = (
                before.copy.run,
                [before, after].map(|part| offsets_of(&part.copy)),
            );
            passed += (run / unit_size) as u32;
            (jumps[index], jumps_at[index]) = (
                from_fn(|end| (after[end] - before[end] - run) as i32),
                passed,
            );
        }
        let (run, [first, second, third, _]) = (lengths.sum::<i64>() / unit_size, copy.counts);
        let counts = [run, first, second, third].map(|count| count as u32);
        // Granlund and Montgomery: n / d = (mul_hi(n, m) + n) >> s, with s = ⌈log₂ d⌉.
        let shifts = counts.map(|count| count.next_power_of_two().ilog2() as u8);
        let multipliers = counts.map(|count| {
            let excess = u64::from(count.next_power_of_two() - count);
            ((excess << 32) / u64::from(count) + 1) as u32
        });
        Self {
            offsets: offsets_of(copy),
            strides: strides.map(|end| end.map(|stride| stride as i32)),
            counts,
            multipliers,
            jumps,
            jumps_at,
            units: (run * copy.runs()) as u32,
            shifts,
            unit_size: unit_size as u32,
            buffers,
            follows_target: (copy.wider_end() == copy.to).into(),
        }
    }

    /// The buffer and offset of the run that holds `unit`, at the copy's wider end.
    pub fn place_of(&self, unit: u32) -> (u32, i64) {
        let end = self.follows_target as usize;
        let (mut rest, mut offset) = (unit / self.counts[0], self.offsets[end]);
        let counts = self.counts[1..].iter().chain([&u32::MAX]);
        for (count, stride) in counts.zip(self.strides[end]) {
            offset += i64::from(rest % count) * i64::from(stride);
            rest /= count;
        }
        (self.buffers[end], offset)
    }

    /// Whether it takes a few bytes from each of many long rows.
    pub fn is_sparse(&self) -> bool {
        let strides = self.strides[self.follows_target as usize].map(i32::unsigned_abs);
        let pitch = strides.into_iter().filter(|&stride| stride > 0).min();
        self.counts[0] * self.unit_size < CACHE_LINE && pitch > Some(2 * CACHE_LINE)
    }
}

/// Cuts a copy until the kernel's 32-bit counts and offsets hold it.
pub(super) fn describable_parts(copy: &BoxCopy, emit: &mut impl FnMut(BoxCopy)) {
    let span = |axis: &usize| {
        let stride = copy.from.strides[*axis]
            .abs()
            .max(copy.to.strides[*axis].abs());
        stride * (copy.counts[*axis] - 1)
    };
    if (0..4).map(|axis| span(&axis)).sum::<i64>() <= MAX_COPY_BYTES {
        return copy.split(MAX_COPY_BYTES, emit);
    }
    let axis = (0..4).max_by_key(span).expect("there are four");
    let (count, half) = (copy.counts[axis], copy.counts[axis] / 2);
    describable_parts(&copy.part(axis, 0, half), emit);
    describable_parts(&copy.part(axis, half, count - half), emit);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::geometry::{ComponentOrder, Layout, Region};

    #[test]
    fn components_that_lie_gigabytes_apart_are_described_one_by_one() {
        let layout = Layout::dense(8, [1024, 1024, 512, 3], ComponentOrder::Last).unwrap();
        let mut parts = Vec::new();
        let column = BoxCopy::in_place(&layout, &Region::new([0; 4], [1, 2, 1, 3]));
        describable_parts(&column, &mut |part| {
            parts.push((part.from.offset, part.runs()))
        });
        assert_eq!(parts, [(0, 2), (4 << 30, 2), (8 << 30, 2)]);
    }
}
