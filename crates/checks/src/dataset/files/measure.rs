//! Gathers what the readers and the scan could not use, and compares the labels with the baseline's.

use std::collections::BTreeMap;

use corpus::Corpus;
use corpus::images::{BaselineLabels, tally};
use data::{Dataset, Split, UnreadKind};
use report::Coverage;

use super::{Content, Measurement, Problem, ProblemKind, Values, Vanished};

pub(super) fn measure(corpus: &Corpus) -> Measurement {
    let without_label_file = corpus.datasets[0].without_label_file();
    let mut problems = Vec::new();
    for dataset in &corpus.datasets {
        let name = (corpus.datasets.len() > 1).then_some(&dataset.name);
        let found = (doubts(dataset).into_iter().chain(unreadable(dataset)))
            .chain(shared_splits(dataset))
            .chain(unread_records(dataset))
            .chain(missing_splits(dataset))
            .chain(left_aside(dataset));
        problems.extend(found.map(|problem| Problem {
            dataset: name.cloned(),
            extent: extent(dataset, &problem),
            ..problem
        }));
    }
    if let Some(baseline) = &corpus.baseline_labels {
        problems.extend(vanished_label_files(baseline, &without_label_file));
        problems.extend(vanished_annotations(baseline, &corpus.datasets[0]));
    }
    let content = match (corpus.has_pixels, corpus.settings.has_own_embeddings) {
        (true, _) => Content::Pixels,
        (false, true) => Content::Embeddings,
        (false, false) => Content::Nothing,
    };
    let read = corpus.coverage(&[]);
    let unread = corpus.datasets.iter().flat_map(|dataset| &dataset.unread);
    let values = Values {
        unreadable: read.missing(),
        unread: unread.filter(|file| file.kind != UnreadKind::Malformed).count(),
        without_label_file,
    };
    let coverage = if content == Content::Nothing { Coverage { used: 0, ..read } } else { read };
    Measurement { values, problems, content, coverage }
}

fn problem(kind: ProblemKind, paths: Vec<String>) -> Problem {
    Problem { kind, paths, dataset: None, extent: None }
}

/// A file that stands for one image concerns that image. A table can only tell the label or the
/// split of an image that lacks one, and an archive may hold any number of images.
fn extent(dataset: &Dataset, Problem { kind, paths, .. }: &Problem) -> Option<f64> {
    use ProblemKind::*;
    let is_unlabelled = |image: &&data::Image| image.labels.is_empty() && !dataset.has_boxes;
    let images = dataset.images.iter();
    let concerned = match kind {
        Unreadable { .. } if paths.iter().all(|path| data::is_named_as_image(path.as_ref())) => {
            paths.len()
        }
        UnreadImages | OutsideSplits | UnreadMasks | UnreadLabelFiles => paths.len(),
        UnreadTables => {
            images.filter(|image| is_unlabelled(image) || image.split.is_none()).count()
        }
        UnreadOthers => images.filter(is_unlabelled).count(),
        _ => return None,
    };
    Some((concerned as f64 / dataset.images.len().max(1) as f64).min(1.0))
}

fn doubts(dataset: &Dataset) -> Option<Problem> {
    let doubts = Vec::from_iter(dataset.doubts().cloned());
    (!doubts.is_empty()).then(|| problem(ProblemKind::InDoubt(doubts), Vec::new()))
}

fn unread_records(dataset: &Dataset) -> Option<Problem> {
    let records = dataset.inventory.left_out.iter().filter(|records| !records.is_explained);
    let records = Vec::from_iter(records.cloned());
    (!records.is_empty()).then(|| problem(ProblemKind::UnreadRecords(records), Vec::new()))
}

fn unreadable(dataset: &Dataset) -> Option<Problem> {
    let kind = ProblemKind::Unreadable { first_reason: dataset.lost().next()?.reason.clone() };
    Some(problem(kind, dataset.lost().map(|file| file.path.clone()).collect()))
}

fn shared_splits(dataset: &Dataset) -> Option<Problem> {
    let shared: Vec<(&data::Image, &Split)> = dataset
        .images
        .iter()
        .filter_map(|image| Some((image, dataset.second_splits.get(&image.row)?)))
        .collect();
    let pairs =
        shared.iter().filter_map(|&(image, second)| Some((image.split.clone()?, second.clone())));
    let paths = shared.iter().map(|(image, _)| dataset.shown(&image.path)).collect();
    (!shared.is_empty()).then(|| problem(ProblemKind::SharedSplits(tally(pairs)), paths))
}

