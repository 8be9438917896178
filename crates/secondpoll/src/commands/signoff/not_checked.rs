//! All that a sign-off's sections left out, in words.

use report::{CheckReport, Report, SignOff, Status};
use words::{count, grouped, list};

use crate::catalogue;
use crate::cli::Common;
use crate::same_model::FieldCompared;

fn with_status(section: &Report, status: Status) -> Vec<&'static str> {
    let is_listed = |check: &&CheckReport| check.status == status && check.name != Report::VERDICT;
    section.checks.iter().filter(is_listed).map(|check| check.question).collect()
}

/// Returns the checks that `only` or `skip` kept from running.
fn left_out(section: &Report, Common { only, skip, .. }: &Common) -> Vec<&'static str> {
    let is_among = |typed: &[String], name: &str| {
        typed.iter().any(|typed| catalogue::named(typed).is_ok_and(|check| check.name == name))
    };
    let mut checks = Vec::from_iter(catalogue::all().filter(|check| {
        check.modes.iter().any(|mode| mode.name() == section.command)
            && (!only.is_empty() && !is_among(only, check.name) || is_among(skip, check.name))
            && section.checks.iter().all(|ran| ran.name != check.name)
    }));
    // Each kind of model may have its own check of one name.
    checks.dedup_by_key(|check| check.name);
    checks.iter().map(|check| check.question).collect()
}

/// Counts the files and rows that could not be used.
fn unread(section: &Report) -> Option<String> {
    let skipped = section.datasets.iter().filter(|dataset| !dataset.skipped.is_empty());
    let counts = skipped.map(|dataset| {
        let unit = if dataset.unit.is_some() { "row" } else { "file" };
        format!("{} of {}", count(dataset.skipped.len(), unit), dataset.name)
    });
    let counts = list(counts, usize::MAX);
    (!counts.is_empty()).then(|| format!("Skipped {counts}."))
}

/// Says how much of the field the model's own answers cover, unless that is all of it.
fn of_field(sections: &[Report]) -> Option<String> {
    let section = |command: &str| sections.iter().find(|section| section.command == command);
    let (examined, answered) = (section("examine")?, section("trust")?.datasets.get(1)?.images);
    let is_compared = examined.checks.iter().any(|check| check.handed::<FieldCompared>().is_some());
    match examined.datasets.get(1).map(|field| field.images) {
        Some(all) => (answered < all).then(|| {
            let answered = grouped(answered);
            format!("The model was run on {answered} of the field's {}.", count(all, "image"))
        }),
        None => (!is_compared).then(|| "The field's table was not compared with the model.".into()),
    }
}

/// Returns one line for each section with a gap. `options` are those of each section in turn.
pub(super) fn lines<'a>(
    sections: &[Report],
    options: impl Iterator<Item = &'a Common>,
) -> Vec<String> {
    let of_section = |(section, options): (&Report, &Common)| {
        let reasons = [
            ("For lack of input", with_status(section, Status::Skipped)),
            ("Too little evidence", with_status(section, Status::Inconclusive)),
            ("Left out by the settings", left_out(section, options)),
        ];
        let reasons = reasons.into_iter().filter(|(_, checks)| !checks.is_empty());
        let sentences = reasons.map(|(reason, checks)| format!("{reason}: {}", checks.join(" ")));
        let gaps = Vec::from_iter(sentences.chain(unread(section))).join(" ");
        (!gaps.is_empty()).then(|| format!("{}. {gaps}", SignOff::heading(&section.command)))
    };
    let gaps = sections.iter().zip(options).filter_map(of_section);
    absent(sections).into_iter().chain(gaps).chain(of_field(sections)).collect()
}

/// Says which sections the document lacks.
fn absent(sections: &[Report]) -> Option<String> {
    let has = |command: &str| sections.iter().any(|section| section.command == command);
    let line = match ["audit", "examine", "trust"].map(has) {
        [false, ..] => {
            "This document rests on the predictions alone, so the images were not audited for wrong \
             labels, copies or shortcuts, and the model itself was not examined."
        }
        [_, true, _] => return None,
        [_, false, true] => "The model itself was not examined.",
        [_, false, false] => "The model itself was not examined, and no predictions were scored.",
    };
    Some(line.into())
}
