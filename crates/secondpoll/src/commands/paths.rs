//! Every path that a command line names, as an input or as an output.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use corpus::guard::{Kind, WriteGuard, resolved};
use corpus::{Error, Result, loading};
use opened::Journal;
use remedies::datasheet::{ANSWERS, DOCUMENTS, RECORD, is_own_document};

use crate::cli::remedies::Fix;
use crate::cli::{Audit, Command, Common, CorpusOptions, DescribeOptions, FeatureOptions, Input};

pub(super) const SIGN_OFF_FILES: [&str; 4] =
    ["signoff.json", "signoff.html", "signoff.md", "signoff.xml"];

/// Refuses outputs that would replace a named input or a user's file. Datasets are checked once they
/// are read.
pub(super) fn guard(command: &Command, common: &Common) -> Result<WriteGuard> {
    let mut guard = WriteGuard::default();
    // A section writes to the journal of its sign-off.
    let needs_journal =
        common.force || matches!(command, Command::Signoff(options) if !options.verify);
    guard.journal = Journal::current().or_else(|| needs_journal.then(Journal::default));
    if let Command::Datasheet(options) = command
        && !options.check
    {
        for name in DOCUMENTS.into_iter().chain([RECORD, ANSWERS]) {
            let is_ours = is_own_document(&resolved(&options.out).join(name));
            guard.declare("--out", Kind::Document { is_ours }, &options.out.join(name))?;
        }
    }
    if let Command::Signoff(options) = command
        && !options.verify
    {
        // The guard knows these four by their form.
        for file in SIGN_OFF_FILES.map(|name| options.out.join(name)) {
            guard.declare("--out", Kind::Document { is_ours: false }, &file)?;
        }
    }
    if let Command::Examine(options) = command
        && let Some(path) = &options.field_predictions
    {
        guard.declare("--field-predictions", Kind::Report, path)?;
    }
    if let Some((flag, kind, path)) = own_output(command) {
        guard.declare(flag, kind, path)?;
    }
    if let Command::Plan(options) = command
        && let Some(folder) = &options.frames
    {
        guard.declare("--frames", Kind::Folder, folder)?;
    }
    if common.html.as_deref() == Some(Path::new("-")) {
        return Err(Error::new("--html needs a file of its own, such as report.html"));
    }
    for (flag, path) in [("--json", common.json_file()), ("--html", common.html.as_deref())] {
        path.map_or(Ok(()), |path| guard.declare(flag, Kind::Report, path))?;
    }
    guard.protect(inputs(command).into_iter().chain(common.baseline.clone()))?;
    // Replacing the working folder would take the user's other files with it.
    guard.protect_files([".".into()].into_iter())?;
    if !common.force {
        guard.refuse_foreign_files()?;
    }
    Ok(guard)
}

pub(super) fn names_folder(path: &Path) -> bool {
    path.is_dir() || path.to_string_lossy().ends_with(std::path::is_separator)
}

fn own_output(command: &Command) -> Option<(&'static str, Kind, &Path)> {
    let (flag, kind, path) = match command {
        Command::Compare(options) => ("--write-map", Kind::Report, options.write_map.as_ref()?),
        Command::Audit(options) => ("--findings", Kind::Report, options.findings.as_ref()?),
        Command::Datasheet(sheet) => ("--findings", Kind::Report, sheet.audit.findings.as_ref()?),
        Command::Examine(options) => {
            let path = options.predictions.as_ref()?;
            ("--predictions", if names_folder(path) { Kind::Folder } else { Kind::Report }, path)
        }
        Command::Trust(options) => ("--objects", Kind::Report, options.objects.as_ref()?),
        Command::Plan(options) => ("--out", Kind::Report, options.out.as_ref()?),
        Command::Fix(fix) => ("--out", Kind::Folder, &fix.fix().destination.out),
        Command::Train(options) => ("--out", Kind::Folder, &options.destination.out),
        _ => return None,
    };
    Some((flag, kind, path))
}

