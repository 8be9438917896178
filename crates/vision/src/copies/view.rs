//! The parts of a thumbnail that may be the picture: all of it, and what a constant border encloses.

use multiversion::multiversion;

use super::affine::Affine;
use super::filters;
use super::grid::{Grid, row_by_row, warped};
use super::signature::{self, Signature};
use crate::Fingerprint;

const SIDE: usize = Fingerprint::DETAIL_SIDE;
/// A border may vary by this many 8-bit levels, which allows for compression.
const BORDER_TOLERANCE: u8 = 5;
/// A thinner border is found as a slight crop.
const LARGEST_CONTENT: f32 = 0.85;
const SHORTEST_CONTENT: usize = SIDE / 5;

#[derive(Clone, Copy)]
pub(super) struct Image<'a> {
    pub fingerprint: &'a Fingerprint,
}

pub(super) struct View {
    /// Where it lies in the image.
    pub place: Affine,
    pub shapes: Grid<32>,
}

impl Image<'_> {
    /// The whole image, and then what any border encloses.
    pub fn places(&self) -> impl Iterator<Item = Affine> {
        let within = std::iter::once_with(|| within_border(self.fingerprint.detail()));
        std::iter::once(Affine::IDENTITY).chain(within.flatten())
    }

    pub fn sampled<const N: usize>(&self, place: &Affine) -> Grid<N> {
        let rows = self.fingerprint.detail().as_chunks().0.first_chunk().expect("it is square");
        if *place == Affine::IDENTITY { unmoved(rows) } else { warped(rows, place) }
    }

    pub fn view(&self, place: Affine) -> View {
        View { place, shapes: filters::shapes(&self.sampled(&place)) }
    }
}

impl View {
    pub fn signature(&self) -> Signature {
        signature::of_whole(&self.shapes)
    }
}

/// Returns the thumbnail at its own size or at half of it.
#[multiversion(targets("x86_64+avx512bw", "x86_64+avx2"))]
fn unmoved<const N: usize>(rows: &[[u8; SIDE]; SIDE]) -> Grid<N> {
    if N == SIDE {
        return Grid::from_fn(|y, x| rows[y][x].into());
    }
    assert!(2 * N == SIDE);
    let pair = |y: usize, x: usize| u16::from(rows[y][2 * x]) + u16::from(rows[y][2 * x + 1]);
    Grid::from_fn(|y, x| f32::from(pair(2 * y, x) + pair(2 * y + 1, x)) / 4.0)
}

/// The box around all that differs from the first pixel or, failing that, from the last.
fn within_border(pixels: &[u8]) -> Option<Affine> {
    [pixels[0], pixels[SIDE * SIDE - 1]].into_iter().find_map(|border| {
        let [rows, columns] = largest_gaps(pixels, border);
        let place = Affine::crop(content(&columns)?, content(&rows)?);
        (place.determinant() <= LARGEST_CONTENT).then_some(place)
    })
}

/// Returns each row's and each column's largest difference from the `border`.
#[multiversion(targets("x86_64+avx2"))]
fn largest_gaps(pixels: &[u8], border: u8) -> [[u8; SIDE]; 2] {
    let (mut rows, mut columns) = ([0; SIDE], [0; SIDE]);
    for (row, levels) in rows.iter_mut().zip(pixels.as_chunks::<SIDE>().0) {
        row_by_row();
        for (column, level) in columns.iter_mut().zip(levels) {
            let gap = level.abs_diff(border);
            (*row, *column) = (gap.max(*row), gap.max(*column));
        }
    }
    [rows, columns]
}

/// The shares of the side between which lines differ from the border, less those that blend into it.
fn content(gaps: &[u8; SIDE]) -> Option<[f32; 2]> {
    let differs = |&gap: &u8| gap > BORDER_TOLERANCE;
    let (start, end) = (gaps.iter().position(differs)?, gaps.iter().rposition(differs)? + 1);
    let inner = [start + usize::from(start > 0), end - usize::from(end < SIDE)];
    (end - start >= SHORTEST_CONTENT).then(|| inner.map(|line| line as f32 / SIDE as f32))
}
