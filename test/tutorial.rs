//! The listings of docs/tutorial.md and the Rust example all solve one problem with a known answer.

#[path = "support/programs.rs"]
mod programs;

use programs::{Program, source_file};
use std::f64::consts::PI;

fn assert_decays_as_the_scheme_must(program: &str) {
    let expected = (1.0 - 3.0 * 0.1 * 4.0 * (PI / 32.0).sin().powi(2)).powi(100);
    let line = format!("amplitude: {expected:.9}");
    let outcome = Program::built(program).run().succeeds();
    assert_eq!(outcome.stdout.trim(), line);
    let page = std::fs::read_to_string(source_file("docs/tutorial.md")).unwrap();
    assert!(page.contains(&line), "the tutorial should quote {line:?}");
}

#[test]
fn in_c() {
    assert_decays_as_the_scheme_must("tutorial/heat-c");
}

#[test]
fn in_fortran() {
    assert_decays_as_the_scheme_must("tutorial/heat-fortran");
}

#[test]
fn in_rust() {
    assert_decays_as_the_scheme_must("examples/heat");
}
