//! The built-in host's tables: levels, blocks, variables and the arrays that hold them.

use crate::Result;
use crate::device::HostAllocation;
use crate::error::{ensure, error};
use crate::exchange::Decomposition;
use crate::geometry::{Centring, ComponentOrder, Faces, Layout, Patch, Region};
use crate::host::{ElementType, Host, HostArray, Key};
use rustc_hash::FxHashMap;
use std::array::from_fn;
use std::collections::BTreeMap;
use std::ops::Range;

/// The arrays of one block, for a cell-centred variable.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct BlockShape {
    /// Points on each axis, ghosts included.
    pub size: [i64; 3],
    pub ghost: Faces<i64>,
    /// Whether a neighbour fills that face's ghosts.
    pub open: Faces<bool>,
    /// The global index of the array's first point, which may be a ghost.
    pub offset: [i64; 3],
}

/// Where a level's points lie. Only `OpenCLRunTime_CallKernel` uses it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Coordinates {
    pub global_size: [i64; 3],
    pub origin: [f64; 3],
    pub spacing: [f64; 3],
}

/// What `OpenCLRunTime_CallKernel` tells its kernels of the time.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Time {
    pub iteration: i64,
    pub time: f64,
    pub step: f64,
}

#[derive(Clone, Debug)]
pub struct Variable {
    pub name: String,
    pub element: ElementType,
    pub components: i64,
    pub order: ComponentOrder,
    pub centring: Centring,
    pub timelevels: u32,
}

impl Variable {
    /// A cell-centred scalar with one timelevel.
    pub fn new(name: &str, element: ElementType) -> Self {
        Self {
            name: name.to_owned(),
            element,
            components: 1,
            order: ComponentOrder::Last,
            centring: [false; 3],
            timelevels: 1,
        }
    }
}

#[derive(Default)]
pub(super) struct Level {
    pub blocks: Vec<BlockShape>,
    pub coordinates: Coordinates,
    /// `None` where the caller describes its blocks one by one.
    pub decomposition: Option<Decomposition>,
    /// By block, where the caller has chosen them.
    pub lower_bounds: BTreeMap<u32, [i64; 3]>,
}

pub(super) struct Registration {
    pub array: HostArray,
    /// The memory, if it is ours.
    pub allocation: Option<HostAllocation>,
}

#[derive(Default)]
pub struct Mesh {
    pub time: Time,
    /// The block that the `OpenCLRunTime_*` functions work on; `None` for all.
    pub selected: Option<(u32, u32)>,
    /// By variable, where the caller has chosen its index for the first.
    pub(crate) first_components: BTreeMap<u32, i64>,
    pub(super) levels: BTreeMap<u32, Level>,
    pub(super) variables: Vec<Variable>,
    pub(super) generations: u64,
    arrays: FxHashMap<Key, Registration>,
    /// Each array that has host memory, by its first address.
    by_address: BTreeMap<usize, Key>,
}

const MAX_TIMELEVELS: u32 = 1024;

impl Mesh {
    /// Returns the variable's number; they count from 0.
    pub fn add_variable(&mut self, variable: Variable) -> Result<u32> {
        let Variable {
            name,
            components,
            timelevels,
            element,
            ..
        } = &variable;
        ensure!(!name.is_empty(), Invalid, "a variable needs a name");
        ensure!(
            self.find_variable(name).is_none(),
            Invalid,
            "there is a variable {name:?} already"
        );
        ensure!(
            *components > 0 && element.size() > 0 && (1..=MAX_TIMELEVELS).contains(timelevels),
            Invalid,
            "{name:?} cannot have {components} components of {} bytes and {timelevels} timelevels (at most {MAX_TIMELEVELS})",
            element.size()
        );
        self.variables.push(variable);
        Ok(self.variables.len() as u32 - 1)
    }

    pub fn find_variable(&self, name: &str) -> Option<u32> {
        self.variables
            .iter()
            .position(|variable| variable.name == name)
            .map(|at| at as u32)
    }

    pub fn variable(&self, number: u32) -> Result<&Variable> {
        let count = self.variables.len();
        self.variables.get(number as usize).ok_or_else(|| {
            error!(
                Invalid,
                "unknown variable {}: there are {count}, numbered from 0", number as i32
            )
        })
    }

    /// The variable, once it is known to have this timelevel.
    pub(super) fn variable_at(&self, number: u32, timelevel: u32) -> Result<&Variable> {
        let variable @ Variable {
            name, timelevels, ..
        } = self.variable(number)?;
        ensure!(
            timelevel < *timelevels,
            Invalid,
            "variable {name:?} has no timelevel {}: it has {timelevels}, numbered from 0",
            timelevel as i32
        );
        Ok(variable)
    }

    pub(super) fn level(&self, level: u32) -> Result<&Level> {
        self.levels.get(&level).ok_or_else(|| {
            error!(
                Invalid,
                "level {} has no grid: add a block to it, or decompose it", level as i32
            )
        })
    }

    /// This rank's blocks on a level, by their numbers.
    pub fn blocks(&self, level: u32) -> Result<&[BlockShape]> {
        Ok(&self.level(level)?.blocks)
    }

    pub fn block(&self, level: u32, block: u32) -> Result<&BlockShape> {
        let blocks = self.blocks(level)?;
        blocks.get(block as usize).ok_or_else(|| {
            error!(
                Invalid,
                "unknown block {}: this rank has {} on level {level}, numbered from 0",
                block as i32,
                blocks.len()
            )
        })
    }

