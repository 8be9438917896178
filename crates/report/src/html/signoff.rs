//! The sign-off document: one page to sign, and then each command's report.

use maud::{Markup, html};
use words::printable;

use crate::{Entry, Report, SignOff, Statement};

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
            dl {
                @for Entry { heading, lines } in &signoff.page {
                    dt { (heading) }
                    dd.ruling[*heading == Entry::VERDICT] { @for line in lines { p { (printable(line)) } } }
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
