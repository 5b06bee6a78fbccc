//! Remembers the plan made for each list of copies.

use super::Item;
use crate::Result;
use rustc_hash::FxHashMap;

/// Each plan also costs its tables on the device, whatever its length.
const COPIES_A_PLAN_COSTS: usize = 32;

pub(super) struct Plans<P> {
    /// Apart from the plans, so that a long list is hashed and compared only once a call.
    places: FxHashMap<Vec<Item>, usize>,
    plans: Vec<P>,
    copies: usize,
}

impl<P> Default for Plans<P> {
    fn default() -> Self {
        Self {
            places: FxHashMap::default(),
            plans: Vec::new(),
            copies: 0,
        }
    }
}

impl<P> Plans<P> {
    /// What the plans cost in memory, counted in copies.
    pub fn copies(&self) -> usize {
        self.copies
    }

    pub fn get(&mut self, items: &[Item], plan: impl FnOnce() -> Result<P>) -> Result<&mut P> {
        if let Some(&place) = self.places.get(items) {
            return Ok(&mut self.plans[place]);
        }
        let plan = plan()?;
        self.places.insert(items.to_vec(), self.plans.len());
        self.copies += items.len() + COPIES_A_PLAN_COSTS;
        Ok(self.plans.push_mut(plan))
    }
}
