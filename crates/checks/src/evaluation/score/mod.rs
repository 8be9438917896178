//! The score on the test set, with the sampling error that its design gives it.

mod baseline;
mod class_row;
mod classes;
mod curves;
mod detection;
mod detection_blocks;
mod labels;
mod metrics;
mod missed_cases;
mod numbers;
mod positive_class;
mod present;
mod segmentation;
mod versus;
mod versus_blocks;

use corpus::{AlphaBudget, EffectThresholds, FEWEST_CLUSTERS, Mode, SkipReason};
use evaluation::listing::Estimates;
use evaluation::metric::Metric;
use evaluation::{Assessment, Evaluation};
use schemars::JsonSchema;
use serde::Serialize;
use stats::Estimate;
use stats::survey::Mean;

use super::error_count;
use crate::engine::{Check, CheckInfo, no_needs};
use crate::weak_classes::ClassErrors;

pub(crate) const CHECK: Check<Assessment, Measurement> = Check {
    info: CheckInfo {
        name: "score",
        question: "What is the score, and how sure is it?",
        manual: include_str!("../../../../../docs/checks/score.md"),
        modes: &[Mode::Trust],
        values_schema: Values::json_schema,
    },
    thresholds: Some(EffectThresholds::NONE),
    inputs: &[],
    needs: no_needs,
    measure,
    present: present::present,
};

/// So few set the interval's width, whatever their images are worth.
const FEW_CLUSTERS: f64 = 30.0;
/// So does one cluster with this share.
const DOMINANT_SHARE: f64 = 0.1;
/// An effective sample size above this share of the images is not worth a mention.
const NEARLY_FULL_SIZE: f64 = 0.95;

pub(crate) struct Measurement {
    values: Values,
    /// From 0 to 1, where `values` has it in the units of the user's column.
    error: Estimate,
    /// The interval that ignores weights and clusters, where there are any.
    naive_error: Option<Estimate>,
    size_caveat: Option<SizeCaveat>,
    /// The number of clusters, if there are too few for any conclusion.
    too_few_clusters: Option<usize>,
    problems: Vec<Problem>,
    weak_classes: Vec<ClassErrors>,
}

/// Why the interval is wider than the number of images suggests.
#[derive(Clone, Copy, Debug, PartialEq)]
enum SizeCaveat {
    FewClusters(usize),
    /// With its share of the weight.
    DominantCluster(f64),
    EffectiveSize(f64),
}

