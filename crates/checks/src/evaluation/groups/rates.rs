//! The rate of each of the task's kinds of error, inside a group and outside it.

use std::borrow::Cow;

use evaluation::Evaluation;
use evaluation::subgroups::Subgroup;
use evaluation::task::{Classification, ErrorKind};
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::Serialize;
use stats::Estimate;
use stats::detection::Tally;
use stats::survey::Mean;

pub(super) struct Kind<'a> {
    evaluation: &'a Evaluation,
    pub(super) kind: ErrorKind,
    tallies: Cow<'a, [Tally]>,
    pub(super) overall: f64,
}

#[derive(Default, Serialize, JsonSchema)]
pub(super) struct Rates {
    #[serde(skip_serializing_if = "Option::is_none")]
    false_positive_rate: Option<Estimate>,
    #[serde(skip_serializing_if = "Option::is_none")]
    false_negative_rate: Option<Estimate>,
    /// The same two under their names for pair scores.
    #[serde(skip_serializing_if = "Option::is_none")]
    false_match_rate: Option<Estimate>,
    #[serde(skip_serializing_if = "Option::is_none")]
    false_non_match_rate: Option<Estimate>,
}

impl<'a> Kind<'a> {
    pub(super) fn all(evaluation: &'a Evaluation) -> Vec<Self> {
        let measured = |kind: ErrorKind| {
            let tallies = evaluation.task.tallies(kind.class).unwrap_or_default();
            let kind = Self { evaluation, kind, tallies, overall: 0.0 };
            Self { overall: kind.mean(0..evaluation.size()).map_or(0.0, |mean| mean.value), ..kind }
        };
        evaluation.task.error_kinds().into_par_iter().map(measured).collect()
    }

    pub(super) fn inside(&self, group: &Subgroup) -> Option<Mean> {
        match group.class {
            Some(_) => self.of_class(group, |_, part| *part),
            None => self.mean(group.rows()),
        }
    }

    /// Returns the rate in the other images, or for a class that of the other classes in the same images.
    pub(super) fn outside(&self, group: &Subgroup) -> Option<Mean> {
        match group.class {
            Some(_) => self.of_class(group, Tally::without),
            None => self.mean((0..self.evaluation.size()).filter(|&row| !group.has(row))),
        }
    }

    /// `counted` gives an image's tally from that of all classes and that of the group's class.
    fn of_class(&self, group: &Subgroup, counted: fn(&Tally, &Tally) -> Tally) -> Option<Mean> {
        let (count, part) = (self.kind.count?, self.evaluation.task.tallies(group.class)?);
        let tally = |row: usize| counted(&self.tallies[row], &part[row]);
        let is_present = |&row: &usize| tally(row).objects + tally(row).false_alarms > 0.0;
        self.evaluation.ratio(group.rows().filter(is_present), |row| count(&tally(row)))
    }

    pub(super) fn mean(&self, rows: impl Iterator<Item = usize>) -> Option<Mean> {
        match self.kind.count {
            Some(count) => self.evaluation.ratio(rows, |row| count(&self.tallies[row])),
            None => self.evaluation.mean(rows),
        }
    }
}

impl Rates {
    pub(super) fn of(group: &Subgroup, kinds: &[Kind], tail: f64) -> Self {
        let [
            _,
            of_negatives @ Kind { kind: ErrorKind { class: Some(_), .. }, evaluation, .. },
            of_positives,
        ] = kinds
        else {
            return Self::default();
        };
        let is_pairs = evaluation.task.classification().is_some_and(Classification::is_pairs);
        let rates =
            [of_negatives, of_positives].map(|kind| Some(kind.mean(group.rows())?.bounds(tail)));
        let ([false_positive_rate, false_negative_rate], [false_match_rate, false_non_match_rate]) =
            (rates, rates.map(|rate| rate.filter(|_| is_pairs)));
        Self { false_positive_rate, false_negative_rate, false_match_rate, false_non_match_rate }
    }

    pub(super) fn both(&self) -> [Option<Estimate>; 2] {
        [self.false_positive_rate, self.false_negative_rate]
    }
}
