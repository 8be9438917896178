//! The commands that a project stands for, and the files that they read.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use corpus::guard::is_own_output;
use corpus::output::unwritable;
use corpus::{Error, Result, RunContext};
use data::ReadOptions;
use evaluation::inference::loading::open;
use evaluation::sampling::file::is_plan;

use super::hashes::Input;
use super::project::Project;
use crate::cli::{Command, Trust};
use crate::commands::paths;

pub(super) struct Steps {
    audit: Command,
    examine: Option<Command>,
    trust: Option<Command>,
    /// Where `examine` writes, if the project gives no predictions.
    written: Option<PathBuf>,
}

impl Steps {
    pub(super) fn new(project: &Project, out: &Path) -> Result<Self> {
        let [data, given, model, field] =
            ["data", "predictions", "model", "field"].map(|key| project.path(key));
        let data = data.expect("a project has data");
        let images = field.as_deref().filter(|path| data::holds_images(path));
        let (mut examine, mut written, mut field_written) = (None, None, None);
        if let Some(model) = &model {
            let command = |paths: &[_]| project.command("examine", &[model, &data], paths);
            let ending = ending_of_predictions(&command(&[])?);
            let place = |stem: &str| out.join(format!("{stem}{ending}"));
            written = given.is_none().then(|| place("predictions"));
            field_written = images.filter(|_| ending != "/").map(|_| place("field-predictions"));
            let paths = [
                ("field", images),
                ("predictions", written.as_deref()),
                ("field-predictions", field_written.as_deref()),
            ];
            examine = Some(command(&paths)?);
        }
        let trust = |predictions: &PathBuf| {
            // A plan's images are from the field, so the data can only leak into them.
            let role = if is_plan(predictions) { "train" } else { "data" };
            let field = field_written.as_deref().or(field.as_deref());
            project.command("trust", &[predictions], &[(role, Some(&data)), ("field", field)])
        };
        let trust = given.as_ref().or(written.as_ref()).map(trust).transpose()?;
        Ok(Self { audit: project.command("audit", &[&data], &[])?, examine, trust, written })
    }

    pub(super) fn commands(&self) -> Vec<&Command> {
        [&self.audit].into_iter().chain(&self.examine).chain(&self.trust).collect()
    }

    pub(super) fn trust(&self) -> Option<&Trust> {
        if let Some(Command::Trust(options)) = &self.trust { Some(options) } else { None }
    }

    /// Whether the run itself makes the input of this name.
    pub(super) fn writes(&self, name: &str) -> bool {
        name == "predictions" && self.written.is_some()
    }

    /// An earlier sign-off's folder of masks gives way to the new one.
    pub(super) fn make_room(&self, out: &Path) -> Result<()> {
        std::fs::create_dir_all(out).map_err(|error| unwritable(out, error))?;
        let Some(folder) = self.written.as_ref().filter(|path| path.is_dir()) else {
            return Ok(());
        };
        let record = out.join(paths::SIGN_OFF_FILES[0]);
        let hash = super::hashes::of_files(
            folder,
            data::files_under(folder)?.into_iter().map(|file| folder.join(file)),
            &RunContext::default(),
        )?;
        if !is_own_output(&record) || !data::read_text(&record)?.contains(&hash) {
            return Err(Error::about(
                folder,
                "is not as a finished sign-off left it; remove it, or name another --out",
            ));
        }
        std::fs::remove_dir_all(folder).map_err(|error| unwritable(folder, error))
    }

    /// Each by its key, or else by its path within the project.
    pub(super) fn inputs(&self, project: &Project) -> BTreeMap<String, Input> {
        let Command::Audit(audit) = &self.audit else { unreachable!("it was parsed as an audit") };
        let (input, columns) = (&audit.corpus_options.input, &audit.columns);
        let reading = ReadOptions {
            format: input.format,
            images: input.images.first().cloned(),
            masks: input.masks.first().cloned(),
            file: columns.file.clone(),
            label: columns.label.clone(),
            fps: input.fps,
            ..ReadOptions::default()
        };
        let mut covered = Vec::from_iter(reading.images.iter().chain(&reading.masks).cloned());
        let model = project.path("model").map(|model| paths::model_files(&model));
        covered.extend(model.iter().flatten().cloned().chain(self.written.clone()));
        covered.extend(
            ["data", "predictions", "field"].into_iter().filter_map(|key| project.path(key)),
        );
        if let Some(Command::Examine(options)) = &self.examine {
            covered.extend(options.field_predictions.clone());
        }
        let present = |files: Vec<PathBuf>| {
            (0..).zip(files).filter(|own| own.0 == 0 || own.1.is_file()).map(|own| own.1)
        };
        let named = [
            ("data", project.path("data").map(|path| Input::Dataset(path, reading))),
            ("predictions", project.path("predictions").or(self.written.clone()).map(Input::Path)),
            ("model", model.map(|files| Input::Model(present(files).collect()))),
            ("field", project.path("field").map(Input::Path)),
        ];
        let mut inputs = BTreeMap::from_iter(
            named.into_iter().filter_map(|(name, input)| Some((name.to_owned(), input?))),
        );
        for path in self
            .commands()
            .into_iter()
            .flat_map(paths::inputs)
            .filter(|own| own.exists() && !covered.contains(own))
        {
            let name = path
                .strip_prefix(project.folder())
                .unwrap_or(&path)
                .to_string_lossy()
                .replace('\\', "/");
            inputs.entry(name).or_insert(Input::Path(path));
        }
        inputs
    }
}

/// A model that cannot be opened is left for `examine` to refuse.
fn ending_of_predictions(examine: &Command) -> &'static str {
    let Command::Examine(options) = examine else { unreachable!("it was parsed as `examine`") };
    match open(&options.config(), &RunContext::default()) {
        Ok(model) if model.is_segmenter() => "/",
        Ok(model) if model.is_detector() => ".json",
        _ => ".csv",
    }
}
