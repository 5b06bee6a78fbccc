//! What one rank copies in an exchange, and where each box lies in its messages.

use super::field::PIECE_ALIGNMENT;
use super::{ExchangeSpec, Field, direction_index};
use crate::Result;
use crate::geometry::{
    Centring, Direction, ExchangePlan, Layout, Message, Move, Neighbourhood, Region, RegionSet,
};
use crate::host::Key;
use crate::store::{Access, Intent};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

/// Each message starts with this many bytes that say whether its sender could pack it. They
/// also keep the data on cache-line boundaries.
pub(super) const HEADER_BYTES: usize = 64;

/// A box of an array, and its place among the rank's outgoing or incoming messages.
pub(super) struct Piece {
    /// An index into [`Schedule::keys`].
    pub array: u32,
    pub region: Region,
    pub offset: usize,
    pub form: Form,
}

pub(super) enum Form {
    Dense(Layout),
    /// Whatever the kernels of this field make of it.
    Custom {
        field: usize,
        direction: Direction,
    },
}

pub(super) struct LocalCopy {
    pub from: u32,
    pub region: Region,
    pub to: u32,
    pub corner: [i64; 4],
}

/// One peer's message, header included.
pub(super) struct Parcel {
    pub peer: u32,
    pub offset: usize,
    pub bytes: usize,
}

/// All messages of one direction, end to end.
#[derive(Default)]
pub(super) struct Post {
    pub pieces: Vec<Piece>,
    pub parcels: Vec<Parcel>,
    pub bytes: usize,
}

#[derive(Default)]
pub(super) struct Schedule {
    /// By field, then by block.
    pub keys: Vec<Key>,
    pub local: Vec<LocalCopy>,
    pub outgoing: Post,
    pub incoming: Post,
    /// Custom pieces for this rank's own blocks, which pass through the end of `outgoing`.
    pub looped_back: Vec<Piece>,
    pub at_start: Vec<Access>,
    pub at_wait: Vec<Access>,
    /// For each field, the bytes sent and received.
    pub traffic: Vec<[u64; 2]>,
}

#[derive(Clone, Copy, PartialEq)]
enum Way {
    Out,
    In,
}

struct Builder<'a> {
    spec: &'a ExchangeSpec,
    /// The global id of each own block, ascending.
    blocks: Vec<usize>,
    schedule: Schedule,
    /// For each array: what is read, what is written at the start, and what at the wait.
    touched: Vec<[Vec<Region>; 3]>,
}

impl Schedule {
    pub fn new(spec: &ExchangeSpec, neighbourhood: &Neighbourhood) -> Result<Self> {
        let stencil = spec.stencil(neighbourhood.domain());
        let mut plans = BTreeMap::<Centring, ExchangePlan>::new();
        for field in &spec.fields {
            if let Entry::Vacant(entry) = plans.entry(field.centring) {
                entry.insert(ExchangePlan::new(neighbourhood, &stencil, field.centring)?);
            }
        }
        let plans: Vec<_> = spec
            .fields
            .iter()
            .map(|field| &plans[&field.centring])
            .collect();
        let mut builder = Builder::new(spec, neighbourhood);
        builder.add_messages(Way::Out, plans.iter().map(|plan| &plan.sends[..]))?;
        builder.add_messages(Way::In, plans.iter().map(|plan| &plan.receives[..]))?;
        for (field, plan) in plans.iter().enumerate() {
            plan.local
                .iter()
                .try_for_each(|step| builder.add_local(field, step))?;
        }
        Ok(builder.finish())
    }
}

impl<'a> Builder<'a> {
    fn new(spec: &'a ExchangeSpec, neighbourhood: &Neighbourhood) -> Self {
        let blocks: Vec<_> = neighbourhood.own_blocks().map(|(id, _)| id).collect();
        let count = blocks.len() as u32;
        let keys_of = |field: &'a Field| (0..count).map(|block| field.key(spec.level, block));
        let keys: Vec<_> = spec.fields.iter().flat_map(keys_of).collect();
        let (touched, traffic) = (
            vec![Default::default(); keys.len()],
            vec![[0; 2]; spec.fields.len()],
        );
        Self {
            spec,
            blocks,
            touched,
            schedule: Schedule {
                keys,
                traffic,
                ..Schedule::default()
            },
        }
    }

    /// Notes a use of all components, which keeps the store's sets of boxes small.
    fn touch(&mut self, field: usize, block: usize, region: &Region, phase: usize) -> u32 {
        let block = self
            .blocks
            .binary_search(&block)
            .expect("a plan names own blocks on its side");
        let array = field * self.blocks.len() + block;
        self.touched[array][phase].push(region.with_components(self.spec.fields[field].components));
        array as u32
    }

