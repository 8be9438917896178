//! Files of a dataset that could not be read, were left aside, or are gone since the baseline.

mod measure;
mod present;

use std::collections::BTreeMap;

use corpus::{Corpus, Mode, SkipReason};
use data::Split;
use evaluation::Evaluation;
use report::Coverage;
use schemars::JsonSchema;
use serde::Serialize;

use crate::engine::{Check, CheckInfo, no_needs};
use measure::measure;
use present::present;

pub(crate) const CHECK: Check<Corpus, Measurement> = Check {
    info: CheckInfo {
        name: report::Report::FILES,
        question: "Was every file read?",
        manual: include_str!("../../../../../docs/checks/files.md"),
        modes: &[Mode::Audit, Mode::Compare, Mode::Examine, Mode::Trust],
        values_schema: Values::json_schema,
    },
    thresholds: None,
    inputs: &[],
    needs: no_needs,
    measure: |corpus, _| Ok(measure(corpus)),
    present: |_, measurement| present(measurement),
};

pub(crate) const OF_EVALUATION: Check<Evaluation, Measurement> = Check {
    info: CHECK.info,
    thresholds: None,
    inputs: &[],
    needs: no_needs,
    measure: |evaluation, _| {
        let corpus = evaluation.corpus.as_ref().filter(|corpus| corpus.has_pixels);
        corpus
            .map(measure)
            .ok_or_else(|| SkipReason::needs("the images; say where they are with --images DIR"))
    },
    present: |_, measurement| present(measurement),
};

pub(crate) struct Measurement {
    values: Values,
    problems: Vec<Problem>,
    content: Content,
    coverage: Coverage,
}

/// What there is of the images for the other checks to use.
#[derive(Clone, Copy, PartialEq)]
enum Content {
    Pixels,
    Embeddings,
    Nothing,
}

struct Problem {
    kind: ProblemKind,
    /// The files concerned, each of which is a fault of its own.
    paths: Vec<String>,
    /// Named where there are several.
    dataset: Option<String>,
    /// It can concern this share of the dataset at most, where that can be counted.
    extent: Option<f64>,
}

#[derive(Debug, PartialEq)]
enum ProblemKind {
    Unreadable {
        first_reason: String,
    },
    /// How many files each pair of splits has in common.
    SharedSplits(BTreeMap<(Split, Split), usize>),
    MissingSplit(Split),
    UnreadMasks,
    UnreadLabelFiles,
    UnreadTables,
    UnreadContainers,
    UnreadImages,
    UnreadOthers,
    UnreadRecords(Vec<data::LeftOut>),
    InDoubt(Vec<readings::Reading>),
    OutsideSplits,
    /// How many images have no label file, now and in the baseline.
    VanishedLabelFiles {
        now: usize,
        then: usize,
    },
    VanishedAnnotations(Vec<Vanished>),
}

#[derive(Debug, PartialEq)]
enum Vanished {
    Split(String),
    Boxes,
    Labels,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Files")]
struct Values {
    /// Images and label files that could not be read. `datasets` has them under `skipped`.
    unreadable: usize,
    /// Files that nothing explains.
    unread: usize,
    /// The first dataset's images that have no label file, in a format with one for each.
    without_label_file: Vec<String>,
}
