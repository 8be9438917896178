//! A predicted number beside the true one, such as an age or a count.

use data::predictions::Numbers;
use stats::survey::{AmountKind, Amounts, ClassPart};
use words::figure;

use super::{ConstantModel, Task, Terms};
use crate::cases::{Merged, Unmergeable};
use crate::metric::MeanLoss;

pub struct Regression {
    /// It is the absolute error.
    pub loss: MeanLoss,
    pub numbers: Numbers,
    /// The least that an error can be other than zero: 1 for counts, and else the least that was seen.
    pub unit: f64,
}

impl Regression {
    pub(crate) const LOSS: &str = "mean absolute error";

    pub fn new(numbers: Numbers, is_counting: bool) -> Self {
        let pairs = numbers.truths.iter().zip(&numbers.predictions);
        let sizes = pairs.map(|(truth, predicted)| (predicted - truth).abs());
        let are_whole = numbers.truths.iter().all(|truth| truth.fract() == 0.0);
        let least = sizes.clone().filter(|&size| size > 0.0).fold(f64::INFINITY, f64::min);
        let unit = if is_counting || are_whole { least.min(1.0) } else { least };
        // Losses must lie from 0 to 1, and dividing by a power of two changes no digit.
        let largest = sizes.fold(0.0, f64::max);
        let scale = if largest > 0.0 { (largest.log2().ceil() + 2.0).exp2() } else { 64.0 };
        Self::on_scale(numbers, unit, scale)
    }

    fn on_scale(numbers: Numbers, unit: f64, scale: f64) -> Self {
        let pairs = numbers.truths.iter().zip(&numbers.predictions);
        let loss = MeanLoss {
            name: Self::LOSS,
            losses: pairs.map(|(truth, predicted)| (predicted - truth).abs() / scale).collect(),
            ceiling: Some(scale),
            amounts: Some(Amounts { kind: AmountKind::Sizes, unit: unit / scale }),
        };
        Self { loss, numbers, unit }
    }

    /// Returns another model on the same images, whose loss is on the same scale.
    pub(crate) fn with_predictions(&self, predictions: Vec<f64>) -> Self {
        let Numbers { truths, headings, .. } = &self.numbers;
        let numbers = Numbers { truths: truths.clone(), predictions, headings: headings.clone() };
        Self::on_scale(numbers, self.unit, self.loss.ceiling.unwrap_or(1.0))
    }

    /// Returns the task with a row for each of these `cases` of images.
    fn of_cases(&self, cases: &[Vec<usize>]) -> Self {
        let means = |values: &[f64]| {
            let mean = |images: &Vec<usize>| {
                let given =
                    images.iter().map(|&image| values[image]).filter(|value| !value.is_nan());
                given.clone().sum::<f64>() / given.count() as f64
            };
            cases.iter().map(mean).collect()
        };
        let Numbers { truths, predictions, headings } = &self.numbers;
        let numbers = Numbers {
            truths: means(truths),
            predictions: means(predictions),
            headings: headings.clone(),
        };
        Self::on_scale(numbers, self.unit, self.loss.ceiling.unwrap_or(1.0))
    }

    /// Returns each predicted number less the true one.
    pub fn errors(&self) -> impl Iterator<Item = f64> {
        let pairs = self.numbers.truths.iter().zip(&self.numbers.predictions);
        pairs.map(|(truth, predicted)| predicted - truth)
    }
}

impl Task for Regression {
    fn terms(&self) -> Terms {
        Terms {
            format: "table",
            row: "test prediction",
            trials: "images",
            all_errors: None,
            fate_of_missing: "They are not scored, as their errors may have any size",
            usual_missing_share: 0.0,
            target_flag: "--require 'mae<=NUMBER'",
        }
    }

    fn loss(&self) -> &MeanLoss {
        &self.loss
    }

    fn class_names(&self) -> &[String] {
        &[]
    }

    fn class_parts(&self) -> Vec<ClassPart> {
        (0..self.loss.losses.len()).map(|row| ClassPart { row, class: 0, amount: 1.0 }).collect()
    }

    fn class_sizes(&self) -> Vec<usize> {
        Vec::new()
    }

    /// The median has the least absolute error of all constants, and the mean the least squared one.
    fn constant_models(&self, weights: &[f64]) -> Vec<ConstantModel> {
        let (truths, total) = (&self.numbers.truths, weights.iter().sum::<f64>());
        let mut rows = Vec::from_iter(0..truths.len());
        rows.sort_by(|&a, &b| truths[a].total_cmp(&truths[b]));
        let mut below = 0.0;
        let middle = rows.into_iter().find(|&row| {
            below += weights[row];
            2.0 * below >= total
        });
        let Some(middle) = middle.filter(|_| total > 0.0) else { return Vec::new() };
        let mean = truths.iter().zip(weights).map(|(truth, weight)| truth * weight / total).sum();
        let model = |(name, value): (&str, f64)| ConstantModel {
            answer: format!("the {name} ({})", figure(value)),
            task: Box::new(self.with_predictions(vec![value; truths.len()])),
        };
        [("median", truths[middle]), ("mean", mean)].map(model).into()
    }

    fn merged(&self, cases: &[Vec<usize>]) -> Result<Merged, Unmergeable> {
        let rule = "A case's true and predicted numbers are the means of its images'.";
        Ok(Merged { task: Box::new(self.of_cases(cases)), rule: rule.into() })
    }

    fn caption(&self, row: usize) -> String {
        let Numbers { truths, predictions, .. } = &self.numbers;
        format!("{}, taken for {}", figure(truths[row]), figure(predictions[row]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_errors_of_a_cases_images_may_cancel() {
        let (truths, predictions) = (vec![10.0, 10.0, 30.0], vec![8.0, 13.0, 34.0]);
        let task =
            Regression::new(Numbers { truths, predictions, headings: Default::default() }, false);
        let cases = task.of_cases(&[vec![0, 1], vec![2]]);
        assert_eq!(Vec::from_iter(cases.errors()), [0.5, 4.0]);
    }
}
