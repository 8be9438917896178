//! The parts of a dataset, and the names that people give them.

use std::fmt;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Split {
    Train,
    Validation,
    Test,
    Other(Box<str>),
}

impl Split {
    /// Recognises `Training`, `val2017` and `test_set`, but not `bullet_train` or `test tube`.
    pub(crate) fn recognise(name: &str) -> Option<Self> {
        const FILLERS: [&str; 9] =
            ["", "set", "data", "dataset", "images", "imgs", "img", "seg", "split"];
        let name = name.to_lowercase();
        let mut words = name.split(|c: char| !c.is_alphabetic()).filter(|w| !FILLERS.contains(w));
        match (words.next()?, words.next()) {
            ("train" | "training" | "trainset" | "trainval", None) => Some(Self::Train),
            ("val" | "valid" | "validation" | "validate" | "valset" | "dev" | "eval", None) => {
                Some(Self::Validation)
            }
            ("test" | "testing" | "testset" | "holdout", None) => Some(Self::Test),
            _ => None,
        }
    }

    /// The split for a name that is known to be one.
    pub(crate) fn named(name: &str) -> Self {
        Self::recognise(name).unwrap_or_else(|| Self::Other(name.to_lowercase().into()))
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
