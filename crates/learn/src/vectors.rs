//! The inner loops of the probes, on the widest vector unit that the processor has.

use multiversion::multiversion;
use pulp::{Arch, Simd, WithSimd};

pub fn dot(a: &[f32], b: &[f32]) -> f32 {
    Arch::new().dispatch(Dot(a, b))
}

/// Fills `out` with the dot product of each row of `left` with each of the few rows of `right`.
///
/// A general matrix product would spend most of its time repacking `left`.
pub(crate) fn thin_product(left: &[f32], right: &[f32], columns: usize, out: &mut [f32]) {
    Arch::new().dispatch(ThinProduct { left, right, columns, out });
}

/// Adds `factor` times `source` to `target`.
pub(crate) fn add_scaled(target: &mut [f32], factor: f32, source: &[f32]) {
    Arch::new().dispatch(
        #[inline(always)]
        || target.iter_mut().zip(source).for_each(|(target, source)| *target += factor * source),
    );
}

/// Adds each of the `rows`, times its factor, to `target`. Four at a time save most of its stores.
#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
pub(crate) fn add_combination(target: &mut [f32], factors: &[f32], rows: &[f32]) {
    let width = target.len();
    for (factors, rows) in factors.chunks(4).zip(rows.chunks(4 * width)) {
        let [p, q, r, s] = [0, 1, 2, 3].map(|row| factors.get(row).copied().unwrap_or(0.0));
        let [a, b, c, d] = [0, 1, 2, 3].map(|row| &rows[row.min(factors.len() - 1) * width..]);
        for ((((sum, a), b), c), d) in target.iter_mut().zip(a).zip(b).zip(c).zip(d) {
            *sum += (p * a + q * b) + (r * c + s * d);
        }
    }
}

/// Exponentiates values of at most zero, to single precision. The library's function is not vectorised.
#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
pub fn exponentiate(values: &mut [f32]) {
    /// Adding this rounds a float, and leaves the whole number in its low bits.
    const ROUNDING: f32 = (3 << 22) as f32;
    /// The logarithm of two in two parts, so that the first times a whole number is exact.
    const LN_2: [f32; 2] = [355.0 / 512.0, (std::f64::consts::LN_2 - 355.0 / 512.0) as f32];
    for value in values {
        // Less would give subnormal numbers further on, which are slow.
        let x = if *value > -50.0 { *value } else { -50.0 };
        let shifted = x * std::f32::consts::LOG2_E + ROUNDING;
        let rest = x - (shifted - ROUNDING) * LN_2[0] - (shifted - ROUNDING) * LN_2[1];
        let series = (1..=7).rev().fold(1.0, |sum, term| 1.0 + sum * rest * (1.0 / term as f32));
        *value = series * f32::from_bits(shifted.to_bits().wrapping_add(127) << 23);
    }
}

/// Returns the total cross-entropy of the softmax of some rows of `outputs`, one for each label, and
/// replaces the outputs by its slope along each.
#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
pub(crate) fn cross_entropy(outputs: &mut [f32], labels: &[usize]) -> f64 {
    let (classes, mut total) = (outputs.len() / labels.len(), 0.0);
    for (row, &label) in outputs.chunks_exact_mut(classes).zip(labels) {
        let largest = fold_in_lanes(row, f32::MIN, |a, b| if b > a { b } else { a });
        row.iter_mut().for_each(|output| *output -= largest);
        total -= f64::from(row[label]);
    }
    exponentiate(outputs);
    for (row, &label) in outputs.chunks_exact_mut(classes).zip(labels) {
        let sum = fold_in_lanes(row, 0.0, |a, b| a + b);
        let scale = sum.recip();
        row.iter_mut().for_each(|output| *output *= scale);
        row[label] -= 1.0;
        total += f64::from(sum.ln());
    }
    total
}

/// Folds eight values at a time, so that no step waits for the last.
#[inline(always)]
fn fold_in_lanes(values: &[f32], neutral: f32, fold: impl Fn(f32, f32) -> f32) -> f32 {
    let (chunks, rest) = values.as_chunks::<8>();
    let mut folded = neutral;
    if let Some((&(mut lanes), chunks)) = chunks.split_first() {
        for chunk in chunks {
            for lane in 0..8 {
                lanes[lane] = fold(lanes[lane], chunk[lane]);
            }
        }
        folded = lanes.into_iter().fold(folded, &fold);
    }
    rest.iter().copied().fold(folded, fold)
}

struct Dot<'a>(&'a [f32], &'a [f32]);

