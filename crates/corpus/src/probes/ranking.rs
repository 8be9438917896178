//! Scores that can be had again for other draws of the test images.

use stats::survey::Design;

use crate::bootstrap;
use crate::features::ImageId;
use crate::images::Corpus;

const BOOTSTRAP_ROUNDS: usize = 200;

/// How often each group comes in each round of a bootstrap.
pub struct ClusterBootstrap {
    groups: Vec<ImageId>,
    /// In the first, every group comes once.
    pub rounds: Vec<Vec<f64>>,
}

impl ClusterBootstrap {
    pub fn new(corpus: &Corpus, images: &[ImageId]) -> Self {
        let mut groups = corpus.clusters(images);
        groups.sort_unstable();
        groups.dedup();
        let (design, seed) = (Design::simple(groups.len()), corpus.settings.seed);
        let mut rounds = vec![design.weights().into()];
        rounds.extend(bootstrap::rounds([&design], seed, BOOTSTRAP_ROUNDS, |[draws]| {
            Some(draws.to_vec())
        }));
        Self { groups, rounds }
    }
}

/// Test images as the place of their group, and whether they are a hit or a positive.
pub struct Ranking(Vec<(u32, bool)>);

impl Ranking {
    /// The highest score comes first, and of equals the negative.
    pub fn new(
        corpus: &Corpus,
        bootstrap: &ClusterBootstrap,
        scored: impl Iterator<Item = (ImageId, f32, bool)>,
    ) -> Self {
        let mut scored: Vec<_> = scored.collect();
        scored.sort_unstable_by(|a, b| b.1.total_cmp(&a.1).then(a.2.cmp(&b.2)).then(a.0.cmp(&b.0)));
        let place =
            |image| bootstrap.groups.partition_point(|&group| group < corpus.cluster(image)) as u32;
        Self(scored.into_iter().map(|(image, _, is_hit)| (place(image), is_hit)).collect())
    }

    fn weighted(&self, draws: &[f64]) -> impl Iterator<Item = (f64, bool)> {
        self.0.iter().map(|&(group, is_hit)| (draws[group as usize], is_hit))
    }

    pub fn hit_rate(&self, draws: &[f64]) -> Option<f64> {
        let (hits, all) = self.weighted(draws).fold((0.0, 0.0), |(hits, all), (weight, is_hit)| {
            (hits + weight * f64::from(is_hit), all + weight)
        });
        (all > 0.0).then(|| hits / all)
    }

    pub fn average_precision(&self, draws: &[f64]) -> Option<f64> {
        let (mut found, mut seen, mut area) = (0.0, 0.0, 0.0);
        for (weight, is_positive) in self.weighted(draws) {
            seen += weight;
            if is_positive && weight > 0.0 {
                found += weight;
                area += weight * found / seen;
            }
        }
        (found > 0.0).then(|| area / found)
    }
}
