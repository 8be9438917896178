//! The ways in which tools number a list of classes.

use std::collections::HashMap;

use crate::{Meanings, Numbering};

/// The ids up to 90 that COCO's 80 classes leave out.
const COCO_GAPS: [u64; 10] = [12, 26, 29, 30, 45, 66, 68, 69, 71, 83];

/// An entry of the truth's list of classes.
#[derive(Clone)]
pub struct TrueClass {
    /// The caller's index of it. Synonyms that are joined have the same one.
    pub class: usize,
    pub name: String,
    pub id: Option<u64>,
    /// Whether any image or object has it.
    pub is_used: bool,
}

/// A distinct class of the predictions, as their file writes it.
pub struct PredictedValue {
    pub text: String,
    pub number: Option<u64>,
    /// The true class that it names, or whose id it is.
    pub as_written: Option<usize>,
}

/// One way to read the predicted numbers.
pub(crate) struct Scheme {
    pub(crate) kind: Kind,
    pub(crate) meanings: Meanings,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    /// `--numbering` can state it.
    Plain(Numbering),
    /// It gives the classes other numbers. The text completes "the predictions".
    Converted(&'static str),
    /// It gives the classes the same numbers in another order.
    Reordered(&'static str),
}

/// The truth's classes in their order, each with the number that the truth itself gives it.
pub(crate) struct ClassList<'a> {
    classes: Vec<&'a TrueClass>,
    by_id: HashMap<u64, usize>,
    /// Whether the source states ids. Otherwise a name that is a number serves as one.
    pub(crate) has_ids: bool,
    pub(crate) are_numbers: bool,
}

impl<'a> ClassList<'a> {
    pub(crate) fn new(truth: &'a [TrueClass]) -> Self {
        let has_ids = truth.iter().any(|class| class.id.is_some());
        let are_numbers = truth.iter().all(|class| class.name.parse::<i64>().is_ok());
        let mut classes = Vec::from_iter(truth);
        if are_numbers && !has_ids {
            classes.sort_by_key(|class| class.name.parse::<i64>().ok());
        }
        let id = |class: &TrueClass| if has_ids { class.id } else { class.name.parse().ok() };
        let by_id = truth.iter().filter_map(|class| Some((id(class)?, class.class))).collect();
        Self { classes, by_id, has_ids, are_numbers }
    }

    pub(crate) fn numbered(&self, numbering: Numbering, values: &[PredictedValue]) -> Meanings {
        match numbering {
            Numbering::Ids if !self.has_ids => {
                values.iter().map(|value| value.as_written).collect()
            }
            Numbering::Ids => read(values, |id| self.by_id.get(&id).copied()),
            _ => counted(&self.classes, numbering, values),
        }
    }

    /// Returns the usual schemes, the plainest first.
    pub(crate) fn schemes(&self, values: &[PredictedValue]) -> Vec<Scheme> {
        use Kind::{Converted, Plain, Reordered};
        use Numbering::{FromOne, FromZero};
        let by_id = |id: &dyn Fn(u64) -> Option<u64>| {
            read(values, |number| self.by_id.get(&id(number)?).copied())
        };
        let mut used = self.classes.clone();
        used.retain(|class| class.is_used);
        let [mut by_name, mut by_id_as_text] = [self.classes.clone(), self.classes.clone()];
        by_name.sort_by_key(|class| &class.name);
        by_id_as_text.sort_by_key(|class| class.id.map(|id| id.to_string()));
        let numeric_names = self.classes.iter().map(|class| (class.name.parse().ok(), class.class));
        let numeric_names: HashMap<Option<u64>, usize> = numeric_names.collect();
        let coco_ids = Vec::from_iter((1..=90).filter(|id| !COCO_GAPS.contains(id)));
        let sorted = match self.are_numbers {
            true => "count the classes from 0 as they sort as text",
            false => "count the classes from 0 in alphabetical order",
        };
        let plain = Numbering::ALL.map(|plain| (Plain(plain), self.numbered(plain, values)));
        let others = [
            (
                Converted("are the classes' names"),
                read(values, |number| numeric_names.get(&Some(number)).copied()),
            ),
            (Converted("are one more than the truth's ids"), by_id(&|id| id.checked_sub(1))),
            (Converted("are one less than the truth's ids"), by_id(&|id| id.checked_add(1))),
            (
                Converted("use COCO's ids 1 to 90 for its classes 0 to 79"),
                by_id(&|id| Some(coco_ids.binary_search(&id).ok()? as u64)),
            ),
            (
                Converted("use 0 to 79 for COCO's ids 1 to 90"),
                by_id(&|place| coco_ids.get(usize::try_from(place).ok()?).copied()),
            ),
            (Converted("count the classes that occur from 0"), counted(&used, FromZero, values)),
            (Converted("count the classes that occur from 1"), counted(&used, FromOne, values)),
            (Reordered(sorted), counted(&by_name, FromZero, values)),
            (
                Reordered("count the classes from 1 in alphabetical order"),
                counted(&by_name, FromOne, values),
            ),
            (
                Reordered("count the ids from 0 as they sort as text"),
                counted(&by_id_as_text, FromZero, values),
            ),
        ];
        plain.into_iter().chain(others).map(|(kind, meanings)| Scheme { kind, meanings }).collect()
    }
}

/// A value that is no number keeps the class that it names.
fn read(values: &[PredictedValue], class_of: impl Fn(u64) -> Option<usize>) -> Meanings {
    values.iter().map(|value| value.number.map_or(value.as_written, &class_of)).collect()
}

fn counted(classes: &[&TrueClass], numbering: Numbering, values: &[PredictedValue]) -> Meanings {
    read(values, |number| Some(classes.get(numbering.place(number)?)?.class))
}