fn missing_splits(dataset: &Dataset) -> impl Iterator<Item = Problem> {
    let splits = tally(dataset.missing_splits.iter().map(|(split, _)| split)).into_keys();
    splits.map(|split| problem(ProblemKind::MissingSplit(split.clone()), Vec::new()))
}

fn left_aside(dataset: &Dataset) -> impl Iterator<Item = Problem> {
    let mut by_kind: BTreeMap<UnreadKind, Vec<String>> = BTreeMap::new();
    for file in &dataset.unread {
        by_kind.entry(file.kind).or_default().push(dataset.shown(&file.path));
    }
    by_kind.into_iter().filter_map(|(kind, paths)| {
        let kind = match kind {
            UnreadKind::Mask => ProblemKind::UnreadMasks,
            UnreadKind::LabelFile => ProblemKind::UnreadLabelFiles,
            UnreadKind::Table => ProblemKind::UnreadTables,
            UnreadKind::Container => ProblemKind::UnreadContainers,
            UnreadKind::OutsideSplits => ProblemKind::OutsideSplits,
            UnreadKind::Image => ProblemKind::UnreadImages,
            UnreadKind::Other => ProblemKind::UnreadOthers,
            // These are among the unreadable.
            UnreadKind::Malformed => return None,
        };
        Some(problem(kind, paths))
    })
}

/// Without a baseline, an image that has no label file is an ordinary negative.
fn vanished_label_files(baseline: &BaselineLabels, now: &[String]) -> Option<Problem> {
    let paths: Vec<String> = match &baseline.paths_without_label_file {
        Some(known) => now.iter().filter(|&path| !known.contains(path)).cloned().collect(),
        None => now.iter().filter(|_| now.len() > baseline.without_label_file).cloned().collect(),
    };
    let kind =
        ProblemKind::VanishedLabelFiles { now: now.len(), then: baseline.without_label_file };
    (!paths.is_empty()).then(|| problem(kind, paths))
}

fn vanished_annotations(baseline: &BaselineLabels, dataset: &Dataset) -> Option<Problem> {
    let images = || dataset.images.iter();
    let splits = images().filter_map(|image| image.split.as_ref());
    let splits = tally(splits.chain(dataset.second_splits.values()).map(ToString::to_string));
    let mut gone: Vec<Vanished> = baseline
        .splits
        .iter()
        .filter(|&split| !splits.contains_key(split))
        .map(|split| Vanished::Split(split.clone()))
        .collect();
    if baseline.has_boxes && images().all(|image| image.boxes.is_empty()) {
        gone.push(Vanished::Boxes);
    } else if baseline.has_classes && images().all(|image| image.labels.is_empty()) {
        gone.push(Vanished::Labels);
    }
    (!gone.is_empty()).then(|| problem(ProblemKind::VanishedAnnotations(gone), Vec::new()))
}

#[cfg(test)]
mod tests {
    use corpus::Mode;

    use super::*;
    use crate::testing::{corpus, table};

    #[test]
    fn an_unreadable_image_is_charged_to_its_own_dataset() {
        let manifest = table("label", &[("cat", 5)]);
        let mut corpus = corpus(Mode::Compare, &[manifest.clone(), manifest]);
        assert!(measure(&corpus).problems.is_empty());

        corpus.skip(&[(7, "truncated".into())].into());
        let Measurement { problems, coverage, .. } = measure(&corpus);
        let [Problem { kind, paths, dataset, .. }] = &problems[..] else {
            panic!("one is planted")
        };
        assert_eq!(*kind, ProblemKind::Unreadable { first_reason: "truncated".into() });
        assert_eq!((dataset.as_deref(), &*paths[0]), (Some("b"), "2.jpg"));
        assert_eq!(coverage, Coverage { wanted: 10, used: 9 });
    }

    #[test]
    fn what_the_baseline_had_and_is_gone_is_named() {
        let mut corpus = corpus(Mode::Audit, &[table("label,split", &[("cat,train", 5)])]);
        corpus.baseline_labels = Some(BaselineLabels {
            has_boxes: true,
            has_classes: true,
            splits: ["train".into(), "test".into()].into(),
            without_label_file: 0,
            paths_without_label_file: None,
        });
        let kinds = Vec::from_iter(measure(&corpus).problems.into_iter().map(|one| one.kind));
        let gone = vec![Vanished::Split("test".into()), Vanished::Boxes];
        assert_eq!(kinds, [ProblemKind::VanishedAnnotations(gone)]);
    }
}
