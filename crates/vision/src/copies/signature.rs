//! The lowest sine frequencies of a window onto an image, by which an index finds candidates.

use std::f64::consts::PI;
use std::sync::LazyLock;

use multiversion::multiversion;

use super::affine::{Affine, Turn};
use super::grid::{Grid, rounded, whole};

const SIDE: usize = 32;
const ORDERS: usize = 7;

/// Every frequency but the lowest, at a length of 127.
pub type Signature = [i8; ORDERS * ORDERS - 1];

/// Along one axis: whole, an eighth shorter, and a quarter shorter.
const SPANS: [[f32; 2]; 9] = [
    [0.0, 1.0],
    [0.0, 0.89],
    [0.055, 0.945],
    [0.11, 1.0],
    [0.0, 0.76],
    [0.06, 0.82],
    [0.12, 0.88],
    [0.18, 0.94],
    [0.24, 1.0],
];
/// A span's frequencies, padded for vector instructions.
const PADDED: usize = 8;
const WAVES: usize = SPANS.len() * PADDED;

/// For each pixel, its weight in each frequency of each span. Spans are taken in twos, so a spare follows.
static WEIGHTS: LazyLock<[[f32; WAVES + PADDED]; SIDE]> =
    LazyLock::new(|| std::array::from_fn(|pixel| std::array::from_fn(|wave| weight(pixel, wave))));

fn weight(pixel: usize, wave: usize) -> f32 {
    let ([start, end], order) = (SPANS[wave / PADDED % SPANS.len()], wave % PADDED);
    let place = f64::from(((pixel as f32 + 0.5) / SIDE as f32 - start) / (end - start));
    // Sines vanish at the ends, so the result changes little when the window is slightly off.
    if order < ORDERS {
        (PI * (order + 1) as f64 * place.clamp(0.0, 1.0)).sin() as f32
    } else {
        0.0
    }
}

pub(super) fn of_whole(grid: &Grid<SIDE>) -> Signature {
    of_spans::<PADDED>(grid)[0]
}

/// There is a crop for each pair of spans. The whole image comes first.
pub(super) const CROPS: usize = SPANS.len() * SPANS.len();

pub(super) fn crop(number: usize) -> Affine {
    Affine::crop(SPANS[number % SPANS.len()], SPANS[number / SPANS.len()])
}

pub(super) fn of_crops(grid: &Grid<SIDE>) -> Vec<Signature> {
    of_spans::<WAVES>(grid)
}

/// For each pair of the spans that the first `W` waves belong to, row by row.
#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
fn of_spans<const W: usize>(grid: &Grid<SIDE>) -> Vec<Signature> {
    let (weights, mut signatures) = (&*WEIGHTS, Vec::with_capacity((W / PADDED).pow(2)));
    for first in (0..W).step_by(PADDED) {
        // All the orders are summed side by side, so that no sum waits for its own last addition.
        let columns = weighted_sums::<SIDE>(|y| &grid.0[y], |y, order| weights[y][first + order]);
        for wave in (0..W).step_by(2 * PADDED) {
            let waves = |x: usize| weights[x][wave..].first_chunk().expect("a spare span follows");
            let spectra = weighted_sums::<{ 2 * PADDED }>(waves, |x, order| columns[order][x]);
            for span in 0..2.min((W - wave) / PADDED) {
                let mut spectrum = [[0.0; PADDED]; ORDERS];
                (0..ORDERS).for_each(|order| spectrum[order] = spectra[order].as_chunks().0[span]);
                signatures.push(quantised(spectrum));
            }
        }
    }
    signatures
}

/// Sums the lines with each order's weights.
#[inline(always)]
fn weighted_sums<'a, const N: usize>(
    line: impl Fn(usize) -> &'a [f32; N],
    weight: impl Fn(usize, usize) -> f32,
) -> [[f32; N]; ORDERS] {
    let mut all = [[0.0; N]; ORDERS];
    for (order, all) in all.iter_mut().enumerate() {
        // Two sums run side by side, so that neither waits for its last addition.
        let (mut even, mut odd) = ([0.0; N], [0.0; N]);
        for place in (0..SIDE / 2).map(|pair| 2 * pair) {
            let (a, b) = (line(place), line(place + 1));
            let (of_a, of_b) = (weight(place, order), weight(place + 1, order));
            for lane in 0..N {
                even[lane] += of_a * a[lane];
                odd[lane] += of_b * b[lane];
            }
        }
        let (even, odd) = (whole(even), whole(odd));
        for lane in 0..N {
            all[lane] = even[lane] + odd[lane];
        }
    }
    all
}

