//! The disagreements in words and pictures, and the synonyms as a file for `--map`.

use corpus::{Corpus, ImageId};
use report::{Block, Finding, Tile};
use words::{count, list};

use super::{Conflict, Evidence, Match, Measurement, Values};
use crate::engine::Outcome;
use crate::engine::outcome::{ROW_LENGTH, gallery};
use crate::handover::SynonymLines;
use crate::priorities::{Cause, Diagnosis, Weight};

const ROWS_SHOWN: usize = 8;

pub(super) fn present(corpus: &Corpus, measurement: Measurement) -> Outcome {
    let (findings, block) = (findings(corpus, &measurement), pictures(corpus, &measurement));
    let Measurement { copy_count, conflicts, synonyms, swapped, thin } = measurement;
    let summary = format!(
        "Labels across the datasets: {} among {}, and {} under two names.",
        count(conflicts.len(), "conflict"),
        count(copy_count, "matching image"),
        count(synonyms.len() + swapped.len(), "class")
    );
    let thin = (!thin.is_empty()).then(|| {
        let names = list(thin.iter().map(|&dataset| &corpus.datasets[dataset].name), 4);
        format!("In {names}, too few classes have enough images to be compared by their looks.")
    });
    let values = Values {
        matching_images: copy_count,
        map: synonyms.iter().map(|synonym| synonym.map_line(corpus)).collect(),
        conflicts: conflicts.iter().map(|&pair| conflict(corpus, pair)).collect(),
        synonyms,
        swapped,
    };
    let lines = SynonymLines(values.map.clone());
    Outcome::new(summary, values, block.into_iter().collect())
        .handing_over(Some(lines))
        .lacking(thin)
        .with(findings)
}

fn labels(corpus: &Corpus, image: ImageId) -> String {
    list(corpus.labels(image).iter().map(|&class| &corpus.classes()[class]), 4)
}

fn conflict(corpus: &Corpus, pair: [ImageId; 2]) -> Conflict {
    Conflict {
        datasets: pair.map(|image| corpus.names()[corpus.dataset_of(image)].into()),
        paths: pair.map(|image| corpus.path(image)),
        labels: pair.map(|image| labels(corpus, image)),
    }
}

fn findings(corpus: &Corpus, measurement: &Measurement) -> Vec<Diagnosis> {
    let Measurement { copy_count, conflicts, synonyms, swapped, .. } = measurement;
    let named = |matches: &[Match]| {
        Some(list(matches.iter().map(Match::in_words), 4)).filter(|listed| !listed.is_empty())
    };
    let diagnose = |finding| Diagnosis::new(finding, Cause::Labels, Weight::Notable);
    let findings = [
        conflicts.first().map(|&pair| {
            let Conflict { datasets, paths, labels } = conflict(corpus, pair);
            let summary = format!(
                "The same images have different labels: {} of {} across the datasets.",
                conflicts.len(),
                count(*copy_count, "matching pair")
            );
            let example = format!(
                "For one, {} is {} in {} and {} in {}.",
                paths[0], labels[0], datasets[0], labels[1], datasets[1]
            );
            diagnose(Finding {
                paths: corpus.paths(conflicts.concat()),
                per_image: true,
                ..Finding::warning(
                    "conflicts",
                    summary,
                    "Decide which label is right, and write down what each class means.",
                )
            })
            .continued(&example)
        }),
        named(synonyms)
            .map(|named| {
                Finding::warning(
                    "synonyms",
                    format!("Some classes look like synonyms: {named}."),
                    "Write them down with --write-map FILE, check the lines, and give the file to \
                 --map.",
                )
            })
            .map(diagnose),
        named(swapped)
            .map(|named| {
                Finding::warning(
                    "swapped",
                    format!("Some classes seem to go by each other's name: {named}."),
                    "Look at them with --html, and rename one side.",
                )
            })
            .map(diagnose),
    ];
    findings.into_iter().flatten().collect()
}

fn pictures(corpus: &Corpus, measurement: &Measurement) -> Option<Block> {
    let Measurement { conflicts, synonyms, swapped, .. } = measurement;
    let pairs = conflicts
        .iter()
        .take(ROW_LENGTH)
        .flatten()
        .map(|&image| corpus.tile(image, labels(corpus, image)))
        .collect();
    let rows = synonyms
        .iter()
        .chain(swapped)
        .take(ROWS_SHOWN)
        .map(|pair| (pair.in_words(), pair.tiles(corpus)));
    gallery(
        "One thing under two names",
        "Each row should show one kind of thing.",
        [("Copies with other labels".into(), pairs)].into_iter().chain(rows),
    )
}

impl Match {
    fn in_words(&self) -> String {
        let evidence = match self.evidence {
            Evidence::Names => "names",
            Evidence::Copies => "copies",
            Evidence::Centroids => "looks",
        };
        format!(
            "{} in {} and {} in {} (by {evidence})",
            self.classes[0], self.datasets[0], self.classes[1], self.datasets[1]
        )
    }

    /// The name that both datasets have, if one is such, stands last and so is kept.
    fn map_line(&self, corpus: &Corpus) -> String {
        let kept = usize::from(corpus.classes_in(self.dataset_ids[0]).contains(&self.class_ids[1]));
        format!("{} = {}\n", self.classes[1 - kept], self.classes[kept])
    }

    fn tiles(&self, corpus: &Corpus) -> Vec<Tile> {
        let lists = corpus.pools.labelled();
        let of_side = |side: usize| {
            let of_class = lists[self.dataset_ids[side]]
                .iter()
                .filter(|&&image| corpus.class(image) == Some(self.class_ids[side]));
            of_class
                .take(ROW_LENGTH / 2)
                .map(|&image| corpus.tile(image, &self.classes[side]))
                .collect::<Vec<_>>()
        };
        [0, 1].into_iter().flat_map(of_side).collect()
    }
}
