//! Which side is current, what crosses the link, and what happens when memory runs out or moves.

use crate::fixture::{MODELS, Plain, call, doubles, entry, open_block, try_start, under_copy};
use fastrand::Rng;
use openclruntime::ErrorKind;
use openclruntime::device::{DeviceKind, HostAllocation};
use openclruntime::geometry::{ComponentOrder, Layout, Region};
use openclruntime::host::{ElementType, Key};
use openclruntime::standalone::{Contents, KernelArgument, Simulation, Storage, Variable};
use openclruntime::store::EntryPoint::*;
use openclruntime::store::{Intent, Side};

const N: i64 = 32;
const ALL: Region = Region::spatial([0; 3], [N; 3]);
const BYTES: u64 = (8 * N * N * N) as u64;

fn cube(settings: &[(&str, &str)]) -> Simulation {
    let mut simulation = try_start(settings).unwrap();
    simulation.add_block(0, open_block([N; 3], 1)).unwrap();
    simulation
}

fn copying_cube() -> Simulation {
    cube(&[("memory_model", "copy")])
}

fn add_on_device(simulation: &mut Simulation, key: Key, region: Region, number: f64) {
    let source = "__kernel void add(__global double *u, double number) {
        u[get_global_id(0) + N * (get_global_id(1) + N * get_global_id(2))] += number; }";
    let kernel = simulation
        .compile(source, "add", &format!("-DN={N}"))
        .unwrap();
    let array = KernelArgument::Array {
        key,
        intent: Intent::Update,
        region: Some(region),
    };
    simulation
        .run_kernel(
            kernel,
            &region,
            None,
            &[array, KernelArgument::Real(number)],
        )
        .unwrap();
    simulation.destroy_kernel(kernel).unwrap();
}

#[track_caller]
fn assert_all(simulation: &mut Simulation, key: Key, expected: f64) {
    assert_eq!(
        simulation
            .read::<f64>(key)
            .unwrap()
            .iter()
            .find(|&&value| value != expected),
        None
    );
}

fn traffic(simulation: &Simulation) -> [u64; 2] {
    let total = simulation.counters().total();
    [total.to_device, total.to_host]
}

#[test]
fn data_and_flags_move_together_in_a_cycle() {
    let mut simulation = copying_cube();
    let u = doubles(&mut simulation, "u", 3);
    add_on_device(&mut simulation, u, ALL, 10.0);
    simulation.update::<f64>(u.at(1)).unwrap().fill(11.0);
    call(&mut simulation, CopyToDevice, &[u.at(1)]);
    simulation.update::<f64>(u.at(2)).unwrap().fill(12.0);
    let before = traffic(&simulation);

    simulation.cycle(u.variable, 0).unwrap();
    let store = &simulation.runtime.store;
    let sides = |timelevel| {
        [Side::Host, Side::Device]
            .map(|side| !store.current(side, u.at(timelevel)).unwrap().is_empty())
    };
    assert_eq!(
        [0, 1, 2].map(sides),
        [[true, false], [false, true], [true, true]]
    );
    assert_eq!(traffic(&simulation), before);
    for (timelevel, value) in [(0, 12.0), (1, 10.0), (2, 11.0)] {
        assert_all(&mut simulation, u.at(timelevel), value);
    }
}

#[test]
fn allocations_and_swaps_cover_all_blocks_or_none() {
    let mut simulation = copying_cube();
    simulation.add_block(0, open_block([4; 3], 1)).unwrap();
    let u = doubles(&mut simulation, "u", 2);
    let firsts = [0, 1].map(|block| Key { block, ..u });
    for key in firsts {
        simulation.update::<f64>(key).unwrap().fill(1.0);
    }
    simulation.swap_on_all_blocks(u, u.at(1)).unwrap();
    for key in firsts {
        assert_all(&mut simulation, key.at(1), 1.0);
    }

    simulation.unregister(firsts[1]).unwrap();
    simulation.swap_on_all_blocks(u.at(1), u).unwrap_err();
    assert_all(&mut simulation, u.at(1), 1.0);
    simulation.allocate(&[firsts[1], firsts[0]]).unwrap_err();
    simulation.allocate(&[firsts[1]]).unwrap();
}

