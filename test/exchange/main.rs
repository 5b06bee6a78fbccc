//! Ghost exchange on real devices and real MPI. Each test starts this binary again under `mpirun`.

mod absences;
mod copies;
mod edge_cases;
mod indexed;
mod meshes;
mod misuse;
#[allow(dead_code)]
#[path = "../planner/model.rs"]
mod model;
mod overlap;
mod petsc;
#[path = "../support/programs.rs"]
mod programs;
mod quantity;
mod random_layouts;
mod ring;
mod vector_kernels;
mod world;
