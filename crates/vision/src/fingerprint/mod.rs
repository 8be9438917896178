//! What is kept of every image to find its copies and the frames that resemble it.

mod packing;

use crate::picture::SMALL_SIDE;
use crate::{Descriptor, Header, Picture};

const SIDE: usize = 32;
/// An image whose 8-bit levels have less spread than this shows nothing.
const LEAST_CONTRAST: f64 = 1.5;
/// These are the places at which its parts begin. The first is the blurred thumbnail.
const GROUND: usize = SIDE * SIDE;
const COLOURS: usize = GROUND + 2;
const SIZE: usize = COLOURS + 2 * Fingerprint::COLOUR_SIDE.pow(2);
const DETAIL: usize = SIZE + 4;

/// A coarse grid of colours, the image's size and a sharp grey thumbnail, with what follows from that.
#[derive(Clone)]
pub struct Fingerprint(Box<[u8]>);

impl Fingerprint {
    /// Names the cached values. Raise the number whenever their bytes change.
    pub const VERSION: &str = "fingerprint-4";
    /// The length of [`Self::as_bytes`].
    pub const BYTES: usize = DETAIL + Self::DETAIL_SIDE.pow(2);
    pub(crate) const DETAIL_SIDE: usize = SMALL_SIDE;
    pub(crate) const COLOUR_SIDE: usize = 8;

    /// Returns the bytes that are cached, and that `unpacked` takes.
    pub fn packed(header: &Header, picture: &Picture) -> Vec<u8> {
        let cells = Descriptor::ColourThumbnail.describe(picture);
        let differences =
            cells.as_chunks().0.iter().flat_map(|[red, green, blue]| [red - green, blue - green]);
        let colours = differences.map(|difference| (127.0 * difference).round() as i8 as u8);
        let size = [header.width, header.height].map(|side| side.try_into().unwrap_or(u16::MAX));
        let head = Vec::from_iter(colours.chain(size.into_iter().flat_map(u16::to_le_bytes)));
        let detail = Vec::from_iter(picture.small_grey().values().iter().map(byte));
        packing::pack(&head, &detail)
    }

    pub fn unpacked(packed: &[u8]) -> Self {
        let (head, detail) = packing::unpack(packed, DETAIL - COLOURS);
        let parts =
            [blurred(&detail).as_flattened(), &ground(&detail).to_le_bytes(), &head, &detail]
                .concat();
        Self::from_bytes(parts)
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn from_bytes(bytes: Vec<u8>) -> Self {
        assert_eq!(bytes.len(), Self::BYTES);
        Self(bytes.into())
    }

    /// Returns the largest share of the pixels that lies within seven neighbouring levels.
    pub(crate) fn ground_share(&self) -> f32 {
        let pixels = u16::from_le_bytes([self.0[GROUND], self.0[GROUND + 1]]);
        f32::from(pixels) / Self::DETAIL_SIDE.pow(2) as f32
    }

    fn grey(&self) -> &[u8] {
        &self.0[..GROUND]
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

/// Adding the large number rounds. A cast would check its range, and so not be vectorised.
fn byte(level: &f32) -> u8 {
    (level * 255.0 + (3 << 22) as f32).to_bits() as u8
}

/// Halves the sharp thumbnail, with the weights 1, 3, 3 and 1 along each axis.
fn blurred(detail: &[u8]) -> [[u8; SIDE]; SIDE] {
    let (rows, mut halved) = (detail.as_chunks::<SMALL_SIDE>().0, [[0; SIDE]; SIDE]);
    let weighted = |[a, b, c, d]: [u16; 4]| a + 3 * (b + c) + d;
    for (y, row) in halved.iter_mut().enumerate() {
        let near = [0, 1, 2, 3].map(|i| &rows[(2 * y + i).clamp(1, SMALL_SIDE) - 1]);
        let mut line = [0; SMALL_SIDE + 2];
        for x in 0..SMALL_SIDE {
            line[x + 1] = weighted([near[0][x], near[1][x], near[2][x], near[3][x]].map(u16::from));
        }
        (line[0], line[SMALL_SIDE + 1]) = (line[1], line[SMALL_SIDE]);
        for (x, level) in row.iter_mut().enumerate() {
            let near = [line[2 * x], line[2 * x + 1], line[2 * x + 2], line[2 * x + 3]];
            *level = ((weighted(near) + 32) / 64) as u8;
        }
    }
    halved
}

fn ground(detail: &[u8]) -> u16 {
    // Neighbours often have one level, and would wait for each other's count in a single table.
    let mut tables = [[0u16; 256]; 4];
    for levels in detail.as_chunks::<4>().0 {
        (0..4).for_each(|i| tables[i][usize::from(levels[i])] += 1);
    }
    let counts: [u16; 256] = std::array::from_fn(|level| tables.iter().map(|t| t[level]).sum());
    counts.windows(7).map(|near| near.iter().sum()).fold(0, u16::max)
}
