//! What a score loses when the same images are weighted otherwise.

use stats::Estimate;

use super::{Metric, Scorer};

impl Scorer<'_> {
    /// Returns how much worse the score is with each image's weight times its factor. An image whose
    /// factor is 0 counts in neither score.
    pub fn reweighting_price(self, metric: &dyn Metric, factors: &[f64]) -> Option<Estimate> {
        let times = |weights: &[f64], of_factor: &dyn Fn(f64) -> f64| {
            let pairs = weights.iter().zip(factors);
            Vec::from_iter(pairs.map(
                |(weight, &factor)| if factor > 0.0 { weight * of_factor(factor) } else { 0.0 },
            ))
        };
        let Some(loss) = metric.as_mean() else {
            let shortfall =
                |weights: &[f64]| Some(metric.definition().oriented(metric.value(weights)?));
            let price = |weights: &[f64]| {
                Some([shortfall(&times(weights, &|factor| factor))? - shortfall(weights)?])
            };
            let rows = self.design.rows().filter(|&row| factors[row] > 0.0);
            let [price] = self.bootstrap(rows).with_fewer_rounds().resample(price)?;
            return Some(price.bounds(self.confidence.tail(), [-1.0, 1.0]));
        };
        // A mean moves by the weight that changes hands, times the gap between takers and givers.
        let part = |of_factor: &dyn Fn(f64) -> f64| {
            self.design.reweighted(times(self.design.weights(), of_factor))
        };
        let total = part(&|_| 1.0).total();
        let usual = part(&|factor| factor).total() / total;
        let sides =
            [1.0, -1.0].map(|sign| part(&|factor| (sign * (factor / usual - 1.0)).max(0.0)));
        let moved = sides[0].total() / total;
        let [takers, givers] =
            sides.map(|side| Some(loss.mean(&side, side.rows())?.interval(self.confidence)));
        let gap = takers
            .zip(givers)
            .map_or(Estimate::around(0.0, 0.0), |(takers, givers)| takers.minus(givers));
        (total > 0.0).then(|| gap.map(|end| moved * end))
    }
}
