//! What Carpet does between routines: cycling, syncs, refinement, regrids and storage.
//!
//! Carpet prolongates, restricts and regrids without warning. So with several levels, the host
//! is given whatever a routine leaves on the device, except on the level that MoL is stepping;
//! and around the initial data and regrids, the device keeps nothing between routines.

use super::Thorn;
use super::table::{Block, Position};
use crate::Result;
use crate::error::ensure;
use crate::host::Key;
use crate::store::{Access, Entry, Intent, Side};
use std::collections::BTreeSet;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Phase {
    #[default]
    Initialising,
    Evolving,
    /// A routine may yet steer the regrid interval.
    BeforeRegrid,
    Regridding,
}

#[derive(Default)]
pub(super) struct State {
    phase: Phase,
    /// The level that MoL is stepping.
    stepping: Option<u32>,
    /// The levels that the device has used since the host last caught up.
    used_levels: BTreeSet<u32>,
    /// The level whose refinement boundaries the host is ready to have prolongated.
    prolongating: Option<u32>,
    /// The grid that the held arrays belong to.
    regrid_epoch: Option<i32>,
    /// Carpet reads every variable between routines, for its own checks.
    is_inspected: bool,
}

impl State {
    pub fn note_device_use(&mut self, position: &Position) {
        self.used_levels.extend(position.level());
        self.regrid_epoch = Some(position.regrid_epoch);
    }

    pub fn is_evolving(&self) -> bool {
        matches!(self.phase, Phase::Evolving | Phase::BeforeRegrid)
    }
}

impl Thorn {
    /// Where Carpet is, provided that the held arrays are still its own.
    pub(super) fn position(&self) -> Result<Position> {
        let position = self.flesh.position();
        ensure!(
            self.driver
                .regrid_epoch
                .is_none_or(|epoch| epoch == position.regrid_epoch),
            Unsupported,
            "the grid changed outside Carpet's regrid step while the device held data"
        );
        Ok(position)
    }

    /// Gives the host what Carpet may read before the next hook.
    pub(super) fn settle(&mut self) -> Result<()> {
        if self.driver.phase == Phase::BeforeRegrid && self.is_regrid_due() {
            self.driver.phase = Phase::Regridding;
        }
        match self.driver.phase {
            Phase::Initialising => self.release_all("initial data"),
            Phase::Regridding => self.release_all("regridding"),
            Phase::Evolving | Phase::BeforeRegrid => self.mirror(),
        }
    }

    pub(super) fn release_all(&mut self, cause: &str) -> Result<()> {
        let all = self.held_whole(Intent::Read, |_| true);
        self.give_host(cause, &all)?;
        self.release(&all)?;
        self.blocks.clear();
        self.driver.used_levels.clear();
        self.driver.regrid_epoch = None;
        Ok(())
    }

    fn release(&mut self, arrays: &[Access]) -> Result<()> {
        for &Access { key, .. } in arrays {
            self.snapshots.restore(&self.runtime.store, key)?;
            self.runtime.store.release(key)?;
        }
        Ok(())
    }

    fn mirror(&mut self) -> Result<()> {
        let State {
            stepping,
            used_levels,
            is_inspected,
            ..
        } = &mut self.driver;
        let due: Vec<_> = used_levels
            .extract_if(.., |&level| Some(level) != *stepping)
            .collect();
        let is_inspected = *is_inspected;
        if due.is_empty() || !(is_inspected || self.flesh.position().levels > 1) {
            return Ok(());
        }
        let reads = self.held_whole(Intent::Read, |key| {
            due.contains(&key.level)
                && (is_inspected || self.variables[key.variable].is_transported)
        });
        self.give_host(
            if is_inspected {
                "Carpet's checks"
            } else {
                "mesh refinement"
            },
            &reads,
        )
    }

    fn is_regrid_due(&self) -> bool {
        let regridders = ["CarpetRegrid2", "CarpetRegrid"].iter();
        let mut intervals =
            regridders.filter_map(|thorn| self.flesh.integer(thorn, "regrid_every"));
        match intervals.next() {
            Some(every) => every > 0 && i64::from(self.flesh.position().iteration - 1) % every == 0,
            None => [c"Carpet_Regrid", c"Carpet_RegridMaps"]
                .iter()
                .any(|name| self.flesh.has_function(name)),
        }
    }

    pub fn regrid_ahead(&mut self) {
        if self.driver.phase == Phase::Evolving {
            self.driver.phase = Phase::BeforeRegrid;
        }
    }

    pub fn begin_step(&mut self) {
        self.driver.stepping = self.flesh.position().level();
    }

    pub fn end_step(&mut self) {
        self.driver.stepping = None;
    }

    /// Carpet has rotated the present level's timelevels.
    pub fn cycled(&mut self) -> Result<()> {
        let position = self.position()?;
        // `init_3_timelevels` also cycles, and then flips and uncycles unannounced.
        if position.iteration == 0 {
            return Ok(());
        }
        let is_set = |name| self.flesh.is_set("Carpet", name);
        self.driver.is_inspected = is_set("check_for_poison") || is_set("checksum_timelevels");
        (self.driver.phase, self.driver.prolongating) = (Phase::Evolving, None);

        let here = |key: &Key| Some(key.level) == position.level();
        let newest: BTreeSet<_> = self
            .runtime
            .store
            .keys()
            .filter(here)
            .map(|key| key.at(0))
            .collect();
        let timelevels = |key: Key| self.flesh.timelevels(self.variables[key.variable].group);
        for key in newest {
            self.runtime.store.rotate(key, timelevels(key));
        }
        if !is_set("poison_new_timelevels") {
            return Ok(());
        }
        let poisoned = self.held_whole(Intent::Write, |key| {
            let is_renewed = timelevels(key) > 1 || !self.variables[key.variable].is_persistent;
            here(&key) && key.timelevel == 0 && is_renewed
        });
        self.give_host("Carpet's checks", &poisoned)
    }

