//! The ways to write a box as four numbers.

use serde::Deserialize;

use super::name_of;

/// Shares may lie a little outside the input, but no box in pixels stays below this.
const LARGEST_SHARE: f32 = 2.0;

/// One word of `--box-format`: an order of the four numbers, or their unit.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum BoxWord {
    Xyxy,
    Xywh,
    Cxcywh,
    Yxyx,
    Pixels,
    Shares,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BoxFormat {
    pub(super) order: BoxWord,
    pub(super) unit: BoxWord,
}

impl BoxWord {
    pub const NAMED: [(&str, Self); 6] = [
        ("xyxy", Self::Xyxy),
        ("xywh", Self::Xywh),
        ("cxcywh", Self::Cxcywh),
        ("yxyx", Self::Yxyx),
        ("pixels", Self::Pixels),
        ("shares", Self::Shares),
    ];
}

impl BoxFormat {
    pub const CORNERS: Self = Self { order: BoxWord::Xyxy, unit: BoxWord::Pixels };
    pub const YOLO: Self = Self { order: BoxWord::Cxcywh, unit: BoxWord::Pixels };
    pub const DETR: Self = Self { order: BoxWord::Cxcywh, unit: BoxWord::Shares };

    pub(super) fn all() -> impl Iterator<Item = Self> {
        let orders = [BoxWord::Xyxy, BoxWord::Xywh, BoxWord::Cxcywh, BoxWord::Yxyx].into_iter();
        orders.flat_map(|order| [BoxWord::Pixels, BoxWord::Shares].map(|unit| Self { order, unit }))
    }

    fn corners(self, [a, b, c, d]: [f32; 4]) -> [f32; 4] {
        match self.order {
            BoxWord::Xywh => [a, b, a + c, b + d],
            BoxWord::Cxcywh => [a - c / 2.0, b - d / 2.0, a + c / 2.0, b + d / 2.0],
            BoxWord::Yxyx => [b, a, d, c],
            _ => [a, b, c, d],
        }
    }

    /// Returns the left, top, right and bottom edges, as shares of an input of this size.
    pub(super) fn edges(self, numbers: [f32; 4], size: [usize; 2]) -> [f32; 4] {
        let corners = self.corners(numbers);
        let size = if self.unit == BoxWord::Shares { [1; 2] } else { size };
        std::array::from_fn(|edge| corners[edge] / size[edge % 2] as f32)
    }

    pub(super) fn has_unit_of(self, boxes: &[[f32; 4]]) -> bool {
        let are_shares = boxes.as_flattened().iter().all(|number| number.abs() <= LARGEST_SHARE);
        boxes.is_empty() || are_shares == (self.unit == BoxWord::Shares)
    }

    /// Whether these can be boxes in this format. A model may turn a rare box inside out.
    pub(super) fn admits(self, boxes: &[[f32; 4]]) -> bool {
        let corners = boxes.iter().map(|&numbers| self.corners(numbers));
        let inverted = corners.filter(|[left, top, right, bottom]| right < left || bottom < top);
        self.has_unit_of(boxes) && 20 * inverted.count() <= boxes.len()
    }

    pub(super) fn flag(self) -> String {
        let [order, unit] = [self.order, self.unit].map(|word| name_of(word, &BoxWord::NAMED));
        format!("--box-format {order},{unit}")
    }

    pub(super) fn in_words(self) -> String {
        let numbers = match self.order {
            BoxWord::Xywh => "left, top, width and height",
            BoxWord::Cxcywh => "a centre, a width and a height",
            BoxWord::Yxyx => "top, left, bottom and right",
            _ => "left, top, right and bottom",
        };
        let unit =
            if self.unit == BoxWord::Shares { "as shares of the input" } else { "in pixels" };
        format!("its boxes are {numbers}, {unit}")
    }
}
