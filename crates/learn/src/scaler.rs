//! Centring and scaling, learnt from training rows alone.

use crate::Matrix;

#[derive(Clone)]
pub struct Scaler {
    pub means: Vec<f32>,
    pub factors: Vec<f32>,
}

impl Scaler {
    /// Moves each column's mean to zero, which leaves distances as they are.
    pub(crate) fn centring(training: &Matrix) -> Self {
        let mut sums = vec![0.0f64; training.column_count()];
        for row in training.rows() {
            sums.iter_mut().zip(row).for_each(|(sum, &value)| *sum += f64::from(value));
        }
        let means = sums.iter().map(|sum| (sum / training.row_count() as f64) as f32).collect();
        Self { means, factors: vec![1.0; sums.len()] }
    }

    /// Also gives each column that varies a variance of one.
    pub fn standardising(training: &Matrix) -> Self {
        let Self { means, .. } = Self::centring(training);
        let mut squares = vec![0.0f64; means.len()];
        for row in training.rows() {
            for ((square, value), mean) in squares.iter_mut().zip(row).zip(&means) {
                *square += f64::from(value - mean).powi(2);
            }
        }
        let factor = |square: &f64| {
            let deviation = (square / training.row_count() as f64).sqrt();
            if deviation > 1e-30 { deviation.recip() as f32 } else { 1.0 }
        };
        Self { means, factors: squares.iter().map(factor).collect() }
    }

    pub fn apply(&self, mut features: Matrix) -> Matrix {
        for row in features.rows_mut() {
            for ((value, mean), factor) in row.iter_mut().zip(&self.means).zip(&self.factors) {
                *value = (*value - mean) * factor;
            }
        }
        features
    }
}
