//! Whether a condition would still hold if the images without a score were all wrong.

use std::collections::HashMap;

use stats::survey::Mean;
use stats::{Estimate, clopper_pearson};

use super::Condition;
use crate::gaps::{Cause, Unscored};
use crate::input::Evaluation;
use crate::metric::Score;
use crate::registry::BestThreshold;

/// Whether those of the `unscored` images that may belong to the condition could make it miss its limit.
pub(super) fn could_overturn(
    evaluation: &Evaluation,
    condition: &Condition,
    unscored: &[&Unscored],
) -> bool {
    let (wanted, group) = (condition.wanted(evaluation), condition.scope.subgroup(evaluation));
    // Detections in an image that is scored as empty are false already.
    let is_precision = wanted.recipe.best_threshold == Some(BestThreshold::Highest);
    let belongs = |images: &&Unscored| {
        group.is_none_or(|group| group.may_hold(&images.levels))
            && !(is_precision && images.cause == Cause::Unconfirmed)
    };
    let unscored = Vec::from_iter(unscored.iter().copied().filter(belongs));
    let may_be_wrong = unscored.iter().any(|images| images.weight * images.loss > 0.0);
    may_be_wrong
        && condition.bounds.is_none_or(|bounds| {
            upper_bound(evaluation, condition, bounds, &unscored) > wanted.limit
        })
}

/// The number of unscored images is itself by chance, so their share gets a margin of its own.
fn upper_bound(
    evaluation: &Evaluation,
    condition: &Condition,
    bounds: Estimate,
    unscored: &[&Unscored],
) -> f64 {
    let tail = evaluation.confidence.one_sided();
    let (mut added, mut wrong, mut heaviest) = (0.0, 0.0, 0.0_f64);
    let mut clusters = HashMap::<u32, f64>::new();
    for &&Unscored { images, weight, loss, cluster, .. } in unscored {
        added += images as f64 * weight;
        wrong += images as f64 * weight * loss;
        let together = cluster.map(|cluster| {
            *clusters.entry(cluster).and_modify(|sum| *sum += weight).or_insert(weight)
        });
        heaviest = heaviest.max(together.unwrap_or(weight));
    }
    let total = condition.weight + added;
    match condition.score {
        _ if !total.is_finite() || !condition.wanted(evaluation).definition().is_bounded() => {
            f64::INFINITY
        }
        Some(Score::Mean(mean))
            if mean.is_simple && is_near(heaviest * mean.rows, condition.weight) =>
        {
            let failures = mean.value * mean.rows + wrong / heaviest;
            condition
                .wanted(evaluation)
                .bounds(Mean::of_trials(failures, total / heaviest), tail)
                .high
        }
        _ => {
            let share = clopper_pearson(wrong / heaviest, total / heaviest, tail);
            let scored = bounds.map(|end| end * condition.weight / total);
            scored.value
                + share.value
                + (scored.high - scored.value).hypot(share.high - share.value)
        }
    }
}

fn is_near(a: f64, b: f64) -> bool {
    (a / b - 1.0).abs() < 1e-4
}
