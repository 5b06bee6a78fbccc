//! Touches the host's arrays where and when Carpet and MoL do, calling the hooks in their order.

use crate::world::{
    FLUID, Place, RHS, SCRATCH, SHAPE, TABLE, U, World, block_of, index, points, world,
};
use openclruntime::Result;
use openclruntime::cactus::{Flesh, Scheduled, Thorn};
use openclruntime::comm::Comm;
use openclruntime::geometry::Region;
use openclruntime::kernel::{GridKernel, Variables};
use openclruntime::store::{Entry, Side};
use std::collections::BTreeMap;

pub const COMPONENTS: i32 = 2;

const KERNEL: &str = "
LC_LOOP3(mix, i, j, k, imin[0], imin[1], imin[2], imax[0], imax[1], imax[2], 0, 0, 0) {
  to[CCTK_GFINDEX3D(cctkGH, i, j, k)] = gain * from[CCTK_GFINDEX3D(cctkGH, i - 2, j + 2, k - 2)]
                                        - 0.25 * from[CCTK_GFINDEX3D(cctkGH, i + 2, j - 2, k + 2)];
} LC_ENDLOOP3(mix);";

pub fn inner(depth: i64) -> Region {
    points().shrunk(&[[depth; 2]; 3])
}

/// A number that depends on every point of the boxes.
pub fn digest(place: Place, timelevel: usize, boxes: impl IntoIterator<Item = Region>) -> f64 {
    world(|world| {
        let (array, points) = (
            world.array(place, timelevel),
            boxes.into_iter().flat_map(|each| each.points()),
        );
        points
            .fold(0.0, |sum, point| {
                sum + array[index(point)] * (1 + index(point) % 7) as f64
            })
            .sin()
    })
}

pub fn fill(place: Place, timelevel: usize, boxes: impl IntoIterator<Item = Region>, value: f64) {
    world(|world| {
        let (array, points) = (
            world.array(place, timelevel),
            boxes.into_iter().flat_map(|each| each.points()),
        );
        points.for_each(|point| array[index(point)] = value + index(point) as f64 / 4096.0);
    });
}

pub fn here(variable: i32) -> Place {
    world(|world| world.here(variable))
}

pub fn routine(name: &str) -> Scheduled {
    let (thorn, name) = name.split_once("::").unwrap();
    Scheduled {
        thorn: thorn.into(),
        name: name.into(),
        ..Scheduled::default()
    }
}

pub struct Carpet {
    /// `None` in a host-only run.
    pub thorn: Option<Thorn>,
    /// All that output has seen.
    pub seen: Vec<f64>,
    identities: BTreeMap<String, usize>,
    kernel: GridKernel,
}

impl Carpet {
    pub fn start(levels: i32, has_device: bool, parameters: &[(&str, &str)]) -> Result<Self> {
        world(|world| {
            *world = World::default();
            (world.position.levels, world.position.is_prolongating) = (levels, 1);
            let defaults = [
                ("OpenCLRunTime::memory_model", "copy"),
                ("Boundary::register_flat", "yes"),
                ("Boundary::register_radiation", "yes"),
                ("Carpet::use_buffer_zones", "yes"),
                ("CarpetRegrid2::regrid_every", "-1"),
                ("MoL::ODE_Method", "rk4"),
                ("Wave::gain", "0.5"),
            ];
            defaults
                .iter()
                .chain(parameters)
                .for_each(|(name, value)| world.set(name, value));
            for (level, component) in
                (0..levels).flat_map(|level| (0..COMPONENTS).map(move |each| (level, each)))
            {
                for (variable, timelevels) in [(U, 3), (RHS, 1), (FLUID, 3)] {
                    world.resize((variable, level, component), timelevels);
                }
            }
        });
        // SAFETY: the callbacks use this thread's world, which outlives the thorn.
        let flesh = unsafe { Flesh::new(TABLE, std::ptr::null()) };
        let thorn = has_device
            .then(|| Thorn::start(flesh, Comm::serial()))
            .transpose()?;
        Ok(Self {
            thorn,
            seen: Vec::new(),
            identities: BTreeMap::new(),
            kernel: GridKernel::new("Wave", "mix", "", KERNEL),
        })
    }

    pub fn hook(&mut self, hook: impl FnOnce(&mut Thorn) -> Result<()>) -> Result<()> {
        self.thorn.as_mut().map_or(Ok(()), hook)
    }

    pub fn go_to(&mut self, level: i32) {
        world(|world| (world.position.level, world.position.component) = (level, -1));
    }

    /// Calls a routine once, in the present mode.
    pub fn call(
        &mut self,
        scheduled: &Scheduled,
        body: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let next = self.identities.len();
        let identity = *self
            .identities
            .entry(format!("{scheduled:?}"))
            .or_insert(next);
        self.hook(|thorn| thorn.enter(identity, || Ok(scheduled.clone())))?;
        body(self)?;
        self.hook(Thorn::leave)
    }

