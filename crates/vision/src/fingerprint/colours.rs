//! The same product in another colour is another image, but a copy may have lost its colour.

use super::Turn;
use crate::{Descriptor, Picture};

const GRID: usize = 8;
pub(super) const BYTES: usize = 2 * GRID * GRID;
/// In the root mean square of 8-bit levels: below the first an image is grey, and below the second
/// its colours are too faint to compare.
const GREY: f32 = 0.5;
const FAINT: f32 = 4.0;
/// Only a change of brightness can wash colours out by more than this.
const LARGEST_RATIO: f32 = 3.0;
/// Low enough for a crop to shift the cells, and for clipping to shift the hues.
const LEAST_CORRELATION: f32 = 0.5;

/// For each cell, half of red minus green and half of blue minus green, as signed bytes.
pub(super) fn of(picture: &Picture) -> Vec<u8> {
    let cells = Descriptor::ColourThumbnail.describe(picture);
    let differences =
        cells.as_chunks().0.iter().flat_map(|[red, green, blue]| [red - green, blue - green]);
    differences.map(|difference| (127.0 * difference).round() as i8 as u8).collect()
}

pub(super) fn agree(own: &[u8], other: &[u8], turn: Turn, is_retoned: bool) -> bool {
    let level = |byte: u8| 2.0 * f32::from(byte as i8);
    let (mut shared, mut squares) = (0.0, [0.0; 2]);
    for (place, &own) in own.iter().enumerate() {
        let (y, x) = turn.source(GRID, place / 2 / GRID, place / 2 % GRID);
        let (own, other) = (level(own), level(other[2 * (y * GRID + x) + place % 2]));
        shared += own * other;
        squares = [squares[0] + own * own, squares[1] + other * other];
    }
    let [own, other] = squares.map(|sum| (sum / BYTES as f32).sqrt());
    let (weaker, stronger) = (own.min(other), own.max(other));
    let is_alike = shared / BYTES as f32 > LEAST_CORRELATION * own * other
        && (is_retoned || stronger < LARGEST_RATIO * weaker);
    weaker < GREY || stronger < if is_retoned { 2.0 * FAINT } else { FAINT } || is_alike
}
