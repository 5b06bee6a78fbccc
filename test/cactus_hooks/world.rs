//! A small stand-in for Cactus: its variables, grid and parameters, behind the table of callbacks.

use openclruntime::cactus::table::{Block, Kind, Position, RawVariable, Selection, Table};
use openclruntime::geometry::Region;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ptr::{null, null_mut};

/// Each variable is alone in a group with its own index.
pub const U: i32 = 0;
pub const RHS: i32 = 1;
pub const SCRATCH: i32 = 2;
/// No kernel takes this one.
pub const FLUID: i32 = 3;
const NAMES: [(&CStr, &CStr); 4] = [
    (c"WAVE::u", c"WAVE::state"),
    (c"WAVE::rhs", c"WAVE::rates"),
    (c"MOL::scratch[0]", c"MOL::scratch"),
    (c"HYDRO::rho", c"HYDRO::fluid"),
];

pub const SHAPE: [i32; 3] = [11, 10, 12];
const PADDED: [i32; 3] = [12, 10, 12];
const LENGTH: usize = (PADDED[0] * PADDED[1] * PADDED[2]) as usize;

/// A variable, a level and a component.
pub type Place = (i32, i32, i32);

#[derive(Default)]
pub struct World {
    pub position: Position,
    /// The timelevels of each array, newest first.
    pub arrays: BTreeMap<Place, Vec<Vec<f64>>>,
    pub parameters: BTreeMap<String, CString>,
    /// The boundary condition that is selected for `U`.
    pub selected: Option<&'static str>,
}

thread_local!(static WORLD: RefCell<World> = RefCell::default());

pub fn world<T>(work: impl FnOnce(&mut World) -> T) -> T {
    WORLD.with_borrow_mut(work)
}

pub fn points() -> Region {
    Region::spatial([0; 3], SHAPE.map(i64::from))
}

pub fn index([i, j, k, _]: [i64; 4]) -> usize {
    (i + i64::from(PADDED[0]) * (j + i64::from(PADDED[1]) * k)) as usize
}

impl World {
    pub fn set(&mut self, name: &str, value: &str) {
        self.parameters
            .insert(name.into(), CString::new(value).unwrap());
    }

    /// Gives an array this many timelevels, the new ones full of distinct values.
    pub fn resize(&mut self, place: Place, timelevels: usize) {
        let arrays = self.arrays.entry(place).or_default();
        arrays.truncate(timelevels);
        for timelevel in arrays.len()..timelevels {
            let seed = f64::from(place.0 * 7 + place.1 * 3 + place.2) + timelevel as f64 / 3.0;
            arrays.push((0..LENGTH).map(|at| (seed + at as f64).sin()).collect());
        }
    }

    pub fn array(&mut self, place: Place, timelevel: usize) -> &mut [f64] {
        &mut self.arrays.get_mut(&place).unwrap()[timelevel]
    }

    pub fn here(&self, variable: i32) -> Place {
        (variable, self.position.level, self.position.component)
    }
}

/// On level 0, two components meet along z, and the lower x face is a mirror. Fine components
/// are open on every face.
pub fn block_of(level: i32, component: i32) -> Block {
    let is_coarse = c_int::from(level == 0);
    let z_faces = [component == 0, component == 1].map(|is_end| is_coarse * c_int::from(is_end));
    Block {
        gsh: if level == 0 { [11, 10, 20] } else { [100; 3] },
        lbnd: if level == 0 {
            [0, 0, 8 * component]
        } else {
            [40; 3]
        },
        lsh: SHAPE,
        ash: PADDED,
        ghosts: [2; 3],
        is_outer: [[is_coarse; 2], [is_coarse; 2], z_faces],
        is_symmetric: [[1, 0], [0, 0], [0, 0]],
        boundary_width: [[2; 2]; 3],
        ..Block::default()
    }
}

fn text<'a>(start: *const c_char) -> &'a str {
    // SAFETY: the library passes C strings, which outlive the callback.
    unsafe { CStr::from_ptr(start) }.to_str().unwrap()
}

extern "C" fn say(_: c_int, _: *const c_char) {}

extern "C" fn stop(message: *const c_char) {
    panic!("{}", text(message));
}

extern "C" fn parameter(thorn: *const c_char, name: *const c_char) -> *const c_char {
    let name = format!("{}::{}", text(thorn), text(name));
    world(|world| {
        world
            .parameters
            .get(&name)
            .map_or(null(), |value| value.as_ptr())
    })
}

extern "C" fn constant(thorn: *const c_char, name: *const c_char, value: &mut f64) -> Kind {
    let printed = parameter(thorn, name);
    if printed.is_null() {
        return Kind::None;
    }
    *value = text(printed).parse().unwrap();
    Kind::Real
}

extern "C" fn has_function(name: *const c_char) -> c_int {
    (text(name) == "MoLNumIntegratorSubsteps").into()
}

extern "C" fn maps(_: *const c_void) -> c_int {
    1 + c_int::from(world(|world| {
        world.parameters.contains_key("Coordinates::patches")
    }))
}

extern "C" fn integrator_substeps() -> c_int {
    2
}

unsafe extern "C" fn variable(index: c_int, out: *mut RawVariable) -> c_int {
    let Some((name, group_name)) = NAMES.get(index as usize) else {
        return 0;
    };
    let variable = RawVariable {
        name: name.as_ptr(),
        group_name: group_name.as_ptr(),
        group: index,
        is_grid_function: 1,
        element_size: 8,
        reals_per_element: 1,
        is_transported: [U, FLUID].contains(&index).into(),
        is_persistent: 1,
    };
    // SAFETY: the library passes room for one.
    unsafe { out.write(variable) };
    1
}

extern "C" fn position(_: *const c_void, out: &mut Position) {
    *out = world(|world| world.position);
}

extern "C" fn block(_: *const c_void, out: &mut Block) {
    *out = world(|world| block_of(world.position.level, world.position.component));
}

extern "C" fn timelevels(_: *const c_void, group: c_int) -> c_int {
    world(|world| {
        world
            .arrays
            .get(&(group, world.position.level, 0))
            .map_or(0, Vec::len) as c_int
    })
}

extern "C" fn data(
    _: *const c_void,
    variable: c_int,
    timelevel: c_int,
    elements: &mut usize,
) -> *mut u8 {
    *elements = LENGTH;
    world(|world| {
        let arrays = world.arrays.get_mut(&world.here(variable));
        let array = arrays.and_then(|arrays| arrays.get_mut(timelevel as usize));
        array.map_or(null_mut(), |array| array.as_mut_ptr().cast())
    })
}

unsafe extern "C" fn selection(
    _: *const c_void,
    name: *const c_char,
    room: c_int,
    out: *mut Selection,
) -> c_int {
    let selected = world(|world| world.selected);
    let is_selected = selected.is_some_and(|selected| name.is_null() || text(name) == selected);
    if is_selected && room > 0 {
        // SAFETY: there is room for one.
        unsafe {
            out.write(Selection {
                variable: U,
                width: 2,
            })
        };
    }
    is_selected.into()
}

pub const TABLE: Table = Table {
    say,
    stop,
    parameter,
    constant,
    has_function,
    maps,
    integrator_substeps,
    variable,
    position,
    block,
    timelevels,
    data,
    selection,
};
