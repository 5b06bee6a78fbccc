//! Fortran's arrays, checked against the variables that they are to hold.

use super::bounds::{Bounds, written};
use crate::Result;
use crate::error::{ensure, error};
use crate::ffi::arrays::element_of;
use crate::ffi::handle::{oclrt_runtime, with_simulation};
use crate::ffi::status::status;
use crate::ffi::types::{oclrt_array, order_of};
use crate::ffi::{oclrt_storage, oclrt_view};
use crate::geometry::COMPONENT_AXIS;
use crate::host::{ElementType, Host};
use crate::standalone::{Simulation, Variable};
use std::ffi::{c_int, c_void};
use std::iter::repeat_n;

const MAX_RANK: usize = 15;

/// The module's `oclrt_view`.
#[repr(C)]
pub struct Descriptor {
    host: *mut c_void,
    buffer: *mut c_void,
    offset: u64,
    element: c_int,
    element_size: c_int,
    order: c_int,
    rank: c_int,
    lower: [i64; MAX_RANK],
    extent: [i64; MAX_RANK],
    /// In bytes for x, y, z and component if the library made the view, and otherwise 0.
    strides: [i64; 4],
    /// How many lower bounds were given.
    lower_count: c_int,
    is_contiguous: bool,
}

impl Descriptor {
    /// Each dimension's first index and extent.
    fn dimensions(&self) -> impl Iterator<Item = (i64, i64)> {
        let all = self.lower.into_iter().zip(self.extent);
        all.take(self.rank as usize)
    }

    fn check_usable(&self) -> Result<()> {
        ensure!(
            self.is_contiguous,
            Invalid,
            "the array is a section that is not contiguous: give the whole array, whose larger extents count as padding, and a box for the part"
        );
        ensure!(
            !self.host.is_null() || !self.buffer.is_null(),
            Invalid,
            "the array is not allocated, or has no elements"
        );
        ensure!(
            self.host.is_null() || self.offset == 0,
            Invalid,
            "only a buffer takes an offset"
        );
        ensure!(
            self.lower_count == self.rank && self.rank as usize <= MAX_RANK,
            Invalid,
            "an array of rank {} cannot have {} lower bounds",
            self.rank,
            self.lower_count
        );
        Ok(())
    }

    /// Checks that this is memory for `variable`, and gives the axis of each dimension.
    fn fit(&self, variable: &Variable, extent: [i64; 4]) -> Result<Vec<usize>> {
        ensure!(
            self.strides == [0; 4],
            Invalid,
            "a view from oclrt_get_view serves only for copies"
        );
        self.check_usable()?;
        self.check_element(variable)?;
        axes_of(variable, extent, self.rank as usize)
    }

    fn check_element(&self, variable: &Variable) -> Result<()> {
        use ElementType::{I8, I16, I32, I64, Opaque, U8, U16, U32, U64};
        let given = element_of(self.element, self.element_size)?;
        let fits = match (variable.element, given) {
            (Opaque(_), _) => variable.element.size() == given.size(),
            // Fortran has no unsigned integers.
            (U8, I8) | (U16, I16) | (U32, I32) | (U64, I64) => true,
            (wanted, _) => wanted == given,
        };
        ensure!(
            fits,
            Invalid,
            "its elements are of type {:?}, but the array's are {given:?}",
            variable.element
        );
        Ok(())
    }

    /// The extents in x, y, z and component.
    fn extent_along(&self, axes: &[usize]) -> [i64; 4] {
        let mut product = [1_i64; 4];
        for (&axis, extent) in axes.iter().zip(self.extent) {
            product[axis] = product[axis].saturating_mul(extent);
        }
        product
    }

    fn misfit(&self, axes: &[usize], first: [i64; 4], extent: [i64; 4]) -> String {
        let mut axes = axes.to_vec();
        axes.dedup();
        format!(
            "it needs the bounds {}, but the array has {}",
            written(axes.iter().map(|&axis| (first[axis], extent[axis]))),
            written(self.dimensions())
        )
    }
}

/// The axis of each dimension of an array of this rank. Below rank 4, axes of extent 1 are left
/// out, the components' first and then z, y and x. Above it, the components take several.
fn axes_of(variable: &Variable, extent: [i64; 4], rank: usize) -> Result<Vec<usize>> {
    let units = (0..4).rev().filter(|&axis| extent[axis] == 1);
    let left_out: Vec<_> = units.take(4_usize.saturating_sub(rank)).collect();
    let count = |axis| match axis {
        _ if left_out.contains(&axis) => 0,
        COMPONENT_AXIS => rank.max(4) - 3,
        _ => 1,
    };
    let in_memory = variable.order.axes().into_iter();
    let axes: Vec<_> = in_memory
        .flat_map(|axis| repeat_n(axis, count(axis)))
        .collect();
    ensure!(
        axes.len() == rank,
        Invalid,
        "its extents {extent:?} in x, y, z and component need rank {} or more, but the array has rank {rank}",
        axes.len()
    );
    Ok(axes)
}

