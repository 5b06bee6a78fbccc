//! Ordinary OpenCL kernels on registered arrays.

use super::handle::{oclrt_runtime, with_simulation};
use super::pointers::{list, required, text};
use super::types::{OCLRT_READ, OCLRT_UPDATE, OCLRT_WRITE, intent_of, oclrt_array, oclrt_box};
use crate::Result;
use crate::standalone::{KernelArgument, KernelId, Simulation};
use std::ffi::{c_char, c_int, c_void};

/// This and the next two are the kinds of argument that are no array.
pub const OCLRT_INTEGER: c_int = 4;
pub const OCLRT_REAL: c_int = 5;
pub const OCLRT_BUFFER: c_int = 6;

/// One argument of a kernel. `oclrt_reads` and the five functions after it make each kind.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct oclrt_argument {
    /// `OCLRT_READ`, `OCLRT_WRITE` or `OCLRT_UPDATE` for an array; else `OCLRT_INTEGER`,
    /// `OCLRT_REAL` or `OCLRT_BUFFER`.
    pub kind: c_int,
    pub array: oclrt_array,
    /// Unless NULL, the points of the array that the kernel touches.
    pub part: *const oclrt_box,
    pub integer: i64,
    pub real: f64,
    pub buffer: *mut c_void,
}

/// An array that the kernel may read anywhere.
#[unsafe(no_mangle)]
pub extern "C" fn oclrt_reads(array: oclrt_array) -> oclrt_argument {
    oclrt_argument {
        kind: OCLRT_READ,
        array,
        ..Default::default()
    }
}

/// An array of which the kernel overwrites exactly the points of its range, in all components.
#[unsafe(no_mangle)]
pub extern "C" fn oclrt_writes(array: oclrt_array) -> oclrt_argument {
    oclrt_argument {
        kind: OCLRT_WRITE,
        array,
        ..Default::default()
    }
}

/// An array that the kernel may read and write anywhere.
#[unsafe(no_mangle)]
pub extern "C" fn oclrt_updates(array: oclrt_array) -> oclrt_argument {
    oclrt_argument {
        kind: OCLRT_UPDATE,
        array,
        ..Default::default()
    }
}

/// A number, converted to the type of the kernel's parameter.
#[unsafe(no_mangle)]
pub extern "C" fn oclrt_integer(integer: i64) -> oclrt_argument {
    oclrt_argument {
        kind: OCLRT_INTEGER,
        integer,
        ..Default::default()
    }
}

/// A number, converted to the type of the kernel's parameter.
#[unsafe(no_mangle)]
pub extern "C" fn oclrt_real(real: f64) -> oclrt_argument {
    oclrt_argument {
        kind: OCLRT_REAL,
        real,
        ..Default::default()
    }
}

/// A `cl_mem` of the caller's, which the library does not track.
#[unsafe(no_mangle)]
pub extern "C" fn oclrt_buffer(buffer: *mut c_void) -> oclrt_argument {
    oclrt_argument {
        kind: OCLRT_BUFFER,
        buffer,
        ..Default::default()
    }
}

/// # Safety
/// The argument's pointers are as their descriptions say.
unsafe fn argument_of(simulation: &Simulation, given: &oclrt_argument) -> Result<KernelArgument> {
    Ok(match given.kind {
        OCLRT_INTEGER => KernelArgument::Integer(given.integer),
        OCLRT_REAL => KernelArgument::Real(given.real),
        OCLRT_BUFFER => {
            let buffer = required(std::ptr::NonNull::new(given.buffer), "a buffer argument")?;
            // SAFETY: the caller vouches for its buffer.
            KernelArgument::Buffer(unsafe {
                simulation
                    .runtime
                    .store
                    .device
                    .adopt_buffer(buffer.as_ptr())
            }?)
        }
        intent => {
            // SAFETY: the caller vouches for the box.
            let region = given
                .array
                .region(simulation, unsafe { given.part.as_ref() })?;
            KernelArgument::Array {
                key: given.array.key(),
                intent: intent_of(intent)?,
                region,
            }
        }
    })
}

/// Compiles the `__kernel` called `name` in `source`; `options` for the compiler may be NULL. The
/// runtime owns the kernel, until either is destroyed. Waits.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oclrt_kernel_create(
    runtime: *mut oclrt_runtime,
    source: *const c_char,
    name: *const c_char,
    options: *const c_char,
    kernel: Option<&mut c_int>,
) -> c_int {
    // SAFETY: the caller vouches for the strings.
    let [source, name, options] = unsafe { [text(source), text(name), text(options)] };
    with_simulation(runtime, |simulation| {
        let kernel = required(kernel, "kernel")?;
        *kernel = simulation
            .compile(
                &required(source, "source")?,
                &required(name, "name")?,
                &options.unwrap_or_default(),
            )?
            .0;
        Ok(())
    })
}

/// Moves to the device what the kernel reads, and enqueues one work-item for each point of
/// `range` in x, y and z, whose global id is that point. `group` has the three sides of a
/// work-group, or is NULL for a fast shape. Does not wait: declare an access before the host
/// touches the arrays again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oclrt_kernel_run(
    runtime: *mut oclrt_runtime,
    kernel: c_int,
    range: Option<&oclrt_box>,
    group: *const usize,
    arguments: *const oclrt_argument,
    count: c_int,
) -> c_int {
    with_simulation(runtime, |simulation| {
        // SAFETY: the caller vouches for three sides and for the arguments.
        let (group, arguments) = unsafe {
            let arguments = list(arguments, count, "arguments")?
                .iter()
                .map(|given| argument_of(simulation, given));
            (
                group.cast::<[usize; 3]>().as_ref(),
                arguments.collect::<Result<Vec<_>>>()?,
            )
        };
        simulation.run_kernel(
            KernelId(kernel),
            &required(range, "range")?.region(1),
            group.copied(),
            &arguments,
        )
    })
}

/// Frees a kernel, once the launches and exchanges that use it are done with it. Does not wait.
#[unsafe(no_mangle)]
pub extern "C" fn oclrt_kernel_destroy(runtime: *mut oclrt_runtime, kernel: c_int) -> c_int {
    with_simulation(runtime, |simulation| {
        simulation.destroy_kernel(KernelId(kernel))
    })
}
