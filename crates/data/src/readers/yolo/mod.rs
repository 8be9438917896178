//! YOLO: a text file of boxes for each image, described by a YAML, a Darknet file or nothing.

mod config;
mod dota;
pub(crate) mod labels;
mod left_out;

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use words::{count, list};

use super::annotated::Annotated;
use super::read_ahead::read_ahead;
use super::recognise::Source;
use crate::walk::{Listing, entries, has_extension};
use crate::{
    BoundingBox, CoordinateSpace, Error, FaultKind, Format, Image, Result, Role, Split, UnreadKind,
    files, text,
};
use config::{Config, exists};
pub(crate) use config::{pose_numbers, split_of_key};

/// A configuration names every id up to the last, so they must stay small.
pub(crate) const MOST_CLASSES: u64 = 1 << 16;

/// An image, or where it is absent its name, and the place of its label file.
#[derive(Clone)]
struct Pair {
    image: Result<PathBuf, PathBuf>,
    labels: PathBuf,
    split: Option<Split>,
}

/// Whether a folder without a configuration file holds YOLO labels.
pub(super) fn has_label_files(folder: &Path, listing: &Listing) -> bool {
    let has_rows = |file: &PathBuf| {
        let head = text::head(&folder.join(file));
        dota::has_rows(file, &head)
            || labels::parse(file, &head, None).is_ok_and(|rows| !rows.is_empty())
    };
    let stems: HashSet<_> = listing.images.iter().filter_map(|image| image.file_stem()).collect();
    let is_paired = |file: &&PathBuf| {
        stems.is_empty() || file.file_stem().is_some_and(|stem| stems.contains(stem))
    };
    label_files(listing).filter(is_paired).take(200).any(has_rows)
}

pub(crate) fn label_files(listing: &Listing) -> impl Iterator<Item = &PathBuf> {
    listing.others.iter().filter(|file| has_extension(file, &["txt"]) && !is_names(file))
}

fn is_names(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    has_extension(file, &["names", "labels"])
        || ["classes.txt", "labels.txt", "_classes.txt"].contains(&&*name)
}

pub(super) fn read(source: &Source, into: &mut Annotated) -> Result<()> {
    let (config, pairs) = match &source.files[..] {
        [] => undescribed(source, into)?,
        [file] => described(file, into)?,
        files => {
            let files = list(files.iter().map(|file| into.dataset.shown(file)), 4);
            return Err(Error::new(
                &source.folder,
                format!("holds several YOLO datasets: {files}; name one of these files"),
            ));
        }
    };
    let (mut undeclared, mut empty, mut absent, mut mixed) = (BTreeMap::new(), 0, 0, Vec::new());
    into.dataset.class_ids.clone_from(&config.names);
    into.dataset.pose_settings.clone_from(&config.pose_settings);
    claim_class_lists(source, &config, &pairs, into);
    let mut heads = pairs.iter().map(|pair| (&pair.labels, text::head(&pair.labels)));
    let first = heads.find(|(_, head)| head.contains(' '));
    if first.is_some_and(|(file, head)| dota::has_rows(file, &head)) {
        into.dataset.format = Format::Dota;
    }
    let has_images = pairs.iter().any(|pair| pair.image.is_ok());
    let content = |Pair { labels, .. }: &Pair| files::is_file(labels).then(|| text::read(labels));
    for (pair, content) in read_ahead(&pairs, content) {
        let (Pair { image: found, labels, split }, lacks_label_file) =
            (pair.clone(), content.is_none());
        if has_images && found.is_err() && !lacks_label_file {
            let error = Error::new(&labels, "no image was found for this label file");
            into.dataset.fault(FaultKind::Unusable, &labels, error.reason());
            into.miss(&labels, error);
            continue;
        }
        let read = content.unwrap_or(Ok(String::new())).and_then(|content| {
            if into.dataset.format == Format::Dota {
                return dota::image(&labels, &content, &mut into.classes);
            }
            let rows = labels::parse(&labels, &content, pose_numbers(&config.pose_settings))?;
            let polygons = rows.iter().filter(|row| !row.polygon.is_empty()).count();
            mixed.extend((0 < polygons && polygons < rows.len()).then(|| labels.clone()));
            let object = |&labels::Row { class: id, rect, .. }: &labels::Row| {
                let name = config.names.get(&id).cloned();
                if name.is_none() && !config.names.is_empty() {
                    undeclared.entry(id).or_insert_with(|| labels.clone());
                }
                BoundingBox::new(into.classes.place(&name.unwrap_or_else(|| id.to_string())), rect)
            };
            let (boxes, space) = (rows.iter().map(object).collect(), CoordinateSpace::Relative);
            Ok(Image { boxes, space, is_outlined: polygons > 0, ..Image::default() })
        });
        let image = match read {
            Ok(image) => image,
            Err(error) => {
                into.skip(&labels, error);
                continue;
            }
        };
        *if lacks_label_file { &mut absent } else { &mut empty } +=
            usize::from(image.boxes.is_empty());
        let path = found.clone().unwrap_or_else(|name| name);
        let annotation = (!lacks_label_file).then(|| labels.into());
        into.add_located(Image { path, split, lacks_label_file, annotation, ..image }, found.ok());
    }
    for (id, file) in undeclared {
        into.dataset.fault(FaultKind::UndeclaredClass, &file, format!("class id {id}"));
    }
    for file in mixed {
        into.dataset.fault(FaultKind::MixedRows, &file, "rows of both boxes and polygons".into());
    }
    if empty + absent > 0 {
        into.dataset.notes.push(format!(
            "Negative images: {empty} with an empty label file, {absent} without one."
        ));
    }
    Ok(())
}