    fn post(&mut self, way: Way) -> &mut Post {
        match way {
            Way::Out => &mut self.schedule.outgoing,
            Way::In => &mut self.schedule.incoming,
        }
    }

    fn add_messages<'m>(
        &mut self,
        way: Way,
        by_field: impl Iterator<Item = &'m [Message]>,
    ) -> Result<()> {
        let mut by_peer = BTreeMap::<u32, Vec<(usize, &[Move])>>::new();
        for (field, messages) in by_field.enumerate() {
            for Message { peer, moves } in messages {
                by_peer.entry(*peer).or_default().push((field, moves));
            }
        }
        for (peer, contents) in by_peer {
            let offset = self.post(way).bytes;
            self.post(way).bytes += HEADER_BYTES;
            for (field, moves) in contents {
                for step in moves {
                    self.schedule.traffic[field][way as usize] +=
                        self.add_pieces(way, field, step)?;
                }
            }
            let post = self.post(way);
            post.bytes = post.bytes.next_multiple_of(HEADER_BYTES);
            post.parcels.push(Parcel {
                peer,
                offset,
                bytes: post.bytes - offset,
            });
        }
        Ok(())
    }

    /// Returns the bytes added.
    fn add_pieces(&mut self, way: Way, index: usize, step: &Move) -> Result<u64> {
        let field = &self.spec.fields[index];
        let (region, array) = match way {
            Way::Out => (
                step.from_region,
                self.touch(index, step.from, &step.from_region, 0),
            ),
            Way::In => (
                step.to_region,
                self.touch(index, step.to, &step.to_region, 2),
            ),
        };
        let (post, direction, mut added) = (self.post(way), step.direction, 0);
        for region in field.parts(region, direction) {
            let (form, bytes) = match &field.packer {
                None => field
                    .packed(&region)
                    .map(|layout| (Form::Dense(layout), layout.span()))?,
                Some(packer) => {
                    let per_point = u64::from(packer.bytes_per_point[direction_index(direction)]);
                    (
                        Form::Custom {
                            field: index,
                            direction,
                        },
                        step.to_region.volume() * per_point,
                    )
                }
            };
            if bytes > 0 {
                post.pieces.push(Piece {
                    array,
                    region,
                    offset: post.bytes,
                    form,
                });
                post.bytes += (bytes as usize).next_multiple_of(PIECE_ALIGNMENT);
                added += bytes;
            }
        }
        Ok(added)
    }

    fn add_local(&mut self, index: usize, step: &Move) -> Result<()> {
        let (field, direction) = (&self.spec.fields[index], step.direction);
        let to = self.touch(index, step.to, &step.to_region, 1);
        if field.packer.is_some() {
            let offset = self.schedule.outgoing.bytes;
            if self.add_pieces(Way::Out, index, step)? > 0 {
                let form = Form::Custom {
                    field: index,
                    direction,
                };
                self.schedule.looped_back.push(Piece {
                    array: to,
                    region: step.to_region,
                    offset,
                    form,
                });
            }
            return Ok(());
        }
        let from = self.touch(index, step.from, &step.from_region, 0);
        let pairs = field
            .parts(step.from_region, direction)
            .zip(field.parts(step.to_region, direction));
        self.schedule
            .local
            .extend(pairs.map(|(region, target)| LocalCopy {
                from,
                region,
                to,
                corner: target.lo,
            }));
        Ok(())
    }

    fn finish(mut self) -> Schedule {
        let Schedule {
            keys,
            at_start,
            at_wait,
            ..
        } = &mut self.schedule;
        // Most arrays have the same boxes, and then share one set.
        let mut sets = FxHashMap::<Vec<Region>, RegionSet>::default();
        for (array, touched) in self.touched.into_iter().enumerate() {
            let [read, written_first, written_last] = touched.map(|boxes| {
                let known = sets.entry(boxes);
                known
                    .or_insert_with_key(|boxes| boxes.iter().copied().collect())
                    .clone()
            });
            let is_partial = self.spec.fields[array / self.blocks.len()].is_partial();
            let write = if is_partial {
                Intent::Update
            } else {
                Intent::Write
            };
            let access = |regions, intent| Access {
                key: keys[array],
                regions,
                intent,
            };
            // Every array is named at both times, so that each has a place when it is looked up.
            at_start.extend([access(read, Intent::Read), access(written_first, write)]);
            at_wait.push(access(written_last, write));
        }
        self.schedule
    }
}
