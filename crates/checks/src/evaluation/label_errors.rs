//! The annotations that a detector's confident answers contradict.

use corpus::{AlphaBudget, EffectThresholds, Mode, SkipReason};
use evaluation::Evaluation;
use evaluation::task::{Counts, Detection, Outcome as ObjectOutcome};
use report::Finding;
use schemars::JsonSchema;
use serde::Serialize;
use stats::detection::Object;
use stats::detection::errors::{ErrorKind, Judgement};
use stats::{Estimate, median};
use words::{count, figure, grouped, rate_with_interval};

use super::tile_with_objects;
use crate::engine::outcome::{ROW_LENGTH, gallery};
use crate::engine::{Check, CheckInfo, Outcome, no_needs};

pub(crate) const CHECK: Check<Evaluation, Measurement> = Check {
    info: CheckInfo {
        name: "label-errors",
        question: "Which annotations does the detector contradict?",
        manual: include_str!("../../../../docs/checks/label-errors.md"),
        modes: &[Mode::Trust],
        values_schema: Values::json_schema,
    },
    thresholds: Some(EffectThresholds::NONE),
    inputs: &[],
    needs: no_needs,
    measure,
    present,
};

/// A detection is confident from the median score of its class's right ones, and from this.
const LEAST_SCORE: f64 = 0.5;
/// Good detectors contradict good annotations this often.
const TOLERATED: f64 = 0.05;
/// A confident detection that overlaps its object by less points to a loose annotation.
const TIGHT: f32 = 0.6;

pub(crate) struct Measurement {
    values: Values,
    is_common: bool,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "AnnotationErrors")]
struct Values {
    /// The images with any of the `rows`.
    suspects: Vec<String>,
    /// The surest first.
    rows: Vec<Row>,
    confident: usize,
    /// The share of the confident detections that contradict the annotations.
    share: Estimate,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "AnnotationError")]
struct Row {
    file: String,
    /// `missing`, `loose` or `class`.
    kind: &'static str,
    predicted: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    annotated: Option<String>,
    score: f64,
    /// The detection's left, top, right and bottom, in the unit of the predictions.
    edges: [f64; 4],
    #[serde(skip)]
    objects: (Option<Object>, Object),
}

const KINDS: [(&str, &str); 3] = [
    ("missing", "Probably missing"),
    ("loose", "Probably loose"),
    ("class", "Probably of another class"),
];

fn contradiction(outcome: &ObjectOutcome) -> Option<&'static str> {
    let overlap = outcome.detection?.truth.map_or(0.0, |(_, overlap)| overlap);
    match (outcome.error, outcome.truth) {
        (Some(ErrorKind::Background | ErrorKind::Both), _) => Some("missing"),
        (Some(ErrorKind::Classification), Some(_)) => Some("class"),
        (None | Some(ErrorKind::Localisation), Some(_)) if overlap < TIGHT => Some("loose"),
        _ => None,
    }
}

/// For each class. One that is never right has no confident detection.
fn confident_scores(task: &Detection) -> Vec<f64> {
    let mut scores = vec![Vec::new(); task.classes.len()];
    let right = task.judgements.iter().filter(|judged| judged.error.is_none());
    right.for_each(|judged| scores[judged.detected.class].push(judged.score));
    scores
        .into_iter()
        .map(|scores| median(scores).map_or(f64::INFINITY, |score| score.max(LEAST_SCORE)))
        .collect()
}

fn measure(evaluation: &Evaluation, alpha: AlphaBudget) -> Result<Measurement, SkipReason> {
    let task = evaluation
        .task
        .detection()
        .ok_or_else(|| SkipReason::other_task("a detector's results"))?;
    let (least, mut counts, mut rows) =
        (confident_scores(task), vec![Counts::default(); evaluation.size()], Vec::new());
    for outcome in task.outcomes() {
        let is_confident = |judged: &&Judgement| {
            judged.score >= least[judged.detected.class] && !judged.is_ignored
        };
        let Some(&Judgement { detected, score, .. }) = outcome.detection.filter(is_confident)
        else {
            continue;
        };
        counts[detected.image].trials += 1.0;
        let Some(kind) = contradiction(&outcome) else { continue };
        counts[detected.image].errors += 1.0;
        rows.push(Row {
            file: evaluation.path(detected.image),
            kind,
            predicted: task.classes[detected.class].clone(),
            annotated: outcome.truth.map(|truth| task.classes[truth.class].clone()),
            score,
            edges: detected.edges,
            objects: (outcome.truth.copied(), detected),
        });
    }
    rows.sort_by(|a, b| b.score.total_cmp(&a.score));
    let share = evaluation.ratio(0..counts.len(), |row| counts[row]).ok_or_else(|| {
        SkipReason::TooLittleEvidence(format!("No right detection scores {LEAST_SCORE} or more."))
    })?;
    let mut seen = std::collections::HashSet::new();
    let suspects =
        rows.iter().filter(|row| seen.insert(&row.file)).map(|row| row.file.clone()).collect();
    let confident = counts.iter().map(|image| image.trials as usize).sum();
    Ok(Measurement {
        is_common: share.bounds(alpha.budget()).low > TOLERATED,
        values: Values { suspects, rows, confident, share: share.interval(evaluation.confidence) },
    })
}

fn reason(row: &Row) -> String {
    let Row { predicted, annotated, .. } = row;
    let seen = format!("{predicted} ({})", figure(row.score));
    match annotated {
        None => format!("{seen}, not annotated"),
        Some(truth) if truth == predicted => format!("{seen}, annotated loosely"),
        Some(other) => format!("{seen}, annotated as {other}"),
    }
}

fn present(evaluation: &Evaluation, Measurement { values, is_common }: Measurement) -> Outcome {
    let of_kind = |kind: &'static str| values.rows.iter().filter(move |row| row.kind == kind);
    let [missing, loose, class] = KINDS.map(|(kind, _)| grouped(of_kind(kind).count()));
    let summary = format!(
        "Of {}, {} contradict the annotations: {missing} may be missing, {loose} loose and {class} of the wrong class.",
        count(values.confident, "confident detection"),
        rate_with_interval(values.share)
    );
    let tile = |row: &Row| {
        let (truth, detected) = &row.objects;
        tile_with_objects(evaluation, detected.image, reason(row), truth, [detected])
    };
    let rows = KINDS.map(|(kind, title)| {
        (title.into(), of_kind(kind).take(ROW_LENGTH).filter_map(tile).collect())
    });
    let block = gallery(
        "Annotations to review",
        "The annotation is solid pink, and the detection dashed blue.",
        rows,
    );
    let action = "Review them with --html. Either those annotations are wrong, or the model is confidently so.";
    let finding = is_common.then(|| Finding {
        paths: values.suspects.clone(),
        ..Finding::warning("contradicted", summary.clone(), action)
    });
    Outcome::new(summary, &values, block.into_iter().collect()).with(finding)
}
