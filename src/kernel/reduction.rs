//! Minima, maxima and sums over boxes of arrays.
//!
//! A first pass reduces pieces, which depend on the boxes alone, and a second their results. So
//! the order of a sum does not depend on where the arrays lie.

use super::shape::GROUP_SIZE;
use super::table::Table;
use crate::Result;
use crate::device::{Buffer, Device, DeviceKind, HostAllocation, Kernel, Rect};
use crate::error::ensure;
use crate::geometry::{BoxCopy, Region};
use crate::host::{ElementType, Key};
use crate::store::{Access, Intent, Side, Store};
use rustc_hash::FxHashMap;
use std::collections::hash_map::Entry;
use std::time::Instant;

/// As many as `reduction.cl` has parameters for.
const BUFFERS_PER_LAUNCH: usize = 32;
const SMALLEST_PIECE: u64 = 8192;
/// Enough for one box to fill a GPU.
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
    kernels: FxHashMap<(Reduction, ElementType), (Kernel, usize)>,
    table: Table,
    /// The pieces' results, and after them the whole.
    results: Option<Buffer>,
    landing: Option<HostAllocation>,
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
        store.check_defined(&accesses)?;
        store.prepare(Side::Device, &accesses)?;
        let start = Instant::now();
        let result = self.reduce(&store.device, reduction, plan(store, boxes)?)?;
        store.counters.add_launch("Reduction", start.elapsed());
        // Devices differ in which NaN they give.
        Ok(if result.is_nan() { f64::NAN } else { result })
    }

    fn reduce(
        &mut self,
        device: &Device,
        reduction: Reduction,
        mut launches: Vec<Launch>,
    ) -> Result<f64> {
        const DOUBLE: u64 = size_of::<f64>() as u64;
        let count: u64 = launches
            .iter()
            .map(|launch| launch.pieces.len() as u64)
            .sum();
        let bytes = (count + 1) * DOUBLE;
        let kept = self.results.take().filter(|buffer| buffer.size() >= bytes);
        let results = self
            .results
            .insert(kept.map_or_else(|| device.allocate(bytes), Ok)?)
            .clone();
        let all = Piece::whole(
            &BoxCopy::contiguous(0, 0, (count * DOUBLE) as i64),
            DOUBLE as i64,
        );
        launches.push(Launch {
            element: ElementType::F64,
            buffers: vec![results.clone()],
            pieces: vec![Piece {
                result: count,
                ..all
            }],
        });

        let pieces: Vec<_> = launches
            .iter()
            .flat_map(|launch| &launch.pieces)
            .copied()
            .collect();
        let table = self
            .table
            .upload(device, bytemuck::cast_slice(&pieces))?
            .clone();
        let mut first_piece = 0;
        for Launch {
            element,
            buffers,
            pieces,
        } in &launches
        {
            let (kernel, group) = self.kernel(device, reduction, *element)?;
            kernel.set_buffer(0, Some(&table))?;
            kernel.set_value(1, &(first_piece as u64))?;
            kernel.set_value(2, &reduction.identity())?;
            kernel.set_buffer(3, Some(&results))?;
            for slot in 0..BUFFERS_PER_LAUNCH {
                kernel.set_buffer(4 + slot, buffers.get(slot))?;
            }
            device
                .queue
                .launch(kernel, [pieces.len() * *group, 1, 1], Some([*group, 1, 1]))?;
            first_piece += pieces.len();
        }

        let landing = self
            .landing
            .take()
            .map_or_else(|| HostAllocation::new(DOUBLE as usize), Ok)?;
        let landing = self.landing.insert(landing).memory();
        let last = Rect::contiguous((count * DOUBLE) as usize, 0, DOUBLE as usize);
        device.queue.read(&results, landing, &last)?.wait()?;
        Ok(bytemuck::pod_read_unaligned(&landing.to_vec()))
    }

    /// With the size of its groups.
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
        let group = match device.info.kind {
            DeviceKind::Cpu => CPU_GROUP_SIZE,
            _ => GROUP_SIZE,
        };
        let group = 1 << group.min(device.info.max_group_size).ilog2();
        let operation = ["MIN", "MAX", "MAX_ABS", "SUM"][reduction as usize];
        let options = format!(
            "-D{operation} -DELEMENT={} -DGROUP={group}",
            element.opencl_name()
        );
        let program = device.build("the reduction", include_str!("reduction.cl"), &options)?;
        Ok(slot.insert((program.kernel("reduce")?, group)))
    }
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
