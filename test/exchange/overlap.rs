//! What happens between a start and its wait, under every transport.

use crate::indexed::Indexed;
use crate::quantity::{Quantity, decompose, everything, periodic};
use crate::world::{cases, name_case, on_ranks};
use mpi::traits::*;
use opencl3::event::{CL_COMPLETE, create_user_event, release_event, set_user_event_status};
use openclruntime::device::{Event, HostAllocation, Rect};
use openclruntime::exchange::ExchangeSpec;
use openclruntime::geometry::{Domain, Reach};
use openclruntime::standalone::*;
use openclruntime::store::{Intent, Side};
use std::time::Duration;

#[test]
fn exchanges_overlap_with_kernels_and_with_each_other() {
    on_ranks(3, |world| {
        for setup in world.setups(0) {
            let simulation = &mut world.set_up(&world.all, setup);
            if world.all.rank() == 0 {
                println!("{setup:?}");
            }
            cases!(simulation =>
                messages_of_several_chunks,
                small_messages_in_quick_succession,
                tests_alone_complete_an_exchange,
                two_in_flight_are_waited_for_in_either_order,
                the_three_axes_are_in_flight_together,
                a_first_start_while_a_peer_waits_for_an_earlier_exchange,
                events_order_an_exchange_against_the_callers_queue,
            );
        }
    });
}

fn small() -> Domain {
    periodic([5, 4, 9], [1, 2, 2])
}

fn messages_of_several_chunks(simulation: &mut Simulation) {
    // 1.3 MB for each neighbour.
    Indexed::on_slabs(simulation, periodic([301, 263, 7], [1, 0, 2])).check_rounds(simulation, 3);
}

fn small_messages_in_quick_succession(simulation: &mut Simulation) {
    Indexed::on_slabs(simulation, small()).check_rounds(simulation, 20);
}

fn tests_alone_complete_an_exchange(simulation: &mut Simulation) {
    let indexed = Indexed::on_slabs(simulation, small());
    indexed.fill(simulation, 1);
    simulation.start_exchange(indexed.exchange).unwrap();
    while !simulation.test_exchange(indexed.exchange).unwrap() {
        std::thread::yield_now();
    }
    // One rank at a time, so that no wait can count on another's.
    for rank in 0..simulation.runtime.comm.size() {
        if rank == simulation.runtime.comm.rank() {
            simulation.wait_for_exchange(indexed.exchange).unwrap();
        }
        simulation.agree(Ok(())).unwrap();
    }
    indexed.expect_ghosts(simulation, 1);
    assert_eq!(indexed.wrong_points(simulation), 0);
}

fn two_plans(simulation: &mut Simulation) -> ([Quantity; 2], [ExchangeId; 2]) {
    let model = decompose(simulation, small(), Partition::default());
    let quantities = [(); 2].map(|()| Quantity::plain(simulation, &model, [false; 3]));
    let plan = |quantity: &Quantity| simulation.create_exchange(everything(), &[quantity.field]);
    let plans = quantities.each_ref().map(plan).map(Result::unwrap);
    (quantities, plans)
}

fn two_in_flight_are_waited_for_in_either_order(simulation: &mut Simulation) {
    let (mut quantities, plans) = two_plans(simulation);
    for round in 0..2 {
        for (quantity, plan) in quantities.iter_mut().zip(plans) {
            quantity.fill(simulation, Side::Device);
            simulation.start_exchange(plan).unwrap();
        }
        let first = (round + simulation.runtime.comm.rank() as usize) % 2;
        for which in [first, 1 - first] {
            simulation.wait_for_exchange(plans[which]).unwrap();
            quantities[which].check_filled(simulation);
        }
    }
}

fn the_three_axes_are_in_flight_together(simulation: &mut Simulation) {
    let model = decompose(simulation, small(), Partition::default());
    let mut quantity = Quantity::plain(simulation, &model, [false, false, true]);
    let spec = |reach| ExchangeSpec::new(0, reach, None, Side::Device);
    let plans = [0, 1, 2].map(|axis| {
        simulation
            .create_exchange(spec(Reach::Axis(axis)), &[quantity.field])
            .unwrap()
    });
    for _ in 0..2 {
        quantity.fill(simulation, Side::Host);
        for call in [Simulation::start_exchange, Simulation::wait_for_exchange] {
            plans
                .iter()
                .for_each(|plan| call(simulation, *plan).unwrap());
        }
        quantity.check(
            simulation,
            Side::Device,
            &[spec(Reach::Faces).stencil(&model.domain)],
        );
    }
}

