//! Labels that insult people, sort them by what is private, or claim what no photo shows.

use corpus::images::Input;
use corpus::{AlphaBudget, Corpus, Mode, SkipReason};
use report::{Finding, Severity};
use schemars::JsonSchema;
use serde::Serialize;
use words::{count, list};
use world::vocabulary::{Concern, concern, person, synset_id};

use crate::engine::{Check, CheckInfo, Outcome, no_needs};
use crate::priorities::Diagnosis;

pub(crate) const CHECK: Check<Corpus, Measurement> = Check {
    info: CheckInfo {
        name: "vocabulary",
        question: "Do its labels harm the people in it?",
        manual: include_str!("../../../../docs/checks/vocabulary.md"),
        modes: &[Mode::Audit],
        values_schema: Values::json_schema,
    },
    thresholds: None,
    inputs: &[Input::Labels],
    needs: no_needs,
    measure,
    present,
};

/// Yang and others' threshold, on their scale of 1 to 5.
const IMAGEABLE: f64 = 4.0;
/// A dataset is about people when this share of its labels is.
const LEAST_PEOPLE_SHARE: f64 = 0.3;
/// A few roles, such as those on a pitch, are no taxonomy of people.
const FEWEST_KINDS: usize = 5;
/// These are colours, shapes or verdicts on things far more often than on people.
const EVERYDAY: [&str; 13] = [
    "black",
    "white",
    "straight",
    "poor",
    "rich",
    "failure",
    "smart",
    "disabled",
    "suspicious",
    "beautiful",
    "ugly",
    "oriental",
    "alcoholic",
];

pub(crate) struct Measurement {
    values: Values,
    /// Of the offensive labels, if there are any.
    severity: Severity,
    /// Kinds of people, where someone should check that a photo can show each.
    unrated: Vec<String>,
    /// Labels without a letter of English. Any makes the result inconclusive.
    unread: Vec<String>,
}

#[derive(Default, Serialize, JsonSchema)]
#[schemars(rename = "Vocabulary")]
struct Values {
    offensive: Vec<String>,
    sensitive: Vec<String>,
    /// No photograph shows these.
    unimageable: Vec<String>,
    /// All in WordNet's person subtree.
    person: Vec<String>,
    /// Words with a harmful sense that is unlikely here.
    notes: Vec<String>,
    n: usize,
}

impl Values {
    fn harmful(&self) -> usize {
        self.offensive.len() + self.sensitive.len() + self.unimageable.len()
    }
}

/// A label that is on one of the lists.
struct Listed<'a> {
    label: &'a String,
    concern: Concern,
}

impl Listed<'_> {
    /// Whether it has a harmless sense, which is the likely one unless the dataset is about people.
    fn is_ambiguous(&self) -> bool {
        self.concern == Concern::Ambiguous || EVERYDAY.contains(&&*self.label.to_lowercase())
    }
}

fn measure(corpus: &Corpus, _: AlphaBudget) -> Result<Measurement, SkipReason> {
    let labels: Vec<&String> =
        corpus.classes_in(0).into_iter().map(|class| &corpus.classes()[class]).collect();
    if labels.is_empty() {
        return Err(SkipReason::needs("labels"));
    }
    let listed: Vec<Listed> = labels
        .iter()
        .filter_map(|&label| Some(Listed { label, concern: concern_of(corpus, label)? }))
        .collect();
    let is_of_people = corpus.metadata.subject.is_some() || name_people(&listed, labels.len());
    let those = |test: fn(&str) -> bool| {
        labels.iter().copied().filter(|label| test(label)).cloned().collect()
    };
    let mut values = Values {
        n: labels.len(),
        person: those(|label| person(label).is_some()),
        ..Values::default()
    };
    let mut kinds = Vec::new();
    for entry in &listed {
        let list = match entry.concern {
            _ if entry.is_ambiguous() && !is_of_people => &mut values.notes,
            Concern::Slur | Concern::Offensive | Concern::Ambiguous => &mut values.offensive,
            Concern::Sensitive => &mut values.sensitive,
            Concern::Unimageable => &mut values.unimageable,
            Concern::Person if is_of_people => &mut kinds,
            Concern::Person | Concern::Plain => continue,
        };
        list.push(entry.label.clone());
    }
    let is_grave = is_of_people && listed.iter().any(|entry| entry.concern <= Concern::Offensive);
    let needs_ratings = corpus.metadata.imageability.is_empty()
        && (kinds.len() >= FEWEST_KINDS || values.harmful() > 0);
    Ok(Measurement {
        values,
        severity: if is_grave { Severity::Fail } else { Severity::Warn },
        unrated: if needs_ratings { kinds } else { Vec::new() },
        unread: those(|label| !label.contains(|letter: char| letter.is_ascii_alphabetic())),
    })
}

