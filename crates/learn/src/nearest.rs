//! The nearest neighbour by Euclidean distance.

use crate::Matrix;

pub(crate) struct Nearest {
    pub(crate) training: Matrix,
    pub(crate) labels: Vec<usize>,
    pub(crate) classes: usize,
}

impl Nearest {
    /// Minus the distance to the nearest training row of each class.
    pub(crate) fn scores(&self, x: &Matrix) -> Matrix {
        Matrix::from_rows(x.squared_distances(&self.training).rows().map(|distances| {
            let mut nearest = vec![f32::INFINITY; self.classes];
            for (&distance, &label) in distances.iter().zip(&self.labels) {
                nearest[label] = nearest[label].min(distance);
            }
            nearest.iter().map(|distance| -distance.sqrt()).collect::<Vec<_>>()
        }))
    }
}
