//! What belongs to a verdict's population, and has no evidence among the scored rows.

use crate::attribute::Attribute;

#[derive(Default)]
pub struct Gaps {
    pub unscored: Vec<Unscored>,
    /// The `--by` groups without a scored image, named like `light=night`.
    pub groups: Vec<String>,
    /// For a `--by` column whose values a plan only counted, how many have no scored image.
    pub unnamed_groups: Vec<(String, usize)>,
    /// The declared classes without a scored image, object or pixel.
    pub classes: Vec<String>,
    /// A class other than the labelled ones is no gap in a mean, unless each class must hold.
    pub is_by_class: bool,
    /// The population was made from a detector's results, and no list shows what those leave out.
    pub omits_undetected: bool,
    /// The rows that a plan has beyond those that it drew.
    pub added_rows: usize,
    pub has_lost_frame: bool,
    /// Nobody stated the largest value that the graded loss can take.
    pub is_ceiling_guessed: bool,
    /// `--train` asks for a search for leaks.
    pub is_training_named: bool,
}

/// Some images that are not scored, or whose score cannot be believed.
#[derive(Clone)]
pub struct Unscored {
    pub cause: Cause,
    pub images: usize,
    /// The weight of each, on the scale of the scored rows. It is infinite where nothing bounds it.
    pub weight: f64,
    /// The loss of each, which is the worst possible unless it is known.
    pub loss: f64,
    /// Images with one number here may all fail together.
    pub cluster: Option<u32>,
    /// For each `--by` column, their level where that is known.
    pub levels: Vec<Option<u32>>,
    /// The row, for an image that is scored as empty.
    pub row: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    /// A plan drew it, and its row is gone.
    Deleted,
    /// Its row has no label, or its image no true mask.
    Unlabelled,
    /// Its row has no predicted number.
    Unanswered,
    /// A plan drew it, and `--data` lacks it.
    Unannotated,
    /// A plan drew it, the model finds objects in it, and it has no annotation at all.
    Unconfirmed,
    /// It is labelled, but follows a round that is not complete.
    LaterRound,
    /// It is labelled, but `--data` has no such image.
    Unmatched,
    /// It is scored as right, and `--data` gives it another label than the table.
    Contradicted,
    /// `--data` has it, and the predictions have no row for it.
    WithoutPrediction,
    /// `--data` lists it, and it could not be read.
    Unreadable,
    /// It has no detection, so a plan from the detector's results could not draw it.
    Undetected,
    /// Every image of its class has leaked.
    LeakedClass,
}

impl Unscored {
    /// Describes images of which only the weight is known.
    pub(crate) fn new(cause: Cause, images: usize, weight: f64) -> Self {
        Self { cause, images, weight, loss: 1.0, cluster: None, levels: Vec::new(), row: None }
    }

    /// Describes one of the test rows, whose levels the `by` columns give.
    pub(crate) fn of_row(cause: Cause, by: &[Attribute], row: usize, weight: f64) -> Self {
        let levels = by.iter().map(|attribute| Some(attribute.codes[row])).collect();
        Self { levels, ..Self::new(cause, 1, weight) }
    }
}
