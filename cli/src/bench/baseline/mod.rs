//! Other ways to do the library's jobs, and the hardware's limits. They use thin wrappers of
//! OpenCL and MPI, and none of the library's transfers or plans.

mod device_copies;
mod exchange;
mod routes;
mod twins;

pub use device_copies::{bandwidth_limit, buffer_copies, rect_copies};
pub use exchange::StagedExchange;
pub use routes::{Scheme, bytes_to_other_ranks};
pub use twins::{HostKind, Twins};

use super::{Bench, Figures, WarmUp};
use crate::pattern::{DeviceArray, Place};
use anyhow::Result;
use opencl3::error_codes::ClError;
use opencl3::memory as cl;
use openclruntime::device::{Buffer, Device, Queue, Rect};
use openclruntime::host::HostMemory;

/// The driver's own pinned memory: a mapped `CL_MEM_ALLOC_HOST_PTR` buffer.
pub struct Pinned {
    pub memory: HostMemory,
    buffer: Buffer,
    queue: Queue,
}

impl Pinned {
    pub fn new(device: &Device, bytes: usize) -> Result<Self> {
        // SAFETY: these flags take no host pointer, and our first reference goes only once the
        // `Buffer` has its own.
        let buffer = unsafe {
            let flags = cl::CL_MEM_ALLOC_HOST_PTR;
            let raw = cl::create_buffer(device.context(), flags, bytes, std::ptr::null_mut());
            let raw = raw.map_err(ClError)?;
            let buffer = device.adopt_buffer(raw);
            cl::release_mem_object(raw).map_err(ClError)?;
            buffer?
        };
        let (memory, queue) = (device.queue.map(&buffer)?, device.queue.clone());
        queue.finish()?;
        Ok(Self {
            memory,
            buffer,
            queue,
        })
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        let unmapped = self.queue.unmap(&self.buffer, self.memory);
        let _ = unmapped.and_then(|()| self.queue.finish());
    }
}

/// A buffer of its own for each array.
pub fn allocate(device: &Device, places: &[Place]) -> Result<Vec<DeviceArray>> {
    let array = |&place: &Place| {
        let buffer = device.allocate(place.bytes() as u64)?;
        Ok(DeviceArray {
            buffer,
            offset: 0,
            components_first: false,
            place,
        })
    };
    places.iter().map(array).collect()
}

/// Adds the time in which `bytes` cross the link one way.
pub fn link_limit(bench: &Bench, figures: &mut Figures, bytes: usize) -> Result<()> {
    bench.limit(figures, "link", || Ok(bytes as f64 / link_speed(bench)?))
}

/// Bytes a second from the device to pinned memory, with rank 0 alone on the link.
fn link_speed(bench: &Bench) -> Result<f64> {
    bench.once("link".into(), || {
        let (device, is_root) = (&bench.session.device, bench.session.world.is_root());
        let bytes = bench.scale.pick(16 << 20, 64 << 20);
        let size = if is_root { bytes } else { 1 };
        let (buffer, host) = (device.allocate(size as u64)?, Pinned::new(device, size)?);
        device.queue.fill(&buffer, 0, size as u64, &[1])?;
        let seconds = bench.timer.median(WarmUp::BRIEF, || {
            if is_root {
                device
                    .queue
                    .read(&buffer, host.memory, &Rect::contiguous(0, 0, size))?
                    .wait()?;
            }
            Ok(())
        })?;
        Ok(bytes as f64 / seconds)
    })
}

/// The seconds of `rounds` times an empty kernel, a wait for it and a barrier.
pub fn empty_rounds(bench: &Bench, rounds: u32) -> Result<f64> {
    bench.once(format!("{rounds} empty rounds"), || {
        let (device, world) = (&bench.session.device, bench.session.world);
        let program = device.build("the empty kernel", include_str!("empty.cl"), "")?;
        let kernel = program.kernel("empty")?;
        bench.timer.median(WarmUp::BRIEF, || {
            (0..rounds).try_for_each(|_| {
                device.queue.launch(&kernel, [1; 3], Some([1; 3]))?;
                device.queue.finish()?;
                world.barrier()
            })
        })
    })
}
