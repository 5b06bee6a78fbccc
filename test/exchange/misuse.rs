//! Bad layouts and calls at the wrong time: a clear error, no hang, and no data changed.

use crate::quantity::{block, decompose, everything, periodic, variable};
use crate::ring::{Ring, ring_domain};
use crate::world::{cases, on_ranks, refused_by_all};
use openclruntime::exchange::ExchangeSpec;
use openclruntime::geometry::*;
use openclruntime::host::ElementType;
use openclruntime::standalone::*;
use openclruntime::store::Side;

#[test]
fn misuse_is_refused_without_a_hang_or_a_change() {
    on_ranks(3, |world| {
        let mut ring = Ring::new(world, "memory_model = \"copy\"");
        cases!(&mut ring =>
            bad_layouts,
            ranks_disagree_on_the_layout,
            bad_plans,
            bad_pack_kernels,
            ranks_disagree_on_a_plan,
            calls_out_of_turn,
            changes_in_flight,
            bad_meshes,
            a_plan_too_wide_for_new_blocks,
        );
    });
}

fn bad_layouts(ring: &mut Ring) {
    let (domain, first) = (ring_domain(), block([0; 3], [5, 2, 1], 1));
    for (words, second) in [
        (
            &["block 0", "overlaps block 1"][..],
            block([4, 0, 0], [9, 2, 1], 2),
        ),
        (&["rank 3", "only 3 ranks"], block([5, 0, 0], [9, 2, 1], 3)),
        (
            &["5..10", "outside the domain"],
            block([5, 0, 0], [10, 2, 1], 0),
        ),
        (&["block 1", "no cells"], block([7, 0, 0], [6, 2, 1], 0)),
    ] {
        ring.refuse_layout(words, domain, Partition::Blocks(&[first, second]));
    }
    for (words, domain) in [
        (&["[9, -2, 1]"][..], periodic([9, -2, 1], [1; 3])),
        (&["[-1, -1]", "negative"], periodic([9; 3], [1, -1, 1])),
        (&["4294967296", "2^62"], periodic([1 << 32; 3], [1; 3])),
    ] {
        ring.refuse_layout(words, domain, Partition::default());
    }
    for (word, ranks, max_block_size) in [
        ("[2, 2, 1]", [2, 2, 1], [0; 3]),
        ("[-4, 0, 0]", [0; 3], [-4, 0, 0]),
    ] {
        ring.refuse_layout(
            &[word],
            domain,
            Partition::Cartesian {
                ranks,
                max_block_size,
            },
        );
    }
    ring.check_works();
}

fn ranks_disagree_on_the_layout(ring: &mut Ring) {
    let usual = ring_domain();
    for (word, odd) in [
        (
            "the size [8, 2, 1]",
            Domain {
                size: [8, 2, 1],
                ..usual
            },
        ),
        (
            "the periodic axes",
            Domain {
                periodic: [false; 3],
                ..usual
            },
        ),
        (
            "the ghost widths",
            Domain {
                ghost: [[1; 2]; 3],
                ..usual
            },
        ),
    ] {
        ring.refuse_layout(
            &["rank 1", "disagree", word],
            ring.on_one(odd, usual),
            Partition::default(),
        );
    }
    let blocks = [block([0; 3], [9, 2, 1], ring.on_one(1, 0))];
    ring.refuse_layout(
        &["rank 1", "disagree", "a list of 1 blocks"],
        usual,
        Partition::Blocks(&blocks),
    );
    ring.check_works();
}

