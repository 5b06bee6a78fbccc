//! Before and after each scheduled routine.

use super::Thorn;
use super::catalogue::Catalogue;
use super::declaration::{self, Declaration, Effect, Uses};
use super::flesh::Flesh;
use super::table::{Position, Selection};
use crate::Result;
use crate::config::Settings;
use crate::store::{Access, Intent, Side};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;
use std::sync::Arc;

/// Thorn Boundary's conditions that read only their own variable and the coordinates, near the face.
const LOCAL_CONDITIONS: [&str; 5] = ["flat", "radiation", "robin", "scalar", "static"];

/// The methods whose `MoL_Add` reaches grid functions through `LinearCombination` alone.
const COMBINING_METHODS: [&str; 9] = [
    "Euler",
    "Generic",
    "RK2",
    "RK2-central",
    "RK3",
    "RK4",
    "RK45",
    "RK45CK",
    "RK87",
];

/// A routine as `schedule.ccl` describes it.
#[derive(Clone, Debug, Default)]
pub struct Scheduled {
    pub thorn: String,
    pub name: String,
    /// The tag `Device`, if it is there.
    pub on_device: Option<bool>,
    /// One call of the schedule covers every level.
    pub spans_levels: bool,
    pub reads: Vec<String>,
    pub writes: Vec<String>,
    pub synced_groups: Vec<i32>,
}

pub(super) struct Routine {
    /// `Thorn::routine`.
    pub name: String,
    pub effect: Effect,
    pub clauses: Uses,
    scheduled: Scheduled,
}

/// What a routine without a declaration has cost.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Cost {
    pub calls: u64,
    /// Those fetched for it, and those that the device lost by it.
    pub bytes: u64,
    pub has_clauses: bool,
}

pub(super) struct State {
    stock: Vec<Declaration>,
    /// The user's, each with whether a routine has matched it.
    pub declared: Vec<(Declaration, bool)>,
    known: FxHashMap<usize, Arc<Routine>>,
    /// A routine may run a schedule group.
    running: Vec<Arc<Routine>>,
    /// A thorn with a device routine was written to the rule that clauses are complete. Other
    /// thorns' clauses often are not, since Cactus by default never checks them.
    device_thorns: FxHashSet<String>,
    /// Those of thorn Boundary's conditions that no other thorn has replaced.
    conditions: Vec<&'static str>,
    pub costs: BTreeMap<String, Cost>,
    pub is_checkpointing: bool,
}

impl State {
    pub fn new(flesh: &Flesh, variables: &Catalogue, settings: &Settings) -> Result<Self> {
        let declared = declaration::parse(&settings.host_routines, variables)
            .map_err(|error| error.context("OpenCLRunTime::host_routines"))?;
        let is_stock = |name: &&str| flesh.is_set("Boundary", &format!("register_{name}"));
        let mut stock = include_str!("stock_routines.txt").to_owned();
        let method = flesh.parameter("MoL", "ODE_Method").unwrap_or_default();
        if COMBINING_METHODS
            .iter()
            .any(|known| known.eq_ignore_ascii_case(&method))
        {
            stock += "MoL::MoL_Add: nothing";
        }
        Ok(Self {
            stock: declaration::parse(&stock, variables)?,
            declared: declared.into_iter().map(|each| (each, false)).collect(),
            known: FxHashMap::default(),
            running: Vec::new(),
            device_thorns: FxHashSet::default(),
            conditions: LOCAL_CONDITIONS
                .into_iter()
                .chain(["none"])
                .filter(is_stock)
                .collect(),
            costs: BTreeMap::new(),
            is_checkpointing: false,
        })
    }

    pub fn current(&self) -> Option<&Arc<Routine>> {
        self.running.last()
    }

    fn declared_effect(&mut self, routine: &Scheduled, is_local: bool) -> Option<Effect> {
        let matches = |each: &Declaration| each.matches(&routine.thorn, &routine.name);
        let own = self.declared.iter_mut().filter(|(each, _)| matches(each));
        let own = own.fold(None, |_, (each, is_used)| {
            *is_used = true;
            Some(&*each)
        });
        let is_trusted = |each: &Declaration| !(is_local && each.pattern.starts_with('*'));
        let stock = || {
            self.stock
                .iter()
                .rfind(|each| matches(each) && is_trusted(each))
        };
        own.or_else(stock).map(|each| each.effect.clone())
    }
}

