//! Boxes, strided layouts, ghost regions, decompositions and exchange plans.
#![forbid(unsafe_code)]

mod region;

pub use region::{COMPONENT_AXIS, Faces, Region};
