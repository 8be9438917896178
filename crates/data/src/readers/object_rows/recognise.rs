//! Finds the tables of objects in a folder.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::{Shapes, columns, runs};
use crate::blob::frame::is_video;
use crate::readers::manifest;
use crate::table::is_among;
use crate::walk::{Listing, has_extension, stem};
use crate::{ReadOptions, Split, Table, column_key, text};

const TABLES_OPENED: usize = 50;
/// A table of fewer of the folder's images is a stray file, and does not decide its format.
const IMAGES_PER_NAMED: usize = 5;
const SCORES: &[&str] = &["score", "scores", "confidence", "conf", "probability", "prob"];

pub(in crate::readers) fn find_tables(folder: &Path, listing: &Listing) -> Vec<PathBuf> {
    let is_table = |file: &&PathBuf| {
        let name = column_key(&file.file_stem().unwrap_or_default().to_string_lossy());
        let is_list = has_extension(file, &["txt", "json", "jsonl"])
            && (name.contains("annotation") || Split::in_words(&name).is_some());
        (is_list || has_extension(file, &["csv", "tsv"])) && !name.contains("submission")
    };
    // A file that is named after an image describes that one alone.
    let stems: HashSet<_> = listing.images.iter().filter_map(|image| image.file_stem()).collect();
    let is_of_all = |file: &&PathBuf| file.file_stem().is_some_and(|stem| !stems.contains(stem));
    let files = listing.others.iter().filter(is_table).filter(is_of_all).take(TABLES_OPENED);
    let (mut tables, mut named, mut have_classes) = (Vec::new(), HashSet::new(), true);
    for file in files.map(|file| folder.join(file)).filter(|file| may_have_shapes(file)) {
        if let Some((stems, has_classes)) = stems_in(&file) {
            named.extend(stems);
            have_classes &= has_classes;
            tables.push(file);
        }
    }
    let is_named =
        |image: &&PathBuf| stem(image).is_some_and(|stem| named.contains(Path::new(stem)));
    let images: Vec<&PathBuf> = listing.images.iter().filter(is_named).collect();
    // Where only folders give the classes, the table would lose them.
    let folders = images.iter().filter_map(|image| image.parent()?.file_name()?.to_str());
    let classes: HashSet<&str> = folders.filter(|name| Split::in_words(name).is_none()).collect();
    let has_only_videos = images.is_empty() && listing.others.iter().any(|file| is_video(file));
    let is_dataset = !has_only_videos
        && IMAGES_PER_NAMED * images.len() >= listing.images.len()
        && (have_classes || classes.len() < 2);
    if is_dataset { tables } else { Vec::new() }
}

/// Looks only at the file's start, so that large tables of other things are not read.
fn may_have_shapes(file: &Path) -> bool {
    const WORDS_TRIED: usize = 500;
    let head = text::head(file);
    let words = || head.split([',', ';', '\t', '|', '"', '\n', '\r']).take(WORDS_TRIED);
    let has_box_after_image = |(_, line): (u64, &str)| {
        let cells: Vec<&str> = line.split([',', ';', '\t', ' ']).collect();
        let after = cells.iter().skip_while(|cell| !crate::is_named_as_image(Path::new(cell)));
        after.skip(1).take(4).filter_map(|cell| text::number(cell)).count() == 4
    };
    words().any(|word| columns::names_shapes(word) || is_among(word, runs::HEADINGS))
        || columns::find_numbers(words()).is_some()
        || text::lines(&head).take(WORDS_TRIED).any(has_box_after_image)
}

/// The stems of the images that a table of true objects names, and whether it names their classes.
fn stems_in(file: &Path) -> Option<(Vec<PathBuf>, bool)> {
    let options = ReadOptions::default();
    let table: Table = manifest::open(file, &options).ok()?;
    let shapes = Shapes::of(&table)?;
    table.column(SCORES).ok()?.is_none().then_some(())?;
    let column = manifest::file_column(&table, &options, true).ok()??;
    let stems =
        table.cells(column).filter_map(|cell| Some(stem(&text::portable_path(cell))?.into()));
    let has_classes =
        shapes.name_classes(&table) || super::class_column(&table, Some(column)).is_some();
    Some((stems.collect(), has_classes))
}
