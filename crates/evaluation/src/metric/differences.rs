//! Differences of scores on the same images: with and without a leak, and between two models.

use std::collections::BTreeSet;

use stats::Estimate;
use stats::survey::{Mean, Observation, StandIns};

use super::{MeanLoss, Metric, Scorer};

/// A bootstrap of fewer images understates how little they say.
const FEWEST_TO_RESAMPLE: usize = 30;

#[derive(Clone, Copy)]
pub struct LeakPrice {
    /// The score without the leaked images.
    pub unseen: Estimate,
    /// How much better the score is with them. `None` where they have nothing to score.
    pub price: Option<Estimate>,
}

impl Scorer<'_> {
    /// Returns `None` where nothing is left to score. A mean keeps the test set's mix of classes
    /// through the `stand_ins`; a mean over classes does not depend on it.
    pub fn leak_price(
        self,
        metric: &dyn Metric,
        leaked: &BTreeSet<usize>,
        stand_ins: &StandIns,
    ) -> Option<LeakPrice> {
        let rows: Vec<usize> = self.design.rows().filter(|row| !leaked.contains(row)).collect();
        let definition = metric.definition();
        let (unseen, price, lost) = match metric.as_mean() {
            Some(loss) => {
                let (unseen, price) = self.standardised_price(loss, leaked, &rows, stand_ins)?;
                let lost = stand_ins.lost_weight() / self.design.total();
                (unseen.map(|end| definition.oriented(end)), price, lost)
            }
            None => {
                let unseen = metric.score(self, &rows)?.bounds(definition, self.confidence.tail());
                let classes = metric.by_class(self.weights).iter().flatten().count().max(1);
                let lost = stand_ins.lost.len() as f64 / classes as f64;
                (unseen, self.resampled_price(metric, &rows, unseen), lost)
            }
        };
        // A class that has leaked whole may have any score on new images.
        let better = definition.oriented(unseen.value);
        let price = price.map(|Estimate { value, low, high }| Estimate {
            value,
            low: low - lost * better,
            high: high + lost * (1.0 - better),
        });
        Some(LeakPrice { unseen, price })
    }

    /// Compares the leaked images with unleaked ones of the same classes.
    fn standardised_price(
        self,
        loss: &MeanLoss,
        leaked: &BTreeSet<usize>,
        rows: &[usize],
        stand_ins: &StandIns,
    ) -> Option<(Estimate, Option<Estimate>)> {
        let with = |weights: Vec<f64>| {
            let mean = loss.mean(&self.design.reweighted(weights), rows.iter().copied())?;
            Some(mean.interval(self.confidence))
        };
        let both = self.design.weights().iter().zip(&stand_ins.weights);
        let unseen = with(both.map(|(weight, taken_over)| weight + taken_over).collect())?;
        let weight: f64 = leaked.iter().map(|&row| self.design.weights()[row]).sum();
        let seen = loss.mean(self.design, leaked.iter().copied());
        let seen = seen.map(|mean| mean.interval(self.confidence));
        let gap = with(stand_ins.weights.clone()).zip(seen).map(|(alike, seen)| alike.minus(seen));
        Some((unseen, gap.map(|gap| gap.map(|end| end * weight / self.design.total()))))
    }

    fn resampled_price(
        self,
        metric: &dyn Metric,
        rows: &[usize],
        unseen: Estimate,
    ) -> Option<Estimate> {
        let sign = -metric.definition().sign();
        let gain = |weights: &[f64]| {
            let mut kept = vec![0.0; weights.len()];
            rows.iter().for_each(|&row| kept[row] = weights[row]);
            Some([sign * (metric.value(weights)? - metric.value(&kept)?)])
        };
        let [price] = self.bootstrap(0..self.weights.len()).resample(gain)?;
        // The price is no surer than the few images that are left.
        Some(match rows.len() < FEWEST_TO_RESAMPLE {
            true => unseen.map(|end| price.value + sign * (unseen.value - end)),
            false => price.bounds(self.confidence.tail(), [-1.0, 1.0]),
        })
    }

    /// Returns the score under `other` weights for the same images, and how much better it is under
    /// these. Both are in the units of the user's column.
    pub fn reweighting_price(self, metric: &dyn Metric, other: Scorer) -> Option<LeakPrice> {
        let (definition, rows) = (metric.definition(), Vec::from_iter(self.design.rows()));
        let [before, after] = [self.interval(metric, &rows)?, other.interval(metric, &rows)?];
        let rise = match self.correlation([(metric, self.weights), (metric, other.weights)]) {
            Some(correlation) => Some(after.minus_correlated(before, correlation)),
            None => {
                let rise = |drawn: &[f64]| {
                    let times = drawn
                        .iter()
                        .zip(self.weights)
                        .map(|(drawn, weight)| drawn / weight.max(f64::MIN_POSITIVE));
                    let moved = Vec::from_iter(
                        times.zip(other.weights).map(|(times, weight)| times * weight),
                    );
                    Some([metric.unscaled(metric.value(&moved)? - metric.value(drawn)?)])
                };
                let width = definition.range[1] - definition.range[0];
                self.bootstrap(rows)
                    .resample(rise)
                    .map(|[rise]| rise.bounds(self.confidence.tail(), [-width, width]))
            }
        };
        Some(LeakPrice {
            unseen: after,
            price: rise.map(|rise| rise.map(|end| definition.sign() * end)),
        })
    }

    /// Returns the correlation between the sampling errors of two scores of these images, each a
    /// metric with its weights, if both have derivatives.
    pub fn correlation(self, scores: [(&dyn Metric, &[f64]); 2]) -> Option<f64> {
        let [first, second] = scores.map(|(metric, weights)| {
            let parts = metric.derivatives(weights)?.into_iter().zip(weights);
            Some(Vec::from_iter(parts.map(|(derivative, weight)| derivative * weight)))
        });
        let (first, second) = (first?, second?);
        let variance = |[a, b]: [f64; 2]| {
            let observe = |row: usize| Observation::new(row, 1.0, a * first[row] + b * second[row]);
            Some(self.design.mean_of(self.design.rows().map(observe))?.variance)
        };
        let [of_first, of_second, of_gap] =
            [variance([1.0, 0.0])?, variance([0.0, 1.0])?, variance([1.0, -1.0])?];
        let spread = 2.0 * (of_first * of_second).sqrt();
        Some(if spread > 0.0 {
            ((of_first + of_second - of_gap) / spread).clamp(-1.0, 1.0)
        } else {
            0.0
        })
    }

    /// Our score less theirs, on the images that they have an answer for.
    pub fn difference(self, ours: &dyn Metric, theirs: &dyn Metric) -> Option<Estimate> {
        if let Some((our_loss, their_loss)) = ours.as_mean().zip(theirs.as_mean()) {
            let gap = self.paired_difference(our_loss, their_loss)?;
            return Some(gap.map(|end| ours.definition().sign() * end));
        }
        let gap = |weights: &[f64]| Some([ours.value(weights)? - theirs.value(weights)?]);
        let [gap] = self.bootstrap(0..self.weights.len()).resample(gap)?;
        Some(gap.bounds(self.confidence.tail(), [-1.0, 1.0]))
    }

    /// The difference is that of the images on which only one of them errs, so only those vary.
    fn paired_difference(self, ours: &MeanLoss, theirs: &MeanLoss) -> Option<Estimate> {
        let mean = |part: fn(f64) -> f64| -> Option<Mean> {
            let shared = (0..self.weights.len()).filter(|&row| !theirs.losses[row].is_nan());
            let gap = |row: usize| part(ours.losses[row] - theirs.losses[row]);
            Some(ours.graded(self.design.mean(shared, gap)?))
        };
        let (worse, better) = (mean(|gap| gap.max(0.0))?, mean(|gap| (-gap).max(0.0))?);
        let spread = 2.0 * (worse.variance * better.variance).sqrt();
        let together = worse.variance + better.variance - mean(|gap| gap)?.variance;
        let correlation = if spread > 0.0 { (together / spread).clamp(-1.0, 1.0) } else { 0.0 };
        let [worse, better] = [worse, better].map(|mean| mean.interval(self.confidence));
        Some(worse.minus_correlated(better, correlation))
    }
}

