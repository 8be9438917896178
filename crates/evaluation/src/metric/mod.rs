//! A metric turns the weighted images of a test set into a score. Its intervals, and the differences
//! that price a leak or compare two models, are written here once for all metrics.

mod bootstrap;
mod definition;
mod differences;
mod mean_amount;
mod mean_loss;
mod paired;
mod reweighting;
mod share;
mod tipping;
mod where_known;

use std::sync::Arc;

pub use bootstrap::{Bootstrap, ROUNDS};
pub use definition::{Definition, Direction};
pub use differences::LeakPrice;
pub use mean_amount::MeanAmount;
pub use mean_loss::MeanLoss;
pub use paired::Paired;
pub(crate) use paired::{Gap, drop_between, gaps, only};
pub(crate) use share::of_rows;
pub use share::{Counts, Share};
use stats::survey::{Design, Linearised, Mean};
use stats::{Confidence, Estimate, Resampled};
pub use tipping::Tipping;
pub(crate) use where_known::WhereKnown;

/// Wherever a method takes `rows`, they are in rising order.
pub trait Metric: Send + Sync {
    fn definition(&self) -> Definition;

    /// Returns the score with a weight for each image, or `None` if those leave nothing to score.
    fn value(&self, weights: &[f64]) -> Option<f64>;

    /// Returns the score of some rows with its sampling error, by default from a bootstrap.
    fn score(&self, scorer: Scorer, rows: &[usize]) -> Option<Score> {
        let bootstrap = scorer.bootstrap(rows.iter().copied());
        let [score] = bootstrap.resample(|weights| Some([self.value(weights)?]))?;
        Some(Score::Resampled(score))
    }

    /// Returns a metric with the same values for any weights that are zero where these are, if that
    /// one is quicker. It spares each round of a subgroup's bootstrap a pass over all images.
    fn narrowed(&self, _weights: &[f64]) -> Option<Box<dyn Metric>> {
        None
    }

    /// Returns the weight that the score of these rows rests on. So much more weight, all of it
    /// with the worst result, would move the score at most halfway to the worst one.
    fn weight(&self, scorer: Scorer, rows: &[usize]) -> f64 {
        rows.iter().map(|&row| scorer.design.weights()[row]).sum()
    }

    /// Returns the derivative of the score by each image's weight, if it has a closed form. It spares
    /// a difference of scores its bootstrap.
    fn derivatives(&self, _weights: &[f64]) -> Option<Vec<f64>> {
        None
    }

    /// Returns the Γ of hidden bias that carries the score from its bound to its limit.
    fn tipping_gamma(&self, tipping: Tipping) -> f64 {
        if self.definition().is_bounded() { tipping.of_rate() } else { tipping.of_mean(self) }
    }

    /// Returns the task's loss, if this is its mean or one less that. Only such a metric can be forecast.
    fn as_mean(&self) -> Option<&MeanLoss> {
        None
    }

    /// Returns the trials, if this is their share. Two models are then compared trial by trial.
    fn as_share(&self) -> Option<&Share> {
        None
    }

    /// Returns how many of these rows the score is about, if it is about only those with a trial.
    fn trials(&self, rows: &[usize]) -> Option<usize> {
        Some(self.as_share()?.within(rows).len())
    }

    /// Returns each class's score, where the metric is a mean over classes.
    fn by_class(&self, _weights: &[f64]) -> Vec<Option<f64>> {
        Vec::new()
    }

    /// Returns the score of a model that gives every image the same scores, where that has one.
    fn baseline(&self, _weights: &[f64]) -> Option<f64> {
        None
    }

    /// Returns a score in the units of the user's column.
    fn unscaled(&self, value: f64) -> f64 {
        value
    }

    fn name(&self) -> &'static str {
        self.definition().name
    }

    fn spell(&self, value: f64) -> String {
        self.definition().spell(self.unscaled(value))
    }
}

/// A metric's value on some images, with its sampling error.
#[derive(Clone)]
pub enum Score {
    /// The mean of each image's distance from the best score.
    Mean(Mean),
    Resampled(Resampled),
    Linearised(Linearised),
    /// Gives the score with any tail beyond each of its bounds.
    Bounded(Arc<dyn Fn(f64) -> Estimate + Send + Sync>),
}

impl Score {
    pub fn bounded(bounds: impl Fn(f64) -> Estimate + Send + Sync + 'static) -> Self {
        Self::Bounded(Arc::new(bounds))
    }

    /// Returns the score without its interval.
    pub fn value(&self, metric: Definition) -> f64 {
        match self {
            Self::Mean(mean) => metric.oriented(mean.value),
            Self::Resampled(score) => score.value,
            Self::Linearised(score) => score.value,
            Self::Bounded(bounds) => bounds(0.25).value,
        }
    }

    /// Returns the bounds that a verdict rests on, with `tail` beyond each.
    pub fn bounds(&self, metric: Definition, tail: f64) -> Estimate {
        match self {
            Self::Mean(mean) => mean.guarded_bounds(tail).map(|end| metric.oriented(end)),
            Self::Resampled(score) => score.bounds(tail, metric.range),
            Self::Linearised(score) => score.guarded_bounds(tail),
            Self::Bounded(bounds) => bounds(tail),
        }
    }

    /// Returns the interval that reports show, which many similar clusters leave without a guard.
    pub fn interval(&self, metric: Definition, tail: f64) -> Estimate {
        match self {
            Self::Mean(mean) => mean.bounds(tail).map(|end| metric.oriented(end)),
            Self::Resampled(score) if metric.range == [0.0, 1.0] => score.interval(tail),
            Self::Linearised(score) => score.bounds(tail),
            _ => self.bounds(metric, tail),
        }
    }
}

/// How the test images were drawn, which gives any score of them its interval.
#[derive(Clone, Copy)]
pub struct Scorer<'a> {
    pub(crate) design: &'a Design,
    /// Each image's weight as a whole. The design weighs it by its objects too, where it has any.
    pub weights: &'a [f64],
    pub(crate) confidence: Confidence,
    pub(crate) seed: u64,
}

impl Scorer<'_> {
    /// Returns the interval that reports show, in the units of the user's column.
    pub fn interval(self, metric: &dyn Metric, rows: &[usize]) -> Option<Estimate> {
        let interval =
            metric.score(self, rows)?.interval(metric.definition(), self.confidence.tail());
        Some(interval.map(|end| metric.unscaled(end)))
    }

    /// Returns the scorer whose intervals hold together with those of so many others (Bonferroni).
    pub fn among(self, intervals: usize) -> Self {
        let beyond = self.confidence.one_sided() / intervals.max(1) as f64;
        Self { confidence: Confidence(1.0 - beyond), ..self }
    }
}
