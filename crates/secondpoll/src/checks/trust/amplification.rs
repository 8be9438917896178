//! Whether predictions tie classes to groups more tightly than the labels do.

use std::collections::HashMap;

use data::Levels;
use report::{Block, Cell, Table};
use schemars::JsonSchema;
use serde::Serialize;
use stats::Estimate;
use words::{count, gap, list};

use super::ranged;
use crate::checks::outcome::warning;
use crate::checks::{Check, Outcome, Unmet, no_needs};
use crate::judge::{Judge, Sensitivity};
use crate::settings::Mode;
use crate::trial::Attribute;
use crate::trial::Trial;

pub(super) const CHECK: Check<Trial> = Check {
    name: "amplification",
    question: "Does the model exaggerate ties between groups and classes?",
    manual: include_str!("../../../../../docs/checks/amplification.md"),
    modes: &[Mode::Trust],
    sensitivity: Some(Sensitivity { smallest: 0.02, largest_missed: 0.15 }),
    needs: no_needs,
    run,
    values_schema: Values::json_schema,
};

/// Each group weighs the same, so one of a few images would swing the mean.
const SMALLEST_GROUP: usize = 20;

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Amplification")]
struct Values {
    rows: Vec<Row>,
    n: usize,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "AmplificationRow")]
struct Row {
    attribute: String,
    /// Whose labels say which ties exist: `training` or `test`.
    ties_from: &'static str,
    /// Wang and Russakovsky's directional measure. Zero is none.
    attribute_to_task: Estimate,
    /// Where the table also has the attribute as predicted.
    #[serde(skip_serializing_if = "Option::is_none")]
    task_to_attribute: Option<Estimate>,
    /// The measure of Zhao and others.
    zhao: Estimate,
}

/// How often each pair of values occurs, and each value on either side.
#[derive(Default)]
struct Counts {
    pairs: HashMap<(u32, u32), f64>,
    sides: [HashMap<u32, f64>; 2],
    all: f64,
}

impl Counts {
    fn of(weighted: impl Iterator<Item = ((u32, u32), f64)>) -> Self {
        let mut counts = Self::default();
        for (pair, weight) in weighted.filter(|own| own.1 > 0.0) {
            *counts.pairs.entry(pair).or_default() += weight;
            *counts.sides[0].entry(pair.0).or_default() += weight;
            *counts.sides[1].entry(pair.1).or_default() += weight;
            counts.all += weight;
        }
        counts
    }

    fn side(&self, side: usize, value: u32) -> f64 {
        self.sides[side].get(&value).copied().unwrap_or(0.0)
    }

    /// The share of a group among the rows of a class.
    fn share(&self, group: u32, class: u32) -> f64 {
        self.pairs.get(&(group, class)).map_or(0.0, |both| both / self.side(1, class))
    }

    /// 1 if the two come together more often than by chance, and -1 if less.
    fn tie(&self, group: u32, class: u32) -> f64 {
        let (seen, expected) = (
            self.pairs.get(&(group, class)).unwrap_or(&0.0) * self.all,
            self.side(0, group) * self.side(1, class),
        );
        if (seen - expected).abs() <= 1e-12 * expected { 0.0 } else { (seen - expected).signum() }
    }
}

/// The sum over conditions of the mean `term` among the rows of each, and how each row sways that sum.
fn sum_of_means(trial: &Trial, conditions: &[u32], term: impl Fn(usize) -> f64) -> (f64, Vec<f64>) {
    let (weights, mut totals) =
        (trial.test.design.weights(), std::collections::BTreeMap::<u32, [f64; 2]>::new());
    let terms: Vec<f64> = (0..trial.len()).map(term).collect();
    for (row, &condition) in conditions.iter().enumerate() {
        let [weight, sum] = totals.entry(condition).or_default();
        (*weight, *sum) = (*weight + weights[row], *sum + weights[row] * terms[row]);
    }
    totals.retain(|_, total| total[0] > 0.0);
    let all: f64 = weights.iter().sum();
    let sway = |row: usize| {
        totals
            .get(&conditions[row])
            .map_or(0.0, |[weight, sum]| (terms[row] - sum / weight) * all / weight)
    };
    (totals.values().map(|[weight, sum]| sum / weight).sum(), (0..trial.len()).map(sway).collect())
}

