//! A check declares what it needs, measures, and presents. It neither prints nor opens files.

use std::any::TypeId;
use std::borrow::Borrow;

use corpus::images::Input;
use corpus::{AlphaBudget, Corpus, EffectThresholds, Mode, Need, SkipReason};
use readings::Reading;
use report::{CheckReport, Coverage, Status};
use schemars::{Schema, SchemaGenerator};
use words::{count, grouped};

use super::Outcome;
use crate::priorities::Diagnosis;

/// What a command hands to its checks.
pub trait Subject: Sized + Sync + 'static {
    /// In the order of the report.
    const CHECKS: &[&dyn Runnable<Self>];
    /// What its coverage counts.
    const UNIT: &str = "row";

    /// What the scan must add for these inputs. No check's coverage depends on it.
    fn needs_of(&self, _: &[Input]) -> Vec<Need> {
        Vec::new()
    }

    /// The open readings that leave its labels or its splits in doubt.
    fn doubts(&self) -> Vec<&Reading> {
        Vec::new()
    }

    /// Of a check with these needs.
    fn coverage(&self, needs: &[Need]) -> Coverage;
}

/// A check or a remedy as the manual and the schema see it.
#[derive(Clone, Copy)]
pub struct CheckInfo {
    pub name: &'static str,
    pub question: &'static str,
    /// Its page of the manual, which `explain` prints.
    pub manual: &'static str,
    pub modes: &'static [Mode],
    pub values_schema: fn(&mut SchemaGenerator) -> Schema,
}

/// A check of `S`, whose measurement is an `M`.
pub(crate) struct Check<S, M> {
    pub(crate) info: CheckInfo,
    /// A check that has them is statistical, and takes a share of the false-alarm budget.
    pub(crate) thresholds: Option<EffectThresholds>,
    pub(crate) inputs: &'static [Input],
    /// Asked before the scan, and again after it in case too many images were unreadable.
    pub(crate) needs: fn(&S) -> Result<Vec<Need>, SkipReason>,
    /// All the statistics, and every decision on what is a finding.
    pub(crate) measure: fn(&S, AlphaBudget) -> Result<M, SkipReason>,
    /// Words and draws the measurement.
    pub(crate) present: fn(&S, M) -> Outcome,
}

/// A check as the engine sees it. It runs on any subject that holds what it is a check of.
pub trait Runnable<S>: Sync {
    fn info(&self) -> CheckInfo;
    fn thresholds(&self) -> Option<EffectThresholds>;
    fn inputs(&self) -> &'static [Input];
    /// Only a check of the whole subject can reach the results that the subject keeps for several.
    fn shares_results(&self) -> bool;
    fn needs(&self, subject: &S) -> Result<Vec<Need>, SkipReason>;
    fn run(&self, subject: &S, alpha: AlphaBudget) -> Result<Outcome, SkipReason>;
}

impl<S: Borrow<Part> + 'static, Part: 'static, M> Runnable<S> for Check<Part, M> {
    fn info(&self) -> CheckInfo {
        self.info
    }

    fn thresholds(&self) -> Option<EffectThresholds> {
        self.thresholds
    }

    fn inputs(&self) -> &'static [Input] {
        self.inputs
    }

    fn shares_results(&self) -> bool {
        TypeId::of::<S>() == TypeId::of::<Part>()
    }

    fn needs(&self, subject: &S) -> Result<Vec<Need>, SkipReason> {
        (self.needs)(subject.borrow())
    }

    fn run(&self, subject: &S, alpha: AlphaBudget) -> Result<Outcome, SkipReason> {
        let subject = subject.borrow();
        Ok((self.present)(subject, (self.measure)(subject, alpha)?))
    }
}

/// For a check that asks nothing of the scan.
pub(crate) fn no_needs<S>(_: &S) -> Result<Vec<Need>, SkipReason> {
    Ok(Vec::new())
}

/// For a check that reads the images' headers, and counts by their clusters.
pub(crate) fn clusters_only(_: &Corpus) -> Result<Vec<Need>, SkipReason> {
    Ok(vec![Need::CLUSTERS])
}

impl CheckInfo {
    pub fn report(&self, outcome: Outcome) -> CheckReport {
        self.report_in("image", outcome).0
    }

    /// An all-clear needs evidence: only a check that used all that it wanted is `ok`.
    pub(super) fn report_in(&self, unit: &str, outcome: Outcome) -> (CheckReport, Vec<Diagnosis>) {
        let Outcome {
            mut status,
            mut summary,
            values,
            findings: diagnoses,
            hints,
            blocks,
            coverage,
            has_error,
            handover,
        } = outcome;
        let (name, question, coverage) = (self.name, self.question, coverage.unwrap_or_default());
        let mut findings = Vec::from_iter(diagnoses.iter().map(|found| found.finding.clone()));
        findings.iter_mut().for_each(|finding| finding.id = format!("{name}/{}", finding.id));
        if let Some(worst) = findings.iter().map(|finding| finding.severity).max() {
            status = worst.into();
        } else if status == Status::Ok && coverage.missing() > 0 {
            status = Status::Inconclusive;
            let (used, wanted) = (grouped(coverage.used), count(coverage.wanted, unit));
            summary = format!("Only {used} of {wanted} could be used. {summary}");
        }
        let report = CheckReport {
            name,
            question,
            status,
            summary,
            coverage,
            has_error,
            rests_on_doubt: false,
            values,
            findings,
            hints,
            blocks,
            handover,
        };
        (report, diagnoses)
    }
}
