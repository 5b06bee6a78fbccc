//! Brings together the copies that work on the same rows of memory, such as a block's two x faces.
//! They share cache lines, so one pass over the rows costs much less than several.

use super::Item;
use smallvec::SmallVec;

/// Row mates start less than this many bytes apart, at both ends.
const MOST_APART: i64 = 1 << 30;

/// Copies between the same two memories that differ only in their offsets and the length of their runs.
pub(super) type RowMates = SmallVec<[Item; 3]>;

/// The same copies in groups of at most `most`, each in the order of its row. Only copies for which
/// `kind` is equal come together.
pub(super) fn row_mates(items: &[Item], most: usize, kind: fn(&Item) -> i64) -> Vec<RowMates> {
    let shape = |item @ Item { from, to, copy }: &Item| {
        let strides = [copy.from.strides, copy.to.strides];
        (*from, *to, kind(item), copy.counts, strides)
    };
    let mut order: Vec<_> = items.iter().zip(0..).collect();
    order.sort_by_key(|(item, _)| (shape(item), item.copy.wider_end().offset));
    let (mut groups, mut rest) = (Vec::new(), &order[..]);
    while let Some(&(first, position)) = rest.first() {
        let row = first.copy.wider_end();
        let is_mate = |(item, _): &&(&Item, usize)| {
            let ends = [
                (item.copy.from, first.copy.from),
                (item.copy.to, first.copy.to),
            ];
            shape(item) == shape(first)
                && item.copy.wider_end().offset - row.offset < row.strides[0]
                && ends
                    .iter()
                    .all(|(a, b)| (a.offset - b.offset).abs() < MOST_APART)
        };
        let mates = rest[1..].iter().take(most - 1).take_while(is_mate).count();
        let (group, later) = rest.split_at(1 + mates);
        groups.push((position, group.iter().map(|(item, _)| **item).collect()));
        rest = later;
    }
    // The caller's order keeps each array's boxes together, and so in the cache.
    groups.sort_by_key(|(position, _)| *position);
    groups.into_iter().map(|(_, group)| group).collect()
}

/// The same copies, with pairs of equal row mates made one where they have an axis to spare.
pub(super) fn interleave(items: &[Item]) -> Vec<Item> {
    let mut joined = Vec::with_capacity(items.len());
    for mates in row_mates(items, 2, |item| item.copy.run) {
        match mates[..] {
            [first, second] if first.copy.counts[3] == 1 => joined.push(Item {
                copy: first.copy.interleaved(&second.copy),
                ..first
            }),
            _ => joined.extend(mates),
        }
    }
    joined
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::geometry::{BoxCopy, ComponentOrder, Layout, Region};

    /// The target's offsets, for ghost rows that come from arrays `apart` bytes from each other.
    fn grouped_targets(apart: i64) -> Vec<Vec<i64>> {
        let layout = Layout::dense(8, [6, 6, 6, 1], ComponentOrder::Last).unwrap();
        let ghosts = [(5, 6), (1, 5), (0, 1)].into_iter().zip(0..);
        let items = ghosts.map(|((lo, hi), source)| {
            let copy = BoxCopy::in_place(&layout, &Region::spatial([lo, 0, 1], [hi, 1, 5]));
            Item {
                from: 0,
                to: 1,
                copy: copy.shifted(source * apart, 0),
            }
        });
        let groups = row_mates(&Vec::from_iter(items), 3, |_| 0).into_iter();
        let offsets = |mates: RowMates| mates.iter().map(|mate| mate.copy.to.offset).collect();
        groups.map(offsets).collect()
    }

    #[test]
    fn a_face_and_its_edges_are_mates_unless_their_sources_lie_far_apart() {
        assert_eq!(grouped_targets(4096), [[288, 296, 328]]);
        assert_eq!(grouped_targets(2 << 30), [[328], [296], [288]]);
    }
}
