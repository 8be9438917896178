//! What `--box-format` and `--join` can say about a detector's file.

use serde::Deserialize;

use crate::{BoxFormat, Split};

/// What the user says of a detector's file.
#[derive(Default)]
pub struct Stated {
    pub split: Option<Split>,
    pub join: Option<JoinRule>,
    pub box_format: Vec<BoxWord>,
    /// The format of the true boxes.
    pub data_box_format: Option<BoxFormat>,
}

/// One thing that can be said of the boxes' numbers.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum BoxWord {
    Xywh,
    Xyxy,
    Cxcywh,
    Yxyx,
    Pixels,
    Shares,
    Percent,
    Thousandths,
    ScoreFirst,
    ScoreLast,
}

impl BoxWord {
    pub const NAMED: [(&str, Self); 10] = [
        ("xywh", Self::Xywh),
        ("xyxy", Self::Xyxy),
        ("cxcywh", Self::Cxcywh),
        ("yxyx", Self::Yxyx),
        ("pixels", Self::Pixels),
        ("shares", Self::Shares),
        ("percent", Self::Percent),
        ("thousandths", Self::Thousandths),
        ("score-first", Self::ScoreFirst),
        ("score-last", Self::ScoreLast),
    ];

    pub(super) fn name(self) -> &'static str {
        name_of(&Self::NAMED, self)
    }
}

/// How a detector's file names the dataset's images.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum JoinRule {
    Name,
    Id,
    Number,
    Digits,
    IdPlusOne,
    IdLessOne,
    NumberLessOne,
    NumberPlusOne,
    #[serde(rename = "listed-from-0")]
    ListedFromZero,
    #[serde(rename = "listed-from-1")]
    ListedFromOne,
    #[serde(rename = "sorted-from-0")]
    SortedFromZero,
    #[serde(rename = "sorted-from-1")]
    SortedFromOne,
}

impl JoinRule {
    pub const NAMED: [(&str, Self); 12] = [
        ("name", Self::Name),
        ("id", Self::Id),
        ("number", Self::Number),
        ("digits", Self::Digits),
        ("id-plus-one", Self::IdPlusOne),
        ("id-less-one", Self::IdLessOne),
        ("number-less-one", Self::NumberLessOne),
        ("number-plus-one", Self::NumberPlusOne),
        ("listed-from-0", Self::ListedFromZero),
        ("listed-from-1", Self::ListedFromOne),
        ("sorted-from-0", Self::SortedFromZero),
        ("sorted-from-1", Self::SortedFromOne),
    ];

    pub(super) fn name(self) -> &'static str {
        name_of(&Self::NAMED, self)
    }

    /// Whether no format names its images so, and only a data loader's habits suggest it.
    pub(super) fn is_guess(self) -> bool {
        !matches!(self, Self::Name | Self::Id | Self::Number)
    }

    pub(super) fn goes_by_name(self) -> bool {
        matches!(
            self,
            Self::Name | Self::Number | Self::Digits | Self::NumberLessOne | Self::NumberPlusOne
        )
    }

    /// Says what stands in the detector's file for each image.
    pub(super) fn in_words(self) -> &'static str {
        match self {
            Self::Name => "file name",
            Self::Id => "image id",
            Self::Number => "the number in the file name",
            Self::Digits => "the last digits in the file name",
            Self::IdPlusOne => "image id plus one",
            Self::IdLessOne => "image id less one",
            Self::NumberLessOne => "the number in the file name less one",
            Self::NumberPlusOne => "the number in the file name plus one",
            Self::ListedFromZero => "their place from 0 as listed",
            Self::ListedFromOne => "their place from 1 as listed",
            Self::SortedFromZero => "their place from 0 as sorted by name",
            Self::SortedFromOne => "their place from 1 as sorted by name",
        }
    }
}

fn name_of<T: PartialEq>(named: &[(&'static str, T)], wanted: T) -> &'static str {
    named.iter().find(|(_, value)| *value == wanted).expect("every value has a name").0
}
