//! Boxes in the caller's own inclusive bounds.

use crate::Result;
use crate::error::{ensure, error};
use crate::ffi::handle::{oclrt_runtime, with_simulation};
use crate::ffi::status::status;
use crate::ffi::types::{OCLRT_ALL_BLOCKS, oclrt_array, oclrt_box};
use crate::geometry::Region;
use crate::standalone::{Mesh, Variable};
use std::array::from_fn;
use std::ffi::c_int;

/// As a box's first component.
const ALL_COMPONENTS: c_int = -c_int::MAX;

/// The module's `oclrt_box`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Bounds {
    lo: [c_int; 3],
    hi: [c_int; 3],
    components: [c_int; 2],
    /// Its constructor was given corners of different lengths, or of more than three indices.
    is_malformed: bool,
}

impl Bounds {
    pub(super) fn new(first: [i64; 4], extent: [i64; 4]) -> Result<Self> {
        let (mut lo, mut hi) = ([0; 4], [0; 4]);
        for axis in 0..4 {
            lo[axis] = default_integer(first[axis])?;
            hi[axis] = default_integer(first[axis] + extent[axis] - 1)?;
        }
        Ok(Self {
            lo: from_fn(|axis| lo[axis]),
            hi: from_fn(|axis| hi[axis]),
            components: [lo[3], hi[3]],
            is_malformed: false,
        })
    }

    fn region(&self) -> Region {
        let corner = |point: [c_int; 3], component: c_int| {
            [point[0], point[1], point[2], component].map(i64::from)
        };
        Region::new(
            corner(self.lo, self.components[0]),
            corner(self.hi, self.components[1]).map(|last| last + 1),
        )
    }
}

fn default_integer(index: i64) -> Result<c_int> {
    c_int::try_from(index)
        .map_err(|_| error!(Invalid, "the index {index} does not fit a default integer"))
}

/// As Fortran writes bounds, given each dimension's first index and extent.
pub(super) fn written(dimensions: impl Iterator<Item = (i64, i64)>) -> String {
    let ranges = dimensions.map(|(first, extent)| format!("{first}:{}", first + extent - 1));
    format!("({})", ranges.collect::<Vec<_>>().join(", "))
}

fn blocks(mesh: &Mesh, level: c_int, block: c_int) -> Result<Vec<u32>> {
    Ok(match block {
        OCLRT_ALL_BLOCKS => (0..mesh.blocks(level as u32)?.len() as u32).collect(),
        _ => vec![block as u32],
    })
}

/// Takes `OCLRT_ALL_BLOCKS`.
#[unsafe(no_mangle)]
pub extern "C" fn oclrt_fortran_set_lower(
    runtime: *mut oclrt_runtime,
    level: c_int,
    block: c_int,
    lower: &[i64; 3],
) -> c_int {
    with_simulation(runtime, |simulation| {
        let mesh = &mut simulation.mesh;
        blocks(mesh, level, block)?
            .into_iter()
            .try_for_each(|block| mesh.set_lower_bounds(level as u32, block, *lower))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn oclrt_fortran_get_lower(
    runtime: *mut oclrt_runtime,
    level: c_int,
    block: c_int,
    lower: &mut [i64; 3],
) -> c_int {
    with_simulation(runtime, |simulation| {
        *lower = simulation.mesh.lower_bounds(level as u32, block as u32)?;
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn oclrt_fortran_set_first_component(
    runtime: *mut oclrt_runtime,
    variable: c_int,
    first: c_int,
) -> c_int {
    with_simulation(runtime, |simulation| {
        let known = &mut simulation.mesh.first_components;
        known.insert(variable as u32, first.into());
        Ok(())
    })
}

/// Gives C's index for a component.
#[unsafe(no_mangle)]
pub extern "C" fn oclrt_fortran_component(
    runtime: *mut oclrt_runtime,
    variable: c_int,
    component: c_int,
    index: &mut c_int,
) -> c_int {
    with_simulation(runtime, |simulation| {
        let first = simulation.mesh.first_component(variable as u32);
        let Variable {
            name, components, ..
        } = simulation.mesh.variable(variable as u32)?;
        let counted = i64::from(component) - first;
        ensure!(
            (0..*components).contains(&counted),
            Invalid,
            "variable {name:?} has no component {component}: it has {first} to {}",
            first + components - 1
        );
        *index = counted as c_int;
        Ok(())
    })
}

/// Gives an array's bounds, or with `OCLRT_ALL_BLOCKS` those within which all blocks' lie.
#[unsafe(no_mangle)]
pub extern "C" fn oclrt_fortran_get_bounds(
    runtime: *mut oclrt_runtime,
    array: oclrt_array,
    bounds: &mut Bounds,
) -> c_int {
    with_simulation(runtime, |simulation| {
        let (mesh, mut key) = (&simulation.mesh, array.key());
        let mut common = None;
        for block in blocks(mesh, array.level, array.block)? {
            key.block = block;
            let (first, extent) = (mesh.first_index(key)?, mesh.points(key)?.extent());
            let (shared, least) = common.get_or_insert((first, extent));
            ensure!(
                first == *shared,
                Invalid,
                "one box cannot serve all blocks, since the arrays of block 0 start at {:?} and those of block {block} at {:?}",
                &shared[..3],
                &first[..3]
            );
            *least = from_fn(|axis| least[axis].min(extent[axis]));
        }
        // A rank without blocks has nothing that a box could miss.
        let limit = i64::from(c_int::MAX);
        let (first, extent) = common.unwrap_or(([-limit; 4], [2 * limit; 4]));
        *bounds = Bounds::new(first, extent)?;
        Ok(())
    })
}

/// Gives the bounds of the block on which `OpenCLRunTime_CallKernel` runs.
#[unsafe(no_mangle)]
pub extern "C" fn oclrt_fortran_selected_bounds(
    runtime: *mut oclrt_runtime,
    bounds: &mut Bounds,
) -> c_int {
    with_simulation(runtime, |simulation| {
        let mesh = &simulation.mesh;
        let (level, block) = mesh.current_block()?;
        let ([x, y, z], [nx, ny, nz]) = (
            mesh.lower_bounds(level, block)?,
            mesh.block(level, block)?.size,
        );
        *bounds = Bounds::new([x, y, z, 1], [nx, ny, nz, 1])?;
        Ok(())
    })
}

/// Gives C's box for `part` of an array that has `bounds`.
#[unsafe(no_mangle)]
pub extern "C" fn oclrt_fortran_part(
    bounds: &Bounds,
    part: &Bounds,
    translated: &mut oclrt_box,
) -> c_int {
    status(|| {
        ensure!(
            !part.is_malformed,
            Invalid,
            "a box needs as many lower as upper bounds, and at most three"
        );
        let mut part = *part;
        if part.components[0] == ALL_COMPONENTS {
            part.components = bounds.components;
        }
        let (whole, part) = (bounds.region(), part.region());
        *translated = oclrt_box::default();
        if part.is_empty() {
            return Ok(());
        }
        let show = |region: Region| written(region.lo.into_iter().zip(region.extent()));
        ensure!(
            whole.contains(&part),
            Invalid,
            "the box {} does not lie within the array's bounds {} in x, y, z and component",
            show(part),
            show(whole)
        );
        let [lo, hi] = [part.lo, part.hi].map(|at| from_fn(|axis| at[axis] - whole.lo[axis]));
        *translated = oclrt_box { lo, hi };
        Ok(())
    })
}
