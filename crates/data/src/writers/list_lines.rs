//! One line of a split list, taken apart so that it can be written again for another image.

use std::path::{Path, PathBuf};

use crate::names::Names;
use crate::walk::is_named_as_image;
use crate::{Dataset, Image, Split, text};

const SEPARATORS: [&str; 5] = ["\t", ",", ";", "|", " "];

pub(super) struct Line {
    pub(super) cells: Vec<Cell>,
    pub(super) separator: &'static str,
}

pub(super) enum Cell {
    Image(Spelling),
    /// The mask at this place among the image's.
    Mask(usize, Spelling),
    Text(String),
}

/// How a list writes the path of a file.
pub(super) struct Spelling {
    /// The folders that it leaves out at the start.
    omitted: PathBuf,
    is_name_alone: bool,
    has_extension: bool,
}

impl Spelling {
    fn of(cell: &str, file: &Path) -> Self {
        let written = text::portable_path(unquoted(cell));
        let parts = written.iter().count();
        Self {
            omitted: file.ancestors().nth(parts).unwrap_or(Path::new("")).into(),
            is_name_alone: parts == 1,
            has_extension: is_named_as_image(&written),
        }
    }

    /// Writes another `file` in this way, or by its whole path if the short form is not `is_clear`.
    pub(super) fn spell(&self, file: &Path, is_clear: impl Fn(&str) -> bool) -> String {
        let spelt = |path: &Path| match self.has_extension {
            true => text::spelt(path),
            false => text::spelt(&path.with_extension("")),
        };
        let name = file.file_name().map(Path::new).filter(|_| self.is_name_alone);
        let short = name.into_iter().chain(file.strip_prefix(&self.omitted).ok());
        short.map(spelt).find(|entry| is_clear(entry)).unwrap_or_else(|| spelt(file))
    }
}

fn unquoted(cell: &str) -> &str {
    cell.trim().trim_matches('"')
}

impl Line {
    /// Returns the line with the place of the image that it names. Where images have one name, the
    /// list's `split` tells them apart.
    pub(super) fn read(
        line: &str,
        split: &Split,
        dataset: &Dataset,
        names: &Names,
    ) -> Option<(usize, Self)> {
        let named = |cell: &str| {
            let all = names.matching(unquoted(cell));
            let fits = |&place: &usize| {
                all.len() == 1 || dataset.images[place].split.as_ref() == Some(split)
            };
            all.iter().copied().find(fits)
        };
        let parted = SEPARATORS.into_iter().filter(|separator| line.contains(separator));
        let parted = parted.map(|separator| (separator, Vec::from_iter(line.split(separator))));
        // A path may hold blanks, so it may also be all of the line up to any one of them.
        let with_blanks = line.rmatch_indices(' ').map(|(end, _)| {
            (" ", Vec::from_iter([&line[..end]].into_iter().chain(line[end + 1..].split(' '))))
        });
        let whole = (SEPARATORS[0], vec![line]);
        with_blanks.chain(parted).chain([whole]).find_map(|(separator, cells)| {
            // A number may be a label or an id as well as an image's name, so the longest cell counts.
            let naming = cells.iter().enumerate().rev().filter(|(_, cell)| !cell.is_empty());
            let naming = naming.filter_map(|(column, cell)| Some((column, named(cell)?)));
            let is_mask = |&(column, place): &(usize, usize)| {
                mask_named(&dataset.images[place], cells[column]).is_some()
            };
            let (column, place) =
                naming.max_by_key(|pair| (!is_mask(pair), cells[pair.0].len()))?;
            let image = &dataset.images[place];
            let cell = |(at, cell): (usize, &&str)| match mask_named(image, cell) {
                _ if at == column => Cell::Image(Spelling::of(cell, &image.path)),
                Some(mask) => Cell::Mask(mask, Spelling::of(cell, &image.masks[mask])),
                None => Cell::Text((*cell).into()),
            };
            Some((place, Self { cells: cells.iter().enumerate().map(cell).collect(), separator }))
        })
    }

    pub(super) fn text(&self, column: usize) -> Option<&str> {
        match self.cells.get(column)? {
            Cell::Text(text) => Some(unquoted(text)),
            _ => None,
        }
    }
}

/// Returns the place of the image's mask that a cell names.
fn mask_named(image: &Image, cell: &str) -> Option<usize> {
    let written = text::portable_path(unquoted(cell));
    image
        .masks
        .iter()
        .position(|mask| written.ends_with(mask) || mask.ends_with(&written))
        .filter(|_| is_named_as_image(&written))
}
