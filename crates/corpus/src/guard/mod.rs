//! The one way to write a result. A run declares its outputs, and every input is checked against
//! them as soon as it is known, so that nothing an input resolves to is ever replaced.

mod ours;
mod paths;
#[cfg(test)]
mod tests;

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use data::{Dataset, Format};
use opened::Journal;

use crate::error::{Error, Result};
use crate::output::{is_stream, unwritable, write_atomically};
use paths::{Identity, follow, follow_from, is_within};

pub use ours::is_own_output;
pub use paths::resolved;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// A report or a table. It may lie in a dataset's folder, as after `audit . --html a.html`.
    Report,
    /// One of the files of a datasheet or a sign-off. It `is_ours` if its command knows that it
    /// wrote what is there, even where that is no report or table.
    Document { is_ours: bool },
    /// A folder that is replaced whole.
    Folder,
}

struct Output {
    flag: &'static str,
    kind: Kind,
    typed: PathBuf,
    place: PathBuf,
    /// What is there now.
    replaces: Option<Identity>,
}

#[derive(Default)]
pub struct WriteGuard {
    outputs: Vec<Output>,
    /// The files that the run has opened, where it records them.
    pub journal: Option<Journal>,
}

impl WriteGuard {
    /// Refuses, before any long work, an output that could not be written at the end.
    pub fn declare(&mut self, flag: &'static str, kind: Kind, path: &Path) -> Result<()> {
        if kind != Kind::Folder && path.is_dir() {
            return Err(Error::about(path, "is a folder; name a file to write"));
        }
        if kind == Kind::Report && is_stream(path) {
            return Ok(());
        }
        let place = resolved(path);
        if let Some(other) = self.outputs.iter().find(|output| output.place == place) {
            let advice =
                format!("is written by {} too; {flag} needs a file of its own", other.flag);
            return Err(Error::about(path, advice));
        }
        if place.is_file() && data::is_image(&place) {
            return Err(Error::about(path, format!("is an image; name another {flag}")));
        }
        let folder = place.parent().unwrap_or(&place);
        if kind == Kind::Report && !self.will_make(folder) {
            tempfile::tempfile_in(folder).map_err(|error| unwritable(path, error.kind()))?;
        }
        let replaces = Identity::of(&place);
        self.outputs.push(Output { flag, kind, typed: path.into(), place, replaces });
        Ok(())
    }

    /// Refuses to replace a file that we did not write. `--force` skips this.
    pub fn refuse_foreign_files(&self) -> Result<()> {
        let foreign = self.outputs.iter().find(|output| output.replaces_foreign_file());
        foreign.map_or(Ok(()), |output| Err(not_ours(&output.typed, output.flag)))
    }

    fn will_make(&self, folder: &Path) -> bool {
        self.outputs.iter().any(|output| match output.kind {
            Kind::Folder => output.place == folder,
            Kind::Document { .. } => output.place.parent() == Some(folder),
            Kind::Report => false,
        })
    }

    /// Refuses outputs that would harm any of these files or folders, which the run reads.
    pub fn protect(&self, inputs: impl IntoIterator<Item = PathBuf>) -> Result<()> {
        let inputs: Vec<PathBuf> = inputs.into_iter().collect();
        self.protect_files(inputs.iter().cloned())?;
        for folder in inputs.iter().filter(|input| input.is_dir()) {
            self.refuse_within(folder, |output| {
                output.kind != Kind::Report || output.replaces_foreign_file()
            })?;
        }
        Ok(())
    }

    /// Protects every file of a dataset, wherever its annotations and links lead.
    pub fn protect_dataset(&self, dataset: &Dataset) -> Result<()> {
        self.protect_files(dataset.files())?;
        // A manifest, a video or a shard may lie among files that have nothing to do with it.
        if dataset.format.when_written() != Format::Manifest && dataset.shards.is_empty() {
            self.refuse_within(&dataset.root, Output::replaces_foreign_file)?;
        }
        // Whatever is put into a YOLO image folder becomes part of the dataset.
        if dataset.format == Format::Yolo && dataset.has_images {
            let folders: BTreeSet<&Path> =
                dataset.images.iter().filter_map(|image| image.path.parent()).collect();
            for folder in folders.into_iter().filter(|folder| !folder.as_os_str().is_empty()) {
                self.refuse_within(&dataset.root.join(folder), |output| {
                    output.kind == Kind::Folder
                })?;
            }
        }
        Ok(())
    }

    /// Refuses to replace any of the files, or a folder or link on the way to one.
    pub fn protect_files(&self, files: impl Iterator<Item = PathBuf>) -> Result<()> {
        self.protect_from(|_| true, files)
    }

