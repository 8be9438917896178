//! Advice on what to collect: the kinds of image that the other datasets have and one lacks.

mod present;

use std::collections::{BTreeMap, BTreeSet, HashSet};

use corpus::images::{Input, tally};
use corpus::probes::{
    APPEARANCE, OutOfFoldPredictions, PROPERTIES, ProbedCorpus, Transfer, differences,
};
use corpus::{AlphaBudget, Corpus, FEWEST_CLUSTERS, ImageId, Mode, Need, Pool, SkipReason};
use learn::{Reduction, k_means};
use schemars::JsonSchema;
use serde::Serialize;
use stats::{Estimate, fisher_greater, wilson};

use crate::engine::outcome::ROW_LENGTH;
use crate::engine::{Check, CheckInfo};
use present::present;

pub(crate) const CHECK: Check<ProbedCorpus, Measurement> = Check {
    info: CheckInfo {
        name: "collect",
        question: "What should each dataset collect?",
        manual: include_str!("../../../../../docs/checks/collect.md"),
        modes: &[Mode::Compare],
        values_schema: Values::json_schema,
    },
    thresholds: None,
    inputs: &[Input::Labels],
    needs,
    measure,
    present,
};

/// The features are reduced to this many, which keeps k-means quick.
const DIMENSIONS: usize = 32;
/// A kind is a k-means cluster. It has this many images on average, so that its shares can be tested.
const IMAGES_PER_KIND: usize = 50;
/// Fewer would be too coarse to describe.
const FEWEST_KINDS: usize = 3;
/// Each further kind is one more test to correct for.
const MOST_KINDS: usize = 30;
/// A dataset lacks a kind that the others have this many times as often.
const SCARCITY: f64 = 4.0;
/// The report names this many kinds for each dataset.
const KINDS_NAMED: usize = 3;
/// A property with a lower AUC does not characterise a kind.
const LEAST_AUC: f64 = 0.7;
const TRAITS_NAMED: usize = 2;

pub(crate) struct Measurement {
    values: Values,
    kind_count: usize,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Collect")]
struct Values {
    /// For each dataset, the kinds that it lacks, the costliest first.
    rows: Vec<Row>,
    /// The classes that only others have.
    missing_classes: BTreeMap<String, Vec<String>>,
    /// The independent images that were sorted into kinds.
    n: usize,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "CollectRow")]
struct Row {
    dataset: String,
    #[schemars(with = "String")]
    #[serde(serialize_with = "present::as_text")]
    kind: Description,
    /// Its share in this dataset, and in the others.
    share: Estimate,
    others_share: Estimate,
    /// How often this dataset's probe is wrong on that kind. Left out without shared classes.
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<Estimate>,
    examples: Vec<String>,
    #[serde(skip)]
    pictured: Vec<ImageId>,
}

struct Description {
    /// The class and the dataset of most of its images, where there is one.
    class: Option<String>,
    source: Option<String>,
    /// What `--describe` says of it, such as "are sketches".
    predicate: Option<String>,
    /// How it differs from the dataset that lacks it, the clearest first.
    traits: Vec<&'static str>,
    /// The path of its most typical image.
    example: String,
}

/// By the share of the others' images that a probe gets wrong for lack of the kind, and then by how
/// common the kind is.
fn costliest_first(a: &Row, b: &Row) -> std::cmp::Ordering {
    let cost = |row: &Row| {
        let error = row.error.map_or(0.0, |error| error.value);
        (error * row.others_share.value, row.others_share.value)
    };
    cost(b).partial_cmp(&cost(a)).expect("shares are numbers")
}

fn needs(corpus: &ProbedCorpus) -> Result<Vec<Need>, SkipReason> {
    corpus.require_enough_of_each()?;
    let parts = &corpus.settings.features.parts;
    let for_errors =
        Transfer::possible(corpus).map(|()| Need { pool: Pool::Task, features: parts.clone() });
    let for_kinds = Need { pool: Pool::Sources, features: [&parts[..], &[APPEARANCE]].concat() };
    Ok([for_kinds].into_iter().chain(for_errors.ok()).collect())
}

fn measure(corpus: &ProbedCorpus, alpha: AlphaBudget) -> Result<Measurement, SkipReason> {
    let (mut images, mut seen) = (corpus.pools.get(Pool::Sources).concat(), HashSet::new());
    images.retain(|&image| seen.insert((corpus.dataset_of(image), corpus.cluster(image))));
    if images.len() < IMAGES_PER_KIND {
        return Err(SkipReason::TooLittleEvidence(format!(
            "Too few images to sort into kinds: {} of {IMAGES_PER_KIND}.",
            images.len()
        )));
    }
    let kinds = kinds(corpus, &images);
    let rows = (0..corpus.datasets.len())
        .flat_map(|dataset| lacking(corpus, dataset, &images, &kinds, alpha))
        .collect();
    let values = Values { rows, missing_classes: missing_classes(corpus), n: images.len() };
    Ok(Measurement { values, kind_count: kinds.len() })
}

/// The k-means clusters, each with its most typical image first.
fn kinds(corpus: &Corpus, images: &[ImageId]) -> Vec<Vec<ImageId>> {
    let (_, points, _) =
        Reduction::fit(corpus.features.matrix(&corpus.settings.features.parts, images), DIMENSIONS);
    let wanted = (images.len() / IMAGES_PER_KIND).clamp(FEWEST_KINDS, MOST_KINDS);
    let members = |(centre, is_member): (usize, Vec<bool>)| {
        let distance = |row: usize| {
            points
                .row(row)
                .iter()
                .zip(points.row(centre))
                .map(|(a, b)| (a - b).powi(2))
                .sum::<f32>()
        };
        let mut rows: Vec<usize> = (0..images.len()).filter(|&row| is_member[row]).collect();
        rows.sort_by(|&a, &b| distance(a).total_cmp(&distance(b)));
        rows.into_iter().map(|row| images[row]).collect()
    };
    k_means(&points, wanted, &mut corpus.random("kinds")).into_iter().map(members).collect()
}

