//! Everything that must hold for a target to be met, and whether it does.

use rayon::prelude::*;
use schemars::JsonSchema;
use serde::Serialize;
use stats::survey::{Mean, growth_needed};
use stats::{Estimate, Resampled, stratified_upper_bound, trials_needed};

use crate::forecast::{ForecastAttempt, SetForecast};
use crate::input::Evaluation;
use crate::metric::Score;
use crate::target::{ConditionStatus, Target};

pub struct Verdict {
    /// That of the whole comes first.
    pub conditions: Vec<Condition>,
    pub standing: ConditionStatus,
    /// The lowest of the conditions'.
    pub tipping_gamma: Option<f64>,
}

/// The images that a condition is about.
#[derive(Clone, PartialEq)]
pub enum Scope {
    Test,
    /// By a forecast.
    Field,
    /// The test set without its leaked images.
    Unseen,
    Subgroup(String),
}

/// A score stands here as its distance from the best one, so that lower is always better.
pub struct Condition {
    pub scope: Scope,
    pub rows: usize,
    /// With a one-sided tail beyond each end. `None` where there is no estimate.
    pub bounds: Option<Estimate>,
    pub standing: ConditionStatus,
    /// How they were found, for a mean of the test rows.
    pub bound: Option<Bound>,
    /// Further images that are likely to settle it in favour. `None` where no number is.
    pub needed: Option<f64>,
    /// The new clusters that those must come from.
    pub clusters_needed: Option<f64>,
    /// Those must all be right, as no error has been seen that would suggest a rate.
    pub needs_no_errors: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Bound {
    /// For independent images of equal weight.
    Exact,
    /// Its upper end is exact for images drawn at random within strata.
    Stratified,
    /// For a sample that `plan --test` drew: by the likeliest rates of its strata.
    Guided,
    /// It allows for one more cluster or image, the heaviest, that is all wrong or all right.
    Guarded,
}

impl Verdict {
    /// In the order of the evaluation's subgroups.
    pub fn of_subgroups(&self) -> &[Condition] {
        let is_subgroup = |condition: &Condition| matches!(condition.scope, Scope::Subgroup(_));
        &self.conditions[self.conditions.partition_point(|condition| !is_subgroup(condition))..]
    }

    /// It rests on the `forecast`, where one was attempted.
    pub(crate) fn new(
        evaluation: &Evaluation,
        target: &Target,
        forecast: Option<&ForecastAttempt>,
    ) -> Self {
        // The whole takes half of the chance of a false failure, and the subgroups share the rest.
        let halves = if evaluation.subgroups.is_empty() { 1 } else { 2 };
        let (metric, scorer) = (evaluation.metric_of(target), evaluation.scorer());
        let of_rows = |scope: Scope, rows: Vec<usize>, tests| {
            let unknown = Condition::unknown(evaluation, target, scope, rows.len());
            unknown.with_score(evaluation, target, scorer.score(metric, &rows), tests)
        };
        let whole = match forecast {
            Some(attempt) => Condition::of_forecast(evaluation, target, attempt),
            None => of_rows(Scope::Test, (0..evaluation.size()).collect(), halves),
        };
        let unseen = evaluation.unseen_rows().map(|rows| of_rows(Scope::Unseen, rows, halves));
        let groups = evaluation.subgroups.par_iter().map(|group| {
            let (scope, score) =
                (Scope::Subgroup(group.name.clone()), evaluation.score_of(metric, group));
            let unknown = Condition::unknown(evaluation, target, scope, group.len());
            unknown.with_score(evaluation, target, score, 2 * evaluation.subgroups.len())
        });
        let conditions: Vec<Condition> =
            [whole].into_iter().chain(unseen).chain(groups.collect::<Vec<_>>()).collect();
        let tipping = |condition: &Condition| {
            Some(evaluation.tipping_gamma(
                target,
                condition.bounds?.high,
                condition.rows == evaluation.size() && !condition.is_forecast(),
            ))
        };
        let tipping_gamma = conditions
            .iter()
            .map(tipping)
            .try_fold(f64::MAX, |least, gamma| Some(least.min(gamma?)));
        let standing = conditions
            .iter()
            .map(|condition| condition.standing)
            .max()
            .unwrap_or(ConditionStatus::Open);
        Self { conditions, standing, tipping_gamma }
    }
}

impl Condition {
    pub fn is_forecast(&self) -> bool {
        self.scope == Scope::Field
    }

    fn unknown(evaluation: &Evaluation, target: &Target, scope: Scope, rows: usize) -> Self {
        let needed = evaluation.metric_of(target).as_mean().map(|_| {
            trials_needed(target.limit.min(0.999), 0.0, evaluation.confidence.one_sided())
        });
        Self {
            scope,
            rows,
            bounds: None,
            standing: ConditionStatus::Open,
            bound: None,
            needed,
            clusters_needed: None,
            needs_no_errors: true,
        }
    }