#[test]
fn copy_cycle_rotates_buffers() {
    let mut simulation = copying_cube();
    let u = doubles(&mut simulation, "u", 4);
    let keys = [0, 1, 2, 3].map(|timelevel| u.at(timelevel));
    call(&mut simulation, CopyToDevice, &keys);
    let places = |simulation: &Simulation| {
        keys.map(|key| simulation.runtime.store.view(key).unwrap().offset)
    };
    let [a, b, c, d] = places(&simulation);
    call(&mut simulation, CopyCycle, &[keys[3], keys[2], keys[1]]);
    assert_eq!(places(&simulation), [a, d, b, c]);
}

#[test]
fn the_device_sees_a_host_write_after_a_host_read() {
    let mut simulation = copying_cube();
    let u = doubles(&mut simulation, "u", 1);
    add_on_device(&mut simulation, u, ALL, 1.0);
    assert_all(&mut simulation, u, 1.0);
    simulation.update::<f64>(u).unwrap().fill(5.0);
    add_on_device(&mut simulation, u, ALL, 1.0);
    assert_all(&mut simulation, u, 6.0);
    assert_eq!(traffic(&simulation), [2 * BYTES; 2]);
}

#[test]
fn a_boundary_from_the_host_and_an_interior_from_the_device_both_survive() {
    let mut simulation = copying_cube();
    let (u, interior) = (doubles(&mut simulation, "u", 1), ALL.shrunk(&[[1; 2]; 3]));
    add_on_device(&mut simulation, u, interior, 7.0);
    for face in ALL.minus(&interior) {
        let view = simulation
            .view(Side::Host, Intent::Write, u, Some(face))
            .unwrap();
        let memory = simulation.runtime.store.array(u).unwrap().memory;
        face.points().for_each(|point| {
            memory
                .part(view.layout.offset_of(point) as usize, 8)
                .write(&7.0_f64.to_ne_bytes())
        });
    }
    call(&mut simulation, CopyToHost, &[u]);
    assert_all(&mut simulation, u, 7.0);
    assert_eq!(traffic(&simulation), [8 * interior.volume(); 2]);
}

#[test]
fn reading_what_is_current_nowhere_names_the_variable_timelevel_and_routine() {
    let mut simulation = copying_cube();
    let u = doubles(&mut simulation, "psi", 2).at(1);
    simulation
        .runtime
        .store
        .modified(Side::Device, u, &Region::spatial([0; 3], [2; 3]).into())
        .unwrap();
    simulation.runtime.store.spoil(u).unwrap();
    let error = simulation.call(CopyToHost, &[entry(u)]).unwrap_err();
    assert_eq!(error.kind, ErrorKind::Undefined);
    assert!(
        error
            .message
            .starts_with("CopyToHost reads variable \"psi\", timelevel 1"),
        "{error}"
    );
}

#[test]
fn moved_is_set_under_map_alone_and_always_mapped_is_refused_on_a_card() {
    let info = under_copy().runtime.store.device.info.clone();
    for model in MODELS {
        if model == "always-mapped" && info.kind == DeviceKind::Gpu && !info.shares_host_memory {
            let error = try_start(&[("memory_model", model)])
                .err()
                .expect("a card has its own memory");
            assert!(
                error.message.contains("use \"copy\" or \"auto\""),
                "{error}"
            );
            continue;
        }
        let mut simulation = cube(&[("memory_model", model)]);
        let u = doubles(&mut simulation, "u", 1);
        let maps = model == "map" || model == "auto" && info.shares_host_memory;
        assert_eq!(
            [CopyToDevice, CopyToHost].map(|way| call(&mut simulation, way, &[u])),
            [maps; 2],
            "{model}"
        );
    }
}

#[test]
fn a_second_download_leaves_a_mapped_array_current_on_the_host() {
    let mut simulation = cube(&[("memory_model", "map")]);
    let u = doubles(&mut simulation, "u", 1);
    add_on_device(&mut simulation, u, ALL, 1.0);
    call(&mut simulation, CopyPreSync, &[u]);
    call(&mut simulation, CopyToHost, &[u]);
    simulation.runtime.store.detach(&[u]).unwrap();
    add_on_device(&mut simulation, u, ALL, 1.0);
    assert_all(&mut simulation, u, 2.0);
}

