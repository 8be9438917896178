//! `signoff`: the audit, the model's examination and the verdict, as one document.

mod answers;
mod first_page;
mod for_signer;
mod further;
mod hashes;
mod not_checked;
mod out_folder;
mod project;
mod statement;
mod steps;
mod stored;
mod version_1;

use std::collections::BTreeMap;

use corpus::guard::resolved;
use corpus::output::{self, unwritable};
use corpus::publishing::NewFile;
use corpus::{Error, Mode, Result, RunContext, interrupt};
use opened::Journal;
use report::{Report, SignOff as Document};
use stats::Confidence;
use words::quoted;

use super::paths::SIGN_OFF_FILES;
use crate::cli::{Command, Common, SignOff};
use crate::privacy::Redactor;
use crate::sha256;
use answers::{Answers, PREDICTIONS};
use out_folder::OutFolder;
use project::Project;
use steps::Steps;
use stored::Stored;

/// Runs a command that shares the false-alarm budget with so many others. Also gives its exit status.
pub(super) type Execute<'a> = &'a dyn Fn(&Command, usize) -> Result<(Report, u8)>;

pub(super) fn run(options: &SignOff, context: &RunContext, execute: Execute) -> Result<Report> {
    let SignOff { out, common, .. } = options;
    let file = if options.demo {
        crate::demo::project::write(out, context)?
    } else {
        options.project.clone()
    };
    let mut project = Project::read(&file)?;
    hand_down(common, &mut project)?;
    project.further_requirements = options.require.iter().map(ToString::to_string).collect();
    if options.verify {
        let check = Stored::read(out)?.verify(&project, out, context)?;
        return Ok(Report {
            settings: project.settings(),
            ..Report::new(Mode::SignOff.name(), vec![check])
        });
    }
    // The settings are recorded by their keys, so that a comment changes nothing.
    opened::ignore(&file);
    let report = sign(&project, options, context, execute)?;
    output::tell(&format!(
        "Wrote {}. Its first page is the one to sign.",
        out.join(SIGN_OFF_FILES[1]).display()
    ));
    let [file, out] = [&file, out].map(|path| quoted(path));
    let next = format!("secondpoll signoff {file} --out {out} --verify   # before you rely on it");
    Ok(Report { next: Some(next), ..report })
}

fn sign(
    project: &Project,
    SignOff { out, pictures, common, .. }: &SignOff,
    context: &RunContext,
    execute: Execute,
) -> Result<Report> {
    let scratch = interrupt::track(tempfile::tempdir)
        .map_err(|error| unwritable(&std::env::temp_dir(), error))?;
    opened::ignore(scratch.path());
    let form = steps::form_of_answers(project)?;
    let mut steps = Steps::new(project, scratch.path(), form)?;
    let inputs = steps.inputs(project);
    let folder = OutFolder::claim(out, &steps.written, &inputs, common.force, context)?;
    // Hashed first, so that a file which changes during the run fails --verify.
    let hashed = hashes::of_each(&inputs, context).collect::<Result<_>>()?;
    let (mut sections, exit_statuses) = steps.run(execute)?;
    let entries = Vec::from_iter(context.guard.journal.iter().flat_map(Journal::entries));
    let opened = further::record(project.folder(), &entries, &inputs, &hashed, context)?;

    if !pictures {
        let redactor = Redactor::new(&sections);
        sections.iter_mut().for_each(|section| redactor.redact(section));
    }
    let (mut hashes, mut own_files, mut files) =
        (hashes::shown(&hashed), BTreeMap::new(), Vec::new());
    for name in &steps.written {
        let answers = Answers::read(scratch.path(), name, form, *pictures)?;
        files.extend(answers.files);
        match *name == form.name(PREDICTIONS) {
            true => hashes.insert(PREDICTIONS.into(), answers.hash),
            false => own_files.insert(name.clone(), answers.hash),
        };
    }
    let (mut ruling, check) =
        first_page::verdict(sections.iter().find(|section| section.command == "trust"));
    let readings = first_page::readings(&sections);
    first_page::add_remedies(&mut ruling, &readings);
    let priorities = first_page::priorities(&sections);
    let not_checked = not_checked::lines(&sections, steps.common_options());
    let document = Document {
        document_version: Document::VERSION,
        verdict: ruling.category,
        date: jiff::Timestamp::now().strftime("%Y-%m-%d %H:%M UTC").to_string(),
        hashes,
        files: own_files,
        title: project.statement.title.clone().unwrap_or_else(|| title(project)),
        document: project.statement.clone(),
        page: first_page::entries(&sections, &ruling, &priorities, &not_checked),
        ruling,
        not_checked,
        readings,
        sections: sections.into_iter().map(Report::into_section).collect(),
        opened,
        exit_statuses,
    };
    let mut report = Report {
        settings: project.settings(),
        priorities: Some(priorities),
        signoff: Some(document),
        ..Report::new(Mode::SignOff.name(), vec![check])
    };
    files.extend(render(&mut report));
    context.cancel.check()?;
    folder.publish(&files, entries)?;
    Ok(report)
}

/// Gives the document's four files. The record is made last, as it holds the hashes of the others.
fn render(report: &mut Report) -> Vec<NewFile> {
    let [record, page, summary, tests] = SIGN_OFF_FILES;
    let mut texts =
        vec![(page, report.to_html()), (summary, report.to_markdown()), (tests, report.to_junit())];
    let hash =
        |(name, text): &(&str, String)| (name.to_string(), sha256::of_bytes(text.as_bytes()));
    report.signoff.iter_mut().for_each(|document| document.files.extend(texts.iter().map(hash)));
    stored::seal(report);
    texts.push((record, report.to_json()));
    texts
        .into_iter()
        .map(|(name, text)| NewFile { name: name.into(), bytes: text.into() })
        .collect()
}

/// The flags of `signoff` itself hold for each command.
fn hand_down(common: &Common, project: &mut Project) -> Result<()> {
    let Common { only, skip, fail_on, baseline, .. } = common;
    if !only.is_empty() || !skip.is_empty() || fail_on.is_some() || baseline.is_some() {
        return Err(Error::new(
            "--only, --skip, --fail-on and --baseline belong in secondpoll.toml, under [audit], [examine] or [trust]",
        ));
    }
    let given = [
        ("seed", (common.seed != 0).then(|| common.seed.into())),
        (
            "confidence",
            (common.confidence != Confidence::default()).then(|| common.confidence.0.into()),
        ),
        ("device", (common.device != model::Device::Cpu).then(|| common.device.to_string().into())),
        ("force", common.force.then_some(true.into())),
        ("threads", common.threads.map(|threads| threads.get().into())),
        ("cache", common.cache.as_ref().map(|cache| resolved(cache).to_string_lossy().into())),
    ];
    given
        .into_iter()
        .for_each(|(key, value)| value.into_iter().for_each(|value| project.set(key, value)));
    Ok(())
}

/// Names an untitled document for its inputs, as in "model.onnx on data.yaml".
fn title(project: &Project) -> String {
    let paths = [project.path("model").or(project.path("predictions")), project.path("data")];
    let name = |path: std::path::PathBuf| {
        resolved(&path).file_name().unwrap_or_default().to_string_lossy().into_owned()
    };
    Vec::from_iter(paths.into_iter().flatten().map(name)).join(" on ")
}
