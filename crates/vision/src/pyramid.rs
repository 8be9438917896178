//! HOG at several scales, in which a window detector looks.

use serde::{Deserialize, Serialize};

use crate::{Hog, Picture, Plane};

const LONGER_SIDE: f32 = 320.0;
const CELL: usize = 6;
const LEVELS_PER_OCTAVE: f32 = 3.0;
const FEWEST_CELLS: usize = 4;
/// Few normalised values exceed a half, so a byte holds them well.
const STEPS: f32 = 510.0;

#[derive(Serialize, Deserialize)]
pub struct Pyramid(Vec<Level>);

#[derive(Serialize, Deserialize)]
struct Level {
    /// Blocks across and down.
    size: [usize; 2],
    values: Vec<u8>,
}

/// A level, and the block at the window's top left.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Window(usize, [usize; 2]);

impl Pyramid {
    pub const VERSION: &str = "pyramid-1";

    pub fn of(picture: &Picture) -> Self {
        let sides = <[u32; 2]>::from(picture.pixels().dimensions()).map(|side| side as f32);
        let level = |step: u8| {
            let scale =
                LONGER_SIDE / sides[0].max(sides[1]) / (f32::from(step) / LEVELS_PER_OCTAVE).exp2();
            let cells = sides.map(|side| (side * scale / CELL as f32).round() as usize);
            (cells[0].min(cells[1]) >= FEWEST_CELLS).then(|| {
                let [width, height] = cells.map(|cells| (cells * CELL) as u32);
                let hog = Hog::new(&Plane::luminance(&picture.squeezed(width, height)), CELL);
                let values = hog.blocks.as_flattened().iter().map(|value| (value * STEPS) as u8);
                Level { size: cells.map(|cells| cells - 1), values: values.collect() }
            })
        };
        Self((0..u8::MAX).map_while(level).collect())
    }

    /// Every place for a window of this many blocks across and down.
    pub fn windows(&self, shape: [usize; 2]) -> impl Iterator<Item = Window> {
        self.0.iter().enumerate().flat_map(move |(level, own)| {
            let [across, down] =
                [0, 1].map(|axis| (own.size[axis] + 1).saturating_sub(shape[axis]));
            (0..across * down).map(move |place| Window(level, [place % across, place / across]))
        })
    }

    /// Left, top, right and bottom, as shares of the image.
    pub fn edges(&self, Window(level, corner): Window, shape: [usize; 2]) -> [f32; 4] {
        std::array::from_fn(|edge| {
            let axis = edge % 2;
            (corner[axis] + edge / 2 * (shape[axis] + 1)) as f32
                / (self.0[level].size[axis] + 1) as f32
        })
    }

    pub fn describe(&self, Window(level, [x, y]): Window, shape: [usize; 2]) -> Vec<f32> {
        let Level { size, values } = &self.0[level];
        let depth = values.len() / (size[0] * size[1]);
        let mut described = Vec::with_capacity(shape[0] * shape[1] * depth);
        for row in y..y + shape[1] {
            let blocks = &values[(row * size[0] + x) * depth..][..shape[0] * depth];
            described.extend(blocks.iter().map(|&value| f32::from(value) / STEPS));
        }
        described
    }
}
