//! The names and boxes that most functions take.

use crate::Result;
use crate::error::error;
use crate::geometry::{COMPONENT_AXIS, ComponentOrder, Region};
use crate::host::Key;
use crate::standalone::Simulation;
use crate::store::{Intent, Side};
use std::ffi::c_int;

pub const OCLRT_DEVICE: c_int = 0;
pub const OCLRT_HOST: c_int = 1;

pub const OCLRT_READ: c_int = 1;
/// Every point is overwritten, so none need be fetched.
pub const OCLRT_WRITE: c_int = 2;
/// Some points may be read, and some written.
pub const OCLRT_UPDATE: c_int = 3;

/// One whole grid per component: `q[f][z][y][x]` in C.
pub const OCLRT_COMPONENTS_LAST: c_int = 0;
/// A point's components side by side: `q[z][y][x][f]` in C.
pub const OCLRT_COMPONENTS_FIRST: c_int = 1;

/// In place of a block's number, where a function allows it.
pub const OCLRT_ALL_BLOCKS: c_int = -1;

/// Names one array. All four count from 0, so `(oclrt_array){u}` often does.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct oclrt_array {
    pub variable: c_int,
    pub timelevel: c_int,
    /// Among this rank's blocks on the level.
    pub block: c_int,
    pub level: c_int,
}

/// The points from `lo` up to but without `hi`, in x, y, z and component, counted from the
/// array's first point, ghosts included. An axis that is not used runs from 0 to 1. Components
/// from 0 to 0 stand for all.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct oclrt_box {
    pub lo: [i64; 4],
    pub hi: [i64; 4],
}

impl oclrt_array {
    /// A negative number becomes one that names nothing, and is refused where it is looked up.
    pub(super) fn key(self) -> Key {
        let Self {
            variable,
            timelevel,
            block,
            level,
        } = self;
        Key {
            variable: variable as u32,
            level: level as u32,
            block: block as u32,
            timelevel: timelevel as u32,
        }
    }

    pub(super) fn keys(self, simulation: &Simulation) -> Result<Vec<Key>> {
        let key = self.key();
        match self.block {
            OCLRT_ALL_BLOCKS => simulation
                .mesh
                .arrays_of(key.variable, key.level, key.timelevel),
            _ => Ok(vec![key]),
        }
    }

    pub(super) fn region(
        self,
        simulation: &Simulation,
        part: Option<&oclrt_box>,
    ) -> Result<Option<Region>> {
        let components = simulation.mesh.variable(self.key().variable)?.components;
        Ok(part.map(|part| part.region(components)))
    }
}

impl oclrt_box {
    pub(super) fn region(&self, components: i64) -> Region {
        let region = Region::new(self.lo, self.hi);
        match (self.lo[COMPONENT_AXIS], self.hi[COMPONENT_AXIS]) {
            (0, 0) => region.with_components(components),
            _ => region,
        }
    }

    /// The same points in space, for all components.
    pub(super) fn spatial(region: Region) -> Self {
        let Region { lo, hi } = region.with_components(0);
        Self { lo, hi }
    }
}

/// The value that a C constant stands for.
pub(super) fn choice<T: Copy>(constant: c_int, choices: &[(c_int, T)], what: &str) -> Result<T> {
    let known = choices.iter().find(|(each, _)| *each == constant);
    known
        .map(|(_, value)| *value)
        .ok_or_else(|| error!(Invalid, "{constant} is not {what}"))
}

pub(super) fn side_of(constant: c_int) -> Result<Side> {
    choice(
        constant,
        &[(OCLRT_DEVICE, Side::Device), (OCLRT_HOST, Side::Host)],
        "OCLRT_DEVICE or OCLRT_HOST",
    )
}

pub(super) fn intent_of(constant: c_int) -> Result<Intent> {
    let intents = [
        (OCLRT_READ, Intent::Read),
        (OCLRT_WRITE, Intent::Write),
        (OCLRT_UPDATE, Intent::Update),
    ];
    choice(
        constant,
        &intents,
        "OCLRT_READ, OCLRT_WRITE or OCLRT_UPDATE",
    )
}

pub(super) fn order_of(constant: c_int) -> Result<ComponentOrder> {
    let orders = [
        (OCLRT_COMPONENTS_LAST, ComponentOrder::Last),
        (OCLRT_COMPONENTS_FIRST, ComponentOrder::First),
    ];
    choice(
        constant,
        &orders,
        "OCLRT_COMPONENTS_LAST or OCLRT_COMPONENTS_FIRST",
    )
}

pub(super) fn flags<const N: usize>(values: [c_int; N]) -> [bool; N] {
    values.map(|value| value != 0)
}
