//! One front for the probes: scaling, the choice of cost, fitting and scoring.

use crate::kernel::KernelSvm;
use crate::linear::{Linear, Loss};
use crate::nearest::Nearest;
use crate::scaler::Scaler;
use crate::{Matrix, argmax, assign_parts, random};

/// Below this, a quarter of the rows is too few to tell two costs apart.
const FEWEST_ROWS_TO_TUNE: usize = 200;
/// Bounds the table of distances that `kernel` and `nearest` build while scoring.
const ROWS_SCORED_AT_ONCE: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Probe {
    Logistic,
    LinearSvm,
    KernelSvm,
    /// One nearest neighbour, on the features as given.
    Nearest,
}

enum Rule {
    /// Training held a single class.
    Constant,
    Linear(Linear),
    Kernel(KernelSvm),
    Nearest(Nearest),
}

pub struct Model {
    scaler: Scaler,
    rule: Rule,
    /// The labels seen in training, in the order that `rule` scores them.
    seen: Vec<usize>,
}

impl Probe {
    /// Fits at a given `cost`, scikit-learn's `C`.
    pub fn fit(self, features: Matrix, labels: &[usize], cost: f32) -> Model {
        let mut seen = labels.to_vec();
        seen.sort_unstable();
        seen.dedup();
        let labels: Vec<usize> = labels.iter().map(|l| seen.partition_point(|s| s < l)).collect();
        let scaler = match self {
            Self::Nearest => Scaler::centring(&features),
            _ => Scaler::standardising(&features),
        };
        let (training, classes) = (scaler.apply(features), seen.len());
        let linear = |loss| Rule::Linear(Linear::fit(&training, &labels, classes, loss, cost));
        let rule = match self {
            _ if classes < 2 => Rule::Constant,
            Self::Logistic => linear(Loss::Logistic),
            Self::LinearSvm => linear(Loss::SquaredHinge),
            Self::KernelSvm => Rule::Kernel(KernelSvm::fit(training, &labels, classes, cost)),
            Self::Nearest => Rule::Nearest(Nearest { training, labels, classes }),
        };
        Model { scaler, rule, seen }
    }

    /// Chooses the cost on a held-out quarter of these training rows, keeping `groups` whole.
    ///
    /// The cost stays at 1 unless another wins by more than one standard error.
    pub fn tune(self, features: &Matrix, labels: &[usize], groups: &[usize]) -> f32 {
        let rival = match self {
            _ if labels.len() < FEWEST_ROWS_TO_TUNE => return 1.0,
            Self::Logistic | Self::LinearSvm => 0.01,
            Self::KernelSvm => 10.0,
            Self::Nearest => return 1.0,
        };
        let parts = assign_parts(labels, groups, &[0.75, 0.25], &mut random(0, "tuning"));
        let (fitted, held): (Vec<usize>, Vec<usize>) =
            (0..labels.len()).partition(|&i| parts[i] == 0);
        if fitted.is_empty() || held.is_empty() {
            return 1.0;
        }
        let fitted_labels: Vec<usize> = fitted.iter().map(|&i| labels[i]).collect();
        let hits = |cost| {
            let model = self.fit(features.select(&fitted), &fitted_labels, cost);
            let predictions = model.predict(&features.select(&held));
            held.iter()
                .zip(predictions)
                .map(|(&i, p)| f32::from(labels[i] == p))
                .collect::<Vec<_>>()
        };
        let (of_rival, of_usual) = rayon::join(|| hits(rival), || hits(1.0));
        let gains: Vec<f32> = of_rival.iter().zip(of_usual).map(|(a, b)| a - b).collect();
        let standard_error = gains.iter().map(|gain| gain.abs()).sum::<f32>().sqrt();
        if gains.iter().sum::<f32>() > standard_error { rival } else { 1.0 }
    }
}

impl Model {
    /// One row of scores per example, indexed by label. A label unseen in training scores lowest.
    pub fn scores(&self, features: &Matrix, label_count: usize) -> Matrix {
        let rows: Vec<usize> = (0..features.row_count()).collect();
        let mut scores = Matrix::filled(rows.len(), label_count, f32::MIN);
        for batch in rows.chunks(ROWS_SCORED_AT_ONCE) {
            let x = self.scaler.apply(features.select(batch));
            let of_seen = match &self.rule {
                Rule::Constant => Matrix::filled(batch.len(), self.seen.len(), 0.0),
                Rule::Linear(rule) => rule.scores(&x),
                Rule::Kernel(rule) => rule.scores(&x),
                Rule::Nearest(rule) => rule.scores(&x),
            };
            for (&row, of_seen) in batch.iter().zip(of_seen.rows()) {
                for (&label, &score) in self.seen.iter().zip(of_seen) {
                    scores.row_mut(row)[label] = score;
                }
            }
        }
        scores
    }

    pub fn predict(&self, features: &Matrix) -> Vec<usize> {
        let label_count = self.seen.last().map_or(1, |last| last + 1);
        self.scores(features, label_count).rows().map(argmax).collect()
    }
}
