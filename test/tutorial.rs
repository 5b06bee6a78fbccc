//! The manual's code. The tutorial's listings and the Rust example solve one problem with a known
//! answer, and `test/manual/` runs the other pages' fragments.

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

#[test]
#[cfg(feature = "mpi")]
fn the_fragments_do_what_their_pages_say() {
    Program::built("test/manual-c").run().succeeds();
    let folder = tempfile::tempdir().unwrap();
    let settings = "OpenCLRunTime::memory_model = copy";
    std::fs::write(folder.path().join("run.par"), settings).unwrap();
    let fortran = Program::built("test/manual-fortran").arg(folder.path());
    fortran.ranks(1).run().succeeds();
}

#[test]
fn no_listing_is_left_out() {
    let read = |path: &str| std::fs::read_to_string(source_file(path)).unwrap();
    let programs = read("test/manual/fragments.c") + &read("test/manual/fragments.f90");
    for page in ["exchange", "kernels", "fortran", "memory-models"] {
        let text = read(&format!("docs/{page}.md"));
        for fence in text.lines().filter_map(|line| line.strip_prefix("```")) {
            let (language, name) = fence.split_once(' ').unwrap_or((fence, "?"));
            assert!(
                ["", "sh"].contains(&language) || programs.contains(&format!("{page}-{name}")),
                "test/manual does not compile the listing {fence:?} of {page}.md"
            );
        }
    }
}