impl Thorn {
    /// A routine is about to run. `identity` tells routines apart, so that each is described once.
    pub fn enter(
        &mut self,
        identity: usize,
        describe: impl FnOnce() -> Result<Scheduled>,
    ) -> Result<()> {
        let routine = match self.routines.known.get(&identity) {
            Some(routine) => routine.clone(),
            None => {
                let routine = Arc::new(self.classify(describe()?)?);
                self.routines.known.insert(identity, routine.clone());
                routine
            }
        };
        if self.runtime.settings.accelerator.veryverbose {
            log::info!("before {}", routine.name);
        }
        self.post_sync();
        if routine.scheduled.spans_levels && !routine.scheduled.synced_groups.is_empty() {
            // Its syncs prolongate from the level that is being stepped.
            self.end_step();
        }
        self.routines.running.push(routine);
        self.serve_routine()?;
        if self.routines.running.len() == 1 {
            self.poison_stale_copies()?;
        }
        Ok(())
    }

    /// The innermost routine has returned.
    pub fn leave(&mut self) -> Result<()> {
        let Some(routine) = self.routines.running.pop() else {
            return Ok(());
        };
        self.wait_for_kernel()?;
        if self.routines.running.is_empty() {
            self.check_host_routine(&routine.name)?;
        }
        self.settle()?;
        if std::mem::take(&mut self.routines.is_checkpointing) {
            self.write_report();
        }
        self.serve_routine()?;
        self.sync_ahead(&routine.scheduled.synced_groups)
    }

    fn classify(&mut self, scheduled: Scheduled) -> Result<Routine> {
        let name = format!("{}::{}", scheduled.thorn, scheduled.name);
        let settings = &self.runtime.settings.accelerator;
        let clauses = declaration::scheduled(
            [&scheduled.reads, &scheduled.writes],
            &self.variables,
            settings,
        )
        .map_err(|error| error.context(&name))?;
        let is_local = self.flesh.position().is_local();
        if scheduled.on_device == Some(true)
            && self.routines.device_thorns.insert(scheduled.thorn.clone())
        {
            // The thorn's host routines are now judged differently.
            self.routines
                .known
                .retain(|_, known| known.scheduled.thorn != scheduled.thorn);
        }
        let is_trusted =
            self.routines.device_thorns.contains(&scheduled.thorn) && !clauses.is_empty();
        let effect = match (
            scheduled.on_device,
            self.routines.declared_effect(&scheduled, is_local),
        ) {
            (Some(true), _) => Effect::Device,
            (_, Some(effect)) => effect,
            (Some(false), None) => Effect::Scheduled,
            (None, None) if is_trusted => Effect::Scheduled,
            (None, None) => Effect::Unknown,
        };
        Ok(Routine {
            name,
            effect,
            clauses,
            scheduled,
        })
    }

    /// Gives the host what the running routine may touch; again after the device has worked for it.
    pub(super) fn serve_routine(&mut self) -> Result<()> {
        let Some(routine) = self
            .routines
            .current()
            .filter(|_| !self.blocks.is_empty())
            .cloned()
        else {
            return Ok(());
        };
        let position = self.position()?;
        let accesses = match &routine.effect {
            Effect::Device | Effect::Queried | Effect::Checkpoint => return Ok(()),
            Effect::Unknown => None,
            Effect::Listed(uses) => Some(self.accesses(uses, &position)),
            Effect::Scheduled => Some(self.accesses(&routine.clauses, &position)),
            Effect::BoundaryConditions => self.boundary_accesses(&position),
            Effect::Symmetry => Some(self.symmetry_accesses(&position)),
        };
        match accesses {
            Some(accesses) => self.give_host(&routine.name, &accesses),
            None => self.surrender(&routine),
        }
    }

