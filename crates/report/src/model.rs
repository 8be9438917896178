//! The report. Its serialised form is the JSON contract.

use std::any::Any;
use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::{Map, Value};
use stats::Estimate;

use crate::{Block, Figure, Status, Tile};

#[derive(Debug, Serialize, JsonSchema)]
#[schemars(title = "secondpoll report")]
pub struct Report {
    /// The version of this format. Keys are added within a version, never renamed or removed.
    pub schema: u32,
    pub command: String,
    /// The release of secondpoll that wrote this.
    pub version: String,
    /// The options that the numbers depend on.
    pub settings: Map<String, Value>,
    pub datasets: Vec<DatasetSummary>,
    /// What holds for the run as a whole.
    pub notes: Vec<String>,
    /// Of `audit`, `compare` and `signoff`: every finding under its cause. Each kind has the most costly first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub priorities: Option<Vec<Priority>>,
    /// The score, and the model, that their costs are of.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost_basis: Option<String>,
    #[serde(serialize_with = "by_name")]
    #[schemars(with = "BTreeMap<String, CheckReport>")]
    pub checks: Vec<CheckReport>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scan: Option<ScanSummary>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub baseline: Option<Baseline>,
    /// Of `inspect`: what it shows of its dataset beyond `datasets`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inspection: Option<Inspection>,
    #[serde(flatten)]
    pub signoff: Option<SignOff>,
    #[serde(skip)]
    pub ruling: Option<crate::Ruling>,
    /// The paths that its texts may quote, where a document has to withhold them.
    #[serde(skip)]
    pub image_paths: Vec<String>,
    /// It shares a page with other reports.
    #[serde(skip)]
    pub is_section: bool,
    /// What `--html` writes in place of the report.
    #[serde(skip)]
    pub own_page: Option<String>,
    /// A command worth running next.
    #[serde(skip)]
    pub next: Option<String>,
    /// One line on how to get more evidence than this run had.
    #[serde(skip)]
    pub offer: Option<String>,
    /// The screen leaves nothing out.
    #[serde(skip)]
    pub is_verbose: bool,
}

/// What `signoff` adds to a report.
#[derive(Debug, Serialize, JsonSchema)]
pub struct SignOff {
    /// The version of what `--verify` reads. A document without it is of version 1.
    pub document_version: u32,
    /// `demonstrated`, `conditional`, `failed` or `inconclusive`.
    #[schemars(with = "String")]
    pub verdict: crate::Category,
    pub date: String,
    pub document: crate::Statement,
    /// The SHA-256 of `data`, `predictions`, `model`, `field` and each further input.
    pub hashes: BTreeMap<String, String>,
    /// The SHA-256 of the document's own files. That of `signoff.json` is taken with zeros in its place.
    pub files: BTreeMap<String, String>,
    /// What the sections left out, as the signed page says it.
    pub not_checked: Vec<String>,
    /// The readings of all sections, on which the verdict rests.
    pub readings: Vec<readings::Reading>,
    /// Each command's usual report.
    #[serde(serialize_with = "by_command")]
    #[schemars(with = "BTreeMap<String, Report>")]
    pub sections: Vec<Report>,
    /// For each input, the further files that it led the run to open.
    pub opened: BTreeMap<String, OpenedFiles>,
    #[serde(skip)]
    pub title: String,
    #[serde(skip)]
    pub ruling: crate::Ruling,
    /// The rest of the page that is signed.
    #[serde(skip)]
    pub page: Vec<Entry>,
    /// Those of the sections.
    #[serde(skip)]
    pub exit_statuses: Vec<u8>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct OpenedFiles {
    pub count: usize,
    /// The SHA-256 of their contents and their paths from the project's folder.
    pub hash: String,
    /// Digests by which `--verify` finds the files again. They do not give their paths away.
    pub keys: BTreeSet<String>,
}

impl SignOff {
    pub const VERSION: u32 = 2;

    /// What the section of this command is about.
    pub fn heading(command: &str) -> &'static str {
        match command {
            "audit" => "The data",
            "examine" => "The model",
            _ => "The score",
        }
    }

