//! `OpenCLRunTime_CallKernel` on the selected block, for kernels written for Cactus.

use super::{Mesh, Simulation};
use crate::Result;
use crate::config::{ParameterFile, Value};
use crate::error::{ensure, error};
use crate::geometry::{Patch, Region};
use crate::host::{Host, HostArray, Key};
use crate::kernel::{Constant, Grid, GridKernel, KernelHost, Member, Variables};
use crate::store::{Access, Intent, Store};
use std::array::from_fn;
use std::path::PathBuf;

struct Call<'a> {
    mesh: &'a Mesh,
    parameters: &'a ParameterFile,
    variables: &'a Variables<'a>,
    level: u32,
    block: u32,
    rank: u32,
}

impl Simulation {
    /// Runs `kernel` on a box of the selected block, or of the only one, and waits. Nothing is
    /// declared, so each array that it names is made current on the device and taken as written.
    #[doc(hidden)]
    pub fn call_kernel(
        &mut self,
        kernel: &mut GridKernel,
        variables: &Variables,
        bounds: [[i32; 3]; 2],
    ) -> Result<()> {
        let (level, block) = self.mesh.current_block()?;
        let (mesh, parameters, rank) = (&self.mesh, &self.parameters, self.runtime.comm.rank());
        let host = Call {
            mesh,
            parameters,
            variables,
            level,
            block,
            rank,
        };
        let store = &mut self.runtime.store;
        store.counters.set_cause(kernel.label());
        kernel.call(&host, store, &self.runtime.settings, variables, bounds)?;
        self.move_messages_on()
    }
}

impl Mesh {
    pub(crate) fn current_block(&self) -> Result<(u32, u32)> {
        if let Some(selected) = self.selected {
            return Ok(selected);
        }
        let count: usize = self.levels.values().map(|level| level.blocks.len()).sum();
        ensure!(
            count == 1,
            Invalid,
            "a kernel runs on one block, but this rank has {count} and none is selected"
        );
        let level = self
            .levels
            .iter()
            .find(|(_, level)| !level.blocks.is_empty());
        Ok((*level.expect("there is a block").0, 0))
    }
}

impl Call<'_> {
    /// The padded shape of the first argument, which the others must share.
    fn allocated(&self, size: [i64; 3]) -> [i64; 3] {
        let first = match self.variables {
            Variables::Listed(listed) => listed.first().map(|each| (each.0, each.1)),
            Variables::Groups(groups) => {
                let members = groups.first().and_then(|name| self.group(name).ok());
                members.map(|members| (members[0].variable, 0))
            }
        };
        let array = first.and_then(|(variable, at)| self.array(self.key(variable, at).ok()?).ok());
        array.map_or(size, |array| {
            let [x, y, z, _] = array.layout.strides();
            [y / x, z / y, size[2]]
        })
    }
}

fn narrow(what: &str, values: [i64; 3]) -> Result<[i32; 3]> {
    let fits = values.iter().all(|value| i32::try_from(*value).is_ok());
    ensure!(
        fits,
        Unsupported,
        "{what} {values:?} does not fit the int of a kernel's cctkGH"
    );
    Ok(values.map(|value| value as i32))
}

impl Host for Call<'_> {
    fn name(&self, variable: u32) -> String {
        self.mesh.name(variable)
    }

    fn keys(&self, variable: i32, level: i32, timelevel: i32) -> Result<Vec<Key>> {
        self.mesh.keys(variable, level, timelevel)
    }

    fn array(&self, key: Key) -> Result<HostArray> {
        self.mesh.array(key)
    }

    fn patch(&self, key: Key) -> Result<Patch> {
        self.mesh.patch(key)
    }
}

impl KernelHost for Call<'_> {
    fn grid(&self) -> Result<Grid> {
        let (block, time) = (self.mesh.block(self.level, self.block)?, self.mesh.time);
        let coordinates = self.mesh.coordinates(self.level)?;
        Ok(Grid {
            cctk_time: time.time,
            cctk_delta_time: time.step,
            cctk_origin_space: coordinates.origin,
            cctk_delta_space: coordinates.spacing,
            delta_time: time.step,
            origin_space: coordinates.origin,
            delta_space: coordinates.spacing,
            cctk_iteration: narrow("the iteration", [time.iteration; 3])?[0],
            cctk_gsh: narrow("the global size", coordinates.global_size)?,
            cctk_lbnd: narrow("the block's offset", block.offset)?,
            cctk_lsh: narrow("the block's size", block.size)?,
            cctk_ash: narrow("the padded size", self.allocated(block.size))?,
            cctk_nghostzones: narrow("the ghost width", block.ghost.map(|[lo, hi]| lo.max(hi)))?,
            cctk_bbox: from_fn(|face| (!block.open[face / 2][face % 2]).into()),
        })
    }

    fn group(&self, name: &str) -> Result<Vec<Member>> {
        let bare = name.rsplit("::").next().unwrap_or(name);
        let found = self
            .mesh
            .find_variable(name)
            .or_else(|| self.mesh.find_variable(bare));
        let variable = found.ok_or_else(|| {
            error!(
                Invalid,
                "there is no variable {name:?}; outside Cactus, a group is one variable"
            )
        })?;
        let timelevels = self.mesh.variable(variable)?.timelevels;
        Ok(vec![Member {
            variable: variable as i32,
            name: bare.into(),
            timelevels,
        }])
    }

    fn key(&self, variable: i32, timelevel: i32) -> Result<Key> {
        let (variable, timelevel) = (variable as u32, timelevel as u32);
        let key = Key {
            variable,
            level: self.level,
            block: self.block,
            timelevel,
        };
        self.mesh.registration(key).map(|_| key)
    }

    /// Nothing declares a type here, so a parameter has that of its value as written.
    fn parameter(&self, thorn: &str, name: &str) -> Option<Constant> {
        Some(
            match self.parameters.value(&format!("{thorn}::{name}")).ok()?? {
                Value::Integer(value) => Constant::Integer(value),
                Value::Boolean(value) => Constant::Integer(value.into()),
                Value::Real(value) => Constant::Real(value),
                Value::Text(text) => Constant::Text(text),
            },
        )
    }

    fn accesses(&self, store: &mut Store, key: Key, _: &Region) -> Result<Vec<Access>> {
        Ok(vec![store.whole(key, Intent::Update)?])
    }

    fn output_folder(&self) -> Option<PathBuf> {
        let folder = self.parameters.string("IO::out_dir").ok()?;
        folder.filter(|_| self.rank == 0).map(PathBuf::from)
    }
}
