//! Describing a level's blocks, or having the library make them.

use super::mesh::Level;
use super::{BlockShape, Coordinates, Simulation};
use crate::Result;
use crate::error::{ensure, error};
use crate::exchange::Decomposition;
use crate::geometry::{
    Block, BlockId, ComponentOrder, Domain, Faces, Layout, Neighbourhood, Region, cartesian_blocks,
};
use crate::host::Key;
use std::array::from_fn;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

/// How a domain is cut into blocks.
#[derive(Clone, Copy, Debug)]
pub enum Partition<'a> {
    /// One box for each rank, cut into blocks of at most `max_block_size` (0: no limit).
    /// `ranks` on each axis are chosen where 0, or taken from a Cartesian communicator.
    Cartesian {
        ranks: [u32; 3],
        max_block_size: [i64; 3],
    },
    /// All blocks of all ranks, the same list on each.
    Blocks(&'a [Block]),
}

impl Default for Partition<'_> {
    fn default() -> Self {
        Self::Cartesian {
            ranks: [0; 3],
            max_block_size: [0; 3],
        }
    }
}

impl Simulation {
    /// Adds a block of a decomposition that is the caller's own, and returns its number.
    pub fn add_block(&mut self, level: u32, shape: BlockShape) -> Result<u32> {
        let BlockShape { size, ghost, .. } = shape;
        ensure!(
            size.iter().all(|&n| n > 0),
            Invalid,
            "a block's size {size:?} must be at least 1 on every axis"
        );
        Layout::dense(
            1,
            Region::spatial([0; 3], size).extent(),
            ComponentOrder::Last,
        )?;
        ensure!(
            (0..3).all(|axis| ghost[axis]
                .iter()
                .all(|width| (0..=size[axis]).contains(width))),
            Invalid,
            "the ghost widths {ghost:?} must lie between 0 and the block's size {size:?}"
        );
        let coordinates = Coordinates {
            global_size: size,
            origin: [0.0; 3],
            spacing: [1.0; 3],
        };
        let known = self.mesh.levels.entry(level).or_insert(Level {
            coordinates,
            ..Level::default()
        });
        ensure!(
            known.decomposition.is_none(),
            Invalid,
            "level {level} is decomposed by the library, which makes its blocks"
        );
        known.blocks.push(shape);
        Ok(known.blocks.len() as u32 - 1)
    }

    /// Collective. Gives the level new blocks; the arrays of its old ones are unregistered.
    pub fn decompose(&mut self, level: u32, domain: &Domain, partition: Partition) -> Result<()> {
        let comm = &self.runtime.comm;
        let cut = match partition {
            Partition::Blocks(blocks) => {
                let digest = BuildHasherDefault::<DefaultHasher>::default().hash_one(blocks);
                format!(
                    "a list of {} blocks with the checksum {digest:x}",
                    blocks.len()
                )
            }
            cartesian => format!("{cartesian:?}"),
        };
        let Domain {
            size,
            periodic,
            ghost,
        } = domain;
        comm.require_same("the layout", &format!("level {level}\nthe size {size:?}\nthe periodic axes {periodic:?}\nthe ghost widths {ghost:?}\n{cut}"))?;
        let at_rest = self
            .exchanges
            .check_at_rest(level, None, "change the blocks");
        let neighbourhood =
            comm.agree(at_rest.and_then(|()| self.neighbourhood(domain, partition)))?;
        let blocks = neighbourhood
            .own_blocks()
            .map(|(_, cells)| shape_of(domain, &cells))
            .collect();

        let released = self
            .mesh
            .keys_on(level)
            .into_iter()
            .try_for_each(|key| self.unregister(key));
        self.runtime.comm.agree(released)?;
        self.mesh.generations += 1;
        self.mesh
            .selected
            .take_if(|(selected, _)| *selected == level);
        let decomposition = Some(Decomposition::new(neighbourhood, self.mesh.generations));
        let coordinates = Coordinates {
            global_size: *size,
            origin: [0.0; 3],
            spacing: [1.0; 3],
        };
        self.mesh.levels.insert(
            level,
            Level {
                blocks,
                coordinates,
                decomposition,
                ..Level::default()
            },
        );
        Ok(())
    }

