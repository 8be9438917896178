//! From the numbers that a detector gives to its classes.

use std::collections::BTreeMap;

use readings::Numbering;

/// The place among the model's classes of each number that stands for one.
#[derive(Clone, PartialEq)]
pub(crate) struct Renumbering(BTreeMap<u64, usize>);

impl Renumbering {
    /// `ids` has the dataset's id for each class of the model.
    pub(crate) fn new(numbering: Numbering, ids: &[Option<u64>]) -> Self {
        let numbered = ids.iter().enumerate().filter_map(|(place, &id)| match numbering {
            Numbering::Ids => Some((id?, place)),
            Numbering::FromZero => Some((place as u64, place)),
            Numbering::FromOne => Some((place as u64 + 1, place)),
        });
        Self(numbered.collect())
    }

    /// Returns `None` for a spare number, such as that of the background.
    pub(crate) fn class(&self, number: usize) -> Option<usize> {
        self.0.get(&(number as u64)).copied()
    }

    /// Returns how many classes have a number.
    pub(crate) fn classes(&self) -> usize {
        self.0.len()
    }

    /// Returns how many numbers there are from 0 to that of the last class.
    pub(crate) fn numbers(&self) -> usize {
        self.0.keys().next_back().map_or(0, |&last| last.saturating_add(1) as usize)
    }
}
