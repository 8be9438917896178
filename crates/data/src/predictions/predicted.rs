//! A model's answer in each row: a class, the likeliest of several, or a score beyond a threshold.

use rayon::prelude::*;
use words::{count, list, percent};

use super::anomaly::is_anomaly_score;
use super::columns::only_prediction;
use super::probabilities::lists_scores;
use super::ready::ready;
use super::scores::{are_fractions, is_logit};
use super::{Columns, Probabilities};
use crate::table::is_among;
use crate::{Error, Levels, Result, Table, class_key, is_missing, text};

#[rustfmt::skip]
pub(super) const PREDICTION: &[&str] = &[
    "prediction", "y_pred", "pred", "predicted", "predictions", "preds", "predicted_label",
    "pred_label", "label_pred", "predicted_class", "pred_class", "y_hat", "output", "top1",
];
#[rustfmt::skip]
pub(super) const SCORE: &[&str] = &[
    "similarity", "cosine", "cosine_similarity", "sim", "match_score", "distance", "dist",
    "score", "y_score", "probability", "prob", "proba", "y_prob", "y_proba", "pred_prob", "p", "p1",
    "logit", "pred_score", "anomaly_score",
];
/// So many of the first of those compare two images.
pub(super) const OF_PAIRS: usize = 7;
pub(super) const CONFIDENCE: &[&str] = &[
    "confidence",
    "conf",
    "p_max",
    "max_prob",
    "max_probability",
    "pred_confidence",
    "pred_conf",
    "predicted_confidence",
    "prediction_confidence",
];
const ROWS_COMPARED: usize = 1000;
const USUAL_FALSE_MATCH_RATE: f64 = 0.01;

#[derive(Default)]
pub struct Predictions {
    /// It is empty where the table has no predictions, or only scores without a threshold.
    pub classes: Vec<u32>,
    pub probabilities: Option<Probabilities>,
    pub cut: Option<Cut>,
}

/// Turns a score into one of two classes.
#[derive(Clone, Copy)]
pub struct Cut {
    /// It is not a number where the scores have none, and only rank the images.
    pub threshold: f64,
    /// The scores are of a kind that may be a probability, unlike a similarity or an anomaly score.
    pub(super) may_be_probability: bool,
    pub is_pairs: bool,
    /// A lower score means the positive class.
    pub is_distance: bool,
    /// The negative and the positive class.
    pub(super) classes: [u32; 2],
    /// The column of the table that it was made for.
    pub(super) column: usize,
}

/// The column that holds the model's answers.
#[derive(Clone, Copy)]
pub(super) struct AnswerColumn {
    pub(super) column: usize,
    /// It holds a single score, and no classes.
    pub(super) is_score: bool,
}

/// What the labels say about a single score.
#[derive(Clone, Copy)]
pub(super) struct ScoreKind {
    pub(super) is_pairs: bool,
    pub(super) is_anomaly: bool,
}

impl Cut {
    pub fn has_threshold(self) -> bool {
        !self.threshold.is_nan()
    }

    /// Turns a score into one that is higher for the positive class, and back.
    pub fn oriented(self, score: f64) -> f64 {
        if self.is_distance { -score } else { score }
    }

    pub(super) fn oriented_scores(self, table: &Table) -> Result<Vec<f64>> {
        Ok(scores(table, self.column)?.into_iter().map(|score| self.oriented(score)).collect())
    }

    /// Returns for each row the share of the other class's rows that it is ranked wrongly against.
    pub(super) fn misrankings(self, table: &Table, labels: &[u32]) -> Result<Vec<f64>> {
        let is_positive = Vec::from_iter(labels.iter().map(|&label| label == self.classes[1]));
        let ranking = stats::Ranking::new(&is_positive, &self.oriented_scores(table)?);
        ranking.misrankings(&vec![1.0; labels.len()]).ok_or_else(|| {
            let name = &table.columns[self.column];
            let advice = "and one class alone has no AUC; say where to cut it with --threshold";
            Error::new(&table.path, format!("`{name}` is a score, {advice}"))
        })
    }

