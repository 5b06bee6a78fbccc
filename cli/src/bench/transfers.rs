//! Transfers between host and device: ghost zones, and whole arrays.

use super::baseline::{HostKind, Twins, link_limit};
use super::{Bench, Figures, Job, Scale, WarmUp};
use crate::grid::{Grid, Shape, Storage};
use crate::pattern::{DeviceArray, Place, Salts};
use crate::session::Session;
use anyhow::Result;
use openclruntime::config::{MemoryModel, Settings, TransferMethod};
use openclruntime::ffi::*;
use openclruntime::geometry::Region;
use openclruntime::host::HostMemory;
use std::ffi::c_int;

/// The points that move.
#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    /// Down, what neighbours need; up, the ghosts.
    Layers,
    Whole,
}

/// Arrays with a copy on either side, and a way to move them. Each call waits for the device.
pub trait Mover {
    fn host(&self) -> Vec<(Place, HostMemory)>;
    /// Lets the host write all of its arrays.
    fn hand_to_host(&self) -> Result<()>;
    fn device(&self, intent: c_int) -> Result<Vec<DeviceArray>>;
    fn down(&self, part: Part) -> Result<()>;
    fn up(&self, part: Part) -> Result<()>;
}

impl Mover for Grid<'_> {
    fn host(&self) -> Vec<(Place, HostMemory)> {
        self.host_arrays()
    }

    fn hand_to_host(&self) -> Result<()> {
        self.declare(0, OCLRT_HOST, OCLRT_WRITE)
    }

    fn device(&self, intent: c_int) -> Result<Vec<DeviceArray>> {
        self.on_device(0, intent)
    }

    fn down(&self, part: Part) -> Result<()> {
        match part {
            Part::Layers => self.runtime.call(OpenCLRunTime_CopyPreSync, &self.newest),
            Part::Whole => self
                .runtime
                .call_moving(OpenCLRunTime_CopyToHost, &self.newest),
        }
    }

    fn up(&self, part: Part) -> Result<()> {
        match part {
            Part::Layers => self.runtime.call(OpenCLRunTime_CopyPostSync, &self.newest),
            Part::Whole => self
                .runtime
                .call_moving(OpenCLRunTime_CopyToDevice, &self.newest),
        }?;
        self.runtime.finish()
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Operation {
    Sync,
    Upload,
    Download,
}

impl Operation {
    const ALL: [Self; 3] = [Self::Sync, Self::Upload, Self::Download];

    fn name(self) -> &'static str {
        ["sync", "upload", "download"][self as usize]
    }

    fn run(self, mover: &dyn Mover) -> Result<()> {
        match self {
            Self::Sync => mover
                .down(Part::Layers)
                .and_then(|()| mover.up(Part::Layers)),
            Self::Upload => mover.up(Part::Whole),
            Self::Download => mover.down(Part::Whole),
        }
    }

    /// Runs once on values that no earlier call has seen, and checks where they arrive.
    fn check(self, session: &Session, mover: &dyn Mover) -> Result<()> {
        let (from_device, from_host) = (2, 3);
        let (part, down, up, on_device) = match self {
            Self::Sync => (
                Part::Layers,
                Salts([0, from_device, 0]),
                Salts([from_host, 0, 0]),
                Salts::ghosts_and_owned(from_host, from_device),
            ),
            _ => {
                let [down, up] = [from_device, from_host].map(Salts::everywhere);
                (Part::Whole, down, up, up)
            }
        };
        if self == Self::Upload {
            mover.hand_to_host()?;
        } else {
            session.paint(&mover.device(OCLRT_WRITE)?, Salts::everywhere(from_device))?;
            mover.down(part)?;
            session.check_host(&mover.host(), down)?;
        }
        if self != Self::Download {
            for (place, memory) in mover.host() {
                place.paint_host(memory, up);
            }
            mover.up(part)?;
            session.check(&mover.device(OCLRT_READ)?, on_device)?;
        }
        Ok(())
    }
}

pub fn jobs(scale: Scale) -> Vec<Job> {
    let mut jobs = Vec::new();
    for operation in Operation::ALL {
        let shapes = match operation {
            Operation::Sync => scale.sync_shapes(),
            _ => scale.whole_shapes(),
        };
        for shape in shapes {
            for (memory, storage) in [("plain", Storage::PLAIN), ("pinned", Storage::PINNED)] {
                let measure = move |bench: &Bench| measure(bench, operation, &shape, storage);
                jobs.push(Job::new(
                    operation.name(),
                    format!("{shape} {memory}"),
                    measure,
                ));
            }
        }
    }
    jobs.extend(model_jobs(scale.typical_shapes()[0]));
    jobs
}

