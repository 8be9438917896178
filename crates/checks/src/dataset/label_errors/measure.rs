//! Ranks the labels that a model contradicts by their probability, and estimates how many are wrong.

use corpus::features::FeatureSet;
use corpus::probes::{FOLDS, ProbedCorpus};
use corpus::relations::leaks::is_held_out;
use corpus::{AlphaBudget, Corpus, SkipReason};
use learn::argmax;
use stats::{Estimate, wilson};

use super::noise::{RandomErrors, confident_learning};
use super::opinion::Examined;
use super::{Measurement, Opinion, Suspect, Values};

/// A contradicted label is listed if its probability is at most this part of the other class's.
const SUSPECT_RATIO: f32 = 0.5;
/// A margin that takes both the probe and the neighbours.
const STRONG_MARGIN: f32 = 0.75;
/// A less accurate model disagrees mostly with labels that are right.
const LEAST_ACCURACY: f64 = 0.8;
/// Some of any probe's own mistakes are confident, but not this share of its disagreements.
const LEAST_STRONG_SHARE: f64 = 0.2;
/// A network is overconfident in many more.
const LEAST_STRONG_SHARE_OF_NETWORK: f64 = 0.8;
/// Below this, a model's odd mistakes pass for wrong labels.
const LEAST_WRONG_SHARE: f64 = 0.005;
/// So many wrong labels leave a probe too unsure for any strong suspect.
const LEAST_WITHOUT_STRONG: f64 = 0.05;
/// With fewer images, one fold tells too little, and all folds are quick.
const FEWEST_FOR_TRIAL: usize = 2500;
/// The other folds are fitted if the first comes this near to a finding.
const TRIAL_SHARE: f64 = 0.5;

/// The classic features are too weak for most datasets, so one fold tries them first.
pub(super) fn measure(corpus: &ProbedCorpus, _: AlphaBudget) -> Result<Measurement, SkipReason> {
    if let Some(opinion) = Opinion::of_model(corpus) {
        return Ok(judge(corpus, &opinion));
    }
    let examined = Examined::new(corpus);
    if corpus.settings.features == FeatureSet::classic()
        && examined.images.len() >= FEWEST_FOR_TRIAL
    {
        let trial = judge(corpus, &examined.opinion(corpus, 1));
        if !trial.is_promising {
            let values = Values { suspects: Vec::new(), details: Vec::new(), ..trial.values };
            return Ok(Measurement { values, is_trial: true, ..trial });
        }
    }
    Ok(judge(corpus, &examined.opinion(corpus, FOLDS)))
}