    /// Calls a routine on each component of the level, and then does its syncs.
    pub fn call_local(
        &mut self,
        scheduled: &Scheduled,
        body: impl Fn(&mut Self) -> Result<()>,
    ) -> Result<()> {
        for component in 0..COMPONENTS {
            world(|world| world.position.component = component);
            self.call(scheduled, &body)?;
        }
        world(|world| world.position.component = -1);
        scheduled
            .synced_groups
            .iter()
            .try_for_each(|&group| self.sync(group))
    }

    /// Calls one of the thorn's own routines.
    fn call_own(&mut self, name: &str, work: fn(&mut Thorn)) -> Result<()> {
        self.call(&routine(&format!("OpenCLRunTime::{name}")), |carpet| {
            carpet.thorn.iter_mut().for_each(work);
            Ok(())
        })
    }

    /// A stencil from one variable into the interior of another, on the device if there is one.
    pub fn stencil(&mut self, from: i32, to: i32) -> Result<()> {
        let Some(thorn) = &mut self.thorn else {
            world(|world| {
                let gain: f64 = world.parameters["Wave::gain"]
                    .to_str()
                    .unwrap()
                    .parse()
                    .unwrap();
                let source = world.array(world.here(from), 0).to_vec();
                for point @ [i, j, k, _] in inner(2).points() {
                    world.array(world.here(to), 0)[index(point)] = gain
                        * source[index([i - 2, j + 2, k - 2, 0])]
                        - 0.25 * source[index([i + 2, j - 2, k + 2, 0])];
                }
            });
            return Ok(());
        };
        let variables = Variables::Listed(vec![(from, 0, "from"), (to, 0, "to")]);
        thorn.call_kernel(
            &mut self.kernel,
            &variables,
            [[2; 3], SHAPE.map(|points| points - 2)],
        )
    }

    pub fn combine(
        &mut self,
        target: (i32, i32),
        scale: f64,
        sources: &[(i32, i32, f64)],
    ) -> Result<()> {
        if let Some(thorn) = &mut self.thorn {
            return thorn.combine(target, scale, sources);
        }
        world(|world| {
            for at in points().points().map(index) {
                let own = [(target.0, target.1, scale)];
                let terms = own.iter().filter(|_| scale != 0.0).chain(sources);
                let terms = terms.map(|&(variable, timelevel, factor)| {
                    factor * world.array(world.here(variable), timelevel as usize)[at]
                });
                world.array(world.here(target.0), target.1 as usize)[at] =
                    terms.reduce(|a, b| a + b).unwrap_or(0.0);
            }
        });
        Ok(())
    }

    pub fn report_modified(&mut self, variable: i32, level: i32) -> Result<()> {
        self.hook(|thorn| {
            thorn.overwritten(
                Side::Host,
                &[Entry {
                    variable,
                    level,
                    timelevel: 0,
                }],
            )
        })
    }

    /// Prolongates without warning, and then exchanges ghosts.
    pub fn sync(&mut self, variable: i32) -> Result<()> {
        let position = world(|world| world.position);
        let level = position.level;
        if level > 0 && position.is_prolongating != 0 {
            for component in (0..COMPONENTS).filter(|_| variable != RHS) {
                let coarse = (0..3).map(|timelevel| {
                    digest((variable, level - 1, component), timelevel, [points()])
                });
                // Only some faces are refinement boundaries.
                let buffers = points().minus(&points().shrunk(&[[4, 0], [0, 4], [0, 0]]));
                fill((variable, level, component), 0, buffers, coarse.sum());
            }
            self.report_modified(variable, level)?;
        }
        self.hook(|thorn| thorn.pre_sync(&[variable]))?;
        for component in 0..COMPONENTS {
            let (other, facing) = (1 - component, |side, lo, hi| match side {
                0 => points().with_axis(2, 12 - hi, 12 - lo),
                _ => points().with_axis(2, lo, hi),
            });
            let sent = digest(
                (variable, level, other),
                0,
                [facing(other, 2, 4).intersection(&block_of(level, other).patch().owned())],
            );
            fill(
                (variable, level, component),
                0,
                [facing(component, 0, 2)],
                sent,
            );
        }
        self.thorn.iter_mut().for_each(Thorn::post_sync);
        Ok(())
    }

    pub fn restrict(&mut self, coarse: i32) -> Result<()> {
        self.go_to(coarse);
        for variable in [U, FLUID] {
            for component in 0..COMPONENTS {
                let fine = digest((variable, coarse + 1, component), 0, [points()]);
                fill((variable, coarse, component), 0, [inner(4)], fine);
            }
            self.report_modified(variable, coarse)?;
        }
        Ok(())
    }

