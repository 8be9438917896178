//! Writes a dataset's annotations in its own format, and says where its images belong.

mod coco;
mod exports;
mod folders;
mod layout;
mod list_lines;
mod masks;
mod split_lists;
mod tables;
mod xml;
mod yolo;

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::{Path, PathBuf};

use crate::readers::yolo::MOST_CLASSES;
use crate::{BoundingBox, Dataset, Error, Format, Image, Rect, Result};

pub use split_lists::SplitLists;
pub use tables::sheet;

/// Larger ids are given anew, so that there is room to count on.
const LARGEST_ID: u64 = i64::MAX as u64;

pub struct Written {
    /// What names the new dataset, from its folder.
    pub entry: PathBuf,
    /// Where each image must be put, from that folder. A manifest lists most where they are.
    pub places: Vec<Option<PathBuf>>,
    /// For each image that must be put, where each of its masks must be.
    pub mask_places: Vec<Vec<PathBuf>>,
    pub notes: Vec<String>,
}

/// How much of the original annotations is carried over.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Detail {
    Boxes,
    /// With masks and key points, but no field that could hold an attribute.
    Shapes,
    Everything,
}

/// A dataset on its way into a folder.
struct Output<'a> {
    dataset: &'a Dataset,
    folder: &'a Path,
    places: &'a [PathBuf],
    mask_places: &'a [Vec<PathBuf>],
    detail: Detail,
}

/// `is_held` tells the images that even a manifest must have in its folder.
pub fn write(
    dataset: &Dataset,
    folder: &Path,
    detail: Detail,
    is_held: impl Fn(usize) -> bool,
) -> Result<Written> {
    write_with_lists(dataset, None, folder, detail, is_held)
}

/// Does as `write` does, and gives a dataset of folders new split `lists`.
pub fn write_with_lists(
    dataset: &Dataset,
    lists: Option<&SplitLists>,
    folder: &Path,
    detail: Detail,
    is_held: impl Fn(usize) -> bool,
) -> Result<Written> {
    let (dataset, format) = (&*without_derived_boxes(dataset), dataset.format.when_written());
    let tree = (format == Format::Folders).then(|| folders::Tree::of(dataset, detail));
    let (places, mut notes) = layout::places(dataset, tree.as_ref());
    let is_held = |image: usize| format != Format::Manifest || is_held(image);
    let of_masks = |(image, entry): (usize, &Image)| match is_held(image) {
        true => masks::places(format, entry, &places[image]),
        false => Vec::new(),
    };
    let mask_places: Vec<_> = dataset.images.iter().enumerate().map(of_masks).collect();
    let listed = |(image, entry): (usize, &Image)| match is_held(image) {
        true => places[image].clone(),
        false if dataset.has_images => std::path::absolute(dataset.file(entry)).unwrap_or_default(),
        false => entry.path.clone(),
    };
    let output = Output {
        dataset,
        folder,
        detail,
        mask_places: &mask_places,
        places: &dataset.images.iter().enumerate().map(listed).collect::<Vec<_>>(),
    };
    let (entry, writer): (_, fn(&Output) -> Result<()>) = match dataset.format {
        Format::Folders | Format::Generated => ("", |_| Ok(())),
        Format::Manifest | Format::Video | Format::Dicom => (tables::MANIFEST, tables::manifest),
        Format::ImageFolder
        | Format::Parquet
        | Format::WebDataset
        | Format::Arrow
        | Format::Npz => ("", tables::image_folder),
        Format::OpenImages => ("", tables::open_images),
        Format::Coco | Format::Bdd | Format::Via => ("", coco::write),
        Format::Yolo => (yolo::CONFIGURATION, yolo::write),
        Format::Dota => (yolo::CONFIGURATION, yolo::dota),
        Format::Voc => ("", xml::voc),
        Format::Cvat => ("", xml::cvat),
        Format::LabelMe => ("", exports::labelme),
        Format::LabelStudio => ("", exports::label_studio),
        Format::Roboflow => ("", exports::roboflow),
        Format::Ndjson => (exports::NDJSON, exports::ndjson),
        Format::Kitti => ("", exports::kitti),
    };
    writer(&output)?;
    notes.extend(
        (!dataset.shards.is_empty())
            .then(|| "The images are copied out of their shards, into folders.".into()),
    );
    notes.extend(
        (format == Format::Kitti).then(|| "Any calibration or point cloud stays behind.".into()),
    );
    notes.extend(matches!(dataset.format, Format::Bdd | Format::Via).then(|| {
        "The annotations are written as COCO, without the attributes of single objects.".into()
    }));
    let lost = match (format, detail) {
        (Format::LabelMe | Format::LabelStudio | Format::Ndjson | Format::Kitti, Detail::Boxes) => {
            "any shape but their box"
        }
        (Format::Cvat | Format::OpenImages | Format::ImageFolder, _) => "any other shape or flag",
        (Format::Coco | Format::Yolo | Format::Dota, Detail::Boxes) => "any mask or key point",
        (Format::Coco, Detail::Shapes) => "any field beyond their shapes",
        (Format::Voc, Detail::Shapes) => "any flag but `difficult`",
        _ => "",
    };
    notes.extend(
        (dataset.has_boxes && !lost.is_empty())
            .then(|| format!("Objects are written without {lost}.")),
    );
    if let Some(tree) = tree {
        notes.extend(tree.write(&output, lists)?);
    } else if !dataset.attribute_names.is_empty()
        && !matches!(format, Format::Manifest | Format::ImageFolder | Format::LabelStudio)
    {
        tables::attributes(&output)?;
        notes.push(format!("The attributes are in {}, for --metadata.", tables::ATTRIBUTES));
    }
    let places =
        places.iter().enumerate().map(|(image, place)| is_held(image).then(|| place.clone()));
    Ok(Written { entry: entry.into(), places: places.collect(), mask_places, notes })
}

