//! What a classifier's scores show: the ROC and precision-recall curves, the reliability diagram, and
//! the risk-coverage curve.

use evaluation::Evaluation;
use evaluation::listing::Estimates;
use evaluation::registry::{AUC, ECE, calibration};
use evaluation::task::{Query, RiskCoverage};
use report::{Block, Cell, Figure, Finding, Plot, Series, Table};
use schemars::JsonSchema;
use serde::Serialize;
use stats::{Estimate, Step};
use words::{grouped, rate};

use crate::evaluation::ranged;

/// A curve has a point for each such step along either axis.
const STEP: f64 = 0.01;
/// A calibration error is a finding if it is shown to be above this.
const LARGE_ECE: f64 = 0.05;
/// Without a positive class, so many of the commonest classes are drawn.
const CLASSES_PLOTTED: usize = 3;

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "ScoreCurves")]
pub(super) struct Values {
    /// The ROC and the precision-recall curve of the positive class, from the highest score down.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    curve: Vec<Point>,
    /// The probabilities of the positive class, or else the confidences in the answers, in ten bins.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    reliability: Vec<Bin>,
    #[serde(skip_serializing_if = "Option::is_none")]
    abstentions: Option<usize>,
    /// The confidence below which the model must abstain to meet the claim.
    #[serde(skip_serializing_if = "Option::is_none")]
    confidence_cut: Option<f64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    risk_coverage: Vec<RiskCoverage>,
}

#[derive(Clone, Copy, Serialize, JsonSchema)]
#[schemars(rename = "RocPoint")]
struct Point {
    sensitivity: f64,
    specificity: f64,
    /// It is that of the test set's own mix of classes.
    precision: f64,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "ReliabilityBin")]
struct Bin {
    n: usize,
    /// The mean of the stated probabilities.
    stated: f64,
    /// The rate at which they came true.
    observed: Estimate,
}

pub(super) fn measure(evaluation: &Evaluation) -> Values {
    let (task, weights) = (&*evaluation.task, evaluation.scorer().weights);
    let rows = Vec::from_iter(0..evaluation.size());
    let bins = calibration(task, Query::default())
        .map_or(Vec::new(), |stated| stated.bins(&evaluation.test.design, weights, &rows));
    let bin = |bin: stats::calibration::Bin| Bin {
        n: bin.observed.rows as usize,
        stated: bin.stated,
        observed: bin.observed.interval(evaluation.confidence),
    };
    let abstentions = task.abstentions();
    Values {
        curve: curve(evaluation, None),
        reliability: bins.into_iter().flatten().map(bin).collect(),
        abstentions: abstentions
            .map(|all| all.abstains.iter().filter(|&&abstains| abstains).count()),
        confidence_cut: abstentions.and_then(|all| all.cut),
        risk_coverage: abstentions.map_or(Vec::new(), |all| all.curve.clone()),
    }
}

/// Returns no points without scores, or without both sides.
fn curve(evaluation: &Evaluation, class: Option<usize>) -> Vec<Point> {
    let ranking = evaluation.task.ranking(class);
    let steps = ranking.map_or(Vec::new(), |ranking| ranking.curve(evaluation.scorer().weights));
    let Some(all) = steps.last().filter(|all| all.positives * all.negatives > 0.0) else {
        return Vec::new();
    };
    let point = |above: &Step| Point {
        sensitivity: above.positives / all.positives,
        specificity: 1.0 - above.negatives / all.negatives,
        precision: above.precision(),
    };
    let points = Vec::from_iter(steps.iter().filter(|above| above.total() > 0.0).map(point));
    let cell =
        |point: &Point| [point.sensitivity, point.specificity].map(|rate| (rate / STEP) as usize);
    points.chunk_by(|a, b| cell(a) == cell(b)).map(|alike| alike[alike.len() - 1]).collect()
}

/// Returns the AUC of a class if it is shown to be below chance, among so many `classes`. An image
/// without a score ranks worst, but says nothing of which way the scores run.
pub(super) fn reversed_auc(
    evaluation: &Evaluation,
    class: Option<usize>,
    classes: usize,
) -> Option<Estimate> {
    let task = &*evaluation.task;
    let given = task.scores(class);
    let has_score = |&row: &usize| given.as_ref().is_none_or(|given| !given.scores[row].is_nan());
    let rows = Vec::from_iter(evaluation.rows().filter(has_score));
    let auc = AUC.build(task, Query { class, ..Query::default() })?;
    evaluation.scorer().among(classes).interval(&*auc, &rows).filter(|auc| auc.high < 0.5)
}

