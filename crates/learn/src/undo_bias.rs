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
/// One fit takes about as long as each row's products with this many others.
const ROWS_REPAID_BY_A_FIT: usize = 200;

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

/// The rows that several fits share.
pub struct Examples {
    /// The rows hold their own constant feature.
    x: Matrix,
    sources: Vec<usize>,
    weights: Vec<f32>,
    /// The dot product of each two rows. With these, the descent keeps each row's score in the place
    /// of the weights, so that a row which does not move costs nothing.
    products: Option<Matrix>,
}

impl Examples {
    /// `sources` gives each row's dataset, and `weights` multiplies its cost. So many `fits` follow.
    pub fn new(x: Matrix, sources: Vec<usize>, weights: Vec<f32>, fits: usize) -> Self {
        let most_rows = (2 * x.column_count()).min(ROWS_REPAID_BY_A_FIT * fits);
        let products = (x.row_count() <= most_rows).then(|| x.dots(x.values()));
        Self { x, sources, weights, products }
    }

    fn score(&self, kept: &[f32], row: usize) -> f32 {
        if self.products.is_some() { kept[row] } else { dot(kept, self.x.row(row)) }
    }

    fn zeros(&self, width: usize) -> Weights {
        let datasets = self.sources.iter().max().map_or(0, |last| last + 1);
        Weights { shared: vec![0.0; width], biases: vec![vec![0.0; width]; datasets] }
    }
}

impl Weights {
    /// Adds a row to the shared weights, and its `share` to the bias vector of its dataset.
    fn add(&mut self, factor: f32, row: &[f32], source: usize, share: f32) {
        add_scaled(&mut self.shared, factor, row);
        if share > 0.0 {
            add_scaled(&mut self.biases[source], factor * share, row);
        }
    }
}

impl UndoBias {
    pub fn fit(self, examples: &Examples, is_positive: &[bool]) -> Weights {
        let Examples { x, sources, weights, products } = examples;
        let (rows, moves) = (x.row_count(), products.as_ref().unwrap_or(x));
        let mut kept = examples.zeros(moves.column_count());
        let sign = |row: usize| if is_positive[row] { 1.0 } else { -1.0 };
        // Each kind of row has a cost, and a share in its dataset's bias vector.
        let kinds = match self.lambda {
            Some(lambda) => vec![(self.cost * 2.0 / 3.0, 0.0), (self.cost / 3.0, lambda.recip())],
            None => vec![(self.cost, 0.0)],
        };
        let norms = Vec::from_iter((0..rows).map(|row| examples.score(moves.row(row), row)));
        let mut duals = vec![0.0f32; kinds.len() * rows];
        let (mut active, mut order): (Vec<usize>, _) =
            ((0..duals.len()).collect(), random(0, "undo-bias"));
        let mut whole_passes = 0;
        for _ in 0..20 * MOST_PASSES {
            let (is_whole, mut worst) = (active.len() == duals.len(), 0.0f32);
            active.shuffle(&mut order);
            active.retain(|&place| {
                let (row, (cost, share)) = (place % rows, kinds[place / rows]);
                let bias =
                    if share > 0.0 { examples.score(&kept.biases[sources[row]], row) } else { 0.0 };
                let slope = sign(row) * (examples.score(&kept.shared, row) + bias) - 1.0;
                let dual = (duals[place] - slope / (norms[row] * (1.0 + share)))
                    .clamp(0.0, cost * weights[row]);
                let step = dual - std::mem::replace(&mut duals[place], dual);
                if step != 0.0 {
                    worst = worst.max(slope.abs());
                    kept.add(sign(row) * step, moves.row(row), sources[row], share);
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
        let mut fitted = examples.zeros(x.column_count());
        for (place, &dual) in duals.iter().enumerate().filter(|(_, dual)| **dual > 0.0) {
            let (row, (_, share)) = (place % rows, kinds[place / rows]);
            fitted.add(sign(row) * dual, x.row(row), sources[row], share);
        }
        fitted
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
        let examples =
            Examples::new(Matrix::from_rows((0..400).map(row)), sources, vec![1.0; 400], 1);
        UndoBias { cost: 0.3, lambda }.fit(&examples, &is_positive)
    }

    #[test]
    fn the_products_of_rows_give_the_fit_that_the_rows_give() {
        let mut random = random(0, "test");
        let x = Matrix::new(60, 40, (0..2400).map(|_| random.random_range(-0.3..0.3)).collect());
        let is_positive = Vec::from_iter(x.rows().map(|row| row[0] + row[1] > 0.1));
        let [plain, by_products] = [0, 1].map(|fits| {
            let sources = (0..60).map(|row| row % 3).collect();
            let examples = Examples::new(x.clone(), sources, vec![1.0; 60], fits);
            assert_eq!(examples.products.is_some(), fits == 1);
            let fitted = UndoBias { cost: 1.0, lambda: Some(1.0) }.fit(&examples, &is_positive);
            [fitted.shared, fitted.biases.concat()].concat()
        });
        assert!(plain[0] > 1.0);
        assert!(plain.iter().zip(by_products).all(|(a, b)| (a - b).abs() < 1e-3));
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
        let examples =
            Examples::new(Matrix::new(2, 1, vec![1.0, -1.0]), vec![0, 0], vec![1.5, 0.5], 1);
        let fitted = UndoBias { cost: 0.03, lambda: Some(0.5) }.fit(&examples, &[true, false]);
        assert!(
            (fitted.shared[0] - 0.06).abs() < 1e-6 && (fitted.biases[0][0] - 0.04).abs() < 1e-6
        );
    }
}
