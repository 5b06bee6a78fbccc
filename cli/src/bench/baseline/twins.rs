//! The original thorn's transfers: a buffer for each variable, and the driver's own copies. Ghost
//! zones move in one rectangular copy for each face and variable, with one wait at the end.

use super::{Pinned, allocate};
use crate::bench::transfers::{Mover, Part};
use crate::grid::{Shape, Storage};
use crate::library::Heap;
use crate::pattern::{DeviceArray, Place};
use crate::session::Session;
use anyhow::Result;
use openclruntime::device::{Buffer, Event, Queue, Rect};
use openclruntime::geometry::Region;
use openclruntime::host::HostMemory;
use std::any::Any;
use std::ffi::c_int;

#[derive(Clone, Copy, PartialEq)]
pub enum HostKind {
    Heap,
    /// Heap memory, pinned where it lies.
    PinnedHeap,
    /// The driver's own pinned memory.
    Mapped,
}

pub struct Twins {
    queue: Queue,
    device: Vec<DeviceArray>,
    host: Vec<(Place, HostMemory)>,
    _owners: Vec<Box<dyn Any>>,
}

type Enqueue = fn(&Queue, &Buffer, HostMemory, &Rect) -> openclruntime::Result<Event>;

impl Twins {
    pub fn new(session: &Session, shape: &Shape, kind: HostKind) -> Result<Self> {
        let (device, places) = (&session.device, shape.places(session.world, Storage::PLAIN));
        let (mut host, mut owners) = (Vec::new(), Vec::<Box<dyn Any>>::new());
        for place in &places {
            if kind == HostKind::Mapped {
                let pinned = Pinned::new(device, place.bytes())?;
                host.push((*place, pinned.memory));
                owners.push(Box::new(pinned));
            } else {
                let heap = Heap::new(place.bytes());
                place.touch(heap.memory);
                let pin = (kind == HostKind::PinnedHeap).then(|| device.pin(heap.memory));
                host.push((*place, heap.memory));
                owners.push(Box::new((pin, heap)));
            }
        }
        Ok(Self {
            queue: device.queue.clone(),
            device: allocate(device, &places)?,
            host,
            _owners: owners,
        })
    }

    /// Moves all of each array, or its layer that starts `depth` ghost widths in.
    fn transfer(&self, enqueue: Enqueue, part: Part, depth: i64) -> Result<()> {
        for (array, (place, memory)) in self.device.iter().zip(&self.host) {
            if part == Part::Whole {
                enqueue(
                    &self.queue,
                    &array.buffer,
                    *memory,
                    &Rect::contiguous(0, 0, place.bytes()),
                )?;
                continue;
            }
            let within =
                |widths| Region::of_extent(place.extent).shrunk(&[[widths * place.ghost; 2]; 3]);
            for face in within(depth).minus(&within(depth + 1)) {
                enqueue(&self.queue, &array.buffer, *memory, &rect(place, &face))?;
            }
        }
        Ok(self.queue.finish()?)
    }
}

/// A box of one component, in two arrays of the same layout.
pub fn rect(place: &Place, region: &Region) -> Rect {
    let [size, lo, extent] =
        [place.extent, region.lo, region.extent()].map(|four| four.map(|n| n as usize));
    let row = size[0] * place.element_size;
    let pitches = [row, row * size[1]];
    let offset = lo[0] * place.element_size + lo[1] * row + (lo[2] + lo[3] * size[2]) * pitches[1];
    Rect {
        shape: [extent[0] * place.element_size, extent[1], extent[2]],
        buffer_offset: offset,
        buffer_pitches: pitches,
        host_offset: offset,
        host_pitches: pitches,
    }
}

impl Mover for Twins {
    fn host(&self) -> Vec<(Place, HostMemory)> {
        self.host.clone()
    }

    fn hand_to_host(&self) -> Result<()> {
        Ok(())
    }

    fn device(&self, _: c_int) -> Result<Vec<DeviceArray>> {
        Ok(self.device.clone())
    }

    fn down(&self, part: Part) -> Result<()> {
        self.transfer(Queue::read, part, 1)
    }

    fn up(&self, part: Part) -> Result<()> {
        self.transfer(Queue::write, part, 0)
    }
}
