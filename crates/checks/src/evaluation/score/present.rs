//! The scores in words and tables.

use evaluation::comparison::Regression;
use evaluation::metric::Metric;
use evaluation::{Assessment, Evaluation};
use report::{Block, Cell, Finding, Table};
use stats::Estimate;
use words::{count, figure, gap, grouped, list, percent, rate};

use super::classes::{ClassError, NeverPredicted};
use super::versus::Better;
use super::{
    Measurement, Problem, SizeCaveat, Values, classes, detection_blocks, metrics, segmentation,
    versus,
};
use crate::engine::Outcome;
use crate::evaluation::ranged;

const MOST_REGRESSIONS: usize = 6;

pub(super) fn present(assessment: &Assessment, found: Measurement) -> Outcome {
    let Values { classes, boxes, masks, class_rows, versus, .. } = &found.values;
    let rows = class_rows.as_deref().unwrap_or_default();
    let boxes = boxes.as_ref().zip(assessment.task.set_metric());
    let mut summary = match (boxes, masks) {
        (Some((boxes, metric)), _) => detection_blocks::in_words(assessment, metric, boxes),
        (_, Some(masks)) => segmentation::in_words(assessment, masks, rows),
        (None, None) => loss_in_words(assessment, &found),
    };
    let mut blocks = vec![sampling_block(assessment, &found)];
    let mut findings: Vec<Finding> =
        found.problems.iter().map(|problem| finding(assessment, problem)).collect();
    findings.extend(assessment.task.findings().iter().cloned());
    findings.extend(crate::weak_classes::finding(&found.weak_classes));
    if let Some((boxes, metric)) = boxes {
        blocks.extend(detection_blocks::all(assessment, metric, boxes, rows));
    }
    blocks.extend(masks.as_ref().map(|masks| segmentation::block(assessment, masks, rows)));
    if let Some(classes) = classes {
        let baseline = classes.baseline;
        summary += &format!(" Always naming the commonest class errs on {}.", rate(baseline));
        blocks.push(accuracy_block(assessment, found.error.complement(), classes));
        blocks.push(class_error_block(assessment, classes));
        if classes.is_below_baseline {
            findings.push(below_baseline(assessment, found.error, baseline));
        }
    }
    let has_positive = assessment.task.positive().is_some();
    let all = &found.values.metrics;
    blocks.extend(
        (has_positive || classes.is_none() && all.len() > 2)
            .then(|| metrics::block(assessment, all).on_screen_if(has_positive)),
    );
    blocks.extend(class_rows.as_deref().map(metrics::class_block));
    if let Some(versus) = versus {
        let sentences = versus_in_words(assessment, versus);
        summary += &format!(" {sentences}");
        if versus.leader == Better::Other || !versus.regressions.is_empty() {
            let action = "Keep the other model, unless you accept this loss.";
            findings.push(Finding::warning("worse", sentences, action));
        }
        blocks.push(versus_block(assessment, versus));
    }
    let too_few = found.too_few_clusters.map(|clusters| {
        format!("That is too little to go by: {}.", count(clusters, "independent trial"))
    });
    Outcome::new(summary, &found.values, blocks).lacking(too_few).with(findings)
}

fn loss_in_words(evaluation: &Evaluation, found: &Measurement) -> String {
    let caveat = found.size_caveat.map_or(String::new(), |caveat| match caveat {
        SizeCaveat::FewClusters(clusters) => format!(" in only {}", count(clusters, "cluster")),
        SizeCaveat::DominantCluster(share) => {
            format!(", with {} of the weight in one cluster", percent(share))
        }
        SizeCaveat::EffectiveSize(size) => {
            format!(", which count as about {}", figure(size.round()))
        }
    });
    format!(
        "The {} on the test set is {}: {}{caveat}.",
        evaluation.loss().name(),
        evaluation.in_words(found.error),
        count(evaluation.size(), "image")
    )
}

