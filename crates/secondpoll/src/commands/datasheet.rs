//! `datasheet`: an audit, written up with what the dataset's makers know.

use std::path::Path;

use corpus::config::MetadataConfig;
use corpus::guard::resolved;
use corpus::{Error, Mode, Result, RunContext};
use remedies::datasheet::{ANSWERS, Answers, RECORD, Record, Sheet};
use report::Report;
use words::without_queries;

use super::audit;
use crate::cli::Datasheet;
use crate::privacy::Redactor;

pub(super) fn run(
    Datasheet { out, check, pictures, audit: options }: &Datasheet,
    context: &RunContext,
) -> Result<Report> {
    let folder = resolved(out);
    let (earlier, answers) =
        (read_record(&folder.join(RECORD))?, read_answers(&folder.join(ANSWERS))?);
    if *check && earlier.is_none() {
        return Err(Error::about(out, "holds no datasheet; write one first, without --check"));
    }
    if let Some((typed, answered)) = options
        .metadata
        .licence
        .as_ref()
        .zip(answers.get("licence"))
        .filter(|(a, b)| world::words(a) != world::words(b))
    {
        return Err(Error::about(
            &out.join(ANSWERS),
            format!("gives the licence {answered}, but --licence gives {typed}; keep one"),
        ));
    }
    let parents = answers
        .get("derived-from")
        .into_iter()
        .flat_map(|answer| answer.split([',', '\n']))
        .map(|parent| parent.trim().to_owned());
    let parents =
        parents.filter(|parent| !data::is_unknown(parent) && !parent.eq_ignore_ascii_case("no"));
    let metadata = MetadataConfig {
        licence: options.metadata.licence.clone().or(answers.get("licence").map(String::from)),
        derived_from: options.metadata.derived_from.iter().cloned().chain(parents).collect(),
        ..options.metadata.config()
    };
    let (mut report, corpus) = audit::run_with(options, &metadata, context, !check)?;
    context.cancel.check()?;
    report.rewrite(&without_queries);
    if !pictures {
        // The rest goes once the findings' images have been compared with any baseline.
        Redactor::new(std::slice::from_ref(&report)).redact_texts(&mut report);
    }
    let sheet = Sheet {
        corpus: &corpus,
        report: &report,
        answers: &answers,
        record: Record::of(&corpus, &answers),
    };
    let outcome = match earlier.filter(|_| *check) {
        Some(earlier) => sheet.checked(&earlier),
        None => {
            sheet.files().into_iter().try_for_each(|(name, text)| {
                context.guard.save(&out.join(name), text.as_bytes())
            })?;
            sheet.written(out)
        }
    };
    // It describes the unreadable files too, so it lacks nothing.
    let coverage = report::Coverage::whole(corpus.members[0].len());
    report.checks.insert(0, report::CheckReport { coverage, ..outcome });
    Ok(Report {
        command: Mode::Datasheet.name().into(),
        next: None,
        offer: None,
        priorities: None,
        cost_basis: None,
        ..report
    })
}

fn read_record(path: &Path) -> Result<Option<Record>> {
    let read = || {
        let record = serde_json::from_str(&data::read_text(path)?)
            .ok()
            .filter(|record: &Record| record.version == Record::VERSION);
        record.ok_or_else(|| {
            Error::about(
                path,
                "is damaged, or from a later release; update secondpoll, or remove it and give \
                 --force",
            )
        })
    };
    path.exists().then(read).transpose()
}

fn read_answers(path: &Path) -> Result<Answers> {
    let text = path.exists().then(|| data::read_text(path)).transpose()?;
    Answers::parse(text.unwrap_or_default()).map_err(|cause| Error::about(path, cause))
}
