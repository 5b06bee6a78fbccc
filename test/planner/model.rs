//! Runs every rank's plan on plain arrays, and says point by point what the result must be.

use std::array::from_fn;
use std::collections::HashSet;

use openclruntime::geometry::*;
use proptest::prelude::*;
use proptest::test_runner::TestRng;

pub type Point = [i64; 4];

/// Every array starts out with its own block and global position at each point, so a value tells
/// where it came from.
pub type Origin = (BlockId, Point);

#[derive(Clone, Debug)]
pub struct Model {
    pub domain: Domain,
    pub blocks: Vec<Block>,
    pub ranks: u32,
    pub centring: Centring,
}

impl Model {
    pub fn neighbourhood(&self, rank: u32) -> Neighbourhood {
        Neighbourhood::new(&self.domain, &self.blocks, rank, self.ranks).unwrap()
    }

    pub fn plans(&self, stencil: &Stencil) -> Vec<ExchangePlan> {
        let plan = |rank| ExchangePlan::new(&self.neighbourhood(rank), stencil, self.centring);
        (0..self.ranks).map(|rank| plan(rank).unwrap()).collect()
    }

    pub fn array(&self, block: BlockId) -> Region {
        let extent = self
            .domain
            .array_extent(&self.blocks[block].cells, self.centring);
        Region::spatial([0; 3], extent)
    }

    pub fn global(&self, block: BlockId, mut point: Point) -> Point {
        for (axis, [lower, _]) in self.domain.ghost.iter().enumerate() {
            point[axis] += self.blocks[block].cells.lo[axis] - lower;
        }
        point
    }

    /// The owner of a global point, and where the point is in the owner's unwrapped coordinates.
    pub fn owner(&self, point: Point) -> Option<Origin> {
        let steps = Region::spatial([0; 3], self.centring.map(|vertex| 1 + i64::from(vertex)));
        steps.points().find_map(|step| {
            let mut cell: Point = from_fn(|axis| point[axis] - step[axis]);
            for axis in (0..3).filter(|&axis| self.domain.periodic[axis]) {
                cell[axis] = cell[axis].rem_euclid(self.domain.size[axis]);
            }
            let block = self
                .blocks
                .iter()
                .position(|b| b.cells.contains_point(cell))?;
            Some((block, from_fn(|axis| cell[axis] + step[axis])))
        })
    }

    /// How far a global point lies below (negative) or above a block's points.
    pub fn distance(&self, block: BlockId, point: Point) -> [i64; 3] {
        let Region { lo, hi } = self.blocks[block].cells;
        let last = |axis: usize| hi[axis] - i64::from(!self.centring[axis]);
        from_fn(|axis| point[axis] - point[axis].clamp(lo[axis], last(axis)))
    }

    /// Where one exchange must take a block's value at a global point from, if from anywhere.
    pub fn source(&self, stencil: &Stencil, block: BlockId, point: Point) -> Option<Origin> {
        let distance = self.distance(block, point);
        let outside = |axis: &usize| distance[*axis] != 0;
        let count = (0..3).filter(outside).count();
        let covered = match stencil.reach {
            Reach::Faces => count == 1,
            Reach::Edges => count <= 2,
            Reach::Corners => true,
            Reach::Axis(axis) => count == 1 && outside(&axis),
            Reach::AxisInTurn(axis) => (0..3).rfind(outside) == Some(axis),
        };
        let near = |a: usize| (-stencil.width[a][0]..=stencil.width[a][1]).contains(&distance[a]);
        if !(count == 0 || covered && (0..3).all(near)) {
            return None;
        }
        if let Reach::AxisInTurn(turn) = stencil.reach {
            let back: Point = from_fn(|axis| if axis < turn { distance[axis] } else { 0 });
            if let Some((relay, there)) = self.owner(from_fn(|axis| point[axis] - back[axis])) {
                let there = from_fn(|axis| there[axis] + back[axis]);
                if self.distance(relay, there) != [0; 3] {
                    return Some((relay, there));
                }
            }
        }
        self.owner(point)
    }

    /// Calls `check` with the block, global point and value of every point after the exchanges.
    pub fn run(&self, stencils: &[Stencil], check: impl Fn(BlockId, Point, Origin)) {
        let fresh = |b| {
            self.array(b)
                .points()
                .map(|p| (b, self.global(b, p)))
                .collect()
        };
        let mut arrays: Vec<Vec<Origin>> = (0..self.blocks.len()).map(fresh).collect();
        for stencil in stencils {
            self.execute(&self.plans(stencil), &mut arrays);
        }
        for (block, values) in arrays.iter().enumerate() {
            for (point, &value) in self.array(block).points().zip(values) {
                check(block, self.global(block, point), value);
            }
        }
    }

    /// One exchange fills what it should, from where it should, and touches nothing else.
    pub fn check_exchange(&self, stencil: Stencil) {
        self.run(&[stencil], |block, point, value| {
            let expected = self
                .source(&stencil, block, point)
                .unwrap_or((block, point));
            assert_eq!(value, expected, "block {block} at {point:?}");
        });
    }

