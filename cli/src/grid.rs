//! A periodic domain of which every rank has an equal share, and its arrays in a runtime.

use crate::library::{Entries, Runtime};
use crate::pattern::{DeviceArray, Place, Salt, Salts};
use crate::session::Session;
use crate::world::World;
use anyhow::Result;
use openclruntime::ffi::*;
use openclruntime::geometry::Region;
use openclruntime::host::HostMemory;
use std::array::from_fn;
use std::ffi::c_int;
use std::fmt;

/// One rank's share.
#[derive(Clone, Copy)]
pub struct Shape {
    pub cells: [i64; 3],
    pub ghost: i64,
    pub variables: usize,
    /// The longest side of a block.
    pub block: Option<i64>,
    pub element_size: usize,
}

impl Shape {
    pub const fn new(cells: [i64; 3], ghost: i64, variables: usize) -> Self {
        Self {
            cells,
            ghost,
            variables,
            block: None,
            element_size: 8,
        }
    }

    pub const fn cube(side: i64, ghost: i64, variables: usize) -> Self {
        Self::new([side; 3], ghost, variables)
    }

    pub const fn in_blocks(mut self, side: i64) -> Self {
        self.block = Some(side);
        self
    }

    pub const fn of_floats(mut self) -> Self {
        self.element_size = 4;
        self
    }

    pub fn owned_bytes(&self) -> usize {
        self.cells.iter().product::<i64>() as usize * self.variables * self.element_size
    }

    pub fn block_counts(&self) -> [i64; 3] {
        let count = |cells| self.block.map_or(1, |side| (cells + side - 1) / side);
        self.cells.map(count)
    }

    /// The position of each of a rank's blocks among them, x fastest.
    pub fn block_positions(&self) -> impl Iterator<Item = [i64; 3]> + use<> {
        let positions = Region::spatial([0; 3], self.block_counts()).points();
        positions.map(|[x, y, z, _]| [x, y, z])
    }

    /// The global cells of each of a rank's blocks.
    fn blocks_of(&self, world: &World, rank: u32) -> impl Iterator<Item = oclrt_owned_box> + use<> {
        let (cells, counts, share) = (self.cells, self.block_counts(), world.position_of(rank));
        let cut =
            move |axis: usize, at| share[axis] * cells[axis] + at * cells[axis] / counts[axis];
        self.block_positions().map(move |position| oclrt_owned_box {
            lo: from_fn(|axis| cut(axis, position[axis])),
            hi: from_fn(|axis| cut(axis, position[axis] + 1)),
            owner: rank as c_int,
        })
    }

    pub fn global_cells(&self, world: &World) -> [i64; 3] {
        from_fn(|axis| self.cells[axis] * world.arrangement[axis])
    }

    /// This rank's arrays, by variable and then by block.
    pub fn places(&self, world: &World, storage: Storage) -> Vec<Place> {
        let components = self.variables / storage.variables(self);
        let arrays_of = |variable| {
            self.blocks_of(world, world.comm.rank()).map(move |block| {
                let [x, y, z] = block.lo.map(|lo| lo - self.ghost);
                let [nx, ny, nz] = from_fn(|axis| block.hi[axis] - block.lo[axis] + 2 * self.ghost);
                Place {
                    extent: [nx, ny, nz, components as i64],
                    origin: [x, y, z, variable as i64],
                    period: self.global_cells(world),
                    ghost: self.ghost,
                    element_size: self.element_size,
                }
            })
        };
        (0..storage.variables(self)).flat_map(arrays_of).collect()
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.cells {
            [x, y, z] if x == y && y == z => write!(f, "{x}^3")?,
            [x, y, z] => write!(f, "{x}x{y}x{z}")?,
        }
        write!(f, " g{} v{}", self.ghost, self.variables)?;
        self.block.map_or(Ok(()), |side| write!(f, " b{side}"))?;
        f.write_str(if self.element_size == 4 { " f32" } else { "" })
    }
}

/// How the host keeps its variables.
#[derive(Clone, Copy)]
pub struct Storage {
    /// Whether the host promises that its arrays stay allocated.
    pub may_pin: bool,
    /// Whether the variables are the components of one array.
    pub as_components: bool,
    pub timelevels: c_int,
}

impl Storage {
    pub const PLAIN: Self = Self {
        may_pin: false,
        as_components: false,
        timelevels: 1,
    };
    pub const PINNED: Self = Self {
        may_pin: true,
        ..Self::PLAIN
    };
    pub const COMPONENTS: Self = Self {
        as_components: true,
        ..Self::PINNED
    };

