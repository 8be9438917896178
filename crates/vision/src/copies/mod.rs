//! Recognises copies of an image, however they were resized, cropped, rotated or painted over.
//!
//! Short signatures find candidates through an index. Each candidate is aligned with the image,
//! and their edges are then compared patch by patch.

mod affine;
mod align;
mod change;
mod colours;
mod filters;
mod grade;
mod grid;
mod patches;
mod recolouring;
mod signature;
mod thumbnail;
mod verify;
mod view;

pub use change::Change;
pub use grade::{Grade, Match};
pub use recolouring::Colouring;
pub use signature::Signature;
pub use thumbnail::{Background, Thumbnail, mirrored};

use std::cell::{LazyCell, OnceCell};

use crate::Fingerprint;
use affine::{Affine, Turn};
use recolouring::Tones;
use signature::{CROPS, FULL_LIKENESS, Table};
use verify::Side;
use view::{Image, View};

/// The angles are in degrees. A signature bears about four more or fewer.
const ANGLES: [f32; 4] = [-13.0, -6.0, 6.0, 13.0];
/// No copy's signature correlates less with that of the image, or of its nearest window.
const LEAST_UNMOVED: f32 = 0.35;
const LEAST_MOVED: f32 = 0.6;
/// A nearly symmetric image fits its mirror image too, so a turn must fit better by this much.
const TURN_HANDICAP: f32 = 0.03;

/// What an index stores for an image: its signature, and that of what a border encloses.
pub fn signatures(fingerprint: &Fingerprint) -> Vec<Signature> {
    let image = Image { fingerprint };
    image.places().map(|place| image.view(place).signature()).collect()
}

/// The search for one image's copies. It is small, since many wait for an index together.
pub struct Search<'a> {
    image: Image<'a>,
    /// The views are the whole image, what any border encloses, and the rotations.
    places: Vec<Affine>,
    /// The windows are the parts that a copy may show: the first view's crops, and each other view.
    windows: Vec<Signature>,
}

impl<'a> Search<'a> {
    /// The least dot products with [`Self::unmoved`] and [`Self::moved`] that are worth comparing.
    pub const LEAST_LIKENESSES: [i16; 2] =
        [(LEAST_UNMOVED * FULL_LIKENESS) as i16, (LEAST_MOVED * FULL_LIKENESS) as i16];

    pub fn new(fingerprint: &'a Fingerprint) -> Self {
        let image = Image { fingerprint };
        let mut places = Vec::from_iter(image.places());
        let [width, height] = fingerprint.size();
        for degrees in ANGLES {
            // A rotation may keep the canvas, or enlarge it to keep the corners.
            for scale in [1.0, 1.0 - degrees.abs() / 75.0] {
                places.push(Affine::rotation(degrees, (width / height).clamp(0.5, 2.0), scale));
            }
        }
        let mut windows = signature::of_crops(&image.view(places[0]).shapes);
        windows.extend(places[1..].iter().map(|&place| image.view(place).signature()));
        Self { image, places, windows }
    }

    /// What to ask an index for to find the copies that show the whole image, as it is.
    pub fn unmoved(&self) -> Signature {
        self.windows[0]
    }

    /// The same for those that are turned, cropped, rotated or without its border.
    pub fn moved(&self) -> impl Iterator<Item = Signature> {
        self.windows.iter().enumerate().flat_map(|(window, signature)| {
            let [[width, ..], [_, height, _]] = locate(window).1.0;
            // Mirrored larger crops would cost half as much again.
            let turns = if window == 0 { 8 } else { 1 + usize::from(width.min(height) > 0.8) };
            Turn::all().take(turns).map(|turn| signature::turned(signature, turn))
        })
    }

    pub fn comparison(&self) -> Comparison<'_> {
        let views = self.places.iter().map(|_| OnceCell::new()).collect();
        Comparison { search: self, windows: Table::new(&self.windows), views }
    }
}

/// Returns a window's view, and its place in that.
fn locate(window: usize) -> (usize, Affine) {
    match window.checked_sub(CROPS) {
        Some(beyond) => (beyond + 1, Affine::IDENTITY),
        None => (0, signature::crop(window)),
    }
}

/// Compares one image with its candidates.
pub struct Comparison<'a> {
    search: &'a Search<'a>,
    windows: Table,
    views: Vec<OnceCell<Box<View>>>,
}

impl Comparison<'_> {
    /// How `other`, which has these [`signatures`], matches this image or a part of it.
    pub fn with(&self, other: &Fingerprint, signatures: &[Signature]) -> Option<Match> {
        let image = Image { fingerprint: other };
        let whole = LazyCell::new(|| image.view(Affine::IDENTITY));
        let is_near =
            signature::correlation(&self.search.unmoved(), &signatures[0]) >= LEAST_UNMOVED;
        let in_place = is_near.then_some(()).and_then(|()| {
            let (query, other) = (self.side(0), Side { image, view: &whole });
            Some(graded(query, other, Affine::IDENTITY, verify::in_place(query, other)?))
        });
        if in_place.is_some_and(|found| found.grade > Grade::Similar) {
            return in_place;
        }
        let aligned = self.nearest_window(signatures).and_then(|(window, view, turn)| {
            let view = if view == 0 { &*whole } else { &image.view(image.places().nth(view)?) };
            let (own_view, place) = locate(window);
            let (query, other) = (self.side(own_view), Side { image, view });
            let start = place.after(&turn.affine().inverse());
            let (warp, agreement) = verify::aligned(query, other, start)?;
            Some(graded(query, other, warp, agreement))
        });
        in_place.into_iter().chain(aligned).max_by(|a, b| a.correlation.total_cmp(&b.correlation))
    }

    fn side(&self, view: usize) -> Side<'_> {
        let Search { image, places, .. } = self.search;
        Side {
            image: *image,
            view: self.views[view].get_or_init(|| image.view(places[view]).into()),
        }
    }

    /// With the other image's view that it resembles, and that view's turn.
    fn nearest_window(&self, signatures: &[Signature]) -> Option<(usize, usize, Turn)> {
        let mut best = (LEAST_MOVED, None);
        for (view, signature) in signatures.iter().enumerate() {
            for turn in Turn::all() {
                let (window, likeness) = self.windows.nearest(&signature::turned(signature, turn));
                let likeness = likeness - if turn == Turn::NONE { 0.0 } else { TURN_HANDICAP };
                if likeness > best.0 {
                    best = (likeness, Some((window, view, turn)));
                }
            }
        }
        best.1
    }
}

/// `warp` leads from the other's view into the first.
fn graded(query: Side, other: Side, warp: Affine, agreement: patches::Agreement) -> Match {
    let pair = [query.image.fingerprint, other.image.fingerprint];
    let warps = [query.view.place.after(&warp), other.view.place];
    let found = Match::new(pair, &warps[0].after(&warps[1].inverse()), agreement);
    if found.grade == Grade::Similar {
        return found;
    }
    let tones = |image: Image, warp: &Affine| Tones {
        levels: image.sampled(warp),
        colours: colours::sampled(image.fingerprint, warp),
    };
    let tones = [&tones(query.image, &warps[0]), &tones(other.image, &warps[1])];
    let overlap = query.overlap(&warp, 0.0);
    let has_its_colours = colours::agree(pair, warps, &query.overlap(&warp, 0.0))
        || recolouring::is_rebalanced(tones, &overlap);
    let colouring = if has_its_colours {
        recolouring::colouring(tones, &overlap, found.is_moved)
    } else {
        Colouring::Recoloured
    };
    Match { colouring, ..found }
}
