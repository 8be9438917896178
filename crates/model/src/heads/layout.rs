//! The forms that a model's outputs take, and the names that exporters give them.

use serde::Deserialize;

use super::{Array, BoxFormat, Declared};

/// Outputs with these in their names serve the training, or show a stage before the last.
const AUXILIARY: [&str; 6] =
    ["aux", "enc_", "encoder", "hidden_state", "intermediate", "reference"];

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Layout {
    /// A row for each anchor: a box, an objectness and a score for each class.
    Yolov5,
    /// A column for each anchor: a box and a score for each class.
    Yolov8,
    /// A row for each detection: a box, a score and a class.
    Rows,
    /// A row for each query: a box and a score for each class. Older RT-DETRs of Ultralytics have it.
    QueryRows,
    /// DETR's boxes and logits.
    Queries,
    /// Torchvision's boxes, scores and labels.
    Lists,
    /// A plane of scores for each class.
    Planes,
    /// The same with the channels last.
    Pixels,
    /// A class for each pixel.
    Indices,
}

/// What an output is to a layout.
#[derive(Clone, Copy)]
pub(super) enum Role {
    Table,
    Prototypes,
    Boxes,
    Logits,
    Scores,
    Labels,
    Masks,
    Map,
}

impl Role {
    /// Whether exporters use this output's name for the role.
    pub(super) fn is_named(self, array: &Array) -> bool {
        let names: &[&str] = match self {
            Self::Table => &["output0", "output", "detections", "predictions"],
            Self::Prototypes => &["output1", "proto", "protos"],
            Self::Boxes => &["pred_boxes", "dets", "boxes", "bboxes", "detection_boxes"],
            Self::Logits => &["logits", "pred_logits", "labels"],
            Self::Scores => &["scores", "detection_scores"],
            Self::Labels => &["labels", "classes", "detection_classes"],
            Self::Masks => &["masks"],
            Self::Map => &["logits", "out", "output", "output0", "mask", "masks"],
        };
        names.iter().any(|name| array.name.eq_ignore_ascii_case(name))
    }

    pub(super) fn admits(self, array: &Array) -> bool {
        match (self, &array.shape[..]) {
            (Self::Table | Self::Logits, [_, _]) | (Self::Scores, [_]) => !array.is_integer,
            (Self::Prototypes, [_, height, width]) | (Self::Masks, [_, 1, height, width]) => {
                *height.min(width) > 0
            }
            (Self::Boxes, [_, 4]) | (Self::Labels, [_]) => true,
            (Self::Map, [_, _] | [_, _, _]) => true,
            _ => false,
        }
    }
}

impl Array {
    pub(crate) fn is_auxiliary(&self) -> bool {
        AUXILIARY.iter().any(|part| self.name.to_lowercase().contains(part))
    }
}

fn is_share(value: &f32) -> bool {
    (0.0..=1.0).contains(value)
}

fn is_whole(value: &f32) -> bool {
    value.fract() == 0.0
}

/// Returns the number of mask coefficients that a table has for each detection.
pub(super) fn coefficients(arrays: &[&Array]) -> usize {
    arrays.get(1).map_or(0, |prototypes| prototypes.shape[0])
}

impl Layout {
    pub const NAMED: [(&str, Self); 9] = [
        ("yolov5", Self::Yolov5),
        ("yolov8", Self::Yolov8),
        ("rows", Self::Rows),
        ("query-rows", Self::QueryRows),
        ("queries", Self::Queries),
        ("lists", Self::Lists),
        ("planes", Self::Planes),
        ("pixels", Self::Pixels),
        ("indices", Self::Indices),
    ];

    pub fn is_semantic(self) -> bool {
        matches!(self, Self::Planes | Self::Pixels | Self::Indices)
    }

