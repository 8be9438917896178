//! A semantic segmenter's output, read at any point.

use vision::Plane;

use super::Array;

/// Confidence is read on a grid of this side.
const GRID: usize = 32;

pub enum ClassScores {
    /// Logits or probabilities, with a plane for each class.
    Planes(Vec<Plane>),
    Indices(Plane),
}

impl ClassScores {
    /// A lone plane is the logit, or the probability, of the second of two classes.
    pub(super) fn new(Array { shape, values, .. }: Array, channels_last: bool) -> Option<Self> {
        let [a, b, c] = shape[..] else { return None };
        let (classes, width) = if channels_last { (c, b) } else { (a, c) };
        let pixels = Some(values.len() / classes.max(1)).filter(|&pixels| pixels > 0)?;
        let plane = |class: usize| match channels_last {
            true => values[class..].iter().step_by(classes).copied().collect(),
            false => values[class * pixels..][..pixels].to_vec(),
        };
        let mut planes: Vec<Vec<f32>> = (0..classes).map(plane).collect();
        if let [only] = &planes[..] {
            let is_probability = only.iter().all(|value| (0.0..=1.0).contains(value));
            planes.insert(
                0,
                only.iter().map(|value| if is_probability { 1.0 - value } else { 0.0 }).collect(),
            );
        }
        Some(Self::Planes(planes.into_iter().map(|plane| Plane::new(width, plane)).collect()))
    }

    pub(super) fn of_indices(Array { shape, values, .. }: Array) -> Option<Self> {
        let width = *shape.iter().rfind(|&&length| length > 1)?;
        Some(Self::Indices(Plane::new(width, values)))
    }

    /// Returns the class at a point given as shares of the input. Scores are interpolated before
    /// they are compared.
    pub fn class_at(&self, point: [f32; 2]) -> usize {
        match self {
            Self::Indices(plane) => {
                let at = |share: f32, side: usize| ((share * side as f32) as usize).min(side - 1);
                plane.row(at(point[1], plane.height()))[at(point[0], plane.width())] as usize
            }
            Self::Planes(planes) => {
                let scores = planes.iter().map(|plane| plane.at_share(point)).enumerate();
                scores.rev().max_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |best| best.0)
            }
        }
    }

    /// The mean lead of each pixel's best class over its second. Bare indices have none.
    pub fn confidence(&self) -> Option<f32> {
        let Self::Planes(planes) = self else { return None };
        let lead = |cell: usize| {
            let point = [cell % GRID, cell / GRID].map(|at| (at as f32 + 0.5) / GRID as f32);
            let mut scores: Vec<f32> = planes.iter().map(|plane| plane.at_share(point)).collect();
            scores.sort_by(|a, b| b.total_cmp(a));
            scores[0] - scores[1]
        };
        Some((0..GRID * GRID).map(lead).sum::<f32>() / (GRID * GRID) as f32)
    }
}
