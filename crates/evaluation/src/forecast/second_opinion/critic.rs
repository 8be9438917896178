//! An upper end for the error by disagreement discrepancy (Rosenfeld and Garg 2023).
//!
//! A critic is a classifier that fits the test labels and avoids the model's answers in the field. If
//! it disagrees with those more often than with the labels, then it may be right and the model wrong,
//! whatever the second model says. That is the mark of a shortcut that has stopped working.

use std::collections::BTreeSet;

use learn::Answer;
use stats::survey::Design;
use stats::{Confidence, Estimate, median};

use super::consultation::Consultation;

/// The critic's features have faded if a smaller share of its scores in the field reaches their
/// median on the test set. On the benchmark's design half that share is mostly under 25% for photos
/// from another source, and over 30% for a shared shortcut in compressed files.
const FEWEST_SURE: f64 = 0.275;

/// Everything here runs over the pictured test rows and then the field's.
pub(super) struct Critic {
    answers: Vec<Answer>,
    /// The test labels, and then the model's answers.
    classes: Vec<usize>,
    /// The test set has the mix of the field's answers, since a critic errs more in some classes.
    test: Design,
    /// Answers that name no tested class have no weight.
    field: Design,
    class_count: f64,
}

impl Critic {
    pub(super) fn new(consultation: &Consultation) -> Self {
        let Consultation { images, test, field, .. } = consultation;
        let labels = Vec::from_iter(test.views.iter().map(|view| consultation.label(view) as u32));
        let said = Vec::from_iter(field.views.iter().map(|view| view.answer as u32));
        let classes = Vec::from_iter(labels.iter().chain(&said).map(|&class| class as usize));
        let levels = classes.iter().max().map_or(0, |last| last + 1);
        let (in_test, in_field) =
            (test.design.shares(&labels, levels), field.design.shares(&said, levels));
        let scaled = |design: &Design, codes: &[u32], factor: &dyn Fn(usize) -> f64| {
            let weight = |(weight, &code): (&f64, &u32)| {
                if in_test[code as usize] > 0.0 { weight * factor(code as usize) } else { 0.0 }
            };
            design.reweighted(design.weights().iter().zip(codes).map(weight).collect())
        };
        let weights = [test.design.weights(), field.design.weights()].concat();
        Self {
            answers: images.samples(&weights).critic(&classes),
            classes,
            test: scaled(&test.design, &labels, &|class| in_field[class] / in_test[class]),
            field: scaled(&field.design, &said, &|_| 1.0),
            class_count: BTreeSet::from_iter(labels).len() as f64,
        }
    }

    /// Whether the features that it goes by are mostly absent from the field, so that it guesses there.
    pub(super) fn has_faded(&self) -> bool {
        let (tested, seen) = self.answers.split_at(self.test.weights().len());
        let usual = median(tested.iter().map(|answer| answer.score.into())).unwrap_or(0.0);
        let is_sure = |row: usize| f64::from(f64::from(seen[row].score) >= usual);
        self.field.mean(self.field.rows(), is_sure).is_none_or(|share| share.value < FEWEST_SURE)
    }

    /// The highest error that the critic allows. It avoids the model's answers and does not oppose
    /// them, so it takes a model that is always wrong for one that guesses. The end allows for that.
    pub(super) fn upper_end(&self, confidence: Confidence) -> f64 {
        let of_guessing = 1.0 - self.class_count.recip();
        self.implied_error(confidence).map_or(1.0, |implied| (implied.high / of_guessing).min(1.0))
    }

    /// The model's error in the field, if the critic is as good there as on the test set and errs
    /// apart from the model. `None` unless the critic clearly beats chance on the test set.
    pub(super) fn implied_error(&self, confidence: Confidence) -> Option<Estimate> {
        let disagreement = |row: usize| f64::from(self.answers[row].class != self.classes[row]);
        // The disagreement grows by this much where a right answer of the model becomes a wrong one.
        let skill =
            |row: usize| 1.0 - disagreement(row) * self.class_count / (self.class_count - 1.0);
        let mean = |design: &Design, outcome: &dyn Fn(usize) -> f64| {
            Some(design.linearised(design.mean(design.rows(), outcome)?.value, outcome, confidence))
        };
        let mean_skill = mean(&self.test, &skill).filter(|skill| skill.low > 0.0)?.value;
        let in_field = mean(&self.field, &|row| disagreement(self.test.weights().len() + row))?;
        let error = (in_field.value - mean(&self.test, &disagreement)?.value) / mean_skill;
        let expected = mean(&self.test, &|row| disagreement(row) + error * skill(row))?;
        Some(in_field.minus(expected).map(|gap| error + gap / mean_skill))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A critic of two classes that disagrees on so many of 1,000 test images and 1,000 in the field.
    fn disagreeing(images: [usize; 2]) -> Critic {
        let answer =
            |row: usize| Answer { class: usize::from(row % 1000 < images[row / 1000]), score: 1.0 };
        Critic {
            answers: (0..2000).map(answer).collect(),
            classes: vec![0; 2000],
            test: Design::simple(1000),
            field: Design::simple(1000),
            class_count: 2.0,
        }
    }

    #[test]
    fn the_implied_error_is_rogan_and_gladens_prevalence() {
        // It is (0.35 - 0.2) / (1 - 2 x 0.2), and its variance by the delta method is
        // (0.35 x 0.65 + (1 - 2 x 0.25)² x 0.2 x 0.8) / 999 / 0.6². Student's quantile is 1.9623.
        let critic = disagreeing([200, 350]);
        let implied = critic.implied_error(Confidence(0.95)).unwrap();
        assert!((implied.value - 0.25).abs() < 1e-9 && (implied.high - 0.3035).abs() < 1e-4);
        assert!((critic.upper_end(Confidence(0.95)) - 0.607).abs() < 1e-3);
    }

    #[test]
    fn a_critic_that_guesses_on_the_test_set_implies_nothing() {
        assert!(disagreeing([490, 900]).implied_error(Confidence(0.95)).is_none());
    }
}
