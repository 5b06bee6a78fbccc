//! Copies within the device: many boxes in one launch of `copy.cl`.

use super::batch::{Item, interleave};
use crate::Result;
use crate::device::{Buffer, Device, DeviceInfo, DeviceKind, Event, HOST_ALIGNMENT, Kernel};
use crate::geometry::{BoxCopy, End};
use bytemuck::NoUninit;
use std::sync::Arc;

/// The buffer parameters of `copy_boxes`.
const BUFFERS_PER_LAUNCH: usize = 16;
/// Keeps a copy's units below 2³¹, where the kernel's division by multiplication is exact.
const MAX_COPY_BYTES: i64 = 1 << 30;

#[derive(Clone, Copy)]
struct Tiling {
    group_size: usize,
    tile_units: u32,
    /// A buffer on a host's array is aligned only as well as that array's elements.
    widest_unit: i64,
}

impl Tiling {
    fn of(device: &DeviceInfo) -> Self {
        let widest_unit = if device.shares_host_memory {
            HOST_ALIGNMENT as i64
        } else {
            16
        };
        if device.kind == DeviceKind::Cpu {
            return Self {
                group_size: 1,
                tile_units: 8192,
                widest_unit,
            };
        }
        let group_size = device.max_group_size.min(128);
        Self {
            group_size,
            tile_units: 2 * group_size as u32,
            widest_unit,
        }
    }
}

/// As `Descriptor` in `copy.cl`.
#[derive(Clone, Copy, NoUninit)]
#[repr(C)]
struct Descriptor {
    offsets: [i64; 2],
    strides: [[i32; 4]; 2],
    counts: [u32; 4],
    multipliers: [u32; 4],
    shifts: [u32; 4],
    units: u32,
    unit_size: u32,
    buffers: [u32; 2],
}

impl Descriptor {
    fn new(copy: &BoxCopy, buffers: [u32; 2], widest_unit: i64) -> Self {
        let (offsets, strides) = (
            [copy.from.offset, copy.to.offset],
            [copy.from.strides, copy.to.strides],
        );
        let distances = offsets.iter().chain(strides.as_flattened());
        let unit_size = 1
            << distances
                .fold(copy.run | widest_unit, |bits, d| bits | d)
                .trailing_zeros();
        let [first, second, third, _] = copy.counts;
        let counts = [copy.run / unit_size, first, second, third].map(|count| count as u32);
        // Granlund and Montgomery: n / d = (mul_hi(n, m) + n) >> s, with s = ⌈log₂ d⌉.
        let shifts = counts.map(|count| count.next_power_of_two().ilog2());
        let multipliers = counts.map(|count| {
            let excess = u64::from(count.next_power_of_two() - count);
            ((excess << 32) / u64::from(count) + 1) as u32
        });
        let (units, unit_size) = ((copy.bytes() / unit_size) as u32, unit_size as u32);
        Self {
            offsets,
            strides: strides.map(|end| end.map(|stride| stride as i32)),
            counts,
            multipliers,
            shifts,
            units,
            unit_size,
            buffers,
        }
    }

    /// The buffer and offset of the run that holds `unit`.
    fn source_of(&self, unit: u32) -> (u32, i64) {
        let (mut rest, mut offset) = (unit / self.counts[0], self.offsets[0]);
        let counts = self.counts[1..].iter().chain([&u32::MAX]);
        for (count, stride) in counts.zip(self.strides[0]) {
            offset += i64::from(rest % count) * i64::from(stride);
            rest /= count;
        }
        (self.buffers[0], offset)
    }
}

/// Cuts a copy until the kernel's 32-bit counts and strides hold it.
fn describable_parts(copy: &BoxCopy, emit: &mut impl FnMut(BoxCopy)) {
    let is_long = |end: End, axis: usize| i32::try_from(end.strides[axis]).is_err();
    let is_unfit = |&axis: &usize| {
        copy.counts[axis] > 1 && (is_long(copy.from, axis) || is_long(copy.to, axis))
    };
    match (0..4).find(is_unfit) {
        None => copy.split(MAX_COPY_BYTES, emit),
        Some(axis) => {
            for step in 0..copy.counts[axis] {
                describable_parts(&copy.part(axis, step, 1), emit);
            }
        }
    }
}

