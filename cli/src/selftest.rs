//! `oclrt selftest`: the benchmark's checks and `verify`, under every setting that changes how
//! data moves.

use crate::bench::Bench;
use crate::session::{Overrides, Session, Tally};
use crate::verify::{Case, Element};
use crate::world::World;
use anyhow::Result;
use openclruntime::config::{MemoryModel, Settings, TransferMethod, Transport};
use std::process::ExitCode;

const CROSSING: &[&str] = &["sync", "upload", "download", "copy", "distribute", "gather"];
const ON_DEVICE: &[&str] = &[
    "create",
    "cycle",
    "from-past",
    "combine",
    "reduce",
    "launch",
];
const BETWEEN_RANKS: &[&str] = &["exchange", "overlap"];

pub fn run(world: &World, overrides: &Overrides) -> Result<ExitCode> {
    let session = Session::open(world, overrides)?;
    world.print(format_args!(
        "{}; ranks: {}",
        session.device.info,
        world.ranks()
    ))?;
    let mut tally = Tally::default();
    for &memory_model in MemoryModel::ALL {
        let base = Settings {
            memory_model,
            ..session.settings.clone()
        };
        let mut test = |what: &str, settings: &Settings, operations: &[&str], with_meshes| {
            let label = format!("memory model {memory_model}, {what}");
            let outcome = check(&session, settings, operations, with_meshes);
            let line = tally
                .count(&session, &label, outcome)?
                .map_or_else(|line| line, |()| format!("ok: {label}"));
            world.print(line)
        };
        test("timelevels and kernels", &base, ON_DEVICE, false)?;
        for &transfer_method in TransferMethod::ALL {
            let settings = Settings {
                transfer_method,
                ..base.clone()
            };
            test(
                &format!("transfer method {transfer_method}"),
                &settings,
                CROSSING,
                false,
            )?;
        }
        for &exchange_transport in Transport::ALL
            .iter()
            .filter(|each| world.ranks() > 1 || **each == Transport::Auto)
        {
            let settings = Settings {
                exchange_transport,
                ..base.clone()
            };
            test(
                &format!("transport {exchange_transport}"),
                &settings,
                BETWEEN_RANKS,
                true,
            )?;
        }
    }
    if world.ranks() == 1 {
        tally.skipped += 1;
        world.print("skipped: the transports between ranks: there is one rank; start two or more with your MPI launcher")?;
    }
    world.print(&tally)?;
    Ok(tally.status())
}

fn check(
    session: &Session,
    settings: &Settings,
    operations: &[&str],
    with_meshes: bool,
) -> Result<()> {
    Bench::check(session, settings, operations)?;
    let [x, y, z] = session.world.arrangement;
    let walls = Case {
        size: [7 * x + 1, 5 * y, 3 * z + 2],
        ghost: [2, 1, 3],
        periodic: [true, false, true],
        block_size: [4; 3],
        variables: 2,
        element: Element::U8,
    };
    let flat = Case {
        size: [9 * x * z, 8 * y, 1],
        ghost: [2, 2, 0],
        element: Element::F32,
        ..walls
    };
    let mut meshes = [walls, flat].into_iter().filter(|_| with_meshes);
    meshes.try_for_each(|case| case.verify(session, settings).map(drop))
}
