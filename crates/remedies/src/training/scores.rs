//! How often a classifier is right, and how much more often another is.

use corpus::{Corpus, ImageId};
use schemars::JsonSchema;
use serde::Serialize;
use stats::Estimate;
use stats::survey::Design;

use super::classifier::Classifier;

#[derive(Clone, Copy, Serialize, JsonSchema)]
#[schemars(rename = "TrainScore")]
pub(super) struct Score {
    pub(super) accuracy: Estimate,
    pub(super) n: usize,
    /// That of always naming the commonest class.
    pub(super) baseline: f64,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "TrainComparison")]
pub(super) struct Comparison {
    pub(super) before: Score,
    pub(super) after: Score,
    pub(super) gain: Estimate,
}

/// With the clusters that `trust` would find, given these predictions.
fn design_of(corpus: &Corpus, predicted: &[(ImageId, usize)]) -> Design {
    let groups = predicted.iter().map(|&(image, _)| Some(corpus.cluster(image)));
    let clusters = data::number_distinct(groups);
    Design::new(vec![1.0; predicted.len()], clusters, vec![0; predicted.len()], &[])
}

fn is_wrong(corpus: &Corpus, (image, class): (ImageId, usize)) -> f64 {
    f64::from(corpus.main_class(image) != Some(class))
}

impl Score {
    pub(super) fn of(corpus: &Corpus, predicted: &[(ImageId, usize)]) -> Option<Self> {
        let mut labels: Vec<_> =
            predicted.iter().map(|&(image, _)| corpus.main_class(image)).collect();
        labels.sort_unstable();
        let n = predicted.len();
        let baseline = labels.chunk_by(Option::eq).map(<[_]>::len).max()? as f64 / n as f64;
        let error =
            design_of(corpus, predicted).mean(0..n, |row| is_wrong(corpus, predicted[row]))?;
        Some(Self {
            accuracy: error.interval(corpus.settings.confidence).complement(),
            n,
            baseline,
        })
    }
}

impl Comparison {
    /// Scores the models on the images whose class they know.
    pub(super) fn of(
        corpus: &Corpus,
        models: [&Classifier; 2],
        images: &[ImageId],
    ) -> Option<Self> {
        let images: Vec<ImageId> = images
            .iter()
            .copied()
            .filter(|&image| {
                corpus.main_class(image).is_some_and(|class| models[0].classes.contains(&class))
            })
            .collect();
        let [before, after] = models.map(|model| model.predicted(corpus, &images));
        let design = design_of(corpus, &before);
        let change = |row: usize| is_wrong(corpus, before[row]) - is_wrong(corpus, after[row]);
        let (before, after) = (Score::of(corpus, &before)?, Score::of(corpus, &after)?);
        let gain = design.linearised(
            after.accuracy.value - before.accuracy.value,
            change,
            corpus.settings.confidence,
        );
        // Even if they never differed here, they may on as many images as a test this size can miss.
        let least = corpus.settings.confidence.z() / images.len() as f64;
        Some(Self {
            before,
            after,
            gain: Estimate {
                low: gain.low.min(gain.value - least).max(-1.0),
                high: gain.high.max(gain.value + least).min(1.0),
                ..gain
            },
        })
    }
}
