//! The kinds of shift between two datasets, and what each costs.

use std::collections::{BTreeMap, BTreeSet};

use corpus::probes::OutOfFoldPredictions;
use corpus::{AlphaBudget, Corpus, Decision};
use schemars::JsonSchema;
use serde::Serialize;
use stats::{Estimate, chi_squared};

use super::separation::Separation;
use super::sides::{MERGED, Sides};
use crate::transfer::EVEN_CHANCE;

/// The share of the images that would have to change class to make the mixes equal.
const SMALLEST_PRIOR_GAP: f64 = 0.1;
/// A gap that is significant at this level, but not after correction, stays unresolved.
const UNCORRECTED_ALPHA: f64 = 0.05;
/// Below this AUC the images count as alike, even where its interval excludes chance.
const ALIKE_AUC: f64 = 0.55;
/// A covariate shift needs this share of one dataset to be exclusive to it.
const SMALLEST_EXCLUSIVE_SHARE: f64 = 0.1;
/// From this AUC on, even the images in the datasets' overlap are told apart.
const SEPARATE_AUC: f64 = 0.6;
/// An interval that reaches further than this beyond that AUC leaves a domain shift open.
const SEPARATE_MARGIN: f64 = 0.05;
/// With this share exclusive on both sides, the overlap is too small to look into.
const DISJOINT_SHARE: f64 = 0.7;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum Kind {
    Prior,
    Covariate,
    Domain,
    Label,
}

impl Kind {
    /// Whether it changes the images within a class.
    pub(super) fn is_of_images(self) -> bool {
        matches!(self, Self::Covariate | Self::Domain)
    }
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "ShiftPair")]
pub(super) struct Pair {
    pub(super) datasets: [String; 2],
    pub(super) kinds: BTreeSet<Kind>,
    /// Those that the data can neither show nor rule out.
    pub(super) unresolved: BTreeSet<Kind>,
    /// The accuracy lost from the first dataset to the second, and the other way.
    pub(super) costs: BTreeMap<Kind, [Estimate; 2]>,
    /// The share of the images that would have to change class to make the mixes equal.
    pub(super) prior_gap: f64,
    /// The AUC of telling the two apart at an equal mix of classes. Chance is 0.5.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) separation: Option<Estimate>,
    /// The classes whose like images are labelled differently.
    pub(super) relabelled: Vec<String>,
    /// The images of each that were looked at.
    n: [usize; 2],
    #[serde(skip)]
    pub(super) classifier: Option<Separation>,
}

impl Pair {
    pub(super) fn of(
        corpus: &Corpus,
        out_of_fold: &OutOfFoldPredictions,
        datasets: [usize; 2],
        alpha: AlphaBudget,
    ) -> Self {
        let sides = Sides::new(corpus, out_of_fold, datasets);
        let suspect = sides.contradicted(alpha);
        let (relabelled, classifier) = relabelled_classes(&sides, &suspect);

        let (mut kinds, mut unresolved) = (BTreeSet::new(), BTreeSet::new());
        let (prior_gap, prior) = prior_shift(corpus, &sides, &relabelled, alpha);
        kinds.extend((prior == Decision::Found).then_some(Kind::Prior));
        unresolved.extend((prior == Decision::Unclear).then_some(Kind::Prior));
        kinds.extend((!relabelled.is_empty()).then_some(Kind::Label));
        match classifier.as_ref().map(|fit| (fit, alpha.decide(fit.auc.plus(-EVEN_CHANCE)))) {
            Some((classifier, Decision::Found)) => {
                let (kind, open) = covariate_or_domain(classifier);
                kinds.insert(kind);
                unresolved.extend(open);
                unresolved.extend((!suspect.is_empty()).then_some(Kind::Label));
            }
            Some((_, Decision::Absent)) => {}
            _ => unresolved.extend([Kind::Covariate, Kind::Domain]),
        }
        let costs = |&kind: &Kind| {
            let cost = |source| match kind {
                Kind::Prior => Some(sides.cost_of_mix(source, &relabelled)),
                Kind::Label => sides.cost_within(source, &relabelled, |stratum| stratum == MERGED),
                Kind::Covariate | Kind::Domain => {
                    sides.cost_within(source, &relabelled, |stratum| stratum != MERGED)
                }
            };
            Some((kind, [cost(0)?, cost(1)?]))
        };
        Self {
            datasets: datasets.map(|dataset| corpus.names()[dataset].into()),
            costs: kinds.iter().filter_map(costs).collect(),
            unresolved: &unresolved - &kinds,
            kinds,
            prior_gap,
            separation: classifier.as_ref().map(|classifier| classifier.auc),
            relabelled: relabelled
                .iter()
                .map(|&label| corpus.task_names().swap_remove(label))
                .collect(),
            n: sides.images.map(<[_]>::len),
            classifier,
        }
    }
}

/// The classes with a label shift, and the domain classifier that takes them as one.
///
/// A probe's errors on the other dataset show other labels only if the images themselves are alike.
/// Otherwise only a swap does.
fn relabelled_classes(
    sides: &Sides,
    suspect: &BTreeSet<usize>,
) -> (BTreeSet<usize>, Option<Separation>) {
    if !suspect.is_empty()
        && let Some(classifier) = sides.separation(suspect)
        && (classifier.auc.low < EVEN_CHANCE || classifier.auc.value < ALIKE_AUC)
    {
        return (suspect.clone(), Some(classifier));
    }
    let swapped = sides.swapped();
    let classifier = sides.separation(&swapped);
    (swapped, classifier)
}

/// The total variation distance between the class mixes, and what a chi-squared test makes of it.
fn prior_shift(
    corpus: &Corpus,
    sides: &Sides,
    merged: &BTreeSet<usize>,
    alpha: AlphaBudget,
) -> (f64, Decision) {
    let [first, second] = sides.shares(merged).map(|shares| Vec::from_iter(shares.into_values()));
    let gap = first.iter().zip(&second).map(|(a, b)| (a - b).abs()).sum::<f64>() / 2.0;
    let sizes = sides.images.map(|images| corpus.effective_size(images.iter().copied()));
    let p_value = chi_squared([&first, &second], sizes);
    let decision = match gap >= SMALLEST_PRIOR_GAP {
        true if alpha.rejects(p_value) => Decision::Found,
        true if p_value < UNCORRECTED_ALPHA => Decision::Unclear,
        _ => Decision::Absent,
    };
    (gap, decision)
}

/// Selection leaves an overlap that is the same on both sides. Capture changes the overlap too, and
/// then hides whether there is selection as well. Also returns the kind that stays open.
fn covariate_or_domain(classifier: &Separation) -> (Kind, Option<Kind>) {
    let [first, second] = classifier.exclusive;
    let is_partial =
        first.min(second) < DISJOINT_SHARE && first.max(second) >= SMALLEST_EXCLUSIVE_SHARE;
    match classifier.overlap_auc {
        Some(auc) if is_partial && auc.value < SEPARATE_AUC => {
            (Kind::Covariate, (auc.high > SEPARATE_AUC + SEPARATE_MARGIN).then_some(Kind::Domain))
        }
        _ => (Kind::Domain, Some(Kind::Covariate)),
    }
}
