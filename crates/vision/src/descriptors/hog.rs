//! Histograms of oriented gradients, as scikit-image's `hog` computes them:
//! 9 unsigned orientations, blocks of 2 x 2 cells, L2-Hys normalisation.

use multiversion::multiversion;

use crate::Plane;

const ORIENTATIONS: usize = 9;
pub(crate) const BLOCK: usize = 4 * ORIENTATIONS;

/// The cosine and sine of 20, 40, 60 and 80 degrees, where one orientation ends and the next begins.
const BOUNDARIES: [(f32, f32); 4] = [
    (0.939_692_6, 0.342_020_15),
    (0.766_044_44, 0.642_787_64),
    (0.5, 0.866_025_4),
    (0.173_648_18, 0.984_807_7),
];

pub struct Hog {
    /// Blocks in a row.
    pub columns: usize,
    /// The blocks go row by row, and their values cell by cell.
    pub blocks: Vec<[f32; BLOCK]>,
}

impl Hog {
    /// `cell` is a cell's side in pixels. The plane must hold two cells each way.
    pub fn new(plane: &Plane, cell: usize) -> Self {
        Self { columns: plane.width() / cell - 1, blocks: blocks(plane, cell) }
    }
}

#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
fn blocks(plane: &Plane, cell: usize) -> Vec<[f32; BLOCK]> {
    let (width, columns, rows) = (plane.width(), plane.width() / cell, plane.height() / cell);
    let (across, down) = plane.gradients();
    let share = 1.0 / (cell * cell) as f32;
    let strengths = across.zip_with(&down, |x, y| (x * x + y * y).sqrt() * share);
    let first_bins: Vec<u32> =
        (0..columns * cell).map(|x| (x / cell * ORIENTATIONS) as u32).collect();
    let mut bins = first_bins.clone();
    let mut cells = vec![0.0; rows * columns * ORIENTATIONS];
    for (row, histograms) in cells.chunks_exact_mut(columns * ORIENTATIONS).enumerate() {
        for y in row * cell..(row + 1) * cell {
            let gradients = across.row(y).iter().zip(down.row(y));
            for ((bin, first), (&x, &y)) in bins.iter_mut().zip(&first_bins).zip(gradients) {
                *bin = first + orientation(x, y);
            }
            for (&bin, strength) in bins.iter().zip(&strengths.values()[y * width..]) {
                histograms[bin as usize] += strength;
            }
        }
    }
    let mut blocks = vec![[0.0; BLOCK]; (rows - 1) * (columns - 1)];
    for (index, block) in blocks.iter_mut().enumerate() {
        let corner = index + index / (columns - 1);
        for (half, first) in block.chunks_exact_mut(BLOCK / 2).zip([corner, corner + columns]) {
            half.copy_from_slice(&cells[first * ORIENTATIONS..][..BLOCK / 2]);
        }
    }
    for ceiling in [0.2, f32::INFINITY] {
        for block in &mut blocks {
            normalise(block, ceiling);
        }
    }
    blocks
}

/// Counts the boundaries passed, which vectorises where an arc tangent would not.
#[inline(always)]
fn orientation(x: f32, y: f32) -> u32 {
    let mut steepness = 0;
    for (cosine, sine) in BOUNDARIES {
        steepness += u32::from(y.abs() * cosine > x.abs() * sine);
    }
    if x * y < 0.0 { ORIENTATIONS as u32 - 1 - steepness } else { steepness }
}

#[inline(always)]
fn normalise(block: &mut [f32; BLOCK], ceiling: f32) {
    let mut lanes = [0.0; 4];
    for values in block.as_chunks::<4>().0 {
        for lane in 0..4 {
            lanes[lane] += values[lane] * values[lane];
        }
    }
    let factor = (lanes.iter().sum::<f32>() + 1e-10).sqrt().recip();
    for value in block {
        let scaled = *value * factor;
        *value = if scaled < ceiling { scaled } else { ceiling };
    }
}
