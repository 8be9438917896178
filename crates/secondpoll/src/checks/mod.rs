//! The registry of checks, and the engine that runs them.
//!
//! A check declares what it needs and returns data. It neither prints nor opens files.

mod annotations;
mod capture;
mod class_balance;
mod co_occurrence;
mod cross_dataset;
mod duplicates;
mod label_errors;
mod leakage;
mod leave_one_out;
mod name_that_dataset;
mod outcome;
mod outliers;
mod shortcuts;

use report::{CheckReport, Status};
use schemars::{Schema, SchemaGenerator};
use words::list;

pub(crate) use outcome::{Outcome, Unmet};

use crate::error::{Error, Result};
use crate::judge::{Judge, Sensitivity};
use crate::settings::Mode;
use crate::study::Need;
use crate::study::Study;

/// Every check, in the order of the report.
pub(crate) const REGISTRY: &[Check] = &[
    leakage::CHECK,
    duplicates::CHECK,
    annotations::CHECK,
    shortcuts::CHECK,
    name_that_dataset::CHECK,
    cross_dataset::CHECK,
    leave_one_out::CHECK,
    co_occurrence::CHECK,
    capture::CHECK,
    class_balance::CHECK,
    label_errors::CHECK,
    outliers::CHECK,
];

pub(crate) struct Check {
    pub(crate) name: &'static str,
    pub(crate) question: &'static str,
    /// Its page of the manual, which `explain` prints.
    pub(crate) manual: &'static str,
    pub(crate) modes: &'static [Mode],
    /// A check that has one is statistical, and takes a share of the false-alarm budget.
    sensitivity: Option<Sensitivity>,
    /// Asked before the scan, and again after it in case too many images were unreadable.
    needs: fn(&Study) -> Result<Vec<Need>, Unmet>,
    run: fn(&Study, Judge) -> Result<Outcome, Unmet>,
    pub(crate) values_schema: fn(&mut SchemaGenerator) -> Schema,
}

pub(crate) fn named(name: &str) -> Result<&'static Check> {
    let wanted = name.trim().to_lowercase().replace(['_', ' '], "-");
    REGISTRY.iter().find(|check| check.name == wanted).ok_or_else(|| {
        let known = list(REGISTRY.iter().map(|check| check.name), usize::MAX);
        Error::new(format!("there is no check called `{name}`; the checks are {known}"))
    })
}

/// The checks that a run was asked for.
pub(crate) struct Selection(Vec<&'static Check>);

impl Selection {
    pub(crate) fn new(mode: Mode, only: &[String], skip: &[String]) -> Result<Self> {
        let names = |typed: &[String]| {
            typed.iter().map(|name| Ok(named(name)?.name)).collect::<Result<Vec<_>>>()
        };
        let (only, skip) = (names(only)?, names(skip)?);
        if let Some(check) =
            REGISTRY.iter().find(|check| only.contains(&check.name) && !check.modes.contains(&mode))
        {
            return Err(Error::new(format!(
                "{} is a check of `secondpoll {}`",
                check.name,
                check.modes[0].name()
            )));
        }
        let wanted = |check: &&Check| {
            check.modes.contains(&mode)
                && (only.is_empty() || only.contains(&check.name))
                && !skip.contains(&check.name)
        };
        match REGISTRY.iter().filter(wanted).collect::<Vec<_>>() {
            checks if checks.is_empty() => {
                Err(Error::new("--only and --skip leave no check to run"))
            }
            checks => Ok(Self(checks)),
        }
    }

    /// What the checks need between them, and why any of them cannot run.
    pub(crate) fn needs(&self, study: &Study) -> (Vec<Need>, Vec<(&'static str, Unmet)>) {
        let (mut needs, mut unmet) = (Vec::new(), Vec::new());
        for check in &self.0 {
            match (check.needs)(study) {
                Ok(own) => needs.extend(own),
                Err(reason) => unmet.push((check.name, reason)),
            }
        }
        (needs, unmet)
    }

    pub(crate) fn run(&self, study: &Study) -> Vec<CheckReport> {
        // Shared among all that could be asked for, so that `--only` changes no ruling.
        let statistical = REGISTRY
            .iter()
            .filter(|check| {
                check.modes.contains(&study.settings.mode) && check.sensitivity.is_some()
            })
            .count();
        let run = |check: &&'static Check| {
            let sensitivity =
                check.sensitivity.unwrap_or(Sensitivity { smallest: 0.0, largest_missed: 1.0 });
            let judge = Judge::new(sensitivity, study.settings.confidence);
            let outcome =
                (check.needs)(study).and_then(|_| (check.run)(study, judge.among(statistical)));
            check.report(outcome.unwrap_or_else(Outcome::from))
        };
        self.0.iter().map(run).collect()
    }
}

impl Check {
    fn report(
        &self,
        Outcome { status, summary, values, mut findings, blocks }: Outcome,
    ) -> CheckReport {
        findings
            .iter_mut()
            .for_each(|finding| finding.id = format!("{}/{}", self.name, finding.id));
        let worst = findings.iter().map(|finding| Status::from(finding.severity)).max();
        let (name, question, status) = (self.name, self.question, worst.unwrap_or(status));
        CheckReport { name, question, status, summary, values, findings, blocks }
    }
}
