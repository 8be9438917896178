//! Exact tests on counts.

use statrs::function::beta::beta_reg;
use statrs::function::factorial::ln_binomial;

/// Returns the hypergeometric chance of each number of hits in the first sample, given the margins.
fn chance_of_hits(
    [hits, trials]: [usize; 2],
    [other_hits, other_trials]: [usize; 2],
) -> impl Fn(usize) -> f64 {
    let ways = |of: usize, chosen: usize| ln_binomial(of as u64, chosen as u64);
    let all_hits = hits + other_hits;
    let total = ways(trials + other_trials, all_hits);
    move |count| (ways(trials, count) + ways(other_trials, all_hits - count) - total).exp()
}

/// Fisher's one-sided p-value: that `hits` in `trials` is a higher rate than the other sample's.
pub fn fisher_greater([hits, trials]: [usize; 2], other: [usize; 2]) -> f64 {
    let chance = chance_of_hits([hits, trials], other);
    (hits..=trials.min(hits + other[0])).map(chance).sum::<f64>().min(1.0)
}

/// The same for several strata at once: the exact form of the Cochran-Mantel-Haenszel test. Each
/// table has the hits and trials of the first sample, and then those of the other.
pub fn stratified_fisher_greater(tables: &[[[usize; 2]; 2]]) -> f64 {
    // This holds the chance of each number of hits in the first sample, over the strata so far.
    let mut chances = vec![1.0];
    for &[[hits, trials], other] in tables {
        let chance_of = chance_of_hits([hits, trials], other);
        let mut next = vec![0.0; chances.len() + trials];
        for count in 0..=trials.min(hits + other[0]) {
            let chance = chance_of(count);
            next[count..]
                .iter_mut()
                .zip(&chances)
                .for_each(|(sum, earlier)| *sum += chance * earlier);
        }
        chances = next;
    }
    let hits: usize = tables.iter().map(|table| table[0][0]).sum();
    chances[hits..].iter().sum::<f64>().min(1.0)
}

/// Fisher's two-sided p-value: the chance of a table that is no likelier than this one.
pub fn fisher([hits, trials]: [usize; 2], [other_hits, other_trials]: [usize; 2]) -> f64 {
    let all_hits = hits + other_hits;
    let (fewest, most) = (all_hits.saturating_sub(other_trials), all_hits.min(trials));
    let mode = ((all_hits + 1) * (trials + 1) / (trials + other_trials + 2)).clamp(fewest, most);
    // The chance of one more hit, over that of `count` hits.
    let step = |count: usize| {
        ((trials - count) * (all_hits - count)) as f64
            / ((count + 1) * (other_trials + count + 1 - all_hits)) as f64
    };
    let walk = |chance: &mut f64, (count, factor): (usize, f64)| {
        *chance *= factor;
        (*chance > 1e-300).then_some((count, *chance))
    };
    let above = (mode..most).map(|count| (count + 1, step(count))).scan(1.0, walk);
    let below = (fewest..mode).rev().map(|count| (count, step(count).recip())).scan(1.0, walk);
    let chances: Vec<(usize, f64)> = above.chain(below).chain([(mode, 1.0)]).collect();
    let seen = chances.iter().find(|(count, _)| *count == hits).map_or(0.0, |table| table.1);
    let up_to = |limit: f64| chances.iter().map(|t| t.1).filter(|&c| c <= limit).sum::<f64>();
    up_to(seen * (1.0 + 1e-9)) / up_to(f64::INFINITY) + 0.0
}

/// McNemar's exact p-value, from the images that only the one or only the other model gets right.
pub fn mcnemar(only_first: usize, only_second: usize) -> f64 {
    let (fewer, more) = (only_first.min(only_second) as f64, only_first.max(only_second) as f64);
    if fewer == more { 1.0 } else { (2.0 * beta_reg(more, fewer + 1.0, 0.5)).min(1.0) }
}

/// Holm's correction of p-values for their number.
pub fn holm(p_values: &[f64]) -> Vec<f64> {
    let mut order: Vec<usize> = (0..p_values.len()).collect();
    order.sort_by(|&a, &b| p_values[a].total_cmp(&p_values[b]));
    let (mut corrected, mut largest) = (p_values.to_vec(), 0.0f64);
    for (rank, &place) in order.iter().enumerate() {
        largest = largest.max(p_values[place] * (order.len() - rank) as f64).min(1.0);
        corrected[place] = largest;
    }
    corrected
}

/// Pearson's p-value for two samples having the same shares. Each has `sizes` independent trials.
pub fn chi_squared(shares: [&[f64]; 2], sizes: [f64; 2]) -> f64 {
    use statrs::distribution::{ChiSquared, ContinuousCDF};
    let term = |(a, b): (&f64, &f64)| {
        let pooled = (a * sizes[0] + b * sizes[1]) / (sizes[0] + sizes[1]);
        (pooled > 0.0).then(|| (a - b).powi(2) / pooled / (sizes[0].recip() + sizes[1].recip()))
    };
    let terms: Vec<f64> = shares[0].iter().zip(shares[1]).filter_map(term).collect();
    ChiSquared::new(terms.len() as f64 - 1.0)
        .map_or(1.0, |distribution| distribution.sf(terms.iter().sum()))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The value is the tail of the convolution of two of SciPy's `hypergeom`.
    #[test]
    fn strata_add_their_evidence() {
        let tables = [[[7, 10], [2, 10]], [[4, 5], [2, 9]], [[3, 3], [0, 0]]];
        assert!((stratified_fisher_greater(&tables) - 0.00343655).abs() < 1e-8);
    }

    #[test]
    fn three_shares_have_two_degrees_of_freedom() {
        // The statistic is 2 x 0.2² / 0.4 / 0.02 = 10, and the tail of two degrees is exp(-x / 2).
        let p = chi_squared([&[0.5, 0.3, 0.2], &[0.3, 0.5, 0.2]], [100.0; 2]);
        assert!((p - (-5.0f64).exp()).abs() < 1e-9);
    }

    #[test]
    fn two_sided_tests_match_scipy_and_statsmodels() {
        assert!((fisher([28, 476], [67, 458]) / 1.146_981_815_501e-5 - 1.0).abs() < 1e-8);
        assert!((fisher([3, 4], [1, 4]) - 34.0 / 70.0).abs() < 1e-12);
        assert!((mcnemar(10, 25) - 0.016_673_847_800_12).abs() < 1e-12);
        assert!((mcnemar(0, 6) - 0.03125).abs() < 1e-12);
        assert_eq!(holm(&[0.25, 0.0625, 0.125]), [0.25, 0.1875, 0.25]);
    }

    #[test]
    fn fisher_matches_the_hypergeometric_sum() {
        // The lady tasting tea: 17 of the 70 ways have three or four of four cups right.
        assert!((fisher_greater([3, 4], [1, 4]) - 17.0 / 70.0).abs() < 1e-12);
        assert!((fisher_greater([0, 4], [4, 4]) - 1.0).abs() < 1e-12);
    }
}
