//! One thing that must hold for a claim to be met, and whether its images show that it does.

use schemars::JsonSchema;
use serde::Serialize;
use stats::survey::{Mean, growth_needed};
use stats::{Estimate, stratified_upper_bound, trials_needed};

use super::Evidence;
use crate::claim::{ConditionStatus, Requirement};
use crate::forecast::{ForecastAttempt, SetForecast};
use crate::input::Evaluation;
use crate::metric::{Metric, Score};
use crate::registry::{Cost, ERROR};
use crate::subgroups::Subgroup;
use crate::task::Query;

/// The images that a condition is about.
#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    Test,
    /// By a forecast.
    Field,
    /// The test set without its leaked images.
    Unseen,
    /// By its place among the evaluation's subgroups.
    Subgroup(usize),
}

/// A score stands here as its distance from the best one, so that lower is always better.
pub struct Condition {
    pub scope: Scope,
    /// The place of its requirement in the claim.
    pub requirement: usize,
    pub rows: usize,
    /// Those of its rows that hold a trial, where the metric is a share of trials.
    pub counted: Option<usize>,
    /// The weight that its score rests on, against which unscored images are set.
    pub(super) weight: f64,
    pub(super) score: Option<Score>,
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

impl Scope {
    pub fn subgroup(self, evaluation: &Evaluation) -> Option<&Subgroup> {
        if let Self::Subgroup(place) = self { Some(&evaluation.subgroups[place]) } else { None }
    }

    pub(super) fn rows(self, evaluation: &Evaluation) -> Vec<usize> {
        self.subgroup(evaluation)
            .map_or_else(|| evaluation.rows().collect(), |group| group.rows().collect())
    }
}

impl Requirement {
    /// Returns its metric for another class or threshold.
    pub(crate) fn metric_of(
        &self,
        evaluation: &Evaluation,
        query: Query,
    ) -> Option<Box<dyn Metric>> {
        match self.versus.as_ref().and(evaluation.comparison.as_ref()) {
            Some(other) => Some(Box::new(other.pair(&*evaluation.task, self.recipe, query)?)),
            None => self.recipe.build(&*evaluation.task, query),
        }
    }
}

impl Condition {
    pub fn is_forecast(&self) -> bool {
        self.scope == Scope::Field
    }

