//! The inner loops of the probes, on the widest vector unit that the processor has.

use multiversion::multiversion;
use pulp::{Arch, Simd, WithSimd};

pub(crate) fn dot(a: &[f32], b: &[f32]) -> f32 {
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
pub(crate) fn exponentiate(values: &mut [f32]) {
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

struct Dot<'a>(&'a [f32], &'a [f32]);

impl WithSimd for Dot<'_> {
    type Output = f32;

    /// Four quarters at once, so that no addition waits for the last.
    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> f32 {
        let (Self(a, b), length) = (&self, self.0.len() / 4);
        let quarters =
            [0, 1, 2, 3].map(|i| (&a[i * length..][..length], &b[i * length..][..length]));
        four_dots(simd, quarters).iter().sum::<f32>()
            + plain_dot(&a[4 * length..], &b[4 * length..])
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
            let last = rows.len() / columns - 1;
            let [a, b, c, d] = [0, 1, 2, 3].map(|row| &rows[last.min(row) * columns..][..columns]);
            for (output, weights) in right.chunks_exact(columns).enumerate() {
                let products =
                    four_dots(simd, [(a, weights), (b, weights), (c, weights), (d, weights)]);
                for row in 0..=last {
                    out[row * outputs + output] = products[row];
                }
            }
        }
    }
}

/// The dot products of four pairs of equally long vectors, computed side by side.
#[inline(always)]
fn four_dots<S: Simd>(simd: S, pairs: [(&[f32], &[f32]); 4]) -> [f32; 4] {
    let (whole, rest) = S::as_simd_f32s(pairs[0].0);
    let (registers, done) = (whole.len(), pairs[0].0.len() - rest.len());
    let mut loaded = [(whole, whole); 4];
    for (loaded, (a, b)) in loaded.iter_mut().zip(pairs) {
        *loaded = (&S::as_simd_f32s(a).0[..registers], &S::as_simd_f32s(b).0[..registers]);
    }
    let mut sums = [simd.splat_f32s(0.0); 4];
    for register in 0..registers {
        for i in 0..4 {
            sums[i] = simd.mul_add_e_f32s(loaded[i].0[register], loaded[i].1[register], sums[i]);
        }
    }
    let mut products = [0.0; 4];
    for i in 0..4 {
        products[i] =
            simd.reduce_sum_f32s(sums[i]) + plain_dot(&pairs[i].0[done..], &pairs[i].1[done..]);
    }
    products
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
            let (left, right) = (ramp(6 * columns, 3), ramp(3 * columns, 5));
            let expected: Vec<f32> = left
                .chunks(columns)
                .flat_map(|a| right.chunks(columns).map(|b| plain_dot(a, b)))
                .collect();
            for arch in [Arch::new(), Arch::Scalar] {
                let mut out = vec![0.0; 18];
                arch.dispatch(ThinProduct { left: &left, right: &right, columns, out: &mut out });
                assert_eq!(out, expected);
                assert_eq!(arch.dispatch(Dot(&left[..columns], &right[..columns])), expected[0]);
            }
        }
    }
}