    /// Assumes the worst of a routine, and notes what that costs.
    fn surrender(&mut self, routine: &Routine) -> Result<()> {
        let accesses = self.held_whole(Intent::Update, |_| true);
        let store = &self.runtime.store;
        let (before, mut lost) = (store.counters.total().bytes(), 0);
        for Access { key, .. } in &accesses {
            let size = self.variables[key.variable].element_size as u64;
            lost += store.current(Side::Device, *key)?.volume() * size;
        }
        self.give_host(&routine.name, &accesses)?;
        let fetched = self.runtime.store.counters.total().bytes() - before;
        if self.driver.is_evolving() {
            let cost = self.routines.costs.entry(routine.name.clone()).or_default();
            cost.calls += 1;
            cost.bytes += fetched + lost;
            cost.has_clauses = !routine.clauses.is_empty();
        }
        Ok(())
    }

    fn accesses(&self, uses: &Uses, position: &Position) -> Vec<Access> {
        // Reductions and interpolation over several levels also interpolate in time.
        let may_read_past = !position.is_local() && position.levels > 1;
        let mut accesses = Vec::new();
        if uses.is_empty() {
            return accesses;
        }
        for key in self
            .runtime
            .store
            .keys()
            .filter(|&key| position.reaches(key))
        {
            for each in uses.get(&key.variable).into_iter().flatten() {
                if each.covers(key.timelevel) || (may_read_past && each.intent == Intent::Read) {
                    let regions = self.blocks[&(key.level, key.block)].area(each.area);
                    accesses.push(Access {
                        key,
                        regions,
                        intent: each.intent,
                    });
                }
            }
        }
        accesses
    }

    /// `None` if some selected condition is not known to be local.
    fn boundary_accesses(&self, position: &Position) -> Option<Vec<Access>> {
        let (mut count, mut widths, mut reach) = (0, FxHashMap::default(), 1);
        for &condition in &self.routines.conditions {
            let selected = self.flesh.selection(Some(condition));
            count += selected.len();
            // The fall-off term takes a second point inside.
            if condition == "radiation"
                && !selected.is_empty()
                && self.flesh.integer("Boundary", "radpower") > Some(0)
            {
                reach = 2;
            }
            for Selection { variable, width } in
                selected.into_iter().filter(|_| condition != "none")
            {
                let (widest, reads_past) = widths.entry(variable as u32).or_insert((0, false));
                *widest = i64::from(width).max(*widest);
                *reads_past |= ["radiation", "static"].contains(&condition);
            }
        }
        if count != self.flesh.selection(None).len() {
            return None;
        }
        let Some(widest) = widths.values().map(|&(width, _)| width).max() else {
            return Some(Vec::new());
        };
        let coordinates = self
            .variables
            .group("grid::coordinates")
            .unwrap_or_default();
        let mut accesses = self.held(Intent::Read, |key, block| {
            let width = match widths.get(&key.variable) {
                Some(&(width, reads_past)) if key.timelevel <= reads_past.into() => width,
                _ if coordinates.contains(&key.variable) => widest,
                _ => return None,
            };
            position
                .reaches(key)
                .then(|| block.domain_shell(false, |_| width + reach))
        });
        accesses.extend(self.held(Intent::Update, |key, block| {
            let &(width, _) = widths.get(&key.variable)?;
            (position.reaches(key) && key.timelevel == 0)
                .then(|| block.domain_shell(false, |_| width))
        }));
        Some(accesses)
    }

    /// A boundary is filled from its mirror image or from the far side, on any component. A
    /// rotation takes one member of a group from another.
    fn symmetry_accesses(&self, position: &Position) -> Vec<Access> {
        let selected = self.flesh.selection(None);
        let group = |variable| self.variables[variable].group;
        let shell = |intent, depth: fn(i64) -> i64| {
            self.held(intent, |key, block| {
                let is_here =
                    key.timelevel == 0 && position.level().is_none_or(|level| level == key.level);
                let is_selected = || {
                    let mut variables = selected.iter().map(|each| each.variable as u32);
                    variables.any(|variable| match intent {
                        Intent::Read => group(variable) == group(key.variable),
                        _ => variable == key.variable,
                    })
                };
                (is_here && is_selected()).then(|| block.domain_shell(true, depth))
            })
        };
        let mut accesses = shell(Intent::Read, |width| 2 * width + 1);
        accesses.extend(shell(Intent::Update, |width| width));
        accesses
    }
}
