//! The difference between two models' scores on the same images.
//!
//! Two models that seldom disagree show little variance, which says nothing of the disagreements
//! that the sample happens to lack. So every interval here allows for those.

use stats::survey::{Mean, Observation};
use stats::{Estimate, Resampled};

use super::{Bootstrap, Definition, Direction, Metric, Score, Scorer};

/// How much worse our score is than theirs, in the units of the user's column.
#[derive(Clone)]
pub struct Paired {
    definition: Definition,
    error: SamplingError,
}

#[derive(Clone)]
#[expect(clippy::large_enum_variant, reason = "the larger one is the usual one")]
enum SamplingError {
    /// The drop is the share of the trials that we lose, less the share that we gain.
    Discordant {
        lost: Mean,
        gained: Mean,
        correlation: f64,
        scale: f64,
    },
    Spread {
        drop: Resampled,
        size: SampleSize,
    },
}

/// How much a score rests on, which limits what an unseen disagreement could do to it.
#[derive(Clone)]
enum SampleSize {
    Clusters(f64),
    /// It is the number of trials that would give our own score its interval.
    LikeScore(Box<Score>),
}

/// Gives the interval that reports show, or the bounds that a verdict rests on.
type Bounds = fn(&Score, Definition, f64) -> Estimate;

/// One row's trials, which both models share.
pub(crate) struct Gap {
    pub(crate) row: usize,
    pub(crate) weight: f64,
    /// Our loss less theirs, from -1 to 1.
    pub(crate) drop: f64,
}

impl Paired {
    /// Returns our score less theirs as reports show it, with `tail` beyond each end.
    pub fn difference(&self, tail: f64) -> Estimate {
        // Adding zero turns a negative zero into a plain one.
        self.drop(tail).map(|end| self.definition.sign() * end + 0.0)
    }

    /// Returns the drop without its interval.
    pub fn value(&self) -> f64 {
        match &self.error {
            SamplingError::Discordant { lost, gained, scale, .. } => {
                scale * (lost.value - gained.value)
            }
            SamplingError::Spread { drop, .. } => drop.value,
        }
    }

    pub fn drop(&self, tail: f64) -> Estimate {
        self.bounds(tail, Score::interval)
    }

    /// Returns the bounds on the drop that a verdict rests on.
    pub fn guarded_drop(&self, tail: f64) -> Estimate {
        self.bounds(tail, Score::bounds)
    }

    /// Returns the shares of the trials that we lose and that we gain, if the scores count trials.
    pub(crate) fn lost_and_gained(&self) -> Option<[Mean; 2]> {
        match self.error {
            SamplingError::Discordant { lost, gained, .. } => Some([lost, gained]),
            SamplingError::Spread { .. } => None,
        }
    }

    /// Marks a bootstrapped score as resting on no more clusters than these, as a rare class's does.
    pub(crate) fn among(mut self, most: f64) -> Self {
        if let SamplingError::Spread { drop, size: SampleSize::Clusters(clusters) } =
            &mut self.error
        {
            *clusters = clusters.min(most);
            *drop = drop.among(clusters.round() as usize);
        }
        self
    }

    fn bounds(&self, tail: f64, of_score: Bounds) -> Estimate {
        let of_trials = Definition { direction: Direction::LowerIsBetter, ..self.definition };
        let of_mean = |mean: Mean| of_score(&Score::Mean(mean), of_trials, tail);
        match &self.error {
            &SamplingError::Discordant { lost, gained, correlation, scale } => {
                let drop = of_mean(lost).minus_correlated(of_mean(gained), correlation);
                drop.map(|end| scale * end)
            }
            SamplingError::Spread { drop, size } => {
                let Estimate { value, low, high } =
                    drop.bounds(tail, [f64::NEG_INFINITY, f64::INFINITY]);
                // For k lost trials this is the score bound on a Poisson count, which is near the exact one.
                let half = size.unseen_share(self.definition, tail, of_score) / 2.0;
                let widened = |margin: f64| half + margin.hypot(half);
                let width = self.definition.range[1] - self.definition.range[0];
                Estimate {
                    value,
                    low: (value - widened(value - low)).max(-width),
                    high: (value + widened(high - value)).min(width),
                }
            }
        }
    }
}

impl SampleSize {
    /// Returns how far disagreements that no image of the sample shows could move a rate.
    fn unseen_share(&self, definition: Definition, tail: f64, of_score: Bounds) -> f64 {
        match self {
            _ if definition.range != [0.0, 1.0] => 0.0,
            Self::Clusters(clusters) => 1.0 - tail.powf(clusters.recip()),
            Self::LikeScore(score) => {
                // Wilson's bound solves (end - value)² = end (1 - end) z² / n for the end.
                let Estimate { value, low, high } = of_score(score, definition, tail);
                let end = if value < 0.5 { high } else { low };
                ((end - value).powi(2) / (end * (1.0 - end))).min(1.0)
            }
        }
    }
}

/// Returns the gaps of two means, or of two shares of the same trials. A mean's rows weigh by
/// `of_means`, and a share's by `of_images` and by their trials.
pub(crate) fn gaps(
    [ours, theirs]: [&dyn Metric; 2],
    rows: &[usize],
    [of_means, of_images]: [&[f64]; 2],
) -> Option<Vec<Gap>> {
    if let Some((our_loss, their_loss)) = ours.as_mean().zip(theirs.as_mean()) {
        let scale = common_scale([ours, theirs]);
        let gap = |&row: &usize| {
            let drop =
                ours.unscaled(our_loss.losses[row]) - theirs.unscaled(their_loss.losses[row]);
            Gap { row, weight: of_means[row], drop: drop / scale }
        };
        return Some(rows.iter().map(gap).collect());
    }
    let (ours, theirs) = (ours.as_share()?.within(rows), theirs.as_share()?.within(rows));
    (ours.len() == theirs.len()).then_some(())?;
    let pairs = ours.iter().zip(&*theirs).map(|(&(row, ours), &(their_row, theirs))| {
        (row == their_row && ours.trials == theirs.trials).then(|| Gap {
            row,
            weight: of_images[row] * ours.trials,
            drop: (ours.errors - theirs.errors) / ours.trials,
        })
    });
    pairs.collect()
}

