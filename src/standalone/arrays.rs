//! Giving variables their arrays, and trading those among them.

use super::Simulation;
use super::mesh::Registration;
use crate::Result;
use crate::device::{Buffer, HostAllocation};
use crate::error::ensure;
use crate::host::{Host, HostArray, HostMemory, Key};
use crate::store::View;

/// Where an array's memory comes from.
pub enum Storage {
    /// From the library: zeroed, and pinned where that helps.
    Allocated,
    /// The caller's. With `lifetime_known` it promises to keep the memory until the array has
    /// been unregistered or replaced.
    Host {
        memory: HostMemory,
        lifetime_known: bool,
    },
    /// A device buffer of the caller's, from a byte offset on.
    Device { buffer: Buffer, offset: u64 },
}

/// What a variable holds once it has been given another array.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Contents {
    /// What is in the new array. The old one is not touched under `copy`.
    New,
    /// What it held before. The old array is still alive.
    Kept,
}

impl Simulation {
    /// Gives `key` its first array. `allocated` has its padded extents, 0 where there is no padding.
    #[doc(hidden)]
    pub fn register(&mut self, key: Key, storage: Storage, allocated: [i64; 4]) -> Result<()> {
        ensure!(
            !self.mesh.is_registered(key),
            Invalid,
            "{} has an array already: rebind or unregister it",
            self.mesh.describe(key)
        );
        self.attach(key, storage, allocated, Contents::New)
    }

    /// Gives each of these arrays zeroed memory of the library's, or fails and gives none.
    pub fn allocate(&mut self, keys: &[Key]) -> Result<()> {
        for (done, key) in keys.iter().enumerate() {
            if let Err(error) = self.register(*key, Storage::Allocated, [0; 4]) {
                keys[..done].iter().try_for_each(|key| self.release(*key))?;
                return Err(error);
            }
        }
        Ok(())
    }

    /// Allocates every timelevel of a variable on every block of a level.
    pub fn allocate_all(&mut self, variable: u32, level: u32) -> Result<()> {
        let timelevels = 0..self.mesh.variable(variable)?.timelevels;
        let newest = self.mesh.on_each_block(Key {
            variable,
            level,
            ..Key::default()
        })?;
        let keys = newest
            .iter()
            .flat_map(|key| timelevels.clone().map(|timelevel| key.at(timelevel)));
        self.allocate(&keys.collect::<Vec<_>>())
    }

    /// Gives `key` another array.
    #[doc(hidden)]
    pub fn rebind(
        &mut self,
        key: Key,
        storage: Storage,
        allocated: [i64; 4],
        contents: Contents,
    ) -> Result<()> {
        self.check_changeable(key, "rebind an array")?;
        self.attach(key, storage, allocated, contents)
    }

    fn attach(
        &mut self,
        key: Key,
        storage: Storage,
        allocated: [i64; 4],
        contents: Contents,
    ) -> Result<()> {
        let layout = self.mesh.layout(key, allocated)?;
        let (element, name) = (
            self.mesh.variable(key.variable)?.element,
            self.mesh.name(key.variable),
        );
        let (memory, lifetime_known, allocation) = match storage {
            Storage::Allocated => {
                let allocation = HostAllocation::new(layout.span() as usize)
                    .map_err(|error| error.context(self.mesh.describe(key)))?;
                (allocation.memory(), true, Some(allocation))
            }
            Storage::Host {
                memory,
                lifetime_known,
            } => (
                self.usable_part(key, memory, layout.span(), contents)?,
                lifetime_known,
                None,
            ),
            Storage::Device { buffer, offset } => {
                ensure!(
                    contents == Contents::New,
                    Invalid,
                    "a buffer of the caller's always brings its own values"
                );
                ensure!(
                    offset % element.alignment() as u64 == 0,
                    Invalid,
                    "the offset {offset} does not suit elements of type {element:?}"
                );
                self.runtime.store.bind_buffer(
                    key,
                    &name,
                    View {
                        buffer: &buffer,
                        offset,
                        layout: &layout,
                        element,
                    },
                )?;
                self.mesh.replace(
                    key,
                    self.runtime.store.array(key).map(|&array| Registration {
                        array,
                        allocation: None,
                    }),
                );
                return Ok(());
            }
        };
        let array = HostArray {
            memory,
            layout,
            element,
            lifetime_known,
        };
        self.runtime.store.counters.set_cause("rebind");
        match contents {
            Contents::New => self.runtime.store.bind(key, &name, array)?,
            Contents::Kept => self.runtime.store.rebind(key, array)?,
        }
        self.mesh
            .replace(key, Some(Registration { array, allocation }));
        Ok(())
    }