    /// Each hash that the signed page shows, after what it is the hash of.
    pub(crate) fn record(&self) -> impl Iterator<Item = (String, &String)> {
        self.hashes.iter().flat_map(|(name, hash)| {
            let opened = self.opened.get(name).filter(|opened| opened.count > 0);
            let further = opened.map(|opened| {
                (format!("{} behind {name}", words::count(opened.count, "file")), &opened.hash)
            });
            [(name.clone(), hash)].into_iter().chain(further)
        })
    }
}

#[derive(Debug)]
pub struct Entry {
    pub heading: &'static str,
    pub lines: Vec<String>,
}

impl Entry {
    pub const NOT_CHECKED: &str = "Not checked";
    pub const READINGS: &str = "Readings";
}

#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct DatasetSummary {
    pub name: String,
    pub format: String,
    /// The images that were read.
    pub images: usize,
    /// What stands for an image where a table was read, such as "test prediction".
    #[serde(skip)]
    pub unit: Option<&'static str>,
    pub boxes: usize,
    /// The images that have a mask, as a file or as polygons.
    pub masks: usize,
    /// Images per class, or boxes where there are boxes.
    pub classes: BTreeMap<String, usize>,
    pub splits: BTreeMap<String, usize>,
    pub attributes: Vec<String>,
    pub notes: Vec<String>,
    pub skipped: Vec<SkippedFile>,
    /// Counts what else a score leaves out, such as detections or the records of an export.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub left_out: Option<String>,
    /// How many files of its source have each role. Those that nothing explains are `unexplained`.
    pub inventory: BTreeMap<String, usize>,
    /// Where its files could be read in more than one way.
    pub readings: Vec<readings::Reading>,
}

/// Counts by the name of the split. Images without a split are under the empty name.
pub type BySplit = BTreeMap<String, usize>;

