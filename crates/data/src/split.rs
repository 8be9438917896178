//! The parts of a dataset, and the names that people give them.

use std::fmt;
use std::path::Path;

use crate::class_key;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Split {
    Train,
    Validation,
    Test,
    Other(Box<str>),
}

impl Split {
    /// Recognises `Training`, `val2017` and `TestData`, but not `bullet_train` or `test tube`.
    pub fn recognise(name: &str) -> Option<Self> {
        const FILLERS: [&str; 9] =
            ["", "set", "data", "dataset", "images", "imgs", "img", "seg", "split"];
        let name = name.to_lowercase();
        let mut words = name.split(|c: char| !c.is_alphabetic()).filter(|w| !FILLERS.contains(w));
        let word = words.next()?;
        let bare = FILLERS[1..]
            .iter()
            .rev()
            .find_map(|filler| word.strip_suffix(filler).filter(|rest| !rest.ends_with("data")));
        match (bare.unwrap_or(word), words.next()) {
            ("train" | "training" | "trainval", None) => Some(Self::Train),
            ("val" | "valid" | "validation" | "validate" | "dev" | "eval" | "evaluation", None) => {
                Some(Self::Validation)
            }
            ("test" | "testing" | "holdout", None) => Some(Self::Test),
            _ => None,
        }
    }

    /// The split that an annotation file's name, or else its folder's, speaks of.
    pub(crate) fn of_file(file: &Path) -> Option<Self> {
        let stem = file.file_stem()?.to_string_lossy();
        let by_name = Self::in_words(&stem);
        let folders = file.parent()?.iter().rev().map(|name| name.to_string_lossy().to_lowercase());
        let mut folders =
            folders.skip_while(|name| ["annotations", "labels"].contains(&name.as_str()));
        by_name.or_else(|| Self::recognise(&folders.next()?))
    }

    /// Whether a model is scored on it.
    pub fn is_held_out(&self) -> bool {
        match self {
            Self::Other(name) => Self::in_words(name).is_some_and(|split| split != Self::Train),
            split => *split != Self::Train,
        }
    }

    /// The first split that a word of the name speaks of, as in `ood_test`.
    pub(crate) fn in_words(name: &str) -> Option<Self> {
        name.split(|c: char| !c.is_alphabetic()).find_map(Self::recognise)
    }

    /// The split for a name that is known to be one.
    pub fn named(name: &str) -> Self {
        let name = class_key(name);
        // A folder of such a name may only hold the splits, so `recognise` passes over it.
        let is_learnt = matches!(
            &*crate::column_key(&name),
            "trainval" | "trainvalid" | "trainvalidation" | "trainextra"
        );
        let known = Self::recognise(&name).or(is_learnt.then_some(Self::Train));
        known.unwrap_or_else(|| Self::Other(name.into()))
    }
}

impl fmt::Display for Split {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Train => "train",
            Self::Validation => "val",
            Self::Test => "test",
            Self::Other(name) => name,
        })
    }
}
