//! Distributes a whole mesh from one rank to the blocks that own its points, and gathers it.

use super::Field;
use crate::Result;
use crate::comm::Comm;
use crate::error::ensure;
use crate::geometry::{BoxCopy, Layout, Neighbourhood, Region};
use crate::host::{HostMemory, Key};
use crate::runtime::Runtime;
use crate::runtime::relay::{self, Lane, Relay, UnderWay};
use crate::store::{Access, Intent, Side, Store};
use crate::transfer::{Batch, Memory};
use std::array::from_fn;

/// One variable on one level, as a single array without ghosts on the rank `root`.
pub struct GlobalArray<'a> {
    pub field: Field,
    pub level: u32,
    pub neighbourhood: &'a Neighbourhood,
    pub root: u32,
    /// Needed on `root` alone.
    pub memory: HostMemory,
}

/// Some points that one block owns.
struct Share {
    key: Key,
    in_array: Region,
    in_mesh: Region,
}

/// Collective. `global` is the outcome of this rank's own checks.
pub fn distribute(runtime: &mut Runtime, global: Result<GlobalArray>) -> Result<()> {
    Relocation::new(runtime, global, Intent::Write)?.run()
}

/// Collective. Points that no block owns keep their values.
pub fn gather(runtime: &mut Runtime, global: Result<GlobalArray>) -> Result<()> {
    Relocation::new(runtime, global, Intent::Read)?.run()
}

impl GlobalArray<'_> {
    fn layout(&self) -> Result<Layout> {
        let (domain, field) = (self.neighbourhood.domain(), &self.field);
        field.packed(
            &domain
                .mesh_region(field.centring)
                .with_components(field.components),
        )
    }

    /// In the mesh, a vertex that a block owns across a periodic wrap comes first.
    fn shares(&self) -> Result<Vec<Share>> {
        let (domain, extent) = (self.neighbourhood.domain(), self.layout()?.extent());
        let mut shares = Vec::new();
        for (block, (id, cells)) in self.neighbourhood.own_blocks().enumerate() {
            for points in self.neighbourhood.owned_points(id, self.field.centring)? {
                let in_array = points.with_components(self.field.components);
                let global =
                    in_array.shifted(from_fn(|axis| cells.lo[axis] - domain.ghost[axis][0]));
                for wraps in Region::of_extent([2, 2, 2, 1]).points() {
                    let period: [i64; 3] = from_fn(|axis| wraps[axis] * extent[axis]);
                    let part = global.intersection(&Region::of_extent(extent).shifted(period));
                    if !part.is_empty() {
                        let (key, in_mesh) = (
                            self.field.key(self.level, block as u32),
                            part.shifted(period.map(|n| -n)),
                        );
                        shares.push(Share {
                            key,
                            in_array: domain.in_array(&cells, part),
                            in_mesh,
                        });
                    }
                }
            }
        }
        Ok(shares)
    }
}

impl Share {
    /// Cuts it into pieces of at most `most` points, across the last of the axes first.
    fn cut(self, most: u64, axes: &[usize], pieces: &mut Vec<Self>) {
        let volume = self.in_mesh.volume();
        let Some((&axis, faster)) = axes.split_last().filter(|_| volume > most) else {
            return pieces.push(self);
        };
        let count = self.in_mesh.extent()[axis];
        let step = (most / (volume / count as u64)).max(1) as i64;
        for first in (0..count).step_by(step as usize) {
            let [in_array, in_mesh] = [self.in_array, self.in_mesh].map(|whole| {
                let start = whole.lo[axis];
                whole.with_axis(axis, start + first, start + count.min(first + step))
            });
            let piece = Self {
                key: self.key,
                in_array,
                in_mesh,
            };
            piece.cut(most, faster, pieces);
        }
    }
}

/// A share's number, and its layout and offset in a chunk or in the mesh.
type Place = (usize, Layout, i64);

struct Relocation<'a> {
    comm: &'a Comm,
    store: &'a mut Store,
    global: GlobalArray<'a>,
    shares: Vec<Share>,
    accesses: Vec<Access>,
    side: Side,
    is_gather: bool,
    relay: &'a Relay,
    /// No share of a rank other than the root is larger.
    chunk_bytes: usize,
}

