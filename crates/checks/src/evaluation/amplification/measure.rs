//! Directional bias amplification (Wang and Russakovsky 2021), and that of Zhao and others (2017).

use std::collections::BTreeSet;

use corpus::{AlphaBudget, Decision, SkipReason};
use data::Levels;
use evaluation::task::Classification;
use evaluation::{Attribute, Evaluation};
use foldhash::{HashMap, HashSet};
use rayon::prelude::*;
use stats::Estimate;

use super::{LabelSource, Measurement, Row, SMALLEST_GROUP, Values};

pub(super) fn measure(
    evaluation: &Evaluation,
    alpha: AlphaBudget,
) -> Result<Measurement, SkipReason> {
    let lacking =
        || SkipReason::needs("labels, predictions, and --by COLUMN with groups that share classes");
    let task = evaluation.task.classification().ok_or_else(lacking)?;
    let restates_label = |attribute: &Attribute| {
        let mut classes = vec![None; attribute.levels.len()];
        attribute
            .codes
            .iter()
            .zip(&task.labels)
            .all(|(&code, label)| *classes[code as usize].get_or_insert(label) == label)
    };
    let attributes: Vec<&Attribute> = evaluation
        .by
        .iter()
        .filter(|attribute| attribute.levels.len() > 1 && !restates_label(attribute))
        .collect();
    if attributes.is_empty() || task.predictions.classes.is_empty() {
        return Err(lacking());
    }
    let rows: Vec<Row> =
        attributes.par_iter().map(|attribute| of_attribute(evaluation, task, attribute)).collect();
    let alpha = alpha.among(rows.len());
    let thin: Vec<String> = attributes
        .iter()
        .filter(|attribute| large_groups(attribute).len() < 2)
        .map(|attribute| attribute.name.clone())
        .collect();
    Ok(Measurement {
        amplified: (0..rows.len())
            .filter(|&row| alpha.finds(rows[row].attribute_to_task))
            .collect(),
        is_unclear: !thin.is_empty()
            || rows.iter().any(|row| alpha.decide(row.attribute_to_task) == Decision::Unclear),
        thin,
        values: Values { rows, n: evaluation.size() },
    })
}

fn large_groups(attribute: &Attribute) -> HashSet<u32> {
    (0..)
        .zip(attribute.members())
        .filter_map(|(group, rows)| (rows.len() >= SMALLEST_GROUP).then_some(group))
        .collect()
}

/// How often each group comes with each class.
#[derive(Default)]
struct Counts {
    pairs: HashMap<(u32, u32), f64>,
    groups: HashMap<u32, f64>,
    classes: HashMap<u32, f64>,
    all: f64,
}

impl Counts {
    fn of(weighted: impl Iterator<Item = ((u32, u32), f64)>) -> Self {
        let mut counts = Self::default();
        for ((group, class), weight) in weighted.filter(|&(_, weight)| weight > 0.0) {
            *counts.pairs.entry((group, class)).or_default() += weight;
            *counts.groups.entry(group).or_default() += weight;
            *counts.classes.entry(class).or_default() += weight;
            counts.all += weight;
        }
        counts
    }

    /// The share of a group among the rows of a class.
    fn share(&self, group: u32, class: u32) -> f64 {
        self.pairs.get(&(group, class)).map_or(0.0, |both| both / self.classes[&class])
    }

    /// 1 if the two come together more often than by chance, and -1 if less.
    fn tie(&self, group: u32, class: u32) -> f64 {
        let seen = self.pairs.get(&(group, class)).unwrap_or(&0.0) * self.all;
        let expected =
            self.groups.get(&group).unwrap_or(&0.0) * self.classes.get(&class).unwrap_or(&0.0);
        if (seen - expected).abs() <= 1e-12 * expected { 0.0 } else { (seen - expected).signum() }
    }
}