    /// What would settle it is a random sample of the field, which no forecast's doubts attach to.
    fn of_forecast(evaluation: &Evaluation, target: &Target, attempt: &ForecastAttempt) -> Self {
        let unknown = Self::unknown(evaluation, target, Scope::Field, evaluation.size());
        let Ok(forecast) = &attempt.forecast else { return unknown };
        let (metric, tail) = (evaluation.metric_of(target), evaluation.confidence.one_sided());
        if metric.as_mean().is_none() {
            let Some(SetForecast { bounds, .. }) = forecast.of_set else { return unknown };
            let bounds = bounds.map(|end| metric.oriented(end));
            let standing = target.standing(|_| bounds, tail, 1);
            return Self { bounds: Some(bounds), standing, needs_no_errors: false, ..unknown };
        }
        let bounds = forecast.bounds;
        let after_one = Mean::of_trials(bounds.value, 1.0)
            .more_needed(target.limit, |mean| mean.bounds(tail).high);
        Self {
            bounds: Some(bounds),
            standing: target.standing(|_| bounds, tail, 1),
            needed: after_one.map(|more| more + 1.0),
            needs_no_errors: bounds.value == 0.0,
            ..unknown
        }
    }

    fn with_score(
        self,
        evaluation: &Evaluation,
        target: &Target,
        score: Option<Score>,
        tests: usize,
    ) -> Self {
        match score {
            Some(Score::Mean(mean)) => self.with_mean(evaluation, target, mean, tests),
            Some(Score::Resampled(score)) => self.with_resampled(evaluation, target, score, tests),
            None => self,
        }
    }

    fn with_resampled(
        self,
        evaluation: &Evaluation,
        target: &Target,
        score: Resampled,
        tests: usize,
    ) -> Self {
        let tail = evaluation.confidence.one_sided();
        let bounds = |tail| {
            score.bounds(tail, [0.0, 1.0]).map(|end| evaluation.metric_of(target).oriented(end))
        };
        let growth = growth_needed(bounds(tail), target.limit, tail);
        Self {
            bounds: Some(bounds(tail)),
            standing: target.standing(bounds, tail, tests),
            needed: growth.map(|growth| (self.rows as f64 * (growth - 1.0)).ceil().max(1.0)),
            needs_no_errors: false,
            ..self
        }
    }

    fn with_mean(self, evaluation: &Evaluation, target: &Target, mean: Mean, tests: usize) -> Self {
        let tail = evaluation.confidence.one_sided();
        let strata = (self.rows == evaluation.size() && !target.is_timed)
            .then(|| exact_strata(evaluation))
            .flatten();
        // Of this sample, or of a larger one whose errors are spread over the strata alike.
        let bounds = |sample: Mean, tail| {
            let (usual, expected) = (target.bounds(sample, tail), (target.limit / 2.0).min(0.5));
            let Some(strata) = &strata else { return usual };
            let growth = sample.rows / mean.rows;
            let rise = if mean.value > 0.0 { sample.value / mean.value } else { 1.0 };
            let scaled = |&[share, failures, trials]: &[f64; 3]| {
                [share, growth * trials.min(rise * failures), growth * trials]
            };
            let strata: Vec<[f64; 3]> = strata.iter().map(scaled).collect();
            Estimate { high: stratified_upper_bound(&strata, expected, tail), ..usual }
        };
        let standing = target.standing(|tail| bounds(mean, tail), tail, tests);
        let needed = (standing == ConditionStatus::Open)
            .then(|| mean.more_needed(target.limit, |larger| bounds(larger, tail).high))
            .flatten();
        let bound = match strata {
            _ if mean.strata.is_some() => Bound::Guided,
            _ if mean.is_simple => Bound::Exact,
            Some(_) if standing != ConditionStatus::Fails => Bound::Stratified,
            _ => Bound::Guarded,
        };
        Self {
            bounds: Some(bounds(mean, tail)),
            standing,
            bound: Some(bound),
            needed,
            clusters_needed: needed
                .filter(|_| mean.clusters < mean.rows)
                .map(|rows| (rows * mean.clusters / mean.rows).round()),
            needs_no_errors: mean.value == 0.0,
            ..self
        }
    }
}

/// Each stratum's share, failures and trials, if images were drawn singly and evenly within strata.
fn exact_strata(evaluation: &Evaluation) -> Option<Vec<[f64; 3]>> {
    let (design, mean) = (&evaluation.test.design, evaluation.overall());
    let count = *design.strata().iter().max()? as usize + 1;
    let is_plain = evaluation.task.is_binary() && design.cluster_count() == evaluation.size();
    (evaluation.test.is_random
        && is_plain
        && count > 1
        && !mean.is_simple
        && mean.strata.is_none())
    .then_some(())?;
    let (mut strata, all) = (vec![[0.0; 3]; count], design.total());
    for (row, &stratum) in design.strata().iter().enumerate() {
        let ([share, failures, trials], weight) =
            (&mut strata[stratum as usize], design.weights()[row] / all);
        ((*trials * weight - *share).abs() <= 1e-6 * *share).then_some(())?;
        (*share, *failures, *trials) =
            (*share + weight, *failures + evaluation.loss().losses[row], *trials + 1.0);
    }
    Some(strata)
}