impl<'a> Relocation<'a> {
    /// Does all that can fail on one rank alone before any message is sent.
    fn new(
        runtime: &'a mut Runtime,
        global: Result<GlobalArray<'a>>,
        intent: Intent,
    ) -> Result<Self> {
        let (comm, store, is_gather) = (&runtime.comm, &mut runtime.store, intent.reads());
        let global = comm.agree(global)?;
        let (
            GlobalArray {
                field, level, root, ..
            },
            call,
        ) = (&global, if is_gather { "gather" } else { "distribute" });
        comm.require_same(
            "the mesh",
            &format!("the call {call}\n{field}\nlevel {level}\nthe root {root}"),
        )?;
        ensure!(
            *root < comm.size(),
            Invalid,
            "the root is rank {root}, but there are {} ranks",
            comm.size()
        );
        store.counters.set_cause(call);
        let (mut shares, accesses, side) = comm.agree((|| {
            let (needed, given) = (global.layout()?.span(), global.memory.size() as u64);
            ensure!(
                comm.rank() != *root || given >= needed,
                Invalid,
                "the mesh of {:?} has {needed} bytes, but the root's array has {given}",
                field.name
            );
            let shares = global.shares()?;
            let accesses: Vec<_> = shares
                .iter()
                .map(|share| Access {
                    key: share.key,
                    regions: share.in_array.into(),
                    intent,
                })
                .collect();
            let side = if shares.iter().any(|share| store.view(share.key).is_ok()) {
                Side::Device
            } else {
                Side::Host
            };
            store.provide(side, &accesses)?;
            // After this the root's packing cannot fail, and so leave a peer half filled.
            store.engine.wait_for_started()?;
            Ok((shares, accesses, side))
        })())?;
        let (is_root, element) = (comm.rank() == *root, field.element.size());
        let points: u64 = shares.iter().map(|share| share.in_mesh.volume()).sum();
        let travelling = if is_root { 0 } else { points as usize };
        let [largest] = comm.max([travelling])?;
        let most = relay::chunk_elements(largest, element);
        let (relay, transport) = (&mut runtime.relay, runtime.settings.exchange_transport);
        let chunk_bytes = most * element;
        relay.reserve([comm, &runtime.node], &store.device, transport, chunk_bytes)?;
        if !is_root {
            for share in std::mem::take(&mut shares) {
                share.cut(most as u64, &field.order.axes(), &mut shares);
            }
        }
        Ok(Self {
            comm,
            store,
            global,
            shares,
            accesses,
            side,
            is_gather,
            relay,
            chunk_bytes,
        })
    }

    fn run(mut self) -> Result<()> {
        let outcome = if self.comm.rank() == self.global.root {
            self.serve()
        } else {
            self.take_part()
        };
        self.comm.agree(outcome.and_then(|()| {
            if self.side == Side::Device {
                // An unpacking or an unmap may be left, and the caller may use another queue.
                self.store.device.queue.finish()?;
            }
            self.store.mark_written(self.side, &self.accesses)
        }))
    }

    /// The root moves its own shares while the peers fill their first chunks, or empty their last.
    fn serve(&mut self) -> Result<()> {
        let (comm, root, layout) = (self.comm, self.global.root, self.global.layout()?);
        let mesh = Memory::Host {
            memory: self.global.memory,
            pinned: false,
        };
        let copy_own = |this: &mut Self| {
            let places = this.shares.iter().enumerate();
            let places = places.map(|(n, share)| (n, layout, layout.offset_of(share.in_mesh.lo)));
            this.copy_shares(&mesh, &places.collect::<Vec<_>>())
        };
        let mut copied = if self.is_gather {
            copy_own(self)
        } else {
            Ok(())
        };
        let mut under_way = UnderWay::default();
        for peer in (0..comm.size()).filter(|&peer| peer != root) {
            let boxes: Vec<[[i64; 4]; 2]> =
                bytemuck::pod_collect_to_vec(&comm.receive_bytes(peer)?);
            let regions: Vec<_> = boxes.iter().map(|&[lo, hi]| Region::new(lo, hi)).collect();
            under_way.wait()?;
            let lane = self.relay.lane(comm, peer, peer);
            let packed;
            (under_way, packed) = self.stream(&lane, &regions, |this, chunk, places| {
                let mut batch = Batch::default();
                for (n, packed, offset) in places {
                    let copy = BoxCopy::new(&layout, &regions[*n], packed, [0; 4]);
                    this.push_outwards(&mut batch, &mesh, chunk, copy.shifted(0, *offset));
                }
                this.store.engine.run(&batch)
            })?;
            copied = copied.and(packed);
        }
        if !self.is_gather {
            copied = copied.and_then(|()| copy_own(self));
        }
        under_way.wait().and(copied)
    }

