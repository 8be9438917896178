//! The leaks in words, as pairs of images, and as a table of recordings.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::fmt;

use corpus::relations::MISSED_EDITS;
use corpus::relations::leaks::{Leaked, Leaks, is_training};
use corpus::{Corpus, ImageId};
use report::{Block, Cell, Finding, Table};
use serde::Serialize;
use words::{count, grouped, list, percent};

use super::{GapUnit, Measurement, Overlap, OverlapKind, RecordingValues};
use crate::engine::Outcome;
use crate::engine::outcome::{ROW_LENGTH, gallery};
use crate::priorities::{Cause, Diagnosis, Evidence, Weight};

const RECORDINGS_SHOWN: usize = 20;

pub(super) fn present(corpus: &Corpus, found: Measurement) -> Outcome {
    let mut findings: Vec<Diagnosis> =
        found.overlaps.iter().map(|overlap| finding(corpus, overlap, &found)).collect();
    findings.sort_by_key(|diagnosis| Reverse(diagnosis.finding.paths.len()));
    let blocks = [pairs_block(corpus, &found.pairs), recordings_block(&found.values.recordings)];
    Outcome::new(summary(corpus, &found), found.values, blocks.into_iter().flatten().collect())
        .covering(corpus.searched_for_copies())
        .lacking(without_cluster(corpus, &corpus.datasets[0].cluster_columns))
        .inconclusive_if(!corpus.has_pixels)
        .with(findings)
}

fn summary(corpus: &Corpus, found: &Measurement) -> String {
    let held = count(found.values.held_out, "held-out image");
    match found.leaked {
        0 if corpus.has_pixels => {
            format!(
                "No leak: none of {held} has a copy or a neighbouring frame in training. {MISSED_EDITS}"
            )
        }
        0 => format!(
            "None of {held} has its path or cluster in training. Copies cannot be sought without \
             the images."
        ),
        leaked => format!("Leaked: {}.", of_held_out(leaked, found.values.held_out)),
    }
}

fn of_held_out(images: usize, held_out: usize) -> String {
    let share = percent(images as f64 / held_out as f64);
    format!("{} of {} ({share})", grouped(images), count(held_out, "held-out image"))
}

fn finding(corpus: &Corpus, overlap: &Overlap, found: &Measurement) -> Diagnosis {
    let share = of_held_out(overlap.images.len(), found.values.held_out);
    let (id, title, meaning, action) = match overlap.kind {
        OverlapKind::Copy => (
            "copies",
            format!("Held-out images have copies in training: {share}."),
            "A score on them measures memorisation.".into(),
            "Split anew with `secondpoll fix split`, then train and score again.",
        ),
        OverlapKind::NeighbouringFrame => (
            "neighbours",
            format!("Held-out images have a neighbouring frame in training: {share}."),
            "The model has all but seen them.".into(),
            "Split by recording, or into blocks with gaps between them, as `secondpoll fix split` \
             does. Then train and score again.",
        ),
        OverlapKind::Cluster => (
            "clusters",
            same_cluster(corpus, &found.pairs.clustered, &share),
            String::new(),
            "Keep each cluster on one side, as `secondpoll fix split` does with these options.",
        ),
        OverlapKind::Recording => {
            let (title, meaning) = same_recording(corpus, found, &share);
            (
                "same-recording",
                title,
                meaning,
                "Hold out whole recordings, made at other times and places.",
            )
        }
    };
    let action = if found.can_keep_test && overlap.kind != OverlapKind::Recording {
        "Remove their training side with `secondpoll fix split --keep-test`, then train and score again."
    } else {
        action
    };
    let finding = Finding {
        severity: overlap.severity,
        per_image: overlap.kind != OverlapKind::Recording,
        paths: corpus.paths(overlap.images.iter().copied()),
        ..Finding::warning(id, title, action)
    };
    let (cause, evidence) = match overlap.kind {
        OverlapKind::Recording => (Cause::OneView, Evidence::None),
        _ => (Cause::Leak, Evidence::Leak),
    };
    let explains = (overlap.kind == OverlapKind::Copy).then_some(Cause::Copies);
    let diagnosis = Diagnosis::new(finding, cause, Weight::Notable).continued(&meaning);
    Diagnosis {
        evidence,
        explains,
        ..diagnosis.touching(overlap.images.len(), found.values.held_out)
    }
}

