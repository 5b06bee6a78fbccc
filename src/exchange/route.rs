//! Chooses how an exchange's messages travel, by rehearsing each way on scratch memory.

use super::flight::Flight;
use super::mailbox::{Mailbox, Tray};
use super::network::Network;
use super::schedule::Schedule;
use crate::config::Transport::{self, Auto, Direct, SharedWindow, Staged};
use crate::geometry::BoxCopy;
use crate::runtime::Runtime;
use crate::store::{Side, Store};
use crate::transfer::{Batch, Memory, Race};
use crate::{ErrorKind, Result};
use std::collections::BTreeMap;
use std::fmt;
use std::time::{Duration, Instant};

/// Small chunks overlap better, and large ones need fewer commands.
const SMALLEST_CHUNKS: [usize; 3] = [512 << 10, 2 << 20, 4 << 20];
/// A trial repeats a short exchange until it has sent about this much, to even out the noise...
const TRIAL_BYTES: usize = 8 << 20;
/// ...but no more often than this.
const MOST_ROUNDS: usize = 5;

#[derive(Clone, Copy, PartialEq)]
struct Route {
    /// Never `Auto`.
    transport: Transport,
    smallest_chunk: usize,
}

impl From<Transport> for Route {
    fn from(transport: Transport) -> Self {
        Self {
            transport,
            smallest_chunk: SMALLEST_CHUNKS[0],
        }
    }
}

impl fmt::Display for Route {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} in chunks from {} KiB",
            self.transport,
            self.smallest_chunk >> 10
        )
    }
}

/// The most of each that any rank sends.
#[derive(Clone, Copy)]
struct Load {
    bytes: usize,
    longest_message: usize,
}

/// The winner for each load, to within a factor of two, so that a regrid rarely rehearses again.
/// It is the same on every rank.
#[derive(Default)]
pub(super) struct Routes(BTreeMap<[u32; 2], Route>);

/// What an exchange's flight is made for.
pub(super) struct Journey<'a> {
    pub network: &'a Network,
    pub schedule: &'a Schedule,
    pub side: Side,
    pub tag: u16,
}

impl Routes {
    /// Collective, with no other exchange's messages under way.
    pub fn open(&mut self, runtime: &mut Runtime, journey: &Journey) -> Result<Flight> {
        let route = match runtime.settings.exchange_transport {
            Auto => self.choose(runtime, journey)?,
            forced => forced.into(),
        };
        journey.open(runtime, route)
    }

    fn choose(&mut self, runtime: &mut Runtime, journey: &Journey) -> Result<Route> {
        let has_link =
            journey.side == Side::Device && !runtime.store.device.info.shares_host_memory;
        let parcels = &journey.schedule.outgoing.parcels;
        let sizes = || parcels.iter().map(|parcel| parcel.bytes);
        let longest = sizes().max().unwrap_or(0);
        let own = [has_link.into(), sizes().sum(), parcels.len(), longest];
        let [has_link, bytes, peers, longest_message] = runtime.comm.max(own)?;
        if has_link == 0 {
            return Ok(Direct.into());
        }
        if peers == 0 {
            return Ok(Staged.into());
        }
        let class = [bytes, peers].map(usize::ilog2);
        if let Some(known) = self.0.get(&class) {
            return Ok(*known);
        }
        let load = Load {
            bytes,
            longest_message,
        };
        match journey.race(runtime, load) {
            // There may still be room for the exchange itself.
            Err(error) if error.kind == ErrorKind::OutOfMemory => Ok(SharedWindow.into()),
            winner => Ok(*self.0.entry(class).or_insert(winner?)),
        }
    }
}

impl Load {
    fn entrants(self) -> impl Iterator<Item = Route> {
        let differs = move |sizes: &&[usize]| self.longest_message > sizes[0];
        let in_larger_chunks = SMALLEST_CHUNKS.windows(2).filter(differs);
        let in_larger_chunks = in_larger_chunks.map(|sizes| Route {
            transport: SharedWindow,
            smallest_chunk: sizes[1],
        });
        ([Direct, Staged, SharedWindow].map(Route::from).into_iter()).chain(in_larger_chunks)
    }
}

