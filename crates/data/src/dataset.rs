//! What every reader produces and every check starts from.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use readings::Reading;

use crate::boxes::Verified;
use crate::files::Archive;
use crate::regions::{Regions, Segmentation};
use crate::roles::{Inventory, Role};
use crate::{
    Blob, BoundingBox, CoordinateSpace, Format, Frame, Rect, Slot, Split, column_key, text,
};

#[derive(Clone, Debug)]
pub struct Dataset {
    pub name: String,
    pub format: Format,
    /// The folder that image paths start from.
    pub root: PathBuf,
    /// The archives or Parquet files that hold its images, if any do.
    pub shards: Vec<PathBuf>,
    /// The archive that it lies in, whose members are files for as long as the dataset lives.
    pub archive: Option<Arc<Archive>>,
    /// After [`align_classes`](crate::align_classes), the same list in every dataset of a run.
    pub classes: Vec<String>,
    /// The name that the source declares for each class id.
    pub class_ids: BTreeMap<u64, String>,
    /// The classes of objects that the source declares without ids, as CVAT does.
    pub listed_classes: Vec<String>,
    /// The name for each code that the source uses in its place, such as `/m/01g317`.
    pub class_codes: HashMap<String, String>,
    /// Declared categories that only group others.
    pub parent_classes: Vec<String>,
    /// The lines of a YOLO configuration that describe key points.
    pub pose_settings: String,
    pub attribute_names: Vec<String>,
    /// The attributes whose values tie images into clusters.
    pub cluster_columns: Vec<String>,
    pub images: Vec<Image>,
    /// How many entries the source lists, with those that were skipped.
    pub rows: usize,
    /// What was assumed or left aside while reading.
    pub notes: Vec<String>,
    pub skipped: Vec<Skipped>,
    /// Its labels come from boxes or masks, so an image without any is a negative, not an unlabelled one.
    pub has_boxes: bool,
    /// False for annotations whose images are not on this machine.
    pub has_images: bool,
    /// What only the reader could see was wrong with the annotations.
    pub faults: Vec<Fault>,
    /// The files of its source that nothing explains.
    pub unread: Vec<Unread>,
    /// Images that are left out as they have no label file, in a format with one for each.
    pub unannotated: Vec<PathBuf>,
    /// Splits that it names and that are not there, each with its reason under `skipped`.
    pub missing_splits: Vec<(Split, String)>,
    /// By an image's row: a further split that names the same file.
    pub second_splits: BTreeMap<usize, Split>,
    /// The configurations, lists and annotation files that it was read from.
    pub sources: Vec<PathBuf>,
    /// The lists and tables beside its folders that gave it splits or labels, or that agree with them.
    pub lists: Vec<PathBuf>,
    /// The user has stated its format or its layout.
    pub is_stated: bool,
    /// The options that would state the layout in which its folders were read.
    pub layout_flags: String,
    /// Present once its masks are read.
    pub segmentation: Option<Segmentation>,
    pub inventory: Inventory,
    /// The questions that its files raised, with the answers that were taken.
    pub readings: Vec<Reading>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Fault {
    pub kind: FaultKind,
    /// The annotation file, as reports give paths.
    pub path: String,
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum FaultKind {
    /// One class id has different names in different files.
    IdChangesMeaning,
    /// A class id that the list of classes lacks.
    UndeclaredClass,
    /// An annotation that names no listed image, or has no shape.
    Unusable,
    /// A YOLO label file with both boxes and polygons.
    MixedRows,
}

#[derive(Clone, Debug, Default)]
pub struct Image {
    /// Relative to the dataset's root, unless the source gave it whole.
    pub path: PathBuf,
    pub slot: Option<Slot>,
    /// What the source calls it, if not by its path.
    pub id: Option<Box<str>>,
    /// Its place in the source, and so its row in a file of embeddings.
    pub row: usize,
    /// Places in the dataset's classes, ascending.
    pub labels: Vec<usize>,
    pub split: Option<Split>,
    /// One value for each of the dataset's attribute names; empty where it is unknown.
    pub attributes: Vec<String>,
    pub boxes: Vec<BoundingBox>,
    /// Where objects of any class may lack a box, as in KITTI's `DontCare` regions.
    pub unannotated: Box<[Rect]>,
    /// Present where annotators looked for only some classes, as in LVIS and Open Images.
    pub verified: Option<Arc<Verified>>,
    /// What the boxes' coordinates are measured against.
    pub space: CoordinateSpace,
    /// A negative only because its label file is absent, which may be an oversight.
    pub lacks_label_file: bool,
    /// As a COCO file states it.
    pub licence: Option<Arc<str>>,
    /// The file that annotates it, which may say more than the boxes do.
    pub annotation: Option<Arc<Path>>,
    /// That file gives some of its objects a polygon or a run-length mask.
    pub is_outlined: bool,
    /// Each box's mask as COCO writes it, or null. Empty where the `annotation` is read again for them.
    pub segmentations: Arc<[serde_json::Value]>,
    /// One of those reaches well beyond the box that is stated with it.
    pub has_mask_outside_box: bool,
    /// Its mask files, given as its path is. Other views of a mask come last.
    pub masks: Vec<PathBuf>,
    /// It shows nothing to outline, so it has no mask file.
    pub needs_no_mask: bool,
    /// Present once its masks are read.
    pub regions: Option<Arc<Regions>>,
    /// A hash of the DICOM tag, which is never shown or stored.
    pub patient: Option<u64>,
    /// Present for a DICOM file.
    pub dicom: Option<Arc<DicomFacts>>,
}

/// What a DICOM file's tags say of its date, and of how much it gives away.
#[derive(Debug)]
pub struct DicomFacts {
    /// Its pixels are tagged as holding text that identifies the patient.
    pub has_burnt_in_text: bool,
    /// Its tags hold a patient's name, or say that the identity was not removed.
    pub is_identified: bool,
    pub studied: Option<world::Moment>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Skipped {
    pub path: String,
    pub reason: String,
}

impl Image {
    pub fn has_burnt_in_text(&self) -> bool {
        self.dicom.as_ref().is_some_and(|facts| facts.has_burnt_in_text)
    }

    /// Returns the same image without its annotations.
    pub(crate) fn bare(&self) -> Self {
        Self {
            path: self.path.clone(),
            slot: self.slot,
            row: self.row,
            patient: self.patient,
            dicom: self.dicom.clone(),
            ..Self::default()
        }
    }

    /// Gives it the classes of its boxes too, and each label once and in order.
    pub(crate) fn settle_labels(&mut self) {
        self.labels.extend(self.boxes.iter().map(|object| object.class));
        self.labels.sort_unstable();
        self.labels.dedup();
    }
}

impl Dataset {
    pub fn new(name: &str, format: Format, root: &Path) -> Self {
        Self {
            name: name.into(),
            format,
            root: root.into(),
            shards: Vec::new(),
            archive: None,
            classes: Vec::new(),
            class_ids: BTreeMap::new(),
            listed_classes: Vec::new(),
            class_codes: HashMap::new(),
            parent_classes: Vec::new(),
            pose_settings: String::new(),
            attribute_names: Vec::new(),
            cluster_columns: Vec::new(),
            images: Vec::new(),
            rows: 0,
            notes: Vec::new(),
            skipped: Vec::new(),
            has_boxes: false,
            has_images: true,
            faults: Vec::new(),
            unread: Vec::new(),
            unannotated: Vec::new(),
            missing_splits: Vec::new(),
            second_splits: BTreeMap::new(),
            sources: Vec::new(),
            lists: Vec::new(),
            is_stated: false,
            layout_flags: String::new(),
            segmentation: None,
            inventory: Inventory::default(),
            readings: Vec::new(),
        }
    }

    pub fn file(&self, image: &Image) -> PathBuf {
        self.root.join(&image.path)
    }

    pub fn blob(&self, image: &Image) -> Blob {
        let (file, frame) = match image.slot {
            Some(slot) => (self.shards[slot.shard as usize].clone(), None),
            None => Frame::split(&self.file(image)),
        };
        Blob { file, slot: image.slot, frame }
    }

    /// The open readings that leave its labels or its splits in doubt.
    pub fn doubts(&self) -> impl Iterator<Item = &Reading> {
        self.readings.iter().filter(|reading| reading.is_doubt())
    }

    /// Whether the source lists its classes, so that any other is known to be none of them.
    pub fn declares_classes(&self) -> bool {
        !self.class_ids.is_empty() || !self.listed_classes.is_empty()
    }

    /// Its boxes and labels come from its masks, and are no annotations of the user's.
    pub fn has_derived_boxes(&self) -> bool {
        self.segmentation.as_ref().is_some_and(|masks| masks.gives_boxes)
    }

    /// Every file that belongs to it, whether or not that could be read.
    pub fn files(&self) -> impl Iterator<Item = PathBuf> {
        let images = self.images.iter().flat_map(|image| {
            let masks = image.masks.iter().map(|mask| self.root.join(mask));
            [self.blob(image).file]
                .into_iter()
                .chain(image.annotation.as_deref().map(Into::into))
                .chain(masks)
        });
        let skipped = self.skipped.iter().map(|file| Path::new(&file.path));
        let aside = self.unread.iter().map(|file| &*file.path).chain(skipped);
        images
            .chain(aside.map(|path| self.root.join(path)))
            .chain(self.sources.iter().chain(&self.lists).cloned())
    }

    /// What was skipped, less the litter of operating systems and splits that are missing whole.
    pub fn lost(&self) -> impl Iterator<Item = &Skipped> {
        let is_litter = |path: &str| Path::new(path).file_name().is_some_and(is_litter);
        let is_split = |reason: &str| self.missing_splits.iter().any(|split| split.1 == reason);
        self.skipped.iter().filter(move |file| !is_litter(&file.path) && !is_split(&file.reason))
    }

    /// As reports give paths.
    pub fn without_label_file(&self) -> Vec<String> {
        let negatives = self.images.iter().filter(|image| image.lacks_label_file);
        let paths = negatives.map(|image| &image.path).chain(&self.unannotated);
        paths.map(|path| self.shown(path)).collect()
    }

    /// Returns these images without their annotations, wherever their bytes lie.
    pub fn bare_images(&self, places: impl Iterator<Item = usize>) -> Self {
        Self {
            images: places.map(|place| self.images[place].bare()).collect(),
            shards: self.shards.clone(),
            archive: self.archive.clone(),
            rows: self.rows,
            has_images: self.has_images,
            skipped: self.lost().cloned().collect(),
            unread: self.unread.clone(),
            ..Self::new(&self.name, Format::Manifest, &self.root)
        }
    }

    /// Takes in the images of another dataset. Both roots must be absolute; the new one holds both.
    pub fn append(&mut self, mut other: Self) {
        let holds_both = self.root.ancestors().find(|folder| other.root.starts_with(folder));
        let root = holds_both.unwrap_or(&self.root).to_owned();
        for dataset in [&mut *self, &mut other] {
            let prefix = dataset.root.strip_prefix(&root).unwrap_or(&dataset.root).to_owned();
            dataset.images.iter_mut().for_each(|image| image.path = prefix.join(&image.path));
            dataset.unread.iter_mut().for_each(|file| file.path = prefix.join(&file.path));
            for file in &mut dataset.skipped {
                file.path = text::spelt(&prefix.join(&file.path));
            }
        }
        for slot in other.images.iter_mut().filter_map(|image| image.slot.as_mut()) {
            slot.shard += self.shards.len() as u32;
        }
        let is_known: HashSet<String> = self.skipped.iter().map(|file| file.path.clone()).collect();
        self.skipped
            .extend(other.skipped.into_iter().filter(|file| !is_known.contains(&file.path)));
        self.images.extend(other.images);
        self.shards.extend(other.shards);
        (self.root, self.has_images) = (root, self.has_images && other.has_images);
    }

    /// A path as reports give it: from the root, with forward slashes.
    pub fn shown(&self, path: &Path) -> String {
        text::spelt(path.strip_prefix(&self.root).unwrap_or(path))
    }

    pub(crate) fn fault(&mut self, kind: FaultKind, file: &Path, detail: String) {
        self.faults.push(Fault { kind, path: self.shown(file), detail });
    }

    /// The place of an attribute, by its name as a user types it.
    pub fn attribute(&self, name: &str) -> Option<usize> {
        self.attribute_names.iter().position(|known| column_key(known) == column_key(name))
    }

    /// The place of an attribute, which is added without values if it is new.
    pub(crate) fn attribute_or_new(&mut self, name: &str) -> usize {
        self.attribute(name).unwrap_or_else(|| {
            self.attribute_names.push(name.into());
            let width = self.attribute_names.len();
            self.images.iter_mut().for_each(|image| image.attributes.resize(width, String::new()));
            width - 1
        })
    }

    /// A path from its root as a user would type it in the working folder.
    pub(crate) fn as_typed(&self, path: &Path) -> PathBuf {
        let (whole, here) = (self.root.join(path), std::env::current_dir().unwrap_or_default());
        whole.strip_prefix(here).or(whole.strip_prefix(".")).unwrap_or(&whole).into()
    }

    pub fn skip(&mut self, path: &Path, reason: impl ToString) {
        // Once the inventory is taken, what is skipped is an image that did not decode.
        if crate::files::is_file(&self.root.join(path)) {
            self.inventory.reassign(Role::Image, Role::Unreadable);
        }
        self.skipped.push(Skipped { path: self.shown(path), reason: reason.to_string() });
    }
}

/// Numbers class names in the order that a reader meets them.
#[derive(Default)]
pub(crate) struct ClassNames {
    places: HashMap<String, usize>,
    pub(crate) names: Vec<String>,
}

impl From<Vec<String>> for ClassNames {
    fn from(names: Vec<String>) -> Self {
        Self { places: names.iter().cloned().zip(0..).collect(), names }
    }
}

impl ClassNames {
    pub(crate) fn place(&mut self, name: &str) -> usize {
        if let Some(&place) = self.places.get(name) {
            return place;
        }
        self.places.insert(name.into(), self.names.len());
        self.names.push(name.into());
        self.names.len() - 1
    }
}

/// A file that no reader took and no rule ignores.
#[derive(Clone, Debug, PartialEq)]
pub struct Unread {
    pub kind: UnreadKind,
    /// As an image's path is.
    pub path: PathBuf,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum UnreadKind {
    Mask,
    /// Named after one image, in a format that has no reader.
    LabelFile,
    /// A table or an export that names several of the images.
    Table,
    /// An image with a label file that no split of a YOLO configuration holds.
    OutsideSplits,
    /// An archive, an array or a video, which may hold further images.
    Container,
    /// A label file that its reader refused. It is also under `skipped`.
    Malformed,
    /// An image that the annotations do not name.
    Image,
    Other,
}

impl UnreadKind {
    /// Whether a dataset that is written without such a file may have lost labels.
    pub fn may_hold_labels(self) -> bool {
        !matches!(self, Self::Container | Self::Image | Self::Other)
    }
}

pub(crate) fn is_litter(name: &OsStr) -> bool {
    let name = name.to_string_lossy().to_lowercase();
    name.starts_with('.')
        || ["thumbs.db", "desktop.ini", "__macosx", "__pycache__", "@eadir", "$recycle.bin"]
            .contains(&&*name)
}
