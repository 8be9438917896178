//! What every reader produces and every check starts from.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use crate::{Format, Split};

#[derive(Clone, Debug)]
pub struct Dataset {
    pub name: String,
    pub format: Format,
    /// The folder that image paths start from.
    pub root: PathBuf,
    /// After [`align_classes`](crate::align_classes), the same list in every dataset of a run.
    pub classes: Vec<String>,
    pub attribute_names: Vec<String>,
    pub images: Vec<Image>,
    /// How many entries the source lists, with those that were skipped.
    pub rows: usize,
    /// What was assumed or left aside while reading.
    pub notes: Vec<String>,
    pub skipped: Vec<Skipped>,
}

#[derive(Clone, Debug, Default)]
pub struct Image {
    /// Relative to the dataset's root, unless the source gave it whole.
    pub path: PathBuf,
    /// Its place in the source, and so its row in a file of embeddings.
    pub row: usize,
    /// Places in the dataset's classes, ascending.
    pub labels: Vec<usize>,
    pub split: Option<Split>,
    /// One value for each of the dataset's attribute names; empty where it is unknown.
    pub attributes: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Skipped {
    pub path: String,
    pub reason: String,
}

impl Image {
    /// Its class, if it has exactly one.
    pub fn class(&self) -> Option<usize> {
        match self.labels[..] {
            [class] => Some(class),
            _ => None,
        }
    }
}

impl Dataset {
    pub fn new(name: &str, format: Format, root: &Path) -> Self {
        Self {
            name: name.into(),
            format,
            root: root.into(),
            classes: Vec::new(),
            attribute_names: Vec::new(),
            images: Vec::new(),
            rows: 0,
            notes: Vec::new(),
            skipped: Vec::new(),
        }
    }

    pub fn file(&self, image: &Image) -> PathBuf {
        self.root.join(&image.path)
    }

    /// A path as reports give it: from the root, with forward slashes.
    pub fn shown(&self, path: &Path) -> String {
        let relative = path.strip_prefix(&self.root).unwrap_or(path);
        relative.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
    }

    pub fn skip(&mut self, path: &Path, reason: impl ToString) {
        self.skipped.push(Skipped { path: self.shown(path), reason: reason.to_string() });
    }
}

/// Numbers class names in the order that a reader meets them.
#[derive(Default)]
pub(crate) struct ClassNames {
    places: HashMap<String, usize>,
    pub(crate) names: Vec<String>,
}

impl ClassNames {
    pub(crate) fn place(&mut self, name: &str) -> usize {
        if let Some(&place) = self.places.get(name) {
            return place;
        }
        self.places.insert(name.into(), self.names.len());
        self.names.push(name.into());
        self.names.len() - 1
    }
}
