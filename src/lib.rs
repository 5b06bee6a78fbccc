//! Keeps a simulation's grid variables on an OpenCL device and fills their ghost zones.
//!
//! Start with [`Simulation`], or with `examples/heat.rs`.
//!
//! What is documented here is the Rust API, and is safe: the library allocates the arrays, and
//! lends them out only as borrowed slices. Rust cannot check a kernel's OpenCL source, which must
//! keep within the arrays that it is given.
//!
//! The hidden modules serve this project's own tool and tests. They pass raw memory around, are
//! not safe to use, and may change in any version.

/// cbindgen:ignore
#[doc(hidden)]
pub mod cactus;
#[doc(hidden)]
pub mod comm;
#[doc(hidden)]
pub mod config;
/// cbindgen:ignore
#[doc(hidden)]
pub mod device;
#[doc(hidden)]
pub mod error;
#[doc(hidden)]
pub mod exchange;
#[doc(hidden)]
pub mod ffi;
#[doc(hidden)]
pub mod geometry;
#[doc(hidden)]
pub mod host;
#[doc(hidden)]
pub mod kernel;
#[doc(hidden)]
pub mod runtime;
#[doc(hidden)]
pub mod standalone;
#[doc(hidden)]
pub mod store;
#[doc(hidden)]
pub mod trace;
#[doc(hidden)]
pub mod transfer;

#[doc(inline)]
pub use {
    comm::Comm,
    config::{ParameterFile, Value},
    error::{Error, ErrorKind, Result},
    exchange::{ExchangeSpec, PerDirection, direction_index},
    geometry::{Block, Centring, ComponentOrder, Direction, Domain, Faces, Layout, Reach, Region},
    host::{Element, ElementType, Key},
    kernel::Reduction,
    standalone::{
        BlockShape, Combination, ExchangeId, FieldSpec, KernelArgument, KernelId, PackKernels,
        Partition, Simulation, Variable,
    },
    store::{Intent, Side},
    trace::{Counters, KernelUse, Traffic},
};
