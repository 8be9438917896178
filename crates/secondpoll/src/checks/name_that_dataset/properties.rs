//! The plain properties in which one dataset differs most from the others.

use report::{Block, Cell, Table};
use schemars::JsonSchema;
use serde::Serialize;
use stats::{Estimate, auc, median, wilson};
use vision::{Appearance, Descriptor, Format, Header};
use words::list;

use crate::features::Feature;
use crate::judge::Judge;
use crate::study::{ImageId, Study};

pub(super) const FEATURE: Feature = Feature::Described(Descriptor::Appearance);
/// Below this share of pairs, a difference is real perhaps, but not one that a person would see.
const LEAST_SEPARATION: f64 = 0.65;
const SHOWN_PER_DATASET: usize = 3;

struct Property {
    name: &'static str,
    /// For a dataset that has less of it, and for one that has more.
    phrases: [&'static str; 2],
    measure: Measure,
    show: fn(f64) -> String,
}

enum Measure {
    File(fn(&Header) -> Option<f64>),
    Pixels(fn(&Appearance) -> f32),
}

fn level(value: f64) -> String {
    format!("{:.0} of 255", (255.0 * value).round() + 0.0)
}

#[rustfmt::skip]
const PROPERTIES: &[Property] = {
    use Measure::{File, Pixels};
    &[
        Property { name: "size", phrases: ["smaller images", "larger images"], measure: File(|h| Some(h.pixels().sqrt())), show: |v| format!("{v:.0} px a side") },
        Property { name: "aspect", phrases: ["narrower images", "wider images"], measure: File(|h| Some(h.aspect())), show: |v| format!("{v:.2} : 1") },
        Property { name: "JPEG quality", phrases: ["lower JPEG quality", "higher JPEG quality"], measure: File(|h| h.jpeg_quality.map(f64::from)), show: |v| format!("quality {v:.0}") },
        Property { name: "compression", phrases: ["fewer bytes per pixel", "more bytes per pixel"], measure: File(|h| Some(h.bytes_per_pixel())), show: |v| format!("{v:.2} bytes") },
        Property { name: "format", phrases: ["fewer JPEG files", "more JPEG files"], measure: File(|h| Some(f64::from(h.format == Format::Jpeg))), show: |v| if v > 0.5 { "JPEG" } else { "not JPEG" }.into() },
        Property { name: "brightness", phrases: ["darker images", "brighter images"], measure: Pixels(|a| a.brightness), show: level },
        Property { name: "contrast", phrases: ["lower contrast", "higher contrast"], measure: Pixels(|a| a.contrast), show: level },
        Property { name: "colourfulness", phrases: ["duller colours", "stronger colours"], measure: Pixels(|a| a.colourfulness), show: level },
        Property { name: "warmth", phrases: ["cooler colours", "warmer colours"], measure: Pixels(|a| a.warmth), show: level },
        Property { name: "detail", phrases: ["fewer edges", "more edges"], measure: Pixels(|a| a.detail), show: level },
        Property { name: "border brightness", phrases: ["darker backgrounds", "brighter backgrounds"], measure: Pixels(|a| a.border_brightness), show: level },
        Property { name: "border detail", phrases: ["plainer backgrounds", "busier backgrounds"], measure: Pixels(|a| a.border_detail), show: level },
    ]
};

#[derive(Serialize, JsonSchema)]
pub(super) struct Difference {
    dataset: String,
    property: &'static str,
    phrase: &'static str,
    median: f64,
    others_median: f64,
    /// How often the phrase holds between one of its images and one of another dataset (AUC).
    separation: Estimate,
    #[serde(skip)]
    medians_in_words: [String; 2],
}

impl Property {
    fn of(&self, study: &Study, image: ImageId) -> Option<f64> {
        match self.measure {
            Measure::File(measure) => measure(study.headers.get(&image)?),
            Measure::Pixels(measure) => study.features.has(&[FEATURE]).then(|| {
                measure(&Appearance::from_values(study.features.of(image, FEATURE))).into()
            }),
        }
    }

    fn difference(&self, study: &Study, sides: &[Vec<ImageId>], side: usize) -> Option<Difference> {
        let measured = sides.iter().enumerate().flat_map(|(other, images)| {
            images
                .iter()
                .filter_map(move |&image| Some((image, self.of(study, image)?, other == side)))
        });
        let measured: Vec<(ImageId, f64, bool)> = measured.collect();
        let part = |own: bool| measured.iter().filter(move |entry| entry.2 == own);
        let auc =
            auc(&measured.iter().map(|&(_, value, own)| (value as f32, own)).collect::<Vec<_>>())?;
        // An AUC varies no more than a share of as many trials as the smaller side has.
        let [trials, other_trials] =
            [true, false].map(|own| study.effective_size(part(own).map(|entry| entry.0)));
        let (own, others) = (median(part(true).map(|e| e.1))?, median(part(false).map(|e| e.1))?);
        Some(Difference {
            dataset: study.datasets[side].name.clone(),
            property: self.name,
            phrase: self.phrases[usize::from(auc > 0.5)],
            median: own,
            others_median: others,
            separation: wilson(
                auc.max(1.0 - auc),
                trials.min(other_trials),
                study.settings.confidence,
            ),
            medians_in_words: [own, others].map(self.show),
        })
    }
}

/// Each dataset's clearest differences, dataset by dataset.
pub(super) fn differences(study: &Study, sides: &[Vec<ImageId>], judge: Judge) -> Vec<Difference> {
    let judge = judge.among(2 * PROPERTIES.len() * sides.len());
    let clearest = |side| {
        let mut found: Vec<_> = PROPERTIES
            .iter()
            .filter_map(|property| property.difference(study, sides, side))
            .collect();
        found.retain(|d| {
            d.separation.value >= LEAST_SEPARATION && judge.finds(d.separation.plus(-0.5))
        });
        found.sort_by(|a, b| b.separation.value.total_cmp(&a.separation.value));
        found.into_iter().take(SHOWN_PER_DATASET)
    };
    // Of two datasets, the second's differences only mirror the first's.
    (0..if sides.len() == 2 { 1 } else { sides.len() }).flat_map(clearest).collect()
}

pub(super) fn in_words(differences: &[Difference]) -> Option<String> {
    let clause = |own: &[Difference]| {
        format!("{} has {}", own[0].dataset, list(own.iter().take(2).map(|d| d.phrase), 2))
    };
    let clauses: Vec<String> =
        differences.chunk_by(|a, b| a.dataset == b.dataset).take(4).map(clause).collect();
    (!clauses.is_empty()).then(|| format!("What differs most: {}.", clauses.join("; ")))
}

pub(super) fn block(differences: &[Difference]) -> Option<Block> {
    let row = |difference: &Difference| {
        let [own, others] = difference.medians_in_words.clone().map(Cell::Number);
        vec![
            Cell::text(&difference.dataset),
            Cell::text(difference.phrase),
            own,
            others,
            Cell::Rate(difference.separation),
        ]
    };
    (!differences.is_empty()).then(|| {
        Block::new(
            "What differs most",
            "The last column says how often this holds between one of its images and one from elsewhere; 50% is no difference. The background is the image's outer border.",
            Table::figure(["dataset", "has", "its median", "the others'", "holds in"], differences.iter().map(row)),
        )
    })
}
