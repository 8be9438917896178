//! One self-contained page, readable without scripts. `maud` escapes every piece of text put into it.

mod curves;
mod gallery;
mod inspection;
mod labelling;
mod map;
mod marks;
mod plot;
mod priorities;
mod review;
mod signoff;
mod table;

use base64::prelude::{BASE64_STANDARD, Engine};
use maud::{DOCTYPE, Markup, PreEscaped, html};
use sha2::{Digest, Sha256};
use words::{count, grouped, list, printable};

pub use labelling::{LabellingPage, Shown, ToLabel};

use crate::inspection::{answered, standing};
use crate::{Block, CheckReport, DatasetSummary, Figure, Report, Status};

const POLICY: &str = "default-src 'none'; img-src data:; style-src 'unsafe-inline'";
const LONGEST_LIST: usize = 200;

impl Report {
    pub fn to_html(&self) -> String {
        let names = list(self.datasets.iter().map(|dataset| printable(&dataset.name)), 6);
        let title = match &self.signoff {
            Some(signoff) => printable(&signoff.title).into(),
            None if names.is_empty() && self.command == "plan" => "How much to test".into(),
            None => names,
        };
        let body = match &self.signoff {
            Some(signoff) => signoff::draw(self, signoff),
            None => html! {
                header {
                    p.brand { "secondpoll " (self.command) }
                    h1 { (title) }
                    p.muted { (self.reading()) }
                }
                main { (self.contents()) }
                footer.muted { "secondpoll " (self.version) (self.settings_in_words()) }
            },
        };
        page(&format!("{}: {title}", self.command), &review::policy(self), body)
    }

    fn settings_in_words(&self) -> Markup {
        html! {
            @for (name, value) in &self.settings {
                " · " (printable(name)) " " (printable(&value.as_str().map_or(value.to_string(), String::from)))
            }
        }
    }

    /// The id of one of its parts, which is unique among sections.
    fn anchor(&self, part: &str) -> String {
        if self.is_section { format!("{}-{part}", self.command) } else { part.into() }
    }

    fn contents(&self) -> Markup {
        if let Some((inspected, dataset)) = self.inspection.as_ref().zip(self.datasets.first()) {
            return inspection::draw(self, inspected, dataset);
        }
        let not_checked = self.not_checked();
        html! {
            @match &self.priorities {
                Some(all) => (priorities::draw(self, all)),
                None => (self.findings()),
            }
            h2 { "Every check" }
            @for check in self.ran() { (self.evidence(check)) }
            @if !not_checked.is_empty() {
                details.check open[!self.is_long()] {
                    summary { "Not checked" }
                    ul { @for check in &not_checked { li { code { (check.name) } " " (printable(&check.summary)) } } }
                }
            }
            details.check id=(self.anchor("data")) open[!self.is_long()] {
                summary { "What was read" }
                @for note in &self.notes { p { (printable(note)) } }
                @for dataset in &self.datasets { (contents(dataset)) }
            }
        }
    }

    /// The id lies within the fold, so that a link to it opens that.
    fn evidence(&self, check: &CheckReport) -> Markup {
        let is_open =
            !self.is_long() || (self.priorities.is_none() && check.status > Status::Inconclusive);
        html! {
            details.check open[is_open] {
                summary { (badge(check.status)) " " (check.question) " " code { (check.name) } }
                section id=(self.anchor(check.name)) {
                    @if check.findings.iter().all(|finding| finding.summary != check.summary) {
                        p.lead { (printable(&check.summary)) }
                    }
                    @for finding in check.findings.iter().filter(|finding| self.priorities.is_some() || finding.summary == check.summary) {
                        p { (with_bold_lead(&finding.summary)) " " span.muted { (printable(&finding.action)) } }
                    }
                    @for block in &check.blocks { (figure(block)) }
                }
            }
        }
    }

    fn findings(&self) -> Markup {
        html! {
            section.findings id=(self.anchor("findings")) {
                h2 { "Findings" }
                @for headline in self.headlines().iter().filter(|headline| headline.is_news() || !self.is_long() || self.checks.len() == 1) {
                    article.finding.(headline.status.word()) {
                        (badge(headline.status))
                        div {
                            p { (with_bold_lead(headline.summary)) }
                            p.muted {
                                @if headline.known { "Known from the baseline. " }
                                @if let Some(action) = headline.action {
                                    strong { "What to do: " } (printable(action)) " "
                                }
                                a.evidence href={ "#" (self.anchor(headline.check)) } { "See the evidence" }
                            }
                        }
                        @let check = self.checks.iter().filter(|check| check.name == headline.check);
                        (gallery::strip(check.flat_map(CheckReport::tiles).take(priorities::PICTURES)))
                    }
                }
            }
        }
    }
}

/// `scripts` is the clause of the policy that lets the page's own script run.
fn page(title: &str, scripts: &str, body: Markup) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content={ (POLICY) (scripts) };
                title { "secondpoll " (title) }
                style { (PreEscaped(include_str!("style.css"))) }
            }
            body { (body) }
        }
    };
    page.into_string()
}

fn allowing(script: &str) -> String {
    format!("; script-src 'sha256-{}'", BASE64_STANDARD.encode(Sha256::digest(script)))
}

/// Pages on one disk share the browser's storage, so each keeps its work under a hash of what it shows.
fn work_key<'a>(shown: impl IntoIterator<Item = &'a [u8]>) -> String {
    BASE64_STANDARD.encode(shown.into_iter().fold(Sha256::new(), Sha256::chain_update).finalize())
}

/// A summary opens with its verdict, which is all that a reader who skims needs.
fn with_bold_lead(summary: &str) -> Markup {
    let end =
        [". ", ": "].iter().filter_map(|stop| summary.find(stop)).min().map_or(0, |at| at + 1);
    let (lead, rest) = summary.split_at(end);
    html! { strong { (printable(lead)) } (printable(rest)) }
}

fn badge(status: Status) -> Markup {
    html! { span.badge.(status.word()) { (status.word()) } }
}

fn figure(block: &Block) -> Markup {
    html! {
        figure {
            figcaption {
                h3 { (printable(&block.title)) }
                p.muted { (printable(&block.caption)) }
            }
            @match &block.figure {
                Figure::Table(table) => (table::draw(table)),
                Figure::Curves(curves) => (curves::draw(curves)),
                Figure::Plot(plot) => (plot::draw(plot)),
                Figure::Map(areas) => (map::draw(areas)),
                Figure::Gallery(gallery) => (gallery::draw(gallery)),
            }
        }
    }
}

fn contents(dataset: &DatasetSummary) -> Markup {
    let classes =
        dataset.classes.iter().map(|(class, &images)| format!("{class} ({})", grouped(images)));
    html! {
        h3 { (printable(&dataset.name)) }
        p { (printable(&dataset.contents())) }
        p.muted { (printable(&list(classes, LONGEST_LIST))) }
        ul {
            @for reading in dataset.readings_by_urgency() {
                li { (printable(&answered(reading))) " This is " (standing(reading)) ": " code { (printable(&reading.flag)) } }
            }
            @for note in dataset.notes.iter().chain(&dataset.left_out) { li { (printable(note)) } }
            @for file in dataset.skipped.iter().take(LONGEST_LIST) {
                li { "Skipped " code { (printable(&file.path)) } ": " (printable(&file.reason)) }
            }
            @if let Some(rest @ 1..) = dataset.skipped.len().checked_sub(LONGEST_LIST) {
                li { "Skipped " (count(rest, "more file")) ", which the JSON report lists." }
            }
        }
    }
}
