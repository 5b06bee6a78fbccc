//! Which boxes the baseline exchanges send to whom. All ranks have the same blocks, so one walk
//! over a rank's own gives both what it sends and what it receives, in matching order.

use crate::grid::{Shape, Storage};
use crate::pattern::Place;
use crate::world::World;
use openclruntime::geometry::Region;
use std::array::from_fn;
use std::collections::BTreeMap;

#[derive(Clone, Copy, PartialEq)]
pub enum Scheme {
    /// As waLBerla: one round, in which each block and direction has its own kernel and copy,
    /// spread over several queues.
    PerDirection,
    /// As OpenCFD-SCU: a round for each side of x, y and z in turn, which passes on the ghosts
    /// of the earlier axes. A message crosses the link in one copy.
    PerAxis,
}

/// Boxes by peer, each with its block's number.
pub type Boxes = BTreeMap<u32, Vec<(usize, Region)>>;

#[derive(Default)]
pub struct Route {
    pub sends: Boxes,
    pub receives: Boxes,
}

impl Scheme {
    pub fn routes(self, world: &World, shape: &Shape) -> Vec<Route> {
        match self {
            Self::PerDirection => {
                let around = Region::spatial([-1; 3], [2; 3])
                    .points()
                    .map(|[x, y, z, _]| [x, y, z]);
                let directions: Vec<_> = around.filter(|direction| *direction != [0; 3]).collect();
                vec![route(world, shape, &directions, 0)]
            }
            Self::PerAxis => {
                let sides = (0..3).flat_map(|axis| [(axis, -1), (axis, 1)]);
                let along = |(axis, step)| {
                    let direction = from_fn(|each| if each == axis { step } else { 0 });
                    route(world, shape, &[direction], axis)
                };
                sides.map(along).collect()
            }
        }
    }
}

/// The boxes take in the ghosts of the first `filled_axes` axes.
fn route(world: &World, shape: &Shape, directions: &[[i64; 3]], filled_axes: usize) -> Route {
    let (places, counts) = (
        shape.places(world, Storage::COMPONENTS),
        shape.block_counts(),
    );
    let mut route = Route::default();
    for (source, position) in shape.block_positions().enumerate() {
        for &direction in directions {
            let beside: [i64; 3] = from_fn(|axis| position[axis] + direction[axis]);
            let shift: [i64; 3] = from_fn(|axis| beside[axis].div_euclid(counts[axis]));
            let [x, y, z] = from_fn(|axis| beside[axis].rem_euclid(counts[axis]));
            let target = (x + counts[0] * (y + counts[1] * z)) as usize;
            let sent = slab(&places[source], direction, 1, filled_axes);
            let filled = slab(&places[target], direction.map(|step| -step), 0, filled_axes);
            let [to, from] = [shift, shift.map(|step| -step)].map(|shift| world.neighbour(shift));
            route.sends.entry(to).or_default().push((source, sent));
            route
                .receives
                .entry(from)
                .or_default()
                .push((target, filled));
        }
    }
    route
}

/// The box on one side of an array that starts `depth` ghost widths in.
fn slab(place: &Place, side: [i64; 3], depth: i64, filled_axes: usize) -> Region {
    (0..3).fold(Region::of_extent(place.extent), |region, axis| {
        let (size, ghost) = (place.extent[axis], place.ghost);
        match side[axis] {
            0 if axis < filled_axes => region,
            0 => region.with_axis(axis, ghost, size - ghost),
            ..0 => region.with_axis(axis, depth * ghost, (depth + 1) * ghost),
            1.. => region.with_axis(axis, size - (depth + 1) * ghost, size - depth * ghost),
        }
    })
}

pub fn bytes_to_other_ranks(world: &World, shape: &Shape) -> u64 {
    let sends = Scheme::PerDirection
        .routes(world, shape)
        .into_iter()
        .flat_map(|route| route.sends);
    let boxes = sends
        .filter(|(peer, _)| *peer != world.comm.rank())
        .flat_map(|(_, boxes)| boxes);
    boxes
        .map(|(_, region)| region.volume() * shape.element_size as u64)
        .sum()
}
