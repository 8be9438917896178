//! What an earlier `signoff.json` recorded, and how that compares with the files as they are now.

use std::collections::BTreeMap;
use std::path::Path;

use corpus::{Error, Result, RunContext};
use report::{CheckReport, OpenedFiles, Report, SignOff, Statement};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::answers::{self, Form, PREDICTIONS};
use super::further;
use super::hashes::{self, Input};
use super::project::{FURTHER_REQUIREMENTS, Project, safe_to_send};
use super::steps::Steps;
use super::{statement, version_1};
use crate::commands::paths::SIGN_OFF_FILES;
use crate::sha256;
use crate::verification::{self, State};

const RECORD: &str = SIGN_OFF_FILES[0];
/// A file cannot hold its own hash, so the record is hashed with this in that place.
const BLANK: &str = "0000000000000000000000000000000000000000000000000000000000000000";

#[derive(Deserialize)]
pub(super) struct Stored {
    schema: u32,
    /// Version 1 has neither this key, nor `opened`, nor `files`.
    document_version: Option<u32>,
    date: String,
    version: String,
    verdict: String,
    #[serde(default)]
    document: Statement,
    settings: Map<String, Value>,
    hashes: BTreeMap<String, String>,
    #[serde(default)]
    opened: BTreeMap<String, OpenedFiles>,
    #[serde(default)]
    files: BTreeMap<String, String>,
    #[serde(skip)]
    text: String,
}

/// Adds the record's hash of itself to a report whose other hashes are all there.
pub(super) fn seal(report: &mut Report) {
    let set = |report: &mut Report, hash: String| {
        let document = report.signoff.as_mut().expect("only a sign-off is sealed");
        document.files.insert(RECORD.into(), hash);
    };
    set(report, BLANK.into());
    set(report, sha256::of_bytes(report.to_json().as_bytes()));
}

impl Stored {
    pub(super) fn read(out: &Path) -> Result<Self> {
        let path = out.join(RECORD);
        if !path.is_file() {
            return Err(Error::about(&path, "does not exist; write it first, without --verify"));
        }
        let text = data::read_text(&path)?;
        let is_known = |stored: &Self| {
            stored.schema <= Report::SCHEMA && stored.document_version <= Some(SignOff::VERSION)
        };
        let stored = serde_json::from_str(&text).ok().filter(is_known).ok_or_else(|| {
            let advice = "update secondpoll, or sign off again";
            Error::about(&path, format!("is damaged, or from a later release; {advice}"))
        })?;
        Ok(Self { text, ..stored })
    }

    /// The hash of the predictions, if that sign-off made them itself.
    fn own_predictions(&self) -> Option<&String> {
        self.hashes.get(PREDICTIONS).filter(|_| !self.settings.contains_key(PREDICTIONS))
    }

    /// Whether this file or folder is just as that sign-off wrote it.
    pub(super) fn wrote(&self, path: &Path, context: &RunContext) -> bool {
        let mut written = self.files.values().chain(self.own_predictions());
        hashes::of_path(path, context).is_ok_and(|now| written.any(|hash| *hash == now.hash))
    }

    pub(super) fn verify(
        &self,
        project: &Project,
        out: &Path,
        context: &RunContext,
    ) -> Result<CheckReport> {
        let inputs = self.inputs(project, out, context)?;
        let hashed = hashes::of_each(&inputs, context).flatten().collect();
        let mut now = State {
            settings: project
                .settings()
                .into_iter()
                .chain(statement::settings(&project.statement))
                .collect(),
            hashes: hashes::shown(&hashed),
            opened: BTreeMap::new(),
        };
        // What was required on the command line need not be typed again.
        if let Some(required) = self.settings.get(FURTHER_REQUIREMENTS) {
            now.settings.entry(FURTHER_REQUIREMENTS).or_insert(required.clone());
        }
        if let (None, Some(Input::Dataset(path, options)), Some(signed)) =
            (self.document_version, inputs.get("data"), self.hashes.get("data"))
            && now.hashes.get("data").is_some_and(|hash| hash != signed)
            && version_1::is_unchanged(path, options, signed, context)?
        {
            now.hashes.insert("data".into(), signed.clone());
        }
        for (name, opened) in &self.opened {
            let Some(input) = hashed.get(name) else { continue };
            let opened = further::hash(project.folder(), opened.keys.clone(), input, context)?;
            now.opened.insert(name.clone(), opened.hash);
        }
        for (name, hash) in &self.files {
            let hash = match &**name {
                RECORD => Some(sha256::of_bytes(self.text.replace(hash, BLANK).as_bytes())),
                _ => hashes::of_path(&out.join(name), context).ok().map(|file| file.hash),
            };
            now.hashes.extend(hash.map(|hash| (name.clone(), hash)));
        }
        let signed = State {
            settings: self
                .settings
                .iter()
                .map(|(key, value)| (key.clone(), safe_to_send(value)))
                .chain(statement::settings(&self.document))
                .collect(),
            hashes: self.hashes.clone().into_iter().chain(self.files.clone()).collect(),
            opened: self
                .opened
                .iter()
                .map(|(name, files)| (name.clone(), files.hash.clone()))
                .collect(),
        };
        let mut outcome =
            format!("The verdict was {}, by secondpoll {}.", self.verdict, self.version);
        if self.document_version.is_none() {
            outcome += " That document recorded neither its own files nor all that the inputs lead \
                        to, such as weights and legends; sign off again to cover those.";
        }
        Ok(verification::verify(&signed, &now, &self.date, &outcome))
    }

    /// The inputs as this document's version hashed them.
    fn inputs(
        &self,
        project: &Project,
        out: &Path,
        context: &RunContext,
    ) -> Result<BTreeMap<String, Input>> {
        let mut inputs = Steps::new(project, out, Form::Table)?.inputs(project);
        if self.document_version.is_none() {
            inputs.retain(|name, _| name == "data" || project.path(name).is_some());
            inputs.extend(
                project.path("model").map(|model| ("model".into(), Input::ModelOfVersion1(model))),
            );
            for name in self.hashes.keys().filter(|name| !Project::PATHS.contains(&name.as_str())) {
                inputs.insert(name.clone(), Input::Path(project.folder().join(name)));
            }
        }
        if self.own_predictions().is_some() && !inputs.contains_key(PREDICTIONS) {
            let present = answers::names(PREDICTIONS).map(|name| out.join(name)).into_iter();
            let signed =
                present.filter(|path| path.exists()).max_by_key(|path| self.wrote(path, context));
            inputs.extend(signed.map(|path| (PREDICTIONS.into(), Input::Path(path))));
        }
        Ok(inputs)
    }
}
