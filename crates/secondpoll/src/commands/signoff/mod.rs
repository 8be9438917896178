//! `signoff`: the audit, the model's examination and the verdict, as one document.

mod first_page;
mod hashes;
mod project;
mod steps;

use std::collections::BTreeMap;

use corpus::guard::resolved;
use corpus::output::{self, quoted};
use corpus::{Error, Mode, Result, RunContext};
use report::{Report, SignOff as Document};
use stats::Confidence;

use super::paths::SIGN_OFF_FILES;
use crate::cli::{Command, Common, SignOff};
use crate::verification::Signed;
use project::Project;
use steps::Steps;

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
    if options.verify {
        let signed = Signed::read(&out.join(SIGN_OFF_FILES[0]))?;
        let inputs = Steps::new(&project, out)?.inputs(&project);
        let hashes = hashes::of_each(&inputs, context).into_iter().flatten().collect();
        let check = signed.verify(&project.settings(), &hashes);
        return Ok(Report {
            settings: project.settings(),
            ..Report::new(Mode::SignOff.name(), vec![check])
        });
    }

    context.guard.protect(
        ["data", "predictions", "model", "field"].into_iter().filter_map(|key| project.path(key)),
    )?;
    let steps = Steps::new(&project, out)?;
    // Hashed first, so that a file which changes during the run fails --verify.
    let mut inputs = steps.inputs(&project);
    let written = BTreeMap::from_iter(inputs.extract_if(.., |name, _| steps.writes(name)));
    let mut hashes: BTreeMap<_, _> =
        hashes::of_each(&inputs, context).into_iter().collect::<Result<_>>()?;
    steps.make_room(out)?;
    let commands = steps.commands();
    let (sections, exit_statuses): (Vec<Report>, Vec<u8>) = commands
        .iter()
        .map(|command| execute(command, commands.len() - 1))
        .collect::<Result<_>>()?;
    hashes.extend(hashes::of_each(&written, context).into_iter().collect::<Result<Vec<_>>>()?);

    let (verdict, check) = first_page::verdict(&sections);
    let priorities = first_page::priorities(&sections);
    let document = Document {
        verdict,
        date: jiff::Timestamp::now().strftime("%Y-%m-%d %H:%M UTC").to_string(),
        hashes,
        title: title(&project),
        page: first_page::entries(steps.trust(), &sections, &check, &priorities),
        sections: sections.into_iter().map(Report::into_section).collect(),
        exit_statuses,
    };
    let report = Report {
        settings: project.settings(),
        priorities: Some(priorities),
        signoff: Some(document),
        next: Some(format!(
            "secondpoll signoff {} --out {} --verify   # before you rely on it",
            quoted(&file),
            quoted(out)
        )),
        ..Report::new(Mode::SignOff.name(), vec![check])
    };
    let texts = [report.to_json(), report.to_html(), report.to_markdown(), report.to_junit()];
    SIGN_OFF_FILES
        .iter()
        .zip(texts)
        .try_for_each(|(name, text)| context.guard.save(&out.join(name), text.as_bytes()))?;
    output::tell(&format!(
        "Wrote {}. Its first page is the one to sign.",
        out.join(SIGN_OFF_FILES[1]).display()
    ));
    Ok(report)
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
        ("threads", common.threads.map(|threads| threads.get().into())),
        ("cache", common.cache.as_ref().map(|cache| resolved(cache).to_string_lossy().into())),
    ];
    given
        .into_iter()
        .for_each(|(key, value)| value.into_iter().for_each(|value| project.set(key, value)));
    Ok(())
}

/// "model.onnx on data.yaml"
fn title(project: &Project) -> String {
    let paths = [project.path("model").or(project.path("predictions")), project.path("data")];
    let name = |path: std::path::PathBuf| {
        resolved(&path).file_name().unwrap_or_default().to_string_lossy().into_owned()
    };
    Vec::from_iter(paths.into_iter().flatten().map(name)).join(" on ")
}
