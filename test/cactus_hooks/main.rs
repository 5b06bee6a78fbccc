//! Carpet's and MoL's hook sequences, played against a mock of Cactus with device memory that the
//! host cannot see. The oracle is the same sequence without the thorn.

mod carpet;
mod deeds;
mod world;

use carpet::Carpet;
use deeds::Deed::{self, *};
use deeds::{DEEDS, clauses, perform};
use openclruntime::Result;
use openclruntime::cactus::Thorn;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use world::{FLUID, RHS, U, world};

/// One iteration: whether it regrids, and the deeds after the RHS, after the sync and at its end.
type Iteration = (bool, [Deed; 3]);

fn iterate(
    carpet: &mut Carpet,
    levels: i32,
    (regrids, [after_rhs, after_sync, at_end]): Iteration,
) -> Result<()> {
    carpet.advance(regrids)?;
    if regrids {
        perform(carpet, Kernel)?;
    }
    for level in 0..levels {
        carpet.cycle(level)?;
        carpet.mol_step(&|carpet| perform(carpet, after_rhs), &|carpet| {
            perform(carpet, after_sync)
        })?;
    }
    (0..levels - 1)
        .rev()
        .try_for_each(|coarse| carpet.restrict(coarse))?;
    for level in 0..levels {
        carpet.go_to(level);
        perform(carpet, at_end)?;
    }
    Ok(())
}

/// Sets up initial data on the device, lets Carpet fill the past unannounced, and evolves.
fn evolve(
    levels: i32,
    has_device: bool,
    parameters: &[(&str, &str)],
    script: &[Iteration],
) -> Result<Carpet> {
    let mut carpet = Carpet::start(levels, has_device, parameters)?;
    for level in 0..levels {
        carpet.go_to(level);
        perform(&mut carpet, Kernel)?;
    }
    world(|world| {
        let arrays = world.arrays.iter_mut().filter(|(place, _)| place.0 == U);
        arrays.for_each(|(_, timelevels)| timelevels[1] = timelevels[0].clone());
    });
    script
        .iter()
        .try_for_each(|&iteration| iterate(&mut carpet, levels, iteration))?;
    Ok(carpet)
}

fn assert_same_answer(levels: i32, parameters: &[(&str, &str)], script: &[Iteration]) {
    let [host, device] = [false, true].map(|has_device| {
        let mut carpet = evolve(levels, has_device, parameters, script).unwrap();
        carpet.checkpoint().unwrap();
        carpet.seen
    });
    assert!(host.iter().all(|value| value.is_finite()));
    assert_eq!(host, device, "{levels} levels, {parameters:?}, {script:?}");
}

#[test]
fn each_deed_gives_the_host_only_answer() {
    for (deed, levels) in DEEDS.into_iter().flat_map(|deed| [(deed, 1), (deed, 2)]) {
        assert_same_answer(
            levels,
            &[],
            &[
                (false, [deed; 3]),
                (false, [Nothing, deed, Nothing]),
                (true, [deed; 3]),
            ],
        );
    }
}

#[test]
fn a_radiative_boundary_with_fall_off_gets_its_second_layer() {
    let script = [(false, [Nothing, Condition("radiation"), Nothing]); 3];
    assert_same_answer(1, &[("Boundary::radpower", "2")], &script);
}

#[test]
fn routines_after_shutdown_find_the_host_current() {
    let [host, device] = [false, true].map(|has_device| {
        let mut carpet = evolve(1, has_device, &[], &[(false, [Nothing; 3]); 2]).unwrap();
        carpet.thorn.take().map(Thorn::close).transpose().unwrap();
        carpet.look_at(U, 3);
        carpet.seen
    });
    assert_eq!(host, device);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 30, rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_schedule_gives_the_host_only_answer(
        levels in 1..=3,
        setting in prop::sample::select(vec![
            ("OpenCLRunTime::memory_model", "copy"),
            ("OpenCLRunTime::memory_model", "map"),
            ("OpenCLRunTime::device_memory_limit", "0.07"),
            ("OpenCLRunTime::check_declarations", "yes"),
            ("Carpet::poison_new_timelevels", "yes"),
            ("Accelerator::only_writes_current_timelevel", "yes"),
        ]),
        script in prop::collection::vec((prop::bool::weighted(0.2), prop::array::uniform3(prop::sample::select(&DEEDS))), 1..5),
    ) {
        assert_same_answer(levels, &[setting], &script);
    }
}

/// The bytes up and down in a steady iteration on one level.
fn bytes_per_iteration(parameters: &[(&str, &str)], deeds: [Deed; 3]) -> [u64; 2] {
    let [before, after] = [4, 5].map(|count| {
        let carpet = evolve(1, true, parameters, &vec![(false, deeds); count]).unwrap();
        carpet.thorn.unwrap().runtime.store.counters.total()
    });
    [
        after.to_device - before.to_device,
        after.to_host - before.to_host,
    ]
}

/// Two stages, two components, and eight bytes a point.
const BYTES: u64 = 2 * 2 * 8;

#[test]
fn a_step_moves_only_sync_and_boundary_shells() {
    let face = 11 * 10 * 2;
    assert_eq!(bytes_per_iteration(&[], [Nothing; 3]), [BYTES * face; 2]);
    let written = 11 * 10 * 12 - 9 * 6 * 8;
    let read = 11 * 10 * 10 - 8 * 4 * 5;
    assert_eq!(
        bytes_per_iteration(&[], [Nothing, Condition("flat"), Nothing]),
        [BYTES * written, BYTES * read]
    );
}