/// Labelling tools leave copies of the class names beside the labels. One that differs is not claimed.
fn claim_class_lists(source: &Source, config: &Config, pairs: &[Pair], into: &mut Annotated) {
    let beside_labels = pairs.iter().filter_map(|pair| pair.labels.parent());
    let folders: HashSet<&Path> = beside_labels.chain([&*source.folder]).collect();
    for file in folders.into_iter().map(|folder| folder.join("classes.txt")) {
        if files::is_file(&file) && config::names_in(&file).is_ok_and(|names| names == config.names)
        {
            into.dataset.inventory.claims.insert(file, Role::Annotation);
        }
    }
    let notes = source.folder.join("notes.json");
    if text::head(&notes).contains("\"categories\"") {
        into.ignore_file(&notes, "Label Studio's notes");
    }
}

fn described(file: &Path, into: &mut Annotated) -> Result<(Config, Vec<Pair>)> {
    let (config, mut pairs) = (Config::read(file)?, Vec::new());
    let mut moved = Vec::new();
    for (split, written) in &config.splits {
        let found = config.resolve(file, written);
        let as_written = file.with_file_name(&config.base).join(written);
        if let Some(found) = found.as_ref().filter(|_| !exists(&as_written)) {
            moved.push(format!("{split} in {}", into.dataset.shown(found)));
        }
        let before = pairs.len();
        match (found, config.resolve(file, &labels_folder(written))) {
            (Some(list), _) if files::is_file(&list) => {
                pairs.extend(listed(&config, &list, split, into)?)
            }
            (Some(folder), _) => {
                pairs.extend(in_folder(&folder, &labels_folder(&folder), Some(split), into)?)
            }
            (None, Some(labels)) => pairs.extend(in_folder(&labels, &labels, Some(split), into)?),
            (None, None) => {}
        }
        if pairs.len() == before {
            let problem = format!(
                "its {split} images were not found at {}; correct that path",
                config.base.join(written).display()
            );
            into.miss(&config.base.join(written), Error::new(file, problem.clone()));
            into.dataset.missing_splits.push((split.clone(), problem));
        }
    }
    if !moved.is_empty() {
        into.dataset.notes.push(format!(
            "The file's paths do not exist as written, so they were sought from its own folder: \
             {}.",
            list(moved, 6)
        ));
    }
    into.dataset.sources.extend(config.names_file.clone());
    into.dataset.leave_unread(UnreadKind::OutsideSplits, left_out::find(&pairs));
    into.dataset.leave_unread(UnreadKind::LabelFile, left_out::misplaced(&pairs));
    Ok((config, pairs))
}

fn undescribed(source: &Source, into: &mut Annotated) -> Result<(Config, Vec<Pair>)> {
    let folder = &source.folder;
    let inside =
        source.listing.iter().flat_map(|listing| &listing.others).map(|file| folder.join(file));
    let beside = || entries(folder.parent()?).into_iter().find(|file| is_names(file));
    let names = inside.filter(|file| is_names(file)).min().or_else(beside);
    into.dataset.notes.push(names.as_ref().map_or(
        "No list of class names was found, so classes go by their ids.".into(),
        |file| {
            format!("Read the class names from {}.", file.file_name().unwrap_or_default().display())
        },
    ));
    into.dataset.sources.extend(names.clone());
    let names = names.as_deref().map(config::names_in).transpose()?.unwrap_or_default();
    Ok((Config { names, ..Config::default() }, in_folder(folder, folder, None, into)?))
}

