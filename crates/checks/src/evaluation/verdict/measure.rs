//! What a verdict rests on, and the images that would settle it.

use corpus::SkipReason;
use evaluation::claim::ConditionStatus;
use evaluation::verdict::{Blocker, Category, Condition, Proviso, Verdict};
use evaluation::{Assessment, Evaluation};
use serde::Serialize;
use stats::Estimate;

use crate::evaluation::ORDINARY_GAMMA;

/// Each class's recall takes a pass over all rows.
const MOST_RECALLS: usize = 50;
/// Clusters are uneven if they are worth less than this share of as many equal ones (Kish).
const LEAST_EVENNESS: f64 = 0.5;
/// With no detection in more of the images than this, the detections may be of another dataset.
const MOST_UNDETECTED_SHARE: f64 = 0.5;

pub(crate) struct Measurement {
    pub(super) basis: Basis,
    /// The place of the condition that decides it.
    pub(super) deciding: usize,
    pub(super) needed: Option<f64>,
    pub(super) needed_in_all: Option<f64>,
    /// Where a constant answer would do as well: the classes with their recall, the lowest first.
    pub(super) recalls: Vec<(String, Estimate)>,
    /// The target is met, but ordinary bias would overturn that, or it has another proviso.
    pub(super) is_doubtful: bool,
    pub(super) has_uneven_clusters: bool,
    pub(super) is_mostly_undetected: bool,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Basis {
    Test,
    Forecast,
}

pub(super) fn measure(assessment: &Assessment) -> Result<Measurement, SkipReason> {
    let verdict = assessment.verdict().ok_or_else(|| {
        SkipReason::needs(
            "a claim: --require 'METRIC>=VALUE', --max-error RATE, --min-map RATE, --min-miou RATE or --target NAME",
        )
    })?;
    let basis = if verdict.conditions[0].is_forecast() { Basis::Forecast } else { Basis::Test };
    let needed = most_demanding(verdict).and_then(|place| verdict.conditions[place].needed);
    let gamma = verdict.tipping_gamma.unwrap_or(1.0);
    let overall = assessment.overall();
    let says_nothing =
        verdict.blockers.iter().any(|blocker| matches!(blocker, Blocker::ConstantAnswer { .. }));
    Ok(Measurement {
        basis,
        recalls: if says_nothing { recalls(assessment.unleaked()) } else { Vec::new() },
        deciding: deciding(assessment.unleaked(), verdict),
        needed,
        needed_in_all: needed_in_all(assessment.unleaked(), verdict)
            .filter(|&in_all| basis == Basis::Test && needed.is_some_and(|most| in_all > most)),
        is_doubtful: verdict.category == Category::Conditional
            && (gamma < ORDINARY_GAMMA || verdict.provisos != [Proviso::LittleHiddenBias]),
        has_uneven_clusters: overall.kish() < LEAST_EVENNESS * overall.clusters,
        is_mostly_undetected: assessment.task.terms().usual_missing_share > 0.0
            && assessment.counts.unanswered() as f64
                > MOST_UNDETECTED_SHARE * assessment.size() as f64,
    })
}

fn recalls(evaluation: &Evaluation) -> Vec<(String, Estimate)> {
    let weights = evaluation.class_weights();
    let classes =
        evaluation.task.class_names().iter().enumerate().filter(|&(class, _)| weights[class] > 0.0);
    let recall =
        |(class, name): (usize, &String)| Some((name.clone(), evaluation.recall_of(class)?));
    let mut recalls = Vec::from_iter(classes.take(MOST_RECALLS).filter_map(recall));
    recalls.sort_by(|(_, a), (_, b)| a.value.total_cmp(&b.value));
    recalls
}

/// Returns a condition that stands as the verdict does: the weakest on the first such one's images.
/// An open one yields to the one that needs the most images, unless it is the forecast's. A
/// heuristic forecast that holds decides nothing.
fn deciding(evaluation: &Evaluation, verdict: &Verdict) -> usize {
    let Verdict { conditions, standing, .. } = verdict;
    let skips_forecasts =
        evaluation.deployment.has_heuristic() && *standing == ConditionStatus::Holds;
    let decides = |condition: &Condition| {
        condition.standing == *standing && !(skips_forecasts && condition.is_forecast())
    };
    let first = conditions.iter().position(decides).unwrap_or(0);
    let slack = |&place: &usize| {
        let (condition, limit) = (&conditions[place], conditions[place].wanted(evaluation).limit);
        condition.bounds.map_or(f64::MAX, |bounds| (limit - bounds.high) / limit.abs())
    };
    let weakest = (first..conditions.len())
        .filter(|&place| {
            decides(&conditions[place]) && conditions[place].scope == conditions[first].scope
        })
        .min_by(|a, b| slack(a).total_cmp(&slack(b)));
    most_demanding(verdict)
        .filter(|_| !conditions[first].is_forecast())
        .or(weakest)
        .unwrap_or(first)
}

/// Of an open verdict, the place of the first condition that needs the most further images.
fn most_demanding(verdict: &Verdict) -> Option<usize> {
    let Verdict { conditions, standing, .. } = verdict;
    let needed = |place: usize| conditions[place].needed.unwrap_or(f64::INFINITY);
    (0..conditions.len())
        .filter(|&place| conditions[place].standing == ConditionStatus::Open)
        .min_by(|&a, &b| needed(b).total_cmp(&needed(a)))
        .filter(|_| *standing == ConditionStatus::Open)
}

/// A subgroup gets only its share of further images that are collected as before.
fn needed_in_all(evaluation: &Evaluation, verdict: &Verdict) -> Option<f64> {
    let is_open =
        |condition: &&Condition| condition.standing == ConditionStatus::Open && condition.rows > 0;
    let rows = evaluation.row_count() as f64;
    let in_all =
        |condition: &Condition| Some((condition.needed? * rows / condition.rows as f64).ceil());
    verdict.conditions.iter().filter(is_open).filter_map(in_all).reduce(f64::max)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::CHECK;
    use super::*;
    use crate::testing::{assessment, measured, table};

    fn against_five_percent(lines: &[(&str, usize)], is_random: bool) -> (Category, Measurement) {
        let config =
            json!({ "goal": { "max-error": 0.05 }, "sampling": { "random-sample": is_random } });
        let assessment = assessment(&table("label,prediction", lines), config);
        (assessment.verdict().unwrap().category, measured(&CHECK, &assessment))
    }

    #[test]
    fn five_percent_takes_59_random_images_without_an_error() {
        // 0.95^59 < 0.05 < 0.95^58
        let clean = |images: usize, is_random| {
            against_five_percent(&[("a,a", 25), ("b,b", images - 25)], is_random)
        };
        assert_eq!(clean(59, true).0, Category::Demonstrated);
        let ((chosen, doubt), (short, need)) = (clean(59, false), clean(50, true));
        assert_eq!((chosen, doubt.is_doubtful), (Category::Conditional, true));
        assert_eq!((short, need.needed), (Category::Inconclusive, Some(9.0)));
        let (wrong, need) = against_five_percent(&[("a,a", 80), ("b,a", 20)], true);
        assert_eq!((wrong, need.needed), (Category::Failed, None));
    }

    #[test]
    fn unscored_images_count_as_errors() {
        let with_unlabelled =
            |images| against_five_percent(&[("a,a", 100), ("b,b", 100), (",a", images)], false).0;
        // SciPy: the exact bound is 4.4% for 4 errors in 204, and 5.1% for 5 in 205.
        assert_eq!(with_unlabelled(4), Category::Conditional);
        assert_eq!(with_unlabelled(5), Category::Inconclusive);
    }
}
