//! What a table says a model answered, and whether it was right.

mod absent;
mod anomaly;
mod blank;
mod columns;
mod label_outputs;
mod label_sets;
mod labels;
mod numbering;
mod numbers;
mod predicted;
mod probabilities;
mod ranked;
mod ready;
mod rows;
mod scores;
mod submission;
mod task;
mod twins;

use std::path::Path;

use readings::{Evidence, Numbering, Reading};
use words::list;

pub use blank::BlankLabel;
pub use label_outputs::LabelOutput;
pub use labels::{Label, LabelLayout};
pub use numbers::Numbers;
pub use predicted::{Cut, Predictions, is_confidence};
pub use probabilities::Probabilities;
pub use ready::ready_outcomes;
pub use rows::{Counts, keep_scored_rows};
pub use scores::Scores;
pub use task::TaskKind;

use anomaly::Anomaly;
use columns::{LABEL, OF_ATTRIBUTES_TOO, SAME};
use numbering::{Answers, Renumbering, has_names};
use predicted::ScoreKind;
use ready::{CORRECT, ERROR, ready};

use crate::cells::LabelLists;
use crate::table::{FILE, SPLIT, Side, is_among, side};
use crate::{Clustering, Error, KEY, Levels, Result, Table, is_missing};

/// The label of an image that fits none of the classes, so that any answer is wrong.
pub const NO_CLASS: &str = "(no class)";

const BATCHES: &str = "Read each list as the answer for one image, which is right only if all of it \
                       is. If a row holds a batch, write a row for each image.";

/// What the user said of the columns. The rest goes by their usual names.
#[derive(Clone, Default)]
pub struct Columns {
    pub label: Option<String>,
    pub prediction: Option<String>,
    pub loss: Option<String>,
    pub positive: Option<String>,
    pub cluster: Clustering,
    pub threshold: Option<f64>,
    pub false_match_rate: Option<f64>,
    pub numbering: Option<Numbering>,
    pub blank_label: Option<BlankLabel>,
    /// It is what the user stated until [`Self::settle_task`] has looked at the table.
    pub task: Option<TaskKind>,
    /// It is present once the task is known to be multi-label.
    pub labels: Option<LabelLayout>,
    /// With a target, any open reading that changes the score may change the verdict.
    pub has_target: bool,
    /// A score without a threshold is then judged by its ranking alone, and is not refused.
    pub may_only_rank: bool,
}

pub struct ScoredPredictions {
    /// Empty where the table has only a ready outcome.
    pub labels: Vec<u32>,
    /// Each label as it is written, where `labels` has several kinds of defect as one class.
    pub defects: Vec<u32>,
    pub predictions: Predictions,
    /// 1 for an error, or the loss. For scores that only rank, it is the share of wrong pairs.
    pub outcomes: Vec<f64>,
    /// The class whose presence is the question, where there is one.
    pub positive: Option<u32>,
    pub notes: Vec<String>,
    pub reading: Option<Reading>,
}

impl Columns {
    /// `further` names other columns that the header may have.
    pub fn read_table(&self, path: &Path, further: &[&str]) -> Result<Table> {
        let stated = [&self.label, &self.prediction, &self.loss].into_iter().flatten();
        let of_classes: Vec<&str> = stated
            .map(String::as_str)
            .chain([LABEL, SAME, predicted::PREDICTION].concat())
            .collect();
        let expected = [&of_classes, predicted::SCORE, ERROR, CORRECT, FILE, KEY, SPLIT, further];
        let read = |expected: &[&str]| Table::read_with_classes(path, expected, &of_classes);
        let with_header = || {
            read(&expected.concat())
                .or_else(|error| label_outputs::read_wide(path, read).ok_or(error))
        };
        let mut table = ranked::read(path).unwrap_or_else(with_header)?.with_rows()?;
        if self.prediction.is_none() && self.loss.is_none() {
            ranked::keep_first_rank(&mut table)?;
        }
        self.mark_submission(&mut table)?;
        Ok(table)
    }

    fn is_stated(&self, name: &str) -> bool {
        [&self.prediction, &self.loss].into_iter().flatten().any(|stated| is_among(name, &[stated]))
    }

