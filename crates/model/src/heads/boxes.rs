//! The ways to write a box as four numbers.

use serde::Deserialize;

/// Shares may lie a little outside the input, but no box in pixels stays below this.
const LARGEST_SHARE: f32 = 2.0;

/// The names are torchvision's. Those that end in `n` are shares of the input, the others pixels.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum BoxFormat {
    Xyxy,
    Xywh,
    Cxcywh,
    Yxyx,
    Xyxyn,
    Xywhn,
    Cxcywhn,
    Yxyxn,
}

impl BoxFormat {
    pub const NAMED: [(&str, Self); 8] = [
        ("xyxy", Self::Xyxy),
        ("xywh", Self::Xywh),
        ("cxcywh", Self::Cxcywh),
        ("yxyx", Self::Yxyx),
        ("xyxyn", Self::Xyxyn),
        ("xywhn", Self::Xywhn),
        ("cxcywhn", Self::Cxcywhn),
        ("yxyxn", Self::Yxyxn),
    ];

    pub(super) fn in_pixels(self) -> Self {
        match self {
            Self::Xyxy | Self::Xyxyn => Self::Xyxy,
            Self::Xywh | Self::Xywhn => Self::Xywh,
            Self::Cxcywh | Self::Cxcywhn => Self::Cxcywh,
            Self::Yxyx | Self::Yxyxn => Self::Yxyx,
        }
    }

    fn is_relative(self) -> bool {
        self != self.in_pixels()
    }

    fn corners(self, [a, b, c, d]: [f32; 4]) -> [f32; 4] {
        match self {
            Self::Xyxy | Self::Xyxyn => [a, b, c, d],
            Self::Xywh | Self::Xywhn => [a, b, a + c, b + d],
            Self::Cxcywh | Self::Cxcywhn => [a - c / 2.0, b - d / 2.0, a + c / 2.0, b + d / 2.0],
            Self::Yxyx | Self::Yxyxn => [b, a, d, c],
        }
    }

    /// Returns the left, top, right and bottom edges, as shares of an input of this size.
    pub(super) fn edges(self, numbers: [f32; 4], size: [usize; 2]) -> [f32; 4] {
        let corners = self.corners(numbers);
        let unit = |axis: usize| if self.is_relative() { 1.0 } else { size[axis] as f32 };
        std::array::from_fn(|edge| corners[edge] / unit(edge % 2))
    }

    /// Whether these can be boxes in this format. A model may turn a rare box inside out.
    pub(super) fn admits(self, boxes: &[[f32; 4]]) -> bool {
        let are_shares = boxes.as_flattened().iter().all(|number| number.abs() <= LARGEST_SHARE);
        let corners = boxes.iter().map(|&numbers| self.corners(numbers));
        let inverted = corners.filter(|[left, top, right, bottom]| right < left || bottom < top);
        boxes.is_empty() || are_shares == self.is_relative() && 20 * inverted.count() <= boxes.len()
    }

    pub(super) fn in_words(self) -> String {
        let numbers = match self {
            Self::Xyxy | Self::Xyxyn => "left, top, right and bottom",
            Self::Xywh | Self::Xywhn => "left, top, width and height",
            Self::Cxcywh | Self::Cxcywhn => "a centre, a width and a height",
            Self::Yxyx | Self::Yxyxn => "top, left, bottom and right",
        };
        let unit = if self.is_relative() { "as shares of the input" } else { "in pixels" };
        format!("its boxes are {numbers}, {unit}")
    }
}
