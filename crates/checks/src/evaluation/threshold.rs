//! A detector's precision-recall curve, and the score threshold to deploy it with.

use corpus::{AlphaBudget, FEWEST_CLUSTERS, Mode, SkipReason};
use evaluation::Evaluation;
use evaluation::input::Requirement;
use evaluation::task::{Counts, Detection};
use learn::assign_parts;
use report::{Block, Figure, Finding, Plot, Series};
use schemars::JsonSchema;
use serde::Serialize;
use stats::Estimate;
use stats::detection::{Matches, Tally};
use words::{count, figure, rate, rate_with_interval};

use crate::engine::{Check, CheckInfo, Outcome, no_needs};

pub(crate) const CHECK: Check<Evaluation, Measurement> = Check {
    info: CheckInfo {
        name: "threshold",
        question: "At which score should a detection count?",
        manual: include_str!("../../../../docs/checks/threshold.md"),
        modes: &[Mode::Trust],
        values_schema: Values::json_schema,
    },
    thresholds: None,
    inputs: &[],
    needs: no_needs,
    measure,
    present,
};

const CLASSES_PLOTTED: usize = 3;
/// The curve has a point at each such step of recall.
const STEP: f64 = 0.01;

pub(crate) struct Measurement {
    values: Values,
    /// The bound of the required figure on the held-out half lies beyond what is required.
    is_met: bool,
    is_missed: bool,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Threshold")]
struct Values {
    /// It meets `--min-recall` or `--min-precision` in one half of the clusters, or has the best F1
    /// there. Where none meets them, it is the one that comes closest.
    threshold: f64,
    /// On the other half, at an overlap of 0.5, with all classes together.
    recall: Estimate,
    #[serde(skip_serializing_if = "Option::is_none")]
    precision: Option<Estimate>,
    /// The images of that half.
    n: usize,
    /// Of the whole test set.
    curve: Vec<Point>,
}

#[derive(Clone, Copy, Serialize, JsonSchema)]
#[schemars(rename = "PrecisionRecall")]
struct Point {
    threshold: f64,
    recall: f64,
    precision: f64,
}

/// From the highest threshold down. Equal scores count together.
fn curve(matches: &Matches, weights: &[f64]) -> Vec<Point> {
    let tallies = matches.tallies(weights.len(), f64::INFINITY);
    let objects: f64 =
        tallies.iter().zip(weights).map(|(tally, weight)| tally.objects * weight).sum();
    let (mut found, mut all, mut points) = (0.0, 0.0, Vec::<Point>::new());
    for equals in matches.ranking().chunk_by(|a, b| a.1 == b.1) {
        let gain: f64 = equals.iter().filter(|own| own.2).map(|own| weights[own.0]).sum();
        (found, all) = (found + gain, all + equals.iter().map(|own| weights[own.0]).sum::<f64>());
        let point =
            Point { threshold: equals[0].1, recall: found / objects, precision: found / all };
        points.extend((gain > 0.0).then_some(point));
    }
    let steps = points.chunk_by(|a, b| (a.recall / STEP).ceil() == (b.recall / STEP).ceil());
    steps.map(|step| step[step.len() - 1]).collect()
}

/// Recall and precision on some rows, with `tail` beyond each end.
fn scores(
    evaluation: &Evaluation,
    task: &Detection,
    rows: &[usize],
    threshold: f64,
    tail: f64,
) -> [Option<Estimate>; 2] {
    let tallies = task.scoring.map.matches.tallies(evaluation.size(), threshold);
    let false_share =
        |own: &Tally| Counts { trials: own.found + own.false_alarms, errors: own.false_alarms };
    [Counts::misses, false_share].map(|counts| {
        Some(
            evaluation
                .ratio(rows.iter().copied(), |row| counts(&tallies[row]))?
                .bounds(tail)
                .complement(),
        )
    })
}

fn measure(evaluation: &Evaluation, _: AlphaBudget) -> Result<Measurement, SkipReason> {
    let task = evaluation
        .task
        .detection()
        .ok_or_else(|| SkipReason::other_task("a detector's results"))?;
    let (design, weights) = (&evaluation.test.design, evaluation.scorer().weights);
    let too_few = || {
        SkipReason::TooLittleEvidence(format!(
            "Too little to choose a threshold on one half and judge it on the other: {}.",
            count(design.cluster_count(), "independent image")
        ))
    };
    (design.cluster_count() >= 2 * FEWEST_CLUSTERS).then_some(()).ok_or_else(too_few)?;
    let clusters: Vec<usize> = design.clusters().iter().map(|&own| own as usize).collect();
    let halves = assign_parts(
        &vec![0; clusters.len()],
        &clusters,
        &[0.5; 2],
        &mut learn::random(evaluation.seed, "threshold"),
    );
    let (searched, held_out): (Vec<usize>, Vec<usize>) =
        design.rows().partition(|&row| halves[row] == 0);
    let of_half: Vec<f64> =
        design.rows().map(|row| weights[row] * f64::from(halves[row] == 0)).collect();
    let (candidates, one_sided) =
        (curve(&task.scoring.map.matches, &of_half), evaluation.confidence.one_sided());
    let required = |rows: &[usize], threshold: f64| {
        let [recall, precision] = scores(evaluation, task, rows, threshold, one_sided);
        match evaluation.requirement? {
            Requirement::Recall(least) => Some(recall?.plus(-least)),
            Requirement::Precision(least) => Some(precision?.plus(-least)),
        }
    };
    // The other half must show it by its own bound, so this one is asked for twice that margin.
    let surplus = |point: &&Point| {
        required(&searched, point.threshold).map_or(-1.0, |own| 2.0 * own.low - own.value)
    };
    let f1 = |point: &&Point| point.recall * point.precision / (point.recall + point.precision);
    let best_by = |merit: &dyn Fn(&&Point) -> f64| {
        candidates.iter().max_by(|a, b| merit(a).total_cmp(&merit(b)))
    };
    let chosen = match evaluation.requirement {
        None => best_by(&f1),
        Some(Requirement::Recall(_)) => {
            candidates.iter().find(|own| surplus(own) >= 0.0).or(candidates.last())
        }
        Some(Requirement::Precision(_)) => {
            candidates.iter().rfind(|own| surplus(own) >= 0.0).or_else(|| best_by(&surplus))
        }
    };
    let threshold = rounded_down(chosen.ok_or_else(too_few)?.threshold);
    let [recall, precision] =
        scores(evaluation, task, &held_out, threshold, evaluation.confidence.tail());
    let surplus = required(&held_out, threshold);
    let curve = curve(&task.scoring.map.matches, weights);
    Ok(Measurement {
        values: Values {
            threshold,
            recall: recall.ok_or_else(too_few)?,
            precision,
            n: held_out.len(),
            curve,
        },
        is_met: surplus.is_some_and(|own| own.low >= 0.0),
        is_missed: surplus.is_some_and(|own| own.high < 0.0),
    })
}

/// To the three digits that are shown, so that the threshold that is judged is the one that is typed.
fn rounded_down(score: f64) -> f64 {
    let scale = 10f64.powf(2.0 - score.abs().max(1e-9).log10().floor());
    (score * scale + 1e-6).floor() / scale
}

fn present(
    evaluation: &Evaluation,
    Measurement { values, is_met, is_missed }: Measurement,
) -> Outcome {
    let judged = format!(
        "recall is {} and precision {}, on {} that did not choose it",
        rate_with_interval(values.recall),
        values.precision.map_or("unknown".into(), rate_with_interval),
        count(values.n, "image")
    );
    let required = evaluation.requirement.map(|requirement| match requirement {
        Requirement::Recall(least) => format!("a recall of {}", rate(least)),
        Requirement::Precision(least) => format!("a precision of {}", rate(least)),
    });
    let threshold = figure(values.threshold);
    let summary = match &required {
        None => format!(
            "The best F1 is at a score of {threshold}: {judged}. --min-recall or --min-precision chooses another."
        ),
        Some(required) if is_met => {
            format!("A threshold of {threshold} gives {required} or more: {judged}.")
        }
        Some(required) if is_missed => {
            format!("No threshold was found that gives {required}. At {threshold}, {judged}.")
        }
        Some(required) => format!(
            "A threshold of {threshold} may give {required}, but that is not shown: {judged}."
        ),
    };
    let action = "Improve the model, or ask for less.";
    let finding = is_missed.then(|| Finding::warning("unreachable", summary.clone(), action));
    let block = evaluation.task.detection().map(|task| plot(evaluation, task, &values.curve));
    Outcome::new(summary, values, block.into_iter().collect())
        .inconclusive_if(required.is_some() && !is_met)
        .with(finding)
}

fn plot(evaluation: &Evaluation, task: &Detection, whole: &[Point]) -> Block {
    let line = |name: &str, curve: &[Point]| {
        Series::line(name, curve.iter().map(|own| [own.recall, own.precision]))
    };
    let mut classes = Vec::from_iter(evaluation.task.class_sizes().into_iter().enumerate());
    classes.sort_by_key(|&(_, (_, objects))| std::cmp::Reverse(objects));
    let shown = if classes.len() > 1 { CLASSES_PLOTTED } else { 0 };
    let of_classes = classes.into_iter().take(shown).map(|(class, (name, _))| {
        line(
            name,
            &curve(
                &task.scoring.map.matches.part(|own| own == class, |_| true),
                evaluation.scorer().weights,
            ),
        )
    });
    let series = [line("all classes", whole)].into_iter().chain(of_classes).collect();
    let plot = Plot { labels: ["recall".into(), "precision".into()], is_of_counts: false, series };
    Block::new(
        "Precision against recall",
        "On the whole test set, at an overlap of 0.5, with the commonest classes.",
        Figure::Plot(plot),
    )
}
