//! Where each image lies in a written dataset. File names are kept wherever the format allows.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::path::{Component, Path, PathBuf};

use words::count;

use super::folders::Tree;
use crate::{Dataset, Format, Image, Split};

pub(super) fn split_name(image: &Image) -> String {
    image.split.as_ref().map_or(String::new(), |split| as_folder(&split.to_string()))
}

pub(super) fn as_folder(name: &str) -> String {
    name.replace(['/', '\\'], "_").trim_start_matches('.').into()
}

/// Returns each image's place, and notes on names or splits that had to change. A dataset of
/// folders has a `tree`.
pub(super) fn places(dataset: &Dataset, tree: Option<&Tree>) -> (Vec<PathBuf>, Vec<String>) {
    let is_flat = matches!(dataset.format, Format::Voc | Format::OpenImages | Format::Kitti);
    let of_image =
        |image| tree.map_or_else(|| own_folders(image), |tree| tree.other_folders(image));
    let folders: Vec<Vec<&OsStr>> = dataset.images.iter().map(of_image).collect();
    let first = folders.first().cloned().unwrap_or_default();
    let shared = folders
        .iter()
        .map(|parts| parts.iter().zip(&first).take_while(|(a, b)| a == b).count())
        .min()
        .unwrap_or(0);
    // YOLO's file names whole folders, and `images` itself would take in the other splits.
    let needs_split = matches!(dataset.format, Format::Yolo | Format::Dota)
        && dataset.images.iter().any(|image| image.split.is_some());
    let (mut taken, mut moved) = (HashSet::new(), 0);
    let place = |(image, folders): (&Image, &Vec<&OsStr>)| {
        let split = split_name(image);
        let class =
            image.labels.first().map_or(String::new(), |&class| as_folder(&dataset.classes[class]));
        let home: PathBuf = match dataset.format.when_written() {
            Format::Kitti => [&split, "image_2"].iter().collect(),
            Format::Roboflow => split.into(),
            Format::Generated => [split, class].iter().collect(),
            Format::Voc => "JPEGImages".into(),
            Format::Manifest => "images".into(),
            Format::Coco | Format::OpenImages | Format::ImageFolder | Format::LabelMe
                if !split.is_empty() =>
            {
                split.into()
            }
            _ if needs_split && split.is_empty() => Path::new("images").join("train"),
            _ => Path::new("images").join(split),
        };
        let home = tree.map_or(home, |tree| tree.home(dataset, image));
        let home: PathBuf =
            home.iter().chain(folders[shared..].iter().copied().filter(|_| !is_flat)).collect();
        let name = image.path.file_name().unwrap_or_default();
        let attempt = |number: usize| match number {
            1 => home.join(name),
            _ if is_flat => home.join(format!("{number}-{}", name.display())),
            _ => home.join(format!("same-name-{number}")).join(name),
        };
        // Label files go by the stem, and some file systems ignore the letter case.
        let is_free = |&number: &usize| {
            taken.insert(attempt(number).with_extension("").to_string_lossy().to_lowercase())
        };
        let number = (1..).find(is_free).unwrap_or(1);
        moved += usize::from(number > 1);
        attempt(number)
    };
    let places = dataset.images.iter().zip(&folders).map(place).collect();
    let fate = if is_flat { "got a number in front" } else { "lie in folders called same-name" };
    let unsplit =
        dataset.images.iter().filter(|image| needs_split && image.split.is_none()).count();
    let notes = [
        (moved > 0).then(|| format!("Names that came twice {fate}: {}.", count(moved, "image"))),
        (unsplit > 0).then(|| format!("Put {} without a split in train.", count(unsplit, "image"))),
    ];
    (places, notes.into_iter().flatten().collect())
}

/// The folders of its path that are no part of the old layout, such as a recording's.
fn own_folders(image: &Image) -> Vec<&OsStr> {
    let is_layout = |name: &OsStr| {
        let name = name.to_string_lossy();
        Split::recognise(&name).is_some()
            || ["images", "jpegimages"].contains(&&*name.to_lowercase())
    };
    let folders =
        image.path.parent().into_iter().flat_map(Path::components).filter_map(|part| match part {
            Component::Normal(name) if !is_layout(name) => Some(name),
            _ => None,
        });
    folders.collect()
}
