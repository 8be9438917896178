//! What the test images that training gives away are worth, in points.

mod present;

use std::collections::{BTreeMap, BTreeSet};

use corpus::{AlphaBudget, Mode, SkipReason};
use evaluation::metric::Metric;
use evaluation::registry::{Cost, Recipe, primary_recipe};
use evaluation::{Assessment, Evaluation};
use report::Severity;
use schemars::JsonSchema;
use serde::Serialize;
use stats::Estimate;

use crate::dataset::leakage::FAILING_SHARE;
use crate::engine::{Check, CheckInfo, no_needs};

pub(crate) const CHECK: Check<Assessment, Measurement> = Check {
    info: CheckInfo {
        name: "leakage",
        question: "What is the score without the images that the model has seen?",
        manual: include_str!("../../../../../docs/checks/leakage.md"),
        modes: &[Mode::Trust],
        values_schema: Values::json_schema,
    },
    thresholds: None,
    inputs: &[],
    needs: no_needs,
    measure,
    present: |assessment, found| present::present(assessment, found),
};

pub(crate) struct Measurement {
    values: Values,
    /// None where the test images are themselves marked as training data.
    search: Option<Search>,
}

/// What the search in the training data found.
struct Search {
    price: Price,
    /// Of the leak, if there is one.
    severity: Option<Severity>,
    /// The share of test images in a recording of training, if some of them have not leaked.
    in_same_recording: Option<f64>,
}

#[derive(Default, Serialize, JsonSchema)]
#[schemars(rename = "LeakPrice")]
struct Values {
    /// Test images with a copy, a neighbouring frame or their cluster in training.
    leaked: Vec<String>,
    share: f64,
    /// The share of the test images whose recording or cluster also has images in training.
    same_recording: f64,
    /// Without the leaked images, and with the whole test set's mix of classes.
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<Estimate>,
    /// Without the leaked images.
    #[serde(skip_serializing_if = "Option::is_none")]
    map: Option<Estimate>,
    #[serde(skip_serializing_if = "Option::is_none")]
    leaked_error: Option<Estimate>,
    /// The error without the leaked images, less that with them.
    #[serde(skip_serializing_if = "Option::is_none")]
    price: Option<Estimate>,
    /// The mAP with the leaked images, less that without them.
    #[serde(skip_serializing_if = "Option::is_none")]
    map_price: Option<Estimate>,
    /// The same two for a segmenter.
    #[serde(skip_serializing_if = "Option::is_none")]
    miou: Option<Estimate>,
    #[serde(skip_serializing_if = "Option::is_none")]
    miou_price: Option<Estimate>,
    /// The further metrics, by their names in `--require`.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    #[schemars(with = "Option<BTreeMap<String, MetricPrice>>")]
    metrics: BTreeMap<&'static str, MetricPrice>,
}

#[derive(Serialize, JsonSchema)]
struct MetricPrice {
    /// Without the leaked images.
    unleaked: Estimate,
    /// How much better the score is with them.
    price: Estimate,
}

/// The scores on either side of the leak.
struct Price {
    leaked: usize,
    unseen: usize,
    leaked_error: Option<Estimate>,
    unseen_error: Option<Estimate>,
    points: Option<Estimate>,
    /// By the task's metric of the whole set, if it has one.
    of_set: Option<(Estimate, Estimate)>,
    /// The classes that the leak took most of, while it spared others, each with that share.
    most_leaked: Vec<(String, f64)>,
}

fn most_leaked(evaluation: &Evaluation, leaked: &BTreeSet<usize>) -> Vec<(String, f64)> {
    let names = evaluation.task.class_names();
    let (mut taken, mut all) = (vec![0.0; names.len()], vec![0.0; names.len()]);
    for part in evaluation.task.class_parts().iter().filter(|part| part.class < names.len()) {
        taken[part.class] += part.amount * f64::from(leaked.contains(&part.row));
        all[part.class] += part.amount;
    }
    let usual = leaked.len() as f64 / evaluation.size() as f64;
    let shares = (0..names.len()).map(|class| (names[class].clone(), taken[class] / all[class]));
    let is_most = |share: f64| share > 0.5 && share > usual.midpoint(1.0);
    let mut shares = Vec::from_iter(shares.filter(|&(_, share)| is_most(share)));
    shares.sort_by(|(_, a), (_, b)| b.total_cmp(a));
    shares
}

impl Price {
    fn new(evaluation: &Evaluation, leaked: &BTreeSet<usize>) -> Self {
        let (scorer, stand_ins) = (evaluation.scorer(), evaluation.stand_ins(leaked));
        let of_loss = scorer.leak_price(evaluation.loss(), leaked, &stand_ins);
        let set_metric = evaluation.task.set_metric().filter(|_| !leaked.is_empty());
        let of_set = set_metric.and_then(|metric| scorer.leak_price(metric, leaked, &stand_ins));
        Self {
            most_leaked: most_leaked(evaluation, leaked),
            leaked: leaked.len(),
            unseen: evaluation.size() - leaked.len(),
            leaked_error: evaluation.error(leaked.iter().copied()),
            unseen_error: of_loss.map(|leak| leak.unseen),
            points: of_loss.and_then(|leak| leak.price),
            of_set: of_set.and_then(|leak| Some((leak.unseen, leak.price?))),
        }
    }
}

