//! The one unit of data movement: a strided 4D box of bytes.

use super::{Layout, Region};
use std::array::from_fn;

/// One end of a [`BoxCopy`], in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct End {
    pub strides: [i64; 4],
    pub offset: i64,
}

/// `counts` runs of `run` contiguous bytes. Axes in use come first, fastest first; the others
/// have count 1 and stride 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct BoxCopy {
    pub run: i64,
    pub counts: [i64; 4],
    pub from: End,
    pub to: End,
}

impl BoxCopy {
    /// Copies `region` of one array to the box that starts at `corner` in another. The caller
    /// has checked that both boxes fit and that the element sizes agree.
    pub fn new(from: &Layout, region: &Region, to: &Layout, corner: [i64; 4]) -> Self {
        let mut axes = [0, 1, 2, 3];
        axes.sort_by_key(|&axis| to.strides()[axis]);
        let end = |layout: &Layout, corner| End {
            strides: axes.map(|axis| layout.strides()[axis]),
            offset: layout.offset_of(corner),
        };
        let extent = region.extent();
        Self {
            run: from.element_size(),
            counts: axes.map(|axis| extent[axis]),
            from: end(from, region.lo),
            to: end(to, corner),
        }
        .simplified()
    }

    /// Copies `region` between two arrays of one layout.
    pub fn in_place(layout: &Layout, region: &Region) -> Self {
        Self::new(layout, region, layout, region.lo)
    }

    pub fn contiguous(from: i64, to: i64, bytes: i64) -> Self {
        let end = |offset| End {
            strides: [0; 4],
            offset,
        };
        Self {
            run: bytes,
            counts: [1; 4],
            from: end(from),
            to: end(to),
        }
    }

    pub fn runs(&self) -> i64 {
        self.counts.iter().product()
    }

    pub fn bytes(&self) -> i64 {
        self.run * self.runs()
    }

    /// Moves the ends to where their arrays lie in larger memories.
    #[must_use]
    pub fn shifted(mut self, from: i64, to: i64) -> Self {
        self.from.offset += from;
        self.to.offset += to;
        self
    }

    #[must_use]
    pub fn reversed(self) -> Self {
        Self {
            from: self.to,
            to: self.from,
            ..self
        }
    }

    /// The same copy in two steps, through a gapless stretch at `offset` of a third memory.
    pub fn through(&self, offset: i64) -> (Self, Self) {
        let strides = from_fn(|axis| self.run * self.counts[..axis].iter().product::<i64>());
        let packed = End { strides, offset };
        (
            Self {
                to: packed,
                ..*self
            }
            .simplified(),
            Self {
                from: packed,
                ..*self
            }
            .simplified(),
        )
    }

    /// The bytes of its memory that one of this copy's ends stays within.
    pub fn reach(&self, end: &End) -> std::ops::Range<i64> {
        let steps: [i64; 4] = from_fn(|axis| (self.counts[axis] - 1) * end.strides[axis]);
        let back: i64 = steps.iter().map(|&step| step.min(0)).sum();
        let forth: i64 = steps.iter().map(|&step| step.max(0)).sum();
        end.offset + back..end.offset + forth + self.run
    }

    /// Cuts the copy into pieces of about equal size, none above `limit` bytes, in order.
    pub fn split(&self, limit: i64, emit: &mut impl FnMut(Self)) {
        if self.bytes() <= limit {
            return emit(*self);
        }
        let Some(axis) = self.counts.iter().rposition(|&count| count > 1) else {
            for start in (0..self.run).step_by(limit as usize) {
                let run = limit.min(self.run - start);
                emit(Self {
                    run,
                    ..self.shifted(start, start)
                });
            }
            return;
        };
        let count = self.counts[axis] as u64;
        let fitting = (limit / (self.bytes() / count as i64)).max(1) as u64;
        let step = count.div_ceil(count.div_ceil(fitting)) as i64;
        for start in (0..count as i64).step_by(step as usize) {
            self.part(axis, start, step.min(count as i64 - start))
                .simplified()
                .split(limit, emit);
        }
    }

    /// Visits the copy as pieces that use only its first `axes` axes.
    pub fn for_each_slice<E>(
        &self,
        axes: usize,
        visit: &mut impl FnMut(&Self) -> Result<(), E>,
    ) -> Result<(), E> {
        let Some(axis) = (axes..4).rfind(|&axis| self.counts[axis] > 1) else {
            return visit(self);
        };
        (0..self.counts[axis])
            .try_for_each(|index| self.part(axis, index, 1).for_each_slice(axes, visit))
    }

    /// The end whose runs are spread further. Of two alike it is the target, since part of a cache
    /// line costs more to write than to read.
    pub fn wider_end(&self) -> End {
        let width = |end: &End| self.reach(end).end - self.reach(end).start;
        std::cmp::max_by_key(self.from, self.to, width)
    }

    /// One copy that takes a run of each in turn. The two differ only in their offsets, and do
    /// not use their last axis.
    #[must_use]
    pub fn interleaved(&self, other: &Self) -> Self {
        let ends = [(self.from, other.from), (self.to, other.to)];
        let prepend = |first, [a, b, c, _]: [i64; 4]| [first, a, b, c];
        let [from, to] = ends.map(|(a, b)| End {
            strides: prepend(b.offset - a.offset, a.strides),
            offset: a.offset,
        });
        Self {
            run: self.run,
            counts: prepend(2, self.counts),
            from,
            to,
        }
    }

    /// `count` steps along one axis, from step `first` on.
    #[must_use]
    pub fn part(&self, axis: usize, first: i64, count: i64) -> Self {
        let mut part = self.shifted(
            first * self.from.strides[axis],
            first * self.to.strides[axis],
        );
        part.counts[axis] = count;
        part
    }

    /// Drops axes of one point, and merges each axis that just continues the one before.
    fn simplified(self) -> Self {
        let mut simple = Self::contiguous(self.from.offset, self.to.offset, self.run);
        let mut used = 0;
        let mut continuation = (self.run, self.run);
        for axis in (0..4).filter(|&axis| self.counts[axis] != 1) {
            let count = self.counts[axis];
            let strides = (self.from.strides[axis], self.to.strides[axis]);
            if strides != continuation {
                (simple.from.strides[used], simple.to.strides[used]) = strides;
                simple.counts[used] = count;
                used += 1;
            } else if used == 0 {
                simple.run *= count;
            } else {
                simple.counts[used - 1] *= count;
            }
            continuation = (strides.0 * count, strides.1 * count);
        }
        simple
    }
}
