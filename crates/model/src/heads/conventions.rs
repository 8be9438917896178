//! What a head's numbers mean: the format of its boxes, and how its logits become scores.

use readings::{Candidate, Evidence, Guess, Topic};

use super::objects::{self, Proposal};
use super::{Activation, BoxFormat, Declared, DecodingConfig, Head, Layout, Outputs, name_of};

/// A box of a lower score may be anything, so it says nothing about the format.
const LEAST_TELLING_SCORE: f32 = 0.05;

impl Head {
    /// Returns the detections of some images that are sure enough to show a convention.
    fn telling(&self, samples: &[Outputs], activation: Activation) -> Vec<Proposal> {
        let arrays = samples.iter().filter_map(|sample| self.arrays(sample));
        let proposals = arrays.flat_map(|arrays| objects::proposals(self, activation, &arrays));
        proposals.filter(|proposal| proposal.score >= LEAST_TELLING_SCORE).collect()
    }

    /// Returns the class numbers that it gives for some images.
    pub fn labels(&self, samples: &[Outputs], activation: Activation) -> Vec<usize> {
        self.telling(samples, activation).iter().map(|proposal| proposal.class).collect()
    }

    pub fn guess_box_format(
        &self,
        samples: &[Outputs],
        activation: Activation,
        declared: &Declared,
        typed: &DecodingConfig,
    ) -> Guess<BoxFormat> {
        let boxes =
            Vec::from_iter(self.telling(samples, activation).iter().map(|sure| sure.numbers));
        let usual = self.layout.usual_box_format();
        // An exporter that states the layout, or names the boxes as a DETR's, also fixes their format.
        let is_fixed = declared.layouts.contains(&self.layout)
            || self.layout == Layout::Queries
                && self.has_output(samples, 0, &["pred_boxes", "dets"]);
        let shown = declared.box_format.or(is_fixed.then_some(usual));
        let stated = &typed.box_format;
        let candidate = |format: BoxFormat| {
            let BoxFormat { order, unit } = format;
            let has_unit = stated.contains(&unit) || format.has_unit_of(&boxes);
            let evidence = match format.admits(&boxes) {
                _ if stated.iter().any(|word| ![order, unit].contains(word)) => Evidence::RuledOut,
                _ if stated.contains(&order) && has_unit => Evidence::Stated,
                false => Evidence::RuledOut,
                true if shown == Some(format) => Evidence::Shown,
                true if order == usual.order => Evidence::Usual,
                true => Evidence::Possible,
            };
            Candidate { value: format, answer: format.in_words(), flag: format.flag(), evidence }
        };
        let others = BoxFormat::all().filter(|&format| format != usual).map(candidate);
        Guess::new(Topic::Values, "How does the model write a box?", candidate(usual), others)
    }

    /// Returns `None` for a head that gives scores and no logits. A model without class names must
    /// know the `present` classes of the data.
    pub fn guess_activation(
        &self,
        samples: &[Outputs],
        present: usize,
        declared: &Declared,
        typed: &DecodingConfig,
    ) -> Option<Guess<Activation>> {
        let width = self.width.filter(|_| self.layout == Layout::Queries)?;
        let is_rf_detr =
            self.has_output(samples, 0, &["dets"]) && self.has_output(samples, 1, &["labels"]);
        let shown = declared.activation.or(is_rf_detr.then_some(Activation::Sigmoid));
        // Most queries find nothing, which under a softmax is their last logit.
        let logits = samples.iter().filter_map(|sample| self.arrays(sample));
        let finds_nothing = |logits: &[f32]| {
            logits.last().is_some_and(|&last| last >= 0.0 && logits.iter().all(|&one| one <= last))
        };
        let empty: Vec<bool> = logits.flat_map(|all| all[1].rows().map(finds_nothing)).collect();
        let [sigmoid, softmax] = match 2 * empty.iter().filter(|&&is_empty| is_empty).count() {
            _ if width <= declared.classes.unwrap_or(present.max(1)) => {
                [Evidence::Usual, Evidence::RuledOut]
            }
            twice if twice >= empty.len() => [Evidence::Possible, Evidence::Usual],
            _ => [Evidence::Usual, Evidence::Possible],
        };
        let candidate = |activation, answer: &str, seen| Candidate {
            value: activation,
            answer: answer.into(),
            flag: format!("--activation {}", name_of(activation, &Activation::NAMED)),
            evidence: match Some(activation) {
                choice if choice == typed.activation => Evidence::Stated,
                choice if choice == shown => Evidence::Shown,
                _ => seen,
            },
        };
        Some(Guess::new(
            Topic::Values,
            "How do the model's logits become scores?",
            candidate(Activation::Sigmoid, "each logit has a sigmoid", sigmoid),
            [candidate(
                Activation::Softmax,
                "they share a softmax that ends with no object",
                softmax,
            )],
        ))
    }

    fn has_output(&self, samples: &[Outputs], role: usize, names: &[&str]) -> bool {
        names.contains(&&*samples[0].arrays[self.places[role]].name)
    }
}
