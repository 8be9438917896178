//! A dense matrix with one example per row.

use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, MatRef, Par};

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

    pub(crate) fn view(&self) -> MatRef<'_, f32> {
        MatRef::from_row_major_slice(&self.values, self.rows, self.columns)
    }

    /// The dot product of each row with each row of `other`.
    pub(crate) fn dots(&self, other: MatRef<'_, f32>) -> Self {
        let mut dots = Self::filled(self.rows, other.nrows(), 0.0);
        let out = MatMut::from_row_major_slice_mut(&mut dots.values, self.rows, other.nrows());
        matmul(out, Accum::Replace, self.view(), other.transpose(), 1.0, Par::Seq);
        dots
    }

    /// The squared Euclidean distance from each row to each row of `other`.
    ///
    /// Centre both first: far from the origin, the subtraction here loses precision.
    pub(crate) fn squared_distances(&self, other: &Self) -> Self {
        let other_norms: Vec<f32> = other.rows().map(|row| dot(row, row)).collect();
        let mut distances = self.dots(other.view());
        for (row, out) in self.rows().zip(distances.rows_mut()) {
            let norm = dot(row, row);
            for (value, other_norm) in out.iter_mut().zip(&other_norms) {
                *value = (norm + other_norm - 2.0 * *value).max(0.0);
            }
        }
        distances
    }
}

/// The position of the first largest value.
pub fn argmax(values: &[f32]) -> usize {
    (0..values.len()).fold(0, |best, i| if values[i] > values[best] { i } else { best })
}

/// Sums in separate lanes, which lets the compiler use vector instructions.
pub(crate) fn dot(a: &[f32], b: &[f32]) -> f32 {
    let ((a_chunks, a_rest), (b_chunks, b_rest)) = (a.as_chunks::<16>(), b.as_chunks::<16>());
    let mut lanes = [0.0; 16];
    for (a, b) in a_chunks.iter().zip(b_chunks) {
        for lane in 0..16 {
            lanes[lane] += a[lane] * b[lane];
        }
    }
    lanes.iter().sum::<f32>() + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f32>()
}

/// Adds `factor` times `source` to `target`.
pub(crate) fn add_scaled(target: &mut [f32], factor: f32, source: &[f32]) {
    for (target, source) in target.iter_mut().zip(source) {
        *target += factor * source;
    }
}
