//! A semantic segmenter's masks, compared with the true ones pixel by pixel.

use std::borrow::Cow;
use std::collections::BTreeMap;

use report::Finding;
use stats::detection::Tally;
use stats::segmentation::{Cell, Overlaps, dice};
use stats::survey::ClassPart;
use stats::{Estimate, Resampled};

use super::{Confusion, Counts, ErrorKind, Merged, Task, Terms, Unmergeable, case_of_each_image};
use crate::metric::{Definition, Direction, MeanLoss, Metric, Score, Scorer};

pub struct Segmentation {
    /// An image weighs as much as its pixels that are not void.
    pub pixel_error: MeanLoss,
    pub miou: MeanIou,
    /// For each image, in pixels.
    pub tallies: Vec<Tally>,
    /// They are sorted by image.
    pub cells: Vec<Cell>,
    /// The dataset's, and then any that only the model gives.
    pub classes: Vec<String>,
    /// The class that is no object, if there is one.
    pub background: Option<usize>,
    /// The class that `--positive` names, or else the only one beside the background.
    pub(crate) positive: Option<usize>,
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
            background: None,
            positive: None,
            values: BTreeMap::new(),
            findings: Vec::new(),
        }
    }

    /// Returns the images that have a class or are said to, with their pixels of it.
    pub fn overlaps_of(&self, class: usize) -> &[(usize, Tally)] {
        self.miou.overlaps.of_class(class)
    }

    /// Returns the positive class, or else all but the background.
    pub fn foreground(&self) -> Vec<usize> {
        let is_wanted = |&class: &usize| match self.positive {
            Some(positive) => class == positive,
            None => Some(class) != self.background,
        };
        (0..self.classes.len()).filter(is_wanted).collect()
    }

    /// Returns each image's mean Dice over those of the `classes` that its truth has, if it has any.
    pub fn dice_by_image(&self, classes: &[usize]) -> Vec<Option<f64>> {
        let (mut sums, mut counts) = (vec![0.0; self.tallies.len()], vec![0.0; self.tallies.len()]);
        let overlaps = classes.iter().flat_map(|&class| self.overlaps_of(class));
        for &(image, tally) in overlaps.filter(|(_, tally)| tally.objects > 0.0) {
            sums[image] += dice(tally.found / (tally.objects + tally.false_alarms));
            counts[image] += 1.0;
        }
        sums.into_iter()
            .zip(counts)
            .map(|(sum, count)| (count > 0.0).then(|| sum / count))
            .collect()
    }
}

impl Task for Segmentation {
    fn terms(&self) -> Terms {
        Terms {
            format: "masks",
            row: "test image",
            trials: "pixels",
            all_errors: None,
            fate_of_missing: "All their pixels count as wrong",
            usual_missing_share: 0.0,
            target_flag: "--min-miou RATE",
        }
    }

    fn loss(&self) -> &MeanLoss {
        &self.pixel_error
    }

    fn class_names(&self) -> &[String] {
        &self.classes
    }

    fn class_parts(&self) -> Vec<ClassPart> {
        let part =
            |cell: &Cell| ClassPart { row: cell.image, class: cell.truth, amount: cell.pixels };
        self.cells.iter().map(part).collect()
    }

    fn class_sizes(&self) -> Vec<usize> {
        self.miou.overlaps.images_by_class().collect()
    }

    fn set_metric(&self) -> Option<&dyn Metric> {
        Some(&self.miou)
    }

    fn set_metric_of(&self, class: Option<usize>) -> Option<Box<dyn Metric>> {
        Some(Box::new(self.miou.part(class, |_| true)))
    }

    fn positive(&self) -> Option<usize> {
        self.positive
    }

