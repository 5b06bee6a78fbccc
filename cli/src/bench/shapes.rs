//! The shapes that the operations are timed on.

use crate::grid::Shape;

#[derive(Clone, Copy, PartialEq)]
pub enum Scale {
    /// For checking alone.
    Tiny,
    Quick,
    Standard,
    /// The standard shapes, and the extremes.
    Wide,
    Drawn(u64),
}

const STANDARD: [Shape; 5] = [
    Shape::cube(16, 1, 1),
    Shape::cube(32, 3, 25),
    Shape::cube(64, 3, 25),
    Shape::cube(128, 1, 19),
    Shape::cube(128, 3, 25),
];

const EXTREMES: [Shape; 9] = [
    Shape::cube(8, 1, 1),
    Shape::cube(8, 2, 200),
    Shape::cube(32, 2, 200).of_floats(),
    Shape::cube(63, 3, 5),
    Shape::new([101, 53, 37], 2, 7).of_floats(),
    Shape::new([512, 512, 4], 2, 4),
    Shape::new([4, 512, 512], 2, 4).of_floats(),
    Shape::cube(64, 1, 3).in_blocks(32),
    Shape::cube(512, 1, 1),
];

const TINY: Shape = Shape::new([13, 10, 7], 2, 3).in_blocks(8);

impl Scale {
    pub fn pick<T>(self, small: T, large: T) -> T {
        match self {
            Self::Tiny | Self::Quick => small,
            _ => large,
        }
    }

    fn shapes(self, quick: &[Shape], standard: &[Shape], extremes: &[Shape]) -> Vec<Shape> {
        match self {
            Self::Tiny => vec![TINY],
            Self::Quick => quick.to_vec(),
            Self::Standard => standard.to_vec(),
            Self::Wide => [standard, extremes].concat(),
            Self::Drawn(seed) => {
                let mut random = fastrand::Rng::with_seed(seed);
                standard.iter().map(|_| draw(&mut random)).collect()
            }
        }
    }

    pub fn sync_shapes(self) -> Vec<Shape> {
        let standard = [&STANDARD[..], &[Shape::cube(256, 3, 8)]].concat();
        self.shapes(&STANDARD[..2], &standard, &EXTREMES)
    }

    pub fn exchange_shapes(self) -> Vec<Shape> {
        let in_blocks = |side| [Shape::cube(side, 1, 19).in_blocks(16)];
        self.shapes(
            &[&STANDARD[..2], &in_blocks(32)].concat(),
            &[&STANDARD[..], &in_blocks(96)].concat(),
            &[&EXTREMES[..], &[Shape::cube(128, 1, 1).in_blocks(8)]].concat(),
        )
    }

    pub fn whole_shapes(self) -> Vec<Shape> {
        self.shapes(
            &[Shape::cube(64, 0, 4)],
            &[Shape::cube(64, 0, 25), Shape::cube(256, 0, 2)],
            &[Shape::cube(8, 0, 200).of_floats(), Shape::cube(512, 0, 1)],
        )
    }

    /// For the operations that are timed on few shapes, by default one that fills a device.
    pub fn large_shapes(self) -> Vec<Shape> {
        let [small, .., prime, _, _, _, _] = EXTREMES;
        self.shapes(
            &[Shape::cube(32, 1, 2)],
            &[Shape::cube(256, 1, 2)],
            &[small, prime],
        )
    }

    /// For the operations whose cost lies in the number of variables.
    pub fn typical_shapes(self) -> Vec<Shape> {
        self.shapes(&[Shape::cube(16, 3, 5)], &STANDARD[2..3], &EXTREMES[1..2])
    }
}

/// Sides of 8 to 512 cells and 1 to 200 variables, evenly on a logarithmic scale, within 256 MiB
/// and 512 arrays.
fn draw(random: &mut fastrand::Rng) -> Shape {
    loop {
        let mut between = |low: f64, high: f64| (low * (high / low).powf(random.f64())).round();
        let cells = [(); 3].map(|()| between(8.0, 512.0) as i64);
        let mut shape = Shape::new(
            cells,
            between(1.0, 4.0) as i64,
            between(1.0, 200.0) as usize,
        );
        let block = between(16.0, 64.0) as i64;
        shape.block = (random.u8(..3) == 0).then_some(block);
        shape.element_size = if random.bool() { 4 } else { 8 };
        let arrays = shape.block_positions().count() * shape.variables;
        if shape.owned_bytes() <= 256 << 20 && arrays <= 512 {
            return shape;
        }
    }
}
