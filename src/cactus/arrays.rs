//! Finds Carpet's arrays, and picks among those that the store holds.

use super::Thorn;
use super::catalogue::Catalogue;
use super::flesh::Flesh;
use super::table::{Block, Position};
use crate::Result;
use crate::error::{ensure, error};
use crate::geometry::{ComponentOrder, Layout, Patch, RegionSet};
use crate::host::{ElementType, Host, HostArray, Key};
use crate::store::{Access, Entry, EntryPoint, Intent, Side, Store};

impl Position {
    pub fn level(&self) -> Option<u32> {
        self.level.try_into().ok()
    }

    pub fn is_local(&self) -> bool {
        self.component >= 0
    }

    /// Whether the array lies on the present component, or anywhere outside local mode.
    pub(super) fn reaches(&self, key: Key) -> bool {
        !self.is_local() || (key.level, key.block) == (self.level as u32, self.component as u32)
    }
}

/// The component that Carpet is on.
pub(super) struct Local<'a> {
    pub flesh: &'a Flesh,
    pub variables: &'a Catalogue,
    pub position: Position,
    pub block: Block,
}

impl Local<'_> {
    pub fn key(&self, variable: i32, timelevel: i32) -> Result<Key> {
        let key = self.keys(variable, self.position.level, timelevel)?.pop();
        key.ok_or_else(|| {
            error!(
                Invalid,
                "{} is not a grid function",
                self.name(variable as u32)
            )
        })
    }

    /// Makes the store hold the array.
    pub fn adopt(&self, store: &mut Store, key: Key) -> Result<()> {
        let array = self.array(key)?;
        let Some(held) = store.array(key) else {
            return store.bind(key, &self.name(key.variable), array);
        };
        ensure!(
            *held == array,
            Unsupported,
            "the driver moved {} without notice",
            store.describe(key)
        );
        Ok(())
    }
}

impl Host for Local<'_> {
    fn name(&self, variable: u32) -> String {
        self.variables[variable].name.clone()
    }

    fn keys(&self, variable: i32, level: i32, timelevel: i32) -> Result<Vec<Key>> {
        let index = self.variables.checked(variable)?;
        let (variable, here) = (&self.variables[index], self.position.level);
        // No kernel can take a scalar or a grid array, so those stay on the host.
        if !variable.is_grid_function {
            return Ok(Vec::new());
        }
        let name = &variable.name;
        ensure!(
            level == here,
            Invalid,
            "{name} is wanted on level {level}, but Carpet is on level {here}"
        );
        ensure!(
            timelevel >= 0,
            Invalid,
            "{name} has no timelevel {timelevel}"
        );
        Ok(vec![Key {
            variable: index,
            level: level as u32,
            block: self.position.component as u32,
            timelevel: timelevel as u32,
        }])
    }

    fn array(&self, key: Key) -> Result<HostArray> {
        let variable = &self.variables[key.variable];
        let memory = self
            .flesh
            .data(key.variable, variable, key.timelevel)
            .ok_or_else(|| {
                error!(
                    Invalid,
                    "{} has no storage for timelevel {}", variable.name, key.timelevel
                )
            })?;
        let shape = |[x, y, z]: [i32; 3]| [x, y, z, 1].map(i64::from);
        let (size, order) = (variable.element_size, ComponentOrder::Last);
        Ok(HostArray {
            memory,
            layout: Layout::padded(size, shape(self.block.lsh), shape(self.block.ash), order)?,
            element: match variable.reals_per_element {
                1 => ElementType::F64,
                _ => ElementType::Opaque(size as u32),
            },
            lifetime_known: true,
        })
    }

    fn patch(&self, _: Key) -> Result<Patch> {
        Ok(self.block.patch())
    }
}

impl Thorn {
    /// Runs `work` on the present component, whose arrays the store may then hold.
    pub(super) fn on_component<T>(
        &mut self,
        caller: &str,
        work: impl FnOnce(&mut Store, &Local) -> Result<T>,
    ) -> Result<T> {
        let position = self.position()?;
        ensure!(
            position.is_local(),
            Invalid,
            "{caller} must be called in local mode"
        );
        let (flesh, variables, block) = (&self.flesh, &self.variables, self.flesh.block());
        self.blocks
            .insert((position.level as u32, position.component as u32), block);
        self.driver.note_device_use(&position);
        self.snapshots.is_outdated = true;
        work(
            &mut self.runtime.store,
            &Local {
                flesh,
                variables,
                position,
                block,
            },
        )
    }

    /// One of the seven entry points, called by a thorn.
    pub fn entry_point(&mut self, entry_point: EntryPoint, list: &[Entry]) -> Result<bool> {
        if list.is_empty() {
            return Ok(false);
        }
        let call = |store: &mut Store, local: &Local| store.call(local, entry_point, list);
        self.on_component(entry_point.name(), call)
    }

    /// An access to each held array for which `part` gives points.
    pub(super) fn held(
        &self,
        intent: Intent,
        part: impl Fn(Key, &Block) -> Option<RegionSet>,
    ) -> Vec<Access> {
        let access = |key: Key| {
            let regions = part(key, &self.blocks[&(key.level, key.block)])?;
            (!regions.is_empty()).then_some(Access {
                key,
                regions,
                intent,
            })
        };
        self.runtime.store.keys().filter_map(access).collect()
    }

    /// An access to all of each held array that is `wanted`.
    pub(super) fn held_whole(&self, intent: Intent, wanted: impl Fn(Key) -> bool) -> Vec<Access> {
        self.held(intent, |key, block| {
            wanted(key).then(|| block.points().into())
        })
    }

    pub(super) fn give_host(&mut self, cause: &str, accesses: &[Access]) -> Result<()> {
        if accesses.is_empty() {
            return Ok(());
        }
        self.runtime.store.counters.set_cause(cause);
        self.runtime.store.access(Side::Host, accesses)
    }
}
