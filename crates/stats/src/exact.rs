//! Exact tests on counts.

use statrs::function::factorial::ln_binomial;

/// Fisher's one-sided p-value: that `hits` in `trials` is a higher rate than the other sample's.
pub fn fisher_greater([hits, trials]: [usize; 2], [other_hits, other_trials]: [usize; 2]) -> f64 {
    let ways = |of: usize, chosen: usize| ln_binomial(of as u64, chosen as u64);
    let all_hits = hits + other_hits;
    let total = ways(trials + other_trials, all_hits);
    let chance =
        |own: usize| (ways(trials, own) + ways(other_trials, all_hits - own) - total).exp();
    (hits..=all_hits.min(trials)).map(chance).sum::<f64>().min(1.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fisher_matches_the_hypergeometric_sum() {
        // The lady tasting tea: 17 of the 70 ways have three or four of four cups right.
        assert!((fisher_greater([3, 4], [1, 4]) - 17.0 / 70.0).abs() < 1e-12);
        assert!((fisher_greater([0, 4], [4, 4]) - 1.0).abs() < 1e-12);
    }
}
