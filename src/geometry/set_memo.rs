//! Remembers the results of operations on sets of boxes. A run repeats the same few for every
//! variable and every step, and looking one up costs a small part of working it out.

use super::RegionSet;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::cell::RefCell;
use std::hash::BuildHasher;

/// These two bound the table at a few megabytes.
const MAX_ENTRIES: usize = 512;
const MAX_BOXES: usize = 64;

#[derive(Clone, Copy, PartialEq, Hash)]
pub(super) enum Operation {
    Union,
    Difference,
    Intersection,
}

struct Entry {
    operation: Operation,
    operands: [RegionSet; 2],
    result: RegionSet,
}

thread_local! {
    static RESULTS: RefCell<FxHashMap<u64, Entry>> = RefCell::default();
}

pub(super) fn remembered(
    operation: Operation,
    operands: [&RegionSet; 2],
    work_out: impl FnOnce() -> RegionSet,
) -> RegionSet {
    if operands[0].boxes().len() + operands[1].boxes().len() > MAX_BOXES {
        return work_out();
    }
    let digest = FxBuildHasher.hash_one((operation, operands));
    let is_it =
        |entry: &&Entry| entry.operation == operation && entry.operands.each_ref() == operands;
    // The table is gone if this call comes from an exit handler.
    let known = RESULTS
        .try_with(|results| Some(results.borrow().get(&digest).filter(is_it)?.result.clone()));
    known.ok().flatten().unwrap_or_else(|| {
        let result = work_out();
        let entry = Entry {
            operation,
            operands: operands.map(RegionSet::clone),
            result: result.clone(),
        };
        let _ = RESULTS.try_with(|results| {
            let mut results = results.borrow_mut();
            if results.len() == MAX_ENTRIES {
                results.clear();
            }
            results.insert(digest, entry);
        });
        result
    })
}
