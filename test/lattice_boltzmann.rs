//! The lattice-Boltzmann example: many blocks, and only some components in each direction.

#[path = "support/programs.rs"]
mod programs;

use programs::{Outcome, Program, source_file};
use std::f64::consts::TAU;
use std::fs;

const N: usize = 12;

/// The outcome, and the dump.
fn run(ranks: usize, block_size: usize, steps: usize, model: &str) -> (Outcome, Vec<u8>) {
    let folder = tempfile::tempdir().unwrap();
    let [file, dump] = ["run.par", "f.bin"].map(|name| folder.path().join(name));
    let text = format!(
        "LatticeBoltzmann::n = {N}\nLatticeBoltzmann::block_size = {block_size}\n\
         LatticeBoltzmann::steps = {steps}\nLatticeBoltzmann::dump = {dump:?}\n\
         OpenCLRunTime::memory_model = {model:?}\n"
    );
    fs::write(&file, text).unwrap();
    let program = Program::built("lattice-boltzmann").ranks(ranks);
    (program.arg(file).run().succeeds(), fs::read(dump).unwrap())
}

#[test]
fn the_taylor_green_vortex_decays_within_one_percent_of_theory() {
    let file = source_file("examples/lattice_boltzmann/lattice_boltzmann.par");
    let program = Program::built("lattice-boltzmann").ranks(2);
    let outcome = program.arg(file).run().succeeds();
    let (viscosity, k_squared) = (0.1, 3.0 * (TAU / 48.0).powi(2));
    let ratio = outcome.number("energy decay rate:") / (2.0 * viscosity * k_squared);
    assert!((ratio - 1.0).abs() < 0.01, "{outcome}");
}

#[test]
fn same_bits_for_any_blocks_and_ranks() {
    let (_, expected) = run(1, 0, 10, "copy");
    assert_eq!(expected.len(), 19 * N.pow(3) * size_of::<f64>());
    for case @ (ranks, block_size, model) in [
        (1, 4, "copy"),
        (2, 6, "map"),
        (3, 4, "auto"),
        (4, 5, "copy"),
    ] {
        let (_, dump) = run(ranks, block_size, 10, model);
        assert!(dump == expected, "{case:?} differs from one block");
    }
}

#[test]
fn only_the_populations_that_cross_are_sent() {
    let sent = |steps| run(2, 0, steps, "copy").0.number("  ghost exchange") as usize;
    // Each of two slabs gets five populations on two faces, and one on their eight edges.
    let per_step = (2 * 5 * N * N + 8 * N) * size_of::<f64>();
    assert_eq!(sent(5) - sent(2), 3 * per_step);
}
