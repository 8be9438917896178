//! The Gaussian-kernel SVM: one machine per pair of classes, as in scikit-learn's `SVC`.

use crate::Matrix;
use crate::vectors::dot;

/// LIBSVM's default, on the largest violation of the optimality conditions.
const TOLERANCE: f32 = 1e-3;
const MOST_STEPS_PER_ROW: usize = 200;

pub(crate) struct KernelSvm {
    training: Matrix,
    gamma: f32,
    classes: usize,
    machines: Vec<Machine>,
}

/// Positive for the `first` class and negative for the `second`.
struct Machine {
    first: usize,
    second: usize,
    /// Training rows and their signed weights.
    support: Vec<(usize, f32)>,
    intercept: f32,
}

impl KernelSvm {
    /// `training` is centred, so that its mean square is its variance.
    pub(crate) fn fit(training: Matrix, labels: &[usize], classes: usize, cost: f32) -> Self {
        let squares: f64 = training.rows().map(|row| f64::from(dot(row, row))).sum();
        let gamma = if squares > 0.0 { (labels.len() as f64 / squares) as f32 } else { 1.0 };
        let kernel = gaussian(&training, &training, gamma);
        let mut members = vec![Vec::new(); classes];
        labels.iter().enumerate().for_each(|(row, &label)| members[label].push(row));
        let pairs = (0..classes).flat_map(|first| (first + 1..classes).map(move |c| (first, c)));
        let machines = pairs.map(|pair| Machine::fit(&kernel, &members, pair, cost)).collect();
        Self { training, gamma, classes, machines }
    }

    /// Votes, with ties broken by the summed margins.
    pub(crate) fn scores(&self, x: &Matrix) -> Matrix {
        Matrix::from_rows(gaussian(x, &self.training, self.gamma).rows().map(|similarity| {
            let (mut votes, mut margins) = (vec![0.0; self.classes], vec![0.0f32; self.classes]);
            for Machine { first, second, support, intercept } in &self.machines {
                let margin =
                    support.iter().map(|&(row, w)| w * similarity[row]).sum::<f32>() + intercept;
                votes[if margin > 0.0 { *first } else { *second }] += 1.0;
                margins[*first] += margin;
                margins[*second] -= margin;
            }
            for (vote, margin) in votes.iter_mut().zip(margins) {
                *vote += margin / (3.0 * (margin.abs() + 1.0));
            }
            votes
        }))
    }
}

impl Machine {
    /// Sequential minimal optimisation, choosing pairs by second-order gain (Fan et al. 2005).
    fn fit(kernel: &Matrix, members: &[Vec<usize>], pair: (usize, usize), cost: f32) -> Self {
        let (first, second) = pair;
        let rows = [&members[first][..], &members[second][..]].concat();
        let is_first = |i: usize| i < members[first].len();
        let range = |i: usize| if is_first(i) { (0.0, cost) } else { (-cost, 0.0) };
        let mut weights = vec![0.0f32; rows.len()];
        let mut residuals: Vec<f32> =
            (0..rows.len()).map(|i| if is_first(i) { 1.0 } else { -1.0 }).collect();
        let mut intercept = 0.0;
        for _ in 0..MOST_STEPS_PER_ROW * rows.len() {
            let can_rise = (0..rows.len()).filter(|&i| weights[i] < range(i).1);
            let Some(up) = can_rise.max_by(|&a, &b| residuals[a].total_cmp(&residuals[b])) else {
                break;
            };
            let up_kernel = kernel.row(rows[up]);
            let curvature = |i: usize| (2.0 - 2.0 * up_kernel[rows[i]]).max(1e-6);
            let (mut down, mut best_gain, mut lowest) = (up, 0.0, f32::INFINITY);
            for i in (0..rows.len()).filter(|&i| weights[i] > range(i).0) {
                lowest = lowest.min(residuals[i]);
                let gain = (residuals[up] - residuals[i]).max(0.0).powi(2) / curvature(i);
                if gain > best_gain {
                    (down, best_gain) = (i, gain);
                }
            }
            intercept = (residuals[up] + lowest) / 2.0;
            if residuals[up] - lowest < TOLERANCE {
                break;
            }
            let (rise, fall) = (range(up).1 - weights[up], weights[down] - range(down).0);
            let step = ((residuals[up] - residuals[down]) / curvature(down)).min(rise).min(fall);
            // A weight that reaches its bound is set to it, or rounding would leave it free.
            weights[up] = if step == rise { range(up).1 } else { weights[up] + step };
            weights[down] = if step == fall { range(down).0 } else { weights[down] - step };
            let down_kernel = kernel.row(rows[down]);
            for (residual, &row) in residuals.iter_mut().zip(&rows) {
                *residual -= step * (up_kernel[row] - down_kernel[row]);
            }
        }
        let support = rows.into_iter().zip(weights).filter(|&(_, w)| w != 0.0).collect();
        Self { first, second, support, intercept }
    }
}

fn gaussian(a: &Matrix, b: &Matrix, gamma: f32) -> Matrix {
    let mut kernel = a.squared_distances(b);
    kernel.rows_mut().flatten().for_each(|value| *value = (-gamma * *value).exp());
    kernel
}
