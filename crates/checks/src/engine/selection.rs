//! The checks that a run was asked for.

use std::collections::BTreeSet;

use corpus::images::Input;
use corpus::workers::CancelToken;
use corpus::{AlphaBudget, EffectThresholds, Error, Look, Mode, Need, Result, SkipReason};
use rayon::prelude::*;
use report::{CheckReport, Coverage, Report};
use stats::Confidence;

use super::{CheckInfo, Outcome, Runnable, Subject, doubts};
use crate::priorities::Diagnosis;

pub struct Selection<S: Subject> {
    checks: Vec<&'static dyn Runnable<S>>,
    /// The statistical checks that could have been asked for, so that `--only` changes no decision.
    statistical: usize,
    /// They were named one by one.
    is_named: bool,
    /// The looks at smaller samples that may have come before this one.
    earlier_looks: usize,
}

impl<S: Subject> Selection<S> {
    /// The check of names is offered only to a run that `describes`.
    pub fn new(
        mode: Mode,
        only: &[CheckInfo],
        skip: &[CheckInfo],
        describes: bool,
    ) -> Result<Self> {
        let of_mode =
            || S::CHECKS.iter().copied().filter(|check| check.info().modes.contains(&mode));
        let is_off =
            |check: &&dyn Runnable<S>| !describes && check.inputs().contains(&Input::Names);
        let offered = || of_mode().filter(|check| !is_off(check));
        if of_mode()
            .filter(is_off)
            .any(|off| only.iter().any(|wanted| wanted.name == off.info().name))
        {
            return Err(Error::new(format!(
                "{} runs only with --describe; add that",
                Report::CONCEPTS
            )));
        }
        if let Some(CheckInfo { name, modes, .. }) =
            only.iter().find(|wanted| offered().all(|check| check.info().name != wanted.name))
        {
            return Err(Error::new(format!(
                "{name} is a check of `secondpoll {}`",
                modes[0].name()
            )));
        }
        let is_wanted = |check: &&dyn Runnable<S>| {
            let is_among =
                |named: &[CheckInfo]| named.iter().any(|info| info.name == check.info().name);
            (only.is_empty() || is_among(only)) && !is_among(skip)
        };
        let checks: Vec<_> = offered().filter(is_wanted).collect();
        if checks.is_empty() {
            return Err(Error::new("--only and --skip leave no check to run"));
        }
        let statistical = offered().filter(|check| check.thresholds().is_some());
        Ok(Self {
            checks,
            is_named: !only.is_empty(),
            earlier_looks: 0,
            statistical: BTreeSet::from_iter(statistical.map(|check| check.info().name)).len(),
        })
    }

    /// Leaves an equal share of the false-alarm budget to each of so many other commands.
    pub fn beside(self, other_commands: usize) -> Self {
        Self { statistical: self.statistical * (1 + other_commands), ..self }
    }

    /// Leaves their share of the false-alarm budget to so many looks at a growing sample.
    pub fn pay_for_looks(&mut self, looks: usize) {
        self.earlier_looks = looks;
    }

    /// Returns one statistical check's share of the false-alarm budget, for all its looks.
    pub(crate) fn budget(
        &self,
        thresholds: EffectThresholds,
        confidence: Confidence,
    ) -> AlphaBudget {
        AlphaBudget::new(thresholds, confidence).among(self.statistical)
    }

    /// Returns the names' share of the false-alarm budget, if they are wanted.
    pub fn budget_for_names(&self, confidence: Confidence) -> Option<AlphaBudget> {
        let alpha = self.budget(EffectThresholds::NONE, confidence);
        self.inputs().contains(&Input::Names).then_some(alpha)
    }

    pub fn count(&self) -> usize {
        self.checks.len()
    }

    pub fn clear(&mut self) {
        self.checks.clear();
        self.is_named = false;
    }

    pub fn has(&self, name: &str) -> bool {
        self.checks.iter().any(|check| check.info().name == name)
    }

    /// Puts this check first, if it was not asked for.
    pub fn insist_on(&mut self, name: &str) {
        if !self.has(name) {
            self.checks
                .splice(..0, S::CHECKS.iter().copied().find(|check| check.info().name == name));
        }
    }

