//! Compresses a sharp thumbnail for the cache.
//!
//! Each patch is rounded to a step that grows with its own edges, so a faint or flat patch stays
//! exact. Each pixel is then predicted from three neighbours, and zstd codes the errors.

use std::cell::RefCell;

use zstd::bulk::{Compressor, Decompressor};
use zstd::zstd_safe::CParameter;

use crate::picture::SMALL_SIDE as SIDE;

const PATCH: usize = 8;
const PATCHES: usize = SIDE / PATCH;
/// No pixel changes by more than half of this many 8-bit levels.
const LARGEST_STEP: usize = 5;
/// A step is at most this many times its patch's edges. That takes about 0.002 from the correlation of
/// two copies, and a quarter from the bytes.
const STEP_PER_EDGE: f32 = 1.5;

/// For each step, the number of steps that is nearest to each level.
static ROUNDED: [[u8; 256]; LARGEST_STEP] = {
    let (mut table, mut place) = ([[0; 256]; LARGEST_STEP], 0);
    while place < LARGEST_STEP * 256 {
        let (step, level) = (place / 256 + 1, place % 256);
        table[step - 1][level] = ((level + step / 2) / step) as u8;
        place += 1;
    }
    table
};

const HAS_MEMORY: &str = "there is memory for zstd";
thread_local! {
    static COMPRESSOR: RefCell<Compressor<'static>> = RefCell::new({
        let mut compressor = Compressor::new(1).expect(HAS_MEMORY);
        // Shorter repeats occur by chance, and cost more than their bytes.
        compressor.set_parameter(CParameter::MinMatch(7)).expect("zstd allows this length");
        compressor
    });
    static DECOMPRESSOR: RefCell<Decompressor<'static>> =
        RefCell::new(Decompressor::new().expect(HAS_MEMORY));
}

type Halved = [[u8; SIDE / 2]; SIDE / 2];

/// The `head` is kept as it is.
pub(super) fn pack(head: &[u8], levels: &[u8], blurred: &Halved) -> Vec<u8> {
    let (steps, mut errors) = (steps(blurred), [0; SIDE * SIDE]);
    rebuild(&steps, |pixel, predicted, rounded| {
        let actual = rounded[usize::from(levels[pixel])];
        errors[pixel] = actual.wrapping_sub(predicted);
        actual
    });
    let plain = [head, &steps, &errors].concat();
    COMPRESSOR.with_borrow_mut(|compressor| compressor.compress(&plain)).expect(HAS_MEMORY)
}

/// Returns the head, which has this length, and the levels.
pub(super) fn unpack(packed: &[u8], head: usize) -> (Vec<u8>, [u8; SIDE * SIDE]) {
    let length = head + PATCHES * PATCHES + SIDE * SIDE;
    let plain =
        DECOMPRESSOR.with_borrow_mut(|decompressor| decompressor.decompress(packed, length));
    let plain = plain.expect("the cache checks what it gives back");
    let (steps, errors) = plain[head..].split_at(PATCHES * PATCHES);
    (
        plain[..head].into(),
        rebuild(steps, |pixel, predicted, _| predicted.wrapping_add(errors[pixel])),
    )
}

/// A patch's edges are those of its faintest quarter, which may be all of it that a copy shows. They
/// are measured as the mean gap between a blurred pixel and its four neighbours.
fn steps(blurred: &Halved) -> [u8; PATCHES * PATCHES] {
    const LAST: usize = SIDE / 2 - 1;
    let mut quarters = [[0; 2 * PATCHES]; 2 * PATCHES];
    for (y, row) in blurred.iter().enumerate() {
        let (above, below) = (&blurred[y.max(1) - 1], &blurred[LAST.min(y + 1)]);
        for (x, &level) in row.iter().enumerate() {
            let around = [above[x], below[x], row[x.max(1) - 1], row[LAST.min(x + 1)]];
            let around: u16 = around.into_iter().map(u16::from).sum();
            quarters[y / 2][x / 2] += around.abs_diff(4 * u16::from(level));
        }
    }
    std::array::from_fn(|patch| {
        let (y, x) = (patch / PATCHES * 2, patch % PATCHES * 2);
        let [upper, lower] = [y, y + 1].map(|y| quarters[y][x].min(quarters[y][x + 1]));
        let edges = f32::from(upper.min(lower)) / 16.0;
        ((STEP_PER_EDGE * edges) as u8).clamp(1, LARGEST_STEP as u8)
    })
}

/// Builds the rounded thumbnail row by row. `actual` is given a pixel, the number of steps that its
/// neighbours predict and its patch's table, and returns the pixel's own number of steps.
fn rebuild(steps: &[u8], mut actual: impl FnMut(usize, u8, &[u8; 256]) -> u8) -> [u8; SIDE * SIDE] {
    let (mut levels, mut above) = ([0; SIDE * SIDE], [0; SIDE]);
    for (y, row) in levels.as_chunks_mut::<SIDE>().0.iter_mut().enumerate() {
        for (patch, &step) in steps[y / PATCH * PATCHES..][..PATCHES].iter().enumerate() {
            let (rounded, left) = (&ROUNDED[usize::from(step) - 1], patch * PATCH);
            let round = |level: u8| rounded[usize::from(level)];
            // A pixel is predicted to differ from the one above as the pixel before it does.
            let mut rise =
                left.checked_sub(1).map_or(0, |x| round(row[x]).wrapping_sub(round(above[x])));
            for x in left..left + PATCH {
                let base = round(above[x]);
                let count = actual(y * SIDE + x, base.wrapping_add(rise), rounded);
                rise = count.wrapping_sub(base);
                row[x] = count.saturating_mul(step);
            }
        }
        above = *row;
    }
    levels
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn faint_patches_stay_exact_and_no_pixel_moves_by_more_than_two_levels() {
        let level = |pixel: usize| match (pixel / SIDE, pixel % SIDE) {
            (y @ ..24, x) => (100 + x / 4 + y % 2) as u8,
            (y, x) => ((x / 3 * 97) ^ (y / 3 * 61)) as u8,
        };
        let levels = Vec::from_iter((0..SIDE * SIDE).map(level));
        let packed = pack(b"head", &levels, &crate::fingerprint::blurred(&levels));
        let (head, unpacked) = unpack(&packed, 4);
        assert_eq!((&head[..], &unpacked[..16 * SIDE]), (&b"head"[..], &levels[..16 * SIDE]));
        assert_eq!(levels.iter().zip(unpacked).map(|(a, b)| a.abs_diff(b)).max(), Some(2));
        assert!(packed.len() < levels.len() / 2);
    }
}