fn a_first_start_while_a_peer_waits_for_an_earlier_exchange(simulation: &mut Simulation) {
    let (quantities, [first, second]) = two_plans(simulation);
    simulation.start_exchange(first).unwrap();
    let order = match simulation.runtime.comm.rank() {
        0 => [
            (Simulation::wait_for_exchange as fn(&mut _, _) -> _, first),
            (Simulation::exchange, second),
        ],
        _ => [
            (Simulation::exchange as fn(&mut _, _) -> _, second),
            (Simulation::wait_for_exchange, first),
        ],
    };
    for (call, plan) in order {
        call(simulation, plan).unwrap();
    }
    quantities
        .iter()
        .for_each(|quantity| quantity.check_filled(simulation));
}

/// The caller's queue writes the array only once a gate opens, well after the start.
fn events_order_an_exchange_against_the_callers_queue(simulation: &mut Simulation) {
    let indexed = Indexed::on_slabs(simulation, small());
    indexed.check_rounds(simulation, 1);
    let view = simulation
        .view(Side::Device, Intent::Write, indexed.key, None)
        .unwrap();
    let device = simulation.runtime.store.device.clone();
    let (callers, raw_gate) = (
        device.new_queue("test").unwrap(),
        create_user_event(device.context()).unwrap(),
    );
    // SAFETY: the event is live, and its first reference is ours.
    let gate = unsafe {
        (
            Event::adopt(raw_gate).unwrap(),
            release_event(raw_gate).unwrap(),
        )
            .0
    };
    let (buffer, bytes) = (view.memory.buffer(), view.layout.span());
    let (mark, row) = (7_i64.to_ne_bytes(), view.layout.strides()[2] as u64);
    callers.wait_for(&device.queue.marker().unwrap()).unwrap();
    callers.wait_for(&gate).unwrap();
    // All but the ghosts in z, which come from other ranks.
    callers
        .fill(buffer, view.offset + 2 * row, bytes - 4 * row, &mark)
        .unwrap();
    device.queue.wait_for(&callers.marker().unwrap()).unwrap();

    simulation.start_exchange(indexed.exchange).unwrap();
    std::thread::sleep(Duration::from_millis(20));
    assert!(!simulation.test_exchange(indexed.exchange).unwrap());
    set_user_event_status(gate.get(), CL_COMPLETE).unwrap();
    simulation.wait_for_exchange(indexed.exchange).unwrap();

    let pages = HostAllocation::new(bytes as usize).unwrap();
    let all = Rect::contiguous(view.offset as usize, 0, bytes as usize);
    callers.wait_for(&device.queue.marker().unwrap()).unwrap();
    callers
        .read(buffer, pages.memory(), &all)
        .unwrap()
        .wait()
        .unwrap();
    assert!(pages.memory().to_vec().chunks(8).all(|value| value == mark));
}

#[test]
#[ignore = "needs 14 GB of memory"]
fn a_large_message_of_more_than_2_gib_is_delivered_whole() {
    on_ranks(2, |world| {
        for transport in ["auto", "staged"] {
            name_case(transport);
            let simulation = &mut world.set_up(&world.all, [transport, "auto"]);
            // One plane goes from rank 0 to rank 1, and nothing comes back.
            let domain = Domain {
                size: [16_385, 16_385, 2],
                periodic: [false; 3],
                ghost: [[0, 0], [0, 0], [1, 0]],
            };
            let indexed = Indexed::on_slabs(simulation, domain);
            if world.all.rank() == 0 {
                indexed.fill(simulation, 1);
            }
            simulation.exchange(indexed.exchange).unwrap();
            if world.all.rank() == 1 {
                indexed.expect_ghosts(simulation, 1);
            }
            assert_eq!(indexed.wrong_points(simulation), 0);
        }
    });
}
