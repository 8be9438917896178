//! Imbalance, classes too small to evaluate, a class mix that differs by split, and the negatives.

mod negatives;
mod present;
mod split_mix;

use std::collections::{BTreeMap, BTreeSet};

use corpus::images::Input;
use corpus::{AlphaBudget, Corpus, EffectThresholds, ImageId, Mode, Need, SkipReason};
use data::Split;
use schemars::JsonSchema;
use serde::Serialize;
use stats::{Estimate, wilson};

use crate::engine::{Check, CheckInfo};
use negatives::Negatives;
use present::present;
use split_mix::Gap;

pub(crate) const CHECK: Check<Corpus, Measurement> = Check {
    info: CheckInfo {
        name: "class-balance",
        question: "Are there enough images of each class, in each split?",
        manual: include_str!("../../../../../docs/checks/class-balance.md"),
        modes: &[Mode::Audit],
        values_schema: Values::json_schema,
    },
    thresholds: Some(EffectThresholds { smallest: split_mix::LEAST_GAP, largest_missed: 1.0 }),
    inputs: &[Input::Labels, Input::Splits],
    needs,
    measure,
    present,
};

/// From this ratio, the smallest class hardly counts in a loss or an overall score.
const IMBALANCED_RATIO: f64 = 10.0;
/// With fewer held-out images, a class's score could be anything.
const FEWEST_HELD_OUT: usize = 5;
/// Without splits, a class needs as many again to train on.
const FEWEST_IN_ALL: usize = 2 * FEWEST_HELD_OUT;

pub(crate) struct Measurement {
    values: Values,
    /// The largest class first. There is at least one.
    rows: Vec<Row>,
    /// The splits, as `values` names them.
    splits: Vec<String>,
    is_imbalanced: bool,
    too_small: TooSmall,
    /// The widest first.
    gaps: Vec<Gap>,
    /// Images that should have a label. Any makes the result inconclusive.
    unlabelled: usize,
}

struct Row {
    class: String,
    images: usize,
    share: Estimate,
    /// Its images in each of `splits`.
    by_split: Vec<usize>,
}

/// The classes with too few independent images to evaluate.
struct TooSmall {
    /// Whether only held-out images count.
    has_held_out: bool,
    fewest: usize,
    classes: Vec<SmallClass>,
}

struct SmallClass {
    class: String,
    independent: usize,
    images: Vec<ImageId>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "ClassBalance")]
struct Values {
    /// The images of the largest class over those of the smallest.
    #[serde(skip_serializing_if = "Option::is_none")]
    imbalance: Option<f64>,
    /// For each class, its images in each split, or in "all" where there are no splits.
    images: BTreeMap<String, BTreeMap<String, usize>>,
    too_small: Vec<String>,
    /// The classes whose share of a split differs from their share of training.
    uneven: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    negatives: Option<Negatives>,
}

type ByClass = BTreeMap<usize, Vec<ImageId>>;
type BySplit<'a> = BTreeMap<Option<&'a Split>, Vec<ImageId>>;

fn needs(corpus: &Corpus) -> Result<Vec<Need>, SkipReason> {
    if corpus.classes().is_empty() {
        Err(SkipReason::needs("labels"))
    } else {
        Ok(vec![Need::CLUSTERS])
    }
}

fn measure(corpus: &Corpus, alpha: AlphaBudget) -> Result<Measurement, SkipReason> {
    let (classes, mut splits) = (corpus.by_class(&corpus.members[0]), BySplit::new());
    for &image in &corpus.members[0] {
        splits.entry(corpus.image(image).split.as_ref()).or_default().push(image);
    }
    let rows = rows(corpus, &classes, &splits);
    let imbalance = match &rows[..] {
        [] => return Err(SkipReason::needs("labels")),
        [_] => None,
        [largest, .., smallest] => Some(largest.images as f64 / smallest.images as f64),
    };
    let (names, too_small) = (split_names(&splits), too_small(corpus, &classes));
    let gaps = split_mix::gaps(corpus, &splits, alpha);
    let by_split = |row: &Row| names.iter().cloned().zip(row.by_split.iter().copied()).collect();
    let uneven: BTreeSet<&String> = gaps.iter().map(|gap| &gap.class).collect();
    Ok(Measurement {
        values: Values {
            imbalance,
            images: rows.iter().map(|row| (row.class.clone(), by_split(row))).collect(),
            too_small: too_small.classes.iter().map(|small| small.class.clone()).collect(),
            uneven: uneven.into_iter().cloned().collect(),
            negatives: corpus.datasets[0].has_boxes.then(|| Negatives::of(corpus)),
        },
        rows,
        splits: names,
        is_imbalanced: imbalance.is_some_and(|ratio| ratio >= IMBALANCED_RATIO),
        too_small,
        gaps,
        unlabelled: splits.values().map(|images| unlabelled(corpus, images)).sum(),
    })
}

