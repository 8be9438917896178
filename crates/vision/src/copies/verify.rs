//! Lays one view over another, from coarse to fine, and gives up as soon as they plainly differ.

use super::affine::Affine;
use super::align::{Template, correlation};
use super::filters;
use super::grade;
use super::grid::Grid;
use super::patches::Agreement;
use super::view::{Image, View};

/// This share of the side is left out along each edge, where the filters see the border.
const MARGIN: f32 = 0.06;
/// The correlation that each round of alignment must have reached.
const COARSE_ROUNDS: [f32; 6] = [0.4, 0.6, 0.67, 0.7, 0.7, 0.7];
const MEDIUM_ROUNDS: [f32; 4] = [0.45, 0.68, 0.75, 0.78];
const FINE_ROUNDS: [f32; 2] = [0.0, 0.0];
/// For images that are compared as they lie, a part of which may be covered.
const LEAST_IN_PLACE: f32 = 0.55;
/// An alignment that strays further from its start, as a share of the side, has found nothing.
const FURTHEST: f32 = 0.25;

/// One side of a comparison.
#[derive(Clone, Copy)]
pub(super) struct Side<'a> {
    pub image: Image<'a>,
    pub view: &'a View,
}

impl Side<'_> {
    /// How blurred it is across and down when sampled through `warp`, in squared pixels of 64.
    fn blur(&self, warp: &Affine) -> [f32; 2] {
        let whole = self.view.place.after(warp);
        // Resizing blurs by a sixth of a squared pixel, and so does interpolation.
        let variance = if whole == Affine::IDENTITY { 1.0 / 6.0 } else { 1.0 / 3.0 };
        let [width, height] = self.image.fingerprint.size().map(|side| side.min(64.0) / 64.0);
        let [x, y] = whole.0;
        [0, 1].map(|axis| variance / ((x[axis] * width).powi(2) + (y[axis] * height).powi(2)))
    }

    /// Marks where `warp` leads into both the view and the image.
    pub fn overlap<const N: usize>(&self, warp: &Affine, margin: f32) -> Grid<N> {
        Grid::inside(&[Affine::IDENTITY, *warp, self.view.place.after(warp)], margin)
    }

    /// Blurred as much as an image whose blur is `other`, if that is more.
    fn edges<const N: usize>(&self, warp: &Affine, other: [f32; 2]) -> Grid<N> {
        let (inherent, sampled) =
            (self.blur(warp), self.image.sampled(&self.view.place.after(warp)));
        let more =
            [0, 1].map(|axis| (other[axis] - inherent[axis]).max(0.0) * (N * N) as f32 / 4096.0);
        if more[0].max(more[1]) < 0.1 {
            filters::edges(&sampled)
        } else {
            filters::edges(&sampled.softened(more))
        }
    }
}

fn has_detail(query: Side, other: Side) -> bool {
    !grade::is_small([query.image.fingerprint, other.image.fingerprint])
}

/// What each must be blurred to, for [`Side::edges`]: the other's blur, or more to hide noise.
fn blurs(query: Side, other: Side, warp: &Affine) -> [[f32; 2]; 2] {
    let least = grade::denoising([query.image.fingerprint, other.image.fingerprint]);
    [other.blur(&Affine::IDENTITY), query.blur(warp)].map(|blur| blur.map(|axis| axis.max(least)))
}

/// Compares two images without aligning them, which a box or a caption could mislead.
pub(super) fn in_place(query: Side, other: Side) -> Option<Agreement> {
    fn at<const N: usize>(query: Side, other: Side) -> Option<Agreement> {
        let [own_blur, other_blur] = blurs(query, other, &Affine::IDENTITY);
        let a: Grid<N> = query.edges(&Affine::IDENTITY, own_blur);
        let b = other.edges(&Affine::IDENTITY, other_blur);
        Agreement::of(&a, &b, &query.overlap(&Affine::IDENTITY, MARGIN))
    }
    let (a, b) = (&query.view.shapes, &other.view.shapes);
    if a.dot(b) <= LEAST_IN_PLACE * (a.dot(a) * b.dot(b)).sqrt() {
        return None;
    }
    if has_detail(query, other) { at::<64>(query, other) } else { at::<32>(query, other) }
}

/// Also gives the warp from the other's view into the first, which begins at `start`.
pub(super) fn aligned(query: Side, other: Side, start: Affine) -> Option<(Affine, Agreement)> {
    let warp = coarsely(query, other, start)?;
    let medium = finely::<32>(query, other, warp, &MEDIUM_ROUNDS)?;
    if has_detail(query, other) {
        finely::<64>(query, other, medium.0, &FINE_ROUNDS)
    } else {
        Some(medium)
    }
}

fn coarsely(query: Side, other: Side, start: Affine) -> Option<Affine> {
    let template = Template::<16>::new(other.view.shapes.halved());
    let mut warp = start;
    for least in COARSE_ROUNDS {
        let (seen, overlap) = (query.view.shapes.warped(&warp), query.overlap(&warp, MARGIN / 2.0));
        let reached = correlation(&template.image, &seen, &overlap);
        (reached >= least).then_some(())?;
        let next = template.step(&warp, &seen, &overlap, 1.5);
        (next.distance(&start) < FURTHEST).then_some(())?;
        if next.distance(&warp) < 0.008 {
            return (reached >= COARSE_ROUNDS[5]).then_some(next);
        }
        warp = next;
    }
    Some(warp)
}

fn finely<const N: usize>(
    query: Side,
    other: Side,
    mut warp: Affine,
    rounds: &[f32],
) -> Option<(Affine, Agreement)> {
    let [blur, other_blur] = blurs(query, other, &warp);
    let edges = other.edges::<N>(&Affine::IDENTITY, other_blur);
    let (template, last) = (Template::new(filters::normalised(&edges)), rounds.len() - 1);
    for (round, &least) in rounds.iter().enumerate() {
        let (seen, overlap) = (query.edges(&warp, blur), query.overlap(&warp, MARGIN));
        let evened = filters::normalised(&seen);
        let reached = correlation(&template.image, &evened, &overlap);
        (reached >= least).then_some(())?;
        let next = template.step(&warp, &evened, &overlap, 0.7);
        if round == last || next.distance(&warp) < 0.15 / N as f32 {
            (reached >= rounds[last]).then_some(())?;
            return Some((next, Agreement::of(&seen, &edges, &overlap)?));
        }
        warp = next;
    }
    None
}
