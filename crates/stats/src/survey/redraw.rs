//! A bootstrap's draws of clusters, at a cost that follows the rows that have any weight.

use rand::{Rng, RngExt};
use rand_distr::Binomial;

use super::Design;

/// Draws as many clusters as a design has, with replacement, again and again.
pub struct Redraw<'a> {
    design: &'a Design,
    /// Each row that has weight, with the place of its cluster among those that have.
    rows: Vec<(usize, usize)>,
    clusters: usize,
    /// How many of the draws among all clusters fall on those. They spread evenly over them.
    hits: Binomial,
}

impl<'a> Redraw<'a> {
    pub fn of(design: &'a Design) -> Self {
        let rows = design.rows().filter(|&row| design.weights()[row] != 0.0);
        let mut clusters = Vec::from_iter(rows.clone().map(|row| design.clusters()[row]));
        clusters.sort_unstable();
        clusters.dedup();
        let place = |row: usize| clusters.partition_point(|&other| other < design.clusters()[row]);
        let rows = rows.map(|row| (row, place(row))).collect();
        let all = design.cluster_count();
        let hits = Binomial::new(all as u64, clusters.len() as f64 / all.max(1) as f64);
        Self { design, rows, clusters: clusters.len(), hits: hits.expect("a share is from 0 to 1") }
    }

    /// Sets each row's weight to the design's, times how often the row is drawn. It does not touch
    /// the rows without weight, so `weights` must start as zeros and can then serve every round.
    pub fn fill(&self, weights: &mut [f64], random: &mut impl Rng) {
        let is_by_row = self.design.is_drawn_within_strata();
        let draws = if is_by_row { self.of_rows(random) } else { self.of_clusters(random) };
        for &(row, cluster) in &self.rows {
            weights[row] =
                self.design.weights()[row] * draws[if is_by_row { row } else { cluster }];
        }
    }

    fn of_clusters(&self, random: &mut impl Rng) -> Vec<f64> {
        let mut draws = vec![0.0; self.clusters];
        for _ in 0..random.sample(self.hits) {
            draws[random.random_range(0..self.clusters)] += 1.0;
        }
        draws
    }

    /// Rao and Wu's: one row fewer from each stratum, scaled up, gives the right variance.
    fn of_rows(&self, random: &mut impl Rng) -> Vec<f64> {
        let strata = self.design.strata();
        let (mut rows, mut draws) = (Vec::from_iter(self.design.rows()), vec![0.0; strata.len()]);
        rows.sort_by_key(|&row| strata[row]);
        for stratum in rows.chunk_by(|&a, &b| strata[a] == strata[b]) {
            let count = (stratum.len() - 1).max(1);
            for _ in 0..count {
                draws[stratum[random.random_range(0..stratum.len())]] +=
                    stratum.len() as f64 / count as f64;
            }
        }
        draws
    }
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use rand::rngs::Xoshiro256PlusPlus as Random;

    use super::*;

    #[test]
    fn the_draws_of_a_few_clusters_are_those_of_a_multinomial_over_all() {
        // Of five clusters of two rows, only the second and the fourth have weight.
        let weights = vec![0.0, 0.0, 1.0, 3.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0];
        let design = Design::new(weights, (0..10).map(|row| row / 2).collect(), vec![0; 10], &[]);
        let (redraw, mut random) = (Redraw::of(&design), Random::seed_from_u64(0));
        let (mut drawn, mut shares) = ([0.0; 10], [[0.0; 6]; 6]);
        for _ in 0..100_000 {
            redraw.fill(&mut drawn, &mut random);
            assert_eq!((drawn[3], drawn[6]), (3.0 * drawn[2], 0.0));
            shares[drawn[2] as usize][drawn[7] as usize] += 1e-5;
        }
        let factorial = [1.0, 1.0, 2.0, 6.0, 24.0, 120.0];
        for (first, second) in (0..6).flat_map(|first| (0..6 - first).map(move |n| (first, n))) {
            let rest = 5 - first - second;
            let ways = 120.0 / (factorial[first] * factorial[second] * factorial[rest]);
            let chance = ways * 0.2_f64.powi(5 - rest as i32) * 0.6_f64.powi(rest as i32);
            assert!((shares[first][second] - chance).abs() < 4.0 * (chance / 1e5).sqrt());
        }
    }
}