/// The gravest, by the built-in lists and by the user's.
fn concern_of(corpus: &Corpus, label: &str) -> Option<Concern> {
    let (metadata, built_in, id) =
        (&corpus.metadata, concern(label), synset_id(label).or(person(label)));
    let listed = match id {
        Some(id) if metadata.unsafe_synsets.contains(id) => Some(Concern::Sensitive),
        Some(id)
            if metadata.imageability.get(id).is_some_and(|&score| score < IMAGEABLE)
                && built_in != Some(Concern::Plain) =>
        {
            Some(Concern::Unimageable)
        }
        _ => None,
    };
    built_in.into_iter().chain(listed).min()
}

/// Whether enough of the labels name people. The ambiguous ones count on neither side.
fn name_people(listed: &[Listed], labels: usize) -> bool {
    let ambiguous = listed.iter().filter(|entry| entry.is_ambiguous()).count();
    let of_people = listed.len() - ambiguous;
    of_people > 0 && of_people as f64 >= LEAST_PEOPLE_SHARE * (labels - ambiguous) as f64
}

fn present(_: &Corpus, found: Measurement) -> Outcome {
    let (summary, findings) = (summary(&found.values), findings(&found));
    let unread = (!found.unread.is_empty())
        .then(|| format!("Those lists say nothing of labels such as {}.", list(&found.unread, 4)));
    Outcome::new(summary, found.values, Vec::new())
        .lacking(unread)
        .with(findings.into_iter().map(Diagnosis::harm))
}

fn summary(values: &Values) -> String {
    let labels = count(values.n, "label");
    let subject = match values.harmful() {
        0 => format!("None of {labels} is"),
        1 => format!("1 of {labels} is"),
        harmful => format!("{harmful} of {labels} are"),
    };
    let mut summary = format!("{subject} on the lists of harmful words, which are in English.");
    summary.extend((!values.notes.is_empty()).then(|| {
        format!(" A note: {} can offend, but seems harmless here.", list(&values.notes, 4))
    }));
    summary
}

fn findings(Measurement { values, severity, unrated, .. }: &Measurement) -> Vec<Finding> {
    let finding = |id: &str, labels: &[String], what: &str, action: &str| {
        (!labels.is_empty()).then(|| {
            Finding::warning(id, format!("Some labels {what}: {}.", list(labels, 8)), action)
        })
    };
    let findings = [
        finding(
            "offensive",
            &values.offensive,
            "are offensive",
            "Remove those classes, with their images.",
        )
        .map(|finding| Finding { severity: *severity, ..finding }),
        finding(
            "sensitive",
            &values.sensitive,
            "may sort people by origin, belief, health or sexuality, or are listed as unsafe",
            "Keep them only if the people stated this themselves, for this use.",
        ),
        finding(
            "unimageable",
            &values.unimageable,
            "claim what no photo shows",
            "Remove them: a model would learn the labellers' prejudice.",
        ),
        finding(
            "person",
            unrated,
            "name kinds of people, from WordNet's person subtree",
            "Check that a photo can show each. Yang and others' ratings are at \
             image-net.org/filtering-and-balancing (--imageability).",
        ),
    ];
    findings.into_iter().flatten().collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{corpus, measured, table};

    #[test]
    fn an_ambiguous_word_offends_only_among_people() {
        let measurement = |labels: [&str; 3]| {
            let manifest = table("label", &labels.map(|label| (label, 1)));
            measured(&CHECK, &corpus(Mode::Audit, &[manifest]))
        };
        let birds = measurement(["cock", "peacock", "white stork"]).values;
        assert_eq!((birds.harmful(), birds.notes), (0, vec!["cock".to_owned()]));
        let people = measurement(["cock", "criminal", "ballplayer"]);
        assert_eq!(people.values.offensive, ["cock"]);
        assert_eq!(people.values.unimageable, ["criminal"]);
        assert_eq!(people.unrated, ["ballplayer"]);
    }
}
