//! Ghost exchange, distribution and gathering, within a rank and over MPI.

mod copies;
mod field;
mod flight;
mod global;
mod mailbox;
mod network;
mod plan;
mod route;
mod schedule;

pub use field::{Field, Packer, PerDirection, SharedKernel, direction_index};
pub use global::{GlobalArray, distribute, gather};
pub use plan::ExchangeSpec;

use crate::Result;
use crate::error::{ensure, error};
use crate::geometry::{BlockId, Neighbourhood};
use crate::host::Key;
use crate::runtime::Runtime;
use network::Network;
use plan::Plan;
use route::Routes;
use std::collections::BTreeMap;
use std::time::Instant;

/// The blocks of one level. A new layout has a new `generation`, the same on every rank.
pub struct Decomposition {
    pub neighbourhood: Neighbourhood,
    /// The id of each of this rank's blocks, by its number on the rank.
    pub own_blocks: Vec<BlockId>,
    generation: u64,
}

impl Decomposition {
    pub fn new(neighbourhood: Neighbourhood, generation: u64) -> Self {
        let own_blocks = neighbourhood.own_blocks().map(|(id, _)| id).collect();
        Self {
            neighbourhood,
            own_blocks,
            generation,
        }
    }
}

/// A runtime's exchanges, by the caller's numbers. Waiting for one moves all of them on, so
/// ranks may wait in different orders.
#[derive(Default)]
pub struct Exchanges {
    /// Ordered, so that all ranks free their shared windows in one order.
    plans: BTreeMap<i32, Plan>,
    in_flight: Vec<i32>,
    /// Made with the first plan.
    network: Option<Network>,
    routes: Routes,
    created: u64,
}

fn unknown(id: i32) -> crate::Error {
    error!(
        Invalid,
        "{id} is not an exchange of this runtime, or was destroyed"
    )
}

impl Exchanges {
    /// Collective. `spec` is the outcome of this rank's own checks.
    pub fn create(&mut self, runtime: &Runtime, id: i32, spec: Result<ExchangeSpec>) -> Result<()> {
        let spec = runtime.comm.agree(spec)?;
        runtime
            .comm
            .require_same("an exchange", &spec.to_string())?;
        if self.network.is_none() {
            let transport = format!(
                "exchange_transport = {}",
                runtime.settings.exchange_transport
            );
            runtime.comm.require_same("a setting", &transport)?;
            self.network = Some(runtime.comm.agree(Network::new(runtime))?);
        }
        self.plans.insert(id, Plan::new(spec, self.created));
        self.created += 1;
        Ok(())
    }

    /// Collective.
    pub fn add_field(&mut self, runtime: &Runtime, id: i32, field: Result<Field>) -> Result<()> {
        let extended = self
            .idle(id, "change it")
            .and_then(|plan| plan.spec.with_field(field?));
        let spec = runtime.comm.agree(extended)?;
        runtime
            .comm
            .require_same("an exchange", &spec.to_string())?;
        self.idle(id, "change it")?.change(spec);
        Ok(())
    }

    /// Collective.
    pub fn destroy(&mut self, runtime: &Runtime, id: i32) -> Result<()> {
        let number = runtime
            .comm
            .agree(self.idle(id, "destroy it").map(|plan| plan.number))?;
        runtime.comm.require_same(
            "which exchange to destroy",
            &format!("number {number} in order of creation"),
        )?;
        self.plans.remove(&id);
        Ok(())
    }

    pub fn level(&self, id: i32) -> Result<u32> {
        Ok(self.plans.get(&id).ok_or_else(|| unknown(id))?.spec.level)
    }

    /// Packs and sends, and fills the ghosts that this rank's own blocks supply.
    pub fn start(
        &mut self,
        runtime: &mut Runtime,
        id: i32,
        decomposition: &Decomposition,
    ) -> Result<()> {
        runtime.comm.check_running()?;
        let plan = self.idle(id, "start it again")?;
        let (tag, is_laid_out) = (plan.tag(), plan.is_laid_out_for(decomposition));
        // Laying out blocks until all ranks have come, and one may still be waiting for our
        // messages. With more plans than tags two can share one, and then take turns.
        for other in self.in_flight.clone() {
            if !is_laid_out || self.plans[&other].tag() == tag {
                self.drive(runtime, other, Plan::is_complete)?;
            }
        }
        let (Some(plan), Some(network)) = (self.plans.get_mut(&id), &self.network) else {
            return Err(unknown(id));
        };
        if !is_laid_out {
            plan.lay_out(runtime, network, &mut self.routes, decomposition)?;
        }
        let packed = plan.start(runtime);
        self.in_flight.push(id);
        if packed.is_err() {
            // The neighbours are waiting, and learn of the failure from these messages.
            let told = self.drive(runtime, id, Plan::is_complete);
            self.in_flight.retain(|&other| other != id || told.is_err());
        }
        packed
    }

