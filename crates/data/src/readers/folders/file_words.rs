//! The words at one end of the images' names, which may be their classes or their splits.

use std::collections::BTreeMap;

use crate::vocabulary::is_no_class;
use crate::{Dataset, Image};

const SEPARATORS: [char; 4] = ['_', '-', '.', ' '];
/// A word in fewer names is passed over.
const FEWEST_NAMES: usize = 5;
/// Cameras, scripts and stereo rigs put these into their files' names.
#[rustfmt::skip]
const NO_CLASS: &[&str] = &[
    "dsc", "dscn", "dscf", "pxl", "dji", "gopr", "pic", "screenshot", "vid", "video", "mvi", "im",
    "left", "right", "l", "r",
];

#[derive(Clone, Copy)]
pub(super) enum End {
    Start,
    Finish,
}

pub(super) struct FileWords {
    end: End,
    separator: char,
    /// How many names have each word.
    pub(super) sizes: BTreeMap<String, usize>,
}

impl FileWords {
    /// Nothing unless there are several words, and most names have one of them.
    pub(super) fn at(end: End, dataset: &Dataset) -> Option<Self> {
        let (mut sizes, mut separator) = (BTreeMap::<String, usize>::new(), None);
        for stem in dataset.images.iter().map(stem_of) {
            let is_digit = |sign: char| sign.is_ascii_digit();
            let outer = match end {
                End::Start => stem
                    .split_once(is_digit)
                    .filter(|parts| parts.1.chars().all(is_digit))
                    .map(|parts| parts.0),
                End::Finish => stem.rsplit_once(is_digit).map(|parts| parts.1),
            };
            let outer = outer.unwrap_or_default();
            let (word, mut signs) = (outer.trim_matches(SEPARATORS), outer.chars());
            let inner = if matches!(end, End::Start) { signs.next_back() } else { signs.next() };
            let is_word = !word.is_empty() && !is_no_class(word) && !NO_CLASS.contains(&word);
            if is_word && inner.is_some_and(|sign| SEPARATORS.contains(&sign)) {
                separator = inner;
                *sizes.entry(word.into()).or_default() += 1;
            }
        }
        sizes.retain(|_, names| *names >= FEWEST_NAMES);
        let are_most = 2 * sizes.values().sum::<usize>() >= dataset.images.len();
        (sizes.len() > 1 && are_most).then_some(Self { end, separator: separator?, sizes })
    }

    /// The pattern of a file's name in which the word is this `field`.
    pub(super) fn pattern(&self, field: &str) -> String {
        match self.end {
            End::Start => format!("{{{field}}}{}*", self.separator),
            End::Finish => format!("*{}{{{field}}}", self.separator),
        }
    }
}

pub(super) fn stem_of(image: &Image) -> String {
    image.path.file_stem().unwrap_or_default().to_string_lossy().to_lowercase()
}
