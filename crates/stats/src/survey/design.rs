//! How the rows of a sample were drawn, and the variance that follows from it.

use std::sync::Arc;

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
    cluster_count: usize,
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

    /// Lets only the outcome's distance from this fitted value vary.
    pub fn around(self, fitted: f64) -> Self {
        Self { residual: self.outcome - fitted, ..self }
    }
}

/// Some rows' totals over one cluster, or over each of several that are alike.
#[derive(Clone, Copy, Default, PartialEq)]
struct Totals {
    stratum: u32,
    copies: u32,
    weight: f64,
    outcome: f64,
    residual: f64,
}

/// Some rows, added up by cluster.
struct Clusters {
    totals: Vec<Totals>,
    rows: usize,
    /// Each row is a failure or not.
    is_binary: bool,
}

/// A lone row is counted with one of so many first kinds, if it is like that. Most samples have only
/// right and wrong rows of one weight, and then take neither memory nor a second pass.
const KINDS: usize = 4;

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
        let cluster_count = counts.iter().sum::<f64>() as usize;
        let sizes = counts.into_iter().enumerate().map(size).collect();
        Self {
            weights,
            units: Arc::new(Units { clusters, cluster_count, strata, sizes }),
            pool: None,
        }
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
        self.units.cluster_count
    }

    /// A stratum with one cluster, whose variance cannot be known.
    pub fn lone_stratum(&self) -> Option<usize> {
        let sizes = &self.units.sizes;
        sizes.iter().position(|&(count, share)| sizes.len() > 1 && count == 1.0 && share < 1.0)
    }

    /// Whether a bootstrap draws lone rows within their strata, as it does for a guided sample.
    pub(super) fn is_drawn_within_strata(&self) -> bool {
        self.pool == Some(f64::INFINITY) && self.cluster_count() == self.weights.len()
    }

    /// The weighted mean over some rows of an `outcome` from 0 to 1. `None` if they weigh nothing.
    pub fn mean(
        &self,
        rows: impl IntoIterator<Item = usize>,
        outcome: impl Fn(usize) -> f64,
    ) -> Option<Mean> {
        self.mean_of(
            rows.into_iter()
                .filter(|&row| self.weights[row] > 0.0)
                .map(|row| Observation::new(row, self.weights[row], outcome(row))),
        )
    }

    /// The mean of observations that bring weights of their own, as the rows of a ratio do.
    pub fn mean_of(&self, observations: impl IntoIterator<Item = Observation>) -> Option<Mean> {
        let seen = self.by_cluster(observations);
        let mean = self.summarise(&seen, None)?;
        let is_whole = mean.is_binary && mean.clusters == self.weights.len() as f64;
        let strata = self.pool.filter(|_| is_whole).and_then(|pool| counted(&seen.totals, pool));
        Some(Mean { strata, ..mean })
    }

    /// The mean of observations whose weights were fitted to the sample, so that strata gain nothing.
    pub fn adjusted_mean_of(
        &self,
        observations: impl IntoIterator<Item = Observation>,
    ) -> Option<Mean> {
        self.summarise(&self.by_cluster(observations), None)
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
        self.summarise(&self.by_cluster(rows.map(observe)), centre)
    }

    fn by_cluster(&self, observations: impl IntoIterator<Item = Observation>) -> Clusters {
        let Units { clusters, strata, .. } = &*self.units;
        let are_lone = self.cluster_count() == clusters.len();
        // Each cluster that has been met has one more than its place among the totals.
        let mut places = vec![0_u32; if are_lone { 0 } else { self.cluster_count() }];
        let (mut totals, mut rows, mut is_binary) = (Vec::<Totals>::new(), 0, true);
        for Observation { row, weight, outcome, residual } in
            observations.into_iter().filter(|seen| seen.weight > 0.0)
        {
            (rows, is_binary) = (rows + 1, is_binary & ((outcome == 0.0) | (outcome == 1.0)));
            let (stratum, outcome, residual) = (strata[row], weight * outcome, weight * residual);
            let of_row = Totals { stratum, copies: 1, weight, outcome, residual };
            if are_lone {
                let is_alike = |kind: &&mut Totals| Totals { copies: 1, ..**kind } == of_row;
                match totals.iter_mut().take(KINDS).find(is_alike) {
                    Some(kind) => kind.copies += 1,
                    None => totals.push(of_row),
                }
                continue;
            }
            match &mut places[clusters[row] as usize] {
                place @ 0 => {
                    totals.push(of_row);
                    *place = totals.len() as u32;
                }
                place => totals[*place as usize - 1].add(of_row),
            }
        }
        Clusters { totals, rows, is_binary }
    }

    fn summarise(&self, seen: &Clusters, centre: Option<f64>) -> Option<Mean> {
        let (sizes, first) = (&self.units.sizes, seen.totals.first()?.weight);
        let mut all = Totals::default();
        seen.totals.iter().for_each(|&cluster| all.add(cluster));
        let centre = centre.unwrap_or(all.residual / all.weight);
        let (mut mean, mut sums) = (Mean::default(), vec![[0.0; 3]; sizes.len()]);
        let (mut with_errors, mut with_right) = (0.0_f64, 0.0);
        let (mut all_squares, mut all_cubes) = (0.0_f64, 0.0);
        // Most clusters weigh as much as the one before, which spares them a logarithm.
        let (mut last_share, mut log) = (1.0, 0.0);
        for cluster in &seen.totals {
            let (copies, share) = (f64::from(cluster.copies), cluster.weight / all.weight);
            let z = cluster.residual / all.weight - share * centre;
            let [count, sum, squares] = &mut sums[cluster.stratum as usize];
            (*count, *sum, *squares) =
                (*count + copies, *sum + copies * z, *squares + copies * z * z);
            all_squares += copies * z * z;
            all_cubes += copies * z * z * z;
            mean.extremes = [mean.extremes[0].min(z), mean.extremes[1].max(z)];
            if share > mean.heaviest * (1.0 + 1e-9) {
                (mean.heaviest, mean.tied_heaviest) = (share, 0.0);
            }
            mean.tied_heaviest += copies * f64::from(share >= mean.heaviest * (1.0 - 1e-9));
            if share != last_share {
                (last_share, log) = (share, share.ln());
            }
            let [logs, log_squares] = mean.log_shares;
            mean.log_shares = [logs + copies * log, log_squares + copies * log * log];
            mean.weight_squares += copies * share * share;
            mean.outcome_squares += copies * (cluster.outcome / all.weight).powi(2);
            with_errors += copies * f64::from(cluster.outcome > 0.0);
            with_right += copies * f64::from(cluster.outcome < cluster.weight);
        }
        // Clusters without any of these rows count too, with totals of zero.
        for (&[present, sum, squares], &(count, share)) in sums.iter().zip(sizes) {
            let spread = (squares - sum * sum / count.max(1.0)).max(0.0);
            mean.variance += (1.0 - share) * count / (count - 1.0).max(1.0) * spread;
            mean.clusters += present;
            mean.freedom += (present - 1.0).max(0.0);
        }
        mean.value = all.outcome / all.weight;
        mean.skewness = all_cubes / all_squares.powf(1.5).max(f64::MIN_POSITIVE);
        mean.rows = seen.rows as f64;
        mean.rarer_kind = with_errors.min(with_right);
        mean.is_binary = seen.is_binary;
        mean.is_simple = mean.is_binary
            && mean.clusters == mean.rows
            && sizes.iter().all(|size| size.1 == 0.0)
            && seen.totals.iter().all(|cluster| (cluster.weight / first - 1.0).abs() < 1e-9);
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

impl Totals {
    fn add(&mut self, other: Self) {
        let copies = f64::from(other.copies);
        self.weight += copies * other.weight;
        self.outcome += copies * other.outcome;
        self.residual += copies * other.residual;
    }
}

/// Counts the failures among lone rows. It is `None` unless the strata are few, and the rows of each
/// weigh the same.
fn counted(rows: &[Totals], pool: f64) -> Option<Strata> {
    let mut strata = Strata { pool, ..Strata::default() };
    let all: f64 = rows.iter().map(|row| f64::from(row.copies) * row.weight).sum();
    for row in rows {
        let [share, failures, trials] = strata.counts.get_mut(row.stratum as usize)?;
        let (copies, weight) = (f64::from(row.copies), row.weight / all);
        ((*trials * weight - *share).abs() <= 1e-4 * *share).then_some(())?;
        *share += copies * weight;
        *failures += copies * f64::from(row.outcome > 0.0);
        *trials += copies;
    }
    Some(strata)
}
