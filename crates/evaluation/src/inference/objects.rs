//! Where the object of each test image is: by its mask, its box, or an estimate from the backbone's features.

use std::path::Path;

use corpus::workers::map_with_model;
use corpus::{Corpus, Error, ImageId, Result, SkipReason, output};
use data::masks::{Segmentation, cell_at};
use data::{Dataset, Mask, Rect};
use model::{Foreground, Weights};
use vision::Region;

use super::{Case, ModelUnderTest, Target, image_size};

const MOST_IMAGES: usize = 600;

pub struct Objects {
    pub found: Vec<Located>,
    /// How many images were looked at.
    pub sought: usize,
    /// `masks`, `boxes` or `estimate`: what most were found by.
    pub source: &'static str,
}

pub struct Located {
    pub case: Case,
    pub region: Region,
}

/// The points of an image that belong to one annotated object. They are given as shares of the image.
pub(crate) struct Outline {
    pub(crate) class: Option<usize>,
    /// It is a crowd, or marked as difficult.
    pub(crate) is_ignored: bool,
    pub(crate) rect: Rect,
    pub(crate) mask: Option<Mask>,
    /// The image's width and height in the units of the mask.
    extent: [f32; 2],
    /// The cells of a grid over the image that have the object's class.
    pub(crate) cells: Option<Vec<bool>>,
}

impl Outline {
    /// Returns one for each box of the image. `masks` has their masks, or is empty.
    pub(crate) fn all(
        corpus: &Corpus,
        image: ImageId,
        masks: &[Option<Mask>],
    ) -> impl Iterator<Item = Self> {
        let size = image_size(corpus, image).map(|side| side as f32);
        let extent = corpus.image(image).space.extent().unwrap_or(size);
        corpus.crops(image).enumerate().filter_map(move |(place, crop)| {
            let is_ignored =
                corpus.object(crop).is_none_or(|object| object.crowd || object.difficult);
            let (class, mask) = (corpus.class(crop), masks.get(place).cloned().flatten());
            Some(Self { class, is_ignored, rect: corpus.place(crop)?, mask, extent, cells: None })
        })
    }

    pub(crate) fn contains(&self, point @ [x, y]: [f32; 2]) -> bool {
        (self.rect.left..self.rect.right).contains(&x)
            && (self.rect.top..self.rect.bottom).contains(&y)
            && self.mask.as_ref().is_none_or(|mask| mask.contains(point, self.extent))
            && self.cells.as_ref().is_none_or(|cells| cells[cell_at(point)])
    }
}

/// Returns the class of the image's masks that has the name of this `class` of the corpus.
pub(crate) fn mask_class(corpus: &Corpus, image: ImageId, class: usize) -> Option<u16> {
    let masks = corpus.datasets[corpus.dataset_of(image)].segmentation.as_ref()?;
    let name = data::class_key(&corpus.classes()[class]);
    Some(masks.classes.iter().position(|other| data::class_key(other) == name)? as u16)
}

impl AsRef<Case> for Located {
    fn as_ref(&self) -> &Case {
        &self.case
    }
}

impl Objects {
    /// `background` and `context` make this many passes for each.
    pub const PASSES_AN_IMAGE: usize = 4;

    pub fn is_estimate(&self) -> bool {
        self.source == "estimate"
    }

    pub fn in_words(&self) -> String {
        match self.is_estimate() {
            true => "objects estimated from dinov2's patch features, not annotated".into(),
            false => format!("objects by their {}", self.source),
        }
    }
}

impl ModelUnderTest {
    pub fn objects(&self) -> Result<&Objects, SkipReason> {
        self.objects.as_ref().map_err(SkipReason::clone)
    }

