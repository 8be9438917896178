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

use crate::Fingerprint;
use affine::{Affine, Turn};
use recolouring::Tones;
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
    let image = Image::new(fingerprint);
    image.places().map(|place| image.view(place).signature()).collect()
}

/// The search for one image's copies.
pub struct Search<'a> {
    image: Image<'a>,
    views: Vec<View>,
    /// The parts that a copy may show, and their signatures. The whole image comes first.
    windows: Vec<Window>,
    signatures: Vec<Signature>,
}

#[derive(Clone, Copy)]
struct Window {
    view: usize,
    place: Affine,
    /// In how many of the eight turns the index is asked for it.
    turns: usize,
}

impl<'a> Search<'a> {
    pub fn new(fingerprint: &'a Fingerprint) -> Self {
        let image = Image::new(fingerprint);
        let mut views: Vec<View> = image.places().map(|place| image.view(place)).collect();

        let [width, height] = fingerprint.size();
        for degrees in ANGLES {
            // A rotation may keep the canvas, or enlarge it to keep the corners.
            for scale in [1.0, 1.0 - degrees.abs() / 75.0] {
                let aspect = (width / height).clamp(0.5, 2.0);
                views.push(image.view(Affine::rotation(degrees, aspect, scale)));
            }
        }
        let crops = signature::of_crops(&views[0].shapes).map(|(place, signature)| {
            // Mirrored larger crops would cost half as much again.
            let is_slight = place.0[0][0].min(place.0[1][1]) > 0.8;
            let turns = if place == Affine::IDENTITY { 8 } else { 1 + usize::from(is_slight) };
            (Window { view: 0, place, turns }, signature)
        });
        let others = (1..views.len()).map(|view| {
            let window = Window { view, place: Affine::IDENTITY, turns: 2 };
            (window, views[view].signature())
        });
        let (windows, signatures) = crops.chain(others).unzip();
        Self { image, views, windows, signatures }
    }

    /// What to ask an index for to find the copies that show the whole image, as it is.
    pub fn unmoved(&self) -> &[Signature] {
        &self.signatures[..1]
    }

    /// The same for those that are turned, cropped, rotated or without its border.
    pub fn moved(&self) -> Vec<Signature> {
        let all = self.windows.iter().zip(&self.signatures);
        all.flat_map(|(window, signature)| {
            Turn::all().take(window.turns).map(|turn| signature::turned(signature, turn))
        })
        .collect()
    }

    /// How `other`, which has these [`signatures`], matches this image or a part of it.
    pub fn compare(&self, other: &Fingerprint, signatures: &[Signature]) -> Option<Match> {
        let is_near = signature::nearest(self.unmoved(), &signatures[0]).1 >= LEAST_UNMOVED;
        let nearest = self.nearest_window(signatures);
        if !is_near && nearest.is_none() {
            return None;
        }
        let image = Image::new(other);
        let whole = is_near.then(|| image.view(Affine::IDENTITY));
        let in_place = whole.as_ref().and_then(|view| {
            let (query, other) = (self.side(0), Side { image: &image, view });
            Some(graded(query, other, Affine::IDENTITY, verify::in_place(query, other)?))
        });
        if in_place.is_some_and(|found| found.grade > Grade::Similar) {
            return in_place;
        }
        let aligned = nearest.and_then(|(window, view, turn)| {
            let view = match whole {
                Some(whole) if view == 0 => whole,
                _ => image.view(image.places().nth(view)?),
            };
            let (query, other) = (self.side(window.view), Side { image: &image, view: &view });
            let start = window.place.after(&turn.affine().inverse());
            let (warp, agreement) = verify::aligned(query, other, start)?;
            Some(graded(query, other, warp, agreement))
        });
        in_place.into_iter().chain(aligned).max_by(|a, b| a.correlation.total_cmp(&b.correlation))
    }

    fn side(&self, view: usize) -> Side<'_> {
        Side { image: &self.image, view: &self.views[view] }
    }

    /// With the other image's view that it resembles, and that view's turn.
    fn nearest_window(&self, signatures: &[Signature]) -> Option<(Window, usize, Turn)> {
        let mut best = (LEAST_MOVED, None);
        for (view, signature) in signatures.iter().enumerate() {
            for turn in Turn::all() {
                let turned = signature::turned(signature, turn);
                let (window, likeness) = signature::nearest(&self.signatures, &turned);
                let likeness = likeness - if turn == Turn::NONE { 0.0 } else { TURN_HANDICAP };
                if likeness > best.0 {
                    best = (likeness, Some((self.windows[window], view, turn)));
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
    let tones = |image: &Image, warp: &Affine| Tones {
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
