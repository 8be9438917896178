//! The commands that a project stands for, and the inputs that they name.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use corpus::loading::path_of;
use corpus::{Error, Result, RunContext};
use data::{ReadOptions, Table};
use evaluation::inference::loading::open;
use evaluation::sampling::file::is_plan;
use report::Report;

use super::Execute;
use super::answers::{FIELD_PREDICTIONS, Form, PREDICTIONS};
use super::first_page::examination;
use super::hashes::Input;
use super::project::Project;
use crate::cli::{Audit, Command, Common, Examine, Trust};
use crate::commands::paths;

const FIELD_LIST: &str = "field-images.csv";

pub(super) struct Steps {
    audit: Option<Command>,
    examine: Option<Command>,
    trust: Option<Command>,
    /// Where `examine` writes the model's answers.
    scratch: PathBuf,
    /// The names of what it writes there.
    pub(super) written: Vec<String>,
}

/// Returns the form of the answers of the project's model. One that cannot be opened is left for `examine`
/// to refuse.
pub(super) fn form_of_answers(project: &Project) -> Result<Form> {
    let steps = Steps::new(project, Path::new(""), Form::Table)?;
    let Some(options) = steps.examine() else { return Ok(Form::Table) };
    let context = RunContext { device: options.common.device, ..RunContext::default() };
    Ok(match open(&options.config(), &context) {
        Ok(model) if model.is_segmenter() => Form::Masks,
        Ok(model) if model.is_detector() => Form::Detections,
        _ => Form::Table,
    })
}

/// Whether it is a table of image files and nothing else.
fn is_list_of_images(path: &Path) -> bool {
    let is_list =
        |table: Table| table.columns.len() == 1 && table.has_images(None).unwrap_or(false);
    data::is_table(path) && Table::read(path, data::FILE).is_ok_and(is_list)
}

impl Steps {
    /// Any `form` of the answers will do where the commands will not be run.
    pub(super) fn new(project: &Project, scratch: &Path, form: Form) -> Result<Self> {
        let [data, given, model, field] = Project::PATHS.map(|key| project.path(key));
        let images = field.as_deref().filter(|path| {
            model.is_some() && (data::holds_images(path) || is_list_of_images(path))
        });
        let test_name = (model.is_some() && given.is_none()).then(|| form.name(PREDICTIONS));
        let answers_field = images.is_some() && form != Form::Masks;
        let field_name = answers_field.then(|| form.name(FIELD_PREDICTIONS));
        let [test_answers, field_answers] = [&test_name, &field_name].map(|name| {
            let file = scratch.join(name.as_ref()?);
            // A separator at its end makes it a folder.
            Some(if form == Form::Masks { file.join("") } else { file })
        });
        // A detector's results do not name the images in which it found nothing.
        let field_list =
            (answers_field && form == Form::Detections).then(|| scratch.join(FIELD_LIST));

        let trust = |predictions: &PathBuf| {
            // A plan's images are from the field, so the data can only leak into them.
            let role = if is_plan(predictions) { "train" } else { "data" };
            let field = field_answers.as_deref().or(field.as_deref());
            project.command(
                "trust",
                &[predictions],
                &[
                    (role, data.as_deref()),
                    ("field", field),
                    ("field-images", field_list.as_deref()),
                ],
            )
        };
        let trust = given.as_ref().or(test_answers.as_ref()).map(trust).transpose()?;
        let paths = [
            ("field", images),
            (PREDICTIONS, test_answers.as_deref()),
            (FIELD_PREDICTIONS, field_answers.as_deref()),
        ];
        let examine = model
            .zip(data.as_ref())
            .map(|(model, data)| project.command("examine", &[&model, data], &paths));
        let mut examine = examine.transpose()?;
        if let (Some(Command::Examine(examine)), Some(Command::Trust(trust))) =
            (&mut examine, &trust)
        {
            let mut signed = trust.config();
            signed.deployment.field.take_if(|_| answers_field);
            let is_given =
                given.is_some() || signed.deployment.field.is_some() && form == Form::Table;
            (examine.signed_predictions, examine.field_list) =
                (is_given.then_some(signed), field_list);
        }
        Ok(Self {
            audit: data.map(|data| project.command("audit", &[&data], &[])).transpose()?,
            examine,
            trust,
            scratch: scratch.into(),
            written: test_name.into_iter().chain(field_name).collect(),
        })
    }

