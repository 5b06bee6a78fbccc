//! One OpenCL device: its choice, queues, memory and compiled programs.

mod buffer;
mod cache;
mod coherence;
mod diagnostics;
mod event;
mod handle;
mod host_memory;
mod info;
mod profiler;
mod program;
mod queue;
mod select;
mod signature;

pub use buffer::{Buffer, HOST_ALIGNMENT, bytes_on_devices};
pub use event::Event;
pub use host_memory::{HostAllocation, Pin};
pub use info::{DeviceInfo, DeviceKind, all_devices};
pub use program::{Kernel, Program};
pub use queue::{Queue, Rect};
pub use select::choose_device;
pub use signature::{Declaration, Passing};

use crate::Result;
use crate::config::Settings;
use crate::error::ensure;
use crate::trace::Timeline;
use handle::{Check, Handle};
use once_cell::sync::OnceCell;
use opencl3::context::context as cl;
use opencl3::types::{cl_command_queue, cl_context, cl_device_id};
use profiler::Profiler;
use std::ptr::{null, null_mut};
use std::sync::Arc;

pub struct Device {
    pub info: DeviceInfo,
    /// The in-order queue that all work on variables goes through.
    pub queue: Queue,
    pub timeline: Option<Arc<Timeline>>,
    is_queue_ours: bool,
    context: Handle,
    cache: Option<cache::Cache>,
    shares_arrays: OnceCell<bool>,
    has_zero_copy: OnceCell<bool>,
}

impl Device {
    /// Makes a context of our own.
    pub fn open(info: DeviceInfo) -> Result<Self> {
        info.require_opencl_1_2()?;
        let context = cl::create_context(&[info.id()], null(), None, null_mut());
        let context = Handle::new(context.check("clCreateContext")?, cl::release_context);
        let queue = Queue::new(&context, &info, None)?;
        Ok(Self::new(info, context, queue))
    }

    /// Works in the host's context: on `device`, or if that is null on the queue's or the
    /// context's first; through `queue`, or if that is null through a new one.
    ///
    /// # Safety
    /// Each handle that is not null must be a live OpenCL object of its kind.
    pub unsafe fn adopt(
        context: cl_context,
        device: cl_device_id,
        queue: cl_command_queue,
    ) -> Result<Self> {
        // SAFETY: the caller vouches for the handles.
        let (context, queue) = unsafe {
            let context = Handle::retain(context, cl::retain_context, cl::release_context)?;
            (
                context,
                (!queue.is_null())
                    .then(|| Queue::adopt(queue))
                    .transpose()?,
            )
        };
        let members = cl::get_context_info(context.get(), cl::CL_CONTEXT_DEVICES);
        let members = Vec::<isize>::from(members.check("clGetContextInfo")?);
        let device = match &queue {
            _ if !device.is_null() => device,
            Some(queue) => queue.device()?,
            None => members[0] as cl_device_id,
        };
        ensure!(
            members.contains(&(device as isize)),
            Invalid,
            "the device given is not in the context given"
        );
        let info = DeviceInfo::query(device)?;
        info.require_opencl_1_2()?;
        let is_queue_ours = queue.is_none();
        let queue = queue.map_or_else(|| Queue::new(&context, &info, None), Ok)?;
        queue.check_in_order_on(context.get(), device)?;
        Ok(Self {
            is_queue_ours,
            ..Self::new(info, context, queue)
        })
    }

    fn new(info: DeviceInfo, context: Handle, queue: Queue) -> Self {
        Self {
            info,
            queue,
            timeline: None,
            is_queue_ours: true,
            context,
            cache: None,
            shares_arrays: OnceCell::new(),
            has_zero_copy: OnceCell::new(),
        }
    }

    /// Keeps compiled programs on disk, where the settings say.
    #[must_use]
    pub fn with_cache(self, settings: &Settings) -> Self {
        Self {
            cache: cache::Cache::new(settings),
            ..self
        }
    }

    pub fn context(&self) -> cl_context {
        self.context.get()
    }

    /// Another in-order queue, for transfers that overlap the work in [`Self::queue`].
    /// `track` names it on the timeline.
    pub fn new_queue(&self, track: &'static str) -> Result<Queue> {
        let profiler = self
            .timeline
            .clone()
            .map(|timeline| Profiler::new(timeline, track));
        Queue::new(&self.context, &self.info, profiler)
    }

    /// Puts all later commands on `timeline`. The queue has not been used yet.
    pub fn record_on(&mut self, timeline: Arc<Timeline>) -> Result<()> {
        const TRACK: &str = "device";
        self.timeline = Some(timeline.clone());
        self.queue = match self.is_queue_ours {
            true => self.new_queue(TRACK)?,
            false => self.queue.with_profiler(Profiler::new(timeline, TRACK)),
        };
        Ok(())
    }
}