fn common_scale([ours, theirs]: [&dyn Metric; 2]) -> f64 {
    ours.unscaled(1.0).max(theirs.unscaled(1.0))
}

/// Returns how much worse the first score is than the second.
pub(crate) fn drop_between([ours, theirs]: [&dyn Metric; 2], weights: &[f64]) -> Option<f64> {
    let gap = ours.unscaled(ours.value(weights)?) - theirs.unscaled(theirs.value(weights)?);
    Some(ours.definition().sign() * gap)
}

/// Returns the weights of some rows, and zero for the others.
pub(crate) fn only(weights: &[f64], rows: &[usize]) -> Vec<f64> {
    let mut kept = vec![0.0; weights.len()];
    rows.iter().for_each(|&row| kept[row] = weights[row]);
    kept
}

impl Scorer<'_> {
    /// Returns our score less theirs on all images.
    pub fn difference(self, ours: &dyn Metric, theirs: &dyn Metric) -> Option<Estimate> {
        let rows = Vec::from_iter(self.design.rows());
        let resampled = || self.bootstrap(self.design.rows()).paired([ours, theirs]);
        let paired = self.paired([ours, theirs], &rows).or_else(resampled)?;
        Some(paired.difference(self.confidence.tail()))
    }

    /// Compares our score with theirs, if that takes no bootstrap.
    pub(crate) fn paired(self, scores: [&dyn Metric; 2], rows: &[usize]) -> Option<Paired> {
        self.discordant(scores, rows).or_else(|| self.linearised(scores, rows))
    }

    /// Compares two scores trial by trial. Only the trials on which they differ vary.
    pub(crate) fn discordant(self, scores: [&dyn Metric; 2], rows: &[usize]) -> Option<Paired> {
        let gaps = gaps(scores, rows, [self.design.weights(), self.weights])?;
        let mean = |part: fn(f64) -> f64| {
            let observe = |gap: &Gap| Observation::new(gap.row, gap.weight, part(gap.drop));
            let mean = self.design.mean_of(gaps.iter().map(observe))?;
            Some(scores[0].as_mean().map_or(mean, |loss| loss.graded(mean)))
        };
        let (lost, gained) = (mean(|drop| drop.max(0.0))?, mean(|drop| (-drop).max(0.0))?);
        let spread = 2.0 * (lost.variance * gained.variance).sqrt();
        let together = lost.variance + gained.variance - mean(|drop| drop)?.variance;
        let correlation = if spread > 0.0 { (together / spread).clamp(-1.0, 1.0) } else { 0.0 };
        let error =
            SamplingError::Discordant { lost, gained, correlation, scale: common_scale(scores) };
        Some(Paired { definition: scores[0].definition(), error })
    }

    /// Takes the variance of the difference from the derivatives of both scores (the delta method).
    fn linearised(self, scores: [&dyn Metric; 2], rows: &[usize]) -> Option<Paired> {
        let ([ours, theirs], weights) = (scores, only(self.weights, rows));
        let (our_slopes, their_slopes) =
            (ours.derivatives(&weights)?, theirs.derivatives(&weights)?);
        let observe = |&row: &usize| {
            let slope = ours.unscaled(our_slopes[row]) - theirs.unscaled(their_slopes[row]);
            Observation::new(row, 1.0, rows.len() as f64 * weights[row] * slope)
        };
        let influence = self.design.mean_of(rows.iter().map(observe))?;
        let mut drop =
            Resampled::new(drop_between(scores, &weights)?, [], influence.clusters as usize);
        drop.variance = influence.variance;
        let size = SampleSize::LikeScore(ours.score(self, rows)?.into());
        Some(Paired { definition: ours.definition(), error: SamplingError::Spread { drop, size } })
    }
}

impl Bootstrap<'_> {
    pub(crate) fn paired(&self, scores: [&dyn Metric; 2]) -> Option<Paired> {
        let narrowed = scores.map(|score| score.narrowed(self.weights()));
        let scores = [0, 1].map(|side| narrowed[side].as_deref().unwrap_or(scores[side]));
        let [drop] = self.resample(|weights| Some([drop_between(scores, weights)?]))?;
        Some(self.of_drop(scores[0].definition(), drop))
    }

    /// Compares each class's part of two means over classes, in one bootstrap.
    pub(crate) fn paired_by_class(&self, [ours, theirs]: [&dyn Metric; 2]) -> Vec<Option<Paired>> {
        let definition = ours.definition();
        let drops = self.resample_each(|weights| {
            let pairs = ours.by_class(weights).into_iter().zip(theirs.by_class(weights));
            pairs.map(|(ours, theirs)| Some(definition.sign() * (ours? - theirs?))).collect()
        });
        drops.into_iter().map(|drop| Some(self.of_drop(definition, drop?))).collect()
    }

    fn of_drop(&self, definition: Definition, drop: Resampled) -> Paired {
        let size = SampleSize::Clusters(self.clusters as f64);
        Paired { definition, error: SamplingError::Spread { drop, size } }
    }
}
