//! How few cameras, photographers, sites and platforms the images come from, and in which scripts.

mod present;

use std::collections::{BTreeMap, BTreeSet};

use corpus::images::{Input, tally};
use corpus::{AlphaBudget, Corpus, ImageId, Mode, SkipReason};
use data::Levels;
use schemars::JsonSchema;
use serde::Serialize;
use stats::{Estimate, wilson};
use unicode_script::{Script, UnicodeScript};

use crate::engine::{Check, CheckInfo, clusters_only};
use present::present;

pub(crate) const CHECK: Check<Corpus, Measurement> = Check {
    info: CheckInfo {
        name: "sources",
        question: "How few sources does it come from?",
        manual: include_str!("../../../../../docs/checks/sources.md"),
        modes: &[Mode::Audit],
        values_schema: Values::json_schema,
    },
    thresholds: None,
    inputs: &[Input::Labels],
    needs: clusters_only,
    measure,
    present,
};

const SEARCH_COLUMNS: [&str; 5] = ["search_term", "query", "search_query", "keyword", "keywords"];
/// One source dominates when it surely has twice as many images as all other known ones together.
const DOMINANT_SHARE: f64 = 2.0 / 3.0;
/// Below this, the images with a known source do not speak for the dataset.
const LEAST_KNOWN_SHARE: f64 = 0.5;
/// Fewer search terms may be in one script by chance.
const FEWEST_TERMS: usize = 5;

pub(crate) struct Measurement {
    values: Values,
    /// The row whose largest source's share has the highest lower bound.
    most_concentrated: Option<Row>,
    dominated: Vec<Row>,
    has_one_search_script: bool,
    /// Each of these makes the result inconclusive.
    may_be_dominated: bool,
    is_mostly_unknown: bool,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Sources")]
struct Values {
    rows: Vec<Row>,
    /// Distinct labels, and search terms, by the script that they are written in.
    label_scripts: BTreeMap<&'static str, usize>,
    search_scripts: BTreeMap<&'static str, usize>,
}

#[derive(Clone, Serialize, JsonSchema)]
#[schemars(rename = "SourcesRow")]
struct Row {
    #[schemars(with = "String")]
    kind: Kind,
    /// The images for which it is known.
    n: usize,
    distinct: usize,
    /// The number of equal sources that would be as concentrated.
    effective: f64,
    /// A photographer is not named.
    largest: String,
    share: Estimate,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Camera,
    Photographer,
    Site,
    Platform,
}

impl Kind {
    const ALL: [Self; 4] = [Self::Camera, Self::Photographer, Self::Site, Self::Platform];

    fn columns(self) -> &'static [&'static str] {
        match self {
            Self::Camera => &["camera", "camera_model", "camera_id", "device", "scanner"],
            Self::Photographer => {
                &["photographer", "author", "artist", "creator", "owner", "uploader", "user"]
            }
            Self::Site => {
                &["site", "site_id", "hospital", "institution", "centre", "center", "location"]
            }
            Self::Platform => {
                &["platform", "source", "website", "url", "source_url", "original_url"]
            }
        }
    }

    fn in_exif(self, corpus: &Corpus, image: ImageId) -> Option<&str> {
        match self {
            Self::Camera => corpus.origin(image)?.camera.as_deref(),
            Self::Photographer => corpus.origin(image)?.owner.as_deref(),
            Self::Site | Self::Platform => None,
        }
    }
}

