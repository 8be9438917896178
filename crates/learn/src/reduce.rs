//! Fewer dimensions, found without labels, in which neighbours and probes are cheap.

use faer::Mat;

use crate::Matrix;
use crate::scaler::Scaler;
use crate::vectors::dot;

/// Standardised rows in about their `dimensions` main directions, and each row's squared remainder.
pub fn reduce(features: Matrix, dimensions: usize) -> (Matrix, Vec<f32>) {
    let x = Scaler::standardising(&features).apply(features);
    let (rows, columns) = (x.row_count(), x.column_count());
    if rows.min(columns) <= dimensions {
        return (x, vec![0.0; rows]);
    }
    // One step of subspace iteration from evenly spaced rows, scaled to stay within floats.
    let start = Mat::from_fn(columns, dimensions, |column, pick| {
        x.row(pick * rows / dimensions)[column] / columns as f32
    });
    let basis = (x.view().transpose() * (x.view() * start)).qr().compute_thin_Q();
    let projected = x.view() * basis;
    let points =
        Matrix::from_rows(projected.row_iter().map(|row| row.iter().copied().collect::<Vec<_>>()));
    let remainders =
        x.rows().zip(points.rows()).map(|(x, p)| (dot(x, x) - dot(p, p)).max(0.0)).collect();
    (points, remainders)
}

/// For each of `rows`, its `count` nearest centred `points` in other groups, with squared distances.
pub fn neighbours(
    points: &Matrix,
    rows: &[usize],
    groups: &[usize],
    count: usize,
) -> Vec<Vec<(usize, f32)>> {
    let nearest = |(&row, distances): (&usize, &[f32])| {
        let mut best: Vec<(usize, f32)> = Vec::with_capacity(count + 1);
        for (other, &distance) in distances.iter().enumerate() {
            if (best.len() < count || distance < best[count - 1].1) && groups[other] != groups[row]
            {
                best.insert(
                    best.partition_point(|&(_, nearer)| nearer <= distance),
                    (other, distance),
                );
                best.truncate(count);
            }
        }
        best
    };
    rows.iter().zip(points.select(rows).squared_distances(points).rows()).map(nearest).collect()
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
        let ((whole, _), (reduced, remainders)) =
            (reduce(features.clone(), 40), reduce(features, 8));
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
        assert_eq!(neighbours(&points, &[0], &[0, 0, 1, 2, 3], 2), [[(3, 4.0), (2, 9.0)]]);
    }
}