    pub fn wanted<'a>(&self, evaluation: &'a Evaluation) -> &'a Requirement {
        &evaluation.claim.requirements[self.requirement]
    }

    /// Counts the rows that its score rests on, such as the positive ones, and then their clusters.
    pub fn sample(&self, evaluation: &Evaluation) -> [usize; 2] {
        let rows = self.counted.unwrap_or(self.rows);
        match &self.score {
            Some(Score::Mean(mean)) => [mean.rows as usize, mean.clusters as usize],
            _ if rows == evaluation.size() => [rows, evaluation.test.design.cluster_count()],
            _ => [rows; 2],
        }
    }

    /// Judges a requirement on a subgroup, or else on all rows that count. `tests` conditions share
    /// the chance of a false failure. Returns `None` for a class that the requirement is not about.
    pub(super) fn of_rows(
        evidence: &Evidence,
        requirement: usize,
        scope: Scope,
        tests: usize,
    ) -> Option<Self> {
        let evaluation = evidence.unleaked;
        let (wanted, mut rows) =
            (&evaluation.claim.requirements[requirement], scope.rows(evaluation));
        let class = scope.subgroup(evaluation).and_then(|group| group.class);
        (class.is_none() || wanted.class.is_none()).then_some(())?;
        let mut query = Query { class: class.or(wanted.class), ..Query::default() };
        if wanted.recipe.best_threshold.is_some() {
            // The rows that chose a threshold cannot judge it.
            let point = evidence.point.as_ref();
            rows.retain(|row| point.is_some_and(|point| point.rows.binary_search(row).is_ok()));
            query.threshold = point.and_then(|point| point.threshold);
        }
        if let Some(other) = wanted.versus.as_ref().and(evaluation.comparison.as_ref()) {
            rows = other.shared(rows);
        }
        let part = match class.is_some() || query.threshold.is_some() {
            true => Some(wanted.metric_of(evaluation, query)?),
            false => None,
        };
        let (metric, scorer) = (part.as_ref().unwrap_or(&wanted.metric), evaluation.scorer());
        let unknown = Self::unknown(evaluation, requirement, scope, rows.len());
        if scope == Scope::Field {
            let attempt = evidence.attempt.filter(|attempt| attempt.difference.is_none());
            let forecast = attempt.and_then(|attempt| attempt.forecast.as_ref().ok());
            let Some((score, weight)) =
                forecast.and_then(|forecast| forecast.score_of(evaluation, &**metric, &rows))
            else {
                return Some(unknown);
            };
            // More test images would not lift the doubts that a forecast adds.
            return Some(Self {
                weight,
                needed: None,
                ..unknown.with_score(evaluation, &score, tests)
            });
        }
        // A class of objects or pixels rests on those alone.
        let of_class = query.class.filter(|_| wanted.recipe.cost == Cost::Bootstrap);
        let of_class = of_class.and_then(|_| ERROR.build(&*evaluation.task, query));
        let condition = Self {
            weight: of_class.as_ref().unwrap_or(metric).weight(scorer, &rows),
            score: metric.score(scorer, &rows),
            counted: metric.trials(&rows),
            ..unknown
        };
        Some(match condition.score.clone() {
            Some(Score::Mean(mean)) => condition.with_mean(evaluation, mean, tests),
            Some(score) => condition.with_score(evaluation, &score, tests),
            None => condition,
        })
    }

    fn unknown(evaluation: &Evaluation, requirement: usize, scope: Scope, rows: usize) -> Self {
        let wanted = &evaluation.claim.requirements[requirement];
        let needed = wanted.metric.as_mean().filter(|loss| !loss.is_unbounded()).map(|_| {
            trials_needed(wanted.limit.min(0.999), 0.0, evaluation.confidence.one_sided())
        });
        Self {
            scope,
            requirement,
            rows,
            counted: None,
            weight: 0.0,
            score: None,
            bounds: None,
            standing: ConditionStatus::Open,
            bound: None,
            needed,
            clusters_needed: None,
            needs_no_errors: true,
        }
    }

    /// What would settle it is a random sample of the field, which no forecast's doubts attach to.
    pub(super) fn of_forecast(
        evaluation: &Evaluation,
        requirement: usize,
        attempt: &ForecastAttempt,
    ) -> Self {
        let rows = evaluation.row_count();
        let unknown = Self::unknown(evaluation, requirement, Scope::Field, rows);
        let (Ok(forecast), None) = (&attempt.forecast, &attempt.difference) else { return unknown };
        let wanted = unknown.wanted(evaluation);
        let (metric, tail) = (&wanted.metric, evaluation.confidence.one_sided());
        let bounds = match (metric.as_mean(), forecast.of_set) {
            (Some(_), _) => forecast.bounds,
            (None, Some(SetForecast { bounds, .. })) => {
                bounds.map(|end| wanted.definition().oriented(end))
            }
            (None, None) => return unknown,
        };
        // A heuristic may raise a doubt, and never settles one.
        let standing = match wanted.standing(|_| bounds, tail, 1) {
            ConditionStatus::Fails if !attempt.method.reweights() => ConditionStatus::Open,
            standing => standing,
        };
        let after_one = metric.as_mean().filter(|loss| !loss.is_unbounded()).and_then(|_| {
            Mean::of_trials(bounds.value, 1.0)
                .more_needed(wanted.limit, |mean| mean.bounds(tail).high)
        });
        // An unscored image may be of the kind that the reweighting makes heaviest.
        let growth =
            forecast.weights.map_or(1.0, |weights| (weights.heaviest * rows as f64).max(1.0));
        Self {
            weight: evaluation.test.design.total() / growth,
            bounds: Some(bounds),
            standing,
            needed: after_one.map(|more| more + 1.0),
            needs_no_errors: metric.as_mean().is_some() && bounds.value == 0.0,
            ..unknown
        }
    }

    fn with_score(self, evaluation: &Evaluation, score: &Score, tests: usize) -> Self {
        let (wanted, tail) = (self.wanted(evaluation), evaluation.confidence.one_sided());
        let definition = wanted.definition();
        let bounds = |tail| score.bounds(definition, tail).map(|end| definition.oriented(end));
        let standing = wanted.standing(bounds, tail, tests);
        // A guard against one unseen cluster shrinks faster than the root of the size.
        let is_guarded = wanted.versus.is_some()
            || wanted.metric.as_share().is_some()
            || matches!(score, Score::Linearised(score) if score.rests_on_guard(tail));
        let growth = match is_guarded && standing == ConditionStatus::Open {
            true => evaluation.growth_needed(wanted, self.scope.subgroup(evaluation)),
            false => {
                growth_needed(bounds(tail), wanted.limit, tail).filter(|growth| growth.is_finite())
            }
        };
        Self {
            bounds: Some(bounds(tail)),
            standing,
            needed: growth.map(|growth| (self.rows as f64 * (growth - 1.0)).ceil().max(1.0)),
            needs_no_errors: false,
            ..self
        }
    }

    fn with_mean(self, evaluation: &Evaluation, mean: Mean, tests: usize) -> Self {
        let (wanted, tail) = (self.wanted(evaluation), evaluation.confidence.one_sided());
        let strata = (self.rows == evaluation.size()
            && !wanted.is_timed
            && wanted.metric.as_mean().is_some())
        .then(|| exact_strata(evaluation))
        .flatten();
        // Of this sample, or of a larger one whose errors are spread over the strata alike.
        let bounds = |sample: Mean, tail| {
            let (usual, expected) = (wanted.bounds(sample, tail), (wanted.limit / 2.0).min(0.5));
            let Some(strata) = &strata else { return usual };
            let growth = sample.rows / mean.rows;
            let rise = if mean.value > 0.0 { sample.value / mean.value } else { 1.0 };
            let scaled = |&[share, failures, trials]: &[f64; 3]| {
                [share, growth * trials.min(rise * failures), growth * trials]
            };
            let strata: Vec<[f64; 3]> = strata.iter().map(scaled).collect();
            Estimate { high: stratified_upper_bound(&strata, expected, tail), ..usual }
        };
        let standing = wanted.standing(|tail| bounds(mean, tail), tail, tests);
        let needed = (standing == ConditionStatus::Open)
            .then(|| mean.more_needed(wanted.limit, |larger| bounds(larger, tail).high))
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
            bound: mean.amounts.is_none().then_some(bound),
            counted: Some(mean.rows as usize),
            // Only some of the further images will hold a trial.
            needed: needed.map(|more| {
                if wanted.is_in_name { more } else { (more * self.rows as f64 / mean.rows).ceil() }
            }),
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
