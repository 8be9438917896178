//! Scores that can be had again for other draws of the test images.

use rand::RngExt;

use crate::study::{ImageId, Study};

const REDRAWS: usize = 200;

/// How often each group comes in each round of a bootstrap.
pub(crate) struct Redraws {
    groups: Vec<ImageId>,
    /// In the first, every group comes once.
    pub(crate) rounds: Vec<Vec<f32>>,
}

impl Redraws {
    pub(crate) fn new(study: &Study, images: &[ImageId]) -> Self {
        let (mut groups, mut random) = (study.groups(images), study.random("redraws"));
        groups.sort_unstable();
        groups.dedup();
        let count = groups.len();
        let round = |_| {
            let mut draws = vec![0.0; count];
            (0..count).for_each(|_| draws[random.random_range(0..count)] += 1.0);
            draws
        };
        Self {
            rounds: [vec![1.0; count]].into_iter().chain((0..REDRAWS).map(round)).collect(),
            groups,
        }
    }
}

/// Test images as the place of their group, and whether they are a hit or a positive.
pub(crate) struct Ranking(Vec<(u32, bool)>);

impl Ranking {
    /// The highest score comes first, and of equals the negative.
    pub(crate) fn new(
        study: &Study,
        redraws: &Redraws,
        scored: impl Iterator<Item = (ImageId, f32, bool)>,
    ) -> Self {
        let mut scored: Vec<_> = scored.collect();
        scored.sort_unstable_by(|a, b| b.1.total_cmp(&a.1).then(a.2.cmp(&b.2)).then(a.0.cmp(&b.0)));
        let place =
            |image| redraws.groups.partition_point(|&group| group < study.group(image)) as u32;
        Self(scored.into_iter().map(|(image, _, is_hit)| (place(image), is_hit)).collect())
    }

    fn weighted(&self, draws: &[f32]) -> impl Iterator<Item = (f64, bool)> {
        self.0.iter().map(|&(group, is_hit)| (f64::from(draws[group as usize]), is_hit))
    }

    pub(crate) fn hit_rate(&self, draws: &[f32]) -> Option<f64> {
        let (hits, all) = self.weighted(draws).fold((0.0, 0.0), |(hits, all), (weight, is_hit)| {
            (hits + weight * f64::from(is_hit), all + weight)
        });
        (all > 0.0).then(|| hits / all)
    }

    pub(crate) fn average_precision(&self, draws: &[f32]) -> Option<f64> {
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
