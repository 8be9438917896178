//! The population that a verdict speaks for, as values and in words.

use std::collections::BTreeMap;

use evaluation::Evaluation;
use evaluation::input::FrameKind;
use schemars::JsonSchema;
use serde::Serialize;
use words::{count, list};

const HASH_DIGITS_SHOWN: usize = 12;

#[derive(Serialize, JsonSchema)]
pub(super) struct Population {
    /// What a plan drew from, or else the field or the test set. A plan that has no record of its
    /// frame gives its own name.
    source: String,
    /// Its images.
    size: usize,
    /// The SHA-256 of the source's file, or else of the sorted names of its images.
    #[serde(skip_serializing_if = "Option::is_none")]
    hash: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    clusters: Option<usize>,
    /// The values of each column that has a few.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    #[schemars(with = "Option<BTreeMap<String, Vec<String>>>")]
    groups: BTreeMap<String, Vec<String>>,
    /// The classes that are labelled or declared.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(with = "Option<Vec<String>>")]
    classes: Vec<String>,
    /// The sentence with which the summary ends.
    pub(super) text: String,
}

impl Population {
    pub(super) fn of(evaluation: &Evaluation) -> Self {
        let frame = evaluation.frame.clone();
        let facts = Self {
            source: frame.source,
            size: frame.size,
            hash: frame.hash,
            clusters: frame.clusters,
            groups: frame.groups.into_iter().map(|group| (group.name, group.values)).collect(),
            classes: frame.classes,
            text: String::new(),
        };
        Self { text: facts.in_words(evaluation), ..facts }
    }

    /// "Its population is the 2,000 images of field.csv, with the classes cat and dog."
    fn in_words(&self, evaluation: &Evaluation) -> String {
        let (source, images) = (&self.source, count(self.size, evaluation.unit()));
        let subject = match (evaluation.frame_kind, &self.hash) {
            (FrameKind::Plan, Some(hash)) => {
                format!(
                    "the {images} of {source} (SHA-256 {})",
                    String::from_iter(hash.chars().take(HASH_DIGITS_SHOWN))
                )
            }
            (FrameKind::Plan, None) => {
                format!("the field of about {images} that {source} was drawn from")
            }
            (FrameKind::Field, _) => format!("the {images} of {source}"),
            (FrameKind::RandomSample, _) => {
                format!("whatever the {images} of {source} were drawn from")
            }
            (FrameKind::TestSet, _) => {
                format!("{}s like the {} of {source}", evaluation.unit(), words::grouped(self.size))
            }
        };
        let clusters = self.clusters.map(|clusters| count(clusters, "cluster"));
        let classes = match &self.classes[..] {
            [] => None,
            [only] => Some(format!("the one class {only}")),
            few @ ([_, _] | [_, _, _]) => Some(format!("the classes {}", list(few, 3))),
            many => Some(count(many.len(), "class")),
        };
        let groups = evaluation.by.iter().map(|attribute| match attribute.numbers {
            // The name of a band begins with that of its column.
            Some(_) => list(&attribute.levels, 4),
            None if attribute.is_model_labelled() => list(&attribute.levels, 4),
            None => format!("{} {}", attribute.name, list(&attribute.levels, 4)),
        });
        let groups = (!evaluation.by.is_empty())
            .then(|| format!("; groups judged: {}", Vec::from_iter(groups).join("; ")));
        let parts = Vec::from_iter(clusters.into_iter().chain(classes));
        let parts = (!parts.is_empty()).then(|| format!(" ({})", parts.join("; ")));
        format!(
            "Its population is {subject}{}{}.",
            parts.unwrap_or_default(),
            groups.unwrap_or_default()
        )
    }
}
