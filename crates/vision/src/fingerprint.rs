//! What is kept of every image to find its copies and the frames that resemble it.

use crate::picture::SMALL_SIDE;
use crate::{Descriptor, Header, Picture};

const SIDE: usize = 32;
/// An image whose 8-bit levels have less spread than this shows nothing.
const LEAST_CONTRAST: f64 = 1.5;
const COLOURS: usize = SIDE * SIDE;
const SIZE: usize = COLOURS + 2 * Fingerprint::COLOUR_SIDE.pow(2);
const DETAIL: usize = SIZE + 4;

/// A blurred grey thumbnail, a coarse grid of colours, the image's size, and a sharp thumbnail.
#[derive(Clone)]
pub struct Fingerprint(Vec<u8>);

impl Fingerprint {
    /// Names the cached values. Raise the number whenever their bytes change.
    pub const VERSION: &str = "fingerprint-2";
    pub const BYTES: usize = DETAIL + Self::DETAIL_SIDE.pow(2);
    pub(crate) const DETAIL_SIDE: usize = SMALL_SIDE;
    pub(crate) const COLOUR_SIDE: usize = 8;

    /// Returns the bytes that are cached, and that `from_bytes` takes.
    pub fn bytes(header: &Header, picture: &Picture) -> Vec<u8> {
        const TAPS: [f32; 3] = [0.25, 0.5, 0.25];
        let grey = picture.small_grey().filtered_across(&TAPS).filtered_down(&TAPS).pooled(2);
        let cells = Descriptor::ColourThumbnail.describe(picture);
        let differences =
            cells.as_chunks().0.iter().flat_map(|[red, green, blue]| [red - green, blue - green]);
        let colours = differences.map(|difference| (127.0 * difference).round() as i8 as u8);
        let size = [header.width, header.height].map(|side| side.try_into().unwrap_or(u16::MAX));
        let size = size.into_iter().flat_map(u16::to_le_bytes);
        let detail = picture.small_grey().values().iter().map(byte);
        grey.values().iter().map(byte).chain(colours).chain(size).chain(detail).collect()
    }

    pub fn from_bytes(bytes: Vec<u8>) -> Self {
        assert_eq!(bytes.len(), Self::BYTES);
        Self(bytes)
    }

    fn grey(&self) -> &[u8] {
        &self.0[..COLOURS]
    }

    /// For each cell, half of red minus green and half of blue minus green, as signed bytes.
    pub(crate) fn colours(&self) -> &[u8] {
        &self.0[COLOURS..SIZE]
    }

    /// The image's own width and height.
    pub(crate) fn size(&self) -> [f32; 2] {
        [SIZE, SIZE + 2].map(|at| u16::from_le_bytes([self.0[at], self.0[at + 1]]).into())
    }

    pub(crate) fn detail(&self) -> &[u8] {
        &self.0[DETAIL..]
    }

    /// Returns the mean 8-bit level.
    pub(crate) fn brightness(&self) -> f32 {
        self.grey().iter().map(|&level| u32::from(level)).sum::<u32>() as f32 / (SIDE * SIDE) as f32
    }

    /// The mean level, from 0 to 1, within a box whose edges are shares of the image.
    pub fn brightness_within(&self, edges: [f32; 4]) -> f32 {
        let side = Self::DETAIL_SIDE;
        let [left, top, right, bottom] =
            edges.map(|edge| ((edge * side as f32) as usize).min(side - 1));
        let rows =
            (top..=bottom.max(top)).map(|y| &self.detail()[y * side..][left..=right.max(left)]);
        let (sum, cells) =
            rows.flatten().fold((0, 0), |(sum, cells), &level| (sum + u32::from(level), cells + 1));
        sum as f32 / (255 * cells) as f32
    }

    /// The mean difference between the thumbnails, in 8-bit levels.
    pub fn distance(&self, other: &Self) -> f32 {
        let sum: u32 =
            self.grey().iter().zip(other.grey()).map(|(a, b)| u32::from(a.abs_diff(*b))).sum();
        sum as f32 / (SIDE * SIDE) as f32
    }

    /// All of one shade. Such images match one another without being copies.
    pub fn is_blank(&self) -> bool {
        let squares: u32 = self.grey().iter().map(|&level| u32::from(level).pow(2)).sum();
        let mean_square = f64::from(squares) / (SIDE * SIDE) as f64;
        mean_square - f64::from(self.brightness()).powi(2) < LEAST_CONTRAST.powi(2)
    }
}

fn byte(level: &f32) -> u8 {
    (level * 255.0 + 0.5) as u8
}