    /// Returns the class of a score that must reach `least`. Both are oriented.
    pub fn class_of(self, score: f64, least: f64) -> u32 {
        if score.is_nan() { Levels::MISSING } else { self.classes[usize::from(score >= least)] }
    }

    /// Returns no classes where there is no threshold.
    fn apply(self, table: &Table) -> Result<Vec<u32>> {
        if !self.has_threshold() {
            return Ok(Vec::new());
        }
        let class = |score| self.class_of(self.oriented(score), self.oriented(self.threshold));
        Ok(scores(table, self.column)?.into_iter().map(class).collect())
    }
}

/// Returns a column's numbers, with NaN for an empty cell.
pub(super) fn scores(table: &Table, column: usize) -> Result<Vec<f64>> {
    let score = |row: crate::Row| match row.cell(column) {
        cell if is_missing(cell) => Ok(f64::NAN),
        cell => text::rate(cell).ok_or_else(|| row.refuse(column, "a number")),
    };
    table.rows().map(score).collect()
}

pub fn is_confidence(column: &str) -> bool {
    is_among(column, CONFIDENCE)
}

impl Predictions {
    /// Returns how sure the model is of each answer, if the table tells it for all.
    pub fn confidence(&self, table: &Table) -> Option<Vec<f64>> {
        match (table.column(CONFIDENCE).ok()?, &self.probabilities) {
            (Some(column), _) => table.numbers(column, "", |sure| (0.0..=1.0).contains(&sure)).ok(),
            (None, Some(all)) => {
                table.rows().map(|row| all.chances(row)?.into_iter().reduce(f64::max)).collect()
            }
            (None, None) => None,
        }
    }

    fn scores_contradict(&self, table: &Table) -> bool {
        let Some(all) = &self.probabilities else { return false };
        let rows = table.rows().step_by(table.len().div_ceil(ROWS_COMPARED).max(1));
        let pairs =
            rows.filter_map(|row| Some([all.likeliest(row).ok()?, self.classes[row.place]]));
        let pairs: Vec<[u32; 2]> = pairs.filter(|pair| !pair.contains(&Levels::MISSING)).collect();
        2 * pairs.iter().filter(|[a, b]| a != b).count() > pairs.len()
    }
}

impl Columns {
    /// Empties the answers that are this `label`, so that it is no class, and returns which were.
    pub fn take_abstentions(&self, table: &mut Table, label: &str) -> Result<Vec<bool>> {
        let Some(AnswerColumn { column, .. }) = self.answer_column(table, false)? else {
            let advice = "--abstain needs a column of predictions; name it with --prediction";
            return Err(Error::new(&table.path, advice));
        };
        let key = class_key(label);
        let abstains = Vec::from_iter(table.cells(column).map(|cell| class_key(cell) == key));
        let kept =
            |(cell, &abstains): (&str, &bool)| String::from(if abstains { "" } else { cell });
        table.replace_column(column, Vec::from_iter(table.cells(column).zip(&abstains).map(kept)));
        Ok(abstains)
    }

    /// Returns the column of classes, or else that of a single score.
    pub(super) fn answer_column(
        &self,
        table: &Table,
        has_probabilities: bool,
    ) -> Result<Option<AnswerColumn>> {
        let score = table
            .column(SCORE)?
            .filter(|&column| !lists_scores(table, column))
            .map(|column| (column, true));
        let is_bare = || {
            !has_probabilities
                && score.is_none()
                && !matches!(self.label_column(table), Ok(Some(_)))
        };
        let named =
            self.prediction_column(table)?.or_else(|| only_prediction(table).filter(|_| is_bare()));
        let is_fraction = |cell| text::rate(cell).is_some_and(|number| number.fract() != 0.0);
        // Grades may go in halves, if the user says that they are classes.
        let are_grades = || {
            let is_stated = self.task == Some(super::TaskKind::Classification);
            let label = self.label_column(table).ok().flatten().filter(|_| is_stated);
            label.is_some_and(|label| table.cells(label).any(is_fraction))
        };
        let found = match named {
            Some(column) if table.cells(column).take(1000).any(is_fraction) && !are_grades() => {
                Some((column, true))
            }
            Some(_) if self.prediction.is_none() && score.is_some() && self.states_cut() => score,
            Some(column) => Some((column, self.prediction.is_some() && self.states_cut())),
            None if has_probabilities && !self.states_cut() => None,
            None => score,
        };
        Ok(found.map(|(column, is_score)| AnswerColumn { column, is_score }))
    }

