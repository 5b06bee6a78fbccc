//! The shapes that the operations are timed on.

use super::Options;
use crate::grid::Shape;

const STANDARD: [Shape; 5] = [
    Shape::cube(16, 1, 1),
    Shape::cube(32, 3, 25),
    Shape::cube(64, 3, 25),
    Shape::cube(128, 1, 19),
    Shape::cube(128, 3, 25),
];

impl Options {
    pub(super) fn sync_shapes(&self) -> Vec<Shape> {
        match self.quick {
            true => STANDARD[..2].to_vec(),
            false => [&STANDARD[..], &[Shape::cube(256, 3, 8)]].concat(),
        }
    }

    pub(super) fn exchange_shapes(&self) -> Vec<Shape> {
        match self.quick {
            true => [&STANDARD[..2], &[Shape::cube(32, 1, 19).in_blocks(16)]].concat(),
            false => [&STANDARD[..], &[Shape::cube(96, 1, 19).in_blocks(16)]].concat(),
        }
    }

    pub(super) fn whole_shapes(&self) -> Vec<Shape> {
        match self.quick {
            true => vec![Shape::cube(64, 0, 4)],
            false => vec![Shape::cube(64, 0, 25), Shape::cube(256, 0, 2)],
        }
    }
}
