//! Users' kernels, linear combinations and reductions.

mod argument;
mod combination;
mod grid;
mod plain;
mod reduction;
mod shape;
mod table;
mod text;

pub use argument::{Argument, ArgumentKind};
pub use combination::LinearCombination;
pub use grid::{Constant, Grid, GridKernel, KernelHost, Member, Variables};
pub use plain::PlainKernel;
pub use reduction::{Reducer, Reduction};
