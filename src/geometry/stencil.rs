//! Which ghosts an exchange fills.

use std::array::from_fn;

use super::{Domain, Faces, Region};
use crate::Result;
use crate::error::ensure;

/// Where a ghost lies as seen from its block: -1, 0 or 1 on each axis.
pub type Direction = [i8; 3];

/// Which of the 26 ghost zones round a block are filled. Every reach also fills the upper
/// vertices that a block shares but does not own, and its zones span them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reach {
    Faces,
    /// Faces and edges.
    Edges,
    /// Faces, edges and corners.
    Corners,
    /// The two faces of one axis.
    Axis(usize),
    /// The two faces of one axis, widened by the ghosts of the lower axes. Those come from the
    /// ghosts of the block across the face, physical-boundary ghosts included, so x, y and z in turn
    /// fill the corners with messages to face neighbours only. Just shared vertices, and ghosts
    /// that no block across the face can pass on, come from their owners wherever these lie.
    AxisInTurn(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Stencil {
    /// At most the domain's ghost widths.
    pub width: Faces<i64>,
    pub reach: Reach,
}

/// One of the 27 boxes made by a block's points and the ghosts round them.
pub(super) struct Zone {
    pub side: Direction,
    pub points: Region,
}

impl Stencil {
    pub fn validate(&self, domain: &Domain) -> Result<()> {
        if let Reach::Axis(axis) | Reach::AxisInTurn(axis) = self.reach {
            ensure!(
                axis < 3,
                Invalid,
                "the stencil's axis is {axis}; it must be 0, 1 or 2"
            );
        }
        domain.check_stencil_widths(&self.width)
    }

    /// The zones to fill round a block's `points`. The middle one holds its shared vertices.
    pub(super) fn zones(&self, points: Region) -> impl Iterator<Item = Zone> {
        let outer = points.grown(&self.width);
        let sides = (0..27).map(|n: i8| [n % 3 - 1, n / 3 % 3 - 1, n / 9 - 1]);
        let zones = sides
            .filter(|&side| self.reach.covers(side))
            .map(move |side| {
                let end = |upper: i8| {
                    from_fn(|axis| {
                        let planes = [
                            outer.lo[axis],
                            points.lo[axis],
                            points.hi[axis],
                            outer.hi[axis],
                        ];
                        planes[(side[axis] + 1 + upper) as usize]
                    })
                };
                Zone {
                    side,
                    points: Region::spatial(end(0), end(1)),
                }
            });
        zones.filter(|zone| !zone.points.is_empty())
    }
}

impl Reach {
    fn covers(self, side: Direction) -> bool {
        let ghost_axes = side.iter().filter(|&&step| step != 0).count();
        match self {
            _ if ghost_axes == 0 => true,
            Self::Faces => ghost_axes == 1,
            Self::Edges => ghost_axes <= 2,
            Self::Corners => true,
            Self::Axis(axis) => ghost_axes == 1 && side[axis] != 0,
            Self::AxisInTurn(axis) => side.iter().rposition(|&step| step != 0) == Some(axis),
        }
    }

    /// The axes whose ghosts earlier turns have filled, and on which a zone is a ghost.
    pub(super) fn relayed_axes(self, side: Direction) -> impl Iterator<Item = usize> {
        let earlier = match self {
            Self::AxisInTurn(axis) => 0..axis,
            _ => 0..0,
        };
        earlier.filter(move |&axis| side[axis] != 0)
    }
}
