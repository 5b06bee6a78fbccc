//! What the runtime asks of the code that it serves: shapes, pointers and names.

mod element;
mod memory;

pub use element::{Element, ElementType};
pub use memory::HostMemory;

use crate::Result;
use crate::geometry::{Layout, Patch};

/// Names one array. A block is what Carpet calls a component.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Key {
    pub variable: u32,
    pub level: u32,
    pub block: u32,
    pub timelevel: u32,
}

impl Key {
    #[must_use]
    pub fn at(self, timelevel: u32) -> Self {
        Self { timelevel, ..self }
    }
}

/// Where the array belongs, without its variable.
impl std::fmt::Display for Key {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            f,
            "timelevel {} (level {}, block {})",
            self.timelevel, self.level, self.block
        )
    }
}

/// One array of the host's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HostArray {
    pub memory: HostMemory,
    pub layout: Layout,
    pub element: ElementType,
    /// The store is sure to be told before this memory is freed. Only then may it pin the
    /// array, choose to build a buffer on it, or rely on it when the device is full.
    pub lifetime_known: bool,
}

pub trait Host {
    /// The variable's name, for messages.
    fn name(&self, variable: u32) -> String;

    /// The arrays that one entry of an entry point's list stands for: one per block that the
    /// call covers. Refuses an unknown variable, level or timelevel.
    fn keys(&self, variable: i32, level: i32, timelevel: i32) -> Result<Vec<Key>>;

    /// Where the array is now.
    fn array(&self, key: Key) -> Result<HostArray>;

    /// The array's ghost zones.
    fn patch(&self, key: Key) -> Result<Patch>;
}
