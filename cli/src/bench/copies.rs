//! 4D copies of an array's owned points, and moving a global mesh to and from the ranks.

use super::baseline::{self, Pinned, allocate};
use super::{Bench, Figures, Job, Scale, WarmUp};
use crate::grid::{Shape, Storage};
use crate::library::Heap;
use crate::pattern::{DeviceArray, Place, Salts};
use anyhow::Result;
use openclruntime::ffi::*;
use openclruntime::geometry::Region;
use openclruntime::host::HostMemory;

#[derive(Clone, Copy, PartialEq)]
enum Route {
    OnDevice,
    /// On the device, from components last to components first.
    Transposing,
    Up,
    Down,
}

pub fn jobs(scale: Scale) -> Vec<Job> {
    let routes = [
        ("device", Route::OnDevice),
        ("transposing", Route::Transposing),
        ("up", Route::Up),
        ("down", Route::Down),
    ];
    let mut jobs = Vec::new();
    for shape in scale.large_shapes() {
        let shape = Shape {
            block: None,
            ..shape
        };
        jobs.extend(routes.map(|(name, route)| {
            Job::new("copy", format!("{shape} {name}"), move |bench| {
                copy(bench, &shape, route)
            })
        }));
    }
    for shape in scale.typical_shapes() {
        jobs.extend(
            [("distribute", false), ("gather", true)].map(|(name, gathers)| {
                Job::new(name, shape, move |bench| {
                    global_mesh(bench, &shape, gathers)
                })
                .collective()
            }),
        );
    }
    jobs
}

/// One end of a copy.
pub enum End {
    Device(DeviceArray),
    Host(Place, Pinned),
}

impl End {
    fn new(bench: &Bench, place: Place, is_host: bool, components_first: bool) -> Result<Self> {
        let device = &bench.session.device;
        Ok(match is_host {
            true => Self::Host(place, Pinned::new(device, place.bytes())?),
            false => Self::Device(DeviceArray {
                components_first,
                ..allocate(device, &[place])?.remove(0)
            }),
        })
    }

    fn view(&self, place: &Place) -> oclrt_view {
        let mut view = oclrt_view {
            element_size: place.element_size,
            extent: place.extent,
            ..Default::default()
        };
        match self {
            Self::Host(_, pinned) => view.host = pinned.memory.as_ptr().cast(),
            Self::Device(array) => {
                view.buffer = array.buffer.get();
                view.order = if array.components_first {
                    OCLRT_COMPONENTS_FIRST
                } else {
                    OCLRT_COMPONENTS_LAST
                };
            }
        }
        view
    }

    fn paint(&self, bench: &Bench, salts: Salts) -> Result<()> {
        match self {
            Self::Device(array) => bench.session.paint(std::slice::from_ref(array), salts)?,
            Self::Host(place, pinned) => place.paint_host(pinned.memory, salts),
        }
        Ok(())
    }

    fn check(&self, bench: &Bench, salts: Salts) -> Result<()> {
        match self {
            Self::Device(array) => bench.session.check(std::slice::from_ref(array), salts),
            Self::Host(place, pinned) => {
                bench.session.check_host(&[(*place, pinned.memory)], salts)
            }
        }
    }
}

fn copy(bench: &Bench, shape: &Shape, route: Route) -> Result<Figures> {
    let place = shape.places(bench.session.world, Storage::COMPONENTS)[0];
    let from = End::new(bench, place, route == Route::Up, false)?;
    let to = End::new(
        bench,
        place,
        route == Route::Down,
        route == Route::Transposing,
    )?;
    let owned = Region::of_extent(place.extent).shrunk(&[[place.ghost; 2]; 3]);
    from.paint(bench, Salts::everywhere(1))?;
    let time = |warm_up, run: &dyn Fn() -> Result<()>| {
        let seconds = bench.timer.median(warm_up, run)?;
        to.paint(bench, Salts::everywhere(2))?;
        run()?;
        to.check(bench, Salts::ghosts_and_owned(2, 1))
            .map(|()| seconds)
    };
    let mut figures = Figures::new(bench.session.with_runtime(&bench.settings, |runtime| {
        // SAFETY: both ends outlive the runtime.
        time(WarmUp::LIBRARY, &|| unsafe {
            runtime.copy(&from.view(&place), &owned, &to.view(&place))
        })
    })?);
    if route != Route::Transposing {
        let rect_copies =
            || baseline::rect_copies(&bench.session.device.queue, &from, &to, &place, &owned);
        bench.baseline(&mut figures, "rect-copies", || {
            time(WarmUp::BRIEF, &rect_copies)
        })?;
    }
    let bytes = shape.owned_bytes();
    match route {
        Route::Up | Route::Down => baseline::link_limit(bench, &mut figures, bytes),
        _ => baseline::bandwidth_limit(bench, &mut figures, 2 * bytes),
    }?;
    Ok(figures)
}

/// Times a distribution that ends on the device, or a gathering that starts there.
fn global_mesh(bench: &Bench, shape: &Shape, gathers: bool) -> Result<Figures> {
    let (session, world) = (bench.session, bench.session.world);
    let period @ [nx, ny, nz] = shape.global_cells(world);
    let components = if world.is_root() {
        shape.variables as i64
    } else {
        0
    };
    let place = Place {
        extent: [nx, ny, nz, components],
        origin: [0; 4],
        period,
        ghost: 0,
        element_size: shape.element_size,
    };
    let mut mesh = Heap::new(place.bytes());
    let memory: HostMemory = mesh.memory;
    let mut figures = bench.on_grid(shape, Storage::COMPONENTS, |grid| {
        let mut run = || match gathers {
            true => grid.runtime.gather(0, mesh.bytes()),
            false => {
                grid.runtime.distribute(0, mesh.bytes())?;
                grid.declare(0, OCLRT_DEVICE, OCLRT_READ)?;
                grid.runtime.finish()
            }
        };
        let on_device_alone = || grid.declare(0, OCLRT_DEVICE, OCLRT_UPDATE);
        place.touch(memory);
        grid.paint(0, Salts::everywhere(1))?;
        let seconds = bench
            .timer
            .median_after(WarmUp::BRIEF, on_device_alone, &mut run)?;
        place.paint_host(memory, Salts::everywhere(2));
        grid.paint(0, Salts::everywhere(3))?;
        run()?;
        match gathers {
            true => session.check_host(&[(place, memory)], Salts::everywhere(3)),
            false => grid.check(0, Salts::ghosts_and_owned(3, 2)),
        }?;
        Ok(Figures::new(seconds))
    })?;
    baseline::link_limit(
        bench,
        &mut figures,
        shape.owned_bytes() * world.ranks() as usize,
    )?;
    Ok(figures)
}
