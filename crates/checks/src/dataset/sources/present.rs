//! The findings and table of `sources`.

use std::collections::BTreeMap;

use corpus::Corpus;
use report::{Block, Cell, Finding, Table};
use words::{count, figure, grouped, list, percent, percent_with_interval};

use super::{Kind, Measurement, Row, Values};
use crate::engine::Outcome;

pub(super) fn present(corpus: &Corpus, found: Measurement) -> Outcome {
    let Values { rows, label_scripts, search_scripts } = &found.values;
    let sentences = [
        found
            .most_concentrated
            .map(|row| format!("The most concentrated source: {}.", clause(&row))),
        scripts_sentence("Labels", label_scripts),
        scripts_sentence("Search terms", search_scripts),
    ];
    let summary = Vec::from_iter(sentences.into_iter().flatten()).join(" ");
    let mut findings: Vec<Finding> = found.dominated.iter().map(dominance_finding).collect();
    findings.extend(found.has_one_search_script.then(|| script_finding(search_scripts)));
    let blocks = Vec::from_iter((!rows.is_empty()).then(|| table(rows, corpus.members[0].len())));
    Outcome::new(summary, found.values, blocks)
        .lacking(found.is_mostly_unknown.then(|| "Most images have no known source.".into()))
        .inconclusive_if(found.may_be_dominated)
        .with(findings)
}

/// Returns the kind's name, which is also the id of its finding.
fn name(kind: Kind) -> &'static str {
    match kind {
        Kind::Camera => "camera",
        Kind::Photographer => "photographer",
        Kind::Site => "site",
        Kind::Platform => "platform",
    }
}

fn clause(row: &Row) -> String {
    format!(
        "of the {} with a known {}, {} come from {}",
        count(row.n, "image"),
        name(row.kind),
        percent_with_interval(row.share),
        row.largest
    )
}

fn scripts_sentence(texts: &str, scripts: &BTreeMap<&str, usize>) -> Option<String> {
    (!scripts.is_empty()).then(|| format!("{texts} are in {} script.", list(scripts.keys(), 5)))
}

fn dominance_finding(row: &Row) -> Finding {
    let kind = name(row.kind);
    Finding::warning(
        kind,
        format!("One {kind} dominates: {}.", clause(row)),
        format!("If the model will meet another {kind}, add some, and hold one out to test."),
    )
}

fn script_finding(scripts: &BTreeMap<&str, usize>) -> Finding {
    let summary = format!(
        "All search terms are in {} script, so what is tagged in others was never found.",
        list(scripts.keys(), 1)
    );
    let action = "Search in the languages of the places where the model will work.";
    Finding::warning("script", summary, action)
}

fn table(rows: &[Row], images: usize) -> Block {
    let line = |row: &Row| {
        vec![
            Cell::text(name(row.kind)),
            Cell::Number(percent(row.n as f64 / images as f64)),
            Cell::Number(grouped(row.distinct)),
            Cell::Number(figure(row.effective)),
            Cell::text(&row.largest),
            Cell::Rate(row.share),
        ]
    };
    let header = ["", "known for", "distinct", "count as", "largest", "its share"];
    let caption = "Shares are in percent of the images whose source is known.";
    Block::new("Concentration", caption, Table::figure(header, rows.iter().map(line)))
}
