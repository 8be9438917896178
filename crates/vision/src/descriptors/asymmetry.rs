//! What changes when an image is mirrored. The mirror image has the same values, negated.

use super::hog::Hog;
use super::texture::edge_strength;
use crate::Plane;

pub(super) fn asymmetry(grey: &Plane) -> Vec<f32> {
    let mirrored =
        grey.values().chunks_exact(grey.width()).flat_map(|row| row.iter().rev()).copied();
    let coarse = |plane: &Plane| {
        let half = plane.pooled(2);
        [
            Hog::new(&half, 8).blocks.into_flattened(),
            edge_strength(&half).pooled(4).into_values(),
            half.pooled(4).into_values(),
        ]
        .concat()
    };
    let mirrored = coarse(&Plane::new(grey.width(), mirrored.collect()));
    // Rounding alone differs between the two, and always in the same direction.
    coarse(grey)
        .iter()
        .zip(mirrored)
        .map(|(a, b)| if (a - b).abs() < 1e-4 { 0.0 } else { a - b })
        .collect()
}