/// Prices the further metrics by the weights that the unleaked images take over.
fn of_metrics(assessment: &Assessment) -> BTreeMap<&'static str, MetricPrice> {
    let (scorer, unleaked) = (assessment.scorer(), assessment.unleaked());
    let is_required =
        |key: &str| assessment.claim.requirements.iter().any(|wanted| wanted.recipe.key() == key);
    let price = |(recipe, metric): (Recipe, Box<dyn Metric>)| {
        // A metric without derivatives takes a bootstrap, which only a requirement is worth.
        (is_required(recipe.key()) || metric.derivatives(scorer.weights).is_some()).then_some(())?;
        let leak = scorer.reweighting_price(&*metric, unleaked.scorer())?;
        Some((recipe.key(), MetricPrice { unleaked: leak.unseen, price: leak.price? }))
    };
    let priced = ["error", "accuracy", primary_recipe(&*assessment.task).key()];
    let priced = if assessment.task.set_metric().is_some() { &priced[..] } else { &priced[..2] };
    assessment.listing(None, Cost::AllRows, priced).0.into_iter().filter_map(price).collect()
}

fn measure(evaluation: &Assessment, _: AlphaBudget) -> Result<Measurement, SkipReason> {
    if evaluation.is_marked_as_training() {
        let leaked = (0..evaluation.size()).map(|row| evaluation.path(row)).collect();
        let values = Values { leaked, share: 1.0, ..Values::default() };
        return Ok(Measurement { values, search: None });
    }
    let (_, found) = evaluation
        .training
        .as_ref()
        .filter(|_| evaluation.corpus.is_some())
        .ok_or_else(|| SkipReason::needs("the training data: --train DATA"))?;
    let leaked = found.all();
    let price = Price::new(evaluation, &leaked);
    let share = |images: usize| images as f64 / evaluation.size() as f64;
    let related: BTreeSet<_> = found.recorded.keys().chain(found.clustered.keys()).collect();
    let unscaled = |estimate| evaluation.unscaled(estimate);
    let [(map, map_price), (miou, miou_price)] =
        evaluation.task.keyed(price.of_set).map(Option::unzip);
    let values = Values {
        leaked: leaked.iter().map(|&row| evaluation.path(row)).collect(),
        share: share(leaked.len()),
        same_recording: share(related.len()),
        error: price.unseen_error.map(unscaled),
        map,
        leaked_error: price.leaked_error.map(unscaled),
        price: price.points.map(unscaled),
        map_price,
        miou,
        miou_price,
        metrics: if leaked.is_empty() { BTreeMap::new() } else { of_metrics(evaluation) },
    };
    let severity = if values.share >= FAILING_SHARE { Severity::Fail } else { Severity::Warn };
    let search = Search {
        price,
        severity: (!leaked.is_empty()).then_some(severity),
        in_same_recording: (found.recorded.keys().any(|row| !leaked.contains(row)))
            .then(|| share(found.recorded.len())),
    };
    Ok(Measurement { values, search: Some(search) })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::{assessment, measured, table};

    #[test]
    fn a_leak_is_worth_the_error_that_it_hides() {
        let lines = [("a,a,1", 100), ("a,a,2", 80), ("a,b,3", 20)];
        let training = table("label,patient", &[("a,1", 5), ("b,4", 5)]).replace(".jpg", ".png");
        let training = fuzz::file(".csv", training);
        let config = json!({ "train": training.path(), "input": { "cluster": "patient" } });
        let found =
            measured(&CHECK, &assessment(&table("label,prediction,patient", &lines), config));
        assert_eq!(found.values.share, 0.5);
        assert!((found.values.price.unwrap().value - (0.2 - 0.1)).abs() < 1e-9);
        assert_eq!(found.search.unwrap().severity, Some(Severity::Fail));
    }

    #[test]
    fn a_leak_in_a_hard_class_is_priced_by_that_class() {
        // Half of the unleaked tumours are missed, so 45 of the 90 leaked ones would be.
        let lines =
            [("ok,ok,1", 900), ("tumour,tumour,2", 90), ("tumour,tumour,3", 5), ("tumour,ok,4", 5)];
        let training = table("label,patient", &[("tumour,2", 5)]).replace(".jpg", ".png");
        let training = fuzz::file(".csv", training);
        let test = table("label,prediction,patient", &lines);
        let found = measured(&CHECK, &assessment(&test, json!({ "train": training.path() })));
        assert!((found.values.price.unwrap().value - 0.045).abs() < 1e-9);
        assert_eq!(found.search.unwrap().price.most_leaked, [("tumour".into(), 0.9)]);
    }
}
