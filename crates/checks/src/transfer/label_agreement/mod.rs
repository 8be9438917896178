//! Do the datasets call the same things by the same names?

mod centroids;
mod present;

use std::collections::{BTreeMap, BTreeSet};

use corpus::images::{Input, tally};
use corpus::{AlphaBudget, Corpus, ImageId, Mode, Need, SkipReason};
use schemars::JsonSchema;
use serde::Serialize;

use super::{labelled_images, unordered_pairs};
use crate::engine::{Check, CheckInfo};
use centroids::Centroids;
use present::present;

pub(crate) const CHECK: Check<Corpus, Measurement> = Check {
    info: CheckInfo {
        name: "label-agreement",
        question: "Do the datasets name the same things alike?",
        manual: include_str!("../../../../../docs/checks/label-agreement.md"),
        modes: &[Mode::Compare],
        values_schema: Values::json_schema,
    },
    thresholds: None,
    inputs: &[Input::Labels],
    needs,
    measure,
    present,
};

/// One or two copies under another name may be label errors.
const FEWEST_COPIES: usize = 3;
/// They must outnumber the class's other copies this many times, or it has no single other name.
const LEAST_MAJORITY: usize = 4;
/// A class matches by being nearer than another, so a dataset needs this many centroids.
const FEWEST_CENTROIDS: usize = 2;

pub(crate) struct Measurement {
    /// Pairs of copies that lie in two datasets.
    copy_count: usize,
    /// The pairs that share no label, nor a synonym of one.
    conflicts: Vec<[ImageId; 2]>,
    synonyms: Vec<Match>,
    swapped: Vec<Match>,
    /// The datasets with too few centroids.
    thin: Vec<usize>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "LabelAgreement")]
struct Values {
    /// Pairs of copies that lie in two datasets.
    matching_images: usize,
    /// Those of them that share no label.
    conflicts: Vec<Conflict>,
    synonyms: Vec<Match>,
    /// Classes that both datasets have, but under each other's name.
    swapped: Vec<Match>,
    /// The synonyms, as the text of a file for `--map`.
    map: String,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "LabelConflict")]
