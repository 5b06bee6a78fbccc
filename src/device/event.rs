//! Events.

use super::handle::{Check, Handle};
use crate::Result;
use opencl3::event;
use opencl3::types::{cl_event, cl_int};

#[derive(Debug)]
pub struct Event(Handle);

/// Takes over the event that `call` has given.
pub(super) fn enqueued(raw: std::result::Result<cl_event, cl_int>, call: &str) -> Result<Event> {
    Ok(Event(Handle::new(raw.check(call)?, event::release_event)))
}

impl Event {
    /// Shares an event of the caller's.
    ///
    /// # Safety
    /// `raw` must be a live event.
    pub unsafe fn adopt(raw: cl_event) -> Result<Self> {
        // SAFETY: the caller vouches for the event.
        unsafe { Handle::retain(raw, event::retain_event, event::release_event) }.map(Self)
    }

    /// Hands this reference to the caller, who releases it.
    pub fn into_raw(self) -> cl_event {
        std::mem::ManuallyDrop::new(self).get()
    }

    pub fn get(&self) -> cl_event {
        self.0.get()
    }

    pub fn wait(&self) -> Result<()> {
        event::wait_for_events(&[self.get()]).check("clWaitForEvents")
    }

    pub fn is_done(&self) -> Result<bool> {
        let status = event::get_event_info(self.get(), event::CL_EVENT_COMMAND_EXECUTION_STATUS);
        match status.check("clGetEventInfo")?.into() {
            // Only a wait, not a query, makes the command's effects visible to the host.
            event::CL_COMPLETE => self.wait().map(|()| true),
            failure @ ..0 => Err(failure).check("a command"),
            _ => Ok(false),
        }
    }
}
