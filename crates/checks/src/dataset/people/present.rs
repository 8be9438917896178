//! The summary and findings of `people`.

use corpus::{Corpus, ImageId};
use report::{Finding, Severity};
use words::{count, grouped, percent, percent_with_interval};

use super::{Consent, Measurement, Source, Unanswered};
use crate::engine::Outcome;
use crate::priorities::Diagnosis;

pub(super) fn present(corpus: &Corpus, found: Measurement) -> Outcome {
    let (summary, findings) = (summary(corpus, &found), findings(corpus, &found));
    let unanswered = found.unanswered.map(|Unanswered { column, images }| {
        let name = &corpus.datasets[0].attribute_names[column];
        format!("`{name}` says neither yes nor no for {}.", count(images, "image"))
    });
    Outcome::new(summary, found.values, Vec::new())
        .lacking(unanswered)
        .lacking(found.is_exif_unread.then(|| "Without the images, EXIF was not read.".into()))
        .inconclusive_if(found.lacks_consent_column)
        .with(findings.into_iter().map(Diagnosis::harm))
}

fn summary(corpus: &Corpus, Measurement { values, source, .. }: &Measurement) -> String {
    let all = corpus.members[0].len();
    let lead = match (source, values.images, values.share) {
        (Some(source), Some(images), Some(share)) => format!(
            "People are in {} of {}, or {}, by {}.",
            grouped(images),
            count(all, "image"),
            percent_with_interval(share),
            source_in_words(source)
        ),
        _ => "Nothing says which images show people.".into(),
    };
    let consent = match values.consent {
        Some(Consent { given, refused, unknown }) => {
            let concerned = given + refused + unknown;
            format!("Consent is recorded for {} of {}", grouped(given), grouped(concerned))
        }
        None => "No consent is recorded".into(),
    };
    format!(
        "{lead} {} carry GPS, and {} an owner's name. {consent}, and a licence for {} of all. A \
         copyright licence is not consent.",
        grouped(values.gps),
        grouped(values.owner_names),
        percent(values.licensed as f64 / all as f64)
    )
}

fn source_in_words(source: &Source) -> &str {
    match source {
        Source::Detector(reading) => reading,
        Source::Column(_) => "a column",
        Source::Subject => "--subject",
        Source::Labels => "their labels",
    }
}

fn findings(corpus: &Corpus, found: &Measurement) -> Vec<Finding> {
    let Measurement { refused, without_consent, identifying, burnt_in, named_in_tags, .. } = found;
    let listing = |id: &str, images: &[ImageId], summary: String, action: &str| {
        (!images.is_empty()).then(|| Finding {
            paths: corpus.paths(images.iter().copied()),
            per_image: true,
            ..Finding::warning(id, summary, action)
        })
    };
    let of_people = if found.source.is_some() { " of people" } else { "" };
    let findings = [
        listing(
            "refused",
            refused,
            format!("Consent is refused or withdrawn for {}.", count(refused.len(), "image")),
            "Remove them, and what was trained on them.",
        )
        .map(|finding| Finding { severity: Severity::Fail, ..finding }),
        listing(
            "no-consent",
            without_consent,
            format!(
                "No consent is recorded for {}{of_people}. A copyright licence is not consent.",
                count(without_consent.len(), "image")
            ),
            "Record it, or remove them.",
        ),
        listing(
            "metadata",
            identifying,
            format!(
                "GPS or an owner's name is in the EXIF of {}{of_people}.",
                count(identifying.len(), "image")
            ),
            "Strip it before you share the files.",
        ),
        listing(
            "burnt-in",
            burnt_in,
            format!(
                "Text that identifies the patient is burnt into {}, by the DICOM tag \
                 BurnedInAnnotation, so no page shows them.",
                count(burnt_in.len(), "image")
            ),
            "Black the text out before you share the files or train on them.",
        ),
        listing(
            "patient-identity",
            named_in_tags,
            format!(
                "The DICOM tags of {} hold a PatientName, or say PatientIdentityRemoved=NO.",
                count(named_in_tags.len(), "image")
            ),
            "De-identify the files before you share them.",
        ),
    ];
    findings.into_iter().flatten().collect()
}