    fn neighbourhood(&self, domain: &Domain, partition: Partition) -> Result<Neighbourhood> {
        let comm = &self.runtime.comm;
        let blocks = match partition {
            Partition::Blocks(blocks) => blocks,
            Partition::Cartesian {
                ranks,
                max_block_size,
            } => &cartesian_blocks(
                domain,
                comm.size(),
                self.process_grid(domain, ranks)?,
                max_block_size,
            )?,
        };
        Neighbourhood::new(domain, blocks, comm.rank(), comm.size())
    }

    /// A Cartesian communicator's grid, unless the caller has asked for another.
    fn process_grid(&self, domain: &Domain, asked: [u32; 3]) -> Result<[u32; 3]> {
        let Some(axes) = self
            .runtime
            .comm
            .cartesian_topology()?
            .filter(|_| asked == [0; 3])
        else {
            return Ok(asked);
        };
        let periods: Vec<_> = axes.iter().map(|&(_, periodic)| periodic).collect();
        ensure!(
            domain.periodic.starts_with(&periods),
            Invalid,
            "the Cartesian communicator has the periods {periods:?}, but the domain has {:?} for x, y and z",
            domain.periodic
        );
        Ok(from_fn(|axis| {
            axes.get(axis).map_or(1, |&(ranks, _)| ranks)
        }))
    }

    /// The part of a block's arrays beyond a face of the domain that is not periodic.
    pub fn physical_boundary(&self, key: Key, axis: usize, side: usize) -> Result<Option<Region>> {
        let (neighbourhood, id) = self.mesh.locate_block(key.level, key.block)?;
        let centring = self.mesh.variable(key.variable)?.centring;
        neighbourhood.physical_boundary(id, centring, axis, side)
    }

    /// The owned points that a stencil of these widths (by default the ghosts') can update
    /// while an exchange is in flight, and boxes over the rest.
    pub fn inner_and_rim(
        &self,
        key: Key,
        widths: Option<Faces<i64>>,
    ) -> Result<(Region, Vec<Region>)> {
        let (neighbourhood, id) = self.mesh.locate_block(key.level, key.block)?;
        let centring = self.mesh.variable(key.variable)?.centring;
        neighbourhood.inner_and_rim(
            id,
            centring,
            &widths.unwrap_or(neighbourhood.domain().ghost),
        )
    }
}

impl super::Mesh {
    pub(super) fn decomposition(&self, level: u32) -> Result<&Decomposition> {
        let decomposition = self.level(level)?.decomposition.as_ref();
        decomposition.ok_or_else(|| error!(Invalid, "level {level} is not decomposed by the library, which therefore knows no neighbours there"))
    }

    pub fn domain(&self, level: u32) -> Result<&Domain> {
        Ok(self.decomposition(level)?.neighbourhood.domain())
    }

    /// A block's neighbourhood, and its place in the list of all blocks.
    pub fn locate_block(&self, level: u32, block: u32) -> Result<(&Neighbourhood, BlockId)> {
        self.block(level, block)?;
        let Decomposition {
            neighbourhood,
            own_blocks,
            ..
        } = self.decomposition(level)?;
        Ok((neighbourhood, own_blocks[block as usize]))
    }
}

fn shape_of(domain: &Domain, cells: &Region) -> BlockShape {
    let is_inside = |axis: usize| [cells.lo[axis] > 0, cells.hi[axis] < domain.size[axis]];
    BlockShape {
        size: domain.array_extent(cells, [false; 3]),
        ghost: domain.ghost,
        open: from_fn(|axis| is_inside(axis).map(|inside| inside || domain.periodic[axis])),
        offset: from_fn(|axis| cells.lo[axis] - domain.ghost[axis][0]),
    }
}
