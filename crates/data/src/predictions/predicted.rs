//! A model's answer in each row: a class, the likeliest of several, or a score beyond a threshold.

use words::{count, list, percent};

use super::columns::only_prediction;
use super::probabilities::lists_scores;
use super::ready::ready;
use super::{Columns, Probabilities};
use crate::table::is_among;
use crate::{Error, Levels, Result, Table, is_missing, text};

#[rustfmt::skip]
pub(super) const PREDICTION: &[&str] = &[
    "prediction", "y_pred", "pred", "predicted", "predictions", "preds", "predicted_label",
    "pred_label", "label_pred", "predicted_class", "pred_class", "y_hat", "output", "top1",
];
#[rustfmt::skip]
pub(super) const SCORE: &[&str] = &[
    "similarity", "cosine", "cosine_similarity", "sim", "match_score", "distance", "dist",
    "score", "y_score", "probability", "prob", "proba", "y_prob", "y_proba", "pred_prob", "p", "p1",
    "logit",
];
/// How many of those compare two images.
const OF_PAIRS: usize = 7;
const CONFIDENCE: &[&str] = &[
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
    /// Empty where the table has no predictions.
    pub classes: Vec<u32>,
    pub probabilities: Option<Probabilities>,
    pub cut: Option<Cut>,
}

/// Turns a score into one of two classes.
#[derive(Clone, Copy)]
pub struct Cut {
    pub threshold: f64,
    pub is_pairs: bool,
    /// Less of it means the positive class.
    is_distance: bool,
    /// The negative and the positive class.
    classes: [u32; 2],
}

impl Cut {
    pub fn apply(self, table: &Table, column: usize) -> Result<Vec<u32>> {
        let class = |score: f64| {
            let passes =
                if self.is_distance { score <= self.threshold } else { score >= self.threshold };
            if score.is_nan() { Levels::MISSING } else { self.classes[usize::from(passes)] }
        };
        Ok(scores(table, column)?.into_iter().map(class).collect())
    }
}

/// Not a number where the cell is empty.
fn scores(table: &Table, column: usize) -> Result<Vec<f64>> {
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
    /// How sure the model is of each answer, if the table tells it for all.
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
    /// The column of classes, or else that of a single score.
    fn answer_column(
        &self,
        table: &Table,
        has_probabilities: bool,
    ) -> Result<Option<(usize, bool)>> {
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
        Ok(match named {
            Some(column) if table.cells(column).take(1000).any(is_fraction) => Some((column, true)),
            Some(_) if self.prediction.is_none() && score.is_some() && self.states_cut() => score,
            Some(column) => Some((column, self.prediction.is_some() && self.states_cut())),
            None if has_probabilities && !self.states_cut() => None,
            None => score,
        })
    }

    /// The column of predicted classes, unless the prediction is a score.
    pub(super) fn class_column(&self, table: &Table) -> Result<Option<usize>> {
        Ok(self.answer_column(table, true)?.filter(|column| !column.1).map(|column| column.0))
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
        is_pairs: bool,
        notes: &mut Vec<String>,
    ) -> Result<Predictions> {
        let mut probabilities = Probabilities::find(table, classes)?;
        let column = self.answer_column(table, probabilities.is_some())?;
        if column.is_none() && probabilities.is_none() && matches!(ready(table), Ok(None)) {
            probabilities = Probabilities::by_position(table, classes)?;
        }
        let cut = match column {
            Some((column, true)) => {
                Some(self.cut(table, column, classes, labels, is_pairs, notes)?)
            }
            _ if self.states_cut() => {
                let advice = "a threshold needs a column with one score; name it with --prediction";
                return Err(Error::new(&table.path, advice));
            }
            _ => None,
        };
        let source = match (column, &probabilities) {
            (Some((column, false)), _) if self.prediction.is_none() => Some(&table.columns[column])
                .filter(|name| !is_among(name, &PREDICTION[..1]))
                .map(|name| format!("the column `{name}`")),
            (None, Some(all)) => {
                Some(format!("the largest of {}", count(all.classes.len(), "class score")))
            }
            _ => None,
        };
        notes.extend(source.map(|source| format!("Read {source} as the prediction.")));
        let mut predictions = read(table, classes, column, probabilities, cut)?;
        if matches!(column, Some((_, false))) && predictions.scores_contradict(table) {
            predictions.probabilities = None;
            notes.push(
                "Its class scores mostly contradict the predictions, as if in another order, and \
                 are not used."
                    .into(),
            );
        }
        Ok(predictions)
    }

    /// The answers in a further table of the same model or its rival, whose labels are not looked at.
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
            .filter(|c| !c.1 || cut.is_some());
        read(table, classes, column, probabilities, cut)
    }

    fn cut(
        &self,
        table: &Table,
        column: usize,
        classes: &mut Levels,
        labels: &[u32],
        is_pairs: bool,
        notes: &mut Vec<String>,
    ) -> Result<Cut> {
        let name = &table.columns[column];
        let refuse =
            |advice: &str| Error::new(&table.path, format!("`{name}` is a score, {advice}"));
        if labels.iter().any(|&label| label > 1) {
            let known = list(&classes.names, 6);
            return Err(refuse(&format!(
                "which cannot choose among more than two classes ({known}); give the predicted \
                 class"
            )));
        }
        if labels.iter().all(|&label| label == 0) {
            classes.code(if classes.find("0").is_some() { "1" } else { "0" });
        }
        let positive = self.positive_class(table, classes, labels)?;
        let positive = positive
            .ok_or_else(|| refuse("so name the class that it stands for with --positive"))?;
        let is_pairs = is_pairs
            || self.false_match_rate.is_some()
            || is_among(name, &SCORE[..OF_PAIRS])
            || ["genuine", "impostor", "imposter", "same", "mated"]
                .iter()
                .any(|n| classes.find(n).is_some());
        let (is_distance, scores) = (name.to_lowercase().contains("dist"), scores(table, column)?);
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
            None if scores.iter().all(|score| !(*score < 0.0 || *score > 1.0)) => {
                (0.5, " (--threshold)".into())
            }
            None => return Err(refuse("and no probability; say where to cut it with --threshold")),
        };
        notes.push(format!(
            "Read `{name}` as predicting {} at {} or {}{why}.",
            classes.names[positive as usize],
            threshold as f32,
            if is_distance { "less" } else { "more" }
        ));
        Ok(Cut { threshold, is_pairs, is_distance, classes: [u32::from(positive == 0), positive] })
    }
}

fn read(
    table: &Table,
    classes: &mut Levels,
    column: Option<(usize, bool)>,
    probabilities: Option<Probabilities>,
    cut: Option<Cut>,
) -> Result<Predictions> {
    let classes = match (column, cut, &probabilities) {
        (Some((column, true)), Some(cut), _) => cut.apply(table, column)?,
        (Some((column, _)), ..) => classes.predicted(table.cells(column)),
        (None, _, Some(all)) => {
            table.rows().map(|row| all.likeliest(row)).collect::<Result<_>>()?
        }
        (None, _, None) => Vec::new(),
    };
    Ok(Predictions { classes, probabilities, cut })
}
