//! Cartesian decompositions.

use std::cmp::Reverse;

use openclruntime::geometry::*;

use crate::{assert_refused, domain};

#[test]
fn the_chosen_grid_is_the_best_of_all() {
    for size in [[8, 8, 8], [30, 4, 7], [4, 4, 1], [1, 9, 2], [1, 1, 1]] {
        for ranks in 1..=40 {
            let grids = Region::spatial([1; 3], size.map(|n| n + 1)).points();
            let best =
                grids
                    .filter(|[x, y, z, _]| x * y * z <= ranks)
                    .min_by_key(|&[x, y, z, _]| {
                        let cuts = (x - 1) * size[1] * size[2]
                            + (y - 1) * size[0] * size[2]
                            + (z - 1) * size[0] * size[1];
                        (Reverse(x * y * z), cuts, x, y)
                    });
            let chosen = choose_process_grid(&domain(size, "", 1), ranks as u32, [0; 3]).unwrap();
            assert_eq!(
                chosen.map(i64::from),
                best.unwrap()[..3],
                "{size:?} on {ranks}"
            );
        }
    }
}

#[test]
fn requested_axes_are_kept() {
    let grid = |ranks, requested| choose_process_grid(&domain([64; 3], "", 1), ranks, requested);
    assert_eq!(grid(2, [0; 3]), Ok([1, 1, 2]));
    assert_eq!(grid(16, [4, 0, 0]), Ok([4, 2, 2]));
    assert_eq!(grid(16, [0, 0, 1]), Ok([4, 4, 1]));
    assert_eq!(grid(7, [3, 1, 2]), Ok([3, 1, 2]));
    assert_refused(grid(5, [3, 0, 2]), &["[3, 0, 2]", "5"]);
    assert_refused(grid(5, [u32::MAX; 3]), &["4294967295"]);
    assert_refused(grid(0, [0; 3]), &["the 0 that"]);
}

#[test]
fn ranks_are_numbered_as_mpi_cart_numbers_them() {
    // The last row of ranks in y gets no cells, but keeps its numbers.
    let blocks = cartesian_blocks(&domain([2, 3, 4], "", 1), 32, [2, 4, 4], [0; 3]).unwrap();
    assert_eq!(blocks.len(), 24);
    for Block { cells, owner } in blocks {
        let [x, y, z, _] = cells.lo;
        assert_eq!(i64::from(owner), (x * 4 + y) * 4 + z);
    }
}

#[test]
fn blocks_tile_a_size_that_does_not_divide() {
    let domain = domain([13, 7, 5], "", 1);
    for ranks in [1, 2, 6, 11, 500] {
        let blocks = cartesian_blocks(&domain, ranks, [0; 3], [4, 0, 2]).unwrap();
        assert!(blocks.is_sorted_by_key(|block| block.owner));
        assert!(
            blocks
                .iter()
                .map(|b| b.cells.extent())
                .all(|n| n[0] <= 4 && n[2] <= 2)
        );
        assert_eq!(
            blocks.iter().map(|b| b.cells.volume()).sum::<u64>(),
            13 * 7 * 5
        );
        for rank in 0..ranks {
            Neighbourhood::new(&domain, &blocks, rank, ranks).unwrap();
        }
    }
    let blocks = cartesian_blocks(&domain, 1, [0; 3], [4, 0, 0]).unwrap();
    let lengths: Vec<_> = blocks.iter().map(|block| block.cells.extent()[0]).collect();
    assert_eq!(lengths, [4, 3, 3, 3]);
}

#[test]
fn bad_block_sizes_are_refused() {
    let blocks = |limit| cartesian_blocks(&domain([1 << 20; 3], "", 1), 8, [0; 3], limit);
    assert_refused(blocks([8, -2, 8]), &["[8, -2, 8]"]);
    assert_refused(blocks([1; 3]), &["1152921504606846976 blocks", "16777216"]);
    assert_eq!(blocks([i64::MAX; 3]).unwrap().len(), 8);
}
