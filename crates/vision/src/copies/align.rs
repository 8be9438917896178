//! Affine alignment: inverse compositional Lucas-Kanade, with a gain and robust weights.

use multiversion::multiversion;

use super::affine::Affine;
use super::grid::{Grid, centre};

/// The image itself, and what each of the warp's six numbers does to it.
const TERMS: usize = 7;

pub(super) struct Template<const N: usize>(Vec<Grid<N>>);

pub(super) struct Step {
    /// The correlation before the step.
    pub correlation: f32,
    pub warp: Affine,
}

impl<const N: usize> Template<N> {
    pub fn new(image: &Grid<N>) -> Self {
        Self(terms(image))
    }

    /// Improves `warp`, through which `seen` was sampled, from the pixels that `overlap` marks.
    ///
    /// A pixel's weight halves where the two differ by `outlier`, so that what covers a part of one
    /// of them does not pull the rest.
    pub fn step(&self, warp: &Affine, seen: &Grid<N>, overlap: &Grid<N>, outlier: f32) -> Step {
        let (correlation, [gain, moves @ ..]) = regress(&self.0, seen, overlap, outlier);
        let [a, b, c, d, e, f] = moves.map(|value| value / gain.max(0.3));
        let change = Affine([[1.0 + a, b, c], [d, 1.0 + e, f]]);
        Step { correlation, warp: warp.after(&change.inverse()) }
    }
}

#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
fn terms<const N: usize>(image: &Grid<N>) -> Vec<Grid<N>> {
    let mut terms = Vec::with_capacity(TERMS);
    terms.push(image.clone());
    for slope in &image.slopes() {
        terms.push(Grid::from_fn(|y, x| slope.0[y][x] * centre::<N>(x)));
        terms.push(Grid::from_fn(|y, x| slope.0[y][x] * centre::<N>(y)));
        terms.push(slope.clone());
    }
    terms
}

#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
fn regress<const N: usize>(
    terms: &[Grid<N>],
    seen: &Grid<N>,
    overlap: &Grid<N>,
    outlier: f32,
) -> (f32, [f32; TERMS]) {
    let (query, other) = (terms[0].zip(overlap, |a, b| a * b), seen.zip(overlap, |a, b| a * b));
    let correlation = query.dot(&other) / (query.dot(&query) * other.dot(&other)).sqrt().max(1e-6);
    let weights = Grid::from_fn(|y, x| {
        let gap = (query.0[y][x] - other.0[y][x]) / outlier;
        overlap.0[y][x] / (1.0 + gap * gap)
    });
    let (mut products, mut targets) = ([[0.0; TERMS]; TERMS], [0.0; TERMS]);
    for i in 0..TERMS {
        let weighted = terms[i].zip(&weights, |a, b| a * b);
        targets[i] = weighted.dot(seen);
        for j in 0..=i {
            products[i][j] = weighted.dot(&terms[j]);
            products[j][i] = products[i][j];
        }
    }
    (correlation, solve(products, targets))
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
