//! Random sequences of calls give what plain arrays on the host would hold.

use crate::fixture::{
    Plain, call, in_every_setting, open_block, random_box, random_order, try_start,
};
use crate::sync_regions::{is_ghost, is_sent, random_block};
use fastrand::Rng;
use openclruntime::config::MemoryModel;
use openclruntime::geometry::Region;
use openclruntime::host::{ElementType, Key};
use openclruntime::standalone::{
    BlockShape, Contents, KernelArgument, KernelId, Simulation, Variable,
};
use openclruntime::store::EntryPoint::*;
use openclruntime::store::{EntryPoint, Intent, Side};

const TIMELEVELS: u32 = 3;

/// Every byte of the target becomes the source's plus a number.
const ADD: &str = "
__kernel void add(__global const void *from, long fx, long fy, long fz, long fc,
                  __global void *to, long tx, long ty, long tz, long tc,
                  int first, int end, int size, int number) {
  const long x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
  for (int c = first; c < end; ++c)
    for (int b = 0; b < size; ++b)
      ((__global uchar *)to)[x * tx + y * ty + z * tz + c * tc + b] =
          ((__global const uchar *)from)[x * fx + y * fy + z * fz + c * fc + b] + number;
}";

struct Trial<'a> {
    simulation: &'a mut Simulation,
    rng: Rng,
    add: KernelId,
    first: Key,
    description: Variable,
    all: Region,
    always_promises: bool,
    /// By timelevel: what the library was given, and what it should hold.
    arrays: Vec<Plain>,
    model: Vec<Plain>,
}

impl Trial<'_> {
    fn key(&self, timelevel: usize) -> Key {
        self.first.at(timelevel as u32)
    }

    fn fresh(&mut self) -> Plain {
        Plain::random(
            &mut self.rng,
            self.description.element.size(),
            self.all.extent(),
            self.description.order,
        )
    }

    fn promises(&mut self) -> bool {
        self.always_promises || self.rng.bool()
    }

    fn overwrite(&mut self, at: usize, points: &[[i64; 4]]) {
        let values = self.fresh();
        self.arrays[at].take_from(&values, points.iter().copied());
        self.model[at].take_from(&values, points.iter().copied());
    }

    fn use_on_host(&mut self, at: usize, intent: Intent, region: Region) {
        self.simulation
            .access(Side::Host, intent, &[self.key(at)], Some(region))
            .unwrap();
        if intent.reads() {
            self.arrays[at].assert_same(&self.model[at], region.points());
        }
        if intent.writes() {
            // An update may leave some points as they were.
            let points: Vec<_> = region
                .points()
                .filter(|_| intent == Intent::Write || self.rng.bool())
                .collect();
            self.overwrite(at, &points);
        }
    }

    fn add_on_device(&mut self, from: usize, to: usize, region: Region) {
        let number = self.rng.u8(1..);
        let mut arguments = Vec::new();
        for (at, intent) in [(from, Intent::Read), (to, Intent::Write)] {
            arguments.push(KernelArgument::Array {
                key: self.key(at),
                intent,
                region: Some(region),
            });
            arguments.extend(
                self.arrays[at]
                    .layout
                    .strides()
                    .map(KernelArgument::Integer),
            );
        }
        let size = self.description.element.size() as i64;
        arguments
            .extend([region.lo[3], region.hi[3], size, number.into()].map(KernelArgument::Integer));
        self.simulation
            .run_kernel(self.add, &region, None, &arguments)
            .unwrap();
        for point in region.points() {
            let sum: Vec<_> = self.model[from]
                .at(point)
                .iter()
                .map(|byte| byte.wrapping_add(number))
                .collect();
            self.model[to].at_mut(point).copy_from_slice(&sum);
        }
    }

    fn synchronise(&mut self, at: usize) {
        let (key, block) = (
            self.key(at),
            *self.simulation.mesh.block(self.first.level, 0).unwrap(),
        );
        call(self.simulation, CopyPreSync, &[key]);
        self.arrays[at].assert_same(
            &self.model[at],
            self.all.points().filter(|&point| is_sent(&block, point)),
        );
        self.overwrite(
            at,
            &self
                .all
                .points()
                .filter(|&point| is_ghost(&block, point))
                .collect::<Vec<_>>(),
        );
        call(self.simulation, CopyPostSync, &[key]);
    }

    fn shift(&mut self, entry_point: EntryPoint, order: [usize; 2], source: fn(usize) -> usize) {
        let chosen: Vec<_> = order
            .into_iter()
            .filter(|_| self.rng.u8(0..4) > 0)
            .collect();
        let keys: Vec<_> = chosen.iter().map(|&at| self.key(at)).collect();
        call(self.simulation, entry_point, &keys);
        for at in chosen {
            self.model[at] = self.model[source(at)].clone();
        }
    }

    fn rebind(&mut self, at: usize, contents: Contents) {
        let (mut array, promises) = (self.fresh(), self.promises());
        if contents == Contents::New {
            self.model[at] = array.clone();
        }
        self.simulation
            .rebind(
                self.key(at),
                array.storage(promises),
                array.allocated,
                contents,
            )
            .unwrap();
        self.arrays[at] = array;
    }

    /// As a caller may between any two calls, where it has made no promise.
    fn reallocate_in_place(&mut self) {
        let runtime = &self.simulation.runtime;
        if matches!(
            runtime.settings.memory_model,
            MemoryModel::Copy | MemoryModel::Auto
        ) {
            for (array, timelevel) in self.arrays.iter_mut().zip(0..) {
                let known = runtime.store.array(self.first.at(timelevel)).unwrap();
                if !known.lifetime_known {
                    array.replace_pages();
                }
            }
        }
    }

    fn step(&mut self) {
        self.reallocate_in_place();
        let [at, other] = [(); 2].map(|()| self.rng.usize(0..TIMELEVELS as usize));
        let (key, region) = (self.key(at), random_box(&mut self.rng, self.all.extent()));
        match self.rng.u8(0..22) {
            0..=2 => self.use_on_host(at, Intent::Read, region),
            3..=4 => self.use_on_host(at, Intent::Write, region),
            5 => self.use_on_host(at, Intent::Update, region),
            6..=11 => self.add_on_device(other, at, region),
            12 => self.synchronise(at),
            13 => {
                // As the original thorn's users do: write without a word, then upload.
                self.simulation.finish().unwrap();
                self.overwrite(at, &self.all.points().collect::<Vec<_>>());
                call(self.simulation, CopyToDevice, &[key]);
            }
            14 => {
                call(self.simulation, CopyToHost, &[key]);
                self.arrays[at].assert_same(&self.model[at], self.all.points());
            }
            15 => self.shift(CopyCycle, [2, 1], |at| at - 1),
            16 => self.shift(CopyFromPast, [other % 2, 1 - other % 2], |at| at + 1),
            17 => {
                self.simulation.swap(key, self.key(other)).unwrap();
                self.arrays.swap(at, other);
                self.model.swap(at, other);
            }
            18 => {
                self.simulation.cycle(key.variable, key.level).unwrap();
                self.arrays.rotate_right(1);
                self.model.rotate_right(1);
            }
            19 => self.rebind(at, Contents::Kept),
            20 => self.rebind(at, Contents::New),
            _ => drop(call(self.simulation, CreateVariables, &[key])),
        }
    }
}

