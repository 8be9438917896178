//! A folder of text files: one for each image, or as VOC's development kit has it, for each class.

use std::path::Path;

use super::{Key, Written};
use crate::readers::yolo::{self, labels};
use crate::walk::{Listing, has_extension};
use crate::{BoxFormat, Dataset, Error, Mask, Result, Split, text};

struct Row {
    /// The class as written, or in a VOC file the image.
    first: String,
    numbers: [f64; 4],
    score: Option<f64>,
    polygon: Option<Mask>,
}

pub(super) fn read(folder: &Path, dataset: &Dataset) -> Result<Written> {
    let pose_numbers = yolo::pose_numbers(&dataset.pose_settings);
    let mut written = Written { order: BoxFormat::Cxcywh, is_text: true, ..Written::default() };
    for name in Listing::of(folder)?.others.iter().filter(|name| has_extension(name, &["txt"])) {
        let (file, stem) =
            (folder.join(name), name.file_stem().unwrap_or_default().to_string_lossy());
        // An image may be named like a list, so only a file's content shows that it is one.
        let rows = match rows(&file, pose_numbers) {
            Err(_) if is_named_as_list(&stem) => continue,
            rows => rows?,
        };
        let image = text::spelt(&name.with_extension(""));
        for Row { first, numbers, score, polygon } in rows {
            let advice = "has boxes without a confidence; predict again with save_conf=True";
            let score = score.ok_or_else(|| Error::new(&file, advice))?;
            match class_of_voc_file(&stem) {
                Some(class) => {
                    (written.order, written.is_score_first) = (BoxFormat::Xyxy, true);
                    written.add(Key::of(&first), Key::of(class), numbers, score);
                }
                None => written.add(Key::of(&image), Key::of(&first), numbers, score),
            }
            written.outline_last(polygon);
        }
    }
    Ok(written)
}

fn is_named_as_list(stem: &str) -> bool {
    Split::recognise(stem).is_some()
        || ["classes", "_classes", "labels"].iter().any(|name| stem.eq_ignore_ascii_case(name))
}

/// `comp4_det_test_car` is about cars, and each of its rows starts with an image.
fn class_of_voc_file(stem: &str) -> Option<&str> {
    Some(stem.strip_prefix("comp")?.split_once("_det_")?.1.split_once('_')?.1)
        .filter(|_| stem[4..].starts_with(|c: char| c.is_ascii_digit()))
}

fn rows(file: &Path, pose_numbers: Option<usize>) -> Result<Vec<Row>> {
    let content = text::read(file)?;
    let stem = file.file_stem().unwrap_or_default().to_string_lossy();
    let named = || labels::lines(&content).map(|(_, line)| named_row(line)).collect::<Option<_>>();
    if let Some(rows) = class_of_voc_file(&stem).and_then(|_| named()) {
        return Ok(rows);
    }
    let row = |row: labels::Row| {
        let [x, y] = row.rect.centre();
        let extent = [x, y, row.rect.width(), row.rect.height()].map(f64::from);
        let numbers = if row.polygon.is_empty() { row.first_four } else { extent };
        let polygon = Mask::of_polygons(vec![row.polygon]);
        Row { first: row.class.to_string(), numbers, score: row.confidence, polygon }
    };
    match labels::parse_detected(file, &content, pose_numbers) {
        Ok(rows) => Ok(rows.into_iter().map(row).collect()),
        Err(error) => named().ok_or(error),
    }
}

/// Reads a name, which may hold spaces, and five numbers.
fn named_row(line: &str) -> Option<Row> {
    let words: Vec<&str> = line.split_whitespace().collect();
    let (name, numbers) = words.split_last_chunk::<5>().filter(|(name, _)| !name.is_empty())?;
    let [a, b, c, d, last] = numbers.map(text::number);
    let numbers = [a?, b?, c?, d?];
    Some(Row { first: name.join(" "), numbers, score: Some(last?), polygon: None })
}