fn judge(corpus: &Corpus, opinion: &Opinion) -> Measurement {
    let Opinion { images, labels, probabilities, neighbours } = opinion;
    let hits = probabilities.rows().zip(labels).filter(|&(row, &label)| argmax(row) == label);
    let (examined, hits, confidence) = (images.len(), hits.count(), corpus.settings.confidence);
    let trials = corpus.effective_size(images.iter().copied());
    let accuracy = wilson(hits as f64 / examined as f64, trials, confidence);
    let mut sizes = vec![0.0; probabilities.column_count()];
    labels.iter().for_each(|&label| sizes[label] += 1.0);

    // The probe treats classes as equal in size, so chance is one over their number.
    let beats_chance = accuracy.low > 1.0 / sizes.iter().filter(|&&size| size > 0.0).count() as f64;
    let suspects = if beats_chance { ranked_suspects(corpus, opinion) } else { Vec::new() };
    let priors = if neighbours.is_some() { sizes.clone() } else { vec![1.0; sizes.len()] };
    let random = beats_chance
        .then(|| RandomErrors::fit(probabilities, &priors, labels, trials, confidence.z()));

    let strong = suspects.iter().filter(|one| one.margin >= STRONG_MARGIN).count();
    let (fewest, least) = match neighbours {
        Some(_) => (1, LEAST_STRONG_SHARE),
        None => (3, LEAST_STRONG_SHARE_OF_NETWORK),
    };
    // Whether so large a share of `wrong` labels reaches this `part` of any limit for a finding.
    let reaches = |wrong: f64, part: f64| {
        (strong >= fewest && strong as f64 >= part * least * (examined - hits) as f64)
            || wrong >= part * LEAST_WITHOUT_STRONG
            || wrong.min(strong as f64 / examined as f64) >= part * LEAST_WRONG_SHARE
    };
    let found = random.as_ref().filter(|random| reaches(random.low, 1.0));
    let is_promising = accuracy.high >= LEAST_ACCURACY
        || random.as_ref().is_some_and(|random| reaches(random.share, TRIAL_SHARE));
    let likely_errors = found.map_or(Vec::new(), |random| {
        let expected = (random.share * examined as f64).round() as usize;
        let ranked = suspects.iter().enumerate();
        let likely = ranked.filter(|(rank, one)| *rank < expected || one.margin >= STRONG_MARGIN);
        likely.map(|(_, one)| one.clone()).collect()
    });
    let is_reliable = accuracy.value >= LEAST_ACCURACY;
    let wrong_share = random.filter(|_| is_reliable || !likely_errors.is_empty()).map(|random| {
        // Without a finding, confident learning would count the model's own mistakes alone.
        let counted = if is_reliable && !likely_errors.is_empty() {
            confident_learning(probabilities, labels)
        } else {
            0.0
        };
        // Every wrong label that the model does not share is a disagreement.
        let high = 1.0 - accuracy.low;
        let value = counted.max(random.share).min(high);
        Estimate {
            value,
            low: if likely_errors.is_empty() { 0.0 } else { random.low.min(value) },
            high,
        }
    });
    Measurement {
        scored_share: (!likely_errors.is_empty())
            .then(|| scored_share(corpus, opinion, &priors, is_reliable)),
        likely_errors,
        is_reliable,
        is_promising,
        is_trial: false,
        is_users_model: neighbours.is_none(),
        values: Values {
            suspects: corpus.paths(suspects.iter().map(|suspect| suspect.image)),
            details: suspects,
            wrong_share,
            agreement: accuracy,
            baseline: f64::from(sizes[argmax(&sizes)]) / examined as f64,
            examined,
            held_out: images.iter().filter(|&&image| is_held_out(corpus, image)).count(),
        },
    }
}

/// Estimates the share of wrong held-out labels, or of all labels if none is held out. Errors on
/// hard images count towards its upper end.
fn scored_share(corpus: &Corpus, opinion: &Opinion, priors: &[f32], is_reliable: bool) -> Estimate {
    let mut rows = Vec::from_iter(0..opinion.images.len());
    if opinion.images.iter().any(|&image| is_held_out(corpus, image)) {
        rows.retain(|&row| is_held_out(corpus, opinion.images[row]));
    }
    let (probabilities, labels) = (
        opinion.probabilities.select(&rows),
        Vec::from_iter(rows.iter().map(|&row| opinion.labels[row])),
    );
    let trials = corpus.effective_size(rows.iter().map(|&row| opinion.images[row]));
    let RandomErrors { share, low, high } =
        RandomErrors::fit(&probabilities, priors, &labels, trials, corpus.settings.confidence.z());
    let counted = if is_reliable { confident_learning(&probabilities, &labels) } else { 0.0 };
    // Where every disagreement is equally sure, the likelihood cannot tell it from doubt.
    Estimate {
        value: if low > 0.0 { share } else { share.max(counted.min(high)) },
        low,
        high: high.max(counted),
    }
}

