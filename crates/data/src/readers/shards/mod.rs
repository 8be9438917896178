//! Datasets whose images lie inside larger files, and are read from there without unpacking.

mod archive;
mod arrow;
mod hub;
mod npz;
mod parquet;
mod webdataset;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Map, Value};

use super::recognise::Source;
use crate::dataset::ClassNames;
use crate::files::Archive;
use crate::labels::{LabelColumn, OBJECTS_NEED, read_objects};
use crate::parquet_file::guarded;
use crate::table::{FILE, LABEL, SPLIT};
use crate::walk::has_extension;
use crate::{
    Dataset, Error, Format, Image, ReadOptions, Result, Role, Slot, Split, Table, UnreadKind,
};

/// The format of a file that holds images, by its name.
pub(super) fn format_of(file: &Path) -> Option<Format> {
    match () {
        _ if has_extension(file, &["tar"]) => Some(Format::WebDataset),
        // Beside a saved dataset, `map` leaves its caches.
        _ if has_extension(file, &["arrow"]) => {
            (!file.file_name()?.to_string_lossy().starts_with("cache-")).then_some(Format::Arrow)
        }
        _ if has_extension(file, &["parquet"]) => {
            parquet::holds_images(file).then_some(Format::Parquet)
        }
        _ if has_extension(file, &["npz"]) => npz::refusal(file).is_none().then_some(Format::Npz),
        _ => None,
    }
}

/// `None` for what is no archive of a dataset in another format.
pub(super) fn open_archive(path: &Path, options: &ReadOptions) -> Option<Result<Arc<Archive>>> {
    let members = match () {
        _ if path.is_dir() => return None,
        _ if let Some(refusal) = npz::refusal(path) => Err(refusal),
        _ if has_extension(path, &["zip"]) => archive::zip_members(path),
        _ if has_extension(path, &["tar"]) && options.format != Some(Format::WebDataset) => {
            match archive::tar_members(path) {
                Ok(members) if options.format.is_none() && webdataset::is_one(&members) => {
                    return None;
                }
                members => members,
            }
        }
        _ if has_extension(path, &["gz", "tgz", "bz2", "xz", "zst", "7z", "rar"]) => {
            Err(Error::new(
                path,
                "is compressed as a whole, so its images cannot be read one by one; decompress \
                 it, to a folder or a plain .tar",
            ))
        }
        _ => return None,
    };
    Some(members.and_then(|members| archive::open(path, members)))
}

/// The samples of all shards: each an image, and a row of the table.
struct Samples {
    dataset: Dataset,
    table: Table,
    /// The split of the last shard.
    split: Option<Split>,
    /// The subset to read, with the number of shards.
    subset: Option<(crate::Subset, usize)>,
    /// The columns that give neither the images nor a cell of the table.
    passed_over: HashSet<String>,
}

impl Samples {
    /// The shard is the last of the dataset's. Without a slot, `path` is a file of its own.
    fn add(
        &mut self,
        path: PathBuf,
        slot: Option<Slot>,
        record: &Map<String, Value>,
    ) -> Result<()> {
        let (row, split) = (self.table.len(), self.split.clone());
        let mut image = Image { path, slot, row, split, ..Image::default() };
        if let Some((subset, shards)) = &self.subset {
            if !subset.has(&image, *shards) {
                return Ok(());
            }
            // Nothing tells which names recur in the shards that are not read.
            image.path = if slot.is_some() { self.shard().join(&image.path) } else { image.path };
        }
        self.dataset.images.push(image);
        self.table.push_named(row as u64 + 1, record)
    }

    /// Counts a member of the last shard under its role.
    fn count(&mut self, role: Role) {
        *self.dataset.inventory.files.entry(role).or_default() += 1;
    }

    fn leave_unexplained(&mut self, kind: UnreadKind, member: &Path) {
        self.count(Role::Unexplained);
        let path = self.shard().join(member);
        self.dataset.unread.push(crate::Unread { kind, path });
    }

    /// Counts a column that is not read, once for all shards. One of images may hold the masks.
    fn pass_over(&mut self, column: &str, holds_images: bool) {
        let (is_new, inventory) =
            (self.passed_over.insert(column.into()), &mut self.dataset.inventory);
        match holds_images {
            true => inventory.leave_records_unexplained("further columns of images", is_new.into()),
            false => inventory.ignore_records("columns of bytes or of rare types", is_new.into()),
        }
    }

    /// Once, however many shards it is true of.
    fn note(&mut self, note: Option<String>) {
        let new = note.filter(|note| !self.dataset.notes.contains(note));
        self.dataset.notes.extend(new);
    }

    /// Shards that number a column's classes differently state no order.
    fn state_class_ids(&mut self, stated: HashMap<String, BTreeMap<u64, String>>) {
        for (column, ids) in stated {
            let known = self.table.stated_ids.entry(column).or_insert_with(|| ids.clone());
            if *known != ids {
                known.clear();
            }
        }
    }

