//! The ways in which numbers can describe a box.

use super::BoxWord;
use crate::{BoxFormat, CoordinateSpace, Rect};

/// Corners come first, as other numbers seldom pass for them.
pub(super) const ORDERS: [BoxFormat; 4] =
    [BoxFormat::Xyxy, BoxFormat::Xywh, BoxFormat::Cxcywh, BoxFormat::Yxyx];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Unit {
    Pixels,
    /// Each side of the image is this long.
    Stretched(f32),
    /// Its longer side is this long, and the other keeps its proportion.
    Scaled(f32),
    /// The same, in the middle of a square.
    Letterboxed(f32),
    /// Shares of the image that were multiplied by its height for its width, and the other way round.
    SwappedPixels,
    /// Pixels that were divided so.
    SwappedShares,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Layout {
    pub(super) order: BoxFormat,
    pub(super) unit: Unit,
    pub(super) is_score_first: bool,
    pub(super) has_true_corners: bool,
}

impl Unit {
    /// Those that are exact, whatever the model's input was.
    pub(super) const EXACT: [Self; 4] =
        [Self::Pixels, Self::Stretched(1.0), Self::Stretched(100.0), Self::Stretched(1000.0)];

    /// Pixels of a model's usual inputs, and the usual slips in scaling them back.
    pub(super) fn resized() -> impl Iterator<Item = Self> {
        [224, 256, 300, 320, 384, 416, 512, 608, 640, 768, 800, 896, 1024, 1280, 1333u16]
            .into_iter()
            .flat_map(|side| {
                [Self::Stretched, Self::Scaled, Self::Letterboxed].map(|unit| unit(side.into()))
            })
            .chain([Self::SwappedPixels, Self::SwappedShares])
    }

    fn in_words(self) -> String {
        match self {
            Self::Pixels => "pixels".into(),
            Self::SwappedPixels => "pixels of an image with its width and height swapped".into(),
            Self::SwappedShares => "shares of an image with its width and height swapped".into(),
            Self::Stretched(1.0) => "shares of the image".into(),
            Self::Stretched(100.0) => "percent of the image".into(),
            Self::Stretched(1000.0) => "thousandths of the image".into(),
            Self::Stretched(side) => format!("pixels of the image resized to about {side}x{side}"),
            Self::Scaled(side) => {
                format!("pixels of the image resized to a longer side of about {side}")
            }
            Self::Letterboxed(side) => {
                format!("pixels of the image letterboxed to about {side}x{side}")
            }
        }
    }
}

impl Layout {
    pub(super) fn is_relative(self) -> bool {
        self.unit != Unit::Pixels
    }

    /// Whether a second corner lies before the first, or a size is negative.
    pub(super) fn is_inverted(self, mut numbers: [f64; 5]) -> bool {
        numbers.rotate_left(usize::from(self.is_score_first));
        let [a, b, c, d, _] = numbers;
        match self.order {
            BoxFormat::Xyxy | BoxFormat::Yxyx => c < a || d < b,
            BoxFormat::Xywh | BoxFormat::Cxcywh => c < 0.0 || d < 0.0,
        }
    }

    /// Returns its order, its unit and the score's place, as `--box-format` has them.
    pub(super) fn words(self) -> [BoxWord; 3] {
        let order = match self.order {
            BoxFormat::Xywh => BoxWord::Xywh,
            BoxFormat::Xyxy => BoxWord::Xyxy,
            BoxFormat::Cxcywh => BoxWord::Cxcywh,
            BoxFormat::Yxyx => BoxWord::Yxyx,
        };
        let unit = match self.unit {
            Unit::Stretched(1.0) => BoxWord::Shares,
            Unit::Stretched(100.0) => BoxWord::Percent,
            Unit::Stretched(1000.0) => BoxWord::Thousandths,
            _ => BoxWord::Pixels,
        };
        let score = if self.is_score_first { BoxWord::ScoreFirst } else { BoxWord::ScoreLast };
        [order, unit, score]
    }

    /// Returns the option that states it: its order, and all else in which it differs from `plain`.
    pub(super) fn flag(self, plain: Self) -> String {
        let [order, others @ ..] = self.words();
        let differing = others.into_iter().filter(|word| !plain.words().contains(word));
        let words = Vec::from_iter([order].into_iter().chain(differing).map(BoxWord::name));
        let truth = match (self.has_true_corners, plain.has_true_corners) {
            (true, _) => " --data-box-format xyxy",
            (false, true) => " --data-box-format xywh",
            (false, false) => "",
        };
        format!("--box-format {}{truth}", words.join(","))
    }

    /// The box, in pixels or else in shares of the unit's length, and the score.
    pub(super) fn read(self, mut numbers: [f64; 5]) -> (Rect, f64) {
        numbers.rotate_left(usize::from(self.is_score_first));
        let [a, b, c, d, score] = numbers;
        let rect = self.order.rect([a, b, c, d]);
        match self.unit {
            Unit::Pixels | Unit::SwappedPixels | Unit::SwappedShares => (rect, score),
            Unit::Stretched(side) | Unit::Scaled(side) | Unit::Letterboxed(side) => {
                (rect.relative_to([side; 2]), score)
            }
        }
    }

    /// A true box in the terms that `read` gives. The image's `size` is only asked for if it is needed.
    pub(super) fn place(
        self,
        truth: Rect,
        space: CoordinateSpace,
        size: impl Fn() -> Option<[f32; 2]>,
    ) -> Option<Rect> {
        let truth = if self.has_true_corners { truth.with_size_as_corner() } else { truth };
        let pixels = || match space {
            CoordinateSpace::Relative => Some(truth.relative_to(size()?.map(f32::recip))),
            _ => Some(truth),
        };
        match self.unit {
            Unit::Pixels => pixels(),
            Unit::SwappedPixels => {
                let [width, height] = size()?;
                Some(pixels()?.relative_to([width / height, height / width]))
            }
            Unit::SwappedShares => {
                let [width, height] = size()?;
                Some(pixels()?.relative_to([height, width]))
            }
            Unit::Stretched(_) => Some(truth.relative_to(space.extent().or_else(&size)?)),
            Unit::Scaled(_) | Unit::Letterboxed(_) => {
                let [width, height] = size()?;
                let (longer, Rect { left, top, right, bottom }) = (width.max(height), pixels()?);
                let share = if matches!(self.unit, Unit::Letterboxed(_)) { 0.5 } else { 0.0 };
                let [x, y] = [width, height].map(|side| share * (longer - side));
                let moved =
                    Rect { left: left + x, top: top + y, right: right + x, bottom: bottom + y };
                Some(moved.relative_to([longer; 2]))
            }
        }
    }

    /// "two corners in pixels, after the score"
    pub(super) fn in_words(self) -> String {
        let score = if self.is_score_first { ", after the score" } else { "" };
        let truth = if self.has_true_corners { ", while a true `bbox` is two corners" } else { "" };
        format!("{} in {}{score}{truth}", self.order.in_words(), self.unit.in_words())
    }
}
