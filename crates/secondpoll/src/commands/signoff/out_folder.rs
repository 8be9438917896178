//! The folder that `--out` names: which of its files a sign-off may replace, and which it removes.

use std::collections::BTreeMap;
use std::path::Path;

use corpus::guard::{Kind, WriteGuard, is_own_output, not_ours, resolved};
use corpus::output::unwritable;
use corpus::publishing::{self, NewFile};
use corpus::{Result, RunContext};
use opened::Entry;

use super::answers::{self, FIELD_PREDICTIONS, PREDICTIONS};
use super::hashes::Input;
use super::stored::Stored;
use crate::commands::paths::SIGN_OFF_FILES;

pub(super) struct OutFolder<'a> {
    path: &'a Path,
    /// It knows the model's answers. The run's own guard knows the four files that every sign-off has.
    guard: WriteGuard,
    /// An earlier sign-off's answers, which this one neither writes again nor reads.
    outdated: Vec<String>,
}

impl<'a> OutFolder<'a> {
    /// Refuses, before any long work, a folder in which the answers with the names in `written` would
    /// replace an input or a user's file.
    pub(super) fn claim(
        path: &'a Path,
        written: &[String],
        inputs: &BTreeMap<String, Input>,
        force: bool,
        context: &RunContext,
    ) -> Result<Self> {
        opened::ignore(&path.join(SIGN_OFF_FILES[0]));
        let earlier = Stored::read(path).ok();
        let is_earlier =
            |place: &Path| earlier.as_ref().is_some_and(|stored| stored.wrote(place, context));
        let inputs = || inputs.values().map(|input| input.path().to_owned());
        let mut guard = WriteGuard::default();
        for place in written.iter().map(|name| path.join(name)) {
            let is_ours = force || is_own_output(&place) || is_earlier(&place);
            let kind = if place.is_dir() { Kind::Folder } else { Kind::Document { is_ours } };
            guard.declare("--out", kind, &place)?;
            guard.protect(inputs())?;
            if place.exists() && !is_ours {
                return Err(not_ours(&place, "--out"));
            }
        }
        context.guard.protect(inputs())?;
        std::fs::create_dir_all(path).map_err(|error| unwritable(path, error))?;
        let is_outdated = |name: &String| {
            let place = resolved(&path.join(name));
            !written.contains(name)
                && is_earlier(&place)
                && !inputs().any(|input| resolved(&input).starts_with(&place))
        };
        let names = [PREDICTIONS, FIELD_PREDICTIONS].into_iter().flat_map(answers::names);
        Ok(Self { path, guard, outdated: names.filter(is_outdated).collect() })
    }

    /// `opened` are the files that the run has read, of which none is replaced.
    pub(super) fn publish(self, files: &[NewFile], opened: Vec<Entry>) -> Result<()> {
        self.guard.protect_files(opened.into_iter().map(|entry| entry.file))?;
        let outdated = Vec::from_iter(self.outdated.iter().map(String::as_str));
        publishing::publish(self.path, files, &outdated)
    }
}