    /// Returns the last shard's name as reports give it.
    fn shard(&self) -> PathBuf {
        self.dataset.shards.last().map(|shard| self.dataset.shown(shard)).unwrap_or_default().into()
    }

    fn finish(self, source: &Path, stated_label: Option<&str>) -> Result<Dataset> {
        let Self { mut dataset, mut table, .. } = self;
        if dataset.images.is_empty() {
            return Err(Error::new(
                source,
                "holds no row with an image; check that it is the whole dataset",
            ));
        }
        let usual = [LABEL, &["cls", "fine_label"]].concat();
        table.empty_missing(&[&usual, stated_label.as_slice()].concat());
        let label = stated_label
            .map_or_else(|| table.column(&usual), |name| table.required(&[name]).map(Some))?;
        let labels = LabelColumn::new(&table, label);
        let (split, objects) = (table.column(SPLIT)?, table.column(&["objects"])?);
        let attributes = table.other_columns(&[table.column(FILE)?, label, split, objects]);
        let mut classes = ClassNames::default();
        for (image, row) in dataset.images.iter_mut().zip(table.rows()) {
            let cell = objects.map_or("", |column| row.cell(column));
            image.boxes = read_objects(cell, &mut classes).ok_or_else(|| {
                Error::new(source, format!("`objects` of {} {OBJECTS_NEED}", image.path.display()))
            })?;
            image.labels = labels.labels(row)?.iter().map(|name| classes.place(name)).collect();
            image.settle_labels();
            image.split = table.value(row, split)?.map(Split::named).or(image.split.take());
            image.attributes = attributes.iter().map(|&column| row.cell(column).into()).collect();
        }
        dataset.attribute_names =
            attributes.iter().map(|&column| table.columns[column].clone()).collect();
        (dataset.classes, dataset.rows, dataset.has_boxes) =
            (classes.names, table.len(), objects.is_some());
        let ids = objects.or(label).and_then(|column| table.class_ids(column));
        dataset.class_ids = ids.cloned().unwrap_or_default();
        dataset.notes.extend(table.notes.iter().cloned().chain(labels.note()));
        drop(table);
        tell_apart(&mut dataset);
        // As a folder would be, so that the shards' order changes no result.
        dataset.images.sort_unstable_by(|a, b| (&a.path, a.row).cmp(&(&b.path, b.row)));
        Ok(dataset)
    }
}

/// Names that come twice get their shard and their row in front.
fn tell_apart(dataset: &mut Dataset) {
    let mut counts: HashMap<&Path, u32> = HashMap::new();
    dataset.images.iter().for_each(|image| *counts.entry(&image.path).or_default() += 1);
    let renamed = |(place, image): (usize, &Image)| {
        let shard =
            &dataset.shards[image.slot.filter(|_| counts[&*image.path] > 1)?.shard as usize];
        let folder = Path::new(&dataset.shown(shard)).join(image.row.to_string());
        Some((place, folder.join(&image.path)))
    };
    let renamed: Vec<_> = dataset.images.iter().enumerate().filter_map(renamed).collect();
    renamed.into_iter().for_each(|(place, path)| dataset.images[place].path = path);
}

pub(super) fn read(
    name: &str,
    path: &Path,
    source: &Source,
    options: &ReadOptions,
) -> Result<Dataset> {
    let mut samples = Samples {
        dataset: Dataset::new(name, source.format, &source.folder),
        table: Table::empty(path),
        split: None,
        subset: None,
        passed_over: HashSet::new(),
    };
    source.listing.iter().for_each(|listing| listing.report_gaps(&mut samples.dataset));
    // A shard that is named by itself is read whatever a card says.
    let card = source.listing.is_some().then_some(&*source.folder);
    let shards = hub::select(card, &source.files);
    samples.dataset.notes.extend(shards.notes);
    let of_other_configs =
        shards.of_other_configs.into_iter().map(|file| (file, Role::Ignored("other configs")));
    samples.dataset.inventory.claims.extend(of_other_configs);
    samples.subset = options.subset.clone().map(|subset| (subset, shards.files.len()));
    for (place, (file, split)) in shards.files.iter().enumerate() {
        samples.split.clone_from(split);
        samples.dataset.shards.push(file.clone());
        if options.subset.as_ref().is_some_and(|part| !part.needs_shard(place, shards.files.len()))
        {
            continue;
        }
        match source.format {
            Format::Parquet => guarded(file, || parquet::add(file, &mut samples)),
            Format::Arrow => arrow::add(file, &mut samples),
            Format::Npz => npz::add(file, &mut samples),
            _ => webdataset::add(file, &mut samples),
        }?;
    }
    samples.finish(path, options.label.as_deref())
}
