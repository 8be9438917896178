//! Everything that must hold for a target to be met, and whether it does.

mod blockers;
mod condition;
mod worst_case;

use rayon::prelude::*;
use serde::Serialize;

use crate::forecast::ForecastAttempt;
use crate::input::Evaluation;
use crate::target::{ConditionStatus, Target};
use crate::threshold::OperatingPoint;

pub use blockers::Blocker;
pub use condition::{Bound, Condition, Scope};

pub struct Verdict {
    pub category: Category,
    /// That of the whole comes first, and those of the target in each subgroup come last.
    pub conditions: Vec<Condition>,
    /// The worst of the conditions'.
    pub standing: ConditionStatus,
    /// Why it is no pass. It is one exactly if there are none.
    pub blockers: Vec<Blocker>,
    /// The lowest of the conditions'.
    pub tipping_gamma: Option<f64>,
    /// The score threshold at which the requirements are judged.
    pub threshold: Option<f64>,
    subgroups: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Category {
    Demonstrated,
    Conditional,
    Failed,
    Inconclusive,
}

/// What a verdict rests on.
pub(crate) struct Evidence<'a> {
    pub(crate) with_leaks: &'a Evaluation,
    pub(crate) unleaked: &'a Evaluation,
    /// The forecast that counts.
    pub(crate) attempt: Option<&'a ForecastAttempt>,
    /// Where a detector's requirements are judged.
    pub(crate) point: Option<OperatingPoint>,
}

impl Verdict {
    /// Returns the target's conditions in the order of the evaluation's subgroups.
    pub fn of_subgroups(&self) -> &[Condition] {
        &self.conditions[self.conditions.len() - self.subgroups..]
    }

    pub(crate) fn new(evidence: &Evidence, target: &Target) -> Self {
        let evaluation = evidence.unleaked;
        let conditions = conditions(evidence, target);
        let standing = conditions.iter().map(|condition| condition.standing).max();
        let standing = standing.expect("the whole is always a condition");
        let tipping_gamma = conditions
            .iter()
            .map(|condition| tipping_gamma(evaluation, target, condition))
            .try_fold(f64::MAX, |least, gamma| Some(least.min(gamma?)));
        let mut blockers = blockers::all(evidence, target, &conditions);
        let category = match standing {
            ConditionStatus::Fails => Category::Failed,
            _ if !blockers.is_empty() => Category::Inconclusive,
            _ if can_demonstrate(evaluation, &conditions) => Category::Demonstrated,
            _ => Category::Conditional,
        };
        let is_missed = |&least: &f64| {
            category == Category::Conditional && tipping_gamma.unwrap_or(1.0) < least
        };
        blockers.extend(target.min_gamma.filter(is_missed).map(Blocker::BelowMinGamma));
        Self {
            category,
            conditions,
            standing,
            blockers,
            tipping_gamma,
            threshold: evidence.point.as_ref().map(|point| point.threshold),
            subgroups: evaluation.subgroups.len(),
        }
    }
}

fn conditions(evidence: &Evidence, target: &Target) -> Vec<Condition> {
    let (evaluation, attempt, point) =
        (evidence.unleaked, evidence.attempt, evidence.point.as_ref());
    let whole = if evaluation.excluded.is_empty() { Scope::Test } else { Scope::Unseen };
    let (groups, claims) = (evaluation.subgroups.len(), 1 + evaluation.requirements.len());
    // The whole takes half of the chance of a false failure, and the subgroups share the rest.
    let tests = |scope: Scope| match scope {
        Scope::Subgroup(_) => 2 * groups * claims,
        _ if groups > 0 => 2 * claims,
        _ => claims,
    };
    let of_rows = |scope: Scope| Condition::of_rows(evaluation, target, scope, tests(scope));
    let mut conditions =
        Vec::from_iter(attempt.map(|attempt| Condition::of_forecast(evaluation, target, attempt)));
    // The test set speaks for a field that cannot be told from it, which no heuristic can do.
    if attempt.is_none_or(|attempt| !attempt.method.reweights() && attempt.difference.is_none()) {
        conditions.push(of_rows(whole));
    }
    let of_images = (0..groups).filter(|&place| evaluation.subgroups[place].class.is_none());
    for scope in [whole].into_iter().chain(of_images.map(Scope::Subgroup)) {
        conditions.extend(evaluation.requirements.iter().map(|&requirement| {
            Condition::of_requirement(evaluation, target, requirement, point, scope, tests(scope))
        }));
    }
    conditions.par_extend((0..groups).into_par_iter().map(Scope::Subgroup).map(of_rows));
    conditions
}

fn tipping_gamma(evaluation: &Evaluation, target: &Target, condition: &Condition) -> Option<f64> {
    let high = condition.bounds?.high;
    Some(match condition.requirement {
        Some(_) => stats::selection::implied_gamma(high.min(1.0), condition.limit),
        None => {
            let is_whole_test = condition.rows == evaluation.size() && !condition.is_forecast();
            evaluation.tipping_gamma(target, high, is_whole_test)
        }
    })
}

/// Only a probability sample can demonstrate a target, and only if nothing of it has leaked.
fn can_demonstrate(evaluation: &Evaluation, conditions: &[Condition]) -> bool {
    evaluation.test.is_random
        && !evaluation.is_marked_as_training()
        && conditions[0].scope == Scope::Test
}