/// With `ballast`, that array keeps pushing the others off the device.
fn run_trials(
    simulation: &mut Simulation,
    trials: u32,
    ballast: Option<Key>,
    prepare: impl Fn(&mut Rng) -> (BlockShape, Variable),
) {
    let add = simulation.compile(ADD, "add", "").unwrap();
    for level in 0..trials {
        let mut rng = Rng::with_seed(level.into());
        let (block, description) = prepare(&mut rng);
        let description = Variable {
            name: format!("v{level}"),
            timelevels: TIMELEVELS,
            order: random_order(&mut rng),
            ..description
        };
        simulation.add_block(level, block).unwrap();
        let first = Key {
            variable: simulation.mesh.add_variable(description.clone()).unwrap(),
            level,
            ..Key::default()
        };
        let all = simulation.mesh.points(first).unwrap();
        let mut trial = Trial {
            simulation,
            rng,
            add,
            first,
            description,
            all,
            always_promises: ballast.is_some(),
            arrays: Vec::new(),
            model: Vec::new(),
        };
        for at in 0..TIMELEVELS as usize {
            let (mut array, promises) = (trial.fresh(), trial.promises());
            trial
                .simulation
                .register(trial.key(at), array.storage(promises), array.allocated)
                .unwrap();
            trial.model.push(array.clone());
            trial.arrays.push(array);
        }
        for step in 0..80 {
            trial.step();
            if step % 5 == 0 {
                trial
                    .simulation
                    .access(Side::Device, Intent::Write, ballast.as_slice(), None)
                    .unwrap();
            }
        }
        for at in 0..TIMELEVELS as usize {
            trial.use_on_host(at, Intent::Read, all);
            trial.simulation.unregister(trial.key(at)).unwrap();
        }
    }
}

#[test]
fn small_arrays_of_every_kind() {
    in_every_setting(|simulation| {
        run_trials(simulation, 12, None, |rng| {
            let element = [
                ElementType::F64,
                ElementType::F32,
                ElementType::I16,
                ElementType::Opaque(12),
            ][rng.usize(0..4)];
            let combination = rng.u32(0..64);
            (
                random_block(rng, combination, 9),
                Variable {
                    components: rng.i64(1..4),
                    ..Variable::new("", element)
                },
            )
        });
    });
}

/// Large elements make arrays that are pinned and cross in several chunks, with few points to check.
fn heavy(rng: &mut Rng) -> (BlockShape, Variable) {
    let combination = rng.u32(0..64);
    let block = BlockShape {
        size: [7, 6, 5],
        ..random_block(rng, combination, 5)
    };
    (block, Variable::new("", ElementType::Opaque(2048)))
}

#[test]
fn arrays_large_enough_to_be_pinned() {
    in_every_setting(|simulation| run_trials(simulation, 1, None, heavy));
}

#[test]
fn arrays_that_do_not_all_fit_on_the_device() {
    let mut simulation =
        try_start(&[("memory_model", "copy"), ("device_memory_limit", "3.2")]).unwrap();
    let variable = simulation
        .mesh
        .add_variable(Variable::new("ballast", ElementType::U8))
        .unwrap();
    simulation
        .add_block(99, open_block([2_400_000, 1, 1], 0))
        .unwrap();
    simulation.allocate_all(variable, 99).unwrap();
    run_trials(
        &mut simulation,
        3,
        Some(Key {
            variable,
            level: 99,
            ..Key::default()
        }),
        heavy,
    );
    assert!(
        simulation.counters().evictions > 10,
        "{}",
        simulation.counters()
    );
}
