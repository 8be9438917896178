//! Tells from the tags which files belong to one patient. Only hashes of those tags are kept.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use dicom_dictionary_std::tags;
use readings::{Candidate, Evidence, Guess, Reading, Topic};
use words::count;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::file::Elements;

/// These name nobody, with any punctuation and in any letter case.
const PLACEHOLDERS: &[&str] = &[
    "",
    "anon",
    "anonymous",
    "anonymized",
    "anonymised",
    "anonymize",
    "anonymouspatient",
    "deidentified",
    "removed",
    "redacted",
    "unknown",
    "none",
    "null",
    "na",
    "noid",
    "noname",
    "patient",
    "patientid",
    "patientname",
    "id",
    "default",
    "dummy",
];
/// A column of clusters joins what the tags keep apart.
const FLAG: &str = "--metadata FILE --cluster COLUMN";

/// What the studies under one id must differ in, to be those of several people.
struct Variety {
    studies_of_each_sex: usize,
    birth_dates: usize,
    ages: usize,
    years_between_ages: u8,
}

/// A slip of the pen must not part a real patient's studies, which would hide a leak.
const OF_ANY_ID: Variety =
    Variety { studies_of_each_sex: 3, birth_dates: 4, ages: 6, years_between_ages: 30 };
const OF_A_FILLER: Variety =
    Variety { studies_of_each_sex: 1, birth_dates: 2, ages: 2, years_between_ages: 15 };
/// A filler with this many times the studies of any other id is taken for a placeholder.
const FILLER_EXCESS: usize = 5;

pub(super) fn is_placeholder(text: &str) -> bool {
    let letters: String = text.chars().filter(|sign| sign.is_alphanumeric()).collect();
    PLACEHOLDERS.contains(&&*letters.to_lowercase())
}

/// A patient's id or name.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Key {
    hash: u64,
    /// It is written as placeholders often are, such as `0000` or `12345`, but may be a real one.
    is_filler: bool,
}

impl Key {
    fn of(text: &str) -> Option<Self> {
        let repeats = |sign: char| text.chars().all(|other| other.eq_ignore_ascii_case(&sign));
        let is_filler = "0x".chars().any(repeats)
            || text.len() > 3 && ("19".chars().any(repeats) || "1234567890".starts_with(text));
        (!is_placeholder(text)).then(|| Self { hash: xxh3_64(text.as_bytes()), is_filler })
    }
}

/// What one file says of its patient.
pub(super) struct Identity {
    id: Option<Key>,
    issuer: Option<u64>,
    name: Option<Key>,
    study: Option<u64>,
    /// Its id is a word such as `Anonymous`.
    has_placeholder: bool,
    is_female: Option<bool>,
    birth_date: Option<u64>,
    age: Option<u8>,
}

impl Identity {
    pub(super) fn of(file: Elements, age: Option<u8>) -> Self {
        let hash = |text: String| Key::of(&text.to_uppercase()).map(|key| key.hash);
        let qualifiers = file.item(tags::ISSUER_OF_PATIENT_ID_QUALIFIERS_SEQUENCE, 0);
        let id = file.text(tags::PATIENT_ID);
        Self {
            id: Key::of(&id),
            issuer: hash(file.text(tags::ISSUER_OF_PATIENT_ID))
                .or_else(|| hash(qualifiers?.text(tags::UNIVERSAL_ENTITY_ID))),
            name: Key::of(&file.text(tags::PATIENT_NAME)),
            study: hash(file.text(tags::STUDY_INSTANCE_UID)),
            has_placeholder: !id.is_empty() && is_placeholder(&id),
            is_female: ["M", "F"]
                .iter()
                .position(|sex| file.text(tags::PATIENT_SEX) == *sex)
                .map(|sex| sex == 1),
            birth_date: hash(file.text(tags::PATIENT_BIRTH_DATE)),
            age,
        }
    }
}

