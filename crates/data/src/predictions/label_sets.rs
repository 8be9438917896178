//! The single labels within a classifier's classes, where cells list several.

use super::NO_CLASS;
use crate::Levels;
use crate::cells::NO_LABEL;

impl Levels {
    /// Returns the labels of each class, if any class is a set of several.
    fn sets(&self) -> Option<Vec<Vec<String>>> {
        let lists = self.lists.as_ref().filter(|lists| !lists.are_sequences)?;
        let labels = |name: &String| match &**name {
            NO_LABEL | NO_CLASS => Vec::new(),
            name => lists.split(name),
        };
        Some(Vec::from_iter(self.names.iter().map(labels)))
            .filter(|sets| sets.iter().any(|set| set.len() > 1))
    }

    /// Makes a class of each label that only occurs together with others.
    pub fn add_single_labels(&mut self) {
        for label in self.sets().into_iter().flatten().flatten() {
            self.class(&label);
        }
    }

    /// Returns for each class the classes that are its labels, if any class is a set of several.
    pub fn members(&self) -> Option<Vec<Vec<u32>>> {
        let codes = |set: Vec<String>| {
            let codes = std::collections::BTreeSet::from_iter(
                set.iter().filter_map(|label| self.find(label)),
            );
            Vec::from_iter(codes)
        };
        Some(self.sets()?.into_iter().map(codes).collect())
    }
}
