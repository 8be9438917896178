//! Properties of an image that can be put in plain words.

use bytemuck::{Pod, Zeroable};

use super::surroundings::BORDER;
use super::texture::edge_strength;
use crate::picture::SMALL_SIDE;
use crate::{Picture, Plane, WORKING_SIDE};

/// Every field but `sharpness` is on the scale of pixel values, 0 to 1.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Appearance {
    pub brightness: f32,
    /// The standard deviation of brightness.
    pub contrast: f32,
    /// The mean gap between a pixel's strongest and weakest channel.
    pub colourfulness: f32,
    /// Red minus blue.
    pub warmth: f32,
    /// The mean edge strength.
    pub detail: f32,
    /// How abruptly brightness changes, from the image at full working size.
    pub sharpness: f32,
    pub border_brightness: f32,
    pub border_detail: f32,
}

impl Appearance {
    /// Reads the values of [`Descriptor::Appearance`](super::Descriptor::Appearance).
    pub fn from_values(values: &[f32]) -> Self {
        bytemuck::cast_slice(values)[0]
    }

    pub(super) fn of(picture: &Picture) -> Self {
        let (grey, colours) = (picture.small_grey(), picture.small().as_chunks::<3>().0);
        let edges = edge_strength(grey);
        let [brightness, contrast] = mean_and_spread(grey);
        let mean_of = |measure: fn([i32; 3]) -> i32| {
            let sum: i32 = colours.iter().map(|pixel| measure(pixel.map(i32::from))).sum();
            sum as f32 / (255 * colours.len()) as f32
        };
        Self {
            brightness,
            contrast,
            sharpness: sharpness(picture),
            colourfulness: mean_of(|[r, g, b]| r.max(g).max(b) - r.min(g).min(b)),
            warmth: mean_of(|[r, _, b]| r - b),
            detail: mean(edges.values(), |strength| strength),
            border_brightness: border_mean(grey.values()),
            border_detail: border_mean(edges.values()),
        }
    }
}

pub(super) fn mean_and_spread(grey: &Plane) -> [f32; 2] {
    let level = mean(grey.values(), |value| value);
    [level, mean(grey.values(), |value| (value - level).powi(2)).sqrt()]
}

/// The size of second differences against that of first ones, in green along some rows.
fn sharpness(picture: &Picture) -> f32 {
    let (width, height) = (picture.pixels().width() as usize, picture.pixels().height() as usize);
    let step = (width as f32 / WORKING_SIDE as f32).round().max(1.0) as usize;
    let (mut slopes, mut bends) = (1u64, 0u64);
    for row in picture.pixels().chunks_exact(3 * width).step_by(height.div_ceil(32)) {
        let green: Vec<i32> =
            row[1..].iter().step_by(3 * step).map(|&level| level.into()).collect();
        for levels in green.windows(3) {
            slopes += (levels[1] - levels[0]).pow(2) as u64;
            bends += (levels[0] - 2 * levels[1] + levels[2]).pow(2) as u64;
        }
    }
    (bends as f32 / slopes as f32).sqrt()
}

/// Averages over a small picture, summing by column so that no addition waits for the last.
fn mean(values: &[f32], measure: impl Fn(f32) -> f32) -> f32 {
    let mut sums = [0.0; SMALL_SIDE];
    for row in values.as_chunks::<SMALL_SIDE>().0 {
        sums = std::array::from_fn(|x| sums[x] + measure(row[x]));
    }
    sums.iter().sum::<f32>() / values.len() as f32
}

fn border_mean(values: &[f32]) -> f32 {
    let (rows, far) = (values.as_chunks::<SMALL_SIDE>().0, SMALL_SIDE - BORDER);
    let sides = rows[BORDER..far].iter().flat_map(|row| [&row[..BORDER], &row[far..]]);
    let parts = sides.chain([rows[..BORDER].as_flattened(), rows[far..].as_flattened()]);
    parts.flatten().sum::<f32>() / (4 * BORDER * far) as f32
}
