//! The exchange planner, with all ranks in one process.

mod decomposition;
mod model;
mod random_layouts;

use std::fmt::Debug;

use model::Model;
use openclruntime::geometry::*;
use openclruntime::{ErrorKind, Result};

fn domain(size: [i64; 3], periodic: &str, ghost: i64) -> Domain {
    let periodic = ['x', 'y', 'z'].map(|axis| periodic.contains(axis));
    Domain {
        size,
        periodic,
        ghost: [[ghost; 2]; 3],
    }
}

fn block(lo: [i64; 3], hi: [i64; 3], owner: u32) -> Block {
    Block {
        cells: Region::spatial(lo, hi),
        owner,
    }
}

fn listed(domain: Domain, blocks: &[Block]) -> Model {
    let ranks = 1 + blocks.iter().map(|block| block.owner).max().unwrap();
    Model {
        domain,
        blocks: blocks.to_vec(),
        ranks,
        centring: [false; 3],
    }
}

fn cartesian(domain: Domain, ranks: u32, max_block_size: i64) -> Model {
    let blocks = cartesian_blocks(&domain, ranks, [0; 3], [max_block_size; 3]).unwrap();
    Model {
        domain,
        blocks,
        ranks,
        centring: [false; 3],
    }
}

fn reaches() -> Vec<Reach> {
    let by_axis = (0..3).flat_map(|axis| [Reach::Axis(axis), Reach::AxisInTurn(axis)]);
    by_axis
        .chain([Reach::Faces, Reach::Edges, Reach::Corners])
        .collect()
}

fn full_width(model: &Model, reach: Reach) -> Stencil {
    Stencil {
        width: model.domain.ghost,
        reach,
    }
}

fn check_every_reach(model: &Model) {
    for reach in reaches() {
        model.check_exchange(full_width(model, reach));
    }
}

#[track_caller]
fn assert_refused<T: Debug>(result: Result<T>, quoting: &[&str]) {
    let error = result.unwrap_err();
    assert_eq!(error.kind, ErrorKind::Invalid);
    assert!(
        quoting.iter().all(|text| error.message.contains(text)),
        "{error}"
    );
}

#[test]
fn ghosts_wrap_any_number_of_times() {
    for (size, ghost) in [([64, 1, 1], 2), ([8, 2, 2], 3)] {
        for ranks in [1, 3] {
            let model = cartesian(domain(size, "xyz", ghost), ranks, 0);
            check_every_reach(&model);
            model.run(
                &[full_width(&model, Reach::Corners)],
                |_, point, (_, value)| {
                    assert!((0..3).all(|axis| value[axis] == point[axis].rem_euclid(size[axis])));
                },
            );
        }
    }
}

#[test]
fn ghosts_reach_through_a_thin_block() {
    let blocks =
        [(0, 4, 0), (4, 5, 1), (5, 9, 2)].map(|(lo, hi, rank)| block([lo, 0, 0], [hi, 3, 1], rank));
    let model = listed(domain([9, 3, 1], "", 2), &blocks);
    check_every_reach(&model);
    let beyond = Move {
        from: 2,
        from_region: Region::spatial([2, 2, 2], [3, 5, 3]),
        to: 0,
        to_region: Region::spatial([7, 2, 2], [8, 5, 3]),
        direction: [1, 0, 0],
    };
    assert_eq!(
        model.plans(&full_width(&model, Reach::Faces))[0].receives[1].moves,
        [beyond]
    );
}

#[test]
fn three_blocks_meet_in_a_t() {
    let blocks = [
        block([0, 0, 0], [8, 3, 2], 0),
        block([0, 3, 0], [5, 6, 2], 1),
        block([5, 3, 0], [8, 6, 2], 2),
    ];
    check_every_reach(&listed(domain([8, 6, 2], "z", 2), &blocks));
}

#[test]
fn ghosts_outside_a_bounded_domain_keep_their_values() {
    let model = cartesian(domain([6, 6, 1], "", 2), 4, 0);
    check_every_reach(&model);
    model.run(
        &[full_width(&model, Reach::Corners)],
        |block, point, value| {
            assert_eq!(value.1, point);
            let inside = model.domain.cells().contains_point(point);
            assert!(if inside {
                model.blocks[value.0].cells.contains_point(point)
            } else {
                value.0 == block
            });
        },
    );
}

#[test]
fn periodic_vertices_0_and_n_are_one_point_even_at_width_0() {
    for ranks in [1, 2] {
        let mut model = cartesian(domain([6, 1, 1], "x", 0), ranks, 0);
        model.centring = [true, false, false];
        for reach in reaches() {
            model.run(
                &[full_width(&model, reach)],
                |_, [x, ..], (owner, value)| {
                    assert_eq!(
                        (owner as i64, value[0]),
                        (x % 6 * i64::from(ranks) / 6, x % 6)
                    );
                },
            );
        }
    }
}

#[test]
fn ranks_without_blocks_have_empty_plans() {
    let model = cartesian(domain([2, 1, 1], "x", 1), 5, 0);
    check_every_reach(&model);
    let plans = model.plans(&full_width(&model, Reach::Corners));
    assert_eq!(plans[2..], vec![ExchangePlan::default(); 3]);
    assert_eq!(model.neighbourhood(4).kept_blocks(), []);
}

