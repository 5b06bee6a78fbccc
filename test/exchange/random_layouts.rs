//! Seeded random layouts, variables and stencils on 1 to 8 ranks, compared byte by byte.

use crate::model::{Model, random_model};
use crate::quantity::{Home, Quantity, decompose, variable};
use crate::world::{Setup, World, name_case, on_ranks, run_case, split};
use mpi::traits::*;
use openclruntime::device::HostAllocation;
use openclruntime::exchange::ExchangeSpec;
use openclruntime::geometry::*;
use openclruntime::host::ElementType::*;
use openclruntime::standalone::*;
use openclruntime::store::{Intent, Side};
use proptest::prelude::*;
use proptest::test_runner::{RngAlgorithm, TestRng};
use std::array::from_fn;

/// For each number of ranks and each transport. `OCLRT_TEST_CASES` overrides it.
const CASES: u64 = 3;

#[test]
fn random_layouts_match_the_oracle_on_one_to_eight_ranks() {
    on_ranks(8, |world| {
        let cases = std::env::var("OCLRT_TEST_CASES").map_or(CASES, |text| text.parse().unwrap());
        // Two groups work at once: 8 ranks and none, 7 and 1, and so on.
        for smaller in 0..=4 {
            let is_lower = world.all.rank() < smaller;
            let group = split(&world.all, is_lower.into());
            let turn = 2 * smaller as usize + usize::from(is_lower);
            for (number, setup) in world.setups(turn).into_iter().enumerate() {
                let seeds = (0..cases).map(|case| case * 100 + (10 * turn + number) as u64);
                let name = format!("{setup:?} on {} ranks", group.size());
                run_case(&name, || run_seeds(world, &group, setup, seeds));
            }
        }
    });
}

fn run_seeds(
    world: &World,
    group: &impl Communicator,
    setup: Setup,
    seeds: impl Iterator<Item = u64>,
) {
    let mut pages = Vec::new();
    let mut simulation = world.set_up(group, setup);
    let kernels =
        ["pack", "unpack"].map(|name| simulation.compile(include_str!("pack.cl"), name, ""));
    let kernels = kernels.map(Result::unwrap);
    for seed in seeds {
        let mut case = Case {
            label: format!("seed {seed}, {setup:?}, {} ranks", group.size()),
            simulation: &mut simulation,
            pages: &mut pages,
            kernels,
            shared: seeded([seed, 0]),
            private: seeded([seed, 1 + group.rank() as u64]),
            quantities: Vec::new(),
            plans: Vec::new(),
        };
        case.run();
    }
}

pub fn seeded([first, second]: [u64; 2]) -> TestRng {
    TestRng::from_seed(
        RngAlgorithm::ChaCha,
        bytemuck::bytes_of(&[first, second, 0, 0]),
    )
}

pub fn pick<T: Copy>(rng: &mut TestRng, choices: &[T]) -> T {
    choices[rng.random_range(0..choices.len())]
}

/// Exchanges that run one after another, on some of the quantities.
#[derive(Debug)]
struct Plan {
    side: Side,
    stencils: Vec<Stencil>,
    turns: Vec<ExchangeId>,
    members: Vec<usize>,
}

struct Case<'a> {
    label: String,
    simulation: &'a mut Simulation,
    pages: &'a mut Vec<HostAllocation>,
    kernels: [KernelId; 2],
    /// Draws the same on all ranks.
    shared: TestRng,
    /// For what ranks may do differently.
    private: TestRng,
    quantities: Vec<Quantity>,
    plans: Vec<Plan>,
}

