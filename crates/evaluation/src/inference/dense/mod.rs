//! A detector or a segmenter under test.
//!
//! Each image has one target object, and the model's scores for each class at that place serve as its
//! logits. So stress and saliency treat it as they do a classifier.

mod predictions;
mod renumbering;
mod scores;

use corpus::{Corpus, Error, ImageId, Result};
use data::Mask;
use data::masks::cell_at;
use model::Preprocessing;
use model::heads::{Decoded, Decoder, Outputs};
use stats::detection::iou;
use vision::{Canvas, Framing};

use super::{Case, ModelUnderTest};
use crate::loading::USUAL_THRESHOLD;

pub(super) use predictions::Predicted;
pub use predictions::Predictions;
pub(super) use renumbering::Renumbering;
pub use scores::Scores;

/// A target leaves room around it if its box covers no more of the image.
const LARGEST_TARGET: f32 = 0.4;
/// A segmenter is read on a grid of this side within the target's box.
const GRID: usize = 24;
const LEAST_SCORE: f32 = 1e-4;

pub struct Dense {
    pub(super) decoder: Decoder,
    /// For a detector, the class that each of its numbers stands for.
    pub(super) renumbering: Option<Renumbering>,
    /// The shorter side and the limit of the longer, for a model that takes each image at its own aspect.
    pub(super) sides: Option<[usize; 2]>,
    /// For a segmenter, each output's class among the masks'.
    pub(super) mask_classes: Vec<Option<u16>>,
    /// The masks' class of the value 0, where a segmenter was trained to ignore that.
    pub unlabelled: Option<u16>,
    pub predictions: Predictions,
    /// A detector's, on the sample of the field.
    pub field_predictions: Predictions,
    pub scores: Option<Scores>,
}

/// What a detector or a segmenter made of one image.
pub struct Scene {
    pub target: Option<Target>,
    /// A detector's highest score, or a segmenter's mean margin.
    pub confidence: Option<f32>,
    pub features: Vec<f32>,
}

pub struct Target {
    pub leaves_room: bool,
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
    pub(super) fn contains(&self, point: [f32; 2]) -> bool {
        self.outline.contains(point)
    }

    pub fn has_mask(&self) -> bool {
        self.outline.mask.is_some() || self.outline.cells.is_some()
    }
}

/// From shares of a box to shares of what it lies in.
fn placed(point: [f32; 2], within: [f32; 4]) -> [f32; 2] {
    [0, 1].map(|axis| within[axis] + point[axis] * (within[axis + 2] - within[axis]))
}

impl Dense {
    pub(super) fn new(decoder: Decoder, sides: Option<[usize; 2]>) -> Self {
        Self {
            decoder,
            renumbering: None,
            unlabelled: None,
            sides,
            mask_classes: Vec::new(),
            predictions: Predictions::default(),
            field_predictions: Predictions::default(),
            scores: None,
        }
    }

    pub fn is_semantic(&self) -> bool {
        self.decoder.head.layout.is_semantic()
    }

    fn decode(&self, outputs: Outputs) -> Result<Decoded> {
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

    /// As Transformers resizes for DETR.
    pub(super) fn framing(&self, usual: Framing, source: [u32; 2]) -> Framing {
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
}

impl ModelUnderTest {
    fn decoded(
        &self,
        dense: &Dense,
        canvas: &Canvas,
        preprocessing: &Preprocessing,
    ) -> Result<(Decoded, Vec<f32>)> {
        let mut outputs = self.model.outputs(canvas, preprocessing)?;
        let features = std::mem::take(&mut outputs.features);
        Ok((dense.decode(outputs)?, features))
    }

    /// On an altered image of the case.
    pub(super) fn target_logits(
        &self,
        dense: &Dense,
        case: &Case,
        canvas: &Canvas,
        preprocessing: &Preprocessing,
    ) -> Result<Vec<f32>> {
        Ok(self.logits_at(case.target(), &self.decoded(dense, canvas, preprocessing)?.0))
    }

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
    fn target(&self, image: ImageId, mut outlines: Vec<Option<Mask>>) -> Option<(usize, Target)> {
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
        let (own, size) = (corpus.image(image), self.image_size(image));
        let extent = own.space.extent().unwrap_or(size.map(|side| side as f32));
        let mask = outlines.get_mut(place).and_then(Option::take).map(|mask| (mask, extent));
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

    /// For an image as it is. `outlines` are those of its boxes.
    fn scene(
        &self,
        dense: &Dense,
        image: ImageId,
        outlines: Vec<Option<Mask>>,
    ) -> Result<(Case, Decoded)> {
        let (decoded, features) = self
            .decoded(dense, &self.canvas(image)?, self.model.preprocessing())
            .map_err(|error| Error::new(format!("{error} (for {})", self.corpus.path(image))))?;
        let confidence = match &decoded {
            Decoded::Objects(objects) => {
                Some(objects.found.first().map_or(0.0, |surest| surest.score))
            }
            Decoded::Classes(classes) => classes.confidence(),
        };
        let (label, target) = self.target(image, outlines).unzip();
        let logits = self.logits_at(target.as_ref(), &decoded);
        let scene = Some(Scene { target, confidence, features }.into());
        Ok((Case { image, label, logits, scene }, decoded))
    }

    /// For images whose predictions are not kept.
    pub(super) fn scenes(&self, dense: &Dense, images: &[ImageId]) -> Result<Vec<Case>> {
        self.map("Predicting", images, |&image| Ok(self.scene(dense, image, Vec::new())?.0))
    }
}
