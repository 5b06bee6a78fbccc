//! The regions of one array that a host's own ghost exchange reads and writes.

use super::{Faces, Region, RegionSet};
use std::array::from_fn;

/// An array's points, with the depth of the layer that a neighbour fills on each face: the
/// ghost width where the face is open, and 0 where it is not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Patch {
    pub points: Region,
    pub ghosts: Faces<i64>,
    /// How deep the neighbour across each face reads.
    pub sends: Faces<i64>,
}

impl Patch {
    /// A patch whose neighbours have the same ghost widths as itself.
    pub fn new(points: Region, widths: &Faces<i64>, open: &Faces<bool>) -> Self {
        let on_open_faces = |width: &dyn Fn(usize, usize) -> i64| {
            from_fn(|axis| from_fn(|side| i64::from(open[axis][side]) * width(axis, side)))
        };
        Self {
            points,
            ghosts: on_open_faces(&|axis, side| widths[axis][side]),
            sends: on_open_faces(&|axis, side| widths[axis][1 - side]),
        }
    }

    /// The points that are not ghosts.
    pub fn owned(&self) -> Region {
        self.points.shrunk(&self.ghosts)
    }

    /// The points that neighbours need.
    pub fn send_layer(&self) -> RegionSet {
        RegionSet::from(self.owned()).minus(&self.owned().shrunk(&self.sends).into())
    }

    /// The points that neighbours fill.
    pub fn ghost_layer(&self) -> RegionSet {
        RegionSet::from(self.points).minus(&self.owned().into())
    }
}
