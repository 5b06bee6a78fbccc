//! Giving variables their arrays, and declaring their uses.

use super::Simulation;
use super::mesh::Registration;
use crate::Result;
use crate::device::{Buffer, HostAllocation};
use crate::error::{ensure, error};
use crate::geometry::Region;
use crate::host::{Element, Host, HostArray, HostMemory, Key};
use crate::store::{Access, Intent, Side, View};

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
    pub fn register(&mut self, key: Key, storage: Storage, allocated: [i64; 4]) -> Result<()> {
        ensure!(
            !self.mesh.is_registered(key),
            Invalid,
            "{} has an array already: rebind or unregister it",
            self.mesh.describe(key)
        );
        self.attach(key, storage, allocated, Contents::New)
    }

    /// Allocates every timelevel of a variable on every block of a level.
    pub fn allocate_all(&mut self, variable: u32, level: u32) -> Result<()> {
        for block in 0..self.mesh.blocks(level)?.len() as u32 {
            for timelevel in 0..self.mesh.variable(variable)?.timelevels {
                self.register(
                    Key {
                        variable,
                        level,
                        block,
                        timelevel,
                    },
                    Storage::Allocated,
                    [0; 4],
                )?;
            }
        }
        Ok(())
    }

    /// Gives `key` another array.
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
        self.runtime.store.release(key)?;
        self.mesh.replace(key, None);
        Ok(())
    }

    /// Two arrays of one type and shape trade names, on host and device. No data moves.
    pub fn swap(&mut self, a: Key, b: Key) -> Result<()> {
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
        if a != b {
            self.runtime.store.swap(a, b);
            let was_a = self.mesh.replace(a, None);
            let was_b = self.mesh.replace(b, was_a);
            self.mesh.replace(a, was_b);
        }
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

    /// A checked access to a box of an array, or with `None` to all of it.
    pub(super) fn checked_access(
        &self,
        key: Key,
        intent: Intent,
        region: Option<Region>,
    ) -> Result<Access> {
        let layout = self.mesh.array(key)?.layout;
        let region = region.unwrap_or(layout.region());
        layout
            .check(&region)
            .map_err(|error| error.context(self.mesh.describe(key)))?;
        Ok(Access {
            key,
            regions: region.into(),
            intent,
        })
    }

    /// Declares that `side` is about to use a box of each array, or with `None` all of it, and
    /// moves there what it lacks. The declaration holds until the other side uses the array.
    pub fn access(
        &mut self,
        side: Side,
        intent: Intent,
        keys: &[Key],
        region: Option<Region>,
    ) -> Result<()> {
        let accesses: Vec<_> = keys
            .iter()
            .map(|key| self.checked_access(*key, intent, region))
            .collect::<Result<_>>()?;
        let store = &mut self.runtime.store;
        store.counters.set_cause(if side == Side::Host {
            "access on the host"
        } else {
            "access on the device"
        });
        store.access(side, &accesses)
    }

    /// An array's current values, x fastest unless its components come first.
    pub fn read<T: Element>(&mut self, key: Key) -> Result<&[T]> {
        Ok(self.allocated_slice(key, Intent::Read)?)
    }

    /// As [`Self::read`], for changing them.
    pub fn update<T: Element>(&mut self, key: Key) -> Result<&mut [T]> {
        self.allocated_slice(key, Intent::Update)
    }

    fn allocated_slice<T: Element>(&mut self, key: Key, intent: Intent) -> Result<&mut [T]> {
        let (element, array) = (self.mesh.array(key)?.element, self.mesh.describe(key));
        ensure!(
            element == T::TYPE,
            Invalid,
            "{array} has elements of type {element:?}, not {:?}",
            T::TYPE
        );
        let not_ours = || {
            error!(
                Invalid,
                "{array} is the caller's own, so the library lends no slice of it"
            )
        };
        self.mesh.allocation(key).ok_or_else(not_ours)?;
        self.access(Side::Host, intent, &[key], None)?;
        Ok(bytemuck::cast_slice_mut(
            self.mesh.allocation(key).ok_or_else(not_ours)?.bytes(),
        ))
    }
}