    /// Moves every exchange on as far as it can go now.
    pub fn progress(&mut self) -> Result<()> {
        for id in &self.in_flight {
            if let (Some(plan), Some(network)) = (self.plans.get_mut(id), &self.network) {
                plan.progress(network)?;
            }
        }
        Ok(())
    }

    /// Whether [`Self::wait`] would return without waiting for anyone.
    pub fn test(&mut self, id: i32) -> Result<bool> {
        self.started(id)?;
        self.progress()?;
        Ok(self.plans[&id].is_complete())
    }

    /// On return the ghosts are filled, in the order of the device's queue.
    pub fn wait(&mut self, runtime: &mut Runtime, id: i32) -> Result<()> {
        self.started(id)?;
        let since = Instant::now();
        self.drive(runtime, id, Plan::has_arrived)?;
        let unpacked = self.started(id)?.unpack(&mut runtime.store, since);
        self.drive(runtime, id, Plan::is_complete)?;
        self.in_flight.retain(|&other| other != id);
        unpacked.and(self.plans[&id].outcome())
    }

    /// Lets the messages in flight arrive, so that their memory can be freed.
    pub fn drain(&mut self, runtime: &Runtime) -> Result<()> {
        let mut in_flight = self.in_flight.clone().into_iter();
        let drained = in_flight.try_for_each(|id| self.drive(runtime, id, Plan::is_complete));
        // Some rank is silent, and freeing even an idle plan's window would wait for it.
        drained.inspect_err(|_| self.plans.values_mut().for_each(Plan::abandon))
    }

    /// Refuses to `change` what an exchange in flight will still write: one array, or with
    /// `None` anything on the level.
    pub fn check_at_rest(&self, level: u32, array: Option<Key>, change: &str) -> Result<()> {
        for id in &self.in_flight {
            let spec = &self.plans[id].spec;
            let is_affected =
                |field: &&Field| array.is_none_or(|key| field.key(level, key.block) == key);
            if let Some(field) = spec
                .fields
                .iter()
                .find(is_affected)
                .filter(|_| spec.level == level)
            {
                return Err(error!(
                    Invalid,
                    "cannot {change} while an exchange of {:?} is in flight; wait for it first",
                    field.name
                ));
            }
        }
        Ok(())
    }

    fn idle(&mut self, id: i32, action: &str) -> Result<&mut Plan> {
        ensure!(
            !self.in_flight.contains(&id),
            Invalid,
            "the exchange is in flight; wait for it before you {action}"
        );
        self.plans.get_mut(&id).ok_or_else(|| unknown(id))
    }

    fn started(&mut self, id: i32) -> Result<&mut Plan> {
        let plan = self.plans.get_mut(&id).ok_or_else(|| unknown(id))?;
        ensure!(
            self.in_flight.contains(&id),
            Invalid,
            "the exchange has not been started"
        );
        Ok(plan)
    }

    fn drive(&mut self, runtime: &Runtime, id: i32, is_done: fn(&Plan) -> bool) -> Result<()> {
        if is_done(&self.plans[&id]) {
            return Ok(());
        }
        if self.in_flight == [id] {
            // Nothing can move before the device has packed, and a CPU device needs this core.
            self.started(id)?.wait_until_packed();
        }
        let (since, limit) = (Instant::now(), runtime.settings.exchange_timeout);
        loop {
            self.progress()?;
            let plan = &self.plans[&id];
            if is_done(plan) {
                return Ok(());
            }
            ensure!(
                limit == 0.0 || since.elapsed().as_secs_f64() < limit,
                Mpi,
                "after exchange_timeout = {limit} s, rank {} is still waiting for ranks {:?}",
                runtime.comm.rank(),
                plan.missing_peers()
            );
            std::thread::yield_now();
        }
    }
}
