//! `check_declarations`: finds routines that touch more than they declare.
//!
//! While a host routine runs, the host's stale points hold a NaN of our own. Arithmetic passes
//! its bits on, so finding them in any current value shows an undeclared read. A point that
//! changed although the device still counts its copy as current shows an undeclared write.

use super::Thorn;
use super::flesh::reals;
use crate::Result;
use crate::error::error;
use crate::geometry::RegionSet;
use crate::host::{ElementType, HostArray, Key};
use crate::store::{Access, Intent, Side, Store};
use std::cell::Cell;
use std::collections::BTreeMap;

const POISON: u64 = 0x7ff8_0c1a_57a1_ed00;

fn is_poison(value: f64) -> bool {
    value.abs().to_bits() == POISON
}

/// An array as the host had it when the routine began.
struct Snapshot {
    values: Vec<f64>,
    poisoned: RegionSet,
}

#[derive(Default)]
pub(super) struct Snapshots {
    arrays: BTreeMap<Key, Snapshot>,
    /// The device has worked since, so that a change on the host proves nothing.
    pub is_outdated: bool,
}

/// The points of a set, each with its index in the array.
fn points<'a>(
    array: &'a HostArray,
    set: &'a RegionSet,
) -> impl Iterator<Item = ([i64; 4], usize)> + 'a {
    let points = set.boxes().iter().flat_map(|region| region.points());
    points.map(|point| {
        (
            point,
            array.layout.offset_of(point) as usize / size_of::<f64>(),
        )
    })
}

fn real_array(store: &Store, key: Key) -> Option<HostArray> {
    store
        .array(key)
        .filter(|array| array.element == ElementType::F64)
        .copied()
}

fn stale(store: &Store, key: Key) -> Result<RegionSet> {
    Ok(store
        .current(Side::Device, key)?
        .clone()
        .minus(store.current(Side::Host, key)?))
}

fn false_declaration(
    routine: &str,
    deed: &str,
    store: &Store,
    key: Key,
    point: [i64; 4],
) -> crate::Error {
    let (array, [i, j, k, _]) = (store.describe(key), point);
    error!(
        Invalid,
        "{routine} {deed} point [{i}, {j}, {k}] of {array}, which it does not declare"
    )
}

impl Snapshots {
    /// Takes the poison out of an array, lest it turn up in memory that Carpet reuses.
    pub fn restore(&mut self, store: &Store, key: Key) -> Result<()> {
        if let Some((snapshot, array)) = self.arrays.remove(&key).zip(store.array(key)) {
            let cells = reals(&array.memory);
            for (_, index) in points(array, &stale(store, key)?) {
                cells[index].set(snapshot.values[index]);
            }
        }
        Ok(())
    }

    fn find_write(&self, store: &Store, routine: &str) -> Result<()> {
        for (&key, snapshot) in self.arrays.iter().filter(|_| !self.is_outdated) {
            let Some(array) = store.array(key) else {
                continue;
            };
            let cells = reals(&array.memory);
            let shared = store
                .current(Side::Device, key)?
                .clone()
                .minus(&snapshot.poisoned);
            let stale = stale(store, key)?;
            let changed = points(array, &shared)
                .find(|&(_, index)| {
                    cells[index].get().to_bits() != snapshot.values[index].to_bits()
                })
                .or_else(|| {
                    points(array, &stale).find(|&(_, index)| cells[index].get().to_bits() != POISON)
                });
            if let Some((point, _)) = changed {
                return Err(false_declaration(routine, "wrote", store, key, point));
            }
        }
        Ok(())
    }
}

impl Thorn {
    pub(super) fn poison_stale_copies(&mut self) -> Result<()> {
        if !self.runtime.settings.check_declarations {
            return Ok(());
        }
        let store = &self.runtime.store;
        self.snapshots = Snapshots::default();
        for (key, array) in store
            .keys()
            .filter_map(|key| Some((key, real_array(store, key)?)))
        {
            let cells = reals(&array.memory);
            let snapshot = Snapshot {
                values: cells.iter().map(Cell::get).collect(),
                poisoned: stale(store, key)?,
            };
            points(&array, &snapshot.poisoned)
                .for_each(|(_, index)| cells[index].set(f64::from_bits(POISON)));
            self.snapshots.arrays.insert(key, snapshot);
        }
        Ok(())
    }

    pub(super) fn check_host_routine(&mut self, routine: &str) -> Result<()> {
        if self.snapshots.arrays.is_empty() {
            return Ok(());
        }
        let store = &self.runtime.store;
        self.snapshots.find_write(store, routine)?;
        store
            .keys()
            .try_for_each(|key| self.snapshots.restore(store, key))?;
        for (index, variable) in self
            .variables
            .iter()
            .filter(|(_, each)| each.reals_per_element > 0)
        {
            let mut arrays =
                (0..).map_while(|timelevel| self.flesh.data(index, variable, timelevel));
            if arrays.any(|array| reals(&array).iter().any(|cell| is_poison(cell.get()))) {
                return Err(error!(
                    Invalid,
                    "{routine} read points that it does not declare: their poison has reached {}",
                    variable.name
                ));
            }
        }
        Ok(())
    }
}

/// The points of a kernel's arguments that it must leave alone, and their values.
#[derive(Default)]
pub(super) struct Unwritten(Vec<(Access, Vec<u64>)>);

impl Unwritten {
    /// Before the launch.
    pub fn note(&mut self, store: &mut Store, key: Key, written: &RegionSet) -> Result<()> {
        if real_array(store, key).is_some() {
            let mut access = store.whole(key, Intent::Read)?;
            access.regions.remove_all(written);
            let before = fetch(store, &access)?;
            self.0.push((access, before));
        }
        Ok(())
    }

    /// After the launch.
    pub fn check(self, store: &mut Store, routine: &str) -> Result<()> {
        for (access, before) in self.0 {
            store.modified(Side::Device, access.key, &access.regions)?;
            let after = fetch(store, &access)?;
            // Left current, the host's copy would hide the next routine's undeclared read.
            store.modified(Side::Device, access.key, &access.regions)?;
            let points = access
                .regions
                .boxes()
                .iter()
                .flat_map(|region| region.points());
            if let Some((point, _)) = points
                .zip(before.iter().zip(&after))
                .find(|(_, (old, new))| old != new)
            {
                return Err(false_declaration(
                    routine, "wrote", store, access.key, point,
                ));
            }
        }
        Ok(())
    }
}

/// The bits of the points that `access` reads.
fn fetch(store: &mut Store, access: &Access) -> Result<Vec<u64>> {
    store.prepare(Side::Host, std::slice::from_ref(access))?;
    let array = store.bound(access.key)?;
    let cells = reals(&array.memory);
    Ok(points(array, &access.regions)
        .map(|(_, index)| cells[index].get().to_bits())
        .collect())
}
