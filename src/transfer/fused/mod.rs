//! Copies within the device: many boxes in one launch of `copy.cl`.

mod descriptor;

use super::Item;
use super::rows::{RowMates, interleave, row_mates};
use crate::Result;
use crate::device::{Buffer, Device, DeviceInfo, DeviceKind, Event, HOST_ALIGNMENT, Kernel};
use descriptor::{Descriptor, MOST_PARTS, describable_parts};
use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::Arc;

/// The most buffer parameters that `copy_boxes` has.
const BUFFERS_PER_LAUNCH: usize = 16;
/// Beyond this many units for each compute unit, a launch fills a GPU several times over.
const FILLING_UNITS: u64 = 8192;

/// What the kernel is compiled for.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Variant {
    buffers: usize,
    group_size: usize,
    tile_units: usize,
}

impl Variant {
    fn new(device: &DeviceInfo, buffers: usize, descriptors: &[Descriptor]) -> Self {
        let group_size = group_size(device);
        if device.kind == DeviceKind::Cpu {
            return Self {
                buffers: BUFFERS_PER_LAUNCH,
                group_size,
                tile_units: 8192,
            };
        }
        let units = |descriptor: &Descriptor| u64::from(descriptor.units);
        let all: u64 = descriptors.iter().map(units).sum();
        let sparse: u64 = (descriptors
            .iter()
            .filter(|each| each.is_sparse())
            .map(units))
        .sum();
        // A long stream needs several loads in flight from each work-item. Sparse copies are
        // faster when the groups that run together stay within few pages.
        let is_stream = all > FILLING_UNITS * u64::from(device.compute_units) && sparse < all / 8;
        Self {
            // Each parameter slows the launch, even a null one.
            buffers: buffers.next_power_of_two().clamp(2, BUFFERS_PER_LAUNCH),
            group_size,
            tile_units: group_size * if is_stream { 4 } else { 2 },
        }
    }

    fn options(self) -> String {
        let Self {
            buffers,
            group_size,
            tile_units,
        } = self;
        let walk = if group_size == 1 { " -DROW_BY_ROW" } else { "" };
        format!("-DBUFFERS={buffers} -DGROUP_SIZE={group_size} -DTILE_UNITS={tile_units}u{walk}")
    }
}

fn group_size(device: &DeviceInfo) -> usize {
    match device.kind {
        DeviceKind::Cpu => 1,
        _ => device.max_group_size.min(128),
    }
}

/// The copies of each descriptor.
fn grouped(device: &DeviceInfo, items: &[Item]) -> Vec<RowMates> {
    let describable = |items: &[Item]| {
        let mut parts = Vec::with_capacity(items.len());
        for &item in items {
            describable_parts(&item.copy, &mut |copy| parts.push(Item { copy, ..item }));
        }
        parts
    };
    // A single work-item walks whole runs, and knows no jumps.
    if group_size(device) == 1 {
        let parts = describable(&interleave(items)).into_iter();
        return parts.map(|part| [part][..].into()).collect();
    }
    row_mates(&describable(items), MOST_PARTS, |_| 0)
}

/// Each variant of the kernel, compiled at first need.
pub(super) struct CopyKernel {
    device: Arc<Device>,
    kernels: BTreeMap<Variant, Kernel>,
}

impl CopyKernel {
    pub fn new(device: Arc<Device>) -> Self {
        Self {
            device,
            kernels: BTreeMap::new(),
        }
    }