#[inline(always)]
fn quantised(mut spectrum: [[f32; PADDED]; ORDERS]) -> Signature {
    spectrum[0][0] = 0.0;
    let mut squares = [0.0; PADDED];
    for row in &spectrum {
        squares = std::array::from_fn(|order| squares[order] + row[order] * row[order]);
    }
    let scale = 127.0 / squares.iter().sum::<f32>().sqrt().max(1e-6);
    let mut bytes = [0; ORDERS * ORDERS + 1];
    for (down, row) in spectrum.iter().enumerate() {
        for (byte, value) in bytes[down * ORDERS..][..PADDED].iter_mut().zip(row) {
            *byte = rounded(value * scale) as i8;
        }
    }
    std::array::from_fn(|place| bytes[place + 1])
}

/// Mirroring changes the signs of the odd frequencies, and swapping the axes transposes them.
pub(super) fn turned(signature: &Signature, turn: Turn) -> Signature {
    static SIGNS: LazyLock<[Signature; 4]> = LazyLock::new(|| {
        let sign = |flips: usize, place: usize| {
            let (down, across) = (place / ORDERS, place % ORDERS);
            if (flips / 2 * down + flips % 2 * across).is_multiple_of(2) { 1 } else { -1 }
        };
        std::array::from_fn(|flips| std::array::from_fn(|place| sign(flips, place + 1)))
    });
    let [swaps, flips_down, flips_across] = turn.parts();
    let mut turned = *signature;
    if swaps {
        for place in 1..ORDERS * ORDERS {
            turned[place - 1] = signature[place % ORDERS * ORDERS + place / ORDERS - 1];
        }
    }
    let signs = &SIGNS[2 * usize::from(flips_down) + usize::from(flips_across)];
    turned.iter_mut().zip(signs).for_each(|(value, &sign)| *value = value.wrapping_mul(sign));
    turned
}

/// Two equal signatures have this dot product.
pub(super) const FULL_LIKENESS: f32 = 127.0 * 127.0;

pub(super) fn correlation(a: &Signature, b: &Signature) -> f32 {
    a.iter().zip(b).map(|(&a, &b)| i32::from(a) * i32::from(b)).sum::<i32>() as f32 / FULL_LIKENESS
}

/// The signatures of an image's windows by frequency, so that one instruction serves many windows.
pub(super) struct Table([[i16; MOST_WINDOWS]; size_of::<Signature>()]);
const MOST_WINDOWS: usize = 96;

impl Table {
    pub fn new(signatures: &[Signature]) -> Self {
        let mut rows = [[0; MOST_WINDOWS]; size_of::<Signature>()];
        for (window, signature) in signatures.iter().enumerate() {
            rows.iter_mut().zip(signature).for_each(|(row, &value)| row[window] = value.into());
        }
        Self(rows)
    }

    /// Returns the place and the correlation of the first window that is most like `other`. Where no
    /// correlation is positive, the place may be none of theirs.
    pub fn nearest(&self, other: &Signature) -> (usize, f32) {
        let best = nearest(self, other);
        (usize::from(!(best as u16)), (best >> 16) as f32 / FULL_LIKENESS)
    }
}

/// The result has the dot product in its upper half, and the inverted place in its lower.
#[multiversion(targets("x86_64+avx512bw", "x86_64+avx2"))]
fn nearest(table: &Table, other: &Signature) -> i32 {
    let mut sums = [0i16; MOST_WINDOWS];
    for (row, &weight) in table.0.iter().zip(other) {
        for window in 0..MOST_WINDOWS {
            sums[window] = sums[window].wrapping_add(row[window].wrapping_mul(weight.into()));
        }
    }
    let mut best = i32::MIN;
    for (window, &sum) in sums.iter().enumerate() {
        best = best.max(i32::from(sum) << 16 | i32::from(!(window as u16)));
    }
    best
}
