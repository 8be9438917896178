//! COCO's mean average precision, and its breakdowns.

use stats::detection::errors::Costs;
use stats::detection::{Matches, OVERLAPS, Sparsity};
use stats::{Estimate, Resampled};

use crate::metric::{Bootstrap, Definition, Direction, Metric, Score, Scorer};

pub struct MeanAveragePrecision {
    pub(crate) name: &'static str,
    pub matches: Matches,
    /// The matches if every doubt about the input went in the detector's favour.
    pub(crate) best_case: Option<Matches>,
    /// With those that the dataset declares and has no box of.
    pub(crate) known_classes: usize,
    pub(crate) declares_classes: bool,
}

/// A detector's matches by one kind of overlap: of boxes, or of masks.
pub struct Scoring {
    pub map: MeanAveragePrecision,
    /// For each of COCO's sizes that has an object.
    pub(crate) sizes: Vec<(&'static str, MeanAveragePrecision)>,
    pub(crate) costs: Costs,
}

/// The mean average precision at an overlap of 0.5 alone.
pub(crate) struct AtHalfOverlap {
    pub(crate) definition: Definition,
    pub(crate) map: MeanAveragePrecision,
}

pub struct Precisions {
    /// mAP, AP50 and AP75.
    pub means: [Estimate; 3],
    /// AP and AP50, for each class that has an object.
    pub classes: Vec<Option<[Estimate; 2]>>,
}

impl MeanAveragePrecision {
    /// Over the classes that have an object in these matches, and no others.
    pub(crate) fn of_seen_classes(name: &'static str, matches: Matches) -> Self {
        Self { name, matches, best_case: None, known_classes: 0, declares_classes: true }
    }

    /// Returns the metric of one class or of all.
    pub(crate) fn of_class(&self, class: Option<usize>) -> Self {
        Self {
            name: self.name,
            matches: self.matches.of_class(class),
            best_case: self.best_case.as_ref().map(|best| best.of_class(class)),
            known_classes: class.map_or(self.known_classes, |_| 1),
            declares_classes: self.declares_classes || class.is_some(),
        }
    }

    fn in_weighted_images(&self, weights: &[f64]) -> Self {
        let best_case = self.best_case.as_ref().map(|best| best.narrowed(weights));
        Self { matches: self.matches.narrowed(weights), best_case, ..*self }
    }

    /// `figure` is a place among mAP, AP50 and AP75.
    fn resampled(&self, figure: usize, bootstrap: &Bootstrap, scorer: Scorer) -> Option<Resampled> {
        let scores = bootstrap.resample(|weights| self.matches.scores(weights))?;
        Some(self.widen_each(scores, bootstrap.weights(), scorer.design.clusters())[figure])
    }

    fn score_of(&self, figure: usize, scorer: Scorer, rows: &[usize]) -> Option<Score> {
        let bootstrap = scorer.bootstrap(rows.iter().copied());
        let part = self.in_weighted_images(bootstrap.weights());
        Some(Score::Resampled(part.resampled(figure, &bootstrap, scorer)?))
    }

    /// Returns all of them from one bootstrap.
    pub fn precisions(&self, scorer: Scorer) -> Option<Precisions> {
        let (bootstrap, tail) = (scorer.bootstrap(scorer.design.rows()), scorer.confidence.tail());
        let figures = |weights: &[f64]| {
            let summary =
                |all: [f64; OVERLAPS]| [all.iter().sum::<f64>() / OVERLAPS as f64, all[0], all[5]];
            let classes: Vec<_> =
                self.matches.by_class(weights).map(|levels| levels.map(summary)).collect();
            let seen = Some(classes.iter().flatten().count() as f64).filter(|&seen| seen > 0.0);
            let mean = |figure: usize| {
                Some(classes.iter().flatten().map(|figures| figures[figure]).sum::<f64>() / seen?)
            };
            let of_classes =
                classes.iter().flat_map(|figures| [0, 1].map(|figure| Some((*figures)?[figure])));
            (0..3).map(mean).chain(of_classes).collect()
        };
        let all = bootstrap.resample_each(figures);
        let (weights, clusters) = (bootstrap.weights(), scorer.design.clusters());
        let means = self.widen_each([all[0]?, all[1]?, all[2]?], weights, clusters);
        let of_class = |(figures, sparsity): (&[Option<Resampled>], Option<[Sparsity; 3]>)| {
            let widened = |figure: usize| {
                Some(figures[figure]?.with_sparsity(sparsity?[figure]).interval(tail))
            };
            Some([widened(0)?, widened(1)?])
        };
        let classes = all[3..].chunks(2).zip(self.matches.sparsity_by_class(weights, clusters));
        Some(Precisions {
            means: means.map(|mean| mean.interval(tail)),
            classes: classes.map(of_class).collect(),
        })
    }

