//! The scores in words and tables.

use evaluation::metric::Metric;
use evaluation::{Assessment, Evaluation};
use report::{Block, Cell, Finding, Table};
use stats::Estimate;
use words::{count, figure, grouped, list, percent, rate};

use super::classes::{ClassError, NeverPredicted};
use super::{
    Measurement, Problem, SizeCaveat, Values, classes, curves, detection_blocks, metrics,
    segmentation,
};
use crate::engine::Outcome;
use crate::evaluation::ranged;

pub(super) fn present(assessment: &Assessment, found: Measurement) -> Outcome {
    let Values { classes, boxes, masks, class_rows, versus, .. } = &found.values;
    let rows = class_rows.as_deref().unwrap_or_default();
    let boxes = boxes.as_ref().zip(assessment.task.set_metric());
    let mut summary = match (boxes, masks) {
        (Some((boxes, metric)), _) => detection_blocks::in_words(assessment, metric, boxes),
        (_, Some(masks)) => segmentation::in_words(assessment, masks, rows),
        (None, None) if assessment.task.only_ranks() => String::new(),
        (None, None) => loss_in_words(assessment, &found),
    };
    let mut blocks = vec![sampling_block(assessment, &found)];
    let Values { positive_class, curves, metrics: all, .. } = &found.values;
    if let Some(positive) = positive_class {
        summary = format!("{} {summary}", positive.in_words(assessment, all)).trim_end().into();
        blocks.splice(..0, positive.blocks(assessment, rows));
    }
    summary.extend(assessment.abstentions_in_words().map(|words| format!(" {words}")));
    let mut findings: Vec<Finding> =
        found.problems.iter().map(|problem| finding(assessment, problem)).collect();
    findings.extend(assessment.task.findings().iter().cloned());
    findings.extend(curves::findings(assessment, all));
    findings.extend(crate::weak_classes::finding(&found.weak_classes));
    if let Some((boxes, metric)) = boxes {
        blocks.extend(detection_blocks::all(assessment, metric, boxes, rows));
    }
    if let Some(masks) = masks {
        summary += &masks.cases.in_words(assessment, found.values.metrics.get("dice"));
        findings.extend(masks.cases.finding(assessment, masks.miou.value));
        blocks.push(segmentation::block(assessment, masks, rows));
        blocks.extend(masks.cases.blocks(assessment));
    }
    if let Some(classes) = classes {
        let baseline = classes.baseline;
        summary += &format!(" Always naming the commonest class errs on {}.", rate(baseline));
        let accuracy = accuracy_block(assessment, found.error.complement(), classes);
        blocks.push(accuracy.on_screen_if(positive_class.is_none()));
        blocks.push(class_error_block(assessment, classes));
        if classes.is_below_baseline {
            findings.push(below_baseline(assessment, found.error, baseline));
        }
    }
    blocks.extend(super::labels::block(assessment, rows));
    findings.extend(super::labels::findings(assessment, rows));
    if let Some(constant) = &found.values.constant {
        summary += &constant.in_words(assessment);
        findings.extend(constant.finding(assessment, found.error));
        let numbers = found.values.numbers.iter();
        blocks.extend(
            numbers.flat_map(|numbers| numbers.blocks(assessment, &found.values.metrics, constant)),
        );
    }
    if assessment.task.label_sizes().is_some() && assessment.task.is_binary() {
        summary += " An image is wrong if any of its labels is.";
    }
    let has_positive = assessment.task.positive().is_some();
    blocks.extend(
        (has_positive
            || all.contains_key("f1")
            || classes.is_none() && found.values.numbers.is_none() && all.len() > 2)
            .then(|| metrics::block(assessment, all))
            .flatten()
            .map(|block| block.on_screen_if(has_positive && masks.is_none())),
    );
    blocks.extend(class_rows.as_deref().map(metrics::class_block));
    blocks.extend(curves.blocks(assessment));
    if let Some(versus) = versus {
        summary += &format!(" {}", versus.in_words(assessment));
        findings.extend(versus.finding(assessment));
        blocks.extend(versus.blocks(assessment));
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
        count(
            super::scored_rows(evaluation),
            evaluation.task.abstentions().map_or(evaluation.unit(), |_| "answer")
        )
    )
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
            let fate = match evaluation.cases.is_some() && evaluation.task.is_binary() {
                true => "The other images of their cases answer for them",
                false => evaluation.task.terms().fate_of_missing,
            };
            Finding::warning(
                "missing",
                format!(
                    "Predictions are missing for {}. {fate}.",
                    count(counts.unanswered(), "image")
                ),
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
                    "Choose another --threshold, or train the model on more such images."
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
    Block::new(format!("The {name}"), caption, table)
        .on_screen_if(has_more && !assessment.task.only_ranks())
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
        classes.class_count.max(classes.worst.len())
    );
    let table = Table::figure(
        ["class", &format!("{}s", evaluation.unit()), "error"],
        classes.worst.iter().filter_map(line),
    );
    Block::new("Error by class", caption, table)
}
