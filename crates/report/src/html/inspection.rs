//! The page of `inspect`: the readings, the contact sheet, the classes and the inventory.

use maud::{Markup, html};
use readings::Reading;
use words::{count, grouped, printable};

use super::{LONGEST_LIST, contents, figure, table};
use crate::inspection::{answered, other_answers, standing};
use crate::{DatasetSummary, Inspection, Report};

pub(super) fn draw(report: &Report, inspection: &Inspection, dataset: &DatasetSummary) -> Markup {
    html! {
        p { (printable(&dataset.contents())) }
        @for open in dataset.readings_by_urgency().into_iter().filter(|reading| !reading.settled) {
            (reading(open))
        }
        section.sheet { @for block in &inspection.sheet { (figure(block)) } }
        @if let Some((title, classes)) = inspection.class_table(dataset, LONGEST_LIST) {
            h2 { (title) }
            (table::draw(&classes))
        }
        @for sentence in inspection.further_contents(dataset, LONGEST_LIST) { p { (printable(&sentence)) } }
        h2 { "Files and records" }
        table { tbody { @for (number, role) in inspection.inventory(dataset) {
            tr { td { (grouped(number)) } td.text { (printable(&role)) } }
        } } }
        @if !inspection.unexplained.is_empty() {
            details.check {
                summary { "The unexplained files" }
                ul {
                    @for path in inspection.unexplained.iter().take(LONGEST_LIST) { li { code { (printable(path)) } } }
                    @if let Some(rest @ 1..) = inspection.unexplained.len().checked_sub(LONGEST_LIST) {
                        li { (count(rest, "more file")) ", which the JSON report lists." }
                    }
                }
            }
        }
        h2 { "What was read" }
        @for note in &report.notes { p { (printable(note)) } }
        (contents(dataset))
    }
}

fn reading(reading: &Reading) -> Markup {
    html! {
        article.finding.(if reading.is_doubt() { "warn" } else { "unclear" }) {
            span.badge { (standing(reading)) }
            div {
                p { (printable(&answered(reading))) }
                p.muted {
                    (printable(&other_answers(reading).unwrap_or_default()))
                    " To settle it: " code { (printable(&reading.flag)) }
                }
            }
        }
    }
}
