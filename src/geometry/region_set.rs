//! A set of grid points, kept as disjoint boxes.

use super::Region;
use smallvec::SmallVec;

#[derive(Clone, Debug, Default)]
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
        self.boxes.first().is_some_and(|own| own.contains(region))
            || self.boxes.iter().map(common).sum::<u64>() == region.volume()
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

    pub fn remove(&mut self, hole: &Region) {
        if !self.overlaps(hole) {
            return;
        }
        let mut cut = SmallVec::<[Region; 8]>::new();
        self.boxes.retain(|own| {
            let hit = own.overlaps(hole);
            if hit {
                cut.extend(own.minus(hole));
            }
            !hit
        });
        for piece in cut {
            self.push_joined(piece);
        }
    }

    pub fn insert_all(&mut self, other: &Self) {
        if self.is_empty() {
            return self.clone_from(other);
        }
        for region in &other.boxes {
            self.insert(*region);
        }
    }

    #[must_use]
    pub fn minus(mut self, other: &Self) -> Self {
        self.remove_all(other);
        self
    }

    pub fn remove_all(&mut self, other: &Self) {
        if !self.is_empty() {
            other.boxes.iter().for_each(|hole| self.remove(hole));
        }
    }

    /// The part of the set inside `region`.
    #[must_use]
    pub fn within(&self, region: &Region) -> Self {
        let common = self.boxes.iter().map(|own| own.intersection(region));
        Self::of_disjoint(common.filter(|piece| !piece.is_empty()))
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
        let boxes = Some(region).into_iter().filter(|r| !r.is_empty()).collect();
        Self { boxes }
    }
}

impl FromIterator<Region> for RegionSet {
    fn from_iter<I: IntoIterator<Item = Region>>(regions: I) -> Self {
        let mut set = Self::default();
        regions.into_iter().for_each(|region| set.insert(region));
        set
    }
}
