//! Whether non-inferiority would still hold if `--versus` were right wherever it has no answer.

use super::Condition;
use super::worst_case::could_overturn;
use crate::gaps::{Cause, Unscored};
use crate::input::Evaluation;
use crate::metric::only;
use crate::task::Query;

/// Returns the number of images without its answer, if they could overturn a condition.
pub(super) fn uncompared(evaluation: &Evaluation, conditions: &[Condition]) -> Option<usize> {
    let (other, scorer) = (evaluation.comparison.as_ref()?, evaluation.scorer());
    let mut conditions = conditions
        .iter()
        .filter(|condition| condition.wanted(evaluation).versus.is_some())
        .peekable();
    conditions.peek()?;
    let overturns = |condition: &Condition| {
        let (wanted, all) = (condition.wanted(evaluation), condition.scope.rows(evaluation));
        let class =
            condition.scope.subgroup(evaluation).and_then(|group| group.class).or(wanted.class);
        let ours = wanted.recipe.build(&*evaluation.task, Query { class, ..Query::default() })?;
        let is_uncompared = |&row: &usize| !other.is_shared[row] && scorer.weights[row] > 0.0;
        let mut rows = Vec::from_iter(all.iter().copied().filter(is_uncompared));
        let weight = match ours.as_share() {
            Some(share) => {
                rows = share.within(&rows).iter().map(|&(row, _)| row).collect();
                ours.weight(scorer, &rows)
            }
            None => {
                let in_proportion =
                    condition.weight * rows.len() as f64 / condition.rows.max(1) as f64;
                ours.weight(scorer, &rows).max(in_proportion)
            }
        };
        rows.first()?;
        // All of our errors there would be lost ones.
        let score = ours.value(&only(scorer.weights, &rows));
        let loss = score.map_or(1.0, |score| ours.definition().oriented(score));
        let images = Unscored {
            loss,
            ..Unscored::new(Cause::WithoutPrediction, rows.len(), weight / rows.len() as f64)
        };
        could_overturn(evaluation, condition, &[&images]).then_some(())
    };
    let unanswered = Some(other.unanswered()).filter(|&images| images > 0);
    other.undetected.or(unanswered.filter(|_| conditions.find_map(overturns).is_some()))
}
