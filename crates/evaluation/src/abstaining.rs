//! A classifier that may abstain: what it answers, and the confidence below which it should abstain.

use std::collections::BTreeSet;

use rayon::prelude::*;
use stats::Estimate;
use words::{rate, rate_with_interval};

use crate::claim::{ConditionStatus, Requirement};
use crate::input::Evaluation;
use crate::metric::{Counts, Metric, Share};
use crate::registry::COVERAGE;
use crate::task::{Query, RiskCoverage};

/// So many cuts are tried for the coverage, at equal steps through the rows.
const CUTS: usize = 1000;
/// So many of those are then tested for the other requirements, and so many make the curve.
const STEPS: usize = 20;
/// A model that answers less than this passes no claim that is silent on its coverage.
const LEAST_UNSTATED_COVERAGE: f64 = 0.5;
/// A class or a group is named if its coverage is clearly below this share of the whole's.
const MARKED_SHARE: f64 = 0.8;
/// Each class's coverage takes a pass over all rows.
const MOST_CLASSES: usize = 50;

/// The answers that a model gives, before any cut.
pub(crate) struct Answers<'a> {
    pub(crate) evaluation: &'a Evaluation,
    /// It is minus infinity for an abstention, and for an answer without a confidence.
    pub(crate) confidences: &'a [f64],
}

impl Answers<'_> {
    /// Returns about so many cuts, from the lowest up, with equally many rows between them.
    fn cuts(&self, count: usize) -> Vec<f64> {
        let all = self.evaluation.rows().map(|row| self.confidences[row]);
        let mut all = Vec::from_iter(all.filter(|confidence| confidence.is_finite()));
        all.sort_unstable_by(f64::total_cmp);
        // A cut is rounded down as far as it then keeps the same rows.
        let typed = |place: usize| {
            let below = all[..all.partition_point(|&other| other < all[place])].last();
            let floor = |scale: f64| (all[place] * scale + 1e-9).floor() / scale;
            let is_same = |cut: &f64| *cut <= all[place] && below.is_none_or(|below| below < cut);
            (2..12).map(|digits| floor(10f64.powi(digits))).find(is_same).unwrap_or(all[place])
        };
        let step = all.len().div_ceil(count).max(1);
        let mut cuts = Vec::from_iter((0..all.len()).step_by(step).map(typed));
        cuts.dedup();
        cuts
    }

    fn answered(&self, cut: f64) -> Vec<usize> {
        self.evaluation.rows().filter(|&row| self.confidences[row] >= cut).collect()
    }

    fn standing(&self, wanted: &Requirement, cut: f64) -> ConditionStatus {
        let (evaluation, definition) = (self.evaluation, wanted.definition());
        let score = if is_coverage(wanted) {
            let query = Query { class: wanted.class, ..Query::default() };
            let answers = wanted.class.and_then(|_| evaluation.task.answers(query));
            let has_class = |&row: &usize| answers.as_ref().is_none_or(|all| all[row].has_class);
            let rows = Vec::from_iter(evaluation.rows().filter(has_class));
            let trial = |&row: &usize| {
                (row, Counts { trials: 1.0, errors: f64::from(self.confidences[row] < cut) })
            };
            Share::new(definition, rows.iter().map(trial)).score(evaluation.scorer(), &rows)
        } else {
            wanted.metric.score(evaluation.scorer(), &self.answered(cut))
        };
        score.map_or(ConditionStatus::Open, |score| {
            let bounds = |tail| score.bounds(definition, tail).map(|end| definition.oriented(end));
            wanted.standing(bounds, evaluation.confidence.one_sided(), 1)
        })
    }

    /// Returns the cut for a claim on the coverage and on the answers, by a fixed sequence of tests.
    ///
    /// The sequence starts at the highest cut that shows the coverage, which no label has a say in.
    /// It goes down until the answers no longer show the rest, so every cut that it passed meets the
    /// whole claim. The middle one leaves room on both sides.
    pub(crate) fn choose_cut(&self) -> Option<f64> {
        let requirements = self.evaluation.claim.requirements.iter();
        let (of_coverage, of_answers): (Vec<_>, Vec<_>) =
            requirements.partition(|wanted| is_coverage(wanted));
        (!of_coverage.is_empty() && !of_answers.is_empty()).then_some(())?;
        let standing = |all: &[&Requirement], cut: f64| {
            let standings = all.iter().map(|wanted| self.standing(wanted, cut));
            standings.max().unwrap_or(ConditionStatus::Holds)
        };
        let cuts = self.cuts(CUTS);
        let up_to =
            |worst| &cuts[..cuts.partition_point(|&cut| standing(&of_coverage, cut) <= worst)];
        let shown = up_to(ConditionStatus::Holds);
        let sequence = shown.iter().rev().step_by(shown.len().div_ceil(STEPS).max(1));
        let holds = |&&cut: &&f64| standing(&of_answers, cut) == ConditionStatus::Holds;
        let passed = Vec::from_iter(sequence.take_while(holds));
        let start = shown.last().or(cuts.first())?;
        match passed.get(passed.len() / 2) {
            Some(&&middle) => Some(middle),
            // A claim fails only if it fails at the highest cut whose coverage may still do.
            None if standing(&of_answers, *start) == ConditionStatus::Fails => {
                up_to(ConditionStatus::Open).last().or(Some(start)).copied()
            }
            None => Some(*start),
        }
    }

    pub(crate) fn curve(&self) -> Vec<RiskCoverage> {
        let Evaluation { weights, .. } = self.evaluation;
        let losses = &self.evaluation.loss().losses;
        let total: f64 = self.evaluation.rows().map(|row| weights[row]).sum();
        let point = |confidence: f64| {
            let rows = self.answered(confidence);
            let weight: f64 = rows.iter().map(|&row| weights[row]).sum();
            let errors: f64 = rows.iter().map(|&row| weights[row] * losses[row]).sum();
            (weight > 0.0).then(|| RiskCoverage {
                confidence,
                coverage: weight / total,
                error: errors / weight,
            })
        };
        self.cuts(STEPS).into_par_iter().filter_map(point).collect()
    }
}

