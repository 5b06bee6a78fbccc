//! A box of grid points.

use std::array::from_fn;
use std::fmt;

/// The fourth axis, after x, y and z, counts a variable's components.
pub const COMPONENT_AXIS: usize = 3;

/// One value for each face of a block: `[axis][side]`, lower side first.
pub type Faces<T> = [[T; 2]; 3];

/// A half-open box in x, y, z and component.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Region {
    pub lo: [i64; 4],
    pub hi: [i64; 4],
}

impl Region {
    pub const fn new(lo: [i64; 4], hi: [i64; 4]) -> Self {
        Self { lo, hi }
    }

    /// A box in space, of component 0 alone.
    pub const fn spatial(lo: [i64; 3], hi: [i64; 3]) -> Self {
        Self::new([lo[0], lo[1], lo[2], 0], [hi[0], hi[1], hi[2], 1])
    }

    /// The box from the origin to `extent`.
    pub const fn of_extent(extent: [i64; 4]) -> Self {
        Self::new([0; 4], extent)
    }

    pub fn extent(&self) -> [i64; 4] {
        from_fn(|axis| self.hi[axis].saturating_sub(self.lo[axis]).max(0))
    }

    pub fn is_empty(&self) -> bool {
        (0..4).any(|axis| self.hi[axis] <= self.lo[axis])
    }

    /// The number of points.
    pub fn volume(&self) -> u64 {
        self.extent().iter().map(|&n| n as u64).product()
    }

    pub fn contains(&self, other: &Self) -> bool {
        (0..4).all(|axis| self.lo[axis] <= other.lo[axis] && other.hi[axis] <= self.hi[axis])
            || other.is_empty()
    }

    pub fn contains_point(&self, point: [i64; 4]) -> bool {
        (0..4).all(|axis| (self.lo[axis]..self.hi[axis]).contains(&point[axis]))
    }

    /// The common part, which may be empty.
    #[must_use]
    pub fn intersection(&self, other: &Self) -> Self {
        Self::new(
            from_fn(|axis| self.lo[axis].max(other.lo[axis])),
            from_fn(|axis| self.hi[axis].min(other.hi[axis])),
        )
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        (0..4).all(|axis| self.lo[axis].max(other.lo[axis]) < self.hi[axis].min(other.hi[axis]))
    }

    /// The same box with another range on one axis.
    #[must_use]
    pub fn with_axis(mut self, axis: usize, lo: i64, hi: i64) -> Self {
        self.lo[axis] = lo;
        self.hi[axis] = hi;
        self
    }

    /// The same points in space, for components `0..count`.
    #[must_use]
    pub fn with_components(self, count: i64) -> Self {
        self.with_axis(COMPONENT_AXIS, 0, count)
    }

    #[must_use]
    pub fn shifted(mut self, by: [i64; 3]) -> Self {
        for (axis, by) in by.into_iter().enumerate() {
            self = self.with_axis(axis, self.lo[axis] + by, self.hi[axis] + by);
        }
        self
    }

    /// Moves each face outwards by its width.
    #[must_use]
    pub fn grown(mut self, widths: &Faces<i64>) -> Self {
        for (axis, [lower, upper]) in widths.iter().enumerate() {
            self = self.with_axis(axis, self.lo[axis] - lower, self.hi[axis] + upper);
        }
        self
    }

    /// Moves each face inwards by its width; the result may be empty.
    #[must_use]
    pub fn shrunk(self, widths: &Faces<i64>) -> Self {
        self.grown(&widths.map(|sides| sides.map(|width| -width)))
    }

    /// Disjoint, non-empty boxes that cover `self` without `hole`. Edges and corners go to the
    /// highest axis, which keeps rows in memory as long as they can be.
    pub fn minus(&self, hole: &Self) -> impl Iterator<Item = Self> + use<> {
        let mut pieces = [Self::default(); 8];
        let hole = self.intersection(hole);
        if hole.is_empty() {
            pieces[0] = *self;
        } else {
            let mut rest = *self;
            for (pair, axis) in pieces.chunks_exact_mut(2).zip((0..4).rev()) {
                pair[0] = rest.with_axis(axis, rest.lo[axis], hole.lo[axis]);
                pair[1] = rest.with_axis(axis, hole.hi[axis], rest.hi[axis]);
                rest = rest.with_axis(axis, hole.lo[axis], hole.hi[axis]);
            }
        }
        pieces.into_iter().filter(|piece| !piece.is_empty())
    }

    /// Every point, x fastest.
    pub fn points(&self) -> impl Iterator<Item = [i64; 4]> + use<> {
        let (lo, extent) = (self.lo, self.extent());
        (0..self.volume() as i64).map(move |mut rest| {
            from_fn(|axis| {
                let step = rest % extent[axis];
                rest /= extent[axis];
                lo[axis] + step
            })
        })
    }
}

impl fmt::Display for Region {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { lo, hi } = self;
        let [x, y, z, components] = from_fn(|axis| format!("{}..{}", lo[axis], hi[axis]));
        write!(f, "[{x}, {y}, {z}]")?;
        if (lo[COMPONENT_AXIS], hi[COMPONENT_AXIS]) != (0, 1) {
            write!(f, ", components {components}")?;
        }
        Ok(())
    }
}
