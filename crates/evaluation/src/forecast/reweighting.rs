//! From weights that give the test images the field's mix, to a detector's or segmenter's scores.

use stats::Estimate;
use stats::survey::Adjusted;

use super::SetForecast;
use crate::input::Evaluation;
use crate::metric::{Score, Scorer};

/// `adjusted` weighs whole images. Gives it with each image counting by its objects or pixels, and
/// the metric of the whole set. The `uncovered` share of the field may have any score.
pub(super) fn of_task(
    evaluation: &Evaluation,
    adjusted: &Adjusted,
    uncovered: f64,
) -> (Adjusted, Option<SetForecast>) {
    let weights: Vec<f64> = adjusted.weights.iter().map(|weight| weight.max(0.0)).collect();
    let unchanged = Adjusted { mean: adjusted.mean, weights: adjusted.weights.clone() };
    let Some((metric, tallies)) = evaluation.task.set_metric().zip(evaluation.task.tallies(None))
    else {
        return (unchanged, None);
    };
    let by_size = weights.iter().zip(&*tallies).map(|(weight, tally)| weight * tally.objects);
    let design = evaluation.test.design.reweighted(by_size.collect());
    let rows: Vec<usize> = design.rows().collect();
    // With fixed weights the bootstrap varies the test's mix, which stands in for the field's.
    let field = evaluation.deployment.field.as_ref().map(|field| field.sample.table.len());
    let stretch =
        field.map_or(1.0, |field| (evaluation.weighted_rows() as f64 / field as f64).max(1.0));
    let scorer = Scorer { design: &design, weights: &weights, ..evaluation.scorer() };
    let of_set = metric.score(scorer, &rows).map(|mut score| {
        if let Score::Resampled(score) = &mut score {
            score.variance *= stretch;
        }
        let covered = |Estimate { value, low, high }| Estimate {
            value,
            low: (1.0 - uncovered) * low,
            high: (1.0 - uncovered) * high + uncovered,
        };
        SetForecast {
            score: covered(score.interval(metric.definition(), evaluation.confidence.tail())),
            bounds: covered(score.bounds(metric.definition(), evaluation.confidence.one_sided())),
        }
    });
    let mean = evaluation
        .loss()
        .mean(&design, rows)
        .map_or(adjusted.mean, |mean| mean.moved_to(mean.value, (stretch - 1.0) * mean.variance));
    (Adjusted { mean, weights }, of_set)
}
