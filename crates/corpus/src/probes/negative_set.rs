//! The same positives against a dataset's own negatives, and against as many from everywhere.

use schemars::JsonSchema;
use serde::Serialize;
use stats::{Estimate, Resampled};

use super::{ClusterBootstrap, Ranking};
use crate::features::ImageId;
use crate::images::Corpus;

type Scored = (ImageId, f32);

pub struct NegativeSetTest {
    /// The rankings against its own negatives, and against the pooled ones.
    rankings: [Ranking; 2],
    chance: f64,
    images: Vec<ImageId>,
    positives: usize,
}

/// Means over contests.
#[derive(Clone, Copy, Serialize, JsonSchema)]
pub struct Loss {
    pub own_ap: Estimate,
    pub pooled_ap: Estimate,
    /// `1 - pooled_ap / own_ap`
    pub drop: Estimate,
    /// The AP of a random ranking.
    pub chance: f64,
    /// Independent ones among those tested.
    pub positives: usize,
}

impl NegativeSetTest {
    /// `sources` holds each source's negatives in random order, and each gives an equal share.
    pub fn new(
        corpus: &Corpus,
        bootstrap: &ClusterBootstrap,
        positives: &[Scored],
        home: &[Scored],
        sources: &[&[Scored]],
    ) -> Option<Self> {
        let each =
            sources.iter().map(|source| source.len()).fold(home.len() / sources.len(), usize::min);
        (each > 0 && !positives.is_empty()).then_some(())?;
        let pooled: Vec<Scored> =
            sources.iter().flat_map(|source| &source[..each]).copied().collect();
        let home = &home[..pooled.len()];
        let rankings = [home, &pooled].map(|negatives| {
            let sides = [(positives, true), (negatives, false)].into_iter();
            Ranking::new(
                corpus,
                bootstrap,
                sides.flat_map(|(side, is_positive)| {
                    side.iter().map(move |&(image, score)| (image, score, is_positive))
                }),
            )
        });
        Some(Self {
            rankings,
            chance: stats::chance_average_precision(positives.len(), positives.len() + home.len()),
            images: positives.iter().chain(home).chain(&pooled).map(|&(image, _)| image).collect(),
            positives: positives.len(),
        })
    }

    /// Both APs, in each round of the bootstrap that has a positive.
    pub fn bootstrap(self, bootstrap: &ClusterBootstrap) -> BootstrappedTest {
        let both = |draws: &Vec<f64>| {
            Some([
                self.rankings[0].average_precision(draws)?,
                self.rankings[1].average_precision(draws)?,
            ])
        };
        BootstrappedTest { rounds: bootstrap.rounds.iter().map(both).collect(), test: self }
    }
}

pub struct BootstrappedTest {
    test: NegativeSetTest,
    rounds: Vec<Option<[f64; 2]>>,
}

impl Loss {
    pub fn of<'a>(
        corpus: &Corpus,
        all: impl Iterator<Item = &'a BootstrappedTest> + Clone,
    ) -> Option<Self> {
        let means = |round: usize| {
            let (sums, count) = all
                .clone()
                .filter_map(|bootstrapped| bootstrapped.rounds[round])
                .fold(([0.0; 2], 0.0), |(sums, count), aps| {
                    ([sums[0] + aps[0], sums[1] + aps[1]], count + 1.0)
                });
            (count > 0.0).then(|| [sums[0] / count, sums[1] / count, 1.0 - sums[1] / sums[0]])
        };
        let rounds: Vec<[f64; 3]> =
            (0..all.clone().next()?.rounds.len()).filter_map(means).collect();
        let tests = || all.clone().map(|bootstrapped| &bootstrapped.test);
        let groups = corpus.count_clusters(tests().flat_map(|test| test.images.iter().copied()));
        let [own_ap, pooled_ap, drop] =
            [(0, 0.0), (1, 0.0), (2, -1.0)].map(|(figure, least): (usize, f64)| {
                let spread = Resampled::new(
                    rounds[0][figure],
                    rounds[1..].iter().map(|round| round[figure]),
                    groups,
                );
                spread
                    .bounds(corpus.settings.confidence.tail(), [least.min(rounds[0][figure]), 1.0])
            });
        Some(Self {
            own_ap,
            pooled_ap,
            drop,
            chance: tests().map(|test| test.chance).sum::<f64>() / tests().count() as f64,
            positives: corpus.count_clusters(
                tests().flat_map(|test| test.images[..test.positives].iter().copied()),
            ),
        })
    }
}
