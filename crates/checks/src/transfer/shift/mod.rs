//! In which ways do two datasets differ, and what does each cost?

mod pair;
mod present;
mod separation;
mod sides;

use std::collections::BTreeSet;

use corpus::images::Input;
use corpus::probes::{
    APPEARANCE, Difference, OutOfFoldPredictions, PROPERTIES, ProbedCorpus, Transfer, differences,
};
use corpus::{AlphaBudget, Corpus, EffectThresholds, Mode, Need, Pool, SkipReason};
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::Serialize;
use stats::Estimate;

use super::unordered_pairs;
use crate::engine::{Check, CheckInfo};
use pair::{Kind, Pair};
use present::present;

pub(crate) const CHECK: Check<ProbedCorpus, Measurement> = Check {
    info: CheckInfo {
        name: "shift",
        question: "In which ways do the datasets differ?",
        manual: include_str!("../../../../../docs/checks/shift.md"),
        modes: &[Mode::Compare],
        values_schema: Values::json_schema,
    },
    thresholds: Some(EffectThresholds { smallest: 0.07, largest_missed: 0.2 }),
    inputs: &[Input::Labels],
    needs,
    measure,
    present,
};

/// Each pair is tested for its class mix, its images and its labels.
const TESTS_PER_PAIR: usize = 3;
/// A property with a lower AUC is no good example of a domain shift.
const LEAST_AUC: f64 = 0.7;

pub(crate) struct Measurement {
    values: Values,
    /// The kinds of shift that any pair leaves open.
    unresolved: BTreeSet<Kind>,
    /// One for each kind that shows.
    shifts: Vec<Shift>,
}

/// A kind of shift, in the pair and the direction in which it costs most.
struct Shift {
    kind: Kind,
    /// Its place among the pairs.
    pair: usize,
    /// The side of the pair that the probe is trained on.
    source: usize,
    cost: Option<Estimate>,
    /// For a domain shift, the clearest way in which the target's images differ.
    example: Option<Difference>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Shift")]
struct Values {
    /// Those that any pair shows.
    kinds: BTreeSet<Kind>,
    pairs: Vec<Pair>,
}

fn needs(corpus: &ProbedCorpus) -> Result<Vec<Need>, SkipReason> {
    Transfer::possible(corpus)?;
    Ok(vec![Need {
        pool: Pool::Task,
        features: [&corpus.settings.features.parts[..], &[APPEARANCE]].concat(),
    }])
}

fn measure(corpus: &ProbedCorpus, alpha: AlphaBudget) -> Result<Measurement, SkipReason> {
    let out_of_fold = OutOfFoldPredictions::of(corpus);
    let datasets: Vec<[usize; 2]> = unordered_pairs(corpus.datasets.len()).collect();
    let alpha = alpha.among(TESTS_PER_PAIR * datasets.len());
    let pairs: Vec<Pair> =
        datasets.into_par_iter().map(|pair| Pair::of(corpus, &out_of_fold, pair, alpha)).collect();
    let kinds: BTreeSet<Kind> = pairs.iter().flat_map(|pair| &pair.kinds).copied().collect();
    Ok(Measurement {
        unresolved: pairs.iter().flat_map(|pair| &pair.unresolved).copied().collect(),
        shifts: kinds.iter().filter_map(|&kind| costliest(corpus, &pairs, kind, alpha)).collect(),
        values: Values { kinds, pairs },
    })
}

fn costliest(corpus: &Corpus, pairs: &[Pair], kind: Kind, alpha: AlphaBudget) -> Option<Shift> {
    let shift = |pair: usize, source: usize| {
        let cost = pairs[pair].costs.get(&kind).map(|costs| costs[source]);
        Shift { kind, pair, source, cost, example: None }
    };
    let cost = |shift: &Shift| shift.cost.map_or(f64::MIN, |cost| cost.value);
    let mut shift = (0..pairs.len())
        .filter(|&pair| pairs[pair].kinds.contains(&kind))
        .flat_map(|pair| [shift(pair, 0), shift(pair, 1)])
        .max_by(|a, b| cost(a).total_cmp(&cost(b)))?;
    if kind == Kind::Domain {
        shift.example = clearest_difference(corpus, &pairs[shift.pair], shift.source, alpha);
    }
    Some(shift)
}

fn clearest_difference(
    corpus: &Corpus,
    pair: &Pair,
    source: usize,
    alpha: AlphaBudget,
) -> Option<Difference> {
    let (images, target) = (&pair.classifier.as_ref()?.images, 1 - source);
    let (sides, tried) = ([&images[target][..], &images[source]], Vec::from_iter(PROPERTIES));
    differences(corpus, &pair.datasets[target], sides, &tried, LEAST_AUC, alpha).into_iter().next()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::measured;
    use crate::transfer::testing::{BALANCED, datasets, identical, separable, swapped};

    #[test]
    fn each_planted_shift_is_named() {
        let kinds = |corpus| Vec::from_iter(measured(&CHECK, &corpus).values.kinds);
        let moved = |dataset, class: &str| vec![separable(class), 6.0 * dataset as f32];
        assert_eq!(kinds(datasets(&[BALANCED; 2], moved)), [Kind::Domain]);
        assert_eq!(kinds(swapped()), [Kind::Label]);
        assert_eq!(kinds(identical()), []);
    }

    #[test]
    fn the_prior_gap_is_the_total_variation_distance() {
        let sizes = [BALANCED, &[("cat", 240), ("dog", 60)]];
        let values = measured(&CHECK, &datasets(&sizes, |_, class| vec![separable(class)])).values;
        assert!((values.pairs[0].prior_gap - (0.8 - 0.5)).abs() < 1e-9);
        assert_eq!(values.kinds, [Kind::Prior].into());
    }
}
