//! Traces of processing that a person would see: bars, black corners and watermarks.

use crate::{Fingerprint, Plane};

const SIDE: usize = Fingerprint::DETAIL_SIDE;
/// An 8-bit level up to this counts as black, which allows for compression.
const BLACK: u8 = 12;
const BAR_TOLERANCE: u8 = 5;
const THINNEST_BAR: usize = 2;
/// The side of the window in which a watermark is sought, and its step.
const WINDOW: usize = 8;
const STEP: usize = 2;
const LEAST_CORRELATION: f32 = 0.65;
/// A pattern that fewer of a set's images have is no watermark of that set.
const LEAST_SHARE: f32 = 0.25;
const FEWEST_MARKED: usize = 10;
/// Images that share more of all their edges than this show one shape or view.
const MOST_SHARED: f32 = 0.35;

impl Fingerprint {
    /// The levels along a line, counted inwards from the top, bottom, left or right.
    fn line(&self, side: usize, depth: usize) -> impl Iterator<Item = u8> + Clone {
        let fixed = if side.is_multiple_of(2) { depth } else { SIDE - 1 - depth };
        (0..SIDE).map(move |along| {
            self.detail()[if side < 2 { fixed * SIDE + along } else { along * SIDE + fixed }]
        })
    }

    /// Two opposite bars of one shade, which end in a straight edge.
    pub fn has_bars(&self) -> bool {
        let shade = self.detail()[0];
        let differing = |side, depth| {
            self.line(side, depth).filter(|level| level.abs_diff(shade) > BAR_TOLERANCE).count()
        };
        let is_bar = |side: usize| {
            let depth = (0..SIDE / 2 - 4).find(|&depth| differing(side, depth) > 0);
            depth.is_some_and(|depth| {
                depth >= THINNEST_BAR && 10 * differing(side, depth + 1) >= 9 * SIDE
            })
        };
        [[0, 1], [2, 3]].into_iter().any(|sides| sides.into_iter().all(is_bar))
    }

    /// A black wedge along each side, as a rotation leaves.
    pub fn has_black_corners(&self) -> bool {
        let black = |side, depth| self.line(side, depth).filter(|&level| level <= BLACK).count();
        let has_wedge = |side| {
            (SIDE / 8..SIDE - 2).contains(&black(side, 0)) && black(side, SIDE / 3) < SIDE / 4
        };
        [0, SIDE - 1, SIDE * (SIDE - 1), SIDE * SIDE - 1]
            .iter()
            .all(|&corner| self.detail()[corner] <= BLACK)
            && (0..4).all(has_wedge)
    }

    /// Its edges, of which the strong ones count alike.
    fn edges(&self) -> Plane {
        const TAPS: [f32; 5] = [0.2; 5];
        let grey = Plane::new(SIDE, self.detail().iter().map(|&level| level.into()).collect());
        grey.zip_with(&grey.filtered_across(&TAPS).filtered_down(&TAPS), |level, near| {
            (level - near).clamp(-24.0, 24.0)
        })
    }
}

/// A small pattern that many otherwise unrelated images have in one place.
pub struct Watermark {
    corner: usize,
    pattern: Vec<f32>,
}

impl Watermark {
    pub fn find(images: &[&Fingerprint]) -> Option<Self> {
        let edges: Vec<Plane> = images.iter().map(|image| image.edges()).collect();
        let rough = Self::in_mean(&mean(&Vec::from_iter(&edges))?)?;
        let marked = Vec::from_iter(edges.iter().filter(|edges| rough.is_in(edges)));
        let mean = mean(&marked)?;
        let own_energy: f32 = marked.iter().map(|edges| energy(edges.values())).sum();
        let is_common = marked.len() as f32 >= LEAST_SHARE * images.len() as f32;
        let is_small = energy(mean.values()) * marked.len() as f32 <= MOST_SHARED * own_energy;
        (is_common && is_small).then(|| Self::in_mean(&mean))?
    }

    pub fn is_on(&self, image: &Fingerprint) -> bool {
        self.is_in(&image.edges())
    }

    /// The window whose weaker direction has the strongest edges: a horizon or a frame has only one.
    fn in_mean(mean: &Plane) -> Option<Self> {
        let starts = (0..=SIDE - WINDOW).step_by(STEP);
        let corners =
            starts.clone().flat_map(|top| starts.clone().map(move |left| top * SIDE + left));
        let strength = |corner: usize| {
            let pattern = window(mean, corner);
            let along = |step: usize| {
                let inner = (0..WINDOW * (WINDOW - 1)).filter(|place| place % WINDOW < WINDOW - 1);
                inner.map(|place| (pattern[place + step] - pattern[place]).powi(2)).sum::<f32>()
            };
            (along(1).min(along(WINDOW)), corner)
        };
        let (_, corner) = corners.map(strength).max_by(|a, b| a.0.total_cmp(&b.0))?;
        Some(Self { corner, pattern: window(mean, corner) })
    }

    fn is_in(&self, edges: &Plane) -> bool {
        let corner = window(edges, self.corner);
        let shared: f32 = corner.iter().zip(&self.pattern).map(|(a, b)| a * b).sum();
        shared > LEAST_CORRELATION * (energy(&corner) * energy(&self.pattern)).sqrt()
    }
}

fn window(plane: &Plane, corner: usize) -> Vec<f32> {
    plane.values()[corner..]
        .chunks(SIDE)
        .take(WINDOW)
        .flat_map(|row| &row[..WINDOW])
        .copied()
        .collect()
}

fn energy(values: &[f32]) -> f32 {
    values.iter().map(|value| value * value).sum()
}

fn mean(planes: &[&Plane]) -> Option<Plane> {
    let mut sums = vec![0.0; SIDE * SIDE];
    for plane in planes {
        sums.iter_mut()
            .zip(plane.values())
            .for_each(|(sum, value)| *sum += value / planes.len() as f32);
    }
    (planes.len() >= FEWEST_MARKED).then(|| Plane::new(SIDE, sums))
}
