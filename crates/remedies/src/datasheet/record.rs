//! The fingerprint that ties a datasheet to its data.

use std::collections::{BTreeMap, HashMap};

use corpus::{Corpus, ImageId};
use serde::{Deserialize, Serialize};

/// Its hashes must never change for the same data, or stored datasheets would fail.
#[derive(Clone, Serialize, Deserialize, PartialEq)]
pub struct Record {
    pub version: u32,
    pub(super) images: usize,
    files: String,
    annotations: String,
    attributes: String,
    /// Absent without mask files, and in records from before those were read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    masks: Option<String>,
    /// No part of the fingerprint, which is the data's.
    answers: String,
    /// The hash of each document as it was written, which shows a later edit. Older records lack it.
    #[serde(default)]
    pub(super) documents: BTreeMap<String, String>,
}

/// A checkout on Windows changes the line endings, and nothing that anyone wrote.
pub(super) fn hash_of_text(text: &str) -> String {
    blake3::hash(text.replace('\r', "").as_bytes()).to_hex()[..32].into()
}

impl Record {
    pub const VERSION: u32 = 1;

    pub fn of(corpus: &Corpus, answers: &super::Answers) -> Self {
        let contents: HashMap<ImageId, _> =
            corpus.contents.iter().copied().filter(|_| corpus.has_pixels).collect();
        let hash = |describe: &dyn Fn(ImageId) -> serde_json::Value| {
            let mut hashes: Vec<[u8; 32]> = corpus.members[0]
                .iter()
                .map(|&image| blake3::hash(describe(image).to_string().as_bytes()).into())
                .collect();
            hashes.sort_unstable();
            blake3::hash(hashes.as_flattened()).to_hex()[..32].to_owned()
        };
        let annotations = |image: ImageId| {
            let (entry, name) = (corpus.image(image), |class: usize| &corpus.classes()[class]);
            let mut labels: Vec<String> =
                entry.labels.iter().map(|&class| name(class).clone()).collect();
            labels.extend(entry.boxes.iter().map(|object| {
                format!(
                    "{} {:?} {}",
                    name(object.class),
                    object.rect.edges().map(f32::to_bits),
                    object.crowd
                )
            }));
            labels.sort_unstable();
            serde_json::json!([
                corpus.path(image),
                entry.split.as_ref().map(ToString::to_string),
                labels
            ])
        };
        let attributes = |image: ImageId| {
            let cells: BTreeMap<_, _> = corpus.datasets[0]
                .attribute_names
                .iter()
                .zip(&corpus.image(image).attributes)
                .collect();
            let country = corpus
                .metadata
                .places
                .countries
                .get(image)
                .copied()
                .flatten()
                .map(|country| country.code);
            serde_json::json!([corpus.path(image), cells, country])
        };
        let masks = |image: ImageId| {
            corpus.image(image).regions.as_ref().map_or(&[][..], |regions| &regions.contents)
        };
        Self {
            version: Self::VERSION,
            images: corpus.members[0].len(),
            files: hash(&|image| serde_json::json!([corpus.path(image), contents.get(&image)])),
            annotations: hash(&annotations),
            attributes: hash(&attributes),
            masks: corpus.members[0]
                .iter()
                .any(|&image| !masks(image).is_empty())
                .then(|| hash(&|image| serde_json::json!([corpus.path(image), masks(image)]))),
            answers: blake3::hash(serde_json::json!(answers.all()).to_string().as_bytes()).to_hex()
                [..32]
                .into(),
            documents: BTreeMap::new(),
        }
    }

    pub(super) fn fingerprint(&self) -> String {
        blake3::hash(
            [
                &*self.files,
                &self.annotations,
                &self.attributes,
                self.masks.as_deref().unwrap_or(""),
            ]
            .concat()
            .as_bytes(),
        )
        .to_hex()[..32]
            .into()
    }

    /// The first part that differs. The later ones follow from it.
    pub(super) fn change_since(&self, earlier: &Self) -> Option<&'static str> {
        let parts = [
            ("image files", self.files == earlier.files),
            ("masks", earlier.masks.is_none() || self.masks == earlier.masks),
            ("labels, boxes or splits", self.annotations == earlier.annotations),
            ("attributes", self.attributes == earlier.attributes),
            ("answers", self.answers == earlier.answers),
        ];
        parts.into_iter().find(|(_, is_same)| !is_same).map(|(part, _)| part)
    }
}
