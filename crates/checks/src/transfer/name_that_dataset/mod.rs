//! Can a probe tell which dataset an image came from, and by what?

mod ablations;
mod blocks;
mod present;
mod recognition;

use std::collections::BTreeMap;

use corpus::images::Input;
use corpus::probes::{APPEARANCE, Difference, DomainClassifier, Mix, PROPERTIES, differences};
use corpus::{
    AlphaBudget, Corpus, Decision, EffectThresholds, FEWEST_CLUSTERS, ImageId, Mode, Need, Pool,
    SkipReason,
};
use schemars::JsonSchema;
use serde::Serialize;
use stats::Estimate;

use crate::engine::{Check, CheckInfo};
use ablations::{Ablations, CueScore};
use present::present;
use recognition::{CurvePoint, Pair};

pub(crate) const CHECK: Check<Corpus, Measurement> = Check {
    info: CheckInfo {
        name: "name-that-dataset",
        question: "Can the sources be told apart?",
        manual: include_str!("../../../../../docs/checks/name-that-dataset.md"),
        modes: &[Mode::Compare, Mode::Audit],
        values_schema: Values::json_schema,
    },
    thresholds: Some(EffectThresholds { smallest: 0.05, largest_missed: 0.25 }),
    inputs: &[Input::Labels, Input::Splits],
    needs,
    measure,
    present,
};

/// Repeats of the experiments that explain the main result, which itself gets all of them.
const ABLATION_REPEATS: usize = 3;
/// Below this AUC, a difference is real perhaps, but not one that a person would see.
const LEAST_AUC: f64 = 0.65;
const DIFFERENCES_PER_SOURCE: usize = 3;

pub(crate) struct Measurement {
    values: Values,
    /// The decision on whether the chosen features tell the sources apart.
    decision: Decision,
    /// Even shuffled sources were told apart, so nothing is a finding.
    control_failed: bool,
    /// Independent test images in one repeat.
    effective_size: f64,
    confusion: Vec<Vec<Estimate>>,
    ablations: Ablations,
    class_mix: Option<ClassMix>,
    /// The accuracy from file headers, where it is above chance.
    telling_headers: Option<Estimate>,
    /// The other cues above chance, the best first, where the chosen features are not.
    missed_cues: Vec<CueScore>,
    /// The most recognisable images for each source.
    most_recognisable: Vec<Vec<ImageId>>,
}

/// How the classes account for the accuracy.
#[derive(Clone, Copy)]
enum ClassMix {
    NoneShared,
    /// With the same mix in every dataset, the accuracy falls significantly, to this.
    LowerWhenMatched(Estimate),
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "NameThatDataset")]
struct Values {
    accuracy: Estimate,
    chance: f64,
    /// The share of each dataset's test images (rows) that was put down to each dataset (columns).
    confusion: Vec<Vec<f64>>,
    /// The accuracy from each cue alone. All share the same chance.
    cues: BTreeMap<&'static str, Estimate>,
    /// The accuracy when every dataset has the same mix of classes.
    #[serde(skip_serializing_if = "Option::is_none")]
    class_matched: Option<Estimate>,
    /// Pairs played among images of like size and JPEG quality, where not all datasets overlap.
    matched_pairs: Vec<Pair>,
    /// How well each two datasets are told apart, the most alike first.
    pairs: Vec<Pair>,
    learning_curve: Vec<CurvePoint>,
    differences: Vec<Difference>,
    train_per_dataset: usize,
    test_per_dataset: usize,
    repeats: usize,
}

fn needs(corpus: &Corpus) -> Result<Vec<Need>, SkipReason> {
    corpus.require_features()?;
    if corpus.pools.sources.len() < 2 {
        return Err(SkipReason::needs(&format!("two splits of at least {FEWEST_CLUSTERS} images")));
    }
    corpus.require_enough_of_each()?;
    let chosen = &corpus.settings.features.parts;
    let features =
        chosen.iter().copied().chain(ablations::features(corpus)).chain([APPEARANCE]).collect();
    let class_matched = ablations::matches_classes(corpus)
        .then(|| Need { pool: Pool::Task, features: chosen.clone() });
    Ok([Need { pool: Pool::Sources, features }].into_iter().chain(class_matched).collect())
}

fn classifier(corpus: &Corpus) -> Option<DomainClassifier<'_>> {
    let sources = corpus.pools.get(Pool::Sources);
    DomainClassifier::draw(corpus, sources, &|image| corpus.class_stratum(image), Mix::Own, "name")
}

/// Measures the accuracy above chance alone.
pub(super) fn headline(corpus: &Corpus) -> Option<Estimate> {
    Some(classifier(corpus)?.predict(&corpus.settings.features.parts).above_chance())
}

