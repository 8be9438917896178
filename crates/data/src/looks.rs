//! A quick look at an image file: whether it is like a mask, and whether another shows the same scene.

use std::collections::HashSet;
use std::path::Path;

use crate::files;

/// A mask has at most so many values, and so large a share of its pixels equal their left neighbour.
const MOST_VALUES: usize = 256;
const LEAST_FLAT_SHARE: f64 = 0.8;
/// Or it has soft edges or JPEG's noise, and this share of its pixels is nearly black or white.
const LEAST_TWO_TONE_SHARE: f64 = 0.93;
const NEARLY: u8 = 16;
const GRID: usize = 8;
/// Noise, blur and another exposure leave the grids of one scene so well correlated.
const LEAST_CORRELATION: f64 = 0.9;

#[derive(Clone, Copy)]
pub(crate) struct Look {
    pub(crate) size: [u32; 2],
    pub(crate) is_mask: bool,
    /// The share of its pixels that differ from its first.
    pub(crate) foreground: f64,
    /// The brightness of each cell of a coarse grid, less the mean of all.
    contrasts: [f64; GRID * GRID],
}

impl Look {
    /// Nothing for a file that cannot be decoded.
    pub(crate) fn of(file: &Path) -> Option<Self> {
        let bytes = files::start(file, crate::LARGEST_IMAGE).ok()?;
        let (header, picture) = vision::decode(&bytes, vision::WORKING_SIDE).ok()?;
        let pixels: &[[u8; 3]] = picture.pixels().as_chunks().0;
        let share = |count: usize| count as f64 / pixels.len() as f64;
        let flat = pixels.windows(2).filter(|pair| pair[0] == pair[1]).count();
        let has_few_values = || {
            let mut values = HashSet::new();
            pixels.chunk_by(|a, b| a == b).all(|run| {
                values.insert(run[0]);
                values.len() <= MOST_VALUES
            })
        };
        let is_extreme = |pixel: &&[u8; 3]| {
            pixel.iter().all(|&level| level <= NEARLY)
                || pixel.iter().all(|&level| !level <= NEARLY)
        };
        let [width, height] =
            <[u32; 2]>::from(picture.pixels().dimensions()).map(|side| side as usize);
        let mut cells = [(0.0, 0.0); GRID * GRID];
        for (y, row) in pixels.chunks_exact(width).enumerate() {
            let start = |column: usize| (column * width).div_ceil(GRID);
            for (column, (sum, count)) in
                cells[y * GRID / height * GRID..][..GRID].iter_mut().enumerate()
            {
                let run = &row[start(column)..start(column + 1)];
                *sum += run.iter().map(|pixel| u64::from(pixel[1])).sum::<u64>() as f64;
                *count += run.len() as f64;
            }
        }
        let means = cells.map(|(sum, count): (f64, f64)| sum / count.max(1.0));
        let mean = means.iter().sum::<f64>() / means.len() as f64;
        Some(Self {
            contrasts: means.map(|cell| cell - mean),
            size: [header.width, header.height],
            is_mask: (share(flat) >= LEAST_FLAT_SHARE && has_few_values())
                || share(pixels.iter().filter(is_extreme).count()) >= LEAST_TWO_TONE_SHARE,
            foreground: share(pixels.iter().filter(|pixel| **pixel != pixels[0]).count()),
        })
    }

    pub(crate) fn shows_same_scene(&self, other: &Self) -> bool {
        let dot = |a: &Self, b: &Self| {
            a.contrasts.iter().zip(b.contrasts).map(|(a, b)| a * b).sum::<f64>()
        };
        dot(self, other) > LEAST_CORRELATION * (dot(self, self) * dot(other, other)).sqrt()
    }
}