    /// `backbone` is the user's folder of weights, if one was named.
    pub(super) fn find_objects(
        &self,
        backbone: Option<&Path>,
        device: model::Device,
    ) -> Result<Objects, SkipReason> {
        let most = MOST_IMAGES.min(self.budget / Objects::PASSES_AN_IMAGE);
        let cases = &self.test[..self.test.len().min(most)];
        let (regions, source) = match &self.corpus.datasets[0] {
            _ if self.profile().locates => self.targeted(cases)?,
            Dataset { segmentation: Some(masks), .. } => (self.masked(cases, masks)?, "masks"),
            Dataset { has_boxes: true, .. } => self.annotated(cases)?,
            _ => (self.estimated(cases, backbone, device)?, "estimate"),
        };
        let found = cases
            .iter()
            .zip(regions)
            .filter_map(|(case, region)| Some(Located { case: case.clone(), region: region? }));
        Ok(Objects { found: found.collect(), sought: cases.len(), source })
    }

    /// Draws a region on the model's input, from a test of points that are shares of the image.
    fn region(&self, case: &Case, contains: impl Fn([f32; 2]) -> bool) -> Option<Region> {
        let framing = self.framing(case.image);
        let to_source = framing.to_source(image_size(&self.corpus, case.image));
        Region::new(framing.size, |point| to_source(point).is_some_and(&contains))
    }

    fn targeted(&self, cases: &[Case]) -> Result<(Vec<Option<Region>>, &'static str)> {
        let regions = self.map("Finding objects", cases, |case| {
            let target = case.target().filter(|target| target.leaves_room);
            Ok(target.and_then(|target| self.region(case, |point| target.outline.contains(point))))
        })?;
        let is_masked =
            |Target { outline, .. }: &&Target| outline.mask.is_some() || outline.cells.is_some();
        let masked = cases.iter().filter_map(Case::target).filter(is_masked).count();
        Ok((regions, if 2 * masked > cases.len() { "masks" } else { "boxes" }))
    }

    /// Finds the regions of the image's class, or all objects where the masks do not name that.
    fn masked(&self, cases: &[Case], masks: &Segmentation) -> Result<Vec<Option<Region>>> {
        self.map("Finding objects", cases, |case| {
            let named = case.label.and_then(|class| mask_class(&self.corpus, case.image, class));
            let is_wanted =
                |class: u16| named.map_or(masks.is_object(class), |named| named == class);
            let cells =
                self.corpus.image(case.image).regions.as_ref().map(|regions| regions.cells());
            Ok(cells.and_then(|cells| self.region(case, |point| is_wanted(cells[cell_at(point)]))))
        })
    }

    /// All objects of the image's class count, or the background would still show one.
    fn annotated(&self, cases: &[Case]) -> Result<(Vec<Option<Region>>, &'static str)> {
        let corpus = &self.corpus;
        let masks =
            data::masks(&corpus.datasets[0], cases.iter().map(|case| corpus.image(case.image)))?;
        let masked = masks.iter().filter(|masks| masks.iter().any(Option::is_some)).count();
        let region = |&(case, masks): &(&Case, &Vec<Option<Mask>>)| {
            let all = Outline::all(corpus, case.image, masks);
            let of_class = Vec::from_iter(all.filter(|outline| outline.class == case.label));
            Ok(self.region(case, |point| of_class.iter().any(|outline| outline.contains(point))))
        };
        let regions =
            self.map("Finding objects", &cases.iter().zip(&masks).collect::<Vec<_>>(), region)?;
        Ok((regions, if 2 * masked > cases.len() { "masks" } else { "boxes" }))
    }

    fn estimated(
        &self,
        cases: &[Case],
        backbone: Option<&Path>,
        device: model::Device,
    ) -> Result<Vec<Option<Region>>, SkipReason> {
        let weights = Weights::find(model::Published::DINOV2, backbone, output::tell);
        let foreground =
            weights.and_then(|weights| Foreground::new(weights, device)).map_err(|error| {
                match backbone {
                    Some(_) => Error::from(error).into(),
                    None => SkipReason::needs(
                        "boxes or masks, or else the dinov2 weights, which could not be downloaded \
                     (--backbone DIR)",
                    ),
                }
            })?;
        let batcher = Some(foreground.batcher());
        Ok(map_with_model("Finding objects", &self.cancel, batcher, cases, |case| {
            let map = foreground.estimate(self.picture(case.image)?)?;
            let side = map.width() as f32;
            Ok(self.region(case, |[x, y]| map.between(x * side - 0.5, y * side - 0.5) > 0.0))
        })?)
    }
}
