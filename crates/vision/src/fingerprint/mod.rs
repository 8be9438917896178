//! Recognises copies of an image: resized, recompressed, brightened, mirrored, turned or cropped.
//!
//! A short signature finds candidates through an index. Each candidate is then laid over the
//! original and compared patch by patch, which tells a copy from a look-alike.

mod colours;
mod overlay;
mod signature;

pub use signature::{KEY_LENGTH, Signatures};

use crate::Picture;

const SIDE: usize = 32;
/// In 8-bit levels. With less spread than this an image shows nothing.
const LEAST_CONTRAST: f32 = 1.5;
type Grid = [[f32; SIDE]; SIDE];

/// A grey thumbnail, then the colour of each cell of a coarse grid.
#[derive(Clone)]
pub struct Fingerprint(Vec<u8>);

impl Fingerprint {
    /// Names the cached bytes. Raise the number whenever they change.
    pub const VERSION: &str = "fingerprint-1";

    pub const BYTES: usize = SIDE * SIDE + colours::BYTES;

    pub fn of(picture: &Picture) -> Self {
        // Blurred first: detail too fine for the thumbnail would differ from one crop to the next.
        const TAPS: [f32; 3] = [0.25, 0.5, 0.25];
        let grey = picture.small_grey().filtered_across(&TAPS).filtered_down(&TAPS).pooled(2);
        let levels = grey.values().iter().map(|level| (level * 255.0 + 0.5) as u8);
        Self(levels.chain(colours::of(picture)).collect())
    }

    pub fn from_bytes(bytes: Vec<u8>) -> Self {
        assert_eq!(bytes.len(), Self::BYTES);
        Self(bytes)
    }

    pub fn into_bytes(self) -> Vec<u8> {
        self.0
    }

    fn grey(&self) -> &[u8] {
        &self.0[..SIDE * SIDE]
    }

    fn grid(&self) -> Grid {
        std::array::from_fn(|y| std::array::from_fn(|x| self.0[y * SIDE + x].into()))
    }

    /// The mean difference between the thumbnails, in 8-bit levels.
    pub fn distance(&self, other: &Self) -> f32 {
        let sum: u32 =
            self.grey().iter().zip(other.grey()).map(|(a, b)| u32::from(a.abs_diff(*b))).sum();
        sum as f32 / (SIDE * SIDE) as f32
    }

    /// All of one shade. Such images match one another without being copies.
    pub fn is_blank(&self) -> bool {
        let (sum, squares) = self
            .grey()
            .iter()
            .map(|&level| u32::from(level))
            .fold((0, 0), |(s, q), v| (s + v, q + v * v));
        let [mean, mean_square] =
            [sum, squares].map(|total| f64::from(total) / (SIDE * SIDE) as f64);
        mean_square - mean * mean < f64::from(LEAST_CONTRAST).powi(2)
    }

    /// Whether `other` is this image or a crop of it. `signatures` are this image's own.
    pub fn contains(&self, signatures: &Signatures, other: &Self) -> bool {
        let [own, others] = [self, other]
            .map(|print| print.grey().iter().map(|&level| u32::from(level)).sum::<u32>());
        let is_retoned = own.abs_diff(others) as usize > 4 * SIDE * SIDE;
        let colours_agree = |turn| {
            colours::agree(&self.0[SIDE * SIDE..], &other.0[SIDE * SIDE..], turn, is_retoned)
        };
        let mut placements = signatures.placements(other).into_iter();
        placements
            .any(|placement| colours_agree(placement.turn) && overlay::fits(self, other, placement))
    }
}

/// One of the eight ways to mirror and turn a square.
#[derive(Clone, Copy)]
struct Turn(u8);

impl Turn {
    fn all() -> impl Iterator<Item = Self> {
        (0..8).map(Self)
    }

    /// Whether it swaps the axes, and whether it then reverses each of them.
    fn parts(self) -> [bool; 3] {
        [4, 2, 1].map(|bit| self.0 & bit != 0)
    }

    /// The row and column that lands on this place of a square with this side.
    fn source(self, side: usize, y: usize, x: usize) -> (usize, usize) {
        let [swaps, flips_down, flips_across] = self.parts();
        let along = |place: usize, flips: bool| if flips { side - 1 - place } else { place };
        let (y, x) = (along(y, flips_down), along(x, flips_across));
        if swaps { (x, y) } else { (y, x) }
    }

    fn apply(self, grid: &Grid) -> Grid {
        let at = |(y, x): (usize, usize)| grid[y][x];
        std::array::from_fn(|y| std::array::from_fn(|x| at(self.source(SIDE, y, x))))
    }
}

/// How another image may lie on this one: turned so, and covering these shares of each axis.
#[derive(Clone, Copy)]
struct Placement {
    turn: Turn,
    down: [f32; 2],
    across: [f32; 2],
}
