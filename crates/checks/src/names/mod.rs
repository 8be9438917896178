//! What sets a dataset, a split, a class, the errors or the field apart, in words.

mod conditions;
mod findings;
mod present;

use std::sync::Arc;

use corpus::describing::{MODEL_LABELLED, Naming, State};
use corpus::images::Input;
use corpus::probes::{APPEARANCE, ProbedCorpus};
use corpus::{Corpus, EffectThresholds, Mode, Need, Pool, SkipReason};
use evaluation::Assessment;
use report::Report;
use schemars::JsonSchema;
use serde::Serialize;
use stats::Estimate;

use crate::engine::{Check, CheckInfo, no_needs};
use conditions::ConditionRow;

const INFO: CheckInfo = CheckInfo {
    name: Report::CONCEPTS,
    question: "What sets these images apart, in words?",
    manual: include_str!("../../../../docs/checks/concepts.md"),
    modes: &[Mode::Audit, Mode::Compare, Mode::Trust],
    values_schema: Values::json_schema,
};

/// The names are chosen and tested before the checks run, as that decides which images SigLIP sees.
pub(crate) const OF_CORPUS: Check<ProbedCorpus, Measurement> = Check {
    info: INFO,
    thresholds: Some(EffectThresholds::NONE),
    inputs: &[Input::Names, Input::Labels, Input::ProbeFeatures],
    needs,
    measure: |corpus, _| {
        Measurement::new(corpus.naming.as_ref(), |naming| conditions::of_corpus(corpus, naming))
    },
    present: |corpus, found| present::present(corpus, None, found),
};

pub(crate) const OF_EVALUATION: Check<Assessment, Measurement> = Check {
    info: INFO,
    thresholds: Some(EffectThresholds::NONE),
    inputs: &[Input::Names, Input::TestFeatures],
    needs: no_needs,
    measure: |assessment, _| {
        Measurement::new(assessment.naming.as_ref(), |naming| {
            conditions::of_evaluation(assessment.unleaked(), naming)
        })
    },
    present: |assessment, found| {
        let corpus = assessment.corpus.as_ref().expect("names are found in images");
        present::present(corpus, Some(assessment.unleaked()), found)
    },
};

pub(crate) struct Measurement {
    naming: Arc<Naming>,
    conditions: Vec<ConditionRow>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Concepts")]
struct Values {
    /// The confirmed names, the most marked first. All shares are model-labelled.
    rows: Vec<Row>,
    /// The subjects that were searched, and that no phrase is shown to set apart.
    unnamed: Vec<String>,
    /// The subjects with too few images, or for which SigLIP's sample had no room.
    unsearched: Vec<String>,
    /// The phrases of `--concepts`.
    conditions: Vec<ConditionRow>,
    /// The images and crops that SigLIP saw in order to find the names.
    seen: usize,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "ConceptRow")]
struct Row {
    /// A dataset, a split, a class, `errors` or `field`.
    subject: String,
    phrase: String,
    kind: &'static str,
    /// `image` or `crop`.
    unit: &'static str,
    /// Both shares are of the half that did not choose the name, with `n` and `others_n` images.
    share: Estimate,
    others_share: Estimate,
    n: usize,
    others_n: usize,
    /// For `errors`: the mean loss of the images with the concept, and that of the rest.
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<Estimate>,
    #[serde(skip_serializing_if = "Option::is_none")]
    others_error: Option<Estimate>,
    /// A side comes from only so many clusters, and the name says nothing of any others.
    #[serde(skip_serializing_if = "Option::is_none")]
    holds_for_clusters: Option<usize>,
    /// Where features label the images that SigLIP did not see: how often they agree with it.
    #[serde(skip_serializing_if = "Option::is_none")]
    agreement: Option<Estimate>,
}

fn needs(corpus: &ProbedCorpus) -> Result<Vec<Need>, SkipReason> {
    corpus.require_pixels()?;
    let features = [&corpus.settings.features.parts[..], &[APPEARANCE]].concat();
    let pools = [Pool::Sources, Pool::Sample, Pool::Task];
    Ok(pools.map(|pool| Need { pool, features: features.clone() }).into())
}

impl Measurement {
    fn new(
        naming: Option<&Arc<Naming>>,
        conditions: impl FnOnce(&Naming) -> Vec<ConditionRow>,
    ) -> Result<Self, SkipReason> {
        let naming = naming
            .ok_or_else(|| SkipReason::needs("the images; say where they are with --images DIR"))?;
        if naming.descriptions.is_empty() && naming.conditions.is_empty() {
            return Err(SkipReason::needs("two classes or two splits to tell apart"));
        }
        Ok(Self { conditions: conditions(naming), naming: naming.clone() })
    }

    /// Lists once each subject that has no name and a contrast in this state.
    fn unnamed(&self, is_wanted: impl Fn(State) -> bool) -> Vec<String> {
        let all = &self.naming.descriptions;
        let mut met = std::collections::BTreeSet::from_iter(
            self.naming.names().map(|(found, _)| &found.contrast.subject),
        );
        let wanted = all.iter().filter(|found| is_wanted(found.state));
        wanted
            .map(|found| &found.contrast.subject)
            .filter(|subject| met.insert(subject))
            .cloned()
            .collect()
    }
}

/// Says what a name is, wherever one is shown.
pub(crate) fn in_words(predicate: &str) -> String {
    format!("{predicate}{MODEL_LABELLED}")
}

fn unit(is_of_crops: bool) -> &'static str {
    if is_of_crops { "crop" } else { "image" }
}

fn tile(corpus: &Corpus, view: corpus::describing::View) -> report::Tile {
    report::Tile {
        outlines: Vec::from_iter(view.region()),
        aspect: corpus.header(view.image).map_or(1.0, vision::Header::aspect),
        ..corpus.tile(view.image, "")
    }
}
