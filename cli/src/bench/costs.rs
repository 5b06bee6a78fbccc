//! What a run pays beside its steps: planning, start-up and memory.

use super::exchange::Exchange;
use super::{Bench, Figures, Job, Scale, WarmUp};
use crate::grid::{Shape, Storage};
use crate::pattern::Salts;
use anyhow::{Context, Result};
use openclruntime::device::{Device, bytes_on_devices};
use openclruntime::geometry::{
    Domain, ExchangePlan, Neighbourhood, Reach, Stencil, cartesian_blocks,
};

pub fn jobs(scale: Scale) -> Vec<Job> {
    let ranks @ [x, y, z] = scale.pick([10, 10, 10], [50, 50, 40]);
    let case = format!("{} ranks {} blocks", x * y * z, x * y * z * 10);
    let mut jobs = vec![Job::new("plan", case, move |bench| plan(bench, ranks))];
    jobs.extend(Job::for_each(
        "start-up",
        &[Shape::cube(16, 1, 1)],
        start_up,
    ));
    let steps = if scale == Scale::Wide {
        100_000
    } else {
        scale.pick(200, 2000)
    };
    let cases = scale.pick(vec![(16, steps)], vec![(32, steps), (128, 20)]);
    jobs.extend(cases.into_iter().map(|(side, steps)| {
        let shape = Shape::cube(side, 3, 25);
        let case = format!("{shape} {steps} steps");
        Job::new("memory", case, move |bench| memory(bench, &shape, steps)).collective()
    }));
    jobs
}

/// One rank's plan, from the list of all blocks. No C function plans for ranks that do not exist.
fn plan(bench: &Bench, ranks: [u32; 3]) -> Result<Figures> {
    const SIDE: i64 = 16;
    const BLOCKS: [i64; 3] = [5, 2, 1];
    let domain = Domain {
        size: [0, 1, 2].map(|axis| i64::from(ranks[axis]) * BLOCKS[axis] * SIDE),
        periodic: [true; 3],
        ghost: [[1; 2]; 3],
    };
    let (count, stencil) = (
        ranks.iter().product(),
        Stencil {
            width: domain.ghost,
            reach: Reach::Corners,
        },
    );
    let blocks = cartesian_blocks(&domain, count, ranks, [SIDE; 3])?;
    let (mut filled, mut kept) = (0, 0);
    let seconds = bench.timer.median(WarmUp::NONE, || {
        let neighbourhood = Neighbourhood::new(&domain, &blocks, count / 2, count)?;
        let plan = ExchangePlan::new(&neighbourhood, &stencil, [false; 3])?;
        let moves = plan
            .receives
            .iter()
            .flat_map(|message| &message.moves)
            .chain(&plan.local);
        filled = moves.map(|each| each.to_region.volume()).sum();
        kept = neighbourhood.kept_blocks().len();
        Ok(())
    })?;
    let ghosts = BLOCKS.iter().product::<i64>() * ((SIDE + 2).pow(3) - SIDE.pow(3));
    bench
        .session
        .require_right(u64::abs_diff(filled, ghosts as u64), "the plan")?;
    Ok(Figures::new(seconds).detail("blocks_kept", kept as f64))
}

/// A runtime's whole life, in a context that exists: its first exchange, and the check of that.
fn start_up(bench: &Bench, shape: &Shape) -> Result<Figures> {
    let live = || bench.on_grid(shape, Storage::PINNED, |grid| Exchange::new(grid)?.check());
    live()?;
    let figures = Figures::new(bench.timer.median(WarmUp::NONE, live)?);
    let open = || Ok(Device::open(bench.session.device.info.clone()).map(drop)?);
    let context = bench.timer.median(WarmUp::NONE, open)?;
    Ok(figures.detail("context_seconds", context))
}

/// What an exchange takes of the host's memory and of the device's, and what many steps add.
fn memory(bench: &Bench, shape: &Shape, steps: u32) -> Result<Figures> {
    let foreign = bytes_on_devices();
    bench.on_grid(shape, Storage::COMPONENTS, |grid| {
        grid.touch_host();
        grid.paint(0, Salts::everywhere(1))?;
        let arrays = grid.arrays.iter().map(|(_, place, _)| place.bytes() as u64);
        let arrays: u64 = arrays.sum();
        // Under a mapping model the arrays stay in host memory, and are not in the count.
        let are_counted = bytes_on_devices() >= foreign + arrays;
        let before = (resident_bytes()?, foreign + u64::from(are_counted) * arrays);
        let exchange = Exchange::new(grid)?;
        let seconds = bench.timer.median(WarmUp::LIBRARY, || exchange.run())?;
        let settled = (resident_bytes()?, bytes_on_devices());
        (0..steps).try_for_each(|_| exchange.run())?;
        let after = (resident_bytes()?, bytes_on_devices());
        exchange.check()?;
        let differences = [
            ("ghost_bytes", shape.owned_bytes() as u64, arrays),
            ("host_bytes_for_exchange", before.0, settled.0),
            ("host_bytes_for_steps", settled.0, after.0),
            ("device_bytes_beyond_variables", before.1, settled.1),
            ("device_bytes_for_steps", settled.1, after.1),
        ];
        let mut figures = Figures::new(seconds);
        for (name, from, to) in differences {
            let most = bench.session.world.most(to.saturating_sub(from))?;
            figures = figures.detail(name, most as f64);
        }
        Ok(figures)
    })
}

fn resident_bytes() -> Result<u64> {
    let status = std::fs::read_to_string("/proc/self/status")?;
    let size = status.lines().find_map(|line| line.strip_prefix("VmRSS:"));
    let kib = size
        .context("/proc/self/status has no VmRSS")?
        .trim_end_matches("kB");
    Ok(kib.trim().parse::<u64>()? << 10)
}
