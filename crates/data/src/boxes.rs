//! Boxes around objects, and the units that they come in.

use serde::Deserialize;
use stats::detection::iou;

/// Beyond it, an area would overflow.
const FARTHEST: f64 = 1e15;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BoundingBox {
    pub class: usize,
    pub rect: Rect,
    /// It surrounds many objects, so its size and place say nothing about any one.
    pub crowd: bool,
    /// Pascal VOC's flag for an object that a detector need not find.
    pub difficult: bool,
    /// In square pixels, as COCO states it: that of the mask.
    pub area: Option<f32>,
}

/// What annotators established about an image's classes, by name. Nothing is known of a class that is
/// not named here and has no box.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Verified {
    pub present: Vec<String>,
    pub absent: Vec<String>,
    /// Only some of their objects have a box.
    pub not_exhaustive: Vec<String>,
}

/// Kept as written, even where that is backwards or outside the image.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rect {
    pub left: f32,
    pub top: f32,
    pub right: f32,
    pub bottom: f32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum CoordinateSpace {
    /// Pixels of the image, whatever its size turns out to be.
    #[default]
    Pixels,
    /// Pixels of an image whose width and height the annotation states.
    Declared(f32, f32),
    /// Shares of the width and height.
    Relative,
}

/// What the four numbers of a box are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum BoxFormat {
    #[default]
    Xywh,
    Xyxy,
    Cxcywh,
    Yxyx,
}

/// The direction in which run lengths count an image's pixels.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RunOrder {
    Columns,
    Rows,
}

impl BoxFormat {
    pub const ALL: [Self; 4] = [Self::Xywh, Self::Xyxy, Self::Cxcywh, Self::Yxyx];

    pub fn name(self) -> &'static str {
        match self {
            Self::Xywh => "xywh",
            Self::Xyxy => "xyxy",
            Self::Cxcywh => "cxcywh",
            Self::Yxyx => "yxyx",
        }
    }

    pub(crate) fn in_words(self) -> &'static str {
        match self {
            Self::Xywh => "x, y, width and height",
            Self::Xyxy => "two corners",
            Self::Cxcywh => "its centre, width and height",
            Self::Yxyx => "two corners with y before x",
        }
    }

    pub(crate) fn rect(self, numbers: [f64; 4]) -> Rect {
        match self {
            Self::Xywh => Rect::from_corner_and_size(numbers),
            Self::Xyxy => Rect::from_corners(numbers),
            Self::Cxcywh => Rect::from_centre_and_size(numbers),
            Self::Yxyx => Rect::from_corners([1, 0, 3, 2].map(|place| numbers[place])),
        }
    }
}

impl RunOrder {
    pub const ALL: [Self; 2] = [Self::Columns, Self::Rows];

    pub fn name(self) -> &'static str {
        match self {
            Self::Columns => "columns",
            Self::Rows => "rows",
        }
    }
}

impl BoundingBox {
    pub fn new(class: usize, rect: Rect) -> Self {
        Self { class, rect, crowd: false, difficult: false, area: None }
    }
}

impl CoordinateSpace {
    /// A size of zero, as some tools write, is no size.
    pub(crate) fn declared(width: Option<f64>, height: Option<f64>) -> Self {
        match (width, height) {
            (Some(width), Some(height))
                if [width, height].iter().all(|side| (1.0..FARTHEST).contains(side)) =>
            {
                Self::Declared(width as f32, height as f32)
            }
            _ => Self::Pixels,
        }
    }

    /// The whole image's extent in this frame's units, where the annotation alone tells it.
    pub fn extent(self) -> Option<[f32; 2]> {
        match self {
            Self::Pixels => None,
            Self::Declared(width, height) => Some([width, height]),
            Self::Relative => Some([1.0, 1.0]),
        }
    }
}

impl Rect {
    pub(crate) fn from_corners(edges: [f64; 4]) -> Self {
        let [left, top, right, bottom] = edges.map(|edge| edge.clamp(-FARTHEST, FARTHEST) as f32);
        Self { left, top, right, bottom }
    }

    pub(crate) fn from_corner_and_size([left, top, width, height]: [f64; 4]) -> Self {
        Self::from_corners([left, top, left + width, top + height])
    }

    pub(crate) fn from_centre_and_size([x, y, width, height]: [f64; 4]) -> Self {
        Self::from_corner_and_size([x - width / 2.0, y - height / 2.0, width, height])
    }

    /// The extent of points given as x, y, x, y and so on.
    pub(crate) fn around(coordinates: &[f64]) -> Option<Self> {
        let points = coordinates.as_chunks::<2>().0.iter().map(|&[x, y]| [x, y, x, y]);
        points
            .reduce(|a, b| [a[0].min(b[0]), a[1].min(b[1]), a[2].max(b[2]), a[3].max(b[3])])
            .map(Self::from_corners)
    }

    /// Returns its four corners as x, y, x, y and so on, clockwise from the top left.
    pub(crate) fn polygon(self) -> [f64; 8] {
        let [left, top, right, bottom] = self.edges().map(f64::from);
        [left, top, right, top, right, bottom, left, bottom]
    }

    pub fn width(self) -> f32 {
        self.right - self.left
    }

    pub fn height(self) -> f32 {
        self.bottom - self.top
    }

    /// Zero for a box that is flat or backwards.
    pub fn area(self) -> f32 {
        self.width().max(0.0) * self.height().max(0.0)
    }

    pub fn centre(self) -> [f32; 2] {
        [(self.left + self.right) / 2.0, (self.top + self.bottom) / 2.0]
    }

    /// Returns the left, top, right and bottom edges.
    pub fn edges(self) -> [f32; 4] {
        [self.left, self.top, self.right, self.bottom]
    }

    /// As shares of an image of this extent.
    pub fn relative_to(self, [width, height]: [f32; 2]) -> Self {
        Self {
            left: self.left / width,
            top: self.top / height,
            right: self.right / width,
            bottom: self.bottom / height,
        }
    }

    /// What it was meant to be, if its width and height were read from a far corner's x and y.
    pub fn with_size_as_corner(self) -> Self {
        Self { right: self.width(), bottom: self.height(), ..self }
    }

    /// Intersection over union.
    pub fn iou(self, other: Self) -> f32 {
        iou(self.edges().map(f64::from), other.edges().map(f64::from)) as f32
    }
}
