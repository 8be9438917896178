//! From the conditions of a target to one of four verdicts, and the images that would settle it.

use corpus::{AlphaBudget, SkipReason};
use evaluation::target::{ConditionStatus, Target};
use evaluation::verdict::{Condition, Scope, Verdict};
use evaluation::{Assessment, Evaluation};
use report::Coverage;
use serde::Serialize;

use crate::evaluation::{ORDINARY_GAMMA, leakage};

/// Clusters are uneven if they are worth less than this share of as many equal ones (Kish).
const LEAST_EVENNESS: f64 = 0.5;
/// With no detection in more of the images than this, the detections may be of another dataset.
const MOST_UNDETECTED_SHARE: f64 = 0.5;

pub(crate) struct Measurement {
    pub(super) category: Category,
    pub(super) basis: Basis,
    /// Why it is inconclusive although every condition holds.
    pub(super) lack_of_evidence: Option<LackOfEvidence>,
    /// The place of the condition that decides it.
    pub(super) deciding: usize,
    pub(super) needed: Option<f64>,
    pub(super) needed_in_all: Option<f64>,
    /// `--min-gamma`, where the tipping point of a conditional verdict lies below it.
    pub(super) missed_gamma: Option<f64>,
    /// The target is met, but ordinary bias would overturn that, or the images may be training data.
    pub(super) is_doubtful: bool,
    pub(super) has_uneven_clusters: bool,
    pub(super) is_mostly_undetected: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Category {
    Demonstrated,
    Conditional,
    Failed,
    Inconclusive,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Basis {
    Test,
    Forecast,
}

/// What could overturn conditions that hold on the images that were read.
#[derive(Debug, PartialEq)]
pub(super) enum LackOfEvidence {
    /// The search for leaks could not read every test and training image.
    UnreadImages(Coverage),
    /// Some images have no value of `--cluster`, and may leak by it.
    BlankClusters,
    /// So many test images could not be scored that the target is missed if all are errors.
    UnscoredImages(usize),
}

pub(super) fn target_and_verdict(assessment: &Assessment) -> Option<(&Target, &Verdict)> {
    assessment.target.as_ref().zip(assessment.verdict())
}

pub(super) fn measure(assessment: &Assessment, _: AlphaBudget) -> Result<Measurement, SkipReason> {
    let (target, verdict) = target_and_verdict(assessment).ok_or_else(|| {
        SkipReason::needs(
            "a target: --max-error RATE, --min-map RATE, --min-miou RATE or --target NAME",
        )
    })?;
    let lack_of_evidence = lack_of_evidence(assessment, target, verdict)
        .filter(|_| verdict.standing == ConditionStatus::Holds);
    let category = match verdict.standing {
        ConditionStatus::Fails => Category::Failed,
        ConditionStatus::Open => Category::Inconclusive,
        ConditionStatus::Holds if lack_of_evidence.is_some() => Category::Inconclusive,
        ConditionStatus::Holds if can_demonstrate(assessment, verdict) => Category::Demonstrated,
        ConditionStatus::Holds => Category::Conditional,
    };
    let basis = if verdict.conditions[0].is_forecast() { Basis::Forecast } else { Basis::Test };
    let needed = neediest(verdict).and_then(|place| verdict.conditions[place].needed);
    let (is_conditional, gamma) =
        (category == Category::Conditional, verdict.tipping_gamma.unwrap_or(1.0));
    let overall = assessment.overall();
    Ok(Measurement {
        category,
        basis,
        lack_of_evidence,
        deciding: deciding(verdict),
        needed,
        needed_in_all: needed_in_all(assessment, verdict)
            .filter(|&in_all| basis == Basis::Test && needed.is_some_and(|most| in_all > most)),
        missed_gamma: target.min_gamma.filter(|&least| is_conditional && gamma < least),
        is_doubtful: is_conditional
            && (gamma < ORDINARY_GAMMA || assessment.is_marked_as_training()),
        has_uneven_clusters: overall.kish() < LEAST_EVENNESS * overall.clusters,
        is_mostly_undetected: assessment.task.detection().is_some()
            && assessment.counts.missing as f64 > MOST_UNDETECTED_SHARE * assessment.size() as f64,
    })
}

/// The first reason that applies.
fn lack_of_evidence(
    evaluation: &Evaluation,
    target: &Target,
    verdict: &Verdict,
) -> Option<LackOfEvidence> {
    if let Some(coverage) = leakage::searched(evaluation).filter(|images| images.missing() > 0) {
        return Some(LackOfEvidence::UnreadImages(coverage));
    }
    if leakage::without_cluster(evaluation).is_some() {
        return Some(LackOfEvidence::BlankClusters);
    }
    let (scored, unscored) = (evaluation.size() as f64, evaluation.unscored() as f64);
    let worst_case = |bound: f64| (bound * scored + unscored) / (scored + unscored);
    let bounds = verdict.conditions[0].bounds;
    if unscored > 0.0 && bounds.is_some_and(|bounds| worst_case(bounds.high) > target.limit) {
        return Some(LackOfEvidence::UnscoredImages(evaluation.unscored()));
    }
    None
}

/// Only a probability sample can demonstrate a target, and only if nothing of it has leaked.
fn can_demonstrate(evaluation: &Evaluation, verdict: &Verdict) -> bool {
    let is_of_sample =
        |condition: &Condition| matches!(condition.scope, Scope::Test | Scope::Subgroup(_));
    evaluation.test.is_random
        && !evaluation.is_marked_as_training()
        && verdict.conditions.iter().all(is_of_sample)
}

/// The first condition that stands as the verdict does. An open one yields to the neediest, unless it
/// is the forecast's.
fn deciding(verdict: &Verdict) -> usize {
    let Verdict { conditions, standing, .. } = verdict;
    let first = conditions.iter().position(|other| other.standing == *standing).unwrap_or(0);
    neediest(verdict).filter(|_| !conditions[first].is_forecast()).unwrap_or(first)
}

/// Of an open verdict, the place of the first condition that needs the most further images.
fn neediest(verdict: &Verdict) -> Option<usize> {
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
    let in_all = |condition: &Condition| {
        Some((condition.needed? * evaluation.size() as f64 / condition.rows as f64).ceil())
    };
    verdict.conditions.iter().filter(is_open).filter_map(in_all).reduce(f64::max)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::CHECK;
    use super::*;
    use crate::testing::{assessment, measured, table};

    fn against_five_percent(lines: &[(&str, usize)], is_random: bool) -> Measurement {
        let config =
            json!({ "goal": { "max-error": 0.05 }, "sampling": { "random-sample": is_random } });
        measured(&CHECK, &assessment(&table("label,prediction", lines), config))
    }

    #[test]
    fn five_percent_takes_59_random_images_without_an_error() {
        // 0.95^59 < 0.05 < 0.95^58
        let clean = |images, is_random| against_five_percent(&[("a,a", images)], is_random);
        assert_eq!(clean(59, true).category, Category::Demonstrated);
        let (chosen, short) = (clean(59, false), clean(50, true));
        assert_eq!((chosen.category, chosen.is_doubtful), (Category::Conditional, true));
        assert_eq!((short.category, short.needed), (Category::Inconclusive, Some(9.0)));
        let wrong = against_five_percent(&[("a,a", 80), ("a,b", 20)], true);
        assert_eq!((wrong.category, wrong.needed), (Category::Failed, None));
    }

    #[test]
    fn unscored_images_count_as_errors() {
        let with_unlabelled = |images| against_five_percent(&[("a,a", 200), (",a", images)], false);
        // The bound is 1.5%, or 3 of the 200.
        assert_eq!(with_unlabelled(5).category, Category::Conditional);
        let found = with_unlabelled(10);
        assert_eq!(found.lack_of_evidence, Some(LackOfEvidence::UnscoredImages(10)));
        assert_eq!(found.category, Category::Inconclusive);
    }
}
