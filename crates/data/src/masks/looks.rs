//! Whether an image file looks like a mask.

use std::collections::HashSet;
use std::path::Path;

use crate::files;

/// A mask has at most so many values, and so large a share of its pixels equal their left neighbour.
const MOST_VALUES: usize = 256;
const LEAST_FLAT_SHARE: f64 = 0.8;
/// Or it has soft edges or JPEG's noise, and this share of its pixels is nearly black or white.
const LEAST_TWO_TONE_SHARE: f64 = 0.93;
const NEARLY: u8 = 16;

#[derive(Clone, Copy)]
pub(super) struct Look {
    pub(super) size: [u32; 2],
    pub(super) is_mask: bool,
    /// The share of its pixels that differ from its first.
    pub(super) foreground: f64,
}

impl Look {
    /// Nothing for a file that cannot be decoded.
    pub(super) fn of(file: &Path) -> Option<Self> {
        let bytes = files::start(file, crate::LARGEST_IMAGE).ok()?;
        let (header, picture) = vision::decode(&bytes, vision::WORKING_SIDE).ok()?;
        let pixels: &[[u8; 3]] = picture.pixels().as_chunks().0;
        let share = |count: usize| count as f64 / pixels.len() as f64;
        let flat = pixels.windows(2).filter(|pair| pair[0] == pair[1]).count();
        let has_few_values = || {
            let mut values = HashSet::new();
            pixels.chunk_by(|a, b| a == b).all(|run| {
                values.insert(run[0]);
                values.len() <= MOST_VALUES
            })
        };
        let is_extreme = |pixel: &&[u8; 3]| {
            pixel.iter().all(|&level| level <= NEARLY)
                || pixel.iter().all(|&level| !level <= NEARLY)
        };
        Some(Self {
            size: [header.width, header.height],
            is_mask: (share(flat) >= LEAST_FLAT_SHARE && has_few_values())
                || share(pixels.iter().filter(is_extreme).count()) >= LEAST_TWO_TONE_SHARE,
            foreground: share(pixels.iter().filter(|pixel| **pixel != pixels[0]).count()),
        })
    }
}
