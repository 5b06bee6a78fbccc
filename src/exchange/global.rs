//! Distributes a whole mesh from one rank to the blocks that own its points, and gathers it.

use super::Field;
use crate::Result;
use crate::comm::Comm;
use crate::device::HostAllocation;
use crate::error::ensure;
use crate::geometry::{BoxCopy, Layout, Neighbourhood, Region};
use crate::host::{HostMemory, Key};
use crate::runtime::Runtime;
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

struct Relocation<'a> {
    comm: &'a Comm,
    store: &'a mut Store,
    global: GlobalArray<'a>,
    shares: Vec<Share>,
    accesses: Vec<Access>,
    side: Side,
    is_gather: bool,
    /// One rank's shares, end to end.
    bundle: HostAllocation,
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
        let (shares, accesses, side) = comm.agree((|| {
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
            store.check_defined(&accesses)?;
            store.prepare(side, &accesses)?;
            Ok((shares, accesses, side))
        })())?;
        let points: u64 = shares.iter().map(|share| share.in_mesh.volume()).sum();
        let own = if comm.rank() == *root {
            0
        } else {
            points as i64 * field.element.size() as i64
        };
        let [largest] = comm.min([-own])?.map(i64::abs);
        let bundle =
            comm.agree(HostAllocation::new(
                if comm.rank() == *root { largest } else { own } as usize,
            ))?;
        Ok(Self {
            comm,
            store,
            global,
            shares,
            accesses,
            side,
            is_gather,
            bundle,
        })
    }

    fn run(mut self) -> Result<()> {
        let outcome = if self.comm.rank() == self.global.root {
            self.serve()
        } else {
            self.take_part()
        };
        self.comm
            .agree(outcome.and_then(|()| self.store.mark_written(self.side, &self.accesses)))
    }

    fn serve(&mut self) -> Result<()> {
        let (mesh, layout) = (
            Memory::Host {
                memory: self.global.memory,
                pinned: false,
            },
            self.global.layout()?,
        );
        for peer in (0..self.comm.size()).filter(|&peer| peer != self.global.root) {
            let boxes: Vec<[[i64; 4]; 2]> =
                bytemuck::pod_collect_to_vec(&self.comm.receive_bytes(peer)?);
            let regions: Vec<_> = boxes.iter().map(|&[lo, hi]| Region::new(lo, hi)).collect();
            let (places, bundle) = self.bundled(regions.iter())?;
            let mut batch = Batch::default();
            for (region, (packed, offset)) in regions.iter().zip(places) {
                let copy = BoxCopy::new(&layout, region, &packed, [0; 4]).shifted(0, offset);
                self.push_outwards(
                    &mut batch,
                    &mesh,
                    &Memory::Host {
                        memory: bundle,
                        pinned: false,
                    },
                    copy,
                );
            }
            if self.is_gather {
                self.comm.receive(peer, bundle)?;
                self.store.engine.run(&batch)?;
            } else {
                self.store.engine.run(&batch)?;
                self.comm.send(peer, bundle)?;
            }
        }
        let places: Vec<_> = self
            .shares
            .iter()
            .map(|share| (layout, layout.offset_of(share.in_mesh.lo)))
            .collect();
        self.copy_shares(&mesh, &places)
    }

    fn take_part(&mut self) -> Result<()> {
        let boxes: Vec<_> = self
            .shares
            .iter()
            .map(|share| [share.in_mesh.lo, share.in_mesh.hi])
            .collect();
        self.comm
            .send_bytes(self.global.root, bytemuck::cast_slice(&boxes))?;
        let (places, bundle) = self.bundled(self.shares.iter().map(|share| &share.in_mesh))?;
        if !self.is_gather {
            self.comm.receive(self.global.root, bundle)?;
        }
        let copied = self.copy_shares(
            &Memory::Host {
                memory: bundle,
                pinned: false,
            },
            &places,
        );
        if self.is_gather {
            self.comm.send(self.global.root, bundle)?;
        }
        copied
    }

    /// The layout and offset of each region in the bundle, and the part of it that they fill.
    fn bundled<'r>(
        &self,
        regions: impl Iterator<Item = &'r Region>,
    ) -> Result<(Vec<(Layout, i64)>, HostMemory)> {
        let (mut places, mut end) = (Vec::new(), 0);
        for region in regions {
            let layout = self.global.field.packed(region)?;
            places.push((layout, end as i64));
            end += layout.span() as usize;
        }
        Ok((places, self.bundle.memory().part(0, end)))
    }

    /// Copies between each share and its place in `outer`.
    fn copy_shares(&mut self, outer: &Memory, places: &[(Layout, i64)]) -> Result<()> {
        let mut batch = Batch::default();
        for (share, (layout, offset)) in self.shares.iter().zip(places) {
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
