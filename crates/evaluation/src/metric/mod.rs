//! A metric turns the weighted images of a test set into a score. Its intervals, and the differences
//! that price a leak or compare two models, are written here once for all metrics.

mod bootstrap;
mod differences;
mod mean_loss;

pub use bootstrap::{Bootstrap, ROUNDS};
pub use differences::LeakPrice;
pub use mean_loss::MeanLoss;
use stats::survey::{Design, Mean};
use stats::{Confidence, Estimate, Resampled};

#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    LowerIsBetter,
    HigherIsBetter,
}

/// Its values lie from 0 to 1.
pub trait Metric: Sync {
    /// "error", "mAP"
    fn name(&self) -> &'static str;

    fn direction(&self) -> Direction;

    /// With a weight for each image. `None` where those leave nothing to score.
    fn value(&self, weights: &[f64]) -> Option<f64>;

    /// A mean over images has exact intervals and can be forecast. Other metrics are bootstrapped.
    fn as_mean(&self) -> Option<&MeanLoss> {
        None
    }

    /// The metric of one class or of all, on the images that have any weight. A mean has no parts.
    fn part(&self, _class: Option<usize>, _weights: &[f64]) -> Option<Box<dyn Metric>> {
        None
    }

    /// Returns each class's score, where the metric is a mean over classes.
    fn by_class(&self, _weights: &[f64]) -> Vec<Option<f64>> {
        Vec::new()
    }

    /// Allows for what no redraw of these weighted images could show.
    fn widened(&self, score: Resampled, _weights: &[f64], _clusters: &[u32]) -> Resampled {
        score
    }

    /// Between a score and its distance from the best one, either way.
    fn oriented(&self, value: f64) -> f64 {
        match self.direction() {
            Direction::LowerIsBetter => value,
            Direction::HigherIsBetter => 1.0 - value,
        }
    }

    /// A score in the units of the user's column.
    fn unscaled(&self, value: f64) -> f64 {
        value
    }

    fn spell(&self, value: f64) -> String {
        words::rate(value)
    }
}

/// A metric's value on some images, with its sampling error.
#[derive(Clone, Copy)]
pub enum Score {
    Mean(Mean),
    Resampled(Resampled),
}

/// How the test images were drawn, which gives any score of them its interval.
#[derive(Clone, Copy)]
pub struct Scorer<'a> {
    pub(crate) design: &'a Design,
    /// Of each image as a whole. The design weighs it by its objects too, where it has any.
    pub weights: &'a [f64],
    pub(crate) confidence: Confidence,
    pub(crate) seed: u64,
}

impl Scorer<'_> {
    pub fn score(self, metric: &dyn Metric, rows: &[usize]) -> Option<Score> {
        if let Some(loss) = metric.as_mean() {
            return loss.mean(self.design, rows.iter().copied()).map(Score::Mean);
        }
        self.resampled(metric, None, rows).map(Score::Resampled)
    }

    /// A metric of the whole set, or its part for one class.
    pub fn resampled(
        self,
        metric: &dyn Metric,
        class: Option<usize>,
        rows: &[usize],
    ) -> Option<Resampled> {
        let bootstrap = self.bootstrap(rows.iter().copied());
        let part = metric.part(class, bootstrap.weights());
        let metric = part.as_deref().unwrap_or(metric);
        let [score] = bootstrap.resample(|weights| Some([metric.value(weights)?]))?;
        Some(metric.widened(score, bootstrap.weights(), self.design.clusters()))
    }

    pub fn interval(self, metric: &dyn Metric, rows: &[usize]) -> Option<Estimate> {
        Some(match self.score(metric, rows)? {
            Score::Mean(mean) => mean.interval(self.confidence),
            Score::Resampled(score) => score.bounds(self.confidence.tail(), [0.0, 1.0]),
        })
    }
}
