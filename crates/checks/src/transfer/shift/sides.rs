//! The classes of two datasets, and how each side's probe does on the other's.

use std::collections::{BTreeMap, BTreeSet};

use corpus::probes::{OutOfFoldPredictions, match_strata};
use corpus::{AlphaBudget, Corpus, ImageId, Pool};
use stats::{Estimate, wilson};

use super::separation::Separation;
use crate::transfer::most_common;

/// The least rise in a class's error rate that casts doubt on its labels.
const SMALLEST_LABEL_GAP: f64 = 0.1;
/// A class is taken for another when surely more than this share of its images are.
const MAJORITY: f64 = 0.5;
/// The stratum of all `merged` classes together. Any other class is a stratum of its own.
pub(super) const MERGED: usize = usize::MAX / 4;

type Strata = BTreeMap<usize, Vec<ImageId>>;

pub(super) struct Sides<'a> {
    corpus: &'a Corpus,
    out_of_fold: &'a OutOfFoldPredictions<'a>,
    datasets: [usize; 2],
    pub(super) images: [&'a [ImageId]; 2],
}

impl<'a> Sides<'a> {
    pub(super) fn new(
        corpus: &'a Corpus,
        out_of_fold: &'a OutOfFoldPredictions,
        datasets: [usize; 2],
    ) -> Self {
        let images = datasets.map(|dataset| &corpus.pools.get(Pool::Task)[dataset][..]);
        Self { corpus, out_of_fold, datasets, images }
    }

    pub(super) fn separation(&self, merged: &BTreeSet<usize>) -> Option<Separation> {
        Separation::of(self.corpus, self.images, &|image| self.stratum(merged, image))
    }

    fn stratum(&self, merged: &BTreeSet<usize>, image: ImageId) -> usize {
        Some(self.corpus.task_label(image))
            .filter(|label| !merged.contains(label))
            .unwrap_or(MERGED)
    }

    fn strata(&self, images: &[ImageId], merged: &BTreeSet<usize>) -> Strata {
        let mut strata = Strata::new();
        images
            .iter()
            .for_each(|&image| strata.entry(self.stratum(merged, image)).or_default().push(image));
        strata
    }

    /// Returns the shares of the same strata on both sides. With `--class` the sample favours
    /// positives, so all images count.
    pub(super) fn shares(&self, merged: &BTreeSet<usize>) -> [BTreeMap<usize, f64>; 2] {
        let corpus = self.corpus;
        let is_capped = |side: usize| {
            corpus.settings.class.is_some()
                && corpus.unit_of(Pool::Task) == "image"
                && corpus.members[self.datasets[side]].len() > corpus.settings.sample / 2
        };
        let images = [0, 1].map(|side| {
            if is_capped(side) { &corpus.members[self.datasets[side]] } else { self.images[side] }
        });
        let strata = images.map(|images| self.strata(images, merged));
        let share = |side: usize, key: &usize| {
            (*key, strata[side].get(key).map_or(0, Vec::len) as f64 / images[side].len() as f64)
        };
        [0, 1]
            .map(|side| strata.iter().flat_map(Strata::keys).map(|key| share(side, key)).collect())
    }

    /// The wrong label that the `source`'s probe predicts most often for these images.
    fn usual_mistake(&self, source: usize, label: usize, images: &[ImageId]) -> Option<usize> {
        let predict = |&image| self.out_of_fold.predicted(self.datasets[source], image);
        most_common(images.iter().filter_map(predict).filter(|&predicted| predicted != label))
    }

    /// Whether the `source`'s probe has a much higher error rate on `others` than on its `own` images.
    fn errs_more(
        &self,
        source: usize,
        home: &[ImageId],
        others: &[ImageId],
        alpha: AlphaBudget,
    ) -> bool {
        let error_rate = |images| {
            self.out_of_fold
                .share(self.datasets[source], images, |predicted, label| predicted != label)
        };
        let gap = error_rate(home).zip(error_rate(others)).map(|(home, away)| away.minus(home));
        gap.is_some_and(|gap| gap.value >= SMALLEST_LABEL_GAP && alpha.finds(gap))
    }

