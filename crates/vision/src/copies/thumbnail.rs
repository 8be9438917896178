//! One frame of a video at 32 x 32 pixels.

use super::affine::{Affine, Turn};
use super::grid::Grid;
use super::recolouring::{self, Colouring, Tones};
use super::signature::{self, Signature};
use super::{colours, filters};

pub(super) const SIDE: usize = 32;
const PIXELS: usize = SIDE * SIDE;
const COLOUR_PIXELS: usize = colours::SIDE * colours::SIDE;
/// A frame whose 8-bit levels have less spread than this shows nothing.
const LEAST_CONTRAST: f32 = 1.5;
/// Compression and a sensor's noise seldom change a pixel of this size by more 8-bit levels.
pub(super) const NOISE: f32 = 6.0;

#[derive(Clone)]
pub struct Thumbnail {
    /// The brightness of each pixel, less the `mean`.
    pub(super) levels: Grid<SIDE>,
    pub(super) mean: f32,
    /// The sum of the squared `levels`.
    pub(super) energy: f32,
    /// The planes Cb and Cr.
    chroma: [[u8; COLOUR_PIXELS]; 2],
}

impl Thumbnail {
    pub const BYTES: usize = PIXELS + 2 * COLOUR_PIXELS;

    /// Reads the planes Y, Cb and Cr, in their full range.
    pub fn new(planes: &[u8; Self::BYTES]) -> Self {
        let (luma, chroma) = planes.split_at(PIXELS);
        let mean = luma.iter().map(|&level| u32::from(level)).sum::<u32>() as f32 / PIXELS as f32;
        let levels = Grid::from_bytes(luma).map(|level| level - mean);
        let chroma = [0, 1].map(|plane| chroma.as_chunks().0[plane]);
        Self { energy: levels.dot(&levels), levels, mean, chroma }
    }

    pub fn mirrored(mut self) -> Self {
        self.levels.0.iter_mut().for_each(|row| row.reverse());
        self.chroma.as_flattened_mut().chunks_mut(colours::SIDE).for_each(<[u8]>::reverse);
        self
    }

    pub fn is_blank(&self) -> bool {
        self.energy < PIXELS as f32 * LEAST_CONTRAST * LEAST_CONTRAST
    }

    /// The correlation of the two frames' pixels.
    pub fn likeness(&self, other: &Self) -> f32 {
        self.levels.dot(&other.levels) / (self.energy * other.energy).sqrt().max(1.0)
    }

    /// Whether the two frames show one product in two colours.
    pub fn is_recoloured(&self, other: &Self) -> bool {
        let everywhere = Grid::from_fn(|_, _| 1.0);
        recolouring::colouring([&self.tones(), &other.tones()], &everywhere, false)
            == Colouring::Recoloured
    }

    /// Returns Cb and Cr, which are zero for grey.
    pub(super) fn chroma(&self) -> [Grid<{ colours::SIDE }>; 2] {
        self.chroma.each_ref().map(|plane| Grid::from_bytes(plane).map(|level| level - 128.0))
    }

    fn tones(&self) -> Tones {
        let [cb, cr] = self.chroma().map(|plane| plane.warped(&Affine::IDENTITY));
        // These are Rec. 601's weights for red minus green, and for blue minus green.
        let colours = [[0.344, 2.116], [2.116, 0.714]]
            .map(|[of_cb, of_cr]| cb.zip(&cr, |cb, cr| of_cb * cb + of_cr * cr));
        Tones {
            levels: self.levels.map(|level| level + self.mean).warped(&Affine::IDENTITY),
            colours,
        }
    }

    /// The signature of the whole frame, and that of anything which stands out from the `background`.
    ///
    /// The first tells apart the frames of a moving camera, and the second those of a fixed one.
    pub fn signatures(&self, background: &Background) -> Vec<Signature> {
        let foreground = self.levels.zip(&background.0, |a, b| beyond(a - b, NOISE));
        let mut signatures = vec![signature::of_whole(&filters::shapes(&self.levels))];
        if foreground.dot(&foreground) > NOISE * NOISE {
            signatures.push(signature::of_whole(&foreground));
        }
        signatures
    }
}

/// The signature of the mirror image.
pub fn mirrored(signature: &Signature) -> Signature {
    signature::turned(signature, Turn::MIRROR)
}

/// What several frames have in common: the median of each pixel.
pub struct Background(Grid<SIDE>);

impl Background {
    /// There must be at least one frame.
    pub fn of(frames: &[Thumbnail]) -> Self {
        Self(Grid::from_fn(|y, x| {
            let mut levels = Vec::from_iter(frames.iter().map(|frame| frame.levels.0[y][x]));
            *levels.select_nth_unstable_by(frames.len() / 2, f32::total_cmp).1
        }))
    }
}

/// The part of a difference that exceeds the `floor`, with its sign.
#[inline(always)]
pub(super) fn beyond(difference: f32, floor: f32) -> f32 {
    difference - difference.clamp(-floor, floor)
}
