//! How many images show people, what else they give away, and who agreed to it.

mod present;

use corpus::images::Input;
use corpus::{AlphaBudget, Corpus, ImageId, Mode, SkipReason};
use schemars::JsonSchema;
use serde::Serialize;
use stats::{Estimate, wilson};
use world::vocabulary::{Concern, concern, is_plain};

use crate::engine::{Check, CheckInfo, clusters_only};
use present::present;

pub(crate) const CHECK: Check<Corpus, Measurement> = Check {
    info: CheckInfo {
        name: "people",
        question: "Does it show people, and did they agree?",
        manual: include_str!("../../../../../docs/checks/people.md"),
        modes: &[Mode::Audit],
        values_schema: Values::json_schema,
    },
    thresholds: None,
    inputs: &[Input::Labels],
    needs: clusters_only,
    measure,
    present,
};

const PEOPLE_COLUMNS: [&str; 5] = ["has_people", "has_person", "people", "persons", "faces"];
const CONSENT_COLUMNS: [&str; 6] =
    ["consent", "consented", "has_consent", "consent_given", "consent_status", "model_release"];
const YES: [&str; 13] = [
    "yes",
    "y",
    "true",
    "given",
    "granted",
    "obtained",
    "signed",
    "written",
    "verbal",
    "informed",
    "explicit",
    "consented",
    "in",
];
const NO: [&str; 10] =
    ["no", "n", "not", "false", "refused", "denied", "declined", "withdrawn", "revoked", "out"];
/// These leave the answer open whatever stands beside them, as in "not yet".
const UNDECIDED: [&str; 6] = ["pending", "progress", "yet", "recorded", "asked", "known"];

pub(crate) struct Measurement {
    values: Values,
    /// What tells which images show people, if anything does.
    source: Option<Source>,
    /// The consent column refuses these. Each of these three lists is a finding unless it is empty.
    refused: Vec<ImageId>,
    without_consent: Vec<ImageId>,
    /// These have GPS in their EXIF, or show people and have an owner's name.
    identifying: Vec<ImageId>,
    /// The DICOM files whose pixels, and those whose tags, are said to identify the patient.
    burnt_in: Vec<ImageId>,
    named_in_tags: Vec<ImageId>,
    /// Each of these makes the result inconclusive.
    unanswered: Option<Unanswered>,
    is_exif_unread: bool,
    lacks_consent_column: bool,
}

/// What tells that an image shows people, in order of precedence.
enum Source {
    /// With how its output was read.
    Detector(String),
    Column(usize),
    Subject,
    Labels,
}

/// The rows of a column on people that say neither yes nor no.
struct Unanswered {
    column: usize,
    images: usize,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "People")]
struct Values {
    /// The images that show people, and their share, where anything tells.
    #[serde(skip_serializing_if = "Option::is_none")]
    images: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    share: Option<Estimate>,
    /// Among all images: those with coordinates, with an owner's name in EXIF, and with a licence.
    gps: usize,
    owner_names: usize,
    licensed: usize,
    /// Among the images of people, or among all if those are not known.
    #[serde(skip_serializing_if = "Option::is_none")]
    consent: Option<Consent>,
}

#[derive(Serialize, JsonSchema)]
struct Consent {
    given: usize,
    refused: usize,
    unknown: usize,
}

