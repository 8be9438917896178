//! The checks of `trust`.

mod amplification;
mod assumptions;
mod confusion;
mod field;
mod groups;
mod label_errors;
mod leakage;
mod score;
mod selection_bias;
mod slices;
mod threshold;
pub(crate) mod verdict;

use corpus::{AlphaBudget, Need, SkipReason};
use evaluation::metric::Definition;
use evaluation::{Assessment, Evaluation};
use report::{Cell, Coverage, Ranged, Tile};
use stats::detection::Object;
use stats::survey::Mean;
use stats::{Estimate, fisher_greater};
use words::{rate, rate_interval};

use crate::dataset::files;
use crate::engine::{Runnable, Subject};

/// The most that ImageNetV2 showed, and the least that CIFAR-10.1 did. A lower tipping point is fragile.
const ORDINARY_GAMMA: f64 = 2.1;

impl Subject for Assessment {
    const CHECKS: &[&dyn Runnable<Self>] = &[
        &verdict::CHECK,
        &score::CHECK,
        &field::CHECK,
        &leakage::CHECK,
        &groups::CHECK,
        &crate::names::OF_EVALUATION,
        &slices::CHECK,
        &threshold::CHECK,
        &confusion::CHECK,
        &label_errors::CHECK,
        &amplification::CHECK,
        &selection_bias::CHECK,
        &assumptions::CHECK,
        &files::OF_EVALUATION,
    ];

    fn coverage(&self, _: &[Need]) -> Coverage {
        Coverage { wanted: self.size() + self.unscored(), used: self.size() }
    }
}

fn require_weight(unleaked: &Evaluation) -> Result<(), SkipReason> {
    let reason = || {
        SkipReason::TooLittleEvidence("Nothing is left to score without the leaked images.".into())
    };
    unleaked.has_weight().then_some(()).ok_or_else(reason)
}

/// How many of these rows are wrong, or how many of their objects were missed.
fn error_count(evaluation: &Evaluation, rows: impl Iterator<Item = usize>) -> Option<usize> {
    rows.map(|row| Some(evaluation.task.counts(row)?.errors))
        .sum::<Option<f64>>()
        .filter(|_| evaluation.loss().ceiling.is_none())
        .map(|errors| errors as usize)
}

/// Of two separate samples: by Fisher's test, or with weights or clusters by the bounds of the gap.
fn is_clearly_higher(alpha: AlphaBudget, mean: Mean, other: Mean) -> bool {
    let counts = |mean: Mean| [(mean.value * mean.rows).round() as usize, mean.rows as usize];
    if mean.is_simple && other.is_simple {
        alpha.rejects(fisher_greater(counts(mean), counts(other)))
    } else {
        mean.bounds(alpha.budget()).minus(other.bounds(alpha.budget())).low > 0.0
    }
}

/// Whether a mean lies this `gap` above another. One without a ceiling has no such fixed gap, and
/// must be a quarter higher.
fn is_much_higher(mean: Mean, other: Mean, gap: f64) -> bool {
    mean.value - other.value >= mean.amounts.map_or(gap, |_| other.value / 4.0)
}

/// An image with some true and some detected objects drawn on it. `None` without its pixels.
fn tile_with_objects<'a>(
    evaluation: &Evaluation,
    row: usize,
    caption: String,
    truths: impl IntoIterator<Item = &'a Object>,
    detected: impl IntoIterator<Item = &'a Object>,
) -> Option<Tile> {
    let corpus = evaluation.corpus.as_ref()?;
    let place = |object: &Object| evaluation.task.detection()?.place(object);
    Some(Tile {
        outlines: truths.into_iter().filter_map(place).collect(),
        predicted: detected.into_iter().filter_map(place).collect(),
        aspect: corpus.header(evaluation.image(row))?.aspect(),
        ..corpus.tile(evaluation.image(row), caption)
    })
}

/// Returns an image with the model's answer, and with all the objects that count.
fn tile_of_answer(evaluation: &Evaluation, row: usize) -> Option<Tile> {
    let objects = evaluation.task.detection().into_iter();
    let truths = objects.clone().flat_map(|task| task.truths_of(row));
    let truths = truths.filter(|truth| truth.kind.must_be_found());
    let detected = objects.flat_map(|task| task.judgements_of(row)).map(|judged| &judged.detected);
    tile_with_objects(evaluation, row, evaluation.task.caption(row), truths, detected)
}

/// What hidden bias lets into a test set, and what it keeps out.
fn outcomes_in_words(evaluation: &Evaluation) -> [&'static str; 2] {
    match evaluation.task.set_metric() {
        Some(_) => ["images that it does well on", "others"],
        None if evaluation.loss().is_unbounded() => ["small errors", "large ones"],
        None => ["right answers", "errors"],
    }
}

/// A rate in an interval plot.
fn ranged(estimate: Estimate, baseline: Option<f64>) -> Cell {
    Cell::Ranged(Box::new(Ranged {
        estimate,
        baseline,
        spelt: [rate(estimate.value), rate_interval(estimate)],
    }))
}

/// Returns any metric's estimate for an interval plot.
fn metric_cell(metric: Definition, estimate: Estimate, baseline: Option<f64>) -> Cell {
    let spelt = [metric.spell(estimate.value), metric.spell_interval(estimate)];
    Cell::Ranged(Box::new(Ranged { estimate, baseline, spelt }))
}

/// A rate that keeps its digits, or a dash.
fn rate_or_dash(estimate: Option<Estimate>) -> Cell {
    Cell::number_or_dash(estimate.map(words::rate_with_interval))
}
