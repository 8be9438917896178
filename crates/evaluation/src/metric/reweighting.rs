//! What a score loses when each image's weight is multiplied by a factor.

use stats::Estimate;

use super::{MeanLoss, Metric, Scorer};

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
        match metric.as_mean() {
            Some(loss) => before.price_of_moved_weight(loss, after),
            None => before.reweighting_price(metric, after)?.price,
        }
    }

    /// A mean moves by the weight that changes hands, times the gap between the images that take it
    /// and those that give it. So a slight reweighting has a narrow interval even on few clusters.
    fn price_of_moved_weight(self, loss: &MeanLoss, other: Scorer) -> Option<Estimate> {
        let (before, after) = (self.design, other.design);
        let [total, new_total] = [before.total(), after.total()];
        (total.min(new_total) > 0.0).then_some(())?;
        let side = |sign: f64| {
            let pairs = before.weights().iter().zip(after.weights());
            before.reweighted(
                pairs.map(|(old, new)| (sign * (new / new_total - old / total)).max(0.0)).collect(),
            )
        };
        let sides = [side(1.0), side(-1.0)];
        let moved = sides[0].total();
        let [takers, givers] =
            sides.map(|side| Some(loss.mean(&side, side.rows())?.interval(self.confidence)));
        let gap = takers
            .zip(givers)
            .map_or(Estimate::around(0.0, 0.0), |(takers, givers)| takers.minus(givers));
        Some(gap.map(|end| moved * end))
    }
}
