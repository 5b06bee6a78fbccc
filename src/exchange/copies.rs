//! Runs a schedule's copies on the arrays, wherever they lie at the moment.

use super::Field;
use super::schedule::{Form, Piece, Schedule};
use crate::Result;
use crate::device::Buffer;
use crate::geometry::{BoxCopy, Layout};
use crate::kernel::Argument;
use crate::store::{Side, Store};
use crate::transfer::{Batch, DeviceCopies, Item, Memories, Memory};
use std::sync::PoisonError;

/// Cycling timelevels moves the arrays through this many places at most, in practice.
const REMEMBERED_PLACEMENTS: usize = 12;

#[derive(Clone, Copy)]
pub(super) enum Phase {
    Pack,
    Local,
    Unpack,
}

/// Where one array lies: which memory, how far in, and with what strides.
#[derive(Clone, Copy, PartialEq)]
struct Place {
    memory: u32,
    offset: i64,
    layout: Layout,
}

struct Placement {
    places: Vec<Place>,
    /// By phase, each planned at first need.
    on_device: [Option<DeviceCopies>; 3],
}

/// Plans for the placements seen lately, the current one last. They hold no buffer, so that an
/// array's storage can go while they stay.
#[derive(Default)]
pub(super) struct Copies {
    placements: Vec<Placement>,
    scratch: Vec<Place>,
}

/// The copies of one start or wait.
pub(super) struct Located<'a> {
    schedule: &'a Schedule,
    placement: &'a mut Placement,
    memories: Memories,
    side: Side,
}

impl Copies {
    /// Finds the arrays, which have been prepared on `side`.
    pub fn locate<'a>(
        &'a mut self,
        schedule: &'a Schedule,
        store: &Store,
        side: Side,
    ) -> Result<Located<'a>> {
        let mut memories = Memories::default();
        self.scratch.clear();
        for key in &schedule.keys {
            let (memory, offset, layout) = if side == Side::Device {
                let view = store.view(*key)?;
                (
                    memories.index_of_buffer(view.buffer),
                    view.offset as i64,
                    *view.layout,
                )
            } else {
                let (memory, offset, layout) = store.locate(side, *key)?;
                (memories.index_of(&memory), offset, layout)
            };
            self.scratch.push(Place {
                memory,
                offset,
                layout,
            });
        }
        let known = self
            .placements
            .iter()
            .rposition(|known| known.places == self.scratch);
        let placement = match known {
            Some(at) => self.placements.remove(at),
            None => Placement {
                places: self.scratch.clone(),
                on_device: Default::default(),
            },
        };
        if self.placements.len() == REMEMBERED_PLACEMENTS {
            self.placements.remove(0);
        }
        Ok(Located {
            schedule,
            placement: self.placements.push_mut(placement),
            memories,
            side,
        })
    }
}

impl Located<'_> {
    /// `tray` holds the messages that this phase writes or reads, if there are any.
    pub fn run(
        &mut self,
        phase: Phase,
        store: &mut Store,
        tray: Option<&Memory>,
        fields: &[Field],
    ) -> Result<()> {
        let pieces = match phase {
            Phase::Pack => &self.schedule.outgoing.pieces,
            Phase::Local => &self.schedule.looped_back,
            Phase::Unpack => &self.schedule.incoming.pieces,
        };
        let tray_index = self.memories.count();
        let memory = |index| {
            if index == tray_index {
                tray.expect("pieces have a tray")
            } else {
                self.memories.get(index)
            }
        };
        let places = &self.placement.places;
        let items = || items(phase, self.schedule, pieces, places, tray_index);
        if self.side == Side::Host {
            let mut batch = Batch::default();
            items()
                .iter()
                .for_each(|item| batch.push(memory(item.from), memory(item.to), item.copy));
            return store.engine.run(&batch);
        }
        let copies = match &mut self.placement.on_device[phase as usize] {
            Some(copies) => copies,
            slot => slot.insert(store.engine.plan(&items())?),
        };
        store
            .engine
            .launch(copies, |index| memory(index).buffer())?;
        if fields.iter().any(|field| field.packer.is_some()) {
            for piece in pieces {
                self.run_custom(phase, piece, store, memory(tray_index).buffer(), fields)?;
            }
        }
        Ok(())
    }

    fn run_custom(
        &self,
        phase: Phase,
        piece: &Piece,
        store: &Store,
        tray: &Buffer,
        fields: &[Field],
    ) -> Result<()> {
        let Form::Custom { field, direction } = piece.form else {
            return Ok(());
        };
        let packer = fields[field]
            .packer
            .as_ref()
            .expect("a custom piece has kernels");
        let kernel = if matches!(phase, Phase::Pack) {
            &packer.pack
        } else {
            &packer.unpack
        };
        let view = store.view(self.schedule.keys[piece.array as usize])?;
        let mut arguments = vec![
            view.into(),
            Argument::Memory {
                buffer: tray,
                offset: piece.offset as u64,
                element: crate::host::ElementType::Opaque(1),
            },
        ];
        let strides = view
            .layout
            .strides()
            .map(|stride| stride / view.layout.element_size());
        arguments.extend(
            strides
                .into_iter()
                .chain(direction.map(i64::from))
                .map(Argument::Integer),
        );
        let spatial = |point: [i64; 4]| std::array::from_fn(|axis| point[axis] as usize);
        let (first, size) = (spatial(piece.region.lo), spatial(piece.region.extent()));
        let mut kernel = kernel.lock().unwrap_or_else(PoisonError::into_inner);
        kernel.launch(&store.device.queue, &arguments, first, size, None)
    }
}

fn items(
    phase: Phase,
    schedule: &Schedule,
    pieces: &[Piece],
    places: &[Place],
    tray: u32,
) -> Vec<Item> {
    let dense = pieces.iter().filter_map(|piece| {
        let Form::Dense(packed) = &piece.form else {
            return None;
        };
        let Place {
            memory,
            offset,
            layout,
        } = &places[piece.array as usize];
        let copy = BoxCopy::new(layout, &piece.region, packed, [0; 4])
            .shifted(*offset, piece.offset as i64);
        Some(match phase {
            Phase::Pack => Item {
                from: *memory,
                to: tray,
                copy,
            },
            _ => Item {
                from: tray,
                to: *memory,
                copy: copy.reversed(),
            },
        })
    });
    let local = schedule
        .local
        .iter()
        .filter(|_| matches!(phase, Phase::Local))
        .map(|local| {
            let (from, to) = (&places[local.from as usize], &places[local.to as usize]);
            let copy = BoxCopy::new(&from.layout, &local.region, &to.layout, local.corner);
            Item {
                from: from.memory,
                to: to.memory,
                copy: copy.shifted(from.offset, to.offset),
            }
        });
    dense.chain(local).collect()
}
