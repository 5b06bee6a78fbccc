//! Ghost exchange, distribution and gathering.

use super::handle::{oclrt_runtime, with_simulation};
use super::pointers::{list, natural, required};
use super::types::{choice, oclrt_array, side_of};
use crate::Result;
use crate::exchange::{self, ExchangeSpec, GlobalArray};
use crate::geometry::Reach::{Axis, AxisInTurn, Corners, Edges, Faces};
use crate::host::HostMemory;
use crate::runtime::Runtime;
use crate::standalone::{ExchangeId, FieldSpec, KernelId, PackKernels};
use std::ffi::{c_int, c_void};
use std::ptr::NonNull;

/// Faces, edges and corners: all 26 neighbours.
pub const OCLRT_CORNERS: c_int = 0;
/// Faces and edges.
pub const OCLRT_EDGES: c_int = 1;
pub const OCLRT_FACES: c_int = 2;
/// The two faces of one axis; likewise the next two.
pub const OCLRT_X: c_int = 3;
pub const OCLRT_Y: c_int = 4;
pub const OCLRT_Z: c_int = 5;
/// As `OCLRT_Y`, and passes on the ghosts in x.
pub const OCLRT_Y_AFTER_X: c_int = 6;
/// As `OCLRT_Z`, and passes on the ghosts in x and y, so that the three in turn fill the corners.
pub const OCLRT_Z_AFTER_XY: c_int = 7;

/// Which ghosts an exchange fills. Whatever is left zero or NULL takes its default.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct oclrt_stencil {
    pub level: c_int,
    /// `OCLRT_CORNERS`, `OCLRT_FACES` and so on.
    pub reach: c_int,
    /// Six widths, for each axis below and above, or NULL for all the ghosts that arrays have.
    pub widths: *const i64,
    /// `OCLRT_DEVICE`, or `OCLRT_HOST` to exchange the host's arrays.
    pub side: c_int,
}

/// One variable's part in an exchange. The lists here have 27 entries: one for the ghosts that
/// lie at (dx, dy, dz) from their block, each -1, 0 or 1, at index (dx+1) + 3(dy+1) + 9(dz+1).
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct oclrt_field {
    pub variable: c_int,
    pub timelevel: c_int,
    /// Unless NULL, bit f of an entry is set if those ghosts get component f.
    pub component_masks: *const u64,
    /// Unless 0, a kernel of the caller's that packs one box. It runs over the box, and takes the
    /// array, the box's bytes in the message, the array's four strides in elements, dx, dy and dz.
    pub pack: c_int,
    /// The kernel that unpacks such a box; it takes the same.
    pub unpack: c_int,
    /// How many bytes those kernels use for a point; 0 sends nothing.
    pub bytes_per_point: *const u32,
}

/// # Safety
/// The field's pointers are as their descriptions say.
unsafe fn field_of(given: &oclrt_field) -> Result<FieldSpec> {
    // SAFETY: the caller vouches for 27 entries in each list.
    let (masks, sizes) = unsafe {
        (
            given.component_masks.cast::<[u64; 27]>().as_ref(),
            given.bytes_per_point.cast::<[u32; 27]>().as_ref(),
        )
    };
    let kernels = match (given.pack, given.unpack) {
        (0, 0) => None,
        (pack, unpack) => Some(PackKernels {
            pack: KernelId(pack),
            unpack: KernelId(unpack),
            bytes_per_point: *required(sizes, "bytes_per_point")?,
        }),
    };
    Ok(FieldSpec {
        variable: given.variable as u32,
        timelevel: given.timelevel as u32,
        component_masks: masks.copied(),
        kernels,
    })
}

/// # Safety
/// The stencil's pointer is as its description says.
unsafe fn spec_of(given: oclrt_stencil) -> Result<ExchangeSpec> {
    let reaches = [
        (OCLRT_CORNERS, Corners),
        (OCLRT_EDGES, Edges),
        (OCLRT_FACES, Faces),
        (OCLRT_X, Axis(0)),
        (OCLRT_Y, Axis(1)),
        (OCLRT_Z, Axis(2)),
        (OCLRT_Y_AFTER_X, AxisInTurn(1)),
        (OCLRT_Z_AFTER_XY, AxisInTurn(2)),
    ];
    let reach = choice(given.reach, &reaches, "a reach such as OCLRT_FACES")?;
    // SAFETY: the caller vouches for six widths.
    let widths = unsafe { given.widths.cast::<[[i64; 2]; 3]>().as_ref() };
    Ok(ExchangeSpec::new(
        given.level as u32,
        reach,
        widths.copied(),
        side_of(given.side)?,
    ))
}

