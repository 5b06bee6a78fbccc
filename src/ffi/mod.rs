//! The exported functions. Each checks and converts its arguments, calls the library, and
//! turns the outcome into a status.
//!
//! All have one safety contract, which the headers state: every pointer is null or points to
//! what its type and the function's description say.
#![allow(non_camel_case_types, clippy::missing_safety_doc)]

mod handle;
mod lent_text;
mod pointers;

// cbindgen writes the header in this order, and the blank lines keep rustfmt from sorting it.
mod status;

mod types;

mod runtime;

mod blocks;

mod arrays;

mod kernels;
mod reduce;

mod exchange;

mod copy;
mod device;
mod entry_points;
mod logging;
mod parameters;
mod report;

/// cbindgen:ignore
mod cactus;
mod call_kernel;
/// cbindgen:ignore
mod fortran;

pub use arrays::*;
pub use blocks::*;
pub use call_kernel::*;
pub use copy::*;
pub use device::*;
pub use entry_points::*;
pub use exchange::*;
pub use handle::oclrt_runtime;
pub use kernels::*;
pub use logging::*;
pub use parameters::*;
pub use reduce::*;
pub use report::*;
pub use runtime::*;
pub use status::*;
pub use types::*;