    /// Removes all that tells whether an answer is right, so that nothing can read it. `label` is
    /// the name that the test set has for it.
    pub fn remove_truth(&self, table: &mut Table, label: Option<&str>) {
        let stated = [label, self.label.as_deref(), self.loss.as_deref()].into_iter().flatten();
        let usual = [&LABEL[..LABEL.len() - OF_ATTRIBUTES_TOO], ERROR, CORRECT].concat();
        let of_labels = self.labels.iter().flat_map(|layout| &layout.truth_columns);
        let names: Vec<&str> = stated.chain(usual).chain(of_labels.map(String::as_str)).collect();
        for column in (0..table.columns.len()).rev() {
            let is_prediction = |name: &String| is_among(&table.columns[column], &[name]);
            let name = &table.columns[column];
            let is_truth = side(name) == Some((Side::Truth, String::new()))
                && !["class", "category"].iter().any(|word| name.to_lowercase().starts_with(word));
            if (is_among(name, &names) || is_truth)
                && !self.prediction.as_ref().is_some_and(is_prediction)
            {
                table.remove_column(column);
            }
        }
    }

    /// The column that a row must fill to be scored.
    pub fn deciding_column(&self, table: &Table) -> Result<usize> {
        if let Some(name) = &self.loss {
            return table.required(&[name]);
        }
        let is_filled = |&column: &usize| !table.cells(column).all(is_missing);
        let (label, ready) = (self.label_column(table)?, ready(table)?.map(|ready| ready.0));
        label.filter(is_filled).or(ready.filter(is_filled)).ok_or_else(|| match label {
            Some(label) => {
                let name = &table.columns[label];
                Error::new(&table.path, format!("its column `{name}` is empty; fill it in"))
            }
            None => no_outcome(table, "a label"),
        })
    }

    /// Returns each row's loss, whatever the task is.
    pub fn losses(&self, table: &Table, classes: &mut Levels) -> Result<Vec<f64>> {
        if let Some(layout) = &self.labels {
            return Ok(Label::errors(&layout.read(table, self)?));
        } else if !self.task.is_some_and(TaskKind::has_numbers) {
            return Ok(self.score(table, classes)?.outcomes);
        }
        let Numbers { truths, predictions, .. } = self.numbers(table)?;
        Ok(truths.iter().zip(predictions).map(|(truth, said)| (said - truth).abs()).collect())
    }

    pub fn score(&self, table: &Table, classes: &mut Levels) -> Result<ScoredPredictions> {
        // Beside a loss, rows without a label are still there.
        let is_absent = |cell: &str| cell.is_empty() || self.loss.is_some() && is_missing(cell);
        let label = self.label_column(table)?.filter(|&c| !table.cells(c).any(is_absent));
        let (mut labels, mut predictions, mut notes, mut reading) =
            (Vec::new(), Predictions::default(), Vec::new(), None);
        let (mut defects, mut positive) = (Vec::new(), None);
        if let Some(label) = label {
            let prediction = self.class_column(table)?;
            if classes.lists.is_none() {
                let cells =
                    prediction.into_iter().chain([label]).flat_map(|column| table.cells(column));
                let lists = LabelLists::of("", cells);
                notes.extend(lists.note.clone());
                let may_be_batches =
                    (lists.are_sequences || lists.are_one_hot) && table.key_column().is_err();
                notes.extend(may_be_batches.then(|| BATCHES.into()));
                classes.lists = Some(lists);
            }
            let anomaly = self.anomaly(table, classes);
            (labels, defects) = match &anomaly {
                Some(anomaly) => anomaly.labels(table, label, classes),
                None => (table.cells(label).map(|cell| classes.class(cell)).collect(), defects),
            };
            notes.extend(anomaly.as_ref().and_then(Anomaly::note));
            let guessed = anomaly.as_ref().filter(|_| self.positive.is_none());
            positive = guessed.map(|anomaly| anomaly.defect.clone());
            if self.loss.is_none() {
                if prediction == Some(label) {
                    let advice = "--label and --prediction name one column; leave out --label";
                    return Err(Error::new(&table.path, advice));
                }
                if prediction.is_none() {
                    self.refuse_second_label(table, label)?;
                }
                let kind = ScoreKind {
                    is_pairs: is_among(&table.columns[label], SAME),
                    is_anomaly: anomaly.is_some(),
                };
                (predictions, reading) = self
                    .with_positive(&positive)
                    .numbered_predictions(table, label, &labels, kind, classes, &mut notes)?;
                reading = guessed.and_then(Anomaly::reading).or(reading);
            }
        }
        let only_ranks = predictions.cut.filter(|cut| !cut.has_threshold());
        let outcomes = match (only_ranks, &self.loss, ready(table)?) {
            (Some(cut), ..) => cut.misrankings(table, &labels)?,
            (_, Some(name), _) => {
                table
                    .numbers(table.required(&[name])?, "a loss of 0 or more", |loss| loss >= 0.0)?
            }
            (_, None, Some(ready)) if predictions.classes.is_empty() => {
                notes.extend(label.map(|_| ready.note(table)));
                ready.outcomes(table)?
            }
            (_, None, None) if predictions.classes.is_empty() => {
                return Err(no_outcome(table, "a prediction"));
            }
            (_, None, ready) => {
                let outcomes = errors(&labels, &predictions.classes);
                notes.extend(ready.and_then(|ready| ready.contradiction(table, &outcomes)));
                outcomes
            }
        };
        if let Some(name) = label
            .map(|c| &table.columns[c])
            .filter(|n| self.label.is_none() && !is_among(n, &LABEL[..1]))
        {
            notes.insert(0, format!("Read the column `{name}` as the label."));
        }
        let positive = self.with_positive(&positive).positive_class(table, classes, &labels)?;
        Ok(ScoredPredictions { labels, defects, predictions, outcomes, positive, notes, reading })
    }

