//! The metric of a detector or a segmenter on the images that it was run on.

use corpus::Result;
use data::detections::ClassIndex;
use data::number_distinct;
use data::{ClassMap, Image, Rect};
use stats::Estimate;
use stats::detection::{Matches, Object, Rules, Shape};
use stats::segmentation::Cell;
use stats::survey::Design;

use super::predictions::Predicted;
use super::{Dense, Predictions};
use crate::inference::ModelUnderTest;
use crate::loading::Protocol;
use crate::metric::Scorer;
use crate::task::{MeanAveragePrecision, Segmentation};

#[derive(Clone, Copy)]
pub enum Scores {
    Detection { map: Estimate, map50: Estimate, mask_map: Option<Estimate>, objects: usize },
    Segmentation { miou: Estimate },
}

impl Predictions {
    /// `None` where the images have no object.
    pub(in crate::inference) fn scores(
        &self,
        under_test: &ModelUnderTest,
        dense: &Dense,
    ) -> Result<Option<Scores>> {
        let (corpus, rows) = (&under_test.corpus, self.images.len());
        let clusters = number_distinct(self.images.iter().map(|own| Some(corpus.cluster(own.0))));
        let design = Design::new(vec![1.0; rows], clusters, vec![0; rows], &[]);
        let (confidence, seed) = (corpus.settings.confidence, corpus.settings.seed);
        let scorer = Scorer { design: &design, weights: design.weights(), confidence, seed };
        let Some(masks) = corpus.datasets[0].segmentation.as_ref().filter(|_| dense.is_semantic())
        else {
            return self.precisions(under_test, scorer);
        };
        let mut cells = Vec::new();
        for (image, (_, predicted)) in self.images.iter().enumerate() {
            let Predicted::Pixels(pairs, _) = predicted else { continue };
            let labelled = pairs.iter().filter(|&(&(truth, _), _)| Some(truth) != dense.unlabelled);
            cells.extend(labelled.map(|(&(truth, output), &pixels)| Cell {
                image,
                truth: truth.into(),
                predicted:
                    dense.mask_classes.get(output as usize).copied().flatten().map(usize::from),
                pixels: pixels.into(),
            }));
        }
        let task = Segmentation::new(cells, masks.classes.clone(), rows);
        Ok(task.miou.with_classes(scorer).map(|(miou, _)| Scores::Segmentation { miou }))
    }

    fn precisions(&self, under_test: &ModelUnderTest, scorer: Scorer) -> Result<Option<Scores>> {
        let (corpus, synonyms) = (&under_test.corpus, ClassMap::default());
        let (dataset, index) =
            (&corpus.datasets[0], ClassIndex::new(&corpus.datasets[0], &synonyms));
        let images: Vec<&Image> = self.images.iter().map(|own| corpus.image(own.0)).collect();
        let protocol = Protocol::new(dataset, &images, &index);
        let (mut truths, mut found, mut shapes) = (Vec::new(), Vec::new(), Vec::new());
        let mut shape = |mask: Option<stats::detection::Mask>| {
            shapes.push(Shape::Mask(mask?));
            Some(shapes.len() as u32 - 1)
        };
        for (image, (_, predicted)) in self.images.iter().enumerate() {
            let Predicted::Objects(detections) = predicted else { continue };
            for own in detections {
                let Some(class) = under_test.classes.get(own.output).copied().flatten() else {
                    continue;
                };
                let object = Object {
                    image,
                    class,
                    edges: own.edges,
                    shape: shape(own.mask.clone()),
                    ..Object::default()
                };
                found.push((object, own.score.into()));
            }
        }
        let has_masks = found.iter().any(|own| own.0.shape.is_some())
            && images.iter().any(|own| own.is_outlined);
        let outlines = data::masks(dataset, images.iter().copied().filter(|_| has_masks))?;
        let mut unannotated = Vec::new();
        for (row, image) in images.iter().enumerate() {
            let size = under_test.image_size(self.images[row].0);
            let extent = image.space.extent().unwrap_or(size.map(|side| side as f32));
            let in_pixels = |rect: Rect| {
                let shares = rect.relative_to(extent).edges();
                std::array::from_fn(|edge| f64::from(shares[edge]) * f64::from(size[edge % 2]))
            };
            unannotated.extend(image.unannotated.iter().map(|&region| Object {
                image: row,
                edges: in_pixels(region),
                ..Object::default()
            }));
            for (place, own) in image.boxes.iter().enumerate() {
                let outline = outlines
                    .get(row)
                    .map(|all| all[place].clone().unwrap_or(data::Mask::of_rect(own.rect)));
                let shape = shape(outline.and_then(|outline| outline.drawn(size, extent)));
                truths.push(Object {
                    image: row,
                    class: own.class,
                    edges: in_pixels(own.rect),
                    kind: protocol.kind(own),
                    shape,
                    area: 0.0,
                });
            }
        }
        let (counted, annotation) =
            (protocol.limit(None).apply(&found), |row, class| protocol.annotation(row, class));
        let means = |shapes: &[Shape]| {
            let rules = Rules {
                classes: dataset.classes.len(),
                shapes,
                annotation: &annotation,
                unannotated: &unannotated,
            };
            let map = MeanAveragePrecision {
                known_classes: index.known(dataset),
                declares_classes: dataset.declares_classes(),
                ..MeanAveragePrecision::of_seen_classes(
                    "mAP",
                    Matches::new(&truths, &counted, rules),
                )
            };
            Some(map.precisions(scorer)?.means)
        };
        Ok(means(&[]).map(|[map, map50, _]| Scores::Detection {
            map,
            map50,
            mask_map: has_masks.then(|| Some(means(&shapes)?[0])).flatten(),
            objects: truths.iter().filter(|own| own.kind.must_be_found()).count(),
        }))
    }
}
