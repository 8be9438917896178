//! The numbers behind a classifier's answers: a score for each class, and a confidence.

use rayon::prelude::*;

use super::anomaly::is_anomaly_score;
use super::predicted::{CONFIDENCE, OF_PAIRS, SCORE, scores};
use super::probabilities::lists_scores;
use super::{Cut, Predictions, Probabilities};
use crate::table::is_among;
use crate::{Result, Table, column_key};

/// Rounded probabilities add up to 1 within this much.
const SUM_TOLERANCE: f64 = 0.02;
/// A score explains the predicted classes if it ranks them with at least this AUC.
const LEAST_AGREEMENT: f64 = 0.9;
/// So many rows are parsed at once, which bounds the memory beside the result.
const BATCH: usize = 2048;
const PREFIXES: [&str; 5] = ["p", "prob", "proba", "probability", "score"];

/// A number is NaN where the model gave none.
#[derive(Default)]
pub struct Scores {
    /// The classes that have scores, in the table's order.
    columns: Vec<ClassColumn>,
    /// The other of two classes, where only one has scores.
    complement: Option<u32>,
    pub are_probabilities: bool,
    /// The stated chance that each answer is right.
    pub confidences: Option<Vec<f64>>,
}

struct ClassColumn {
    class: u32,
    /// A higher one speaks for the class.
    scores: Vec<f64>,
}

impl Scores {
    /// Reads the scores behind a table's `predictions`, which choose among these `classes`.
    pub fn read(
        table: &Table,
        predictions: &Predictions,
        classes: &[String],
        notes: &mut Vec<String>,
    ) -> Result<Self> {
        let mut found = match (predictions.cut, &predictions.probabilities) {
            (Some(cut), _) => Self::of_cut(table, cut)?,
            (None, Some(all)) => Self::of_columns(table, all),
            (None, None) if predictions.classes.is_empty() => return Ok(Self::default()),
            (None, None) => Self::beside_answers(table, &predictions.classes, classes, notes)?,
        };
        if found.confidences.is_none() {
            let stated = table.column(CONFIDENCE)?.and_then(|column| scores(table, column).ok());
            let stated = stated.filter(|stated| are_fractions(stated) && found.columns.len() != 1);
            found.confidences = stated.or_else(|| found.chances_of(&predictions.classes));
        }
        Ok(found)
    }

    /// Takes each class's probability in each row, and the `answers` that were made from them.
    pub fn of_probabilities(of_classes: Vec<Vec<f64>>, answers: &[u32]) -> Self {
        let columns = (0..).zip(of_classes).map(|(class, scores)| ClassColumn { class, scores });
        let found = Self { columns: columns.collect(), are_probabilities: true, ..Self::default() };
        Self { confidences: found.chances_of(answers), ..found }
    }

    /// Returns each row's score for a class. One without a column is never thought likely.
    pub fn of_class(&self, class: usize) -> Option<Vec<f64>> {
        let first = self.columns.first()?;
        let of_first = |map: &dyn Fn(f64) -> f64| first.scores.iter().map(|&x| map(x)).collect();
        let certain = f64::from(self.are_probabilities);
        match self.columns.iter().find(|column| column.class as usize == class) {
            Some(column) => Some(column.scores.clone()),
            None if self.complement == Some(class as u32) => Some(of_first(&|x| certain - x)),
            None => (self.columns.len() > 1).then(|| of_first(&|score| 0.0 * score)),
        }
    }

    /// Returns a row for each group of rows. It is the one that speaks most for the `positive` class,
    /// or else their mean. That of several rows is no longer a probability that the model stated.
    pub fn pooled(&self, groups: &[Vec<usize>], positive: Option<u32>) -> Self {
        let of_positive = positive.and_then(|class| self.of_class(class as usize));
        let pool = |scores: &Vec<f64>| {
            let of_group = |rows: &Vec<usize>| {
                let rows = rows.iter().copied().filter(|&row| !scores[row].is_nan());
                match &of_positive {
                    Some(by) => rows
                        .max_by(|&a, &b| by[a].total_cmp(&by[b]))
                        .map_or(f64::NAN, |row| scores[row]),
                    None => rows.clone().map(|row| scores[row]).sum::<f64>() / rows.count() as f64,
                }
            };
            Vec::from_iter(groups.iter().map(of_group))
        };
        let column = |column: &ClassColumn| ClassColumn { scores: pool(&column.scores), ..*column };
        let are_single = groups.iter().all(|rows| rows.len() < 2);
        Self {
            columns: self.columns.par_iter().map(column).collect(),
            complement: self.complement,
            are_probabilities: self.are_probabilities && are_single,
            confidences: self.confidences.as_ref().filter(|_| are_single).map(pool),
        }
    }

