//! The parts of the score in which the model is behind another.

use std::collections::BTreeSet;

use rayon::prelude::*;
use stats::detection::Tally;
use stats::{Confidence, Estimate};

use crate::input::{ComparisonModel, Evaluation};
use crate::metric::{MeanLoss, Scorer};
use crate::task::{Classification, Task};

/// On a large test set any two models differ somewhere, so a smaller fall is not reported.
const SMALLEST_FALL: f64 = 0.01;

/// A score that is significantly lower for this model than for the other.
pub struct Regression {
    /// It is `None` for all classes together.
    pub class: Option<usize>,
    /// The score's name, such as "recall".
    pub score: &'static str,
    pub ours: f64,
    pub theirs: f64,
    /// Their score less ours, with the corrected tail beyond each end.
    pub fall: Estimate,
}

impl ComparisonModel {
    /// Returns the regressions in each class and at a detector's threshold, the largest first. The
    /// chance that any is false is at most `alpha`.
    pub fn regressions(&self, evaluation: &Evaluation, alpha: f64) -> Vec<Regression> {
        let classes = evaluation.task.class_names().len();
        let scorer = |tests: usize| Scorer {
            confidence: Confidence(1.0 - 2.0 * alpha / tests.max(1) as f64),
            ..evaluation.scorer()
        };
        let ours = &*evaluation.task;
        let mut found = match (ours.classification(), self.task.as_deref()) {
            (Some(task), _) => self.of_labels(task, scorer(classes)),
            (_, Some(theirs)) if ours.detection().is_some() => {
                let scorer = scorer(2 * classes + 2);
                let parts = [None].into_par_iter().chain((0..classes).into_par_iter().map(Some));
                let recalls = parts.filter_map(|class| of_recall([ours, theirs], class, scorer));
                let mut found: Vec<Regression> = recalls.collect();
                found.extend(of_precision([ours, theirs], scorer));
                found.extend(of_class_scores([ours, theirs], "AP", scorer));
                found
            }
            (_, Some(theirs)) => of_class_scores([ours, theirs], "IoU", scorer(classes)),
            (_, None) => Vec::new(),
        };
        found.retain(|found| found.fall.low > 0.0 && found.fall.value >= SMALLEST_FALL);
        found.sort_by(|a, b| b.fall.value.total_cmp(&a.fall.value));
        found
    }

    fn of_labels(&self, task: &Classification, scorer: Scorer) -> Vec<Regression> {
        let has_lost = |&row: &usize| task.loss.losses[row] > self.loss.losses[row];
        let lost = (0..task.labels.len()).filter(has_lost).map(|row| task.labels[row]);
        let name = if task.loss.ceiling.is_some() { "score" } else { "recall" };
        let of_class = |class: u32| {
            let counts = |row: usize| task.labels[row] == class && !self.loss.losses[row].is_nan();
            let weight = |row: usize| scorer.weights[row] * f64::from(counts(row));
            let weights = scorer.design.rows().map(weight).collect();
            of_losses([&task.loss, &self.loss], weights, Some(class as usize), name, scorer)
        };
        BTreeSet::from_iter(lost).into_par_iter().filter_map(of_class).collect()
    }
}

/// Compares the share that each model gets right, with these `weights` on the rows.
fn of_losses(
    [ours, theirs]: [&MeanLoss; 2],
    weights: Vec<f64>,
    class: Option<usize>,
    score: &'static str,
    scorer: Scorer,
) -> Option<Regression> {
    let design = scorer.design.reweighted(weights);
    let right = |loss: &MeanLoss| Some(1.0 - loss.mean(&design, design.rows())?.value);
    let fall = Scorer { design: &design, ..scorer }.difference(ours, theirs)?;
    Some(Regression { class, score, ours: right(ours)?, theirs: right(theirs)?, fall })
}

fn of_recall(tasks: [&dyn Task; 2], class: Option<usize>, scorer: Scorer) -> Option<Regression> {
    let [ours, theirs] = [tasks[0].tallies(class)?, tasks[1].tallies(class)?];
    let weights = scorer.weights.iter().zip(&*ours).map(|(weight, tally)| weight * tally.objects);
    let losses = [&ours, &theirs].map(|tallies| MeanLoss::of_misses("miss rate", tallies));
    of_losses(losses.each_ref(), weights.collect(), class, "recall", scorer)
}

fn of_precision(tasks: [&dyn Task; 2], scorer: Scorer) -> Option<Regression> {
    let tallies = [tasks[0].tallies(None)?, tasks[1].tallies(None)?];
    let precision = |model: usize, weights: &[f64]| {
        let total = |part: fn(&Tally) -> f64| -> f64 {
            tallies[model].iter().zip(weights).map(|(tally, weight)| weight * part(tally)).sum()
        };
        let share = total(|tally| tally.found) / total(|tally| tally.found + tally.false_alarms);
        share.is_finite().then_some(share)
    };
    let bootstrap = scorer.bootstrap(scorer.design.rows()).with_fewer_rounds();
    let [fall] =
        bootstrap.resample(|weights| Some([precision(1, weights)? - precision(0, weights)?]))?;
    Some(Regression {
        class: None,
        score: "precision",
        ours: precision(0, scorer.weights)?,
        theirs: precision(1, scorer.weights)?,
        fall: fall.bounds(scorer.confidence.tail(), [-1.0, 1.0]),
    })
}

/// Compares each class's part of the metric of the whole set, in one bootstrap.
fn of_class_scores(tasks: [&dyn Task; 2], score: &'static str, scorer: Scorer) -> Vec<Regression> {
    let [Some(ours), Some(theirs)] = tasks.map(Task::set_metric) else { return Vec::new() };
    let falls = |weights: &[f64]| {
        let pairs = ours.by_class(weights).into_iter().zip(theirs.by_class(weights));
        pairs.map(|(ours, theirs)| Some(theirs? - ours?)).collect()
    };
    let falls = scorer.bootstrap(scorer.design.rows()).with_fewer_rounds().resample_each(falls);
    let mut clusters = vec![BTreeSet::new(); tasks[0].class_names().len()];
    for part in tasks[0].class_parts() {
        clusters[part.class].insert(scorer.design.clusters()[part.row]);
    }
    let scores = [ours, theirs].map(|metric| metric.by_class(scorer.weights));
    let of_class = |class: usize| {
        let fall = falls[class]?.among(clusters[class].len());
        let fall = fall.bounds(scorer.confidence.tail(), [-1.0, 1.0]);
        let [ours, theirs] = [scores[0][class]?, scores[1][class]?];
        Some(Regression { class: Some(class), score, ours, theirs, fall })
    };
    (0..falls.len()).filter_map(of_class).collect()
}
