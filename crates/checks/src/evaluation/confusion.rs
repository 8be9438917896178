//! What a detector or a segmenter takes each class for, and the images on which it errs most.

use std::collections::BTreeMap;

use corpus::{AlphaBudget, Mode, SkipReason};
use evaluation::Evaluation;
use evaluation::task::{Confusion, Counts};
use report::{Block, Cell, Table};
use schemars::JsonSchema;
use serde::Serialize;
use stats::Estimate;
use words::{count, grouped, percent, rate_with_interval};

use super::tile_of_answer;
use crate::engine::outcome::{ROW_LENGTH, gallery};
use crate::engine::{Check, CheckInfo, Outcome, no_needs};

pub(crate) const CHECK: Check<Evaluation, Measurement> = Check {
    info: CheckInfo {
        name: "confusion",
        question: "What does it take for what?",
        manual: include_str!("../../../../docs/checks/confusion.md"),
        modes: &[Mode::Trust],
        values_schema: Values::json_schema,
    },
    thresholds: None,
    inputs: &[],
    needs: no_needs,
    measure,
    present,
};

const CLASSES_SHOWN: usize = 12;
const WORST_IMAGES: usize = 2 * ROW_LENGTH;

/// A true and a predicted class. `None` stands for no object, or for no answer.
type Pair = [Option<usize>; 2];

pub(crate) struct Measurement {
    values: Values,
    totals: BTreeMap<Pair, f64>,
    /// The two classes that are confused most, with that share of the true one.
    commonest: Option<([usize; 2], Estimate)>,
    worst: Vec<usize>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Confusion")]
struct Values {
    /// The cells of the matrix that are not empty.
    cells: Vec<MatrixCell>,
    /// The images with the most errors.
    worst: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "ConfusionCell")]
struct MatrixCell {
    /// Null for a detection that is on no object.
    truth: Option<String>,
    /// Null for what was missed.
    predicted: Option<String>,
    /// Objects, or pixels.
    n: usize,
}

fn measure(evaluation: &Evaluation, _: AlphaBudget) -> Result<Measurement, SkipReason> {
    let names = evaluation.task.class_names();
    let pairs = evaluation
        .task
        .confusions()
        .ok_or_else(|| SkipReason::other_task("detections or masks"))?;
    let (mut totals, mut errors) = (BTreeMap::new(), vec![0.0; evaluation.size()]);
    for &Confusion { row: image, classes: pair, amount: size } in &pairs {
        *totals.entry(pair).or_insert(0.0) += size;
        errors[image] += size * f64::from(pair[0] != pair[1]);
    }
    let confused =
        totals.iter().filter_map(|(&[truth, predicted], &size)| Some(([truth?, predicted?], size)));
    let commonest = confused
        .filter(|&(pair, size)| pair[0] != pair[1] && size > 2.0)
        .max_by(|a, b| a.1.total_cmp(&b.1));
    let commonest = commonest.and_then(|(classes, _)| {
        let mut counts = vec![Counts::default(); evaluation.size()];
        for &Confusion { row: image, classes: pair, amount: size } in
            pairs.iter().filter(|cell| cell.classes[0] == Some(classes[0]))
        {
            counts[image].trials += size;
            counts[image].errors += size * f64::from(pair[1] == Some(classes[1]));
        }
        Some((
            classes,
            evaluation.ratio(0..counts.len(), |row| counts[row])?.interval(evaluation.confidence),
        ))
    });
    let mut worst: Vec<usize> = (0..errors.len()).filter(|&row| errors[row] > 0.0).collect();
    worst.sort_by(|&a, &b| errors[b].total_cmp(&errors[a]));
    worst.truncate(WORST_IMAGES);
    let cell = |(pair, &size): (&Pair, &f64)| {
        let [truth, predicted] = pair.map(|class| Some(names[class?].clone()));
        MatrixCell { truth, predicted, n: size as usize }
    };
    let values = Values {
        cells: totals.iter().map(cell).collect(),
        worst: worst.iter().map(|&row| evaluation.path(row)).collect(),
    };
    Ok(Measurement { values, totals, commonest, worst })
}

fn present(
    evaluation: &Evaluation,
    Measurement { values, totals, commonest, worst }: Measurement,
) -> Outcome {
    let names = evaluation.task.class_names();
    let unit = evaluation.task.terms().trials;
    let summary = commonest.map_or(
        "It takes no class for another more than twice.".into(),
        |([truth, predicted], share)| {
            format!(
                "It most often takes {} for {}: {} of those {unit}.",
                names[truth],
                names[predicted],
                rate_with_interval(share)
            )
        },
    );
    let tiles = worst.into_iter().filter_map(|row| tile_of_answer(evaluation, row)).collect();
    let caption = evaluation
        .task
        .detection()
        .map_or("", |_| "True objects are solid pink, and detections dashed blue.");
    let blocks = [
        Some(matrix(names, &totals, unit)),
        gallery("The images with the most errors", caption, [(String::new(), tiles)]),
    ];
    Outcome::new(summary, values, blocks.into_iter().flatten().collect())
}

fn matrix(names: &[String], totals: &BTreeMap<Pair, f64>, unit: &str) -> Block {
    let mut sizes = vec![0.0; names.len()];
    totals
        .iter()
        .for_each(|(pair, size)| pair[0].into_iter().for_each(|class| sizes[class] += size));
    let mut shown: Vec<usize> = (0..names.len()).filter(|&class| sizes[class] > 0.0).collect();
    shown.sort_by(|&a, &b| sizes[b].total_cmp(&sizes[a]));
    let all = count(shown.len(), "class");
    shown.truncate(CLASSES_SHOWN);
    // The classes that are not shown share one place, before that of none.
    let place = |class: Option<usize>| {
        class.map_or(shown.len() + 1, |class| {
            shown.iter().position(|&other| other == class).unwrap_or(shown.len())
        })
    };
    let mut cells = vec![vec![0.0; shown.len() + 2]; shown.len() + 2];
    totals
        .iter()
        .for_each(|(&[truth, predicted], size)| cells[place(truth)][place(predicted)] += size);
    let labels: Vec<&str> =
        shown.iter().map(|&class| &*names[class]).chain(["others", "none"]).collect();
    let is_used = |&place: &usize| {
        (0..labels.len()).any(|other| cells[place][other] + cells[other][place] > 0.0)
    };
    let places: Vec<usize> = (0..labels.len()).filter(is_used).collect();
    let line = |&row: &usize| {
        let number = |&column: &usize| match cells[row][column] {
            0.0 => Cell::number(""),
            size if unit == "pixels" => {
                Cell::Number(percent(size / cells[row].iter().sum::<f64>()))
            }
            size => Cell::Number(grouped(size as usize)),
        };
        [Cell::text(labels[row])].into_iter().chain(places.iter().map(number)).collect()
    };
    let header = ["true \\ predicted"].into_iter().chain(places.iter().map(|&place| labels[place]));
    let caption =
        format!("In {unit}, for the commonest {} of {all}. --json has every cell.", shown.len());
    Block::new("Confusion matrix", caption, Table::figure(header, places.iter().map(line)))
}
