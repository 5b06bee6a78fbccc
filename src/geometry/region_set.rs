//! A set of grid points, kept as disjoint boxes.

use super::Region;
use super::set_memo::{Operation, remembered};
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;
use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::Arc;

/// Two sets compare equal only if they are also cut into the same boxes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct RegionSet(Boxes);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Boxes {
    Few(Option<Region>),
    /// Shared, so that a set is cloned, hashed and most often compared in constant time.
    Many(Arc<List>),
}

#[derive(Debug, PartialEq, Eq)]
struct List {
    digest: u64,
    boxes: Box<[Region]>,
}

impl Hash for List {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.digest.hash(state);
    }
}

impl RegionSet {
    pub fn is_empty(&self) -> bool {
        self.boxes().is_empty()
    }

    /// Disjoint, non-empty boxes that cover the set.
    pub fn boxes(&self) -> &[Region] {
        match &self.0 {
            Boxes::Few(region) => region.as_slice(),
            Boxes::Many(list) => &list.boxes,
        }
    }

    pub fn volume(&self) -> u64 {
        volume(self.boxes())
    }

    pub fn contains(&self, region: &Region) -> bool {
        covers(self.boxes(), region)
    }

    pub fn contains_all(&self, other: &Self) -> bool {
        match self.boxes() {
            [only] => other.boxes().iter().all(|region| only.contains(region)),
            _ => other.difference(self).is_empty(),
        }
    }

    pub fn overlaps(&self, region: &Region) -> bool {
        self.boxes().iter().any(|own| own.overlaps(region))
    }

    pub fn insert(&mut self, region: Region) {
        *self = self.with_each([region], Draft::insert);
    }

    pub fn insert_all(&mut self, other: &Self) {
        if self.is_empty() {
            self.clone_from(other);
        } else if !other.is_empty() {
            *self = remembered(Operation::Union, [self, other], || {
                self.with_each(other.boxes().iter().copied(), Draft::insert)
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
            let mut common = Draft::default();
            for own in self.boxes() {
                match other.contains(own) {
                    true => common.0.push(*own),
                    false => common.0.extend(other.pieces_in(own)),
                }
            }
            common.finish()
        })
    }

    /// The part of the set inside `region`.
    #[must_use]
    pub fn within(&self, region: &Region) -> Self {
        Draft(self.pieces_in(region).collect()).finish()
    }

    fn pieces_in(&self, region: &Region) -> impl Iterator<Item = Region> {
        let pieces = self.boxes().iter().map(|own| own.intersection(region));
        pieces.filter(|piece| !piece.is_empty())
    }

    fn difference(&self, other: &Self) -> Self {
        if self.is_empty() || other.is_empty() {
            return self.clone();
        }
        remembered(Operation::Difference, [self, other], || {
            self.with_each(other.boxes().iter().copied(), Draft::remove)
        })
    }

    fn with_each(
        &self,
        regions: impl IntoIterator<Item = Region>,
        change: fn(&mut Draft, Region),
    ) -> Self {
        let mut draft = Draft(self.boxes().into());
        for region in regions {
            change(&mut draft, region);
        }
        draft.finish()
    }
}

/// A set while it changes.
#[derive(Default)]
struct Draft(SmallVec<[Region; 8]>);

impl Draft {
    fn insert(&mut self, region: Region) {
        if covers(&self.0, &region) {
            return;
        }
        self.remove(region);
        self.push_joined(region);
        // Pieces can tile a box without any two of them sharing a whole face.
        if let Some(hull) = self.0.iter().copied().reduce(hull)
            && hull.volume() == volume(&self.0)
        {
            self.0 = [hull][..].into();
        }
    }

    fn remove(&mut self, hole: Region) {
        let touched = self.0.iter().filter(|own| own.overlaps(&hole));
        let cut: SmallVec<[Region; 8]> = touched.flat_map(|own| own.minus(&hole)).collect();
        self.0.retain(|own| !own.overlaps(&hole));
        for piece in cut {
            self.push_joined(piece);
        }
    }

    /// Adds a box that overlaps no other, joined with each that it continues.
    fn push_joined(&mut self, mut region: Region) {
        let continues = |a: &Region, b: &Region| hull(*a, *b).volume() == a.volume() + b.volume();
        while let Some(at) = self.0.iter().position(|own| continues(own, &region)) {
            region = hull(self.0.remove(at), region);
        }
        self.0.push(region);
    }

    fn finish(self) -> RegionSet {
        RegionSet(match &self.0[..] {
            few @ ([] | [_]) => Boxes::Few(few.first().copied()),
            many => Boxes::Many(Arc::new(List {
                digest: FxBuildHasher.hash_one(many),
                boxes: many.into(),
            })),
        })
    }
}

fn volume(boxes: &[Region]) -> u64 {
    boxes.iter().map(Region::volume).sum()
}

fn covers(boxes: &[Region], region: &Region) -> bool {
    let common = |own: &Region| own.intersection(region).volume();
    boxes.iter().any(|own| own.contains(region))
        || boxes.iter().map(common).sum::<u64>() == region.volume()
}

fn hull(a: Region, b: Region) -> Region {
    Region::new(
        std::array::from_fn(|axis| a.lo[axis].min(b.lo[axis])),
        std::array::from_fn(|axis| a.hi[axis].max(b.hi[axis])),
    )
}

impl Default for RegionSet {
    fn default() -> Self {
        Self(Boxes::Few(None))
    }
}

impl From<Region> for RegionSet {
    fn from(region: Region) -> Self {
        Self(Boxes::Few(Some(region).filter(|region| !region.is_empty())))
    }
}

impl FromIterator<Region> for RegionSet {
    fn from_iter<I: IntoIterator<Item = Region>>(regions: I) -> Self {
        Self::default().with_each(regions, Draft::insert)
    }
}
