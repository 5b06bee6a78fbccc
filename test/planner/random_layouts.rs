//! Properties that hold on any layout.

use openclruntime::geometry::*;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::model::{Model, random_model};
use crate::reaches;

fn models_and_widths() -> impl Strategy<Value = (Model, Faces<i64>)> {
    Just(()).prop_perturb(|(), mut rng| {
        let model = random_model(&mut rng);
        let mut narrow = |ghost| {
            if rng.random_bool(0.3) {
                rng.random_range(0..=ghost)
            } else {
                ghost
            }
        };
        let widths = model.domain.ghost.map(|sides| sides.map(&mut narrow));
        (model, widths)
    })
}

fn sorted_points(boxes: &[Region]) -> Vec<[i64; 4]> {
    let mut points: Vec<_> = boxes.iter().flat_map(Region::points).collect();
    points.sort_unstable();
    points
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn an_exchange_matches_the_oracle((model, width) in models_and_widths(), pick in 0..9_usize) {
        model.check_exchange(Stencil { width, reach: reaches()[pick] });
    }

    #[test]
    fn three_turns_fill_every_ghost_over_a_block((model, width) in models_and_widths()) {
        let turns = [0, 1, 2].map(|axis| Stencil { width, reach: Reach::AxisInTurn(axis) });
        model.run(&turns, |block, point, value| {
            let distance = model.distance(block, point);
            if (0..3).any(|axis| distance[axis] < -width[axis][0] || distance[axis] > width[axis][1]) {
                assert_eq!(value, (block, point));
            } else if let Some(owner) = model.owner(point) {
                assert_eq!(value, owner, "block {block} at {point:?}");
            }
        });
    }

    #[test]
    fn owned_points_split_into_inner_and_rim((model, width) in models_and_widths()) {
        for (id, block) in model.blocks.iter().enumerate() {
            let neighbourhood = model.neighbourhood(block.owner);
            let owns = |point: &[i64; 4]| {
                let point = model.global(id, *point);
                model.owner(point) == Some((id, point))
            };
            let mut expected = sorted_points(&[model.array(id)]);
            expected.retain(owns);
            let owned = neighbourhood.owned_points(id, model.centring).unwrap();
            assert_eq!(sorted_points(&owned), expected);

            let (inner, mut parts) = neighbourhood.inner_and_rim(id, model.centring, &width).unwrap();
            for &point in &expected {
                let point_box = Region::new(point, point.map(|n| n + 1));
                assert_eq!(inner.contains_point(point), owned[0].contains(&point_box.grown(&width)));
            }
            parts.push(inner);
            assert_eq!(sorted_points(&parts), expected);
        }
    }

    #[test]
    fn physical_boundaries_are_the_ghosts_outside_the_domain((model, _) in models_and_widths()) {
        let Model { domain, centring, .. } = model;
        for (id, block) in model.blocks.iter().enumerate() {
            let neighbourhood = model.neighbourhood(block.owner);
            for (axis, side) in (0..6).map(|face| (face / 2, face % 2)) {
                let found = neighbourhood.physical_boundary(id, centring, axis, side).unwrap();
                let end = domain.size[axis] + i64::from(centring[axis]);
                let mut outside = model.array(id).points().filter(|&point| {
                    let at = model.global(id, point)[axis];
                    !domain.periodic[axis] && [at < 0, at >= end][side]
                }).peekable();
                assert_eq!(found.is_some(), outside.peek().is_some());
                assert!(outside.eq(found.iter().flat_map(Region::points)));
            }
        }
    }
}