    /// The first `bytes` of the caller's memory, once they are known to be fit for `key`.
    fn usable_part(
        &self,
        key: Key,
        memory: HostMemory,
        bytes: u64,
        contents: Contents,
    ) -> Result<HostMemory> {
        let (array, element) = (
            self.mesh.describe(key),
            self.mesh.variable(key.variable)?.element,
        );
        ensure!(
            memory.size() as u64 >= bytes,
            Invalid,
            "{array} needs {bytes} bytes, but its array has {}",
            memory.size()
        );
        let memory = memory.part(0, bytes as usize);
        ensure!(
            memory.addresses().start.is_multiple_of(element.alignment()),
            Invalid,
            "the address {:p} of {array} does not suit elements of type {element:?}",
            memory.as_ptr()
        );
        for other in self.mesh.arrays_at(memory.addresses()) {
            let is_replaced = other == key
                && contents == Contents::New
                && self.mesh.registration(key)?.allocation.is_none();
            ensure!(
                is_replaced,
                Invalid,
                "the array given for {array} overlaps that of {}: swap or cycle arrays that trade places, and unregister one that was freed",
                self.mesh.describe(other)
            );
        }
        Ok(memory)
    }

    /// Forgets an array, and frees it if it is the library's. Values that only the device holds are dropped.
    pub fn unregister(&mut self, key: Key) -> Result<()> {
        self.check_changeable(key, "unregister an array")?;
        self.release(key)
    }

    fn release(&mut self, key: Key) -> Result<()> {
        self.runtime.store.release(key)?;
        self.mesh.replace(key, None);
        Ok(())
    }

    /// Two arrays of one type and shape trade names, on host and device. No data moves.
    pub fn swap(&mut self, a: Key, b: Key) -> Result<()> {
        self.swap_in_turn(&[(a, b)])
    }

    /// As [`Self::swap`] on each block that has the array `a`. The keys' blocks are ignored.
    pub fn swap_on_all_blocks(&mut self, a: Key, b: Key) -> Result<()> {
        let firsts = self.mesh.arrays_of(a.variable, a.level, a.timelevel)?;
        let pairs = firsts.into_iter().map(|a| {
            (
                a,
                Key {
                    block: a.block,
                    ..b
                },
            )
        });
        self.swap_in_turn(&pairs.collect::<Vec<_>>())
    }

    fn swap_in_turn(&mut self, pairs: &[(Key, Key)]) -> Result<()> {
        pairs
            .iter()
            .try_for_each(|&(a, b)| self.check_swappable(a, b))?;
        for &(a, b) in pairs.iter().filter(|(a, b)| a != b) {
            self.runtime.store.swap(a, b);
            let was_a = self.mesh.replace(a, None);
            let was_b = self.mesh.replace(b, was_a);
            self.mesh.replace(a, was_b);
        }
        Ok(())
    }

    fn check_swappable(&self, a: Key, b: Key) -> Result<()> {
        let form = |key| -> Result<_> {
            self.check_changeable(key, "swap arrays")?;
            let variable = self.mesh.variable(key.variable)?;
            Ok((
                variable.element,
                self.mesh.points(key)?.extent(),
                variable.order,
            ))
        };
        let (first, second) = (form(a)?, form(b)?);
        ensure!(
            first == second,
            Invalid,
            "cannot swap {}, which is {first:?}, with {}, which is {second:?}",
            self.mesh.describe(a),
            self.mesh.describe(b)
        );
        Ok(())
    }

    /// On every block of a level, each array of the variable becomes one timelevel older, and
    /// the oldest becomes timelevel 0. No data moves.
    pub fn cycle(&mut self, variable: u32, level: u32) -> Result<()> {
        let (newest, timelevels) = (
            self.mesh.arrays_of(variable, level, 0)?,
            self.mesh.variable(variable)?.timelevels,
        );
        for key in &newest {
            (0..timelevels)
                .try_for_each(|timelevel| self.check_changeable(key.at(timelevel), "cycle"))?;
        }
        for key in newest {
            (1..timelevels)
                .rev()
                .try_for_each(|timelevel| self.swap(key.at(timelevel), key.at(timelevel - 1)))?;
        }
        Ok(())
    }

    fn check_changeable(&self, key: Key, change: &str) -> Result<()> {
        self.mesh.registration(key)?;
        self.exchanges.check_at_rest(key.level, Some(key), change)
    }
}
