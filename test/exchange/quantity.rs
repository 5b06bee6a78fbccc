//! A variable each of whose bytes tells which block, point, component and round it comes from.

use crate::model::{Model, Origin};
use openclruntime::device::{HostAllocation, Rect};
use openclruntime::exchange::{ExchangeSpec, PerDirection, direction_index};
use openclruntime::geometry::*;
use openclruntime::host::{ElementType, Key};
use openclruntime::standalone::*;
use openclruntime::store::{Intent, Side};
use openclruntime::transfer::Memory;

/// Whose memory the arrays are.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Home {
    Library,
    Caller { lifetime_known: bool },
    CallersBuffer,
}

#[derive(Debug)]
pub struct Quantity {
    pub variable: Variable,
    pub field: FieldSpec,
    /// The components that each direction gets, by masks or by pack kernels.
    pub travelling: Option<PerDirection<u64>>,
    pub home: Home,
    pub padding: [i64; 4],
    pub model: Model,
    /// Changes with each fill.
    pub round: u64,
}

pub fn periodic(size: [i64; 3], ghost: [i64; 3]) -> Domain {
    Domain {
        size,
        periodic: [true; 3],
        ghost: ghost.map(|width| [width; 2]),
    }
}

pub fn block(lo: [i64; 3], hi: [i64; 3], owner: u32) -> Block {
    let cells = Region::spatial(lo, hi);
    Block { cells, owner }
}

pub fn everything() -> ExchangeSpec {
    ExchangeSpec::new(0, Reach::Corners, None, Side::Device)
}

/// Decomposes level 0, and checks this rank's blocks against the list for all ranks.
pub fn decompose(simulation: &mut Simulation, domain: Domain, partition: Partition) -> Model {
    simulation.decompose(0, &domain, partition).unwrap();
    let (rank, ranks) = (
        simulation.runtime.comm.rank(),
        simulation.runtime.comm.size(),
    );
    let blocks = match partition {
        Partition::Blocks(blocks) => blocks.to_vec(),
        Partition::Cartesian {
            ranks: grid,
            max_block_size,
        } => cartesian_blocks(&domain, ranks, grid, max_block_size).unwrap(),
    };
    let shapes = simulation.mesh.blocks(0).unwrap().iter();
    let cells = shapes.map(|shape| {
        let array = Region::spatial([0; 3], shape.size).shifted(shape.offset);
        array.shrunk(&domain.ghost)
    });
    let own = blocks.iter().filter(|block| block.owner == rank);
    assert!(cells.eq(own.map(|block| block.cells)));
    Model {
        domain,
        blocks,
        ranks,
        centring: [false; 3],
    }
}

/// A variable under a name that is still free.
pub fn variable(simulation: &Simulation, element: ElementType) -> Variable {
    let number = (0..).find(|&number| simulation.mesh.variable(number).is_err());
    Variable::new(&format!("v{}", number.unwrap()), element)
}

impl Quantity {
    /// Adds the variable, as yet without arrays.
    pub fn new(simulation: &mut Simulation, model: &Model, variable: Variable) -> Self {
        Self {
            field: FieldSpec::new(simulation.mesh.add_variable(variable.clone()).unwrap()),
            model: Model {
                centring: variable.centring,
                ..model.clone()
            },
            variable,
            travelling: None,
            home: Home::Library,
            padding: [0; 4],
            round: 0,
        }
    }

    /// Doubles in the library's arrays, filled on the device.
    pub fn plain(simulation: &mut Simulation, model: &Model, centring: Centring) -> Self {
        let variable = Variable {
            centring,
            ..variable(simulation, ElementType::F64)
        };
        let mut quantity = Self::new(simulation, model, variable);
        quantity.register(simulation, &mut Vec::new());
        quantity.fill(simulation, Side::Device);
        quantity
    }

    pub fn key(&self, block: usize) -> Key {
        Key {
            variable: self.field.variable,
            level: 0,
            block: block as u32,
            timelevel: self.field.timelevel,
        }
    }

    /// Each of this rank's arrays, with its block's place in the list for all ranks.
    pub fn arrays(&self, simulation: &Simulation) -> Vec<(Key, BlockId)> {
        let is_own = |id: &BlockId| self.model.blocks[*id].owner == simulation.runtime.comm.rank();
        let own = (0..self.model.blocks.len()).filter(is_own).enumerate();
        own.map(|(block, id)| (self.key(block), id)).collect()
    }

    /// `pages` keeps the caller's arrays.
    pub fn register(&self, simulation: &mut Simulation, pages: &mut Vec<HostAllocation>) {
        let Variable { element, .. } = self.variable;
        for (key, _) in self.arrays(simulation) {
            let extent = simulation.mesh.points(key).unwrap().extent();
            let allocated = std::array::from_fn(|axis| extent[axis] + self.padding[axis]);
            let bytes = Region::of_extent(allocated).volume() as usize * element.size();
            // No better aligned than it has to be.
            let offset = element.alignment();
            for timelevel in 0..self.variable.timelevels {
                let storage = match self.home {
                    Home::Library => Storage::Allocated,
                    Home::Caller { lifetime_known } => {
                        let pages = pages.push_mut(HostAllocation::new(offset + bytes).unwrap());
                        Storage::Host {
                            memory: pages.memory().part(offset, bytes),
                            lifetime_known,
                        }
                    }
                    Home::CallersBuffer => {
                        let (device, offset) = (&simulation.runtime.store.device, offset as u64);
                        let buffer = device.allocate(offset + bytes as u64).unwrap();
                        Storage::Device { buffer, offset }
                    }
                };
                let key = key.at(timelevel);
                simulation.register(key, storage, allocated).unwrap();
            }
        }
    }