    /// Returns for each row how many classes come before its label. Of equal scores the first counts.
    pub fn ranks(&self, labels: &[u32]) -> Option<Vec<usize>> {
        self.columns.get(1)?;
        let (places, of_labels) = (self.places(), self.scores_at(labels));
        let unranked = |score: &f64| if score.is_nan() { usize::MAX } else { 0 };
        let mut ranks = Vec::from_iter(of_labels.iter().map(unranked));
        for (place, column) in self.columns.iter().enumerate() {
            for (row, (&score, &of_label)) in column.scores.iter().zip(&of_labels).enumerate() {
                let is_earlier = || places[labels[row] as usize] > Some(place);
                ranks[row] += usize::from(score > of_label || score == of_label && is_earlier());
            }
        }
        Some(ranks)
    }

    /// Returns each class's place among the columns.
    fn places(&self) -> Vec<Option<usize>> {
        let count = self.columns.iter().map(|column| column.class as usize + 1).max();
        let mut places = vec![None; count.unwrap_or(0)];
        for (place, column) in self.columns.iter().enumerate().rev() {
            places[column.class as usize] = Some(place);
        }
        places
    }

    /// Returns each row's score for the class that is given for that row.
    fn scores_at(&self, classes: &[u32]) -> Vec<f64> {
        let places = self.places();
        let score = |(row, &class): (usize, &u32)| match places.get(class as usize) {
            Some(&Some(place)) => self.columns[place].scores[row],
            _ if self.complement == Some(class) => 1.0 - self.columns[0].scores[row],
            _ => f64::NAN,
        };
        classes.iter().enumerate().map(score).collect()
    }

    fn chances_of(&self, answers: &[u32]) -> Option<Vec<f64>> {
        (self.are_probabilities && !answers.is_empty()).then(|| self.scores_at(answers))
    }

    /// The scores speak for the second of the two `classes`.
    fn single(heading: &str, mut scores: Vec<f64>, classes: [u32; 2]) -> Self {
        if is_logit(heading) && !are_fractions(&scores) {
            scores.iter_mut().for_each(|score| *score = 1.0 / (1.0 + (-*score).exp()));
        }
        Self {
            are_probabilities: are_fractions(&scores),
            columns: vec![ClassColumn { class: classes[1], scores }],
            complement: Some(classes[0]),
            confidences: None,
        }
    }

    fn of_cut(table: &Table, cut: Cut) -> Result<Self> {
        let single =
            Self::single(&table.columns[cut.column], cut.oriented_scores(table)?, cut.classes);
        Ok(Self { are_probabilities: single.are_probabilities && cut.may_be_probability, ..single })
    }

    /// Logits become probabilities, as one class's logit says nothing without the others.
    fn of_columns(table: &Table, all: &Probabilities) -> Self {
        let empty = |&class: &u32| ClassColumn { class, scores: Vec::with_capacity(table.len()) };
        let mut columns = Vec::from_iter(all.classes.iter().map(empty));
        let parse = |row: usize| all.scores(table.row(row)).unwrap_or_default();
        let sample = (0..table.len()).step_by(table.len().div_ceil(BATCH).max(1));
        let sample = Vec::from_iter(sample.map(parse).filter(|row| !row.is_empty()));
        let scale = Scale::of(&sample, &table.columns[all.columns[0]]);
        for first in (0..table.len()).step_by(BATCH) {
            let batch = (first..table.len().min(first + BATCH)).into_par_iter();
            let rows: Vec<Vec<f64>> = batch.map(|row| scale.applied(parse(row))).collect();
            columns.par_iter_mut().enumerate().for_each(|(place, column)| {
                column.scores.extend(rows.iter().map(|row| *row.get(place).unwrap_or(&f64::NAN)));
            });
        }
        Self { columns, are_probabilities: scale != Scale::Other, ..Self::default() }
    }

