//! Pascal VOC: one XML file for each image, paired by the file's stem.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use words::{count, list};

use super::annotated::Annotated;
use super::read_ahead::read_ahead;
use super::recognise::Source;
use super::xml;
use crate::vocabulary::{name_of, speaks_of_masks};
use crate::walk::{entries, has_extension, stem};
use crate::{BoundingBox, CoordinateSpace, Image, Rect, Result, Split, text};

const UNION: &str = "trainval";

pub(super) fn read(source: &Source, into: &mut Annotated) -> Result<()> {
    let mut by_folder: BTreeMap<&Path, Vec<&PathBuf>> = BTreeMap::new();
    source
        .files
        .iter()
        .for_each(|file| by_folder.entry(file.parent().unwrap_or(file)).or_default().push(file));
    let mut places = BTreeMap::new();
    for (folder, files) in by_folder {
        let near = folder
            .ancestors()
            .take(2)
            .filter_map(|folder| Split::recognise(&folder.file_name()?.to_string_lossy()))
            .next()
            .or_else(|| {
                Split::in_words(&name_of(folder)).filter(|_| speaks_of_masks(&name_of(folder)))
            });
        claim_lists(&folder.with_file_name("ImageSets"), into);
        let (mut sets, mut images, mut stated) = (image_sets(folder)?, Vec::new(), Vec::new());
        for (&file, parsed) in read_ahead(&files, |file| Parsed::read(file)) {
            let stem = file.file_stem().unwrap_or_default();
            let listed = sets.remove(&*stem.to_string_lossy());
            match parsed.map(|parsed| parsed.add_to(into)) {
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
            into.dataset.inventory.ignore_records("listed images without an XML file", sets.len());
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
        for (image, file) in images.into_iter().zip(found) {
            // Each class may have a folder of its own, with a file for each image.
            let key = file.clone().map(|file| (file, image.split.clone()));
            let next = into.dataset.images.len();
            match key.map(|key| *places.entry(key).or_insert((next, folder))) {
                Some((place, first_folder)) if first_folder != folder => {
                    let first = &mut into.dataset.images[place];
                    let new = Vec::from_iter(
                        image.boxes.into_iter().filter(|object| !first.boxes.contains(object)),
                    );
                    first.boxes.extend(new);
                    first.settle_labels();
                    // It no longer has one file that could be copied in its place.
                    first.annotation = None;
                }
                _ => into.add_located(image, file),
            }
        }
    }
    Ok(())
}

/// Of the lists in `ImageSets`, only those of `Main` that are named after a split are read.
fn claim_lists(image_sets: &Path, into: &mut Annotated) {
    const OTHER_LISTS: &str = "VOC's lists for single classes and other tasks";
    for list in entries(&image_sets.join("Main")) {
        let name = list.file_stem().unwrap_or_default().to_string_lossy();
        let is_of_class = || {
            let marks_class = |(_, line): (u64, &str)| {
                [" 1", " 0", " -1"].iter().any(|mark| line.ends_with(mark))
            };
            text::lines(&text::head(&list)).next().is_none_or(marks_class)
        };
        // CVAT calls the list of a task without subsets `default`.
        if Split::recognise(&name).is_some() || name == "default" {
            into.dataset.sources.push(list);
        } else if is_of_class() {
            into.ignore_file(&list, OTHER_LISTS);
        }
    }
    for list in
        ["Action", "Layout", "Segmentation"].iter().flat_map(|task| entries(&image_sets.join(task)))
    {
        into.ignore_file(&list, OTHER_LISTS);
    }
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
            let of_image =
                splits.entry(stem.unwrap_or_default().to_string_lossy().into()).or_default();
            if !(is_union && of_image.contains(&Split::Validation)) {
                of_image.insert(split.clone());
            }
        }
    }
    Ok(splits)
}

/// One XML file, whose classes have no numbers yet.
struct Parsed {
    image: Image,
    /// The class of each box.
    names: Vec<String>,
    parts: usize,
    unread: usize,
}

impl Parsed {
    fn add_to(self, into: &mut Annotated) -> Image {
        let Self { mut image, names, parts, unread } = self;
        for (object, name) in image.boxes.iter_mut().zip(names) {
            object.class = into.classes.place(&name);
        }
        let inventory = &mut into.dataset.inventory;
        inventory.ignore_records("parts of objects", parts);
        inventory.leave_records_unexplained(
            "objects and boxes in an unknown place of their XML",
            unread,
        );
        image
    }

    fn read(path: &Path) -> Result<Self> {
        let content = xml::read(path)?;
        let document = xml::parse(path, &content)?;
        let root = document.root_element();
        if !root.has_tag_name("annotation") {
            return Err(xml::lacks(
                path,
                root,
                "place in a VOC file, which begins with <annotation>",
            ));
        }
        let size = |name| xml::number(xml::children(root, "size").next()?, name);
        let (mut boxes, mut names) = (Vec::new(), Vec::new());
        for object in xml::children(root, "object") {
            let name =
                xml::value(object, "name").ok_or_else(|| xml::lacks(path, object, "<name>"))?;
            let own_box = xml::children(object, "bndbox")
                .next()
                .ok_or_else(|| xml::lacks(path, object, "<bndbox>"))?;
            let rect =
                Rect::from_corners(xml::numbers(path, own_box, ["xmin", "ymin", "xmax", "ymax"])?);
            let difficult = xml::value(object, "difficult").and_then(text::flag) == Some(true);
            boxes.push(BoundingBox { difficult, ..BoundingBox::new(0, rect) });
            names.push(name.into());
        }
        let named = |name| {
            root.descendants().filter(move |node| node.tag_name().name().eq_ignore_ascii_case(name))
        };
        let is_of_part = |shape: &roxmltree::Node| {
            shape.parent().is_some_and(|holder| holder.has_tag_name("part"))
        };
        let shapes = named("bndbox").filter(|shape| !is_of_part(shape)).count();
        let unread = shapes.max(named("object").count()).saturating_sub(boxes.len());
        let image = Image {
            annotation: Some(path.into()),
            path: text::portable_path(xml::value(root, "filename").unwrap_or_default()),
            boxes,
            space: CoordinateSpace::declared(size("width"), size("height")),
            ..Image::default()
        };
        Ok(Self { image, names, parts: named("part").count(), unread })
    }
}