    /// Starts an iteration. If a regrid is due, every array moves.
    pub fn advance(&mut self, is_regrid_due: bool) -> Result<()> {
        world(|world| world.position.iteration += 1);
        self.go_to(0);
        self.call_own("PreRegrid", Thorn::regrid_ahead)?;
        let steer = routine("Time::Steer");
        self.call(&steer, |_| {
            world(|world| {
                world.set(
                    "CarpetRegrid2::regrid_every",
                    if is_regrid_due { "1" } else { "-1" },
                )
            });
            Ok(())
        })?;
        if is_regrid_due {
            world(|world| {
                world.arrays = world.arrays.clone();
                world.position.regrid_epoch += 1;
            });
        }
        Ok(())
    }

    pub fn cycle(&mut self, level: i32) -> Result<()> {
        self.go_to(level);
        world(|world| {
            let arrays = world
                .arrays
                .iter_mut()
                .filter(|(place, _)| place.1 == level && place.0 != SCRATCH);
            arrays.for_each(|(_, timelevels)| timelevels.rotate_right(1));
        });
        self.hook(Thorn::cycled)?;
        if world(|world| {
            world
                .parameters
                .contains_key("Carpet::poison_new_timelevels")
        }) {
            (0..COMPONENTS).for_each(|component| fill((U, level, component), 0, [points()], 99.0));
        }
        Ok(())
    }

    fn resize_scratch(&mut self, timelevels: usize) {
        world(|world| {
            (0..COMPONENTS)
                .for_each(|each| world.resize((SCRATCH, world.position.level, each), timelevels))
        });
    }

    /// A two-stage step of MoL. `after_rhs` and `after_sync` stand for other thorns' routines.
    pub fn mol_step(
        &mut self,
        after_rhs: &dyn Fn(&mut Self) -> Result<()>,
        after_sync: &dyn Fn(&mut Self) -> Result<()>,
    ) -> Result<()> {
        self.call_own("BeginStep", Thorn::begin_step)?;
        self.resize_scratch(2);
        self.call_local(&routine("MoL::MoL_InitialCopy"), |carpet| {
            for (slot, variable) in (0..).zip([U, FLUID]) {
                carpet.combine((variable, 0), 0.0, &[(variable, 1, 1.0)])?;
                carpet.combine((SCRATCH, slot), 0.0, &[])?;
            }
            carpet.combine((RHS, 0), 0.0, &[])
        })?;
        let rhs = Scheduled {
            on_device: Some(true),
            writes: vec!["Wave::rhs(interior)".into()],
            ..routine("Wave::RHS")
        };
        for is_last in [false, true] {
            self.call_local(&rhs, |carpet| carpet.stencil(U, RHS))?;
            after_rhs(self)?;
            self.call_local(&routine("MoL::MoL_Add"), |carpet| {
                carpet.combine((SCRATCH, 0), 1.0, &[(U, 0, 1.0 / 3.0)])?;
                carpet.combine(
                    (U, 0),
                    0.5,
                    &[(U, 1, 0.25), (RHS, 0, 0.1), (SCRATCH, 0, 0.2)],
                )?;
                carpet.combine((FLUID, 0), 0.5, &[(FLUID, 2, 0.3), (SCRATCH, 1, 1.0)])
            })?;
            world(|world| world.position.is_prolongating = is_last.into());
            self.call(
                &Scheduled {
                    synced_groups: vec![U],
                    ..routine("Wave::Wave_SelectBoundConds")
                },
                |_| Ok(()),
            )?;
            self.sync(U)?;
            after_sync(self)?;
        }
        self.hook(|thorn| thorn.storage_shrinks(SCRATCH, 0))?;
        self.resize_scratch(0);
        self.call_own("EndStep", Thorn::end_step)
    }

    /// Reads a variable on every level, as one of Carpet's writers does.
    pub fn write_out(&mut self, variable: i32, timelevels: usize) -> Result<()> {
        self.hook(|thorn| {
            if thorn.is_watching_queries() {
                thorn.storage_queried(variable)
            } else {
                Ok(())
            }
        })?;
        self.look_at(variable, timelevels);
        Ok(())
    }

    pub fn look_at(&mut self, variable: i32, timelevels: usize) {
        let places: Vec<_> = world(|world| {
            world
                .arrays
                .keys()
                .copied()
                .filter(|place| place.0 == variable)
                .collect()
        });
        for place in places {
            self.seen
                .extend((0..timelevels).map(|timelevel| digest(place, timelevel, [points()])));
        }
    }

    pub fn output(&mut self, variable: i32) -> Result<()> {
        self.thorn.iter_mut().for_each(Thorn::begin_output);
        self.hook(|thorn| thorn.output_method("IOASCII", None))?;
        self.write_out(variable, 1)?;
        self.thorn.iter_mut().for_each(Thorn::end_output);
        Ok(())
    }

    pub fn checkpoint(&mut self) -> Result<()> {
        self.go_to(-1);
        let checkpoint = routine("CarpetIOHDF5::CarpetIOHDF5_EvolutionCheckpoint");
        self.call(&checkpoint, |carpet| {
            [U, FLUID]
                .iter()
                .try_for_each(|&each| carpet.write_out(each, 3))
        })
    }
}
