//! Whether two images have the same colours overall. A copy may have lost its colour.

use super::affine::Affine;
use super::grid::Grid;
use crate::Fingerprint;

pub(super) const SIDE: usize = Fingerprint::COLOUR_SIDE;
/// In the root mean square of 8-bit levels: below the first an image is grey, and below the second
/// its colours are too faint to compare.
pub(super) const GREY: f32 = 0.5;
const FAINT: f32 = 8.0;
/// Only a change of brightness can wash colours out by more than this.
const LARGEST_RATIO: f32 = 3.0;
/// Low enough for clipping to shift the hues, and for a box to cover some cells.
const LEAST_CORRELATION: f32 = 0.5;

/// Returns red minus green, and blue minus green, where the `warp` leads.
pub(super) fn sampled<const N: usize>(fingerprint: &Fingerprint, warp: &Affine) -> [Grid<N>; 2] {
    let cells = fingerprint.colours();
    [0, 1].map(|channel| {
        Grid::<SIDE>::from_fn(|y, x| 2.0 * f32::from(cells[2 * (y * SIDE + x) + channel] as i8))
            .warped(warp)
    })
}

/// The `warps` lead into the two images, from a frame in which both show the `overlap`.
pub(super) fn agree(
    [query, other]: [&Fingerprint; 2],
    warps: [Affine; 2],
    overlap: &Grid<SIDE>,
) -> bool {
    let (mut shared, mut squares) = (0.0, [0.0; 2]);
    for (a, b) in sampled(query, &warps[0]).into_iter().zip(sampled(other, &warps[1])) {
        let [a, b] = [a, b].map(|grid| grid.zip(overlap, |level, inside| level * inside));
        shared += a.dot(&b);
        squares = [squares[0] + a.dot(&a), squares[1] + b.dot(&b)];
    }
    let cells = 2.0 * overlap.dot(overlap).max(1.0);
    let [a, b] = squares.map(|sum| (sum / cells).sqrt());
    let (weaker, stronger) = (a.min(b), a.max(b));
    let is_retoned = (query.brightness() - other.brightness()).abs() > 4.0;
    let is_alike = shared / cells > LEAST_CORRELATION * a * b
        && (is_retoned || stronger < LARGEST_RATIO * weaker);
    weaker < GREY || stronger < if is_retoned { FAINT } else { FAINT / 2.0 } || is_alike
}
