//! Edge strength and local binary patterns.

use multiversion::multiversion;

use crate::Plane;

/// Half an 8-bit level: rounding noise on a plain surface is no pattern.
const LEAST_STEP: f32 = 0.5 / 255.0;

#[multiversion(targets("x86_64+avx2"))]
pub(super) fn edge_strength(grey: &Plane) -> Plane {
    let (across, down) = grey.gradients();
    across.zip_with(&down, |x, y| (x * x + y * y).sqrt())
}

/// A histogram of which of its eight neighbours are brighter than each pixel.
#[multiversion(targets("x86_64+avx2"))]
pub(super) fn binary_patterns(grey: &Plane) -> Vec<f32> {
    let neighbours = [(0, 0), (1, 0), (2, 0), (2, 1), (2, 2), (1, 2), (0, 2), (0, 1)];
    let mut counts = [0; 256];
    let mut codes = vec![0u32; grey.width() - 2];
    for top in 0..grey.height() - 2 {
        codes.fill(0);
        for (x, y) in neighbours {
            let pairs = grey.row(top + y)[x..].iter().zip(&grey.row(top + 1)[1..]);
            for (code, (neighbour, centre)) in codes.iter_mut().zip(pairs) {
                *code = *code << 1 | u32::from(*neighbour > centre + LEAST_STEP);
            }
        }
        codes.iter().for_each(|&code| counts[code as usize] += 1);
    }
    super::root_shares(&counts)
}
