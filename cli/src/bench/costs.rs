//! What a run pays beside its steps: planning, start-up and memory.

use super::exchange::Exchange;
use super::{Bench, Figures, Job, Scale, WarmUp};
use crate::grid::{Shape, Storage};
use crate::pattern::Salts;
use anyhow::{Context, Result};
use openclruntime::device::Device;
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
    let shape = Shape::cube(scale.pick(16, 32), 3, 25);
    let case = format!("{shape} {steps} steps");
    jobs.push(Job::new("memory", case, move |bench| memory(bench, &shape, steps)).collective());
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

/// How much the process grows for an exchange, and then over many steps.
fn memory(bench: &Bench, shape: &Shape, steps: u32) -> Result<Figures> {
    bench.on_grid(shape, Storage::COMPONENTS, |grid| {
        grid.touch_host();
        grid.paint(0, Salts::everywhere(1))?;
        let before = resident_bytes()?;
        let exchange = Exchange::new(grid)?;
        let seconds = bench.timer.median(WarmUp::LIBRARY, || exchange.run())?;
        let settled = resident_bytes()?;
        (0..steps).try_for_each(|_| exchange.run())?;
        let after = resident_bytes()?;
        exchange.check()?;
        let growth = |from, to: u64| bench.session.world.most(to.saturating_sub(from));
        Ok(Figures::new(seconds)
            .detail("host_bytes_for_exchange", growth(before, settled)? as f64)
            .detail("host_bytes_for_steps", growth(settled, after)? as f64))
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