#[test]
fn turns_talk_to_face_neighbours_only() {
    let model = cartesian(domain([9; 3], "xyz", 2), 27, 0);
    for (axis, expected) in [[4, 22], [10, 16], [12, 14]].into_iter().enumerate() {
        let middle = &model.plans(&full_width(&model, Reach::AxisInTurn(axis)))[13];
        for messages in [&middle.sends, &middle.receives] {
            assert!(messages.iter().map(|message| message.peer).eq(expected));
        }
    }
}

#[test]
fn one_large_block_faces_many_small_ones_with_gaps() {
    let mut blocks = vec![block([0; 3], [3, 9, 9], 0)];
    let spots = Region::spatial([3, 0, 0], [4, 9, 9]).points();
    let spots = spots.filter(|[_, y, z, _]| (y * y + z) % 3 != 0);
    blocks.extend(spots.map(|[x, y, z, _]| block([x, y, z], [x + 1, y + 1, z + 1], 1 + y as u32)));
    let mut model = listed(domain([4, 9, 9], "y", 1), &blocks);
    model.centring = [true; 3];
    check_every_reach(&model);
}

#[test]
fn what_a_rank_keeps_does_not_grow_with_the_total() {
    for side in [3, 6, 20] {
        let model = cartesian(domain([16 * side; 3], "xyz", 2), side.pow(3) as u32, 8);
        let neighbourhood = model.neighbourhood(model.ranks - 1);
        assert_eq!(neighbourhood.own_blocks().count(), 8);
        assert_eq!(neighbourhood.kept_blocks().len(), 64);
        let stencil = full_width(&model, Reach::Corners);
        let plan = ExchangePlan::new(&neighbourhood, &stencil, model.centring).unwrap();
        assert_eq!(
            (plan.local.len(), plan.sends.len(), plan.receives.len()),
            (56, 26, 26)
        );
    }
}

#[test]
fn the_longest_domain_does_not_overflow() {
    let mut domain = domain([(1 << 60) - 5, 1, 1], "x", 0);
    domain.ghost[0] = [2, 2];
    let model = cartesian(domain, 2, 0);
    let plan = &model.plans(&full_width(&model, Reach::Corners))[0];
    let starts = plan.receives[0]
        .moves
        .iter()
        .map(|step| step.to_region.lo[0]);
    assert!(starts.eq([1 << 59, 0]));
}

#[test]
fn bad_domains_are_refused() {
    let check = |size, ghost| domain(size, "xyz", ghost).validate();
    assert_refused(check([4, -3, 1], 1), &["[4, -3, 1]"]);
    assert_refused(check([4, 0, 1], 1), &["[4, 0, 1]"]);
    assert_refused(check([4; 3], -7), &["-7"]);
    assert_refused(check([1 << 22; 3], 1), &["4194304", "2^62"]);
    assert_refused(check([i64::MAX; 3], i64::MAX), &["9223372036854775807"]);
    assert_refused(check([2; 3], 500_000), &["500000", "65536"]);
}

#[test]
fn bad_layouts_are_refused() {
    let first = block([0; 3], [4, 4, 1], 0);
    let with =
        |second, rank| Neighbourhood::new(&domain([8, 4, 1], "x", 1), &[first, second], rank, 2);
    assert_refused(
        with(block([4, 0, 0], [4, 4, 1], 1), 0),
        &["block 1", "4..4", "no cells"],
    );
    assert_refused(
        with(block([4, 0, 0], [i64::MAX, 4, 1], 1), 0),
        &["block 1", "outside"],
    );
    assert_refused(
        with(block([4, 0, 0], [8, 4, 1], 2), 0),
        &["rank 2", "2 ranks"],
    );
    assert_refused(with(block([4, 0, 0], [8, 4, 1], 1), 2), &["no rank 2"]);
    assert_refused(
        with(
            Block {
                cells: first.cells.with_components(3),
                owner: 1,
            },
            0,
        ),
        &["components 0..3"],
    );
    assert_refused(with(first, 0), &["overlaps"]);
    for rank in [0, 1] {
        assert_refused(
            with(block([3, 0, 0], [8, 4, 1], 1), rank),
            &["overlaps", "0..4", "3..8"],
        );
    }
}

#[test]
fn a_layout_with_too_many_neighbours_is_refused() {
    let Model { domain, blocks, .. } = cartesian(domain([2048, 1, 1], "yz", 100), 1, 1);
    assert_refused(
        Neighbourhood::new(&domain, &blocks, 0, 1),
        &["2048 blocks", "33554432"],
    );
}

#[test]
fn bad_stencils_and_queries_are_refused() {
    let neighbourhood = cartesian(domain([8; 3], "", 2), 2, 0).neighbourhood(0);
    let cells = [false; 3];
    let plan = |width, reach| {
        ExchangePlan::new(
            &neighbourhood,
            &Stencil {
                width: [[width; 2]; 3],
                reach,
            },
            cells,
        )
    };
    assert_refused(plan(3, Reach::Faces), &["[3, 3]", "[2, 2]"]);
    assert_refused(plan(-1, Reach::Faces), &["[-1, -1]"]);
    assert_refused(plan(1, Reach::AxisInTurn(3)), &["axis is 3"]);
    assert_refused(neighbourhood.owned_points(1, cells), &["block 1", "rank 0"]);
    assert_refused(neighbourhood.physical_boundary(0, cells, 0, 2), &["side 2"]);
    assert_refused(
        neighbourhood.inner_and_rim(0, cells, &[[3; 2]; 3]),
        &["[3, 3]"],
    );
}