    /// Gives each command's report and exit status. They name the model's answers without the scratch
    /// folder, which is about to go.
    pub(super) fn run(&mut self, execute: Execute) -> Result<(Vec<Report>, Vec<u8>)> {
        let prefix = self.scratch.join("").to_string_lossy().into_owned();
        let (others, mut sections, mut exit_statuses) = (self.commands().len() - 1, vec![], vec![]);
        for command in [&mut self.audit, &mut self.examine, &mut self.trust].into_iter().flatten() {
            if let Command::Trust(options) = command {
                options.examination = examination(&sections);
            }
            let (mut section, exit_status) = execute(command, others)
                .map_err(|error| Error::new(error.to_string().replace(&prefix, "")))?;
            section.rewrite(&|text| text.replace(&prefix, "").into());
            sections.push(section);
            exit_statuses.push(exit_status);
        }
        Ok((sections, exit_statuses))
    }

    fn commands(&self) -> Vec<&Command> {
        self.audit.iter().chain(&self.examine).chain(&self.trust).collect()
    }

    /// Returns the options that each of the commands has, in their order.
    pub(super) fn common_options(&self) -> impl Iterator<Item = &Common> {
        self.audit()
            .map(|options| &options.corpus_options.common)
            .into_iter()
            .chain(self.examine().map(|options| &options.common))
            .chain(self.trust().map(|options| &options.common))
    }

    fn audit(&self) -> Option<&Audit> {
        if let Some(Command::Audit(options)) = &self.audit { Some(options) } else { None }
    }

    fn examine(&self) -> Option<&Examine> {
        if let Some(Command::Examine(options)) = &self.examine { Some(options) } else { None }
    }

    fn trust(&self) -> Option<&Trust> {
        if let Some(Command::Trust(options)) = &self.trust { Some(options) } else { None }
    }

    /// Returns each input by its key, or else by its path within the project.
    pub(super) fn inputs(&self, project: &Project) -> BTreeMap<String, Input> {
        let reading = self.audit().map_or_else(ReadOptions::default, |audit| ReadOptions {
            file: audit.columns.file.clone(),
            label: audit.columns.label.clone(),
            ..audit.corpus_options.input.config().read_options(0)
        });
        let mut covered = Vec::from_iter(reading.images.iter().chain(&reading.masks).cloned());
        let mut inputs = BTreeMap::new();
        for key in Project::PATHS {
            let Some(path) = project.path(key) else { continue };
            covered.push(path.clone());
            let input = match key {
                "data" => Input::Dataset(path, reading.clone().into()),
                _ => Input::Path(path),
            };
            inputs.insert(key.into(), input);
        }
        let made = self.written.iter().map(String::as_str).chain([FIELD_LIST]);
        covered.extend(made.map(|name| self.scratch.join(name)));

        let datasets = self.trust().into_iter().flat_map(|options| [&options.train, &options.data]);
        let field = self.examine().and_then(|options| options.field.as_deref());
        let datasets = datasets.flatten().map(|path| path.as_os_str()).chain(field).map(path_of);
        let datasets = Vec::from_iter(datasets.filter(|path| path.is_file()));
        let baselines = self.common_options().filter_map(|common| common.baseline.clone());
        let named = self.commands().into_iter().flat_map(paths::inputs).chain(baselines);
        for path in named.filter(|path| path.exists() && !covered.contains(path)) {
            inputs.entry(project.name_of(&path)).or_insert(match datasets.contains(&path) {
                true => Input::Dataset(
                    path,
                    ReadOptions { fps: reading.fps, ..Default::default() }.into(),
                ),
                false => Input::Path(path),
            });
        }
        inputs
    }
}
