//! Where the points of an array lie in memory.

use super::{COMPONENT_AXIS, Region};
use crate::Result;
use crate::error::{ensure, error};

/// How a variable's components lie among its points.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum ComponentOrder {
    /// One whole grid per component: `q(x, y, z, f)` in Fortran, `fzyx` in waLBerla.
    #[default]
    Last,
    /// A point's components side by side: `q(f, x, y, z)` in Fortran, `zyxf` in waLBerla.
    First,
}

impl ComponentOrder {
    /// The axes, fastest first.
    pub fn axes(self) -> [usize; 4] {
        match self {
            Self::Last => [0, 1, 2, COMPONENT_AXIS],
            Self::First => [COMPONENT_AXIS, 0, 1, 2],
        }
    }
}

/// A strided 4D array in which no two points overlap. Sizes and strides are in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Layout {
    element_size: i64,
    extent: [i64; 4],
    strides: [i64; 4],
}

impl Layout {
    /// Far above any memory, and low enough that sums of offsets cannot overflow.
    pub const MAX_BYTES: i64 = 1 << 56;

    /// An array without gaps.
    pub fn dense(element_size: usize, extent: [i64; 4], order: ComponentOrder) -> Result<Self> {
        Self::padded(element_size, extent, extent, order)
    }

    /// The first `extent` points of an array of `allocated` points.
    pub fn padded(
        element_size: usize,
        extent: [i64; 4],
        allocated: [i64; 4],
        order: ComponentOrder,
    ) -> Result<Self> {
        ensure!(
            (0..4).all(|axis| allocated[axis] >= extent[axis]),
            Invalid,
            "the allocated shape {allocated:?} is smaller than the shape {extent:?}"
        );
        let mut strides = [0; 4];
        let mut stride = element_size as i64;
        for axis in order.axes() {
            strides[axis] = stride;
            stride = stride.saturating_mul(allocated[axis].max(1));
        }
        Self::strided(element_size, extent, strides)
    }

    /// An array with any pitch on each axis.
    pub fn strided(element_size: usize, extent: [i64; 4], strides: [i64; 4]) -> Result<Self> {
        let element_size = element_size as i64;
        ensure!(
            element_size > 0 && extent.iter().all(|&n| n >= 0),
            Invalid,
            "an array cannot have the shape {extent:?} with elements of {element_size} bytes"
        );
        let mut axes = [0, 1, 2, 3];
        axes.sort_by_key(|&axis| strides[axis]);
        let mut span = element_size;
        for axis in axes.into_iter().filter(|&axis| extent[axis] > 1) {
            ensure!(
                strides[axis] >= span,
                Invalid,
                "the byte strides {strides:?} make points of the shape {extent:?} overlap"
            );
            span = (strides[axis].saturating_mul(extent[axis] - 1)).saturating_add(span);
            if span > Self::MAX_BYTES {
                return Err(error!(
                    Invalid,
                    "the shape {extent:?} with elements of {element_size} bytes overflows 2^56 bytes"
                ));
            }
        }
        Ok(Self {
            element_size,
            extent,
            strides,
        })
    }

    pub fn element_size(&self) -> i64 {
        self.element_size
    }

    pub fn extent(&self) -> [i64; 4] {
        self.extent
    }

    pub fn strides(&self) -> [i64; 4] {
        self.strides
    }

    /// All points.
    pub fn region(&self) -> Region {
        Region::of_extent(self.extent)
    }

    pub fn offset_of(&self, point: [i64; 4]) -> i64 {
        (0..4).map(|axis| point[axis] * self.strides[axis]).sum()
    }

    /// Bytes from the first point to the end of the last.
    pub fn span(&self) -> u64 {
        if self.region().is_empty() {
            return 0;
        }
        (self.offset_of(self.extent.map(|n| n - 1)) + self.element_size) as u64
    }

    /// Refuses a box that is inverted or leaves the array.
    pub fn check(&self, region: &Region) -> Result<()> {
        let ordered = (0..4).all(|axis| region.lo[axis] <= region.hi[axis]);
        ensure!(
            ordered && self.region().contains(region),
            Invalid,
            "the box {region} does not lie within the array's {}",
            self.region()
        );
        Ok(())
    }
}
