//! What the outputs of a detector or a segmenter mean.

mod classes;
mod objects;

pub use classes::ClassScores;
pub use objects::{Found, Objects};

/// An output for one image, without the batch's axis.
#[derive(Clone, Debug)]
pub struct Array {
    pub shape: Vec<usize>,
    pub values: Vec<f32>,
}

#[derive(Default)]
pub struct Outputs {
    pub arrays: Vec<Array>,
    /// A middle layer's mean activations, where the graph can be read.
    pub features: Vec<f32>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Head {
    /// A candidate for each anchor, to be suppressed. YOLOv5 lists them in rows with an
    /// objectness, and later versions in columns without.
    Anchors { classes: usize, has_objectness: bool },
    /// Corners, a score and a class in each row, as after non-maximum suppression.
    Rows,
    /// DETR's logits and boxes. A softmax has one more logit, for no object.
    Queries { classes: usize, has_softmax: bool },
    /// A score for each class and pixel.
    Scores { classes: usize, channels_last: bool },
    /// A class for each pixel.
    Indices,
}

pub enum Decoded {
    Objects(Objects),
    Classes(ClassScores),
}

impl Array {
    fn rows(&self) -> impl Iterator<Item = &[f32]> {
        self.values.chunks(self.shape.last().copied().unwrap_or(1).max(1))
    }
}

/// The first array of two axes, and the prototypes of a segmentation head if they go with it.
fn candidates_and_prototypes(arrays: &[Array]) -> Option<(&Array, Option<&Array>)> {
    let of_rank = |rank: usize| arrays.iter().find(|own| own.shape.len() == rank);
    Some((of_rank(2)?, of_rank(3).filter(|_| arrays.len() == 2)))
}

/// DETR's logits, and then its boxes.
fn queries(arrays: &[Array]) -> Option<[&Array; 2]> {
    let is_boxes = |own: &&Array| {
        matches!(own.shape[..], [_, 4])
            && own.values.iter().all(|share| (0.0..=1.0).contains(share))
    };
    let boxes = arrays.iter().rfind(is_boxes)?;
    let fits = |own: &&Array| own.shape.len() == 2 && own.shape[0] == boxes.shape[0];
    Some([arrays.iter().filter(fits).find(|own| !std::ptr::eq(*own, boxes))?, boxes])
}

impl Head {
    /// From the outputs for one image of this size. `named` counts the model's class names.
    pub fn recognise(
        arrays: &[Array],
        [width, height]: [usize; 2],
        named: Option<usize>,
    ) -> Option<Self> {
        if let Some([logits, _]) = queries(arrays) {
            let has_softmax = named != Some(logits.shape[1]);
            let classes = logits.shape[1].checked_sub(usize::from(has_softmax))?;
            return Some(Self::Queries { classes, has_softmax });
        }
        let Some((candidates, prototypes)) = candidates_and_prototypes(arrays) else {
            return match arrays.first()?.shape[..] {
                [_, height, width] if height.min(width) < 2 => None,
                [1, _, _]
                    if arrays[0].values.iter().all(|own| own.fract() == 0.0 && *own >= 0.0) =>
                {
                    Some(Self::Indices)
                }
                [a, b, classes] if [b, a] == [width, height] && classes != width => {
                    Some(Self::Scores { classes, channels_last: true })
                }
                [classes, _, _] => Some(Self::Scores { classes, channels_last: false }),
                _ => None,
            };
        };
        let [rows, columns] = [candidates.shape[0], candidates.shape[1]];
        let is_index = |value: &f32| value.fract() == 0.0 && *value >= 0.0;
        if [columns, rows] == [width, height] && candidates.values.iter().all(is_index) {
            return Some(Self::Indices);
        }
        let coefficients = prototypes.map_or(0, |own| own.shape[0]);
        let is_score = |value: &f32| (0.0..=1.0).contains(value);
        if columns == 6 + coefficients
            && candidates.rows().all(|row| is_index(&row[5]) && row[4] <= 1.0)
        {
            return Some(Self::Rows);
        }
        // Key points may follow the scores.
        let classes = |length: usize, before: usize| {
            let rest = length.checked_sub(before + coefficients).filter(|&rest| rest > 0)?;
            Some(named.filter(|&named| named <= rest).unwrap_or(rest))
        };
        let in_columns = classes(rows, 4).filter(|&classes| {
            candidates.values[4 * columns..][..classes * columns].iter().all(is_score)
        });
        let in_rows = classes(columns, 5).filter(|&classes| {
            candidates.rows().all(|row| row[4..5 + classes].iter().all(is_score))
        });
        let head = |has_objectness| move |classes| Self::Anchors { classes, has_objectness };
        in_columns.map(head(false)).or(in_rows.map(head(true)))
    }

