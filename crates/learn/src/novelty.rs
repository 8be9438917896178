//! How far rows lie from a reference set.

use faer::Side;
use faer::linalg::solvers::Solve;

use crate::Matrix;
use crate::vectors::{add_scaled, dot};

/// The share of the mean variance that is added in every direction, as there may be few rows.
const SHRINKAGE: f32 = 0.1;

/// Returns each row's squared distance from the nearest class, under one covariance (Lee and
/// others, 2018).
pub fn mahalanobis(reference: &Matrix, classes: &[usize], rows: &Matrix) -> Option<Vec<f32>> {
    let (mut residuals, mut means, width) =
        (reference.clone(), Vec::new(), reference.column_count());
    for class in classes.iter().collect::<std::collections::BTreeSet<_>>() {
        let (members, mut mean) = (
            (0..classes.len()).filter(|&row| classes[row] == *class).collect::<Vec<_>>(),
            vec![0.0; width],
        );
        members
            .iter()
            .for_each(|&row| add_scaled(&mut mean, 1.0 / members.len() as f32, reference.row(row)));
        members.iter().for_each(|&row| add_scaled(residuals.row_mut(row), -1.0, &mean));
        means.push(mean);
    }
    let mut scatter = residuals.view().transpose() * residuals.view();
    let floor =
        SHRINKAGE * (0..width).map(|axis| scatter[(axis, axis)]).sum::<f32>() / width as f32;
    (0..width).for_each(|axis| scatter[(axis, axis)] += floor);
    let (factor, means) = (scatter.llt(Side::Lower).ok()?, Matrix::from_rows(means));
    let [weighted_rows, weighted_means] = [rows, &means].map(|points| {
        let solved = factor.solve(points.view().transpose());
        Matrix::from_rows(
            solved.col_iter().map(|column| column.iter().copied().collect::<Vec<_>>()),
        )
    });
    let distance = |(row, weighted): (&[f32], &[f32])| {
        let to = means
            .rows()
            .zip(weighted_means.rows())
            .map(|(mean, weighted_mean)| dot(mean, weighted_mean) - 2.0 * dot(mean, weighted));
        classes.len() as f32 * (dot(row, weighted) + to.fold(f32::MAX, f32::min))
    };
    Some(rows.rows().zip(weighted_rows.rows()).map(distance).collect())
}

/// Returns each row's squared distance from its nearest neighbour, at unit lengths (Sun and others,
/// 2022).
pub fn nearest_distances(reference: &Matrix, rows: &Matrix) -> Vec<f32> {
    let [reference, rows] = [reference, rows].map(|points| {
        let unit = |row: &[f32]| {
            let length = dot(row, row).sqrt().max(f32::MIN_POSITIVE);
            row.iter().map(|value| value / length).collect::<Vec<_>>()
        };
        Matrix::from_rows(points.rows().map(unit))
    });
    rows.squared_distances(&reference)
        .rows()
        .map(|distances| distances.iter().copied().fold(f32::MAX, f32::min))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn distances_match_those_worked_out_by_hand() {
        // Variances of 2 and 0.5, each with 0.125 added.
        let reference = Matrix::from_rows([[2.0, 0.0], [-2.0, 0.0], [0.0, 1.0], [0.0, -1.0]]);
        let rows = Matrix::from_rows([[1.0, 0.0], [3.0, 4.0]]);
        let distances = mahalanobis(&reference, &[0; 4], &rows).unwrap();
        assert!(
            (distances[0] - 1.0 / 2.125).abs() < 1e-5
                && (distances[1] - 9.0 / 2.125 - 16.0 / 0.625).abs() < 1e-4
        );
        let distances = nearest_distances(&reference, &rows);
        assert!(distances[0] < 1e-6 && (distances[1] - 0.4).abs() < 1e-6);
    }
}
