//! Reads an image's predicted masks, and counts their values on each true class.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use corpus::loading::{ClassPixels, JPEG_NOISE, Layers, read_label_pixels};
use corpus::{Error, Result};
use data::Dataset;
use data::masks::{ClassFiles, Segmentation, VOID};
use vision::{COLOUR, LabelPixels, spelt_value, value_distance};

/// In the place of a mask that is missing.
pub(super) const NO_VALUE: u32 = u32::MAX;
/// Set in a value that is the class itself, as its file's folder or name gave it.
pub(super) const NAMED: u32 = COLOUR << 1;
/// A JPEG is a picture, and no mask, if this share of it has colours that are no class's.
const MOST_FOREIGN: f64 = 0.5;

/// One image's pixels, by their true class and predicted value.
#[derive(Default)]
pub(super) struct Counted {
    pub(super) pairs: BTreeMap<(u16, u32), u32>,
    pub(super) palette: Vec<[u8; 3]>,
    /// All of its pixels, with the void ones.
    pub(super) pixels: usize,
    pub(super) is_resized: bool,
}

/// The pixels of each true class and predicted value. Void ones are left out.
pub(crate) fn count_pairs(truth: &[u16], predicted: &[u32]) -> BTreeMap<(u16, u32), u32> {
    let (mut pairs, mut start) = (BTreeMap::new(), 0);
    for run in truth.chunk_by(u16::eq) {
        for same in predicted[start..][..run.len()].chunk_by(u32::eq).filter(|_| run[0] != VOID) {
            *pairs.entry((run[0], same[0])).or_default() += same.len() as u32;
        }
        start += run.len();
    }
    pairs
}

/// Whether the classes are one kind of object and its background.
pub(super) fn is_binary(masks: &Segmentation) -> bool {
    masks.classes.len() == 2 && masks.background.is_some()
}

pub(super) struct PredictedMasks<'a> {
    dataset: &'a Dataset,
    masks: &'a Segmentation,
    files: &'a [Vec<PathBuf>],
    /// Some image has several files, so a file's folder or name may give its class.
    has_several_files: bool,
    /// The values that a JPEG may have had. It is empty if JPEG cannot keep the classes apart.
    jpeg_values: Vec<u32>,
}

impl<'a> PredictedMasks<'a> {
    pub(super) fn new(
        dataset: &'a Dataset,
        masks: &'a Segmentation,
        files: &'a [Vec<PathBuf>],
    ) -> Self {
        let of_classes = |code: &BTreeMap<u32, u16>| {
            Vec::from_iter(
                code.iter().filter(|(_, class)| **class != VOID).map(|(&value, _)| value),
            )
        };
        let are_apart = |values: &Vec<u32>| {
            let is_apart = |place: usize| {
                values[..place]
                    .iter()
                    .all(|&other| 2 * value_distance(values[place], other) >= JPEG_NOISE)
            };
            values.len() > 1 && (0..values.len()).all(is_apart)
        };
        let jpeg_values = if is_binary(masks) {
            let colours = masks.values.keys().copied().filter(|value| value & COLOUR != 0);
            [0, 255].into_iter().chain(colours).collect()
        } else {
            let codes = [&masks.values].into_iter().chain(&masks.other_codes);
            codes.map(of_classes).find(are_apart).unwrap_or_default()
        };
        let has_several_files = files.iter().any(|files| files.len() > 1);
        Self { dataset, masks, files, has_several_files, jpeg_values }
    }

    /// Counts those of the image at this `place` in the dataset.
    pub(super) fn count(&self, place: usize, truth: &ClassPixels) -> Result<Counted> {
        let mut counted = Counted { pixels: truth.classes.len(), ..Counted::default() };
        let (blank, mut layers) = (NAMED | u32::from(self.masks.blank()), Layers::default());
        for file in &self.files[place] {
            let mut predicted = read_label_pixels(file)?;
            match self.class_of_file(place, file)? {
                Some(class) => {
                    let is_soft = predicted.is_lossy || predicted.values.contains(&255);
                    let least = if is_soft { 128 } else { 1 };
                    for value in &mut predicted.values {
                        let is_shown = value_distance(*value, 0) >= least;
                        *value = if is_shown { NAMED | u32::from(class) } else { blank };
                    }
                }
                None if predicted.is_lossy => self.sharpen(file, &mut predicted)?,
                None => counted.palette = std::mem::take(&mut predicted.palette),
            }
            counted.is_resized |= predicted.size != truth.size;
            layers.add(predicted.resized(truth.size).values, |value| value != 0 && value != blank);
        }
        layers.top.resize(truth.classes.len(), NO_VALUE);
        Ok(Counted { pairs: count_pairs(&truth.classes, &layers.top), ..counted })
    }

    /// Returns the class of one of an image's several files. Binary masks need none.
    fn class_of_file(&self, place: usize, file: &Path) -> Result<Option<u16>> {
        if !self.has_several_files || is_binary(self.masks) {
            return Ok(None);
        }
        let names = ClassFiles::possible_names(&self.dataset.images[place].path, file);
        let class = names.iter().find_map(|name| self.masks.class_named(name));
        let advice = "an image has several predicted masks, and this one's folder and name give no \
                      class; name each after its class, or write one mask for each image";
        class.map(Some).ok_or_else(|| Error::about(file, advice))
    }

    /// Gives each pixel of a JPEG the nearest value that it may have had.
    fn sharpen(&self, file: &Path, predicted: &mut LabelPixels) -> Result<()> {
        let has_colours = |values: &[u32]| values.iter().any(|value| value & COLOUR != 0);
        let has_indices = !is_binary(self.masks)
            && has_colours(&self.jpeg_values)
            && !has_colours(&predicted.values)
            && predicted.values.iter().any(|value| !self.jpeg_values.contains(value));
        if has_indices || self.jpeg_values.is_empty() {
            let advice = "is a JPEG, which changes class indices; write the masks as PNG";
            return Err(Error::about(file, advice));
        }
        let (pixels, mut foreign, mut example) = (predicted.values.len(), 0, 0);
        for run in predicted.values.chunk_by_mut(|first, next| first == next) {
            let distance = |drawn: &u32| value_distance(*drawn, run[0]);
            let nearest = self.jpeg_values.iter().copied().min_by_key(distance).unwrap_or(0);
            if run[0] & COLOUR != 0 && distance(&nearest) >= JPEG_NOISE {
                (foreign, example) = (foreign + run.len(), run[0]);
            }
            run.fill(nearest);
        }
        if foreign as f64 > MOST_FOREIGN * pixels as f64 {
            let problem = format!(
                "most of its colours are no class's, such as {}; give masks of class values, and not pictures of them",
                spelt_value(example)
            );
            return Err(Error::about(file, problem));
        }
        Ok(())
    }
}