fn versus_in_words(evaluation: &Evaluation, versus: &versus::Values) -> String {
    let relation = match (versus.leader, versus.regressions.is_empty()) {
        (Better::Other, _) => "is worse than",
        (_, false) => "is in part worse than",
        (Better::This, true) => "is better than",
        (Better::Unclear, true) => "cannot be told from",
    };
    let (metric, difference) =
        match evaluation.task.set_metric().zip(versus.map_difference.or(versus.miou_difference)) {
            Some((metric, difference)) => (metric.name(), gap(difference)),
            None => (evaluation.loss().name(), evaluation.gap_in_words(versus.losses.difference)),
        };
    let test = versus.p_value.map_or(String::new(), |p| format!(", p = {}", figure(p)));
    let (name, shared) = (&versus.name, count(versus.n, "shared image"));
    let falls = versus.regressions.iter().map(|found| regression_in_words(evaluation, found));
    let falls = (!versus.regressions.is_empty())
        .then(|| format!(" It falls in {}.", list(falls, MOST_REGRESSIONS)));
    format!(
        "The model {relation} {name}: over all, its {metric} differs by {difference} on {shared}{test}.{}",
        falls.unwrap_or_default()
    )
}

/// "recall of `cancer` from 95.0% to 40.0%, by 55.0 points (31.0 to 74.0)"
fn regression_in_words(evaluation: &Evaluation, regression: &Regression) -> String {
    let Regression { class, score, ours, theirs, fall } = *regression;
    let subject = match class {
        Some(class) => format!("{score} of `{}`", evaluation.task.class_names()[class]),
        None => format!("{score} at the threshold"),
    };
    format!("{subject} from {} to {}, by {}", rate(theirs), rate(ours), gap(fall))
}

fn finding(evaluation: &Evaluation, problem: &Problem) -> Finding {
    let counts = &evaluation.counts;
    match problem {
        Problem::Unmatched => Finding::warning(
            "unmatched",
            format!(
                "Some predictions are for images that the dataset lacks: {} are not scored.",
                grouped(counts.unmatched)
            ),
            "Check that --data is the dataset that the model was run on.",
        ),
        Problem::Missing => {
            let fate = evaluation.task.terms().fate_of_missing;
            Finding::warning(
                "missing",
                format!("Predictions are missing for {}. {fate}.", count(counts.missing, "image")),
                "Run the model on them too: images on which it gave up are seldom easy ones.",
            )
        }
        Problem::Doubled => Finding::warning(
            "doubled",
            format!(
                "Some detections repeat another exactly: {}. As in COCO, they count as false \
                 alarms.",
                grouped(counts.doubled)
            ),
            "If results were appended to the file twice, write it anew.",
        ),
        Problem::NeverPredicted(NeverPredicted { classes, images, all_errors }) => {
            let is_cut =
                evaluation.task.classification().is_some_and(|task| task.predictions.cut.is_some());
            Finding::warning(
                "never-predicted",
                format!(
                    "The model never answers {}, which makes {} of its {}.",
                    list(classes.iter().map(|name| format!("`{name}`")), 4),
                    grouped(*images),
                    count(*all_errors, "error")
                ),
                if is_cut {
                    "Lower --threshold, or train the model on more such images."
                } else {
                    "Train the model on more such images. If the label is another spelling, join it \
                     with --map FILE; if it marks unlabelled rows, empty those cells."
                },
            )
        }
    }
}

fn below_baseline(evaluation: &Evaluation, error: Estimate, baseline: f64) -> Finding {
    let summary = format!(
        "The model errs more than a constant answer: {} against {}.",
        evaluation.in_words(error),
        rate(baseline)
    );
    let action = "Check that labels and predictions name the classes alike. With rare classes, go \
                  by balanced accuracy.";
    Finding::warning("below-baseline", summary, action)
}

