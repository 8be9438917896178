//! Everything that must hold for a claim to be met, and whether it does.

mod blockers;
mod condition;
mod uncompared;
mod worst_case;

use rayon::prelude::*;

use crate::attribute::Attribute;
use crate::claim::ConditionStatus;
use crate::forecast::ForecastAttempt;
use crate::input::Evaluation;
use crate::metric::Tipping;
use crate::threshold::OperatingPoint;

pub use blockers::Blocker;
pub use condition::{Bound, Condition, Scope};
pub use report::Category;

pub struct Verdict {
    pub category: Category,
    /// That of the whole comes first, and those of the subgroups come last.
    pub conditions: Vec<Condition>,
    /// The worst of the conditions'.
    pub standing: ConditionStatus,
    /// Why it is no pass. It is one exactly if there are none.
    pub blockers: Vec<Blocker>,
    /// Only a conditional verdict has any.
    pub provisos: Vec<Proviso>,
    /// The lowest of the conditions'.
    pub tipping_gamma: Option<f64>,
    /// The score threshold at which the requirements are judged.
    pub threshold: Option<f64>,
}

/// What `examine` found of the model, which its predictions cannot show. A sign-off hands it on.
#[derive(Clone, Default)]
pub struct Examination {
    /// The sentences that say why the predictions are not shown to be the examined model's.
    pub other_model: Option<String>,
    /// The model is shown to go by the background or the context of its objects.
    pub leans_on_surroundings: bool,
}

/// What a conditional verdict takes for granted.
#[derive(Clone, Copy, PartialEq)]
pub enum Proviso {
    /// Objects appear in surroundings like those of the test images.
    UsualSurroundings,
    /// SigLIP put each image into its right group.
    ModelLabelledGroups,
    /// The model did not learn from test images that are marked as training data.
    NotTrainedOn,
    /// Any hidden bias lies below the tipping point.
    LittleHiddenBias,
}

/// What a verdict rests on.
pub(crate) struct Evidence<'a> {
    pub(crate) with_leaks: &'a Evaluation,
    pub(crate) unleaked: &'a Evaluation,
    pub(crate) examination: &'a Examination,
    /// The forecast that counts.
    pub(crate) attempt: Option<&'a ForecastAttempt>,
    /// Where the requirements that depend on a threshold are judged.
    pub(crate) point: Option<OperatingPoint>,
}

impl Verdict {
    pub(crate) fn new(evidence: &Evidence) -> Self {
        let evaluation = evidence.unleaked;
        let conditions = conditions(evidence);
        let standing = conditions.iter().map(|condition| condition.standing).max();
        let standing = standing.expect("the whole is always a condition");
        let tipping_gamma = conditions
            .par_iter()
            .map(|condition| tipping_gamma(evaluation, condition))
            .try_reduce(|| f64::MAX, |least, gamma| Some(least.min(gamma)));
        let mut blockers = blockers::all(evidence, &conditions);
        let mut provisos = provisos(evidence, &conditions);
        let category = match standing {
            ConditionStatus::Fails => Category::Failed,
            _ if !blockers.is_empty() => Category::Inconclusive,
            _ if provisos.is_empty() => Category::Demonstrated,
            _ => Category::Conditional,
        };
        provisos.retain(|_| category == Category::Conditional);
        let is_missed = |&least: &f64| {
            provisos.contains(&Proviso::LittleHiddenBias) && tipping_gamma.unwrap_or(1.0) < least
        };
        blockers.extend(evaluation.claim.min_gamma.filter(is_missed).map(Blocker::BelowMinGamma));
        Self {
            category,
            conditions,
            standing,
            blockers,
            provisos,
            tipping_gamma,
            threshold: evidence.point.as_ref().and_then(|point| point.threshold),
        }
    }
}

fn conditions(evidence: &Evidence) -> Vec<Condition> {
    let (evaluation, attempt) = (evidence.unleaked, evidence.attempt);
    let whole = if evaluation.excluded.is_empty() { Scope::Test } else { Scope::Unseen };
    let (groups, requirements) = (evaluation.subgroups.len(), &evaluation.claim.requirements);
    // The whole takes half of the chance of a false failure, and the subgroups share the rest.
    let tests = |scope: Scope| match scope {
        Scope::Subgroup(_) => 2 * groups * requirements.len(),
        _ if groups > 0 => 2 * requirements.len(),
        _ => requirements.len(),
    };
    let of_requirement = |place: usize| {
        let of_rows = |scope: Scope| Condition::of_rows(evidence, place, scope, tests(scope));
        let mut conditions = Vec::new();
        match attempt {
            None => conditions.extend(of_rows(whole)),
            Some(attempt) if requirements[place].can_be_forecast(&*evaluation.task) => {
                conditions.push(Condition::of_forecast(evaluation, place, attempt));
                // The test set speaks for a field that cannot be told from it, which no heuristic can do.
                let is_alike = !attempt.method.reweights() && attempt.difference.is_none();
                conditions.extend(is_alike.then(|| of_rows(whole)).flatten());
            }
            Some(attempt) => conditions.extend(of_rows(if attempt.method.reweights() {
                Scope::Field
            } else {
                whole
            })),
        }
        conditions.par_extend((0..groups).into_par_iter().map(Scope::Subgroup).filter_map(of_rows));
        conditions
    };
    let mut conditions: Vec<Condition> =
        (0..requirements.len()).into_par_iter().flat_map(of_requirement).collect();
    conditions.sort_by_key(|condition| condition.scope.subgroup(evaluation).is_some());
    conditions
}

/// Returns the Γ that moves a condition's bound to its limit.
fn tipping_gamma(evaluation: &Evaluation, condition: &Condition) -> Option<f64> {
    let (wanted, bound) = (condition.wanted(evaluation), condition.bounds?.high);
    if wanted.is_timed {
        return Some(wanted.limit / bound);
    }
    // Outcomes of only 0 and 1 are the worst case, which is all that is known of a part or a forecast.
    let is_whole_test = condition.rows == evaluation.size() && !condition.is_forecast();
    let loss = wanted.metric.as_mean().filter(|_| is_whole_test && bound <= wanted.limit);
    if let Some(losses) = loss.and_then(|loss| loss.distribution(&evaluation.test.design)) {
        return Some(losses.tipping_gamma(wanted.limit - bound + losses.under_gamma(1.0)));
    }
    let (rows, sign) = (&condition.scope.rows(evaluation), wanted.definition().sign());
    Some(wanted.metric.tipping_gamma(Tipping {
        weights: &evaluation.weights,
        rows,
        bound,
        limit: wanted.limit,
        sign,
    }))
}

/// Only a probability sample can demonstrate a target, and only if nothing of it has leaked.
fn provisos(evidence: &Evidence, conditions: &[Condition]) -> Vec<Proviso> {
    let is_training = evidence.unleaked.is_marked_as_training();
    let is_sampled = evidence.unleaked.test.is_random
        && evidence.attempt.is_none()
        && conditions[0].scope == Scope::Test;
    let provisos = [
        evidence.examination.leans_on_surroundings.then_some(Proviso::UsualSurroundings),
        evidence
            .unleaked
            .by
            .iter()
            .any(Attribute::is_model_labelled)
            .then_some(Proviso::ModelLabelledGroups),
        is_training.then_some(Proviso::NotTrainedOn),
        (is_training || !is_sampled).then_some(Proviso::LittleHiddenBias),
    ];
    provisos.into_iter().flatten().collect()
}
