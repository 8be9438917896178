//! Which rows of a table of predictions are scored.

use std::collections::{BTreeSet, HashMap};

use readings::Reading;
use words::{count, list};

use super::absent::empty_absent_labels;
use super::{Columns, TaskKind};
use crate::clusters::hash;
use crate::table::{FILE, SPLIT};
use crate::{Clustering, Error, Result, Row, Skipped, Split, Table, is_missing, number_distinct};

/// What did not pair off as one prediction for one labelled image.
#[derive(Default)]
pub struct Counts {
    /// Rows without a label.
    pub unlabelled: usize,
    /// Predictions for images that the dataset lacks.
    pub unmatched: usize,
    /// Further predictions for one image.
    pub doubled: usize,
    /// Images without a prediction.
    pub missing: usize,
    /// Those of them that hold no object, so that a detector is right to be silent.
    pub rightly_silent: usize,
    /// Images with predictions in other splits than those that are scored.
    pub of_other_splits: usize,
    pub notes: Vec<String>,
    /// The questions that the predictions raised, with the answers that were taken.
    pub readings: Vec<Reading>,
    pub skipped: Vec<Skipped>,
    /// The rows that `unlabelled` counts.
    pub unlabelled_rows: Option<Table>,
    /// The rows without a predicted number, for which no error can stand in.
    pub unanswered_rows: Option<Table>,
}

impl Counts {
    /// Returns the images that lack a prediction and should have one.
    pub fn unanswered(&self) -> usize {
        self.missing - self.rightly_silent
    }
}

impl Table {
    /// The same number for rows that name one image, if a column names images.
    /// Videos may each count their frames from zero, so a name holds only within its cluster.
    pub fn image_numbers(&self, clustering: &Clustering) -> Result<Option<Vec<u32>>> {
        let within = clustering.of_table(self, None);
        let within: Vec<usize> =
            within.iter().map(|name| self.required(&[name])).collect::<Result<_>>()?;
        let Some(column) = self.column(&[FILE, &["image_id"]].concat())? else { return Ok(None) };
        Ok(Some(self.number_rows(|row| {
            let cluster = within.iter().fold(0, |before, &other| hash((before, row.cell(other))));
            (!is_missing(row.cell(column))).then(|| (row.cell(column), cluster))
        })))
    }

    pub fn split_column(&self) -> Result<Option<usize>> {
        self.column(SPLIT)
    }

    /// Those that it calls training data.
    pub fn training_rows(&self) -> Vec<usize> {
        let cells =
            self.column(SPLIT).ok().flatten().into_iter().flat_map(|column| self.cells(column));
        let mut known = HashMap::new();
        let is_training = |(row, name)| {
            known.entry(name).or_insert_with(|| Split::named(name) == Split::Train).then_some(row)
        };
        cells.enumerate().filter_map(is_training).collect()
    }

    /// Keeps the `wanted` split, or else leaves out training rows if there are others.
    pub fn keep_split(&mut self, wanted: Option<&str>) -> Result<Option<String>> {
        let Some(column) =
            wanted.map_or_else(|| self.column(SPLIT), |_| self.required(SPLIT).map(Some))?
        else {
            return Ok(None);
        };
        let present: BTreeSet<String> =
            self.cells(column).collect::<BTreeSet<_>>().into_iter().map(String::from).collect();
        let is_kept = |name: &&String| match wanted {
            Some(wanted) => Split::named(name) == Split::named(wanted),
            None => Split::named(name) != Split::Train,
        };
        let kept: BTreeSet<&str> = present.iter().filter(is_kept).map(String::as_str).collect();
        match wanted {
            Some(wanted) if kept.is_empty() => Err(Error::new(
                &self.path,
                format!("--split {wanted}: it has only {}", list(&present, 8)),
            )),
            None if kept.is_empty() => {
                Ok(Some("All of it is marked as training data, which a model has seen.".into()))
            }
            _ => {
                let others = self.retain(|row| kept.contains(row.cell(column)));
                Ok((others > 0).then(|| format!("Scored only {} (--split).", list(kept, 4))))
            }
        }
    }
}

impl Counts {
    /// Removes the rows that fail the test, names each under `skipped`, and returns them.
    pub fn keep(
        &mut self,
        table: &mut Table,
        reason: &str,
        test: impl Fn(Row) -> bool,
    ) -> Option<Table> {
        let removed = table.split_off(test)?;
        self.skip(&removed, reason);
        Some(removed)
    }

    /// Removes the rows that have no truth to be scored against.
    pub fn keep_labelled(&mut self, table: &mut Table, reason: &str, test: impl Fn(Row) -> bool) {
        self.unlabelled_rows = self.keep(table, reason, test);
        self.unlabelled = self.unlabelled_rows.as_ref().map_or(0, Table::len);
    }

