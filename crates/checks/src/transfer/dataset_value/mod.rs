//! What one image of a dataset is worth, in images of another.

mod curves;
mod present;

use corpus::images::Input;
use corpus::probes::Transfer;
use corpus::{AlphaBudget, Corpus, Decision, EffectThresholds, Mode, Need, Pool, SkipReason};
use schemars::JsonSchema;
use serde::Serialize;
use stats::{Estimate, Exchange};

use crate::engine::{Check, CheckInfo};
use curves::{Curve, OBSERVED};
use present::present;

pub(crate) const CHECK: Check<Corpus, Measurement> = Check {
    info: CheckInfo {
        name: "dataset-value",
        question: "What is one image worth on another dataset?",
        manual: include_str!("../../../../../docs/checks/dataset-value.md"),
        modes: &[Mode::Compare],
        values_schema: Values::json_schema,
    },
    // On the logarithm: worth half, and worth a fifth.
    thresholds: Some(EffectThresholds { smallest: 0.69, largest_missed: 1.6 }),
    inputs: &[Input::Labels],
    needs,
    measure,
    present,
};

/// A smaller worth counts as this, which keeps its logarithm finite.
const LEAST_WORTH: f64 = 1e-3;

pub(crate) struct Measurement {
    values: Values,
    /// The ordered pairs of different datasets.
    pair_count: usize,
    /// Those of them that have a worth, the lowest upper bound first.
    pairs: Vec<Pair>,
    is_unclear: bool,
    /// The score at chance on each dataset.
    baselines: Vec<f64>,
}

struct Pair {
    source: usize,
    target: usize,
    worth: Worth,
    /// On whether the source's images are worth less than the target's own.
    decision: Decision,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "DatasetValue")]
struct Values {
    /// One image of the row's dataset, in images of the column's. Null where that does not learn.
    matrix: Vec<Vec<Option<Worth>>>,
    /// By source and target.
    curves: Vec<Vec<Vec<Point>>>,
}

#[derive(Clone, Copy, Serialize, JsonSchema)]
struct Worth {
    #[serde(flatten)]
    estimate: Estimate,
    /// `upper` or `lower`, where the curves do not overlap.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    bound: Option<Bound>,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
enum Bound {
    Upper,
    Lower,
}

#[derive(Serialize, JsonSchema)]
struct Point {
    /// Training images, or with `--class` the positives among them.
    n: usize,
    score: Estimate,
}

fn needs(corpus: &Corpus) -> Result<Vec<Need>, SkipReason> {
    Transfer::possible(corpus)?;
    Ok(vec![Need { pool: Pool::Task, features: corpus.settings.features.parts.clone() }])
}

fn measure(corpus: &Corpus, alpha: AlphaBudget) -> Result<Measurement, SkipReason> {
    let curves = curves::fit_all(corpus).ok_or_else(|| {
        SkipReason::TooLittleEvidence("Too few images of each class for a learning curve.".into())
    })?;
    let datasets = || 0..corpus.datasets.len();
    let cell = |source: usize, target: usize| {
        if source == target {
            Some(Worth::SAME)
        } else {
            worth(corpus, &curves[source][target], &curves[target][target])
        }
    };
    let matrix: Vec<Vec<_>> =
        datasets().map(|source| datasets().map(|target| cell(source, target)).collect()).collect();
    let pair_count = matrix.len() * (matrix.len() - 1);
    let pairs = decide_pairs(&matrix, alpha.among(pair_count));
    let curves = curves.iter().map(|row| row.iter().map(|curve| points(corpus, curve)).collect());
    Ok(Measurement {
        values: Values { matrix, curves: curves.collect() },
        is_unclear: pairs.len() < pair_count
            || pairs.iter().any(|pair| pair.decision == Decision::Unclear),
        pair_count,
        pairs,
        baselines: datasets().map(|target| baseline(corpus, target)).collect(),
    })
}

fn decide_pairs(matrix: &[Vec<Option<Worth>>], alpha: AlphaBudget) -> Vec<Pair> {
    let pair = |(source, target): (usize, usize)| {
        let worth = matrix[source][target].filter(|_| source != target)?;
        Some(Pair { source, target, worth, decision: alpha.decide(worth.discount()) })
    };
    let cells =
        (0..matrix.len()).flat_map(|row| (0..matrix.len()).map(move |column| (row, column)));
    let mut pairs: Vec<Pair> = cells.filter_map(pair).collect();
    pairs.sort_by(|a, b| a.worth.estimate.high.total_cmp(&b.worth.estimate.high));
    pairs
}

/// The horizontal gap between two learning curves. None where the target's own does not rise.
fn worth(corpus: &Corpus, source: &Curve, target: &Curve) -> Option<Worth> {
    let (first, last) = (target.scores.first()?, target.scores.last()?);
    (last[OBSERVED] > first[OBSERVED]).then_some(())?;
    let exchange = |round| Exchange::between(&source.points(round), &target.points(round));
    let (value, bound) = match exchange(OBSERVED) {
        Exchange::About(value) => (value, None),
        Exchange::AtMost(value) => (value, Some(Bound::Upper)),
        Exchange::AtLeast(value) => (value, Some(Bound::Lower)),
    };
    let mut estimate = percentiles(
        corpus,
        value,
        (OBSERVED + 1..first.len()).map(|round| exchange(round).range()),
    );
    let [least, most] = exchange(OBSERVED).range();
    (estimate.low, estimate.high) = (estimate.low.min(least), estimate.high.max(most));
    Some(Worth { estimate, bound })
}

impl Worth {
    const SAME: Self = Self { estimate: Estimate { value: 1.0, low: 1.0, high: 1.0 }, bound: None };

