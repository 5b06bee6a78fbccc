//! What one rank keeps of a layout: its own blocks and those near them.

use std::array::from_fn;

use super::box_tree::BoxTree;
use super::domain::points_of;
use super::ownership::{Image, Ownership, cells_touching};
use super::{Block, BlockId, COMPONENT_AXIS, Centring, Domain, Faces, Region};
use crate::Result;
use crate::error::{ensure, error};

/// Each pair of an own block and a block within its reach may cost a move in every plan.
const MAX_NEIGHBOUR_PAIRS: u64 = 1 << 25;

/// One rank's blocks, and the blocks within ghost reach of them.
#[derive(Clone, Debug)]
pub struct Neighbourhood {
    domain: Domain,
    rank: u32,
    /// In id order.
    kept: Vec<(BlockId, Block)>,
    tree: BoxTree,
}

impl Neighbourhood {
    /// Checks a layout and keeps the part that `rank` needs. Blocks may leave holes. A rank's
    /// blocks may have 2²⁵ neighbours in sum, counting periodic copies.
    ///
    /// Only the owners of two overlapping blocks see that error, so ranks must agree on the outcome.
    pub fn new(domain: &Domain, blocks: &[Block], rank: u32, ranks: u32) -> Result<Self> {
        domain.validate()?;
        ensure!(
            rank < ranks,
            Invalid,
            "there is no rank {rank} among {ranks} ranks"
        );
        for (id, block) in blocks.iter().enumerate() {
            check_block(domain, id, block, ranks)?;
        }
        let own = blocks.iter().filter(|block| block.owner == rank);
        let own = BoxTree::new(own.map(|block| block.cells));
        let reach = reach(domain);
        let is_near = |block: &Block| {
            let mut near = false;
            for part in domain.wrapped(block.cells.grown(&reach)) {
                own.search(&part, |_| near = true);
            }
            near
        };
        let numbered = blocks.iter().copied().enumerate();
        let kept: Vec<_> = numbered
            .filter(|(_, block)| block.owner == rank || is_near(block))
            .collect();
        let tree = BoxTree::new(kept.iter().map(|(_, block)| block.cells));
        let neighbourhood = Self {
            domain: *domain,
            rank,
            kept,
            tree,
        };
        neighbourhood.check_neighbours()?;
        Ok(neighbourhood)
    }

    pub fn domain(&self) -> &Domain {
        &self.domain
    }

    pub fn rank(&self) -> u32 {
        self.rank
    }

    /// The ids and global cells of this rank's blocks, in id order.
    pub fn own_blocks(&self) -> impl Iterator<Item = (BlockId, Region)> {
        let own = self
            .kept
            .iter()
            .filter(|(_, block)| block.owner == self.rank);
        own.map(|(id, block)| (*id, block.cells))
    }

    /// This rank's blocks and their neighbours, in id order.
    pub fn kept_blocks(&self) -> &[(BlockId, Block)] {
        &self.kept
    }

    /// The global cells of one of this rank's blocks.
    pub fn own_cells(&self, block: BlockId) -> Result<Region> {
        let place = self.kept.binary_search_by_key(&block, |&(id, _)| id);
        match place.map(|place| self.kept[place].1) {
            Ok(Block { cells, owner }) if owner == self.rank => Ok(cells),
            _ => Err(error!(
                Invalid,
                "block {block} is not on rank {}", self.rank
            )),
        }
    }

    /// The points that a block owns, as disjoint boxes of its array. Each point of the grid has
    /// one owner. The first box is that of the cells; the rest are upper vertices with no block above.
    pub fn owned_points(&self, block: BlockId, centring: Centring) -> Result<Vec<Region>> {
        let cells = self.own_cells(block)?;
        let points = points_of(&cells, centring);
        let ownership = self.ownership(&points, centring);
        let holdings = ownership.holdings(&points, |image| image.cells == cells);
        let in_array = |points| self.domain.in_array(&cells, points);
        Ok(holdings.iter().map(|held| in_array(held.points)).collect())
    }

