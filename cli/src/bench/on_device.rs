//! Work that stays on the device: timelevels, arithmetic, launches, and calls with nothing to do.

use super::baseline::{self, allocate};
use super::{Bench, Figures, Job, Scale, WarmUp};
use crate::grid::{Grid, Shape, Storage};
use crate::library::{Entries, ok};
use crate::pattern::Salts;
use crate::session::Wrong;
use anyhow::{Result, ensure};
use openclruntime::ffi::*;
use rayon::prelude::*;

pub fn jobs(scale: Scale) -> Vec<Job> {
    let (typical, large) = (scale.typical_shapes(), scale.large_shapes());
    let mut jobs = Job::for_each("create", &typical, create);
    jobs.extend(Job::for_each("cycle", &typical, cycle));
    jobs.extend(Job::for_each("from-past", &typical, from_past));
    jobs.extend(Job::for_each("combine", &large, combine));
    jobs.extend(Job::for_each("reduce", &large, reduce));
    jobs.extend(Job::for_each("launch", &[Shape::cube(8, 1, 1)], launch));
    jobs.extend(Job::for_each("idle", &[Shape::cube(8, 1, 200)], idle));
    jobs
}

fn timelevel(array: oclrt_array, timelevel: i32) -> oclrt_array {
    oclrt_array { timelevel, ..array }
}

/// All blocks of the first variable.
const FIRST: oclrt_array = oclrt_array {
    variable: 0,
    timelevel: 0,
    block: OCLRT_ALL_BLOCKS,
    level: 0,
};

fn create(bench: &Bench, shape: &Shape) -> Result<Figures> {
    let mut figures = bench.on_grid(shape, Storage::PINNED, |grid| {
        let (runtime, queue) = (grid.runtime, &bench.session.device.queue);
        let release = || {
            grid.arrays
                .iter()
                .try_for_each(|&(array, _, memory)| runtime.register_anew(array, memory))
        };
        let seconds = bench.timer.median_after(WarmUp::BRIEF, release, || {
            runtime.call(OpenCLRunTime_CreateVariables, &grid.newest)?;
            Ok(queue.finish()?)
        })?;
        grid.paint(0, Salts::everywhere(1))?;
        grid.check(0, Salts::everywhere(1))?;
        Ok(Figures::new(seconds))
    })?;
    bench.baseline(&mut figures, "buffer-each", || {
        let places = shape.places(bench.session.world, Storage::PLAIN);
        bench.timer.median(WarmUp::BRIEF, || {
            allocate(&bench.session.device, &places).map(drop)
        })
    })?;
    Ok(figures)
}

/// Times `function` on some of three timelevels, which then hold what `sources` held.
fn move_timelevels(
    bench: &Bench,
    shape: &Shape,
    function: crate::library::Plain,
    targets: &[i32],
    sources: [u32; 3],
) -> Result<Figures> {
    let storage = Storage {
        timelevels: 3,
        ..Storage::PINNED
    };
    let mut figures = bench.on_grid(shape, storage, |grid| {
        let entries = Entries::new(grid.variables, targets);
        let run = || {
            grid.runtime
                .call(function, &entries)
                .and_then(|()| grid.runtime.finish())
        };
        grid.paint_timelevels(&[1, 1, 1])?;
        let seconds = bench.timer.median(WarmUp::LIBRARY, run)?;
        grid.paint_timelevels(&[2, 3, 4])?;
        run()?;
        for (timelevel, source) in (0..).zip(sources) {
            grid.check(timelevel, Salts::everywhere(2 + source))?;
        }
        Ok(Figures::new(seconds))
    })?;
    let places = shape
        .places(bench.session.world, Storage::PLAIN)
        .repeat(targets.len());
    bench.baseline(&mut figures, "copy-each", || {
        baseline::buffer_copies(bench, &places)
    })?;
    Ok(figures)
}

fn cycle(bench: &Bench, shape: &Shape) -> Result<Figures> {
    move_timelevels(bench, shape, OpenCLRunTime_CopyCycle, &[2, 1], [0, 0, 1])
}

fn from_past(bench: &Bench, shape: &Shape) -> Result<Figures> {
    move_timelevels(bench, shape, OpenCLRunTime_CopyFromPast, &[0], [1, 1, 2])
}