pub(crate) fn is_coverage(wanted: &Requirement) -> bool {
    wanted.recipe.key() == COVERAGE.key()
}

impl Evaluation {
    fn coverage(&self, class: Option<usize>, rows: &[usize]) -> Option<Estimate> {
        let metric = COVERAGE.build(&*self.task, Query { class, ..Query::default() })?;
        self.scorer().interval(&*metric, rows)
    }

    /// Returns a low coverage on which the claim sets no limit: that of all images, or else that of a
    /// class which the claim is about. A sensitivity among few answers says little of the class.
    pub(crate) fn unstated_low_coverage(&self) -> Option<(Option<usize>, f64)> {
        self.task.abstentions()?;
        let (of_coverage, of_answers): (Vec<_>, Vec<_>) =
            self.claim.requirements.iter().partition(|wanted| is_coverage(wanted));
        let classes_of = |wanted: &&Requirement| match (wanted.class, self.task.positive()) {
            (Some(class), _) => class..class + 1,
            (None, Some(_)) if wanted.metric.as_mean().is_none() => {
                0..self.task.class_names().len()
            }
            (None, _) => 0..0,
        };
        let classes = BTreeSet::from_iter(of_answers.iter().flat_map(classes_of).map(Some));
        let is_unstated = |class: &Option<usize>| {
            !of_coverage.iter().any(|wanted| class.is_none() || wanted.class == *class)
        };
        let rows = Vec::from_iter(self.rows());
        let subjects = [None].into_iter().chain(classes).filter(is_unstated);
        subjects
            .filter_map(|class| Some((class, self.coverage(class, &rows)?.value)))
            .find(|&(_, coverage)| coverage < LEAST_UNSTATED_COVERAGE)
    }

    /// Says how much the model answers, and names the class or group of which it answers far less.
    pub fn abstentions_in_words(&self) -> Option<String> {
        let (abstentions, rows) = (self.task.abstentions()?, Vec::from_iter(self.rows()));
        let whole = self.coverage(None, &rows)?;
        let names = self.task.class_names().iter().enumerate().take(MOST_CLASSES);
        let classes =
            names.filter_map(|(class, name)| Some((name, self.coverage(Some(class), &rows)?)));
        let metric = COVERAGE.build(&*self.task, Query::default())?;
        let groups = self.subgroups.iter().filter_map(|group| {
            Some((&group.name, self.scorer().interval(&*metric, &Vec::from_iter(group.rows()))?))
        });
        let marked =
            classes.chain(groups).filter(|(_, part)| part.high < MARKED_SHARE * whole.value);
        let lowest = marked.min_by(|(_, a), (_, b)| a.value.total_cmp(&b.value));
        let lowest =
            lowest.map(|(name, part)| format!(", and only {} of `{name}`", rate(part.value)));
        let cut =
            abstentions.cut.map(|cut| format!("If it abstains below a confidence of {cut}, the"));
        Some(format!(
            "{} model answers {} of the images{}. The other scores are among those answers.",
            cut.as_deref().unwrap_or("The"),
            rate_with_interval(whole),
            lowest.unwrap_or_default()
        ))
    }
}
