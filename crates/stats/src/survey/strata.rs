//! Bounds on an error rate from images that were drawn singly and evenly within a few strata.
//!
//! A rate is ruled out if, at the strata's likeliest rates that add up to it, an estimate as extreme
//! as this one is rare (Storer and Kim's test). With one stratum these are Clopper and Pearson's bounds.

use statrs::distribution::{Binomial, Discrete};

use crate::{Estimate, normal_quantile};

pub const MOST_STRATA: usize = 8;
/// Sums of weights are rounded to this share of the lightest image's.
const RESOLUTION: f64 = 1.0 / 12.0;
const NEGLIGIBLE: f64 = 1e-10;

#[derive(Clone, Copy, Debug, Default)]
pub struct Strata {
    /// Each stratum's share of the population, failures and trials. Unused strata have no trials.
    pub counts: [[f64; 3]; MOST_STRATA],
    /// The size of the random sample in which the shares were counted. It is infinite if they are known.
    pub pool: f64,
}

impl Strata {
    fn used(&self) -> impl Iterator<Item = [f64; 3]> {
        self.counts.into_iter().filter(|&[_, _, trials]| trials > 0.0)
    }

    fn value(&self) -> f64 {
        self.used().map(|[share, failures, trials]| share * failures / trials).sum()
    }

    /// Returns the interval with `tail` beyond each end.
    pub fn bounds(self, tail: f64) -> Estimate {
        let mirrored = Self {
            counts: self.counts.map(|[share, failures, trials]| [share, trials - failures, trials]),
            ..self
        };
        let value = self.value();
        let between: f64 = self
            .used()
            .map(|[share, failures, trials]| share * (failures / trials - value).powi(2))
            .sum();
        let of_shares = normal_quantile(tail) * (between / self.pool).sqrt();
        let [below, above] =
            [mirrored, self].map(|strata| (strata.upper(tail) - strata.value()).hypot(of_shares));
        Estimate { value, low: (value - below).max(0.0), high: (value + above).min(1.0) }
    }

    fn upper(&self, tail: f64) -> f64 {
        // The pull is the Lagrange multiplier of the constrained maximum of the likelihood.
        let rates = |log_pull: f64| {
            let rate = |[share, failures, trials]: [f64; 3]| {
                let pull = share * log_pull.exp();
                ((pull - trials + ((pull - trials).powi(2) + 4.0 * pull * failures).sqrt())
                    / (2.0 * pull))
                    .clamp(0.0, 1.0)
            };
            Vec::from_iter(self.used().map(rate))
        };
        let [mut plausible, mut ruled_out] = [-3.0f64, 25.0];
        for _ in 0..28 {
            let middle = plausible.midpoint(ruled_out);
            *if self.chance_of_no_more(&rates(middle)) > tail {
                &mut plausible
            } else {
                &mut ruled_out
            } = middle;
        }
        self.used().zip(rates(ruled_out)).map(|([share, ..], rate)| share * rate).sum()
    }

    /// That the estimate is no higher than this one, if the strata have these rates.
    fn chance_of_no_more(&self, rates: &[f64]) -> f64 {
        let weights = || self.used().map(|[share, _, trials]| share / trials);
        // A stratum that is nearly empty must not make the steps tiny.
        let lightest = weights().fold(f64::MAX, f64::min).max(weights().fold(0.0, f64::max) / 10.0);
        // The chance of each sum of weights from `first` on, in steps from the observed sum.
        let (mut first, mut chances) = (0, vec![1.0]);
        for ([share, failures, trials], &rate) in self.used().zip(rates) {
            let steps = (share / trials / (RESOLUTION * lightest)).round() as i64;
            let binomial = Binomial::new(rate, trials as u64).expect("the rate is a chance");
            let counts = (0..=trials as u64)
                .map(|count| (steps * (count as i64 - failures as i64), binomial.pmf(count)));
            let counts = Vec::from_iter(counts.filter(|&(_, chance)| chance > NEGLIGIBLE));
            let (least, most) = (counts[0].0, counts[counts.len() - 1].0);
            let mut sums = vec![0.0; chances.len() + (most - least) as usize];
            for (moved, chance) in counts {
                sums[(moved - least) as usize..]
                    .iter_mut()
                    .zip(&chances)
                    .for_each(|(sum, earlier)| *sum += chance * earlier);
            }
            let matters = |chance: &f64| *chance > NEGLIGIBLE / 1e3;
            let (start, end) = (
                sums.iter().position(matters).unwrap_or(0),
                sums.iter().rposition(matters).unwrap_or(0),
            );
            (first, chances) = (first + least + start as i64, sums[start..=end].into());
        }
        chances.iter().take((1 - first).max(0) as usize).sum()
    }
}
