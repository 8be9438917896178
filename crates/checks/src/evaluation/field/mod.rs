//! The error to expect in the field.

mod present;

use std::collections::BTreeMap;

use corpus::images::Input;
use corpus::{AlphaBudget, Mode, SkipReason};
use evaluation::forecast::{Forecast, Opinion, Range, Weights};
use evaluation::{Assessment, Evaluation};
use schemars::JsonSchema;
use serde::Serialize;
use stats::Estimate;

use crate::engine::{Check, CheckInfo, no_needs};

pub(crate) const CHECK: Check<Assessment, Measurement> = Check {
    info: CheckInfo {
        name: "field",
        question: "What will the error be in the field?",
        manual: include_str!("../../../../../docs/checks/field.md"),
        modes: &[Mode::Trust],
        values_schema: Values::json_schema,
    },
    thresholds: None,
    inputs: &[Input::FieldFeatures],
    needs: no_needs,
    measure,
    present: present::present,
};

/// Of the error itself, as is the uncovered share: a smaller rise is not worth a finding.
const SMALLEST_RISE: f64 = 0.1;
/// An uncovered share this large is worth a finding, however high the error is.
const LARGE_UNCOVERED_SHARE: f64 = 0.01;
/// Weights are unhealthy if they leave less than this share of the test, or give one image more.
const WEIGHT_LIMIT: f64 = 0.1;
/// A heavy image is only the mark of a small test set while the weights leave this share of it.
const EVEN_WEIGHTS: f64 = 0.5;

pub(crate) struct Measurement {
    values: Values,
    /// The forecast lies clearly above the test's error.
    is_higher: bool,
    doubts: Vec<Doubt>,
    may_miss_target: bool,
    mix: Vec<LevelShares>,
}

/// What weakens the forecast.
enum Doubt {
    Uncovered,
    UnevenWeights(Weights),
    MismatchedDistribution,
    /// With the gap in the model's confidence that reweighting leaves.
    UnexplainedShift(Estimate),
}

