//! Layouts that have broken other exchange libraries.

use crate::model::Model;
use crate::quantity::{Quantity, block, decompose, everything, periodic, read, variable, write};
use crate::world::{World, cases, name_case, on_ranks, refused_by_all, split};
use mpi::traits::*;
use openclruntime::geometry::*;
use openclruntime::host::{ElementType, Key};
use openclruntime::standalone::*;
use openclruntime::store::Side;
use openclruntime::transfer::Memory;

#[test]
fn layouts_that_broke_other_codes() {
    on_ranks(4, |world| {
        let mut simulation = world.set_up(&world.all, ["auto", "copy"]);
        cases!(&mut simulation =>
            ghosts_wrap_more_than_once,
            ghosts_reach_through_a_thin_block,
            three_blocks_meet_in_a_t,
            ghosts_outside_the_domain_keep_their_values,
            periodic_vertices_have_the_period_of_the_cells,
            more_ranks_than_blocks,
            one_ranks_ghosts_are_current_already,
            neighbours_on_one_rank_stay_on_the_device,
            more_blocks_than_tags,
        );
        cases!(world => more_plans_than_tags, more_plans_than_windows, a_cartesian_communicator);
    });
}

fn check(simulation: &mut Simulation, model: &Model, centring: Centring) -> (Quantity, ExchangeId) {
    let quantity = Quantity::plain(simulation, model, centring);
    let plan = simulation
        .create_exchange(everything(), &[quantity.field])
        .unwrap();
    simulation.exchange(plan).unwrap();
    quantity.check_filled(simulation);
    (quantity, plan)
}

fn check_layout(
    simulation: &mut Simulation,
    domain: Domain,
    partition: Partition,
) -> (Quantity, ExchangeId) {
    let model = decompose(simulation, domain, partition);
    check(simulation, &model, [false; 3])
}

fn walled(size: [i64; 3], ghost: [i64; 3]) -> Domain {
    Domain {
        periodic: [false; 3],
        ..periodic(size, ghost)
    }
}

fn ghosts_wrap_more_than_once(simulation: &mut Simulation) {
    for (size, ghost) in [([64, 1, 1], 2), ([8, 2, 2], 3)] {
        check_layout(simulation, periodic(size, [ghost; 3]), Partition::default());
    }
}

fn ghosts_reach_through_a_thin_block(simulation: &mut Simulation) {
    let blocks = [(0, 4, 0), (4, 5, 1), (5, 9, 2)]
        .map(|(lo, hi, owner)| block([lo, 0, 0], [hi, 3, 1], owner));
    check_layout(
        simulation,
        walled([9, 3, 1], [2, 2, 0]),
        Partition::Blocks(&blocks),
    );
}

fn three_blocks_meet_in_a_t(simulation: &mut Simulation) {
    let blocks = [
        block([0, 0, 0], [8, 3, 2], 3),
        block([0, 3, 0], [3, 6, 2], 1),
        block([3, 3, 0], [8, 6, 2], 0),
    ];
    for domain in [walled, periodic].map(|domain| domain([8, 6, 2], [2, 2, 1])) {
        check_layout(simulation, domain, Partition::Blocks(&blocks));
    }
}

fn ghosts_outside_the_domain_keep_their_values(simulation: &mut Simulation) {
    let partition = Partition::Cartesian {
        ranks: [2, 2, 1],
        max_block_size: [0; 3],
    };
    check_layout(simulation, walled([7, 6, 3], [2; 3]), partition);
}

fn periodic_vertices_have_the_period_of_the_cells(simulation: &mut Simulation) {
    decompose(
        simulation,
        periodic([8, 1, 1], [2, 0, 0]),
        Partition::default(),
    );
    let vertices = Variable {
        centring: [true, false, false],
        ..variable(simulation, ElementType::I64)
    };
    let variable = simulation.mesh.add_variable(vertices).unwrap();
    let key = Key {
        variable,
        ..Key::default()
    };
    simulation.allocate_all(variable, 0).unwrap();
    simulation
        .distribute(key, 0, &[10_i64, 11, 12, 13, 14, 15, 16, 17])
        .unwrap();
    let plan = simulation
        .create_exchange(everything(), &[FieldSpec::new(variable)])
        .unwrap();
    simulation.exchange(plan).unwrap();
    let first = 2 * i64::from(simulation.runtime.comm.rank()) - 2;
    let expected: Vec<_> = (first..first + 7).map(|x| 10 + x.rem_euclid(8)).collect();
    assert_eq!(simulation.read::<i64>(key).unwrap(), expected);
}

