//! Counts the held-out images that are tied to training. These are exact counts, not tests.

use std::collections::BTreeSet;

use corpus::images::{Recording, tally};
use corpus::relations::leaks::{Leaked, Leaks, can_keep_test, is_held_out};
use corpus::{AlphaBudget, Corpus, SkipReason};
use report::Severity;

use super::{GapUnit, Measurement, Overlap, OverlapKind, RecordingValues, Values};

/// A leak of this share of the held-out images could move a score by as many points.
pub(crate) const FAILING_SHARE: f64 = 0.01;

pub(super) fn measure(corpus: &Corpus, _: AlphaBudget) -> Result<Measurement, SkipReason> {
    let (images, recordings) = (&corpus.members[0], &corpus.relations.recordings);
    let held_out = images.iter().filter(|&&image| is_held_out(corpus, image)).count();
    let share = |images: usize| images as f64 / held_out as f64;
    let pairs = Leaked::find(corpus);
    let overlap = |(kind, leaks): (OverlapKind, &Leaks)| {
        let fails = kind != OverlapKind::Recording && share(leaks.len()) >= FAILING_SHARE;
        let severity = if fails { Severity::Fail } else { Severity::Warn };
        (!leaks.is_empty()).then(|| Overlap {
            kind,
            images: leaks.keys().copied().collect(),
            severity,
        })
    };
    let kinds = [
        (OverlapKind::Copy, &pairs.copies),
        (OverlapKind::NeighbouringFrame, &pairs.neighbours),
        (OverlapKind::Cluster, &pairs.clustered),
        (OverlapKind::Recording, &pairs.recorded),
    ];
    let leaked = pairs.all();
    let same_recording = BTreeSet::from_iter(pairs.recorded.keys().chain(pairs.clustered.keys()));
    Ok(Measurement {
        leaked: leaked.len(),
        can_keep_test: can_keep_test(corpus),
        overlaps: kinds.into_iter().filter_map(overlap).collect(),
        is_one_recording: matches!(&recordings[..], [only]
            if only.is_whole_dataset),
        values: Values {
            share: share(leaked.len()),
            leaked: corpus.paths(leaked),
            same_recording: share(same_recording.len()),
            held_out,
            recordings: recordings.iter().map(|recording| describe(corpus, recording)).collect(),
        },
        pairs,
    })
}

fn describe(corpus: &Corpus, recording: &Recording) -> RecordingValues {
    let splits =
        recording.frames.iter().filter_map(|&(_, image)| corpus.image(image).split.as_ref());
    let unit = if recording.timed { GapUnit::Seconds } else { GapUnit::FrameNumbers };
    RecordingValues {
        name: recording.name.clone(),
        frames: recording.frames.len(),
        splits: tally(splits.map(ToString::to_string)),
        gap: recording.gap,
        unit,
        likeness: recording.likeness,
    }
}

#[cfg(test)]
mod tests {
    use corpus::Mode;

    use super::super::CHECK;
    use super::*;
    use crate::testing::{corpus, measured, table};

    #[test]
    fn only_ties_across_the_split_leak_and_one_percent_fails() {
        let manifest = table("split", &[("train", 100), ("test", 200)]);
        let mut corpus = corpus(Mode::Audit, &[manifest]);
        corpus.relations.copies = vec![vec![0, 1], vec![100, 101]];
        assert!(measured(&CHECK, &corpus).overlaps.is_empty());

        corpus.relations.copies.push(vec![2, 102]);
        corpus.relations.stated_clusters = vec![vec![2, 102, 103]];
        let found = measured(&CHECK, &corpus);
        assert_eq!(
            Vec::from_iter(found.overlaps.iter().map(|one| (one.kind, one.severity))),
            [(OverlapKind::Copy, Severity::Warn), (OverlapKind::Cluster, Severity::Fail)]
        );
        assert_eq!((found.leaked, found.values.share), (2, 0.01));
    }
}