    /// Keeps `--force` from replacing a file that an input has led to, such as a model's weights. A
    /// datasheet is exempt, as it is meant to replace the card that it has read.
    pub fn protect_opened(&self) -> Result<()> {
        let is_forced = |output: &Output| match output.kind {
            Kind::Report => output.replaces_foreign_file(),
            Kind::Document { .. } => false,
            Kind::Folder => true,
        };
        let entries = self.journal.iter().flat_map(Journal::entries);
        self.protect_from(is_forced, entries.map(|entry| entry.file))
    }

    fn protect_from(
        &self,
        is_meant: impl Fn(&Output) -> bool,
        files: impl Iterator<Item = PathBuf>,
    ) -> Result<()> {
        let outputs = self.outputs.iter().filter(|output| output.replaces.is_some());
        let outputs = Vec::from_iter(outputs.filter(|output| is_meant(output)));
        if outputs.is_empty() {
            return Ok(());
        }
        let mut folders = HashMap::new();
        for file in files {
            let mut harmful = None;
            let mut visit = |place: &Path| {
                let identity = Identity::of(place);
                harmful = harmful.or(outputs.iter().find(|output| output.replaces == identity));
            };
            // Many files share a folder, which is followed once.
            let (folder, name) = match file.parent().zip(file.file_name()) {
                Some((folder, name)) => (folder, Path::new(name)),
                None => (&*file, Path::new("")),
            };
            let start =
                folders.entry(folder.to_owned()).or_insert_with(|| follow(folder, &mut visit));
            follow_from(start.clone(), name, &mut 0, &mut visit);
            if let Some(output) = harmful {
                return Err(output.would_replace(&file));
            }
        }
        Ok(())
    }

    fn refuse_within(&self, folder: &Path, is_harmful: impl Fn(&Output) -> bool) -> Result<()> {
        let mut inside = self.outputs.iter().filter(|output| is_within(&output.place, folder));
        match inside.find(|output| is_harmful(output)) {
            Some(output) => Err(lies_inside(&output.typed, output.flag, folder)),
            None => Ok(()),
        }
    }

    /// Where a declared folder really is.
    pub fn folder(&self, path: &Path) -> &Path {
        &self.declared(path).expect("a command declares its output folder").place
    }

    fn declared(&self, path: &Path) -> Option<&Output> {
        self.outputs.iter().find(|output| output.typed == path)
    }

    /// Writes a declared file whole or not at all.
    pub fn save(&self, path: &Path, bytes: &[u8]) -> Result<()> {
        self.protect_opened()?;
        let written = match self.declared(path) {
            None if is_stream(path) => std::fs::write(path, bytes),
            None => unreachable!("a command declares every file that it writes"),
            Some(Output { place, replaces, flag, .. }) => {
                let is_new = Identity::of(place).is_some_and(|now| Some(now) != *replaces);
                if is_new && !is_own_output(place) {
                    let advice = format!("is another result of this run; name another {flag}");
                    return Err(Error::about(path, advice));
                }
                std::fs::create_dir_all(place.parent().unwrap_or(place))
                    .and_then(|()| write_atomically(place, bytes))
            }
        };
        written.map_err(|error| unwritable(path, error))
    }
}

impl Output {
    fn replaces_foreign_file(&self) -> bool {
        self.place.is_file()
            && self.kind != (Kind::Document { is_ours: true })
            && !is_own_output(&self.place)
    }

    fn would_replace(&self, input: &Path) -> Error {
        let problem = match self.kind {
            Kind::Folder => format!("holds {}, which this run needs", input.display()),
            _ => "is an input of this run".into(),
        };
        Error::about(&self.typed, format!("{problem}; name another {}", self.flag))
    }
}

/// Refuses a `path`, which the option `flag` names, within any of the `inputs`.
pub fn ensure_outside<'a>(
    path: &Path,
    flag: &str,
    inputs: impl IntoIterator<Item = &'a PathBuf>,
) -> Result<()> {
    let place = resolved(path);
    let holder = inputs.into_iter().find(|input| is_within(&place, input));
    holder.map_or(Ok(()), |input| Err(lies_inside(path, flag, input)))
}

/// The refusal to replace a file that is not, or is no longer, as we wrote it.
pub fn not_ours(path: &Path, flag: &str) -> Error {
    let advice = format!("name another {flag}, or give --force to replace it");
    Error::about(path, format!("exists already and may hold your work; {advice}"))
}

fn lies_inside(path: &Path, flag: &str, input: &Path) -> Error {
    let input = input.display();
    Error::about(
        path,
        format!("lies inside {input}, and datasets are never written to; name another {flag}"),
    )
}