impl Case<'_> {
    fn run(&mut self) {
        let mut model = self.lay_out(None);
        for plan in 0..self.shared.random_range(1..=3) {
            self.add_plan(&model.domain);
            for _ in 0..self.shared.random_range(1..=2) {
                self.add_quantity(&model, plan);
            }
        }
        self.round();
        match self.shared.random_range(0..4) {
            0 => self.add_quantity(&model, 0),
            1 => {
                model = self.lay_out(Some(model.domain.ghost));
                for quantity in &mut self.quantities {
                    quantity.model = Model {
                        centring: quantity.variable.centring,
                        ..model.clone()
                    };
                    quantity.register(self.simulation, self.pages);
                }
            }
            _ => {}
        }
        self.round();
        self.distribute_and_gather();
        for id in self.plans.iter().flat_map(|plan| &plan.turns) {
            self.simulation.destroy_exchange(*id).unwrap();
        }
    }

    fn lay_out(&mut self, ghost: Option<Faces<i64>>) -> Model {
        let (rng, ranks) = (&mut self.shared, self.simulation.runtime.comm.size());
        let mut model = random_model(rng);
        model.domain.ghost = ghost.unwrap_or(model.domain.ghost);
        for block in &mut model.blocks {
            block.owner = rng.random_range(0..ranks);
        }
        let partition = match rng.random_bool(0.7) {
            true => Partition::Blocks(&model.blocks),
            false => Partition::Cartesian {
                ranks: [0; 3],
                max_block_size: from_fn(|_| pick(rng, &[0, 0, 3, 4])),
            },
        };
        decompose(self.simulation, model.domain, partition)
    }

    fn add_plan(&mut self, domain: &Domain) {
        let rng = &mut self.shared;
        let reaches = match rng.random_range(0..8) {
            0 => vec![Reach::Faces],
            1 => vec![Reach::Edges],
            2 => vec![Reach::Axis(rng.random_range(0..3))],
            3 | 4 => (0..3).map(Reach::AxisInTurn).collect(),
            _ => vec![Reach::Corners],
        };
        let narrow = domain
            .ghost
            .map(|sides| sides.map(|ghost| rng.random_range(0..=ghost)));
        let widths = rng.random_bool(0.3).then_some(narrow);
        let side = if rng.random_bool(0.2) {
            Side::Host
        } else {
            Side::Device
        };
        let specs = reaches
            .iter()
            .map(|&reach| ExchangeSpec::new(0, reach, widths, side));
        self.plans.push(Plan {
            side,
            stencils: specs.clone().map(|spec| spec.stencil(domain)).collect(),
            turns: specs
                .map(|spec| self.simulation.create_exchange(spec, &[]).unwrap())
                .collect(),
            members: Vec::new(),
        });
    }

    fn add_quantity(&mut self, model: &Model, plan: usize) {
        let (rng, plan) = (&mut self.shared, &mut self.plans[plan]);
        let is_on_device = plan.side == Side::Device;
        let has_kernels = is_on_device && rng.random_bool(0.15);
        let elements = [
            F64,
            F64,
            F32,
            I16,
            U8,
            Opaque(3),
            Opaque(12),
            Opaque(16),
            Opaque(17),
        ];
        let element = if has_kernels {
            U32
        } else {
            pick(rng, &elements)
        };
        let variable = Variable {
            components: pick(rng, &[1, 1, 2, 3, 5]).max(1 + i64::from(has_kernels)),
            order: pick(rng, &[ComponentOrder::First, ComponentOrder::Last]),
            centring: from_fn(|_| rng.random_bool(0.25)),
            timelevels: rng.random_range(1..=3),
            ..variable(self.simulation, element)
        };
        let mut quantity = Quantity::new(self.simulation, model, variable);
        quantity.field.timelevel = rng.random_range(0..quantity.variable.timelevels);
        if has_kernels {
            let ([pack, unpack], bytes_per_point) =
                (self.kernels, from_fn(|_| pick(rng, &[0, 4, 4])));
            quantity.field.kernels = Some(PackKernels {
                pack,
                unpack,
                bytes_per_point,
            });
            quantity.travelling =
                Some(from_fn(|at| u64::from(bytes_per_point[at] > 0) << (at % 2)));
        } else if rng.random_bool(0.3) {
            let masks = from_fn(|_| rng.random_range(0..1 << quantity.variable.components));
            (quantity.field.component_masks, quantity.travelling) = (Some(masks), Some(masks));
        }
        let (rng, lifetime_known) = (&mut self.private, self.shared.random());
        let homes = [
            Home::Library,
            Home::Caller { lifetime_known },
            Home::CallersBuffer,
        ];
        quantity.home = pick(rng, &homes[..2 + usize::from(is_on_device)]);
        quantity.padding = from_fn(|_| pick(rng, &[0, 0, 1, 3]));
        quantity.register(self.simulation, self.pages);
        for id in &plan.turns {
            self.simulation
                .add_to_exchange(*id, &quantity.field)
                .unwrap();
        }
        plan.members.push(self.quantities.len());
        self.quantities.push(quantity);
    }

    fn any_side(&mut self) -> Side {
        pick(&mut self.private, &[Side::Host, Side::Device])
    }

    /// Cycles, fills, runs all plans at once, and compares.
    fn round(&mut self) {
        name_case((&self.label, &self.plans, &self.quantities));
        for at in 0..self.quantities.len() {
            let (side, quantity) = (self.any_side(), &mut self.quantities[at]);
            self.simulation.cycle(quantity.field.variable, 0).unwrap();
            quantity.fill(self.simulation, side);
        }
        for turn in 0..3 {
            let plans = self.plans.iter();
            let mut started: Vec<_> = plans.filter_map(|plan| plan.turns.get(turn)).collect();
            for id in &started {
                self.simulation.start_exchange(**id).unwrap();
            }
            // Taking the arrays to the host in flight must not lose the ghosts that are to come.
            let quantity = &self.quantities[self.private.random_range(0..self.quantities.len())];
            if quantity.home != Home::CallersBuffer && self.private.random() {
                let (keys, _): (Vec<_>, Vec<_>) =
                    quantity.arrays(self.simulation).into_iter().unzip();
                self.simulation
                    .access(Side::Host, Intent::Update, &keys, None)
                    .unwrap();
            }
            while !started.is_empty() {
                let id = started.swap_remove(self.private.random_range(0..started.len()));
                self.simulation.wait_for_exchange(*id).unwrap();
            }
        }
        let side = self.any_side();
        for plan in &self.plans {
            for &member in &plan.members {
                self.quantities[member].check(self.simulation, side, &plan.stencils);
            }
        }
    }

    fn distribute_and_gather(&mut self) {
        let (side, comm) = (self.any_side(), &self.simulation.runtime.comm);
        let roots: [u32; 2] = from_fn(|_| self.shared.random_range(0..comm.size()));
        let is_root = roots.map(|root| root == comm.rank());
        let quantity = &mut self.quantities[0];
        quantity.fill(self.simulation, side);
        let Quantity {
            variable, model, ..
        } = &*quantity;
        let Domain { size, periodic, .. } = model.domain;
        let extent =
            from_fn(|axis| size[axis] + i64::from(variable.centring[axis] && !periodic[axis]));
        let points = Region::spatial([0; 3], extent).with_components(variable.components);
        let mut points: Vec<_> = points.points().collect();
        if variable.order == ComponentOrder::First {
            points.sort_by_key(|&[x, y, z, component]| [z, y, x, component]);
        }
        let mesh_of = |value: &dyn Fn([i64; 4], i64) -> Vec<u8>| -> Vec<u8> {
            points
                .iter()
                .flat_map(|&[x, y, z, component]| value([x, y, z, 0], component))
                .collect()
        };

        let owned = mesh_of(&|point, component| match model.owner(point) {
            Some(owner) => quantity.value(owner, component).collect(),
            None => vec![0; variable.element.size()],
        });
        let mut mesh = vec![0_u8; owned.len() * usize::from(is_root[0])];
        self.simulation
            .gather(quantity.key(0), roots[0], &mut mesh)
            .unwrap();
        assert!(!is_root[0] || mesh == owned, "the gathered mesh differs");

        let from_root = |point: [i64; 4]| {
            (
                usize::MAX,
                from_fn(|axis| point[axis] % extent.get(axis).unwrap_or(&1)),
            )
        };
        let mut mesh =
            mesh_of(&|point, component| quantity.value(from_root(point), component).collect());
        mesh.truncate(mesh.len() * usize::from(is_root[1]));
        self.simulation
            .distribute(quantity.key(0), roots[1], &mesh)
            .unwrap();
        quantity.check_values(self.simulation, side.other(), |here, component| {
            let is_owned = model.owner(here.1) == Some(here);
            quantity.value(if is_owned { from_root(here.1) } else { here }, component)
        });
    }
}