fn measure(corpus: &Corpus, _: AlphaBudget) -> Result<Measurement, SkipReason> {
    let (images, search_column) = (&corpus.members[0], corpus.column(&SEARCH_COLUMNS));
    let rows: Vec<Row> =
        Kind::ALL.into_iter().filter_map(|kind| concentration(corpus, kind)).collect();
    let labels: BTreeSet<&str> =
        corpus.classes_in(0).into_iter().map(|class| &*corpus.classes()[class]).collect();
    let terms = images.iter().filter_map(|&image| corpus.cell(image, search_column)).collect();
    let (label_scripts, search_scripts) = (count_by_script(&labels), count_by_script(&terms));
    let is_latin =
        labels.iter().flat_map(|label| scripts(label)).all(|script| script == Script::Latin);
    if rows.is_empty() && search_scripts.is_empty() && is_latin {
        return Err(SkipReason::needs(
            "cameras in EXIF, or columns such as camera, photographer, site, platform or query",
        ));
    }
    let well_known =
        || rows.iter().filter(|row| row.n as f64 >= LEAST_KNOWN_SHARE * images.len() as f64);
    Ok(Measurement {
        most_concentrated: rows.iter().max_by(|a, b| a.share.low.total_cmp(&b.share.low)).cloned(),
        dominated: well_known().filter(|row| row.share.low > DOMINANT_SHARE).cloned().collect(),
        has_one_search_script: search_scripts.len() == 1
            && search_scripts.values().all(|&terms| terms >= FEWEST_TERMS),
        may_be_dominated: well_known().any(|row| row.share.high > DOMINANT_SHARE),
        is_mostly_unknown: well_known().next().is_none(),
        values: Values { rows, label_scripts, search_scripts },
    })
}

/// Measures the concentration by a column, or without one by EXIF.
fn concentration(corpus: &Corpus, kind: Kind) -> Option<Row> {
    let column = corpus.column(kind.columns());
    let source = |image: ImageId| match column {
        Some(_) => corpus.cell(image, column).map(host_or_name),
        None => kind.in_exif(corpus, image),
    };
    let (images, sources): (Vec<ImageId>, Vec<&str>) =
        corpus.members[0].iter().filter_map(|&image| Some((image, source(image)?))).unzip();
    let mut levels = Levels::default();
    let codes = levels.codes(sources.into_iter());
    let mut sizes = vec![0.0; levels.names.len()];
    for &code in codes.iter().filter(|&&code| code != Levels::MISSING) {
        sizes[code as usize] += 1.0;
    }
    let (name, most) = levels
        .names
        .iter()
        .zip(sizes.iter().copied())
        .max_by(|(_, a), (_, b)| f64::total_cmp(a, b))?;
    let n = images.len();
    Some(Row {
        kind,
        n,
        distinct: sizes.len(),
        effective: stats::effective_size(sizes),
        largest: if kind == Kind::Photographer { "one person".into() } else { name.clone() },
        share: wilson(most / n as f64, corpus.effective_size(images), corpus.settings.confidence),
    })
}

/// A URL stands for its host.
fn host_or_name(cell: &str) -> &str {
    let Some((_, address)) = cell.split_once("://") else { return cell };
    let authority = address.split(['/', '?']).next().unwrap_or_default();
    authority.rsplit('@').next().unwrap_or_default().trim_start_matches("www.")
}

/// The script of each character that has one of its own, unlike digits and punctuation.
fn scripts(text: &str) -> impl Iterator<Item = Script> {
    let scripts = text.chars().map(|letter| letter.script());
    scripts.filter(|script| !matches!(script, Script::Common | Script::Inherited | Script::Unknown))
}

fn count_by_script(texts: &BTreeSet<&str>) -> BTreeMap<&'static str, usize> {
    tally(texts.iter().flat_map(|text| BTreeSet::from_iter(scripts(text).map(Script::full_name))))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{corpus, measured, table};

    #[test]
    fn one_host_dominates_and_two_equal_cameras_do_not() {
        let lines = [
            ("a,https://www.example.org/1", 50),
            ("b,http://example.org?id=2", 40),
            ("b,https://example.com", 10),
        ];
        let found = measured(&CHECK, &corpus(Mode::Audit, &[table("camera,platform", &lines)]));
        let cameras = &found.values.rows[0];
        assert_eq!((cameras.kind, cameras.effective), (Kind::Camera, 2.0));
        let [platforms] = &found.dominated[..] else { panic!("one kind is dominated") };
        assert_eq!((&*platforms.largest, platforms.share.value), ("example.org", 0.9));
        assert!((platforms.effective - 1.0 / (0.81 + 0.01)).abs() < 1e-9);
    }
}