/// One value of an adjusted column.
struct LevelShares {
    column: String,
    level: String,
    in_test: f64,
    in_field: f64,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Field")]
struct Values {
    /// Left out when the forecast is withheld. Its ends are a heuristic range, and no confidence
    /// interval, unless the method `reweights`.
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<Estimate>,
    /// A heuristic range for the error, where the evidence gives no point.
    #[serde(skip_serializing_if = "Option::is_none")]
    bounds: Option<Range>,
    /// A detector's and a segmenter's own metric in the field, where the method gives it.
    #[serde(skip_serializing_if = "Option::is_none")]
    map: Option<Estimate>,
    #[serde(skip_serializing_if = "Option::is_none")]
    miou: Option<Estimate>,
    method: &'static str,
    /// Whether the method reweights the test set under a stated assumption. The others are heuristics.
    reweights: bool,
    /// How the field can be told from the test set, where the method does not account for that.
    #[serde(skip_serializing_if = "Option::is_none")]
    difference: Option<String>,
    /// The field's rows.
    #[serde(skip_serializing_if = "Option::is_none")]
    n: Option<usize>,
    /// The share of the field that the test set has nothing like. The upper end allows it any error.
    #[serde(skip_serializing_if = "Option::is_none")]
    uncovered: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    weights: Option<Weights>,
    #[serde(skip_serializing_if = "Option::is_none")]
    second_opinion: Option<Opinion>,
    /// Each forecast that could be made, by its method.
    estimates: BTreeMap<&'static str, Estimate>,
    /// The field's share of each class, by the method that inferred it.
    class_shares: BTreeMap<&'static str, BTreeMap<String, f64>>,
}

fn measure(assessment: &Assessment, _: AlphaBudget) -> Result<Measurement, SkipReason> {
    let attempts = assessment.forecasts();
    let first = attempts
        .first()
        .ok_or_else(|| SkipReason::needs("images from deployment: --field TABLE"))?;
    let made = attempts
        .iter()
        .filter_map(|attempt| Some((attempt.method.name(), attempt.forecast.as_ref().ok()?)));
    let (forecast, unleaked) = (assessment.forecast(), assessment.unleaked());
    let [map, miou] =
        assessment.task.keyed(forecast.and_then(|forecast| Some(forecast.of_set?.score)));
    let values = Values {
        map,
        miou,
        error: forecast.map(|forecast| assessment.unscaled(forecast.error)),
        bounds: first.forecast.as_ref().err().and_then(|withheld| withheld.bounds),
        method: first.method.name(),
        reweights: first.method.reweights(),
        difference: first.difference.clone(),
        n: assessment.deployment.field.as_ref().map(|field| field.sample.table.len()),
        uncovered: forecast.map(|forecast| forecast.uncovered.share),
        weights: forecast.and_then(|forecast| forecast.weights),
        second_opinion: forecast.and_then(|forecast| forecast.opinion.clone()),
        estimates: made
            .clone()
            .map(|(name, forecast)| (name, assessment.unscaled(forecast.error)))
            .collect(),
        class_shares: made
            .filter(|(_, forecast)| !forecast.class_shares.is_empty())
            .map(|(name, forecast)| (name, forecast.class_shares.iter().cloned().collect()))
            .collect(),
    };
    Ok(Measurement {
        values,
        is_higher: forecast.is_some_and(|Forecast { error, weights, .. }| {
            let tested = unleaked.overall().interval(assessment.confidence);
            // Only a reweighted forecast shares the test set's luck.
            let is_beyond_luck = weights.is_some() || error.value > tested.high;
            let is_much_higher = error.value >= (1.0 + SMALLEST_RISE) * tested.value;
            error.low > tested.value && is_much_higher && is_beyond_luck
        }),
        doubts: forecast
            .map_or(Vec::new(), |forecast| doubts(forecast, unleaked.weighted_rows() as f64)),
        may_miss_target: forecast
            .zip(assessment.claim.most_loss())
            .is_some_and(|(forecast, limit)| forecast.bounds.high > limit),
        mix: if unleaked.has_weight() { mix(unleaked) } else { Vec::new() },
    })
}

fn doubts(forecast: &Forecast, test_images: f64) -> Vec<Doubt> {
    let Forecast { error, uncovered, weights, imbalance, mismatches, .. } = forecast;
    let least_uncovered = (SMALLEST_RISE * error.value).min(LARGE_UNCOVERED_SHARE);
    let is_uneven = |&Weights { kish_n, heaviest }: &Weights| {
        kish_n < WEIGHT_LIMIT * test_images
            || (heaviest > WEIGHT_LIMIT && kish_n < EVEN_WEIGHTS * test_images)
    };
    let doubts = [
        (uncovered.share > 0.0 && uncovered.share >= least_uncovered).then_some(Doubt::Uncovered),
        weights.filter(is_uneven).map(Doubt::UnevenWeights),
        (!mismatches.is_empty()).then_some(Doubt::MismatchedDistribution),
        imbalance.map(Doubt::UnexplainedShift),
    ];
    doubts.into_iter().flatten().collect()
}

fn mix(evaluation: &Evaluation) -> Vec<LevelShares> {
    let Some(field) = &evaluation.deployment.field else { return Vec::new() };
    let mut mix = Vec::new();
    for attribute in &field.shared {
        let (of_test, of_field) = attribute.codes.split_at(evaluation.size());
        let in_test = evaluation.test.design.shares(of_test, attribute.levels.len());
        let in_field = field.sample.design.shares(of_field, attribute.levels.len());
        mix.extend(attribute.levels.iter().enumerate().map(|(code, level)| LevelShares {
            column: attribute.name.clone(),
            level: level.clone(),
            in_test: in_test[code],
            in_field: in_field[code],
        }));
    }
    mix.retain(|shares| shares.in_test + shares.in_field > 0.0);
    mix
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::{assessment, measured, table};

    /// The error is 5% by day and 40% by night, and a fifth of the test set is by night.
    fn in_field(lights: &[(&str, usize)]) -> Measurement {
        let lines = [("a,a,day", 760), ("b,a,day", 40), ("b,b,night", 120), ("a,b,night", 80)];
        let field = fuzz::file(".csv", table("light", lights).replace(".jpg", ".png"));
        let config = json!({ "deployment": { "field": field.path(), "adjust": ["light"] } });
        measured(&CHECK, &assessment(&table("label,prediction,light", &lines), config))
    }

    #[test]
    fn the_forecast_follows_the_fields_mix() {
        let darker = in_field(&[("day", 500), ("night", 500)]);
        assert!((darker.values.error.unwrap().value - (0.05 + 0.4) / 2.0).abs() < 1e-9);
        assert!(darker.is_higher && darker.doubts.is_empty());
        assert!(!in_field(&[("day", 800), ("night", 200)]).is_higher);
    }

    #[test]
    fn an_untested_value_is_a_doubt() {
        let found = in_field(&[("day", 600), ("night", 150), ("fog", 250)]);
        assert!((found.values.uncovered.unwrap() - 0.25).abs() < 1e-9);
        assert!(matches!(found.doubts[..], [Doubt::Uncovered]));
    }
}