/// Boxes and labels that were derived from masks are no annotations of the user's.
fn without_derived_boxes(dataset: &Dataset) -> Cow<'_, Dataset> {
    if !dataset.has_derived_boxes() {
        return Cow::Borrowed(dataset);
    }
    let bare = |image: &Image| Image { labels: Vec::new(), boxes: Vec::new(), ..image.clone() };
    let images = dataset.images.iter().map(bare).collect();
    Cow::Owned(Dataset { images, has_boxes: false, ..dataset.clone() })
}

type Placed<'a> = (&'a Image, &'a Path);

impl Output<'_> {
    fn images(&self) -> impl Iterator<Item = Placed<'_>> {
        self.dataset.images.iter().zip(self.places.iter().map(PathBuf::as_path))
    }

    /// By the name of their split, which is empty without one.
    fn splits(&self) -> BTreeMap<String, Vec<Placed<'_>>> {
        let mut splits: BTreeMap<String, Vec<_>> = BTreeMap::new();
        self.images().for_each(|member| {
            splits.entry(layout::split_name(member.0)).or_default().push(member)
        });
        splits
    }

    fn save(&self, name: impl AsRef<Path>, content: impl AsRef<[u8]>) -> Result<()> {
        let path = self.folder.join(&name);
        // These formats keep fields of the source as they were. A table's cells are clean already.
        let is_copied = crate::walk::has_extension(&path, &["json", "jsonl", "ndjson", "xml"]);
        let text = str::from_utf8(content.as_ref()).ok().filter(|_| is_copied);
        let cleaned = text.map(words::without_credentials);
        let content = cleaned.as_deref().map_or(content.as_ref(), str::as_bytes);
        let saved = fs::create_dir_all(path.parent().unwrap_or(self.folder))
            .and_then(|()| fs::write(&path, content));
        saved.map_err(|error| Error::new(name.as_ref(), format!("cannot be written: {error}")))
    }

    fn class(&self, object: &BoundingBox) -> &str {
        &self.dataset.classes[object.class]
    }

    /// The classes that an image has without a box.
    fn tags<'a>(&'a self, image: &'a Image) -> impl Iterator<Item = usize> + 'a {
        image
            .labels
            .iter()
            .copied()
            .filter(|&class| image.boxes.iter().all(|object| object.class != class))
    }

    /// The name of each id, and the id of each class. Ids that the source declared are kept.
    fn numbering(&self, first: u64) -> (BTreeMap<u64, String>, Vec<u64>) {
        let mut names = self.dataset.class_ids.clone();
        names.retain(|&id, _| id < LARGEST_ID);
        let is_undeclared = names.is_empty();
        let bare =
            |name: &String| name.parse().ok().filter(|&id| is_undeclared && id < MOST_CLASSES);
        names.extend(
            self.dataset.classes.iter().filter_map(|name| Some((bare(name)?, name.clone()))),
        );
        let mut known: HashMap<String, u64> =
            names.iter().rev().map(|(&id, name)| (crate::class_key(name), id)).collect();
        let id = |name: &String| {
            let next = names.keys().last().map_or(first, |last| last + 1);
            let id = *known.entry(crate::class_key(name)).or_insert(next);
            names.entry(id).or_insert_with(|| name.clone());
            id
        };
        let ids = self.dataset.classes.iter().map(id).collect();
        (names, ids)
    }
}

fn corner_and_size(rect: Rect) -> [f64; 4] {
    [rect.left, rect.top, rect.width(), rect.height()]
        .map(|number| (f64::from(number) * 1e3).round() / 1e3)
}