fn measure(corpus: &Corpus, _: AlphaBudget) -> Result<Measurement, SkipReason> {
    let (all, column) = (&corpus.members[0], corpus.column(&CONSENT_COLUMNS));
    let (source, of_people) = images_of_people(corpus).unzip();
    let has_exif_gps = |image| corpus.origin(image).is_some_and(|origin| origin.position.is_some());
    let has_owner = |image| corpus.origin(image).is_some_and(|origin| origin.owner.is_some());
    let has_gps = |image| corpus.metadata.places.positioned.contains(&image) || has_exif_gps(image);
    let (gps, owner_names) = (those(all, has_gps).len(), those(all, has_owner).len());
    let burnt_in = those(all, |image| corpus.image(image).has_burnt_in_text());
    let named_in_tags = those(all, |image| {
        corpus.image(image).dicom.as_ref().is_some_and(|facts| facts.is_identified)
    });
    let disclosures = gps + owner_names + burnt_in.len() + named_in_tags.len();
    if source.is_none() && column.is_none() && disclosures == 0 {
        return Err(SkipReason::needs(
            "labels of people, a detector's output (--people) or a consent column",
        ));
    }
    let concerned = of_people.as_ref().unwrap_or(all);
    let [given, refused, unknown] = [Some(true), Some(false), None].map(|wanted| {
        those(concerned, |image| column.is_some() && answer(corpus, image, column) == wanted)
    });
    let images = of_people.as_ref().map(Vec::len);
    let share = images.map(|images| {
        let trials = corpus.effective_size(all.iter().copied());
        wilson(images as f64 / all.len() as f64, trials, corpus.settings.confidence)
    });
    let consent = column.map(|_| Consent {
        given: given.len(),
        refused: refused.len(),
        unknown: unknown.len(),
    });
    let licensed = corpus.licences().flatten().count();
    Ok(Measurement {
        values: Values { images, share, gps, owner_names, licensed, consent },
        refused,
        without_consent: unknown,
        identifying: those(concerned, |image| {
            has_exif_gps(image) || source.is_some() && has_owner(image)
        }),
        burnt_in,
        named_in_tags,
        unanswered: source.as_ref().and_then(|source| unanswered(corpus, source)),
        is_exif_unread: !corpus.has_pixels,
        lacks_consent_column: !concerned.is_empty() && column.is_none(),
        source,
    })
}

fn those(images: &[ImageId], test: impl Fn(ImageId) -> bool) -> Vec<ImageId> {
    images.iter().copied().filter(|&image| test(image)).collect()
}

fn images_of_people(corpus: &Corpus) -> Option<(Source, Vec<ImageId>)> {
    let (all, classes) = (&corpus.members[0], corpus.classes());
    if let Some((detected, reading)) = &corpus.metadata.detected {
        Some((Source::Detector(reading.clone()), those(all, |image| detected.contains(&image))))
    } else if let Some(column) = corpus.column(&PEOPLE_COLUMNS) {
        let says_yes = |image| answer(corpus, image, Some(column)) == Some(true);
        Some((Source::Column(column), those(all, says_yes)))
    } else if let subject @ Some(_) = corpus.metadata.subject {
        Some((Source::Subject, those(all, |image| corpus.cell(image, subject).is_some())))
    } else if corpus.classes_in(0).iter().any(|&class| is_plain(&classes[class])) {
        let is_person: Vec<bool> = classes
            .iter()
            .map(|label| matches!(concern(label), Some(Concern::Plain | Concern::Person)))
            .collect();
        let has_person = |image| corpus.labels(image).iter().any(|&class| is_person[class]);
        Some((Source::Labels, those(all, has_person)))
    } else {
        None
    }
}

fn unanswered(corpus: &Corpus, source: &Source) -> Option<Unanswered> {
    let &Source::Column(column) = source else { return None };
    let images =
        those(&corpus.members[0], |image| answer(corpus, image, Some(column)).is_none()).len();
    (images > 0).then_some(Unanswered { column, images })
}

/// A cell as yes or no. A count above zero and a date are yes.
fn answer(corpus: &Corpus, image: ImageId, column: Option<usize>) -> Option<bool> {
    let cell = corpus.cell(image, column)?;
    let words = world::words(cell);
    let has = |all: &[&str]| words.iter().any(|word| all.contains(&&**word));
    let is_dated = || data::date(cell, data::DateOrder::DayFirst).is_some();
    data::number(cell)
        .map(|number| number > 0.0)
        .or_else(|| (!has(&UNDECIDED) && (has(&NO) || has(&YES) || is_dated())).then(|| !has(&NO)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{corpus, measured, table};

    #[test]
    fn consent_is_counted_among_the_images_of_people() {
        let lines = [("yes,signed", 5), ("2,not given", 2), ("yes,not yet", 1), ("no,refused", 8)];
        let found = measured(&CHECK, &corpus(Mode::Audit, &[table("has_people,consent", &lines)]));
        assert_eq!(found.values.share.unwrap().value, 0.5);
        assert_eq!(found.values.consent.unwrap().given, 5);
        assert_eq!((found.refused.len(), found.without_consent.len()), (2, 1));
        assert!(!found.lacks_consent_column && found.unanswered.is_none());
    }

    #[test]
    fn people_without_a_consent_column_are_inconclusive_and_no_finding() {
        let manifest = table("label", &[("person", 3), ("car", 9)]);
        let found = measured(&CHECK, &corpus(Mode::Audit, &[manifest]));
        assert_eq!(found.values.images, Some(3));
        assert!(found.lacks_consent_column && found.without_consent.is_empty());
    }
}
