//! What each kind of flaw moves the held-out score by.

use std::collections::{BTreeMap, HashSet};

use corpus::relations::leaks::{Leaked, is_held_out};
use corpus::{Corpus, FEWEST_CLUSTERS, ImageId, Pool};
use stats::survey::{ClassPart, StandIns};
use stats::{Estimate, effective_size, wilson};

use super::cause::Evidence;
use super::reweighting::reweighted;
use super::scoring::{Outcomes, Scoring};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Price {
    Measured(Estimate),
    Confounded,
    Unknown,
}

pub(super) fn price(scoring: &Scoring, evidence: &Evidence) -> Price {
    let cost = match evidence {
        Evidence::Cue(cue) => return reweighted(scoring.corpus, &scoring.outcomes(), cue),
        Evidence::None | Evidence::Renamed { .. } => None,
        Evidence::Cost(cost) => Some(*cost),
        Evidence::Leak => of_leak(scoring),
        Evidence::WrongLabels(share) => of_wrong_labels(scoring, *share),
        Evidence::Surplus(images) => of_surplus(scoring, images),
        Evidence::Splits => of_splits(scoring),
    };
    cost.map_or(Price::Unknown, Price::Measured)
}

/// With Wilson's interval on the effective sample size.
fn accuracy(corpus: &Corpus, outcomes: &Outcomes, fewest: usize) -> Option<Estimate> {
    let share =
        outcomes.values().filter(|&&is_right| is_right).count() as f64 / outcomes.len() as f64;
    (corpus.count_clusters(outcomes.keys().copied()) >= fewest).then(|| {
        wilson(share, corpus.effective_size(outcomes.keys().copied()), corpus.settings.confidence)
    })
}

/// A score may be too high or too low, and either way it is off by so much.
fn in_size(difference: Estimate) -> Estimate {
    if difference.value < 0.0 { difference.map(|own| -own) } else { difference }
}

/// The score with the leaked images less that without: their share times their lead over
/// unleaked images of the same classes.
fn of_leak(scoring: &Scoring) -> Option<Estimate> {
    let corpus = scoring.corpus;
    let Leaked { copies, neighbours, clustered, .. } = Leaked::find(corpus);
    let leaks = Vec::from_iter([copies, neighbours, clustered].into_iter().flatten());
    let [leaked, others] = scoring.leaked_and_not(&leaks)?;
    let share = if scoring.is_users_model() {
        leaked.len() as f64 / (leaked.len() + others.len()) as f64
    } else {
        let held_out = corpus.members[0].iter().filter(|&&image| is_held_out(corpus, image));
        HashSet::<ImageId>::from_iter(leaks.iter().map(|leak| leak.0)).len() as f64
            / held_out.count() as f64
    };
    let lead = accuracy(corpus, &leaked, 1)?.minus(accuracy_like(corpus, &others, &leaked)?);
    Some(lead.map(|end| share * end))
}

/// Returns the accuracy of the `others` with the mix of classes that the `leaked` images have. A class
/// that the others lack may have any accuracy.
fn accuracy_like(corpus: &Corpus, others: &Outcomes, leaked: &Outcomes) -> Option<Estimate> {
    (corpus.count_clusters(others.keys().copied()) >= FEWEST_CLUSTERS).then_some(())?;
    let part = |(row, &image)| ClassPart { row, class: corpus.class_stratum(image), amount: 1.0 };
    let parts = Vec::from_iter(others.keys().chain(leaked.keys()).enumerate().map(part));
    let stand_ins =
        StandIns::new(&parts, &vec![1.0; parts.len()], |_| 0, |row| row >= others.len());
    let (mut right, mut clusters) = (0.0, BTreeMap::<ImageId, f64>::new());
    for ((&image, &is_right), weight) in others.iter().zip(&stand_ins.weights) {
        right += weight * f64::from(is_right);
        *clusters.entry(corpus.cluster(image)).or_default() += weight;
    }
    let (all, trials) = (leaked.len() as f64, effective_size(clusters.into_values()));
    let Estimate { value, low, high } =
        wilson((right / all).min(1.0), trials, corpus.settings.confidence);
    let lost = stand_ins.lost_weight() / all;
    Some(Estimate { value, low: (1.0 - lost) * low, high: (1.0 - lost) * high + lost })
}

/// The accuracy against the true labels less that against the given ones, if errors are at random.
fn of_wrong_labels(scoring: &Scoring, share: Estimate) -> Option<Estimate> {
    let corpus = scoring.corpus;
    let given = accuracy(corpus, &scoring.outcomes(), FEWEST_CLUSTERS)?.value;
    let others = (corpus.by_class(corpus.pools.only(Pool::Task)).len().max(2) - 1) as f64;
    Some(share.map(|wrong| {
        let by_luck = wrong / others;
        ((given - by_luck) / (1.0 - wrong - by_luck).max(1e-9)).clamp(given, 1.0) - given
    }))
}

/// The probe's score less its score when they are removed, paired by image.
fn of_surplus(scoring: &Scoring, images: &[ImageId]) -> Option<Estimate> {
    let (corpus, before) = (scoring.corpus, scoring.of_probe());
    let after = scoring.without(&images.iter().copied().collect());
    let difference = accuracy(corpus, before, FEWEST_CLUSTERS)?.value
        - accuracy(corpus, &after, FEWEST_CLUSTERS)?.value;
    let changed =
        before.iter().filter(|&(image, own)| after.get(image).is_some_and(|now| now != own));
    // One change is added, so that none at all still leaves a doubt.
    let variance = (changed.count() + 1) as f64
        / after.len() as f64
        / corpus.effective_size(after.keys().copied());
    Some(in_size(Estimate::around(difference, corpus.settings.confidence.z() * variance.sqrt())))
}

fn of_splits(scoring: &Scoring) -> Option<Estimate> {
    let [home, held_out] =
        scoring.at_home_and_held_out()?.map(|own| accuracy(scoring.corpus, &own, FEWEST_CLUSTERS));
    Some(in_size(home?.minus(held_out?)))
}
