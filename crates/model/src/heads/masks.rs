//! A detection's mask on the original image.

use stats::detection::Mask;
use vision::Plane;

use super::{Array, Found, Objects};

/// Torchvision's masks are probabilities.
const LEAST_CHANCE: f32 = 0.5;
/// An edge on a whole pixel may move by this much on its way to a share and back.
const ROUNDING_ERROR: f32 = 1e-3;

impl Objects {
    /// Returns `None` for a detector without masks. `size` is the original image's, and `placement`
    /// says where that lies on the input.
    pub fn mask(&self, found: &Found, size: [u32; 2], placement: [f32; 4]) -> Option<Mask> {
        let masks = self.masks.as_ref()?;
        let [across, down] = [0, 1].map(|axis| {
            let on_input =
                |edges: [f32; 4]| [axis, axis + 2].map(|edge| edges[edge] * self.size[axis] as f32);
            Axis::new(size[axis], on_input(placement), on_input(found.edges))
        });
        let share =
            |[x, y]: [f32; 2]| [(x + 0.5) / self.size[0] as f32, (y + 0.5) / self.size[1] as f32];
        Some(match masks.shape[..] {
            [_, _, height, width] => {
                let chances = &masks.values[found.row * height * width..][..height * width];
                let chances = Plane::new(width, chances.into());
                drawn(&across, &down, size, |point| chances.at_share(share(point)) > LEAST_CHANCE)
            }
            _ => {
                // Ultralytics' validation cuts the mask at the input's size, resizes its ones and
                // zeros, and rounds down. So a pixel stays only if all that it lies between are set.
                let logits = mixed(masks, &found.coefficients);
                let grid = down.pixels().flat_map(|y| across.pixels().map(move |x| [x, y]));
                let is_set = Vec::from_iter(grid.map(|pixel| logits.at_share(share(pixel)) > 0.0));
                let columns = across.pixels().count();
                drawn(&across, &down, size, |[x, y]| {
                    let neighbours = across.neighbours(x).zip(down.neighbours(y));
                    neighbours.is_some_and(|(xs, ys)| {
                        ys.iter().all(|y| xs.iter().all(|x| is_set[y * columns + x]))
                    })
                })
            }
        })
    }
}

/// Returns the sum of the prototypes, each with its weight.
fn mixed(prototypes: &Array, coefficients: &[f32]) -> Plane {
    let mut logits = vec![0.0; prototypes.shape[1] * prototypes.shape[2]];
    for (prototype, weight) in prototypes.values.chunks(logits.len()).zip(coefficients) {
        logits.iter_mut().zip(prototype).for_each(|(sum, value)| *sum += weight * value);
    }
    Plane::new(prototypes.shape[2], logits)
}

/// Returns the original pixels near the box whose place on the input `is_inside`.
fn drawn(across: &Axis, down: &Axis, size: [u32; 2], is_inside: impl Fn([f32; 2]) -> bool) -> Mask {
    let mut spans: Vec<[u32; 2]> = Vec::new();
    for &(column, x) in &across.places {
        for &(row, _) in down.places.iter().filter(|&&(_, y)| is_inside([x, y])) {
            let pixel = column * size[1] + row;
            match spans.last_mut() {
                Some([_, end]) if *end == pixel => *end += 1,
                _ => spans.push([pixel, pixel + 1]),
            }
        }
    }
    Mask::from_spans(spans)
}

/// A box along one axis of the input.
struct Axis {
    /// The input's first pixel within the box, and the first after it.
    start: f32,
    end: f32,
    /// Each pixel of the original image near the box, with its place among the input's pixels.
    places: Vec<(u32, f32)>,
}

impl Axis {
    /// The image has `length` pixels. Its `extent` and the box's `edges` are in pixels of the input.
    fn new(length: u32, extent: [f32; 2], edges: [f32; 2]) -> Self {
        let [first, after] = extent.map(f32::round);
        let [start, end] = edges.map(|edge| (edge - ROUNDING_ERROR).ceil().clamp(first, after));
        let scale = (after - first) / length as f32;
        let place =
            |pixel: u32| ((pixel as f32 + 0.5) * scale - 0.5).min(after - first - 1.0).max(0.0);
        let places = (0..length).map(|pixel| (pixel, first + place(pixel)));
        let near = places.filter(|&(_, place)| start - 2.0 < place && place < end + 1.0);
        Self { start, end, places: near.collect() }
    }

    fn pixels(&self) -> impl Iterator<Item = f32> + use<> {
        (self.start as i64..self.end as i64).map(|pixel| pixel as f32)
    }

    /// Returns the two pixels of the box that a place lies between, counted from its start.
    fn neighbours(&self, place: f32) -> Option<[usize; 2]> {
        let is_within = self.start <= place && place.ceil() < self.end;
        is_within.then(|| [place.floor(), place.ceil()].map(|pixel| (pixel - self.start) as usize))
    }
}
