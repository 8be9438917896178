//! What an audit is told about a dataset's people, places, times and history.

use std::collections::{BTreeSet, HashMap, HashSet};

use data::Moment;
use world::registry::Registry;
use world::{Country, Licence};

use super::Corpus;
use crate::features::ImageId;
use crate::places::Places;

#[derive(Default)]
pub struct AuditMetadata {
    /// Attributes, or `country`, `region` and `income`.
    pub by: Vec<String>,
    pub subject: Option<usize>,
    pub population: Vec<Stated>,
    pub places: Places,
    /// Each image's moment, from a column. The list is empty without such a column.
    pub moments: Vec<Option<Moment>>,
    /// The images in which a detector found people, and how its output was read.
    pub detected: Option<(BTreeSet<ImageId>, String)>,
    /// Yang and others' lists, by synset.
    pub unsafe_synsets: HashSet<String>,
    pub imageability: HashMap<String, f64>,
    pub lineage: Lineage,
}

/// A group's share of the population.
pub struct Stated {
    /// Its value of each of `by`, where that is stated.
    pub values: Vec<Option<String>>,
    pub share: f64,
}

#[derive(Default)]
pub struct Lineage {
    /// Only an audit has one.
    pub registry: Option<Registry>,
    /// The dataset's name, and those of its file and folders.
    pub names: Vec<String>,
    /// The registry's telltale files that lie at its root.
    pub files: Vec<String>,
    pub parents: Vec<(String, Option<Licence>)>,
    pub pretrained: Vec<String>,
    pub licence: Option<Licence>,
    /// Whether `--use` says that it is commercial.
    pub is_commercial: Option<bool>,
}

impl Corpus {
    /// Finds the country by the user's columns, or else by EXIF.
    pub fn country(&self, image: ImageId) -> Option<&'static Country> {
        self.metadata
            .places
            .countries
            .get(image)
            .copied()
            .flatten()
            .or_else(|| Country::at(self.origin(image)?.position?))
    }

    pub fn moment(&self, image: ImageId) -> Option<Moment> {
        self.metadata
            .moments
            .get(image)
            .cloned()
            .flatten()
            .or_else(|| self.image(image).dicom.as_ref()?.studied.clone())
            .or_else(|| Moment::at(self.origin(image)?.taken?))
    }

    /// Finds the licences by a column, or by COCO's field.
    pub fn licences(&self) -> impl Iterator<Item = Option<&str>> {
        let column =
            self.column(&["licence", "license", "license_name", "licence_name", "license_url"]);
        self.members[0].iter().map(move |&image| {
            self.cell(image, column).or(self
                .image(image)
                .licence
                .as_deref()
                .filter(|text| !data::is_unknown(text)))
        })
    }
}
