//! DOTA's `labelTxt`: on each line an oriented box's four corners in pixels, its class, and whether it
//! is difficult.

use std::path::Path;

use serde_json::json;

use crate::dataset::ClassNames;
use crate::readers::parts::Object;
use crate::{Error, Image, Rect, Result, text};

/// The names that DOTA, Roboflow and MMRotate give the folder of such files.
pub(super) const FOLDERS: [&str; 4] = ["labelTxt", "labelTxt-v1.0", "labelTxt-v1.5", "annfiles"];

/// The lines without DOTA's two of metadata.
fn rows(content: &str) -> impl Iterator<Item = (u64, &str)> {
    let is_metadata = |line: &str| line.starts_with("imagesource:") || line.starts_with("gsd:");
    text::lines(content).filter(move |(_, line)| !is_metadata(line))
}

/// The object, and whether it is difficult.
fn row(line: &str) -> Option<(Object, bool)> {
    let cells: Vec<&str> = line.split_whitespace().collect();
    let (corners, rest) = cells.split_at_checked(8)?;
    let corners: Vec<f64> = corners.iter().copied().map(text::number).collect::<Option<_>>()?;
    let (class, is_difficult) = match rest {
        [] => return None,
        [class @ .., flag @ ("0" | "1" | "2")] if !class.is_empty() => (class, *flag != "0"),
        class => (class, false),
    };
    let (rect, segmentation) = (Rect::around(&corners)?, json!([corners]));
    Some((Object { class: class.join(" "), rect, crowd: false, segmentation }, is_difficult))
}

/// Whether a label file is DOTA's. Where its class is a number, only the folder tells it from YOLO's.
pub(super) fn has_rows(file: &Path, content: &str) -> bool {
    rows(content).next().and_then(|(_, line)| row(line)).is_some_and(|(object, _)| {
        object.class.split(' ').any(|word| text::number(word).is_none())
            || file
                .ancestors()
                .take(3)
                .any(|folder| FOLDERS.iter().any(|name| folder.ends_with(name)))
    })
}

pub(super) fn image(file: &Path, content: &str, classes: &mut ClassNames) -> Result<Image> {
    let advice = "is no DOTA row; write four corners, then the class";
    let parsed = |(number, line)| row(line).ok_or_else(|| Error::at(file, number, advice));
    let (objects, flags): (Vec<_>, Vec<_>) = rows(content).map(parsed).collect::<Result<_>>()?;
    let mut image = Image::default();
    image.set_objects(objects, classes);
    image.boxes.iter_mut().zip(flags).for_each(|(object, flag)| object.difficult = flag);
    Ok(image)
}
