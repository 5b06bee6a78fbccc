//! The parts of a component that routines and Carpet read and write.

use super::table::Block;
use crate::geometry::{Faces, Patch, Region, RegionSet};
use std::array::from_fn;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Everywhere,
    Interior,
    InteriorWithBoundary,
    Boundary,
    Ghosts,
}

/// A part, and that many more layers of points.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Area {
    pub part: Part,
    pub margin: i64,
}

fn by_face<T>(value: impl Fn(usize, usize) -> T) -> Faces<T> {
    from_fn(|axis| from_fn(|side| value(axis, side)))
}

impl Block {
    pub fn points(&self) -> Region {
        Region::spatial([0; 3], self.lsh.map(i64::from))
    }

    pub fn patch(&self) -> Patch {
        let ghosts = by_face(|axis, _| self.ghosts[axis].into());
        let open = by_face(|axis, side| self.is_outer[axis][side] == 0);
        Patch::new(self.points(), &ghosts, &open)
    }

    /// Thorns take the boundary's width from CoordBase or from the ghost width, so each part
    /// is the larger of the two readings.
    pub fn area(&self, Area { part, margin }: Area) -> RegionSet {
        let depths = |on_outer: &dyn Fn(i64, i64) -> i64, on_open: &dyn Fn(i64) -> i64| {
            by_face(|axis, side| {
                let ghosts = self.ghosts[axis].into();
                match self.is_outer[axis][side] {
                    0 => on_open(ghosts),
                    _ => on_outer(ghosts, self.boundary_width[axis][side].into()),
                }
            })
        };
        let less = |width: i64| (width - margin).max(0);
        let inside = |depths| self.points().shrunk(&depths).into();
        match part {
            Part::Everywhere => self.points().into(),
            Part::Interior => inside(depths(&|ghosts, width| less(ghosts.min(width)), &less)),
            Part::InteriorWithBoundary => inside(depths(&|_, _| 0, &less)),
            Part::Boundary => {
                self.shell(depths(&|ghosts, width| ghosts.max(width) + margin, &|_| 0))
            }
            Part::Ghosts => self.open_shell(|ghosts| ghosts + margin),
        }
    }

    /// The points near faces that are not outer, to a depth that depends on the ghost width.
    pub fn open_shell(&self, depth: impl Fn(i64) -> i64) -> RegionSet {
        self.shell(by_face(|axis, side| match self.is_outer[axis][side] {
            0 => depth(self.ghosts[axis].into()),
            _ => 0,
        }))
    }

    /// The points near the domain's symmetric faces, or near its physical ones, to a depth that
    /// depends on the boundary's width. A thin component can hold some without touching the face.
    pub fn domain_shell(&self, symmetric: bool, depth: impl Fn(i64) -> i64) -> RegionSet {
        self.shell(by_face(|axis, side| {
            if (self.is_symmetric[axis][side] != 0) != symmetric {
                return 0;
            }
            let gaps = [
                self.lbnd[axis],
                self.gsh[axis] - self.lbnd[axis] - self.lsh[axis],
            ];
            let width = self.ghosts[axis].max(self.boundary_width[axis][side]);
            (depth(width.into()) - i64::from(gaps[side])).max(0)
        }))
    }

    fn shell(&self, depths: Faces<i64>) -> RegionSet {
        self.points()
            .minus(&self.points().shrunk(&depths))
            .collect()
    }
}