/// The last `images` in a path becomes `labels`.
fn labels_folder(images: &Path) -> PathBuf {
    let is_images = |folder: &&Path| {
        folder
            .file_name()
            .is_some_and(|name| name.eq_ignore_ascii_case("images") || name == "JPEGImages")
    };
    let Some(folder) = images.ancestors().find(is_images) else { return images.into() };
    let capitalised = folder.ends_with("Images").then_some("Labels");
    let names = capitalised.into_iter().chain(["labels"]).chain(dota::FOLDERS);
    let present =
        names.map(|name| folder.with_file_name(name)).find(|labels| files::is_dir(labels));
    let labels = present.unwrap_or_else(|| folder.with_file_name("labels"));
    labels.iter().chain(images.iter().skip(folder.iter().count())).collect()
}

/// In a `labels` folder or, as Darknet has it, beside the image.
fn labels_of(image: &Path) -> PathBuf {
    let (beside, apart) = (image.with_extension("txt"), labels_folder(image).with_extension("txt"));
    if files::is_file(&beside) && !files::is_file(&apart) { beside } else { apart }
}

/// Every image under `images`, and every label file under `labels` that belongs to none of them.
fn in_folder(
    images: &Path,
    labels: &Path,
    split: Option<&Split>,
    into: &mut Annotated,
) -> Result<Vec<Pair>> {
    let split_of = |path: &Path| {
        split.cloned().or_else(|| {
            path.parent()?.iter().find_map(|name| Split::recognise(&name.to_string_lossy()))
        })
    };
    let listing = Listing::of(images)?;
    let pair = |path: &PathBuf| Pair {
        labels: labels_of(&images.join(path)),
        image: Ok(images.join(path)),
        split: split_of(path),
    };
    let mut pairs: Vec<Pair> = listing.images.par_iter().map(pair).collect();
    let paired: HashSet<PathBuf> = pairs.iter().map(|pair| pair.labels.clone()).collect();
    let label_listing =
        if files::is_dir(labels) { Listing::of(labels)? } else { Listing::default() };
    let is_labels = |file: &Path| {
        let head = text::head(file);
        let rows = labels::parse(file, &head, None);
        // Only its rows tell the labels of `test_01.jpg` from a list of a split's images.
        match Split::recognise(&file.file_stem().unwrap_or_default().to_string_lossy()) {
            _ if dota::has_rows(file, &head) => true,
            Some(_) => rows.is_ok_and(|rows| !rows.is_empty()),
            None => rows.is_ok() || file.iter().any(|name| name == "labels"),
        }
    };
    let lone: Vec<&PathBuf> = label_files(&label_listing)
        .filter(|file| !paired.contains(&labels.join(file)) && is_labels(&labels.join(file)))
        .collect();
    if !pairs.is_empty() {
        if let Some(first) = lone.first() {
            into.dataset.fault(
                FaultKind::Unusable,
                &labels.join(first),
                format!("{} without an image", count(lone.len(), "label file")),
            );
        }
        return Ok(pairs);
    }
    let names: Vec<PathBuf> = lone.iter().map(|file| file.with_extension("")).collect();
    let found = into.locator.find_all(&names, &labels.join("labels.txt"), split);
    for (file, image) in lone.into_iter().zip(found) {
        let name = PathBuf::from(into.dataset.shown(&labels.join(file)));
        pairs.push(Pair {
            image: image.ok_or(name),
            labels: labels.join(file),
            split: split_of(file),
        });
    }
    Ok(pairs)
}

/// The images that a text file lists, one on each line.
fn listed(config: &Config, list: &Path, split: &Split, into: &mut Annotated) -> Result<Vec<Pair>> {
    let names: Vec<PathBuf> =
        text::lines(&text::read(list)?).map(|(_, line)| text::portable_path(line)).collect();
    into.dataset.sources.push(list.into());
    let found = into.locator.find_all(&names, list, Some(split));
    let pair = |(name, image): (PathBuf, Option<PathBuf>)| {
        // The labels may have stayed where the list says, though the images have moved.
        let as_listed = || {
            [labels_folder(&name), name.clone()]
                .into_iter()
                .find_map(|path| config.resolve(list, &path.with_extension("txt")))
        };
        let labels = image
            .as_deref()
            .map(labels_of)
            .filter(|labels| files::is_file(labels))
            .or_else(as_listed)
            .unwrap_or_default();
        Pair { image: image.ok_or(name.clone()), labels, split: Some(split.clone()) }
    };
    Ok(names.into_iter().zip(found).map(pair).collect())
}