fn more_ranks_than_blocks(simulation: &mut Simulation) {
    let (quantity, plan) = check_layout(
        simulation,
        periodic([2, 1, 1], [1; 3]),
        Partition::default(),
    );
    let is_idle = quantity.arrays(simulation).is_empty();
    assert_eq!(is_idle, simulation.runtime.comm.rank() >= 2);
    let mut mesh = [0.0; 2];
    simulation
        .distribute(quantity.key(0), 3, &[1.5, 2.5])
        .unwrap();
    simulation.gather(quantity.key(0), 2, &mut mesh).unwrap();
    assert_eq!(mesh == [1.5, 2.5], simulation.runtime.comm.rank() == 2);
    simulation.destroy_exchange(plan).unwrap();
}

/// Rank 0 alone writes new values, so only its neighbours' ghosts are stale.
fn one_ranks_ghosts_are_current_already(simulation: &mut Simulation) {
    let (mut quantity, plan) = check_layout(
        simulation,
        periodic([12, 1, 1], [2, 0, 0]),
        Partition::default(),
    );
    match simulation.runtime.comm.rank() {
        0 => quantity.fill(simulation, Side::Host),
        _ => quantity.round += 1,
    }
    simulation.exchange(plan).unwrap();
    let expected = |quantity: &Quantity, point, component| {
        quantity.value(quantity.model.owner(point).unwrap(), component)
    };
    let earlier = Quantity {
        round: 1,
        variable: quantity.variable.clone(),
        model: quantity.model.clone(),
        ..quantity
    };
    quantity.check_values(simulation, Side::Host, |(_, point), component| {
        let is_rewritten = point[0].rem_euclid(12) < 3;
        expected(
            if is_rewritten { &quantity } else { &earlier },
            point,
            component,
        )
    });
}

fn neighbours_on_one_rank_stay_on_the_device(simulation: &mut Simulation) {
    let blocks = [0, 4].map(|x| block([x, 0, 0], [x + 4, 4, 4], 1));
    let (mut quantity, plan) = check_layout(
        simulation,
        periodic([8, 4, 4], [1; 3]),
        Partition::Blocks(&blocks),
    );
    quantity.fill(simulation, Side::Device);
    let before = simulation.counters().total();
    simulation.exchange(plan).unwrap();
    let after = simulation.counters().total();
    assert_eq!(
        (before.to_host, before.to_device),
        (after.to_host, after.to_device)
    );
    quantity.check_filled(simulation);
}

fn more_blocks_than_tags(simulation: &mut Simulation) {
    const BLOCKS: i64 = 33_000;
    let blocks: Vec<_> = (0..BLOCKS)
        .map(|x| block([x, 0, 0], [x + 1, 1, 1], x as u32 % 4))
        .collect();
    decompose(
        simulation,
        periodic([BLOCKS, 1, 1], [1, 0, 0]),
        Partition::Blocks(&blocks),
    );
    let variable = variable(simulation, ElementType::I64);
    let variable = simulation.mesh.add_variable(variable).unwrap();
    // One buffer for all, so that one read checks them.
    let (device, count) = (&simulation.runtime.store.device, BLOCKS / 4);
    let buffer = device.allocate(24 * count as u64).unwrap();
    let view = ArrayView {
        memory: Memory::Device(buffer.clone()),
        offset: 0,
        layout: Layout::dense(8, [3, count, 1, 1], ComponentOrder::Last).unwrap(),
    };
    let cells = (simulation.runtime.comm.rank().into()..BLOCKS).step_by(4);
    let owned: Vec<_> = cells.clone().map(|x| [-1, x, -1]).collect();
    write(simulation, &view, bytemuck::cast_slice(&owned));
    for block in 0..count as u32 {
        let (buffer, offset) = (buffer.clone(), 24 * u64::from(block));
        let key = Key {
            variable,
            block,
            ..Key::default()
        };
        simulation
            .register(key, Storage::Device { buffer, offset }, [0; 4])
            .unwrap();
    }
    let plan = simulation
        .create_exchange(everything(), &[FieldSpec::new(variable)])
        .unwrap();
    simulation.exchange(plan).unwrap();
    let filled: Vec<_> = cells
        .map(|x| [x - 1, x, x + 1].map(|x| x.rem_euclid(BLOCKS)))
        .collect();
    assert!(read(simulation, &view) == bytemuck::cast_slice(&filled));
}

