//! Band-pass filters. What they keep of an image depends little on its exposure or compression.

use multiversion::multiversion;

use super::grid::Grid;

/// Binomial taps. Their standard deviations are 0.7 steps and one step.
const NARROW: [f32; 3] = [0.5, 0.25, 0.0];
const WIDE: [f32; 3] = [0.375, 0.25, 0.0625];
/// In 8-bit levels: rounding and compression alone make this much of a filtered image.
const NOISE: f32 = 0.4;

/// Shapes of about a quarter of the side.
pub(super) fn shapes(grid: &Grid<32>) -> Grid<32> {
    let smooth = grid.blurred(WIDE, 1);
    normalised(&smooth.zip(&smooth.blurred(WIDE, 2), |a, b| a - b))
}

/// Edges of a few pixels.
pub(super) fn edges<const N: usize>(grid: &Grid<N>) -> Grid<N> {
    let smooth = grid.blurred(NARROW, 1);
    smooth.zip(&smooth.blurred([0.25, 0.22, 0.155], 1), |a, b| a - b)
}

/// Evens out the contrast, so that a pasted box or caption outweighs nothing else.
#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
pub(super) fn normalised<const N: usize>(grid: &Grid<N>) -> Grid<N> {
    let energy = grid.zip(grid, |a, b| a * b).blurred(WIDE, 2);
    grid.zip(&energy, |value, energy| value / (energy + 4.0 * NOISE * NOISE).sqrt())
}
