//! Whether it is, or comes from, a dataset that was withdrawn or disputed.

mod licences;
mod present;

use std::collections::HashSet;

use corpus::{AlphaBudget, Corpus, Mode, SkipReason};
use schemars::JsonSchema;
use serde::{Serialize, Serializer};
use world::Licence;
use world::registry::{Known, Registry, Status};

use crate::engine::{Check, CheckInfo, no_needs};
use licences::{Licences, Parent};
use present::present;

pub(crate) const CHECK: Check<Corpus, Measurement> = Check {
    info: CheckInfo {
        name: "provenance",
        question: "Was it withdrawn, and may it be used?",
        manual: include_str!("../../../../../docs/checks/provenance.md"),
        modes: &[Mode::Audit],
        values_schema: Values::json_schema,
    },
    thresholds: None,
    inputs: &[],
    needs: no_needs,
    measure,
    present,
};

/// Every pattern is tried on every path, and a sample is enough to estimate the share that fits.
const MOST_PATHS: usize = 500;

pub(crate) struct Measurement {
    values: Values,
    licences: Licences,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Provenance")]
struct Values {
    matches: Vec<Match>,
    #[serde(skip_serializing_if = "Option::is_none")]
    licence: Option<String>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "ProvenanceMatch")]
struct Match {
    dataset: String,
    /// `withdrawn`, `superseded`, `restricted`, `disputed`, `advisory`, or `derivative` of a `parent`.
    #[schemars(with = "String")]
    status: Standing,
    #[serde(skip_serializing_if = "Option::is_none")]
    parent: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    parent_status: Option<Status>,
    /// `file names`, `file`, `name`, `lineage` or `pretrained`.
    #[schemars(with = "String")]
    by: Evidence,
    reason: String,
    source: String,
    /// In the registry: its own, or its parent's.
    #[serde(skip)]
    listed_as: Status,
    /// It has the files of a withdrawn dataset, and not just its name. That fails.
    #[serde(skip)]
    is_withdrawn_itself: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum Standing {
    Derivative,
    #[serde(untagged)]
    Own(Status),
}

/// What points to a dataset of the registry.
enum Evidence {
    FileNames { fitting: usize, sampled: usize },
    File(String),
    Name(String),
    Lineage,
    Pretrained(String),
}

impl Serialize for Evidence {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(match self {
            Self::FileNames { .. } => "file names",
            Self::File(_) => "file",
            Self::Name(_) => "name",
            Self::Lineage => "lineage",
            Self::Pretrained(_) => "pretrained",
        })
    }
}

impl Match {
    fn new(known: Known, by: Evidence) -> Self {
        let (entry, is_derivative) = (known.entry, known.is_derivative());
        let has_its_files = matches!(by, Evidence::FileNames { .. } | Evidence::File(_));
        Self {
            dataset: known.signs.name.clone(),
            status: if is_derivative { Standing::Derivative } else { Standing::Own(entry.status) },
            parent: is_derivative.then(|| entry.signs.name.clone()),
            parent_status: is_derivative.then_some(entry.status),
            by,
            reason: entry.reason.clone(),
            source: entry.source.clone(),
            listed_as: entry.status,
            is_withdrawn_itself: entry.status == Status::Withdrawn
                && !is_derivative
                && has_its_files,
        }
    }
}

fn measure(corpus: &Corpus, _: AlphaBudget) -> Result<Measurement, SkipReason> {
    let lineage = &corpus.metadata.lineage;
    let registry = lineage.registry.as_ref().ok_or_else(|| SkipReason::needs("a registry"))?;
    let (paths, mut seen) = (sample_paths(corpus), HashSet::new());
    let found: Vec<(Known, Evidence)> = evidence(corpus, registry, &paths)
        .filter(|(known, _)| seen.insert(&known.entry.signs.name))
        .collect();
    let declared = lineage
        .parents
        .iter()
        .filter_map(|(name, licence)| Some(Parent { name, licence: licence.clone()? }));
    let matched = found.iter().filter_map(|(Known { entry, .. }, _)| {
        Some(Parent { name: &entry.signs.name, licence: Licence::read(entry.licence.as_ref()?)? })
    });
    let licences = Licences::of(corpus, &Vec::from_iter(declared.chain(matched)));
    let values = Values {
        matches: found.into_iter().map(|(known, by)| Match::new(known, by)).collect(),
        licence: lineage.licence.as_ref().map(|licence| licence.name.clone()),
    };
    Ok(Measurement { values, licences })
}

