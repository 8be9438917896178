//! A detector's outputs as boxes, with the settings of Ultralytics' validation.

use stats::detection::iou;

use super::layout::coefficients;
use super::{Activation, Array, BoxFormat, Head, Layout};

const LEAST_SCORE: f32 = 0.001;
const SUPPRESSING_IOU: f64 = 0.7;
const MOST_PROPOSALS: usize = 30_000;
const MOST_DETECTIONS: usize = 300;

pub struct Objects {
    /// The surest first.
    pub found: Vec<Found>,
    /// Prototypes that the detections mix, or a mask for each row.
    pub(super) masks: Option<Array>,
    /// The width and height of the input.
    pub(super) size: [usize; 2],
}

pub struct Found {
    pub class: usize,
    pub score: f32,
    /// The left, top, right and bottom edges, as shares of the input.
    pub edges: [f32; 4],
    /// Its place in the model's outputs.
    pub(super) row: usize,
    /// The weight of each prototype in its mask.
    pub(super) coefficients: Vec<f32>,
}

/// A box with one class, as the model wrote it.
pub(super) struct Proposal {
    pub(super) class: usize,
    pub(super) score: f32,
    pub(super) numbers: [f32; 4],
    row: usize,
    coefficients: Vec<f32>,
}

/// Under a softmax a query gives its best class, and otherwise every class.
fn scores_of_query(logits: &[f32], activation: Activation) -> Vec<(usize, f32)> {
    if activation == Activation::Sigmoid {
        return logits.iter().map(|logit| 1.0 / (1.0 + (-logit).exp())).enumerate().collect();
    }
    let largest = logits.iter().copied().fold(f32::MIN, f32::max);
    let odds = logits.iter().map(|logit| (logit - largest).exp());
    let total: f32 = odds.clone().sum();
    let scores = odds.take(logits.len() - 1).map(|odds| odds / total).enumerate();
    Vec::from_iter(scores.max_by(|a, b| a.1.total_cmp(&b.1)))
}

/// `arrays` are the head's outputs in the order of their roles. A segmenter has no proposals.
pub(super) fn proposals(head: &Head, activation: Activation, arrays: &[&Array]) -> Vec<Proposal> {
    let (layout, first) = (head.layout, arrays[0]);
    let (rows, length, steps) = match (layout, &first.shape[..]) {
        _ if layout.is_semantic() => return Vec::new(),
        (Layout::Yolov8, &[length, anchors]) => (anchors, length, [1, anchors]),
        (_, shape) => (shape[0], shape[1], [shape[1], 1]),
    };
    let has_prototypes = matches!(layout, Layout::Yolov5 | Layout::Yolov8 | Layout::Rows);
    let mixing = length - if has_prototypes { coefficients(arrays) } else { 0 }..length;
    let (width, mut proposals) = (head.width.unwrap_or(0), Vec::new());
    for row in 0..rows {
        let at = |place: usize| first.values[row * steps[0] + place * steps[1]];
        let mut propose = |(class, score): (usize, f32)| {
            if score > LEAST_SCORE {
                let (numbers, coefficients) =
                    ([0, 1, 2, 3].map(at), mixing.clone().map(at).collect());
                proposals.push(Proposal { class, score, numbers, row, coefficients });
            }
        };
        match layout {
            Layout::Yolov5 => (0..width).for_each(|class| propose((class, at(4) * at(5 + class)))),
            Layout::Rows => propose((at(5) as usize, at(4))),
            Layout::Lists => propose((arrays[2].values[row] as usize, arrays[1].values[row])),
            Layout::Queries => {
                let logits = arrays[1].rows().nth(row).unwrap_or_default();
                scores_of_query(logits, activation).into_iter().for_each(propose)
            }
            _ => (0..width).for_each(|class| propose((class, at(4 + class)))),
        }
    }
    proposals
}

impl Objects {
    pub(super) fn new(
        mut proposals: Vec<Proposal>,
        layout: Layout,
        format: BoxFormat,
        masks: Option<Array>,
        size: [usize; 2],
    ) -> Self {
        let has_anchors = matches!(layout, Layout::Yolov5 | Layout::Yolov8);
        proposals.sort_by(|a, b| b.score.total_cmp(&a.score));
        proposals.truncate(MOST_PROPOSALS);
        let mut found: Vec<Found> = Vec::new();
        for Proposal { class, score, numbers, row, coefficients } in proposals {
            let edges = format.edges(numbers, size);
            let suppresses = |kept: &Found| {
                kept.class == class
                    && iou(kept.edges.map(f64::from), edges.map(f64::from)) > SUPPRESSING_IOU
            };
            if found.len() < MOST_DETECTIONS && !(has_anchors && found.iter().any(suppresses)) {
                found.push(Found { class, score, edges, row, coefficients });
            }
        }
        Self { found, masks, size }
    }
}
