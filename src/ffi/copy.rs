//! Views, and 4D copies between them.

use super::handle::{oclrt_runtime, with_simulation};
use super::pointers::required;
use super::types::{intent_of, oclrt_array, oclrt_box, order_of, side_of};
use crate::Result;
use crate::error::ensure;
use crate::geometry::{COMPONENT_AXIS, Layout, Region};
use crate::host::HostMemory;
use crate::standalone::{ArrayView, Simulation};
use crate::transfer::Memory;
use std::ffi::{c_int, c_void};
use std::ptr::{NonNull, null_mut};

/// A strided 4D array, on the host or in a device buffer.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct oclrt_view {
    /// Its first point on the host, or NULL.
    pub host: *mut c_void,
    /// Its `cl_mem`, or NULL. The buffer of a registered array may hold others too.
    pub buffer: *mut c_void,
    /// Where in `buffer` it starts, in bytes.
    pub offset: u64,
    pub element_size: usize,
    /// Points in x, y, z and component.
    pub extent: [i64; 4],
    /// Bytes from one point to the next on each axis. If all are 0, the array has no gaps.
    pub strides: [i64; 4],
    /// For an array without gaps: `OCLRT_COMPONENTS_LAST` or `OCLRT_COMPONENTS_FIRST`.
    pub order: c_int,
}

/// Declares an access and waits as `oclrt_access` does, and says where the array lies on that
/// side. The library keeps owning the buffer. The view holds until the array is unregistered,
/// rebound, swapped or cycled, but each later use of it needs a declaration of its own.
#[unsafe(no_mangle)]
pub extern "C" fn oclrt_get_view(
    runtime: *mut oclrt_runtime,
    array: oclrt_array,
    side: c_int,
    intent: c_int,
    part: Option<&oclrt_box>,
    view: Option<&mut oclrt_view>,
) -> c_int {
    with_simulation(runtime, |simulation| {
        let (view, region) = (required(view, "view")?, array.region(simulation, part)?);
        let ArrayView {
            memory,
            offset,
            layout,
        } = simulation.view(side_of(side)?, intent_of(intent)?, array.key(), region)?;
        let (host, buffer) = match memory {
            Memory::Host { memory, .. } => (memory.as_ptr().cast(), null_mut()),
            Memory::Device(buffer) => (null_mut(), buffer.get()),
        };
        let (element_size, order) = (
            layout.element_size() as usize,
            simulation.mesh.variable(array.key().variable)?.order as c_int,
        );
        *view = oclrt_view {
            host,
            buffer,
            offset,
            element_size,
            extent: layout.extent(),
            strides: layout.strides(),
            order,
        };
        Ok(())
    })
}

/// # Safety
/// The view's pointers are as their descriptions say.
unsafe fn view_of(
    simulation: &Simulation,
    given: Option<&oclrt_view>,
    name: &str,
) -> Result<ArrayView> {
    let oclrt_view {
        host,
        buffer,
        offset,
        element_size,
        extent,
        strides,
        order,
    } = *required(given, name)?;
    ensure!(
        host.is_null() != buffer.is_null(),
        Invalid,
        "the view `{name}` must have either a host array or a buffer"
    );
    let layout = match strides {
        [0, 0, 0, 0] => Layout::dense(element_size, extent, order_of(order)?),
        _ => Layout::strided(element_size, extent, strides),
    }?;
    // SAFETY: the caller vouches for its array or its buffer.
    let (memory, offset) = unsafe {
        match NonNull::new(host.cast()) {
            Some(start) => (
                Memory::Host {
                    memory: HostMemory::new(start, layout.span() as usize),
                    pinned: false,
                },
                0,
            ),
            None => (
                Memory::Device(simulation.runtime.store.device.adopt_buffer(buffer)?),
                offset,
            ),
        }
    };
    Ok(ArrayView {
        memory,
        offset,
        layout,
    })
}

type Copier = fn(&mut Simulation, &ArrayView, &Region, &ArrayView, [i64; 4]) -> Result<()>;

/// # Safety
/// As for [`oclrt_copy`].
unsafe fn copy_with(
    copier: Copier,
    runtime: *mut oclrt_runtime,
    [from, to]: [Option<&oclrt_view>; 2],
    part: Option<&oclrt_box>,
    corner: *const i64,
) -> c_int {
    with_simulation(runtime, |simulation| {
        // SAFETY: the caller vouches for both views and for four coordinates.
        let (from, to, corner) = unsafe {
            (
                view_of(simulation, from, "from")?,
                view_of(simulation, to, "to")?,
                corner.cast::<[i64; 4]>().as_ref(),
            )
        };
        let region = part.map_or(from.layout.region(), |part| {
            part.region(from.layout.extent()[COMPONENT_AXIS])
        });
        copier(
            simulation,
            &from,
            &region,
            &to,
            corner.copied().unwrap_or(region.lo),
        )
    })
}

/// Copies `part` of `from`, or with NULL all of it, to the box of `to` that starts at the four
/// coordinates of `corner`, or with NULL at the same point. The two may differ in layout, and may
/// overlap. It declares nothing: `oclrt_get_view` does that for a registered array. Waits.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oclrt_copy(
    runtime: *mut oclrt_runtime,
    from: Option<&oclrt_view>,
    part: Option<&oclrt_box>,
    to: Option<&oclrt_view>,
    corner: *const i64,
) -> c_int {
    // SAFETY: the caller vouches for its arguments.
    unsafe { copy_with(Simulation::copy, runtime, [from, to], part, corner) }
}

/// As `oclrt_copy`, but waits only where host memory is not pinned. The caller leaves its host
/// memory alone until `oclrt_finish`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oclrt_copy_start(
    runtime: *mut oclrt_runtime,
    from: Option<&oclrt_view>,
    part: Option<&oclrt_box>,
    to: Option<&oclrt_view>,
    corner: *const i64,
) -> c_int {
    // SAFETY: the caller vouches for its arguments.
    unsafe { copy_with(Simulation::start_copy, runtime, [from, to], part, corner) }
}
