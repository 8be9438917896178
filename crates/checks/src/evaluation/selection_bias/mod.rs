//! How wrong a test set can be that was not drawn at random, however large it is.

mod present;

use corpus::images::Input;
use corpus::{AlphaBudget, Mode, SkipReason};
use evaluation::{Assessment, Evaluation};
use schemars::JsonSchema;
use serde::Serialize;
use stats::selection::{Bias, implied_gamma};
use stats::{Estimate, effective_size};

use super::ORDINARY_GAMMA;
use crate::engine::{Check, CheckInfo, no_needs};

pub(crate) const CHECK: Check<Assessment, Measurement> = Check {
    info: CheckInfo {
        name: "selection-bias",
        question: "How much hidden bias would overturn the score?",
        manual: include_str!("../../../../../docs/checks/selection-bias.md"),
        modes: &[Mode::Trust],
        values_schema: Values::json_schema,
    },
    thresholds: None,
    inputs: &[Input::FieldFeatures],
    needs: no_needs,
    measure,
    present: present::present,
};

/// The Γ that real replications showed: ImageNetV2 the lower part, and CIFAR-10.1 the upper.
const REPLICATED_GAMMAS: [f64; 3] = [1.5, ORDINARY_GAMMA, 3.3];

pub(crate) struct Measurement {
    values: Values,
    /// The test's error.
    seen: Estimate,
    /// The forecast if there is one, or else the test's error.
    start: Estimate,
    /// That under each of the replications' Γ.
    biased: [(f64, Estimate); 3],
    /// Kish's effective size of the test set.
    tested: f64,
    /// The population's known error lies apart from the test's.
    is_biased: bool,
    conclusion: Conclusion,
}

#[derive(Clone, Copy, PartialEq)]
enum Conclusion {
    RandomSample,
    TippingPoint { gamma: f64, is_fragile: bool },
    KnownPopulation,
    Unknown,
}

/// An unbounded end is null.
type Ends = [Option<f64>; 2];

#[derive(Default, Serialize, JsonSchema)]
#[schemars(rename = "SelectionBias")]
struct Values {
    /// The Γ at which the target is no longer met. Below 1 it is not met even without bias.
    #[serde(skip_serializing_if = "Option::is_none")]
    tipping_gamma: Option<f64>,
    /// The error if right answers were Γ times as likely to be collected, for the Γ of real replications.
    under_gamma: Vec<UnderGamma>,
    /// Meng's correlation between being tested and being an error.
    #[serde(skip_serializing_if = "Option::is_none")]
    data_defect: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    data_defect_interval: Option<Ends>,
    #[serde(skip_serializing_if = "Option::is_none")]
    mean_squared_error: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    mean_squared_error_interval: Option<Ends>,
    /// The size of the random sample that errs as much. It is not Kish's.
    #[serde(skip_serializing_if = "Option::is_none")]
    bias_equivalent_n: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    bias_equivalent_n_interval: Option<Ends>,
    /// The Γ that turns the test's error into the population's.
    #[serde(skip_serializing_if = "Option::is_none")]
    implied_gamma: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    implied_gamma_interval: Option<Ends>,
    /// The population's error if all untested images are right, and if all are wrong.
    #[serde(skip_serializing_if = "Option::is_none")]
    worst_case: Option<[f64; 2]>,
    /// From `--truth` or `--reference`.
    #[serde(skip_serializing_if = "Option::is_none")]
    population_error: Option<Estimate>,
}

#[derive(Serialize, JsonSchema)]
struct UnderGamma {
    gamma: f64,
    error: Estimate,
}

/// Whether the population's known error lies apart from the `estimate` of it.
pub(super) fn is_contradicted(evaluation: &Evaluation, estimate: Estimate) -> Option<bool> {
    Some(evaluation.population.error?.minus(estimate).excludes_zero())
}

