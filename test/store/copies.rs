//! 4D copies between any two memories, against a copy made point by point.

use crate::fixture::{
    Plain, call, doubles, in_every_setting, open_block, random_box, random_order, under_copy,
};
use fastrand::Rng;
use openclruntime::geometry::{ComponentOrder, Layout, Region};
use openclruntime::standalone::{ArrayView, Simulation};
use openclruntime::store::{EntryPoint, Intent, Side};
use openclruntime::transfer::Memory;
use std::array::from_fn;

fn host_view(array: &mut Plain) -> ArrayView {
    ArrayView {
        memory: Memory::Host {
            memory: array.memory(),
            pinned: false,
        },
        offset: 0,
        layout: array.layout,
    }
}

/// All bytes of the view, padding included.
fn raw(view: &ArrayView) -> ArrayView {
    let layout = Layout::dense(
        1,
        [view.layout.span() as i64, 1, 1, 1],
        ComponentOrder::Last,
    )
    .unwrap();
    ArrayView {
        layout,
        ..view.clone()
    }
}

fn copy_bytes(simulation: &mut Simulation, from: &ArrayView, to: &ArrayView) {
    simulation
        .copy(&raw(from), &raw(from).layout.region(), &raw(to), [0; 4])
        .unwrap();
}

/// The array itself, or a copy that ends where a new buffer does.
fn place(simulation: &mut Simulation, rng: &mut Rng, array: &mut Plain) -> ArrayView {
    let on_host = host_view(array);
    if rng.u8(0..3) == 0 {
        return on_host;
    }
    let offset = rng.u64(0..5) * array.layout.element_size() as u64;
    let buffer = simulation
        .runtime
        .store
        .device
        .allocate(offset + array.layout.span())
        .unwrap();
    let on_device = ArrayView {
        memory: Memory::Device(buffer),
        offset,
        layout: array.layout,
    };
    copy_bytes(simulation, &on_host, &on_device);
    on_device
}

fn check_copy(simulation: &mut Simulation, rng: &mut Rng, size: usize, most: [i64; 4]) {
    let extent = most.map(|n| rng.i64(n / 2 + 1..=n));
    let [mut from, mut to] = [(); 2].map(|()| {
        let order = random_order(rng);
        Plain::random(rng, size, extent, order)
    });
    let within_one_array = rng.u8(0..4) == 0;
    if within_one_array {
        from = to.clone();
    }
    let region = random_box(rng, extent);
    let corner = from_fn(|axis| rng.i64(0..=extent[axis] - region.extent()[axis]));
    let mut expected = to.clone();
    for point in region.points() {
        expected
            .at_mut(from_fn(|axis| point[axis] - region.lo[axis] + corner[axis]))
            .copy_from_slice(from.at(point));
    }

    let target = place(simulation, rng, &mut to);
    let source = if within_one_array {
        target.clone()
    } else {
        place(simulation, rng, &mut from)
    };
    let copy = if rng.bool() {
        Simulation::copy
    } else {
        Simulation::start_copy
    };
    copy(simulation, &source, &region, &target, corner).unwrap();
    copy_bytes(simulation, &target, &host_view(&mut to));
    assert!(
        to.bytes() == expected.bytes(),
        "{region} of {source:?} to {corner:?} of {target:?}"
    );
}

#[test]
fn any_layout_and_element_size() {
    in_every_setting(|simulation| {
        let mut rng = Rng::with_seed(4);
        for size in [1, 2, 3, 4, 8, 12, 16, 40].repeat(12) {
            check_copy(simulation, &mut rng, size, [9, 6, 5, 4]);
        }
        for size in [500, 1024] {
            check_copy(simulation, &mut rng, size, [24, 12, 9, 3]);
        }
    });
}

#[test]
fn boxes_that_interleave_within_one_buffer() {
    let mut simulation = under_copy();
    simulation.add_block(0, open_block([4, 3, 2], 1)).unwrap();
    let u = doubles(&mut simulation, "u", 1);
    simulation
        .update::<f64>(u)
        .unwrap()
        .iter_mut()
        .zip(0..)
        .for_each(|(value, n)| *value = f64::from(n));
    let view = simulation
        .view(Side::Device, Intent::Update, u, None)
        .unwrap();
    simulation
        .copy(
            &view,
            &Region::spatial([0; 3], [2, 3, 2]),
            &view,
            [2, 0, 0, 0],
        )
        .unwrap();
    let expected: Vec<_> = (0..24).map(|n| f64::from(n / 4 * 4 + n % 2)).collect();
    assert_eq!(simulation.read::<f64>(u).unwrap(), expected);
}

