//! `OpenCLRunTime_CallKernel` on Carpet's present component.

use super::Thorn;
use super::arrays::Local;
use super::catalogue::bare;
use super::check::Unwritten;
use super::declaration::{Effect, Uses};
use crate::Result;
use crate::config::MemoryModel;
use crate::error::error;
use crate::geometry::{Patch, Region, RegionSet};
use crate::host::{Host, HostArray, Key};
use crate::kernel::{Constant, Grid, GridKernel, KernelHost, Member, Variables};
use crate::store::{Access, Intent, Store};
use std::cell::RefCell;
use std::path::PathBuf;
use std::time::Instant;

/// The parameters that Kranc's thorns share from GenericFD. Cactus cannot tell at run time what
/// else a thorn shares.
const FROM_GENERIC_FD: [&str; 3] = [
    "assume_stress_energy_state",
    "assume_use_jacobian",
    "jacobian_group",
];

struct Call<'a> {
    local: &'a Local<'a>,
    /// The calling routine's clauses, if they say which arguments it writes.
    clauses: Option<&'a Uses>,
    output_folder: Option<PathBuf>,
    waits_later: bool,
    arguments: RefCell<Vec<u32>>,
    /// In checking mode.
    unwritten: Option<RefCell<Unwritten>>,
}

impl Host for Call<'_> {
    fn name(&self, variable: u32) -> String {
        self.local.name(variable)
    }

    fn keys(&self, variable: i32, level: i32, timelevel: i32) -> Result<Vec<Key>> {
        self.local.keys(variable, level, timelevel)
    }

    fn array(&self, key: Key) -> Result<HostArray> {
        self.local.array(key)
    }

    fn patch(&self, key: Key) -> Result<Patch> {
        self.local.patch(key)
    }
}

impl Call<'_> {
    /// The declared points, and those of the launch: Kranc declares some kernels that run
    /// everywhere as writing the interior.
    fn written(&self, key: Key, launch: &Region) -> RegionSet {
        let block = &self.local.block;
        let Some(clauses) = self.clauses else {
            return block.points().into();
        };
        let mut written = RegionSet::default();
        for each in clauses.get(&key.variable).into_iter().flatten() {
            if each.intent.writes() && each.covers(key.timelevel) {
                written.insert(*launch);
                written.insert_all(&block.area(each.area));
            }
        }
        written
    }
}

impl KernelHost for Call<'_> {
    fn grid(&self) -> Result<Grid> {
        let block = &self.local.block;
        Ok(Grid {
            cctk_time: block.time,
            cctk_delta_time: block.delta_time,
            cctk_origin_space: block.origin_space,
            cctk_delta_space: block.delta_space,
            delta_time: block.level_delta_time,
            origin_space: block.level_origin_space,
            delta_space: block.level_delta_space,
            cctk_iteration: self.local.position.iteration,
            cctk_gsh: block.gsh,
            cctk_lbnd: block.lbnd,
            cctk_lsh: block.lsh,
            cctk_ash: block.ash,
            cctk_nghostzones: block.ghosts,
            cctk_bbox: bytemuck::cast(block.is_outer),
        })
    }

    fn group(&self, name: &str) -> Result<Vec<Member>> {
        let Local {
            variables, flesh, ..
        } = self.local;
        let members = variables
            .group(name)
            .ok_or_else(|| error!(Invalid, "there is no group {name:?}"))?;
        let timelevels = flesh.timelevels(variables[members[0]].group);
        let member = |&index: &u32| Member {
            variable: index as i32,
            name: bare(&variables[index].name).to_owned(),
            timelevels,
        };
        Ok(members.iter().map(member).collect())
    }

    fn key(&self, variable: i32, timelevel: i32) -> Result<Key> {
        self.local.key(variable, timelevel)
    }

    fn parameter(&self, thorn: &str, name: &str) -> Option<Constant> {
        let Local {
            variables, flesh, ..
        } = self.local;
        if name == "stress_energy_state" {
            let &index = variables
                .find("TmunuBase::stress_energy_state")?
                .0
                .first()?;
            return flesh
                .flag(index, &variables[index])
                .map(|state| Constant::Integer(state.into()));
        }
        flesh.constant(
            if FROM_GENERIC_FD.contains(&name) {
                "GenericFD"
            } else {
                thorn
            },
            name,
        )
    }

    /// A kernel gets all of each argument, whatever READS says: what it lacks is rarely more
    /// than a shell, and a partial write must not lose the rest.
    fn accesses(&self, store: &mut Store, key: Key, launch: &Region) -> Result<Vec<Access>> {
        self.local.adopt(store, key)?;
        self.arguments.borrow_mut().push(key.variable);
        let regions = self.written(key, launch);
        if let Some(unwritten) = &self.unwritten {
            unwritten.borrow_mut().note(store, key, &regions)?;
        }
        Ok(vec![
            store.whole(key, Intent::Read)?,
            Access {
                key,
                regions,
                intent: Intent::Write,
            },
        ])
    }

    fn waits_later(&self) -> bool {
        self.waits_later
    }

    fn output_folder(&self) -> Option<PathBuf> {
        self.output_folder.clone()
    }
}

impl Thorn {
    /// Runs a kernel on the box `imin..imax` of the present component.
    pub fn call_kernel(
        &mut self,
        kernel: &mut GridKernel,
        variables: &Variables,
        bounds: [[i32; 3]; 2],
    ) -> Result<()> {
        let routine = self.routines.current().cloned();
        let name = routine
            .as_ref()
            .map_or("OpenCLRunTime_CallKernel", |routine| &routine.name);
        let has_writes = |uses: &&Uses| uses.values().flatten().any(|each| each.intent.writes());
        let tagged = routine
            .as_ref()
            .filter(|routine| routine.effect == Effect::Device);
        let clauses = tagged.map(|routine| &routine.clauses).filter(has_writes);
        let output_folder = self
            .output_folder()
            .filter(|_| self.runtime.comm.rank() == 0);
        let settings = self.runtime.settings.clone();
        // Kranc covers a boundary with up to 26 launches. A wait after each would let another
        // rank take the GPU in between, which costs more than the launch.
        let waits_later = tagged.is_some()
            && !settings.verbose
            && settings.memory_model != MemoryModel::AlwaysMapped;
        if self.running_kernel.as_deref() != Some(kernel.label()) {
            self.wait_for_kernel()?;
        }
        let arguments = self.on_component("OpenCLRunTime_CallKernel", |store, local| {
            let unwritten = settings.check_declarations.then(RefCell::default);
            let call = Call {
                local,
                clauses,
                output_folder,
                waits_later,
                arguments: RefCell::default(),
                unwritten,
            };
            store.counters.set_cause(name);
            kernel.call(&call, store, &settings, variables, bounds)?;
            call.unwritten.map_or(Ok(()), |unwritten| {
                unwritten.into_inner().check(store, name)
            })?;
            Ok(call.arguments.into_inner())
        })?;
        self.running_kernel = waits_later.then(|| kernel.label().to_owned());
        self.device_slots.variables.extend(arguments);
        self.serve_routine()
    }

    pub(super) fn wait_for_kernel(&mut self) -> Result<()> {
        let Some(label) = self.running_kernel.take() else {
            return Ok(());
        };
        let (store, start) = (&mut self.runtime.store, Instant::now());
        let finished = store.device.queue.finish();
        store.counters.add_wait(&label, start.elapsed());
        finished.map_err(|error| error.context(format_args!("the kernel {label}")))
    }
}