    /// The part of a block's array beyond a non-periodic face of the domain (`side` 0 is the
    /// lower). It spans the whole array on the other axes, so two axes' boxes share an edge. A block
    /// behind a thin one can have such ghosts without touching the face.
    pub fn physical_boundary(
        &self,
        block: BlockId,
        centring: Centring,
        axis: usize,
        side: usize,
    ) -> Result<Option<Region>> {
        ensure!(
            axis < 3 && side < 2,
            Invalid,
            "there is no face with axis {axis} and side {side}: axes are 0 to 2, sides 0 and 1"
        );
        let (domain, cells) = (&self.domain, self.own_cells(block)?);
        let array = points_of(&cells, centring).grown(&domain.ghost);
        let inside = points_of(&domain.cells(), centring);
        let beyond = match side {
            0 => array.with_axis(axis, array.lo[axis], inside.lo[axis]),
            _ => array.with_axis(axis, inside.hi[axis], array.hi[axis]),
        };
        let exists = !domain.periodic[axis] && !beyond.is_empty();
        Ok(exists.then(|| domain.in_array(&cells, beyond)))
    }

    /// Splits a block's owned points into a box, perhaps empty, where a stencil of these widths
    /// reads no ghost, and disjoint boxes for the rest. Upper vertices count as ghosts here, so
    /// those that the block owns are in the rim.
    pub fn inner_and_rim(
        &self,
        block: BlockId,
        centring: Centring,
        widths: &Faces<i64>,
    ) -> Result<(Region, Vec<Region>)> {
        self.domain.check_stencil_widths(widths)?;
        let cells = self.own_cells(block)?;
        let inner = self.domain.in_array(&cells, cells.shrunk(widths));
        let inner = if inner.is_empty() {
            Region::default()
        } else {
            inner
        };
        let owned = self.owned_points(block, centring)?;
        Ok((
            inner,
            owned.iter().flat_map(|part| part.minus(&inner)).collect(),
        ))
    }

    /// Who owns `points`, which may lie outside the domain, as far as the kept blocks tell.
    pub(super) fn ownership(&self, points: &Region, centring: Centring) -> Ownership {
        let region = cells_touching(points, centring);
        let mut images = Vec::new();
        for &(id, Block { cells, owner }) in self.blocks_under(region) {
            for periods in self.domain.periods_between(&cells, &region).points() {
                let cells = cells.shifted(from_fn(|axis| periods[axis] * self.domain.size[axis]));
                images.push(Image { id, owner, cells });
            }
        }
        Ownership::new(images, centring)
    }

    /// The kept blocks that `region` wraps onto, each once.
    fn blocks_under(&self, region: Region) -> impl Iterator<Item = &(BlockId, Block)> {
        let mut places = Vec::new();
        for part in self.domain.wrapped(region) {
            self.tree.search(&part, |place| places.push(place));
        }
        places.sort_unstable();
        places.dedup();
        places.into_iter().map(|place| &self.kept[place])
    }

    fn check_neighbours(&self) -> Result<()> {
        let mut pairs = 0;
        for (id, cells) in self.own_blocks() {
            let around = cells.grown(&reach(&self.domain));
            for &(other_id, Block { cells: other, .. }) in self.blocks_under(around) {
                ensure!(
                    other_id == id || !other.overlaps(&cells),
                    Invalid,
                    "block {id}, {cells}, overlaps block {other_id}, {other}"
                );
                pairs += self.domain.periods_between(&other, &around).volume();
            }
            ensure!(
                pairs <= MAX_NEIGHBOUR_PAIRS,
                Invalid,
                "with the ghost widths {:?}, the {} blocks of rank {} have more than \
                 {MAX_NEIGHBOUR_PAIRS} neighbours in sum; use larger blocks or more ranks",
                self.domain.ghost,
                self.own_blocks().count(),
                self.rank
            );
        }
        Ok(())
    }
}

/// How far from a block the cells lie that matter to it. A block both reads and is read, so the
/// wider side counts for both; vertices add one.
fn reach(domain: &Domain) -> Faces<i64> {
    domain.ghost.map(|[lower, upper]| [lower.max(upper) + 1; 2])
}

fn check_block(domain: &Domain, id: BlockId, block: &Block, ranks: u32) -> Result<()> {
    let Block { cells, owner } = block;
    ensure!(
        (cells.lo[COMPONENT_AXIS], cells.hi[COMPONENT_AXIS]) == (0, 1),
        Invalid,
        "block {id}, {cells}, must have the components 0..1"
    );
    ensure!(
        !cells.is_empty(),
        Invalid,
        "block {id}, {cells}, has no cells"
    );
    ensure!(
        domain.cells().contains(cells),
        Invalid,
        "block {id}, {cells}, reaches outside the domain, {}",
        domain.cells()
    );
    ensure!(
        *owner < ranks,
        Invalid,
        "block {id} is owned by rank {owner}, but there are only {ranks} ranks"
    );
    Ok(())
}
