//! A task turns each image's truth and prediction into the statistics that its metrics need.

mod average_precision;
mod detection;
mod segmentation;

use std::borrow::Cow;

pub use average_precision::{MeanAveragePrecision, Precisions, Scoring};
use data::Levels;
use data::predictions::Predictions;
pub use detection::{Detection, Outcome};
use report::Finding;
pub use segmentation::{MeanIou, Segmentation};
use stats::detection::Tally;
use stats::survey::ClassPart;

use crate::metric::{MeanLoss, Metric};

pub enum Task {
    Classification(Classification),
    Detection(Detection),
    Segmentation(Segmentation),
}

pub struct Classification {
    /// The error, or a graded loss.
    pub loss: MeanLoss,
    /// Empty where the table says only whether each image was right.
    pub labels: Vec<u32>,
    /// Beside a graded loss, 1 for each wrong answer and 0 for each right one, where the table tells.
    pub(crate) errors: Option<Vec<f64>>,
    pub predictions: Predictions,
    /// The class whose presence is the question, where there is one.
    pub positive: Option<u32>,
    pub classes: Levels,
    pub top_k: Vec<usize>,
}

impl Task {
    /// Every task has a loss for each image. Subgroups, slices and forecasts go by its mean.
    pub fn loss(&self) -> &MeanLoss {
        match self {
            Self::Classification(task) => &task.loss,
            Self::Detection(task) => &task.miss_rate,
            Self::Segmentation(task) => &task.pixel_error,
        }
    }

    /// The metric that is no mean over images, if it has one.
    pub fn set_metric(&self) -> Option<&dyn Metric> {
        match self {
            Self::Classification(_) => None,
            Self::Detection(task) => Some(&task.scoring.map),
            Self::Segmentation(task) => Some(&task.miou),
        }
    }

    /// How many things in an image can go wrong, and how many did. A graded loss has no such counts.
    pub fn counts(&self, row: usize) -> Option<Counts> {
        match self {
            Self::Classification(Classification { loss, .. }) => {
                loss.ceiling.is_none().then(|| Counts { trials: 1.0, errors: loss.losses[row] })
            }
            Self::Detection(Detection { tallies, .. }) => Some(Counts {
                trials: tallies[row].objects,
                errors: tallies[row].objects - tallies[row].found,
            }),
            Self::Segmentation(_) => None,
        }
    }

    /// Each image's objects or pixels, of one class or of all. A classifier has none.
    pub fn tallies(&self, class: Option<usize>) -> Option<Cow<'_, [Tally]>> {
        let is_wanted = |own: usize| Some(own) == class;
        Some(match (self, class) {
            (Self::Classification(_), _) => return None,
            (Self::Detection(Detection { tallies, .. }), None)
            | (Self::Segmentation(Segmentation { tallies, .. }), None) => tallies.into(),
            (Self::Detection(task), _) => {
                let matches = task.scoring.map.matches.part(is_wanted, |_| true);
                matches.tallies(task.tallies.len(), task.threshold).into()
            }
            (Self::Segmentation(task), _) => {
                task.miou.overlaps.part(is_wanted, |_| true).tallies(task.tallies.len()).into()
            }
        })
    }

    /// Of a detector or a segmenter: each class, with its objects or the images that have it.
    pub fn class_sizes(&self) -> Vec<(&String, usize)> {
        match self {
            Self::Classification(_) => Vec::new(),
            Self::Detection(task) => {
                task.classes.iter().zip(task.scoring.map.matches.objects_by_class()).collect()
            }
            Self::Segmentation(task) => {
                task.classes.iter().zip(task.miou.overlaps.images_by_class()).collect()
            }
        }
    }

    /// Returns how much of each class each image holds: its label, its objects or its pixels.
    pub fn class_parts(&self) -> Vec<ClassPart> {
        match self {
            Self::Classification(task) => {
                let class = |row: usize| task.labels.get(row).map_or(0, |&label| label as usize);
                let part = |row| ClassPart { row, class: class(row), amount: 1.0 };
                (0..task.loss.losses.len()).map(part).collect()
            }
            Self::Detection(task) => {
                let objects = task.truths.iter().filter(|truth| truth.kind.must_be_found());
                objects
                    .map(|truth| ClassPart { row: truth.image, class: truth.class, amount: 1.0 })
                    .collect()
            }
            Self::Segmentation(task) => {
                let cells = task.cells.iter();
                cells
                    .map(|cell| ClassPart {
                        row: cell.image,
                        class: cell.truth,
                        amount: cell.pixels,
                    })
                    .collect()
            }
        }
    }

    pub fn class_names(&self) -> &[String] {
        match self {
            Self::Classification(task) => &task.classes.names,
            Self::Detection(task) => &task.classes,
            Self::Segmentation(task) => &task.classes,
        }
    }

    /// The doubts about the input.
    pub fn findings(&self) -> &[Finding] {
        match self {
            Self::Classification(_) => &[],
            Self::Detection(task) => &task.findings,
            Self::Segmentation(task) => &task.findings,
        }
    }

    /// A figure of the set metric under the report's two keys for it: `map`, then `miou`.
    pub fn keyed<T>(&self, figure: Option<T>) -> [Option<T>; 2] {
        if self.segmentation().is_some() { [None, figure] } else { [figure, None] }
    }

    pub fn segmentation(&self) -> Option<&Segmentation> {
        match self {
            Self::Segmentation(task) => Some(task),
            _ => None,
        }
    }

    /// An image's loss, or for a detector its share of misses and false detections.
    pub fn image_error(&self, row: usize) -> f64 {
        let counts = self.detection().map(|task| Counts::all_errors(&task.tallies[row]));
        counts.map_or(self.loss().losses[row], |counts| counts.errors / counts.trials)
    }

    /// Each image is one trial, which is right or wrong.
    pub fn is_binary(&self) -> bool {
        matches!(self, Self::Classification(task) if task.loss.ceiling.is_none())
    }

    pub fn classification(&self) -> Option<&Classification> {
        match self {
            Self::Classification(task) => Some(task),
            _ => None,
        }
    }

    pub fn detection(&self) -> Option<&Detection> {
        match self {
            Self::Detection(task) => Some(task),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Default)]
pub struct Counts {
    pub trials: f64,
    pub errors: f64,
}

impl Counts {
    pub fn misses(tally: &Tally) -> Self {
        Self { trials: tally.objects, errors: tally.objects - tally.found }
    }

    /// Of the detections. An image that is rightly left empty counts as one right answer.
    pub fn false_detections(tally: &Tally) -> Self {
        let least = f64::from(tally.objects == 0.0);
        Self { trials: (tally.found + tally.false_alarms).max(least), errors: tally.false_alarms }
    }

    /// Of the objects that were found.
    pub fn loose_boxes(tally: &Tally) -> Self {
        Self { trials: tally.found, errors: tally.loose }
    }

    /// Misses and false detections alike, with an empty image as for the latter.
    pub fn all_errors(tally: &Tally) -> Self {
        let errors = tally.objects - tally.found + tally.false_alarms;
        Self { trials: (tally.objects + tally.false_alarms).max(1.0), errors }
    }
}