    fn is_in(&self, groups: &[i32], key: Key) -> bool {
        groups.contains(&self.variables[key.variable].group)
    }

    /// The groups are about to be synced, which on a fine level starts with prolongation.
    pub fn sync_ahead(&mut self, groups: &[i32]) -> Result<()> {
        self.driver.prolongating = None;
        let position = self.flesh.position();
        if groups.is_empty() || position.levels == 1 || position.is_prolongating == 0 {
            return Ok(());
        }
        let level = match position.level() {
            Some(0) => return Ok(()),
            Some(level) => level,
            None => {
                let reads = self.held_whole(Intent::Read, |key| self.is_in(groups, key));
                return self.give_host("prolongation", &reads);
            }
        };
        let mut accesses = self.held_whole(Intent::Read, |key| {
            key.level + 1 == level
                && self.is_in(groups, key)
                && self.variables[key.variable].is_transported
        });
        let depth = self.prolongation_depth();
        accesses.extend(self.held(Intent::Update, |key, block| {
            let is_target = (key.level, key.timelevel) == (level, 0) && self.is_in(groups, key);
            is_target.then(|| block.open_shell(&depth))
        }));
        self.driver.prolongating = Some(level);
        self.give_host("prolongation", &accesses)
    }

    /// How deep ghost and buffer zones reach together, given the ghost width.
    fn prolongation_depth(&self) -> impl Fn(i64) -> i64 + use<> {
        let integer = |name| self.flesh.integer("Carpet", name);
        let factor_if = |switch, factor: Option<i64>| {
            factor
                .filter(|_| self.flesh.is_set("Carpet", switch))
                .unwrap_or(1)
        };
        let substeps = integer("num_integrator_substeps").filter(|&count| count >= 0);
        let substeps = factor_if(
            "use_buffer_zones",
            substeps.or(self.flesh.integrator_substeps()),
        );
        let taper = factor_if("use_tapered_grids", integer("refinement_factor"));
        let additional = integer("additional_buffer_zones").unwrap_or(0);
        move |ghosts| ghosts.max(taper * (substeps * ghosts + additional))
    }

    /// Carpet is about to exchange ghost zones. They go up when a kernel next needs them.
    pub fn pre_sync(&mut self, groups: &[i32]) -> Result<()> {
        let Some(level) = self.position()?.level() else {
            return Ok(());
        };
        let layer = |intent, layer: fn(&Block) -> _| {
            self.held(intent, |key, block| {
                let is_synced = (key.level, key.timelevel) == (level, 0) && self.is_in(groups, key);
                is_synced.then(|| layer(block))
            })
        };
        // On a fine level, no neighbour fills the ghosts at a refinement boundary.
        let filling = if level == 0 {
            Intent::Write
        } else {
            Intent::Update
        };
        let mut accesses = layer(Intent::Read, |block| block.patch().send_layer());
        accesses.extend(layer(filling, |block| block.patch().ghost_layer()));
        self.give_host("sync", &accesses)
    }

    pub fn post_sync(&mut self) {
        self.driver.prolongating = None;
    }

    /// The group is about to keep only so many timelevels, on the present level or on all.
    pub fn storage_shrinks(&mut self, group: i32, timelevels: i32) -> Result<()> {
        let level = self.flesh.position().level();
        let freed = self.held_whole(Intent::Write, |key| {
            let is_here = level.is_none_or(|level| level == key.level);
            is_here && self.is_in(&[group], key) && i64::from(key.timelevel) >= timelevels.into()
        });
        self.release(&freed)
    }

    /// `side` is about to overwrite these arrays, or has done so.
    pub fn overwritten(&mut self, side: Side, list: &[Entry]) -> Result<()> {
        let mut wanted = BTreeSet::new();
        for entry in list {
            wanted.insert((
                self.variables.checked(entry.variable)?,
                entry.level,
                entry.timelevel,
            ));
        }
        let position = self.position()?;
        // Carpet reports a whole variable after prolongating only the shell that `sync_ahead` gave it.
        let writes = self.held_whole(Intent::Write, |key| {
            wanted.contains(&(key.variable, key.level as i32, key.timelevel as i32))
                && position.reaches(key)
                && self.driver.prolongating != Some(key.level)
        });
        // Between routines only Carpet reports, and it has changed just a part of each array.
        for Access { key, regions, .. } in
            writes.iter().filter(|_| self.routines.current().is_none())
        {
            ensure!(
                self.runtime.store.current(side, *key)?.volume() == regions.volume(),
                Unsupported,
                "the driver prolongated or restricted {} without notice",
                self.runtime.store.describe(*key)
            );
        }
        if side == Side::Device {
            self.driver
                .used_levels
                .extend(writes.iter().map(|write| write.key.level));
        }
        self.runtime.store.access(side, &writes)
    }

    /// On the present component, timelevel 0 of each variable gets the values of timelevel 1.
    pub fn copy_from_past(&mut self, variables: &[i32]) -> Result<()> {
        variables
            .iter()
            .try_for_each(|&variable| self.combine((variable, 0), 0.0, &[(variable, 1, 1.0)]))
    }
}