    fn tallies(&self, class: Option<usize>) -> Option<Cow<'_, [Tally]>> {
        let of_class =
            |_| self.miou.part(class, |_| true).overlaps.tallies(self.tallies.len()).into();
        Some(class.map_or((&self.tallies).into(), of_class))
    }

    fn shortfalls(&self) -> Vec<f64> {
        self.dice_by_image(&self.foreground())
            .into_iter()
            .map(|dice| 1.0 - dice.unwrap_or(1.0))
            .collect()
    }

    /// It is the slice with the most foreground.
    fn representative(&self, images: &[usize]) -> usize {
        let foreground = |&&image: &&usize| {
            let cells = &self.cells[self.cells.partition_point(|cell| cell.image < image)..];
            let cells = cells.iter().take_while(|cell| cell.image == image);
            cells
                .filter(|cell| Some(cell.truth) != self.background)
                .map(|cell| cell.pixels as u64)
                .sum::<u64>()
        };
        *images.iter().rev().max_by_key(foreground).expect("a case has an image")
    }

    fn merged(&self, cases: &[Vec<usize>]) -> Result<Merged, Unmergeable> {
        let (case_of, mut pixels) = (case_of_each_image(cases), BTreeMap::new());
        for cell in &self.cells {
            *pixels.entry((case_of[cell.image], cell.truth, cell.predicted)).or_default() +=
                cell.pixels;
        }
        let cells = pixels.into_iter().map(|((image, truth, predicted), pixels)| Cell {
            image,
            truth,
            predicted,
            pixels,
        });
        let task = Self {
            background: self.background,
            positive: self.positive,
            values: self.values.clone(),
            findings: self.findings.clone(),
            ..Self::new(cells.collect(), self.classes.clone(), cases.len())
        };
        Ok(Merged {
            task: Box::new(task),
            rule: "The pixels of a case's images are pooled.".into(),
        })
    }

    fn error_kinds(&self) -> Vec<ErrorKind> {
        vec![ErrorKind { name: "pixel error", class: None, count: Some(Counts::misses) }]
    }

    fn errors_beside(&self, class: usize) -> Option<[Vec<Counts>; 2]> {
        let part = self.tallies(Some(class))?;
        let others =
            self.tallies.iter().zip(&*part).map(|(all, part)| Counts::misses(&all.without(part)));
        Some([part.iter().map(Counts::misses).collect(), others.collect()])
    }

    fn confusions(&self) -> Option<Vec<Confusion>> {
        let of_cell = |&Cell { image, truth, predicted, pixels }: &Cell| Confusion {
            row: image,
            classes: [Some(truth), predicted],
            amount: pixels,
        };
        Some(self.cells.iter().map(of_cell).collect())
    }

    fn caption(&self, row: usize) -> String {
        format!("{} of pixels wrong", words::percent(self.pixel_error.losses[row]))
    }

    fn findings(&self) -> &[Finding] {
        &self.findings
    }
}

impl MeanIou {
    /// Returns the mean and each class's IoU, from one bootstrap.
    pub fn with_classes(&self, scorer: Scorer) -> Option<(Estimate, Vec<Option<Estimate>>)> {
        let figures = |weights: &[f64]| {
            [self.value(weights)].into_iter().chain(self.overlaps.by_class(weights)).collect()
        };
        let all = scorer.bootstrap(scorer.design.rows()).resample_each(figures);
        let interval = |metric: &Self, score: Resampled| {
            metric.widened(score, scorer.weights, scorer).interval(scorer.confidence.tail())
        };
        let of_class = |(class, score): (usize, &Option<Resampled>)| {
            Some(interval(&self.part(Some(class), |_| true), (*score)?))
        };
        Some((interval(self, all[0]?), all[1..].iter().enumerate().map(of_class).collect()))
    }

    /// Returns the metric of one class or of all, on some of the images.
    fn part(&self, class: Option<usize>, has_image: impl Fn(usize) -> bool) -> Self {
        Self {
            overlaps: self
                .overlaps
                .part(|other| class.is_none_or(|class| other == class), has_image),
            known_classes: class.map_or(self.known_classes, |_| 1),
        }
    }

    /// Allows for what no redraw of these weighted images could show.
    fn widened(&self, score: Resampled, weights: &[f64], scorer: Scorer) -> Resampled {
        score.with_sparsity(self.overlaps.sparsity(
            weights,
            scorer.design.clusters(),
            self.known_classes,
        ))
    }
}

impl Metric for MeanIou {
    fn definition(&self) -> Definition {
        Definition::rate("miou", "mIoU", Direction::HigherIsBetter)
    }

    fn value(&self, weights: &[f64]) -> Option<f64> {
        self.overlaps.mean(weights)
    }

    fn score(&self, scorer: Scorer, rows: &[usize]) -> Option<Score> {
        let bootstrap = scorer.bootstrap(rows.iter().copied());
        let part = self.part(None, |image| bootstrap.weights()[image] > 0.0);
        let [score] = bootstrap.resample(|weights| Some([part.value(weights)?]))?;
        Some(Score::Resampled(part.widened(score, bootstrap.weights(), scorer)))
    }

    fn narrowed(&self, weights: &[f64]) -> Option<Box<dyn Metric>> {
        Some(Box::new(self.part(None, |image| weights[image] > 0.0)))
    }

    fn by_class(&self, weights: &[f64]) -> Vec<Option<f64>> {
        self.overlaps.by_class(weights).collect()
    }
}
