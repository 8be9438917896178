//! From weights that give the test images the field's mix, to a detector's or segmenter's scores.

use stats::Estimate;
use stats::survey::Adjusted;

use super::{Forecast, SetForecast};
use crate::input::Evaluation;
use crate::metric::{Metric, Score, Scorer};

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
    let stretch = stretch(evaluation);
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

/// With fixed weights a score's variance is that of the test's mix, which stands in for the field's.
/// Returns the factor by which it grows where the field has fewer images.
fn stretch(evaluation: &Evaluation) -> f64 {
    let field = evaluation.deployment.field.as_ref().map(|field| field.sample.table.len());
    field.map_or(1.0, |field| (evaluation.weighted_rows() as f64 / field as f64).max(1.0))
}

impl Forecast {
    /// Returns any metric on these rows of the reweighted test set, with the weight that it rests on.
    /// It is `None` if the forecast has no weights, or they do not reproduce the field.
    pub(crate) fn score_of(
        &self,
        evaluation: &Evaluation,
        metric: &dyn Metric,
        rows: &[usize],
    ) -> Option<(Score, f64)> {
        let weights = self.test_weights.as_ref().filter(|_| self.mismatches.is_empty())?;
        let sizes = evaluation.test.design.weights().iter().zip(&evaluation.weights);
        let by_size = sizes
            .zip(weights)
            .map(|((size, whole), weight)| weight * size / whole.max(f64::MIN_POSITIVE));
        let design = evaluation.test.design.reweighted(by_size.collect());
        let scorer = Scorer { design: &design, weights, ..evaluation.scorer() };
        let (score, definition) = (metric.score(scorer, rows)?, metric.definition());
        // All of the uncovered part may be what the metric is about, with any result.
        let (weight, total) = (metric.weight(scorer, rows), design.total());
        let unknown = self.uncovered.share
            / (self.uncovered.share + (1.0 - self.uncovered.share) * weight / total);
        // What the method adds to the doubt about the loss, it adds to that about any metric.
        let of_loss = evaluation
            .loss()
            .mean(&design, design.rows())?
            .bounds(evaluation.confidence.one_sided());
        let added = (self.bounds.high - self.bounds.low - self.uncovered.share)
            / (of_loss.high - of_loss.low);
        let widening = stretch(evaluation).sqrt().max(added);
        let bounds = move |tail| {
            let (Estimate { value, low, high }, [least, most]) =
                (score.bounds(definition, tail), definition.range);
            let towards = |end: f64, extreme: f64| {
                let end = (value + widening * (end - value)).clamp(least, most);
                if unknown > 0.0 { end + unknown * (extreme - end) } else { end }
            };
            Estimate { value, low: towards(low, least), high: towards(high, most) }
        };
        // An unscored image may be of the kind that the reweighting makes heaviest.
        let growth = weights
            .iter()
            .zip(&evaluation.weights)
            .map(|(new, old)| new / old)
            .filter(|growth| growth.is_finite());
        Some((Score::bounded(bounds), weight / growth.fold(f64::MIN_POSITIVE, f64::max)))
    }
}
