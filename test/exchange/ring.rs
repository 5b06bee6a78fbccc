//! A small exchange to misuse.

use crate::quantity::{Quantity, decompose, everything, periodic};
use crate::world::{World, refused_by_all};
use mpi::traits::*;
use openclruntime::Result;
use openclruntime::exchange::ExchangeSpec;
use openclruntime::geometry::Domain;
use openclruntime::standalone::*;
use openclruntime::store::Side;

/// A working exchange on a ring of ranks, which must survive each refusal.
pub struct Ring {
    pub simulation: Simulation,
    pub quantity: Quantity,
    pub plan: ExchangeId,
    pub rank: u32,
}

pub fn ring_domain() -> Domain {
    periodic([9, 2, 1], [2, 1, 0])
}

impl Ring {
    pub fn new(world: &World, settings: &str) -> Self {
        let mut simulation = world.simulation(&world.all, settings);
        let model = decompose(&mut simulation, ring_domain(), Partition::default());
        let quantity = Quantity::plain(&mut simulation, &model, [false; 3]);
        let plan = simulation
            .create_exchange(everything(), &[quantity.field])
            .unwrap();
        let rank = world.all.rank() as u32;
        let mut ring = Self {
            simulation,
            quantity,
            plan,
            rank,
        };
        ring.check_works();
        ring
    }

    /// Leaves the ghosts stale.
    pub fn check_works(&mut self) {
        self.quantity.fill(&mut self.simulation, Side::Device);
        self.simulation.exchange(self.plan).unwrap();
        self.quantity.check_filled(&mut self.simulation);
        self.quantity.fill(&mut self.simulation, Side::Device);
    }

    #[track_caller]
    pub fn all_refuse<T>(
        &mut self,
        words: &[&str],
        call: impl FnOnce(&mut Simulation) -> Result<T>,
    ) {
        refused_by_all(call(&mut self.simulation), &self.simulation, words);
        self.quantity.check_untouched(&mut self.simulation);
    }

    #[track_caller]
    pub fn refuse_layout(&mut self, words: &[&str], domain: Domain, partition: Partition) {
        self.all_refuse(words, |simulation| {
            simulation.decompose(0, &domain, partition)
        });
    }

    #[track_caller]
    pub fn refuse_plan(&mut self, words: &[&str], spec: ExchangeSpec, fields: &[FieldSpec]) {
        self.all_refuse(words, |simulation| simulation.create_exchange(spec, fields));
    }

    /// `odd` on rank 1, and `usual` on the others.
    pub fn on_one<T>(&self, odd: T, usual: T) -> T {
        if self.rank == 1 { odd } else { usual }
    }

    pub fn another(&mut self) -> Quantity {
        Quantity::plain(&mut self.simulation, &self.quantity.model, [false; 3])
    }
}
