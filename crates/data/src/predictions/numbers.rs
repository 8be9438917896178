//! A true and a predicted number in each row, such as an age or a count.

use std::collections::{BTreeSet, HashSet};

use readings::Evidence;
use words::list;

use super::{Columns, Counts, TaskKind};
use crate::cells::is_scalar;
use crate::{Error, Result, Table, is_missing, text};

/// So many rows tell what a column holds.
const ROWS_GLANCED: usize = 5000;
/// Whole numbers may be amounts if so many wrong answers lie, on average, within this share of the
/// distance between two different labels.
const FEWEST_NEAR_MISSES: usize = 10;
const NEARNESS: f64 = 0.8;
/// They are taken for amounts, such as ages, if they have so many values, and most answers are wrong
/// but within this share of that distance.
const FEWEST_AMOUNTS: usize = 15;
const CLOSENESS: f64 = 0.5;

pub struct Numbers {
    pub truths: Vec<f64>,
    pub predictions: Vec<f64>,
    /// The headings of those two columns.
    pub headings: [String; 2],
}

impl Columns {
    /// Returns the task that two columns of numbers suggest, and how strongly. Where that is only
    /// `Possible`, they are more likely to be classes.
    pub(super) fn evidence_of_numbers(
        &self,
        table: &Table,
    ) -> Result<Option<(TaskKind, Evidence)>> {
        let Some(label) = self.label_column(table)?.filter(|_| self.option_of_classes().is_none())
        else {
            return Ok(None);
        };
        let Some(prediction) = self.prediction_column(table)? else { return Ok(None) };
        let rows = table.rows().step_by(table.len().div_ceil(ROWS_GLANCED).max(1));
        let filled = rows.map(|row| [row.cell(label), row.cell(prediction)]);
        let filled =
            Vec::from_iter(filled.filter(|cells| !cells.iter().any(|cell| is_absent(cell))));
        let number = |cell: &str| text::rate(cell).filter(|_| is_scalar(cell));
        let pairs =
            filled.iter().filter_map(|&[truth, said]| Some([number(truth)?, number(said)?]));
        let pairs = Vec::from_iter(pairs);
        let side = |side: usize| pairs.iter().map(move |pair| pair[side]);
        // Trainers mark an unlabelled image with -1 or -100.
        let labels = side(0).filter(|label| ![-1.0, -100.0].contains(label)).map(f64::to_bits);
        let labels = HashSet::<u64>::from_iter(labels);
        // A few damaged cells are refused later, and do not turn numbers into classes.
        if labels.len() <= 2
            || 10 * pairs.len() < 9 * filled.len()
            || table.class_ids(label).is_some()
        {
            return Ok(None);
        }
        let [are_truths_whole, are_predictions_whole] =
            [0, 1].map(|which| side(which).all(|number| number.fract() == 0.0));
        let is_count = are_truths_whole
            && side(0).all(|truth| truth >= 0.0)
            && [label, prediction].iter().any(|&column| names_count(&table.columns[column]));
        let is_mostly_wrong =
            2 * pairs.iter().filter(|[truth, said]| truth != said).count() > pairs.len();
        let evidence = match (are_truths_whole, are_predictions_whole) {
            _ if is_count => Evidence::Shown,
            (true, true)
                if labels.len() >= FEWEST_AMOUNTS
                    && is_mostly_wrong
                    && are_misses_near(&pairs, CLOSENESS) =>
            {
                Evidence::Usual
            }
            (true, true) if are_misses_near(&pairs, NEARNESS) => Evidence::Possible,
            (true, true) => return Ok(None),
            // Beside class ids, numbers from 0 to 1 are the model's confidence.
            (true, false) if side(1).all(|said| (0.0..=1.0).contains(&said)) => return Ok(None),
            // Grades may go in halves, and classes may have codes such as 1.2.
            _ if side(1).all(|said| labels.contains(&said.to_bits())) => Evidence::Usual,
            _ => Evidence::Shown,
        };
        Ok(Some((if is_count { TaskKind::Counting } else { TaskKind::Regression }, evidence)))
    }

