//! Identical and near-identical images, and copies that disagree on their label.

use corpus::images::Input;
use corpus::relations::MISSED_EDITS;
use corpus::{AlphaBudget, Corpus, ImageId, Mode, Need, SkipReason};
use report::{Block, Finding, Tile};
use schemars::JsonSchema;
use serde::Serialize;
use words::{count, list, percent};

use crate::engine::outcome::{ROW_LENGTH, gallery};
use crate::engine::{Check, CheckInfo, Outcome};
use crate::priorities::{Cause, Diagnosis, Evidence, Weight};

pub(crate) const CHECK: Check<Corpus, Measurement> = Check {
    info: CheckInfo {
        name: "duplicates",
        question: "Are some images copies of others?",
        manual: include_str!("../../../../docs/checks/duplicates.md"),
        modes: &[Mode::Audit],
        values_schema: Values::json_schema,
    },
    thresholds: None,
    inputs: &[Input::Labels],
    needs,
    measure,
    present,
};

const SETS_SHOWN: usize = 12;

type Set = Vec<ImageId>;

pub(crate) struct Measurement {
    values: Values,
    identical: Vec<Set>,
    /// The sets whose files are not all identical.
    near: Vec<Set>,
    conflicts: Vec<Set>,
    /// The images that would go if one of each set were kept.
    surplus: usize,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Duplicates")]
struct Values {
    /// Sets of identical or near-identical images.
    groups: Vec<Vec<String>>,
    /// Sets of identical files. Each lies within one of the `groups`.
    identical: Vec<Vec<String>>,
    /// The `groups` whose members have different labels.
    conflicts: Vec<Vec<String>>,
    /// Sets of different images that show one fixed view.
    shared_views: Vec<Vec<String>>,
    /// The share of all images that would go if one of each set were kept.
    redundant: f64,
}

fn needs(corpus: &Corpus) -> Result<Vec<Need>, SkipReason> {
    corpus.require_pixels().map(|()| vec![Need::CLUSTERS])
}

fn measure(corpus: &Corpus, _: AlphaBudget) -> Result<Measurement, SkipReason> {
    let (copies, identical) = (&corpus.relations.copies, corpus.relations.identical.clone());
    let near = copies.iter().filter(|set| identical.binary_search(set).is_err()).cloned().collect();
    let conflicts: Vec<Set> =
        copies.iter().filter(|set| labels_differ(corpus, set)).cloned().collect();
    let surplus: usize = copies.iter().map(|set| set.len() - 1).sum();
    let paths = |sets: &[Set]| {
        sets.iter().map(|set| set.iter().map(|&image| corpus.path(image)).collect()).collect()
    };
    let values = Values {
        groups: paths(copies),
        identical: paths(&identical),
        conflicts: paths(&conflicts),
        shared_views: paths(&corpus.relations.views),
        redundant: surplus as f64 / corpus.members[0].len() as f64,
    };
    Ok(Measurement { values, identical, near, conflicts, surplus })
}

/// A copy without any label is merely unlabelled, unless that makes it a negative.
fn labels_differ(corpus: &Corpus, set: &[ImageId]) -> bool {
    let mut labels = set
        .iter()
        .map(|&image| corpus.labels(image))
        .filter(|labels| !labels.is_empty() || corpus.datasets[0].has_boxes);
    labels.next().is_some_and(|first| labels.any(|other| other != first))
}

fn present(corpus: &Corpus, measurement: Measurement) -> Outcome {
    let Measurement { values, identical, near, conflicts, surplus } = measurement;
    let all = corpus.members[0].len();
    let images = count(all, "image");
    let summary = match surplus {
        0 => format!("No copies among {images}. {MISSED_EDITS}"),
        _ => format!(
            "{surplus} of {images} are copies of another ({}), in {}.",
            percent(values.redundant),
            count(values.groups.len(), "set")
        ),
    };
    let copies = |finding| {
        let later = corpus.relations.copies.iter().flat_map(|set| &set[1..]);
        Diagnosis::new(finding, Cause::Copies, Weight::Minor)
            .touching(surplus, all)
            .shown_by(Evidence::Surplus(later.copied().collect()))
    };
    let findings = [
        finding(
            corpus,
            "conflicting-labels",
            &conflicts,
            "Copies of one image have different labels",
            "Decide on one label for each set, and keep one image of it.",
        )
        .map(|finding| {
            let images = conflicts.concat();
            Diagnosis::notable(finding)
                .touching(images.len(), all)
                .shown_by(Evidence::Surplus(images))
        }),
        finding(
            corpus,
            "identical",
            &identical,
            "Some files are identical",
            "Keep one of each set. Copies weigh double in training and in a score.",
        )
        .map(copies),
        finding(
            corpus,
            "near",
            &near,
            "Some images are nearly identical",
            "Keep one of each set, or at least keep each set within one split.",
        )
        .map(copies),
        shared_view(corpus),
    ];
    let blocks = [
        examples(corpus, "Copies with different labels", &conflicts),
        examples(corpus, "Near-identical images", &near),
        examples(corpus, "Identical files", &identical),
        examples(corpus, "Different images of one view", &corpus.relations.views),
    ];
    Outcome::new(summary, values, blocks.into_iter().flatten().collect())
        .with(findings.into_iter().flatten())
}

fn finding(corpus: &Corpus, id: &str, sets: &[Set], lead: &str, action: &str) -> Option<Finding> {
    let example = match &corpus.paths(sets.first()?.iter().copied())[..] {
        [only] => format!("{only}, which is one file listed more than once"),
        paths => list(paths, 2),
    };
    let images = sets.concat();
    let summary = format!(
        "{lead}: {} with {} of {}, such as {example}.",
        count(sets.len(), "set"),
        images.len(),
        count(corpus.members[0].len(), "image")
    );
    Some(Finding {
        per_image: true,
        paths: corpus.paths(images),
        ..Finding::warning(id, summary, action)
    })
}

fn shared_view(corpus: &Corpus) -> Option<Diagnosis> {
    let views = &corpus.relations.views;
    let (images, example) = (views.concat(), corpus.path(views.first()?[0]));
    let summary = format!(
        "{} of {} show {}, as from a fixed camera, such as {example}.",
        images.len(),
        count(corpus.members[0].len(), "image"),
        count(views.len(), "unchanging view")
    );
    let action = "Keep them. If the model will meet other views, collect those and hold them out.";
    let finding = Finding {
        paths: corpus.paths(images.iter().copied()),
        ..Finding::warning("shared-view", summary, action)
    };
    let meaning = "They are not copies, but a score on them says nothing of another view.";
    let diagnosis = Diagnosis::new(finding, Cause::OneView, Weight::Notable).continued(meaning);
    Some(diagnosis.touching(images.len(), corpus.members[0].len()))
}

fn examples(corpus: &Corpus, title: &str, sets: &[Set]) -> Option<Block> {
    let row = |(number, set): (usize, &Set)| {
        (format!("Set {number}: {}", count(set.len(), "image")), tiles(corpus, set))
    };
    let caption =
        format!("Showing {} of {}.", sets.len().min(SETS_SHOWN), count(sets.len(), "set"));
    gallery(title, caption, (1..).zip(sets).take(SETS_SHOWN).map(row))
}

fn tiles(corpus: &Corpus, set: &[ImageId]) -> Vec<Tile> {
    let tile = |&image: &ImageId| {
        let classes = list(corpus.labels(image).iter().map(|&class| &corpus.classes()[class]), 3);
        let size = corpus.header(image).map(|header| format!("{}x{}", header.width, header.height));
        let split = corpus.image(image).split.as_ref().map(ToString::to_string);
        let parts: Vec<String> = [Some(classes), split, size]
            .into_iter()
            .flatten()
            .filter(|part| !part.is_empty())
            .collect();
        corpus.tile(image, parts.join(", "))
    };
    set.iter().take(ROW_LENGTH).map(tile).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{corpus, measured, table};

    #[test]
    fn sets_are_sorted_into_identical_near_and_conflicting() {
        let manifest = table("label", &[("cat", 6), ("dog", 3), ("", 1)]);
        let mut corpus = corpus(Mode::Audit, &[manifest]);
        corpus.has_pixels = true;
        corpus.relations.identical = vec![vec![0, 1], vec![2, 3]];
        corpus.relations.copies = vec![vec![0, 1], vec![2, 3, 6], vec![7, 9]];
        let found = measured(&CHECK, &corpus);
        assert_eq!(found.near, [vec![2, 3, 6], vec![7, 9]]);
        assert_eq!(found.conflicts, [[2, 3, 6]]);
        assert_eq!((found.surplus, found.values.redundant), (4, 0.4));
    }
}