    /// What must be loaded for these checks.
    pub fn inputs(&self) -> Vec<Input> {
        self.checks.iter().flat_map(|check| check.inputs()).copied().collect()
    }

    /// What the checks need between them, and why any of them cannot run.
    pub fn needs(&self, subject: &S) -> (Vec<Need>, Vec<(&'static str, SkipReason)>) {
        let (mut needs, mut skipped) = (Vec::new(), Vec::new());
        for check in &self.checks {
            match check.needs(subject) {
                Ok(needed) => needs.extend(needed),
                Err(reason) => skipped.push((check.info().name, reason)),
            }
        }
        if !needs.is_empty() {
            needs.extend(subject.needs_of(&self.inputs()));
        }
        (needs, skipped)
    }

    pub fn run(
        &self,
        subject: &S,
        confidence: Confidence,
        cancel: &CancelToken,
    ) -> Result<Vec<CheckReport>> {
        Ok(self.run_and_diagnose(subject, confidence, cancel)?.0)
    }

    /// Also gives what the checks know of their findings' causes.
    pub fn run_and_diagnose(
        &self,
        subject: &S,
        confidence: Confidence,
        cancel: &CancelToken,
    ) -> Result<(Vec<CheckReport>, Vec<Diagnosis>)> {
        let doubts = subject.doubts();
        let run = |check: &dyn Runnable<S>| {
            cancel.check()?;
            let alpha = match check.thresholds() {
                Some(thresholds) => self
                    .budget(thresholds, confidence)
                    .at(Look::Last { earlier: self.earlier_looks }),
                None => self.budget(EffectThresholds::NONE, confidence),
            };
            let needs = check.needs(subject);
            let usual = subject.coverage(needs.as_deref().unwrap_or_default());
            let outcome = match needs.and_then(|_| check.run(subject, alpha)) {
                Err(SkipReason::Replaced) => return Ok(None),
                Err(SkipReason::OtherTask(_)) if !self.is_named => return Ok(None),
                measured => measured.unwrap_or_else(Outcome::from),
            };
            let usual = if outcome.has_error { Coverage { used: 0, ..usual } } else { usual };
            let coverage = outcome.coverage.unwrap_or(usual);
            let (mut report, found) = check.info().report_in(S::UNIT, outcome.covering(coverage));
            if let Some(doubt) = doubts::concerning(check.inputs(), &doubts) {
                doubts::hold_back(&mut report, doubt);
            }
            let diagnoses = found.into_iter().zip(&report.findings).map(|(diagnosis, finding)| {
                let (finding, footing) = (finding.clone(), report.footing(finding));
                Diagnosis { finding, footing, ..diagnosis }
            });
            let diagnoses = Vec::from_iter(diagnoses);
            Ok(Some((report, diagnoses)))
        };
        // A doubt is a finding of `files`, which `--only` must not hide.
        let lacks_files = self.is_named && !doubts.is_empty() && !self.has(Report::FILES);
        let files =
            S::CHECKS.iter().find(|check| lacks_files && check.info().name == Report::FILES);
        let checks = Vec::from_iter(files.into_iter().chain(&self.checks).copied());
        let done = in_parallel(&checks, run).into_iter().filter_map(Result::transpose);
        let (reports, diagnoses): (_, Vec<_>) = done.collect::<Result<_>>()?;
        Ok((reports, diagnoses.into_iter().flatten().collect()))
    }
}

/// Returns the results in the order of the checks. Those that share results take turns: a thread
/// that computes one may take up other work meanwhile, and must not come to wait for itself.
fn in_parallel<S, T: Send>(
    checks: &[&dyn Runnable<S>],
    run: impl Fn(&dyn Runnable<S>) -> T + Sync,
) -> Vec<T> {
    let (sharing, alone): (Vec<usize>, Vec<usize>) =
        (0..checks.len()).partition(|&place| checks[place].shares_results());
    let queues = Vec::from_iter([&sharing[..]].into_iter().chain(alone.chunks(1)));
    let places = queues.into_par_iter().with_max_len(1).flat_map_iter(<[usize]>::iter);
    let mut done: Vec<_> = places.map(|&place| (place, run(checks[place]))).collect();
    done.sort_by_key(|&(place, _)| place);
    done.into_iter().map(|(_, result)| result).collect()
}