/// A sum over conditions of the mean of a term among the rows of each.
struct SumOfMeans {
    sum: f64,
    /// How each row influences it.
    influences: Vec<f64>,
}

impl SumOfMeans {
    fn of(evaluation: &Evaluation, conditions: &[u32], term: impl Fn(usize) -> f64) -> Self {
        let (weights, all) = (evaluation.test.design.weights(), evaluation.test.design.total());
        let terms: Vec<f64> = (0..evaluation.size()).map(term).collect();
        // A missing answer is a condition too, and takes the first place.
        let place = |row: usize| conditions[row].wrapping_add(1) as usize;
        let last = (0..terms.len()).map(place).max().unwrap_or(0);
        let mut totals = vec![[0.0; 2]; last + 1];
        for (row, term) in terms.iter().enumerate() {
            let [weight, sum] = &mut totals[place(row)];
            *weight += weights[row];
            *sum += weights[row] * term;
        }
        let influence = |row: usize| match totals[place(row)] {
            [0.0, _] => 0.0,
            [weight, sum] => (terms[row] - sum / weight) * all / weight,
        };
        let met = totals.iter().filter(|[weight, _]| *weight > 0.0);
        Self {
            sum: met.map(|[weight, sum]| sum / weight).sum(),
            influences: (0..evaluation.size()).map(influence).collect(),
        }
    }

    fn divided_by(&self, terms: usize, evaluation: &Evaluation) -> Estimate {
        let terms = terms.max(1) as f64;
        evaluation.test.design.linearised(
            self.sum / terms,
            |row| self.influences[row] / terms,
            evaluation.confidence,
        )
    }
}

/// Which groups go with which classes, by the labels of training or else of the test.
struct Ties {
    counts: Counts,
    is_of_training: bool,
    /// The positive class, or else all.
    tasks: HashSet<u32>,
}

impl Ties {
    fn new(
        evaluation: &Evaluation,
        task: &Classification,
        attribute: &Attribute,
        levels: &Levels,
    ) -> Self {
        let design = &evaluation.test.design;
        let of_training = training_counts(evaluation, task, attribute, levels);
        let is_of_training = of_training.is_some();
        let pair = |row: usize| ((attribute.codes[row], task.labels[row]), design.weights()[row]);
        let counts = of_training.unwrap_or_else(|| Counts::of(design.rows().map(pair)));
        let is_task = |class: &u32| task.positive.is_none_or(|positive| *class == positive);
        let tasks = counts.classes.keys().copied().filter(is_task).collect();
        Self { counts, is_of_training, tasks }
    }

    /// Whether the group has more than an even share of the class.
    fn is_skewed(&self, group: u32, class: u32) -> bool {
        self.tasks.contains(&class)
            && self.counts.share(group, class) > 1.0 / self.counts.groups.len() as f64 + 1e-12
    }

    /// The skewed groups' shares among the predictions, less those among the labels.
    fn zhao(
        &self,
        evaluation: &Evaluation,
        task: &Classification,
        groups: &[u32],
        predicted_groups: &[u32],
    ) -> Estimate {
        let (labels, predictions) = (&task.labels, &task.predictions.classes);
        // A class that is never predicted has no share to compare.
        let predicted: HashSet<u32> = predictions.iter().copied().collect();
        let skew =
            |group, class| f64::from(self.is_skewed(group, class) && predicted.contains(&class));
        let mut rise = SumOfMeans::of(evaluation, predictions, |row| {
            skew(predicted_groups[row], predictions[row])
        });
        if self.is_of_training {
            let share =
                |&(group, class): &(u32, u32)| skew(group, class) * self.counts.share(group, class);
            let pairs = BTreeSet::from_iter(self.counts.pairs.keys());
            rise.sum -= pairs.into_iter().map(share).sum::<f64>();
        } else {
            let labelled = SumOfMeans::of(evaluation, labels, |row| skew(groups[row], labels[row]));
            rise.sum -= labelled.sum;
            rise.influences
                .iter_mut()
                .zip(labelled.influences)
                .for_each(|(influence, other)| *influence -= other);
        }
        rise.divided_by(self.tasks.len(), evaluation)
    }
}