#[test]
fn no_buffer_is_built_on_a_misaligned_array() {
    let mut simulation = cube(&[("memory_model", "map")]);
    let floats = Variable::new("floats", ElementType::F32);
    let key = Key {
        variable: simulation.mesh.add_variable(floats).unwrap(),
        ..Key::default()
    };
    let pages = HostAllocation::new(1 << 20).unwrap();
    let storage = Storage::Host {
        memory: pages.memory().part(4, 1 << 19),
        lifetime_known: true,
    };
    simulation.register(key, storage, [0; 4]).unwrap();
    assert!(!call(&mut simulation, CopyToDevice, &[key]));
    simulation.unregister(key).unwrap();

    let device = &simulation.runtime.store.device;
    let callers = device.buffer_on(pages.memory().part(4, 1 << 19)).unwrap();
    // SAFETY: the buffer is live.
    let adopted = unsafe { device.adopt_buffer(callers.get()) };
    assert_eq!(adopted.is_err(), device.info.shares_host_memory);
}

#[test]
fn a_variable_past_the_largest_allocation_is_refused_and_the_rest_stays_usable() {
    let mut simulation = copying_cube();
    let u = doubles(&mut simulation, "u", 1);
    add_on_device(&mut simulation, u, ALL, 3.0);
    let bytes = simulation.runtime.store.device.info.max_allocation + 8;
    simulation
        .add_block(1, open_block([bytes as i64, 1, 1], 0))
        .unwrap();
    let variable = simulation
        .mesh
        .add_variable(Variable::new("huge", ElementType::U8))
        .unwrap();
    simulation.allocate_all(variable, 1).unwrap();
    let error = simulation
        .call(
            CopyToDevice,
            &[
                entry(u),
                entry(Key {
                    variable,
                    level: 1,
                    ..u
                }),
            ],
        )
        .unwrap_err();
    assert_eq!(error.kind, ErrorKind::OutOfMemory);
    assert!(
        ["\"huge\"", &format!("{bytes} bytes"), "largest allocation"]
            .iter()
            .all(|part| error.message.contains(part)),
        "{error}"
    );
    assert_all(&mut simulation, u, 3.0);
}

#[test]
fn arrays_that_cannot_fit_together_are_refused_and_keep_their_values() {
    let mut simulation = cube(&[("memory_model", "copy"), ("device_memory_limit", "0.6")]);
    let keys = ["a", "b", "c"].map(|name| doubles(&mut simulation, name, 1));
    keys.iter()
        .for_each(|key| add_on_device(&mut simulation, *key, ALL, f64::from(key.variable + 1)));
    let error = simulation
        .access(Side::Device, Intent::Read, &keys, None)
        .unwrap_err();
    assert_eq!(error.kind, ErrorKind::OutOfMemory);
    assert!(
        ["\"c\"", "262144 bytes", "629145 bytes"]
            .iter()
            .all(|part| error.message.contains(part)),
        "{error}"
    );
    keys.iter()
        .for_each(|key| assert_all(&mut simulation, *key, f64::from(key.variable + 1)));
}

#[test]
fn an_array_whose_view_is_held_is_never_evicted() {
    let mut simulation = cube(&[("memory_model", "copy"), ("device_memory_limit", "0.6")]);
    let [a, b, c] = ["a", "b", "c"].map(|name| doubles(&mut simulation, name, 1));
    let held = simulation
        .view(Side::Device, Intent::Read, a, None)
        .unwrap();
    [b, c, b, c]
        .iter()
        .for_each(|key| add_on_device(&mut simulation, *key, ALL, 1.0));
    assert_eq!(
        simulation.runtime.store.view(a).unwrap().offset,
        held.offset
    );
    assert_eq!(simulation.counters().evictions, 3);
}

