//! The driver's own copies on the device.

use super::allocate;
use super::twins::rect;
use crate::bench::copies::End;
use crate::bench::{Bench, Figures, WarmUp};
use crate::grid::{Shape, Storage};
use crate::pattern::{Place, Salts};
use anyhow::{Result, bail};
use opencl3::command_queue as cl;
use opencl3::error_codes::ClError;
use opencl3::event::Event;
use openclruntime::device::{Buffer, Queue, Rect};
use openclruntime::geometry::{COMPONENT_AXIS, Region};
use std::ptr::null;

/// Copies the same bytes of one buffer to another.
fn enqueue(queue: &Queue, from: &Buffer, to: &Buffer, rect: &Rect) -> Result<()> {
    let (queue, from, to) = (queue.get(), from.get(), to.get());
    let (at, [row, slice]) = (rect.buffer_offset, rect.buffer_pitches);
    let corner = [at, 0, 0];
    // SAFETY: each array has three entries, and OpenCL checks the ranges.
    let event = unsafe {
        let (corner, shape) = (corner.as_ptr(), rect.shape.as_ptr());
        match rect.shape {
            [bytes, 1, 1] => cl::enqueue_copy_buffer(queue, from, to, at, at, bytes, 0, null()),
            _ => cl::enqueue_copy_buffer_rect(
                queue,
                from,
                to,
                corner,
                corner,
                shape,
                row,
                slice,
                row,
                slice,
                0,
                null(),
            ),
        }
    };
    drop(Event::new(event.map_err(ClError)?));
    Ok(())
}

/// The seconds of one plain copy for each array.
pub fn buffer_copies(bench: &Bench, places: &[Place]) -> Result<f64> {
    let (session, device) = (bench.session, &bench.session.device);
    let (sources, targets) = (allocate(device, places)?, allocate(device, places)?);
    session.paint(&sources, Salts::everywhere(1))?;
    session.paint(&targets, Salts::everywhere(2))?;
    let seconds = bench.timer.median(WarmUp::BRIEF, || {
        for (from, to) in sources.iter().zip(&targets) {
            let whole = Rect::contiguous(0, 0, from.place.bytes());
            enqueue(&device.queue, &from.buffer, &to.buffer, &whole)?;
        }
        Ok(device.queue.finish()?)
    })?;
    session
        .check(&targets, Salts::everywhere(1))
        .map(|()| seconds)
}

/// Adds the time in which a large plain copy reads and writes `bytes` in all.
pub fn bandwidth_limit(bench: &Bench, figures: &mut Figures, bytes: usize) -> Result<()> {
    let shape = Shape::cube(bench.scale.pick(128, 256), 0, 4).of_floats();
    let copy = || {
        buffer_copies(
            bench,
            &shape.places(bench.session.world, Storage::COMPONENTS),
        )
    };
    let share = bytes as f64 / (2 * shape.owned_bytes()) as f64;
    bench.limit(figures, "device-copy", || {
        Ok(share * bench.once("device-copy".into(), copy)?)
    })
}

/// As waLBerla copies an interval: one rectangular copy for each component.
pub fn rect_copies(
    queue: &Queue,
    from: &End,
    to: &End,
    place: &Place,
    part: &Region,
) -> Result<()> {
    for component in 0..place.extent[COMPONENT_AXIS] {
        let rect = rect(
            place,
            &part.with_axis(COMPONENT_AXIS, component, component + 1),
        );
        match (from, to) {
            (End::Device(from), End::Device(to)) => {
                enqueue(queue, &from.buffer, &to.buffer, &rect)?
            }
            (End::Device(from), End::Host(_, to)) => {
                drop(queue.read(&from.buffer, to.memory, &rect)?)
            }
            (End::Host(_, from), End::Device(to)) => {
                drop(queue.write(&to.buffer, from.memory, &rect)?)
            }
            (End::Host(..), End::Host(..)) => bail!("OpenCL has no copy from host to host"),
        }
    }
    Ok(queue.finish()?)
}