pub(super) fn findings(evaluation: &Evaluation, metrics: &Estimates) -> Vec<Finding> {
    let task = &*evaluation.task;
    // A stated prevalence says that the test set's mix is not the one that the probabilities are for.
    let is_large = |ece: &&Estimate| ece.low > LARGE_ECE && task.prevalence(None).is_none();
    let miscalibrated = metrics.get("ece").filter(is_large).map(|&ece| {
        let summary = format!(
            "The model's probabilities are off by {} on average.",
            ECE.definition.gap_in_words(ece)
        );
        let action = "Before anyone reads them as chances, calibrate them on held-out images that \
                      have the field's mix of classes.";
        Finding::warning("miscalibrated", summary, action)
    });
    let reversed = metrics
        .get("auc")
        .filter(|auc| auc.high < 0.5)
        .and_then(|_| reversed_auc(evaluation, None, 1));
    let reversed = reversed.map(|auc| {
        let summary = format!(
            "The scores rank the images worse than chance, with an AUC of {}.",
            AUC.definition.in_words(auc)
        );
        Finding::warning(
            "reversed",
            summary,
            "Name the class that a high score stands for with --positive.",
        )
    });
    miscalibrated.into_iter().chain(reversed).collect()
}

fn plot(title: &str, caption: &str, labels: [&str; 2], series: Vec<Series>) -> Block {
    let plot = Plot { labels: labels.map(String::from), is_of_counts: false, series };
    Block::new(title, caption, Figure::Plot(plot))
}

impl Values {
    pub(super) fn blocks(&self, evaluation: &Evaluation) -> Vec<Block> {
        let mut blocks = self.ranking_blocks(evaluation);
        if !self.reliability.is_empty() {
            blocks.extend(self.reliability_blocks(evaluation));
        }
        if let Some(all) = self.risk_coverage.first() {
            let points = self.risk_coverage.iter().map(|point| [point.coverage, point.error]);
            let series = vec![
                Series::line("abstaining by confidence", points),
                Series::line("abstaining at random", [[0.0, all.error], [all.coverage, all.error]]),
            ];
            let caption = "The error among the answers, as the least confident ones are withheld.";
            blocks.push(plot("Risk against coverage", caption, ["coverage", "error"], series));
        }
        blocks
    }

    fn ranking_blocks(&self, evaluation: &Evaluation) -> Vec<Block> {
        let (task, names) = (&*evaluation.task, evaluation.task.class_names());
        let (mut classes, sizes) = (task.classes_of(Query::default()), task.class_sizes());
        classes.sort_by_key(|&class| std::cmp::Reverse(sizes[class]));
        let of_class = |&class: &usize| match task.positive() {
            Some(_) => (&names[class], self.curve.clone()),
            None => (&names[class], curve(evaluation, Some(class))),
        };
        let curves = classes.iter().take(CLASSES_PLOTTED).map(of_class);
        let curves = Vec::from_iter(curves.filter(|(_, points)| !points.is_empty()));
        let Some((first, Some(all))) = curves.first().map(|(name, points)| (name, points.last()))
        else {
            return Vec::new();
        };
        let (mut roc, mut precision) = (Vec::new(), Vec::new());
        for (name, points) in &curves {
            let rates = points.iter().map(|point| [1.0 - point.specificity, point.sensitivity]);
            roc.push(Series::line(*name, [[0.0; 2]].into_iter().chain(rates)));
            precision.push(Series::line(
                *name,
                points.iter().map(|point| [point.sensitivity, point.precision]),
            ));
        }
        roc.push(Series::line("chance", [[0.0; 2], [1.0; 2]]));
        let level = [[0.0, all.precision], [1.0, all.precision]];
        precision.push(Series::line(format!("chance for {first}"), level));
        let caption = match task.positive() {
            Some(_) => {
                "Each point is one threshold, on the whole test set with its own mix of classes."
            }
            None => {
                "Each point is one threshold. The commonest classes are each set against the rest."
            }
        };
        vec![
            plot("ROC curve", caption, ["false positive rate", "sensitivity"], roc),
            plot("Precision against recall", caption, ["recall", "precision"], precision),
        ]
    }

    fn reliability_blocks(&self, evaluation: &Evaluation) -> [Block; 2] {
        let points = self.reliability.iter().map(|bin| [bin.stated, bin.observed.value]);
        let series = vec![
            Series::dots("the model", points),
            Series::line("calibrated", [[0.0; 2], [1.0; 2]]),
        ];
        let caption = "Each dot is a bin of images with alike probabilities. A small bin may stray far by chance.";
        let line = |bin: &Bin| {
            let (stated, images) = (Cell::Number(rate(bin.stated)), Cell::Number(grouped(bin.n)));
            vec![stated, images, ranged(bin.observed, Some(bin.stated))]
        };
        let observed = format!("came true ({})", evaluation.interval_name());
        let table =
            Table::figure(["stated", "images", &observed], self.reliability.iter().map(line));
        [
            plot("Reliability diagram", caption, ["stated probability", "came true"], series),
            Block::new("Reliability by bin", "The dashed line is the stated probability.", table),
        ]
    }
}
