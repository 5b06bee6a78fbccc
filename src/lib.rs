//! Keeps a simulation's grid variables on an OpenCL device and fills their ghost zones.

pub mod config;
pub mod error;
pub mod geometry;

pub use error::{Error, ErrorKind, Result};