fn measure(trial: &Trial, attribute: &Attribute) -> Row {
    let (labels, replies, groups, design) = (
        &trial.answers.labels,
        &trial.answers.replies.classes,
        &attribute.codes,
        &trial.test.design,
    );
    let (mut levels, sizes): (_, Vec<usize>) =
        (Levels::default(), attribute.members().iter().map(Vec::len).collect());
    levels.codes(attribute.levels.iter().map(String::as_str));
    let of_test =
        Counts::of(design.rows().map(|row| ((groups[row], labels[row]), design.weights()[row])));
    let of_training = training_counts(trial, attribute, &levels);
    let known = of_training.as_ref().unwrap_or(&of_test);
    let is_task = |class: u32| {
        trial.answers.positive.map_or(known.side(1, class) > 0.0, |positive| class == positive)
    };
    let (tasks, present) = (
        known.sides[1].keys().filter(|&&class| is_task(class)).count().max(1) as f64,
        sizes.iter().filter(|&&size| size >= SMALLEST_GROUP).count().max(1) as f64,
    );
    let is_large =
        |group: u32| sizes.get(group as usize).is_some_and(|&size| size >= SMALLEST_GROUP);
    let tie = |group, class| {
        if is_task(class) && is_large(group) { known.tie(group, class) } else { 0.0 }
    };
    let estimate = |(sum, sways): (f64, Vec<f64>), pairs: f64| {
        design.linearised(sum / pairs, |row| sways[row] / pairs, trial.confidence)
    };

    let to_task = sum_of_means(trial, groups, |row| {
        tie(groups[row], replies[row]) - tie(groups[row], labels[row])
    });
    let guessed = predicted_attribute(trial, attribute, &mut levels);
    let to_attribute = guessed.as_ref().map(|guessed| {
        sum_of_means(trial, labels, |row| {
            tie(guessed[row], labels[row]) - tie(groups[row], labels[row])
        })
    });

    let is_skewed = |group, class| {
        f64::from(
            is_task(class) && known.share(group, class) > 1.0 / known.sides[0].len() as f64 + 1e-12,
        )
    };
    let (predicted, mut sways) = sum_of_means(trial, replies, |row| {
        is_skewed(guessed.as_ref().unwrap_or(groups)[row], replies[row])
    });
    // A class that is never predicted has no share to compare.
    let answered: std::collections::HashSet<u32> = replies.iter().copied().collect();
    let skew = |group, class| is_skewed(group, class) * f64::from(answered.contains(&class));
    let (in_test, own_sways) = sum_of_means(trial, labels, |row| skew(groups[row], labels[row]));
    let labelled = of_training.as_ref().map_or(in_test, |counts| {
        let mut pairs: Vec<&(u32, u32)> = counts.pairs.keys().collect();
        pairs.sort_unstable();
        pairs
            .into_iter()
            .map(|&(group, class)| skew(group, class) * counts.share(group, class))
            .sum()
    });
    sways
        .iter_mut()
        .zip(own_sways)
        .filter(|_| of_training.is_none())
        .for_each(|(sway, own)| *sway -= own);
    Row {
        attribute: attribute.name.clone(),
        ties_from: if of_training.is_some() { "training" } else { "test" },
        attribute_to_task: estimate(to_task, tasks * present),
        task_to_attribute: to_attribute.map(|own| estimate(own, tasks * present)),
        zhao: estimate((predicted - labelled, sways), tasks),
    }
}

fn training_counts(trial: &Trial, attribute: &Attribute, levels: &Levels) -> Option<Counts> {
    let (dataset, _) = trial.training.as_ref()?;
    let column = dataset.attribute(&attribute.name)?;
    let pair = |image: &data::Image| {
        let class = trial.classes.find(&dataset.classes[*image.labels.first()?])?;
        Some(((levels.find(&image.attributes[column])?, class), 1.0))
    };
    Some(Counts::of(dataset.images.iter().filter_map(pair))).filter(|counts| counts.all > 0.0)
}

fn predicted_attribute(
    trial: &Trial,
    attribute: &Attribute,
    levels: &mut Levels,
) -> Option<Vec<u32>> {
    let (table, name) = (&trial.test.table, attribute.name.trim_end_matches("_true"));
    let names = [format!("{name}_pred"), format!("pred_{name}"), format!("predicted_{name}")];
    Some(levels.codes(table.cells(table.column(&names.each_ref().map(String::as_str)).ok()??)))
}

fn run(trial: &Trial, judge: Judge) -> Result<Outcome, Unmet> {
    let restates_label = |own: &Attribute| {
        let mut classes = vec![None; own.levels.len()];
        own.codes
            .iter()
            .zip(&trial.answers.labels)
            .all(|(&code, label)| *classes[code as usize].get_or_insert(label) == label)
    };
    let attributes: Vec<&Attribute> =
        trial.by.iter().filter(|own| own.levels.len() > 1 && !restates_label(own)).collect();
    if attributes.is_empty() || trial.answers.replies.classes.is_empty() {
        return Err(Unmet::needs(
            "labels, predictions, and --by COLUMN with groups that share classes",
        ));
    }
    let rows: Vec<Row> = attributes.iter().map(|attribute| measure(trial, attribute)).collect();
    let judge = judge.among(rows.len());
    let findings: Vec<_> = rows.iter().filter(|row| judge.finds(row.attribute_to_task)).map(|row| {
        let summary = format!(
            "The model exaggerates the ties between {} and the classes: by {} beyond the labels, on {}.",
            row.attribute, gap(row.attribute_to_task), count(trial.len(), "image")
        );
        warning(&row.attribute, summary, format!("Train on more images that go against the tie, so that {} stops hinting at the class.", row.attribute))
    }).collect();
    let is_unclear =
        rows.iter().any(|row| judge.rule(row.attribute_to_task) == crate::judge::Ruling::Unclear);
    let sizes = list(
        rows.iter().map(|row| format!("{} for {}", gap(row.attribute_to_task), row.attribute)),
        4,
    );
    let lead = if !findings.is_empty() {
        "Amplification"
    } else if is_unclear {
        "Amplification is not ruled out"
    } else {
        "No amplification"
    };
    let line = |row: &Row| {
        let ties = Cell::Text(format!("{} labels", row.ties_from));
        vec![
            Cell::text(&row.attribute),
            ranged(row.attribute_to_task, Some(0.0)),
            super::spelt(row.task_to_attribute),
            super::spelt(Some(row.zhao)),
            ties,
        ]
    };
    let table = Table::figure(
        ["attribute", "attribute to task", "task to attribute", "Zhao's measure", "ties from"],
        rows.iter().map(line),
    );
    let block = Block::new(
        "Bias amplification",
        "Above zero, predictions follow a tie more closely than the labels do.",
        table,
    );
    let values = Values { rows, n: trial.len() };
    Ok(Outcome::new(format!("{lead}: {sizes}."), values, vec![block])
        .inconclusive_if(is_unclear)
        .with(findings))
}
