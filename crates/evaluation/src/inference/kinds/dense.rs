//! A detector or a segmenter under test.
//!
//! Each image has one target object, and the model's scores for each class at that place serve as its
//! logits. So stress and saliency treat it as they do a classifier.

use corpus::{Corpus, Error, ImageId, Result};
use data::Mask;
use model::heads::{Decoded, Decoder, Outputs};
use model::{Network, Predictor, Preprocessing};
use stats::detection::iou;
use vision::{Canvas, Framing, Stress};

use super::{Focus, Profile, Renumbering, Uncertainty};
use crate::inference::objects::{Outline, mask_class};
use crate::inference::{
    Activations, Case, ModelUnderTest, Scene, Viewed, decode_for, failure_on, image_size,
};
use crate::loading::USUAL_THRESHOLD;

/// A target leaves room around it if its box covers no more of the image.
const LARGEST_TARGET: f32 = 0.4;
/// A segmenter is read on a grid of this side within the target's box.
const GRID: usize = 24;
const LEAST_SCORE: f32 = 1e-4;

pub(crate) struct Dense {
    pub(crate) decoder: Decoder,
    /// It gives the class that each of a detector's numbers stands for.
    pub(crate) renumbering: Option<Renumbering>,
    /// The shorter side and the limit of the longer, for a model that takes each image at its own aspect.
    pub(crate) sides: Option<[usize; 2]>,
}

pub(crate) struct Target {
    pub(crate) leaves_room: bool,
    /// Its box, and points within it, as shares of the input.
    edges: [f32; 4],
    points: Vec<[f32; 2]>,
    pub(crate) outline: Outline,
}

/// Adds a prediction to an image's scene, given the decoded outputs and the masks of the true boxes.
type Keep<'a> = &'a (dyn Fn(&mut Scene, ImageId, Decoded, &[Option<Mask>]) -> Result<()> + Sync);

/// Turns a point from shares of a box into shares of what the box lies in.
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

    /// Runs the model on images of one dataset. Without `keep` it reads no outlines either.
    pub(super) fn predict(
        &self,
        under_test: &ModelUnderTest,
        images: &[ImageId],
        keep: Option<Keep>,
    ) -> Result<Vec<Case>> {
        let (model, corpus) = (&*under_test.model, &under_test.corpus);
        let dataset = &corpus.datasets[images.first().map_or(0, |&image| corpus.dataset_of(image))];
        let outlined = images.iter().filter(|_| keep.is_some()).map(|&image| corpus.image(image));
        let mut masks = data::masks(dataset, outlined)?;
        masks.resize(images.len(), Vec::new());
        under_test.map(
            "Predicting",
            &Vec::from_iter(images.iter().zip(masks)),
            |&(&image, ref masks)| {
                let mut outputs = self.outputs(model, corpus, image)?;
                let features = std::mem::take(&mut outputs.features);
                let decoded = self.decode(outputs).map_err(failure_on(corpus, image))?;
                let confidence = match &decoded {
                    Decoded::Objects(objects) => {
                        Some(objects.found.first().map_or(0.0, |surest| surest.score))
                    }
                    Decoded::Classes(classes) => classes.confidence(),
                };
                let (label, target) = under_test.target(image, masks).unzip();
                let logits = under_test.logits_at(target.as_ref(), &decoded);
                let mut scene = Scene { target, confidence, features, ..Scene::default() };
                keep.map_or(Ok(()), |keep| keep(&mut scene, image, decoded, masks))?;
                Ok(Case { image, label, logits, scene: scene.into() })
            },
        )
    }

    /// Runs the model on an image as it is.
    pub(crate) fn outputs(
        &self,
        model: &dyn Predictor,
        corpus: &Corpus,
        image: ImageId,
    ) -> Result<Outputs> {
        let framing = self.framing(model.preprocessing().framing, image_size(corpus, image));
        let canvas = framing.apply(&decode_for(framing, corpus, image)?);
        model.outputs(&canvas, model.preprocessing()).map_err(failure_on(corpus, image))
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

    /// With `sides`, it resizes as Transformers does for DETR.
    fn framing(&self, usual: Framing, source: [u32; 2]) -> Framing {
        let Some([shortest, longest]) = self.sides.map(|sides| sides.map(|side| side as f64))
        else {
            return usual;
        };
        let [width, height] = source.map(f64::from);
        let scale = (shortest / width.min(height)).min(longest / width.max(height));
        let side = |side: f64| {
            if side == width.min(height) { (side * scale).round() } else { side * scale + 1e-6 }
        };
        Framing { size: [width, height].map(|length| (side(length) as usize).max(32)), ..usual }
    }

    fn logits(
        &self,
        under_test: &ModelUnderTest,
        target: Option<&Target>,
        canvas: &Canvas,
        preprocessing: &Preprocessing,
    ) -> Result<Vec<f32>> {
        let decoded = self.decode(under_test.model.outputs(canvas, preprocessing)?)?;
        Ok(under_test.logits_at(target, &decoded))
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
        let most = if has_features { under_test.inner_budget / 3 } else { 0 };
        let cases = |images: &[ImageId]| self.predict(under_test, images, None);
        Activations::record(under_test, has_features, most, cases, viewed)
    }
}

impl ModelUnderTest {
    /// Returns a logit for each output, and then one for "nothing there".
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
                    objects.found.iter().filter(|found| found.class < nothing && is_on(found.edges))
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

    /// Returns the largest object of a class that the model knows, preferring those that leave room.
    fn target(&self, image: ImageId, masks: &[Option<Mask>]) -> Option<(usize, Target)> {
        let corpus = &self.corpus;
        let known = Outline::all(corpus, image, masks)
            .filter(|outline| !outline.is_ignored && self.classes.contains(&outline.class));
        let leaves_room = |outline: &Outline| outline.rect.area() <= LARGEST_TARGET;
        let merit = |outline: &Outline| outline.rect.area() + f32::from(leaves_room(outline));
        let mut outline = known.max_by(|a, b| merit(a).total_cmp(&merit(b)))?;
        let (class, rect) = (outline.class?, outline.rect);
        let regions = corpus.image(image).regions.as_ref().filter(|_| outline.mask.is_none());
        outline.cells = regions.zip(mask_class(corpus, image, class)).map(|(regions, class)| {
            regions.cells().into_iter().map(|cell| cell == class).collect()
        });
        let on_input = self.placement(image);
        let grid = (0..GRID * GRID)
            .map(|cell| [cell % GRID, cell / GRID].map(|at| (at as f32 + 0.5) / GRID as f32));
        let within =
            grid.map(|point| placed(point, rect.edges())).filter(|&point| outline.contains(point));
        let points: Vec<[f32; 2]> = within.map(|point| placed(point, on_input)).collect();
        let [[left, top], [right, bottom]] = [[rect.left, rect.top], [rect.right, rect.bottom]]
            .map(|corner| placed(corner, on_input));
        let (edges, leaves_room) = ([left, top, right, bottom], leaves_room(&outline));
        (!points.is_empty()).then_some((class, Target { leaves_room, edges, points, outline }))
    }

    /// Returns the edges of an image on the model's input, as shares of that.
    pub(super) fn placement(&self, image: ImageId) -> [f32; 4] {
        self.framing(image).placement(image_size(&self.corpus, image))
    }
}
