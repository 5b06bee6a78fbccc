//! The global grid, and the blocks that cover it.

use std::array::from_fn;

use super::{Faces, Region};
use crate::Result;
use crate::error::ensure;

/// Leaves room in an `i64` for the sums of coordinates that wrapping forms.
const MAX_POINTS: i64 = 1 << 62;
/// Each copy of the domain that the ghosts reach costs at least one move.
const MAX_PERIODIC_COPIES: i64 = 1 << 16;

/// For each axis, whether a variable lives on vertices, and so has one point more than there are
/// cells. Vertex `i` is the lower end of cell `i`.
pub type Centring = [bool; 3];

/// A block's index in the global list of blocks.
pub type BlockId = usize;

/// The global grid.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Domain {
    /// Cells on each axis; 1 on an unused axis.
    pub size: [i64; 3],
    pub periodic: [bool; 3],
    /// The ghost widths that every block's arrays have.
    pub ghost: Faces<i64>,
}

/// A box of cells, and the rank that holds it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Block {
    /// In global coordinates, without ghosts, for component 0 alone.
    pub cells: Region,
    pub owner: u32,
}

impl Domain {
    /// Sizes must be positive and widths not negative. With its ghosts, the domain may have 2⁶²
    /// vertices and span 65,536 periodic copies of itself.
    pub fn validate(&self) -> Result<()> {
        let Self { size, ghost, .. } = self;
        ensure!(
            size.iter().all(|&n| n > 0),
            Invalid,
            "the domain's size {size:?} must be at least 1 on every axis"
        );
        ensure!(
            ghost.as_flattened().iter().all(|&width| width >= 0),
            Invalid,
            "the ghost widths {ghost:?} must not be negative"
        );
        let points = saturating_product(from_fn(|axis| {
            let widths = ghost[axis].into_iter();
            widths.fold(size[axis].saturating_add(1), i64::saturating_add)
        }));
        ensure!(
            points <= MAX_POINTS,
            Invalid,
            "a domain of size {size:?} with ghost widths {ghost:?} has more than 2^62 points"
        );
        let copies = saturating_product(from_fn(|axis| {
            let [below, above] = ghost[axis].map(|width| div_ceil(width, size[axis]));
            1 + i64::from(self.periodic[axis]) * (below + above)
        }));
        ensure!(
            copies <= MAX_PERIODIC_COPIES,
            Invalid,
            "the ghost widths {ghost:?} wrap round a domain of size {size:?} into {copies} \
             periodic copies; the limit is {MAX_PERIODIC_COPIES}"
        );
        Ok(())
    }

    pub fn cells(&self) -> Region {
        Region::spatial([0; 3], self.size)
    }

    /// All points without ghosts. On a periodic axis the last vertex is the first, and is left out.
    pub fn mesh_region(&self, centring: Centring) -> Region {
        let points =
            |axis: usize| self.size[axis] + i64::from(centring[axis] && !self.periodic[axis]);
        Region::spatial([0; 3], std::array::from_fn(points))
    }

    /// The points on each axis of the array of a block with these cells, ghosts included.
    pub fn array_extent(&self, cells: &Region, centring: Centring) -> [i64; 3] {
        let extent = points_of(cells, centring).grown(&self.ghost).extent();
        from_fn(|axis| extent[axis])
    }

    /// Turns global coordinates into those of the array of a block with these cells.
    pub fn in_array(&self, cells: &Region, global: Region) -> Region {
        global.shifted(from_fn(|axis| self.ghost[axis][0] - cells.lo[axis]))
    }

    /// Checks that a stencil of these widths stays within the arrays.
    pub(super) fn check_stencil_widths(&self, widths: &Faces<i64>) -> Result<()> {
        let mut pairs = widths.as_flattened().iter().zip(self.ghost.as_flattened());
        ensure!(
            pairs.all(|(width, &ghost)| (0..=ghost).contains(width)),
            Invalid,
            "the stencil's widths {widths:?} must lie between 0 and the ghost widths {:?}",
            self.ghost
        );
        Ok(())
    }

    /// Up to eight boxes that cover what `region` wraps onto.
    pub(super) fn wrapped(&self, region: Region) -> impl Iterator<Item = Region> + use<> {
        let ranges: [[[i64; 2]; 2]; 3] = from_fn(|axis| {
            let (lo, hi, size) = (region.lo[axis], region.hi[axis], self.size[axis]);
            if !self.periodic[axis] || (lo >= 0 && hi <= size) {
                return [[lo, hi], [0, 0]];
            }
            let start = lo.rem_euclid(size);
            let end = start + (hi - lo).min(size);
            [[start, end.min(size)], [0, end - size]]
        });
        let parts = ranges.map(|[_, [lo, hi]]| 1 + i64::from(lo < hi));
        Region::spatial([0; 3], parts).points().map(move |part| {
            let end = |side: usize| from_fn(|axis| ranges[axis][part[axis] as usize][side]);
            Region::spatial(end(0), end(1))
        })
    }

    /// The shifts, counted in periods, that make `cells` overlap `region` on the periodic axes,
    /// as a box with one point for each periodic copy.
    pub(super) fn periods_between(&self, cells: &Region, region: &Region) -> Region {
        let periodic_axes = (0..3).filter(|&axis| self.periodic[axis]);
        periodic_axes.fold(Region::spatial([0; 3], [1; 3]), |periods, axis| {
            let size = self.size[axis];
            let first = (region.lo[axis] - cells.hi[axis]).div_euclid(size) + 1;
            let end = div_ceil(region.hi[axis] - cells.lo[axis], size);
            periods.with_axis(axis, first, end)
        })
    }
}

/// The points of a box of cells, with the upper vertices that it may share with other boxes.
pub(super) fn points_of(cells: &Region, centring: Centring) -> Region {
    cells.grown(&centring.map(|vertex| [0, i64::from(vertex)]))
}

/// Rounds upwards; `divisor` is positive.
pub(super) fn div_ceil(value: i64, divisor: i64) -> i64 {
    -(-value).div_euclid(divisor)
}

pub(super) fn saturating_product(factors: [i64; 3]) -> i64 {
    factors.into_iter().fold(1, i64::saturating_mul)
}
