//! Khosla and others' SVM: weights for the visual world, and a bias vector for each dataset.
//!
//! Each example is two rows of an ordinary SVM, one for `w` and one for `w + Δ`. Dual coordinate
//! descent (Hsieh and others 2008) solves that without storing the rows.

use rand::seq::SliceRandom;

use crate::vectors::{add_scaled, dot};
use crate::{Matrix, random};

const MOST_PASSES: usize = 200;
/// The tolerance is on the largest violation of a margin.
const TOLERANCE: f32 = 0.02;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct UndoBias {
    /// `C1 + C2`, of which `w` alone bears two thirds.
    pub cost: f32,
    /// The penalty on the bias vectors. Without one, they are left out: a pooled SVM.
    pub lambda: Option<f32>,
}

/// The weights for one class against the rest.
pub struct Weights {
    pub shared: Vec<f32>,
    pub biases: Vec<Vec<f32>>,
}

impl UndoBias {
    /// The rows hold their own constant feature. `sources` gives each one's dataset, and
    /// `weights` multiplies its cost.
    pub fn fit(
        self,
        x: &Matrix,
        is_positive: &[bool],
        sources: &[usize],
        weights: &[f32],
    ) -> Weights {
        let (rows, width) = (x.row_count(), x.column_count());
        let (mut shared, mut biases) = (
            vec![0.0; width],
            vec![vec![0.0; width]; sources.iter().max().map_or(0, |last| last + 1)],
        );
        // Each kind of row has a cost, and a share in its dataset's bias vector.
        let kinds = match self.lambda {
            Some(lambda) => vec![(self.cost * 2.0 / 3.0, 0.0), (self.cost / 3.0, lambda.recip())],
            None => vec![(self.cost, 0.0)],
        };
        let (norms, mut duals): (Vec<f32>, _) =
            (x.rows().map(|row| dot(row, row)).collect(), vec![0.0f32; kinds.len() * rows]);
        let (mut active, mut order): (Vec<usize>, _) =
            ((0..duals.len()).collect(), random(0, "undo-bias"));
        let mut whole_passes = 0;
        for _ in 0..20 * MOST_PASSES {
            let (is_whole, mut worst) = (active.len() == duals.len(), 0.0f32);
            active.shuffle(&mut order);
            active.retain(|&place| {
                let (row, (cost, share)) = (place % rows, kinds[place / rows]);
                let (features, bias, sign) = (
                    x.row(row),
                    &mut biases[sources[row]],
                    if is_positive[row] { 1.0 } else { -1.0 },
                );
                let slope = sign
                    * (dot(&shared, features)
                        + if share > 0.0 { dot(bias, features) } else { 0.0 })
                    - 1.0;
                let dual = (duals[place] - slope / (norms[row] * (1.0 + share)))
                    .clamp(0.0, cost * weights[row]);
                let step = dual - std::mem::replace(&mut duals[place], dual);
                if step != 0.0 {
                    worst = worst.max(slope.abs());
                    add_scaled(&mut shared, sign * step, features);
                    if share > 0.0 {
                        add_scaled(bias, sign * step * share, features);
                    }
                }
                // A row that rests at a bound is passed over until the others have settled.
                step != 0.0 || slope.abs() < 10.0 * TOLERANCE
            });
            whole_passes += usize::from(is_whole);
            match (worst < TOLERANCE, is_whole) {
                (true, true) => break,
                _ if whole_passes > MOST_PASSES => break,
                (true, false) => active = (0..duals.len()).collect(),
                (false, _) => {}
            }
        }
        Weights { shared, biases }
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;

    /// The first feature tells the class everywhere, and the second only in the first dataset.
    fn fitted(lambda: Option<f32>) -> Weights {
        let mut random = random(0, "test");
        let (is_positive, sources): (Vec<bool>, Vec<usize>) =
            (0..400).map(|row| (row % 2 == 0, row / 200)).unzip();
        let row = |row: usize| {
            let sign = if is_positive[row] { 0.5 } else { -0.5 };
            [
                sign + random.random_range(-1.0..1.0),
                sign * f32::from(sources[row] == 0) + random.random_range(-0.6..0.6),
                1.0,
            ]
        };
        UndoBias { cost: 0.3, lambda }.fit(
            &Matrix::from_rows((0..400).map(row)),
            &is_positive,
            &sources,
            &[1.0; 400],
        )
    }

    #[test]
    fn it_approaches_the_pooled_svm_as_lambda_grows() {
        let pooled = fitted(None).shared;
        let gaps = [0.1, 10.0, 1e4].map(|lambda| {
            fitted(Some(lambda)).shared.iter().zip(&pooled).map(|(a, b)| (a - b).abs()).sum::<f32>()
        });
        assert!(gaps[0] > gaps[1] && gaps[1] > gaps[2] && gaps[2] < 0.05, "{gaps:?}");
    }

    #[test]
    fn a_cue_of_one_dataset_goes_to_its_bias_vector() {
        let Weights { biases, .. } = fitted(Some(0.3));
        assert!(biases[0][1] > 0.3 && biases[1][1] < -0.3, "{biases:?}");
    }

    #[test]
    fn two_points_match_the_solution_by_hand() {
        // Both hinges stay active, and the weights add up to 2, so w = 2 (C1 + C2) x and Δ = 2 C2 x / λ.
        let fitted = UndoBias { cost: 0.03, lambda: Some(0.5) }.fit(
            &Matrix::new(2, 1, vec![1.0, -1.0]),
            &[true, false],
            &[0, 0],
            &[1.5, 0.5],
        );
        assert!(
            (fitted.shared[0] - 0.06).abs() < 1e-6 && (fitted.biases[0][0] - 0.04).abs() < 1e-6
        );
    }
}
