//! Command queues. No command here waits: whoever enqueues one that touches host
//! memory keeps that memory alive until the command is known to be done.

use super::event::{Event, enqueued};
use super::handle::{Check, Handle};
use super::profiler::Profiler;
use super::{Buffer, DeviceInfo, Kernel};
use crate::Result;
use crate::error::{ensure, error};
use crate::host::HostMemory;
use opencl3::types::{CL_NON_BLOCKING, cl_command_queue, cl_context, cl_device_id, cl_map_flags};
use opencl3::{command_queue as cl, memory};
use std::ptr::{NonNull, null, null_mut};
use std::sync::Arc;
use std::time::Instant;

#[derive(Clone)]
pub struct Queue {
    handle: Arc<Handle>,
    profiler: Option<Arc<Profiler>>,
}

/// Rows and slices of bytes that move between a buffer and host memory.
#[derive(Clone, Copy, Debug)]
pub struct Rect {
    /// Bytes per row, rows per slice, slices.
    pub shape: [usize; 3],
    pub buffer_offset: usize,
    pub buffer_pitches: [usize; 2],
    pub host_offset: usize,
    pub host_pitches: [usize; 2],
}

impl Rect {
    pub fn contiguous(buffer_offset: usize, host_offset: usize, bytes: usize) -> Self {
        Self {
            shape: [bytes, 1, 1],
            buffer_offset,
            buffer_pitches: [0; 2],
            host_offset,
            host_pitches: [0; 2],
        }
    }

    pub fn bytes(&self) -> usize {
        self.shape.iter().product()
    }

    pub fn is_empty(&self) -> bool {
        self.shape.contains(&0)
    }

    fn is_contiguous(&self) -> bool {
        self.shape[1..] == [1, 1]
    }

    /// The first byte on the host, once the last is known to lie in `memory` too.
    fn host_start(&self, memory: HostMemory) -> *mut std::ffi::c_void {
        let ([bytes, rows, slices], [row, slice]) = (self.shape, self.host_pitches);
        let span = bytes + (rows - 1) * row + (slices - 1) * slice;
        memory.part(self.host_offset, span).as_ptr().cast()
    }
}

/// Defines a read or a write, which differ only in their two OpenCL functions and their names.
macro_rules! transfer {
    ($method:ident, $plain:ident, $rectangular:ident, $in_errors:literal, $on_timeline:literal) => {
        pub fn $method(&self, buffer: &Buffer, host: HostMemory, rect: &Rect) -> Result<Event> {
            let (began, wait) = (self.now(), CL_NON_BLOCKING);
            let (queue, buffer, start) = (self.get(), buffer.get(), rect.host_start(host));
            let (shape, at) = (rect.shape, rect.buffer_offset);
            // SAFETY: the host's range was just checked, and OpenCL checks the buffer's.
            let raw = unsafe {
                if rect.is_contiguous() {
                    cl::$plain(queue, buffer, wait, at, shape[0], start, 0, null())
                } else {
                    cl::$rectangular(
                        queue,
                        buffer,
                        wait,
                        [at, 0, 0].as_ptr(),
                        [0; 3].as_ptr(),
                        shape.as_ptr(),
                        rect.buffer_pitches[0],
                        rect.buffer_pitches[1],
                        rect.host_pitches[0],
                        rect.host_pitches[1],
                        start,
                        0,
                        null(),
                    )
                }
            };
            self.watched(
                enqueued(raw, $in_errors)?,
                $on_timeline,
                rect.bytes(),
                began,
            )
        }
    };
}

impl Queue {
    pub(super) fn new(
        context: &Handle,
        device: &DeviceInfo,
        profiler: Option<Profiler>,
    ) -> Result<Self> {
        let properties = profiler
            .as_ref()
            .map_or(0, |_| cl::CL_QUEUE_PROFILING_ENABLE);
        // SAFETY: the device is one of the context's.
        let raw = unsafe { cl::create_command_queue(context.get(), device.id(), properties) };
        let handle = Handle::new(
            raw.check("clCreateCommandQueue")?,
            cl::release_command_queue,
        );
        Ok(Self {
            handle: Arc::new(handle),
            profiler: profiler.map(Arc::new),
        })
    }

