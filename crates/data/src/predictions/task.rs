//! What kind of answer a table holds: a class, several labels, or a number.

use std::str::FromStr;

use readings::{Candidate, Evidence, Guess, Topic};
use serde::{Deserialize, Deserializer};
use words::list;

use super::labels::LabelLayout;
use super::{Columns, Counts};
use crate::cells::is_one_of;
use crate::{Error, Result, Table, column_key};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TaskKind {
    Classification,
    MultiLabel,
    Regression,
    Counting,
    Detection,
    Segmentation,
}

/// Each task has its name first, and then what else people call it.
#[rustfmt::skip]
const NAMES: [(TaskKind, &[&str]); 6] = [
    (TaskKind::Classification, &[
        "classification", "classify", "classifier", "cls", "binary", "multiclass", "single-label",
        "binary-classification", "multiclass-classification", "image-classification",
    ]),
    (TaskKind::MultiLabel, &["multi-label", "multi-labels", "multi-label-classification", "tagging"]),
    (TaskKind::Regression, &["regression", "regress", "regressor"]),
    (TaskKind::Counting, &["counting", "count", "counts"]),
    (TaskKind::Detection, &["detection", "detect", "detector", "det", "object-detection"]),
    (TaskKind::Segmentation, &[
        "segmentation", "segment", "segmenter", "seg", "semantic-segmentation",
        "instance-segmentation",
    ]),
];

const SUMMARIES: &[&str] =
    &["total", "totals", "grand total", "sum", "mean", "average", "avg", "overall"];

impl TaskKind {
    pub fn name(self) -> &'static str {
        NAMES[self as usize].1[0]
    }

    pub fn has_numbers(self) -> bool {
        matches!(self, Self::Regression | Self::Counting)
    }

    /// Whether its predictions are a table with a row for each image.
    pub fn is_of_table(self) -> bool {
        !matches!(self, Self::Detection | Self::Segmentation)
    }

    fn candidate(self, evidence: Evidence) -> Candidate<Self> {
        let answer = match self {
            Self::Classification => "one class for each image",
            Self::MultiLabel => "any number of labels for each image",
            Self::Regression => "a number, which may be near or far from the true one",
            Self::Counting => "a count",
            Self::Detection => "objects",
            Self::Segmentation => "a class for each pixel",
        };
        let flag = format!("--task {}", self.name());
        Candidate { value: self, answer: answer.into(), flag, evidence }
    }
}

impl FromStr for TaskKind {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let is_typed = |name: &&str| column_key(name) == column_key(text);
        let found = NAMES.iter().find(|(_, names)| names.iter().any(is_typed));
        found.map(|&(task, _)| task).ok_or_else(|| {
            format!("the tasks are {}", list(NAMES.iter().map(|(_, names)| names[0]), usize::MAX))
        })
    }
}

impl<'de> Deserialize<'de> for TaskKind {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}

impl Columns {
    /// Decides the task once the table has its labels, and records that unless it is plain that the
    /// table is a classifier's. `task` then stays empty for a classifier that nobody stated.
    pub fn settle_task(&mut self, table: &mut Table, counts: &mut Counts) -> Result<()> {
        counts.notes.append(&mut table.notes);
        counts.notes.extend(self.settle_submission(table)?);
        skip_totals(table, counts);
        let stated = self.task;
        if let Some(task) = stated.filter(|&task| task != TaskKind::Classification) {
            self.refuse_options(table, task)?;
        }
        let may_be =
            |task: TaskKind| self.loss.is_none() && stated.is_none_or(|given| given == task);
        let layout = match may_be(TaskKind::MultiLabel) {
            true => LabelLayout::find(table, self)?,
            false => None,
        };
        let classes = |evidence| TaskKind::Classification.candidate(evidence);
        let (first, second) = match (stated, &layout) {
            (Some(task), _) => (task.candidate(Evidence::Stated), None),
            (_, Some(_)) => (TaskKind::MultiLabel.candidate(Evidence::Shown), None),
            _ => match self.evidence_of_numbers(table)? {
                Some((task, Evidence::Possible)) => {
                    (classes(Evidence::Usual), Some(task.candidate(Evidence::Possible)))
                }
                Some((task, evidence)) => {
                    (task.candidate(evidence), Some(classes(Evidence::Possible)))
                }
                None => return Ok(()),
            },
        };
        let (task, reading) =
            Guess::new(Topic::Values, "What does the model predict?", first, second).resolve();
        counts.readings.push(reading);
        self.task = stated.or(Some(task).filter(|&task| task != TaskKind::Classification));
        if task == TaskKind::MultiLabel {
            let mut layout = layout.ok_or_else(|| LabelLayout::lacking(table))?;
            layout.settle(table, self, counts)?;
            self.labels = Some(layout);
        }
        Ok(())
    }

    /// Whether an option is given that only makes sense with classes.
    pub(super) fn option_of_classes(&self) -> Option<&'static str> {
        let options = [
            ("--loss", self.loss.is_some()),
            ("--positive", self.positive.is_some()),
            ("--false-match-rate", self.false_match_rate.is_some()),
            ("--numbering", self.numbering.is_some()),
            ("--threshold", self.threshold.is_some()),
        ];
        options.into_iter().find(|&(_, is_given)| is_given).map(|(flag, _)| flag)
    }

    fn refuse_options(&self, table: &Table, task: TaskKind) -> Result<()> {
        let is_foreign =
            |flag: &&str| task.has_numbers() || !["--threshold", "--positive"].contains(flag);
        self.option_of_classes().filter(is_foreign).map_or(Ok(()), |flag| {
            let problem = format!("{flag} does not go with --task {}; leave one out", task.name());
            Err(Error::new(&table.path, problem))
        })
    }
}

/// Skips a last row that sums up a spreadsheet. A class such as `average` has other rows too.
fn skip_totals(table: &mut Table, counts: &mut Counts) {
    let Some(last) = table.len().checked_sub(1).filter(|&last| last > 0) else { return };
    let name = table.row(last).cell(0);
    let is_summary = is_one_of(name.trim_end_matches(':'), SUMMARIES)
        && table.cells(0).take(last).all(|cell| !cell.eq_ignore_ascii_case(name));
    if is_summary {
        counts.keep(table, "it sums up the other rows", |row| row.place != last);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_task_is_known_however_it_is_spelt() {
        for text in ["multi-label", "MultiLabel", "multi_label", " Multi label "] {
            assert_eq!(text.parse(), Ok(TaskKind::MultiLabel));
        }
        assert!(NAMES.iter().all(|&(task, names)| task.name() == names[0]));
        assert!("ranking".parse::<TaskKind>().unwrap_err().contains("regression, counting"));
    }
}