/// Makes an exchange of `count` fields on a level that the library decomposed; `stencil` may be
/// NULL. It follows the arrays when they are swapped or cycled, and the blocks when they change.
/// The runtime owns it, until either is destroyed. Waits. Collective.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oclrt_exchange_create(
    runtime: *mut oclrt_runtime,
    stencil: Option<&oclrt_stencil>,
    fields: *const oclrt_field,
    count: c_int,
    exchange: Option<&mut c_int>,
) -> c_int {
    // SAFETY: the caller vouches for the stencil and the fields.
    let arguments = || unsafe {
        let fields = list(fields, count, "fields")?
            .iter()
            .map(|field| field_of(field))
            .collect::<Result<Vec<_>>>()?;
        Ok((
            spec_of(stencil.copied().unwrap_or_default())?,
            fields,
            required(exchange, "exchange")?,
        ))
    };
    with_simulation(runtime, |simulation| {
        let (spec, fields, exchange) = simulation.agree(arguments())?;
        *exchange = simulation.create_exchange(spec, &fields)?.0;
        Ok(())
    })
}

/// Adds a field to an exchange that is not in flight. Waits. Collective.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oclrt_exchange_add(
    runtime: *mut oclrt_runtime,
    exchange: c_int,
    field: Option<&oclrt_field>,
) -> c_int {
    with_simulation(runtime, |simulation| {
        // SAFETY: the caller vouches for the field.
        let field = simulation
            .agree(required(field, "field").and_then(|field| unsafe { field_of(field) }))?;
        simulation.add_to_exchange(ExchangeId(exchange), &field)
    })
}

/// Reads the owned points, which may be written again at once, and starts to fill the ghosts. Does
/// not wait, but for the first start after the fields or blocks have changed. Collective.
#[unsafe(no_mangle)]
pub extern "C" fn oclrt_exchange_start(runtime: *mut oclrt_runtime, exchange: c_int) -> c_int {
    with_simulation(runtime, |simulation| {
        simulation.start_exchange(ExchangeId(exchange))
    })
}

/// Moves the messages on while the host has work of its own, and sets `done` to whether
/// `oclrt_exchange_wait` would return at once. Does not wait.
#[unsafe(no_mangle)]
pub extern "C" fn oclrt_exchange_test(
    runtime: *mut oclrt_runtime,
    exchange: c_int,
    done: Option<&mut c_int>,
) -> c_int {
    with_simulation(runtime, |simulation| {
        *required(done, "done")? = simulation.test_exchange(ExchangeId(exchange))?.into();
        Ok(())
    })
}

/// Moves the messages while kernels that were enqueued since the start run, and waits until all
/// have arrived. Later kernels and accesses see the new ghosts. Collective.
#[unsafe(no_mangle)]
pub extern "C" fn oclrt_exchange_wait(runtime: *mut oclrt_runtime, exchange: c_int) -> c_int {
    with_simulation(runtime, |simulation| {
        simulation.wait_for_exchange(ExchangeId(exchange))
    })
}

/// A start and its wait. Collective.
#[unsafe(no_mangle)]
pub extern "C" fn oclrt_exchange_run(runtime: *mut oclrt_runtime, exchange: c_int) -> c_int {
    with_simulation(runtime, |simulation| {
        simulation.exchange(ExchangeId(exchange))
    })
}

/// Frees an exchange that is not in flight. Waits. Collective.
#[unsafe(no_mangle)]
pub extern "C" fn oclrt_exchange_destroy(runtime: *mut oclrt_runtime, exchange: c_int) -> c_int {
    with_simulation(runtime, |simulation| {
        simulation.destroy_exchange(ExchangeId(exchange))
    })
}

/// # Safety
/// `mesh` is null, or points to `bytes` bytes.
unsafe fn relocate(
    way: fn(&mut Runtime, Result<GlobalArray>) -> Result<()>,
    runtime: *mut oclrt_runtime,
    array: oclrt_array,
    root: c_int,
    mesh: *mut c_void,
    bytes: usize,
) -> c_int {
    // SAFETY: the caller vouches for the mesh.
    let memory = NonNull::new(mesh.cast()).map_or(HostMemory::EMPTY, |start| unsafe {
        HostMemory::new(start, bytes)
    });
    with_simulation(runtime, |simulation| {
        let root = simulation.agree(natural(root, "the root"))?;
        simulation.relocate(way, array.key(), root, memory)
    })
}

/// Gives all blocks of all ranks their owned points of `mesh`, which has `bytes` bytes and which
/// `root` alone passes: the whole domain without ghosts, in the variable's order. A periodic
/// axis has as many vertices as cells. The block in `array` is ignored. Waits. Collective.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oclrt_distribute(
    runtime: *mut oclrt_runtime,
    array: oclrt_array,
    root: c_int,
    mesh: *const c_void,
    bytes: usize,
) -> c_int {
    // SAFETY: the caller vouches for the mesh, which is only read.
    unsafe {
        relocate(
            exchange::distribute,
            runtime,
            array,
            root,
            mesh.cast_mut(),
            bytes,
        )
    }
}

/// The reverse of `oclrt_distribute`. Waits. Collective.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oclrt_gather(
    runtime: *mut oclrt_runtime,
    array: oclrt_array,
    root: c_int,
    mesh: *mut c_void,
    bytes: usize,
) -> c_int {
    // SAFETY: the caller vouches for the mesh.
    unsafe { relocate(exchange::gather, runtime, array, root, mesh, bytes) }
}
