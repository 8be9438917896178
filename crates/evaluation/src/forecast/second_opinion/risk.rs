//! The chance that an answer is wrong, from the second model's belief in it and the model's own.

/// For the constant and the two logits: the coefficient before any test image, and its deviation.
const PRIOR: [[f64; 2]; 3] = [[0.0, 1.5], [0.8, 0.3], [0.3, 0.3]];
const SWEEPS: usize = 100;

pub(super) type Evidence = [f64; 3];

pub(super) fn evidence(belief: f32, confidence: Option<f64>) -> Evidence {
    let against = |chance: f64, least: f64| (1.0 / chance.clamp(least, 1.0 - least) - 1.0).ln();
    [1.0, against(belief.into(), 1e-4), confidence.map_or(0.0, |own| against(own, 1e-3))]
}

/// A logistic regression whose prior lets a test set with few errors fit it.
pub(super) struct RiskModel([f64; 3]);

impl RiskModel {
    pub(super) fn fit(examples: &[(Evidence, f64)]) -> Self {
        let mut model = Self(PRIOR.map(|own| own[0]));
        for (place, [mean, deviation]) in (0..SWEEPS).flat_map(|_| PRIOR.into_iter().enumerate()) {
            let mut curvature = deviation.powi(-2);
            let mut slope = (model.0[place] - mean) * curvature;
            for (evidence, loss) in examples {
                let risk = model.risk(evidence);
                slope += (risk - loss) * evidence[place];
                curvature += risk * (1.0 - risk) * evidence[place].powi(2);
            }
            model.0[place] -= (slope / curvature).clamp(-deviation / 3.0, deviation / 3.0);
        }
        model
    }

    pub(super) fn risk(&self, evidence: &Evidence) -> f64 {
        let logit: f64 = self.0.iter().zip(evidence).map(|(a, b)| a * b).sum();
        1.0 / (1.0 + (-logit).exp())
    }
}
