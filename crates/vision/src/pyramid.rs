//! HOG at several scales, in which a window detector looks.

use serde::{Deserialize, Serialize};

use crate::descriptors::BLOCK;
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Window {
    level: usize,
    /// The block at its top left.
    corner: [usize; 2],
    is_mirrored: bool,
}

impl Window {
    pub fn mirrored(self) -> Self {
        Self { is_mirrored: !self.is_mirrored, ..self }
    }
}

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
        self.0.iter().enumerate().flat_map(move |(level, layer)| {
            let [across, down] =
                [0, 1].map(|axis| (layer.size[axis] + 1).saturating_sub(shape[axis]));
            (0..across * down).map(move |place| Window {
                level,
                corner: [place % across, place / across],
                is_mirrored: false,
            })
        })
    }

    /// Returns a window's left, top, right and bottom edges, as shares of the image.
    pub fn edges(&self, Window { level, corner, .. }: Window, shape: [usize; 2]) -> [f32; 4] {
        std::array::from_fn(|edge| {
            let axis = edge % 2;
            (corner[axis] + edge / 2 * (shape[axis] + 1)) as f32
                / (self.0[level].size[axis] + 1) as f32
        })
    }

    /// Returns a window's blocks and one more all round, as an outline lies at the edge of a box.
    /// They are zero outside the image.
    pub fn describe(
        &self,
        Window { level, corner: [x, y], is_mirrored }: Window,
        shape: [usize; 2],
    ) -> Vec<f32> {
        let (Level { size, values }, across) = (&self.0[level], shape[0] + 2);
        let mut described = vec![[0.0; BLOCK]; across * (shape[1] + 2)];
        for (place, block) in described.iter_mut().enumerate() {
            let column = if is_mirrored { across - 1 - place % across } else { place % across };
            let (column, row) =
                ((x + column).wrapping_sub(1), (y + place / across).wrapping_sub(1));
            if column < size[0] && row < size[1] {
                *block = values.as_chunks::<BLOCK>().0[row * size[0] + column]
                    .map(|value| f32::from(value) / STEPS);
            }
            if is_mirrored {
                // Reversing a row of two cells swaps them, and mirrors each one's orientations.
                block.chunks_exact_mut(BLOCK / 2).for_each(<[f32]>::reverse);
            }
        }
        described.into_flattened()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mirrored_window_is_that_of_the_mirror_image() {
        // Rough, because an exactly level gradient has no mirror image among the orientations.
        let level = |x: usize, y: usize| ((x * x + 7 * x * y + 3 * y * y) % 251) as f32 / 251.0;
        let [plain, mirror] = [false, true].map(|flip| {
            let values =
                (0..320 * 320).map(|i| level(if flip { 319 - i % 320 } else { i % 320 }, i / 320));
            Pyramid::of(&Picture::from_grey(&Plane::new(320, values.collect())))
        });
        let window = |x| Window { level: 0, corner: [x, 9], is_mirrored: false };
        let (ours, theirs) = (
            plain.describe(window(5).mirrored(), [4, 6]),
            mirror.describe(window(52 - 5 - 4), [4, 6]),
        );
        let gap: f32 = ours.iter().zip(&theirs).map(|(a, b)| (a - b).abs()).sum();
        assert!(gap < 0.1 * ours.iter().sum::<f32>(), "{gap}");
    }
}
