//! Every array's buffer, and which of its boxes are current on each side.

mod access;
mod entry_points;
mod eviction;
mod placement;
mod pools;
mod slot;
mod timelevels;

pub use access::{Access, Intent};
pub use entry_points::{Entry, EntryPoint};

use crate::Result;
use crate::config::{MemoryModel, Settings};
use crate::device::{Buffer, Device};
use crate::error::{ensure, error};
use crate::geometry::{BoxCopy, Layout, RegionSet};
use crate::host::{ElementType, Host, HostArray, HostMemory, Key};
use crate::trace::{Counters, Traffic};
use crate::transfer::{Batch, Engine, Memory};
use pools::Pools;
use rustc_hash::FxHashMap;
use slot::{Backing, Slot};
use std::sync::Arc;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Side {
    Host,
    Device,
}

impl Side {
    #[must_use]
    pub fn other(self) -> Self {
        match self {
            Self::Host => Self::Device,
            Self::Device => Self::Host,
        }
    }

    /// The traffic of `bytes` coming to this side.
    pub fn receiving(self, bytes: u64) -> Traffic {
        let [to_host, to_device] =
            [Self::Host, Self::Device].map(|side| u64::from(side == self) * bytes);
        Traffic {
            to_device,
            to_host,
            ..Traffic::default()
        }
    }
}

/// Where an array lies on the device. It has the host's layout, padding included.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct View<'a> {
    pub buffer: &'a Buffer,
    /// In bytes.
    pub offset: u64,
    pub layout: &'a Layout,
    pub element: ElementType,
}

pub struct Store {
    pub device: Arc<Device>,
    pub engine: Engine,
    pub counters: Counters,
    slots: Slots,
    pools: Pools,
    model: MemoryModel,
    pins_arrays: bool,
    /// Counts the calls that use the device, so that the longest idle array can be found.
    clock: u64,
}

#[derive(Default)]
struct Slots(FxHashMap<Key, Slot>);

impl Slots {
    fn get(&self, key: Key) -> Result<&Slot> {
        self.0.get(&key).ok_or_else(|| unbound(key))
    }

    fn get_mut(&mut self, key: Key) -> Result<&mut Slot> {
        self.0.get_mut(&key).ok_or_else(|| unbound(key))
    }

    /// Two different arrays, as far as they are known.
    fn pair(&mut self, a: Key, b: Key) -> [Option<&mut Slot>; 2] {
        if a == b {
            [None, None]
        } else {
            self.0.get_disjoint_mut([&a, &b])
        }
    }
}

fn unbound(key: Key) -> crate::Error {
    error!(Invalid, "variable {} has no array for {key}", key.variable)
}

fn absent(slot: &Slot, key: Key) -> crate::Error {
    error!(Internal, "{} is not on the device", slot.describe(key))
}

impl Store {
    pub fn new(device: Arc<Device>, settings: &Settings, host_threads: usize) -> Result<Self> {
        let model = settings.memory_model;
        ensure!(
            model != MemoryModel::AlwaysMapped || device.shares_arrays()?,
            Unsupported,
            "memory_model = \"always-mapped\" needs a device that shares the host's arrays, and {} does not; use \"copy\" or \"auto\"",
            device.info
        );
        Ok(Self {
            engine: Engine::new(device.clone(), settings, host_threads)?,
            pools: Pools::new(device.clone(), settings.device_memory_limit),
            device,
            counters: Counters::default(),
            slots: Slots::default(),
            model,
            pins_arrays: settings.pin_host_arrays,
            clock: 0,
        })
    }

    /// Makes `array` the one for `key`, current on the host. What `key` had before is dropped.
    pub fn bind(&mut self, key: Key, name: &str, array: HostArray) -> Result<()> {
        ensure!(
            array.layout.span() <= array.memory.size() as u64,
            Invalid,
            "{name} needs {} bytes, but its array has {}",
            array.layout.span(),
            array.memory.size()
        );
        self.release(key)?;
        self.slots.0.insert(key, Slot::new(name.into(), array));
        Ok(())
    }

