//! What lies around the objects, and what is left of an image without its layout.

use super::texture::edge_strength;
use crate::picture::SMALL_SIDE;
use crate::{Picture, Plane};

/// The border is the outer sixteenth of each side.
pub(super) const BORDER: usize = SMALL_SIDE / 16;
const HUES: usize = 12;
const BANDS: usize = 8;

/// Names the cached values of [`background`].
pub const BACKGROUND_VERSION: &str = "background-1";

/// The mean colour and edge strength along each of the four sides.
pub(super) fn border(picture: &Picture) -> Vec<f32> {
    let (colours, edges) =
        (picture.small().as_chunks::<3>().0, edge_strength(picture.small_grey()));
    let mut means = [[0.0; 4]; 4];
    for (along, depth) in (0..SMALL_SIDE * BORDER).map(|i| (i % SMALL_SIDE, i / SMALL_SIDE)) {
        let far = SMALL_SIDE - 1 - depth;
        for (side, (x, y)) in
            means.iter_mut().zip([(along, depth), (along, far), (depth, along), (far, along)])
        {
            let [r, g, b] = colours[y * SMALL_SIDE + x].map(|level| f32::from(level) / 255.0);
            let values = [r, g, b, edges.values()[y * SMALL_SIDE + x]];
            side.iter_mut()
                .zip(values)
                .for_each(|(mean, value)| *mean += value / (SMALL_SIDE * BORDER) as f32);
        }
    }
    means.as_flattened().to_vec()
}

/// A histogram of hues, with one more bin for grey. Darkening an image leaves it as it is.
pub(super) fn hues(picture: &Picture) -> Vec<f32> {
    let mut counts = [0; HUES + 1];
    // Every third pixel is plenty, and falls on another column in each row.
    picture
        .small()
        .as_chunks::<3>()
        .0
        .iter()
        .step_by(3)
        .for_each(|&pixel| counts[hue_bin(pixel)] += 1);
    super::root_shares(&counts)
}

fn hue_bin(pixel: [u8; 3]) -> usize {
    let [r, g, b] = pixel.map(i32::from);
    let (most, least) = (r.max(g).max(b), r.min(g).min(b));
    let (sixth, lean) = match most {
        _ if 6 * (most - least) <= most => return HUES,
        _ if most == r => (6, g - b),
        _ if most == g => (2, b - r),
        _ => (4, r - g),
    };
    (2 * (sixth * (most - least) + lean) / (most - least)) as usize % HUES
}

/// Histograms of hue, brightness and edge strength outside these boxes, given as shares of the image.
///
/// They hold no layout, since the shape of a blanked box would itself give its class away.
pub fn background(picture: &Picture, boxes: &[[f32; 4]]) -> Vec<f32> {
    let mut blanked = [[false; SMALL_SIDE]; SMALL_SIDE];
    // A box's own edges reach a pixel or two beyond it.
    let span = |from: f32, to: f32| {
        let pixel = |share: f32, margin: f32| {
            ((share * SMALL_SIDE as f32 + margin) as usize).min(SMALL_SIDE)
        };
        pixel(from, -2.0)..pixel(to.max(from), 3.0)
    };
    for &[left, top, right, bottom] in boxes {
        blanked[span(top, bottom)].iter_mut().for_each(|row| row[span(left, right)].fill(true));
    }
    let (colours, grey) = (picture.small().as_chunks::<3>().0, picture.small_grey());
    let edges = edge_strength(grey);
    let mut counts = [0; HUES + 1 + 2 * BANDS];
    let band = |plane: &Plane, i: usize, shape: fn(f32) -> f32| {
        ((shape(plane.values()[i]) * BANDS as f32) as usize).min(BANDS - 1)
    };
    for i in (0..colours.len()).filter(|&i| !blanked.as_flattened()[i]) {
        counts[hue_bin(colours[i])] += 1;
        counts[HUES + 1 + band(grey, i, |level| level)] += 1;
        counts[HUES + 1 + BANDS + band(&edges, i, f32::sqrt)] += 1;
    }
    super::root_shares(&counts)
}
