//! Sharing the device with the caller's own OpenCL code.

use super::handle::{oclrt_runtime, with_simulation};
use super::pointers::required;
use crate::device::Event;
use crate::error::ensure;
use std::ffi::{c_char, c_int, c_void};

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

/// Gives the OpenCL objects that the runtime uses, and the name of its device.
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

/// Gives a `cl_event` for the library's work on the device so far. The caller releases it. Does
/// not wait.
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
