//! Which block owns each point of a part of the grid.
//!
//! A vertex touches up to eight cells. Its owner is the block with the first of them that exists:
//! the cell above it on every axis, then the cells one lower in x, y, xy, z, xz, yz and xyz.
//!
//! An answer, down to how it is cut into boxes, depends only on the blocks that touch the points
//! asked about. So two ranks agree on it although each knows other blocks as well.

use std::array::from_fn;

use super::box_tree::BoxTree;
use super::{BlockId, Centring, Region};

/// A block, or one of its periodic copies.
#[derive(Clone, Copy, Debug)]
pub(super) struct Image {
    pub id: BlockId,
    pub owner: u32,
    /// Where the copy lies, which may be outside the domain.
    pub cells: Region,
}

/// A box of points with one owner.
pub(super) struct Holding<'a> {
    pub image: &'a Image,
    pub points: Region,
    /// The axes on which the points lie on the owner's upper face, past its cells.
    pub on_top: [bool; 3],
}

pub(super) struct Ownership {
    images: Vec<Image>,
    tree: BoxTree,
    centring: Centring,
}

impl Ownership {
    pub fn new(images: Vec<Image>, centring: Centring) -> Self {
        let tree = BoxTree::new(images.iter().map(|image| image.cells));
        Self {
            images,
            tree,
            centring,
        }
    }

    /// What the `wanted` images own of `points`.
    pub fn holdings(&self, points: &Region, wanted: impl Fn(&Image) -> bool) -> Vec<Holding<'_>> {
        let mut holdings = Vec::new();
        self.tree
            .search(&cells_touching(points, self.centring), |found| {
                let image = &self.images[found];
                if !wanted(image) {
                    return;
                }
                for on_top in self.claims() {
                    let claimed = top_face(&image.cells, on_top).intersection(points);
                    if !claimed.is_empty() {
                        let earlier = self.earlier_claims(&claimed, on_top);
                        subtract_all(claimed, earlier, &mut |points| {
                            holdings.push(Holding {
                                image,
                                points,
                                on_top,
                            });
                        });
                    }
                }
            });
        holdings
    }

    /// The axes on which a point's cell may lie below it, in order of precedence.
    fn claims(&self) -> impl Iterator<Item = [bool; 3]> {
        let all = (0..8).map(|bits| from_fn(|axis| bits >> axis & 1 == 1));
        all.filter(|below: &[bool; 3]| (0..3).all(|axis| self.centring[axis] || !below[axis]))
    }

    /// Boxes that cover those of `points` to which some block has a better claim than `claim`.
    fn earlier_claims(&self, points: &Region, claim: [bool; 3]) -> Vec<Region> {
        let mut taken: Vec<Region> = Vec::new();
        for earlier in self.claims().take_while(|&earlier| earlier != claim) {
            let up = earlier.map(i64::from);
            self.tree
                .search(&points.shifted(up.map(|step| -step)), |found| {
                    taken.push(self.images[found].cells.shifted(up));
                });
            if taken.iter().any(|region| region.contains(points)) {
                break;
            }
        }
        taken
    }
}

/// The cells that decide who owns `points`.
pub(super) fn cells_touching(points: &Region, centring: Centring) -> Region {
    points.grown(&centring.map(|vertex| [i64::from(vertex), 0]))
}

/// The points just past `cells` on the given axes, and level with them on the others.
fn top_face(cells: &Region, axes: [bool; 3]) -> Region {
    (0..3)
        .filter(|&axis| axes[axis])
        .fold(*cells, |face, axis| {
            face.with_axis(axis, cells.hi[axis], cells.hi[axis] + 1)
        })
}

/// Gives `keep` disjoint boxes that cover `region` without `holes`, whose order does not matter.
pub(super) fn subtract_all(region: Region, mut holes: Vec<Region>, keep: &mut impl FnMut(Region)) {
    if holes.is_empty() {
        return keep(region);
    }
    // Cutting at the median keeps a face with thousands of small neighbours near-linear.
    let middle = holes.len() / 2;
    let (_, &mut median, _) = holes.select_nth_unstable_by_key(middle, |hole| {
        let Region { lo, hi } = hole.intersection(&region);
        [lo[2], lo[1], lo[0], hi[2], hi[1], hi[0]]
    });
    for piece in region.minus(&median) {
        let inside = holes.iter().filter(|hole| hole.overlaps(&piece));
        subtract_all(piece, inside.copied().collect(), keep);
    }
}
