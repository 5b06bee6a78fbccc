//! Ghost exchanges that pack with kernels and stage every message in pinned memory. Each box
//! takes all variables at once, requests are persistent, and a rank's message to itself skips MPI.

use super::routes::{Boxes, Scheme};
use super::{Pinned, allocate};
use crate::bench::Bench;
use crate::grid::{Shape, Storage};
use crate::pattern::DeviceArray;
use anyhow::Result;
use openclruntime::comm::{Comm, Request};
use openclruntime::device::{Buffer, Kernel, Queue, Rect};
use openclruntime::geometry::Region;
use openclruntime::host::HostMemory;

const PARALLEL_QUEUES: usize = 4;

struct Message {
    /// Each box with its block's number and its offset in the packed buffer.
    boxes: Vec<(usize, Region, usize)>,
    offset: usize,
    host: HostMemory,
    request: Option<Request>,
}

pub struct StagedExchange {
    pub arrays: Vec<DeviceArray>,
    scheme: Scheme,
    element_size: usize,
    /// What is sent and what is received, in each round.
    rounds: Vec<[Vec<Message>; 2]>,
    queues: Vec<Queue>,
    pack: Kernel,
    unpack: Kernel,
    packed: Buffer,
    _staging: Pinned,
}

impl StagedExchange {
    pub fn new(bench: &Bench, shape: &Shape, scheme: Scheme) -> Result<Self> {
        let (device, world) = (&bench.session.device, bench.session.world);
        let (places, routes) = (
            shape.places(world, Storage::COMPONENTS),
            scheme.routes(world, shape),
        );
        let points = |boxes: &Boxes| {
            boxes
                .values()
                .flatten()
                .map(|(_, region)| region.volume())
                .sum::<u64>()
        };
        let most = routes
            .iter()
            .map(|route| points(&route.sends))
            .max()
            .unwrap_or(0);
        let half = most as usize * shape.element_size;
        let staging = Pinned::new(device, 2 * half)?;
        let mut rounds = Vec::new();
        for route in &routes {
            let lay_out = |boxes, start, connect| {
                messages(
                    &world.comm,
                    boxes,
                    shape.element_size,
                    staging.memory,
                    start,
                    connect,
                )
            };
            let sends = lay_out(&route.sends, 0, Comm::sender as Connect)?;
            let mut receives = lay_out(&route.receives, half, Comm::receiver)?;
            let own = sends.iter().filter(|message| message.request.is_none());
            for (sent, received) in own.zip(
                receives
                    .iter_mut()
                    .filter(|message| message.request.is_none()),
            ) {
                received.host = sent.host;
            }
            rounds.push([sends, receives]);
        }
        let options = format!("-DREAL={}", places[0].real_type());
        let program = device.build("the baseline's packing", include_str!("pack.cl"), &options)?;
        let queues = match scheme {
            Scheme::PerDirection => (0..PARALLEL_QUEUES)
                .map(|_| device.new_queue("baseline"))
                .collect(),
            Scheme::PerAxis => Ok(vec![device.queue.clone()]),
        };
        Ok(Self {
            arrays: allocate(device, &places)?,
            scheme,
            element_size: shape.element_size,
            rounds,
            queues: queues?,
            pack: program.kernel("pack")?,
            unpack: program.kernel("unpack")?,
            packed: device.allocate(2 * half as u64)?,
            _staging: staging,
        })
    }

    pub fn run(&mut self) -> Result<()> {
        let mut rounds = std::mem::take(&mut self.rounds);
        for [sends, receives] in &mut rounds {
            // The last round's upload reads the memory that these receives will fill.
            self.finish()?;
            requests(receives).try_for_each(Request::start)?;
            sends
                .iter()
                .try_for_each(|message| self.take_down(message))?;
            self.finish()?;
            requests(sends).try_for_each(Request::start)?;
            let mut pending: Vec<_> = receives.iter_mut().collect();
            while !pending.is_empty() {
                for at in (0..pending.len()).rev() {
                    if pending[at]
                        .request
                        .as_mut()
                        .map_or(Ok(true), Request::is_done)?
                    {
                        self.bring_up(pending.swap_remove(at))?;
                    }
                }
            }
            requests(sends).try_for_each(Request::wait)?;
        }
        self.rounds = rounds;
        self.finish()
    }

