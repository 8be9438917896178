//! A column that says outright whether each answer was wrong, or right.

use words::count;

use super::no_outcome;
use crate::{Result, Row, Table, text};

pub(super) const ERROR: &[&str] = &["error", "is_error", "wrong", "incorrect", "failed", "failure"];
pub(super) const CORRECT: &[&str] = &["correct", "is_correct", "right", "hit"];

/// A ready column, and the value in it that means an error.
#[derive(Clone, Copy)]
pub(super) struct Ready(pub(super) usize, bool);

pub(super) fn ready(table: &Table) -> Result<Option<Ready>> {
    let error = table.column(ERROR)?.map(|column| Ready(column, true));
    Ok(error.or(table.column(CORRECT)?.map(|column| Ready(column, false))))
}

/// A table's own `error` or `correct` column, or the column that `like` names read in that sense.
pub fn ready_outcomes(table: &Table, like: Option<usize>) -> Result<Vec<f64>> {
    let Ready(found, means_error) =
        ready(table)?.ok_or_else(|| no_outcome(table, "a prediction"))?;
    Ready(like.unwrap_or(found), means_error).outcomes(table)
}

impl Ready {
    pub(super) fn outcomes(self, table: &Table) -> Result<Vec<f64>> {
        let outcome = |row: Row| {
            let flag = text::flag(row.cell(self.0)).ok_or_else(|| {
                row.refuse(self.0, "0 or 1 (for a graded loss, give --loss COLUMN)")
            })?;
            Ok(f64::from(flag == self.1))
        };
        table.rows().map(outcome).collect()
    }

    pub(super) fn note(self, table: &Table) -> String {
        let name = &table.columns[self.0];
        format!("Scored by the column `{name}` alone; name the model's answers with --prediction.")
    }

    pub(super) fn contradiction(self, table: &Table, outcomes: &[f64]) -> Option<String> {
        let differing =
            self.outcomes(table).ok()?.iter().zip(outcomes).filter(|(a, b)| a != b).count();
        (differing > 0).then(|| {
            format!(
                "Its column `{}` contradicts label and prediction in {}, and is not used.",
                table.columns[self.0],
                count(differing, "row")
            )
        })
    }
}
