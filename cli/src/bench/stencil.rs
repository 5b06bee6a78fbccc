//! A user's kernel on a grid of one array of doubles, from timelevel 0 to timelevel 1.

use crate::grid::Grid;
use crate::pattern::Salts;
use crate::session::Session;
use anyhow::Result;
use openclruntime::ffi::*;
use std::ffi::c_int;

pub struct Stencil<'a> {
    grid: &'a Grid<'a>,
    kernel: c_int,
    arguments: [oclrt_argument; 4],
    pub owned: oclrt_box,
}

impl<'a> Stencil<'a> {
    pub fn new(grid: &'a Grid) -> Result<Self> {
        let (array, place, _) = grid.arrays[0];
        let ([nx, ny, nz, _], ghost) = (place.extent, place.ghost);
        Ok(Self {
            grid,
            kernel: grid
                .runtime
                .create_kernel(include_str!("stencil.cl"), c"advance")?,
            arguments: [
                oclrt_reads(array),
                oclrt_writes(oclrt_array {
                    timelevel: 1,
                    ..array
                }),
                oclrt_integer(nx),
                oclrt_integer(nx * ny),
            ],
            owned: oclrt_box {
                lo: [ghost, ghost, ghost, 0],
                hi: [nx - ghost, ny - ghost, nz - ghost, 0],
            },
        })
    }

    /// Does not wait.
    pub fn run(&self, ranges: &[oclrt_box]) -> Result<()> {
        ranges.iter().try_for_each(|range| {
            self.grid
                .runtime
                .run_kernel(self.kernel, range, &self.arguments)
        })
    }

    /// Checks the result of a run on values of `salt`.
    pub fn check(&self, session: &Session, salt: u32) -> Result<()> {
        let mut result = self.grid.on_device(1, OCLRT_READ)?;
        for first in &mut result[0].place.origin[..3] {
            *first += 1;
        }
        session.check(&result, Salts::ghosts_and_owned(0, salt))
    }
}
