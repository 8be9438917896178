//! The model's score or its yes and no for each label, where an image may have several.

use std::collections::HashMap;
use std::path::Path;

use super::Columns;
use super::probabilities::lists_scores;
use crate::cells::{LabelLists, numbers};
use crate::table::{Role, headings};
use crate::{Error, Result, Row, Table, column_key, is_missing, text};

const CELLS_GLANCED: usize = 200;
const SEPARATORS: [char; 3] = [',', ';', '\t'];
const USUAL_THRESHOLD: f64 = 0.5;
/// Scores that add up to 1 within this much choose one class.
const SUM_TOLERANCE: f64 = 0.02;
#[rustfmt::skip]
const LISTS: &[&str] = &[
    "probabilities", "probs", "proba", "scores", "logits", "sigmoid", "y_score", "y_prob",
    "predictions", "prediction", "preds", "y_pred",
];

/// A column of numbers, under one reading of its heading.
#[derive(Clone)]
pub(super) struct Output {
    pub(super) column: usize,
    pub(super) name: String,
    pub(super) role: Role,
    pub(super) pattern: [String; 2],
    /// Its place in each cell, where one column lists the scores of all labels.
    item: Option<usize>,
}

/// A table's outputs, by the keys of their labels.
pub(super) struct Outputs(HashMap<String, Vec<Output>>);

/// What the model says of one label in each row.
#[derive(Clone, Default)]
pub struct LabelOutput {
    /// It is `None` where the model gave no answer.
    pub answers: Vec<Option<bool>>,
    /// It is empty where the model gives only yes or no, and not a number where a score is missing.
    pub scores: Vec<f64>,
}

impl Outputs {
    /// Finds them by the words in their headings. Columns that are named as their labels and
    /// nothing else count if they pass `may_be_bare`.
    pub(super) fn of(table: &Table, may_be_bare: impl Fn(usize) -> bool) -> Self {
        let mut all = Vec::new();
        for (column, text) in table.columns.iter().enumerate() {
            let found = headings(text).into_iter().filter(|found| {
                found.role.is_output() || found.role == Role::Bare && may_be_bare(column)
            });
            all.extend(found.filter(|_| holds_numbers(table, column)).map(|found| Output {
                column,
                name: found.name.into(),
                role: found.role,
                pattern: found.pattern,
                item: None,
            }));
        }
        let mut lists = LISTS.iter().filter_map(|name| table.column(&[name]).ok()?);
        if let Some(column) = lists.find(|&column| lists_scores(table, column)) {
            let is_logit = column_key(&table.columns[column]) == "logits";
            let first = table.cells(column).find(|cell| !is_missing(cell)).unwrap_or_default();
            all.extend((0..numbers(first).len()).map(|item| Output {
                column,
                name: item.to_string(),
                role: if is_logit { Role::Logit } else { Role::Score },
                pattern: [table.columns[column].clone(), String::new()],
                item: Some(item),
            }));
        }
        all.sort_by_key(|output| output.role);
        let mut by_key = HashMap::<String, Vec<Output>>::new();
        all.into_iter()
            .for_each(|output| by_key.entry(column_key(&output.name)).or_default().push(output));
        Self(by_key)
    }

    /// Returns a label's outputs, with the most telling first.
    pub(super) fn of_label(&self, name: &str) -> &[Output] {
        self.0.get(&column_key(name)).map_or(&[], Vec::as_slice)
    }

    /// Returns the names of all whose headings are formed as that of one of these labels, in the
    /// table's order.
    pub(super) fn named_like(&self, name: &str) -> Vec<String> {
        let Some(model) = self.of_label(name).first().filter(|model| model.role != Role::Bare)
        else {
            return Vec::new();
        };
        let mut alike = Vec::from_iter(
            self.0.values().flatten().filter(|other| other.pattern == model.pattern),
        );
        alike.sort_by_key(|output| (output.column, output.item));
        alike.into_iter().map(|output| output.name.clone()).collect()
    }

    /// Whether the scores of these labels add up to 1 in each row, as a softmax makes them.
    pub(super) fn add_up_to_one(&self, table: &Table, names: &[String]) -> bool {
        let firsts = Vec::from_iter(names.iter().filter_map(|name| self.of_label(name).first()));
        let sum =
            |row: Row| firsts.iter().map(|output| output.number(row).ok()).sum::<Option<f64>>();
        let sums = table.rows().take(CELLS_GLANCED).filter_map(sum).filter(|sum| !sum.is_nan());
        let sums = Vec::from_iter(sums);
        !sums.is_empty() && sums.iter().all(|sum| (sum - 1.0).abs() < SUM_TOLERANCE)
    }
}

impl Output {
    /// It is not a number where the cell is empty.
    fn number(&self, row: Row) -> Result<f64> {
        let cell = row.cell(self.column);
        let number = match self.item {
            _ if is_missing(cell) => Some(f64::NAN),
            Some(item) => numbers(cell).get(item).copied().flatten(),
            None => text::rate(cell).or_else(|| text::flag(cell).map(f64::from)),
        };
        let wanted = if self.item.is_some() { "a number for each label" } else { "a number" };
        number.ok_or_else(|| row.refuse(self.column, wanted))
    }

    /// Returns the score from which it says yes.
    fn threshold(&self, table: &Table, scores: &[f64], stated: Option<f64>) -> Result<f64> {
        match stated {
            Some(threshold) => Ok(threshold),
            None if self.role == Role::Logit => Ok(0.0),
            None if !scores.iter().any(|score| *score < 0.0 || *score > 1.0) => Ok(USUAL_THRESHOLD),
            None => {
                let problem = format!(
                    "the score of `{}` is no probability; say where to cut it with --threshold, \
                     which changes no AUC",
                    self.name
                );
                Err(Error::new(&table.path, problem))
            }
        }
    }
}

