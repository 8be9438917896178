//! A sign-off for a CI job: its first page as Markdown, and its checks as JUnit XML.

use maud::{Markup, PreEscaped, html};
use words::{markdown, printable};

use crate::{CheckReport, Entry, Report, RequirementRow, Ruling, SignOff, Statement, Status};

impl Report {
    pub fn to_markdown(&self) -> String {
        let Some(signoff) = &self.signoff else { return String::new() };
        let mut text =
            format!("# Sign-off of {}: {}\n", markdown(&signoff.title), signoff.verdict.word());
        text += &format!("\n| | {} |\n| --- | --- |\n", Statement::CAPTION);
        for (heading, stated) in signoff.document.parts() {
            text +=
                &format!("| {heading} | {} |\n", markdown(stated.unwrap_or(Statement::NOT_STATED)));
        }
        text += "\n**Verdict**\n\n";
        text.extend(signoff.ruling.lines().map(|line| format!("- {}\n", markdown(line))));
        text += &format!("\n**Claim**\n\n{}", requirements(&signoff.ruling.requirements));
        for Entry { heading, lines } in &signoff.page {
            text += &format!("\n**{heading}**\n\n");
            text.extend(lines.iter().map(|line| format!("- {}\n", markdown(line))));
        }
        text += &format!("\n| {} |\n| --- | --- | --- | --- |\n", Statement::SIGNATURE.join(" | "));
        text.extend(
            signoff
                .document
                .lines_to_sign()
                .map(|signer| format!("| {} | | | |\n", markdown(signer))),
        );
        text += &format!(
            "\n{}, secondpoll {}\n\n| Input | SHA-256 |\n| --- | --- |\n",
            signoff.date, self.version
        );
        text.extend(
            signoff.record().map(|(name, hash)| format!("| {} | `{hash}` |\n", markdown(&name))),
        );
        text
    }

    /// A failure fails its test, and so does an inconclusive verdict. A warning passes, with its text.
    pub fn to_junit(&self) -> String {
        let sections = self.signoff.iter().flat_map(|signoff| &signoff.sections);
        let suites = [self].into_iter().chain(sections).map(|report| {
            let is_repeat = |check: &&CheckReport| report.is_section && check.name == Self::VERDICT;
            (report, Vec::from_iter(report.checks.iter().filter(|check| !is_repeat(check))))
        });
        let is_open =
            |check: &CheckReport| matches!(check.status, Status::Inconclusive | Status::Skipped);
        let fails = |check: &CheckReport| {
            check.status == Status::Fail || is_open(check) && check.name == Self::VERDICT
        };
        let readings = self.signoff.as_ref().map_or(&[][..], |signoff| &signoff.readings);
        let xml = html! {
            (PreEscaped("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"))
            testsuites name="secondpoll" {
                @for (report, checks) in suites {
                    @let command = &report.command;
                    @let failures = checks.iter().filter(|check| fails(check)).count();
                    @let skipped = checks.iter().filter(|check| is_open(check) && !fails(check)).count();
                    testsuite name=(command) tests=(checks.len()) failures=(failures) skipped=(skipped) {
                        @if let Some(signoff) = &report.signoff { (properties(signoff)) }
                        @for check in checks {
                            testcase classname=(command) name=(check.name) {
                                @if fails(check) { failure message=(printable(&check.summary)) {} }
                                @else if is_open(check) { skipped message=(printable(&check.summary)) {} }
                                system-out {
                                    (printable(&check.summary)) "\n"
                                    @for reading in readings.iter().filter(|_| check.name == Self::VERDICT) { (printable(&reading.in_words())) "\n" }
                                    @for finding in &check.findings { (printable(&finding.id)) ": " (printable(&finding.summary)) "\n" }
                                }
                            }
                        }
                    }
                }
            }
        };
        xml.into_string() + "\n"
    }
}

fn requirements(rows: &[RequirementRow]) -> String {
    let line = |row: &RequirementRow| {
        let [required, measured, exceptions] =
            [&row.required, &row.measured.join(" "), &row.exceptions.join(" ")]
                .map(|text| markdown(text));
        format!("| {required} | {measured} | **{}** {exceptions} |\n", row.finding)
    };
    match rows {
        [] => format!("{}\n", Ruling::NO_CLAIM),
        _ => {
            format!("| {} |\n| --- | --- | --- |\n", RequirementRow::HEADER.join(" | "))
                + &String::from_iter(rows.iter().map(line))
        }
    }
}

/// Gives what the author states as the properties of a test suite, and then each requirement.
fn properties(SignOff { title, document, ruling, .. }: &SignOff) -> Markup {
    let signers =
        document.lines_to_sign().map(|name| ("Signer", Some(name).filter(|name| !name.is_empty())));
    let stated = [("Title", Some(&**title))].into_iter().chain(document.parts()).chain(signers);
    html! {
        properties {
            @for (name, text) in stated {
                property name=(name) value=(printable(text.unwrap_or(Statement::NOT_STATED))) {}
            }
            @for row in &ruling.requirements { property name="Requirement" value=(printable(&row.in_words())) {} }
        }
    }
}