pub(super) fn inputs(command: &Command) -> Vec<PathBuf> {
    let given = |paths: &[&Option<PathBuf>]| paths.iter().copied().flatten().cloned().collect();
    let groups: Vec<Vec<PathBuf>> = match command {
        Command::Compare(options) => {
            vec![
                datasets(&options.data),
                corpus_options(&options.corpus_options),
                describing(&options.describing),
            ]
        }
        Command::Scan(options) => {
            vec![datasets(&options.data), corpus_options(&options.corpus_options)]
        }
        Command::Inspect(options) => vec![datasets([&options.data]), reading(&options.input)],
        Command::Audit(options) => audit(options),
        Command::Datasheet(options) => {
            let stored = [ANSWERS, RECORD].map(|name| options.out.join(name));
            let checked = stored.into_iter().filter(|_| options.check).collect();
            audit(&options.audit).into_iter().chain([checked]).collect()
        }
        Command::Trust(options) => {
            let (deployment, named) = (&options.deployment, [&options.train, &options.data]);
            vec![
                vec![options.predictions.clone()],
                given(&[
                    &options.versus,
                    &options.plan,
                    &deployment.field,
                    &deployment.field_images,
                    &deployment.margins,
                    &options.bias.reference,
                ]),
                named
                    .into_iter()
                    .flatten()
                    .map(|path| loading::path_of(path.as_os_str()))
                    .collect(),
                reading(&options.input),
                features(&options.features),
                describing(&options.describing),
            ]
        }
        Command::Plan(options) => {
            let guide = &options.guide;
            let files = [
                &options.from,
                &options.images,
                &guide.test,
                &options.versus,
                &guide.data,
                &guide.train,
                &guide.masks,
                &guide.map,
            ];
            vec![
                given(&files),
                guide.metadata.clone(),
                features(&options.features),
                describing(&options.describing),
            ]
        }
        Command::Replicate(options) => vec![vec![options.scores.clone()]],
        Command::Examine(options) => vec![
            vec![options.model.clone()],
            datasets([&options.data].into_iter().chain(&options.field)),
            given(&[&options.classes, &options.backbone]),
            reading(&options.input),
        ],
        Command::Fix(fix) => {
            let mut groups = vec![datasets([&fix.fix().data]), reading(&fix.fix().input)];
            if let Fix::Negatives(remedy) = &**fix {
                let reviewed = given(&[&remedy.reviewed]);
                groups.extend([datasets(&remedy.pool), reviewed, features(&remedy.features)]);
            }
            if let Fix::Balance(remedy) = &**fix {
                groups.push(describing(&remedy.describing));
            }
            if let Fix::Review(remedy) = &**fix {
                groups.push(vec![remedy.decisions.clone()]);
            }
            groups
        }
        Command::Train(options) => vec![
            datasets(options.data.iter().chain(&options.adapt)),
            reading(&options.input),
            features(&options.features),
            describing(&options.describing),
        ],
        Command::Signoff(options) => vec![vec![options.project.clone()]],
        Command::Demo(_)
        | Command::Init(_)
        | Command::Cache(_)
        | Command::Explain { .. }
        | Command::Schema
        | Command::Completions { .. } => Vec::new(),
    };
    groups.concat()
}

fn datasets<'a>(arguments: impl IntoIterator<Item = &'a OsString>) -> Vec<PathBuf> {
    arguments.into_iter().map(|argument| loading::path_of(argument)).collect()
}

fn audit(options: &Audit) -> Vec<Vec<PathBuf>> {
    let metadata = options.metadata.files().cloned().collect();
    vec![
        datasets([&options.data]),
        metadata,
        Vec::from_iter(options.predictions.clone()),
        describing(&options.describing),
        corpus_options(&options.corpus_options),
    ]
}

fn corpus_options(options: &CorpusOptions) -> Vec<PathBuf> {
    [reading(&options.input), features(&options.probing.features)].concat()
}

fn reading(input: &Input) -> Vec<PathBuf> {
    input
        .images
        .iter()
        .chain(&input.masks)
        .chain(&input.metadata)
        .chain(&input.map)
        .cloned()
        .collect()
}

fn describing(options: &DescribeOptions) -> Vec<PathBuf> {
    options.concepts.iter().chain(&options.siglip).cloned().collect()
}

fn features(options: &FeatureOptions) -> Vec<PathBuf> {
    let config = options.config();
    options.embeddings.iter().chain(&options.backbone).chain(config.model()).cloned().collect()
}
