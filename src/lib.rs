//! Keeps a simulation's grid variables on an OpenCL device and fills their ghost zones.

/// cbindgen:ignore
pub mod cactus;
pub mod comm;
pub mod config;
pub mod device;
pub mod error;
pub mod exchange;
pub mod ffi;
pub mod geometry;
pub mod host;
pub mod kernel;
pub mod runtime;
pub mod standalone;
pub mod store;
pub mod trace;
pub mod transfer;

pub use error::{Error, ErrorKind, Result};