    fn with_positive(&self, guessed: &Option<String>) -> Self {
        Self { positive: self.positive.clone().or(guessed.clone()), ..self.clone() }
    }

    /// Reads the predictions as they are written, and again if they turn out to be numbered otherwise.
    fn numbered_predictions(
        &self,
        table: &Table,
        label: usize,
        labels: &[u32],
        kind: ScoreKind,
        classes: &mut Levels,
        notes: &mut Vec<String>,
    ) -> Result<(Predictions, Option<Reading>)> {
        let column = self.class_column(table)?;
        let stated = twins::stated_translation(table, label, column, classes);
        let is_named = column.is_some_and(|column| has_names(table, column))
            || stated.as_ref().is_some_and(|stated| stated.names_predictions);
        let (mut as_written, mut notes_as_written) = (classes.clone(), Vec::new());
        if let Some(stated) = stated {
            as_written.translation = stated.translation;
            notes_as_written.extend(stated.note);
        }
        let predictions =
            self.predictions(table, &mut as_written, labels, kind, &mut notes_as_written)?;

        // A column `correct` that agrees shows that the user reads the table this way too.
        let is_confirmed = self.numbering.is_none()
            && ready(table)?.and_then(|ready| ready.outcomes(table).ok())
                == Some(errors(labels, &predictions.classes));
        let Renumbering { translation, reading, notes: of_numbering } =
            match is_confirmed || predictions.classes.is_empty() {
                true => Renumbering::default(),
                false => {
                    let evidence = if is_named { Evidence::Shown } else { Evidence::Usual };
                    let answers = Answers::new(table, column, &predictions, &as_written, evidence);
                    self.renumbering(table, (label, labels), &answers, &as_written)?
                }
            };
        let predictions = match translation {
            Some(translation) => {
                classes.translation = translation;
                self.predictions(table, classes, labels, kind, notes)?
            }
            None => {
                *classes = as_written;
                notes.append(&mut notes_as_written);
                predictions
            }
        };
        notes.extend(of_numbering);
        let of_columns =
            predictions.probabilities.as_ref().and_then(|scores| scores.reading.clone());
        Ok((predictions, reading.or(of_columns)))
    }

    /// Of two classes it is the one with a name like `1` or `yes`.
    fn positive_class(
        &self,
        table: &Table,
        classes: &Levels,
        labels: &[u32],
    ) -> Result<Option<u32>> {
        const USUAL: [&str; 8] =
            ["1", "yes", "positive", "pos", "genuine", "same", "match", "mated"];
        let Some(name) = &self.positive else {
            let find =
                |name: &str| classes.find(name).or_else(|| classes.find(&classes.translated(name)));
            let is_binary = labels.iter().all(|&label| label < 2);
            return Ok(USUAL.iter().find_map(|name| find(name)).filter(|_| is_binary));
        };
        classes.find(name).map(Some).ok_or_else(|| {
            let known = list(&classes.names, 12);
            Error::new(&table.path, format!("--positive {name}: no such class; it has {known}"))
        })
    }
}

fn errors(labels: &[u32], predictions: &[u32]) -> Vec<f64> {
    labels.iter().zip(predictions).map(|(label, predicted)| f64::from(label != predicted)).collect()
}

fn no_outcome(table: &Table, lacking: &str) -> Error {
    let problem = format!(
        "has no column with {lacking}, only {}; name them with --label and --prediction (one \
         class's score also needs --positive), or give an `error` or `correct` column of 0 and 1, \
         or --loss COLUMN",
        list(&table.columns, 12)
    );
    Error::new(&table.path, problem)
}
