//! Variables, their arrays, and declared accesses.

use super::handle::{oclrt_runtime, with_simulation};
use super::pointers::{natural, required, text};
use super::types::{
    OCLRT_ALL_BLOCKS, choice, flags, intent_of, oclrt_array, oclrt_box, order_of, side_of,
};
use crate::Result;
use crate::error::ensure;
use crate::geometry::Layout;
use crate::host::{ElementType, Host, HostMemory};
use crate::standalone::{Contents, Simulation, Storage, Variable};
use std::ffi::{c_char, c_int, c_void};
use std::ptr::NonNull;

pub const OCLRT_F64: c_int = 0;
pub const OCLRT_F32: c_int = 1;
pub const OCLRT_I64: c_int = 2;
pub const OCLRT_I32: c_int = 3;
pub const OCLRT_I16: c_int = 4;
pub const OCLRT_I8: c_int = 5;
pub const OCLRT_U64: c_int = 6;
pub const OCLRT_U32: c_int = 7;
pub const OCLRT_U16: c_int = 8;
pub const OCLRT_U8: c_int = 9;
/// Elements of `element_size` bytes, such as structs or complex numbers.
pub const OCLRT_OPAQUE: c_int = 10;

/// The variable holds what is in its new array.
pub const OCLRT_NEW_VALUES: c_int = 0;
/// The variable's values move to its new array. The old one must still be alive.
pub const OCLRT_KEEP_VALUES: c_int = 1;

/// Whatever is left zero takes its default: doubles, one component, one timelevel, cell-centred.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct oclrt_variable {
    pub name: *const c_char,
    /// `OCLRT_F64`, `OCLRT_F32` and so on.
    pub element: c_int,
    pub timelevels: c_int,
    pub components: c_int,
    /// `OCLRT_COMPONENTS_LAST` or `OCLRT_COMPONENTS_FIRST`.
    pub order: c_int,
    /// Nonzero on each axis where the variable lives on vertices, and has one point more than
    /// its block. The upper one belongs to the block above, if there is one.
    pub vertex_centred: [c_int; 3],
    /// For `OCLRT_OPAQUE`.
    pub element_size: c_int,
}

/// Memory of the caller's for one array: on the host, or a buffer on the device.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct oclrt_storage {
    pub host: *mut c_void,
    /// Nonzero promises that `host` stays allocated until the array is unregistered or rebound,
    /// or the runtime destroyed. The library may then pin or map it, which is faster. The models
    /// `map` and `always-mapped` take that promise for granted.
    pub stays_allocated: c_int,
    /// The extents in x, y, z and component of a padded array; 0 where it has no padding.
    pub allocated: [i64; 4],
    /// A `cl_mem` in the runtime's context, in place of `host`. The library retains it.
    pub buffer: *mut c_void,
    /// Where in `buffer` the array starts, in bytes.
    pub offset: u64,
}

pub(super) fn element_of(constant: c_int, size: c_int) -> Result<ElementType> {
    use ElementType::{F32, F64, I8, I16, I32, I64, Opaque, U8, U16, U32, U64};
    let opaque = Opaque(natural(size, "element_size")?);
    let elements = [
        (OCLRT_F64, F64),
        (OCLRT_F32, F32),
        (OCLRT_I64, I64),
        (OCLRT_I32, I32),
        (OCLRT_I16, I16),
        (OCLRT_I8, I8),
        (OCLRT_U64, U64),
        (OCLRT_U32, U32),
        (OCLRT_U16, U16),
        (OCLRT_U8, U8),
        (OCLRT_OPAQUE, opaque),
    ];
    choice(constant, &elements, "an element type such as OCLRT_F64")
}

/// Gives the variable's number; they count from 0 in the order of these calls.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oclrt_add_variable(
    runtime: *mut oclrt_runtime,
    variable: Option<&oclrt_variable>,
    number: Option<&mut c_int>,
) -> c_int {
    with_simulation(runtime, |simulation| {
        let (given, number) = (required(variable, "variable")?, required(number, "number")?);
        *number = simulation.mesh.add_variable(Variable {
            // SAFETY: the caller vouches for the name.
            name: required(unsafe { text(given.name) }, "the variable's name")?.into_owned(),
            element: element_of(given.element, given.element_size)?,
            components: natural(given.components, "the number of components")?
                .max(1)
                .into(),
            order: order_of(given.order)?,
            centring: flags(given.vertex_centred),
            timelevels: natural(given.timelevels, "the number of timelevels")?.max(1),
        })? as c_int;
        Ok(())
    })
}

/// # Safety
/// The storage's pointers are as their descriptions say.
unsafe fn storage_of(simulation: &Simulation, given: &oclrt_storage) -> Result<Storage> {
    if !given.buffer.is_null() {
        ensure!(
            given.host.is_null(),
            Invalid,
            "the storage has both a host array and a buffer"
        );
        // SAFETY: the caller vouches for its buffer.
        let buffer = unsafe { simulation.runtime.store.device.adopt_buffer(given.buffer) }?;
        return Ok(Storage::Device {
            buffer,
            offset: given.offset,
        });
    }
    let start = required(NonNull::new(given.host.cast()), "the host array")?;
    // SAFETY: C gives no length. The caller vouches for the variable's shape, to which this is cut.
    let memory = unsafe { HostMemory::new(start, Layout::MAX_BYTES as usize) };
    Ok(Storage::Host {
        memory,
        lifetime_known: given.stays_allocated != 0,
    })
}

