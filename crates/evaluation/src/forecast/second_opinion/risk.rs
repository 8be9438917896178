//! The chance that an answer is wrong, from the second model's belief in it and the model's own.

use super::consultation::{Consultation, View};
use crate::forecast::confidences;
use crate::forecast::difference::Evidence;
use crate::input::{Evaluation, Field};

/// For the constant and the two logits: the coefficient before any test image, and its deviation.
const PRIOR: [[f64; 2]; 3] = [[0.0, 1.5], [0.8, 0.3], [0.3, 0.3]];
const SWEEPS: usize = 100;

/// A constant, the log-odds against the answer by the second model, and those by the model itself.
type Terms = [f64; 3];

/// The pictured rows of the field, each with its risk.
pub(in crate::forecast) fn risks(
    evaluation: &Evaluation,
    field: &Field,
) -> Option<Vec<(usize, f64)>> {
    let evidence = Evidence::new(evaluation, field);
    let consultation = Consultation::new(evaluation, &evidence).ok()?;
    let (Consultation { test, field, .. }, confidences) = (&consultation, confidences(evaluation));
    let against = |chance: f64, least: f64| (1.0 / chance.clamp(least, 1.0 - least) - 1.0).ln();
    let terms = |side: usize, view: &View| {
        let by_model = confidences.as_ref().map_or(0.0, |all| against(all[side][view.row], 1e-3));
        [1.0, against(view.belief, 1e-4), by_model]
    };
    let examples =
        test.views.iter().zip(test.design.weights()).filter(|&(_, &weight)| weight > 0.0);
    let examples = examples.map(|(view, _)| (terms(0, view), consultation.loss(view)));
    let model = RiskModel::fit(&Vec::from_iter(examples));
    Some(field.views.iter().map(|view| (view.row, model.risk(&terms(1, view)))).collect())
}

/// A logistic regression whose prior lets a test set with few errors fit it.
struct RiskModel([f64; 3]);

impl RiskModel {
    fn fit(examples: &[(Terms, f64)]) -> Self {
        let mut model = Self(PRIOR.map(|[mean, _]| mean));
        for (place, [mean, deviation]) in (0..SWEEPS).flat_map(|_| PRIOR.into_iter().enumerate()) {
            let mut curvature = deviation.powi(-2);
            let mut slope = (model.0[place] - mean) * curvature;
            for (terms, loss) in examples {
                let risk = model.risk(terms);
                slope += (risk - loss) * terms[place];
                curvature += risk * (1.0 - risk) * terms[place].powi(2);
            }
            model.0[place] -= (slope / curvature).clamp(-deviation / 3.0, deviation / 3.0);
        }
        model
    }

    fn risk(&self, terms: &Terms) -> f64 {
        let logit: f64 = self.0.iter().zip(terms).map(|(a, b)| a * b).sum();
        1.0 / (1.0 + (-logit).exp())
    }
}
