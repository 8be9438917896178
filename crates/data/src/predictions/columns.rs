//! Which columns hold the label and the prediction.

use std::collections::BTreeSet;

use super::Columns;
use super::predicted::PREDICTION;
use super::probabilities::lists_scores;
use super::twins::one_to_one;
use crate::cells::is_scalar;
use crate::table::{Side, is_among, side};
use crate::{Error, Result, Table, column_key, is_missing};

#[rustfmt::skip]
pub(super) const LABEL: &[&str] = &[
    "label", "y_true", "true_label", "label_true", "true_class", "ground_truth", "gt", "gt_label",
    "gt_class", "truth", "actual", "actual_label", "actual_class", "target", "targets", "labels",
    "true", "y_test", "expected", "class", "category", "y",
];
/// The last of those are also names that attributes have.
pub(super) const OF_ATTRIBUTES_TOO: usize = 3;
/// The label of a pair of images.
pub(super) const SAME: &[&str] =
    &["same", "is_same", "same_person", "match", "is_match", "genuine", "mated"];

impl Columns {
    /// `None` as long as the table waits for the labels of a dataset.
    pub fn label_column(&self, table: &Table) -> Result<Option<usize>> {
        if table.submission.is_some() {
            return Ok(None);
        }
        if let Some(name) = &self.label {
            return table.required(&[name]).map(Some);
        }
        let usual = [LABEL, SAME].concat().into_iter().filter(|name| !self.is_stated(name));
        let found = match table.column(&usual.collect::<Vec<_>>())? {
            // Beside `true_class_name` and `pred_class_name`, `category` is an attribute.
            Some(column)
                if is_among(&table.columns[column], &LABEL[LABEL.len() - OF_ATTRIBUTES_TOO..])
                    && table.column(PREDICTION)?.is_none() =>
            {
                self.label_by_words(table).or(Some(column))
            }
            Some(column) => Some(column),
            None => self.label_by_words(table),
        };
        Ok(found.filter(|&column| !self.is_stated(&table.columns[column])))
    }

    /// `true_class_name`, or `species` or `true_species` beside `predicted_species`. Of several
    /// such pairs none is chosen.
    fn label_by_words(&self, table: &Table) -> Option<usize> {
        let tasks = match self.prediction.as_deref().and_then(side) {
            Some((_, task)) => [task].into(),
            None => predicted_tasks(table),
        };
        let of_task = |task: &String| {
            let bare = || table.columns.iter().position(|name| column_key(name) == *task);
            with_side(table, Side::Truth, task).or_else(|| bare().filter(|_| !task.is_empty()))
        };
        match tasks.iter().filter_map(of_task).collect::<Vec<_>>()[..] {
            [only] => Some(only),
            _ => with_side(table, Side::Truth, ""),
        }
    }

    /// In `y_true,label,score` the `label` is the model's, and would be scored against itself.
    pub(super) fn refuse_second_label(&self, table: &Table, label: usize) -> Result<()> {
        let classes: BTreeSet<&str> = table.cells(label).collect();
        let is_rival = |&other: &usize| {
            let mut differing = table.cells(other).zip(table.cells(label)).filter(|(a, b)| a != b);
            !is_among(&table.columns[other], &["class", "category"])
                && differing.any(|(cell, _)| classes.contains(cell))
                && one_to_one(table, other, label).is_none()
        };
        let rivals = of_side(table, Side::Truth, "").into_iter().filter(|_| self.label.is_none());
        let Some(other) = rivals.into_iter().find(is_rival) else { return Ok(()) };
        let [first, second] = [label, other].map(|column| &table.columns[column]);
        let problem = format!(
            "either `{first}` or `{second}` could hold the true class; name it with --label, and \
         the model's answer with --prediction"
        );
        Err(Error::new(&table.path, problem))
    }

    /// The column that the user named, or else the one that goes with the label.
    pub(super) fn prediction_column(&self, table: &Table) -> Result<Option<usize>> {
        if let Some(name) = &self.prediction {
            return table.required(&[name]).map(Some);
        }
        let label = self.label_column(table).ok().flatten();
        let heading = label.map(|column| &table.columns[column]).or(self.label.as_ref());
        let task =
            heading.map(|name| side(name).map_or_else(|| column_key(name), |(_, task)| task));
        let of_task = task.filter(|task| !task.is_empty());
        let found = match of_task.and_then(|task| with_side(table, Side::Prediction, &task)) {
            Some(column) => Some(column),
            None => table.column(PREDICTION)?.or_else(|| with_side(table, Side::Prediction, "")),
        };
        Ok(found.filter(|&column| {
            Some(column) != label
                && !table.cells(column).all(is_missing)
                && !lists_scores(table, column)
        }))
    }
}

fn predicted_tasks(table: &Table) -> BTreeSet<String> {
    let sides = table.columns.iter().filter_map(|name| side(name));
    sides.filter(|(side, _)| *side == Side::Prediction).map(|(_, task)| task).collect()
}

/// The prediction of a table without labels, if it is of one task only.
pub(super) fn only_prediction(table: &Table) -> Option<usize> {
    let tasks = predicted_tasks(table);
    with_side(table, Side::Prediction, tasks.first().filter(|_| tasks.len() == 1)?)
}

/// The columns on one side of a task.
pub(super) fn of_side(table: &Table, wanted: Side, task: &str) -> Vec<usize> {
    let is_wanted = |name: &String| side(name) == Some((wanted, task.into()));
    (0..table.columns.len()).filter(|&column| is_wanted(&table.columns[column])).collect()
}

/// Names make a better report than numbers, so they come first.
fn with_side(table: &Table, wanted: Side, task: &str) -> Option<usize> {
    let is_numbered =
        |&column: &usize| table.cells(column).find(|cell| !is_missing(cell)).is_none_or(is_scalar);
    let may_be_attribute =
        |&column: &usize| is_among(&table.columns[column], &["class", "category"]);
    of_side(table, wanted, task)
        .into_iter()
        .min_by_key(|column| (may_be_attribute(column), is_numbered(column)))
}
