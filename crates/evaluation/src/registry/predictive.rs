//! The predictive values at a stated prevalence. By Bayes' rule they follow from how often an answer
//! is given among the images with the class, and among those without.

use stats::survey::{Mean, Observation};
use stats::{Estimate, least};

use crate::metric::{Definition, Metric, Score, Scorer, Tipping};
use crate::task::{Answer, Query, Task};

/// Returns the share of right ones among the answers that name the class, or among those that do
/// not. It is `None` where no prevalence is stated.
pub(super) fn at_prevalence(
    definition: Definition,
    task: &dyn Task,
    query: Query,
    names_class: bool,
) -> Option<Box<dyn Metric>> {
    let prevalence = task.prevalence(query.class)?;
    let trial = |answer: Answer| Trial {
        side: usize::from(answer.has_class != names_class),
        is_given: answer.names_class == Some(names_class),
    };
    let trials = task.answers(query)?.into_iter().map(trial).collect();
    let right = if names_class { prevalence } else { 1.0 - prevalence };
    Some(Box::new(PredictiveValue { definition, trials, priors: [right, 1.0 - right] }))
}

/// Each pair here has first the side on which the answer is right, and then the other.
struct PredictiveValue {
    definition: Definition,
    trials: Vec<Trial>,
    /// Each side's share of the population.
    priors: [f64; 2],
}

#[derive(Clone, Copy)]
struct Trial {
    side: usize,
    /// Whether the image got the answer in question.
    is_given: bool,
}

#[derive(Clone, Copy)]
struct Sides {
    weights: [f64; 2],
    /// How often each gets the answer.
    rates: [f64; 2],
}

impl Sides {
    /// Returns the derivative of its side's rate by an image's weight.
    fn derivative(self, Trial { side, is_given }: Trial) -> f64 {
        (f64::from(is_given) - self.rates[side]) / self.weights[side]
    }
}

impl PredictiveValue {
    fn sides(&self, weights: &[f64], rows: impl IntoIterator<Item = usize>) -> Option<Sides> {
        let (mut totals, mut given) = ([0.0; 2], [0.0; 2]);
        for row in rows {
            let Trial { side, is_given } = self.trials[row];
            totals[side] += weights[row];
            given[side] += weights[row] * f64::from(is_given);
        }
        let rates = [0, 1].map(|side| given[side] / totals[side]);
        (rates[0] + rates[1] > 0.0).then_some(Sides { weights: totals, rates })
    }

    /// Returns the shares of the population that get the answer rightly, and wrongly.
    fn parts(&self, sides: Sides) -> [f64; 2] {
        [0, 1].map(|side| self.priors[side] * sides.rates[side])
    }

    fn of_sides(&self, sides: Sides) -> f64 {
        let [right, wrong] = self.parts(sides);
        right / (right + wrong)
    }

    /// The two rates err together where a cluster has images of both sides.
    fn correlation(&self, scorer: Scorer, rows: &[usize], sides: Sides, rates: [Mean; 2]) -> f64 {
        let observe = |&row: &usize| {
            Observation::new(row, 1.0, scorer.weights[row] * sides.derivative(self.trials[row]))
        };
        let of_sum = scorer.design.mean_of(rows.iter().map(observe));
        let of_sum = of_sum.map_or(0.0, |sum| sum.variance * sum.rows.powi(2));
        let [right, wrong] = rates.map(|rate| rate.variance);
        let spread = 2.0 * (right * wrong).sqrt();
        if spread > 0.0 { ((of_sum - right - wrong) / spread).clamp(-1.0, 1.0) } else { 0.0 }
    }
}

impl Metric for PredictiveValue {
    fn definition(&self) -> Definition {
        self.definition
    }

    fn value(&self, weights: &[f64]) -> Option<f64> {
        Some(self.of_sides(self.sides(weights, 0..weights.len())?))
    }

    /// A value is ruled out where the two rates' bounds together rule out the odds that it implies.
    fn score(&self, scorer: Scorer, rows: &[usize]) -> Option<Score> {
        let sides = self.sides(scorer.weights, rows.iter().copied())?;
        let rate = |side: usize| {
            let of_side = rows.iter().filter(|&&row| self.trials[row].side == side);
            scorer.design.mean_of(of_side.map(|&row| {
                Observation::new(row, scorer.weights[row], self.trials[row].is_given.into())
            }))
        };
        let (rates, priors, value) = ([rate(0)?, rate(1)?], self.priors, self.of_sides(sides));
        let correlation = self.correlation(scorer, rows, sides, rates);
        Some(Score::bounded(move |tail| {
            let [right, wrong] = rates.map(|rate| rate.guarded_bounds(tail));
            let surplus = |value: f64| {
                let right = right.map(|rate| (1.0 - value) * priors[0] * rate);
                right.minus_correlated(wrong.map(|rate| value * priors[1] * rate), correlation)
            };
            let low = least(1.0, |value| surplus(value).low <= 0.0);
            Estimate {
                value,
                low: if right.low > 0.0 { low.min(value) } else { 0.0 },
                high: least(1.0, |value| surplus(value).high < 0.0).max(value),
            }
        }))
    }

    fn derivatives(&self, weights: &[f64]) -> Option<Vec<f64>> {
        let sides = self.sides(weights, 0..weights.len())?;
        let [right, wrong] = self.parts(sides);
        let slopes = [self.priors[0] * wrong, -self.priors[1] * right];
        let of_trial =
            |&trial: &Trial| slopes[trial.side] * sides.derivative(trial) / (right + wrong).powi(2);
        Some(self.trials.iter().map(of_trial).collect())
    }

    /// Further images may lack the answer where it is right, or get it where it is wrong.
    fn weight(&self, scorer: Scorer, rows: &[usize]) -> f64 {
        self.sides(scorer.weights, rows.iter().copied()).map_or(0.0, |sides| {
            let [right, wrong] = self.parts(sides);
            let of_wrong = (right + wrong) / self.priors[1] * sides.weights[1];
            (sides.weights[0].recip() + of_wrong.recip()).recip()
        })
    }

    /// Hidden bias can lower the one rate by Γ, and raise the other by as much.
    fn tipping_gamma(&self, tipping: Tipping) -> f64 {
        tipping.of_rate().sqrt()
    }
}
