//! A competition's submission calls its predictions what the dataset calls its labels.

use words::count;

use super::columns::LABEL;
use super::predicted::SCORE;
use super::probabilities::lists_scores;
use super::ready::ready;
use super::{Columns, Probabilities};
use crate::table::{Submission, is_among};
use crate::{Error, Levels, Result, Table};

impl Columns {
    /// Marks a table whose true labels may have to come from a join.
    pub(super) fn mark_submission(&self, table: &mut Table) -> Result<()> {
        let is_label = |&column: &usize| self.is_label_name(&table.columns[column]);
        let labels: Vec<usize> = (0..table.columns.len()).filter(is_label).collect();
        let column = match labels[..] {
            [] if self.label.is_some() && self.has_outcome(table) => None,
            [] if self.label.is_some() => table.column(LABEL)?,
            [only] if self.is_prediction(&table.columns[only]) || !self.has_outcome(table) => {
                Some(only)
            }
            _ => return Ok(()),
        };
        table.submission = Some(Submission { column, own_columns: table.columns.len() });
        Ok(())
    }

    /// After the joins, decides whether the table's own column holds labels or predictions.
    pub(super) fn settle_submission(&self, table: &mut Table) -> Result<Option<String>> {
        let Some(Submission { column: Some(submitted), own_columns }) = table.submission.take()
        else {
            return Ok(None);
        };
        let mut joined = own_columns..table.columns.len();
        let Some(truth) = joined.rfind(|&other| self.is_label_name(&table.columns[other])) else {
            return Ok(None);
        };
        let (name, mut classes) = (table.columns[submitted].clone(), Levels::default());
        if self.is_prediction(&name) {
            table.columns[truth] = LABEL[1].into();
            return Ok(None);
        }
        let [ours, theirs] = [submitted, truth].map(|column| classes.codes(table.cells(column)));
        let known = || ours.iter().zip(&theirs).filter(|(_, label)| **label != Levels::MISSING);
        let differing = known().filter(|(a, b)| a != b && **a != Levels::MISSING).count();
        let has_outcome = self.has_outcome(table);
        // One score cannot choose among more than two classes, so it is the confidence in this one.
        let is_confidence = classes.names.len() > 2
            && matches!(Probabilities::find(table, &mut classes.clone()), Ok(None))
            && table.column(SCORE)?.is_some_and(|column| !lists_scores(table, column));
        if has_outcome || self.has_scores(table) && !is_confidence {
            // A score beside it may be the model's output, or its confidence in this class.
            if !has_outcome && self.label.is_none() && differing > 0 && known().any(|(a, b)| a == b)
            {
                let problem = format!(
                    "its column `{name}` differs from the joined labels in {}; say whether it is \
                     the --prediction or the --label",
                    count(differing, "row")
                );
                return Err(Error::new(&table.path, problem));
            }
            table.remove_column(truth);
            return Ok(None);
        }
        table.columns[submitted] = "prediction".into();
        let doubt = " The two are equal in every row, so make sure that it is no copy of them.";
        Ok(Some(format!(
            "Read its column `{name}` as the prediction, and joined the true labels.{}",
            if differing == 0 { doubt } else { "" }
        )))
    }

    /// For the table of a further model, whose labels are those of the first.
    pub fn read_as_submission(&self, table: &mut Table) -> Option<String> {
        let submitted = table.submission.take()?.column?;
        let name = table.columns[submitted].clone();
        (!self.is_prediction(&name) && !self.has_scores(table)).then(|| {
            table.columns[submitted] = "prediction".into();
            format!("Read the column `{name}` of {} as its prediction.", table.path.display())
        })
    }

    fn is_label_name(&self, name: &str) -> bool {
        self.label
            .as_ref()
            .map_or_else(|| is_among(name, LABEL), |stated| is_among(name, &[stated]))
    }

    fn is_prediction(&self, name: &str) -> bool {
        self.prediction.as_ref().is_some_and(|stated| is_among(name, &[stated]))
    }

    /// A column that cannot be read counts, so that its fault is reported when it is used.
    fn has_outcome(&self, table: &Table) -> bool {
        self.loss.is_some()
            || !matches!(ready(table), Ok(None))
            || !matches!(self.prediction_column(table), Ok(None))
    }

    fn has_scores(&self, table: &Table) -> bool {
        let mut classes = Levels::default();
        let is_label = |&column: &usize| self.is_label_name(&table.columns[column]);
        if let Some(label) = (0..table.columns.len()).find(is_label) {
            classes.codes(table.cells(label));
        }
        self.has_predictions(table).unwrap_or(true)
            || !matches!(Probabilities::find(table, &mut classes), Ok(None))
    }
}