impl WithSimd for Dot<'_> {
    type Output = f32;

    /// Four sums at once, so that no addition waits for the last.
    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> f32 {
        let ((a, a_rest), (b, b_rest)) = (S::as_simd_f32s(self.0), S::as_simd_f32s(self.1));
        let ((a, a_last), (b, b_last)) = (a.as_chunks::<4>(), b.as_chunks::<4>());
        let mut sums = [simd.splat_f32s(0.0); 4];
        for (a, b) in a.iter().zip(b) {
            for i in 0..4 {
                sums[i] = simd.mul_add_e_f32s(a[i], b[i], sums[i]);
            }
        }
        for (&a, &b) in a_last.iter().zip(b_last) {
            sums[0] = simd.mul_add_e_f32s(a, b, sums[0]);
        }
        let halves = [simd.add_f32s(sums[0], sums[1]), simd.add_f32s(sums[2], sums[3])];
        simd.reduce_sum_f32s(simd.add_f32s(halves[0], halves[1])) + plain_dot(a_rest, b_rest)
    }
}

struct ThinProduct<'a> {
    left: &'a [f32],
    right: &'a [f32],
    columns: usize,
    out: &'a mut [f32],
}

impl WithSimd for ThinProduct<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { left, right, columns, out } = self;
        let outputs = right.len() / columns;
        for (rows, out) in left.chunks(4 * columns).zip(out.chunks_mut(4 * outputs)) {
            // Three at a time fill the registers of AVX2.
            for (weights, first) in right.chunks(3 * columns).zip((0..).step_by(3)) {
                let out = &mut out[first..];
                match weights.len() / columns {
                    1 => tile::<S, 1>(simd, rows, weights, out, outputs),
                    2 => tile::<S, 2>(simd, rows, weights, out, outputs),
                    _ => tile::<S, 3>(simd, rows, weights, out, outputs),
                }
            }
        }
    }
}

/// Writes the dot products of up to four `rows` with `N` rows of `weights`, loading each value once.
/// The results of one row start `stride` values after the last's.
#[inline(always)]
fn tile<S: Simd, const N: usize>(
    simd: S,
    rows: &[f32],
    weights: &[f32],
    out: &mut [f32],
    stride: usize,
) {
    let columns = weights.len() / N;
    let (count, first) = (rows.len() / columns, S::as_simd_f32s(&rows[..columns]));
    let (mut left, mut right, registers) = ([first; 4], [first; N], first.0.len());
    for (row, split) in left.iter_mut().enumerate() {
        let (whole, rest) = S::as_simd_f32s(&rows[row.min(count - 1) * columns..][..columns]);
        *split = (&whole[..registers], rest);
    }
    for (row, split) in right.iter_mut().enumerate() {
        let (whole, rest) = S::as_simd_f32s(&weights[row * columns..][..columns]);
        *split = (&whole[..registers], rest);
    }
    let mut sums = [[simd.splat_f32s(0.0); N]; 4];
    for register in 0..registers {
        for i in 0..4 {
            for j in 0..N {
                let (a, b) = (left[i].0[register], right[j].0[register]);
                sums[i][j] = simd.mul_add_e_f32s(a, b, sums[i][j]);
            }
        }
    }
    for i in 0..4 {
        for j in 0..N {
            let product = simd.reduce_sum_f32s(sums[i][j]) + plain_dot(left[i].1, right[j].1);
            out[i.min(count - 1) * stride + j] = product;
        }
    }
}

#[inline(always)]
fn plain_dot(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exponentials_are_the_librarys() {
        let arguments = Vec::from_iter((0..5000).map(|step| step as f32 / -100.0));
        let mut values = arguments.clone();
        exponentiate(&mut values);
        assert!(arguments.iter().zip(values).all(|(x, y)| (y / x.exp() - 1.0).abs() < 1e-6));
    }

    #[test]
    fn vector_and_portable_paths_match_a_plain_sum() {
        let ramp = |length: usize, step: usize| {
            (0..length).map(|i| (i * step % 17) as f32 - 8.0).collect::<Vec<_>>()
        };
        for columns in [1, 7, 64, 133] {
            let (left, right) = (ramp(6 * columns, 3), ramp(5 * columns, 5));
            let expected: Vec<f32> = left
                .chunks(columns)
                .flat_map(|a| right.chunks(columns).map(|b| plain_dot(a, b)))
                .collect();
            for arch in [Arch::new(), Arch::Scalar] {
                let mut out = vec![0.0; 30];
                arch.dispatch(ThinProduct { left: &left, right: &right, columns, out: &mut out });
                assert_eq!(out, expected);
                assert_eq!(arch.dispatch(Dot(&left[..columns], &right[..columns])), expected[0]);
            }
        }
    }
}