impl Journey<'_> {
    fn open(&self, runtime: &Runtime, route: Route) -> Result<Flight> {
        let mailbox = Mailbox::new(
            runtime,
            self.network,
            self.schedule,
            self.side,
            route.transport,
        )?;
        Flight::new(&runtime.comm, mailbox, self.tag, route.smallest_chunk)
    }

    /// Every rank records the same times, and so finds the same winner.
    fn race(&self, runtime: &mut Runtime, load: Load) -> Result<Route> {
        let Schedule {
            outgoing, incoming, ..
        } = self.schedule;
        let (device, size) = (&runtime.store.device, outgoing.bytes.max(incoming.bytes));
        let scratch = Memory::Device(runtime.comm.agree(device.allocate(size as u64))?);
        let rounds = (TRIAL_BYTES / load.bytes).clamp(1, MOST_ROUNDS);
        let (mut race, mut opened) = (Race::new(load.entrants()), None);
        while let Some(route) = race.next_trial() {
            // The last route's memory goes before the next one's is taken.
            let mut flight = match opened.take().filter(|(known, _)| *known == route) {
                Some((_, flight)) => flight,
                None => self.open(runtime, route)?,
            };
            let time = self.trial(runtime, &mut flight, &scratch, rounds)?;
            log::debug!(
                "rehearsed {route}: {} bytes in {} ns",
                load.bytes,
                time.as_nanos()
            );
            race.record(time);
            opened = Some((route, flight));
        }
        log::debug!("such messages will go by {}", race.leader());
        Ok(race.leader())
    }

    /// The median time of the slowest rank. The ranks begin each round together: where they take
    /// turns on a device, rounds that ran into each other would hide what the messages cost.
    fn trial(
        &self,
        runtime: &mut Runtime,
        flight: &mut Flight,
        scratch: &Memory,
        rounds: usize,
    ) -> Result<Duration> {
        let mut times = Vec::new();
        for _ in 0..rounds {
            let start = Instant::now();
            let outcome = self.rehearse(&mut runtime.store, flight, scratch)?;
            let [slowest] = runtime.comm.max([start.elapsed().as_nanos() as usize])?;
            runtime.comm.agree(outcome)?;
            times.push(Duration::from_nanos(slowest as u64));
        }
        Ok(*times.select_nth_unstable(rounds / 2).1)
    }

    /// One exchange that packs and unpacks `scratch`. The outer error is MPI's. The inner one is
    /// the device's, after which the ranks can still talk.
    fn rehearse(
        &self,
        store: &mut Store,
        flight: &mut Flight,
        scratch: &Memory,
    ) -> Result<Result<()>> {
        let queue = store.device.queue.clone();
        let mut copy = |tray: &Option<Tray>, bytes: usize, is_packing| {
            let Some(Tray { packed, .. }) = tray else {
                return Ok(());
            };
            let all = BoxCopy::contiguous(0, 0, bytes as i64);
            store.engine.run(&match is_packing {
                true => Batch::of(scratch, packed, all),
                false => Batch::of(packed, scratch, all),
            })
        };
        let drive = |flight: &mut Flight, is_done: fn(&Flight) -> bool| -> Result<()> {
            while !is_done(flight) {
                flight.progress(self.network)?;
                std::thread::yield_now();
            }
            Ok(())
        };
        let packed = copy(&flight.mailbox.outbox, self.schedule.outgoing.bytes, true);
        flight.begin(packed.and_then(|()| queue.marker().map(Some)));
        flight.wait_until_packed();
        drive(flight, Flight::has_arrived)?;
        let unpacked = copy(&flight.mailbox.inbox, self.schedule.incoming.bytes, false);
        drive(flight, Flight::is_complete)?;
        let failure = flight.failure.clone();
        Ok(failure.map_or(unpacked.and(queue.finish()), Err))
    }
}
