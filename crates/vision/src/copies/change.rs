//! What has changed from one frame of a video to a later one.
//!
//! Two videos of one fixed camera look alike in every frame. Only shared footage also changes alike.

use super::colours;
use super::grid::Grid;
use super::thumbnail::{NOISE, SIDE, Thumbnail, beyond};

/// Compression alone changes a pixel, or a cell of colour, by up to this many 8-bit levels.
const FAINT: f32 = 2.0;
/// The camera is taken for a fixed one if this share of the pixels stays as it is.
const LEAST_UNCHANGED: f32 = 0.7;
/// A cell of colour counts as much as the pixels that it covers.
const PIXELS_IN_CELL: f32 = (SIDE / colours::SIDE).pow(2) as f32;

pub struct Change<'a> {
    frames: [&'a Thumbnail; 2],
    /// What the second frame shows that the first, at any exposure, does not.
    levels: Grid<SIDE>,
}

impl<'a> Change<'a> {
    /// A fade or a flicker is no change, as the first frame is fitted to the exposure of the second.
    pub fn between(from: &'a Thumbnail, to: &'a Thumbnail) -> Self {
        let gain = to.levels.dot(&from.levels) / from.energy.max(1.0);
        let levels = to.levels.zip(&from.levels, |now, before| now - gain * before);
        Self { frames: [from, to], levels }
    }

    /// Whether the second frame differs by enough to be worth comparing as well as the first.
    pub fn is_noticeable(&self) -> bool {
        self.exceeds(FAINT)
    }

    /// Whether it stands so far above the noise that another copy of the video shows it too.
    pub fn is_clear(&self) -> bool {
        self.exceeds(NOISE)
    }

    /// One pixel that changes by four times the `floor` is enough, as are nine that change by twice.
    fn exceeds(&self, floor: f32) -> bool {
        let excess = self.levels.map(|level| beyond(level, floor));
        excess.dot(&excess) >= 9.0 * floor * floor
    }

    /// Whether most of the picture stays as it is, as it does before a fixed camera.
    pub fn is_local(&self) -> bool {
        let [from, to] = self.frames;
        let shift = to.mean - from.mean;
        let is_unchanged = |now: f32, before: f32| f32::from((now - before + shift).abs() < FAINT);
        let unchanged = to.levels.zip(&from.levels, is_unchanged);
        unchanged.dot(&unchanged) >= LEAST_UNCHANGED * (SIDE * SIDE) as f32
    }

    /// The correlation of two changes in brightness.
    pub fn correlation(&self, other: &Self) -> f32 {
        let [a, b, _] = where_changed(&self.levels, &other.levels, NOISE);
        a.dot(&b) / (a.dot(&a) * b.dot(&b)).sqrt().max(1.0)
    }

    /// The share of the energy of two changes in which they differ, beyond noise. Unlike their
    /// correlation, it shows whether what moves has the same shade and colour.
    pub fn mismatch(&self, other: &Self) -> f32 {
        let contrast = contrast_ratio(self.frames[1], other.frames[1]);
        let rescaled = other.levels.map(|level| contrast * level);
        let (mut differing, mut total) = energies(&self.levels, &rescaled, NOISE);
        if let (Some(first), Some(second)) = (self.of_colours(), other.of_colours()) {
            for (a, b) in first.iter().zip(&second) {
                let (differing_in_plane, total_in_plane) = energies(a, b, FAINT);
                differing += PIXELS_IN_CELL * differing_in_plane;
                total += PIXELS_IN_CELL * total_in_plane;
            }
        }
        differing / total.max(1.0)
    }

    /// Returns the change in Cb and Cr, unless the video is grey.
    fn of_colours(&self) -> Option<[Grid<{ colours::SIDE }>; 2]> {
        let [from, to] = self.frames.map(Thumbnail::chroma);
        let mut levels = from.iter().chain(&to).flat_map(|plane| plane.0.as_flattened());
        (levels.any(|level| level.abs() > FAINT))
            .then(|| [0, 1].map(|plane| to[plane].zip(&from[plane], |now, before| now - before)))
    }
}

/// Returns both changes at the places where either exceeds the `floor`, and a mask of those places.
fn where_changed<const N: usize>(a: &Grid<N>, b: &Grid<N>, floor: f32) -> [Grid<N>; 3] {
    let mask = a.zip(b, |a, b| f32::from(a.abs().max(b.abs()) > floor));
    let [a, b] = [a, b].map(|levels| levels.zip(&mask, |level, counts| level * counts));
    [a, b, mask]
}

/// Returns the energy of the difference between two changes, less their noise, and that of both.
fn energies<const N: usize>(a: &Grid<N>, b: &Grid<N>, floor: f32) -> (f32, f32) {
    let [a, b, mask] = where_changed(a, b, floor);
    let (total, noise) = (a.dot(&a) + b.dot(&b), 2.0 * FAINT * FAINT * mask.dot(&mask));
    ((total - 2.0 * a.dot(&b) - noise).max(0.0), total)
}

/// How much steeper the edges of the first frame are. Those that only one has, as of a logo, do not
/// count.
fn contrast_ratio(first: &Thumbnail, second: &Thumbnail) -> f32 {
    let [[a, _], [b, _]] = [first, second].map(|frame| frame.levels.slopes());
    let in_both = a.zip(&b, |a, b| f32::from((a - b).abs() < (a + b).abs() / 3.0));
    let [a, b] = [a, b].map(|slopes| slopes.map(f32::abs).dot(&in_both).max(1.0));
    a / b
}
