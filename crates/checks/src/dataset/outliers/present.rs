//! The outliers in words and in a gallery.

use std::fmt;

use corpus::probes::ProbedCorpus;
use report::Finding;
use serde::Serialize;
use words::{count, grouped, list};

use super::{Extremes, Measurement, Outlier, Reason};
use crate::engine::Outcome;
use crate::engine::outcome::{ROW_LENGTH, gallery};
use crate::priorities::{Cause, Diagnosis, Evidence, Weight};

const IMAGES_SHOWN: usize = 3 * ROW_LENGTH;

pub(super) fn present(corpus: &ProbedCorpus, measurement: Measurement) -> Outcome {
    let Measurement { values, blank, extremes } = measurement;
    let (extreme, second_kind) = match extremes {
        Extremes::Few(outliers) => (outliers, None),
        Extremes::Many(number) => (Vec::new(), Some(second_kind(number))),
    };
    let verdict = if blank.is_empty() && extreme.is_empty() && second_kind.is_none() {
        "No image stands far apart"
    } else {
        "Some images stand far apart"
    };
    let summary = format!(
        "{verdict}: of {}, the {} most unusual are listed ({} features).",
        count(values.examined, "image"),
        values.details.len(),
        corpus.settings.features.name
    );
    let findings = [
        finding("blank", "Some images are blank", &blank),
        finding("extreme", "Some images are far from all the others", &extreme),
    ];
    let tile = |outlier: &Outlier| corpus.tile(outlier.image, outlier.reason.to_string());
    let block = gallery(
        "The most unusual images",
        "The most unusual first. Unusual is not wrong: every dataset has some.",
        [(String::new(), values.details.iter().take(IMAGES_SHOWN).map(tile).collect())],
    );
    Outcome::new(summary, values, block.into_iter().collect())
        .lacking(second_kind)
        .with(findings.into_iter().flatten())
}

fn second_kind(images: usize) -> String {
    format!(
        "The {} extreme images are too many to be outliers, and may be a second kind of image.",
        grouped(images)
    )
}

fn finding(id: &str, lead: &str, outliers: &[Outlier]) -> Option<Diagnosis> {
    let example = |outlier: &Outlier| format!("{} ({})", outlier.path, outlier.reason);
    let summary = format!(
        "{lead}: {}, such as {}.",
        count(outliers.len(), "image"),
        list(outliers.iter().take(2).map(example), 2)
    );
    let action = "Look at them, and remove those that are broken or do not belong. Keep those that \
                  the model will really meet.";
    let finding = Finding {
        paths: outliers.iter().map(|outlier| outlier.path.clone()).collect(),
        ..Finding::warning(id, summary, action)
    };
    let evidence = Evidence::Surplus(outliers.iter().map(|outlier| outlier.image).collect());
    (!outliers.is_empty())
        .then(|| Diagnosis::new(finding, Cause::Outliers, Weight::Minor).shown_by(evidence))
}

/// Writes the name that the JSON has.
impl fmt::Display for Reason {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(formatter)
    }
}