    /// Returns the column of predicted classes, unless the prediction is a score.
    pub(super) fn class_column(&self, table: &Table) -> Result<Option<usize>> {
        Ok(self
            .answer_column(table, true)?
            .filter(|found| !found.is_score)
            .map(|found| found.column))
    }

    pub fn has_predictions(&self, table: &Table) -> Result<bool> {
        Ok(self.answer_column(table, false)?.is_some()
            || Probabilities::find(table, &mut Levels::default())?.is_some())
    }

    fn states_cut(&self) -> bool {
        self.threshold.or(self.false_match_rate).is_some()
    }

    pub(super) fn predictions(
        &self,
        table: &Table,
        classes: &mut Levels,
        labels: &[u32],
        kind: ScoreKind,
        notes: &mut Vec<String>,
    ) -> Result<Predictions> {
        let mut probabilities = Probabilities::find(table, classes)?;
        let column = self.answer_column(table, probabilities.is_some())?;
        if column.is_none() && probabilities.is_none() && matches!(ready(table), Ok(None)) {
            probabilities = Probabilities::by_position(table, classes)?;
        }
        let cut = match column {
            Some(AnswerColumn { column, is_score: true }) => {
                Some(self.cut(table, column, classes, labels, kind, notes)?)
            }
            _ if self.states_cut() => {
                let advice = "a threshold needs a column with one score; name it with --prediction";
                return Err(Error::new(&table.path, advice));
            }
            _ => None,
        };
        let source = match (column, &probabilities) {
            (Some(AnswerColumn { column, is_score: false }), _) if self.prediction.is_none() => {
                Some(&table.columns[column])
                    .filter(|name| !is_among(name, &PREDICTION[..1]))
                    .map(|name| format!("the column `{name}`"))
            }
            (None, Some(all)) => {
                Some(format!("the largest of {}", count(all.classes.len(), "class score")))
            }
            _ => None,
        };
        notes.extend(source.map(|source| format!("Read {source} as the prediction.")));
        let mut predictions = read(table, classes, column, probabilities, cut)?;
        if column.is_some_and(|found| !found.is_score) && predictions.scores_contradict(table) {
            predictions.probabilities = None;
            notes.push(
                "Its class scores mostly contradict the predictions, as if in another order, and \
                 are not used."
                    .into(),
            );
        }
        Ok(predictions)
    }

    /// Returns the answers in a further table of the same model or its rival, whose labels are not looked at.
    pub fn further_predictions(
        &self,
        table: &Table,
        classes: &mut Levels,
        cut: Option<Cut>,
    ) -> Result<Predictions> {
        let has_column = |name: &String| matches!(table.column(&[name]), Ok(Some(_)));
        let columns =
            Self { prediction: self.prediction.clone().filter(has_column), ..self.clone() };
        let probabilities = Probabilities::find(table, classes)?;
        let column = columns
            .answer_column(table, probabilities.is_some())?
            .filter(|found| !found.is_score || cut.is_some());
        read(table, classes, column, probabilities, cut)
    }

