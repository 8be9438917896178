//! The concepts that can be named, and how much of each an image shows.

use std::borrow::Cow;

use half::f16;
use learn::{Matrix, argmax, unit};

use crate::words::{are_akin, stems};

const TEXT: &str = include_str!("../vocabulary.txt");
/// `make_vectors.py` writes it, and describes its layout.
const VECTORS: &[u8] = include_bytes!("../vectors.bin");
const CHECKSUM_BYTES: usize = 32;

/// A concept is present from this cosine. On photos without it, its cosine is below zero on the
/// whole, but by how much depends on their content.
const USUAL_LEAST_COSINE: f32 = 0.03;
/// These phrases and kinds have a limit of their own. An overlay covers little of its image, and a
/// true style scores about 0.1. Many plain photos come close to seeming tilted, partly hidden or
/// taken in daylight.
const LEAST_COSINES: [(&str, f32); 10] = [
    ("partly hidden", 0.06),
    ("in daylight", 0.04),
    ("place", 0.0),
    ("modality", 0.06),
    ("overlay", 0.0),
    ("light", 0.01),
    ("quality", 0.01),
    ("colour", 0.01),
    ("style", 0.06),
    ("orientation", 0.06),
];
/// Nothing has tried a user's phrase on photos without it, and even nonsense often reaches 0.03.
const LEAST_COSINE_OF_USERS: f32 = 0.04;
/// A concept that trails the best of its kind by more than this is only a likeness of that one.
const MOST_BEHIND: f32 = 0.04;

/// The vectors of "at night" and "in dim light" are more alike than this.
const LEAST_SYNONYM_COSINE: f32 = 0.5;

/// A concept's place in the vocabulary.
pub type ConceptId = usize;

#[derive(Clone, Debug)]
pub struct Concept {
    pub phrase: Cow<'static, str>,
    pub kind: &'static str,
    /// It joins "the images" to the phrase. A user's phrase has none.
    verb: Option<&'static str>,
    wordings: Vec<&'static str>,
}

pub struct Vocabulary {
    concepts: Vec<Concept>,
    /// Each concept has a row of unit length.
    vectors: Vec<f32>,
}

/// How much of each concept one image shows.
pub struct Scores {
    pub(crate) cosines: Vec<f32>,
    /// Above zero where the concept is present.
    pub(crate) margins: Vec<f32>,
}

impl Scores {
    pub fn margin(&self, concept: ConceptId) -> f32 {
        self.margins[concept]
    }

    pub fn has(&self, concept: ConceptId) -> bool {
        self.margin(concept) > 0.0
    }
}

impl Concept {
    /// Returns what follows "the images", such as "are taken at night".
    pub fn predicate(&self) -> String {
        match self.verb {
            Some(verb) => format!("{verb} {}", self.phrase),
            None => format!("match \"{}\"", self.phrase),
        }
    }

    /// Returns the opposite of the predicate, such as "are not taken at night".
    pub fn negated(&self) -> String {
        let predicate = self.predicate();
        predicate
            .strip_prefix("are ")
            .map_or_else(|| format!("do not {predicate}"), |rest| format!("are not {rest}"))
    }

    fn least_cosine(&self) -> f32 {
        let own = LEAST_COSINES.iter().find(|(name, _)| [&*self.phrase, self.kind].contains(name));
        let least = own.map_or(USUAL_LEAST_COSINE, |&(_, least)| least);
        if self.verb.is_some() { least } else { LEAST_COSINE_OF_USERS }
    }

    pub(crate) fn is_modality(&self) -> bool {
        self.kind == "modality" && self.verb.is_some()
    }

    /// Whether it can be said of scans and microscope images, or else of ordinary pictures.
    pub(crate) fn suits(&self, are_scans: bool) -> bool {
        match self.kind {
            _ if self.verb.is_none() => true,
            "clinical" => are_scans,
            "modality" | "orientation" | "quality" | "colour" | "overlay" => true,
            _ => !are_scans,
        }
    }

    fn is_object(&self) -> bool {
        self.kind == "object"
    }

    /// Whether it comes from how an image was made or edited, and not from what is in it.
    pub fn is_artefact(&self) -> bool {
        ["style", "modality", "light", "orientation", "quality", "colour", "overlay"]
            .contains(&self.kind)
    }

    /// Whether a class's name has a word of the phrase, or the last word of a wording.
    fn defines(&self, class: &str) -> bool {
        let heads = self.wordings.iter().filter_map(|wording| stems(wording).pop());
        let own = Vec::from_iter(stems(&self.phrase).into_iter().chain(heads));
        stems(class).iter().any(|word| own.iter().any(|other| are_akin(word, other)))
    }

