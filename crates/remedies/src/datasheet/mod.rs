//! The documents of `datasheet`. What was not measured or answered is shown so, never invented.

mod answers;
mod croissant;
mod hub_card;
mod pages;
mod questions;
mod record;

use std::path::Path;

use checks::{CheckInfo, Outcome};
use corpus::{Corpus, Mode};
use report::{CheckReport, Finding, Report, Severity, Status};
use schemars::JsonSchema;
use serde::Serialize;
use words::{count, without_credentials};

pub use answers::Answers;
pub use record::Record;
use record::hash_of_text;

pub const INFO: CheckInfo = CheckInfo {
    name: "datasheet",
    question: "Is it documented?",
    manual: include_str!("../../../../docs/datasheet.md"),
    modes: &[Mode::Datasheet],
    values_schema: Values::json_schema,
};

pub const ANSWERS: &str = "answers.md";
pub const RECORD: &str = "fingerprint.json";
pub const DOCUMENTS: [&str; 4] = ["DATASHEET.md", "AUDIT_CARD.md", "README.md", "croissant.json"];

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Datasheet")]
struct Values {
    fingerprint: String,
    /// The keys of the questions without an answer.
    unanswered: Vec<String>,
    /// Empty with `--check`.
    biases: Vec<Bias>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "DatasheetBias")]
struct Bias {
    name: &'static str,
    /// `measured`, `declared` or `not assessable from images`.
    mark: &'static str,
    #[serde(skip)]
    meaning: &'static str,
    /// What was measured and declared, or what it would take.
    evidence: String,
}

pub struct Sheet<'a> {
    pub corpus: &'a Corpus,
    pub report: &'a Report,
    pub answers: &'a Answers,
    pub record: Record,
}

/// Whether one of a datasheet's files may be written without loss. Answers are only added to, and a
/// record that is not ours is refused when it is read.
pub fn is_own_document(file: &Path) -> bool {
    let text = |file: &Path| std::fs::read_to_string(file).unwrap_or_default();
    let name = &*file.file_name().unwrap_or_default().to_string_lossy();
    let record = serde_json::from_str::<Record>(&text(&file.with_file_name(RECORD)));
    match (name, record.ok().and_then(|mut record| record.documents.remove(name))) {
        (ANSWERS | RECORD, _) => true,
        (_, Some(written)) => hash_of_text(&text(file)) == written,
        ("croissant.json", None) => croissant::is_ours(&text(file)),
        (_, None) => text(file).lines().any(|line| line == pages::WARNING),
    }
}

/// Returns a check's findings, or else its answer.
fn said(check: &CheckReport) -> String {
    if check.findings.is_empty() {
        check.summary.clone()
    } else {
        check.findings.iter().map(|finding| &*finding.summary).collect::<Vec<_>>().join(" ")
    }
}

impl Sheet<'_> {
    /// By their names, in the order in which they are to be written.
    pub fn files(&self) -> Vec<(&'static str, String)> {
        let documents = [
            self.datasheet(),
            self.audit_card(),
            self.hub_card(),
            format!("{:#}\n", self.croissant()),
        ]
        .map(|text| without_credentials(&text).into_owned());
        let hashes = documents.iter().map(|text| hash_of_text(text));
        let mut record = self.record.clone();
        record.documents.extend(DOCUMENTS.map(String::from).into_iter().zip(hashes));
        let record = format!("{:#}\n", serde_json::json!(record));
        [(RECORD, record), (ANSWERS, self.answers.completed())]
            .into_iter()
            .chain(DOCUMENTS.into_iter().zip(documents))
            .collect()
    }

    fn check(&self, name: &str) -> Option<&CheckReport> {
        self.report.checks.iter().find(|check| check.name == name)
    }

    fn name(&self) -> &str {
        &self.corpus.datasets[0].name
    }

    fn licence(&self) -> Option<&str> {
        self.corpus.metadata.lineage.licence.as_ref().map(|licence| &*licence.name)
    }

    /// The makers' notice, if it says that the dataset is withdrawn.
    fn withdrawal(&self) -> Option<&str> {
        self.answers.get("withdrawal").filter(|answer| {
            let words = world::words(answer.split(['.', ',', ':']).next().unwrap_or(answer));
            let has = |all: &[&str]| words.iter().any(|word| all.contains(&&**word));
            has(&["yes", "since", "withdrawn"]) && !has(&["no", "not", "never", "if", "t", "can"])
        })
    }

    /// The worst first.
    fn findings(&self) -> Vec<&Finding> {
        let mut all: Vec<&Finding> =
            self.report.checks.iter().flat_map(|check| &check.findings).collect();
        all.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
        all
    }

    fn biases(&self) -> Vec<Bias> {
        let bias = |&(name, meaning, checks): &(&'static str, &'static str, &[&str])| {
            let searched = self.check("sources").filter(|check| {
                name == "language"
                    && check
                        .values
                        .get("search_scripts")
                        .is_some_and(|scripts| *scripts != serde_json::json!({}))
            });
            let (ran, open): (Vec<_>, Vec<_>) =
                checks.iter().filter_map(|name| self.check(name)).chain(searched).partition(
                    |check| ![Status::Skipped, Status::Inconclusive].contains(&check.status),
                );
            let declared = self
                .answers
                .get(&format!("bias-{name}"))
                .filter(|answer| !data::is_unknown(answer.trim_end_matches('.')))
                .map(|answer| format!("Its makers say: {answer}"));
            let mark = match () {
                _ if !ran.is_empty() => "measured",
                _ if declared.is_some() => "declared",
                _ => "not assessable from images",
            };
            let lacking = open
                .first()
                .filter(|_| ran.is_empty())
                .map(|check| format!("{}: {}", check.name, check.summary));
            let evidence = ran
                .into_iter()
                .map(said)
                .chain(declared)
                .chain(lacking)
                .collect::<Vec<_>>()
                .join(" ");
            Bias { name, mark, meaning, evidence }
        };
        questions::BIASES.iter().map(bias).collect()
    }

    fn values(&self, biases: Vec<Bias>) -> Values {
        let unanswered = questions::all()
            .map(|(key, _)| key)
            .filter(|key| !key.starts_with("bias-") && self.answers.get(key).is_none())
            .collect();
        Values { fingerprint: self.record.fingerprint(), unanswered, biases }
    }

    pub fn written(&self, folder: &Path) -> CheckReport {
        let values = self.values(self.biases());
        let measured = values.biases.iter().filter(|bias| bias.mark == "measured").count();
        let summary = format!(
            "Wrote {} to {}. Measured {measured} of {} sources of bias. Still open in {ANSWERS}: \
             {}.",
            words::list(DOCUMENTS, 4),
            folder.display(),
            values.biases.len(),
            count(values.unanswered.len(), "question")
        );
        INFO.report(Outcome::new(summary, values, Vec::new()))
    }

    pub fn checked(&self, earlier: &Record) -> CheckReport {
        let finding = self.record.change_since(earlier).map(|part| {
            let summary = format!(
                "The data has moved on from its datasheet: its {part} differ. It had {}, and has \
                 {}.",
                count(earlier.images, "image"),
                words::grouped(self.record.images)
            );
            Finding {
                severity: Severity::Fail,
                ..Finding::warning(
                    "stale",
                    summary,
                    "Run it again without --check, and raise the version. If nothing changed, \
                     give the same --metadata and --map as then.",
                )
            }
        });
        let summary = format!(
            "The datasheet {} the data.",
            if finding.is_some() { "does not match" } else { "matches" }
        );
        INFO.report(Outcome::new(summary, self.values(Vec::new()), Vec::new()).with(finding))
    }
}
