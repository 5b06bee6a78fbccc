//! Reduces a ghost exchange to boxes to copy, send and receive.

use std::collections::BTreeMap;

use super::domain::points_of;
use super::ownership::{Holding, Image, Ownership, subtract_all};
use super::stencil::Zone;
use super::{Block, BlockId, Centring, Direction, Domain, Neighbourhood, Reach, Region, Stencil};
use crate::Result;

/// A box to copy between two blocks' arrays, in whose coordinates 0 is the first ghost point.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Move {
    pub from: BlockId,
    pub from_region: Region,
    pub to: BlockId,
    pub to_region: Region,
    /// Where the whole box lies as seen from `to`; never all zero. The plane of shared vertices
    /// counts as above the block, unless the points' owner also ends at that plane.
    pub direction: Direction,
}

/// All that passes one way between two ranks. Both list the same moves in the same order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Message {
    pub peer: u32,
    pub moves: Vec<Move>,
}

/// One rank's part of an exchange. Destinations are disjoint and no point is both read and
/// written, so the moves may run in any order or at once.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ExchangePlan {
    pub local: Vec<Move>,
    /// Sorted by peer.
    pub sends: Vec<Message>,
    /// Sorted by peer.
    pub receives: Vec<Message>,
}

impl ExchangePlan {
    /// Ghosts over no block are left alone, except as [`Reach::AxisInTurn`] passes them on.
    pub fn new(
        neighbourhood: &Neighbourhood,
        stencil: &Stencil,
        centring: Centring,
    ) -> Result<Self> {
        stencil.validate(neighbourhood.domain())?;
        let rank = neighbourhood.rank();
        let mut local = Vec::new();
        let (mut sends, mut receives) = (MovesByPeer::new(), MovesByPeer::new());
        for &(id, block) in neighbourhood.kept_blocks() {
            let receiver = Receiver::new(neighbourhood, id, block, stencil, centring);
            let is_own = block.owner == rank;
            let concerns_us = |source: &Image| is_own || source.owner == rank;
            receiver.plan(
                concerns_us,
                &mut |sender, step| match (sender == rank, is_own) {
                    (true, true) => local.push(step),
                    (true, false) => sends.entry(block.owner).or_default().push(step),
                    (false, _) => receives.entry(sender).or_default().push(step),
                },
            );
        }
        Ok(Self {
            local,
            sends: messages(sends),
            receives: messages(receives),
        })
    }
}

type MovesByPeer = BTreeMap<u32, Vec<Move>>;

fn messages(by_peer: MovesByPeer) -> Vec<Message> {
    let message = |(peer, mut moves): (u32, Vec<Move>)| {
        // The two ends find the same moves, but each in the order of its own search tree.
        moves.sort_unstable();
        Message { peer, moves }
    };
    by_peer.into_iter().map(message).collect()
}

/// A block whose ghosts are to be filled. All its boxes are in global coordinates, not wrapped.
struct Receiver<'a> {
    domain: &'a Domain,
    id: BlockId,
    cells: Region,
    centring: Centring,
    reach: Reach,
    zones: Vec<Zone>,
    /// The block's points with the stencil's ghosts.
    around: Region,
    ownership: Ownership,
}

impl<'a> Receiver<'a> {
    fn new(
        neighbourhood: &'a Neighbourhood,
        id: BlockId,
        block: Block,
        stencil: &Stencil,
        centring: Centring,
    ) -> Self {
        let points = points_of(&block.cells, centring);
        let around = points.grown(&stencil.width);
        Self {
            domain: neighbourhood.domain(),
            id,
            cells: block.cells,
            centring,
            reach: stencil.reach,
            zones: stencil.zones(points).collect(),
            around,
            ownership: neighbourhood.ownership(&around, centring),
        }
    }

    /// Gives `found` the sending rank and the move for all that comes from the `wanted` blocks.
    fn plan(&self, wanted: impl Fn(&Image) -> bool, found: &mut impl FnMut(u32, Move)) {
        let is_source = |image: &Image| image.cells != self.cells && wanted(image);
        for source in self.ownership.holdings(&self.around, is_source) {
            for zone in &self.zones {
                let mut take = |points| self.split_by_direction(&source, points, zone.side, found);
                let owned = source.points.intersection(&zone.points);
                if self.reach.relayed_axes(zone.side).next().is_some() {
                    self.relayed(&source, zone).for_each(&mut take);
                    self.without_relayed(owned, zone, &mut take);
                } else if !owned.is_empty() {
                    take(owned);
                }
            }
        }
    }

    /// Projects part of a zone onto the block's nearest points, on the axes of earlier turns.
    fn clamped(&self, part: Region, zone: &Zone) -> Region {
        let points = points_of(&self.cells, self.centring);
        self.reach.relayed_axes(zone.side).fold(part, |part, axis| {
            let nearest = zone.points.lo[axis].clamp(points.lo[axis], points.hi[axis] - 1);
            part.with_axis(axis, nearest, nearest + 1)
        })
    }

    /// The points of `zone` that `source` passes on from its ghosts. Its shared vertices are not
    /// among them, since this same plan writes those.
    fn relayed(&self, source: &Holding, zone: &Zone) -> impl Iterator<Item = Region> {
        let facing = source.points.intersection(&self.clamped(zone.points, zone));
        let widened = self
            .reach
            .relayed_axes(zone.side)
            .fold(facing, |part, axis| {
                part.with_axis(axis, zone.points.lo[axis], zone.points.hi[axis])
            });
        let ghosts = || widened.minus(&points_of(&source.image.cells, self.centring));
        (!facing.is_empty()).then(ghosts).into_iter().flatten()
    }

    /// Gives `take` what no block passes on of `part`, and must therefore come from its owner.
    fn without_relayed(&self, part: Region, zone: &Zone, take: &mut impl FnMut(Region)) {
        if part.is_empty() {
            return;
        }
        let facing = self.ownership.holdings(&self.clamped(part, zone), |_| true);
        let relayed = facing.iter().flat_map(|relay| self.relayed(relay, zone));
        subtract_all(
            part,
            relayed.filter(|ghosts| ghosts.overlaps(&part)).collect(),
            take,
        );
    }

    /// Makes moves of `points`, parting the planes of shared vertices from the rest.
    fn split_by_direction(
        &self,
        source: &Holding,
        mut points: Region,
        side: Direction,
        found: &mut impl FnMut(u32, Move),
    ) {
        for axis in (0..3).filter(|&axis| side[axis] == 0 && !source.on_top[axis]) {
            let top = self.cells.hi[axis];
            if points.hi[axis] > top {
                let mut above = side;
                above[axis] = 1;
                self.split_by_direction(source, points.with_axis(axis, top, top + 1), above, found);
                points.hi[axis] = top;
                if points.is_empty() {
                    return;
                }
            }
        }
        let step = Move {
            from: source.image.id,
            from_region: self.domain.in_array(&source.image.cells, points),
            to: self.id,
            to_region: self.domain.in_array(&self.cells, points),
            direction: side,
        };
        found(source.image.owner, step);
    }
}
