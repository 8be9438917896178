//! The findings, table and gallery of `class-balance`.

use corpus::Corpus;
use data::Split;
use report::{Block, Cell, Finding, Table};
use words::{count, grouped, list, percent};

use super::negatives::Negatives;
use super::split_mix::{Count, Gap};
use super::{Measurement, Row, TooSmall};
use crate::engine::Outcome;
use crate::engine::outcome::{ROW_LENGTH, gallery};
use crate::priorities::{Cause, Diagnosis, Evidence, Weight};

const CLASSES_SHOWN: usize = 100;
const NEGATIVES_SHOWN: usize = 2 * ROW_LENGTH;
const ADD_NEGATIVES: &str = "Add varied images without the objects, above all of the places and \
                             things that go with them.";

pub(super) fn present(corpus: &Corpus, found: Measurement) -> Outcome {
    let (range, negatives) = (range(&found.rows), found.values.negatives.as_ref());
    let imbalance = found.values.imbalance.filter(|_| found.is_imbalanced);
    let findings = [
        imbalance.map(|ratio| imbalance_finding(ratio, &range).into()),
        too_small_finding(corpus, &found.too_small, found.rows.len()).map(Diagnosis::from),
        split_mix_finding(&found.gaps),
        negatives
            .filter(|negatives| negatives.are_missing)
            .map(|_| no_negatives_finding(corpus).into()),
        negatives
            .and_then(|negatives| narrow_negatives_finding(corpus, negatives))
            .map(Diagnosis::from),
    ];
    let summary = if findings.iter().any(Option::is_some) {
        format!("Some classes need attention: {range}.")
    } else {
        format!("The classes are fairly balanced: {range}.")
    };
    let mut blocks = vec![table(&found.rows, &found.splits)];
    blocks.extend(negatives.and_then(|negatives| negatives_gallery(corpus, negatives)));
    let unlabelled = (found.unlabelled > 0)
        .then(|| format!("That leaves out {} without a label.", count(found.unlabelled, "image")));
    Outcome::new(summary, found.values, blocks)
        .lacking(unlabelled)
        .with(findings.into_iter().flatten())
}

/// The sizes of the largest and the smallest class.
fn range(rows: &[Row]) -> String {
    let ends = rows.first().into_iter().chain(rows[1..].last());
    list(ends.map(|row| format!("{} has {}", row.class, count(row.images, "image"))), 2)
}

fn imbalance_finding(ratio: f64, range: &str) -> Finding {
    Finding::warning(
        "imbalance",
        format!("The classes are unbalanced by {ratio:.0} to 1: {range}."),
        "Report a score for each class, and gather more of the rare ones or weight them.",
    )
}

fn too_small_finding(corpus: &Corpus, too_small: &TooSmall, all: usize) -> Option<Finding> {
    let TooSmall { has_held_out, fewest, classes } = too_small;
    let kind = if *has_held_out { "independent held-out images" } else { "independent images" };
    let named = classes.iter().map(|small| format!("{} ({})", small.class, small.independent));
    let summary = format!(
        "Some classes are too small to evaluate: {} of {all} have fewer than {fewest} {kind}, \
         namely {}.",
        classes.len(),
        list(named, 6)
    );
    let action = "Gather more of them, or leave them out of any score that you quote. A score to \
                  within 10 points takes about 100.";
    (!classes.is_empty()).then(|| Finding {
        paths: corpus.paths(classes.iter().flat_map(|small| &small.images).copied()),
        ..Finding::warning("too-small", summary, action)
    })
}

fn split_mix_finding(gaps: &[Gap]) -> Option<Diagnosis> {
    let side = |count: Count, split: &Split| {
        let [images, total] = [count.images, count.total].map(grouped);
        format!("{} of {split} ({images} of {total})", percent(count.share()))
    };
    let clause = |gap: &Gap| {
        let (in_split, trained) =
            (side(gap.in_split, &gap.split), side(gap.in_training, &Split::Train));
        format!("{} is in {in_split} and {trained}", gap.class)
    };
    let summary =
        format!("The class mix differs between splits: {}.", list(gaps.iter().map(clause), 3));
    let action = "Unless that is meant, split again within each class.";
    let finding = Finding::warning("split-mix", summary, action);
    let widest = gaps.first()?;
    let [trained, tested] =
        [widest.in_training, widest.in_split].map(|count| percent(count.share()));
    let fact =
        format!("{} is in {trained} of train and {tested} of {}.", widest.class, widest.split);
    Some(Diagnosis {
        title: format!("The class mix differs: {fact}"),
        detail: Some(fact),
        evidence: Evidence::Splits,
        ..Diagnosis::new(finding, Cause::ClassMix, Weight::Minor)
    })
}

fn no_negatives_finding(corpus: &Corpus) -> Finding {
    let summary = format!(
        "There are no negative images: all {} hold an object, so false alarms on empty scenes go \
         untested.",
        grouped(corpus.members[0].len())
    );
    Finding::warning("no-negatives", summary, ADD_NEGATIVES)
}

fn narrow_negatives_finding(corpus: &Corpus, negatives: &Negatives) -> Option<Finding> {
    let variety = negatives.variety.filter(|_| negatives.are_narrow)?;
    let summary = format!(
        "The negative images are much alike: these {} differ from each other only {} as much as \
         the others do.",
        grouped(negatives.members.len()),
        percent(variety)
    );
    let paths = corpus.paths(negatives.members.iter().copied());
    Some(Finding { paths, ..Finding::warning("narrow-negatives", summary, ADD_NEGATIVES) })
}

fn table(rows: &[Row], splits: &[String]) -> Block {
    let line = |row: &Row| {
        let cells = [Cell::text(&row.class), Cell::Plotted(row.share, 1.0 / rows.len() as f64)];
        let counts = row.by_split.iter().map(|&images| Cell::number(grouped(images)));
        cells.into_iter().chain(counts).collect()
    };
    let header =
        ["class", "share of the images"].into_iter().chain(splits.iter().map(String::as_str));
    let caption = format!(
        "The dashed line marks an even share. Showing {} of {}.",
        rows.len().min(CLASSES_SHOWN),
        count(rows.len(), "class")
    );
    let lines = rows.iter().take(CLASSES_SHOWN).map(line);
    Block::new("Images of each class", caption, Table::figure(header, lines))
}

fn negatives_gallery(corpus: &Corpus, negatives: &Negatives) -> Option<Block> {
    let Negatives { members, independent, .. } = negatives;
    let shown = members.iter().step_by(members.len().div_ceil(NEGATIVES_SHOWN).max(1));
    let tiles = shown.map(|&image| corpus.tile(image, "")).collect();
    let caption = format!(
        "{} without any box, {} of them independent.",
        count(members.len(), "image"),
        grouped(*independent)
    );
    gallery("Negative images", caption, [(String::new(), tiles)])
}