    fn number_columns(&self, table: &Table) -> Result<[usize; 2]> {
        let columns = self.label_column(table)?.zip(self.prediction_column(table)?);
        columns.map(<[usize; 2]>::from).filter(|[label, prediction]| label != prediction).ok_or_else(|| {
            let problem = format!(
                "needs one column of true numbers and another of predicted ones, and has {}; name \
                 them with --label and --prediction",
                list(&table.columns, 12)
            );
            Error::new(&table.path, problem)
        })
    }

    /// Leaves out the rows that lack either number, and returns the column of the true ones.
    pub(super) fn keep_numbered_rows(
        &self,
        table: &mut Table,
        counts: &mut Counts,
    ) -> Result<usize> {
        let [label, prediction] = self.number_columns(table)?;
        let [no_label, no_prediction] =
            [label, prediction].map(|column| format!("nothing under `{}`", table.columns[column]));
        counts.keep_labelled(table, &no_label, |row| !is_absent(row.cell(label)));
        counts.unanswered_rows =
            counts.keep(table, &no_prediction, |row| !is_absent(row.cell(prediction)));
        counts.missing += counts.unanswered_rows.as_ref().map_or(0, Table::len);
        if table.is_empty() {
            let problem = "has no row with both a true and a predicted number; fill them in";
            return Err(Error::new(&table.path, problem));
        }
        Ok(label)
    }

    pub fn numbers(&self, table: &Table) -> Result<Numbers> {
        let columns @ [label, prediction] = self.number_columns(table)?;
        let truths = match self.task {
            Some(TaskKind::Counting) => table
                .numbers(label, "a count of 0 or more", |count| count >= 0.0 && is_moderate(count)),
            _ => table.numbers(label, "a number", is_moderate),
        };
        Ok(Numbers {
            truths: truths?,
            predictions: table.numbers(prediction, "a number", is_moderate)?,
            headings: columns.map(|column| table.columns[column].clone()),
        })
    }

    /// Returns another model's numbers, from the column that is `named` or else that of its table.
    /// They are not a number where it gave none.
    pub fn further_numbers(&self, table: &Table, named: Option<&str>) -> Result<Vec<f64>> {
        let has_column = |name: &String| matches!(table.column(&[name]), Ok(Some(_)));
        let prediction = named.map(String::from).or(self.prediction.clone().filter(has_column));
        let column = Self { prediction, ..self.clone() }.prediction_column(table)?;
        let column = match column.or_else(|| super::columns::only_prediction(table)) {
            Some(column) => column,
            None => table.required(&["prediction"])?,
        };
        table.ensure_ungrouped(column)?;
        let number = |row: crate::Row| match row.cell(column) {
            cell if is_absent(cell) => Ok(f64::NAN),
            cell => text::rate(cell)
                .filter(|&number| is_moderate(number))
                .ok_or_else(|| row.refuse(column, "a number")),
        };
        table.rows().map(number).collect()
    }
}

fn is_absent(cell: &str) -> bool {
    is_missing(cell) || ["?", "NA", "None"].contains(&cell)
}

/// The variance of a squared error takes the fourth power, and its skewness the sixth.
fn is_moderate(number: f64) -> bool {
    number.abs() < 1e40
}

fn names_count(heading: &str) -> bool {
    crate::table::heading_words(heading)
        .iter()
        .any(|word| ["count", "counts", "cnt"].contains(&&**word))
}

/// Whether the wrong answers, both those above the truth and those below it, lie nearer to it than
/// the ids of unrelated classes would.
fn are_misses_near(pairs: &[[f64; 2]], nearness: f64) -> bool {
    let labels = Vec::from_iter(BTreeSet::from_iter(pairs.iter().map(|pair| pair[0] as i64)));
    // Two different ones of evenly spaced labels lie this far apart on average.
    let steps = labels.len() as f64 - 1.0;
    let usual = (labels[labels.len() - 1] as f64 - labels[0] as f64) / steps * (steps + 2.0) / 3.0;
    let misses = |sign: f64| {
        Vec::from_iter(
            pairs.iter().map(|[truth, said]| sign * (said - truth)).filter(|&by| by > 0.0),
        )
    };
    let sides = [misses(1.0), misses(-1.0)];
    let is_near =
        |side: &Vec<f64>| side.iter().sum::<f64>() <= nearness * usual * side.len() as f64;
    sides.iter().map(Vec::len).sum::<usize>() >= FEWEST_NEAR_MISSES && sides.iter().all(is_near)
}
