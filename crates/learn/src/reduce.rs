//! Fewer dimensions, found without labels, in which neighbours and probes are cheap.

use crate::Matrix;
use crate::matrix::product;
use crate::scaler::Scaler;
use crate::vectors::dot;

/// Standardises rows, and projects them onto about the main directions of those it was fitted on.
pub struct Reduction {
    scaler: Scaler,
    /// Without one, there are few enough dimensions already.
    basis: Option<Matrix>,
}

impl Reduction {
    /// Also gives these rows' points, and the squared length of what each lost.
    pub fn fit(features: Matrix, dimensions: usize) -> (Self, Matrix, Vec<f32>) {
        let scaler = Scaler::standardising(&features);
        let x = scaler.apply(features);
        let (rows, columns) = (x.row_count(), x.column_count());
        if rows.min(columns) <= dimensions {
            return (Self { scaler, basis: None }, x, vec![0.0; rows]);
        }
        // One step of subspace iteration from evenly spaced rows, scaled to stay within floats.
        let picks = Vec::from_iter((0..dimensions).map(|pick| pick * rows / dimensions));
        let start = transposed(x.select(&picks).view(), (columns as f32).recip());
        let stretched = product(x.view().transpose(), product(x.view(), start.view()).view());
        let basis = transposed(stretched.view().qr().compute_thin_Q().transpose(), 1.0);
        let points = product(x.view(), basis.view());
        let remainders =
            x.rows().zip(points.rows()).map(|(x, p)| (dot(x, x) - dot(p, p)).max(0.0)).collect();
        (Self { scaler, basis: Some(basis) }, points, remainders)
    }

    pub fn apply(&self, features: Matrix) -> Matrix {
        let x = self.scaler.apply(features);
        self.basis.as_ref().map(|basis| product(x.view(), basis.view())).unwrap_or(x)
    }
}

/// Copies the columns, times a `factor`, into rows. A product need not repack those.
fn transposed(matrix: faer::MatRef<f32>, factor: f32) -> Matrix {
    let columns = matrix.col_iter();
    Matrix::from_rows(columns.map(|column| Vec::from_iter(column.iter().map(|x| factor * x))))
}

/// For each of the `queries`, its `count` nearest centred `points` in other groups, with squared
/// distances. Each comes with its rows' groups.
pub fn neighbours(
    (queries, own_groups): (&Matrix, &[usize]),
    (points, groups): (&Matrix, &[usize]),
    count: usize,
) -> Vec<Vec<(usize, f32)>> {
    let nearest = |(&group, distances): (&usize, &[f32])| {
        let mut best: Vec<(usize, f32)> = Vec::with_capacity(count + 1);
        for (other, &distance) in distances.iter().enumerate() {
            if (best.len() < count || distance < best[count - 1].1) && groups[other] != group {
                best.insert(
                    best.partition_point(|&(_, nearer)| nearer <= distance),
                    (other, distance),
                );
                best.truncate(count);
            }
        }
        best
    };
    own_groups.iter().zip(queries.squared_distances(points).rows()).map(nearest).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_on_a_plane_keep_their_distances() {
        let row = |i: usize| {
            (0..40).map(|c| (i % 7 * (c % 3 + 1) + i % 5 * (c % 4)) as f32).collect::<Vec<_>>()
        };
        let features = Matrix::from_rows((0..60).map(row));
        let (_, whole, _) = Reduction::fit(features.clone(), 40);
        let (reduction, reduced, remainders) = Reduction::fit(features.clone(), 8);
        assert!(reduction.apply(features).rows().eq(reduced.rows()));
        let (before, after) =
            (whole.squared_distances(&whole), reduced.squared_distances(&reduced));
        assert_eq!(reduced.column_count(), 8);
        assert!(
            before.rows().flatten().zip(after.rows().flatten()).all(|(a, b)| (a - b).abs() < 0.01)
        );
        assert!(remainders.iter().all(|&remainder| remainder < 0.01));
    }

    #[test]
    fn neighbours_come_nearest_first_and_from_other_groups() {
        let points = Matrix::new(5, 1, vec![0.0, 0.5, 3.0, -2.0, 9.0]);
        assert_eq!(
            neighbours((&points.select(&[0]), &[0]), (&points, &[0, 0, 1, 2, 3]), 2),
            [[(3, 4.0), (2, 9.0)]]
        );
    }
}
