//! What each kind of flaw moves the held-out score by.

use std::collections::{BTreeSet, HashMap};

use corpus::relations::leaks::{Leaked, is_held_out};
use corpus::{Corpus, FEWEST_CLUSTERS, ImageId, Pool};
use stats::Estimate;

use super::cause::Evidence;
use super::reweighting::reweighted;
use super::scored::Scored;
use super::scoring::Scoring;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Price {
    Measured(Estimate),
    Confounded,
    Unknown,
}

pub(super) fn price(scoring: &Scoring, evidence: &Evidence) -> Price {
    let scored = || scoring.model_for(evidence).unwrap_or_else(|| scoring.of_probe());
    let cost = match evidence {
        Evidence::Cue(cue) => return reweighted(scoring.corpus, scored(), cue),
        Evidence::None | Evidence::Renamed { .. } => None,
        Evidence::Cost(cost) => Some(*cost),
        Evidence::Leak => of_leak(scoring),
        Evidence::WrongLabels(share) => of_wrong_labels(scoring.corpus, scored(), *share),
        Evidence::Surplus(images) => of_surplus(scoring, images),
        Evidence::Splits => of_splits(scoring),
    };
    cost.map_or(Price::Unknown, Price::Measured)
}

/// A score may be too high or too low, and either way it is off by so much.
fn in_size(difference: Estimate) -> Estimate {
    if difference.value < 0.0 { difference.map(|end| -end) } else { difference }
}

/// Returns the price that `trust` gives. A probe's test has another share of leaked images than the
/// held-out ones have, so its price is scaled to theirs.
fn of_leak(scoring: &Scoring) -> Option<Estimate> {
    let (corpus, found) = (scoring.corpus, Leaked::find(scoring.corpus));
    let leaked = found.all();
    let is_leaked = |image: ImageId| leaked.contains(&corpus.whole(image));
    let price = |scored: &Scored| {
        let (evaluation, rows) = (&scored.evaluation, BTreeSet::from_iter(scored.rows(is_leaked)));
        let others = scored.images.iter().copied().filter(|&image| !is_leaked(image));
        rows.first().filter(|_| corpus.count_clusters(others) >= FEWEST_CLUSTERS)?;
        evaluation
            .scorer()
            .leak_price(evaluation.task.primary(), &rows, &evaluation.stand_ins(&rows))?
            .price
    };
    if let Some(scored) = &scoring.of_model {
        return price(scored);
    }
    let leaks =
        Vec::from_iter([found.copies, found.neighbours, found.clustered].into_iter().flatten());
    let scored = scoring.of_memorising_probe(&leaks, is_leaked)?;
    let held_out = corpus.members[0].iter().filter(|&&image| is_held_out(corpus, image)).count();
    let tested_share = scored.rows(is_leaked).len() as f64 / scored.images.len() as f64;
    Some(price(&scored)?.map(|end| end / tested_share * leaked.len() as f64 / held_out as f64))
}

/// Returns the accuracy against the true labels less that against the given ones, if errors are at random.
fn of_wrong_labels(corpus: &Corpus, scored: &Scored, share: Estimate) -> Option<Estimate> {
    let given = 1.0 - scored.error(corpus, |_| true)?.value;
    let others = (corpus.by_class(corpus.pools.only(Pool::Task)).len().max(2) - 1) as f64;
    Some(share.map(|wrong| {
        let by_luck = wrong / others;
        ((given - by_luck) / (1.0 - wrong - by_luck).max(1e-9)).clamp(given, 1.0) - given
    }))
}

/// Returns the probe's score less its score when they are removed, paired by image.
fn of_surplus(scoring: &Scoring, images: &[ImageId]) -> Option<Estimate> {
    let (corpus, before) = (scoring.corpus, scoring.of_probe());
    let after = scoring.without(&images.iter().copied().collect());
    let difference = after.error(corpus, |_| true)?.value - before.error(corpus, |_| true)?.value;
    let now: HashMap<_, _> = after.images.iter().zip(&after.evaluation.loss().losses).collect();
    let earlier = before.images.iter().zip(&before.evaluation.loss().losses);
    let changed = earlier.filter(|&(image, loss)| now.get(image).is_some_and(|&now| now != loss));
    // One change is added, so that none at all still leaves a doubt.
    let variance = (changed.count() + 1) as f64
        / now.len() as f64
        / corpus.effective_size(after.images.iter().copied());
    Some(in_size(Estimate::around(difference, corpus.settings.confidence.z() * variance.sqrt())))
}

fn of_splits(scoring: &Scoring) -> Option<Estimate> {
    let (corpus, scored) = (scoring.corpus, scoring.at_home_and_held_out()?);
    let error = |is_test: bool| scored.error(corpus, |image| is_held_out(corpus, image) == is_test);
    Some(in_size(error(true)?.minus(error(false)?)))
}