fn of_attribute(evaluation: &Evaluation, task: &Classification, attribute: &Attribute) -> Row {
    let (labels, predictions) = (&task.labels, &task.predictions.classes);
    let (groups, mut levels) = (&attribute.codes, Levels::default());
    levels.codes(attribute.levels.iter().map(String::as_str));
    let ties = Ties::new(evaluation, task, attribute, &levels);
    let predicted_groups = predicted_attribute(evaluation, attribute, &mut levels);
    let large = large_groups(attribute);
    let tie = |group, class| {
        let counts = ties.tasks.contains(&class) && large.contains(&group);
        if counts { ties.counts.tie(group, class) } else { 0.0 }
    };
    // How much more the predicted pairs follow the ties than the true ones do.
    let directional = |conditions: &[u32], of_groups: &[u32], of_classes: &[u32]| {
        let rise =
            |row: usize| tie(of_groups[row], of_classes[row]) - tie(groups[row], labels[row]);
        SumOfMeans::of(evaluation, conditions, rise)
            .divided_by(ties.tasks.len() * large.len(), evaluation)
    };
    Row {
        attribute: attribute.name.clone(),
        ties_from: if ties.is_of_training { LabelSource::Training } else { LabelSource::Test },
        attribute_to_task: directional(groups, groups, predictions),
        task_to_attribute: predicted_groups
            .as_ref()
            .map(|predicted_groups| directional(labels, predicted_groups, labels)),
        zhao: ties.zhao(evaluation, task, groups, predicted_groups.as_ref().unwrap_or(groups)),
    }
}

fn training_counts(
    evaluation: &Evaluation,
    task: &Classification,
    attribute: &Attribute,
    levels: &Levels,
) -> Option<Counts> {
    let (dataset, _) = evaluation.training.as_ref()?;
    let column = dataset.attribute(&attribute.name)?;
    let pair = |image: &data::Image| {
        let class = task.classes.find(&dataset.classes[*image.labels.first()?])?;
        Some(((levels.find(&image.attributes[column])?, class), 1.0))
    };
    Some(Counts::of(dataset.images.iter().filter_map(pair))).filter(|counts| counts.all > 0.0)
}

fn predicted_attribute(
    evaluation: &Evaluation,
    attribute: &Attribute,
    levels: &mut Levels,
) -> Option<Vec<u32>> {
    let (table, name) = (&evaluation.test.table, attribute.name.trim_end_matches("_true"));
    let names = [format!("{name}_pred"), format!("pred_{name}"), format!("predicted_{name}")];
    Some(levels.codes(table.cells(table.column(&names.each_ref().map(String::as_str)).ok()??)))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::CHECK;
    use super::*;
    use crate::testing::{assessment, measured, table};

    /// Cooking is 60% of the images indoors, and 40% of those outdoors.
    fn with_errors(errors: usize) -> Measurement {
        let lines = [
            ("cook,cook,in", 600),
            ("run,run,in", 400 - errors),
            ("run,cook,in", errors),
            ("run,run,out", 600),
            ("cook,cook,out", 400 - errors),
            ("cook,run,out", errors),
        ];
        let predictions = table("label,prediction,place", &lines);
        measured(&CHECK, &assessment(&predictions, json!({ "by": ["place"] })))
    }

    #[test]
    fn errors_that_follow_the_tie_amplify_it() {
        // Each of the four pairs moves by 100 of its group's 1,000 images.
        let found = with_errors(100);
        assert!((found.values.rows[0].attribute_to_task.value - 0.1).abs() < 1e-9);
        assert_eq!(found.amplified, [0]);
        assert!(with_errors(0).amplified.is_empty());
    }
}