fn bad_plans(ring: &mut Ring) {
    let field = ring.quantity.field;
    for (word, spec) in [
        (
            "level 5",
            ExchangeSpec::new(5, Reach::Faces, None, Side::Device),
        ),
        (
            "axis is 3",
            ExchangeSpec::new(0, Reach::Axis(3), None, Side::Device),
        ),
        (
            "[3, 3]",
            ExchangeSpec::new(0, Reach::Faces, Some([[3; 2]; 3]), Side::Device),
        ),
        (
            "[-1, -1]",
            ExchangeSpec::new(0, Reach::Faces, Some([[-1; 2]; 3]), Side::Device),
        ),
    ] {
        ring.refuse_plan(&[word], ring.on_one(spec, everything()), &[field]);
    }
    for (word, odd) in [
        ("unknown variable 99", FieldSpec::new(99)),
        (
            "no timelevel 1",
            FieldSpec {
                timelevel: 1,
                ..field
            },
        ),
        (
            "the mask 0x2",
            FieldSpec {
                component_masks: Some([2; 27]),
                ..field
            },
        ),
    ] {
        ring.refuse_plan(&["rank 1", word], everything(), &[ring.on_one(odd, field)]);
    }
    ring.refuse_plan(&["twice"], everything(), &[field, field]);
    let plan = ring.plan;
    ring.all_refuse(&["twice"], |simulation| {
        simulation.add_to_exchange(plan, &field)
    });

    let other = ring.another();
    if ring.rank == 1 {
        ring.simulation.unregister(other.key(0)).unwrap();
    }
    let both = ring
        .simulation
        .create_exchange(everything(), &[field, other.field])
        .unwrap();
    ring.all_refuse(
        &["rank 1", &other.variable.name, "no array"],
        |simulation| simulation.exchange(both),
    );
    ring.check_works();
}

fn bad_pack_kernels(ring: &mut Ring) {
    let [pack, unpack] = ["pack", "unpack"].map(|name| {
        ring.simulation
            .compile(include_str!("pack.cl"), name, "")
            .unwrap()
    });
    let short = ring
        .simulation
        .compile("__kernel void brief(__global uint *u) {}", "brief", "")
        .unwrap();
    let wide = include_str!("pack.cl").replace("const uint *message", "const uint8 *wide");
    let wide = wide.replace("~message[place_in_box()]", "wide->x");
    let wide = ring.simulation.compile(&wide, "unpack", "").unwrap();
    let words = variable(&ring.simulation, ElementType::U32);
    let words = FieldSpec::new(ring.simulation.mesh.add_variable(words).unwrap());
    let packed = |field, unpack| FieldSpec {
        kernels: Some(PackKernels {
            pack,
            unpack,
            bytes_per_point: [4; 27],
        }),
        ..field
    };
    let masked = FieldSpec {
        component_masks: Some([1; 27]),
        ..words
    };
    for (word, field) in [
        ("\"brief\"", packed(words, short)),
        (
            "the array holds double",
            packed(ring.quantity.field, unpack),
        ),
        ("aligned to 32 bytes", packed(words, wide)),
        ("not a kernel", packed(words, KernelId(-1))),
        ("both component masks and kernels", packed(masked, unpack)),
    ] {
        ring.refuse_plan(&[word], everything(), &[field]);
    }
    let on_host = ExchangeSpec::new(0, Reach::Faces, None, Side::Host);
    ring.refuse_plan(&["on the host"], on_host, &[packed(words, unpack)]);
}

fn ranks_disagree_on_a_plan(ring: &mut Ring) {
    let (field, other) = (ring.quantity.field, ring.another());
    let mut disagree = |words: [&str; 2], spec, fields: &[FieldSpec]| {
        let (spec, fields) =
            ring.on_one((spec, fields), (everything(), std::slice::from_ref(&field)));
        ring.refuse_plan(&["rank 1", "disagree", words[0], words[1]], spec, fields);
    };
    disagree([&other.variable.name, "v0"], everything(), &[other.field]);
    disagree(
        [&other.variable.name, "nothing more"],
        everything(),
        &[field, other.field],
    );
    disagree(
        ["masks", "v0"],
        everything(),
        &[FieldSpec {
            component_masks: Some([0; 27]),
            ..field
        }],
    );
    let spec = |reach, widths, side| ExchangeSpec::new(0, reach, widths, side);
    disagree(
        ["Faces", "Corners"],
        spec(Reach::Faces, None, Side::Device),
        &[field],
    );
    disagree(
        ["[0, 0]", "full widths"],
        spec(Reach::Corners, Some([[0; 2]; 3]), Side::Device),
        &[field],
    );
    disagree(
        ["Host", "Device"],
        spec(Reach::Corners, None, Side::Host),
        &[field],
    );

    let mixed = variable(
        &ring.simulation,
        ring.on_one(ElementType::F32, ElementType::F64),
    );
    let (mixed, plan) = (
        FieldSpec::new(ring.simulation.mesh.add_variable(mixed).unwrap()),
        ring.plan,
    );
    ring.refuse_plan(&["disagree", "F32", "F64"], everything(), &[mixed]);
    ring.all_refuse(&["disagree", "F32", "F64"], |simulation| {
        simulation.add_to_exchange(plan, &mixed)
    });

    let [a, b] = [(); 2].map(|()| {
        ring.simulation
            .create_exchange(everything(), &[field])
            .unwrap()
    });
    let chosen = ring.on_one(a, b);
    ring.all_refuse(&["which exchange to start"], |simulation| {
        simulation.start_exchange(chosen)
    });
    ring.all_refuse(&["which exchange to destroy"], |simulation| {
        simulation.destroy_exchange(chosen)
    });
    ring.check_works();
}