    pub fn in_words(self) -> &'static str {
        match self {
            Self::Yolov5 => "a detector, with outputs as in YOLOv5",
            Self::Yolov8 => "a detector, with outputs as in YOLOv8",
            Self::Rows => "a detector, with a box, a score and a class in each row",
            Self::QueryRows => "a detector, with a box and the classes' scores in each row",
            Self::Queries => "a detector, with outputs as in DETR",
            Self::Lists => "a detector, with lists of boxes, scores and labels",
            Self::Planes => "a semantic segmenter",
            Self::Pixels => "a semantic segmenter, with its channels last",
            Self::Indices => "a semantic segmenter, with a class for each pixel",
        }
    }

    pub(super) fn roles(self) -> &'static [Role] {
        match self {
            Self::Yolov5 | Self::Yolov8 | Self::Rows | Self::QueryRows => &[Role::Table],
            Self::Queries => &[Role::Boxes, Role::Logits],
            Self::Lists => &[Role::Boxes, Role::Scores, Role::Labels],
            Self::Planes | Self::Pixels | Self::Indices => &[Role::Map],
        }
    }

    /// Returns the role of one more output, which gives the detections their masks.
    pub(super) fn mask_role(self) -> Option<Role> {
        match self {
            Self::Yolov5 | Self::Yolov8 | Self::Rows => Some(Role::Prototypes),
            Self::Lists => Some(Role::Masks),
            _ => None,
        }
    }

    pub(super) fn usual_box_format(self) -> BoxFormat {
        match self {
            Self::Yolov5 | Self::Yolov8 => BoxFormat::YOLO,
            Self::Queries | Self::QueryRows => BoxFormat::DETR,
            _ => BoxFormat::CORNERS,
        }
    }

    /// Returns how many numbers each detection of a table has beyond its box, its fixed fields and
    /// its mask coefficients. Those are the classes' scores and the key points.
    pub(super) fn spare_values(self, arrays: &[&Array]) -> Option<usize> {
        let [rows, columns] = arrays[0].shape[..] else { return None };
        let (length, fixed) = match self {
            Self::Yolov5 => (columns, 5),
            Self::Yolov8 => (rows, 4),
            Self::Rows => (columns, 6),
            Self::QueryRows => (columns, 4),
            _ => return None,
        };
        length.checked_sub(fixed + coefficients(arrays))
    }

    /// Returns the number of scores for each box or pixel, if it has one for each class.
    pub(super) fn width(self, arrays: &[&Array], declared: &Declared) -> Option<usize> {
        match self {
            Self::Yolov5 | Self::Yolov8 | Self::QueryRows => {
                let spare = self.spare_values(arrays)?;
                let unnamed = spare.saturating_sub(declared.keypoint_values);
                Some(declared.classes.filter(|&named| named <= spare).unwrap_or(unnamed))
            }
            Self::Queries => arrays[1].shape.last().copied(),
            Self::Planes => arrays[0].shape.first().copied(),
            Self::Pixels => arrays[0].shape.last().copied(),
            Self::Rows | Self::Lists | Self::Indices => None,
        }
    }

    /// Whether outputs of these shapes, in the order of the roles, can be decoded.
    pub(super) fn has_shapes(self, arrays: &[&Array], width: Option<usize>) -> bool {
        let roles = self.roles().iter().copied().chain(self.mask_role());
        if !roles.zip(arrays).all(|(role, array)| role.admits(array)) || width == Some(0) {
            return false;
        }
        let is_map = |height: usize, width: usize| height.min(width) > 1;
        match (self, &arrays[0].shape[..]) {
            (Self::Queries | Self::Lists, shape) => {
                arrays.iter().all(|array| array.shape[0] == shape[0])
            }
            (Self::Planes, &[_, rows, columns]) | (Self::Pixels, &[rows, columns, _]) => {
                is_map(rows, columns)
            }
            (Self::Indices, &[rows, columns] | &[1, rows, columns] | &[rows, columns, 1]) => {
                is_map(rows, columns)
            }
            _ => self.spare_values(arrays).is_some_and(|spare| spare >= width.unwrap_or(0)),
        }
    }

    /// Whether outputs that have its shapes also have the values that it expects.
    pub(super) fn has_values(self, arrays: &[&Array], width: Option<usize>) -> bool {
        let (first, width) = (arrays[0], width.unwrap_or(0));
        let rows_have_scores =
            |count: usize| first.rows().all(|row| row[4..][..count].iter().all(is_share));
        match self {
            Self::Yolov5 => rows_have_scores(1 + width),
            Self::Yolov8 => first.rows().skip(4).take(width).flatten().all(is_share),
            Self::Rows => first.rows().all(|row| row[4] <= 1.0 && is_whole(&row[5])),
            Self::QueryRows => rows_have_scores(width),
            // Scores that are no logits come from anchors, whose boxes are yet to be suppressed.
            Self::Queries => {
                let are_relative = first.values.iter().all(is_share);
                Role::Logits.is_named(arrays[1])
                    || are_relative && !arrays[1].values.iter().all(is_share)
            }
            Self::Lists => {
                arrays[1].values.iter().all(|&score| score <= 1.0)
                    && arrays[2].values.iter().all(is_whole)
            }
            Self::Planes | Self::Pixels => !first.is_integer,
            Self::Indices => first.values.iter().all(|value| is_whole(value) && *value >= 0.0),
        }
    }
}