    fn finish(&self) -> Result<()> {
        self.queues.iter().try_for_each(Queue::flush)?;
        Ok(self.queues.iter().try_for_each(Queue::finish)?)
    }

    fn take_down(&mut self, message: &Message) -> Result<()> {
        for (turn, part) in message.boxes.iter().enumerate() {
            let queue = &self.queues[turn % self.queues.len()];
            launch(
                queue,
                &mut self.pack,
                &self.arrays[part.0],
                &self.packed,
                part,
            )?;
            if self.scheme == Scheme::PerDirection {
                queue.read(
                    &self.packed,
                    message.host,
                    &message.rect_of(part, self.element_size),
                )?;
            }
        }
        if self.scheme == Scheme::PerAxis {
            self.queues[0].read(&self.packed, message.host, &message.whole())?;
        }
        Ok(())
    }

    fn bring_up(&mut self, message: &Message) -> Result<()> {
        if self.scheme == Scheme::PerAxis {
            self.queues[0].write(&self.packed, message.host, &message.whole())?;
        }
        for (turn, part) in message.boxes.iter().enumerate() {
            let queue = &self.queues[turn % self.queues.len()];
            if self.scheme == Scheme::PerDirection {
                queue.write(
                    &self.packed,
                    message.host,
                    &message.rect_of(part, self.element_size),
                )?;
            }
            launch(
                queue,
                &mut self.unpack,
                &self.arrays[part.0],
                &self.packed,
                part,
            )?;
        }
        Ok(self.queues.iter().try_for_each(Queue::flush)?)
    }
}

impl Message {
    fn whole(&self) -> Rect {
        Rect::contiguous(self.offset, 0, self.host.size())
    }

    fn rect_of(&self, (_, region, offset): &(usize, Region, usize), element_size: usize) -> Rect {
        Rect::contiguous(
            *offset,
            offset - self.offset,
            region.volume() as usize * element_size,
        )
    }
}

fn requests(messages: &mut [Message]) -> impl Iterator<Item = &mut Request> {
    messages
        .iter_mut()
        .filter_map(|message| message.request.as_mut())
}

type Connect = fn(&Comm, u32, u16, HostMemory) -> openclruntime::Result<Request>;

/// Lays the messages out one after another, from `end` on.
fn messages(
    comm: &Comm,
    boxes: &Boxes,
    element_size: usize,
    staging: HostMemory,
    mut end: usize,
    connect: Connect,
) -> Result<Vec<Message>> {
    let message = |(&peer, boxes): (&u32, &Vec<(usize, Region)>)| {
        let offset = end;
        let place = |&(block, region): &(usize, Region)| {
            let start = end;
            end += region.volume() as usize * element_size;
            (block, region, start)
        };
        let boxes = boxes.iter().map(place).collect();
        let host = staging.part(offset, end - offset);
        let request = (peer != comm.rank())
            .then(|| connect(comm, peer, 1, host))
            .transpose()?;
        Ok(Message {
            boxes,
            offset,
            host,
            request,
        })
    };
    boxes.iter().map(message).collect()
}

fn launch(
    queue: &Queue,
    kernel: &mut Kernel,
    array: &DeviceArray,
    packed: &Buffer,
    (_, region, offset): &(usize, Region, usize),
) -> Result<()> {
    let ([nx, ny, nz, _], points) = (region.extent(), region.volume());
    kernel.set_buffer(0, Some(&array.buffer))?;
    kernel.set_buffer(1, Some(packed))?;
    kernel.set_value(2, &((offset / array.place.element_size) as u64))?;
    for (index, vector) in (3..).zip([array.place.extent, region.lo, [nx, ny, nz, points as i64]]) {
        kernel.set_value(index, &vector.map(|entry| entry as u32))?;
    }
    let group = kernel.max_group_size.min(256);
    let size = [(points as usize).next_multiple_of(group), 1, 1];
    Ok(queue.launch(kernel, size, Some([group, 1, 1]))?)
}
