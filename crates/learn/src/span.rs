//! Fewer coordinates for rows that are longer than they are many.
//!
//! A penalised linear model's weights lie in the span of its training rows. Fitting it there gives
//! the same model, and each step costs a fraction as much.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor::{cholesky_in_place, cholesky_in_place_scratch};
use faer::linalg::matmul::matmul;
use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::linalg::triangular_solve::solve_upper_triangular_in_place;
use faer::{Accum, Mat, MatMut, Par};

use crate::Matrix;

/// Added to the diagonal, relative to its mean, because centred rows are never independent.
const JITTER: f32 = 1e-4;

/// The rows of `x` in an orthonormal basis of their span: the Cholesky factor of their products.
pub(crate) fn coordinates(x: &Matrix) -> Option<Matrix> {
    let (rows, whole) = (x.row_count(), BlockStructure::Rectangular);
    let mut products = Mat::<f32>::zeros(rows, rows);
    let (lower, view) = (BlockStructure::TriangularLower, x.view());
    triangular::matmul(
        &mut products,
        lower,
        Accum::Replace,
        view,
        whole,
        view.transpose(),
        whole,
        1.0,
        Par::Seq,
    );
    let jitter = JITTER * (0..rows).map(|i| products[(i, i)]).sum::<f32>() / rows as f32;
    (0..rows).for_each(|i| products[(i, i)] += jitter);
    let mut scratch =
        MemBuffer::new(cholesky_in_place_scratch::<f32>(rows, Par::Seq, Default::default()));
    let stack = MemStack::new(&mut scratch);
    cholesky_in_place(products.as_mut(), Default::default(), Par::Seq, stack, Default::default())
        .ok()?;
    let entry = |i: usize| if i % rows <= i / rows { products[(i / rows, i % rows)] } else { 0.0 };
    Some(Matrix::new(rows, rows, (0..rows * rows).map(entry).collect()))
}

/// Turns weight vectors over the `coordinates` of `x` into weight vectors over its columns.
pub(crate) fn lift(weights: &mut [f32], coordinates: &Matrix, x: &Matrix) -> Vec<f32> {
    let (rows, outputs) = (x.row_count(), weights.len() / x.row_count());
    let mut per_row = MatMut::from_column_major_slice_mut(weights, rows, outputs);
    solve_upper_triangular_in_place(coordinates.view().transpose(), per_row.as_mut(), Par::Seq);
    let mut lifted = vec![0.0; outputs * x.column_count()];
    let out = MatMut::from_column_major_slice_mut(&mut lifted, x.column_count(), outputs);
    matmul(out, Accum::Replace, x.view().transpose(), per_row.as_ref(), 1.0, Par::Seq);
    lifted
}