/// The score as it is usually reported, and then with what is known of the sample and the field.
fn sampling_block(assessment: &Assessment, found: &Measurement) -> Block {
    let (name, detection) = (assessment.loss().name(), assessment.task.detection());
    let line = |name: &str, estimate, remark: String| {
        vec![Cell::text(name), assessment.cell(estimate), Cell::Text(remark)]
    };
    let naive = found.naive_error.map(|error| {
        let trials = assessment.task.terms().trials;
        line("as usually reported", error, format!("treats {trials} as equal and independent"))
    });
    let tested = line("on the test set", found.error, design_in_words(assessment));
    // A heuristic's range is no confidence interval, so it does not stand under that heading.
    let reweighting = assessment.forecasts().first().filter(|attempt| attempt.method.reweights());
    let forecast = assessment.forecast().zip(reweighting).map(|(forecast, attempt)| {
        line("forecast for the field", forecast.error, attempt.method.name().into())
    });
    let has_more = naive.is_some() && detection.is_none() || forecast.is_some();
    let header = ["".into(), format!("{name} ({})", assessment.interval_name()), "".into()];
    let caption = detection.map_or(String::new(), |task| {
        format!(
            "Objects without a box that scores {} or more, at an overlap of 0.5.",
            figure(task.threshold)
        )
    });
    let table = Table::figure(header, [naive, Some(tested), forecast].into_iter().flatten());
    Block::new(format!("The {name}"), caption, table).on_screen_if(has_more)
}

fn design_in_words(evaluation: &Evaluation) -> String {
    let test = &evaluation.test;
    let clusters = (!test.ties.is_empty()).then(|| {
        format!("{} by {}", count(test.design.cluster_count(), "cluster"), list(&test.ties, 3))
    });
    match (clusters, test.is_weighted.then(|| "weights".to_owned())) {
        (None, None) => "sampling error alone".into(),
        (clusters, weights) => format!("allows for {}", list(clusters.iter().chain(&weights), 2)),
    }
}

fn accuracy_block(evaluation: &Evaluation, accuracy: Estimate, classes: &classes::Values) -> Block {
    let line = |name: String, score, baseline: f64| {
        let baseline = baseline.min(1.0);
        vec![Cell::Text(name), ranged(score, Some(baseline)), Cell::Number(rate(baseline))]
    };
    let chance = 1.0 / classes.class_count as f64;
    let top_k = classes.top_k.iter();
    let lines = [
        line("accuracy".into(), accuracy, classes.majority_share),
        line("balanced accuracy".into(), classes.balanced_accuracy, chance),
    ]
    .into_iter()
    .chain(top_k.map(|(&k, &score)| line(format!("top-{k} accuracy"), score, k as f64 * chance)));
    let table = Table::figure(["".into(), evaluation.interval_name(), "baseline".into()], lines);
    Block::new("Accuracy", "Balanced accuracy gives each class the same weight.", table).on_screen()
}

fn class_error_block(evaluation: &Evaluation, classes: &classes::Values) -> Block {
    let line = |ClassError { name, images, error, .. }: &ClassError| {
        Some(vec![Cell::text(name), Cell::Number(grouped(*images)), evaluation.cell((*error)?)])
    };
    let caption = format!(
        "The worst {} of {}, without a correction for their number.",
        classes.worst.len(),
        classes.class_count
    );
    let table = Table::figure(["class", "images", "error"], classes.worst.iter().filter_map(line));
    Block::new("Error by class", caption, table)
}

fn versus_block(evaluation: &Evaluation, versus: &versus::Values) -> Block {
    let line = |name: &str, loss, only_right: Option<usize>| {
        vec![Cell::text(name), evaluation.cell(loss), Cell::number_or_dash(only_right.map(grouped))]
    };
    let lead =
        evaluation.task.set_metric().zip(versus.map_difference.or(versus.miou_difference)).map(
            |(metric, lead)| {
                let name = format!("lead in {}", metric.name());
                vec![Cell::Text(name), ranged(lead, Some(0.0)), Cell::number("-")]
            },
        );
    let models = [
        line("this model", versus.losses.ours, versus.only_this_right),
        line(&versus.name, versus.losses.theirs, versus.only_other_right),
    ];
    let caption = "Two intervals may overlap while the difference is clear, as both models saw \
                   the same images.";
    let header = ["", evaluation.loss().name(), "right alone"];
    let table = Table::figure(header, models.into_iter().chain(lead));
    Block::new("Against the other model", caption, table)
}
