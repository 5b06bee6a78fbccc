//! PETSc's DMDA as a second oracle. Where PETSc is installed, `make programs` records its ghosts.

use crate::programs::{Program, build_folder};

#[test]
fn the_ghosts_are_those_of_petscs_dmda() {
    let recording = build_folder().join("test/dmda-ghosts");
    if !recording.exists() {
        return eprintln!("skipped: install PETSc, and `make programs` writes {recording:?}");
    }
    let compare = Program::built("test/dmda-compare").ranks(8).arg(recording);
    assert!(
        compare
            .run()
            .succeeds()
            .number("ghosts as DMDA fills them:")
            > 0.0
    );
}
