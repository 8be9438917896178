//! From how well two images agree to what that shows.

use serde::{Deserialize, Serialize};

use super::affine::{Affine, Turn};
use super::patches::Agreement;
use super::recolouring::Colouring;
use crate::Fingerprint;

/// With fewer patches of edges, unrelated images can be aligned to agree.
const FEWEST_PATCHES: usize = 12;
/// Copies of images with a side of fewer pixels were resampled so coarsely that they agree less.
const SMALL_SIDE: f32 = 48.0;
/// Smaller images than this show only a simple shape.
const TINY_SIDE: f32 = 20.0;
/// A larger image's thumbnail has averaged its compression noise away.
const NOISY_SIDE: f32 = 128.0;
/// The blur that hides that noise, in squared pixels of the image.
const DENOISING: f32 = 0.8;
/// With more of one shade, an image may be a mere outline, which others of its kind share.
const LITTLE_GROUND: f32 = 0.33;
/// With more of one shade, an image is plain.
const PLAIN_GROUND: f32 = 0.5;
/// An image that a warp moves by no more than this share of its side is in place.
const LEAST_MOVE: f32 = 0.02;
/// A gap of more 8-bit levels is a change of exposure, which may have clipped the highlights.
const RETONING: f32 = 10.0;

/// An edited copy's patches have at least this mean correlation.
const LEAST_IN_PLACE: f32 = 0.95;
/// Other products of one outline reach 0.96 once they are aligned.
const LEAST_MOVED: f32 = 0.97;
const LEAST_SMALL: f32 = 0.88;
/// An exact copy reaches these correlations on average, and in its worst patch.
const EXACT: [f32; 2] = [0.98, 0.9];
const EXACT_SIMPLE: [f32; 2] = [0.997, 0.985];
const EXACT_MOVED: [f32; 2] = [LEAST_MOVED, 0.7];
/// A copy that is spoilt in part reaches these on average, and in the better half of its patches.
const COVERED: [f32; 2] = [0.6, 0.995];
const COVERED_MOVED: [f32; 2] = [0.8, 0.997];
const CLIPPED: [f32; 2] = [0.82, 0.975];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Grade {
    /// Alike, but no copy.
    Similar,
    /// A copy with some differences, unless many other images are as alike.
    Edited,
    /// No patch disagrees.
    Exact,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Match {
    pub grade: Grade,
    /// One product in two colours may have any grade, and is no copy.
    pub colouring: Colouring,
    /// The mean correlation of their patches.
    pub correlation: f32,
    /// One is the other mirrored, or turned by right angles.
    pub is_turned: bool,
    /// One is shifted, scaled or rotated against the other.
    pub is_moved: bool,
    /// Both are mostly one shade, as digits, forms and products on white are.
    pub is_plain: bool,
}

impl Match {
    /// `warp` leads from the second image into the first.
    pub(super) fn new(pair: [&Fingerprint; 2], warp: &Affine, agreement: Agreement) -> Self {
        let Agreement { patches, mean, better_half, worst } = agreement;
        let distances = Turn::all().map(|turn| (warp.distance(&turn.affine()), turn));
        let (distance, turn) =
            distances.min_by(|a, b| a.0.total_cmp(&b.0)).expect("there are eight");
        let is_moved = distance > LEAST_MOVE;
        let ground = least_ground(pair);
        let (is_plain, is_small) = (ground > PLAIN_GROUND, is_small(pair));
        let is_retoned = (pair[0].brightness() - pair[1].brightness()).abs() > RETONING;
        // Any simple shape can be warped onto another of its kind.
        let is_simple =
            patches < FEWEST_PATCHES || (is_plain && is_small) || shortest_side(pair) < TINY_SIDE;

        let agrees_everywhere = |[least, of_worst]: [f32; 2]| mean >= least && worst >= of_worst;
        let agrees_in_part = |[least, of_half]: [f32; 2]| mean >= least && better_half >= of_half;
        let is_exact = match (is_moved, is_simple) {
            (false, true) => agrees_everywhere(EXACT_SIMPLE),
            (false, false) => agrees_everywhere(EXACT),
            (true, _) => !is_simple && ground < LITTLE_GROUND && agrees_everywhere(EXACT_MOVED),
        };
        let (least, is_spoilt) = if is_moved {
            (LEAST_MOVED, !is_plain && agrees_in_part(COVERED_MOVED))
        } else {
            (LEAST_IN_PLACE, agrees_in_part(COVERED) || (is_retoned && agrees_in_part(CLIPPED)))
        };
        let is_edited = is_spoilt || mean >= if is_small { LEAST_SMALL } else { least };
        let grade = match () {
            _ if is_exact => Grade::Exact,
            _ if !is_simple && is_edited => Grade::Edited,
            _ => Grade::Similar,
        };
        Self {
            grade,
            colouring: Colouring::Same,
            correlation: mean,
            is_turned: turn != Turn::NONE,
            is_moved,
            is_plain: is_plain || is_simple,
        }
    }
}

pub(super) fn is_small(pair: [&Fingerprint; 2]) -> bool {
    shortest_side(pair) < SMALL_SIDE
}

/// The blur under which copies agree despite compression, in squared pixels of 64.
///
/// Small images have a lower bar instead, and blur would make different digits agree.
pub(super) fn denoising(pair: [&Fingerprint; 2]) -> f32 {
    let side = shortest_side(pair);
    let is_noisy = (SMALL_SIDE..NOISY_SIDE).contains(&side) && least_ground(pair) < LITTLE_GROUND;
    if is_noisy { DENOISING * (64.0 / side).powi(2) } else { 0.0 }
}

fn least_ground(pair: [&Fingerprint; 2]) -> f32 {
    pair[0].ground_share().min(pair[1].ground_share())
}

fn shortest_side(pair: [&Fingerprint; 2]) -> f32 {
    pair.iter().flat_map(|print| print.size()).fold(f32::MAX, f32::min)
}
