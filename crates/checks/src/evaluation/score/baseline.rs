//! What a model scores that always gives one number, or no label at all.

use std::collections::BTreeMap;

use evaluation::Evaluation;
use evaluation::metric::{Direction, Metric};
use evaluation::registry::RECIPES;
use evaluation::task::{ConstantModel, Query};
use report::Finding;
use schemars::JsonSchema;
use serde::Serialize;
use stats::Estimate;

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "ConstantScore")]
pub(super) struct Values {
    /// For each metric of errors, the least that a constant answer reaches: the median for `mae`,
    /// the mean for `rmse`, and no label or every label for `error`.
    pub(super) baselines: BTreeMap<&'static str, f64>,
    /// The constant answer with the least loss.
    #[serde(skip)]
    answer: String,
    #[serde(skip)]
    loss: f64,
    #[serde(skip)]
    is_shown_better: bool,
}

pub(super) fn measure(evaluation: &Evaluation) -> Option<Values> {
    let scorer = evaluation.scorer();
    let models = evaluation.task.constant_models(scorer.weights);
    let loss = |model: &ConstantModel| model.task.loss().value(scorer.weights).unwrap_or(f64::NAN);
    let best = models.iter().min_by(|a, b| loss(a).total_cmp(&loss(b)))?;
    let of_errors =
        RECIPES.iter().filter(|recipe| recipe.definition.direction == Direction::LowerIsBetter);
    let baselines = of_errors.filter_map(|recipe| {
        let metrics =
            models.iter().filter_map(|model| recipe.build(&*model.task, Query::default()));
        let scores =
            metrics.filter_map(|metric| Some(metric.unscaled(metric.value(scorer.weights)?)));
        Some((recipe.key(), scores.reduce(f64::min)?))
    });
    let gap = scorer.difference(evaluation.loss(), best.task.loss());
    Some(Values {
        baselines: baselines.collect(),
        answer: best.answer.clone(),
        loss: loss(best),
        is_shown_better: gap.is_some_and(|gap| gap.low > 0.0),
    })
}

impl Values {
    pub(super) fn in_words(&self, evaluation: &Evaluation) -> String {
        format!(" Always giving {} would make it {}.", self.answer, evaluation.spell(self.loss))
    }

    /// A useful model of rare labels may well get fewer images wholly right than no label does.
    pub(super) fn finding(&self, evaluation: &Evaluation, error: Estimate) -> Option<Finding> {
        (self.is_shown_better && evaluation.task.label_sizes().is_none()).then(|| {
            let summary = format!(
                "The model errs more than always giving {}: its {} is {} against {}.",
                self.answer,
                evaluation.loss().name(),
                evaluation.in_words(error),
                evaluation.spell(self.loss)
            );
            let action = "Check that both columns have one unit, and that no normalisation is left on the predictions.";
            Finding::warning("below-baseline", summary, action)
        })
    }
}
