//! Affine alignment: inverse compositional Lucas-Kanade, with a gain and robust weights.

use std::cell::OnceCell;

use multiversion::multiversion;

use super::affine::Affine;
use super::grid::{Grid, centre, total};

/// The image itself, and what each of the warp's six numbers does to it.
const TERMS: usize = 7;

/// Returns the correlation of two images over the pixels that `overlap` marks.
#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
pub(super) fn correlation<const N: usize>(a: &Grid<N>, b: &Grid<N>, overlap: &Grid<N>) -> f32 {
    let (a, b) = (a.zip(overlap, |a, b| a * b), b.zip(overlap, |a, b| a * b));
    a.dot(&b) / (a.dot(&a) * b.dot(&b)).sqrt().max(1e-6)
}

/// An image that another is aligned with. Most never get as far as a step, which needs its slopes.
pub(super) struct Template<const N: usize> {
    pub image: Grid<N>,
    slopes: OnceCell<[Grid<N>; 2]>,
}

impl<const N: usize> Template<N> {
    pub fn new(image: Grid<N>) -> Self {
        Self { image, slopes: OnceCell::new() }
    }

    /// Improves `warp`, through which `seen` was sampled, from the pixels that `overlap` marks.
    ///
    /// A pixel's weight halves where the two differ by `outlier`, so that what covers a part of one
    /// of them does not pull the rest.
    pub fn step(&self, warp: &Affine, seen: &Grid<N>, overlap: &Grid<N>, outlier: f32) -> Affine {
        let slopes = self.slopes.get_or_init(|| self.image.slopes());
        let [gain, moves @ ..] = regress(&self.image, slopes, seen, overlap, outlier);
        let [a, b, c, d, e, f] = moves.map(|value| value / gain.max(0.3));
        warp.after(&Affine([[1.0 + a, b, c], [d, 1.0 + e, f]]).inverse())
    }
}

/// The terms are the image, and each of its two slopes times x, y and 1. So all their products are
/// moments of a few products of the slopes.
#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
fn regress<const N: usize>(
    image: &Grid<N>,
    slopes: &[Grid<N>; 2],
    seen: &Grid<N>,
    overlap: &Grid<N>,
    outlier: f32,
) -> [f32; TERMS] {
    let weights = Grid::<N>::from_fn(|y, x| {
        let gap = (image.0[y][x] - seen.0[y][x]) * (1.0 / outlier);
        overlap.0[y][x] / (1.0 + gap * gap)
    });
    let (mut products, mut targets) = ([[0.0; TERMS]; TERMS], [0.0; TERMS]);
    let weighted = image.zip(&weights, |a, b| a * b);
    (products[0][0], targets[0]) = (weighted.dot(image), weighted.dot(seen));
    for (axis, slope) in slopes.iter().enumerate() {
        let (first, weighted) = (1 + 3 * axis, slope.zip(&weights, |a, b| a * b));
        let (of_image, of_seen) = (moments(&weighted, image)[2], moments(&weighted, seen)[2]);
        for i in 0..3 {
            (products[first + i][0], targets[first + i]) = (of_image[i], of_seen[i]);
        }
        for (other, slope) in slopes[..=axis].iter().enumerate() {
            for (i, row) in moments(&weighted, slope).iter().enumerate() {
                products[first + i][1 + 3 * other..][..3].copy_from_slice(row);
            }
        }
    }
    (0..TERMS).for_each(|i| (0..i).for_each(|j| products[j][i] = products[i][j]));
    solve(products, targets)
}

/// Sums the product of two images, times each product of two of x, y and 1.
#[inline(always)]
fn moments<const N: usize>(a: &Grid<N>, b: &Grid<N>) -> [[f32; 3]; 3] {
    let (mut plain, mut by_y, mut by_yy) = ([0.0; N], [0.0; N], [0.0; N]);
    for (row, (a, b)) in a.0.iter().zip(&b.0).enumerate() {
        let y = centre::<N>(row);
        for x in 0..N {
            let product = a[x] * b[x];
            plain[x] += product;
            by_y[x] += product * y;
            by_yy[x] += product * (y * y);
        }
    }
    let (mut by_x, mut by_xx, mut by_xy) = ([0.0; N], [0.0; N], [0.0; N]);
    for column in 0..N {
        let x = centre::<N>(column);
        (by_x[column], by_xy[column]) = (plain[column] * x, by_y[column] * x);
        by_xx[column] = plain[column] * (x * x);
    }
    let (x, y, xy) = (total(by_x), total(by_y), total(by_xy));
    [[total(by_xx), xy, x], [xy, total(by_yy), y], [x, y, total(plain)]]
}

/// Gauss-Jordan elimination. The ridge keeps still what the image cannot tell, as along stripes.
#[inline(always)]
fn solve(mut matrix: [[f32; TERMS]; TERMS], mut targets: [f32; TERMS]) -> [f32; TERMS] {
    let ridge = 1e-3 * (matrix[3][3] + matrix[6][6]);
    (0..TERMS).for_each(|i| matrix[i][i] += if i == 0 { 1e-3 } else { ridge + 1e-3 });
    for pivot in 0..TERMS {
        for row in (0..TERMS).filter(|&row| row != pivot) {
            let (factor, above) = (matrix[row][pivot] / matrix[pivot][pivot], matrix[pivot]);
            matrix[row].iter_mut().zip(above).for_each(|(value, above)| *value -= factor * above);
            targets[row] -= factor * targets[pivot];
        }
    }
    std::array::from_fn(|i| targets[i] / matrix[i][i])
}