    /// Names each row of the table under `skipped`.
    pub fn skip(&mut self, table: &Table, reason: &str) {
        let key = table.key_column().ok();
        let skipped = |row: Row| {
            let name = key.map(|key| row.cell(key)).filter(|name| !name.is_empty());
            Skipped {
                path: name.map_or_else(|| format!("line {}", row.line), String::from),
                reason: reason.into(),
            }
        };
        self.skipped.extend(table.rows().map(skipped));
    }
}

/// Leaves out rows without a label, and rows that repeat an earlier one for the same image.
pub fn keep_scored_rows(table: &mut Table, columns: &Columns, counts: &mut Counts) -> Result<()> {
    counts.notes.append(&mut table.notes);
    counts.notes.extend(columns.settle_submission(table)?);
    let deciding = match &columns.labels {
        Some(layout) => layout.keep_labelled_rows(table, counts)?,
        None if columns.task.is_some_and(TaskKind::has_numbers) => {
            columns.keep_numbered_rows(table, counts)?
        }
        None => keep_classified_rows(table, columns, counts)?,
    };
    keep_first_rows(table, deciding, columns, counts)
}

/// Leaves out the rows without a class, and returns the column that decides which those are.
fn keep_classified_rows(
    table: &mut Table,
    columns: &Columns,
    counts: &mut Counts,
) -> Result<usize> {
    if let Some(label) = columns.label_column(table)?.filter(|_| columns.loss.is_none()) {
        counts.readings.extend(super::blank::settle(table, label, columns)?);
        counts.notes.append(&mut table.notes);
        counts.notes.extend(empty_absent_labels(table, label, columns)?);
    }
    let deciding = columns.deciding_column(table)?;
    let is_label = columns.label_column(table)? == Some(deciding) && columns.loss.is_none();
    let is_filled = |cell: &str| !["", "?"].contains(&cell) && (is_label || !is_missing(cell));
    let reason = format!("nothing under `{}`", table.columns[deciding]);
    counts.keep_labelled(table, &reason, |row| is_filled(row.cell(deciding)));
    Ok(deciding)
}

/// Leaves out the rows that repeat an earlier one. The `deciding` column holds their truth.
fn keep_first_rows(
    table: &mut Table,
    deciding: usize,
    columns: &Columns,
    counts: &mut Counts,
) -> Result<()> {
    let Some(images) = table.image_numbers(&columns.cluster)? else { return Ok(()) };
    counts.doubled = images.len() - images.iter().max().map_or(0, |last| *last as usize + 1);
    if counts.doubled > 0 {
        refuse_several_epochs(table)?;

        // The unnamed column is the index that pandas writes.
        let named = table.other_columns(&[]);
        let whole = |row: Row<'_>| {
            Some((
                images[row.place],
                named.iter().map(|&c| row.cell(c).to_owned()).collect::<Vec<_>>(),
            ))
        };
        let (numbers, mut next) = (number_distinct(table.rows().map(whole)), 0);
        let is_first: Vec<bool> =
            numbers.iter().map(|&n| (n == next).then(|| next += 1).is_some()).collect();
        // Where a name often comes with several labels, its rows are objects or other images, and no repeats.
        let labelled = number_distinct(images.iter().zip(table.cells(deciding)).map(Some));
        let further_labels = labelled.iter().max().map_or(0, |last| *last as usize + 1)
            + counts.doubled
            - images.len();
        let are_objects = further_labels >= 10 && 10 * further_labels > counts.doubled;
        let repeats =
            counts.keep(table, "repeats an earlier row", |row| are_objects || is_first[row.place]);
        let repeats = repeats.map_or(0, |rows| rows.len());
        counts.notes.extend((counts.doubled > repeats).then(|| {
            format!(
                "Scored {} for an image that already has another; an image's rows count as one \
                 trial.",
                count(counts.doubled - repeats, "row")
            )
        }));
    }
    Ok(())
}

/// A training log holds a model for each epoch, and their mean is the score of none.
fn refuse_several_epochs(table: &Table) -> Result<()> {
    let epochs = table.column(&["epoch", "checkpoint"]).ok().flatten();
    match epochs.filter(|&column| table.cells(column).collect::<BTreeSet<_>>().len() > 1) {
        Some(column) => {
            let name = &table.columns[column];
            let problem = format!(
                "has rows for the same images under several values of `{name}`; keep those of one"
            );
            Err(Error::new(&table.path, problem))
        }
        None => Ok(()),
    }
}
