//! A detector's precision-recall curve, and the score threshold to deploy it with.

use corpus::{AlphaBudget, Mode, SkipReason};
use evaluation::claim::Requirement;
use evaluation::registry::{PRECISION, RECALL};
use evaluation::task::{Detection, Task};
use evaluation::threshold::{Point, curve};
use evaluation::{Assessment, Evaluation};
use report::{Block, Figure, Finding, Plot, Series};
use schemars::JsonSchema;
use serde::Serialize;
use stats::Estimate;
use words::{count, figure, list, rate_with_interval};

use crate::engine::{Check, CheckInfo, Outcome, no_needs};

pub(crate) const CHECK: Check<Assessment, Measurement> = Check {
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

fn measure(assessment: &Assessment, _: AlphaBudget) -> Result<Measurement, SkipReason> {
    let evaluation = assessment.unleaked();
    let task = evaluation
        .task
        .detection()
        .ok_or_else(|| SkipReason::other_task("a detector's results"))?;
    let too_few = || {
        SkipReason::TooLittleEvidence(format!(
            "Too little to choose a threshold on one half and judge it on the other: {}.",
            count(evaluation.test.design.cluster_count(), "independent image")
        ))
    };
    let point = assessment.operating_point().ok_or_else(too_few)?;
    let reached = |recipe| point.reached(evaluation, recipe, None, evaluation.confidence.tail());
    let surplus = |wanted: &Requirement| {
        let reached = point.reached(
            evaluation,
            wanted.recipe,
            wanted.class,
            evaluation.confidence.one_sided(),
        )?;
        Some(reached.map(|end| wanted.limit - wanted.definition().oriented(end)))
    };
    let surpluses = Vec::from_iter(evaluation.claim.at_threshold().map(surplus));
    Ok(Measurement {
        values: Values {
            threshold: point.threshold.unwrap_or(task.threshold),
            recall: reached(RECALL).ok_or_else(too_few)?,
            precision: reached(PRECISION),
            n: point.rows.len(),
            curve: curve(&task.scoring.map.matches, evaluation.scorer().weights),
        },
        is_met: surpluses.iter().all(|surplus| surplus.is_some_and(|surplus| surplus.low >= 0.0)),
        is_missed: surpluses.iter().flatten().any(|surplus| surplus.high < 0.0),
    })
}

fn present(
    assessment: &Assessment,
    Measurement { values, is_met, is_missed }: Measurement,
) -> Outcome {
    let evaluation = assessment.unleaked();
    let is_by_class = evaluation.claim.at_threshold().any(|wanted| wanted.class.is_some());
    let judged = format!(
        "{}recall is {} and precision {}, on {} that did not choose it",
        if is_by_class { "over all classes, " } else { "" },
        rate_with_interval(values.recall),
        values.precision.map_or("unknown".into(), rate_with_interval),
        count(values.n, "image")
    );
    let in_words = |alike: &[&Requirement]| {
        let (wanted, names) = (alike[0], evaluation.task.class_names());
        let value = wanted.metric.spell(wanted.definition().oriented(wanted.limit));
        let classes = match (alike.len(), wanted.class) {
            (1, Some(class)) => format!(" for `{}`", names[class]),
            (1, None) => String::new(),
            (classes, _) => format!(" for each of {classes} classes"),
        };
        let side = if wanted.definition().sign() < 0.0 { "more" } else { "less" };
        format!("a {} of {value} or {side}{classes}", wanted.metric.name())
    };
    let all = Vec::from_iter(evaluation.claim.at_threshold());
    let alike = all.chunk_by(|a, b| {
        a.recipe.key() == b.recipe.key() && a.limit == b.limit && a.class.and(b.class).is_some()
    });
    let required = Some(list(alike.map(in_words), 3)).filter(|all| !all.is_empty());
    let threshold = figure(values.threshold);
    let summary = match &required {
        None => format!(
            "The best F1 is at a score of {threshold}: {judged}. --min-recall or --min-precision chooses another."
        ),
        Some(required) if is_met => {
            format!("A threshold of {threshold} gives {required}: {judged}.")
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
        Series::line(name, curve.iter().map(|point| [point.recall, point.precision]))
    };
    let mut classes = Vec::from_iter(task.classes.iter().zip(task.class_sizes()).enumerate());
    classes.sort_by_key(|&(_, (_, objects))| std::cmp::Reverse(objects));
    let shown = if classes.len() > 1 { CLASSES_PLOTTED } else { 0 };
    let of_classes = classes.into_iter().take(shown).map(|(class, (name, _))| {
        line(
            name,
            &curve(&task.scoring.map.matches.of_class(Some(class)), evaluation.scorer().weights),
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
