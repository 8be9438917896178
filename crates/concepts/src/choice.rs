//! Chooses the concepts that set some images apart, and tests them on other images.

use std::collections::{BTreeMap, BTreeSet};

use stats::stratified_fisher_greater;

use crate::vocabulary::{ConceptId, Scores, Vocabulary};

/// A smaller difference in the mean cosine is within what unrelated contents cause.
const LEAST_SHIFT: f32 = 0.035;
/// One change moves many concepts a little. A name must move nearly as much as the one that moves most.
const LEAST_SHARE_OF_TOP: f32 = 0.8;
/// A further name must move nearly as much as the first, or it is mostly a side effect of that.
const LEAST_SHARE_OF_FIRST: f32 = 0.9;
/// A concept that most of the others have too says little, and SigLIP may be imagining it everywhere.
const MOST_RATIO: f64 = 0.6;
/// A name must be present in this much more of the subject's images than of the others.
const LEAST_GAP: f64 = 0.15;
/// Harsh contrast makes some X-rays look like CT scans, so a modality must fit most of a subject.
const LEAST_SHARE_OF_MODALITY: f64 = 0.7;
const MOST_NAMES: usize = 3;

/// An image that SigLIP has seen. Only images of one stratum, such as a class, are compared.
#[derive(Clone, Copy)]
pub struct Seen<'a> {
    pub scores: &'a Scores,
    pub stratum: usize,
}

#[derive(Clone, Copy, Debug)]
pub struct Candidate {
    pub concept: ConceptId,
    /// The subject's mean cosine less that of the others.
    pub shift: f32,
}

/// How often a concept is present in the subject's images, and in the others.
pub struct Tally {
    /// Each side has its images with the concept, and all its images.
    pub counts: [[usize; 2]; 2],
    /// The one-sided p-value of the exact test within strata.
    pub p_value: f64,
}

fn by_stratum<'a>(sides: [&[Seen<'a>]; 2]) -> impl Iterator<Item = [Vec<&'a Scores>; 2]> {
    let mut strata = BTreeMap::<usize, [Vec<&Scores>; 2]>::new();
    for (side, images) in sides.into_iter().enumerate() {
        images
            .iter()
            .for_each(|seen| strata.entry(seen.stratum).or_default()[side].push(seen.scores));
    }
    strata.into_values()
}

impl Tally {
    pub fn of(concept: ConceptId, sides: [&[Seen]; 2]) -> Self {
        let count = |images: Vec<&Scores>| {
            [images.iter().filter(|scores| scores.has(concept)).count(), images.len()]
        };
        let tables = Vec::from_iter(by_stratum(sides).map(|stratum| stratum.map(count)));
        let total =
            |side: usize| [0, 1].map(|part| tables.iter().map(|table| table[side][part]).sum());
        Self { counts: [0, 1].map(total), p_value: stratified_fisher_greater(&tables) }
    }

    fn shares(&self) -> [f64; 2] {
        self.counts.map(|[having, all]| having as f64 / all as f64)
    }

    fn gap(&self) -> f64 {
        self.shares()[0] - self.shares()[1]
    }

    pub fn is_marked(&self) -> bool {
        let [own, others] = self.shares();
        self.gap() >= LEAST_GAP && others <= MOST_RATIO * own
    }
}

/// Returns each concept's difference of mean cosines within strata.
fn shifts(concepts: usize, sides: [&[Seen]; 2]) -> Vec<f32> {
    let (mut sums, mut total) = (vec![0.0; concepts], f32::MIN_POSITIVE);
    for stratum in by_stratum(sides) {
        let [own, others] = stratum.each_ref().map(|images| images.len() as f32);
        let weight = own * others / (own + others);
        for (images, factor) in stratum.iter().zip([weight / own, -weight / others]) {
            for scores in images {
                sums.iter_mut()
                    .zip(&scores.cosines)
                    .for_each(|(sum, cosine)| *sum += factor * cosine);
            }
        }
        total += weight;
    }
    sums.into_iter().map(|sum| sum / total).collect()
}