    /// A single number beside the predicted classes is one class's score if it explains them, and
    /// may otherwise be the confidence in each. The labels have no say in this.
    fn beside_answers(
        table: &Table,
        answers: &[u32],
        classes: &[String],
        notes: &mut Vec<String>,
    ) -> Result<Self> {
        let of_class = |name: &String| PREFIXES.map(|prefix| format!("{prefix}_{name}"));
        let of_classes = Vec::from_iter(classes.iter().take(2).flat_map(of_class));
        let names = of_classes.iter().map(String::as_str).chain([SCORE, CONFIDENCE].concat());
        let column = table.column(&Vec::from_iter(names))?;
        let column = column.filter(|&column| !lists_scores(table, column));
        let Some((column, Ok(values))) = column.map(|column| (column, scores(table, column)))
        else {
            return Ok(Self::default());
        };
        let heading = &table.columns[column];
        let numbers = || values.iter().zip(answers).filter(|(value, _)| !value.is_nan());
        let is_two = classes.len() == 2;
        let ranked = Vec::from_iter(numbers().map(|(&value, &answer)| (value as f32, answer == 1)));
        let agreement = stats::auc(&ranked).filter(|_| is_two);
        let least = 1.0 / classes.len() as f64 - SUM_TOLERANCE;
        let may_be_confidence = is_among(heading, CONFIDENCE)
            || !is_among(heading, &SCORE[..OF_PAIRS]) && !is_anomaly_score(heading);
        let is_confidence = may_be_confidence
            && are_fractions(&values)
            && numbers().next().is_some()
            && numbers().all(|(&value, _)| value >= least);
        // A model is often surer of the commoner class, so only a clean split rules out a confidence.
        let needed = if is_confidence { 1.0 } else { LEAST_AGREEMENT };
        let is_clear = |auc: &f64| {
            auc.max(1.0 - auc) >= needed && !(is_confidence && is_among(heading, CONFIDENCE))
        };
        if let Some(agreement) = agreement.filter(is_clear) {
            let class = u32::from(agreement > 0.5);
            let name = &classes[class as usize];
            notes.push(format!("Read `{heading}` as the score of {name}."));
            let single = Self::single(heading, values, [1 - class, class]);
            let are_probabilities = single.are_probabilities && may_be_confidence;
            return Ok(Self { are_probabilities, ..single });
        } else if !is_confidence {
            notes.extend((!is_among(heading, CONFIDENCE)).then(|| {
                format!("Its column `{heading}` does not explain the predictions, and is not used.")
            }));
            return Ok(Self::default());
        }
        notes.extend(
            (!is_among(heading, CONFIDENCE))
                .then(|| format!("Read `{heading}` as the confidence in each answer.")),
        );
        let of_second = |(&sure, &answer): (&f64, &u32)| match answer {
            0 => 1.0 - sure,
            1 => sure,
            _ => f64::NAN,
        };
        let of_two = is_two
            .then(|| Self::single("", values.iter().zip(answers).map(of_second).collect(), [0, 1]));
        Ok(Self { confidences: Some(values), ..of_two.unwrap_or_default() })
    }
}

/// What the scores of all classes in a row are.
#[derive(Clone, Copy, PartialEq)]
enum Scale {
    Probabilities,
    Percent,
    Logits,
    /// They may be similarities or votes, which only rank.
    Other,
}

impl Scale {
    fn of(rows: &[Vec<f64>], heading: &str) -> Self {
        let add_up_to = |total: f64| {
            let fits = |row: &&Vec<f64>| {
                (row.iter().sum::<f64>() / total - 1.0).abs() < SUM_TOLERANCE
                    && row.iter().all(|&score| score >= 0.0)
            };
            10 * rows.iter().filter(fits).count() > 9 * rows.len()
        };
        let any = |test: fn(f64) -> bool| rows.iter().flatten().any(|&score| test(score));
        match () {
            () if add_up_to(1.0) => Self::Probabilities,
            () if add_up_to(100.0) => Self::Percent,
            () if is_logit(heading) || any(|x| x < 0.0) && any(|x| x.abs() > 1.0) => Self::Logits,
            () => Self::Other,
        }
    }

    fn applied(self, mut row: Vec<f64>) -> Vec<f64> {
        let total = match self {
            Self::Probabilities | Self::Other => return row,
            Self::Percent => 100.0,
            Self::Logits => {
                let largest = row.iter().copied().fold(f64::MIN, f64::max);
                row.iter_mut().for_each(|logit| *logit = (*logit - largest).exp());
                row.iter().sum()
            }
        };
        row.iter_mut().for_each(|score| *score /= total);
        row
    }
}

pub(super) fn is_logit(heading: &str) -> bool {
    column_key(heading).contains("logit")
}

pub(super) fn are_fractions(scores: &[f64]) -> bool {
    scores.iter().all(|score| score.is_nan() || (0.0..=1.0).contains(score))
}