/// Names what the images share, but none of its values, as those could identify a person.
fn same_cluster(corpus: &Corpus, pairs: &Leaks, share: &str) -> String {
    let columns = corpus.datasets[0].cluster_columns.iter().filter(|name| {
        let column = corpus.column(&[name]);
        let values = |image: ImageId| corpus.cell(image, column).map(data::cluster_key);
        let training = corpus.members[0].iter().filter(|&&image| is_training(corpus, image));
        let seen = BTreeSet::from_iter(training.filter_map(|&image| values(image)));
        pairs.keys().filter_map(|&image| values(image)).any(|value| seen.contains(&value))
    });
    let has_tags = pairs.keys().any(|&image| corpus.image(image).patient.is_some());
    let shared =
        columns.map(String::as_str).chain(has_tags.then_some("patient (by the DICOM tags)"));
    let shared = Some(Vec::from_iter(shared).join(" or ")).filter(|names| !names.is_empty());
    format!(
        "Held-out images share their {} with training: {share}.",
        shared.as_deref().unwrap_or("cluster")
    )
}

/// Returns the finding's title, and the rest of its summary.
fn same_recording(corpus: &Corpus, found: &Measurement, share: &str) -> (String, String) {
    // This may be the only finding, and must not hide that nothing leaks.
    let no_leak = if found.leaked == 0 { summary(corpus, found) } else { String::new() };
    if !found.is_one_recording {
        return (
            format!("Held-out images come from the same recordings as training: {share}."),
            no_leak,
        );
    }
    let RecordingValues { name, frames, .. } = &found.values.recordings[0];
    let title = format!(
        "This dataset is one recording across its splits: {name} holds {} of {}.",
        grouped(*frames),
        count(corpus.members[0].len(), "image")
    );
    (title, format!("A score on it says nothing of another recording. {no_leak}"))
}

/// Says how many images could share a cluster with any other, as these columns have no value for them.
pub(crate) fn without_cluster<'a>(
    corpus: &Corpus,
    columns: impl IntoIterator<Item = &'a String>,
) -> Option<String> {
    corpus.first_with_unknown_cells(columns).map(|(name, images)| {
        format!(
            "`{name}` is unknown for {}, so a leak through it is not ruled out.",
            count(images, "image")
        )
    })
}

pub(crate) fn pairs_block(corpus: &Corpus, found: &Leaked) -> Option<Block> {
    let pairs = |(title, leaks): (&str, &Leaks)| {
        let spread = leaks.iter().step_by(leaks.len().div_ceil(ROW_LENGTH).max(1));
        let tiles = spread.flat_map(|(&held, &seen)| {
            [corpus.tile(held, "held out"), corpus.tile(seen, "in training")]
        });
        (title.into(), tiles.collect())
    };
    let rows = [
        ("Copies", &found.copies),
        ("Neighbouring frames", &found.neighbours),
        ("Same cluster", &found.clustered),
    ];
    let caption = "Each held-out image is followed by the training image that gives it away.";
    gallery("Leaked images", caption, rows.map(pairs))
}

fn recordings_block(recordings: &[RecordingValues]) -> Option<Block> {
    let row = |recording: &RecordingValues| {
        let splits =
            list(recording.splits.iter().map(|(split, frames)| format!("{frames} in {split}")), 4);
        let gap = format!("{} {}", recording.gap, recording.unit);
        vec![
            Cell::text(&recording.name),
            Cell::Text(splits),
            Cell::Number(format!("{:.2}", recording.likeness)),
            Cell::Number(gap),
        ]
    };
    let caption = format!(
        "The AUC is for telling a frame's neighbour from other images by similarity; for \
         unrelated images it is 0.5. Showing {} of {}.",
        recordings.len().min(RECORDINGS_SHOWN),
        recordings.len()
    );
    let table = Table::figure(
        ["recording", "frames", "AUC", "similar within"],
        recordings.iter().take(RECORDINGS_SHOWN).map(row),
    );
    (!recordings.is_empty()).then(|| Block::new("Recordings", caption, table))
}

/// Writes the name that the JSON has.
impl fmt::Display for GapUnit {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(formatter)
    }
}