/// Returns a number for each file's patient, which is the same in any dataset, and the readings
/// that those rest on. A patient is an issuer and an id, or else a name, or else a study.
pub(super) fn tell_apart(files: &[&Identity]) -> (Vec<Option<u64>>, Vec<Reading>) {
    let mut issuers: HashMap<u64, BTreeSet<u64>> = HashMap::new();
    for (id, issuer) in files.iter().filter_map(|file| file.id.zip(file.issuer)) {
        issuers.entry(id.hash).or_default().insert(issuer);
    }
    // Where an id has one issuer, a file that leaves the issuer out has that one too.
    let issued_id = |file: &Identity| {
        let id = file.id?;
        let sole_issuer =
            || issuers.get(&id.hash).filter(|known| known.len() == 1)?.first().copied();
        let seed = file.issuer.or_else(sole_issuer);
        Some(Key {
            hash: seed.map_or(id.hash, |seed| xxh3_64_with_seed(&id.hash.to_le_bytes(), seed)),
            ..id
        })
    };
    let false_ids = placeholders(files.iter().copied(), issued_id);
    let real_id = |file: &Identity| issued_id(file).filter(|id| !false_ids.contains_key(id));
    let false_names =
        placeholders(files.iter().copied().filter(|file| real_id(file).is_none()), |file| {
            file.name
        });
    let patient = |file: &&Identity| {
        // Tools that replace an id often write the same text into the name.
        let is_real = |name: &Key| !false_names.contains_key(name) && file.id != Some(*name);
        real_id(file).or(file.name.filter(is_real)).map(|key| key.hash).or(file.study)
    };
    let evidence = |file: &&Identity| match file.has_placeholder {
        true => Some(Evidence::Shown),
        false => false_ids.get(&issued_id(file)?).copied(),
    };
    let of_placeholders: Vec<Evidence> = files.iter().filter_map(evidence).collect();
    let shared_ids = issuers.values().filter(|issuers| issuers.len() > 1).count();
    let readings = [
        of_placeholders.iter().min().map(|&weakest| {
            let question = format!(
                "Does the PatientID of {} name a patient?",
                count(of_placeholders.len(), "file")
            );
            reading(
                question,
                "it is a placeholder, so patients are told apart by name or else by study",
                weakest,
            )
        }),
        (shared_ids > 0).then(|| {
            let question = format!(
                "Whom does a PatientID name that several issuers gave out, as is true of {}?",
                count(shared_ids, "id")
            );
            reading(question, "it names another patient at each issuer", Evidence::Shown)
        }),
    ];
    (files.iter().map(patient).collect(), readings.into_iter().flatten().collect())
}

fn reading(question: String, answer: &str, evidence: Evidence) -> Reading {
    let candidate = |answer: &str, evidence| Candidate {
        value: (),
        answer: answer.into(),
        flag: FLAG.into(),
        evidence,
    };
    let one_patient = candidate("it names one patient", Evidence::Possible);
    Guess::new(Topic::Values, question, candidate(answer, evidence), [one_patient]).reading()
}

/// Returns the keys that stand for no one person, each with the strength of the evidence.
fn placeholders<'a>(
    files: impl Iterator<Item = &'a Identity>,
    key: impl Fn(&Identity) -> Option<Key>,
) -> BTreeMap<Key, Evidence> {
    let mut studies: BTreeMap<Key, BTreeMap<Option<u64>, &Identity>> = BTreeMap::new();
    for (key, file) in files.filter_map(|file| Some((key(file)?, file))) {
        studies.entry(key).or_default().insert(file.study, file);
    }
    let mut sizes: Vec<usize> = studies.values().map(BTreeMap::len).collect();
    sizes.sort_unstable();
    let second_largest = sizes.iter().rev().nth(1).copied().unwrap_or(0);
    let judge = |(key, studies): (Key, BTreeMap<_, &Identity>)| {
        let studies: Vec<&Identity> = studies.into_values().collect();
        let variety = if key.is_filler { OF_A_FILLER } else { OF_ANY_ID };
        if variety.is_reached_by(&studies) {
            return Some((key, Evidence::Shown));
        }
        let stands_out = studies.len() > FILLER_EXCESS * second_largest.max(1);
        (key.is_filler && stands_out).then_some((key, Evidence::Usual))
    };
    studies.into_iter().filter_map(judge).collect()
}

impl Variety {
    fn is_reached_by(&self, studies: &[&Identity]) -> bool {
        let of_sex =
            |is_female| studies.iter().filter(|study| study.is_female == Some(is_female)).count();
        let birth_dates: BTreeSet<u64> =
            studies.iter().filter_map(|study| study.birth_date).collect();
        let ages: BTreeSet<u8> = studies.iter().filter_map(|study| study.age).collect();
        let years = ages.last().zip(ages.first()).map_or(0, |(oldest, youngest)| oldest - youngest);
        of_sex(true).min(of_sex(false)) >= self.studies_of_each_sex
            || birth_dates.len() >= self.birth_dates
            || ages.len() >= self.ages && years >= self.years_between_ages
    }
}