/// The least probable label first.
fn ranked_suspects(corpus: &Corpus, opinion: &Opinion) -> Vec<Suspect> {
    let suspect = |(row, &image): (usize, &usize)| {
        let (chances, given) = (opinion.probabilities.row(row), opinion.labels[row]);
        let suggested = argmax(chances);
        let support = |class: usize| match opinion.neighbours.as_ref().map(|all| &all[row]) {
            Some(near) => {
                let votes = near.iter().filter(|&&label| label == class).count();
                chances[class].midpoint(votes as f32 / near.len().max(1) as f32)
            }
            None => chances[class],
        };
        (chances[given] <= SUSPECT_RATIO * chances[suggested]).then(|| Suspect {
            path: corpus.path(image),
            label: corpus.classes()[given].clone(),
            suggestion: corpus.classes()[suggested].clone(),
            probability: chances[given],
            margin: support(suggested) - support(given),
            image,
        })
    };
    let mut suspects: Vec<_> = opinion.images.iter().enumerate().filter_map(suspect).collect();
    suspects.sort_by(|a, b| a.probability.total_cmp(&b.probability));
    suspects
}

#[cfg(test)]
mod tests {
    use corpus::features::Feature;
    use corpus::{ImageId, Mode};

    use super::super::CHECK;
    use super::*;
    use crate::testing::{corpus, embed, measured, table};

    /// 120 images labelled cat and 80 labelled dog, which lie where `is_cat` puts them.
    fn measured_with(is_cat: fn(ImageId) -> bool) -> Measurement {
        let mut corpus = corpus(Mode::Audit, &[table("label", &[("cat", 120), ("dog", 80)])]);
        embed(&mut corpus, |_, image| vec![if is_cat(image) { 3.0 } else { -3.0 }; 8]);
        measured(&CHECK, &ProbedCorpus::new(corpus))
    }

    #[test]
    fn planted_errors_are_found_and_no_others() {
        let found = measured_with(|image| (4..120).contains(&image));
        assert_eq!((found.values.agreement.value, found.values.baseline), (0.98, 0.6));
        assert_eq!(found.likely_errors.len(), 4);
        assert!(found.likely_errors.iter().all(|one| one.image < 4 && one.suggestion == "dog"));
        let clean = measured_with(|image| image < 120);
        assert!(clean.is_reliable && clean.values.suspects.is_empty());
    }

    /// Each of 3,000 images lies its `distance` from the other class. Every `flipped`-th is mislabelled.
    fn measured_on_classic(distance: fn(ImageId) -> f32, flipped: usize) -> Measurement {
        let mut corpus = corpus(Mode::Audit, &[table("label", &[("cat", 1500), ("dog", 1500)])]);
        embed(&mut corpus, |_, image| {
            let side = if (image < 1500) == (image % flipped == flipped - 1) { -1.0 } else { 1.0 };
            vec![side * distance(image)]
        });
        corpus.settings.features = FeatureSet::classic();
        for image in corpus.members.concat() {
            let values = corpus.features.of(image, Feature::Embedding).to_vec();
            for (place, part) in FeatureSet::classic().parts.into_iter().enumerate() {
                corpus.features.insert(image, part, vec![values[place]]);
            }
        }
        measured(&CHECK, &ProbedCorpus::new(corpus))
    }

    #[test]
    fn one_fold_decides_only_where_the_others_could_show_nothing() {
        let weak = measured_on_classic(|_| 0.0, usize::MAX);
        assert!(weak.is_trial && !weak.is_reliable && weak.values.suspects.is_empty());
        assert_eq!(weak.values.examined, 600);
        let strong = measured_on_classic(|_| 6.0, usize::MAX);
        assert!(strong.is_reliable && strong.values.examined == 3000);
        // The probe is as unreliable, but it is sure of the easy images that are mislabelled.
        let noisy = measured_on_classic(|image| (image % 101) as f32 / 12.0, 4);
        assert!(!noisy.is_reliable && !noisy.likely_errors.is_empty());
        assert_eq!(noisy.values.examined, 3000);
    }

    #[test]
    fn a_probe_at_chance_names_no_suspects() {
        let found = measured_with(|_| true);
        assert!(!found.is_reliable && found.values.suspects.is_empty());
    }
}