/// Gives an array its memory, which stays the caller's and holds the current values. The library
/// keeps the address, or retains the buffer, until the array is unregistered or rebound.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oclrt_register(
    runtime: *mut oclrt_runtime,
    array: oclrt_array,
    storage: Option<&oclrt_storage>,
) -> c_int {
    with_simulation(runtime, |simulation| {
        let given = required(storage, "storage")?;
        // SAFETY: the caller vouches for its storage.
        simulation.register(
            array.key(),
            unsafe { storage_of(simulation, given) }?,
            given.allocated,
        )
    })
}

/// Gives an array zeroed host memory without padding, which the library owns, pins where that
/// helps, and frees when the array is unregistered or rebound. Gives its address unless `host` is
/// NULL, as it must be with `OCLRT_ALL_BLOCKS`.
#[unsafe(no_mangle)]
pub extern "C" fn oclrt_allocate(
    runtime: *mut oclrt_runtime,
    array: oclrt_array,
    host: Option<&mut *mut c_void>,
) -> c_int {
    with_simulation(runtime, |simulation| {
        if array.block == OCLRT_ALL_BLOCKS {
            ensure!(
                host.is_none(),
                Invalid,
                "OCLRT_ALL_BLOCKS has no one address to give, so host must be NULL"
            );
            return simulation.allocate(&simulation.mesh.on_each_block(array.key())?);
        }
        simulation.allocate(&[array.key()])?;
        let start = simulation.mesh.array(array.key())?.memory.as_ptr();
        host.into_iter().for_each(|host| *host = start.cast());
        Ok(())
    })
}

/// Gives an array other memory. `values` is `OCLRT_NEW_VALUES` or `OCLRT_KEEP_VALUES`. Waits as
/// far as the old memory is in use, so that the caller may then free it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oclrt_rebind(
    runtime: *mut oclrt_runtime,
    array: oclrt_array,
    storage: Option<&oclrt_storage>,
    values: c_int,
) -> c_int {
    with_simulation(runtime, |simulation| {
        let choices = [
            (OCLRT_NEW_VALUES, Contents::New),
            (OCLRT_KEEP_VALUES, Contents::Kept),
        ];
        let (given, contents) = (
            required(storage, "storage")?,
            choice(values, &choices, "OCLRT_NEW_VALUES or OCLRT_KEEP_VALUES")?,
        );
        // SAFETY: the caller vouches for its storage.
        simulation.rebind(
            array.key(),
            unsafe { storage_of(simulation, given) }?,
            given.allocated,
            contents,
        )
    })
}

/// Forgets an array; takes `OCLRT_ALL_BLOCKS`. Values that only the device holds are dropped, so
/// declare a read on the host first if they are still wanted. Waits as far as its memory is in
/// use, so that the caller may then free it.
#[unsafe(no_mangle)]
pub extern "C" fn oclrt_unregister(runtime: *mut oclrt_runtime, array: oclrt_array) -> c_int {
    with_simulation(runtime, |simulation| {
        array
            .keys(simulation)?
            .into_iter()
            .try_for_each(|key| simulation.unregister(key))
    })
}

/// Two arrays of one type and shape trade names, on host and device, as when the caller swaps two
/// pointers; takes `OCLRT_ALL_BLOCKS` in both. No data moves. Does not wait.
#[unsafe(no_mangle)]
pub extern "C" fn oclrt_swap(runtime: *mut oclrt_runtime, a: oclrt_array, b: oclrt_array) -> c_int {
    with_simulation(runtime, |simulation| match (a.block, b.block) {
        (OCLRT_ALL_BLOCKS, OCLRT_ALL_BLOCKS) => simulation.swap_on_all_blocks(a.key(), b.key()),
        _ => simulation.swap(a.key(), b.key()),
    })
}

/// On every block of a level, each array of a variable becomes one timelevel older, and the oldest
/// becomes timelevel 0, as when the caller rotates its pointers. No data moves. Does not wait.
#[unsafe(no_mangle)]
pub extern "C" fn oclrt_cycle(runtime: *mut oclrt_runtime, variable: c_int, level: c_int) -> c_int {
    with_simulation(runtime, |simulation| {
        simulation.cycle(variable as u32, level as u32)
    })
}

/// Declares that `side` is about to use `part` of an array, or with NULL all of it, and moves
/// there what it lacks; takes `OCLRT_ALL_BLOCKS`. `intent` is `OCLRT_READ`, `OCLRT_WRITE` or
/// `OCLRT_UPDATE`. The declaration holds until the other side next uses the array. For
/// `OCLRT_HOST` it waits until the host may go on. For `OCLRT_DEVICE` it does not wait: the array
/// is ready in the order of the runtime's queue.
#[unsafe(no_mangle)]
pub extern "C" fn oclrt_access(
    runtime: *mut oclrt_runtime,
    array: oclrt_array,
    side: c_int,
    intent: c_int,
    part: Option<&oclrt_box>,
) -> c_int {
    with_simulation(runtime, |simulation| {
        let (keys, region) = (array.keys(simulation)?, array.region(simulation, part)?);
        simulation.access(side_of(side)?, intent_of(intent)?, &keys, region)
    })
}
