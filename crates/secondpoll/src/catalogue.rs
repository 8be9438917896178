//! Every check and remedy, for `explain`, `schema`, `--only` and `--skip`.

use std::collections::BTreeSet;

use checks::planning::{Replication, Sizing};
use checks::{CheckInfo, Selection, Subject};
use corpus::probes::ProbedCorpus;
use corpus::{Error, Mode, Result};
use evaluation::{Assessment, ModelUnderTest};
use report::Report;
use words::list;

use crate::cli::Common;

/// Two commands may each have a check of the same name.
pub(crate) fn all() -> impl Iterator<Item = CheckInfo> {
    fn of<S: Subject>() -> impl Iterator<Item = CheckInfo> {
        S::CHECKS.iter().map(|check| check.info())
    }
    let mut listed = BTreeSet::new();
    of::<ProbedCorpus>()
        .chain(of::<Assessment>())
        .chain(of::<ModelUnderTest>())
        .chain(of::<Sizing>())
        .chain(of::<Replication>())
        .chain(remedies::CATALOGUE)
        .chain([crate::same_model::INFO, crate::verification::INFO])
        .filter(move |check| listed.insert((check.name, check.question)))
}

pub(crate) fn named(name: &str) -> Result<CheckInfo> {
    let wanted = name.trim().to_lowercase().replace(['_', ' '], "-");
    all().find(|check| check.name == wanted).ok_or_else(|| {
        let known = list(all().map(|check| check.name).collect::<BTreeSet<_>>(), usize::MAX);
        Error::new(format!("there is no check called `{name}`; the checks are {known}"))
    })
}

/// Returns the checks that the options ask for. A gate also needs to know that every file was read.
pub(crate) fn select_gated<S: Subject>(
    mode: Mode,
    common: &Common,
    describes: bool,
) -> Result<Selection<S>> {
    let mut selection =
        Selection::new(mode, &all_named(&common.only)?, &all_named(&common.skip)?, describes)?;
    let is_files = |name: &String| named(name).is_ok_and(|check| check.name == Report::FILES);
    if common.fail_on.is_some() && !common.skip.iter().any(is_files) {
        selection.insist_on(Report::FILES);
    }
    Ok(selection)
}

pub(crate) fn select<S: Subject>(
    mode: Mode,
    only: &[String],
    skip: &[String],
) -> Result<Selection<S>> {
    Selection::new(mode, &all_named(only)?, &all_named(skip)?, false)
}

fn all_named(typed: &[String]) -> Result<Vec<CheckInfo>> {
    typed.iter().map(|name| named(name)).collect()
}