fn measure(evaluation: &Assessment, _: AlphaBudget) -> Result<Measurement, SkipReason> {
    let (seen, population) =
        (evaluation.overall().interval(evaluation.confidence), &evaluation.population);
    let start = evaluation.forecast().map_or(seen, |forecast| forecast.error);
    let biased = REPLICATED_GAMMAS
        .map(|gamma| (gamma, evaluation.loss().under_gamma(&evaluation.test.design, start, gamma)));
    let tested = effective_size(evaluation.test.design.weights().iter().copied());
    let mut values = Values {
        tipping_gamma: evaluation.verdict().and_then(|verdict| verdict.tipping_gamma),
        under_gamma: biased
            .iter()
            .map(|&(gamma, error)| UnderGamma { gamma, error: evaluation.unscaled(error) })
            .collect(),
        worst_case: population
            .size
            .filter(|_| !evaluation.loss().is_unbounded())
            .map(|size| evaluation.size() as f64 / size)
            .map(|share| {
                [share * seen.value, share * seen.value + 1.0 - share]
                    .map(|end| end * evaluation.scale())
            }),
        population_error: population.error.map(|error| evaluation.unscaled(error)),
        ..Values::default()
    };
    if let Some(truth) = population.error {
        add_defect(
            &mut values,
            evaluation,
            seen.value,
            truth,
            population.size.map(|size| tested / size),
        );
    }
    let conclusion = match values.tipping_gamma.filter(|&gamma| gamma >= 1.0) {
        _ if evaluation.test.is_random => Conclusion::RandomSample,
        Some(gamma) => Conclusion::TippingPoint { gamma, is_fragile: gamma < ORDINARY_GAMMA },
        None if population.error.is_some() => Conclusion::KnownPopulation,
        None => Conclusion::Unknown,
    };
    let is_biased = is_contradicted(evaluation, seen) == Some(true);
    Ok(Measurement { values, seen, start, biased, tested, is_biased, conclusion })
}

/// `share` is the part of the population that was tested.
fn add_defect(
    values: &mut Values,
    evaluation: &Evaluation,
    seen: f64,
    truth: Estimate,
    share: Option<f64>,
) {
    let finite = |number: f64| number.is_finite().then_some(number);
    let through =
        |function: &dyn Fn(Bias) -> f64| truth.map(|truth| function(Bias { seen, truth }));
    let ends = |estimate: Estimate| {
        evaluation.population.reference_rows.map(|_| [estimate.low, estimate.high].map(finite))
    };
    let may_be_unbiased = (truth.low..=truth.high).contains(&seen);
    let squared = through(&|bias| bias.squared_error() * evaluation.scale().powi(2));
    values.mean_squared_error = Some(squared.value);
    values.mean_squared_error_interval =
        ends(Estimate { low: if may_be_unbiased { 0.0 } else { squared.low }, ..squared });
    // The rest needs the population's spread, which only a rate of right and wrong fixes.
    if evaluation.loss().ceiling.is_some() {
        return;
    }
    let (size, gamma) =
        (through(&Bias::equivalent_size), through(&|bias| implied_gamma(bias.seen, bias.truth)));
    values.bias_equivalent_n = finite(size.value);
    values.bias_equivalent_n_interval =
        ends(Estimate { high: if may_be_unbiased { f64::INFINITY } else { size.high }, ..size });
    (values.implied_gamma, values.implied_gamma_interval) = (finite(gamma.value), ends(gamma));
    let correlation = |share| through(&|bias| bias.data_defect(share).clamp(-1.0, 1.0));
    if let Some(defect) = share.map(correlation) {
        (values.data_defect, values.data_defect_interval) = (finite(defect.value), ends(defect));
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::{assessment, measured, table};

    #[test]
    fn a_known_population_error_shows_the_bias_and_its_worth() {
        let predictions = table("label,prediction", &[("a,a", 900), ("b,a", 100)]);
        let against = |truth: f64| {
            measured(&CHECK, &assessment(&predictions, json!({ "bias": { "truth": truth } })))
        };
        let found = against(0.2);
        assert!(found.is_biased && !against(0.1).is_biased);
        // Meng's n: the population's variance over the squared error. Γ is the odds ratio.
        assert!((found.values.bias_equivalent_n.unwrap() - 0.2 * 0.8 / 0.01).abs() < 1e-6);
        assert!((found.values.implied_gamma.unwrap() - 0.25 * 9.0).abs() < 1e-6);
    }
}
