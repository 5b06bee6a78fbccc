//! Cuts a domain into a grid of boxes, one for each rank, and those into blocks.

use std::array::from_fn;
use std::cmp::Reverse;

use super::domain::{div_ceil, saturating_product};
use super::{Block, Domain, Region};
use crate::Result;
use crate::error::ensure;

/// Every rank holds the whole list for a moment, which at this length takes over a gigabyte.
const MAX_BLOCKS: i64 = 1 << 24;

/// Replaces the zeros in `requested` with numbers of ranks.
///
/// The grid gives cells to as many ranks as it can, then has the least surface between them, then
/// keeps x, and after it y, as whole as it can. Ranks beyond the grid are left out.
pub fn choose_process_grid(domain: &Domain, ranks: u32, requested: [u32; 3]) -> Result<[u32; 3]> {
    domain.validate()?;
    let fixed = requested.map(|parts| i64::from(parts.max(1)));
    let budget = i64::from(ranks) / saturating_product(fixed);
    ensure!(
        budget > 0,
        Invalid,
        "the process grid {requested:?} needs more ranks than the {ranks} that there are"
    );
    let limits = from_fn(|axis| match requested[axis] {
        0 => domain.size[axis],
        _ => 1,
    });
    let cross_sections = domain.size.map(|n| domain.cells().volume() / n as u64);
    let merit = |grid: &[i64; 3]| {
        let surface = (0..3).map(|axis| grid[axis] as u128 * u128::from(cross_sections[axis]));
        let used = saturating_product(*grid);
        (Reverse(used), surface.sum::<u128>(), *grid)
    };
    let grids = factor_triples(budget, limits).map(|free| from_fn(|axis| free[axis] * fixed[axis]));
    let best = grids.min_by_key(merit).unwrap_or(fixed);
    Ok(best.map(|parts| parts as u32))
}

/// Triples within `limits` whose product is at most `budget`, among them all with the largest
/// product. Only the two smaller factors are searched, which takes `budget^(2/3)` steps.
fn factor_triples(budget: i64, limits: [i64; 3]) -> impl Iterator<Item = [i64; 3]> {
    const ORDERS: [[usize; 3]; 6] = [
        [0, 1, 2],
        [0, 2, 1],
        [1, 0, 2],
        [1, 2, 0],
        [2, 0, 1],
        [2, 1, 0],
    ];
    ORDERS.into_iter().flat_map(move |[least, middle, most]| {
        let smallest = (1..=limits[least]).take_while(move |a| a * a * a <= budget);
        smallest.flat_map(move |a| {
            (a..=limits[middle].min((budget / a).isqrt())).map(move |b| {
                let mut triple = [a; 3];
                triple[middle] = b;
                triple[most] = limits[most].min(budget / (a * b));
                triple
            })
        })
    })
}

/// Gives each rank of the grid from [`choose_process_grid`] a box, cut into blocks of at most
/// `max_block_size` cells on each axis (0 for no limit). There may be 2²⁴ blocks.
///
/// Ranks are numbered as `MPI_Cart_create` numbers them, z fastest. The list is in rank order, and
/// x fastest within a rank. Where a size does not divide, the first parts are one cell longer.
pub fn cartesian_blocks(
    domain: &Domain,
    ranks: u32,
    process_grid: [u32; 3],
    max_block_size: [i64; 3],
) -> Result<Vec<Block>> {
    let grid = choose_process_grid(domain, ranks, process_grid)?.map(i64::from);
    ensure!(
        max_block_size.iter().all(|&n| n >= 0),
        Invalid,
        "the largest block size {max_block_size:?} must not be negative"
    );
    let blocks_along = |axis: usize, cells: i64| match max_block_size[axis] {
        0 => cells.min(1),
        limit => div_ceil(cells, limit),
    };
    let count = saturating_product(from_fn(|axis| {
        let (short, longer) = (
            domain.size[axis] / grid[axis],
            domain.size[axis] % grid[axis],
        );
        longer * blocks_along(axis, short + 1) + (grid[axis] - longer) * blocks_along(axis, short)
    }));
    ensure!(
        count <= MAX_BLOCKS,
        Invalid,
        "a domain of size {:?} on the process grid {grid:?}, in blocks of at most \
         {max_block_size:?}, has {count} blocks; the limit is {MAX_BLOCKS}",
        domain.size
    );

    let mut blocks = Vec::with_capacity(count as usize);
    let with_cells_z_first = [2, 1, 0].map(|axis| grid[axis].min(domain.size[axis]));
    for [z, y, x, _] in Region::spatial([0; 3], with_cells_z_first).points() {
        let owner = ((x * grid[1] + y) * grid[2] + z) as u32;
        let share = part_of(&domain.cells(), grid, [x, y, z]);
        let cuts = from_fn(|axis| blocks_along(axis, share.extent()[axis]));
        for [i, j, k, _] in Region::spatial([0; 3], cuts).points() {
            let cells = part_of(&share, cuts, [i, j, k]);
            blocks.push(Block { cells, owner });
        }
    }
    Ok(blocks)
}

/// One of the nearly equal `parts` of a box.
fn part_of(whole: &Region, parts: [i64; 3], which: [i64; 3]) -> Region {
    (0..3).fold(*whole, |part, axis| {
        let length = whole.hi[axis] - whole.lo[axis];
        let (short, longer) = (length / parts[axis], length % parts[axis]);
        let start = |index: i64| whole.lo[axis] + index * short + index.min(longer);
        part.with_axis(axis, start(which[axis]), start(which[axis] + 1))
    })
}
