//! Where the object of each test image is: by its mask, its box, or an estimate from the backbone's features.

use std::path::Path;

use corpus::{Error, Result, SkipReason, output};
use data::Dataset;
use data::masks::{Segmentation, cell_at};
use model::{Foreground, Weights};
use vision::Region;

use super::{Case, ModelUnderTest, image_size};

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

    /// On the model's input, from a test of points that are shares of the whole image.
    fn region(&self, case: &Case, contains: impl Fn([f32; 2]) -> bool) -> Option<Region> {
        let framing = self.framing(case.image);
        let to_source = framing.to_source(image_size(&self.corpus, case.image));
        Region::new(framing.size, |point| to_source(point).is_some_and(&contains))
    }

    fn targeted(&self, cases: &[Case]) -> Result<(Vec<Option<Region>>, &'static str)> {
        let regions = self.map("Finding objects", cases, |case| {
            let target = case.target().filter(|target| target.leaves_room);
            Ok(target.and_then(|target| self.region(case, |point| target.contains(point))))
        })?;
        let masked =
            cases.iter().filter_map(Case::target).filter(|target| target.has_mask()).count();
        Ok((regions, if 2 * masked > cases.len() { "masks" } else { "boxes" }))
    }

    /// The regions of the image's class, or all objects where the masks do not name that.
    fn masked(&self, cases: &[Case], masks: &Segmentation) -> Result<Vec<Option<Region>>> {
        self.map("Finding objects", cases, |case| {
            let name = case.label.map(|class| data::class_key(&self.corpus.classes()[class]));
            let own = masks.classes.iter().position(|class| Some(data::class_key(class)) == name);
            let is_wanted =
                |class: u16| own.map_or(masks.is_object(class), |own| own == usize::from(class));
            let cells = self.corpus.image(case.image).regions.as_ref().map(|own| own.cells());
            Ok(cells.and_then(|cells| self.region(case, |point| is_wanted(cells[cell_at(point)]))))
        })
    }

    /// All objects of the image's class count, or the background would still show one.
    fn annotated(&self, cases: &[Case]) -> Result<(Vec<Option<Region>>, &'static str)> {
        let corpus = &self.corpus;
        let masks =
            data::masks(&corpus.datasets[0], cases.iter().map(|case| corpus.image(case.image)))?;
        let masked = masks.iter().filter(|masks| masks.iter().any(Option::is_some)).count();
        let region = |&(case, masks): &(&Case, &Vec<Option<data::Mask>>)| {
            let extent = corpus
                .image(case.image)
                .space
                .extent()
                .unwrap_or(image_size(&self.corpus, case.image).map(|side| side as f32));
            let of_class = corpus
                .crops(case.image)
                .zip(masks)
                .filter(|&(crop, _)| corpus.class(crop) == case.label);
            let objects: Vec<_> =
                of_class.filter_map(|(crop, mask)| Some((corpus.place(crop)?, mask))).collect();
            Ok(self.region(case, |[x, y]| {
                objects.iter().any(|(rect, mask)| {
                    (rect.left..rect.right).contains(&x)
                        && (rect.top..rect.bottom).contains(&y)
                        && mask.as_ref().is_none_or(|mask| mask.contains([x, y], extent))
                })
            }))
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
        let weights = backbone.map_or_else(|| Weights::from_hub(output::tell), Weights::at);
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
        Ok(self.map("Finding objects", cases, |case| {
            let map = foreground.estimate(&self.picture(case.image)?)?;
            let side = map.width() as f32;
            Ok(self.region(case, |[x, y]| map.between(x * side - 0.5, y * side - 0.5) > 0.0))
        })?)
    }
}
