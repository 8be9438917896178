//! Two models on the same images.

use corpus::AlphaBudget;
use evaluation::Evaluation;
use evaluation::comparison::Regression;
use evaluation::input::ComparisonModel;
use evaluation::metric::{Direction, Metric};
use evaluation::task::Task;
use schemars::JsonSchema;
use serde::Serialize;
use stats::{Estimate, mcnemar};

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Versus")]
pub(super) struct Values {
    pub(super) name: String,
    /// The images that both have an answer for.
    pub(super) n: usize,
    /// The other model's.
    error: Estimate,
    /// This model's error less the other's.
    difference: Estimate,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) only_this_right: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) only_other_right: Option<usize>,
    /// McNemar's exact test, for independent images of equal weight.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) p_value: Option<f64>,
    /// This model's mAP less the other's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) map_difference: Option<Estimate>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) miou_difference: Option<Estimate>,
    /// `this`, `other` or `unclear`. It is never `this` where any class or figure is worse.
    #[schemars(with = "String")]
    pub(super) better: Better,
    #[serde(skip)]
    pub(super) losses: Losses,
    /// Which of the two leads on the whole test set.
    #[serde(skip)]
    pub(super) leader: Better,
    #[serde(skip)]
    pub(super) regressions: Vec<Regression>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Better {
    This,
    Other,
    Unclear,
}

/// The mean losses on the shared images, from 0 to 1.
pub(super) struct Losses {
    pub(super) ours: Estimate,
    pub(super) theirs: Estimate,
    pub(super) difference: Estimate,
}

pub(super) fn measure(evaluation: &Evaluation, alpha: AlphaBudget) -> Option<Values> {
    let other @ ComparisonModel { name, loss: theirs, task } = evaluation.comparison.as_ref()?;
    let (scorer, ours, confidence) =
        (evaluation.scorer(), evaluation.loss(), evaluation.confidence);
    let shared = || (0..evaluation.size()).filter(|&row| !theirs.losses[row].is_nan());
    let mean = |losses: &[f64]| {
        Some(ours.graded(evaluation.test.design.mean(shared(), |row| losses[row])?))
    };
    let (our_mean, their_mean) = (mean(&ours.losses)?, mean(&theirs.losses)?);
    let losses = Losses {
        ours: our_mean.interval(confidence),
        theirs: their_mean.interval(confidence),
        difference: scorer.difference(ours, theirs)?,
    };
    let discordant = |right: &[f64], wrong: &[f64]| {
        evaluation.task.is_binary().then(|| shared().filter(|&row| right[row] < wrong[row]).count())
    };
    let only_this_right = discordant(&ours.losses, &theirs.losses);
    let only_other_right = discordant(&theirs.losses, &ours.losses);
    let p_value = only_this_right
        .zip(only_other_right)
        .filter(|_| our_mean.is_simple)
        .map(|(this, other)| mcnemar(this, other));

    // The metric of the whole set decides, where the task has one.
    let set_metrics = evaluation.task.set_metric().zip(task.as_deref().and_then(Task::set_metric));
    let set_difference = set_metrics.and_then(|(ours, theirs)| scorer.difference(ours, theirs));
    let (metric, difference): (&dyn Metric, Estimate) =
        evaluation.task.set_metric().zip(set_difference).unwrap_or((ours, losses.difference));
    let is_significant =
        p_value.map_or(difference.excludes_zero(), |p| p <= confidence.one_sided());
    let [map_difference, miou_difference] = evaluation.task.keyed(set_difference);
    let leader = if is_significant { leader(metric, difference.value) } else { Better::Unclear };
    let regressions = other.regressions(evaluation, alpha.budget());
    Some(Values {
        name: name.clone(),
        n: shared().count(),
        error: evaluation.unscaled(losses.theirs),
        difference: evaluation.unscaled(losses.difference),
        only_this_right,
        only_other_right,
        p_value,
        map_difference,
        miou_difference,
        better: if leader == Better::This && !regressions.is_empty() {
            Better::Unclear
        } else {
            leader
        },
        leader,
        regressions,
        losses,
    })
}

/// By our score less theirs.
fn leader(metric: &dyn Metric, difference: f64) -> Better {
    match metric.definition().direction {
        Direction::HigherIsBetter if difference > 0.0 => Better::This,
        Direction::LowerIsBetter if difference < 0.0 => Better::This,
        _ => Better::Other,
    }
}
