//! Remembers the plan made for each list of copies.

use super::Item;
use crate::Result;
use rustc_hash::FxHashMap;

/// Plans are forgotten when they cover this many copies, which bounds their memory.
const MAX_PLANNED_COPIES: usize = 1 << 16;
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
    pub fn get(&mut self, items: &[Item], plan: impl FnOnce() -> Result<P>) -> Result<&mut P> {
        if let Some(&place) = self.places.get(items) {
            return Ok(&mut self.plans[place]);
        }
        if self.copies > MAX_PLANNED_COPIES {
            *self = Self::default();
        }
        let plan = plan()?;
        self.places.insert(items.to_vec(), self.plans.len());
        self.copies += items.len() + COPIES_A_PLAN_COSTS;
        Ok(self.plans.push_mut(plan))
    }
}