    /// The labels that a probe gets wrong far more often on the other side, and what it predicts there.
    pub(super) fn contradicted(&self, alpha: AlphaBudget) -> BTreeSet<usize> {
        let strata = self.images.map(|images| self.strata(images, &BTreeSet::new()));
        let mut matched = self.images.map(Vec::from);
        match_strata(&mut matched, &|image| self.corpus.task_label(image));
        // Both directions test each class, and their sum.
        let (alpha, mut labels) = (alpha.among(2 * (strata[0].len() + 1)), BTreeSet::new());
        for [source, target] in [[0, 1], [1, 0]] {
            let before = labels.len();
            for (&label, others) in &strata[target] {
                if strata[source]
                    .get(&label)
                    .is_some_and(|home| self.errs_more(source, home, others, alpha))
                {
                    labels.insert(label);
                    labels.extend(self.usual_mistake(source, label, others));
                }
            }
            // Noise that is spread over all classes shows only in their sum.
            if labels.len() == before
                && self.errs_more(source, &matched[source], &matched[target], alpha)
            {
                labels.extend(strata[source].keys());
            }
        }
        labels
    }

    /// Pairs of labels that each side's probe takes for each other, which no change of camera does.
    pub(super) fn swapped(&self) -> BTreeSet<usize> {
        let strata = self.images.map(|images| self.strata(images, &BTreeSet::new()));
        let is_taken_for = |source: usize, label: usize, other: usize| {
            let share = strata[1 - source].get(&label).and_then(|images| {
                self.out_of_fold
                    .share(self.datasets[source], images, |predicted, _| predicted == other)
            });
            share.is_some_and(|share| share.low > MAJORITY)
        };
        let swap = |(&label, images): (&usize, &Vec<ImageId>)| {
            let other = self.usual_mistake(0, label, images)?;
            (is_taken_for(0, label, other)
                && is_taken_for(1, other, label)
                && !is_taken_for(0, other, other))
            .then_some([label, other])
        };
        strata[1].iter().filter_map(swap).flatten().collect()
    }

    fn accuracy(&self, source: usize, images: &[ImageId]) -> Option<Estimate> {
        self.out_of_fold.share(self.datasets[source], images, |predicted, label| predicted == label)
    }

    /// The accuracy that the `source`'s probe loses by the class mix: the sum over the strata of the
    /// mean accuracy times the change in share. The rest of its loss lies within the strata.
    pub(super) fn cost_of_mix(&self, source: usize, merged: &BTreeSet<usize>) -> Estimate {
        let (shares, strata) =
            (self.shares(merged), self.images.map(|images| self.strata(images, merged)));
        let term = |key: &usize| {
            let both: Vec<Estimate> =
                strata.iter().filter_map(|side| self.accuracy(source, side.get(key)?)).collect();
            let change = shares[source][key] - shares[1 - source][key];
            Estimate::mean_of_independent(&both).map(|mean| mean * change)
        };
        let terms: Vec<Estimate> = shares[source].keys().map(term).collect();
        Estimate::mean_of_independent(&terms).map(|mean| mean * terms.len() as f64)
    }

    /// What it loses within some strata: the sum of the mean share times the change in accuracy.
    pub(super) fn cost_within(
        &self,
        source: usize,
        merged: &BTreeSet<usize>,
        is_counted: fn(usize) -> bool,
    ) -> Option<Estimate> {
        let (shares, strata) =
            (self.shares(merged), self.images.map(|images| self.strata(images, merged)));
        let weights: Vec<(&usize, f64)> = (shares[source].keys())
            .filter(|&key| is_counted(*key) && strata.iter().all(|side| side.contains_key(key)))
            .map(|key| (key, (shares[source][key] + shares[1 - source][key]) / 2.0))
            .collect();
        let total = weights.iter().map(|(_, weight)| weight).copied().reduce(|a, b| a + b)?;
        // One interval for each side: those of many small classes would add up their skew.
        let pooled = |side: usize| {
            let (mut mean, mut variance) = (0.0, 0.0);
            for &(key, weight) in &weights {
                mean += weight / total * self.accuracy(source, &strata[side][key])?.value;
                variance += (weight / total).powi(2)
                    / self.corpus.effective_size(strata[side][key].iter().copied());
            }
            Some(wilson(mean.min(1.0), variance.recip(), self.corpus.settings.confidence))
        };
        Some(pooled(source)?.minus(pooled(1 - source)?).map(|loss| loss * total))
    }
}
