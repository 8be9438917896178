//! How the rows of a sample were drawn, and the variance that follows from it.

use std::sync::Arc;

use rand::{Rng, RngExt};

use super::{Mean, Strata};
use crate::quantiles::t_quantile;
use crate::{Confidence, Estimate};

#[derive(Clone)]
pub struct Design {
    weights: Vec<f64>,
    units: Arc<Units>,
    /// For a guided sample, the [`Strata::pool`].
    pool: Option<f64>,
}

struct Units {
    clusters: Vec<u32>,
    strata: Vec<u32>,
    /// For each stratum, its clusters and the share of its population that they are.
    sizes: Vec<(f64, f64)>,
}

/// One row's part in a mean.
#[derive(Clone, Copy)]
pub struct Observation {
    row: usize,
    weight: f64,
    outcome: f64,
    /// The part of the outcome that varies from sample to sample.
    residual: f64,
}

impl Observation {
    pub fn new(row: usize, weight: f64, outcome: f64) -> Self {
        Self { row, weight, outcome, residual: outcome }
    }
}

/// Some rows' totals over one cluster.
#[derive(Default)]
struct Totals {
    stratum: usize,
    weight: f64,
    outcome: f64,
    residual: f64,
}

impl Design {
    pub fn simple(rows: usize) -> Self {
        Self::new(vec![1.0; rows], (0..rows as u32).collect(), vec![0; rows], &[])
    }

    /// Clusters and strata are numbered from 0 without gaps, and each cluster lies in one stratum.
    /// `populations` gives the clusters that each stratum of a finite pool has, or is empty.
    pub fn new(
        weights: Vec<f64>,
        clusters: Vec<u32>,
        strata: Vec<u32>,
        populations: &[f64],
    ) -> Self {
        let mut counts = vec![0.0; strata.iter().max().map_or(0, |last| *last as usize + 1)];
        let mut seen = vec![false; clusters.len()];
        for (&cluster, &stratum) in clusters.iter().zip(&strata) {
            if !std::mem::replace(&mut seen[cluster as usize], true) {
                counts[stratum as usize] += 1.0;
            }
        }
        let size = |(stratum, count): (usize, f64)| {
            (count, populations.get(stratum).map_or(0.0, |all| (count / all).min(1.0)))
        };
        let sizes = counts.into_iter().enumerate().map(size).collect();
        Self { weights, units: Arc::new(Units { clusters, strata, sizes }), pool: None }
    }

    pub fn reweighted(&self, weights: Vec<f64>) -> Self {
        Self { weights, units: self.units.clone(), pool: self.pool }
    }

    /// Its strata were cut by risk, so its intervals are to gain by them.
    pub fn guided(self, pool: f64) -> Self {
        Self { pool: Some(pool), ..self }
    }

    pub fn weights(&self) -> &[f64] {
        &self.weights
    }

    pub fn total(&self) -> f64 {
        self.weights.iter().sum()
    }

    /// Returns each level's share of the weight, given the level of each row.
    pub fn shares(&self, codes: &[u32], levels: usize) -> Vec<f64> {
        let (mut totals, all) = (vec![0.0; levels], self.total());
        codes.iter().zip(&self.weights).for_each(|(&code, weight)| totals[code as usize] += weight);
        totals.into_iter().map(|total| total / all).collect()
    }

    pub fn clusters(&self) -> &[u32] {
        &self.units.clusters
    }

    pub fn strata(&self) -> &[u32] {
        &self.units.strata
    }

    pub fn rows(&self) -> std::ops::Range<usize> {
        0..self.weights.len()
    }

    pub fn cluster_count(&self) -> usize {
        self.units.sizes.iter().map(|size| size.0 as usize).sum()
    }

    /// A stratum with one cluster, whose variance cannot be known.
    pub fn lone_stratum(&self) -> Option<usize> {
        let sizes = &self.units.sizes;
        sizes.iter().position(|&(count, share)| sizes.len() > 1 && count == 1.0 && share < 1.0)
    }

    /// How often each row comes in a draw of as many clusters, with replacement.
    pub fn resampled(&self, random: &mut impl Rng) -> Vec<f64> {
        if self.pool == Some(f64::INFINITY) && self.cluster_count() == self.weights.len() {
            return self.resampled_within_strata(random);
        }
        let mut draws = vec![0.0; self.cluster_count()];
        for _ in 0..draws.len() {
            let drawn = random.random_range(0..draws.len());
            draws[drawn] += 1.0;
        }
        self.clusters().iter().map(|&cluster| draws[cluster as usize]).collect()
    }

    /// Rao and Wu's: one row fewer from each stratum, scaled up, gives the right variance.
    fn resampled_within_strata(&self, random: &mut impl Rng) -> Vec<f64> {
        let (mut rows, mut draws) = (Vec::from_iter(self.rows()), vec![0.0; self.weights.len()]);
        rows.sort_by_key(|&row| self.strata()[row]);
        for stratum in rows.chunk_by(|&a, &b| self.strata()[a] == self.strata()[b]) {
            let count = (stratum.len() - 1).max(1);
            for _ in 0..count {
                draws[stratum[random.random_range(0..stratum.len())]] +=
                    stratum.len() as f64 / count as f64;
            }
        }
        draws
    }

    /// The weighted mean over some rows of an `outcome` from 0 to 1. `None` if they weigh nothing.
    pub fn mean(
        &self,
        rows: impl IntoIterator<Item = usize>,
        outcome: impl Fn(usize) -> f64,
    ) -> Option<Mean> {
        let rows = rows.into_iter().filter(|&row| self.weights[row] > 0.0);
        self.mean_of(rows.map(|row| Observation::new(row, self.weights[row], outcome(row))))
    }

