//! Two models, or a model and a human reader, on the same images.

use corpus::AlphaBudget;
use evaluation::Evaluation;
use evaluation::comparison::{Breakdown, Changes, Difference, Part, PartKind};
use evaluation::listing::Estimates;
use evaluation::registry::{ERROR, primary_recipe};
use schemars::JsonSchema;
use serde::Serialize;
use stats::{Estimate, mcnemar};

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Versus")]
pub(super) struct Values {
    pub(super) name: String,
    /// The images that both have an answer for.
    pub(super) n: usize,
    /// The images that the other has no answer for, which no difference counts.
    pub(super) unanswered: usize,
    /// The other model's.
    error: Estimate,
    /// This model's error less the other's.
    difference: Estimate,
    /// This model's score less the other's, for each metric that both have.
    differences: Estimates,
    classes: Vec<PartValues>,
    /// For a detector's `small`, `medium` and `large` objects.
    sizes: Vec<PartValues>,
    /// For the groups of `--by`.
    groups: Vec<PartValues>,
    /// The images on which this model does worse, the worst first.
    pub(super) lost: Vec<String>,
    /// The number of images on which it does better.
    gained: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    only_this_right: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    only_other_right: Option<usize>,
    /// McNemar's exact test, for independent images of equal weight.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) p_value: Option<f64>,
    /// This model's mAP less the other's.
    #[serde(skip_serializing_if = "Option::is_none")]
    map_difference: Option<Estimate>,
    #[serde(skip_serializing_if = "Option::is_none")]
    miou_difference: Option<Estimate>,
    /// `this`, `other` or `unclear`. It is never `this` where any class, size, group or figure is worse.
    #[schemars(with = "String")]
    better: Better,
    /// Which of the two leads on the whole test set.
    #[serde(skip)]
    pub(super) leader: Better,
    /// The difference in the task's usual metric.
    #[serde(skip)]
    pub(super) lead: Estimate,
    #[serde(skip)]
    pub(super) breakdown: Breakdown,
    #[serde(skip)]
    pub(super) changes: Changes,
    /// The chance that any regression is false.
    #[serde(skip)]
    pub(super) alpha: f64,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "VersusPart")]
struct PartValues {
    name: String,
    /// Its shared images, or its objects.
    n: usize,
    /// This model's score less the other's, without a correction for their number.
    differences: Estimates,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Better {
    This,
    Other,
    Unclear,
}

pub(super) fn measure(evaluation: &Evaluation, alpha: AlphaBudget) -> Option<Values> {
    let (other, task) = (evaluation.comparison.as_ref()?, &*evaluation.task);
    let (rows, tail) = (other.shared(evaluation.rows()), evaluation.confidence.tail());
    let (breakdown, changes) = (Breakdown::new(evaluation, other), other.changes(task));
    let estimates = |part: &Part| {
        let estimate = |found: &Difference| (found.recipe.key(), found.paired.difference(tail));
        Estimates::from_iter(part.differences.iter().map(estimate))
    };
    let parts = |kind: PartKind| {
        let values = |part: &Part| PartValues {
            name: part.name.clone(),
            n: part.n,
            differences: estimates(part),
        };
        breakdown.0.iter().filter(|part| part.kind == kind).map(values).collect()
    };
    let (differences, scorer) = (estimates(&breakdown.0[0]), evaluation.scorer());
    let difference = differences
        .get(ERROR.key())
        .copied()
        .or_else(|| Some(differences.get("auc").filter(|_| task.only_ranks())?.map(|end| -end)))
        .or_else(|| scorer.difference(task.loss(), other.task.loss()))?;
    let lead = differences.get(primary_recipe(task).key()).copied().unwrap_or(difference);
    let discordant = task.is_binary().then_some((changes.gained.len(), changes.lost.len()));
    let is_simple = evaluation.mean(rows.iter().copied())?.is_simple;
    let p_value = discordant.filter(|_| is_simple).map(|(gained, lost)| mcnemar(gained, lost));
    let leader =
        match p_value.map_or(lead.excludes_zero(), |p| p <= evaluation.confidence.one_sided()) {
            false => Better::Unclear,
            true if primary_recipe(task).definition.sign() * lead.value < 0.0 => Better::This,
            true => Better::Other,
        };
    let is_in_part_worse = !breakdown.regressions(alpha.budget()).is_empty();
    let [map_difference, miou_difference] = task.keyed(Some(lead));
    Some(Values {
        name: other.name.clone(),
        n: rows.len(),
        unanswered: other.unanswered(),
        error: scorer.interval(other.task.loss(), &rows)?,
        difference,
        differences,
        classes: parts(PartKind::Class),
        sizes: parts(PartKind::Size),
        groups: parts(PartKind::Group),
        lost: changes.lost.iter().map(|&row| evaluation.path(row)).collect(),
        gained: changes.gained.len(),
        only_this_right: discordant.map(|(gained, _)| gained),
        only_other_right: discordant.map(|(_, lost)| lost),
        p_value,
        map_difference,
        miou_difference,
        better: if leader == Better::This && is_in_part_worse { Better::Unclear } else { leader },
        leader,
        lead,
        breakdown,
        changes,
        alpha: alpha.budget(),
    })
}
