//! A semantic segmenter's masks, compared with the true ones pixel by pixel.

use std::collections::BTreeMap;

use report::Finding;
use stats::detection::Tally;
use stats::segmentation::{Cell, Overlaps};
use stats::{Estimate, Resampled};

use crate::metric::{Direction, MeanLoss, Metric, Scorer};

pub struct Segmentation {
    /// An image weighs as much as its pixels that are not void.
    pub pixel_error: MeanLoss,
    pub miou: MeanIou,
    /// For each image, in pixels.
    pub tallies: Vec<Tally>,
    pub cells: Vec<Cell>,
    /// The dataset's, and then any that only the model gives.
    pub classes: Vec<String>,
    /// The class that each predicted value stands for.
    pub(crate) values: BTreeMap<u32, u16>,
    /// The doubts about the input.
    pub findings: Vec<Finding>,
}

/// The mean over the classes that are in the truth or in the predictions, of their IoU over all images.
pub struct MeanIou {
    pub overlaps: Overlaps,
    known_classes: usize,
}

impl Segmentation {
    pub fn new(cells: Vec<Cell>, classes: Vec<String>, images: usize) -> Self {
        let overlaps = Overlaps::new(&cells, classes.len());
        let tallies = overlaps.tallies(images);
        Self {
            pixel_error: MeanLoss::of_misses("pixel error", &tallies),
            miou: MeanIou { overlaps, known_classes: classes.len() },
            tallies,
            cells,
            classes,
            values: BTreeMap::new(),
            findings: Vec::new(),
        }
    }
}

impl MeanIou {
    /// The mean and each class's IoU, from one bootstrap.
    pub fn with_classes(&self, scorer: Scorer) -> Option<(Estimate, Vec<Option<Estimate>>)> {
        let (weights, clusters) = (scorer.weights, scorer.design.clusters());
        let figures = |weights: &[f64]| {
            [self.value(weights)].into_iter().chain(self.overlaps.by_class(weights)).collect()
        };
        let all = scorer.bootstrap(scorer.design.rows()).resample_each(figures);
        let interval = |metric: &dyn Metric, score: Resampled| {
            metric.widened(score, weights, clusters).interval(scorer.confidence.tail())
        };
        let of_class = |(class, score): (usize, &Option<Resampled>)| {
            Some(interval(&*self.part(Some(class), weights)?, (*score)?))
        };
        Some((interval(self, all[0]?), all[1..].iter().enumerate().map(of_class).collect()))
    }
}

impl Metric for MeanIou {
    fn name(&self) -> &'static str {
        "mIoU"
    }

    fn direction(&self) -> Direction {
        Direction::HigherIsBetter
    }

    fn value(&self, weights: &[f64]) -> Option<f64> {
        self.overlaps.mean(weights)
    }

    fn part(&self, class: Option<usize>, weights: &[f64]) -> Option<Box<dyn Metric>> {
        let has_class = |own: usize| class.is_none_or(|class| own == class);
        Some(Box::new(Self {
            overlaps: self.overlaps.part(has_class, |image| weights[image] > 0.0),
            known_classes: class.map_or(self.known_classes, |_| 1),
        }))
    }

    fn by_class(&self, weights: &[f64]) -> Vec<Option<f64>> {
        self.overlaps.by_class(weights).collect()
    }

    fn widened(&self, score: Resampled, weights: &[f64], clusters: &[u32]) -> Resampled {
        score.with_sparsity(self.overlaps.sparsity(weights, clusters, self.known_classes))
    }
}
