//! Minima, maxima and sums over boxes of arrays.
//!
//! The device reduces pieces, which depend on the boxes alone, and the host their results. So
//! the order of a sum does not depend on where the arrays lie.

use super::shape::GROUP_SIZE;
use super::table::Table;
use crate::Result;
use crate::device::{Buffer, Device, DeviceKind, Kernel, Rect};
use crate::error::ensure;
use crate::geometry::{BoxCopy, Region};
use crate::host::{ElementType, Key};
use crate::store::{Access, Intent, Side, Store};
use crate::transfer::Staging;
use rustc_hash::FxHashMap;
use std::collections::hash_map::Entry;
use std::time::Instant;

/// As many as `reduction.cl` has parameters for.
const BUFFERS_PER_LAUNCH: usize = 32;
const SMALLEST_PIECE: u64 = 8192;
/// Enough for one box to fill a GPU, and to keep a piece of any array that fits a device below
/// the 2³⁰ points that the kernel can count.
const MOST_PIECES_OF_A_BOX: u64 = 2048;
/// A CPU runs a group's work-items in turn, each through the whole piece.
const CPU_GROUP_SIZE: usize = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reduction {
    Min,
    Max,
    MaxAbs,
    Sum,
}

impl Reduction {
    /// The result for no points.
    pub fn identity(self) -> f64 {
        match self {
            Self::Min => f64::INFINITY,
            Self::Max => f64::NEG_INFINITY,
            Self::MaxAbs | Self::Sum => 0.0,
        }
    }

    /// Merges two results. A NaN in either gives NaN, and -0 is less than +0.
    pub fn combine(self, a: f64, b: f64) -> f64 {
        match self {
            _ if a.is_nan() || b.is_nan() => f64::NAN,
            Self::Sum => a + b,
            Self::Min => std::cmp::min_by(a, b, f64::total_cmp),
            Self::Max => std::cmp::max_by(a, b, f64::total_cmp),
            Self::MaxAbs => a.abs().max(b.abs()),
        }
    }

    /// Merges results as a work-group would: in `lanes` running ones, and those as a tree. A sum
    /// then rounds less than in one chain, and the processor works on several lanes at once.
    fn combine_all(self, mut values: Vec<f64>, mut lanes: usize) -> f64 {
        while values.len() > 1 {
            if let Some((running, rest)) = values.split_at_mut_checked(lanes) {
                for row in rest.chunks(lanes) {
                    for (lane, value) in running.iter_mut().zip(row) {
                        *lane = self.combine(*lane, *value);
                    }
                }
            }
            values.truncate(lanes);
            lanes /= 2;
        }
        values.pop().unwrap_or(self.identity())
    }
}

/// As in `reduction.cl`.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Piece {
    buffer: u64,
    result: u64,
    offset: i64,
    first: u64,
    end: u64,
    counts: [i64; 3],
    strides: [i64; 4],
}

impl Piece {
    fn whole(rows: &BoxCopy, element_size: i64) -> Self {
        let ([a, b, c, _], pitch) = (rows.counts, rows.from.strides);
        let (counts, strides) = match rows.run / element_size {
            1 => ([a, b, c], pitch),
            run => ([run, a, b], [element_size, pitch[0], pitch[1], pitch[2]]),
        };
        let (offset, end) = (rows.from.offset, (rows.bytes() / element_size) as u64);
        Self {
            buffer: 0,
            result: 0,
            offset,
            first: 0,
            end,
            counts,
            strides,
        }
    }
}

struct Launch {
    element: ElementType,
    buffers: Vec<Buffer>,
    pieces: Vec<Piece>,
}

/// Serves one store.
#[derive(Default)]
pub struct Reducer {
    /// Each with the number of its buffer parameters that may not be null.
    kernels: FxHashMap<(Reduction, ElementType), (Kernel, usize)>,
    table: Table,
    /// A number for each piece.
    results: Option<Staging>,
}

impl Reducer {
    /// Reduces the points of all boxes on the device, in double precision, and waits.
    pub fn run(
        &mut self,
        store: &mut Store,
        reduction: Reduction,
        boxes: &[(Key, Region)],
    ) -> Result<f64> {
        let accesses = reads(store, boxes)?;
        if accesses.is_empty() {
            return Ok(reduction.identity());
        }
        store.provide(Side::Device, &accesses)?;
        let start = Instant::now();
        let result = self.reduce(&store.device, reduction, &plan(store, boxes)?)?;
        store.counters.add_launch("Reduction", start.elapsed());
        // Devices differ in which NaN they give.
        Ok(if result.is_nan() { f64::NAN } else { result })
    }

