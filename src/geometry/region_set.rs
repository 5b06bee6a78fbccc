//! A set of grid points, kept as disjoint boxes.

use super::Region;
use super::set_memo::{Operation, remembered};
use smallvec::SmallVec;

/// Two sets compare equal only if they are also cut into the same boxes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct RegionSet {
    boxes: SmallVec<[Region; 1]>,
}

impl RegionSet {
    /// The set of boxes that are known to be disjoint and non-empty, kept as they are.
    pub(super) fn of_disjoint(boxes: impl Iterator<Item = Region>) -> Self {
        Self {
            boxes: boxes.collect(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.boxes.is_empty()
    }

    /// Disjoint, non-empty boxes that cover the set.
    pub fn boxes(&self) -> &[Region] {
        &self.boxes
    }

    pub fn volume(&self) -> u64 {
        self.boxes.iter().map(Region::volume).sum()
    }

    pub fn contains(&self, region: &Region) -> bool {
        let common = |own: &Region| own.intersection(region).volume();
        self.boxes.iter().any(|own| own.contains(region))
            || self.boxes.iter().map(common).sum::<u64>() == region.volume()
    }

    pub fn contains_all(&self, other: &Self) -> bool {
        match self.boxes() {
            [only] => other.boxes.iter().all(|region| only.contains(region)),
            _ => other.difference(self).is_empty(),
        }
    }

    pub fn overlaps(&self, region: &Region) -> bool {
        self.boxes.iter().any(|own| own.overlaps(region))
    }

    pub fn insert(&mut self, region: Region) {
        if self.contains(&region) {
            return;
        }
        self.remove(&region);
        self.push_joined(region);
        // Pieces can tile a box without any two of them sharing a whole face.
        if let Some(hull) = self.boxes.iter().copied().reduce(hull)
            && hull.volume() == self.volume()
        {
            *self = hull.into();
        }
    }

    pub fn insert_all(&mut self, other: &Self) {
        if self.is_empty() {
            self.clone_from(other);
        } else if !other.is_empty() {
            *self = remembered(Operation::Union, [self, other], || {
                let mut union = self.clone();
                other.boxes.iter().for_each(|region| union.insert(*region));
                union
            });
        }
    }

    pub fn remove_all(&mut self, other: &Self) {
        if !self.is_empty() {
            *self = self.difference(other);
        }
    }

    #[must_use]
    pub fn minus(mut self, other: &Self) -> Self {
        self.remove_all(other);
        self
    }

    /// The points that `other` has too. A box that it has whole stays whole.
    #[must_use]
    pub fn common(&self, other: &Self) -> Self {
        remembered(Operation::Intersection, [self, other], || {
            let shared = |own: &Region| {
                if other.contains(own) {
                    Self::from(*own)
                } else {
                    other.within(own)
                }
            };
            Self::of_disjoint(self.boxes.iter().flat_map(|own| shared(own).boxes))
        })
    }

    /// The part of the set inside `region`.
    #[must_use]
    pub fn within(&self, region: &Region) -> Self {
        let common = self.boxes.iter().map(|own| own.intersection(region));
        Self::of_disjoint(common.filter(|piece| !piece.is_empty()))
    }

    fn difference(&self, other: &Self) -> Self {
        if self.is_empty() || other.is_empty() {
            return self.clone();
        }
        remembered(Operation::Difference, [self, other], || {
            let mut rest = self.clone();
            other.boxes.iter().for_each(|hole| rest.remove(hole));
            rest
        })
    }

    fn remove(&mut self, hole: &Region) {
        let cut: SmallVec<[Region; 8]> = self
            .boxes
            .iter()
            .filter(|own| own.overlaps(hole))
            .flat_map(|own| own.minus(hole))
            .collect();
        self.boxes.retain(|own| !own.overlaps(hole));
        for piece in cut {
            self.push_joined(piece);
        }
    }

    /// Adds a box that overlaps no other, joined with each that it continues.
    fn push_joined(&mut self, mut region: Region) {
        let continues = |a: &Region, b: &Region| hull(*a, *b).volume() == a.volume() + b.volume();
        while let Some(at) = self.boxes.iter().position(|own| continues(own, &region)) {
            region = hull(self.boxes.remove(at), region);
        }
        self.boxes.push(region);
    }
}

fn hull(a: Region, b: Region) -> Region {
    Region::new(
        std::array::from_fn(|axis| a.lo[axis].min(b.lo[axis])),
        std::array::from_fn(|axis| a.hi[axis].max(b.hi[axis])),
    )
}

impl From<Region> for RegionSet {
    fn from(region: Region) -> Self {
        Self::of_disjoint(Some(region).into_iter().filter(|region| !region.is_empty()))
    }
}

impl FromIterator<Region> for RegionSet {
    fn from_iter<I: IntoIterator<Item = Region>>(regions: I) -> Self {
        let mut set = Self::default();
        regions.into_iter().for_each(|region| set.insert(region));
        set
    }
}
