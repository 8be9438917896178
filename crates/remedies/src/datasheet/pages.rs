//! The datasheet and the audit card, in Markdown.

use report::{Severity, Status};
use words::{count, grouped, list, markdown};

use super::questions::{SECTIONS, STEWARDSHIP};
use super::{Sheet, said};

/// Each page opens with this, after any front matter.
pub(super) const WARNING: &str =
    "<!-- secondpoll writes this page anew on each run. Edit answers.md. -->";
const UNANSWERED: &str = "*Unanswered.*";
const FINDINGS_ON_THE_CARD: usize = 6;
const CLASSES_LISTED: usize = 30;

impl Sheet<'_> {
    pub(super) fn answer(&self, key: &str) -> String {
        let stated = self.answers.get(key).or(self.licence().filter(|_| key == "licence"));
        stated.map_or(UNANSWERED.into(), |answer| {
            answer.lines().map(markdown).collect::<Vec<_>>().join("\n")
        })
    }

    /// The title, and any notice that must be seen first.
    pub(super) fn opening(&self, title: &str) -> String {
        let notice = self.withdrawal().map_or(String::new(), |notice| {
            format!("\n> **This dataset is withdrawn.** {}\n", markdown(notice))
        });
        format!("{WARNING}\n# {title}{}\n{notice}", markdown(self.name()))
    }

    pub(super) fn contents(&self) -> String {
        let summary = &self.report.datasets[0];
        let counted = |all: &std::collections::BTreeMap<String, usize>| {
            markdown(&list(
                all.iter().map(|(name, &n)| format!("{name} ({})", grouped(n))),
                CLASSES_LISTED,
            ))
        };
        let lines = [
            Some(format!("{}, in the format `{}`", count(summary.images, "image"), summary.format)),
            (summary.boxes > 0).then(|| count(summary.boxes, "box")),
            (!summary.classes.is_empty()).then(|| {
                format!("{}: {}", count(summary.classes.len(), "class"), counted(&summary.classes))
            }),
            (!summary.splits.is_empty()).then(|| format!("Splits: {}", counted(&summary.splits))),
            (!summary.attributes.is_empty()).then(|| {
                format!("Attributes: {}", markdown(&list(&summary.attributes, CLASSES_LISTED)))
            }),
            (!summary.skipped.is_empty())
                .then(|| format!("{} could not be read", count(summary.skipped.len(), "file"))),
        ];
        lines.into_iter().flatten().map(|line| format!("- {line}\n")).collect()
    }

    pub(super) fn measured(&self, checks: &[&str]) -> String {
        let line = |check: &report::CheckReport| match check.status {
            Status::Skipped => {
                format!("- **{}** Not measured: it {}\n", check.question, markdown(&check.summary))
            }
            _ => format!("- **{}** {}\n", check.question, markdown(&said(check))),
        };
        checks.iter().filter_map(|name| self.check(name)).map(line).collect()
    }

    fn identity(&self) -> String {
        format!(
            "Measured by secondpoll {}. Content fingerprint: `{}`.",
            self.report.version,
            self.record.fingerprint()
        )
    }

    pub(super) fn datasheet(&self) -> String {
        let asked = |questions: &[(&str, &str)]| {
            questions
                .iter()
                .map(|(key, question)| {
                    let question = question.split_inclusive('?').next().unwrap_or(question);
                    format!("\n**{question}**\n\n{}\n", self.answer(key))
                })
                .collect::<String>()
        };
        let mut page = self.opening("Datasheet: ")
            + "\nLists were measured from the data. Answers are its makers' own.\n";
        for (heading, checks, questions) in SECTIONS {
            let measured = if heading == "Composition" { self.contents() } else { String::new() }
                + &self.measured(checks);
            page += &format!(
                "\n## {heading}\n{}{measured}{}",
                if measured.is_empty() { "" } else { "\n" },
                asked(questions)
            );
        }
        page += "\n## Bias inventory\n\nMeasured does not mean absent. What images cannot tell, a \
                 second dataset may: see `secondpoll compare`.\n\n";
        page += "| Source of bias | Meaning | Mark | Evidence |\n| --- | --- | --- | --- |\n";
        page.extend(self.biases().iter().map(|bias| {
            format!(
                "| {} | {} | {} | {} |\n",
                bias.name.replace('-', " "),
                bias.meaning,
                bias.mark,
                markdown(&bias.evidence)
            )
        }));
        page + &format!("\n## Stewardship\n\n{}\n{}", self.identity(), asked(&STEWARDSHIP))
    }

    /// The worst, and how many more there are.
    pub(super) fn shortcomings(&self, most: usize) -> String {
        let (all, grade) =
            (
                self.findings(),
                |severity| if severity == Severity::Fail { "Fail" } else { "Warning" },
            );
        let lines = all.iter().take(most).map(|finding| {
            format!("- **{}.** {}\n", grade(finding.severity), markdown(&finding.summary))
        });
        let rest = (all.len() > most)
            .then(|| format!("- {} more are in the datasheet.\n", all.len() - most));
        lines
            .chain(rest)
            .chain(all.is_empty().then(|| "The checks that ran found none.\n".into()))
            .collect()
    }

    /// The checks without a finding, by why they have none.
    pub(super) fn other_checks(&self) -> String {
        let with = |status| {
            list(
                self.report
                    .checks
                    .iter()
                    .filter(|check| check.status == status)
                    .map(|check| check.name),
                usize::MAX,
            )
        };
        let checks = [
            ("No finding", Status::Ok),
            ("Too little evidence", Status::Inconclusive),
            ("Not checked", Status::Skipped),
        ];
        checks
            .into_iter()
            .filter(|&(_, status)| !with(status).is_empty())
            .map(|(words, status)| format!("- {words}: {}\n", with(status)))
            .collect()
    }

    pub(super) fn audit_card(&self) -> String {
        let checks = self.other_checks();
        let terms = [
            ("Version", "version"),
            ("Licence", "licence"),
            ("Trained models", "model-terms"),
            ("Consent", "consent"),
            ("Contact", "contact"),
        ];
        let terms: String = terms
            .map(|(name, key)| format!("- {name}: {}\n", self.answer(key).replace('\n', " ")))
            .concat();
        format!(
            "{}\n{}\n## Known shortcomings\n\n{}\n## Other checks\n\n{checks}\n## \
             Terms\n\n{terms}\n{}\n",
            self.opening("Audit card: "),
            self.contents(),
            self.shortcomings(FINDINGS_ON_THE_CARD),
            self.identity()
        )
    }
}