/// Waits for the plans in opposite orders on neighbouring ranks.
fn check_in_flight_together(simulation: &mut Simulation, plans: &mut [(Quantity, ExchangeId)]) {
    for (quantity, plan) in plans.iter_mut() {
        quantity.fill(simulation, Side::Device);
        simulation.start_exchange(*plan).unwrap();
    }
    if simulation.runtime.comm.rank() % 2 == 1 {
        plans.reverse();
    }
    for (quantity, plan) in plans {
        simulation.wait_for_exchange(*plan).unwrap();
        quantity.check_filled(simulation);
    }
}

fn more_plans_than_tags(world: &World) {
    if world.all.rank() >= 2 {
        return drop(split(&world.all, 1));
    }
    let simulation = &mut world.set_up(&split(&world.all, 0), ["staged", "copy"]);
    let model = decompose(
        simulation,
        periodic([8, 2, 1], [1; 3]),
        Partition::default(),
    );
    let mut plans = Vec::new();
    for number in 0..33_000 {
        // Those that use the first tags, the last ones, and the first ones again.
        if [0, 16_382].contains(&(number % 16_383)) {
            plans.push(check(simulation, &model, [false; 3]));
        } else {
            simulation.create_exchange(everything(), &[]).unwrap();
        }
    }
    check_in_flight_together(simulation, &mut plans);
}

fn more_plans_than_windows(world: &World) {
    let simulation = &mut world.set_up(&world.all, ["shared-window", "copy"]);
    let model = decompose(
        simulation,
        periodic([8, 1, 1], [1, 0, 0]),
        Partition::default(),
    );
    let mut plans: Vec<_> = (0..66)
        .map(|_| check(simulation, &model, [false; 3]))
        .collect();
    check_in_flight_together(simulation, &mut plans);
}

fn a_cartesian_communicator(world: &World) {
    for grid in [&[4][..], &[2, 2], &[1, 4], &[2, 1, 2]] {
        name_case(("a Cartesian communicator", grid));
        let periods = [true, false, true];
        let cartesian = world
            .all
            .create_cartesian_communicator(grid, &periods[..grid.len()], false)
            .unwrap();
        let simulation = &mut world.set_up(&cartesian, ["auto", "auto"]);
        let domain = Domain {
            periodic: periods,
            ..periodic([8; 3], [2, 1, 1])
        };
        simulation
            .decompose(0, &domain, Partition::default())
            .unwrap();
        let share = |rank| {
            let at = cartesian.rank_to_coordinates(rank);
            let plane = |axis: usize, step| {
                grid.get(axis)
                    .map_or(8 * step, |parts| 8 * (at[axis] + step) / parts)
            };
            let [lo, hi] = [0, 1].map(|step| std::array::from_fn(|axis| plane(axis, step).into()));
            block(lo, hi, rank as u32)
        };
        let model = Model {
            domain,
            blocks: (0..4).map(share).collect(),
            ranks: 4,
            centring: [false; 3],
        };
        check(simulation, &model, [false, true, true]);
        let other_periods = simulation.decompose(0, &walled([8; 3], [1; 3]), Partition::default());
        refused_by_all(
            other_periods,
            simulation,
            &["Cartesian communicator has the periods"],
        );
    }
}