#[derive(Debug, PartialEq)]
enum Problem {
    Unmatched,
    Missing,
    Doubled,
    NeverPredicted(classes::NeverPredicted),
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Score")]
struct Values {
    /// With `--loss` the mean loss, for boxes the share of objects missed, and for masks that of wrong pixels.
    error: Estimate,
    standard_error: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    accuracy: Option<Estimate>,
    /// Every metric of the task, by its name in `--require`.
    metrics: Estimates,
    n: usize,
    /// The independent images that the test set is worth (Korn and Graubard).
    effective_n: f64,
    /// Kish's number of equal images that the weights are worth.
    kish_n: f64,
    clusters: usize,
    /// Wrong rows, or missed objects.
    #[serde(skip_serializing_if = "Option::is_none")]
    errors: Option<usize>,
    /// Predictions for images that the dataset lacks.
    unmatched: usize,
    /// Further predictions for one image.
    doubled: usize,
    /// Images without a prediction.
    missing: usize,
    /// Rows without a label.
    unlabelled: usize,
    #[serde(flatten)]
    classes: Option<classes::Values>,
    #[serde(flatten)]
    positive_class: Option<positive_class::Values>,
    #[serde(flatten)]
    curves: curves::Values,
    #[serde(flatten)]
    boxes: Option<detection::Values>,
    #[serde(flatten)]
    masks: Option<segmentation::Values>,
    #[serde(flatten)]
    constant: Option<baseline::Values>,
    #[serde(flatten)]
    numbers: Option<numbers::Values>,
    #[serde(rename = "classes", skip_serializing_if = "Option::is_none")]
    class_rows: Option<Vec<class_row::ClassRow>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    versus: Option<versus::Values>,
}

fn measure(assessment: &Assessment, alpha: AlphaBudget) -> Result<Measurement, SkipReason> {
    let (mean, counts, design) =
        (assessment.overall(), &assessment.counts, &assessment.test.design);
    let effective_n = mean.effective_size(assessment.confidence.tail());
    let (boxes, of_objects) = detection::measure(assessment).unzip();
    let (masks, of_pixels) = segmentation::measure(assessment, alpha).unzip();
    let error = boxes
        .as_ref()
        .map_or(mean.interval(assessment.confidence), |boxes| boxes.recall.complement());
    let errors = error_count(assessment, design.rows());
    let mut known = boxes.as_ref().map(detection::Values::estimates).unwrap_or_default();
    known.extend(masks.as_ref().map(|masks| ("miou", masks.miou)));
    let key = assessment.loss().definition().key;
    known.extend((!assessment.task.only_ranks()).then(|| (key, assessment.unscaled(error))));
    known.extend(assessment.task.is_binary().then(|| ("accuracy", error.complement())));
    let metrics = metrics::of_all(assessment, known);
    // A ranking error is made of pairs, so it has the interval of the AUC.
    let ranking = metrics.get("auc").filter(|_| assessment.task.only_ranks());
    let error = ranking.map_or(error, |auc| auc.complement());
    let ((classes, curves), class_rows) = rayon::join(
        || (classes::measure(assessment, &metrics), curves::measure(assessment)),
        || metrics::of_classes(assessment, of_objects.or(of_pixels), &metrics),
    );
    Ok(Measurement {
        weak_classes: classes
            .as_ref()
            .map_or(Vec::new(), |values| classes::weak(assessment, values, alpha)),
        error,
        naive_error: errors.filter(|_| !mean.is_simple).map(|errors| naive(assessment, errors)),
        size_caveat: size_caveat(mean, effective_n, scored_rows(assessment)),
        too_few_clusters: Some(mean.clusters as usize).filter(|&count| count < FEWEST_CLUSTERS),
        problems: problems(assessment),
        values: Values {
            error: assessment.unscaled(error),
            standard_error: mean.variance.sqrt() * assessment.scale(),
            accuracy: assessment.task.is_binary().then(|| error.complement()),
            metrics,
            n: assessment.size(),
            effective_n,
            kish_n: stats::effective_size(design.weights().iter().copied()),
            clusters: design.cluster_count(),
            errors,
            unmatched: counts.unmatched,
            doubled: counts.doubled,
            missing: counts.missing,
            unlabelled: counts.unlabelled,
            classes,
            positive_class: positive_class::measure(assessment),
            curves,
            boxes,
            masks,
            constant: baseline::measure(assessment),
            numbers: numbers::measure(assessment),
            class_rows,
            versus: versus::measure(assessment, alpha),
        },
    })
}

/// As if each image, or each object, were an independent trial of equal weight.
fn naive(evaluation: &Evaluation, errors: usize) -> Estimate {
    let counts = (0..evaluation.size()).filter_map(|row| evaluation.task.counts(row));
    let trials = counts.map(|counts| counts.trials).sum();
    Mean::of_trials(errors as f64, trials).interval(evaluation.confidence)
}

/// Returns the number of rows, less the abstentions.
fn scored_rows(evaluation: &Evaluation) -> usize {
    evaluation.task.abstentions().map_or(evaluation.size(), |_| evaluation.weighted_rows())
}

fn size_caveat(mean: Mean, effective_n: f64, images: usize) -> Option<SizeCaveat> {
    if mean.clusters < FEW_CLUSTERS.min(mean.rows) {
        Some(SizeCaveat::FewClusters(mean.clusters as usize))
    } else if mean.clusters < mean.rows && mean.heaviest > DOMINANT_SHARE {
        Some(SizeCaveat::DominantCluster(mean.heaviest))
    } else if effective_n < NEARLY_FULL_SIZE * images as f64 {
        Some(SizeCaveat::EffectiveSize(effective_n))
    } else {
        None
    }
}

fn problems(evaluation: &Evaluation) -> Vec<Problem> {
    let (counts, tolerated) = (&evaluation.counts, evaluation.task.terms().usual_missing_share);
    let problems = [
        (counts.unmatched > 0).then_some(Problem::Unmatched),
        (counts.unanswered() as f64 / evaluation.size() as f64 > tolerated)
            .then_some(Problem::Missing),
        evaluation.task.detection().filter(|_| counts.doubled > 0).map(|_| Problem::Doubled),
        evaluation
            .task
            .classification()
            .and_then(classes::never_predicted)
            .map(Problem::NeverPredicted),
    ];
    problems.into_iter().flatten().collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::{assessment, measured, table};

    #[test]
    fn a_constant_answer_has_the_balanced_accuracy_of_chance() {
        let predictions = table("label,prediction", &[("cat,dog", 75), ("dog,dog", 25)]);
        let found = measured(&CHECK, &assessment(&predictions, json!({})));
        let classes = found.values.classes.unwrap();
        assert_eq!((found.error.value, classes.baseline), (0.75, 0.25));
        assert!((classes.balanced_accuracy.value - 0.5).abs() < 1e-9);
        assert!(classes.is_below_baseline && found.size_caveat.is_none());
        let [Problem::NeverPredicted(never)] = &found.problems[..] else { panic!() };
        assert_eq!((&never.classes[..], never.images), (&["cat".to_owned()][..], 75));
    }

    #[test]
    fn few_clusters_widen_the_interval() {
        let lines = [("a,a,v1", 50), ("b,b,v2", 50), ("b,b,v3", 50), ("a,b,v4", 50)];
        let config = json!({ "input": { "cluster": "video" } });
        let found = measured(&CHECK, &assessment(&table("label,prediction,video", &lines), config));
        assert_eq!(found.size_caveat, Some(SizeCaveat::FewClusters(4)));
        assert_eq!((found.too_few_clusters, found.problems), (Some(4), vec![]));
        // 50 errors in 200 independent trials would give 19% to 32%.
        assert!(found.naive_error.unwrap().high < 0.32 && found.error.high > 0.6);
    }
}