struct Conflict {
    datasets: [String; 2],
    paths: [String; 2],
    labels: [String; 2],
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "ClassMatch")]
struct Match {
    datasets: [String; 2],
    classes: [String; 2],
    /// `names`, `copies` or `looks`.
    #[schemars(with = "String")]
    evidence: Evidence,
    #[serde(skip)]
    dataset_ids: [usize; 2],
    #[serde(skip)]
    class_ids: [usize; 2],
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Evidence {
    Names,
    Copies,
    #[serde(rename = "looks")]
    Centroids,
}

fn needs(corpus: &Corpus) -> Result<Vec<Need>, SkipReason> {
    if (0..corpus.datasets.len()).filter(|&set| !corpus.classes_in(set).is_empty()).count() < 2 {
        return Err(SkipReason::needs("class labels in two datasets"));
    }
    corpus.require_enough_of_each()?;
    Ok(labelled_images(corpus))
}

fn measure(corpus: &Corpus, _: AlphaBudget) -> Result<Measurement, SkipReason> {
    let (copies, centroids) = (copies_across_datasets(corpus), centroids::of_datasets(corpus));
    let (swapped, synonyms): (Vec<_>, Vec<_>) =
        matches(corpus, &centroids, &copies).into_iter().partition(|found| found.is_swap(corpus));
    let conflicts =
        copies.iter().copied().filter(|&pair| !agree(corpus, pair, &synonyms)).collect();
    let thin = (0..centroids.len())
        .filter(|&dataset| centroids[dataset].len() < FEWEST_CENTROIDS)
        .collect();
    Ok(Measurement { copy_count: copies.len(), conflicts, synonyms, swapped, thin })
}

/// The first labelled image of each set of copies, with each of those in other datasets.
fn copies_across_datasets(corpus: &Corpus) -> Vec<[ImageId; 2]> {
    let across = |set: &Vec<ImageId>| {
        let labelled: Vec<ImageId> =
            set.iter().copied().filter(|&image| !corpus.labels(image).is_empty()).collect();
        let is_elsewhere =
            |image: &&ImageId| corpus.dataset_of(**image) != corpus.dataset_of(labelled[0]);
        labelled.iter().filter(is_elsewhere).map(|&image| [labelled[0], image]).collect::<Vec<_>>()
    };
    corpus.relations.copies.iter().flat_map(across).collect()
}

/// Whether two images share a label, or have synonyms.
fn agree(corpus: &Corpus, pair: [ImageId; 2], synonyms: &[Match]) -> bool {
    let [first, second] = pair.map(|image| corpus.labels(image));
    let joins = |found: &Match| {
        found.class_ids.iter().all(|class| first.contains(class) || second.contains(class))
    };
    first.iter().any(|class| second.contains(class)) || synonyms.iter().any(joins)
}

/// Each pair of classes once, with the first evidence for it.
fn matches(corpus: &Corpus, centroids: &[Centroids], copies: &[[ImageId; 2]]) -> Vec<Match> {
    let (mut matches, mut seen) = (Vec::new(), BTreeSet::new());
    for datasets in unordered_pairs(corpus.datasets.len()) {
        let candidates = [
            (Evidence::Names, by_names(corpus, datasets)),
            (Evidence::Copies, by_copies(corpus, datasets, copies)),
            (Evidence::Centroids, centroids::matches(datasets.map(|dataset| &centroids[dataset]))),
        ];
        for (evidence, pairs) in candidates {
            let new = pairs.into_iter().filter(|&classes| seen.insert(BTreeSet::from(classes)));
            matches.extend(new.map(|classes| Match {
                datasets: datasets.map(|dataset| corpus.names()[dataset].into()),
                classes: classes.map(|class| corpus.classes()[class].clone()),
                evidence,
                dataset_ids: datasets,
                class_ids: classes,
            }));
        }
    }
    matches
}

/// Classes that only one side has, and whose names have the same stem.
fn by_names(corpus: &Corpus, datasets: [usize; 2]) -> Vec<[usize; 2]> {
    let [first, second] = datasets.map(|dataset| corpus.classes_in(dataset));
    let stem = |class: usize| data::class_stem(&corpus.classes()[class]);
    let stems: BTreeMap<String, usize> =
        first.difference(&second).map(|&class| (stem(class), class)).collect();
    second
        .difference(&first)
        .filter_map(|&class| Some([*stems.get(&stem(class))?, class]))
        .collect()
}

/// Classes that copies of the same images consistently have.
fn by_copies(corpus: &Corpus, datasets: [usize; 2], copies: &[[ImageId; 2]]) -> Vec<[usize; 2]> {
    let between =
        copies.iter().filter(|pair| pair.map(|image| corpus.dataset_of(image)) == datasets);
    let votes = tally(between.filter_map(|&[a, b]| Some([corpus.class(a)?, corpus.class(b)?])));
    let is_consistent = |&[first, second]: &[usize; 2]| {
        let dissenting = votes.iter().filter(|&(&[a, b], _)| a != first && b == second);
        let dissent: usize = dissenting.map(|(_, count)| count).sum();
        first != second && votes[&[first, second]] >= FEWEST_COPIES.max(LEAST_MAJORITY * dissent)
    };
    votes.keys().copied().filter(is_consistent).collect()
}

impl Match {
    /// Whether both datasets have both classes.
    fn is_swap(&self, corpus: &Corpus) -> bool {
        let classes = BTreeSet::from(self.class_ids);
        self.dataset_ids.iter().all(|&dataset| corpus.classes_in(dataset).is_superset(&classes))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::measured;
    use crate::transfer::testing::{datasets, identical};

    #[test]
    fn a_class_under_another_name_is_matched_by_its_centroid() {
        let sizes = |name| [("cat", 50), ("cow", 50), (name, 50)];
        let corpus = datasets(&[&sizes("dog"), &sizes("hound")], |_, class| match class {
            "cat" => vec![5.0],
            "cow" => vec![0.0, 5.0],
            _ => vec![0.0, 0.0, 5.0],
        });
        let found = measured(&CHECK, &corpus);
        assert_eq!((found.synonyms.len(), found.swapped.len()), (1, 0));
        assert_eq!(found.synonyms[0].classes, ["dog", "hound"]);
        assert_eq!(found.synonyms[0].evidence, Evidence::Centroids);
    }

    #[test]
    fn only_copies_with_different_labels_conflict() {
        // Images 0 and 1 are cats of the first dataset. The second has a cat at 300 and a dog at 599.
        let mut corpus = identical().into_corpus();
        corpus.relations.copies = vec![vec![0, 300], vec![1, 599]];
        let found = measured(&CHECK, &corpus);
        assert_eq!((found.copy_count, found.conflicts), (2, vec![[1, 599]]));
        assert!(found.synonyms.is_empty() && found.swapped.is_empty());
    }
}
