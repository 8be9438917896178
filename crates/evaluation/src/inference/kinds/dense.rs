//! A detector or a segmenter under test.
//!
//! Each image has one target object, and the model's scores for each class at that place serve as its
//! logits. So stress and saliency treat it as they do a classifier.

use corpus::{Corpus, Error, ImageId, Result};
use data::Mask;
use data::masks::cell_at;
use model::heads::{Decoded, Decoder, Outputs};
use model::{Network, Predictor, Preprocessing};
use stats::detection::iou;
use vision::{Canvas, Framing, Stress};

use super::{Focus, Profile, Renumbering, Uncertainty};
use crate::inference::activations::FEWEST_TRAINING_IMAGES;
use crate::inference::{Activations, Case, ModelUnderTest, Scene, Viewed, image_size};
use crate::loading::USUAL_THRESHOLD;

/// A target leaves room around it if its box covers no more of the image.
const LARGEST_TARGET: f32 = 0.4;
/// A segmenter is read on a grid of this side within the target's box.
const GRID: usize = 24;
const LEAST_SCORE: f32 = 1e-4;

pub(in crate::inference) struct Dense {
    pub(in crate::inference) decoder: Decoder,
    /// For a detector, the class that each of its numbers stands for.
    pub(in crate::inference) renumbering: Option<Renumbering>,
    /// The shorter side and the limit of the longer, for a model that takes each image at its own aspect.
    pub(in crate::inference) sides: Option<[usize; 2]>,
}

pub(in crate::inference) struct Target {
    pub(in crate::inference) leaves_room: bool,
    /// Its box, and points within it, as shares of the input.
    edges: [f32; 4],
    points: Vec<[f32; 2]>,
    outline: Outline,
}

/// Which points of the image, as shares, belong to an object.
struct Outline {
    edges: [f32; 4],
    mask: Option<(Mask, [f32; 2])>,
    /// The classes of a grid over the image, and its own.
    cells: Option<(Vec<u16>, u16)>,
}

impl Outline {
    fn contains(&self, point @ [x, y]: [f32; 2]) -> bool {
        let [left, top, right, bottom] = self.edges;
        (left..right).contains(&x)
            && (top..bottom).contains(&y)
            && self.mask.as_ref().is_none_or(|(mask, extent)| mask.contains(point, *extent))
            && self.cells.as_ref().is_none_or(|(cells, class)| cells[cell_at(point)] == *class)
    }
}

impl Target {
    pub(in crate::inference) fn contains(&self, point: [f32; 2]) -> bool {
        self.outline.contains(point)
    }

    pub(in crate::inference) fn has_mask(&self) -> bool {
        self.outline.mask.is_some() || self.outline.cells.is_some()
    }
}

/// From shares of a box to shares of what it lies in.
pub(super) fn placed(point: [f32; 2], within: [f32; 4]) -> [f32; 2] {
    [0, 1].map(|axis| within[axis] + point[axis] * (within[axis + 2] - within[axis]))
}

impl Dense {
    pub(super) fn decode(&self, outputs: Outputs) -> Result<Decoded> {
        let mut decoded = self.decoder.decode(outputs).ok_or_else(|| {
            Error::new("the model's outputs change their form from one image to another")
        })?;
        if let (Decoded::Objects(objects), Some(renumbering)) = (&mut decoded, &self.renumbering) {
            objects.found.retain_mut(|found| {
                renumbering.class(found.class).map(|class| found.class = class).is_some()
            });
        }
        Ok(decoded)
    }

    /// Runs the model on images of one dataset. `keep` adds a prediction to an image's scene, given
    /// the decoded outputs and the outlines of the true boxes.
    pub(super) fn predict(
        &self,
        under_test: &ModelUnderTest,
        images: &[ImageId],
        keep: impl Fn(&mut Scene, ImageId, Decoded, &[Option<Mask>]) -> Result<()> + Sync,
    ) -> Result<Vec<Case>> {
        let corpus = &under_test.corpus;
        let dataset = &corpus.datasets[images.first().map_or(0, |&image| corpus.dataset_of(image))];
        let outlines = data::masks(dataset, images.iter().map(|&image| corpus.image(image)))?;
        let jobs: Vec<_> = images.iter().copied().zip(&outlines).collect();
        under_test.map("Predicting", &jobs, |&(image, outlines)| {
            self.case(under_test, image, outlines, |scene, decoded| {
                keep(scene, image, decoded, outlines)
            })
        })
    }