fn calls_out_of_turn(ring: &mut Ring) {
    let plan = ring.plan;
    ring.all_refuse(&["not been started"], |simulation| {
        simulation.wait_for_exchange(plan)
    });
    ring.all_refuse(&["not been started"], |simulation| {
        simulation.test_exchange(plan)
    });
    let gone = ring.simulation.create_exchange(everything(), &[]).unwrap();
    ring.simulation.destroy_exchange(gone).unwrap();
    for call in [
        Simulation::start_exchange,
        Simulation::wait_for_exchange,
        Simulation::destroy_exchange,
    ] {
        ring.all_refuse(&["was destroyed"], |simulation| call(simulation, gone));
    }
    ring.check_works();
}

fn changes_in_flight(ring: &mut Ring) {
    let (other, key, plan) = (ring.another(), ring.quantity.key(0), ring.plan);
    let simulation = &mut ring.simulation;
    simulation.start_exchange(plan).unwrap();
    for outcome in [
        simulation.start_exchange(plan),
        simulation.add_to_exchange(plan, &other.field),
        simulation.destroy_exchange(plan),
        simulation.decompose(0, &ring_domain(), Partition::default()),
        simulation.unregister(key),
        simulation.rebind(key, Storage::Allocated, [0; 4], Contents::New),
        simulation.swap(other.key(0), key),
        simulation.cycle(key.variable, 0),
    ] {
        refused_by_all(outcome, simulation, &["in flight"]);
    }
    other.check_untouched(simulation);
    simulation.unregister(other.key(0)).unwrap();
    simulation.wait_for_exchange(plan).unwrap();
    ring.quantity.check_filled(simulation);
    ring.check_works();
}

fn bad_meshes(ring: &mut Ring) {
    let (key, root, mut mesh) = (ring.quantity.key(0), ring.on_one(1, 0), [1.0; 18]);
    ring.all_refuse(&["144 bytes", "136"], |simulation| {
        simulation.distribute(key, 2, &mesh[1..])
    });
    ring.all_refuse(&["144 bytes", "136"], |simulation| {
        simulation.gather(key, 2, &mut mesh[1..])
    });
    ring.all_refuse(&["the root is rank 3"], |simulation| {
        simulation.gather(key, 3, &mut mesh)
    });
    ring.all_refuse(&["disagree", "the root 1"], |simulation| {
        simulation.distribute(key, root, &mesh)
    });
    ring.all_refuse(
        &["disagree", "gather", "distribute"],
        |simulation| match root {
            0 => simulation.gather(key, 0, &mut mesh),
            _ => simulation.distribute(key, 0, &mesh),
        },
    );
    assert_eq!(mesh, [1.0; 18]);
}

fn a_plan_too_wide_for_new_blocks(ring: &mut Ring) {
    let spec = ExchangeSpec::new(0, Reach::Faces, Some(ring_domain().ghost), Side::Device);
    let wide = ring
        .simulation
        .create_exchange(spec, &[ring.quantity.field])
        .unwrap();
    ring.simulation.exchange(wide).unwrap();
    ring.quantity.model = decompose(
        &mut ring.simulation,
        periodic([9, 2, 1], [1; 3]),
        Partition::default(),
    );
    ring.quantity
        .register(&mut ring.simulation, &mut Vec::new());
    ring.check_works();
    ring.all_refuse(&["widths [[2, 2]"], |simulation| {
        simulation.start_exchange(wide)
    });
}
