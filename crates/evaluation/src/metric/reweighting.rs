//! What a score loses when each image's weight is multiplied by a factor.

use stats::Estimate;

use super::{Metric, Scorer};

impl Scorer<'_> {
    /// Returns how much worse the score is with these factors. An image whose factor is 0 counts in
    /// neither score.
    pub fn price_of_factors(self, metric: &dyn Metric, factors: &[f64]) -> Option<Estimate> {
        let counted = Vec::from_iter(factors.iter().map(|&factor| f64::from(factor > 0.0)));
        let [before, after] = [&counted[..], factors].map(|factors| {
            let times =
                |weights: &[f64]| Vec::from_iter(weights.iter().zip(factors).map(|(a, b)| a * b));
            (self.design.reweighted(times(self.design.weights())), times(self.weights))
        });
        let [before, after] =
            [&before, &after].map(|(design, weights)| Scorer { design, weights, ..self });
        before.reweighting_price(metric, after)?.price
    }
}
