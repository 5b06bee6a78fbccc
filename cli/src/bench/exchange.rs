//! The periodic ghost exchange with all 26 neighbours: alone, at scale, and beside a kernel.

use super::baseline::{self, Scheme, StagedExchange};
use super::stencil::Stencil;
use super::{Bench, Figures, Job, Scale, WarmUp};
use crate::grid::{Grid, Shape, Storage};
use crate::library::ok;
use crate::pattern::Salts;
use anyhow::Result;
use openclruntime::config::{Settings, Transport};
use openclruntime::ffi::*;
use std::ffi::c_int;

pub fn jobs(scale: Scale) -> Vec<Job> {
    let mut jobs = Job::for_each("exchange", &scale.exchange_shapes(), exchange);
    jobs.extend(scaling_jobs(scale.pick(16, 64), 10));
    if scale == Scale::Wide {
        // This one is too large for a cache from the start.
        jobs.extend(scaling_jobs(64, 60));
    }
    jobs.extend(Job::for_each(
        "overlap",
        &[Shape::cube(scale.pick(32, 256), 1, 1)],
        overlap,
    ));
    jobs.into_iter().map(Job::collective).collect()
}

fn scaling_jobs(side: i64, variables: usize) -> [Job; 3] {
    let one = Shape::cube(side, 2, variables);
    let long = Shape::new([10 * side, side, side], 2, variables);
    let tenfold = [
        ("cells", long),
        ("variables", Shape::cube(side, 2, 10 * variables)),
        ("blocks", long.in_blocks(side)),
    ];
    tenfold.map(|(what, ten)| {
        Job::new("scaling", format!("{ten} {what}"), move |bench| {
            scaling(bench, &one, &ten)
        })
    })
}

/// An exchange of all of a grid's variables.
pub struct Exchange<'a> {
    grid: &'a Grid<'a>,
    number: c_int,
}

impl<'a> Exchange<'a> {
    pub fn new(grid: &'a Grid) -> Result<Self> {
        let number = grid.runtime.create_exchange(grid.variables)?;
        Ok(Self { grid, number })
    }

    fn call(&self, function: extern "C" fn(*mut oclrt_runtime, c_int) -> c_int) -> Result<()> {
        ok(function(self.grid.runtime.handle, self.number))
    }

    pub fn run(&self) -> Result<()> {
        self.call(oclrt_exchange_run)?;
        self.grid.runtime.finish()
    }

    /// Runs once on values that no earlier run has seen.
    pub fn check(&self) -> Result<()> {
        self.grid.paint(0, Salts::ghosts_and_owned(1, 2))?;
        self.run()?;
        self.grid.check(0, Salts::everywhere(2))
    }
}

fn exchange(bench: &Bench, shape: &Shape) -> Result<Figures> {
    let (world, ranks) = (bench.session.world, bench.session.world.ranks());
    let transports = Transport::ALL
        .iter()
        .filter(|each| **each != Transport::Auto && ranks > 1);
    let forced = transports.map(|&exchange_transport| {
        (
            exchange_transport.keyword(),
            Settings {
                exchange_transport,
                ..bench.settings.clone()
            },
        )
    });
    let mut figures = bench.library(forced, |bench, warm_up| {
        time_library(bench, shape, Storage::COMPONENTS, warm_up)
    })?;
    for (name, scheme) in [
        ("per-direction", Scheme::PerDirection),
        ("per-axis", Scheme::PerAxis),
    ] {
        bench.baseline(&mut figures, name, || time_baseline(bench, shape, scheme))?;
    }
    let sent = baseline::bytes_to_other_ranks(world, shape) as usize;
    if ranks > 1 {
        baseline::link_limit(bench, &mut figures, 2 * sent * ranks as usize)?;
    }
    let rounds = if ranks > 1 { 2 } else { 1 };
    bench.limit(&mut figures, "launch-floor", || {
        baseline::empty_rounds(bench, rounds)
    })?;
    Ok(figures.detail("bytes_sent_per_rank", sent as f64))
}

