//! One exchange: what it fills, and the schedule and memory made for the present blocks.

use super::copies::{Copies, Phase};
use super::flight::Flight;
use super::network::Network;
use super::route::{Journey, Routes};
use super::schedule::Schedule;
use super::{Decomposition, Field, Packer};
use crate::Result;
use crate::device::Event;
use crate::error::{ensure, error};
use crate::geometry::{Domain, Faces, Reach, Stencil};
use crate::runtime::Runtime;
use crate::store::{Side, Store};
use crate::trace::Traffic;
use std::fmt;
use std::time::Instant;

/// MPI promises tags up to 32,767. Each plan takes two, and the first two are for meshes.
const TAG_PAIRS: u64 = 16_383;
const CAUSE: &str = "ghost exchange";

#[derive(Clone)]
pub struct ExchangeSpec {
    pub level: u32,
    pub reach: Reach,
    /// `None` for all the ghosts that the arrays have.
    pub widths: Option<Faces<i64>>,
    /// Whose copy of the arrays is read and filled.
    pub side: Side,
    pub(super) fields: Vec<Field>,
}

impl ExchangeSpec {
    pub fn new(level: u32, reach: Reach, widths: Option<Faces<i64>>, side: Side) -> Self {
        Self {
            level,
            reach,
            widths,
            side,
            fields: Vec::new(),
        }
    }

    pub fn with_field(&self, field: Field) -> Result<Self> {
        field.check()?;
        let name = &field.name;
        ensure!(
            self.fields
                .iter()
                .all(|other| other.key(0, 0) != field.key(0, 0)),
            Invalid,
            "timelevel {} of {name:?} is in the exchange twice",
            field.timelevel
        );
        ensure!(
            field.packer.is_none() || self.side == Side::Device,
            Invalid,
            "{name:?} has pack kernels, which cannot run in an exchange on the host"
        );
        let mut spec = self.clone();
        spec.fields.push(field);
        Ok(spec)
    }

    pub fn stencil(&self, domain: &Domain) -> Stencil {
        Stencil {
            width: self.widths.unwrap_or(domain.ghost),
            reach: self.reach,
        }
    }
}

/// All that the ranks must agree on, a line each.
impl fmt::Display for ExchangeSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "level {}\nthe reach {:?}\nthe side {:?}",
            self.level, self.reach, self.side
        )?;
        match self.widths {
            Some(widths) => writeln!(f, "the widths {widths:?}")?,
            None => writeln!(f, "the full widths")?,
        }
        self.fields
            .iter()
            .try_for_each(|field| writeln!(f, "{field}"))
    }
}

pub(super) struct Plan {
    pub spec: ExchangeSpec,
    /// Its place in the order of creation, which is the same on every rank.
    pub number: u64,
    laid_out: Option<LaidOut>,
}

struct LaidOut {
    generation: u64,
    schedule: Schedule,
    copies: Copies,
    flight: Flight,
    /// A wait that has timed out may be repeated, but must not unpack twice.
    is_unpacked: bool,
}

impl Plan {
    pub fn new(spec: ExchangeSpec, number: u64) -> Self {
        Self {
            spec,
            number,
            laid_out: None,
        }
    }

    pub fn change(&mut self, spec: ExchangeSpec) {
        *self = Self::new(spec, self.number);
    }

    pub fn tag(&self) -> u16 {
        2 + 2 * (self.number % TAG_PAIRS) as u16
    }

    /// The same on every rank, since blocks and fields change on all at once.
    pub fn is_laid_out_for(&self, decomposition: &Decomposition) -> bool {
        let known = self.laid_out.as_ref().map(|laid_out| laid_out.generation);
        known == Some(decomposition.generation)
    }

    /// Collective.
    pub fn lay_out(
        &mut self,
        runtime: &mut Runtime,
        network: &Network,
        routes: &mut Routes,
        decomposition: &Decomposition,
    ) -> Result<()> {
        let Decomposition {
            neighbourhood,
            generation,
            ..
        } = decomposition;
        let comm = &runtime.comm;
        comm.require_same(
            "which exchange to start",
            &format!("number {} in order of creation", self.number),
        )?;
        self.laid_out = None;
        let schedule = comm.agree(Schedule::new(&self.spec, neighbourhood).and_then(
            |schedule| {
                self.check_registered(&schedule, &runtime.store)
                    .map(|()| schedule)
            },
        ))?;
        let journey = Journey {
            network,
            schedule: &schedule,
            side: self.spec.side,
            tag: self.tag(),
        };
        let flight = routes.open(runtime, &journey)?;
        self.laid_out = Some(LaidOut {
            generation: *generation,
            schedule,
            copies: Copies::default(),
            flight,
            is_unpacked: false,
        });
        Ok(())
    }

    fn check_registered(&self, schedule: &Schedule, store: &Store) -> Result<()> {
        let Some(key) = schedule.keys.iter().find(|key| !store.contains(**key)) else {
            return Ok(());
        };
        let field = self
            .spec
            .fields
            .iter()
            .find(|field| field.variable == key.variable);
        Err(error!(
            Invalid,
            "the exchange needs variable {:?}, which has no array for {key}",
            field.map_or("", |field| &field.name)
        ))
    }