fn model_jobs(shape: Shape) -> impl Iterator<Item = Job> {
    let models = MemoryModel::ALL
        .iter()
        .filter(|model| **model != MemoryModel::Auto);
    models.flat_map(move |&memory_model| {
        Operation::ALL.map(|operation| {
            let case = format!("{} {shape} {memory_model}", operation.name());
            Job::new("model", case, move |bench| {
                let bench = bench.under(Settings {
                    memory_model,
                    ..bench.settings.clone()
                });
                let seconds =
                    time_library(&bench, operation, &shape, Storage::PINNED, WarmUp::LIBRARY)?;
                with_baselines(
                    &bench,
                    operation,
                    &shape,
                    Storage::PLAIN,
                    Figures::new(seconds),
                )
            })
        })
    })
}

fn measure(
    bench: &Bench,
    operation: Operation,
    shape: &Shape,
    storage: Storage,
) -> Result<Figures> {
    let session = bench.session;
    // Strided copies from memory that the device cannot reach are the slow baseline itself.
    let is_reachable = storage.may_pin || session.device.info.shares_host_memory;
    let methods = TransferMethod::ALL.iter().filter(|method| match method {
        TransferMethod::Auto => false,
        TransferMethod::Direct => is_reachable || operation != Operation::Sync,
        TransferMethod::Mixed => is_reachable && operation == Operation::Sync,
        _ => true,
    });
    let forced = methods.map(|&transfer_method| {
        (
            transfer_method.keyword(),
            Settings {
                transfer_method,
                ..bench.settings.clone()
            },
        )
    });
    let figures = bench.library(forced, |bench, warm_up| {
        time_library(bench, operation, shape, storage, warm_up)
    })?;
    with_baselines(bench, operation, shape, storage, figures)
}

fn with_baselines(
    bench: &Bench,
    operation: Operation,
    shape: &Shape,
    storage: Storage,
    mut figures: Figures,
) -> Result<Figures> {
    let (plain, pinned, pinned_kind) = match operation {
        Operation::Sync => ("rect-copies", "rect-copies-pinned", HostKind::PinnedHeap),
        _ => ("plain-call", "pinned-link", HostKind::Mapped),
    };
    for (name, kind) in [(plain, HostKind::Heap), (pinned, pinned_kind)] {
        if kind != HostKind::PinnedHeap || storage.may_pin {
            let key = format!("{} {shape} {name}", operation.name());
            let measure = || time_baseline(bench, operation, shape, kind);
            bench.baseline(&mut figures, name, || bench.once(key, measure))?;
        }
    }
    if operation == Operation::Sync {
        let places = shape.places(bench.session.world, storage);
        // Down goes one layer and up the next, which are all but what lies within both.
        let moved = places.iter().map(|place| {
            let all = Region::of_extent(place.extent);
            let resting = all.shrunk(&[[2 * place.ghost; 2]; 3]);
            (all.volume() - resting.volume()) as usize * place.element_size
        });
        link_limit(bench, &mut figures, moved.sum())?;
    }
    Ok(figures)
}

fn time_library(
    bench: &Bench,
    operation: Operation,
    shape: &Shape,
    storage: Storage,
    warm_up: WarmUp,
) -> Result<f64> {
    bench.on_grid(shape, storage, |grid| {
        grid.touch_host();
        grid.paint(0, Salts::everywhere(1))?;
        // Under the mapped models, a transfer has work only if the other side holds the arrays.
        let prepare = || {
            match operation {
                Operation::Sync => Ok(()),
                Operation::Upload => grid.hand_to_host(),
                Operation::Download => grid.declare(0, OCLRT_DEVICE, OCLRT_WRITE),
            }?;
            grid.runtime.finish()
        };
        let seconds = bench
            .timer
            .median_after(warm_up, prepare, || operation.run(grid))?;
        operation.check(bench.session, grid).map(|()| seconds)
    })
}

fn time_baseline(
    bench: &Bench,
    operation: Operation,
    shape: &Shape,
    kind: HostKind,
) -> Result<f64> {
    let twins = Twins::new(bench.session, shape, kind)?;
    operation.check(bench.session, &twins)?;
    bench.timer.median(WarmUp::NONE, || operation.run(&twins))
}
