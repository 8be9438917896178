//! The share of wrong labels, from out-of-sample class probabilities.

use learn::{Matrix, argmax, dot, exponentiate};
use rayon::prelude::*;

/// Each inverse temperature is this much above the last, from a quarter on.
const TEMPERATURE_STEP: f32 = 1.15;
const TEMPERATURES: i32 = 26;
/// The shares that are tried lie closer together near zero, and end at a half.
const SHARES: usize = 50;
/// The product of so many chances cannot underflow, and saves their logarithms.
const CHANCES_MULTIPLIED: usize = 8;

/// Labels that are wrong whatever the image shows, by maximum likelihood.
///
/// A label is drawn from the probabilities at some temperature, or else from the other classes.
/// Mistakes on hard images look like the model's own doubt, so this is a lower bound on all errors.
pub(super) struct RandomErrors {
    pub share: f64,
    /// The ends of the profile likelihood interval.
    pub low: f64,
    pub high: f64,
}

impl RandomErrors {
    /// `priors` multiply the tempered probabilities. The rows are worth `trials` independent ones.
    pub fn fit(
        probabilities: &Matrix,
        priors: &[f32],
        labels: &[usize],
        trials: f64,
        z: f64,
    ) -> Self {
        let others = (priors.iter().filter(|&&prior| prior > 0.0).count().max(2) - 1) as f64;
        let share = |step: usize| 0.5 * (step as f64 / SHARES as f64).powi(2);
        let log_odds = |row: usize| {
            let row = probabilities.row(row);
            let largest = row[argmax(row)];
            Vec::from_iter(row.iter().map(|p| (p.max(1e-12) / largest).ln()))
        };
        let log_odds: Vec<_> = (0..labels.len()).into_par_iter().map(log_odds).collect();
        let likelihoods = |step: i32| -> [f64; SHARES] {
            let (power, mut odds) = (TEMPERATURE_STEP.powi(step) / 4.0, priors.to_vec());
            let of_label = |(row, &label): (&Vec<f32>, &usize)| {
                odds.iter_mut().zip(row).for_each(|(odds, log)| *odds = power * log);
                exponentiate(&mut odds);
                f64::from(priors[label] * odds[label] / dot(priors, &odds)).max(1e-30)
            };
            let tempered: Vec<f64> = log_odds.iter().zip(labels).map(of_label).collect();
            std::array::from_fn(|step| {
                let (wrong, each) = (share(step), share(step) / others);
                let chance = |p: &f64| (1.0 - wrong) * p + each * (1.0 - p);
                let chunks = tempered.chunks(CHANCES_MULTIPLIED);
                chunks.map(|chunk| chunk.iter().map(chance).product::<f64>().ln()).sum()
            })
        };
        let higher = |a: [f64; SHARES], b: [f64; SHARES]| std::array::from_fn(|i| a[i].max(b[i]));
        let profile = (0..TEMPERATURES)
            .into_par_iter()
            .map(likelihoods)
            .reduce(|| [f64::MIN; SHARES], higher);
        let most = profile.iter().copied().fold(f64::MIN, f64::max);
        let least = most - z * z / 2.0 * labels.len() as f64 / trials;
        let first =
            |least: f64| profile.iter().position(|&likelihood| likelihood >= least).unwrap_or(0);
        let last = profile.iter().rposition(|&likelihood| likelihood >= least).unwrap_or(0);
        let [share, low, high] = [first(most), first(least), last + 1].map(share);
        Self { share, low, high }
    }
}

/// The share off the diagonal of the confident joint (Northcutt, Jiang and Chuang 2021).
///
/// An image counts for its likeliest class among those that reach their own members' mean
/// probability. The model's confident mistakes count as wrong labels too.
pub(super) fn confident_learning(probabilities: &Matrix, labels: &[usize]) -> f64 {
    let mut sums = vec![(0.0, 0.0); probabilities.column_count()];
    for (row, &label) in probabilities.rows().zip(labels) {
        sums[label] = (sums[label].0 + f64::from(row[label]), sums[label].1 + 1.0);
    }
    let is_wrong = |(row, &label): (&[f32], &usize)| {
        let reaches =
            |&class: &usize| f64::from(row[class]) + 1e-6 >= sums[class].0 / sums[class].1;
        Some((0..row.len()).filter(reaches).max_by(|&a, &b| row[a].total_cmp(&row[b]))? != label)
    };
    let counted: Vec<bool> = probabilities.rows().zip(labels).filter_map(is_wrong).collect();
    counted.iter().filter(|&&is_wrong| is_wrong).count() as f64 / counted.len().max(1) as f64
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;

    #[test]
    fn planted_flips_are_told_from_a_models_doubt_at_any_temperature() {
        for flipped in [0.0, 0.1] {
            let mut random = learn::random(0, "labels");
            let logits: Vec<f32> = (0..8000).map(|_| random.random_range(-8.0..8.0)).collect();
            let sigmoid = |logit: f32| 1.0 / (1.0 + (-logit).exp());
            let mut draw = |&logit: &f32| {
                usize::from(
                    random.random_bool(sigmoid(logit).into()) != random.random_bool(flipped),
                )
            };
            let labels: Vec<usize> = logits.iter().map(&mut draw).collect();
            let overconfident = Matrix::from_rows(
                logits.iter().map(|logit| [sigmoid(-2.0 * logit), sigmoid(2.0 * logit)]),
            );
            let found = RandomErrors::fit(&overconfident, &[1.0; 2], &labels, 8000.0, 1.96);
            assert!((found.share - flipped).abs() < 0.012, "{}", found.share);
            assert!((flipped - 0.03..=flipped).contains(&found.low), "{}", found.low);
        }
    }

    #[test]
    fn the_confident_joint_leaves_out_images_that_reach_no_threshold() {
        // The thresholds are 0.6 and 0.65, so only the last image is left out, and the third is wrong.
        let second = [0.1, 0.3, 0.8, 0.8, 0.5];
        let probabilities = Matrix::from_rows(second.map(|p| [1.0 - p, p]));
        assert_eq!(confident_learning(&probabilities, &[0, 0, 0, 1, 1]), 0.25);
    }
}