    /// Even if packing fails the round begins, so that no neighbour is left waiting.
    pub fn start(&mut self, runtime: &mut Runtime) -> Result<()> {
        let laid_out = self.laid_out.as_mut().expect("laid out before it starts");
        let packing = laid_out.pack(&self.spec, &mut runtime.store);
        laid_out.flight.begin(packing);
        laid_out.is_unpacked = false;
        // A missing array is the likeliest cause, and here its name is known.
        self.outcome().or_else(|error| {
            let schedule = &self.laid_out.as_ref().expect("as above").schedule;
            self.check_registered(schedule, &runtime.store)
                .and(Err(error))
        })
    }

    /// Whether this rank's device has done its part in the round so far.
    pub fn outcome(&self) -> Result<()> {
        let failure = self.flight().and_then(|flight| flight.failure.clone());
        failure.map_or(Ok(()), Err)
    }

    /// `since` is when the caller began to wait.
    pub fn unpack(&mut self, store: &mut Store, since: Instant) -> Result<()> {
        self.outcome()?;
        let Some(LaidOut {
            schedule,
            copies,
            flight,
            is_unpacked: is_unpacked @ false,
            ..
        }) = &mut self.laid_out
        else {
            return Ok(());
        };
        if let Some(peer) = flight.failed_peer {
            return Err(error!(
                Invalid,
                "rank {peer} could not send its part of the exchange, so no ghosts were taken from other ranks; its own error says why"
            ));
        }
        let ExchangeSpec { side, fields, .. } = &self.spec;
        store.counters.set_cause(CAUSE);
        if let Some(inbox) = &flight.mailbox.inbox {
            store.prepare(*side, &schedule.at_wait)?;
            copies.locate(schedule, store, *side)?.run(
                Phase::Unpack,
                store,
                Some(&inbox.packed),
                fields,
            )?;
            store.device.queue.flush()?;
            store.mark_written(*side, &schedule.at_wait)?;
        }
        *is_unpacked = true;
        if *side == Side::Device && flight.has_messages() {
            let time = since.elapsed() / fields.len() as u32;
            for (field, &[to_host, to_device]) in fields.iter().zip(&schedule.traffic) {
                store.counters.add_traffic(
                    &field.name,
                    Traffic {
                        to_device,
                        to_host,
                        time,
                    },
                );
            }
        }
        Ok(())
    }

    fn flight(&self) -> Option<&Flight> {
        self.laid_out.as_ref().map(|laid_out| &laid_out.flight)
    }

    pub fn progress(&mut self, network: &Network) -> Result<()> {
        self.laid_out
            .as_mut()
            .map_or(Ok(()), |laid_out| laid_out.flight.progress(network))
    }

    pub fn wait_until_packed(&mut self) {
        if let Some(laid_out) = &mut self.laid_out {
            laid_out.flight.wait_until_packed();
        }
    }

    pub fn abandon(&mut self) {
        if let Some(laid_out) = &mut self.laid_out {
            laid_out.flight.mailbox.abandon();
        }
    }

    pub fn has_arrived(&self) -> bool {
        self.flight().is_none_or(Flight::has_arrived)
    }

    pub fn is_complete(&self) -> bool {
        self.flight().is_none_or(Flight::is_complete)
    }

    pub fn missing_peers(&self) -> Vec<u32> {
        self.flight().map_or(Vec::new(), Flight::missing_peers)
    }
}

impl LaidOut {
    /// Returns the event that the messages must wait for.
    fn pack(&mut self, spec: &ExchangeSpec, store: &mut Store) -> Result<Option<Event>> {
        let (schedule, side) = (&self.schedule, spec.side);
        store.counters.set_cause(CAUSE);
        let blocks = schedule.keys.len() / spec.fields.len().max(1);
        for (field, keys) in spec.fields.iter().zip(schedule.keys.chunks(blocks.max(1))) {
            if let Some(bytes) = field.packer.as_ref().map(Packer::alignment) {
                keys.iter().try_for_each(|key| store.align(*key, bytes))?;
            }
        }
        store.provide(side, &schedule.at_start)?;
        let mut copies = self.copies.locate(schedule, store, side)?;
        let outbox = self
            .flight
            .mailbox
            .outbox
            .as_ref()
            .map(|outbox| &outbox.packed);
        copies.run(Phase::Pack, store, outbox, &spec.fields)?;
        let is_awaited = side == Side::Device && self.flight.has_messages();
        let packing = is_awaited
            .then(|| store.device.queue.marker())
            .transpose()?;
        // After the marker, so that these copies run while the messages travel.
        copies.run(Phase::Local, store, outbox, &spec.fields)?;
        store.device.queue.flush()?;
        store.mark_written(side, &schedule.at_start)?;
        Ok(packing)
    }
}
