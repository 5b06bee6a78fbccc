//! A rank that fails, is late or leaves, and MPI that has ended.

use crate::quantity::everything;
use crate::ring::{Ring, ring_domain};
use crate::world::{World, cases, on_ranks, refused};
use mpi::traits::*;
use openclruntime::ErrorKind;
use openclruntime::exchange::ExchangeSpec;
use openclruntime::geometry::Reach;
use openclruntime::standalone::Partition;
use openclruntime::store::Side;

#[test]
fn no_rank_hangs_or_takes_stale_ghosts() {
    on_ranks(3, |world| {
        cases!(world => a_start_fails_on_one_rank, undefined_points_are_not_sent, a_wait_times_out, a_repeated_wait_does_not_unpack_again, dropped_in_flight, after_finalize);
    });
}

fn with_transport(transport: &str) -> String {
    format!("exchange_transport = \"{transport}\"\nmemory_model = \"copy\"")
}

/// After the first run a start is no longer agreed on, and the messages carry the news.
fn a_start_fails_on_one_rank(world: &World) {
    for transport in ["auto", "staged", "shared-window"] {
        let mut ring = Ring::new(world, &with_transport(transport));
        let Ring {
            simulation,
            quantity,
            plan,
            rank,
        } = &mut ring;
        if *rank == 1 {
            simulation.unregister(quantity.key(0)).unwrap();
            refused(simulation.start_exchange(*plan), &["\"v0\"", "no array"]);
            quantity.register(simulation, &mut Vec::new());
        } else {
            refused(simulation.exchange(*plan), &["rank 1 could not"]);
            quantity.check_values(simulation, Side::Host, |here, component| {
                let local = quantity
                    .model
                    .owner(here.1)
                    .filter(|_| quantity.model.distance(here.0, here.1)[0] == 0);
                quantity.value(local.unwrap_or(here), component)
            });
        }
        ring.check_works();
    }
}

fn undefined_points_are_not_sent(world: &World) {
    let mut ring = Ring::new(world, &with_transport("auto"));
    let (simulation, key) = (&mut ring.simulation, ring.quantity.key(0));
    if ring.rank == 1 {
        simulation.runtime.store.spoil(key).unwrap();
    }
    let complaint = ["current neither", "rank 1 could not"][usize::from(ring.rank != 1)];
    refused(simulation.exchange(ring.plan), &[complaint]);
    refused(
        simulation.gather(key, 0, &mut [0.0; 18]),
        &["current neither"],
    );
}

/// Rank 1 starts only when the others have given up, and they then wait again.
fn a_wait_times_out(world: &World) {
    for transport in ["staged", "shared-window"] {
        let mut ring = Ring::new(world, &with_transport(transport));
        let Ring {
            simulation,
            quantity,
            plan,
            rank,
        } = &mut ring;
        if *rank != 1 {
            simulation.runtime.settings.exchange_timeout = 0.1;
            let error = refused(simulation.exchange(*plan), &["exchange_timeout = 0.1"]);
            let (_, missing) = error.message.split_once("waiting for ranks").unwrap();
            assert!(
                error.kind == ErrorKind::Mpi && missing.contains('1'),
                "{error}"
            );
            simulation.runtime.settings.exchange_timeout = 0.0;
        }
        world.all.barrier();
        if *rank == 1 {
            simulation.start_exchange(*plan).unwrap();
        }
        simulation.wait_for_exchange(*plan).unwrap();
        quantity.check_filled(simulation);
        ring.check_works();
    }
}

/// Messages go only up the ring. So rank 0 has its ghosts from rank 2, and times out only because
/// rank 1, which is late, has not read what rank 0 has sent.
fn a_repeated_wait_does_not_unpack_again(world: &World) {
    let mut ring = Ring::new(world, &with_transport("shared-window"));
    let (simulation, quantity) = (&mut ring.simulation, &mut ring.quantity);
    let from_below = Some([[2, 0], [0, 0], [0, 0]]);
    let spec = ExchangeSpec::new(0, Reach::Corners, from_below, Side::Device);
    let stencil = spec.stencil(&ring_domain());
    let plan = simulation.create_exchange(spec, &[quantity.field]).unwrap();
    simulation.exchange(plan).unwrap();
    quantity.fill(simulation, Side::Device);
    if ring.rank == 0 {
        simulation.runtime.settings.exchange_timeout = 0.05;
        simulation.start_exchange(plan).unwrap();
        let mut time_out = || refused(simulation.wait_for_exchange(plan), &["exchange_timeout"]);
        while !time_out().message.ends_with("ranks [1]") {}
        quantity.check(simulation, Side::Device, &[stencil]);
        quantity.fill(simulation, Side::Device);
        world.all.process_at_rank(1).send(&0_u8);
        simulation.runtime.settings.exchange_timeout = 0.0;
        simulation.wait_for_exchange(plan).unwrap();
        quantity.check_untouched(simulation);
    } else {
        if ring.rank == 1 {
            world.all.process_at_rank(0).receive::<u8>();
        }
        simulation.exchange(plan).unwrap();
        quantity.check(simulation, Side::Host, &[stencil]);
    }
}

/// Rank 1 goes without waiting, and its neighbours still get their ghosts.
fn dropped_in_flight(world: &World) {
    let mut ring = Ring::new(world, &with_transport("shared-window"));
    ring.simulation.start_exchange(ring.plan).unwrap();
    if ring.rank != 1 {
        ring.simulation.wait_for_exchange(ring.plan).unwrap();
        ring.quantity.check_filled(&mut ring.simulation);
    }
}

fn after_finalize(world: &mut World) {
    let rings =
        ["staged", "shared-window"].map(|transport| Ring::new(world, &with_transport(transport)));
    let mut in_flight = Ring::new(world, &with_transport("shared-window"));
    in_flight.simulation.start_exchange(in_flight.plan).unwrap();
    world.finalize();
    for _ in 0..2 {
        refused(
            in_flight.simulation.wait_for_exchange(in_flight.plan),
            &["MPI_Finalize"],
        );
    }
    for Ring {
        mut simulation,
        quantity,
        plan,
        ..
    } in rings
    {
        for outcome in [
            simulation.start_exchange(plan),
            simulation.create_exchange(everything(), &[]).map(drop),
            simulation.destroy_exchange(plan),
            simulation.decompose(0, &ring_domain(), Partition::default()),
            simulation.distribute(quantity.key(0), 0, &[0.0; 18]),
            openclruntime::comm::Comm::from_fortran_handle(0).map(drop),
        ] {
            assert_eq!(refused(outcome, &["MPI_Finalize"]).kind, ErrorKind::Mpi);
        }
        quantity.check_untouched(&mut simulation);
    }
}