    /// # Safety
    /// `raw` must be a live queue.
    pub(super) unsafe fn adopt(raw: cl_command_queue) -> Result<Self> {
        // SAFETY: the caller vouches for the queue.
        let handle =
            unsafe { Handle::retain(raw, cl::retain_command_queue, cl::release_command_queue) };
        Ok(Self {
            handle: Arc::new(handle?),
            profiler: None,
        })
    }

    pub(super) fn device(&self) -> Result<cl_device_id> {
        Ok(isize::from(self.info(cl::CL_QUEUE_DEVICE)?) as cl_device_id)
    }

    pub(super) fn check_in_order_on(
        &self,
        context: cl_context,
        device: cl_device_id,
    ) -> Result<()> {
        let own_context = isize::from(self.info(cl::CL_QUEUE_CONTEXT)?) as cl_context;
        ensure!(
            (own_context, self.device()?) == (context, device),
            Invalid,
            "the queue given belongs to another context or device"
        );
        let properties = u64::from(self.info(cl::CL_QUEUE_PROPERTIES)?);
        ensure!(
            properties & cl::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0,
            Invalid,
            "the queue given is out-of-order; give an in-order one, or none"
        );
        Ok(())
    }

    fn info(&self, name: u32) -> Result<cl3::info_type::InfoType> {
        cl::get_command_queue_info(self.get(), name).check("clGetCommandQueueInfo")
    }

    /// The caller's queue gives times only if it was made for profiling.
    pub(super) fn with_profiler(&self, profiler: Profiler) -> Self {
        Self {
            handle: self.handle.clone(),
            profiler: Some(Arc::new(profiler)),
        }
    }

    pub fn get(&self) -> cl_command_queue {
        self.handle.get()
    }

    pub fn flush(&self) -> Result<()> {
        cl::flush(self.get()).check("clFlush")
    }

    pub fn finish(&self) -> Result<()> {
        cl::finish(self.get()).check("clFinish")?;
        self.profiler.iter().for_each(|profiler| profiler.collect());
        Ok(())
    }

    /// An event for all that is in the queue, which is flushed so that others can wait for it.
    pub fn marker(&self) -> Result<Event> {
        // SAFETY: the wait list is empty.
        let raw = unsafe { cl::enqueue_marker_with_wait_list(self.get(), 0, null()) };
        let event = enqueued(raw, "clEnqueueMarkerWithWaitList")?;
        self.flush()?;
        Ok(event)
    }

    /// Holds later commands back until `event`, whose own queue has been flushed.
    pub fn wait_for(&self, event: &Event) -> Result<()> {
        // SAFETY: the wait list is one live event.
        let raw = unsafe { cl::enqueue_barrier_with_wait_list(self.get(), 1, &event.get()) };
        enqueued(raw, "clEnqueueBarrierWithWaitList").map(drop)
    }

    /// The time, if this queue's commands go on a timeline.
    fn now(&self) -> Option<Instant> {
        self.profiler.as_ref().map(|_| Instant::now())
    }

    fn watched(
        &self,
        event: Event,
        name: &str,
        bytes: usize,
        began: Option<Instant>,
    ) -> Result<Event> {
        if let (Some(profiler), Some(began)) = (&self.profiler, began) {
            // SAFETY: we hold the event.
            let shared = unsafe { Event::adopt(event.get()) }?;
            profiler.watch(shared, name, bytes as u64, began);
        }
        Ok(event)
    }

    transfer!(
        read,
        enqueue_read_buffer,
        enqueue_read_buffer_rect,
        "reading a buffer",
        "download"
    );
    transfer!(
        write,
        enqueue_write_buffer,
        enqueue_write_buffer_rect,
        "writing a buffer",
        "upload"
    );

    /// Repeats `pattern`, whose length is a power of two that divides `offset` and `size`.
    pub fn fill(&self, buffer: &Buffer, offset: u64, size: u64, pattern: &[u8]) -> Result<()> {
        let (bytes, offset, size) = (pattern.as_ptr().cast(), offset as usize, size as usize);
        // SAFETY: OpenCL copies the pattern, and checks the range.
        let raw = unsafe {
            cl::enqueue_fill_buffer(
                self.get(),
                buffer.get(),
                bytes,
                pattern.len(),
                offset,
                size,
                0,
                null(),
            )
        };
        enqueued(raw, "clEnqueueFillBuffer").map(drop)
    }

