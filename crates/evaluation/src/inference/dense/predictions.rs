//! A detector's or a segmenter's predictions on the original images, and the files for `trust`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use corpus::{Corpus, ImageId, Result};
use model::heads::{ClassScores, Decoded, Objects, Outputs};
use serde_json::{Value, json};
use stats::detection::Mask;
use vision::LabelPixels;

use super::{Dense, Scores, placed};
use crate::inference::{Case, ModelUnderTest};
use crate::loading::{count_pairs, true_pixels};

/// Of each image that was scored.
#[derive(Default)]
pub struct Predictions {
    pub(in crate::inference) images: Vec<(ImageId, Predicted)>,
}

pub(in crate::inference) enum Predicted {
    Objects(Vec<Detected>),
    /// The pixels of each true class and output, and the mask as a file.
    Pixels(BTreeMap<(u16, u32), u32>, Vec<u8>),
}

/// In pixels of the original image.
pub(in crate::inference) struct Detected {
    pub(in crate::inference) output: usize,
    pub(in crate::inference) score: f32,
    pub(in crate::inference) edges: [f64; 4],
    pub(in crate::inference) mask: Option<Mask>,
}

/// The centre of a pixel of the original image, as shares of the input.
fn on_input(pixel: [u32; 2], size: [u32; 2], placement: [f32; 4]) -> [f32; 2] {
    placed([0, 1].map(|axis| (pixel[axis] as f32 + 0.5) / size[axis] as f32), placement)
}

fn detections(objects: &Objects, size: [u32; 2], placement: [f32; 4]) -> Vec<Detected> {
    let detected = |found: &model::heads::Found| {
        let edges: [f64; 4] = std::array::from_fn(|edge| {
            let (start, end) = (placement[edge % 2], placement[edge % 2 + 2]);
            f64::from((found.edges[edge] - start) / (end - start)).clamp(0.0, 1.0)
                * f64::from(size[edge % 2])
        });
        let mask = objects.mask(found, size, placement);
        Detected { output: found.class, score: found.score, edges, mask }
    };
    objects.found.iter().map(detected).collect()
}

impl ModelUnderTest {
    /// Returns a detector's mAP on these images, if their outputs are read as `dense` says.
    pub(in crate::inference) fn map_of<'a>(
        &self,
        dense: &Dense,
        samples: impl Iterator<Item = (ImageId, &'a Outputs)>,
    ) -> Option<f64> {
        let predict = |(image, outputs): (ImageId, &Outputs)| {
            let Decoded::Objects(objects) = dense.decode(outputs.clone()).ok()? else {
                return None;
            };
            let size = self.image_size(image);
            let placement = self.framing(image).placement(size);
            Some((image, Predicted::Objects(detections(&objects, size, placement))))
        };
        let predictions = Predictions { images: samples.map(predict).collect::<Option<_>>()? };
        match predictions.scores(self, dense).ok()?? {
            Scores::Detection { map, .. } => Some(map.value),
            Scores::Segmentation { .. } => None,
        }
    }

    /// Also gives each image's case.
    pub(in crate::inference) fn predict_densely(
        &self,
        dense: &Dense,
        images: &[ImageId],
    ) -> Result<(Vec<Case>, Predictions)> {
        let corpus = &self.corpus;
        let dataset = &corpus.datasets[images.first().map_or(0, |&image| corpus.dataset_of(image))];
        let outlines = data::masks(dataset, images.iter().map(|&image| corpus.image(image)))?;
        let jobs: Vec<_> = images.iter().copied().zip(&outlines).collect();
        let done = self.map("Predicting", &jobs, |&(image, outlines)| {
            let (case, decoded) = self.scene(dense, image, outlines.clone())?;
            let size = self.image_size(image);
            let placement = self.framing(image).placement(size);
            let predicted = match &decoded {
                Decoded::Objects(objects) => {
                    Predicted::Objects(detections(objects, size, placement))
                }
                Decoded::Classes(classes) => {
                    let truth = true_pixels(dataset, corpus.image(image), outlines)?;
                    let outputs = class_map(classes, truth.size, placement);
                    let values =
                        outputs.iter().map(|&output| dense.value_of(corpus, output)).collect();
                    let file = LabelPixels::new(truth.size, values).encode();
                    Predicted::Pixels(count_pairs(&truth.classes, &outputs), file)
                }
            };
            Ok((case, (image, predicted)))
        })?;
        let (cases, images) = done.into_iter().unzip();
        Ok((cases, Predictions { images }))
    }
}