    /// The classes without an object in the test set, which may have any AP.
    pub fn unseen_classes(&self, scorer: Scorer) -> usize {
        self.sparsity(scorer.weights, scorer.design.clusters())[0].unseen
    }

    fn sparsity(&self, weights: &[f64], clusters: &[u32]) -> [Sparsity; 3] {
        self.matches.sparsity(weights, clusters, self.known_classes, self.declares_classes)
    }

    /// For rare classes, and upwards for the best case, so that no verdict fails on a doubt about the input.
    fn widen_each<const N: usize>(
        &self,
        scores: [Resampled; N],
        weights: &[f64],
        clusters: &[u32],
    ) -> [Resampled; N] {
        let at_best = self.best_case.as_ref().and_then(|matches| matches.scores(weights));
        let sparsity = self.sparsity(weights, clusters);
        std::array::from_fn(|figure| {
            let headroom = at_best.map_or(0.0, |best| best[figure] - scores[figure].value);
            scores[figure].with_sparsity(sparsity[figure]).with_headroom(headroom)
        })
    }
}

impl Metric for MeanAveragePrecision {
    fn definition(&self) -> Definition {
        Definition::rate("map", self.name, Direction::HigherIsBetter)
    }

    fn value(&self, weights: &[f64]) -> Option<f64> {
        Some(self.matches.scores(weights)?[0])
    }

    fn score(&self, scorer: Scorer, rows: &[usize]) -> Option<Score> {
        self.score_of(0, scorer, rows)
    }

    fn narrowed(&self, weights: &[f64]) -> Option<Box<dyn Metric>> {
        Some(Box::new(self.in_weighted_images(weights)))
    }

    fn by_class(&self, weights: &[f64]) -> Vec<Option<f64>> {
        let mean = |levels: [f64; OVERLAPS]| levels.iter().sum::<f64>() / OVERLAPS as f64;
        self.matches.by_class(weights).map(|levels| levels.map(mean)).collect()
    }
}

impl Metric for AtHalfOverlap {
    fn definition(&self) -> Definition {
        self.definition
    }

    fn value(&self, weights: &[f64]) -> Option<f64> {
        Some(self.map.matches.scores(weights)?[1])
    }

    fn score(&self, scorer: Scorer, rows: &[usize]) -> Option<Score> {
        self.map.score_of(1, scorer, rows)
    }

    fn narrowed(&self, weights: &[f64]) -> Option<Box<dyn Metric>> {
        Some(Box::new(Self { map: self.map.in_weighted_images(weights), ..*self }))
    }

    fn by_class(&self, weights: &[f64]) -> Vec<Option<f64>> {
        self.map.matches.by_class(weights).map(|levels| Some(levels?[0])).collect()
    }
}

impl Scoring {
    /// Each size with its objects and its mAP.
    pub fn by_size(&self, scorer: Scorer) -> Vec<(&'static str, usize, Estimate)> {
        let bootstrap = scorer.bootstrap(scorer.design.rows()).with_fewer_rounds();
        let of_size = |(size, map): &(&'static str, MeanAveragePrecision)| {
            let score = map.resampled(0, &bootstrap, scorer)?.interval(scorer.confidence.tail());
            Some((*size, map.matches.objects_by_class().sum(), score))
        };
        self.sizes.iter().filter_map(of_size).collect()
    }

    /// The mAP of each size, without an interval.
    pub fn size_value(&self, size: &str, weights: &[f64]) -> Option<f64> {
        self.sizes.iter().find(|(name, _)| *name == size)?.1.value(weights)
    }

    /// The AP50 that each of TIDE's kinds of error costs.
    pub fn error_costs(&self, scorer: Scorer) -> Option<[Estimate; 6]> {
        let bootstrap = scorer.bootstrap(scorer.design.rows()).with_fewer_rounds();
        let costs = bootstrap.resample(|weights| self.costs.gains(weights))?;
        Some(costs.map(|cost| cost.interval_of_loss(scorer.confidence.tail())))
    }
}