fn measure(corpus: &Corpus, alpha: AlphaBudget) -> Result<Measurement, SkipReason> {
    let classifier = classifier(corpus).ok_or_else(|| {
        SkipReason::TooLittleEvidence(
            "Too few images are left to test on once copies are kept together.".into(),
        )
    })?;
    let predictions = classifier.predict(&corpus.settings.features.parts);
    let (accuracy, chance) = (predictions.accuracy(), predictions.chance());
    let ablations = Ablations::measure(corpus, &classifier);
    // Half of the budget goes to the chosen features, and the cues share the rest.
    let (alpha, cue_alpha) = (alpha.among(2), alpha.among(2).among(ablations.cues.len()));
    let decision = alpha.decide(predictions.above_chance());
    let beats_chance = |accuracy: Estimate| cue_alpha.finds(accuracy.plus(-chance));
    let (headers, mut missed_cues): (Vec<_>, Vec<_>) = ablations
        .cues
        .iter()
        .filter(|score| beats_chance(score.accuracy))
        .cloned()
        .partition(|score| score.cue.is_headers());
    missed_cues.retain(|_| decision != Decision::Found);
    missed_cues.sort_by(|a, b| b.accuracy.value.total_cmp(&a.accuracy.value));

    let confusion = recognition::confusion(&predictions);
    let (train_per_dataset, test_per_dataset) = classifier.sizes();
    Ok(Measurement {
        values: Values {
            accuracy,
            chance,
            confusion: confusion
                .iter()
                .map(|row| row.iter().map(|cell| cell.value).collect())
                .collect(),
            cues: ablations.by_key(corpus, accuracy),
            class_matched: ablations.class_matched,
            matched_pairs: ablations.matched_pairs.clone(),
            pairs: recognition::pairs(corpus, &predictions),
            learning_curve: recognition::learning_curve(corpus, &classifier, &predictions),
            differences: clearest_differences(corpus, &classifier.images(), alpha),
            train_per_dataset,
            test_per_dataset,
            repeats: classifier.round_count(),
        },
        decision,
        control_failed: ablations.shuffled.is_some_and(beats_chance),
        effective_size: predictions.trials,
        confusion,
        class_mix: class_mix(corpus, accuracy, ablations.class_matched, alpha),
        ablations,
        telling_headers: headers.first().map(|score| score.accuracy),
        missed_cues,
        most_recognisable: recognition::most_recognisable(corpus, &predictions),
    })
}

fn class_mix(
    corpus: &Corpus,
    accuracy: Estimate,
    matched: Option<Estimate>,
    alpha: AlphaBudget,
) -> Option<ClassMix> {
    let all_have_classes =
        (0..corpus.datasets.len()).all(|dataset| !corpus.classes_in(dataset).is_empty());
    if all_have_classes && corpus.shared_classes().is_empty() {
        return Some(ClassMix::NoneShared);
    }
    matched.filter(|&matched| alpha.finds(accuracy.minus(matched))).map(ClassMix::LowerWhenMatched)
}

/// Returns each source's clearest differences, source by source.
fn clearest_differences(
    corpus: &Corpus,
    sides: &[Vec<ImageId>],
    alpha: AlphaBudget,
) -> Vec<Difference> {
    let tried: Vec<_> = PROPERTIES.iter().collect();
    let of_side = |side: usize| {
        let others = [&sides[..side], &sides[side + 1..]].concat().concat();
        let found = differences(
            corpus,
            &corpus.pools.sources[side],
            [&sides[side], &others],
            &tried,
            LEAST_AUC,
            alpha.among(sides.len()),
        );
        found.into_iter().take(DIFFERENCES_PER_SOURCE)
    };
    // Of two sources, the second's differences only mirror the first's.
    (0..if sides.len() == 2 { 1 } else { sides.len() }).flat_map(of_side).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::measured;
    use crate::transfer::testing::{BALANCED, datasets, identical, separable};

    #[test]
    fn sources_two_standard_deviations_apart_are_named_at_the_bayes_rate() {
        let corpus = datasets(&[BALANCED; 2], |dataset, _| vec![2.0 * dataset as f32]);
        let found = measured(&CHECK, &corpus);
        // The normal distribution function at 1.
        assert!((found.values.accuracy.value - 0.841).abs() < 0.05);
        assert!(found.decision == Decision::Found && !found.control_failed);
        assert!(found.class_mix.is_none());
        assert_eq!(measured(&CHECK, &identical()).decision, Decision::Absent);
    }

    #[test]
    fn the_class_mix_is_named_where_it_alone_differs() {
        let sizes: [&[_]; 2] = [&[("cat", 400), ("dog", 100)], &[("cat", 100), ("dog", 400)]];
        let found = measured(&CHECK, &datasets(&sizes, |_, class| vec![separable(class)]));
        assert!(matches!(found.class_mix, Some(ClassMix::LowerWhenMatched(_))));
    }
}
