//! The callbacks that `glue.c` registers, and the structures of `glue.h`.

use crate::geometry::Faces;
use std::ffi::{c_char, c_int, c_void};

#[repr(C)]
pub struct RawVariable {
    pub name: *const c_char,
    pub group_name: *const c_char,
    pub group: c_int,
    pub is_grid_function: c_int,
    pub element_size: c_int,
    pub reals_per_element: c_int,
    pub is_transported: c_int,
    pub is_persistent: c_int,
}

/// Where Carpet is. `level` and `component` are -1 outside level mode and local mode.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Position {
    pub level: c_int,
    pub component: c_int,
    pub levels: c_int,
    pub iteration: c_int,
    pub regrid_epoch: c_int,
    pub is_prolongating: c_int,
}

/// One component, as `cGH` describes it in local mode.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Block {
    pub gsh: [c_int; 3],
    pub lbnd: [c_int; 3],
    pub lsh: [c_int; 3],
    pub ash: [c_int; 3],
    pub ghosts: [c_int; 3],
    pub is_outer: Faces<c_int>,
    pub is_symmetric: Faces<c_int>,
    pub boundary_width: Faces<c_int>,
    pub time: f64,
    pub delta_time: f64,
    pub origin_space: [f64; 3],
    pub delta_space: [f64; 3],
    /// This and the next two have the level's refinement applied, as the host's macros do.
    pub level_delta_time: f64,
    pub level_origin_space: [f64; 3],
    pub level_delta_space: [f64; 3],
}

/// A variable that is selected for a boundary condition, and its widest boundary.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Selection {
    pub variable: c_int,
    pub width: c_int,
}

#[repr(C)]
pub struct RawRoutine {
    pub identity: *const c_void,
    pub thorn: *const c_char,
    pub name: *const c_char,
    pub device_tag: c_int,
    pub spans_levels: c_int,
    pub reads: *const *const c_char,
    pub writes: *const *const c_char,
    pub synced_groups: *const c_int,
    pub read_count: c_int,
    pub write_count: c_int,
    pub synced_count: c_int,
}

/// What a parameter holds. The value of an array is its length.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    None,
    Integer,
    Real,
    Text,
    Array,
}

type Gh = *const c_void;
type Text = *const c_char;

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Table {
    pub say: unsafe extern "C" fn(is_warning: c_int, message: Text),
    pub stop: unsafe extern "C" fn(message: Text),
    pub parameter: unsafe extern "C" fn(thorn: Text, name: Text) -> Text,
    pub constant: unsafe extern "C" fn(thorn: Text, name: Text, value: &mut f64) -> Kind,
    pub has_function: unsafe extern "C" fn(name: Text) -> c_int,
    pub maps: unsafe extern "C" fn(Gh) -> c_int,
    pub integrator_substeps: unsafe extern "C" fn() -> c_int,
    pub variable: unsafe extern "C" fn(index: c_int, *mut RawVariable) -> c_int,
    pub position: unsafe extern "C" fn(Gh, &mut Position),
    pub block: unsafe extern "C" fn(Gh, &mut Block),
    pub timelevels: unsafe extern "C" fn(Gh, group: c_int) -> c_int,
    pub data: unsafe extern "C" fn(Gh, c_int, timelevel: c_int, elements: &mut usize) -> *mut u8,
    pub selection: unsafe extern "C" fn(Gh, condition: Text, room: c_int, *mut Selection) -> c_int,
}