#[test]
fn a_variable_that_no_kernel_takes_stays_on_the_host() {
    let thorn = evolve(2, true, &[], &[(false, [Nothing; 3]); 2])
        .unwrap()
        .thorn
        .unwrap();
    let variables: Vec<_> = thorn
        .runtime
        .store
        .keys()
        .map(|key| key.variable as i32)
        .collect();
    assert!(variables.contains(&U) && !variables.contains(&FLUID));
}

#[test]
fn the_report_names_an_undeclared_routine_until_it_is_declared() {
    let script = [(false, [Undeclared, Nothing, Nothing]); 2];
    let report = |declared| {
        let parameters = [("OpenCLRunTime::host_routines", declared)];
        assert_same_answer(1, &parameters, &script);
        evolve(1, true, &parameters, &script)
            .unwrap()
            .thorn
            .unwrap()
            .report()
    };
    let undeclared = report("Other::Dump: nothing");
    assert!(
        undeclared.contains("  Other::Damp: reads NAME"),
        "{undeclared}"
    );
    assert!(
        undeclared.contains("No routine has matched Other::Dump"),
        "{undeclared}"
    );
    for declared in [
        "Other::Damp: reads Wave::u_p Wave::rhs writes Wave::rates(interior)",
        "other::* : nothing;\n other::damp :READS u_p, rhs  # as typed\n\tWrites WAVE::rhs ( interior + 1 )",
        "*::Damp:reads all Wave::state_p writes Wave::*",
    ] {
        assert!(!report(declared).contains("assumed"), "{declared}");
    }
}

fn refusal(parameters: &[(&str, &str)], deed: Deed) -> String {
    let outcome = evolve(1, true, parameters, &[(false, [deed, Nothing, Nothing]); 3]);
    outcome.err().expect("the run should have stopped").message
}

#[test]
fn checking_names_the_routine_whose_declaration_is_false() {
    for (declared, complaint) in [
        (
            "Other::Damp: reads rhs u_p",
            "Other::Damp wrote point [3, 3, 3] of variable \"WAVE::rhs\"",
        ),
        (
            "Other::Damp: reads u_p(interior) writes rhs",
            "Other::Damp read points that it does not declare",
        ),
    ] {
        let parameters = [
            ("OpenCLRunTime::check_declarations", "yes"),
            ("OpenCLRunTime::host_routines", declared),
        ];
        let message = refusal(&parameters, Undeclared);
        assert!(message.contains(complaint), "{message}");
    }
    let mut carpet = evolve(
        1,
        true,
        &[("OpenCLRunTime::check_declarations", "yes")],
        &[],
    )
    .unwrap();
    let error = carpet.call_local(&clauses("Wave::Lie", Some(true), "", "u"), |carpet| {
        carpet.stencil(U, RHS)
    });
    assert!(
        error
            .unwrap_err()
            .message
            .contains("Wave::Lie wrote point [2, 2, 2]")
    );
}

#[test]
fn bad_settings_and_unsupported_set_ups_stop_the_run_at_start_up() {
    let routines = "OpenCLRunTime::host_routines";
    for (name, value, complaint) in [
        (routines, "Damp: nothing", "starts with \"Thorn::routine:\""),
        (routines, "Other::Damp:", "expected \"nothing\""),
        (
            routines,
            "Other::Damp: reads writes u",
            "expected \"nothing\"",
        ),
        (routines, "Other::Damp: nothing u", "expected \"nothing\""),
        (
            routines,
            "Other::Damp: reads Wave::w",
            "\"Wave::w\" is no variable",
        ),
        (
            routines,
            "Other::Damp: reads u(edge)",
            "the region in \"u(edge)\"",
        ),
        (
            routines,
            "Other::Damp: reads u(boundary+-1)",
            "the region in",
        ),
        ("Cactus::presync_mode", "mixed-error", "presync_mode"),
        ("Coordinates::patches", "2", "2 patches"),
        (
            "Carpet::num_convergence_levels",
            "2",
            "num_convergence_levels",
        ),
    ] {
        let message = Carpet::start(1, true, &[(name, value)])
            .err()
            .expect(value)
            .message;
        assert!(message.contains(complaint), "{message}");
    }
}

#[test]
fn a_change_that_the_driver_did_not_announce_stops_the_run() {
    let check = |change: fn(&mut Carpet) -> Result<()>, complaint| {
        let mut carpet = evolve(1, true, &[], &[(false, [Nothing; 3])]).unwrap();
        let error = change(&mut carpet)
            .and_then(|()| perform(&mut carpet, Kernel))
            .unwrap_err();
        assert!(error.message.contains(complaint), "{error}");
    };
    check(
        |_| {
            world(|world| world.position.regrid_epoch += 1);
            Ok(())
        },
        "the grid changed",
    );
    check(
        |_| {
            world(|world| world.arrays.values_mut().for_each(|each| each.reverse()));
            Ok(())
        },
        "moved variable",
    );
    check(
        |carpet| carpet.report_modified(U, 0),
        "prolongated or restricted",
    );
}