    pub fn coordinates(&self, level: u32) -> Result<Coordinates> {
        Ok(self.level(level)?.coordinates)
    }

    pub fn set_coordinates(&mut self, level: u32, coordinates: Coordinates) -> Result<()> {
        self.level(level)?;
        self.levels.entry(level).or_default().coordinates = coordinates;
        Ok(())
    }

    /// The points of the array for `key`, whether or not it has one yet.
    pub fn points(&self, key: Key) -> Result<Region> {
        let variable = self.variable_at(key.variable, key.timelevel)?;
        let size = self.block(key.level, key.block)?.size;
        let extent = from_fn(|axis| size[axis] + i64::from(variable.centring[axis]));
        Ok(Region::spatial([0; 3], extent).with_components(variable.components))
    }

    /// `allocated` gives the array's padded extents, 0 where it has no padding.
    pub(super) fn layout(&self, key: Key, allocated: [i64; 4]) -> Result<Layout> {
        let (extent, variable) = (self.points(key)?.extent(), self.variable(key.variable)?);
        let allocated = from_fn(|axis| {
            if allocated[axis] == 0 {
                extent[axis]
            } else {
                allocated[axis]
            }
        });
        Layout::padded(variable.element.size(), extent, allocated, variable.order)
            .map_err(|error| error.context(self.describe(key)))
    }

    pub(super) fn describe(&self, key: Key) -> String {
        format!("variable {:?}, {key}", self.name(key.variable))
    }

    pub(super) fn registration(&self, key: Key) -> Result<&Registration> {
        self.arrays.get(&key).map_or_else(
            || {
                self.points(key).and(Err(error!(
                    Invalid,
                    "{} has no array: register or allocate one",
                    self.describe(key)
                )))
            },
            Ok,
        )
    }

    pub(super) fn allocation(&mut self, key: Key) -> Option<&mut HostAllocation> {
        self.arrays.get_mut(&key)?.allocation.as_mut()
    }

    pub(super) fn is_registered(&self, key: Key) -> bool {
        self.arrays.contains_key(&key)
    }

    pub(super) fn keys_on(&self, level: u32) -> Vec<Key> {
        self.arrays
            .keys()
            .filter(|key| key.level == level)
            .copied()
            .collect()
    }

    /// The arrays that overlap these addresses, highest first.
    pub(super) fn arrays_at(&self, addresses: Range<usize>) -> impl Iterator<Item = Key> {
        let before_end = self
            .by_address
            .range(..addresses.end)
            .rev()
            .map(|(_, key)| *key);
        before_end
            .take_while(move |key| self.arrays[key].array.memory.addresses().end > addresses.start)
    }

    /// Returns what `key` had before.
    pub(super) fn replace(&mut self, key: Key, new: Option<Registration>) -> Option<Registration> {
        let address = |registration: &Registration| registration.array.memory.addresses().next();
        let old = self.arrays.remove(&key);
        if let Some(start) = old.as_ref().and_then(address) {
            self.by_address.remove(&start);
        }
        self.by_address
            .extend(new.as_ref().and_then(address).map(|start| (start, key)));
        self.arrays.extend(new.map(|new| (key, new)));
        old
    }

    /// `key` with each of its level's blocks in turn.
    pub(crate) fn on_each_block(&self, key: Key) -> Result<Vec<Key>> {
        self.variable_at(key.variable, key.timelevel)?;
        let blocks = 0..self.blocks(key.level)?.len() as u32;
        Ok(blocks.map(|block| Key { block, ..key }).collect())
    }

    /// The arrays of one timelevel of a variable on each of a level's blocks that has one.
    pub fn arrays_of(&self, variable: u32, level: u32, timelevel: u32) -> Result<Vec<Key>> {
        let mut keys = self.on_each_block(Key {
            variable,
            level,
            block: 0,
            timelevel,
        })?;
        let first = keys.first().copied();
        keys.retain(|key| self.is_registered(*key));
        if let (None, Some(first)) = (keys.first(), first) {
            self.registration(first)?;
        }
        Ok(keys)
    }
}

impl Host for Mesh {
    fn name(&self, variable: u32) -> String {
        self.variable(variable).map_or_else(
            |_| format!("number {variable}"),
            |variable| variable.name.clone(),
        )
    }

    fn keys(&self, variable: i32, level: i32, timelevel: i32) -> Result<Vec<Key>> {
        let [variable, level, timelevel] = [variable, level, timelevel].map(|number| number as u32);
        match self.selected {
            Some((selected, block)) if selected == level => {
                let key = Key {
                    variable,
                    level,
                    block,
                    timelevel,
                };
                self.registration(key).map(|_| vec![key])
            }
            _ => self.arrays_of(variable, level, timelevel),
        }
    }

    fn array(&self, key: Key) -> Result<HostArray> {
        Ok(self.registration(key)?.array)
    }

    /// The upper vertex of an open face belongs to the neighbour, and so counts as a ghost.
    fn patch(&self, key: Key) -> Result<Patch> {
        let (block, centring) = (
            self.block(key.level, key.block)?,
            self.variable(key.variable)?.centring,
        );
        let widths = from_fn(|axis| {
            [
                block.ghost[axis][0],
                block.ghost[axis][1] + i64::from(centring[axis]),
            ]
        });
        Ok(Patch::new(self.points(key)?, &widths, &block.open))
    }
}
