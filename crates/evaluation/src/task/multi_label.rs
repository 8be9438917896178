//! A yes or no for each of several labels, often with a score.

use std::borrow::Cow;

use data::predictions::{Label, LabelOutput};
use stats::detection::Tally;
use stats::survey::ClassPart;
use words::list;

use super::{Answer, ClassScores, ConstantModel, Counts, Query, Task, Terms};
use crate::cases::{Merged, Unmergeable};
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

    /// Returns the task with a row for each of these `cases` of images.
    fn of_cases(&self, cases: &[Vec<usize>]) -> Self {
        let of_label = |Label { truths, output }: &Label| {
            // An image whose label is unknown may have it, so it counts before one that lacks it.
            let truth = |images: &Vec<usize>| {
                let all = images.iter().map(|&image| truths[image]);
                all.max_by_key(|truth| truth.map_or(1, |has| 2 * u8::from(has))).flatten()
            };
            let answer = |images: &Vec<usize>| {
                images.iter().filter_map(|&image| output.answers[image]).max()
            };
            let score = |images: &Vec<usize>| {
                images.iter().map(|&image| output.scores[image]).fold(f64::NAN, f64::max)
            };
            let scores = cases.iter().filter(|_| !output.scores.is_empty()).map(score).collect();
            let output = LabelOutput { answers: cases.iter().map(answer).collect(), scores };
            Label { truths: cases.iter().map(truth).collect(), output }
        };
        let task = Self::new(self.names.clone(), self.labels.iter().map(of_label).collect());
        Self { left_out: self.left_out.clone(), ..task }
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

    fn merged(&self, cases: &[Vec<usize>]) -> Result<Merged, Unmergeable> {
        let rule = "A case has a label, in truth and by the model, if any of its images has, and its score is their highest.";
        Ok(Merged { task: Box::new(self.of_cases(cases)), rule: rule.into() })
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_case_lacks_a_label_only_if_all_its_images_do() {
        let truths = vec![Some(true), None, Some(false), None, Some(false)];
        let scores = vec![0.2, 0.9, 0.1, 0.3, 0.4];
        let answers = scores.iter().map(|&score| Some(score > 0.5)).collect();
        let label = Label { truths, output: LabelOutput { answers, scores } };
        let task = MultiLabel::new(vec!["a".into()], vec![label]);
        let cases = task.of_cases(&[vec![0, 1], vec![2, 3], vec![4]]);
        assert_eq!(cases.labels[0].truths, [Some(true), None, Some(false)]);
        assert_eq!(cases.labels[0].output.scores, [0.9, 0.3, 0.4]);
        assert_eq!(cases.loss.losses, [0.0; 3]);
    }
}