    fn launch<'a>(
        &mut self,
        launch: &Launch,
        buffer: &impl Fn(u32) -> &'a Buffer,
        wants_event: bool,
    ) -> Result<Option<Event>> {
        let kernel = match self.kernels.entry(launch.variant) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(slot) => {
                let (source, options) = (include_str!("copy.cl"), launch.variant.options());
                let program = self.device.build("the copy kernel", source, &options)?;
                slot.insert(program.kernel("copy_boxes")?)
            }
        };
        let Variant {
            buffers,
            group_size,
            ..
        } = launch.variant;
        kernel.set_buffer(0, Some(&launch.descriptors))?;
        kernel.set_buffer(1, Some(&launch.tiles))?;
        for slot in 0..buffers {
            kernel.set_buffer(
                2 + slot,
                launch.memories.get(slot).map(|&index| buffer(index)),
            )?;
        }
        let (queue, size, group) = (
            &self.device.queue,
            [launch.groups * group_size, 1, 1],
            Some([group_size, 1, 1]),
        );
        match wants_event {
            true => queue.launch_with_event(kernel, size, group).map(Some),
            false => queue.launch(kernel, size, group).map(|()| None),
        }
    }
}

struct Launch {
    variant: Variant,
    memories: Vec<u32>,
    descriptors: Buffer,
    tiles: Buffer,
    groups: usize,
}

/// Copies with their tables on the device, ready to launch.
pub struct DeviceCopies {
    launches: Vec<Launch>,
}

impl DeviceCopies {
    pub(super) fn new(device: &Device, items: &[Item]) -> Result<Self> {
        let mut groups = grouped(&device.info, items);
        // Copies among few buffers come together, and so share a launch.
        let band = |memory: u32| memory as usize / (BUFFERS_PER_LAUNCH / 2);
        groups.sort_by_key(|mates| {
            let item = &mates[0];
            (
                band(item.from).max(band(item.to)),
                band(item.from).min(band(item.to)),
            )
        });
        let (mut launches, mut rest) = (Vec::new(), &groups[..]);
        while !rest.is_empty() {
            let (launch, taken) = Self::next_launch(device, rest)?;
            launches.push(launch);
            rest = &rest[taken..];
        }
        Ok(Self { launches })
    }

    /// One launch for as many of the first groups as its buffer parameters allow.
    fn next_launch(device: &Device, groups: &[RowMates]) -> Result<(Launch, usize)> {
        // A buffer on a host's array is aligned only as well as that array's elements.
        let widest_unit = match device.info.shares_host_memory {
            true => HOST_ALIGNMENT as i64,
            false => 16,
        };
        let (mut memories, mut descriptors) = (Vec::new(), Vec::new());
        for mates in groups {
            let slots = [mates[0].from, mates[0].to].map(|memory| {
                memories
                    .iter()
                    .position(|&known| known == memory)
                    .unwrap_or_else(|| {
                        memories.push(memory);
                        memories.len() - 1
                    }) as u32
            });
            if memories.len() > BUFFERS_PER_LAUNCH {
                break;
            }
            descriptors.push(Descriptor::new(mates, slots, widest_unit));
        }
        let variant = Variant::new(&device.info, memories.len(), &descriptors);
        let mut tiles = Vec::new();
        for (descriptor, index) in descriptors.iter().zip(0_u32..) {
            let firsts = (0..descriptor.units).step_by(variant.tile_units);
            tiles.extend(firsts.map(|first| [index, first]));
        }
        // Faces that share pages and cache lines then run together.
        tiles.sort_by_cached_key(|&[index, first]| descriptors[index as usize].place_of(first));
        let launch = Launch {
            variant,
            memories,
            descriptors: device.constants(&descriptors)?,
            tiles: device.constants(&tiles)?,
            groups: tiles.len(),
        };
        Ok((launch, descriptors.len()))
    }

    /// With `wants_event`, returns one for the end of the copies unless there are none.
    pub(super) fn enqueue<'a>(
        &self,
        kernel: &mut CopyKernel,
        buffer: impl Fn(u32) -> &'a Buffer,
        wants_event: bool,
    ) -> Result<Option<Event>> {
        let mut launches = self.launches.iter().zip(1..);
        launches.try_fold(None, |_, (launch, count)| {
            kernel.launch(launch, &buffer, wants_event && count == self.launches.len())
        })
    }
}