/// Runs `check` on the array's variable, which an error then names.
fn with_variable(
    runtime: *mut oclrt_runtime,
    array: oclrt_array,
    check: impl FnOnce(&Simulation, &Variable) -> Result<()>,
) -> c_int {
    with_simulation(runtime, |simulation| {
        let variable = simulation.mesh.variable(array.key().variable)?;
        check(simulation, variable)
            .map_err(|error| error.context(format_args!("variable {:?}", variable.name)))
    })
}

/// Gives the storage that `oclrt_register` and `oclrt_rebind` take.
#[unsafe(no_mangle)]
pub extern "C" fn oclrt_fortran_storage(
    runtime: *mut oclrt_runtime,
    array: oclrt_array,
    given: &Descriptor,
    storage: &mut oclrt_storage,
) -> c_int {
    with_variable(runtime, array, |Simulation { mesh, .. }, variable| {
        let key = array.key();
        let (first, extent) = (mesh.first_index(key)?, mesh.points(key)?.extent());
        let axes = given.fit(variable, extent)?;
        let allocated = given.extent_along(&axes);
        // Components that take several dimensions are simply counted through.
        let starts_right = axes
            .iter()
            .zip(given.lower)
            .all(|(&axis, lower)| lower == first[axis] || axis == COMPONENT_AXIS && axes.len() > 4);
        ensure!(
            starts_right,
            Invalid,
            "{}. A section starts at 1 unless oclrt_view is given `lower`; other bounds are set by oclrt_set_bounds and `first_component`",
            given.misfit(&axes, first, extent)
        );
        ensure!(
            (0..4).all(|axis| allocated[axis] >= extent[axis]),
            Invalid,
            "{}",
            given.misfit(&axes, first, extent)
        );
        *storage = oclrt_storage {
            host: given.host,
            buffer: given.buffer,
            offset: given.offset,
            allocated,
            ..*storage
        };
        Ok(())
    })
}

/// Checks the root's array for `oclrt_distribute` and `oclrt_gather`, and gives its size.
#[unsafe(no_mangle)]
pub extern "C" fn oclrt_fortran_mesh(
    runtime: *mut oclrt_runtime,
    array: oclrt_array,
    root: c_int,
    given: &Descriptor,
    bytes: &mut usize,
) -> c_int {
    with_variable(runtime, array, |simulation, variable| {
        if simulation.runtime.comm.rank() != root as u32 {
            return Ok(());
        }
        let domain = simulation.mesh.domain(array.key().level)?;
        let extent = domain
            .mesh_region(variable.centring)
            .with_components(variable.components)
            .extent();
        let axes = given.fit(variable, extent)?;
        ensure!(
            given.extent_along(&axes) == extent,
            Invalid,
            "as a mesh, {}",
            given.misfit(&axes, [1; 4], extent)
        );
        *bytes = extent.iter().product::<i64>() as usize * variable.element.size();
        Ok(())
    })
}

/// Gives the bounds for a pointer to an array, of the type and rank that are in `pointer`.
#[unsafe(no_mangle)]
pub extern "C" fn oclrt_fortran_pointer(
    runtime: *mut oclrt_runtime,
    array: oclrt_array,
    pointer: &mut Descriptor,
) -> c_int {
    with_variable(runtime, array, |Simulation { mesh, .. }, variable| {
        let (first, layout) = (
            mesh.first_index(array.key())?,
            mesh.array(array.key())?.layout,
        );
        pointer.check_element(variable)?;
        let rank = Some(pointer.rank as usize).filter(|rank| (1..=4).contains(rank));
        let rank = rank.ok_or_else(|| error!(Invalid, "a pointer must have rank 1 to 4"))?;
        let (axes, strides) = (axes_of(variable, layout.extent(), rank)?, layout.strides());
        ensure!(
            strides[axes[0]] == layout.element_size(),
            Invalid,
            "its padding needs a pointer of a rank above {rank}"
        );
        for (dimension, &axis) in axes.iter().enumerate() {
            let padded = axes
                .get(dimension + 1)
                .map(|&next| strides[next] / strides[axis]);
            pointer.lower[dimension] = first[axis];
            pointer.extent[dimension] = padded.unwrap_or(layout.extent()[axis]);
        }
        Ok(())
    })
}

/// Gives the view that `oclrt_copy` takes, and its bounds. The dimensions are the axes in turn.
#[unsafe(no_mangle)]
pub extern "C" fn oclrt_fortran_view(
    given: &Descriptor,
    view: &mut oclrt_view,
    bounds: &mut Bounds,
) -> c_int {
    status(|| {
        given.check_usable()?;
        ensure!(
            given.rank <= 4,
            Invalid,
            "a copy takes arrays up to rank 4, and this one has rank {}",
            given.rank
        );
        let (mut first, mut extent) = ([1; 4], [1; 4]);
        let axes = order_of(given.order)?.axes();
        for (axis, dimension) in axes.into_iter().zip(given.dimensions()) {
            (first[axis], extent[axis]) = dimension;
        }
        *bounds = Bounds::new(first, extent)?;
        *view = oclrt_view {
            host: given.host,
            buffer: given.buffer,
            offset: given.offset,
            element_size: element_of(given.element, given.element_size)?.size(),
            extent,
            strides: given.strides,
            order: given.order,
        };
        Ok(())
    })
}