impl Columns {
    /// Returns what a table says of each of these labels, and the threshold if scores were cut.
    /// A yes or no that the table gives counts, unless `--threshold` is stated.
    pub(super) fn label_outputs(
        &self,
        table: &Table,
        outputs: &Outputs,
        names: &[String],
    ) -> Result<(Vec<LabelOutput>, Option<f64>)> {
        let listed = self.listed_answers(table, names)?;
        let (mut all, mut cut) = (Vec::new(), None);
        for (label, name) in names.iter().enumerate() {
            let (mut scored, mut answers) = (None, listed.as_ref().map(|all| all[label].clone()));
            let found = outputs.of_label(name);
            // Beside a column with a role, the bare name is that of the truth.
            for output in found.iter().filter(|output| output.role.is_output() || found.len() == 1)
            {
                let values: Vec<f64> =
                    table.rows().map(|row| output.number(row)).collect::<Result<_>>()?;
                let are_flags =
                    values.iter().all(|value| value.is_nan() || [0.0, 1.0].contains(value));
                if are_flags && output.role >= Role::Prediction {
                    answers.get_or_insert_with(|| at_least(&values, 1.0));
                } else {
                    scored.get_or_insert((output, values));
                }
            }
            if let Some((output, scores)) = &scored
                && (answers.is_none() || self.threshold.is_some())
            {
                let threshold = output.threshold(table, scores, self.threshold)?;
                (answers, cut) = (Some(at_least(scores, threshold)), Some(threshold));
            }
            let answers = answers.ok_or_else(|| {
                let problem = format!("has no column of scores for `{name}`; add `prob_{name}`");
                Error::new(&table.path, problem)
            })?;
            all.push(LabelOutput {
                answers,
                scores: scored.map(|(_, scores)| scores).unwrap_or_default(),
            });
        }
        if self.threshold.is_some() && cut.is_none() {
            let problem = "has a yes or no for each label, and no scores; leave out --threshold";
            return Err(Error::new(&table.path, problem));
        }
        Ok((all, cut))
    }

    /// Returns the column that lists the predicted labels, if there is one.
    pub(super) fn listing_column(&self, table: &Table) -> Result<Option<usize>> {
        let is_score = |cell: &str| text::rate(cell).is_some_and(|number| number.fract() != 0.0);
        Ok(self.prediction_column(table)?.filter(|&column| !table.cells(column).any(is_score)))
    }

    /// Returns each label's answers from that column.
    fn listed_answers(
        &self,
        table: &Table,
        names: &[String],
    ) -> Result<Option<Vec<Vec<Option<bool>>>>> {
        let Some(column) = self.listing_column(table)? else { return Ok(None) };
        let mut answers = membership(table, column, names);
        for row in
            table.rows().filter(|row| !row.cell(column).is_empty() && is_missing(row.cell(column)))
        {
            answers.iter_mut().for_each(|of_label| of_label[row.place] = None);
        }
        let names_any = answers.iter().flatten().any(|&answer| answer == Some(true));
        Ok(names_any.then_some(answers))
    }
}

/// Reads a table without any usual heading, if it names its images in its first column and has
/// numbers under the others' names, as `Study,Edema,Effusion` does.
pub(super) fn read_wide(path: &Path, read: impl Fn(&[&str]) -> Result<Table>) -> Option<Table> {
    let head = text::head(path);
    let is_header = |line: &&str| line.contains(SEPARATORS) && !line.starts_with("sep=");
    let mut cells =
        head.lines().find(is_header)?.split(SEPARATORS).map(|cell| cell.trim_matches([' ', '"']));
    let table = read(&[cells.find(|cell| !cell.is_empty())?]).ok()?;
    let are_names = table.columns.iter().all(|name| text::rate(name).is_none());
    let labels = (1..table.columns.len()).filter(|&column| holds_numbers(&table, column));
    (are_names && labels.count() > 1).then_some(table)
}

/// Returns for each of the `names` whether each cell of a column lists it.
pub(super) fn membership(table: &Table, column: usize, names: &[String]) -> Vec<Vec<Option<bool>>> {
    let lists = LabelLists::of(&table.columns[column], table.cells(column));
    let places =
        HashMap::<String, usize>::from_iter(names.iter().map(|name| column_key(name)).zip(0..));
    let mut listed = vec![vec![Some(false); table.len()]; names.len()];
    let mut known = HashMap::<&str, Vec<usize>>::new();
    for (row, cell) in table.cells(column).enumerate() {
        let place = |item: &String| places.get(&column_key(&crate::class_key(item))).copied();
        let labels = known
            .entry(cell)
            .or_insert_with(|| lists.split(cell).iter().filter_map(place).collect());
        labels.iter().for_each(|&label| listed[label][row] = Some(true));
    }
    listed
}

fn at_least(scores: &[f64], threshold: f64) -> Vec<Option<bool>> {
    scores.iter().map(|score| (!score.is_nan()).then_some(*score >= threshold)).collect()
}

/// One damaged cell must be refused, and not make its label vanish.
pub(super) fn holds_numbers(table: &Table, column: usize) -> bool {
    let cells = table.cells(column).filter(|cell| !is_missing(cell)).take(CELLS_GLANCED);
    let begins_as_number =
        |cell: &str| cell.split(' ').next().is_some_and(|first| text::rate(first).is_some());
    let is_number = |cell: &&str| begins_as_number(cell) || text::flag(cell).is_some();
    2 * cells.clone().filter(is_number).count() > cells.count()
}

pub(super) fn holds_fractions(table: &Table, column: usize) -> bool {
    table.cells(column).filter_map(text::rate).any(|number| number.fract() != 0.0)
}