/// The kinds that are much rarer in a dataset than in the others, by Fisher's exact test.
fn lacking(
    corpus: &ProbedCorpus,
    dataset: usize,
    images: &[ImageId],
    kinds: &[Vec<ImageId>],
    alpha: AlphaBudget,
) -> Vec<Row> {
    let each_test = alpha.among(kinds.len() * corpus.datasets.len());
    let is_own = |image: &ImageId| corpus.dataset_of(*image) == dataset;
    let held: Vec<ImageId> = images.iter().copied().filter(is_own).collect();
    let row = |kind: &Vec<ImageId>| {
        let of_others: Vec<ImageId> = kind.iter().copied().filter(|image| !is_own(image)).collect();
        let own_counts = [kind.len() - of_others.len(), held.len()];
        let others_counts = [of_others.len(), images.len() - held.len()];
        let [share, others_share] = [own_counts, others_counts].map(|[some, all]| {
            wilson(some as f64 / all as f64, all as f64, corpus.settings.confidence)
        });
        let is_scarce = others_share.value > SCARCITY * share.value
            && each_test.rejects(fisher_greater(others_counts, own_counts));
        is_scarce.then(|| Row {
            dataset: corpus.names()[dataset].into(),
            kind: describe(corpus, &of_others, &held, alpha),
            share,
            others_share,
            error: error_rate(corpus, dataset, &of_others),
            examples: corpus.paths(of_others.iter().copied().take(ROW_LENGTH)),
            pictured: of_others.into_iter().take(ROW_LENGTH).collect(),
        })
    };
    let mut rows: Vec<Row> = kinds.iter().filter_map(row).collect();
    rows.sort_by(costliest_first);
    rows.truncate(KINDS_NAMED);
    rows
}

fn describe(
    corpus: &ProbedCorpus,
    kind: &[ImageId],
    held: &[ImageId],
    alpha: AlphaBudget,
) -> Description {
    let majority = |key: &dyn Fn(ImageId) -> Option<usize>| {
        let counts = tally(kind.iter().filter_map(|&image| key(image)));
        counts.into_iter().find(|&(_, count)| 2 * count > kind.len()).map(|(key, _)| key)
    };
    // A file's size and format are nothing to go out and photograph.
    let tried: Vec<_> = PROPERTIES.iter().filter(|property| property.is_of_pixels()).collect();
    let traits = differences(corpus, "", [kind, held], &tried, LEAST_AUC, alpha);
    Description {
        class: majority(&|image| corpus.class(image)).map(|class| corpus.classes()[class].clone()),
        source: majority(&|image| Some(corpus.dataset_of(image)))
            .map(|dataset| corpus.names()[dataset].into()),
        predicate: corpus
            .naming
            .as_ref()
            .and_then(|naming| Some(naming.lend([kind, held])?.predicate())),
        traits: traits.iter().take(TRAITS_NAMED).map(|difference| difference.phrase).collect(),
        example: corpus.path(kind[0]),
    }
}

fn error_rate(corpus: &ProbedCorpus, dataset: usize, kind: &[ImageId]) -> Option<Estimate> {
    let out_of_fold = Transfer::possible(corpus).ok().map(|()| OutOfFoldPredictions::of(corpus))?;
    let tested: Vec<ImageId> = kind
        .iter()
        .copied()
        .filter(|&image| out_of_fold.predicted(dataset, image).is_some())
        .collect();
    out_of_fold
        .share(dataset, &tested, |predicted, label| predicted != label)
        .filter(|_| tested.len() >= FEWEST_CLUSTERS)
}

fn missing_classes(corpus: &Corpus) -> BTreeMap<String, Vec<String>> {
    let each: Vec<BTreeSet<usize>> =
        (0..corpus.datasets.len()).map(|dataset| corpus.classes_in(dataset)).collect();
    let all: BTreeSet<usize> = each.iter().flatten().copied().collect();
    let missing = |(name, present): (&str, &BTreeSet<usize>)| {
        let others: Vec<String> =
            all.difference(present).map(|&class| corpus.classes()[class].clone()).collect();
        (!present.is_empty() && !others.is_empty()).then(|| (name.to_owned(), others))
    };
    corpus.names().into_iter().zip(&each).filter_map(missing).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::measured;
    use crate::transfer::testing::{BALANCED, datasets, identical, separable};

    #[test]
    fn a_dataset_lacks_the_kind_that_only_the_other_has() {
        let with_foxes = [BALANCED, &[("fox", 100)]].concat();
        let corpus = datasets(&[BALANCED, &with_foxes], |_, class| match class {
            "fox" => vec![8.0; 8],
            _ => vec![separable(class)],
        });
        let values = measured(&CHECK, &corpus).values;
        assert_eq!(values.missing_classes, [("a".into(), vec!["fox".into()])].into());
        assert!(!values.rows.is_empty());
        for Row { dataset, kind, share, .. } in &values.rows {
            assert_eq!((&dataset[..], kind.class.as_deref(), share.value), ("a", Some("fox"), 0.0));
        }
        assert!(measured(&CHECK, &identical()).values.rows.is_empty());
    }
}