    fn execute(&self, plans: &[ExchangePlan], arrays: &mut [Vec<Origin>]) {
        let (mut read, mut written) = (HashSet::new(), HashSet::new());
        for step in self.delivered_moves(plans) {
            assert!(!step.to_region.is_empty());
            assert_eq!(step.from_region.extent(), step.to_region.extent());
            for (from, to) in step.from_region.points().zip(step.to_region.points()) {
                self.check_direction(&step, from, to);
                read.insert((step.from, from));
                assert!(
                    written.insert((step.to, to)),
                    "{step:?} writes {to:?} again"
                );
                let value = arrays[step.from][self.offset(step.from, from)];
                arrays[step.to][self.offset(step.to, to)] = value;
            }
        }
        assert!(read.is_disjoint(&written));
    }

    /// Where a block's global point lies as seen from that block, given where its value comes from.
    pub fn direction(&self, (source, from): Origin, (block, to): Origin) -> Direction {
        let distance = self.distance(block, to);
        let at_top = |block: BlockId, p: Point, a: usize| p[a] == self.blocks[block].cells.hi[a];
        from_fn(|axis| match distance[axis] {
            0 => i8::from(at_top(block, to, axis) && !at_top(source, from, axis)),
            ghost => ghost.signum() as i8,
        })
    }

    fn check_direction(&self, step: &Move, from: Point, to: Point) {
        let (from, to) = (self.global(step.from, from), self.global(step.to, to));
        let expected = self.direction((step.from, from), (step.to, to));
        assert_eq!(step.direction, expected, "{step:?}");
        assert_ne!(step.direction, [0; 3]);
    }

    /// All moves, once it is certain that each message has its match at the other end.
    fn delivered_moves(&self, plans: &[ExchangePlan]) -> Vec<Move> {
        let (mut sent, mut received, mut local) = (Vec::new(), Vec::new(), Vec::new());
        for (plan, rank) in plans.iter().zip(0..) {
            for messages in [&plan.sends, &plan.receives] {
                assert!(messages.is_sorted_by(|a, b| a.peer < b.peer));
                assert!(
                    messages
                        .iter()
                        .all(|m| m.peer != rank && !m.moves.is_empty())
                );
            }
            sent.extend(plan.sends.iter().map(|m| (rank, m.peer, &m.moves)));
            received.extend(plan.receives.iter().map(|m| (m.peer, rank, &m.moves)));
            local.push((rank, rank, &plan.local));
        }
        received.sort();
        assert_eq!(sent, received);
        let mut all = Vec::new();
        for (sender, receiver, moves) in sent.into_iter().chain(local) {
            let owners = |step: &Move| [step.from, step.to].map(|block| self.blocks[block].owner);
            assert!(moves.iter().all(|step| owners(step) == [sender, receiver]));
            all.extend(moves);
        }
        all
    }

    fn offset(&self, block: BlockId, point: Point) -> usize {
        let array = self.array(block);
        assert!(array.contains_point(point), "{point:?} is outside {array}");
        (point[0] + array.hi[0] * (point[1] + array.hi[1] * point[2])) as usize
    }
}

/// Cuts the domain again and again at random, which makes T-junctions and thin blocks, and drops
/// some of the pieces.
pub fn random_model(rng: &mut TestRng) -> Model {
    let dimensions = rng.random_range(1..=3);
    let longest = [24, 10, 5][dimensions - 1];
    let mut used = [0, 1, 2].map(|axis| axis < dimensions);
    used.rotate_right(rng.random_range(0..3));
    let widest = rng.random_range(1..=3);
    let domain = Domain {
        size: used.map(|used| {
            if used {
                rng.random_range(1..=longest)
            } else {
                1
            }
        }),
        periodic: from_fn(|_| rng.random()),
        ghost: used.map(|used| from_fn(|_| i64::from(used) * rng.random_range(0..=widest))),
    };
    let mut boxes = vec![domain.cells()];
    for _ in 0..rng.random_range(0..40) {
        let (which, axis) = (rng.random_range(0..boxes.len()), rng.random_range(0..3));
        let Region { lo, hi } = boxes[which];
        let cut = rng.random_range(lo[axis]..hi[axis]);
        if cut > lo[axis] {
            boxes.push(boxes[which].with_axis(axis, cut, hi[axis]));
            boxes[which].hi[axis] = cut;
        }
    }
    let holes = [0.0, 0.15, 0.4][rng.random_range(0..3)];
    boxes.retain(|_| !rng.random_bool(holes));
    let ranks = rng.random_range(1..=12);
    let block = |cells| Block {
        cells,
        owner: rng.random_range(0..ranks),
    };
    let blocks = boxes.into_iter().map(block).collect();
    let centring = if rng.random_bool(0.3) {
        [false; 3]
    } else {
        from_fn(|_| rng.random())
    };
    Model {
        domain,
        blocks,
        ranks,
        centring,
    }
}
