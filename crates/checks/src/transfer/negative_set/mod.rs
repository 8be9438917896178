//! Does a dataset's "everything else" stand for the rest of the world?

mod experiment;
mod present;

use std::collections::{BTreeMap, HashSet};

use corpus::images::Input;
use corpus::probes::{Loss, Transfer};
use corpus::{
    AlphaBudget, Corpus, Decision, EffectThresholds, FEWEST_CLUSTERS, ImageId, Mode, Need,
    SkipReason,
};
use schemars::JsonSchema;
use serde::Serialize;
use stats::Estimate;

use super::labelled_images;
use crate::engine::outcome::ROW_LENGTH;
use crate::engine::{Check, CheckInfo};
use experiment::{ClassTest, MOST_CLASSES};
use present::present;

pub(crate) const CHECK: Check<Corpus, Measurement> = Check {
    info: CheckInfo {
        name: "negative-set",
        question: "Do a dataset's negatives stand for the rest of the world?",
        manual: include_str!("../../../../../docs/checks/negative-set.md"),
        modes: &[Mode::Compare],
        values_schema: Values::json_schema,
    },
    thresholds: Some(EffectThresholds { smallest: 0.03, largest_missed: 0.15 }),
    inputs: &[Input::Labels],
    needs,
    measure,
    present,
};

pub(crate) struct Measurement {
    values: Values,
    /// The place among the rows of the dataset with the largest drop.
    worst: usize,
    narrow: Vec<NarrowSet>,
    is_unclear: bool,
    /// Only the largest classes were tested.
    is_capped: bool,
}

/// A dataset whose mean AP, or that of a class, drops significantly.
struct NarrowSet {
    dataset: String,
    /// Of the mean if that is significant, and otherwise of the `first` class.
    loss: Loss,
    /// Those whose own drop is significant.
    classes: Vec<String>,
    /// The class that most surely needs hard negatives.
    first: Row,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "NegativeSet")]
struct Values {
    /// Of each dataset's mean AP over the classes.
    drops: BTreeMap<String, Estimate>,
    rows: Vec<Row>,
    /// The surest drop first.
    classes: Vec<Row>,
}

#[derive(Clone, Serialize, JsonSchema)]
#[schemars(rename = "NegativeSetRow")]
struct Row {
    dataset: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    class: Option<String>,
    #[serde(flatten)]
    loss: Loss,
    /// The negatives of other datasets that score highest.
    #[serde(skip)]
    hard_negatives: Vec<ImageId>,
}

fn needs(corpus: &Corpus) -> Result<Vec<Need>, SkipReason> {
    Transfer::possible(corpus)?;
    Ok(labelled_images(corpus))
}

fn measure(corpus: &Corpus, alpha: AlphaBudget) -> Result<Measurement, SkipReason> {
    let (tests, names) = (experiment::run(corpus), corpus.task_names());
    let rows: Vec<Row> = tests
        .chunk_by(|a, b| a.dataset == b.dataset)
        .filter_map(|tests| Row::of(corpus, tests, None))
        .collect();
    let mut classes: Vec<Row> = tests
        .chunk_by(|a, b| (a.dataset, a.class) == (b.dataset, b.class))
        .filter_map(|tests| Row::of(corpus, tests, Some(names[tests[0].class].clone())))
        .collect();
    classes.sort_by(|a, b| b.loss.drop.low.total_cmp(&a.loss.drop.low));
    let worst = (0..rows.len())
        .max_by(|&a, &b| rows[a].loss.drop.value.total_cmp(&rows[b].loss.drop.value))
        .ok_or_else(|| SkipReason::TooLittleEvidence("Too few negatives to pool.".into()))?;

    // The datasets' means share half of the budget, and the classes the other half.
    let (row_alpha, class_alpha) = (alpha.among(2 * rows.len()), alpha.among(2 * classes.len()));
    let narrow = rows.iter().filter_map(|row| narrow_set(row, &classes, row_alpha, class_alpha));
    let is_unclear =
        |row: &Row| !row.beats_chance() || row_alpha.decide(row.loss.drop) == Decision::Unclear;
    let drops = rows.iter().map(|row| (row.dataset.clone(), row.loss.drop)).collect();
    Ok(Measurement {
        worst,
        narrow: narrow.collect(),
        is_unclear: rows.iter().any(is_unclear),
        is_capped: corpus.settings.class.is_none() && corpus.shared_classes().len() > MOST_CLASSES,
        values: Values { drops, rows, classes },
    })
}

fn narrow_set(
    mean: &Row,
    classes: &[Row],
    row_alpha: AlphaBudget,
    class_alpha: AlphaBudget,
) -> Option<NarrowSet> {
    let learnt = || classes.iter().filter(|row| row.dataset == mean.dataset && row.beats_chance());
    let dropping = || learnt().filter(|row| class_alpha.finds(row.loss.drop));
    let mean_drops = mean.beats_chance() && row_alpha.finds(mean.loss.drop);
    let first = if mean_drops { learnt().next() } else { dropping().next() }?;
    Some(NarrowSet {
        dataset: mean.dataset.clone(),
        loss: if mean_drops { mean.loss } else { first.loss },
        classes: dropping().filter_map(|row| row.class.clone()).collect(),
        first: first.clone(),
    })
}

impl Row {
    /// The mean of some tests of one dataset.
    fn of(corpus: &Corpus, tests: &[ClassTest], class: Option<String>) -> Option<Self> {
        let mut scored: Vec<_> = tests.iter().flat_map(|test| &test.hard_negatives).collect();
        scored.sort_by(|(_, a), (_, b)| b.total_cmp(a));
        let mut seen = HashSet::new();
        let distinct =
            scored.into_iter().map(|&(image, _)| image).filter(|&image| seen.insert(image));
        Some(Self {
            dataset: corpus.names()[tests[0].dataset].into(),
            class,
            loss: Loss::of(corpus, tests.iter().map(|test| &test.result))?,
            hard_negatives: distinct.take(ROW_LENGTH).collect(),
        })
    }

    fn beats_chance(&self) -> bool {
        self.loss.own_ap.low > self.loss.chance && self.loss.positives >= FEWEST_CLUSTERS
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::measured;
    use crate::transfer::testing::{BALANCED, datasets, identical, separable};

    #[test]
    fn negatives_are_narrow_where_anothers_look_like_the_positives() {
        // The second dataset's dogs look like cats, but for an axis on which the first never varies.
        let corpus = datasets(&[BALANCED; 2], |dataset, class| match (dataset, class) {
            (1, "dog") => vec![separable("cat"), 4.0],
            _ => vec![separable(class)],
        });
        let narrow = measured(&CHECK, &corpus).narrow;
        assert_eq!(narrow[0].dataset, "a");
        assert_eq!(narrow[0].classes, ["cat"]);
        assert!(narrow[0].first.hard_negatives.iter().all(|&image| corpus.dataset_of(image) == 1));
        assert!(measured(&CHECK, &identical()).narrow.is_empty());
    }
}