    /// Runs the model on images whose predictions and outlines are not needed.
    pub(super) fn cases(
        &self,
        under_test: &ModelUnderTest,
        images: &[ImageId],
    ) -> Result<Vec<Case>> {
        under_test
            .map("Predicting", images, |&image| self.case(under_test, image, &[], |_, _| Ok(())))
    }

    fn case(
        &self,
        under_test: &ModelUnderTest,
        image: ImageId,
        outlines: &[Option<Mask>],
        keep: impl Fn(&mut Scene, Decoded) -> Result<()>,
    ) -> Result<Case> {
        let (model, canvas) = (&under_test.model, under_test.canvas(image)?);
        let fault =
            |error: Error| Error::new(format!("{error} (for {})", under_test.corpus.path(image)));
        let mut outputs =
            model.outputs(&canvas, model.preprocessing()).map_err(|error| fault(error.into()))?;
        let features = std::mem::take(&mut outputs.features);
        let decoded = self.decode(outputs).map_err(fault)?;
        let confidence = match &decoded {
            Decoded::Objects(objects) => {
                Some(objects.found.first().map_or(0.0, |surest| surest.score))
            }
            Decoded::Classes(classes) => classes.confidence(),
        };
        let (label, target) = under_test.target(image, outlines).unzip();
        let logits = under_test.logits_at(target.as_ref(), &decoded);
        let mut scene = Scene { target, confidence, features, ..Scene::default() };
        keep(&mut scene, decoded)?;
        Ok(Case { image, label, logits, scene: scene.into() })
    }

    /// Returns the edges of an image on the model's input, as shares of that.
    pub(super) fn placement(
        &self,
        model: &dyn Predictor,
        corpus: &Corpus,
        image: ImageId,
    ) -> [f32; 4] {
        let size = image_size(corpus, image);
        self.framing(model.preprocessing().framing, size).placement(size)
    }
}

impl Focus for Dense {
    fn profile(&self) -> Profile {
        // The others would move or hide the target.
        let stresses = &Stress::ALL[..Stress::Rotation as usize];
        let uncertainties =
            &[Uncertainty { name: "confidence", of: |case| Some(-case.scene.confidence?) }];
        Profile { locates: true, success: "found object", stresses, uncertainties }
    }

    /// As Transformers resizes for DETR.
    fn framing(&self, usual: Framing, source: [u32; 2]) -> Framing {
        let Some([shortest, longest]) = self.sides.map(|own| own.map(|side| side as f64)) else {
            return usual;
        };
        let [width, height] = source.map(f64::from);
        let scale = (shortest / width.min(height)).min(longest / width.max(height));
        let side = |side: f64| {
            if side == width.min(height) { (side * scale).round() } else { side * scale + 1e-6 }
        };
        Framing { size: [width, height].map(|own| (side(own) as usize).max(32)), ..usual }
    }

    fn logits(
        &self,
        under_test: &ModelUnderTest,
        case: &Case,
        canvas: &Canvas,
        preprocessing: &Preprocessing,
    ) -> Result<Vec<f32>> {
        let decoded = self.decode(under_test.model.outputs(canvas, preprocessing)?)?;
        Ok(under_test.logits_at(case.target(), &decoded))
    }

    /// A second class on the same object does not undo the first.
    fn is_hit(&self, classes: &[Option<usize>], label: usize, logits: &[f32]) -> bool {
        let nothing = logits.last();
        logits
            .iter()
            .zip(classes)
            .any(|(logit, &class)| class == Some(label) && Some(logit) > nothing)
    }