/// The kernel, compiled at first need.
pub(super) struct CopyKernel {
    device: Arc<Device>,
    kernel: Option<Kernel>,
    /// The buffer parameters from this one on are known to be null.
    buffers_set: usize,
}

impl CopyKernel {
    pub fn new(device: Arc<Device>) -> Self {
        Self {
            device,
            kernel: None,
            buffers_set: BUFFERS_PER_LAUNCH,
        }
    }

    fn launch<'a>(
        &mut self,
        launch: &Launch,
        buffer: &impl Fn(u32) -> &'a Buffer,
        wants_event: bool,
    ) -> Result<Option<Event>> {
        let Tiling {
            group_size,
            tile_units,
            ..
        } = Tiling::of(&self.device.info);
        let kernel = match &mut self.kernel {
            Some(kernel) => kernel,
            slot => {
                let walk = if group_size == 1 { " -DROW_BY_ROW" } else { "" };
                let options = format!("-DGROUP_SIZE={group_size} -DTILE_UNITS={tile_units}u{walk}");
                let program =
                    self.device
                        .build("the copy kernel", include_str!("copy.cl"), &options)?;
                slot.insert(program.kernel("copy_boxes")?)
            }
        };
        kernel.set_buffer(0, Some(&launch.descriptors))?;
        kernel.set_buffer(1, Some(&launch.tiles))?;
        let used = launch.memories.len().min(BUFFERS_PER_LAUNCH);
        self.buffers_set = self.buffers_set.max(used);
        for slot in 0..self.buffers_set {
            kernel.set_buffer(
                2 + slot,
                launch.memories.get(slot).map(|&index| buffer(index)),
            )?;
        }
        self.buffers_set = used;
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
        let mut items = interleave(items);
        // Copies among few buffers come together, and so share a launch.
        let band = |memory: u32| memory as usize / (BUFFERS_PER_LAUNCH / 2);
        items.sort_by_key(|item| {
            (
                band(item.from).max(band(item.to)),
                band(item.from).min(band(item.to)),
            )
        });
        let (mut launches, mut rest) = (Vec::new(), &items[..]);
        while !rest.is_empty() {
            let (launch, taken) = Self::next_launch(device, rest)?;
            launches.push(launch);
            rest = &rest[taken..];
        }
        Ok(Self { launches })
    }

    /// One launch for as many of the first items as its buffer parameters allow.
    fn next_launch(device: &Device, items: &[Item]) -> Result<(Launch, usize)> {
        let tiling = Tiling::of(&device.info);
        let (mut memories, mut descriptors, mut tiles) = (Vec::new(), Vec::new(), Vec::new());
        let mut taken = 0;
        for item in items {
            let slots = [item.from, item.to].map(|memory| {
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
            describable_parts(&item.copy, &mut |copy| {
                let descriptor = Descriptor::new(&copy, slots, tiling.widest_unit);
                let firsts = (0..descriptor.units).step_by(tiling.tile_units as usize);
                tiles.extend(firsts.map(|first| [descriptors.len() as u32, first]));
                descriptors.push(descriptor);
            });
            taken += 1;
        }
        // Faces that share pages and cache lines then run together.
        tiles.sort_by_cached_key(|&[index, first]| descriptors[index as usize].source_of(first));
        let launch = Launch {
            memories,
            descriptors: device.constants(&descriptors)?,
            tiles: device.constants(&tiles)?,
            groups: tiles.len(),
        };
        Ok((launch, taken))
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::geometry::{ComponentOrder, Layout, Region};

    #[test]
    fn components_that_lie_gigabytes_apart_are_described_one_by_one() {
        let layout = Layout::dense(8, [1024, 1024, 512, 3], ComponentOrder::Last).unwrap();
        let mut parts = Vec::new();
        let column = BoxCopy::in_place(&layout, &Region::new([0; 4], [1, 2, 1, 3]));
        describable_parts(&column, &mut |part| {
            parts.push((part.from.offset, part.runs()))
        });
        assert_eq!(parts, [(0, 2), (4 << 30, 2), (8 << 30, 2)]);
    }
}