fn time_library(bench: &Bench, shape: &Shape, storage: Storage, warm_up: WarmUp) -> Result<f64> {
    bench.on_grid(shape, storage, |grid| {
        let exchange = Exchange::new(grid)?;
        grid.paint(0, Salts::everywhere(1))?;
        let seconds = bench.timer.median(warm_up, || exchange.run())?;
        exchange.check().map(|()| seconds)
    })
}

fn time_baseline(bench: &Bench, shape: &Shape, scheme: Scheme) -> Result<f64> {
    let mut exchange = StagedExchange::new(bench, shape, scheme)?;
    bench
        .session
        .paint(&exchange.arrays, Salts::ghosts_and_owned(1, 2))?;
    exchange.run()?;
    bench
        .session
        .check(&exchange.arrays, Salts::everywhere(2))?;
    bench.timer.median(WarmUp::NONE, || exchange.run())
}

/// Here each variable is an array of its own.
fn scaling(bench: &Bench, one: &Shape, ten: &Shape) -> Result<Figures> {
    let time = |shape| time_library(bench, shape, Storage::PINNED, WarmUp::LIBRARY);
    let mut figures = Figures::new(time(ten)?);
    bench.baseline(&mut figures, "ten-of-a-tenth", || {
        Ok(10.0 * bench.once(format!("tenth {one}"), || time(one))?)
    })?;
    Ok(figures)
}

/// A step whose inner kernel runs during the exchange, beside the same parts one after another.
fn overlap(bench: &Bench, shape: &Shape) -> Result<Figures> {
    bench.on_grid(
        shape,
        Storage {
            timelevels: 2,
            ..Storage::PINNED
        },
        |grid| {
            let (exchange, stencil) = (Exchange::new(grid)?, Stencil::new(grid)?);
            let world = bench.session.world;
            // The start itself fills the ghosts on an axis that is not split.
            let widths = world
                .arrangement
                .map(|ranks| [i64::from(ranks > 1) * shape.ghost; 2]);
            let (inner, rim) = grid.runtime.inner_and_rim(grid.arrays[0].0, widths)?;
            let compute = |ranges: &[_]| stencil.run(ranges).and_then(|()| grid.runtime.finish());
            let time = |step: &dyn Fn() -> Result<()>| {
                grid.paint_timelevels(&[1, 1])?;
                let seconds = bench.timer.median(WarmUp::LIBRARY, step)?;
                grid.paint(0, Salts::ghosts_and_owned(1, 2))?;
                step()?;
                stencil.check(bench.session, 2).map(|()| seconds)
            };
            let mut figures = Figures::new(time(&|| {
                exchange.call(oclrt_exchange_start)?;
                stencil.run(&[inner])?;
                exchange.call(oclrt_exchange_wait)?;
                compute(&rim)
            })?);
            for (name, ranges) in [
                ("in-turn", [&[inner], &rim[..]].concat()),
                ("one-kernel", vec![stencil.owned]),
            ] {
                let step = || {
                    exchange
                        .call(oclrt_exchange_run)
                        .and_then(|()| compute(&ranges))
                };
                bench.baseline(&mut figures, name, || time(&step))?;
            }
            // The same kernels, with each rank waiting for all the others once, as it must.
            bench.limit(&mut figures, "no-messages", || {
                bench.timer.median(WarmUp::BRIEF, || {
                    compute(&[inner])?;
                    world.barrier()?;
                    compute(&rim)
                })
            })?;
            if let (Some(&in_turn), 2..) = (figures.baselines.get("in-turn"), world.ranks()) {
                let could_hide = in_turn - figures.limits["no-messages"];
                let hidden = (100.0 * (in_turn - figures.seconds) / could_hide).round();
                figures = figures.detail("percent_hidden", hidden);
            }
            Ok(figures)
        },
    )
}
