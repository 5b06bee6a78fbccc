//! Users' kernels, linear combinations and reductions.

mod argument;
mod plain;
mod shape;
mod text;

pub use argument::{Argument, ArgumentKind};
pub use plain::PlainKernel;
