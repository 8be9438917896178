//! Pascal VOC: one XML file for each image, paired by the file's stem.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use words::{count, list};

use super::annotated::Annotated;
use super::recognise::Source;
use super::xml;
use crate::dataset::ClassNames;
use crate::walk::{entries, has_extension, stem};
use crate::{BoundingBox, CoordinateSpace, Image, Rect, Result, Split, text};

const UNION: &str = "trainval";

pub(super) fn read(source: &Source, into: &mut Annotated) -> Result<()> {
    let mut by_folder: BTreeMap<&Path, Vec<&PathBuf>> = BTreeMap::new();
    source
        .files
        .iter()
        .for_each(|file| by_folder.entry(file.parent().unwrap_or(file)).or_default().push(file));
    for (folder, files) in by_folder {
        let near = folder
            .ancestors()
            .take(2)
            .filter_map(|folder| Split::recognise(&folder.file_name()?.to_string_lossy()))
            .next();
        into.dataset.sources.extend(entries(&folder.with_file_name("ImageSets").join("Main")));
        let (mut sets, mut images, mut stated) = (image_sets(folder)?, Vec::new(), Vec::new());
        for &file in &files {
            let stem = file.file_stem().unwrap_or_default();
            let listed = sets.remove(&*stem.to_string_lossy());
            match read_file(file, &mut into.classes) {
                Err(error) => into.skip(file, error),
                Ok(image) => {
                    // An image that two lists name is in both splits, which is a leak to be found.
                    let listed = listed.map(|splits| splits.into_iter().map(Some).collect());
                    for split in listed.unwrap_or_else(|| vec![near.clone()]) {
                        stated.push(image.path.clone());
                        images.push(Image { path: stem.into(), split, ..image.clone() });
                    }
                }
            }
        }
        if !sets.is_empty() && source.listing.is_some() {
            let (images, some) = (count(sets.len(), "image"), list(sets.keys(), 3));
            into.dataset
                .notes
                .push(format!("ImageSets lists {images} without an XML file: {some}."));
        }
        // `<filename>` is often wrong, so it serves only where no image has the file's own stem.
        let names: Vec<&Path> = images.iter().map(|image| image.path.as_path()).collect();
        let mut found = into.locator.find_all(&names, files[0], near.as_ref());
        if found.iter().all(Option::is_none) {
            found = into.locator.find_all(&stated, files[0], near.as_ref());
        }
        images.into_iter().zip(found).for_each(|(image, file)| into.add_located(image, file));
    }
    Ok(())
}

/// The splits that `ImageSets/Main` beside the annotations' folder gives each stem.
fn image_sets(annotations: &Path) -> Result<BTreeMap<String, BTreeSet<Split>>> {
    let mut lists = entries(&annotations.with_file_name("ImageSets").join("Main"));
    let name = |list: &Path| list.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
    lists.retain(|list| has_extension(list, &["txt"]));
    // `trainval` repeats two lists, so it comes last, and speaks only of what they leave open.
    lists.sort_by_key(|list| name(list) == UNION);
    let mut splits: BTreeMap<String, BTreeSet<Split>> = BTreeMap::new();
    for list in &lists {
        let (Some(split), is_union) = (Split::recognise(&name(list)), name(list) == UNION) else {
            continue;
        };
        for (_, line) in text::lines(&text::read(list)?) {
            let image = text::portable_path(line);
            let stem = stem(&image);
            let own = splits.entry(stem.unwrap_or_default().to_string_lossy().into()).or_default();
            if !(is_union && own.contains(&Split::Validation)) {
                own.insert(split.clone());
            }
        }
    }
    Ok(splits)
}

fn read_file(path: &Path, classes: &mut ClassNames) -> Result<Image> {
    let content = xml::read(path)?;
    let document = xml::parse(path, &content)?;
    let root = document.root_element();
    if !root.has_tag_name("annotation") {
        return Err(xml::lacks(path, root, "place in a VOC file, which begins with <annotation>"));
    }
    let size = |name| xml::number(xml::children(root, "size").next()?, name);
    let mut boxes = Vec::new();
    for object in xml::children(root, "object") {
        let name = xml::value(object, "name").ok_or_else(|| xml::lacks(path, object, "<name>"))?;
        let own_box = xml::children(object, "bndbox")
            .next()
            .ok_or_else(|| xml::lacks(path, object, "<bndbox>"))?;
        let rect =
            Rect::from_corners(xml::numbers(path, own_box, ["xmin", "ymin", "xmax", "ymax"])?);
        let difficult = xml::value(object, "difficult").and_then(text::flag) == Some(true);
        boxes.push(BoundingBox {
            area: None,
            class: classes.place(name),
            rect,
            crowd: false,
            difficult,
        });
    }
    Ok(Image {
        annotation: Some(path.into()),
        path: text::portable_path(xml::value(root, "filename").unwrap_or_default()),
        boxes,
        space: CoordinateSpace::declared(size("width"), size("height")),
        ..Image::default()
    })
}
