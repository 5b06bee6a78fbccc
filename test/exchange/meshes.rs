//! Distributing and gathering meshes that take more chunks than a rank's ring holds.

use crate::quantity::{block, decompose, periodic, read, variable, write};
use crate::world::{World, name_case, on_ranks};
use mpi::traits::*;
use openclruntime::geometry::*;
use openclruntime::host::{ElementType, Key};
use openclruntime::standalone::*;
use openclruntime::store::{Intent, Side};

/// The cells, the components, their order, and the 8-byte words of an element. Chunks here have
/// 256 KiB, and these need cuts across components, planes, rows and within a row; the last has
/// elements larger than a chunk. The first is small, so that the rings must grow after it.
const SHAPES: [([i64; 3], i64, ComponentOrder, usize); 6] = [
    ([12, 2, 2], 1, ComponentOrder::Last, 1),
    ([24, 11, 7], 101, ComponentOrder::Last, 3),
    ([48, 31, 43], 3, ComponentOrder::First, 3),
    ([48, 701, 2], 1, ComponentOrder::Last, 7),
    ([60_000, 1, 1], 1, ComponentOrder::Last, 9),
    ([12, 1, 1], 1, ComponentOrder::Last, 40_000),
];

#[test]
fn large_meshes_arrive_whole_by_every_transport() {
    on_ranks(3, |world| {
        for (turn, setup) in world.setups(0).into_iter().enumerate() {
            let simulation = &mut world.set_up(&world.all, setup);
            for (number, shape) in SHAPES.into_iter().enumerate() {
                name_case((setup, shape));
                there_and_back(world, simulation, shape, turn + number);
            }
        }
    });
}

/// Rank 0 has two blocks, and the others one each. Every word holds its place in the mesh.
fn there_and_back(
    world: &World,
    simulation: &mut Simulation,
    (size, components, order, words): ([i64; 3], i64, ComponentOrder, usize),
    turn: usize,
) {
    let ([nx, ny, nz], rank) = (size, world.all.rank() as u32);
    let blocks = [(0, 1, 0), (1, 5, 1), (5, 9, 2), (9, 12, 0)]
        .map(|(lo, hi, owner)| block([lo * nx / 12, 0, 0], [hi * nx / 12, ny, nz], owner));
    let domain = periodic(size, [1, 0, 0]);
    decompose(simulation, domain, Partition::Blocks(&blocks));
    let variable = Variable {
        components,
        order,
        ..variable(
            simulation,
            ElementType::Opaque((8 * words).try_into().unwrap()),
        )
    };
    let variable = simulation.add_variable(variable).unwrap();
    simulation.allocate_all(variable, 0).unwrap();
    let key = |block| Key {
        variable,
        block,
        ..Key::default()
    };
    let own = || (0..).zip(blocks.iter().filter(|block| block.owner == rank));
    let in_mesh = Layout::dense(words, [nx, ny, nz, components], order).unwrap();
    // What a block's array holds if the mesh counts from `first`. Ghosts stay 0.
    let image = |cells: &Region, layout: &Layout, first: i64| {
        let mut image = vec![0; layout.span() as usize / 8];
        for point @ [x, y, z, component] in cells.with_components(components).points() {
            let at = layout.offset_of([x - cells.lo[0] + 1, y, z, component]) as usize / 8;
            let values = first + in_mesh.offset_of(point)..;
            (image[at..][..words].iter_mut().zip(values)).for_each(|(word, value)| *word = value);
        }
        image
    };
    let mesh = |root, first| -> Vec<i64> {
        let count = if rank == root { in_mesh.span() } else { 0 };
        (first..first + count as i64).collect()
    };
    let side = [Side::Device, Side::Device, Side::Host][turn / 2 % 3];
    for (number, block) in own() {
        let view = simulation.view(side, Intent::Write, key(number), None);
        let view = view.unwrap();
        let image = image(&block.cells, &view.layout, 1);
        write(simulation, &view, bytemuck::cast_slice(&image));
    }

    let root = (turn % 3) as u32;
    let mut gathered = mesh(root, -7);
    simulation.gather(key(0), root, &mut gathered).unwrap();
    assert!(gathered == mesh(root, 1), "the gathered mesh differs");

    let (root, first) = ((root + 1) % 3, 1 << 40);
    let sent = mesh(root, first);
    simulation.distribute(key(0), root, &sent).unwrap();
    for (number, block) in own() {
        let view = simulation.view(Side::Host, Intent::Read, key(number), None);
        let view = view.unwrap();
        let image = image(&block.cells, &view.layout, first);
        let is_right = read(simulation, &view) == bytemuck::cast_slice::<_, u8>(&image);
        assert!(is_right, "block {number} differs");
        simulation.unregister(key(number)).unwrap();
    }
}

/// MPI counts in 32 bits.
#[test]
#[ignore = "needs 7 GiB: make test-large"]
fn a_share_can_exceed_2_gib() {
    on_ranks(2, |world| {
        let (size, is_root) = ([1024, 1024, 260], world.all.rank() == 0);
        let simulation = &mut world.set_up(&world.all, ["staged", "auto"]);
        let blocks = [block([0; 3], size, 1)];
        decompose(
            simulation,
            periodic(size, [0; 3]),
            Partition::Blocks(&blocks),
        );
        let variable = variable(simulation, ElementType::I64);
        let variable = simulation.add_variable(variable).unwrap();
        simulation.allocate_all(variable, 0).unwrap();
        let key = Key {
            variable,
            ..Key::default()
        };
        let values = 0..if is_root { size.iter().product() } else { 0 };
        let mut mesh: Vec<i64> = values.clone().collect();
        simulation.distribute(key, 0, &mesh).unwrap();
        if !is_root {
            let view = simulation.view(Side::Host, Intent::Read, key, None);
            let bytes = read(simulation, &view.unwrap());
            let mut words = bytes.chunks(8).zip(0_i64..);
            assert!(words.all(|(word, place)| word == place.to_ne_bytes()));
        }
        mesh.fill(-1);
        simulation.gather(key, 0, &mut mesh).unwrap();
        assert!(mesh.into_iter().eq(values), "the gathered mesh differs");
    });
}
