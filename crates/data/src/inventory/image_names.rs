//! Whether a file is named after a dataset's images, or names them.

use std::collections::HashMap;
use std::path::Path;

use crate::walk::{has_extension, stem_key};
use crate::{Dataset, text};

/// The place of an image by its stem in lower case.
pub(crate) struct ImageNames(HashMap<String, usize>);

fn is_word(part: &str) -> bool {
    part.chars().all(char::is_alphabetic)
}

/// Nothing unless a number is left, as a word alone may name any file.
fn without_last_word(stem: &str) -> Option<&str> {
    let (start, end) = stem.rsplit_once(['_', '-', '.'])?;
    (is_word(end) && !is_word(start)).then_some(start)
}

impl ImageNames {
    pub(crate) fn of(dataset: &Dataset) -> Self {
        let stems = dataset.images.iter().enumerate().filter_map(|(place, image)| {
            Some((image.path.file_stem()?.to_string_lossy().to_lowercase(), place))
        });
        let mut places: HashMap<String, usize> = stems.collect();
        // Other files may call `07_image.png` by its number alone.
        let bare = Vec::from_iter(
            places
                .iter()
                .filter_map(|(stem, &place)| Some((without_last_word(stem)?.to_owned(), place))),
        );
        for (stem, place) in bare {
            places.entry(stem).and_modify(|first| *first = place.min(*first)).or_insert(place);
        }
        Self(places)
    }

    /// The image that `a.json`, `a.jpg.json`, `a_points.json` or `gt_a.json` belongs to.
    pub(crate) fn owner_of(&self, file: &Path) -> Option<usize> {
        let whole = stem_key(file.file_stem()?.as_ref())?;
        let ends = whole.split_once(['_', '-']).filter(|(start, _)| is_word(start));
        // A bare number, as in `fold_1.txt`, says too little.
        let parts = without_last_word(&whole).into_iter().chain(ends.map(|parts| parts.1));
        let mut names = [&*whole].into_iter().chain(parts.filter(|part| part.len() > 2));
        names.find_map(|name| self.0.get(name).copied())
    }

    /// An image that has the stem of a file.
    pub(crate) fn with_stem_of(&self, file: &Path) -> Option<usize> {
        self.0.get(&stem_key(file)?).copied()
    }

    /// Whether the start of a text names several of the images.
    pub(crate) fn are_named_in(&self, head: &str) -> bool {
        let cells = head.split(['"', '\'', ',', ';', '|', '\t', '\n', '\r', '/', '\\', '<', '>']);
        let parts = cells.flat_map(|cell| {
            [cell.trim(), cell.rsplit_once(' ').map_or("", |(name, _)| name)]
                .into_iter()
                .chain(cell.split(' '))
        });
        let mut named = parts.filter_map(|part| self.0.get(&stem_key(part.as_ref())?));
        named.next().is_some_and(|first| named.any(|other| other != first))
    }

    /// This is `are_named_in`, but true too of a workbook or a Parquet file, whose start tells nothing.
    pub(crate) fn may_be_named_in(&self, file: &Path) -> bool {
        has_extension(file, &["xlsx", "xlsm", "xls", "ods", "parquet"])
            || self.are_named_in(&text::head(file))
    }
}
