//! Metrics of how well scores rank positives above negatives.

/// The positives and negatives at each distinct score, highest first.
fn thresholds(scored: &[(f32, bool)]) -> Vec<(f64, f64)> {
    let mut sorted = scored.to_vec();
    sorted.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
    let count = |tied: &[(f32, bool)]| {
        let positives = tied.iter().filter(|(_, positive)| *positive).count();
        (positives as f64, (tied.len() - positives) as f64)
    };
    sorted.chunk_by(|a, b| a.0 == b.0).map(count).collect()
}

/// Step-wise average precision, as scikit-learn defines it. `None` without a positive.
pub fn average_precision(scored: &[(f32, bool)]) -> Option<f64> {
    let (mut found, mut seen, mut area) = (0.0, 0.0, 0.0);
    for (positives, negatives) in thresholds(scored) {
        found += positives;
        seen += positives + negatives;
        area += positives * found / seen;
    }
    (found > 0.0).then(|| area / found)
}

/// The mean average precision of a random ranking, which exceeds the positive rate on small sets.
pub fn chance_average_precision(positives: usize, total: usize) -> f64 {
    let harmonic: f64 = (1..=total).map(|rank| 1.0 / rank as f64).sum();
    let share_of_rest = (positives as f64 - 1.0) / (total as f64 - 1.0).max(1.0);
    share_of_rest + (1.0 - share_of_rest) * harmonic / total as f64
}

/// The chance that a positive outscores a negative, ties counting half. `None` without both.
pub fn auc(scored: &[(f32, bool)]) -> Option<f64> {
    let (mut above, mut all_negatives, mut wins) = (0.0, 0.0, 0.0);
    for (positives, negatives) in thresholds(scored) {
        wins += negatives * (above + positives / 2.0);
        above += positives;
        all_negatives += negatives;
    }
    (above * all_negatives > 0.0).then(|| wins / (above * all_negatives))
}

/// The value with this `share` below it, between the order statistics that bound it. An end that
/// so few values cannot bound is infinite.
pub fn quantile(
    mut values: Vec<f64>,
    share: f64,
    confidence: crate::Confidence,
) -> Option<crate::Estimate> {
    values.sort_by(f64::total_cmp);
    let count = values.len() as f64;
    let (rank, reach) = (share * count, confidence.z() * (count * share * (1.0 - share)).sqrt());
    let at = |rank: f64| (rank >= 1.0).then(|| values.get(rank as usize - 1).copied()).flatten();
    Some(crate::Estimate {
        value: at(rank.ceil())?,
        low: at((rank - reach + 0.5).floor()).unwrap_or(f64::NEG_INFINITY),
        high: at((rank + reach + 0.5).ceil()).unwrap_or(f64::INFINITY),
    })
}

/// The middle value, or the mean of the middle two. `None` without values.
pub fn median(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let mut sorted: Vec<f64> = values.into_iter().collect();
    sorted.sort_unstable_by(f64::total_cmp);
    let upper = *sorted.get(sorted.len() / 2)?;
    Some((sorted[(sorted.len() - 1) / 2] + upper) / 2.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    const TIED: [(f32, bool); 6] =
        [(0.9, true), (0.7, false), (0.7, true), (0.4, false), (0.4, false), (0.1, true)];

    #[test]
    fn tied_scores_match_scikit_learn() {
        assert!((average_precision(&TIED).unwrap() - 13.0 / 18.0).abs() < 1e-12);
        assert!((auc(&TIED).unwrap() - 11.0 / 18.0).abs() < 1e-12);
        assert_eq!(average_precision(&[(0.5, false)]), None);
        assert_eq!(auc(&[(0.5, true)]), None);
    }

    #[test]
    fn chance_is_the_mean_over_every_ranking() {
        let rankings: Vec<u32> = (0..128u32).filter(|bits| bits.count_ones() == 2).collect();
        let score = |bits: &u32| {
            let scored: Vec<_> = (0..7).map(|i| (i as f32, bits >> i & 1 == 1)).collect();
            average_precision(&scored).unwrap()
        };
        let mean = rankings.iter().map(score).sum::<f64>() / rankings.len() as f64;
        assert!((chance_average_precision(2, 7) - mean).abs() < 1e-12);
    }

    #[test]
    fn median_of_even_odd_and_no_values() {
        assert_eq!(median([4.0, 1.0, 2.0]), Some(2.0));
        assert_eq!(median([4.0, 1.0, 2.0, 9.0]), Some(3.0));
        assert_eq!(median([]), None);
    }
}
