//! The subgroups' shares in words and in two tables.

use std::collections::BTreeMap;
use std::fmt;

use corpus::Corpus;
use report::{Block, Cell, Finding, Table};
use serde::Serialize;
use words::{count, grouped, list, percent, percent_with_interval};

use super::crossing::MOST_SUBGROUPS;
use super::measure::FEWEST_TO_TEST;
use super::{ClassRow, Flag, Measurement, Reference, Row, Unit, Values};
use crate::engine::Outcome;
use crate::priorities::Diagnosis;

const ROWS_ON_SCREEN: usize = 24;
const CLASS_ROWS_SHOWN: usize = 40;

pub(super) fn present(corpus: &Corpus, measurement: Measurement) -> Outcome {
    let Measurement { values, reference, smallest, missing, short, too_few, coverage } =
        measurement;
    let counted = match values.unit {
        Unit::Image => count(values.n, "image"),
        Unit::Person => format!("{} people", grouped(values.n)),
    };
    let reference = match reference {
        Reference::Even => "an even share",
        Reference::Population => "the population",
    };
    let left_out = left_out(&values.unknown);
    let summary = format!(
        "Among {counted}, the smallest group by {} is {}, with {}.{left_out}",
        list(&corpus.metadata.by, 4),
        smallest.group,
        percent_with_interval(smallest.share)
    );
    let classes = strongest_first(&values.classes);
    let findings = [
        missing_finding(&missing, &counted),
        short_finding(&short, &counted, reference),
        too_few_finding(&too_few),
        leaning_finding(&classes),
    ];
    let caption =
        format!("In percent, against {reference}, with {}.{left_out}", corpus.settings.intervals());
    let blocks = [shares_table(&values, caption)].into_iter().chain(class_table(&classes));
    let blocks = blocks.collect();
    Outcome::new(summary, values, blocks).covering(coverage).with(findings.into_iter().flatten())
}

fn left_out(unknown: &BTreeMap<String, usize>) -> String {
    let clauses = unknown.iter().filter(|&(_, &number)| number > 0);
    let clauses = list(clauses.map(|(name, &n)| format!("{} without {name}", grouped(n))), 4);
    if clauses.is_empty() { clauses } else { format!(" Left out: {clauses}.") }
}

fn strongest_first(rows: &[ClassRow]) -> Vec<&ClassRow> {
    let mut rows: Vec<&ClassRow> = rows.iter().collect();
    rows.sort_by(|a, b| (b.share.low - b.elsewhere).total_cmp(&(a.share.low - a.elsewhere)));
    rows
}

fn missing_finding(rows: &[Row], counted: &str) -> Option<Diagnosis> {
    let names = list(rows.iter().map(|row| &row.group), 6);
    let summary = format!("Some groups are missing from {counted}: {names}.");
    let action = "Collect them, or say that the model is not for them.";
    (!rows.is_empty()).then(|| Diagnosis::harm(Finding::warning("missing", summary, action)))
}

fn short_finding(rows: &[Row], counted: &str, reference: &str) -> Option<Diagnosis> {
    let clause = |row: &Row| {
        let (share, expected) = (percent_with_interval(row.share), row.expected.unwrap_or(0.0));
        format!("{} has a share of {share} against an expected {}", row.group, percent(expected))
    };
    let clauses = list(rows.iter().map(clause), 4);
    let summary = format!("Some groups fall short of {reference}, among {counted}: {clauses}.");
    let action = "Collect more of them, and report errors by group: `secondpoll trust --by`.";
    (!rows.is_empty()).then(|| Diagnosis::harm(Finding::warning("short", summary, action)))
}

fn too_few_finding(rows: &[Row]) -> Option<Diagnosis> {
    let clause = |row: &Row| match row.effective_size.round() as usize {
        effective if effective == row.n => format!("{} ({effective})", row.group),
        effective => {
            format!("{} ({}, effective sample size {effective})", row.group, grouped(row.n))
        }
    };
    let summary = format!(
        "Some groups are too small for an error rate to mean anything: {}.",
        list(rows.iter().map(clause), 6)
    );
    let needed = format!(
        "Showing that it is under 5% takes {FEWEST_TO_TEST} independent cases without an error."
    );
    let action = "Collect more of them before you quote a score for them.";
    (!rows.is_empty())
        .then(|| Diagnosis::harm(Finding::warning("too-few", summary, action)).continued(&needed))
}

fn leaning_finding(rows: &[&ClassRow]) -> Option<Diagnosis> {
    let clause = |row: &&ClassRow| {
        format!(
            "{} makes up {} of the {} of {}, against {} outside that class",
            row.group,
            percent_with_interval(row.share),
            count(row.n, "independent case"),
            row.class,
            percent(row.elsewhere)
        )
    };
    let clauses = list(rows.iter().filter(|row| row.leans).map(clause), 3);
    let summary = format!("Some groups are over-represented in a class: {clauses}.");
    let action = "A model may use the group as a shortcut to the class. Collect the other groups, \
                  or run `secondpoll fix balance --per-class`.";
    rows.iter()
        .any(|row| row.leans)
        .then(|| Diagnosis::harm(Finding::warning("leaning", summary, action)))
}

fn shares_table(Values { rows, unit, .. }: &Values, caption: String) -> Block {
    let line = |row: &Row| {
        vec![
            Cell::text(&row.attribute),
            Cell::text(&row.group),
            Cell::Number(grouped(row.n)),
            Cell::Rate(row.share),
            Cell::Number(row.expected.map_or("-".into(), percent)),
            Cell::Text(row.flag.map(|flag| flag.to_string()).unwrap_or_default()),
        ]
    };
    let units = match unit {
        Unit::Image => "images",
        Unit::Person => "people",
    };
    let table = Table::figure(
        ["", "group", units, "share", "expected", ""],
        rows.iter().take(MOST_SUBGROUPS).map(line),
    );
    Block {
        on_screen: rows.len() <= ROWS_ON_SCREEN,
        ..Block::new("Shares by group", caption, table)
    }
}

fn class_table(rows: &[&ClassRow]) -> Option<Block> {
    let line = |row: &&ClassRow| {
        vec![
            Cell::text(&row.class),
            Cell::text(&row.group),
            Cell::Plotted(row.share, row.elsewhere),
            Cell::Number(percent(row.elsewhere)),
            Cell::Number(grouped(row.n)),
        ]
    };
    let table = Table::figure(
        ["class", "group", "share", "elsewhere", "independent cases"],
        rows.iter().take(CLASS_ROWS_SHOWN).map(line),
    );
    (!rows.is_empty()).then(|| {
        Block::new("Shares within classes", "The most over-represented group comes first.", table)
    })
}

/// Writes the name that the JSON has.
impl fmt::Display for Flag {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(formatter)
    }
}
