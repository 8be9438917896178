//! Where a class's boxes sit and how large they are.

use corpus::{Corpus, ImageId};
use data::Rect;
use schemars::JsonSchema;
use serde::Serialize;
use stats::{Estimate, median, wilson};

/// A box this near an edge, as a share of the image, touches it.
const BORDER: f32 = 0.005;
/// The null hypothesis: photographers centre and frame, so this share may be of one place or size.
pub(super) const USUAL_SHARE: f64 = 0.7;
/// "One size" is within this factor of the median side, either way.
const SIZE_FACTOR: f32 = 1.2;
/// A box that spans this share of the image has nowhere else to be along that axis.
const FILLING_SHARE: f32 = 0.55;

#[derive(Serialize, JsonSchema)]
pub(super) struct Placement {
    /// Without crowds and boxes that have no area.
    pub(super) boxes: usize,
    /// Medians. The centre and the side (the root of the area) are shares of the image.
    pub(super) centre: [f64; 2],
    pub(super) side: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) aspect: Option<f64>,
    pub(super) touches_border: Estimate,
    /// The share of boxes that could lie elsewhere, yet are centred in one ninth of the image.
    pub(super) one_place: Estimate,
    /// The share whose side is within a fifth of the median.
    pub(super) one_size: Estimate,
    #[serde(skip)]
    pub(super) region: Region,
    #[serde(skip)]
    pub(super) rects: Vec<Rect>,
    #[serde(skip)]
    pub(super) crops: Vec<ImageId>,
}

/// "One place" is a ninth of the image around the median centre, of whichever shape holds most.
#[derive(Clone, Copy)]
pub(super) enum Region {
    VerticalBand,
    HorizontalBand,
    Patch,
}

impl Region {
    const ALL: [Self; 3] = [Self::VerticalBand, Self::HorizontalBand, Self::Patch];

    /// Returns the size as shares of the image. A band is long enough to cross it from any centre.
    fn width_and_height(self) -> [f64; 2] {
        match self {
            Self::VerticalBand => [1.0 / 9.0, 2.0],
            Self::HorizontalBand => [2.0, 1.0 / 9.0],
            Self::Patch => [1.0 / 3.0; 2],
        }
    }

    /// Whether a box is centred in this region around `centre`, though it could lie elsewhere.
    fn holds(self, centre: [f64; 2], rect: Rect) -> bool {
        let [width, height] = self.width_and_height();
        let [across, down] =
            [0, 1].map(|axis| (f64::from(rect.centre()[axis]) - centre[axis]).abs());
        let is_free = (width < 1.0 && rect.width() < FILLING_SHARE)
            || (height < 1.0 && rect.height() < FILLING_SHARE);
        is_free && across <= width / 2.0 && down <= height / 2.0
    }
}

impl Placement {
    pub(super) fn of(corpus: &Corpus, crops: &[ImageId]) -> Option<Self> {
        let placed = crops.iter().filter_map(|&crop| {
            let rect = corpus.place(crop)?;
            (rect.area() > 0.0 && !corpus.object(crop)?.crowd).then_some((crop, rect))
        });
        let (crops, rects): (Vec<ImageId>, Vec<Rect>) = placed.unzip();
        let median_of = |of: fn(Rect) -> f32| median(rects.iter().map(|&rect| of(rect).into()));
        let centre = [median_of(|rect| rect.centre()[0])?, median_of(|rect| rect.centre()[1])?];
        let median_side = median_of(side)?;
        let trials = corpus.effective_size(crops.iter().copied());
        let share = |test: &dyn Fn(Rect) -> bool| {
            let hits = rects.iter().filter(|&&rect| test(rect)).count();
            wilson(hits as f64 / rects.len() as f64, trials, corpus.settings.confidence)
        };
        let shares = Region::ALL.map(|region| (region, share(&|rect| region.holds(centre, rect))));
        let (region, one_place) =
            shares.into_iter().max_by(|(_, a), (_, b)| a.value.total_cmp(&b.value))?;
        let aspects =
            crops.iter().zip(&rects).filter_map(|(&crop, &rect)| aspect(corpus, crop, rect));
        Some(Self {
            boxes: rects.len(),
            centre,
            side: median_side,
            aspect: median(aspects),
            touches_border: share(&touches_border),
            one_place,
            one_size: share(&|rect| {
                (1.0 / SIZE_FACTOR..=SIZE_FACTOR).contains(&(side(rect) / median_side as f32))
            }),
            region,
            rects,
            crops,
        })
    }
}

fn side(rect: Rect) -> f32 {
    rect.area().sqrt()
}

fn touches_border(rect: Rect) -> bool {
    rect.edges().iter().any(|edge| !(BORDER..=1.0 - BORDER).contains(edge))
}

/// In pixels, where the image's own aspect is known from its file or its annotation.
fn aspect(corpus: &Corpus, crop: ImageId, rect: Rect) -> Option<f64> {
    let extent = corpus.image(crop).space.extent().filter(|[width, _]| *width > 1.0);
    let declared = extent.map(|[width, height]| f64::from(width / height));
    let of_image = corpus.header(crop).map(|header| header.aspect()).or(declared)?;
    Some(f64::from(rect.width() / rect.height()) * of_image)
}