    /// How many variables the library sees.
    pub fn variables(self, shape: &Shape) -> usize {
        if self.as_components {
            1
        } else {
            shape.variables
        }
    }
}

pub struct Grid<'a> {
    session: &'a Session<'a>,
    pub runtime: &'a Runtime,
    pub variables: usize,
    /// Timelevel 0 of every variable.
    pub newest: Entries,
    /// The arrays of timelevel 0, with the memory that they were registered with.
    pub arrays: Vec<(oclrt_array, Place, HostMemory)>,
}

impl<'a> Grid<'a> {
    pub fn new(
        session: &'a Session,
        runtime: &'a Runtime,
        shape: &Shape,
        storage: Storage,
    ) -> Result<Self> {
        let (world, variables) = (session.world, storage.variables(shape));
        let domain = oclrt_domain {
            size: shape.global_cells(world),
            ghost: [[shape.ghost; 2]; 3],
            periodic: [1; 3],
            ..Default::default()
        };
        let blocks = (0..world.ranks()).flat_map(|rank| shape.blocks_of(world, rank));
        runtime.decompose(domain, &blocks.collect::<Vec<_>>())?;
        let description = oclrt_variable {
            element: if shape.element_size == 4 {
                OCLRT_F32
            } else {
                OCLRT_F64
            },
            timelevels: storage.timelevels,
            components: (shape.variables / variables).try_into()?,
            ..Default::default()
        };
        for number in 0..variables {
            runtime.add_variable(&format!("u{number}"), description)?;
        }
        let (mut arrays, block_count) = (Vec::new(), runtime.blocks()?.len());
        for (number, place) in shape.places(world, storage).into_iter().enumerate() {
            for timelevel in 0..storage.timelevels {
                let array = oclrt_array {
                    variable: (number / block_count) as c_int,
                    block: (number % block_count) as c_int,
                    timelevel,
                    level: 0,
                };
                let memory = runtime.register(array, place.bytes(), storage.may_pin)?;
                arrays.extend((timelevel == 0).then_some((array, place, memory)));
            }
        }
        Ok(Self {
            session,
            runtime,
            variables,
            newest: Entries::new(variables, &[0]),
            arrays,
        })
    }

    pub fn host_arrays(&self) -> Vec<(Place, HostMemory)> {
        let arrays = self.arrays.iter();
        arrays.map(|&(_, place, memory)| (place, memory)).collect()
    }

    /// Declares the access to one timelevel of all arrays.
    pub fn declare(&self, timelevel: c_int, side: c_int, intent: c_int) -> Result<()> {
        (0..self.variables as c_int).try_for_each(|variable| {
            let array = oclrt_array {
                variable,
                timelevel,
                block: OCLRT_ALL_BLOCKS,
                level: 0,
            };
            self.runtime.access(array, side, intent)
        })
    }

    /// Declares the access, and says where the arrays lie on the device.
    pub fn on_device(&self, timelevel: c_int, intent: c_int) -> Result<Vec<DeviceArray>> {
        self.declare(timelevel, OCLRT_DEVICE, intent)?;
        let locate = |&(array, place, _): &(oclrt_array, Place, HostMemory)| {
            let view =
                self.runtime
                    .view(oclrt_array { timelevel, ..array }, OCLRT_DEVICE, intent)?;
            // SAFETY: the library has just given this buffer.
            let buffer = unsafe { self.session.device.adopt_buffer(view.buffer) }?;
            Ok(DeviceArray {
                buffer,
                offset: view.offset,
                components_first: false,
                place,
            })
        };
        self.arrays.iter().map(locate).collect()
    }

    /// Gives a whole timelevel new values on the device.
    pub fn paint(&self, timelevel: c_int, salts: Salts) -> Result<()> {
        self.session
            .paint(&self.on_device(timelevel, OCLRT_WRITE)?, salts)
    }

    /// Paints each timelevel all over with its own salt.
    pub fn paint_timelevels(&self, salts: &[Salt]) -> Result<()> {
        (0..)
            .zip(salts)
            .try_for_each(|(timelevel, &salt)| self.paint(timelevel, Salts::everywhere(salt)))
    }

    /// Makes the system give the host's arrays their pages.
    pub fn touch_host(&self) {
        for (_, place, memory) in &self.arrays {
            place.touch(*memory);
        }
    }

    pub fn check(&self, timelevel: c_int, salts: Salts) -> Result<()> {
        self.session
            .check(&self.on_device(timelevel, OCLRT_READ)?, salts)
    }
}
