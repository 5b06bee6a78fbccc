//! Diffuses a sine wave on a periodic grid of eight blocks: `cargo run --example heat`

use openclruntime::{
    Comm, Domain, ElementType, ExchangeSpec, FieldSpec, Intent, KernelArgument, Key, ParameterFile,
    Partition, Reach, Region, Result, Side, Simulation, Variable,
};
use std::f64::consts::TAU;

const N: i64 = 32;
/// Points along each side of a block's array, with its two ghosts.
const SIDE: i64 = N / 2 + 2;

const SOURCE: &str = "
__kernel void diffuse(__global double *next, __global const double *u, long s) {
  long i = get_global_id(0) + s * (get_global_id(1) + s * get_global_id(2));
  double around = u[i - 1] + u[i + 1] + u[i - s] + u[i + s] + u[i - s * s] + u[i + s * s];
  next[i] = u[i] + 0.1 * (around - 6 * u[i]);
}";

fn main() -> Result<()> {
    // `Comm::from_fortran_handle` takes an MPI communicator instead.
    let mut simulation = Simulation::new(Comm::serial(), ParameterFile::default())?;
    let domain = Domain {
        size: [N; 3],
        periodic: [true; 3],
        ghost: [[1; 2]; 3],
    };
    let partition = Partition::Cartesian {
        ranks: [0; 3],
        max_block_size: [N / 2; 3],
    };
    simulation.decompose(0, &domain, partition)?;
    let variable = simulation.add_variable(Variable {
        timelevels: 2,
        ..Variable::new("u", ElementType::F64)
    })?;
    simulation.allocate_all(variable, 0)?;
    let u = Key {
        variable,
        ..Key::default()
    };

    let wave = |at: i64| (TAU * (at % N + at / N % N + at / (N * N)) as f64 / N as f64).cos();
    let mut mesh: Vec<f64> = (0..N * N * N).map(wave).collect();
    simulation.distribute(u, 0, &mesh)?;

    let faces = ExchangeSpec::new(0, Reach::Faces, None, Side::Device);
    let exchange = simulation.create_exchange(faces, &[FieldSpec::new(variable)])?;
    let diffuse = simulation.compile(SOURCE, "diffuse", "")?;
    let owned = Region::spatial([1; 3], [SIDE - 1; 3]);
    for _ in 0..100 {
        simulation.exchange(exchange)?;
        simulation.cycle(variable, 0)?;
        for block in 0..simulation.blocks(0)?.len() as u32 {
            let arguments = [
                KernelArgument::array(Key { block, ..u }, Intent::Write),
                KernelArgument::array(Key { block, ..u }.at(1), Intent::Read),
                KernelArgument::Integer(SIDE),
            ];
            simulation.run_kernel(diffuse, &owned, None, &arguments)?;
        }
    }

    simulation.gather(u, 0, &mut mesh)?;
    println!("amplitude: {:.9}", mesh[0]);
    Ok(())
}
