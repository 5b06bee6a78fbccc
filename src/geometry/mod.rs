//! Boxes, strided layouts, ghost regions, decompositions and exchange plans.
#![forbid(unsafe_code)]

mod box_tree;
mod cartesian;
mod domain;
mod exchange_plan;
mod neighbourhood;
mod ownership;
mod region;
mod stencil;

pub use cartesian::{cartesian_blocks, choose_process_grid};
pub use domain::{Block, BlockId, Centring, Domain};
pub use exchange_plan::{ExchangePlan, Message, Move};
pub use neighbourhood::Neighbourhood;
pub use region::{COMPONENT_AXIS, Faces, Region};
pub use stencil::{Direction, Reach, Stencil};