/// With the name of the dataset's folder, which may be part of a pattern.
fn sample_paths(corpus: &Corpus) -> Vec<String> {
    let images = &corpus.members[0];
    let folder = corpus.datasets[0].root.file_name().unwrap_or_default().to_string_lossy();
    let sample = images.iter().step_by(images.len().div_ceil(MOST_PATHS).max(1));
    sample.map(|&image| format!("{folder}/{}", corpus.path(image))).collect()
}

/// The surest first.
fn evidence<'a>(
    corpus: &'a Corpus,
    registry: &'a Registry,
    paths: &'a [String],
) -> impl Iterator<Item = (Known<'a>, Evidence)> {
    let lineage = &corpus.metadata.lineage;
    let of_paths = registry
        .by_paths(paths)
        .map(|(known, fitting)| (known, Evidence::FileNames { fitting, sampled: paths.len() }));
    let of_files = registry
        .files()
        .filter(|&(_, file)| lineage.files.contains(file))
        .map(|(known, file)| (known, Evidence::File(file.clone())));
    let names = lineage.names.iter().map(|name| (name, Evidence::Name(name.clone())));
    let parents = lineage.parents.iter().map(|(name, _)| (name, Evidence::Lineage));
    let models = lineage.pretrained.iter().map(|name| (name, Evidence::Pretrained(name.clone())));
    let of_names = names
        .chain(parents)
        .chain(models)
        .filter_map(|(name, by)| Some((registry.named(name)?, by)));
    of_paths.chain(of_files).chain(of_names)
}

#[cfg(test)]
mod tests {
    use corpus::images::Lineage;

    use super::licences::{Holder, Problem};
    use super::*;
    use crate::testing::{corpus, measured, table};

    /// Measures three images under CC BY and two under CC BY-NC.
    fn measurement(lineage: Lineage) -> Measurement {
        let manifest = table("licence", &[("CC BY 4.0", 3), ("CC BY-NC 4.0", 2)]);
        let (mut corpus, mut registry) = (corpus(Mode::Audit, &[manifest]), Registry::default());
        let entry =
            "{name: Acme Faces, status: withdrawn, reason: a, source: b, files: [acme.txt]}";
        registry.extend(&format!("version: 1\ndatasets: [{entry}]")).unwrap();
        corpus.metadata.lineage = Lineage { registry: Some(registry), ..lineage };
        measured(&CHECK, &corpus)
    }

    #[test]
    fn a_withdrawn_datasets_file_fails_and_its_name_does_not() {
        let fails = |lineage| {
            let matches = measurement(lineage).values.matches;
            Vec::from_iter(matches.iter().map(|found| found.is_withdrawn_itself))
        };
        let named = || Lineage { names: vec!["acme_faces_v2".into()], ..Lineage::default() };
        assert_eq!(fails(named()), [false]);
        assert_eq!(fails(Lineage { files: vec!["acme.txt".into()], ..named() }), [true]);
        assert!(fails(Lineage::default()).is_empty());
    }

    #[test]
    fn non_commercial_images_conflict_only_with_commercial_use() {
        let problems = |is_commercial| {
            measurement(Lineage { is_commercial, ..Lineage::default() }).licences.problems
        };
        assert_eq!(problems(Some(true)), [Problem::Conflict(vec![Holder::Images(2)])]);
        assert_eq!(problems(Some(false)), []);
    }
}
