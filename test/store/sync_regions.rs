//! PreSync and PostSync move exactly their cells, for every combination of open faces.

use crate::fixture::{Plain, call, in_every_setting, open_block, random_order, under_copy};
use fastrand::Rng;
use openclruntime::geometry::{Faces, Patch, Region};
use openclruntime::host::{ElementType, Key};
use openclruntime::standalone::{BlockShape, Simulation, Variable};
use openclruntime::store::EntryPoint::{CopyPostSync, CopyPreSync, CopyToDevice, CopyToHost};
use std::array::from_fn;

fn faces(combination: u32) -> Faces<bool> {
    from_fn(|axis| from_fn(|side| combination >> (2 * axis + side) & 1 == 1))
}

/// Whether the point is within `depth` ghost widths of an open face.
fn is_near_open_face(block: &BlockShape, point: [i64; 4], depth: i64) -> bool {
    (0..3).any(|axis| {
        let reach = depth * block.ghost[axis][0];
        block.open[axis][0] && point[axis] < reach
            || block.open[axis][1] && point[axis] >= block.size[axis] - reach
    })
}

pub fn is_ghost(block: &BlockShape, point: [i64; 4]) -> bool {
    is_near_open_face(block, point, 1)
}

pub fn is_sent(block: &BlockShape, point: [i64; 4]) -> bool {
    is_near_open_face(block, point, 2) && !is_ghost(block, point)
}

pub fn random_block(rng: &mut Rng, combination: u32, longest: i64) -> BlockShape {
    let size = from_fn(|_| rng.i64(1..=longest));
    BlockShape {
        size,
        ghost: size.map(|n| [rng.i64(0..=n.min(3)); 2]),
        open: faces(combination),
        offset: [0; 3],
    }
}

#[test]
fn the_boxes_cover_each_cell_once() {
    let mut rng = Rng::with_seed(1);
    for combination in (0..64).cycle().take(64 * 12) {
        let block = random_block(&mut rng, combination, 13);
        let patch = Patch::new(
            Region::spatial([0; 3], block.size),
            &block.ghost,
            &block.open,
        );
        let layers = [patch.send_layer(), patch.ghost_layer()];
        assert!(
            layers
                .iter()
                .flat_map(|layer| layer.boxes())
                .all(|part| !part.is_empty() && patch.points.contains(part))
        );
        for point in patch.points.points() {
            let covered = layers.each_ref().map(|layer| {
                layer
                    .boxes()
                    .iter()
                    .filter(|part| part.contains_point(point))
                    .count()
            });
            assert_eq!(
                covered,
                [is_sent(&block, point), is_ghost(&block, point)].map(usize::from),
                "{point:?} of {block:?}"
            );
        }
    }
}

/// Host and device start with different values everywhere, so every cell shows whether it moved.
fn check_transfers(simulation: &mut Simulation, rng: &mut Rng, level: u32, block: BlockShape) {
    simulation.add_block(level, block).unwrap();
    let element = [
        ElementType::F64,
        ElementType::F32,
        ElementType::U8,
        ElementType::Opaque(24),
    ][rng.usize(0..4)];
    let description = Variable {
        components: rng.i64(1..3),
        order: random_order(rng),
        ..Variable::new(&format!("v{level}"), element)
    };
    let key = Key {
        variable: simulation.mesh.add_variable(description.clone()).unwrap(),
        level,
        ..Key::default()
    };
    let all = simulation.mesh.points(key).unwrap();
    let mut array = Plain::random(rng, element.size(), all.extent(), description.order);
    simulation
        .register(key, array.storage(rng.bool()), array.allocated)
        .unwrap();
    call(simulation, CopyToDevice, &[key]);
    let mut on_device = array.clone();
    array.take_from(
        &Plain::new(rng, array.layout, array.allocated),
        all.points(),
    );
    let mut on_host = array.clone();

    call(simulation, CopyPreSync, &[key]);
    on_host.take_from(
        &on_device,
        all.points().filter(|&point| is_sent(&block, point)),
    );
    assert!(array.bytes() == on_host.bytes(), "PreSync of {block:?}");

    call(simulation, CopyPostSync, &[key]);
    on_device.take_from(
        &on_host,
        all.points().filter(|&point| is_ghost(&block, point)),
    );
    call(simulation, CopyToHost, &[key]);
    assert!(array.bytes() == on_device.bytes(), "PostSync of {block:?}");
    simulation.unregister(key).unwrap();
}

#[test]
fn every_method_moves_exactly_those_cells() {
    in_every_setting(|simulation| {
        // Under the other models there is one memory, and so no second set of values.
        if simulation.runtime.settings.memory_model.keyword() == "copy" {
            let mut rng = Rng::with_seed(2);
            for combination in 0..64 {
                let block = random_block(&mut rng, combination, 13);
                check_transfers(simulation, &mut rng, combination, block);
            }
        }
    });
}

#[test]
fn thin_grids_with_all_faces_open_and_axes_without_ghosts() {
    let (mut simulation, mut rng) = (under_copy(), Rng::with_seed(3));
    for (level, nz) in (0..).step_by(2).zip(9..=13) {
        let block = open_block([14, 13, nz], 3);
        check_transfers(&mut simulation, &mut rng, level, block);
        check_transfers(
            &mut simulation,
            &mut rng,
            level + 1,
            BlockShape {
                ghost: [[3; 2], [0; 2], [3; 2]],
                ..block
            },
        );
    }
}
