//! The caller's own indices, for a language whose arrays need not start at 0.

use super::Mesh;
use crate::Result;
use crate::host::Key;
use std::array::from_fn;

impl Mesh {
    /// The caller's index of the first point of a block's arrays. Unless it has said otherwise,
    /// the first point that is no ghost is 1.
    pub fn lower_bounds(&self, level: u32, block: u32) -> Result<[i64; 3]> {
        let ghost = self.block(level, block)?.ghost;
        let chosen = self.level(level)?.lower_bounds.get(&block).copied();
        Ok(chosen.unwrap_or(from_fn(|axis| 1 - ghost[axis][0])))
    }

    /// Holds until the level gets new blocks.
    pub fn set_lower_bounds(&mut self, level: u32, block: u32, lower: [i64; 3]) -> Result<()> {
        self.block(level, block)?;
        let level = self.levels.entry(level).or_default();
        level.lower_bounds.insert(block, lower);
        Ok(())
    }

    /// The caller's index of a variable's first component.
    pub fn first_component(&self, variable: u32) -> i64 {
        self.first_components.get(&variable).copied().unwrap_or(1)
    }

    /// The caller's index of an array's first point and component.
    pub fn first_index(&self, key: Key) -> Result<[i64; 4]> {
        let [x, y, z] = self.lower_bounds(key.level, key.block)?;
        Ok([x, y, z, self.first_component(key.variable)])
    }
}
