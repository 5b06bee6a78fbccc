//! Boxes, strided layouts, ghost regions, decompositions and exchange plans.
#![forbid(unsafe_code)]

mod box_copy;
mod box_tree;
mod cartesian;
mod domain;
mod exchange_plan;
mod layout;
mod neighbourhood;
mod ownership;
mod patch;
mod region;
mod region_set;
mod set_memo;
mod stencil;

pub use box_copy::{BoxCopy, End};
pub use cartesian::{cartesian_blocks, choose_process_grid};
pub use domain::{Block, BlockId, Centring, Domain};
pub use exchange_plan::{ExchangePlan, Message, Move};
pub use layout::{ComponentOrder, Layout};
pub use neighbourhood::Neighbourhood;
pub use patch::Patch;
pub use region::{COMPONENT_AXIS, Faces, Region};
pub use region_set::RegionSet;
pub use stencil::{Direction, Reach, Stencil};