    /// The effect that is tested: `-ln(worth)`, which is zero for an even exchange.
    fn discount(self) -> Estimate {
        self.estimate.map(|worth| -worth.max(LEAST_WORTH).ln())
    }
}

fn points(corpus: &Corpus, curve: &Curve) -> Vec<Point> {
    let point = |(&n, scores): (&usize, &Vec<f64>)| {
        let resampled = scores[OBSERVED + 1..].iter().map(|score| [score.clamp(0.0, 1.0); 2]);
        Point { n, score: percentiles(corpus, scores[OBSERVED], resampled) }
    };
    curve.sizes.iter().zip(&curve.scores).map(point).collect()
}

/// The percentile interval of bootstrap rounds that each give a range.
fn percentiles(corpus: &Corpus, value: f64, ranges: impl Iterator<Item = [f64; 2]>) -> Estimate {
    let (mut lows, mut highs): (Vec<f64>, Vec<f64>) = ranges.map(<(f64, f64)>::from).unzip();
    lows.sort_by(f64::total_cmp);
    highs.sort_by(|a, b| b.total_cmp(a));
    let rank = ((corpus.settings.confidence.tail() * lows.len() as f64) as usize).saturating_sub(1);
    Estimate { value, low: lows[rank].min(value), high: highs[rank].max(value) }
}

/// The share of the positives or, without `--class`, of the majority class.
fn baseline(corpus: &Corpus, target: usize) -> f64 {
    let tested = &corpus.pools.get(Pool::Task)[target];
    let share = |label: usize| {
        tested.iter().filter(|&&image| corpus.task_label(image) == label).count() as f64
            / tested.len() as f64
    };
    match corpus.settings.class {
        Some(_) => share(1),
        None => (0..corpus.classes().len()).map(share).fold(0.0, f64::max),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::measured;
    use crate::transfer::testing::{BALANCED, datasets, separable, swapped};

    #[test]
    fn a_curve_that_needs_four_times_the_images_is_worth_a_quarter() {
        let curve = |sizes: [usize; 3]| Curve {
            sizes: sizes.into(),
            scores: vec![vec![0.6; 3], vec![0.7; 3], vec![0.8; 3]],
        };
        let found = worth(&swapped(), &curve([40, 80, 160]), &curve([10, 20, 40])).unwrap();
        assert!((found.estimate.value - 0.25).abs() < 1e-9 && found.bound.is_none());
    }

    #[test]
    fn only_mislabelled_images_are_worth_less() {
        let corpus = datasets(&[BALANCED; 3], |dataset, class| {
            vec![separable(class) * [1.0, 1.0, -1.0][dataset]]
        });
        let pairs = measured(&CHECK, &corpus).pairs;
        assert_eq!(pairs.len(), 6);
        for Pair { source, target, decision, .. } in pairs {
            assert_eq!(decision == Decision::Found, source == 2 || target == 2);
        }
    }
}