    fn take_part(&mut self) -> Result<()> {
        let (comm, root) = (self.comm, self.global.root);
        let regions: Vec<_> = self.shares.iter().map(|share| share.in_mesh).collect();
        let boxes: Vec<_> = regions.iter().map(|each| [each.lo, each.hi]).collect();
        comm.send_bytes(root, bytemuck::cast_slice(&boxes))?;
        let lane = self.relay.lane(comm, root, comm.rank());
        let (under_way, copied) = self.stream(&lane, &regions, Self::copy_shares)?;
        under_way.wait().and(copied)
    }

    /// Sends or receives one rank's shares, with `copy` to fill or empty each chunk. After its
    /// first failure, which is returned, the chunks still travel, empty, so that the peer does not wait.
    fn stream(
        &mut self,
        lane: &Lane,
        regions: &[Region],
        copy: impl Fn(&mut Self, &Memory, &[Place]) -> Result<()>,
    ) -> Result<(UnderWay, Result<()>)> {
        let (mut sizes, mut chunks) = (Vec::new(), Vec::<Vec<Place>>::new());
        for (n, region) in regions.iter().enumerate() {
            let layout = self.global.field.packed(region)?;
            let bytes = layout.span() as usize;
            match (sizes.last_mut(), chunks.last_mut()) {
                (Some(size), Some(places)) if *size + bytes <= self.chunk_bytes => {
                    places.push((n, layout, *size as i64));
                    *size += bytes;
                }
                _ => {
                    chunks.push(vec![(n, layout, 0)]);
                    sizes.push(bytes);
                }
            }
        }
        let is_sender = self.is_gather != (self.comm.rank() == self.global.root);
        let mut copied = Ok(());
        let mut work = |chunk: usize, memory: &Memory| {
            if copied.is_ok() {
                copied = copy(self, memory, &chunks[chunk]);
            }
            copied.is_ok()
        };
        let under_way = match is_sender {
            true => lane.send(&sizes, work)?,
            false => {
                lane.receive(&sizes, |chunk, memory| _ = work(chunk, memory))?;
                UnderWay::default()
            }
        };
        Ok((under_way, copied))
    }

    /// Copies between shares and their places in `outer`.
    fn copy_shares(&mut self, outer: &Memory, places: &[Place]) -> Result<()> {
        let mut batch = Batch::default();
        for (n, layout, offset) in places {
            let share = &self.shares[*n];
            let (array, start, array_layout) = self.store.locate(self.side, share.key)?;
            let copy = BoxCopy::new(
                layout,
                &Region::of_extent(share.in_array.extent()),
                &array_layout,
                share.in_array.lo,
            );
            self.push_outwards(&mut batch, outer, &array, copy.shifted(*offset, start));
            if self.side == Side::Device {
                let side = if self.is_gather {
                    Side::Host
                } else {
                    Side::Device
                };
                self.store
                    .counters
                    .add_traffic(&self.global.field.name, side.receiving(copy.bytes() as u64));
            }
        }
        self.store.engine.run(&batch)
    }

    /// Adds a copy that leads from the root towards the blocks, or for a gather its reverse.
    fn push_outwards(&self, batch: &mut Batch, nearer: &Memory, farther: &Memory, copy: BoxCopy) {
        if self.is_gather {
            batch.push(farther, nearer, copy.reversed());
        } else {
            batch.push(nearer, farther, copy);
        }
    }
}
