//! The periodic ghost exchange with all 26 neighbours.

use super::baseline::{self, Scheme, StagedExchange};
use super::{Bench, Figures, Job, Options, WarmUp};
use crate::grid::{Grid, Shape, Storage};
use crate::library::ok;
use crate::pattern::Salts;
use anyhow::Result;
use openclruntime::config::{Settings, Transport};
use openclruntime::ffi::oclrt_exchange_run;

pub fn jobs(options: &Options) -> Vec<Job> {
    let job = |shape| {
        let measure = move |bench: &Bench| measure(bench, &shape, Storage::COMPONENTS);
        Job::new("exchange", shape, measure).collective()
    };
    options.exchange_shapes().into_iter().map(job).collect()
}

fn measure(bench: &Bench, shape: &Shape, storage: Storage) -> Result<Figures> {
    let (session, ranks) = (bench.session, bench.session.world.ranks());
    let transports = Transport::ALL
        .iter()
        .filter(|each| **each != Transport::Auto && ranks > 1);
    let forced = transports.map(|&exchange_transport| {
        (
            exchange_transport.keyword(),
            Settings {
                exchange_transport,
                ..session.settings.clone()
            },
        )
    });
    let mut figures = bench.library(forced, |settings, warm_up| {
        session.with_runtime(settings, |runtime| {
            time_library(
                bench,
                &Grid::new(session, runtime, shape, storage)?,
                warm_up,
            )
        })
    })?;
    for (name, scheme) in [
        ("per-direction", Scheme::PerDirection),
        ("per-axis", Scheme::PerAxis),
    ] {
        bench.baseline(&mut figures, name, || time_baseline(bench, shape, scheme))?;
    }
    let sent = baseline::bytes_to_other_ranks(session.world, shape) as f64;
    if ranks > 1 {
        let crossing = 2.0 * sent * f64::from(ranks);
        bench.limit(&mut figures, "link", || {
            Ok(crossing / baseline::link_speed(bench)?)
        })?;
    }
    let rounds = if ranks > 1 { 2 } else { 1 };
    bench.limit(&mut figures, "launch-floor", || {
        baseline::empty_rounds(bench, rounds)
    })?;
    Ok(figures.detail("bytes_sent_per_rank", sent))
}

fn time_library(bench: &Bench, grid: &Grid, warm_up: WarmUp) -> Result<f64> {
    let runtime = grid.runtime;
    let exchange = runtime.create_exchange(grid.variables)?;
    let run = || ok(oclrt_exchange_run(runtime.handle, exchange)).and_then(|()| runtime.finish());
    grid.paint(0, Salts::everywhere(1))?;
    let seconds = bench.timer.median(warm_up, run)?;
    grid.paint(0, Salts::ghosts_and_owned(1, 2))?;
    run()?;
    grid.check(0, Salts::everywhere(2))?;
    Ok(seconds)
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
