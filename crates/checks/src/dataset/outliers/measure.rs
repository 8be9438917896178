//! Robust z-scores of each image's distance to its neighbours, and of its plain properties.

use std::collections::BTreeMap;

use corpus::probes::{ProbedCorpus, ReducedFeatures, properties};
use corpus::{AlphaBudget, Corpus, ImageId, Pool, SkipReason};
use rayon::prelude::*;
use stats::median;

use super::{Extremes, Measurement, Outlier, Reason, Values};

/// An image is listed from this z-score, which some of any dataset reach.
const SUSPECT_SCORE: f64 = 2.5;
/// It is a finding only from this one, since photos have far heavier tails than a normal curve.
const EXTREME_SCORE: f64 = 8.0;
/// So many outliers of one kind must neither hide each other nor pass for a second kind of image.
const HANDFUL: usize = 5;
/// More than this share of the images is a second kind of image, not a few outliers.
const MOST_OUTLIERS: f64 = 0.02;
/// The list has room for twice the most outliers, and in a small dataset for this many.
const SHORTEST_LIST: usize = 24;

/// A normal distribution's standard deviation over its median absolute deviation.
const SD_PER_MAD: f64 = 1.4826;
/// A tail is measured at the 5th or 95th percentile, which cuts off one value in this many.
const TAIL_ONE_IN: usize = 20;
/// The standard normal distribution's 95th percentile.
const TAIL_Z: f64 = 1.645;
/// Floors that keep a logarithm finite.
const LEAST_SQUARED_DISTANCE: f64 = 1e-9;
const LEAST_PROPERTY: f64 = 1e-3;
/// This is [`Criterion::least_spread`] for the log distance to a neighbour.
const LEAST_DISTANCE_SPREAD: f64 = 0.05;

/// A property in which an image can be unusual.
struct Criterion {
    property: &'static str,
    is_log_scale: bool,
    /// Without a floor, any difference would be extreme where nearly all images agree.
    least_spread: f64,
    low: Reason,
    high: Reason,
}

#[rustfmt::skip]
const CRITERIA: [Criterion; 6] = {
    use Reason::*;
    [
        Criterion { property: "brightness", is_log_scale: false, least_spread: 0.08, low: Dark, high: Bright },
        Criterion { property: "contrast", is_log_scale: true, least_spread: 0.3, low: LowContrast, high: HighContrast },
        Criterion { property: "detail", is_log_scale: true, least_spread: 0.3, low: Empty, high: Busy },
        Criterion { property: "sharpness", is_log_scale: true, least_spread: 0.15, low: Blurry, high: Noisy },
        Criterion { property: "size", is_log_scale: true, least_spread: 0.3, low: Small, high: Large },
        Criterion { property: "aspect", is_log_scale: true, least_spread: 0.2, low: Narrow, high: Wide },
    ]
};

#[derive(Clone, Copy)]
struct Score {
    z: f64,
    reason: Reason,
}

pub(super) fn measure(corpus: &ProbedCorpus, _: AlphaBudget) -> Result<Measurement, SkipReason> {
    let space = ReducedFeatures::of(corpus, Pool::Sample);
    let (examined, ranked) = (space.images.len(), ranked_suspects(corpus, space));
    let blanks = ranked.partition_point(|(_, score)| score.reason == Reason::Blank);
    let extremes = ranked[blanks..].partition_point(|(_, score)| score.z >= EXTREME_SCORE);
    let most = ((MOST_OUTLIERS * examined as f64) as usize).max(HANDFUL);
    let outlier = |(image, Score { z, reason })| Outlier {
        path: corpus.path(image),
        reason,
        deviations: (reason != Reason::Blank).then_some(z),
        image,
    };
    let listed = blanks + (2 * most).max(SHORTEST_LIST);
    let details: Vec<Outlier> = ranked.into_iter().take(listed).map(outlier).collect();
    Ok(Measurement {
        blank: details[..blanks].to_vec(),
        extremes: if extremes <= most {
            Extremes::Few(details[blanks..][..extremes].to_vec())
        } else {
            Extremes::Many(extremes)
        },
        values: Values {
            suspects: details.iter().map(|outlier| outlier.path.clone()).collect(),
            details,
            examined,
        },
    })
}

/// The highest score first. Blank images lead, and are sought beyond the sample too.
fn ranked_suspects(corpus: &Corpus, space: &ReducedFeatures) -> Vec<(ImageId, Score)> {
    let mut scores: BTreeMap<ImageId, Score> =
        space.images.iter().copied().zip(highest_scores(corpus, space)).collect();
    let is_blank =
        |&&image: &&ImageId| corpus.fingerprints.get(image).is_some_and(|print| print.is_blank());
    let blank = Score { z: f64::INFINITY, reason: Reason::Blank };
    scores.par_extend(corpus.members[0].par_iter().filter(is_blank).map(|&image| (image, blank)));
    let mut ranked: Vec<_> =
        scores.into_iter().filter(|(_, score)| score.z >= SUSPECT_SCORE).collect();
    ranked.sort_by(|(_, a), (_, b)| b.z.total_cmp(&a.z));
    ranked
}

