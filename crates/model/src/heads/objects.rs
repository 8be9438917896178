//! A detector's outputs as boxes and masks, with the settings of Ultralytics' validation.

use vision::Plane;

use super::Array;

const LEAST_SCORE: f32 = 0.001;
const SUPPRESSING_IOU: f64 = 0.7;
const MOST_CANDIDATES: usize = 30_000;
const MOST_DETECTIONS: usize = 300;

pub struct Objects {
    /// The surest first.
    pub found: Vec<Found>,
    prototypes: Option<Array>,
}

pub struct Found {
    pub class: usize,
    pub score: f32,
    /// Left, top, right and bottom, as shares of the input.
    pub edges: [f32; 4],
    /// The weight of each prototype in its mask.
    coefficients: Vec<f32>,
}

fn corners([x, y, width, height]: [f32; 4]) -> [f32; 4] {
    [x - width / 2.0, y - height / 2.0, x + width / 2.0, y + height / 2.0]
}

fn shares(edges: [f32; 4], size: [usize; 2]) -> [f32; 4] {
    std::array::from_fn(|edge| edges[edge] / size[edge % 2] as f32)
}

impl Objects {
    fn new(mut found: Vec<Found>, prototypes: Option<&Array>) -> Self {
        found.sort_by(|a, b| b.score.total_cmp(&a.score));
        found.truncate(MOST_DETECTIONS);
        Self { found, prototypes: prototypes.cloned() }
    }

    pub(super) fn of_anchors(
        array: &Array,
        prototypes: Option<&Array>,
        classes: usize,
        has_objectness: bool,
        size: [usize; 2],
    ) -> Option<Self> {
        let [rows, columns] = array.shape[..] else { return None };
        let (anchors, length, first) =
            if has_objectness { (rows, columns, 5) } else { (columns, rows, 4) };
        let at = |anchor: usize, place: usize| {
            array.values
                [if has_objectness { anchor * columns + place } else { place * columns + anchor }]
        };
        let coefficients = prototypes.map_or(0, |own| own.shape[0]);
        (first + classes + coefficients <= length).then_some(())?;
        let mut candidates = Vec::new();
        for (class, anchor) in
            (0..classes).flat_map(|class| (0..anchors).map(move |own| (class, own)))
        {
            let score =
                at(anchor, first + class) * if has_objectness { at(anchor, 4) } else { 1.0 };
            candidates.extend((score > LEAST_SCORE).then_some((score, class, anchor)));
        }
        candidates.sort_by(|a, b| b.0.total_cmp(&a.0));
        let mut found: Vec<Found> = Vec::new();
        for (score, class, anchor) in candidates.into_iter().take(MOST_CANDIDATES) {
            let edges = shares(corners([0, 1, 2, 3].map(|place| at(anchor, place))), size);
            let suppresses = |kept: &Found| {
                kept.class == class
                    && stats::detection::iou(kept.edges.map(f64::from), edges.map(f64::from))
                        > SUPPRESSING_IOU
            };
            if found.len() < MOST_DETECTIONS && !found.iter().any(suppresses) {
                let coefficients =
                    (length - coefficients..length).map(|place| at(anchor, place)).collect();
                found.push(Found { class, score, edges, coefficients });
            }
        }
        Some(Self::new(found, prototypes))
    }

    pub(super) fn of_rows(
        array: &Array,
        prototypes: Option<&Array>,
        size: [usize; 2],
    ) -> Option<Self> {
        let read = |row: &[f32]| {
            let (&[left, top, right, bottom, score, class], coefficients) =
                row.split_first_chunk()?;
            let edges = shares([left, top, right, bottom], size);
            Some(Found { class: class as usize, score, edges, coefficients: coefficients.into() })
        };
        let mut found: Vec<Found> = array.rows().map(read).collect::<Option<_>>()?;
        found.retain(|own| own.score > LEAST_SCORE);
        Some(Self::new(found, prototypes))
    }

    /// Under a softmax each query gives its best class, and otherwise any number.
    pub(super) fn of_queries([logits, boxes]: [&Array; 2], has_softmax: bool) -> Self {
        let mut found = Vec::new();
        for (logits, &place) in logits.rows().zip(boxes.values.as_chunks::<4>().0) {
            let detection = |(class, score)| Found {
                class,
                score,
                edges: corners(place),
                coefficients: Vec::new(),
            };
            if has_softmax {
                let largest = logits.iter().copied().fold(f32::MIN, f32::max);
                let odds = logits.iter().map(|logit| (logit - largest).exp());
                let total: f32 = odds.clone().sum();
                let scores = odds.take(logits.len() - 1).map(|own| own / total).enumerate();
                found.extend(scores.max_by(|a, b| a.1.total_cmp(&b.1)).map(detection));
            } else {
                let scores = logits.iter().map(|logit| 1.0 / (1.0 + (-logit).exp())).enumerate();
                found.extend(scores.filter(|own| own.1 > LEAST_SCORE).map(detection));
            }
        }
        Self::new(found, None)
    }

    /// Over the whole input: above zero where the object is, within its box.
    pub fn mask_logits(&self, found: &Found) -> Option<Plane> {
        let Array { shape, values } = self.prototypes.as_ref()?;
        let mut logits = vec![0.0; shape[1] * shape[2]];
        for (prototype, weight) in values.chunks(logits.len().max(1)).zip(&found.coefficients) {
            logits.iter_mut().zip(prototype).for_each(|(sum, value)| *sum += weight * value);
        }
        Some(Plane::new(shape[2], logits))
    }
}
