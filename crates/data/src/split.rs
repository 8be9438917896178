//! The parts of a dataset, and the names that people give them.

use std::collections::{BTreeMap, BTreeSet};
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
        const FILLERS: [&str; 10] =
            ["", "set", "data", "dataset", "images", "imgs", "img", "seg", "split", "list"];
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
        crate::vocabulary::words(name).iter().find_map(|word| Self::recognise(word))
    }

    /// Whether datasets commonly have a split of its name.
    pub(crate) fn is_usual(&self) -> bool {
        match self {
            Self::Other(name) => ["extra", "unlabeled", "unlabelled"].contains(&&**name),
            _ => true,
        }
    }

    /// The splits of folders that lie side by side. `cars_train` beside `cars_test` is `train`, while
    /// `id_test` and `ood_test` keep their names.
    pub(crate) fn of_siblings(names: &BTreeSet<&str>) -> BTreeMap<String, Self> {
        let mut spoken_of: BTreeMap<Self, usize> = BTreeMap::new();
        for split in names.iter().filter_map(|name| Self::in_words(name)) {
            *spoken_of.entry(split).or_default() += 1;
        }
        let is_alone = |split: &Self| spoken_of.len() > 1 && spoken_of[split] == 1;
        let split = |name: &str| Self::in_words(name).filter(is_alone).unwrap_or(Self::named(name));
        names.iter().map(|&name| (name.into(), split(name))).collect()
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