    /// The features came with the predictions, unless another device made those.
    fn activations(&self, under_test: &ModelUnderTest) -> Result<Activations> {
        let inner = under_test.model.network().and_then(Network::feature_network);
        let viewed = |cases: &[Case]| {
            under_test.map("Reading activations", cases, |case| {
                let features = match &inner {
                    Some(inner) => {
                        let canvas = under_test.canvas(case.image)?;
                        inner.outputs(&canvas, under_test.model.preprocessing())?.features
                    }
                    None => case.scene.features.clone(),
                };
                Ok(Viewed { case: case.clone(), layers: vec![features] })
            })
        };
        let has_features =
            inner.is_some() || under_test.test.iter().any(|case| !case.scene.features.is_empty());
        let training = &under_test.training[..under_test.training.len().min(under_test.budget / 3)];
        let is_of_training = has_features && training.len() >= FEWEST_TRAINING_IMAGES;
        let (test, others) = under_test
            .test
            .split_at(under_test.test.len() / if has_features && !is_of_training { 2 } else { 1 });
        let reference = if is_of_training {
            viewed(&self.cases(under_test, training)?)?
        } else {
            viewed(others)?
        };
        Ok(Activations {
            reference,
            test: viewed(test)?,
            field: viewed(&under_test.field)?,
            is_of_training,
        })
    }
}

impl ModelUnderTest {
    /// One for each output, and then one for "nothing there".
    fn logits_at(&self, target: Option<&Target>, decoded: &Decoded) -> Vec<f32> {
        let nothing = self.classes.len() - 1;
        let mut scores = vec![LEAST_SCORE; nothing + 1];
        scores[nothing] = USUAL_THRESHOLD as f32;
        match (target, decoded) {
            (None, _) => {}
            (Some(target), Decoded::Objects(objects)) => {
                let is_on =
                    |edges: [f32; 4]| iou(edges.map(f64::from), target.edges.map(f64::from)) >= 0.5;
                for found in
                    objects.found.iter().filter(|own| own.class < nothing && is_on(own.edges))
                {
                    scores[found.class] =
                        scores[found.class].max(found.score.min(1.0 - LEAST_SCORE));
                }
            }
            (Some(target), Decoded::Classes(classes)) => {
                scores[nothing] = 0.5;
                for class in target.points.iter().map(|&point| classes.class_at(point)) {
                    scores[class.min(nothing)] += f32::from(class < nothing)
                        * (1.0 - 2.0 * LEAST_SCORE)
                        / target.points.len() as f32;
                }
            }
        }
        scores.into_iter().map(|score| (score / (1.0 - score)).ln()).collect()
    }

    /// The largest object of a class that the model knows, preferring those that leave room.
    fn target(&self, image: ImageId, outlines: &[Option<Mask>]) -> Option<(usize, Target)> {
        let corpus: &Corpus = &self.corpus;
        let known = corpus.crops(image).enumerate().filter_map(|(place, crop)| {
            let object = corpus.object(crop).filter(|own| !own.crowd && !own.difficult)?;
            self.classes.contains(&Some(object.class)).then_some((
                place,
                object.class,
                corpus.place(crop)?,
            ))
        });
        let merit = |rect: data::Rect| rect.area() + f32::from(rect.area() <= LARGEST_TARGET);
        let (place, class, rect) = known.max_by(|a, b| merit(a.2).total_cmp(&merit(b.2)))?;
        let (own, size) = (corpus.image(image), image_size(corpus, image));
        let extent = own.space.extent().unwrap_or(size.map(|side| side as f32));
        let mask = outlines.get(place).cloned().flatten().map(|mask| (mask, extent));
        let masks = corpus.datasets[corpus.dataset_of(image)]
            .segmentation
            .as_ref()
            .filter(|_| mask.is_none());
        let name = data::class_key(&corpus.classes()[class]);
        let of_masks = masks
            .and_then(|masks| masks.classes.iter().position(|own| data::class_key(own) == name));
        let cells = own
            .regions
            .as_ref()
            .zip(of_masks)
            .map(|(regions, class)| (regions.cells(), class as u16));
        let (outline, on_input) =
            (Outline { edges: rect.edges(), mask, cells }, self.framing(image).placement(size));
        let grid = (0..GRID * GRID)
            .map(|cell| [cell % GRID, cell / GRID].map(|at| (at as f32 + 0.5) / GRID as f32));
        let within =
            grid.map(|point| placed(point, rect.edges())).filter(|&point| outline.contains(point));
        let points: Vec<[f32; 2]> = within.map(|point| placed(point, on_input)).collect();
        let [[left, top], [right, bottom]] =
            [[rect.left, rect.top], [rect.right, rect.bottom]].map(|own| placed(own, on_input));
        let target = Target {
            leaves_room: rect.area() <= LARGEST_TARGET,
            edges: [left, top, right, bottom],
            points,
            outline,
        };
        (!target.points.is_empty()).then_some((class, target))
    }
}
