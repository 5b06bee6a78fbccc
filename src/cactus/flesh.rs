//! Safe questions to Cactus, through the table of callbacks.

use super::catalogue::Variable;
use super::table::{Block, Kind, Position, RawVariable, Selection, Table};
use crate::host::HostMemory;
use crate::kernel::Constant;
use std::cell::Cell;
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::mem::MaybeUninit;
use std::ptr::{NonNull, null};

#[derive(Clone, Copy)]
pub struct Flesh {
    table: Table,
    gh: *const c_void,
}

// SAFETY: `gh` is only ever handed back to the callbacks, one call at a time.
unsafe impl Send for Flesh {}

impl Flesh {
    /// # Safety
    /// The callbacks must behave as `glue.c`'s do, with this `gh`, while the value is in use.
    pub unsafe fn new(table: Table, gh: *const c_void) -> Self {
        Self { table, gh }
    }

    /// A parameter as Cactus prints it, if its thorn is active and has it.
    pub fn parameter(&self, thorn: &str, name: &str) -> Option<String> {
        // SAFETY: the strings outlive the call, and the answer is copied at once.
        unsafe {
            text((self.table.parameter)(
                c_text(thorn).as_ptr(),
                c_text(name).as_ptr(),
            ))
        }
    }

    pub fn is_set(&self, thorn: &str, name: &str) -> bool {
        self.parameter(thorn, name)
            .is_some_and(|value| value == "yes")
    }

    pub fn integer(&self, thorn: &str, name: &str) -> Option<i64> {
        self.parameter(thorn, name)?.parse().ok()
    }

    /// The thorn's parameter of exactly this spelling.
    pub fn constant(&self, thorn: &str, name: &str) -> Option<Constant> {
        let ask = |name: &str| {
            let (thorn, name, mut value) = (c_text(thorn), c_text(name), 0.0);
            // SAFETY: the strings outlive the call.
            let kind = unsafe { (self.table.constant)(thorn.as_ptr(), name.as_ptr(), &mut value) };
            (kind, value)
        };
        match ask(name) {
            (Kind::None, _) => None,
            (Kind::Integer, value) => Some(Constant::Integer(value as i64)),
            (Kind::Real, value) => Some(Constant::Real(value)),
            (Kind::Text, _) => self.parameter(thorn, name).map(Constant::Text),
            (Kind::Array, length) => {
                let element = |index| ask(&format!("{name}[{index}]"));
                let values = (0..length as usize).map(|index| element(index).1);
                match element(0).0 {
                    Kind::Integer => {
                        Some(Constant::Integers(values.map(|each| each as i64).collect()))
                    }
                    Kind::Real => Some(Constant::Reals(values.collect())),
                    _ => None,
                }
            }
        }
    }

    /// The value of an integer scalar.
    pub fn flag(&self, index: u32, variable: &Variable) -> Option<i32> {
        let bytes = self.data(index, variable, 0)?.to_vec();
        Some(i32::from_ne_bytes(bytes.try_into().ok()?))
    }

    pub fn has_function(&self, name: &CStr) -> bool {
        // SAFETY: the string outlives the call.
        unsafe { (self.table.has_function)(name.as_ptr()) != 0 }
    }

    pub fn maps(&self) -> i32 {
        // SAFETY: `new` vouches for the callback.
        unsafe { (self.table.maps)(self.gh) }
    }

    pub fn integrator_substeps(&self) -> Option<i64> {
        // SAFETY: Cactus has the function that the callback needs.
        let ask = || unsafe { (self.table.integrator_substeps)() }.into();
        self.has_function(c"MoLNumIntegratorSubsteps").then(ask)
    }

    pub fn variables(&self) -> Vec<Variable> {
        let variable = |index| {
            let mut raw = MaybeUninit::<RawVariable>::uninit();
            // SAFETY: the callback fills `raw`, with two strings, unless it returns 0.
            unsafe {
                let raw = ((self.table.variable)(index, raw.as_mut_ptr()) != 0)
                    .then(|| raw.assume_init())?;
                Some(Variable {
                    name: text(raw.name)?,
                    group_name: text(raw.group_name)?,
                    group: raw.group,
                    is_grid_function: raw.is_grid_function != 0,
                    element_size: raw.element_size as usize,
                    reals_per_element: raw.reals_per_element as usize,
                    is_transported: raw.is_transported != 0,
                    is_persistent: raw.is_persistent != 0,
                })
            }
        };
        (0..).map_while(variable).collect()
    }

    pub fn position(&self) -> Position {
        let mut position = Position::default();
        // SAFETY: `new` vouches for the callback.
        unsafe { (self.table.position)(self.gh, &mut position) };
        position
    }

    /// Meaningful in local mode alone.
    pub fn block(&self) -> Block {
        let mut block = Block::default();
        // SAFETY: `new` vouches for the callback.
        unsafe { (self.table.block)(self.gh, &mut block) };
        block
    }

    pub fn timelevels(&self, group: i32) -> u32 {
        // SAFETY: `new` vouches for the callback.
        unsafe { (self.table.timelevels)(self.gh, group) }.max(0) as u32
    }

    /// The variable's array, if it has one in the present mode.
    pub fn data(&self, index: u32, variable: &Variable, timelevel: u32) -> Option<HostMemory> {
        let (timelevel, mut elements) = (timelevel.try_into().ok()?, 0);
        // SAFETY: Carpet keeps the array until a change of storage or a regrid, and the thorn
        // lets go of it before either.
        unsafe {
            let start = (self.table.data)(self.gh, index as c_int, timelevel, &mut elements);
            Some(HostMemory::new(
                NonNull::new(start)?,
                elements * variable.element_size,
            ))
        }
    }

    /// What thorn Boundary has been told to apply: one condition, or all.
    pub fn selection(&self, condition: Option<&str>) -> Vec<Selection> {
        let condition = condition.map(c_text);
        let condition = condition.as_ref().map_or(null(), |name| name.as_ptr());
        let fill = |room: &mut [Selection]| {
            // SAFETY: the callback writes no more entries than there is room for.
            unsafe {
                (self.table.selection)(self.gh, condition, room.len() as c_int, room.as_mut_ptr())
            }
        };
        let mut selected = vec![Selection::default(); fill(&mut []).max(0) as usize];
        fill(&mut selected);
        selected
    }
}

/// Cuts the text at its first NUL, as C would.
fn c_text(text: &str) -> CString {
    CString::new(text.split('\0').next().unwrap_or_default()).unwrap_or_default()
}

/// # Safety
/// `start` must be null or a C string.
unsafe fn text(start: *const c_char) -> Option<String> {
    // SAFETY: the caller vouches for the string.
    let text = (!start.is_null()).then(|| unsafe { CStr::from_ptr(start) })?;
    Some(text.to_string_lossy().into_owned())
}

/// The values of one of Carpet's real or complex arrays.
pub fn reals(memory: &HostMemory) -> &[Cell<f64>] {
    let start = memory.as_ptr().cast::<Cell<f64>>();
    assert!(start.is_aligned(), "an array of reals is misaligned");
    // SAFETY: whoever made `memory` vouches for it, any bits are a real, and cells may alias.
    unsafe { std::slice::from_raw_parts(start, memory.size() / size_of::<f64>()) }
}