fn rows(corpus: &Corpus, classes: &ByClass, splits: &BySplit) -> Vec<Row> {
    let (all, confidence) = (&corpus.members[0], corpus.settings.confidence);
    let trials = corpus.effective_size(all.iter().copied());
    let splits: Vec<ByClass> = splits.values().map(|images| corpus.by_class(images)).collect();
    let row = |(class, images): (&usize, &Vec<ImageId>)| Row {
        class: corpus.classes()[*class].clone(),
        images: images.len(),
        share: wilson(images.len() as f64 / all.len() as f64, trials, confidence),
        by_split: splits.iter().map(|split| split.get(class).map_or(0, Vec::len)).collect(),
    };
    let mut rows: Vec<Row> = classes.iter().map(row).collect();
    rows.sort_by_key(|row| std::cmp::Reverse(row.images));
    rows
}

fn split_names(splits: &BySplit) -> Vec<String> {
    let unsplit = if splits.len() == 1 { "all" } else { "no split" };
    splits.keys().map(|split| split.map_or(unsplit.into(), ToString::to_string)).collect()
}

/// A split without any label is held out on purpose, and an image without a box is a negative.
fn unlabelled(corpus: &Corpus, split: &[ImageId]) -> usize {
    let missing = split.iter().filter(|&&image| corpus.labels(image).is_empty()).count();
    if missing < split.len() && !corpus.datasets[0].has_boxes { missing } else { 0 }
}

fn too_small(corpus: &Corpus, classes: &ByClass) -> TooSmall {
    let is_held_out =
        |image: ImageId| corpus.image(image).split.as_ref().is_some_and(Split::is_held_out);
    let has_held_out = corpus.members[0]
        .iter()
        .any(|&image| is_held_out(image) && !corpus.labels(image).is_empty());
    let fewest = if has_held_out { FEWEST_HELD_OUT } else { FEWEST_IN_ALL };
    let small = classes.iter().filter_map(|(&class, images)| {
        let counted = images.iter().copied().filter(|&image| !has_held_out || is_held_out(image));
        let independent = corpus.count_clusters(counted);
        (independent < fewest).then(|| SmallClass {
            class: corpus.classes()[class].clone(),
            independent,
            images: images.clone(),
        })
    });
    TooSmall { has_held_out, fewest, classes: small.collect() }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{corpus, measured, table};

    fn measurement(images: [usize; 4]) -> Measurement {
        let lines = ["cat,train", "dog,train", "cat,test", "dog,test"].into_iter().zip(images);
        measured(&CHECK, &corpus(Mode::Audit, &[table("label,split", &Vec::from_iter(lines))]))
    }

    #[test]
    fn a_rare_class_is_imbalanced_and_too_small() {
        let found = measurement([160, 16, 40, 4]);
        assert_eq!((found.values.imbalance, found.is_imbalanced), (Some(10.0), true));
        assert_eq!(found.values.too_small, ["dog"]);
        assert!(found.gaps.is_empty());
    }

    #[test]
    fn a_class_mix_that_differs_by_split_is_found() {
        let found = measurement([100, 100, 45, 5]);
        assert_eq!(found.values.uneven, ["cat", "dog"]);
        assert!((found.gaps[0].width() - (0.9 - 0.5)).abs() < 1e-12);
        assert!(!found.is_imbalanced && found.values.too_small.is_empty());
    }
}
