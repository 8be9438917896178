//! The sign-off document: one page to sign, and then each command's report.

use maud::{Markup, html};
use words::printable;

use crate::{Entry, Report, RequirementRow, Ruling, SignOff, Statement};

pub(super) fn draw(report: &Report, signoff: &SignOff) -> Markup {
    let sections = || signoff.sections.iter().rev();
    html! {
        section.signed.(report.checks[0].status.word()) {
            p.brand { "secondpoll sign-off" }
            h1 { (printable(&signoff.title)) " " span.badge { (signoff.verdict.word()) } }
            p.caption { (Statement::CAPTION) }
            dl.stated {
                @for (heading, text) in signoff.document.parts() {
                    dt { (heading) }
                    dd.unstated[text.is_none()] { (printable(text.unwrap_or(Statement::NOT_STATED))) }
                }
            }
            h2 { "Verdict" }
            p.ruling { (printable(&signoff.ruling.headline)) }
            @for reason in &signoff.ruling.reasons { p { (printable(reason)) } }
            h2 { "Claim" }
            (requirements(&signoff.ruling.requirements))
            dl {
                @for Entry { heading, lines } in &signoff.page {
                    dt { (heading) }
                    dd { @for line in lines { p { (printable(line)) } } }
                }
                dt { "Record" }
                dd.record {
                    p { (signoff.date) " · secondpoll " (report.version) }
                    @for (name, hash) in signoff.record() { p { "SHA-256 " code { (hash) } " " (printable(&name)) } }
                }
            }
            @for signer in signoff.document.lines_to_sign() {
                div.signature {
                    b { (printable(signer)) }
                    @for field in Statement::SIGNATURE { span { (field) } }
                }
            }
            nav.evidence { "The evidence: " @for section in sections() { a href={ "#" (section.command) } { (SignOff::heading(&section.command)) } " " } }
        }
        @for section in sections() {
            section.part id=(section.command) {
                h1 { (SignOff::heading(&section.command)) }
                p.muted { "secondpoll " (section.command) ". " (section.reading()) (section.settings_in_words()) }
                (section.contents())
            }
        }
        footer.muted { "The project's settings" (report.settings_in_words()) }
    }
}

fn requirements(rows: &[RequirementRow]) -> Markup {
    html! {
        @if rows.is_empty() { p { (Ruling::NO_CLAIM) } } @else {
            table.claim {
                thead { tr { @for heading in RequirementRow::HEADER { th { (heading) } } } }
                @for row in rows {
                    tr.(row.status.word()) {
                        td { (printable(&row.required)) }
                        td { @for line in &row.measured { p { (printable(line)) } } }
                        td {
                            p.ruling { (row.finding) }
                            @for line in &row.exceptions { p { (printable(line)) } }
                        }
                    }
                }
            }
        }
    }
}
