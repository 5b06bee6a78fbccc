//! 4D copies between any two views.

use crate::quantity::{read, write};
use crate::random_layouts::{pick, seeded};
use crate::world::refused;
use openclruntime::comm::Comm;
use openclruntime::config::ParameterFile;
use openclruntime::device::HostAllocation;
use openclruntime::geometry::*;
use openclruntime::standalone::{ArrayView, Simulation};
use openclruntime::transfer::Memory;
use proptest::prelude::*;
use proptest::test_runner::TestRng;
use std::array::from_fn;

/// A padded array of random bytes on either side, and the pages that hold it if on the host.
fn random_view(
    simulation: &Simulation,
    rng: &mut TestRng,
    element_size: usize,
) -> (ArrayView, HostAllocation) {
    let extent = from_fn(|_| rng.random_range(1..=6));
    let allocated = extent.map(|points| points + pick(rng, &[0, 0, 2]));
    let order = pick(rng, &[ComponentOrder::First, ComponentOrder::Last]);
    let layout = Layout::padded(element_size, extent, allocated, order).unwrap();
    let offset = pick(rng, &[0, 3 * element_size as u64]);
    let pages = HostAllocation::new((offset + layout.span()) as usize).unwrap();
    let memory = match rng.random_bool(0.6) {
        true => Memory::Device(
            simulation
                .runtime
                .store
                .device
                .allocate(offset + layout.span())
                .unwrap(),
        ),
        false => Memory::Host {
            memory: pages.memory(),
            pinned: false,
        },
    };
    let (view, mut bytes) = (
        ArrayView {
            memory,
            offset,
            layout,
        },
        vec![0; layout.span() as usize],
    );
    rng.fill_bytes(&mut bytes);
    write(simulation, &view, &bytes);
    (view, pages)
}

#[test]
fn a_copy_moves_its_box_and_nothing_else() {
    let mut simulation = Simulation::new(Comm::serial(), ParameterFile::default()).unwrap();
    for seed in 0..200 {
        let rng = &mut seeded([seed, 0]);
        let size = pick(rng, &[1, 3, 4, 8, 24]);
        let [(from, _from_pages), (other, _other_pages)] =
            [(); 2].map(|()| random_view(&simulation, rng, size));
        let to = if rng.random_bool(0.25) { &from } else { &other };
        let [source, target] = [&from, to].map(|view| view.layout.extent());
        let extent: [i64; 4] = from_fn(|axis| rng.random_range(1..=source[axis].min(target[axis])));
        let [lo, corner] = [source, target]
            .map(|all| from_fn(|axis| rng.random_range(0..=all[axis] - extent[axis])));
        let region = Region::new(lo, from_fn(|axis| lo[axis] + extent[axis]));

        let (original, mut expected) = (read(&simulation, &from), read(&simulation, to));
        for point in region.points() {
            let at = to
                .layout
                .offset_of(from_fn(|axis| point[axis] - lo[axis] + corner[axis]));
            let element = &original[from.layout.offset_of(point) as usize..][..size];
            expected[at as usize..][..size].copy_from_slice(element);
        }
        refused(
            simulation.copy(&from, &region, to, target),
            &["the target", "does not lie within"],
        );
        if rng.random() {
            simulation.copy(&from, &region, to, corner).unwrap();
        } else {
            simulation.start_copy(&from, &region, to, corner).unwrap();
            simulation.finish().unwrap();
        }
        assert!(read(&simulation, to) == expected, "seed {seed}");
    }
}
