//! The plain properties in which one set of images differs from others.

use report::{Cell, Figure, Table};
use schemars::JsonSchema;
use serde::Serialize;
use stats::{Estimate, auc, median, wilson};
use vision::{Appearance, Descriptor, Format, Header};

use crate::alpha::AlphaBudget;
use crate::features::{Feature, ImageId};
use crate::images::Corpus;

pub const APPEARANCE: Feature = Feature::Described(Descriptor::Appearance);

/// A mean brightness.
const NIGHT: f64 = 0.25;

pub struct Property {
    pub name: &'static str,
    /// For images that have less of it, and for those that have more.
    pub phrases: [&'static str; 2],
    measure: Measure,
    pub show: fn(f64) -> String,
}

enum Measure {
    File(fn(&Header) -> Option<f64>),
    Pixels(fn(&Appearance) -> f32),
}

fn level(value: f64) -> String {
    format!("{:.0} of 255", (255.0 * value).round() + 0.0)
}

#[rustfmt::skip]
pub const PROPERTIES: &[Property] = {
    use Measure::{File, Pixels};
    &[
        Property { name: "size", phrases: ["smaller images", "larger images"], measure: File(|h| Some(h.pixels().sqrt())), show: |v| format!("{v:.0} px a side") },
        Property { name: "aspect", phrases: ["narrower images", "wider images"], measure: File(|h| Some(h.aspect())), show: |v| format!("{v:.2} : 1") },
        Property { name: "JPEG quality", phrases: ["lower JPEG quality", "higher JPEG quality"], measure: File(|h| h.jpeg_quality.map(f64::from)), show: |v| format!("quality {v:.0}") },
        Property { name: "format", phrases: ["fewer JPEG files", "more JPEG files"], measure: File(|h| Some(f64::from(h.format == Format::Jpeg))), show: |v| if v > 0.5 { "JPEG" } else { "not JPEG" }.into() },
        Property { name: "compression", phrases: ["fewer bytes per pixel", "more bytes per pixel"], measure: File(|h| Some(h.bytes_per_pixel())), show: |v| format!("{v:.2} bytes") },
        Property { name: "brightness", phrases: ["darker images", "brighter images"], measure: Pixels(|a| a.brightness), show: level },
        Property { name: "contrast", phrases: ["lower contrast", "higher contrast"], measure: Pixels(|a| a.contrast), show: level },
        Property { name: "sharpness", phrases: ["blurrier images", "sharper images"], measure: Pixels(|a| a.sharpness), show: |v| format!("{v:.2}") },
        Property { name: "colourfulness", phrases: ["duller colours", "stronger colours"], measure: Pixels(|a| a.colourfulness), show: level },
        Property { name: "warmth", phrases: ["cooler colours", "warmer colours"], measure: Pixels(|a| a.warmth), show: level },
        Property { name: "detail", phrases: ["fewer edges", "more edges"], measure: Pixels(|a| a.detail), show: level },
        Property { name: "border brightness", phrases: ["darker backgrounds", "brighter backgrounds"], measure: Pixels(|a| a.border_brightness), show: level },
        Property { name: "border detail", phrases: ["plainer backgrounds", "busier backgrounds"], measure: Pixels(|a| a.border_detail), show: level },
    ]
};

/// The properties with these names.
pub fn properties(names: &[&str]) -> Vec<&'static Property> {
    names
        .iter()
        .filter_map(|name| PROPERTIES.iter().find(|property| property.name == *name))
        .collect()
}

impl Property {
    pub fn of(&self, corpus: &Corpus, image: ImageId) -> Option<f64> {
        match self.measure {
            Measure::File(measure) => measure(corpus.header(image)?),
            Measure::Pixels(measure) => Some(
                measure(&Appearance::from_values(corpus.features.get(image, APPEARANCE)?)).into(),
            ),
        }
    }

    pub fn is_of_pixels(&self) -> bool {
        matches!(self.measure, Measure::Pixels(_))
    }

    pub fn median(&self, corpus: &Corpus, images: &[ImageId]) -> Option<f64> {
        median(images.iter().filter_map(|&image| self.of(corpus, image)))
    }
}

#[derive(Serialize, JsonSchema)]
pub struct Difference {
    /// The dataset, split or class.
    pub subject: String,
    pub property: &'static str,
    pub phrase: &'static str,
    median: f64,
    others_median: f64,
    /// How often the phrase holds between one of its images and one of the others (AUC).
    pub separation: Estimate,
    #[serde(skip)]
    medians_in_words: [String; 2],
}

/// The significant differences with a separation of at least `least`, the clearest first.
pub fn differences(
    corpus: &Corpus,
    subject: &str,
    [chosen, others]: [&[ImageId]; 2],
    tried: &[&Property],
    least: f64,
    alpha: AlphaBudget,
) -> Vec<Difference> {
    let alpha = alpha.among(2 * tried.len());
    let difference = |property: &&Property| {
        let measured = |images: &[ImageId], is_own| {
            images
                .iter()
                .filter_map(|&image| Some((property.of(corpus, image)? as f32, is_own)))
                .collect::<Vec<_>>()
        };
        let auc = auc(&[measured(chosen, true), measured(others, false)].concat())
            .filter(|auc| auc.max(1.0 - auc) >= least)?;
        // An AUC varies no more than a share of as many trials as the smaller side has.
        let trials = [chosen, others].map(|images| {
            corpus.effective_size(
                images.iter().copied().filter(|&image| property.of(corpus, image).is_some()),
            )
        });
        let separation =
            wilson(auc.max(1.0 - auc), trials[0].min(trials[1]), corpus.settings.confidence);
        let medians = [property.median(corpus, chosen)?, property.median(corpus, others)?];
        alpha.finds(separation.plus(-0.5)).then(|| Difference {
            subject: subject.into(),
            property: property.name,
            phrase: property.phrases[usize::from(auc > 0.5)],
            median: medians[0],
            others_median: medians[1],
            separation,
            medians_in_words: medians.map(property.show),
        })
    };
    let mut found: Vec<Difference> = tried.iter().filter_map(difference).collect();
    found.sort_by(|a, b| b.separation.value.total_cmp(&a.separation.value));
    found
}

impl Difference {
    /// "mug has darker images (61 of 255 against 118 of 255)"
    pub fn in_words(&self) -> String {
        format!(
            "{} has {}{} ({} against {})",
            self.subject,
            self.phrase,
            self.likeness(),
            self.medians_in_words[0],
            self.medians_in_words[1]
        )
    }

    /// Returns the value halfway between its median and the others'.
    pub fn midpoint(&self) -> f64 {
        self.median.midpoint(self.others_median)
    }

    /// What a person would take it for.
    pub fn likeness(&self) -> &'static str {
        let is_night =
            self.property == "brightness" && self.median < NIGHT.min(self.others_median / 1.7);
        if is_night { ", as at night" } else { "" }
    }

    pub fn table(subject: &str, differences: &[Self]) -> Figure {
        let row = |difference: &Self| {
            let [median, others] = difference.medians_in_words.clone().map(Cell::Number);
            vec![
                Cell::text(&difference.subject),
                Cell::text(difference.phrase),
                median,
                others,
                Cell::Number(words::decimal_with_interval(difference.separation)),
            ]
        };
        Table::figure(
            [subject, "has", "its median", "the others'", "AUC"],
            differences.iter().map(row),
        )
    }
}
