//! What a probe is shown in place of the image: one aspect of its file, or one attribute.

use corpus::Corpus;
use corpus::features::Feature::{self, Described};
use corpus::probes::{Categories, Mark};
use learn::Matrix;
use vision::Descriptor;

#[derive(Clone)]
pub(super) enum Cue {
    Mark(Mark),
    Pixels(&'static PixelCue),
    Attribute(String),
}

impl Cue {
    /// An attribute goes by its own name, unless a pixel cue has that.
    pub(super) fn key(&self, corpus: &Corpus) -> String {
        match self {
            Self::Mark(mark) => mark.key().into(),
            Self::Pixels(cue) => cue.key.into(),
            Self::Attribute(name) if pixel_cues(corpus).any(|cue| cue.key == name) => {
                format!("attribute:{name}")
            }
            Self::Attribute(name) => name.clone(),
        }
    }
}

/// A cue from the file or its pixels, with the properties that can put it in words, plainest first.
pub(super) struct PixelCue {
    pub(super) key: &'static str,
    pub(super) phrase: &'static str,
    pub(super) feature: Feature,
    pub(super) properties: &'static [&'static str],
    pub(super) action: &'static str,
}

#[rustfmt::skip]
const PIXEL_CUES: [PixelCue; 5] = [
    PixelCue { key: "headers", phrase: "file headers", feature: Feature::Header, properties: &["JPEG quality", "format", "size", "aspect"], action: "Export every class from its originals at one size and quality, or gather the classes from the same sources." },
    PixelCue { key: "brightness", phrase: "brightness", feature: Described(Descriptor::Brightness), properties: &["brightness", "contrast"], action: "Photograph every class in the same range of light, and vary brightness in training." },
    PixelCue { key: "colour", phrase: "colour", feature: Described(Descriptor::Hues), properties: &["warmth", "colourfulness"], action: "Unless colour is what defines these classes, add examples of each in other colours and light." },
    PixelCue { key: "border", phrase: "the border", feature: Described(Descriptor::Border), properties: &["border brightness", "border detail"], action: "Show every class against the backgrounds of the others, and remove frames and watermarks." },
    PixelCue { key: "background", phrase: "the background with the boxes blanked", feature: Feature::Background, properties: &[], action: "Add images of these objects in other places, and of those places without them." },
];

pub(super) fn pixel_cues(corpus: &Corpus) -> impl Iterator<Item = &'static PixelCue> {
    PIXEL_CUES.iter().filter(|cue| {
        corpus.has_pixels && (cue.feature != Feature::Background || corpus.datasets[0].has_boxes)
    })
}

pub(super) fn one_hot(Categories { names, of_image, .. }: &Categories) -> Matrix {
    Matrix::from_rows(of_image.iter().map(|&value| {
        (0..names.len()).map(|category| f32::from(value == Some(category))).collect::<Vec<_>>()
    }))
}