fn combine(bench: &Bench, shape: &Shape) -> Result<Figures> {
    let storage = Storage {
        timelevels: 4,
        ..Storage::COMPONENTS
    };
    let mut figures = bench.on_grid(shape, storage, |grid| {
        let terms =
            [(1, 2.0), (2, 1.0), (3, -2.0)].map(|(age, factor)| (timelevel(FIRST, age), factor));
        let run = || {
            grid.runtime
                .combine(FIRST, &terms)
                .and_then(|()| grid.runtime.finish())
        };
        // The first and the last term cancel exactly.
        grid.paint_timelevels(&[1, 2, 3, 2])?;
        let seconds = bench.timer.median(WarmUp::LIBRARY, run)?;
        grid.check(0, Salts::everywhere(3))?;
        Ok(Figures::new(seconds))
    })?;
    let places = shape.places(bench.session.world, storage);
    let bytes: usize = places.iter().map(|place| place.bytes()).sum();
    baseline::bandwidth_limit(bench, &mut figures, 4 * bytes)?;
    Ok(figures)
}

fn reduce(bench: &Bench, shape: &Shape) -> Result<Figures> {
    let mut figures = bench.on_grid(shape, Storage::COMPONENTS, |grid| {
        grid.paint(0, Salts::ghosts_and_owned(1, 2))?;
        let mut sum = 0.0;
        let seconds = bench.timer.median(WarmUp::LIBRARY, || {
            let (runtime, sum) = (grid.runtime.handle, Some(&mut sum));
            ok(oclrt_reduce(
                runtime,
                FIRST,
                OCLRT_ALL_COMPONENTS,
                OCLRT_SUM,
                0,
                sum,
            ))
        })?;
        // Floats may be summed in their own precision.
        let tolerance = if shape.element_size == 4 {
            1e-5 * sum
        } else {
            0.0
        };
        let is_right = (sum - owned_sum(grid, 2)).abs() <= tolerance;
        bench.session.require_right((!is_right).into(), "the sum")?;
        Ok(Figures::new(seconds))
    })?;
    baseline::bandwidth_limit(bench, &mut figures, shape.owned_bytes())?;
    Ok(figures)
}

fn owned_sum(grid: &Grid, salt: u32) -> f64 {
    let sums = grid.arrays.iter().map(|(_, place, _)| {
        let rows = (0..place.extent[1..].iter().product()).into_par_iter();
        let values = rows.flat_map_iter(|row| place.row(row, Salts::ghosts_and_owned(0, salt)));
        values.map(|(_, value)| f64::from(value)).sum::<f64>()
    });
    sums.sum()
}

fn launch(bench: &Bench, shape: &Shape) -> Result<Figures> {
    let storage = Storage {
        timelevels: 2,
        ..Storage::PINNED
    };
    let mut figures = bench.on_grid(shape, storage, |grid| {
        let stencil = super::stencil::Stencil::new(grid)?;
        grid.paint_timelevels(&[1, 2])?;
        let run = || {
            stencil
                .run(&[stencil.owned])
                .and_then(|()| grid.runtime.finish())
        };
        let seconds = bench.timer.median(WarmUp::LIBRARY, run)?;
        stencil.check(bench.session, 1)?;
        Ok(Figures::new(seconds))
    })?;
    bench.limit(&mut figures, "launch-floor", || {
        baseline::empty_rounds(bench, 1)
    })?;
    Ok(figures)
}

/// Declares a read of every variable where it is current already.
fn idle(bench: &Bench, shape: &Shape) -> Result<Figures> {
    bench.on_grid(shape, Storage::PINNED, |grid| {
        grid.paint(0, Salts::everywhere(1))?;
        let seconds = bench.timer.median(WarmUp::LIBRARY, || {
            grid.declare(0, OCLRT_DEVICE, OCLRT_READ)
        })?;
        let mut traffic = oclrt_traffic::default();
        ok(oclrt_get_traffic(grid.runtime.handle, Some(&mut traffic)))?;
        let moved = traffic.bytes_to_device + traffic.bytes_to_host;
        let moved = bench.session.world.most(moved)?;
        ensure!(moved == 0, Wrong(format!("{moved} bytes have moved")));
        let each = seconds / shape.variables as f64;
        Ok(Figures::new(seconds).detail("nanoseconds_per_variable", (each * 1e9).round()))
    })
}
