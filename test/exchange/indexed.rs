//! A periodic variable that kernels fill with global indices and check, at any size and without
//! waiting for the device.

use crate::quantity::{decompose, everything, read, variable};
use openclruntime::device::Buffer;
use openclruntime::geometry::*;
use openclruntime::host::{ElementType, Key};
use openclruntime::standalone::{KernelArgument as Argument, *};
use openclruntime::store::Intent;
use openclruntime::transfer::Memory;

pub struct Indexed {
    pub key: Key,
    pub exchange: ExchangeId,
    domain: Domain,
    fill: KernelId,
    count_wrong: KernelId,
    wrong: Buffer,
}

impl Indexed {
    /// Gives each rank one slab along z.
    pub fn on_slabs(simulation: &mut Simulation, domain: Domain) -> Self {
        let partition = Partition::Cartesian {
            ranks: [1, 1, 0],
            max_block_size: [0; 3],
        };
        decompose(simulation, domain, partition);
        let variable = variable(simulation, ElementType::I64);
        let variable = simulation.mesh.add_variable(variable).unwrap();
        simulation.allocate_all(variable, 0).unwrap();
        let [fill, count_wrong] = ["fill", "count_wrong"].map(|name| {
            simulation
                .compile(include_str!("indexed.cl"), name, "")
                .unwrap()
        });
        let device = &simulation.runtime.store.device;
        let wrong = device.allocate(4).unwrap();
        device.queue.fill(&wrong, 0, 4, &[0]).unwrap();
        Self {
            key: Key {
                variable,
                ..Key::default()
            },
            exchange: simulation
                .create_exchange(everything(), &[FieldSpec::new(variable)])
                .unwrap(),
            domain,
            fill,
            count_wrong,
            wrong,
        }
    }

    pub fn points(&self, simulation: &Simulation) -> Region {
        simulation.mesh.points(self.key).unwrap()
    }

    pub fn owned(&self, simulation: &Simulation) -> Region {
        self.points(simulation).shrunk(&self.domain.ghost)
    }

    fn arguments(
        &self,
        simulation: &Simulation,
        intent: Intent,
        region: Region,
        round: i64,
    ) -> Vec<Argument> {
        let BlockShape { size, offset, .. } = *simulation.mesh.block(0, 0).unwrap();
        let numbers = [&size[..2], &offset, &self.domain.size, &[round]].concat();
        let (key, region) = (self.key, Some(region));
        let array = Argument::Array {
            key,
            intent,
            region,
        };
        [array]
            .into_iter()
            .chain(numbers.into_iter().map(Argument::Integer))
            .collect()
    }

    /// Writes the owned points.
    pub fn fill(&self, simulation: &mut Simulation, round: i64) {
        let owned = self.owned(simulation);
        let arguments = self.arguments(simulation, Intent::Write, owned, round);
        simulation
            .run_kernel(self.fill, &owned, None, &arguments)
            .unwrap();
    }

    /// Counts towards [`Self::wrong_points`].
    pub fn expect(&self, simulation: &mut Simulation, region: Region, round: i64) {
        let mut arguments = self.arguments(simulation, Intent::Read, region, round);
        arguments.push(Argument::Buffer(self.wrong.clone()));
        simulation
            .run_kernel(self.count_wrong, &region, None, &arguments)
            .unwrap();
    }

    pub fn expect_ghosts(&self, simulation: &mut Simulation, round: i64) {
        for ghosts in self.points(simulation).minus(&self.owned(simulation)) {
            self.expect(simulation, ghosts, round);
        }
    }

    pub fn wrong_points(&self, simulation: &Simulation) -> u32 {
        let view = ArrayView {
            memory: Memory::Device(self.wrong.clone()),
            offset: 0,
            layout: Layout::dense(4, [1; 4], ComponentOrder::Last).unwrap(),
        };
        bytemuck::pod_read_unaligned(&read(simulation, &view))
    }

    /// Each round overwrites the owned points while its exchange is in flight.
    pub fn check_rounds(&self, simulation: &mut Simulation, rounds: i64) {
        self.fill(simulation, 1);
        for round in 1..=rounds {
            simulation.start_exchange(self.exchange).unwrap();
            self.fill(simulation, round + 1);
            simulation.wait_for_exchange(self.exchange).unwrap();
            self.expect_ghosts(simulation, round);
        }
        self.expect(simulation, self.owned(simulation), rounds + 1);
        assert_eq!(self.wrong_points(simulation), 0);
    }
}
