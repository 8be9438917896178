//! Where an image may have several labels, a blank one may be the empty set.

use std::collections::HashSet;

use readings::{Candidate, Evidence, Guess, Reading, Topic};
use serde::Deserialize;

use super::Columns;
use crate::cells::{LabelLists, NO_LABEL, list};
use crate::{Result, Table};

/// What a blank label means.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum BlankLabel {
    /// The image has none of the classes.
    None,
    /// Nobody has labelled the image.
    Missing,
}

impl BlankLabel {
    pub const NAMED: [(&str, Self); 2] = [("none", Self::None), ("missing", Self::Missing)];

    /// Returns what speaks for this meaning, where the table `shows_none` or does not.
    pub(super) fn evidence(self, stated: Option<Self>, shows_none: bool) -> Evidence {
        match self {
            _ if stated == Some(self) => Evidence::Stated,
            Self::None if shows_none => Evidence::Shown,
            Self::None => Evidence::Possible,
            Self::Missing => Evidence::Usual,
        }
    }
}

/// Fills in the blank labels that are the empty set, so that their rows are scored.
pub(super) fn settle(
    table: &mut Table,
    label: usize,
    columns: &Columns,
) -> Result<Option<Reading>> {
    let prediction = columns.class_column(table)?;
    let cells = prediction.into_iter().chain([label]).flat_map(|column| table.cells(column));
    let cells = HashSet::<&str>::from_iter(cells);
    let lists = LabelLists::of("", cells.iter().copied());
    // In brackets the empty set is `[]`.
    let has_sets = cells.iter().any(|cell| list(cell).is_none() && lists.split(cell).len() > 1);
    let blanks = table.cells(label).filter(|cell| cell.is_empty()).count();
    let is_asked = has_sets || columns.blank_label == Some(BlankLabel::None);
    if !is_asked || blanks == 0 || blanks == table.len() {
        return Ok(None);
    }
    let predicts_blanks = prediction.is_some_and(|column| table.cells(column).any(str::is_empty));
    let [none, missing] = BlankLabel::NAMED.map(|(name, value)| Candidate {
        value,
        answer: match value {
            BlankLabel::None => "the image has none of the classes".into(),
            BlankLabel::Missing => "the image is unlabelled".into(),
        },
        flag: format!("--blank-label {name}"),
        evidence: value.evidence(columns.blank_label, predicts_blanks),
    });
    // Unlabelled rows keep a verdict from passing wherever they could overturn it.
    let (meaning, reading) =
        Guess::new(Topic::Values, "What does a blank label mean?", missing, [none]).resolve();
    if meaning == BlankLabel::None {
        let filled = |cell: &str| String::from(if cell.is_empty() { NO_LABEL } else { cell });
        table.replace_column(label, Vec::from_iter(table.cells(label).map(filled)));
        let blanks = words::count(blanks, "blank label");
        table.notes.push(format!("Read {blanks} as none of the classes (--blank-label)."));
    }
    Ok(Some(reading))
}
