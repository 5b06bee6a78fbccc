//! Creating a runtime, and asking it about its device, parameters and transfers.

use super::handle::{self, oclrt_runtime, with_simulation};
use super::lent_text::LentText;
use super::pointers::{required, text, write_text};
use super::status::status;
use crate::Result;
use crate::comm::Comm;
use crate::config::ParameterFile;
use crate::device::{Device, Event};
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

/// The OpenCL objects that a runtime uses. It keeps owning them.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct oclrt_device {
    pub context: *mut c_void,
    pub device: *mut c_void,
    /// In-order. What the caller enqueues here is ordered with the library's work.
    pub queue: *mut c_void,
    pub name: [c_char; 256],
}

/// What has crossed between host and device on this rank.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct oclrt_traffic {
    pub bytes_to_device: u64,
    pub bytes_to_host: u64,
    /// Spent waiting for those bytes.
    pub seconds: f64,
}

/// Reads the parameters, chooses a device and makes a runtime; `options` may be NULL.
/// Collective.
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

/// Frees the runtime and the arrays that it allocated; values that only the device holds are
/// dropped. Waits for the device. Collective, and comes before `MPI_Finalize`.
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

#[unsafe(no_mangle)]
pub extern "C" fn oclrt_get_device(
    runtime: *mut oclrt_runtime,
    device: Option<&mut oclrt_device>,
) -> c_int {
    with_simulation(runtime, |simulation| {
        let (ours, mut name) = (&simulation.runtime.store.device, [0; 256]);
        name[..255]
            .iter_mut()
            .zip(ours.info.name.bytes())
            .for_each(|(slot, byte)| *slot = byte as c_char);
        *required(device, "device")? = oclrt_device {
            context: ours.context(),
            device: ours.info.id(),
            queue: ours.queue.get(),
            name,
        };
        Ok(())
    })
}

/// Holds the library's later work on the device back until a `cl_event` of the caller's, whose
/// queue the caller has flushed. Does not wait.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oclrt_wait_for_event(
    runtime: *mut oclrt_runtime,
    event: *mut c_void,
) -> c_int {
    with_simulation(runtime, |simulation| {
        ensure!(!event.is_null(), Invalid, "event is a null pointer");
        // SAFETY: the caller vouches for its event.
        simulation
            .runtime
            .store
            .device
            .queue
            .wait_for(&unsafe { Event::adopt(event) }?)
    })
}

/// Gives a `cl_event` for the library's work on the device so far. The caller releases it.
#[unsafe(no_mangle)]
pub extern "C" fn oclrt_record_event(
    runtime: *mut oclrt_runtime,
    event: Option<&mut *mut c_void>,
) -> c_int {
    with_simulation(runtime, |simulation| {
        let event = required(event, "event")?;
        *event = simulation.runtime.store.device.queue.marker()?.into_raw();
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn oclrt_get_traffic(
    runtime: *mut oclrt_runtime,
    traffic: Option<&mut oclrt_traffic>,
) -> c_int {
    with_simulation(runtime, |simulation| {
        let total = simulation.counters().total();
        *required(traffic, "traffic")? = oclrt_traffic {
            bytes_to_device: total.to_device,
            bytes_to_host: total.to_host,
            seconds: total.time.as_secs_f64(),
        };
        Ok(())
    })
}

/// Gives this rank's transfers and kernels as a table. The library owns the text, until this
/// thread asks again.
#[unsafe(no_mangle)]
pub extern "C" fn oclrt_get_report(
    runtime: *mut oclrt_runtime,
    report: Option<&mut *const c_char>,
) -> c_int {
    with_simulation(runtime, |simulation| {
        LentText::Report.set(&simulation.counters().to_string());
        *required(report, "report")? = LentText::Report.get();
        Ok(())
    })
}

/// # Safety
/// `name` is null or a string.
unsafe fn get_parameter<T>(
    runtime: *mut oclrt_runtime,
    name: *const c_char,
    get: fn(&ParameterFile, &str) -> Result<Option<T>>,
    store: impl FnOnce(Option<T>) -> Result<()>,
) -> c_int {
    // SAFETY: the caller vouches for the name.
    let name = unsafe { text(name) };
    with_simulation(runtime, |simulation| {
        let name = required(name, "name")?;
        store(get(&simulation.parameters, &name)?).map_err(|error| error.context(name))
    })
}

fn store_in<T>(target: Option<&mut T>, value: Option<T>) -> Result<()> {
    let target = required(target, "value")?;
    value.into_iter().for_each(|value| *target = value);
    Ok(())
}

/// Reads a parameter of the caller's own, such as `"Wave::nx"`. If it is not set, `value` keeps
/// the default that the caller has put there; so do the next three.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oclrt_get_integer(
    runtime: *mut oclrt_runtime,
    name: *const c_char,
    value: Option<&mut i64>,
) -> c_int {
    // SAFETY: the caller vouches for the name.
    unsafe {
        get_parameter(runtime, name, ParameterFile::integer, |set| {
            store_in(value, set)
        })
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn oclrt_get_real(
    runtime: *mut oclrt_runtime,
    name: *const c_char,
    value: Option<&mut f64>,
) -> c_int {
    // SAFETY: the caller vouches for the name.
    unsafe {
        get_parameter(runtime, name, ParameterFile::real, |set| {
            store_in(value, set)
        })
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn oclrt_get_boolean(
    runtime: *mut oclrt_runtime,
    name: *const c_char,
    value: Option<&mut c_int>,
) -> c_int {
    // SAFETY: the caller vouches for the name.
    unsafe {
        get_parameter(runtime, name, ParameterFile::boolean, |set| {
            store_in(value, set.map(c_int::from))
        })
    }
}

/// `value` has room for `size` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oclrt_get_string(
    runtime: *mut oclrt_runtime,
    name: *const c_char,
    value: *mut c_char,
    size: usize,
) -> c_int {
    // SAFETY: the caller vouches for the name and the buffer.
    unsafe {
        get_parameter(runtime, name, ParameterFile::string, |set| {
            set.map_or(Ok(()), |text| write_text(&text, value, size))
        })
    }
}

/// Refuses a setting `thorn::name` whose name is not among `names`, which spaces separate.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oclrt_check_parameters(
    runtime: *mut oclrt_runtime,
    thorn: *const c_char,
    names: *const c_char,
) -> c_int {
    // SAFETY: the caller vouches for both strings.
    let (thorn, names) = unsafe { (text(thorn), text(names)) };
    with_simulation(runtime, |simulation| {
        let names = required(names, "names")?;
        simulation.parameters.check_names(
            &required(thorn, "thorn")?,
            &names.split_whitespace().collect::<Vec<_>>(),
        )
    })
}