    /// Where its shape tells them.
    pub fn classes(self) -> Option<usize> {
        match self {
            Self::Anchors { classes, .. } | Self::Queries { classes, .. } => Some(classes),
            Self::Scores { classes, .. } => Some(classes.max(2)),
            Self::Rows | Self::Indices => None,
        }
    }

    pub fn is_semantic(self) -> bool {
        matches!(self, Self::Scores { .. } | Self::Indices)
    }

    pub fn in_words(self) -> &'static str {
        match self {
            Self::Anchors { has_objectness: true, .. } => "a detector, with outputs as in YOLOv5",
            Self::Anchors { .. } => "a detector, with outputs as in YOLOv8",
            Self::Rows => "a detector, with corners, a score and a class in each row",
            Self::Queries { .. } => "a detector, with outputs as in DETR",
            Self::Scores { .. } | Self::Indices => "a semantic segmenter",
        }
    }

    /// `None` for outputs that are not of this head. `size` is the input's.
    pub fn decode(self, arrays: Vec<Array>, size: [usize; 2]) -> Option<Decoded> {
        Some(match self {
            Self::Scores { channels_last, .. } => {
                Decoded::Classes(ClassScores::new(arrays.into_iter().next()?, channels_last)?)
            }
            Self::Indices => Decoded::Classes(ClassScores::of_indices(arrays.into_iter().next()?)?),
            Self::Queries { has_softmax, .. } => {
                Decoded::Objects(Objects::of_queries(queries(&arrays)?, has_softmax))
            }
            Self::Anchors { classes, has_objectness } => {
                let (candidates, prototypes) = candidates_and_prototypes(&arrays)?;
                Decoded::Objects(Objects::of_anchors(
                    candidates,
                    prototypes,
                    classes,
                    has_objectness,
                    size,
                )?)
            }
            Self::Rows => {
                let (rows, prototypes) = candidates_and_prototypes(&arrays)?;
                Decoded::Objects(Objects::of_rows(rows, prototypes, size)?)
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn array(rows: &[&[f32]]) -> Array {
        Array { shape: vec![rows.len(), rows[0].len()], values: rows.concat() }
    }

    fn detected(arrays: Vec<Array>) -> Vec<(usize, f32, [f32; 4])> {
        let head = Head::recognise(&arrays, [100; 2], None).unwrap();
        let Some(Decoded::Objects(objects)) = head.decode(arrays, [100; 2]) else { panic!() };
        objects.found.iter().map(|own| (own.class, own.score, own.edges)).collect()
    }

    #[test]
    fn every_head_gives_the_same_box() {
        let expected = [(1, 0.5, [0.25, 0.25, 0.75, 0.75])];
        // The second anchor overlaps the first, and is suppressed.
        let v5 = array(&[
            &[50.0, 50.0, 50.0, 50.0, 1.0, 0.0, 0.5],
            &[51.0, 50.0, 50.0, 50.0, 0.5, 0.0, 0.5],
        ]);
        let v8 =
            array(&[&[50.0, 51.0], &[50.0; 2], &[50.0; 2], &[50.0; 2], &[0.0; 2], &[0.5, 0.25]]);
        let rows = array(&[&[25.0, 25.0, 75.0, 75.0, 0.5, 1.0], &[0.0; 6]]);
        for arrays in [vec![v5], vec![v8], vec![rows]] {
            assert_eq!(detected(arrays), expected);
        }
        assert_eq!(detected(vec![array(&[&[-200.0, 0.0, 0.0]]), array(&[&[0.5; 4]])]), expected);
    }

    #[test]
    fn tokens_are_no_head() {
        let tokens = Array {
            shape: vec![17, 32],
            values: (0..544).map(|own| (own as f32).sin() * 3.0).collect(),
        };
        assert_eq!(Head::recognise(&[tokens], [64; 2], None), None);
    }
}
