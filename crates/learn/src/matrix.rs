//! A dense matrix with one example per row.

use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, MatRef, Par};
use rayon::prelude::*;

use crate::vectors::{add_combination, dot, thin_product};

const MOST_THIN_ROWS: usize = 12;
const FEWEST_THIN_COLUMNS: usize = 128;
/// A thread takes this many rows of a product at once.
const PART_ROWS: usize = 128;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Matrix {
    rows: usize,
    columns: usize,
    values: Vec<f32>,
}

impl Matrix {
    /// Wraps row-major `values`.
    pub fn new(rows: usize, columns: usize, values: Vec<f32>) -> Self {
        assert_eq!(values.len(), rows * columns);
        Self { rows, columns, values }
    }

    pub fn filled(rows: usize, columns: usize, value: f32) -> Self {
        Self::new(rows, columns, vec![value; rows * columns])
    }

    /// Stacks rows of equal length.
    pub fn from_rows<Row: AsRef<[f32]>>(rows: impl IntoIterator<Item = Row>) -> Self {
        let rows = rows.into_iter();
        let expected = rows.size_hint().0;
        let mut matrix = Self::default();
        for row in rows {
            if matrix.rows == 0 {
                matrix.columns = row.as_ref().len();
                matrix.values.reserve(expected * matrix.columns);
            }
            assert_eq!(row.as_ref().len(), matrix.columns);
            matrix.values.extend_from_slice(row.as_ref());
            matrix.rows += 1;
        }
        matrix
    }

    pub(crate) fn values_mut(&mut self) -> &mut [f32] {
        &mut self.values
    }

    pub fn row_count(&self) -> usize {
        self.rows
    }

    pub fn column_count(&self) -> usize {
        self.columns
    }

    pub fn row(&self, row: usize) -> &[f32] {
        &self.values[row * self.columns..][..self.columns]
    }

    pub fn row_mut(&mut self, row: usize) -> &mut [f32] {
        &mut self.values[row * self.columns..][..self.columns]
    }

    pub fn rows(&self) -> impl Iterator<Item = &[f32]> {
        self.values.chunks_exact(self.columns.max(1))
    }

    pub fn rows_mut(&mut self) -> impl Iterator<Item = &mut [f32]> {
        self.values.chunks_exact_mut(self.columns.max(1))
    }

    pub fn select(&self, rows: &[usize]) -> Self {
        Self::from_rows(rows.iter().map(|&row| self.row(row)))
    }

    pub(crate) fn values(&self) -> &[f32] {
        &self.values
    }

    pub(crate) fn view(&self) -> MatRef<'_, f32> {
        MatRef::from_row_major_slice(&self.values, self.rows, self.columns)
    }

    /// The dot product of each row with each row of the row-major `other`, which is as wide.
    pub fn dots(&self, other: &[f32]) -> Self {
        dots(&self.values, other, self.columns)
    }

    /// The squared Euclidean distance from each row to each row of `other`.
    ///
    /// Centre both first: far from the origin, the subtraction here loses precision.
    pub(crate) fn squared_distances(&self, other: &Self) -> Self {
        let other_norms: Vec<f32> = other.rows().map(|row| dot(row, row)).collect();
        let mut distances = self.dots(&other.values);
        for (row, out) in self.rows().zip(distances.rows_mut()) {
            let norm = dot(row, row);
            for (value, other_norm) in out.iter_mut().zip(&other_norms) {
                *value = (norm + other_norm - 2.0 * *value).max(0.0);
            }
        }
        distances
    }
}

fn is_thin(rows: usize, columns: usize) -> bool {
    rows <= MOST_THIN_ROWS && columns >= FEWEST_THIN_COLUMNS
}

/// The dot product of each row of `left` with each of `right`. Both are row-major.
pub(crate) fn dots(left: &[f32], right: &[f32], columns: usize) -> Matrix {
    let (rows, others) = (left.len() / columns, right.len() / columns);
    let mut dots = Matrix::filled(rows, others, 0.0);
    if is_thin(others, columns) {
        thin_product(left, right, columns, &mut dots.values);
    } else {
        let out = MatMut::from_row_major_slice_mut(&mut dots.values, rows, others);
        let left = MatRef::from_row_major_slice(left, rows, columns);
        let right = MatRef::from_row_major_slice(right, others, columns);
        matmul(out, Accum::Replace, left, right.transpose(), 1.0, Par::Seq);
    }
    dots
}

/// Adds to each row of `sums` all the `rows`, weighted by its column of `weights`.
pub(crate) fn add_weighted_rows(sums: &mut [f32], weights: &Matrix, rows: &[f32]) {
    let columns = rows.len() / weights.rows;
    if weights.columns == 1 {
        add_combination(sums, &weights.values, rows);
    } else {
        let out = MatMut::from_row_major_slice_mut(sums, weights.columns, columns);
        let rows = MatRef::from_row_major_slice(rows, weights.rows, columns);
        matmul(out, Accum::Add, weights.view().transpose(), rows, 1.0, Par::Seq);
    }
}

/// The matrix product, in parallel.
pub(crate) fn product(left: MatRef<f32>, right: MatRef<f32>) -> Matrix {
    let mut product = Matrix::filled(left.nrows(), right.ncols(), 0.0);
    let parts = product.values.par_chunks_mut(PART_ROWS * right.ncols());
    parts.enumerate().for_each(|(part, values)| {
        let rows = values.len() / right.ncols();
        let out = MatMut::from_row_major_slice_mut(values, rows, right.ncols());
        matmul(out, Accum::Replace, left.subrows(part * PART_ROWS, rows), right, 1.0, Par::Seq);
    });
    product
}

/// The position of the first largest value.
pub fn argmax(values: &[f32]) -> usize {
    (0..values.len()).fold(0, |best, i| if values[i] > values[best] { i } else { best })
}