    fn is_spelt(&self, words: &[String]) -> bool {
        let texts = [&*self.phrase].into_iter().chain(self.wordings.iter().copied());
        texts.map(stems).any(|own| {
            !own.is_empty()
                && own.len() == words.len()
                && own.iter().zip(words).all(|(a, b)| are_akin(a, b))
        })
    }
}

fn fields(line: &'static str) -> impl Iterator<Item = &'static str> {
    line.split('|').map(str::trim)
}

impl Vocabulary {
    pub fn built_in() -> Self {
        let (mut concepts, mut heading) = (Vec::new(), None);
        for line in TEXT.lines().filter(|line| !line.is_empty()) {
            let first = fields(line).next().unwrap_or_default();
            match (first.strip_prefix('[').and_then(|rest| rest.split_once("] ")), heading) {
                (Some(next), _) => heading = Some(next),
                (None, Some((kind, verb))) => concepts.push(Concept {
                    phrase: first.into(),
                    kind,
                    verb: Some(verb),
                    wordings: fields(line)
                        .skip(1)
                        .filter(|wording| !wording.starts_with('!'))
                        .collect(),
                }),
                (None, None) => {}
            }
        }
        let halves = VECTORS[CHECKSUM_BYTES..].as_chunks().0.iter();
        Self { concepts, vectors: halves.map(|&bytes| f16::from_le_bytes(bytes).into()).collect() }
    }

    pub fn concepts(&self) -> &[Concept] {
        &self.concepts
    }

    /// Finds the concept that a phrase spells, so that "fog" finds "in fog or haze".
    pub fn find(&self, phrase: &str) -> Option<ConceptId> {
        let (words, mut concepts) = (stems(phrase), self.concepts.iter());
        let exact =
            concepts.clone().position(|concept| concept.phrase.eq_ignore_ascii_case(phrase));
        exact.or_else(|| concepts.position(|concept| concept.is_spelt(&words)))
    }

    /// Returns for each concept whether it could be a shortcut to `class`, which is one of `classes`.
    /// What a class is named after is none, and neither is an object, which may be the class itself.
    pub fn possible_shortcuts(&self, class: &str, classes: &[String]) -> Vec<bool> {
        let kinds = Vec::from_iter(
            classes.iter().filter_map(|class| Some(self.concepts[self.find(class)?].kind)),
        );
        // One class that is called "table" or "bridge" is more likely a thing than a place.
        let is_task = |kind: &str| {
            let named = kinds.iter().filter(|&&other| other == kind).count();
            2 * named >= classes.len() && (named > 1 || kind != "setting")
        };
        let own = self.find(class);
        // "Black bear" shares a word with "black and white", but says nothing of its like.
        let is_own = |&(place, concept): &(usize, &Concept)| {
            let is_scene = !concept.is_artefact() && concept.defines(class);
            !concept.is_object() && (is_scene || own == Some(place))
        };
        let likenesses = self.concepts.iter().enumerate().filter(is_own);
        let likenesses =
            Vec::from_iter(likenesses.map(|(own, _)| self.cosines(self.vector(own).into())));
        let is_possible = |(place, concept): (usize, &Concept)| {
            let is_synonym = likenesses.iter().any(|all| all[place] >= LEAST_SYNONYM_COSINE);
            !(concept.is_object() || concept.defines(class) || is_synonym || is_task(concept.kind))
        };
        self.concepts.iter().enumerate().map(is_possible).collect()
    }

    /// Returns the vector of a user's phrase, made as the built-in ones are from `embed`.
    pub fn vector_of<Error>(
        phrase: &str,
        mut embed: impl FnMut(&str) -> Result<Vec<f32>, Error>,
    ) -> Result<Vec<f32>, Error> {
        let subjects = TEXT.lines().filter(|line| line.starts_with("subjects |"));
        let mut sums = Vec::new();
        for subject in subjects.flat_map(|line| fields(line).skip(1)) {
            let plain = format!("a photo of {subject}");
            let (having, lacking) =
                (unit(embed(&format!("{plain} {phrase}"))?), unit(embed(&plain)?));
            sums.resize(having.len(), 0.0);
            sums.iter_mut().zip(having.iter().zip(lacking)).for_each(|(sum, (a, b))| *sum += a - b);
        }
        Ok(unit(sums))
    }

    /// Adds a user's phrase to the kind of the concept that it is most like.
    pub fn add(&mut self, phrase: &str, vector: Vec<f32>) -> ConceptId {
        let kind = self.concepts[argmax(&self.cosines(vector.clone()))].kind;
        let phrase = phrase.to_owned().into();
        self.concepts.push(Concept { phrase, kind, verb: None, wordings: Vec::new() });
        self.vectors.extend(vector);
        self.concepts.len() - 1
    }

    fn cosines(&self, vector: Vec<f32>) -> Vec<f32> {
        Matrix::from_rows([unit(vector)]).dots(&self.vectors).row(0).into()
    }

    /// A concept is present if captions with it suit the image better than those without it, and no
    /// other of its kind suits it much better.
    pub fn scores(&self, embedding: Vec<f32>) -> Scores {
        let cosines = self.cosines(embedding);
        let all = || self.concepts.iter().zip(cosines.iter().copied());
        let mut best = std::collections::HashMap::new();
        // A user's phrase takes nothing from the built-in ones, whose labels must not depend on it.
        for (concept, cosine) in all().filter(|(concept, _)| concept.verb.is_some()) {
            let most = best.entry(concept.kind).or_insert(cosine);
            *most = cosine.max(*most);
        }
        let margin = |(concept, cosine): (&Concept, f32)| {
            // All scans resemble each other, and an image is of one modality only.
            let behind = if concept.is_modality() { 0.01 } else { MOST_BEHIND };
            cosine - concept.least_cosine().max(best[concept.kind] - behind)
        };
        Scores { margins: all().map(margin).collect(), cosines }
    }

    pub(crate) fn vector(&self, concept: ConceptId) -> &[f32] {
        let width = self.vectors.len() / self.concepts.len();
        &self.vectors[concept * width..][..width]
    }
}

#[cfg(test)]
mod tests {
    use sha2::{Digest, Sha256};

    use super::*;

    #[test]
    fn the_vectors_are_those_of_this_vocabulary() {
        let checksum = Sha256::digest(TEXT.replace('\r', ""));
        assert_eq!(checksum[..], VECTORS[..CHECKSUM_BYTES], "run make_vectors.py");
        let vocabulary = Vocabulary::built_in();
        assert_eq!(vocabulary.vectors.len(), 768 * vocabulary.concepts.len());
    }

    #[test]
    fn every_phrase_finds_itself_and_no_wording_is_sensitive() {
        let vocabulary = Vocabulary::built_in();
        for (place, concept) in vocabulary.concepts.iter().enumerate() {
            assert_eq!(vocabulary.find(&concept.phrase), Some(place));
            for text in concept.wordings.iter().chain([&&*concept.phrase]) {
                assert!(!crate::is_sensitive(text), "{text}");
            }
        }
    }

    #[test]
    fn other_spellings_find_a_concept_and_negations_do_not() {
        let vocabulary = Vocabulary::built_in();
        let found =
            |phrase| vocabulary.find(phrase).map(|place| &*vocabulary.concepts[place].phrase);
        let found = ["Foggy", "night", "the rain", "sketch", "no rain", "..."].map(found);
        let expected = ["in fog or haze", "at night", "in rain", "sketches"].map(Some);
        assert_eq!((&found[..4], &found[4..]), (&expected[..], &[None, None][..]));
    }

    #[test]
    fn a_class_has_no_shortcut_in_its_own_name() {
        let vocabulary = Vocabulary::built_in();
        let is_possible = |phrase, classes: [&str; 2]| {
            vocabulary.possible_shortcuts(classes[0], &classes.map(String::from))
                [vocabulary.find(phrase).unwrap()]
        };
        assert!(
            !is_possible("in fog or haze", ["03_Foggy", "clear"])
                && !is_possible("a dog", ["0", "1"])
        );
        assert!(!is_possible("on or by water", ["dRiverLake", "aGrass"]));
        assert!(
            !is_possible("underexposed", ["night", "day"])
                && !is_possible("in harsh sunlight", ["day", "night"])
        );
        assert!(
            !is_possible("on a beach", ["sea", "forest"])
                && is_possible("on a beach", ["dog", "table"])
        );
        assert!(
            is_possible("at night", ["bus", "car"])
                && is_possible("on grass", ["grasshopper", "ant"])
        );
    }

    #[test]
    fn a_likeness_of_a_stronger_concept_is_not_present() {
        let vocabulary = Vocabulary::built_in();
        let [sketches, cartoons] =
            ["sketches", "cartoons"].map(|name| vocabulary.find(name).unwrap());
        let scores = vocabulary.scores(vocabulary.vector(sketches).into());
        assert!(scores.has(sketches) && scores.cosines[cartoons] > 0.3 && !scores.has(cartoons));
    }
}