/// Returns each image's highest score. Isolation is one-sided, and the properties are two-sided.
fn highest_scores(corpus: &Corpus, space: &ReducedFeatures) -> Vec<Score> {
    let isolation = robust_z_scores(&log_neighbour_distances(space), LEAST_DISTANCE_SPREAD);
    let mut highest: Vec<Score> =
        isolation.into_iter().map(|z| Score { z, reason: Reason::Isolated }).collect();
    for criterion in &CRITERIA {
        let Some(values) = criterion.values(corpus, &space.images) else { continue };
        for (score, z) in highest.iter_mut().zip(robust_z_scores(&values, criterion.least_spread)) {
            if z.abs() > score.z {
                let reason = if z > 0.0 { criterion.high } else { criterion.low };
                *score = Score { z: z.abs(), reason };
            }
        }
    }
    highest
}

/// Measures to the k-th nearest neighbour, with k a handful, counting what the reduction dropped.
fn log_neighbour_distances(space: &ReducedFeatures) -> Vec<f64> {
    let log_distance = |(neighbours, remainder): (&Vec<(usize, f32)>, &f32)| {
        let (_, squared) = neighbours[HANDFUL - 1];
        f64::from(squared + remainder).max(LEAST_SQUARED_DISTANCE).ln() / 2.0
    };
    space.neighbours.iter().zip(&space.remainders).map(log_distance).collect()
}

impl Criterion {
    /// None unless every image has the property.
    fn values(&self, corpus: &Corpus, images: &[ImageId]) -> Option<Vec<f64>> {
        let property = properties(&[self.property])[0];
        let scaled =
            |value: f64| if self.is_log_scale { value.max(LEAST_PROPERTY).ln() } else { value };
        images.iter().map(|&image| property.of(corpus, image).map(scaled)).collect()
    }
}

/// Each value's distance from the median, in standard deviations as the MAD implies them.
///
/// Photos have long tails, such as plain skies. So where the 5th or 95th percentile implies a wider
/// spread, its side is measured by that.
fn robust_z_scores(values: &[f64], least_spread: f64) -> Vec<f64> {
    let centre = median(values.iter().copied()).unwrap_or(0.0);
    let mut residuals: Vec<f64> = values.iter().map(|value| value - centre).collect();
    let mad = median(residuals.iter().map(|residual| residual.abs())).unwrap_or(0.0);
    residuals.sort_by(f64::total_cmp);
    let tail = (residuals.len() / TAIL_ONE_IN).max(HANDFUL);
    let spread = |reach: f64| (reach / TAIL_Z).max(SD_PER_MAD * mad).max(least_spread);
    let (below, above) = (spread(-residuals[tail]), spread(residuals[residuals.len() - 1 - tail]));
    let z_score = |&value: &f64| (value - centre) / if value < centre { below } else { above };
    values.iter().map(z_score).collect()
}

#[cfg(test)]
mod tests {
    use corpus::Mode;

    use super::super::CHECK;
    use super::*;
    use crate::testing::{corpus, embed, measured, table};

    /// Of 200 images, the first `planted` lie far out, each along an axis of its own.
    fn extremes(planted: usize) -> Extremes {
        let mut corpus = corpus(Mode::Audit, &[table("label", &[("cat", 200)])]);
        embed(&mut corpus, |_, image| {
            let mut mean = vec![0.0; 8];
            mean[image % 8] = if image < planted { 1e3 } else { 0.0 };
            mean
        });
        measured(&CHECK, &ProbedCorpus::new(corpus)).extremes
    }

    #[test]
    fn a_few_far_images_are_outliers_and_more_are_a_second_kind() {
        assert!(matches!(extremes(0), Extremes::Few(found) if found.is_empty()));
        assert!(matches!(extremes(8), Extremes::Many(8)));
        let Extremes::Few(found) = extremes(2) else { panic!("two are few") };
        assert_eq!(found.len(), 2);
        assert!(found.iter().all(|one| one.image < 2 && one.reason == Reason::Isolated));
    }

    #[test]
    fn the_end_of_a_long_tail_is_no_outlier() {
        let skewed = (1..1000).map(|place| (f64::from(place) / 1000.0).ln());
        let scores = robust_z_scores(&skewed.chain([-20.0]).collect::<Vec<_>>(), 0.05);
        assert!(scores[0] > -EXTREME_SCORE && scores[999] < -EXTREME_SCORE, "{scores:?}");
    }
}
