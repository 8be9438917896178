//! A semantic segmenter under test: its masks of the original images, and their score.

use std::collections::BTreeMap;
use std::path::PathBuf;

use corpus::{Corpus, ImageId, Result};
use model::heads::Decoded;
use stats::segmentation::Cell;
use vision::LabelPixels;
use words::{count, percent_with_interval};

use super::dense::placed;
use super::{Answers, Dense, Focus, Kind, Scores};
use crate::inference::agreement::{self, Compared, Given};
use crate::inference::{Case, ModelUnderTest, Scene};
use crate::loading::{count_pairs, true_pixels, written_value};
use crate::task::Segmentation;

/// A file has this value for an output that is no class of the masks.
const VOID_VALUE: u32 = 255;

pub(crate) struct Segmenter {
    pub(crate) dense: Dense,
    /// Each output's class among the masks'.
    pub(crate) classes: Vec<Option<u16>>,
}

/// The pixels of one image, by their true and their predicted class.
pub(crate) type Confusion = BTreeMap<(usize, Option<usize>), f64>;

#[derive(Default)]
pub(crate) struct PredictedMask {
    pub(crate) confusion: Confusion,
    file: Vec<u8>,
}

impl Kind for Segmenter {
    fn focus(&self) -> &dyn Focus {
        &self.dense
    }

    fn can_score(&self, corpus: &Corpus, _: &[Option<usize>], image: ImageId) -> bool {
        let masks = corpus.datasets[0].segmentation.as_ref();
        masks.is_some_and(|masks| masks.values.is_empty()) || corpus.image(image).regions.is_some()
    }

    fn predict(&self, under_test: &ModelUnderTest, images: &[ImageId]) -> Result<Vec<Case>> {
        let (corpus, dataset) = (&under_test.corpus, &under_test.corpus.datasets[0]);
        // Only the test images have true masks to count pixels against.
        let are_tested = images.iter().all(|&image| corpus.dataset_of(image) == 0);
        let Some(masks) = dataset.segmentation.as_ref().filter(|_| are_tested) else {
            return self.dense.predict(under_test, images, None);
        };
        let class_of = |output: u32| self.classes.get(output as usize).copied().flatten();
        let value_of = |&output: &u32| {
            class_of(output).map_or(VOID_VALUE, |class| written_value(dataset, masks, class))
        };
        let keep = |scene: &mut Scene, image, decoded, outlines: &[_]| {
            let Decoded::Classes(scores) = decoded else { return Ok(()) };
            let truth = true_pixels(dataset, corpus.image(image), outlines)?;
            let placement = under_test.placement(image);
            let output_at = |pixel: [u32; 2]| {
                let centre =
                    [0, 1].map(|axis| (pixel[axis] as f32 + 0.5) / truth.size[axis] as f32);
                scores.class_at(placed(centre, placement)) as u32
            };
            let pixels = (0..truth.size[1]).flat_map(|y| (0..truth.size[0]).map(move |x| [x, y]));
            let outputs = Vec::from_iter(pixels.map(output_at));
            for ((truth, output), pixels) in count_pairs(&truth.classes, &outputs) {
                let pair = (truth.into(), class_of(output).map(usize::from));
                *scene.mask.confusion.entry(pair).or_default() += f64::from(pixels);
            }
            scene.mask.file =
                LabelPixels::new(truth.size, outputs.iter().map(value_of).collect()).encode();
            Ok(())
        };
        self.dense.predict(under_test, images, Some(&keep))
    }

    fn scores(&self, under_test: &ModelUnderTest) -> Result<Option<Scores>> {
        let (mut cells, images) = (Vec::new(), under_test.scored.len());
        for (image, case) in under_test.scored.iter().enumerate() {
            for (&(truth, predicted), &pixels) in &case.scene.mask.confusion {
                let is_labelled = Some(truth) != under_test.unlabelled;
                cells.extend(is_labelled.then_some(Cell { image, truth, predicted, pixels }));
            }
        }
        let Some(masks) = &under_test.corpus.datasets[0].segmentation else { return Ok(None) };
        let metrics = under_test.metrics(Segmentation::new(cells, masks.classes.clone(), images));
        let Some(&miou) = metrics.get("miou") else { return Ok(None) };
        let (miou, images) = (percent_with_interval(miou), count(images, "test image"));
        let summary = format!("Its mIoU is {miou}, on {images}.");
        Ok(Some(Scores { hit_rate: under_test.accuracy(), metrics, summary }))
    }

    /// Each mask is named as its image is.
    fn answers(&self, under_test: &ModelUnderTest, images: &[ImageId]) -> Result<Answers> {
        let file = |case: &Case| {
            let path = under_test.corpus.path(case.image);
            let names = path.split('/').filter(|name| !["", ".", ".."].contains(name));
            (PathBuf::from_iter(names).with_extension("png"), case.scene.mask.file.clone())
        };
        Ok(Answers::Folder(under_test.cases_of(images)?.iter().map(file).collect()))
    }

    fn compare(&self, under_test: &ModelUnderTest, given: &Given) -> Result<Compared> {
        agreement::pixels::compare(under_test, given)
    }
}