    fn reduce(
        &mut self,
        device: &Device,
        reduction: Reduction,
        launches: &[Launch],
    ) -> Result<f64> {
        let pieces: Vec<_> = launches
            .iter()
            .flat_map(|launch| &launch.pieces)
            .copied()
            .collect();
        let bytes = pieces.len() * size_of::<f64>();
        let results = self.results(device, bytes)?;
        let (is_zero_copy, on_host) = (results.is_zero_copy, results.host().part(0, bytes));
        let results = results.buffer.clone();
        let table = self
            .table
            .upload(device, bytemuck::cast_slice(&pieces))?
            .clone();
        let (group, mut first_piece) = (group_size(device), 0);
        for Launch {
            element,
            buffers,
            pieces,
        } in launches
        {
            let (kernel, slots_in_use) = self.kernel(device, reduction, *element)?;
            kernel.set_buffer(0, Some(&table))?;
            kernel.set_value(1, &(first_piece as u64))?;
            kernel.set_value(2, &reduction.identity())?;
            kernel.set_buffer(3, Some(&results))?;
            *slots_in_use = buffers.len().max(*slots_in_use);
            for slot in 0..*slots_in_use {
                kernel.set_buffer(4 + slot, buffers.get(slot))?;
            }
            *slots_in_use = buffers.len();
            device
                .queue
                .launch(kernel, [pieces.len() * group, 1, 1], Some([group, 1, 1]))?;
            first_piece += pieces.len();
        }
        if !is_zero_copy {
            let all = Rect::contiguous(0, 0, bytes);
            device.queue.read(&results, on_host, &all)?;
        }
        device.queue.finish()?;
        let values = bytemuck::pod_collect_to_vec(&on_host.to_vec());
        Ok(reduction.combine_all(values, group))
    }

    /// Where possible the kernel writes straight to the host, which saves a command.
    fn results(&mut self, device: &Device, bytes: usize) -> Result<&Staging> {
        let results = match self.results.take() {
            Some(kept) if kept.host().size() >= bytes => kept,
            _ => Staging::preferring_zero_copy(device, bytes.next_power_of_two())?,
        };
        Ok(self.results.insert(results))
    }

    fn kernel(
        &mut self,
        device: &Device,
        reduction: Reduction,
        element: ElementType,
    ) -> Result<&mut (Kernel, usize)> {
        let slot = match self.kernels.entry((reduction, element)) {
            Entry::Occupied(known) => return Ok(known.into_mut()),
            Entry::Vacant(slot) => slot,
        };
        let operation = ["MIN", "MAX", "MAX_ABS", "SUM"][reduction as usize];
        let options = format!(
            "-D{operation} -DELEMENT={} -DGROUP={}",
            element.opencl_name(),
            group_size(device)
        );
        let program = device.build("the reduction", include_str!("reduction.cl"), &options)?;
        Ok(slot.insert((program.kernel("reduce")?, BUFFERS_PER_LAUNCH)))
    }
}

fn group_size(device: &Device) -> usize {
    let group = match device.info.kind {
        DeviceKind::Cpu => CPU_GROUP_SIZE,
        _ => GROUP_SIZE,
    };
    1 << group.min(device.info.max_group_size).ilog2()
}

fn reads(store: &Store, boxes: &[(Key, Region)]) -> Result<Vec<Access>> {
    let mut accesses = Vec::with_capacity(boxes.len());
    for &(key, region) in boxes {
        let array = store.bound(key)?;
        array
            .layout
            .check(&region)
            .map_err(|error| error.context(store.describe(key)))?;
        ensure!(
            !matches!(array.element, ElementType::Opaque(_)),
            Invalid,
            "{} does not hold numbers, so it cannot be reduced",
            store.describe(key)
        );
        if !region.is_empty() {
            accesses.push(Access {
                key,
                regions: region.into(),
                intent: Intent::Read,
            });
        }
    }
    store.device.info.require_doubles("a reduction")?;
    Ok(accesses)
}

/// Cuts the boxes into pieces, and deals those to as few launches as their buffers allow.
fn plan(store: &Store, boxes: &[(Key, Region)]) -> Result<Vec<Launch>> {
    let mut launches: Vec<Launch> = Vec::new();
    let mut homes = FxHashMap::default();
    let mut results = 0..;
    for (key, region) in boxes.iter().filter(|each| !each.1.is_empty()) {
        let view = store.view(*key)?;
        let element = view.element;
        let (launch, slot) = *homes
            .entry((view.buffer.get(), element))
            .or_insert_with(|| {
                let last = launches
                    .iter()
                    .rposition(|launch| launch.element == element);
                let open = last.filter(|&at| launches[at].buffers.len() < BUFFERS_PER_LAUNCH);
                let at = open.unwrap_or_else(|| {
                    launches.push(Launch {
                        element,
                        buffers: Vec::new(),
                        pieces: Vec::new(),
                    });
                    launches.len() - 1
                });
                launches[at].buffers.push(view.buffer.clone());
                (at, launches[at].buffers.len() as u64 - 1)
            });
        let rows = BoxCopy::in_place(view.layout, region).shifted(view.offset as i64, 0);
        let whole = Piece::whole(&rows, element.size() as i64);
        let length = whole
            .end
            .div_ceil(MOST_PIECES_OF_A_BOX)
            .next_multiple_of(SMALLEST_PIECE);
        let firsts = (0..whole.end).step_by(length as usize).zip(&mut results);
        launches[launch]
            .pieces
            .extend(firsts.map(|(first, result)| Piece {
                buffer: slot,
                result,
                first,
                end: whole.end.min(first + length),
                ..whole
            }));
    }
    Ok(launches)
}