/// Returns the best names for the first side, each of another kind, and the most marked first.
pub fn choose(
    vocabulary: &Vocabulary,
    sides: [&[Seen]; 2],
    is_allowed: impl Fn(ConceptId) -> bool,
    are_crops: bool,
) -> Vec<Candidate> {
    let concepts = vocabulary.concepts();
    let ranked = shifts(concepts.len(), sides).into_iter().enumerate();
    let ranked = ranked.filter(|&(concept, _)| is_allowed(concept));
    let mut ranked = Vec::from_iter(ranked.map(|(concept, shift)| Candidate { concept, shift }));
    ranked.sort_by(|a, b| b.shift.total_cmp(&a.shift));
    let least = LEAST_SHIFT.max(LEAST_SHARE_OF_TOP * ranked.first().map_or(0.0, |top| top.shift));
    let is_scan = |seen: &&Seen| {
        (0..concepts.len()).any(|id| concepts[id].is_modality() && seen.scores.has(id))
    };
    let are_scans = sides.iter().all(|side| 2 * side.iter().filter(is_scan).count() > side.len());
    let is_credible = |id: ConceptId| {
        let (concept, tally) = (&concepts[id], Tally::of(id, sides));
        // A crop is enlarged, which blurs it the more, the smaller its object is. Its modality is
        // that of its image.
        let is_of_cropping = are_crops && (concept.kind == "quality" || concept.is_modality());
        let is_doubtful = concept.is_modality() && tally.shares()[0] < LEAST_SHARE_OF_MODALITY;
        tally.is_marked() && concept.suits(are_scans) && !is_of_cropping && !is_doubtful
    };
    ranked.retain(|candidate| candidate.shift >= least && is_credible(candidate.concept));
    let least = LEAST_SHARE_OF_FIRST * ranked.first().map_or(0.0, |first| first.shift);
    ranked.retain(|candidate| candidate.shift >= least);
    // Two concepts of a kind may both be present, as sketches are a little like cartoons.
    let mut kinds = BTreeSet::new();
    ranked.retain(|candidate| kinds.insert(concepts[candidate.concept].kind));
    // They moved about equally, so the one that is present in the most images comes first.
    let gap = |candidate: &Candidate| Tally::of(candidate.concept, sides).gap();
    ranked.sort_by(|a, b| gap(b).total_cmp(&gap(a)));
    ranked.truncate(MOST_NAMES);
    ranked
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each side lists its images as a phrase, the sign of its amount, and a stratum.
    fn names(sides: [&[(&str, f32, usize)]; 2]) -> Vec<String> {
        let vocabulary = Vocabulary::built_in();
        let scores = |&(phrase, sign, stratum): &(&str, f32, usize)| {
            let embedding = vocabulary
                .vector(vocabulary.find(phrase).unwrap())
                .iter()
                .map(|value| sign * value);
            (vocabulary.scores(embedding.collect()), stratum)
        };
        let sides = sides.map(|images| Vec::from_iter(images.iter().map(scores)));
        let [own, others] = sides.each_ref().map(|images| {
            Vec::from_iter(
                images.iter().map(|(scores, stratum)| Seen { scores, stratum: *stratum }),
            )
        });
        let chosen = choose(&vocabulary, [&own, &others], |_| true, false);
        chosen.iter().map(|name| vocabulary.concepts()[name.concept].phrase.to_string()).collect()
    }

    #[test]
    fn a_name_must_be_present_and_not_merely_less_absent() {
        let (night, day) = (("at night", 1.0, 0), ("at night", -1.0, 0));
        assert_eq!(names([&[night, night], &[day, day]])[0], "at night");
        let unlike_beach = ("on a beach", -1.0, 0);
        assert!(
            !names([&[("on a beach", 0.0, 0); 2], &[unlike_beach; 2]])
                .contains(&"on a beach".into())
        );
    }

    #[test]
    fn another_mix_of_strata_gets_no_name() {
        let (night, day) = (("at night", 1.0, 0), ("at night", -1.0, 1));
        assert!(names([&[night, night, night, day], &[night, day, day, day]]).is_empty());
    }
}
