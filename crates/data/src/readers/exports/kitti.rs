//! KITTI's object labels: one text file for each image, with 15 fields for each object.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::split_of_folder;
use crate::readers::annotated::Annotated;
use crate::readers::read_ahead::read_ahead;
use crate::readers::recognise::Source;
use crate::walk::entries;
use crate::{BoundingBox, Error, Image, Rect, Result, files, text};

/// A region where nothing was annotated.
pub(crate) const DONT_CARE: &str = "DontCare";

const OTHER_SENSORS: [&str; 4] = ["calib", "velodyne", "planes", "image_3"];

/// The class and the box. Results have a score as a further field.
pub(crate) fn row(line: &str) -> Option<(&str, Rect)> {
    let mut fields = line.split_whitespace();
    let class = fields.next().filter(|class| text::number(class).is_none())?;
    let numbers: Vec<f64> = fields.map(text::number).collect::<Option<_>>()?;
    let corners = numbers.get(3..)?.first_chunk().filter(|_| (14..=15).contains(&numbers.len()))?;
    Some((class, Rect::from_corners(*corners)))
}

pub(in crate::readers) fn read(source: &Source, into: &mut Annotated) -> Result<()> {
    let mut by_folder: BTreeMap<&Path, Vec<Image>> = BTreeMap::new();
    for (file, content) in read_ahead(&source.files, |file| text::read(file)) {
        match content.and_then(|content| read_file(file, &content, into)) {
            Ok(image) => by_folder.entry(file.parent().unwrap_or(file)).or_default().push(image),
            Err(error) => into.skip(file, error),
        }
    }
    for (folder, mut images) in by_folder {
        let left_camera: PathBuf = folder.with_file_name("image_2");
        if files::is_dir(&left_camera) {
            images.iter_mut().for_each(|image| image.path = Path::new("image_2").join(&image.path));
        }
        for file in OTHER_SENSORS.iter().flat_map(|name| entries(&folder.with_file_name(name))) {
            into.ignore_file(&file, "KITTI's calibration, point clouds and right camera");
        }
        let first = images[0].annotation.clone().expect("each has its file");
        into.add(&first, images);
    }
    Ok(())
}

fn read_file(file: &Path, content: &str, into: &mut Annotated) -> Result<Image> {
    let (mut boxes, mut unannotated) = (Vec::new(), Vec::new());
    for (number, line) in text::lines(content) {
        let advice = "is no KITTI row; write a class and 14 numbers";
        let (class, rect) = row(line).ok_or_else(|| Error::at(file, number, advice))?;
        if class == DONT_CARE {
            unannotated.push(rect);
        } else {
            boxes.push(BoundingBox::new(into.classes.place(class), rect));
        }
    }
    Ok(Image {
        path: file.file_stem().unwrap_or_default().into(),
        boxes,
        unannotated: unannotated.into(),
        split: split_of_folder(file),
        annotation: Some(file.into()),
        ..Image::default()
    })
}
