//! A detector under test: its boxes on the original images, their scores, and COCO results.

use corpus::{Corpus, ImageId, Result};
use data::Rect;
use data::detections::Detections;
use model::Predictor;
use model::heads::{Decoded, Found, Outputs};
use serde_json::{Value, json};
use stats::detection::Mask;
use words::{count, percent_with_interval};

use super::{Answers, Dense, Focus, Kind, Scores};
use crate::inference::agreement::{self, Compared, Given};
use crate::inference::{Case, ModelUnderTest, Scene, image_size};
use crate::loading::match_outputs;
use crate::metric::Metric;
use crate::task::{Detection, Task};

pub(crate) struct Detector {
    pub(crate) dense: Dense,
}

pub(crate) struct Detected {
    pub(crate) output: usize,
    pub(crate) score: f32,
    /// The box is in shares of the original image.
    rect: Rect,
    mask: Option<Mask>,
}

impl Detected {
    /// Returns its edges in the pixels of an image of this size.
    pub(crate) fn edges(&self, size: [u32; 2]) -> [f64; 4] {
        std::array::from_fn(|edge| f64::from(self.rect.edges()[edge]) * f64::from(size[edge % 2]))
    }
}

/// Returns the detections on an image of this size, whose edges on the model's input are `placement`.
fn detected(decoded: Decoded, size: [u32; 2], placement: [f32; 4]) -> Vec<Detected> {
    let Decoded::Objects(objects) = decoded else { return Vec::new() };
    let detected = |found: &Found| {
        let [left, top, right, bottom] = std::array::from_fn(|edge| {
            let (start, end) = (placement[edge % 2], placement[edge % 2 + 2]);
            ((found.edges[edge] - start) / (end - start)).clamp(0.0, 1.0)
        });
        let (rect, mask) =
            (Rect { left, top, right, bottom }, objects.mask(found, size, placement));
        Detected { output: found.class, score: found.score, rect, mask }
    };
    objects.found.iter().map(detected).collect()
}

impl Detector {
    /// Returns its mAP on some images, given the model's outputs for each.
    pub(crate) fn map_of(
        &self,
        model: &dyn Predictor,
        corpus: &Corpus,
        classes: &[Option<usize>],
        images: &[ImageId],
        outputs: &[Outputs],
    ) -> Option<f64> {
        let of_image = |(&image, outputs): (&ImageId, &Outputs)| {
            let size = image_size(corpus, image);
            let placement = self.dense.framing(model.preprocessing().framing, size).placement(size);
            Some(detected(self.dense.decode(outputs.clone()).ok()?, size, placement))
        };
        let detected: Vec<_> = images.iter().zip(outputs).map(of_image).collect::<Option<_>>()?;
        let task = task(corpus, classes, images, detected.iter()).ok()?;
        task.scoring.map.value(&vec![1.0; images.len()])
    }
}

/// Matches what was `detected` in each image as `trust` would. No score counts an output without a class.
fn task<'a>(
    corpus: &Corpus,
    classes: &[Option<usize>],
    images: &[ImageId],
    detected: impl Iterator<Item = &'a Vec<Detected>>,
) -> Result<Detection> {
    let mut detections = Detections::of_model(corpus.classes());
    for (&image, detected) in images.iter().zip(detected) {
        for Detected { output, score, rect, mask } in detected {
            let Some(&Some(class)) = classes.get(*output) else { continue };
            let mask =
                mask.as_ref().map(|mask| data::Mask::of_pixels(mask, image_size(corpus, image)));
            detections.push(image, class, *rect, f64::from(*score), mask);
        }
    }
    match_outputs(corpus, images, &detections)
}

impl Kind for Detector {
    fn focus(&self) -> &dyn Focus {
        &self.dense
    }

    fn can_score(&self, _: &Corpus, _: &[Option<usize>], _: ImageId) -> bool {
        true
    }

    fn predict(&self, under_test: &ModelUnderTest, images: &[ImageId]) -> Result<Vec<Case>> {
        let keep = |scene: &mut Scene, image, decoded, _: &[_]| {
            let size = image_size(&under_test.corpus, image);
            scene.detected = detected(decoded, size, under_test.placement(image));
            Ok(())
        };
        self.dense.predict(under_test, images, Some(&keep))
    }

    fn scores(&self, under_test: &ModelUnderTest) -> Result<Option<Scores>> {
        let images = Vec::from_iter(under_test.scored.iter().map(|case| case.image));
        let detected = under_test.scored.iter().map(|case| &case.scene.detected);
        let task = task(&under_test.corpus, &under_test.classes, &images, detected)?;
        let objects = task.class_sizes().iter().sum();
        let metrics = under_test.metrics(task);
        let [Some(map), Some(map50), of_masks] = ["map", "map50", "mask_map"]
            .map(|key| metrics.get(key).copied().map(percent_with_interval))
        else {
            return Ok(None);
        };
        let (objects, images) = (count(objects, "object"), count(images.len(), "test image"));
        let mut summary =
            format!("Its mAP is {map} and its AP50 {map50}, on {objects} in {images}.");
        summary.extend(of_masks.map(|map| format!(" Its mask mAP is {map}.")));
        Ok(Some(Scores { hit_rate: under_test.accuracy(), metrics, summary }))
    }

    fn answers(&self, under_test: &ModelUnderTest, images: &[ImageId]) -> Result<Answers> {
        let (corpus, mut lines) = (&under_test.corpus, Vec::new());
        let rounded = |value: f64, scale: f64| (value * scale).round() / scale;
        for Case { image, scene, .. } in under_test.cases_of(images)? {
            let (id, size) = (corpus.image(image).id.as_deref(), image_size(corpus, image));
            let id = id.map(|id| id.parse::<u64>().map_or(Value::from(id), Value::from));
            for found in &scene.detected {
                let (name, [left, top, right, bottom]) =
                    (under_test.name_of(found.output), found.edges(size));
                let category =
                    corpus.datasets[0].class_ids.iter().find(|(_, class)| *class == name);
                let mut entry = json!({
                    "file_name": corpus.path(image),
                    "image_id": id,
                    "category_id": category.map(|(id, _)| id),
                    "category_name": name,
                    "bbox": ([left, top, right - left, bottom - top].map(|pixels| rounded(pixels, 1e3))),
                    "score": rounded(f64::from(found.score), 1e6),
                    "segmentation": found.mask.as_ref().map(|mask| data::run_lengths(mask, size)),
                });
                if let Some(fields) = entry.as_object_mut() {
                    fields.retain(|_, value| !value.is_null());
                }
                lines.push(entry.to_string());
            }
        }
        Ok(Answers::File(format!("[{}]\n", lines.join(",\n")).into()))
    }

    fn compare(&self, under_test: &ModelUnderTest, given: &Given) -> Result<Compared> {
        agreement::boxes::compare(under_test, given)
    }
}
