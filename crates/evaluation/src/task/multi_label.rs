//! A yes or no for each of several labels, often with a score.

use std::borrow::Cow;

use data::predictions::{Label, LabelOutput};
use stats::detection::Tally;
use stats::survey::ClassPart;
use words::list;

use super::{Answer, ClassScores, ConstantModel, Counts, Query, Task, Terms};
use crate::metric::MeanLoss;

pub struct MultiLabel {
    /// An image is wrong if any of its known labels is.
    pub loss: MeanLoss,
    names: Vec<String>,
    labels: Vec<Label>,
    /// The labels that are not scored, in words.
    pub(crate) left_out: Vec<String>,
}

impl MultiLabel {
    pub fn new(names: Vec<String>, labels: Vec<Label>) -> Self {
        let losses = Label::errors(&labels);
        let loss = MeanLoss { name: "error", losses, ceiling: None, amounts: None };
        Self { loss, names, labels, left_out: Vec::new() }
    }

    /// Returns another model on the same images.
    pub(crate) fn with_outputs(&self, outputs: impl IntoIterator<Item = LabelOutput>) -> Self {
        let pairs = self.labels.iter().zip(outputs);
        let labels = pairs.map(|(label, output)| Label { truths: label.truths.clone(), output });
        Self::new(self.names.clone(), labels.collect())
    }

    /// Returns the rows in which the model has no answer for a known label.
    pub(crate) fn unanswered_rows(&self) -> usize {
        let lacks = |label: &Label, row: usize| {
            label.truths[row].is_some() && label.output.answers[row].is_none()
        };
        let rows = 0..self.loss.losses.len();
        rows.filter(|&row| self.labels.iter().any(|label| lacks(label, row))).count()
    }
}

impl Task for MultiLabel {
    fn terms(&self) -> Terms {
        Terms {
            format: "table",
            row: "test prediction",
            trials: "images",
            all_errors: None,
            fate_of_missing: "An empty score counts as an error, and an image without a row is not scored",
            usual_missing_share: 0.0,
            target_flag: "--require 'sensitivity[each]>=RATE'",
        }
    }

    fn loss(&self) -> &MeanLoss {
        &self.loss
    }

    fn class_names(&self) -> &[String] {
        &self.names
    }

    /// An image is shared among its labels. Those without any form a further class.
    fn class_parts(&self) -> Vec<ClassPart> {
        let parts = |row: usize| {
            let has = |&class: &usize| self.labels[class].truths[row] == Some(true);
            let mut classes = Vec::from_iter((0..self.labels.len()).filter(has));
            classes.extend(classes.is_empty().then_some(self.labels.len()));
            let amount = (classes.len() as f64).recip();
            classes.into_iter().map(move |class| ClassPart { row, class, amount })
        };
        (0..self.loss.losses.len()).flat_map(parts).collect()
    }

    fn class_sizes(&self) -> Vec<usize> {
        let size = |label: &Label| label.truths.iter().filter(|&&has| has == Some(true)).count();
        self.labels.iter().map(size).collect()
    }

    fn label_sizes(&self) -> Option<Vec<usize>> {
        Some(self.class_sizes())
    }

    fn known_rows(&self, class: usize) -> Option<Vec<bool>> {
        let truths = &self.labels.get(class)?.truths;
        truths.contains(&None).then(|| truths.iter().map(Option::is_some).collect())
    }

    fn tallies(&self, class: Option<usize>) -> Option<Cow<'_, [Tally]>> {
        let answers = self.answers(Query { class, ..Query::default() })?;
        Some(answers.into_iter().map(Answer::tally).collect())
    }

    fn answers(&self, query: Query) -> Option<Vec<Answer>> {
        let Label { truths, output } = self.labels.get(query.class?)?;
        let answer = |(&truth, &answer): (&Option<bool>, &Option<bool>)| Answer {
            has_class: truth == Some(true),
            names_class: truth.and(answer),
        };
        query.constant.is_none().then(|| truths.iter().zip(&output.answers).map(answer).collect())
    }

    fn scores(&self, class: Option<usize>) -> Option<ClassScores> {
        let Label { truths, output } = self.labels.get(class?)?;
        (!output.scores.is_empty()).then(|| ClassScores {
            has_class: truths.iter().map(|&truth| truth == Some(true)).collect(),
            scores: output.scores.clone(),
            are_probabilities: !output.scores.iter().any(|&score| score < 0.0 || score > 1.0),
        })
    }

    fn counts(&self, row: usize) -> Option<Counts> {
        Some(Counts { trials: 1.0, errors: self.loss.losses[row] })
    }

    fn constant_models(&self, _weights: &[f64]) -> Vec<ConstantModel> {
        let model = |(answer, says): (&str, bool)| {
            let answers = vec![Some(says); self.loss.losses.len()];
            let output = LabelOutput { answers, scores: Vec::new() };
            let task = Box::new(self.with_outputs(std::iter::repeat(output)));
            ConstantModel { answer: answer.into(), task }
        };
        [("no label", false), ("every label", true)].map(model).into()
    }

    fn caption(&self, row: usize) -> String {
        let part = |(word, truth): (&str, bool)| {
            let wrong = self.names.iter().zip(&self.labels);
            let wrong =
                wrong.filter(|(_, label)| label.is_wrong(row) && label.truths[row] == Some(truth));
            let names = list(wrong.map(|(name, _)| name), 3);
            (!names.is_empty()).then(|| format!("{word} {names}"))
        };
        Vec::from_iter([("missed", true), ("false", false)].into_iter().filter_map(part)).join("; ")
    }

    fn left_out(&self) -> &[String] {
        &self.left_out
    }
}