#[cfg(test)]
mod tests {
    use stats::Confidence;
    use stats::survey::{ClassPart, Design};

    use super::super::{Definition, Direction};
    use super::*;

    /// A new metric says only how it is computed.
    struct Accuracy<'a>(&'a MeanLoss);

    impl Metric for Accuracy<'_> {
        fn definition(&self) -> Definition {
            Definition::rate("accuracy", "accuracy", Direction::HigherIsBetter)
        }

        fn value(&self, weights: &[f64]) -> Option<f64> {
            Some(1.0 - self.0.value(weights)?)
        }
    }

    #[test]
    fn the_bootstrap_of_any_metric_agrees_with_the_closed_form_of_a_mean() {
        let errors = |is_wrong: fn(usize) -> bool| MeanLoss {
            name: "error",
            losses: (0..1000).map(|row| f64::from(is_wrong(row))).collect(),
            ceiling: None,
        };
        let (ours, theirs) = (errors(|row| row >= 200 && row % 4 == 0), errors(|row| row % 2 == 0));
        let design = Design::simple(1000);
        let scorer = Scorer {
            design: &design,
            weights: design.weights(),
            confidence: Confidence::default(),
            seed: 0,
        };
        let assert_agree = |exact: Estimate, resampled: Estimate, value: f64| {
            assert!((exact.value - value).abs() < 1e-9 && (resampled.value - value).abs() < 1e-9);
            assert!(
                (exact.low - resampled.low).abs().max((exact.high - resampled.high).abs()) < 0.01
            );
        };
        // The error is 20% with the first 200 images, and 25% without.
        let parts = Vec::from_iter((0..1000).map(|row| ClassPart { row, class: 0, amount: 1.0 }));
        let stand_ins = StandIns::new(&parts, design.weights(), |_| 0, |row| row < 200);
        let price = |metric: &dyn Metric| {
            scorer.leak_price(metric, &(0..200).collect(), &stand_ins).unwrap().price.unwrap()
        };
        assert_agree(price(&ours), price(&Accuracy(&ours)), 0.05);
        let lead = scorer.difference(&Accuracy(&ours), &Accuracy(&theirs)).unwrap();
        assert_agree(scorer.difference(&theirs, &ours).unwrap(), lead, 0.3);
    }
}
