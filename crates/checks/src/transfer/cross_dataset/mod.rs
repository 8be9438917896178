//! How much of its score does a model keep on the datasets that it was not trained on?

mod classes;
mod present;
mod table;

use corpus::features::FeatureSet;
use corpus::images::Input;
use corpus::probes::{ProbedCorpus, Transfer};
use corpus::{AlphaBudget, Decision, EffectThresholds, Mode, Need, Pool, SkipReason};
use report::Severity;
use schemars::JsonSchema;
use serde::Serialize;
use stats::Estimate;

use crate::engine::{Check, CheckInfo};
use classes::{ClassRow, Miss};
use present::present;
use table::CrossTable;

pub(crate) const CHECK: Check<ProbedCorpus, Measurement> = Check {
    info: CheckInfo {
        name: "cross-dataset",
        question: "What does a change of dataset cost?",
        manual: include_str!("../../../../../docs/checks/cross-dataset.md"),
        modes: &[Mode::Compare],
        values_schema: Values::json_schema,
    },
    thresholds: Some(EffectThresholds { smallest: 0.02, largest_missed: 0.15 }),
    inputs: &[Input::Labels],
    needs,
    measure,
    present,
};

/// A finding fails when even the low end of the drop's interval reaches this.
const FAILING_DROP: f64 = 0.25;
/// The class mix is the main cause when less than this part of the drop is left without it.
const MOST_LEFT_WHEN_BALANCED: f64 = 0.5;

pub(crate) struct Measurement {
    values: Values,
    /// The overall drop. None where the in-domain score is not above chance.
    drop: Option<Estimate>,
    decision: Decision,
    losses: Vec<Loss>,
    /// For each dataset, the images that only its own probe gets right.
    misses: Vec<Vec<Miss>>,
    /// The metric, as [`Transfer`] describes it.
    metric: String,
    protocol: String,
}

/// A drop that is a finding.
enum Loss {
    Overall(Severity),
    /// The overall drop mostly vanishes when all classes weigh the same, so it has another remedy.
    ClassMix {
        balanced_drop: Estimate,
    },
    /// One dataset's drop, which another's gain hides in the overall one.
    OfDataset {
        dataset: usize,
        drop: Estimate,
        severity: Severity,
    },
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "CrossDataset")]
struct Values {
    /// "accuracy", or "ap" with `--class`.
    metric: &'static str,
    #[serde(flatten)]
    table: CrossTable,
    /// Per class, the largest drop first.
    classes: Vec<ClassRow>,
    /// The same table with classic features, when others were chosen.
    #[serde(skip_serializing_if = "Option::is_none")]
    classic: Option<CrossTable>,
    /// Training images from each dataset, in one repeat.
    train_sizes: Vec<usize>,
    /// Distinct images of each dataset that its own model was tested on.
    test_sizes: Vec<usize>,
}

fn needs(corpus: &ProbedCorpus) -> Result<Vec<Need>, SkipReason> {
    let classic = (!corpus.settings.detects)
        .then(|| Need { pool: Pool::Task, features: FeatureSet::classic().parts });
    Ok([Transfer::need(corpus)?].into_iter().chain(classic).collect())
}

/// Measures the overall drop alone.
pub(super) fn headline(corpus: &ProbedCorpus, alpha: AlphaBudget) -> Option<Estimate> {
    CrossTable::of(corpus, Transfer::draw(corpus).ok()?.chosen_matrix().ok()?)
        .meaningful_drop(alpha)
}

fn measure(corpus: &ProbedCorpus, alpha: AlphaBudget) -> Result<Measurement, SkipReason> {
    let transfer = Transfer::draw(corpus)?;
    let scores = transfer.chosen_matrix()?;
    let (table, classes) = (CrossTable::of(corpus, scores), classes::rows(corpus, scores));
    // Half of the budget goes to the overall drop, and the rows share the rest.
    let (drop, half) = (table.meaningful_drop(alpha), alpha.among(2));
    let decision = drop.map_or(Decision::Unclear, |drop| half.decide(drop));
    let losses = match drop {
        Some(drop) if decision == Decision::Found => vec![overall_loss(drop, &classes)],
        Some(_) => losses_by_dataset(&table, half),
        None => Vec::new(),
    };
    let datasets = || 0..corpus.datasets.len();
    Ok(Measurement {
        values: Values {
            metric: transfer.metric_key(),
            table,
            classes,
            classic: classic_table(corpus, &transfer)?,
            train_sizes: datasets().map(|dataset| transfer.training_size(dataset)).collect(),
            test_sizes: datasets().map(|home| scores[home][home].distinct_images()).collect(),
        },
        drop,
        decision,
        losses,
        misses: datasets().map(|test| classes::misses(corpus, scores, test)).collect(),
        metric: transfer.metric(),
        protocol: transfer.protocol(),
    })
}

/// For comparison, where other features were chosen.
fn classic_table(
    corpus: &ProbedCorpus,
    transfer: &Transfer,
) -> Result<Option<CrossTable>, SkipReason> {
    let classic = FeatureSet::classic();
    if corpus.settings.features == classic
        || corpus.settings.detects
        || !corpus.features.has(&classic.parts)
    {
        return Ok(None);
    }
    Ok(Some(CrossTable::of(corpus, &transfer.matrix(&classic.parts)?)))
}

fn overall_loss(drop: Estimate, classes: &[ClassRow]) -> Loss {
    let is_much_smaller = |balanced: &Estimate| {
        balanced.value < MOST_LEFT_WHEN_BALANCED * drop.value && balanced.high < drop.value
    };
    match classes::balanced_drop(classes).filter(is_much_smaller) {
        Some(balanced_drop) => Loss::ClassMix { balanced_drop },
        None => Loss::Overall(severity(drop)),
    }
}

fn losses_by_dataset(table: &CrossTable, alpha: AlphaBudget) -> Vec<Loss> {
    let alpha = alpha.among(table.rows.len());
    let loss = |dataset: usize| {
        let drop = table.rows[dataset].relative_drop.filter(|&drop| alpha.finds(drop))?;
        // A row also drops where the others are merely harder, so their own models must do better.
        alpha.finds(table.shortfall(dataset)).then(|| Loss::OfDataset {
            dataset,
            drop,
            severity: severity(drop),
        })
    };
    (0..table.rows.len()).filter_map(loss).collect()
}

fn severity(drop: Estimate) -> Severity {
    if drop.low >= FAILING_DROP { Severity::Fail } else { Severity::Warn }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::measured;
    use crate::transfer::testing::{identical, orthogonal};

    #[test]
    fn a_fall_to_chance_is_a_drop_of_about_half() {
        let found = measured(&CHECK, &orthogonal());
        assert!((found.drop.unwrap().value - (1.0 - 0.5 / 0.977)).abs() < 0.1);
        assert!(matches!(found.losses[..], [Loss::Overall(Severity::Fail)]));

        let clean = measured(&CHECK, &identical());
        assert!(clean.decision == Decision::Absent && clean.losses.is_empty());
    }
}
