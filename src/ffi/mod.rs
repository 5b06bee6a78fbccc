//! The exported functions. Each checks and converts its arguments, calls the library, and
//! turns the outcome into a status.
//!
//! All have one safety contract, which the headers state: every pointer is null or points to
//! what its type and the function's description say.
#![allow(non_camel_case_types, clippy::missing_safety_doc)]

mod arrays;
mod blocks;
/// cbindgen:ignore
mod cactus;
mod call_kernel;
mod copy;
mod entry_points;
mod exchange;
/// cbindgen:ignore
mod fortran;
mod handle;
mod kernels;
mod lent_text;
mod logging;
mod pointers;
mod reduce;
mod runtime;
mod status;
mod types;

pub use arrays::*;
pub use blocks::*;
pub use call_kernel::*;
pub use copy::*;
pub use entry_points::*;
pub use exchange::*;
pub use handle::oclrt_runtime;
pub use kernels::*;
pub use logging::*;
pub use reduce::*;
pub use runtime::*;
pub use status::*;
pub use types::*;