    fn cut(
        &self,
        table: &Table,
        column: usize,
        classes: &mut Levels,
        labels: &[u32],
        kind: ScoreKind,
        notes: &mut Vec<String>,
    ) -> Result<Cut> {
        let name = &table.columns[column];
        let refuse =
            |advice: &str| Error::new(&table.path, format!("`{name}` is a score, {advice}"));
        if labels.iter().any(|&label| label > 1) {
            let known = list(&classes.names, 6);
            return Err(refuse(&format!(
                "which cannot choose among more than two classes ({known}); give the predicted \
                 class, or --task regression if both columns hold amounts"
            )));
        }
        if labels.iter().all(|&label| label == 0) {
            classes.code(if classes.find("0").is_some() { "1" } else { "0" });
        }
        let positive = self.positive_class(table, classes, labels)?;
        let positive = positive
            .ok_or_else(|| refuse("so name the class that it stands for with --positive"))?;
        // An anomaly score is often a distance from the normal images, so a higher one is a defect.
        let is_anomaly = kind.is_anomaly || is_anomaly_score(name);
        let is_pairs = kind.is_pairs
            || self.false_match_rate.is_some()
            || is_among(name, &SCORE[..OF_PAIRS]) && !is_anomaly
            || ["genuine", "impostor", "imposter", "same", "mated"]
                .iter()
                .any(|n| classes.find(n).is_some());
        let (heading, scores) = (name.to_lowercase(), scores(table, column)?);
        let is_distance = heading.contains("dist") && !is_anomaly;
        let has_scale = !is_anomaly || heading.contains("prob") || is_logit(name);
        let (threshold, why) = match self.threshold {
            Some(threshold) => (threshold, String::new()),
            None if is_pairs => {
                let rate = self.false_match_rate.unwrap_or(USUAL_FALSE_MATCH_RATE);
                let sign = if is_distance { -1.0 } else { 1.0 };
                let strangers =
                    scores.iter().zip(labels).filter(|(s, l)| **l != positive && !s.is_nan());
                let mut strangers: Vec<f64> = strangers.map(|(score, _)| sign * score).collect();
                strangers.sort_by(|a, b| b.total_cmp(a));
                let first_refused = strangers.get((rate * strangers.len() as f64) as usize);
                let first_refused =
                    first_refused.ok_or_else(|| refuse("but no pair differs; give --threshold"))?;
                let why = format!(
                    ", set on these pairs for {} false matches; fix it beforehand with --threshold",
                    percent(rate)
                );
                (sign * first_refused.next_up(), why)
            }
            None if has_scale && are_fractions(&scores) => (0.5, " (--threshold)".into()),
            None if is_logit(name) => (0.0, " (--threshold)".into()),
            None if self.may_only_rank => (f64::NAN, String::new()),
            None => return Err(refuse("and no probability; say where to cut it with --threshold")),
        };
        let (class, side) =
            (&classes.names[positive as usize], if is_distance { "less" } else { "more" });
        notes.push(match threshold.is_nan() {
            true => {
                format!("Read {side} of `{name}` as speaking for {class}, without a --threshold.")
            }
            false => format!(
                "Read `{name}` as predicting {class} at {} or {side}{why}.",
                threshold as f32
            ),
        });
        let may_be_probability = has_scale && !is_pairs && !is_distance;
        let classes = [u32::from(positive == 0), positive];
        Ok(Cut { threshold, may_be_probability, is_pairs, is_distance, classes, column })
    }
}

fn read(
    table: &Table,
    classes: &mut Levels,
    column: Option<AnswerColumn>,
    probabilities: Option<Probabilities>,
    cut: Option<Cut>,
) -> Result<Predictions> {
    let score = column.filter(|found| found.is_score);
    let cut = cut.zip(score).map(|(cut, score)| Cut { column: score.column, ..cut });
    let classes = match (column, cut, &probabilities) {
        (_, Some(cut), _) => cut.apply(table)?,
        (Some(found), ..) => classes.predicted(table.cells(found.column)),
        (None, _, Some(all)) => {
            let likeliest = |place: usize| all.likeliest(table.row(place));
            // The error is that of the first faulty row, whatever the threads.
            let answers = Vec::from_par_iter((0..table.len()).into_par_iter().map(likeliest));
            answers.into_iter().collect::<Result<_>>()?
        }
        (None, _, None) => Vec::new(),
    };
    Ok(Predictions { classes, probabilities, cut })
}