    /// The element that this round's fill has put at a point. No byte is 0, as those of padding are.
    pub fn value(
        &self,
        (block, point): Origin,
        component: i64,
    ) -> impl Iterator<Item = u8> + use<> {
        let mix = |hash: u64, word: i64| {
            let product = (hash ^ word as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
            product ^ product >> 29
        };
        let variable = self.field.variable.into();
        let words = [variable, self.round as i64, block as i64, component];
        let hash = words.into_iter().chain(point).fold(1, mix);
        (0..self.variable.element.size()).map(move |byte| (mix(hash, byte as i64) % 255) as u8 + 1)
    }

    fn usable(&self, side: Side) -> Side {
        match self.home {
            Home::CallersBuffer => Side::Device,
            _ => side,
        }
    }

    /// Gives every point, ghosts too, a new value of its own.
    pub fn fill(&mut self, simulation: &mut Simulation, side: Side) {
        self.round += 1;
        for (key, id) in self.arrays(simulation) {
            let view = simulation.view(self.usable(side), Intent::Write, key, None);
            let view = view.unwrap();
            let image = self.image(id, &view.layout, |here, component| {
                self.value(here, component)
            });
            write(simulation, &view, &image);
        }
    }

    /// The arrays hold what exchanges with these stencils make of the last fill.
    pub fn check(&self, simulation: &mut Simulation, side: Side, stencils: &[Stencil]) {
        self.check_values(simulation, side, |mut here, component| {
            for stencil in stencils.iter().rev() {
                here = self.source(stencil, here, component).unwrap_or(here);
            }
            self.value(here, component)
        });
    }

    fn source(&self, stencil: &Stencil, here: Origin, component: i64) -> Option<Origin> {
        let source = self.model.source(stencil, here.0, here.1)?;
        let direction = direction_index(self.model.direction(source, here));
        let masks = self.travelling.as_ref();
        let travels = masks.is_none_or(|masks| masks[direction] >> component & 1 == 1);
        travels.then_some(source)
    }

    /// Every point over a block has the value of its global index, and all others are untouched.
    pub fn check_filled(&self, simulation: &mut Simulation) {
        self.check_values(simulation, Side::Host, |here, component| {
            self.value(self.model.owner(here.1).unwrap_or(here), component)
        });
    }

    pub fn check_untouched(&self, simulation: &mut Simulation) {
        self.check(simulation, Side::Host, &[]);
    }

    pub fn check_values<V: Iterator<Item = u8>>(
        &self,
        simulation: &mut Simulation,
        side: Side,
        expected: impl Fn(Origin, i64) -> V,
    ) {
        let side = self.usable(side);
        for (key, id) in self.arrays(simulation) {
            let view = simulation.view(side, Intent::Read, key, None).unwrap();
            let (found, wanted) = (
                read(simulation, &view),
                self.image(id, &view.layout, &expected),
            );
            if found == wanted {
                continue;
            }
            for point in view.layout.region().points() {
                let [found, wanted] = [&found, &wanted].map(|image| {
                    &image[view.layout.offset_of(point) as usize..][..self.variable.element.size()]
                });
                let (name, point) = (&self.variable.name, self.model.global(id, point));
                assert_eq!(
                    found, wanted,
                    "{name}, block {id}, {point:?}, on the {side:?}"
                );
            }
            let is_ours = side == Side::Host || self.home == Home::CallersBuffer;
            assert!(!is_ours, "the padding of block {id} has changed");
        }
    }

    fn image<V: Iterator<Item = u8>>(
        &self,
        id: BlockId,
        layout: &Layout,
        value: impl Fn(Origin, i64) -> V,
    ) -> Vec<u8> {
        let mut image = vec![0; layout.span() as usize];
        for point @ [x, y, z, component] in layout.region().points() {
            let bytes = value((id, self.model.global(id, [x, y, z, 0])), component);
            let element = image[layout.offset_of(point) as usize..].iter_mut();
            element.zip(bytes).for_each(|(slot, byte)| *slot = byte);
        }
        image
    }
}

/// Overwrites a view's bytes, gaps included, without the library's copies.
pub fn write(simulation: &Simulation, view: &ArrayView, bytes: &[u8]) {
    let offset = view.offset as usize;
    match &view.memory {
        Memory::Host { memory, .. } => memory.part(offset, bytes.len()).write(bytes),
        Memory::Device(buffer) => {
            let pages = HostAllocation::new(bytes.len()).unwrap();
            pages.memory().write(bytes);
            let all = Rect::contiguous(offset, 0, bytes.len());
            let queue = &simulation.runtime.store.device.queue;
            queue
                .write(buffer, pages.memory(), &all)
                .unwrap()
                .wait()
                .unwrap();
        }
    }
}

/// The reverse of [`write`].
pub fn read(simulation: &Simulation, view: &ArrayView) -> Vec<u8> {
    let (offset, size) = (view.offset as usize, view.layout.span() as usize);
    match &view.memory {
        Memory::Host { memory, .. } => memory.part(offset, size).to_vec(),
        Memory::Device(buffer) => {
            let (pages, all) = (
                HostAllocation::new(size).unwrap(),
                Rect::contiguous(offset, 0, size),
            );
            let queue = &simulation.runtime.store.device.queue;
            queue
                .read(buffer, pages.memory(), &all)
                .unwrap()
                .wait()
                .unwrap();
            pages.memory().to_vec()
        }
    }
}