#[test]
fn rusts_copies_declare_their_own_accesses() {
    in_every_setting(|simulation| {
        simulation.add_block(0, open_block([4, 3, 1], 0)).unwrap();
        let [u, v] = ["u", "v"].map(|name| doubles(simulation, name, 1));
        simulation.update::<f64>(v).unwrap().fill(9.0);
        let square = Layout::dense(8, [2, 2, 1, 1], ComponentOrder::Last).unwrap();
        let (all, mut values) = (square.region(), [1.0, 2.0, 3.0, 4.0]);
        simulation
            .upload_box(&values, &square, &all, u, [1, 0, 0, 0])
            .unwrap();
        let left = Region::spatial([0; 3], [3, 2, 1]);
        simulation.copy_box(u, &left, v, [1, 1, 0, 0]).unwrap();
        simulation
            .download_box(v, &all.shifted([1, 0, 0]), &mut values, &square, [0; 4])
            .unwrap();
        assert_eq!(values, [9.0, 9.0, 0.0, 1.0]);

        let error = simulation
            .upload_box(&values[..3], &square, &all, v, [0; 4])
            .unwrap_err();
        assert!(error.message.contains("needs 32 bytes"), "{error}");
        let expected = [9, 9, 9, 9, 9, 0, 1, 2, 9, 0, 3, 4].map(f64::from);
        assert_eq!(simulation.read::<f64>(v).unwrap(), expected);
    });
}

#[test]
fn a_started_copy_into_pinned_memory_is_done_before_the_host_reads() {
    let mut simulation = under_copy();
    simulation
        .add_block(0, open_block([128, 128, 64], 1))
        .unwrap();
    let [u, v] = ["u", "v"].map(|name| doubles(&mut simulation, name, 1));
    for round in 1..5 {
        simulation.update::<f64>(u).unwrap().fill(f64::from(round));
        let from = simulation
            .view(Side::Device, Intent::Read, u, None)
            .unwrap();
        let to = simulation.view(Side::Host, Intent::Write, v, None).unwrap();
        simulation
            .start_copy(&from, &from.layout.region(), &to, [0; 4])
            .unwrap();
        assert!(
            simulation
                .read::<f64>(v)
                .unwrap()
                .iter()
                .rev()
                .all(|&value| value == f64::from(round))
        );
    }
}

/// More chunks than the ring has slots, for long enough that every method has had its trials.
#[test]
fn transfers_that_go_round_the_ring() {
    in_every_setting(|simulation| {
        simulation
            .add_block(0, open_block([70, 70, 70], 3))
            .unwrap();
        let keys = ["a", "b", "c"].map(|name| doubles(simulation, name, 1));
        let rounds = if simulation.runtime.settings.transfer_method.keyword() == "auto" {
            14
        } else {
            2
        };
        let mut values: Vec<_> = (0..70 * 70 * 70 + 100).map(f64::from).collect();
        for _ in 0..rounds {
            values.rotate_left(3);
            for (key, values) in keys.iter().zip(values.windows(70 * 70 * 70)) {
                simulation
                    .update::<f64>(*key)
                    .unwrap()
                    .copy_from_slice(values);
            }
            call(simulation, EntryPoint::CopyToDevice, &keys);
            if simulation.runtime.settings.memory_model.keyword() == "copy" {
                // Wipes the host's copy at once, and behind the library's back.
                for key in keys {
                    simulation
                        .runtime
                        .store
                        .array(key)
                        .unwrap()
                        .memory
                        .write(&vec![0; 8 * 70 * 70 * 70]);
                }
            }
            call(simulation, EntryPoint::CopyToHost, &keys);
            for (key, values) in keys.iter().zip(values.windows(70 * 70 * 70)) {
                assert!(
                    bytemuck::cast_slice::<_, u8>(simulation.read::<f64>(*key).unwrap())
                        == bytemuck::cast_slice::<_, u8>(values)
                );
            }
        }
    });
}
