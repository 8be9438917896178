//! Ridge regression for a few hundred rows of many features.

use faer::linalg::solvers::DenseSolveCore;
use faer::{Mat, Side};

use crate::vectors::add_combination;
use crate::{Matrix, Scaler};

pub struct Ridge {
    scaler: Scaler,
    weights: Vec<f32>,
    intercept: f32,
}

impl Ridge {
    /// Fits on standardised features, with their number as the penalty. Also returns the prediction
    /// for each row from a fit without it. It fails if the features are not finite.
    pub fn fit(features: Matrix, targets: &[f32]) -> Option<(Self, Vec<f32>)> {
        let (rows, penalty) = (targets.len(), features.column_count() as f64);
        let scaler = Scaler::standardising(&features);
        let x = scaler.apply(features);
        let products = x.dots(x.values());
        let entry =
            |i: usize, j: usize| f64::from(products.row(i)[j]) + f64::from(i == j) * penalty;
        let inverse = Mat::from_fn(rows, rows, entry).llt(Side::Lower).ok()?.inverse();
        let intercept = targets.iter().sum::<f32>() / rows as f32;
        let dual = |i: usize| -> f64 {
            (0..rows).map(|j| inverse[(i, j)] * f64::from(targets[j] - intercept)).sum()
        };
        let duals = Vec::from_iter((0..rows).map(|i| dual(i) as f32));
        // The free intercept adds 1 / rows to each row's leverage.
        let left_out = (0..rows).map(|i| {
            targets[i] - duals[i] / (inverse[(i, i)] - (rows as f64 * penalty).recip()) as f32
        });
        let (left_out, mut weights) = (left_out.collect(), vec![0.0; x.column_count()]);
        add_combination(&mut weights, &duals, x.values());
        Some((Self { scaler, weights, intercept }, left_out))
    }

    pub fn predict(&self, features: Matrix) -> Vec<f32> {
        let products = self.scaler.apply(features).dots(&self.weights);
        products.rows().map(|row| row[0] + self.intercept).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The values are from scikit-learn's `Ridge(2)` and `LeaveOneOut`, after `StandardScaler`.
    #[test]
    fn it_matches_scikit_learn() {
        let features = Matrix::new(5, 2, vec![0.0, 1.0, 1.0, 3.0, 2.0, 2.0, 4.0, 0.0, 5.0, 4.0]);
        let (ridge, left_out) = Ridge::fit(features, &[1.0, 0.0, 2.0, 5.0, 3.0]).unwrap();
        let ours = left_out.into_iter().chain(ridge.predict(Matrix::new(1, 2, vec![3.0, 1.0])));
        let theirs = [1.5377, 1.4597, 1.958, 2.3357, 2.2091, 3.0321];
        assert!(ours.zip(theirs).all(|(ours, theirs)| (ours - theirs).abs() < 1e-3));
    }
}