#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct Inspection {
    /// Each class's images, or its boxes where the dataset has boxes, by split.
    pub classes: BTreeMap<String, BySplit>,
    /// The images that have no label and no object, by split.
    pub unlabelled: BySplit,
    /// For each class of the masks, the images in which it appears.
    pub mask_classes: BTreeMap<String, usize>,
    /// The files that nothing explains.
    pub unexplained: Vec<String>,
    /// The records of an export that gave no image, label or object.
    pub left_out: Vec<LeftOutRecords>,
    /// The galleries of the contact sheet.
    #[serde(skip)]
    pub sheet: Vec<Block>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct LeftOutRecords {
    pub records: String,
    pub count: usize,
    /// A stated rule passes over them.
    pub explained: bool,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct SkippedFile {
    pub path: String,
    pub reason: String,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Priority {
    /// The cause, in the data's own terms.
    pub title: String,
    pub kind: PriorityKind,
    /// The ids of the findings that it causes.
    pub findings: Vec<String>,
    /// What it moves the held-out score by, where that can be measured. 0.05 is five points.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost: Option<Estimate>,
    /// What `cost` is measured in: `accuracy`, `map`, `mask_map`, `miou` or `average_precision`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub metric: Option<&'static str>,
    /// The cost is a probe's, although other costs are those of the user's model.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub probe_stands_in: bool,
    /// A class and a cue do not overlap, so no score on this data can tell them apart.
    pub confounded: bool,
    /// A shortcut is among its causes, and may cost any amount while it has no price.
    #[serde(skip)]
    pub is_shortcut: bool,
    /// It is a difference in how images look, which `--describe` has not named.
    #[serde(skip)]
    pub lacks_name: bool,
    pub action: String,
    /// A command that does the action.
    #[serde(skip)]
    pub command: Option<String>,
    /// The first of the images behind it, for a page.
    #[serde(skip)]
    pub tiles: Vec<Tile>,
    /// How many there are in all, if they can be reviewed.
    #[serde(skip)]
    pub images: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum PriorityKind {
    /// It costs points, or keeps the score from meaning what it should.
    Major,
    /// A harm that is not about the score: consent, a licence, a missing group.
    Harm,
    Minor,
}

/// How much work the cache saved. This alone differs between equal runs.
#[derive(Clone, Copy, Debug, Default, Serialize, JsonSchema)]
pub struct ScanSummary {
    pub decoded: usize,
    pub cached: usize,
}

/// The ids of this run's findings, by whether the report given as `--baseline` had them.
#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct Baseline {
    pub new: Vec<String>,
    pub known: Vec<String>,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Warn,
    Fail,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct CheckReport {
    #[serde(skip)]
    pub name: &'static str,
    /// The question that the check answers, in plain words.
    #[serde(skip)]
    pub question: &'static str,
    pub status: Status,
    /// The answer. A skipped check says here what it needs.
    pub summary: String,
    pub coverage: Coverage,
    /// Something went wrong inside it, so a gate cannot pass.
    #[serde(skip)]
    pub has_error: bool,
    /// It uses labels or splits that are in doubt, so its findings may come from a wrong reading.
    #[serde(skip)]
    pub rests_on_doubt: bool,
    /// Rates are fractions. A value that cannot be given is left out.
    pub values: Map<String, Value>,
    pub findings: Vec<Finding>,
    /// Images worth a look, each with the reason, whether or not they make a finding.
    #[serde(skip)]
    pub hints: Vec<(String, String)>,
    #[serde(skip)]
    pub blocks: Vec<Block>,
    /// What a command may act on, in a type of the check's own.
    #[serde(skip)]
    pub handover: Option<Box<dyn Any + Send + Sync>>,
}

/// The images or rows that a check wanted, and those that it could use. A stated sample is all that
/// is wanted. A check that could not use them all is never `ok`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, JsonSchema)]
pub struct Coverage {
    pub wanted: usize,
    pub used: usize,
}

impl CheckReport {
    /// Returns what the check handed over, if that has this type.
    pub fn handed<T: Any>(&self) -> Option<&T> {
        self.handover.as_ref()?.downcast_ref()
    }

    pub fn footing(&self, finding: &Finding) -> Footing {
        match finding.id.starts_with(Report::IN_DOUBT) {
            true => Footing::Doubt,
            false if self.rests_on_doubt => Footing::RestsOnDoubt,
            false => Footing::Firm,
        }
    }

    /// Returns the tiles of its galleries, from each row in turn.
    pub fn tiles(&self) -> impl Iterator<Item = &Tile> {
        let rows = self.blocks.iter().filter_map(|block| match &block.figure {
            Figure::Gallery(gallery) => Some(&gallery.rows),
            _ => None,
        });
        rows.flat_map(|rows| {
            let longest = rows.iter().map(|row| row.1.len()).max().unwrap_or(0);
            (0..longest).flat_map(move |place| rows.iter().filter_map(move |row| row.1.get(place)))
        })
    }
}

impl Coverage {
    pub fn whole(used: usize) -> Self {
        Self { wanted: used, used }
    }

    pub fn missing(self) -> usize {
        self.wanted.saturating_sub(self.used)
    }
}

impl Finding {
    /// `id` names the subject within its check, and holds no number that could change.
    pub fn warning(id: impl Into<String>, summary: String, action: impl Into<String>) -> Self {
        Self {
            id: id.into(),
            severity: Severity::Warn,
            summary,
            action: action.into(),
            paths: Vec::new(),
            per_image: false,
        }
    }
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Finding {
    /// Stays the same when images are added or the wording changes.
    pub id: String,
    pub severity: Severity,
    pub summary: String,
    pub action: String,
    /// The images concerned, relative to their dataset's root.
    pub paths: Vec<String>,
    /// Each of its images is a fault of its own, so one more of them is news.
    #[serde(skip)]
    pub per_image: bool,
}

impl From<Severity> for Status {
    fn from(severity: Severity) -> Self {
        match severity {
            Severity::Warn => Self::Warn,
            Severity::Fail => Self::Fail,
        }
    }
}

/// One line of the list that opens a report.
pub(crate) struct Headline<'a> {
    pub(crate) status: Status,
    pub(crate) check: &'a str,
    pub(crate) summary: &'a str,
    pub(crate) action: Option<&'a str>,
    /// The baseline has it already.
    pub(crate) known: bool,
    pub(crate) footing: Footing,
}

/// How a finding stands to the doubts of its run, in the order in which findings are listed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Footing {
    /// It is the finding that labels or splits are in doubt.
    Doubt,
    Firm,
    RestsOnDoubt,
}

impl Headline<'_> {
    /// It is a finding, a verdict, or the figure that was asked for.
    pub(crate) fn is_news(&self) -> bool {
        self.action.is_some()
            || self.status > Status::Inconclusive
            || [Report::VERDICT, "accuracy"].contains(&self.check)
            || Report::ANSWERS.contains(&self.check)
    }
}

impl Report {
    pub const SCHEMA: u32 = 1;
    /// The check that rules on a target, and so comes first.
    pub const VERDICT: &str = "verdict";
    /// The check of `signoff --verify`.
    pub const SIGN_OFF: &str = "signoff";
    /// The check of what was read, which answers no question about the data.
    pub const CONCEPTS: &str = "concepts";
    pub const FILES: &str = "files";
    /// The id of its finding that labels or splits are in doubt begins with this.
    const IN_DOUBT: &str = "files/in-doubt";
    /// These checks give the figure that was asked for, so they follow the findings whatever their status.
    const ANSWERS: [&str; 4] = ["score", "field", "threshold", "datasheet"];

    pub fn new(command: &str, checks: Vec<CheckReport>) -> Self {
        Self {
            schema: Self::SCHEMA,
            command: command.into(),
            version: env!("CARGO_PKG_VERSION").into(),
            settings: Map::new(),
            datasets: Vec::new(),
            notes: Vec::new(),
            checks,
            scan: None,
            baseline: None,
            inspection: None,
            signoff: None,
            ruling: None,
            image_paths: Vec::new(),
            is_section: false,
            own_page: None,
            next: None,
            offer: None,
            priorities: None,
            cost_basis: None,
            is_verbose: false,
        }
    }

    pub fn into_section(self) -> Self {
        Self { is_section: true, ..self }
    }

    /// Every finding, worst first, and the answer of each check that ran and found nothing.
    pub(crate) fn headlines(&self) -> Vec<Headline<'_>> {
        let mut headlines = Vec::new();
        for report @ CheckReport { name: check, status, summary, findings, .. } in self.ran() {
            // What a remedy did is news, whatever it warns of.
            let is_answer = ["score", "accuracy"].contains(check)
                && findings.iter().all(|finding| !summary.contains(&finding.summary));
            if findings.is_empty()
                || is_answer
                || self.command.starts_with("fix")
                || self.command == "train"
            {
                headlines.push(Headline {
                    status: match findings.is_empty() {
                        true => *status,
                        false if report.rests_on_doubt => Status::Inconclusive,
                        false => Status::Ok,
                    },
                    check,
                    summary,
                    action: None,
                    known: false,
                    footing: if report.rests_on_doubt {
                        Footing::RestsOnDoubt
                    } else {
                        Footing::Firm
                    },
                });
            }
            for finding @ Finding { id, severity, summary, action, .. } in findings {
                headlines.push(Headline {
                    status: (*severity).into(),
                    check,
                    summary,
                    action: Some(action),
                    known: self.is_known(id),
                    footing: report.footing(finding),
                });
            }
        }
        headlines.sort_by_key(|headline| {
            let is_aside = headline.action.is_none() && !Self::ANSWERS.contains(&headline.check);
            (
                headline.check != Self::VERDICT,
                headline.footing != Footing::Doubt,
                headline.known,
                is_aside,
                headline.footing,
                std::cmp::Reverse(headline.status),
            )
        });
        headlines
    }

    /// These commands run many checks, so their screens and pages fold what matters less.
    pub(crate) fn is_long(&self) -> bool {
        ["audit", "compare", "trust", "examine"].contains(&&*self.command)
    }

    pub fn is_known(&self, id: &String) -> bool {
        self.baseline.as_ref().is_some_and(|baseline| baseline.known.contains(id))
    }

    pub(crate) fn ran(&self) -> impl Iterator<Item = &CheckReport> {
        self.checks.iter().filter(|check| check.status != Status::Skipped)
    }

    pub(crate) fn not_checked(&self) -> Vec<&CheckReport> {
        self.checks.iter().filter(|check| check.status == Status::Skipped).collect()
    }
}

fn by_command<S: Serializer>(reports: &[Report], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(reports.iter().map(|report| (&report.command, report)))
}

fn by_name<S: Serializer>(checks: &[CheckReport], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(checks.iter().map(|check| (check.name, check)))
}