#[test]
fn an_eviction_spares_what_the_host_has_written_but_not_yet_uploaded() {
    for upload in [CopyPostSync, CopyToDevice] {
        let mut simulation = cube(&[("memory_model", "copy"), ("device_memory_limit", "0.6")]);
        let keys = ["a", "b", "c"].map(|name| doubles(&mut simulation, name, 1));
        for key in keys {
            add_on_device(&mut simulation, key, ALL, 1.0);
        }
        call(&mut simulation, CopyPreSync, &keys);
        let kept = match upload {
            CopyPostSync => ALL.shrunk(&[[1; 2]; 3]),
            _ => Region::default(),
        };
        for key in keys {
            let array = simulation.runtime.store.array(key).unwrap();
            for point in ALL.minus(&kept).flat_map(|part| part.points()) {
                let at = array.layout.offset_of(point) as usize;
                array.memory.part(at, 8).write(&2.0_f64.to_ne_bytes());
            }
        }
        // Each of these pushes another array off the device.
        for key in keys {
            call(&mut simulation, upload, &[key]);
        }
        for key in keys {
            add_on_device(&mut simulation, key, kept, 1.0);
            assert_all(&mut simulation, key, 2.0);
        }
    }
}

/// Gives the array new pages at the same address, as `free` and `malloc` may.
fn reallocate_in_place(pages: &HostAllocation) {
    let memory = pages.memory();
    let (access, flags) = (
        libc::PROT_READ | libc::PROT_WRITE,
        libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_FIXED,
    );
    // SAFETY: the range is the test's own mapping.
    let start = unsafe { libc::mmap(memory.as_ptr().cast(), memory.size(), access, flags, -1, 0) };
    assert_eq!(start, memory.as_ptr().cast());
}

#[test]
fn an_array_that_comes_back_at_the_same_address_loses_nothing() {
    for (model, lifetime_known) in [
        ("copy", false),
        ("auto", false),
        ("copy", true),
        ("map", true),
        ("auto", true),
    ] {
        let (pages, mut simulation) = (
            HostAllocation::new(BYTES as usize).unwrap(),
            cube(&[("memory_model", model), ("transfer_method", "direct")]),
        );
        let u = Key {
            variable: simulation
                .mesh
                .add_variable(Variable::new("u", ElementType::F64))
                .unwrap(),
            ..Key::default()
        };
        let storage = || Storage::Host {
            memory: pages.memory(),
            lifetime_known,
        };
        simulation.register(u, storage(), [0; 4]).unwrap();
        for round in 1..4 {
            for number in [0.0, 0.0, f64::from(round)] {
                add_on_device(&mut simulation, u, ALL, number);
                call(&mut simulation, CopyToHost, &[u]);
            }
            assert!(
                pages.memory().to_vec()
                    == f64::from(round).to_ne_bytes().repeat(ALL.volume() as usize),
                "{model}, round {round}"
            );
            if lifetime_known {
                simulation.unregister(u).unwrap();
                reallocate_in_place(&pages);
                simulation.register(u, storage(), [0; 4]).unwrap();
            } else {
                reallocate_in_place(&pages);
                simulation
                    .rebind(u, storage(), [0; 4], Contents::New)
                    .unwrap();
            }
        }
    }
}

#[test]
fn neighbours_in_one_page_of_which_only_one_is_pinned() {
    let layout = Layout::dense(8, [N, N, N, 3], ComponentOrder::Last).unwrap();
    let mut all = Plain::new(&mut Rng::with_seed(5), layout, [0; 4]);
    let (expected, mut simulation) = (
        all.clone(),
        cube(&[("memory_model", "copy"), ("transfer_method", "direct")]),
    );
    let keys = [0, 1, 2].map(|index| {
        let variable = simulation
            .mesh
            .add_variable(Variable::new(&format!("v{index}"), ElementType::F64))
            .unwrap();
        let (key, memory) = (
            Key {
                variable,
                ..Key::default()
            },
            all.memory().part(index * BYTES as usize, BYTES as usize),
        );
        simulation
            .register(
                key,
                Storage::Host {
                    memory,
                    lifetime_known: index == 1,
                },
                [0; 4],
            )
            .unwrap();
        key
    });
    for _ in 0..3 {
        call(&mut simulation, CopyToDevice, &keys);
        all.memory().write(&vec![0; 3 * BYTES as usize]);
        call(&mut simulation, CopyToHost, &keys);
        assert!(all.bytes() == expected.bytes());
    }
    drop(simulation);
}
