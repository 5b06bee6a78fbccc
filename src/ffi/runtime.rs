//! Creating and destroying a runtime.

use super::handle::{self, oclrt_runtime, with_simulation};
use super::pointers::{required, text};
use super::status::status;
use crate::Result;
use crate::comm::Comm;
use crate::config::ParameterFile;
use crate::device::Device;
use crate::error::ensure;
use crate::standalone::Simulation;
use std::ffi::{CStr, OsStr, c_char, c_int, c_void};
use std::os::unix::ffi::OsStrExt;

/// How to start. Whatever is left zero or NULL takes its default.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct oclrt_options {
    /// A file in Cactus's syntax.
    pub parameter_file: *const c_char,
    /// Settings in the same syntax, which override the file's.
    pub parameters: *const c_char,
    /// Points to `MPI_Comm_c2f(comm)`. The library duplicates the communicator. With NULL it
    /// works on this process alone, and never calls MPI.
    pub communicator: *const c_int,
    /// A `cl_context` to work in. The library retains it, like the next two.
    pub context: *mut c_void,
    /// The `cl_device_id` to use in that context.
    pub device: *mut c_void,
    /// An in-order `cl_command_queue` in that context, for all work on arrays.
    pub queue: *mut c_void,
}

/// Reads the parameters, chooses a device and makes a runtime, which the caller gives back to
/// `oclrt_destroy`; `options` may be NULL. Waits. Collective.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oclrt_create(
    options: Option<&oclrt_options>,
    runtime: Option<&mut *mut oclrt_runtime>,
) -> c_int {
    status(|| {
        super::logging::install();
        let options = options.copied().unwrap_or_default();
        // SAFETY: the caller vouches for the options' pointers.
        let (communicator, prepared) =
            unsafe { (options.communicator.as_ref(), prepare(&options)) };
        let comm = communicator.map_or(Ok(Comm::serial()), |&handle| {
            Comm::from_fortran_handle(handle)
        })?;
        let runtime = comm.agree(required(runtime, "runtime"))?;
        *runtime = std::ptr::null_mut();
        let simulation = Simulation::start(comm, prepared)?;
        if simulation.runtime.settings.veryverbose {
            log::set_max_level(log::LevelFilter::Debug);
        }
        *runtime = handle::create(simulation);
        Ok(())
    })
}

/// # Safety
/// The options' pointers are as their descriptions say.
unsafe fn prepare(options: &oclrt_options) -> Result<(ParameterFile, Option<Device>)> {
    let oclrt_options {
        parameter_file,
        parameters,
        context,
        device,
        queue,
        ..
    } = *options;
    // SAFETY: the caller vouches for both strings.
    let (path, overrides) = unsafe {
        (
            (!parameter_file.is_null()).then(|| CStr::from_ptr(parameter_file)),
            text(parameters),
        )
    };
    let mut file = path.map_or(Ok(ParameterFile::default()), |path| {
        ParameterFile::read(OsStr::from_bytes(path.to_bytes()))
    })?;
    file.overlay(ParameterFile::parse(
        &overrides.unwrap_or_default(),
        "the parameters given",
    )?);
    ensure!(
        !context.is_null() || device.is_null() && queue.is_null(),
        Invalid,
        "a device or queue was given without its context"
    );
    // SAFETY: the caller vouches for its OpenCL objects.
    let device = (!context.is_null()).then(|| unsafe { Device::adopt(context, device, queue) });
    Ok((file, device.transpose()?))
}

/// Frees the runtime and all that it owns, the arrays of `oclrt_allocate` included; values that
/// only the device holds are dropped. Ignores NULL. Waits. Collective, and comes before
/// `MPI_Finalize`.
#[unsafe(no_mangle)]
pub extern "C" fn oclrt_destroy(runtime: *mut oclrt_runtime) -> c_int {
    status(|| {
        if runtime.is_null() {
            Ok(())
        } else {
            handle::destroy(runtime).map(|()| super::call_kernel::forget_closed_devices())
        }
    })
}

/// Waits for all kernels and copies, also those that were only started.
#[unsafe(no_mangle)]
pub extern "C" fn oclrt_finish(runtime: *mut oclrt_runtime) -> c_int {
    with_simulation(runtime, |simulation| simulation.finish())
}