    /// The mean of observations that bring weights of their own, as the rows of a ratio do.
    pub fn mean_of(&self, observations: impl IntoIterator<Item = Observation>) -> Option<Mean> {
        let mut seen = Vec::from_iter(observations.into_iter().filter(|seen| seen.weight > 0.0));
        let mean = self.summarise(&mut seen, None)?;
        let is_whole = mean.is_binary && mean.clusters == self.weights.len() as f64;
        let strata = self.pool.filter(|_| is_whole).and_then(|pool| self.counted(&seen, pool));
        Some(Mean { strata, ..mean })
    }

    /// `None` unless the strata are few, and the rows of each weigh the same.
    fn counted(&self, seen: &[Observation], pool: f64) -> Option<Strata> {
        let mut strata = Strata { pool, ..Strata::default() };
        let all: f64 = seen.iter().map(|seen| seen.weight).sum();
        for &Observation { row, weight, outcome, .. } in seen {
            let ([share, failures, trials], weight) =
                (strata.counts.get_mut(self.strata()[row] as usize)?, weight / all);
            ((*trials * weight - *share).abs() <= 1e-4 * *share).then_some(())?;
            (*share, *failures, *trials) = (*share + weight, *failures + outcome, *trials + 1.0);
        }
        Some(strata)
    }

    /// As `mean`, but only the `residual` of each outcome varies from sample to sample, about
    /// `centre` or else about its own mean.
    pub(super) fn mean_around(
        &self,
        rows: impl IntoIterator<Item = usize>,
        outcome: impl Fn(usize) -> f64,
        residual: impl Fn(usize) -> f64,
        centre: Option<f64>,
    ) -> Option<Mean> {
        let observe = |row: usize| Observation {
            residual: residual(row),
            ..Observation::new(row, self.weights[row], outcome(row))
        };
        let rows = rows.into_iter().filter(|&row| self.weights[row] > 0.0);
        self.summarise(&mut Vec::from_iter(rows.map(observe)), centre)
    }

    fn summarise(&self, rows: &mut [Observation], centre: Option<f64>) -> Option<Mean> {
        let Units { clusters, strata, sizes } = &*self.units;
        let first = rows.first()?.weight;
        rows.sort_by_key(|seen| clusters[seen.row]);
        let totals = |members: &[Observation]| {
            let stratum = strata[members[0].row] as usize;
            members.iter().fold(Totals { stratum, ..Totals::default() }, |sum, seen| Totals {
                stratum,
                weight: sum.weight + seen.weight,
                outcome: sum.outcome + seen.weight * seen.outcome,
                residual: sum.residual + seen.weight * seen.residual,
            })
        };
        let all = totals(rows);
        let centre = centre.unwrap_or(all.residual / all.weight);
        let (mut mean, mut sums) = (Mean::default(), vec![[0.0; 3]; sizes.len()]);
        let (mut with_errors, mut with_right) = (0.0_f64, 0.0);
        // Most clusters weigh as much as the one before, which spares them a logarithm.
        let (mut last_share, mut log) = (1.0, 0.0);
        for cluster in rows.chunk_by(|a, b| clusters[a.row] == clusters[b.row]).map(totals) {
            let share = cluster.weight / all.weight;
            let z = cluster.residual / all.weight - share * centre;
            let [count, sum, squares] = sums[cluster.stratum];
            sums[cluster.stratum] = [count + 1.0, sum + z, squares + z * z];
            if share > mean.heaviest * (1.0 + 1e-9) {
                (mean.heaviest, mean.tied_heaviest) = (share, 0.0);
            }
            mean.tied_heaviest += f64::from(share >= mean.heaviest * (1.0 - 1e-9));
            if share != last_share {
                (last_share, log) = (share, share.ln());
            }
            let [logs, log_squares] = mean.log_shares;
            mean.log_shares = [logs + log, log_squares + log * log];
            mean.weight_squares += share * share;
            mean.outcome_squares += (cluster.outcome / all.weight).powi(2);
            with_errors += f64::from(cluster.outcome > 0.0);
            with_right += f64::from(cluster.outcome < cluster.weight);
        }
        // Clusters without any of these rows count too, with totals of zero.
        for (&[present, sum, squares], &(count, share)) in sums.iter().zip(sizes) {
            let spread = (squares - sum * sum / count.max(1.0)).max(0.0);
            mean.variance += (1.0 - share) * count / (count - 1.0).max(1.0) * spread;
            mean.clusters += present;
            mean.freedom += (present - 1.0).max(0.0);
        }
        mean.value = all.outcome / all.weight;
        mean.rows = rows.len() as f64;
        mean.rarer_kind = with_errors.min(with_right);
        mean.is_binary = rows.iter().all(|seen| matches!(seen.outcome, 0.0 | 1.0));
        mean.is_simple = mean.is_binary
            && mean.clusters == mean.rows
            && sizes.iter().all(|size| size.1 == 0.0)
            && rows.iter().all(|seen| (seen.weight / first - 1.0).abs() < 1e-9);
        Some(mean)
    }

    /// Student's interval for a `value` that errs as the weighted mean of each row's `influence` does.
    pub fn linearised(
        &self,
        value: f64,
        influence: impl Fn(usize) -> f64,
        confidence: Confidence,
    ) -> Estimate {
        let margin = self
            .mean(self.rows(), influence)
            .filter(|mean| mean.freedom > 0.0)
            .map_or(f64::INFINITY, |mean| {
                t_quantile(confidence.tail(), mean.freedom) * mean.variance.sqrt()
            });
        Estimate::around(value, margin)
    }
}