    /// Makes a buffer of the caller's the one for `key`, current on the device.
    pub fn bind_buffer(&mut self, key: Key, name: &str, view: View) -> Result<()> {
        let View {
            buffer,
            offset,
            layout,
            element,
        } = view;
        ensure!(
            offset
                .checked_add(layout.span())
                .is_some_and(|end| end <= buffer.size()),
            Invalid,
            "{name} needs {} bytes from offset {offset}, but the buffer has {}",
            layout.span(),
            buffer.size()
        );
        self.release(key)?;
        let array = HostArray {
            memory: HostMemory::EMPTY,
            layout: *layout,
            element,
            lifetime_known: false,
        };
        let mut slot = Slot::new(name.into(), array);
        slot.backing = Some(Backing::Foreign {
            buffer: buffer.clone(),
            offset,
        });
        slot.current.reverse();
        self.slots.0.insert(key, slot);
        Ok(())
    }

    /// Moves `key`'s values to another array of the same shape. The old one is still alive.
    pub fn rebind(&mut self, key: Key, array: HostArray) -> Result<()> {
        self.prepare(Side::Host, &[self.whole(key, Intent::Read)?])?;
        let old = self.slots.get(key)?;
        let (name, defined) = (old.name.clone(), old.defined());
        let new = Slot::new(name.clone(), array);
        let copy = BoxCopy::new(
            &old.array.layout,
            &array.layout.region(),
            &array.layout,
            [0; 4],
        );
        self.engine
            .run(&Batch::of(&old.host_memory(), &new.host_memory(), copy))?;
        self.bind(key, &name, array)?;
        self.slots.get_mut(key)?.current[Side::Host as usize] = defined;
        Ok(())
    }

    /// Brings `key` up to date with the host's pointer. An array that was another timelevel's
    /// keeps its buffer; one never seen before is taken to hold the current values.
    pub fn follow(&mut self, host: &dyn Host, key: Key) -> Result<()> {
        let array = host.array(key)?;
        let holds_it = |key: &Key| self.array(*key) == Some(&array);
        if holds_it(&key) {
            return Ok(());
        }
        let timelevels = (0..).map(|timelevel| key.at(timelevel));
        let mut known = timelevels.take_while(|other| self.contains(*other) || *other <= key);
        match known.find(holds_it) {
            Some(other) => self.swap(key, other),
            None => self.bind(key, &host.name(key.variable), array)?,
        }
        Ok(())
    }

    /// Forgets `key`, if it is known, with whatever only the device held.
    pub fn release(&mut self, key: Key) -> Result<()> {
        if self.contains(key) {
            self.unplace(key)?;
            self.slots.0.remove(&key);
        }
        Ok(())
    }

    pub fn contains(&self, key: Key) -> bool {
        self.slots.0.contains_key(&key)
    }

    /// In no particular order.
    pub fn keys(&self) -> impl Iterator<Item = Key> {
        self.slots.0.keys().copied()
    }

    pub fn array(&self, key: Key) -> Option<&HostArray> {
        self.slots.0.get(&key).map(|slot| &slot.array)
    }

    /// As [`Self::array`], with an error for an unknown key.
    pub fn bound(&self, key: Key) -> Result<&HostArray> {
        Ok(&self.slots.get(key)?.array)
    }

    /// The array in words, for messages.
    pub fn describe(&self, key: Key) -> String {
        self.slots
            .get(key)
            .map_or_else(|error| error.message, |slot| slot.describe(key))
    }

    /// The name of the array's variable.
    pub fn name(&self, key: Key) -> Result<&Arc<str>> {
        Ok(&self.slots.get(key)?.name)
    }

    pub fn current(&self, side: Side, key: Key) -> Result<&RegionSet> {
        Ok(&self.slots.get(key)?.current[side as usize])
    }

    /// The memory, byte offset and layout of an array that has been prepared on `side`.
    pub fn locate(&self, side: Side, key: Key) -> Result<(Memory, i64, Layout)> {
        let slot = self.slots.get(key)?;
        let (memory, offset) = match (side, &slot.backing) {
            (Side::Host, _) => (slot.host_memory(), 0),
            (Side::Device, Some(backing)) => backing.place(),
            (Side::Device, None) => return Err(absent(slot, key)),
        };
        Ok((memory, offset, slot.array.layout))
    }

    /// The array's place on the device, once it has been prepared there. It holds until the
    /// array is released, rebound, swapped or cycled, or evicted by a later call.
    pub fn view(&self, key: Key) -> Result<View<'_>> {
        let slot = self.slots.get(key)?;
        slot.view().ok_or_else(|| absent(slot, key))
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        for key in self.keys().collect::<Vec<_>>() {
            let _ = self.release(key);
        }
        let _ = self.device.queue.finish();
    }
}