fn class_map(classes: &ClassScores, size: [u32; 2], placement: [f32; 4]) -> Vec<u32> {
    let pixels = (0..size[1]).flat_map(|y| (0..size[0]).map(move |x| [x, y]));
    pixels.map(|pixel| classes.class_at(on_input(pixel, size, placement)) as u32).collect()
}

impl Dense {
    /// What stands for an output in a file: the value that the true masks give its class.
    fn value_of(&self, corpus: &Corpus, output: u32) -> u32 {
        const VOID_VALUE: u32 = 255;
        let masks = corpus.datasets[0].segmentation.as_ref();
        let Some((masks, class)) =
            masks.zip(self.mask_classes.get(output as usize).copied().flatten())
        else {
            return VOID_VALUE;
        };
        crate::loading::written_value(&corpus.datasets[0], masks, class)
    }
}

impl Predictions {
    pub fn len(&self) -> usize {
        self.images.len()
    }

    pub fn is_empty(&self) -> bool {
        self.images.is_empty()
    }

    /// Returns the share of a segmenter's labelled pixels that truly have this class.
    pub(in crate::inference) fn share_of(&self, class: u16) -> f64 {
        let (mut of_class, mut all) = (0.0, 0.0);
        for (_, predicted) in &self.images {
            let Predicted::Pixels(pairs, _) = predicted else { continue };
            for (&(truth, _), &pixels) in pairs {
                of_class += f64::from(if truth == class { pixels } else { 0 });
                all += f64::from(pixels);
            }
        }
        of_class / f64::max(all, 1.0)
    }

    /// A segmenter's masks, each named as its image is.
    pub fn masks(&self, corpus: &Corpus) -> impl Iterator<Item = (PathBuf, &[u8])> {
        self.images.iter().filter_map(|(image, predicted)| {
            let Predicted::Pixels(_, file) = predicted else { return None };
            let path = corpus.path(*image);
            let names = path.split('/').filter(|name| !["", ".", ".."].contains(name));
            Some((PathBuf::from_iter(names).with_extension("png"), &file[..]))
        })
    }

    /// A detector's, as COCO results.
    pub fn results(&self, under_test: &ModelUnderTest) -> Vec<u8> {
        let (corpus, mut lines) = (&under_test.corpus, Vec::new());
        let rounded = |value: f64, scale: f64| (value * scale).round() / scale;
        for (image, predicted) in &self.images {
            let Predicted::Objects(found) = predicted else { continue };
            let id = corpus
                .image(*image)
                .id
                .as_deref()
                .map(|id| id.parse::<u64>().map_or(Value::from(id), Value::from));
            for Detected { output, score, edges: [left, top, right, bottom], mask } in found {
                let name = under_test.name_of(*output);
                let category =
                    corpus.datasets[0].class_ids.iter().find(|own| own.1 == name).map(|own| own.0);
                let mut entry = json!({
                    "file_name": corpus.path(*image),
                    "image_id": id,
                    "category_id": category,
                    "category_name": name,
                    "bbox": ([*left, *top, right - left, bottom - top].map(|own| rounded(own, 1e3))),
                    "score": rounded(f64::from(*score), 1e6),
                    "segmentation": mask.as_ref().map(|mask| data::run_lengths(mask, under_test.image_size(*image))),
                });
                entry
                    .as_object_mut()
                    .into_iter()
                    .for_each(|own| own.retain(|_, value| !value.is_null()));
                lines.push(entry.to_string());
            }
        }
        format!("[{}]\n", lines.join(",\n")).into()
    }
}