    /// Gives the whole buffer to the host, from the moment that the queue has finished.
    pub fn map(&self, buffer: &Buffer) -> Result<HostMemory> {
        self.map_with(buffer, memory::CL_MAP_READ | memory::CL_MAP_WRITE)
    }

    /// As [`Self::map`], but others may go on reading, and the unmap writes nothing back.
    pub fn map_for_reading(&self, buffer: &Buffer) -> Result<HostMemory> {
        self.map_with(buffer, memory::CL_MAP_READ)
    }

    fn map_with(&self, buffer: &Buffer, flags: cl_map_flags) -> Result<HostMemory> {
        let (size, mut start) = (buffer.size() as usize, null_mut());
        // SAFETY: the range is the whole buffer.
        let raw = unsafe {
            cl::enqueue_map_buffer(
                self.get(),
                buffer.get(),
                CL_NON_BLOCKING,
                flags,
                0,
                size,
                &mut start,
                0,
                null(),
            )
        };
        enqueued(raw, "clEnqueueMapBuffer")?;
        let start = NonNull::new(start.cast())
            .ok_or_else(|| error!(OpenCl, "clEnqueueMapBuffer gave a null pointer"))?;
        // SAFETY: the driver keeps these bytes until the buffer is unmapped.
        Ok(unsafe { HostMemory::new(start, size) })
    }

    pub fn unmap(&self, buffer: &Buffer, mapped: HostMemory) -> Result<()> {
        // SAFETY: OpenCL checks that the pointer came from a map of this buffer.
        let raw = unsafe {
            cl::enqueue_unmap_mem_object(
                self.get(),
                buffer.get(),
                mapped.as_ptr().cast(),
                0,
                null(),
            )
        };
        enqueued(raw, "clEnqueueUnmapMemObject").map(drop)
    }

    /// Runs `size` work-items, in groups of the driver's choice unless `group` is given.
    pub fn launch(
        &self,
        kernel: &Kernel,
        size: [usize; 3],
        group: Option<[usize; 3]>,
    ) -> Result<()> {
        self.launch_at(kernel, [0; 3], size, group)
    }

    /// As [`Self::launch`], with global ids that start at `first`. An empty range is skipped.
    pub fn launch_at(
        &self,
        kernel: &Kernel,
        first: [usize; 3],
        size: [usize; 3],
        group: Option<[usize; 3]>,
    ) -> Result<()> {
        if size.contains(&0) {
            return Ok(());
        }
        self.enqueue_kernel(kernel, [first, size], group, false)
            .map(drop)
    }

    /// As [`Self::launch`] for a range that is not empty, with an event for its end.
    pub fn launch_with_event(
        &self,
        kernel: &Kernel,
        size: [usize; 3],
        group: Option<[usize; 3]>,
    ) -> Result<Event> {
        Ok(self
            .enqueue_kernel(kernel, [[0; 3], size], group, true)?
            .expect("an event was asked for"))
    }

    fn enqueue_kernel(
        &self,
        kernel: &Kernel,
        [first, size]: [[usize; 3]; 2],
        group: Option<[usize; 3]>,
        wants_event: bool,
    ) -> Result<Option<Event>> {
        let group = group.as_ref().map_or(null(), |shape| shape.as_ptr());
        let (began, mut event) = (self.now(), null_mut());
        let wants_event = wants_event || began.is_some();
        // An event slows a launch, so cl3's wrapper, which always asks for one, is passed by.
        // Each array has three entries; the kernel answers for what it touches.
        let status = cl3::load_library().as_ref().ok().and_then(|loader| {
            loader.clEnqueueNDRangeKernel(
                self.get(),
                kernel.get(),
                3,
                first.as_ptr(),
                size.as_ptr(),
                group,
                0,
                null(),
                if wants_event {
                    &raw mut event
                } else {
                    null_mut()
                },
            )
        });
        match status.unwrap_or(opencl3::error_codes::DLOPEN_FUNCTION_NOT_AVAILABLE) {
            0 => {}
            code => return Err(code).check("clEnqueueNDRangeKernel"),
        }
        wants_event
            .then(|| self.watched(enqueued(Ok(event), "a launch")?, &kernel.label, 0, began))
            .transpose()
    }
}
