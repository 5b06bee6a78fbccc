//! Users' kernels, linear combinations and reductions.

mod argument;
mod grid;
mod plain;
mod shape;
mod table;
mod text;

pub use argument::{Argument, ArgumentKind};
pub use grid::{Constant, Grid, GridKernel, KernelHost, Member, Variables};
pub use plain::PlainKernel;
