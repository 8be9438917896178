//! How well the edges of two aligned images agree, patch by patch.

use multiversion::multiversion;

use super::grid::Grid;

const PATCHES: usize = 8;
/// A patch says nothing if its edges in both images are weaker than this, in 8-bit levels.
const WEAKEST_EDGES: f32 = 0.8;
/// Added to each variance, so that compression noise in a faint patch is no disagreement.
const SLACK: f32 = 0.15;
const LEAST_OVERLAP: f32 = 0.4;

/// Of the correlations of the patches that have edges.
#[derive(Clone, Copy, Debug)]
pub(super) struct Agreement {
    pub patches: usize,
    pub mean: f32,
    pub better_half: f32,
    pub worst: f32,
}

impl Agreement {
    pub fn of<const N: usize>(a: &Grid<N>, b: &Grid<N>, overlap: &Grid<N>) -> Option<Self> {
        let mut all = correlations(a, b, overlap);
        all.sort_by(f32::total_cmp);
        let mean = |values: &[f32]| values.iter().sum::<f32>() / values.len() as f32;
        let worst = *all.first()?;
        Some(Self {
            patches: all.len(),
            mean: mean(&all),
            better_half: mean(&all[all.len() / 2..]),
            worst,
        })
    }
}

#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
fn correlations<const N: usize>(a: &Grid<N>, b: &Grid<N>, overlap: &Grid<N>) -> Vec<f32> {
    let (side, mut all) = (N / PATCHES, Vec::with_capacity(PATCHES * PATCHES));
    for top in (0..N).step_by(side) {
        let mut columns = [[0.0; N]; 4];
        for y in top..top + side {
            for (x, &weight) in overlap.0[y].iter().enumerate() {
                let (a, b) = (a.0[y][x] * weight, b.0[y][x] * weight);
                columns[0][x] += a * a;
                columns[1][x] += b * b;
                columns[2][x] += a * b;
                columns[3][x] += weight;
            }
        }
        for left in (0..N).step_by(side) {
            let [query, other, shared, pixels] =
                columns.each_ref().map(|sums| sums[left..left + side].iter().sum::<f32>());
            if pixels >= LEAST_OVERLAP * (side * side) as f32
                && query.max(other) > pixels * WEAKEST_EDGES * WEAKEST_EDGES
            {
                let slack = pixels * SLACK;
                all.push((shared + slack) / ((query + slack) * (other + slack)).sqrt());
            }
        }
    }
    all
}
