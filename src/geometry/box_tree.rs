//! Finds the boxes of a list that overlap a given box.

use std::array::from_fn;

use super::Region;

const LEAF_SIZE: usize = 8;

/// A balanced tree of bounding boxes. It halves the list, not space, so its depth does not depend
/// on the boxes' sizes or on how they cluster.
#[derive(Clone, Debug)]
pub(super) struct BoxTree {
    /// Each box with its place in the original list. A node covers a run of these.
    entries: Vec<Entry>,
    /// Node `n` has the children `2n + 1` and `2n + 2`.
    bounds: Vec<Region>,
}

type Entry = (Region, usize);

impl BoxTree {
    pub fn new(boxes: impl IntoIterator<Item = Region>) -> Self {
        let mut entries: Vec<Entry> = boxes.into_iter().zip(0..).collect();
        let leaves = entries.len().div_ceil(LEAF_SIZE).next_power_of_two();
        let mut bounds = vec![Region::default(); 2 * leaves - 1];
        if !entries.is_empty() {
            build(&mut entries, &mut bounds, 0);
        }
        Self { entries, bounds }
    }

    /// Gives `found` the place in the original list of each box that overlaps `region`.
    pub fn search(&self, region: &Region, mut found: impl FnMut(usize)) {
        self.search_node(0, &self.entries, region, &mut found);
    }

    fn search_node(
        &self,
        node: usize,
        entries: &[Entry],
        region: &Region,
        found: &mut impl FnMut(usize),
    ) {
        if !self.bounds[node].overlaps(region) {
            return;
        }
        if entries.len() <= LEAF_SIZE {
            let hits = entries.iter().filter(|entry| entry.0.overlaps(region));
            hits.for_each(|entry| found(entry.1));
        } else {
            let (lower, upper) = entries.split_at(entries.len() / 2);
            self.search_node(2 * node + 1, lower, region, found);
            self.search_node(2 * node + 2, upper, region, found);
        }
    }
}

fn build(entries: &mut [Entry], bounds: &mut [Region], node: usize) {
    let corner = |entry: &Entry, k: usize| [entry.0.lo, entry.0.hi][k / 3][k % 3];
    let (mut least, mut most) = ([i64::MAX; 6], [i64::MIN; 6]);
    for entry in entries.iter() {
        least = from_fn(|k| least[k].min(corner(entry, k)));
        most = from_fn(|k| most[k].max(corner(entry, k)));
    }
    bounds[node] = Region::spatial(from_fn(|axis| least[axis]), from_fn(|axis| most[3 + axis]));
    if entries.len() > LEAF_SIZE {
        // Splitting by either corner, not the centre, also parts long boxes from short ones.
        let widest = (0..6).max_by_key(|&k| most[k] - least[k]).unwrap_or(0);
        let middle = entries.len() / 2;
        entries.select_nth_unstable_by_key(middle, |entry| corner(entry, widest));
        let (lower, upper) = entries.split_at_mut(middle);
        build(lower, bounds, 2 * node + 1);
        build(upper, bounds, 2 * node + 2);
    }
}
