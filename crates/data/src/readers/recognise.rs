//! Tells a dataset's format from its path alone.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use words::list;

use super::{exports, folders, object_rows, shards, yolo};
use crate::walk::{Listing, has_extension, holds_video};
use crate::{Error, Format, Result, column_key, files, table, text};

/// So many files of one extension are opened to recognise a folder; the rest are taken to be alike.
const FILES_OPENED: usize = 200;
const FEWEST_LOOSE_IMAGES: usize = 10;

pub(super) struct Source {
    pub(super) format: Format,
    /// The folder that was named, or that holds the file that was.
    pub(super) folder: PathBuf,
    /// The annotation files.
    pub(super) files: Vec<PathBuf>,
    /// Present when a folder was named.
    pub(super) listing: Option<Listing>,
}

impl Source {
    pub(super) fn at(path: &Path, stated: Option<Format>) -> Result<Self> {
        let path = std::path::absolute(path).map_err(|error| Error::unreadable(path, error))?;
        let real = files::real(&path).map_err(|error| Error::unreadable(&path, error))?;
        if files::is_dir(&real) {
            return Self::in_folder(real, stated);
        }
        // A linked file belongs to the folder of the link, as in the Hugging Face cache.
        let folder = path.parent().and_then(|folder| files::real(folder).ok()).unwrap_or_default();
        let file = folder.join(path.file_name().unwrap_or_default());
        let by_extension = [
            (&["json"][..], Format::Coco),
            (&["yaml", "yml"], Format::Yolo),
            (&["xml"], Format::Voc),
            (table::EXTENSIONS, Format::Manifest),
        ];
        let fallback = || {
            if has_extension(&file, &["json"]) && is_list_of_rows(&text::head(&file)) {
                return Some(Format::Manifest);
            }
            by_extension
                .iter()
                .find(|(extensions, _)| has_extension(&file, extensions))
                .map(|&(_, format)| format)
        };
        let of_frames = || match () {
            _ if holds_video(&file) => Some(Format::Video),
            _ => has_extension(&file, &["dcm", "dicom"]).then_some(Format::Dicom),
        };
        let format = stated.or_else(of_frames).or_else(|| shards::format_of(&file));
        let format = format.or_else(|| by_content(&file)).or_else(|| exports::format_of(&file));
        let advice = "is not a dataset; give a folder or archive of images, a video, a manifest, or a \
                      Parquet, COCO, YOLO, VOC, CVAT or Open Images file";
        let format = format.or_else(fallback).ok_or_else(|| Error::new(&path, advice))?;
        Ok(Self { format, folder, files: vec![file], listing: None })
    }

    fn in_folder(folder: PathBuf, stated: Option<Format>) -> Result<Self> {
        // The two share their layout, and the reader tells them apart by their rows.
        let stated =
            stated.map(|format| if format == Format::Dota { Format::Yolo } else { format });
        let listing = Listing::of(&folder)?;
        let mut found: BTreeMap<Format, Vec<PathBuf>> = BTreeMap::new();
        let of_kind = |extensions: &'static [&str]| {
            listing
                .others
                .iter()
                .filter(|path| has_extension(path, extensions))
                .map(|path| folder.join(path))
        };
        let kinds: [&[&str]; 4] =
            [&["json"], &["yaml", "yml", "data"], &["xml"], &["csv", "jsonl", "parquet"]];
        for file in kinds.into_iter().flat_map(|kind| of_kind(kind).take(FILES_OPENED)) {
            if let Some(format) = by_content(&file) {
                found.entry(format).or_default().push(file);
            }
        }
        // Beside many loose images, shards are what those were unpacked from.
        for file in of_kind(&["parquet", "tar", "arrow", "npz"])
            .filter(|_| stated.is_some() || listing.images.len() < FEWEST_LOOSE_IMAGES)
        {
            shards::format_of(&file)
                .into_iter()
                .for_each(|format| found.entry(format).or_default().push(file.clone()));
        }
        if let Some(files) = found.get_mut(&Format::Voc) {
            let others: HashSet<PathBuf> = of_kind(&["xml"])
                .take(FILES_OPENED)
                .filter(|f| by_content(f) == Some(Format::Cvat))
                .collect();
            *files = of_kind(&["xml"]).filter(|file| !others.contains(file)).collect();
        }
        // A stray XML file among class folders does not make them VOC.
        if stated.is_none()
            && found.get(&Format::Voc).is_some_and(|files| 5 * files.len() < listing.images.len())
        {
            found.remove(&Format::Voc);
        }
        if !found.contains_key(&Format::Yolo) && yolo::has_label_files(&folder, &listing) {
            found.insert(Format::Yolo, Vec::new());
        }
        // A tool's own export often stays beside the one that was made for training.
        if found.is_empty() || stated.is_some() {
            found.extend(find_exports(&folder, &listing));
        }
        if found.is_empty() && stated.is_none() || stated == Some(Format::Manifest) {
            let tables = object_rows::find_tables(&folder, &listing);
            found.extend((!tables.is_empty()).then_some((Format::Manifest, tables)));
        }
        // Beside many images, videos are what those were taken from.
        let videos = listing.others.iter().filter(|file| holds_video(&folder.join(file))).count();
        let are_videos = videos > 0 && listing.images.len() <= videos;
        let format = match (stated, &found.keys().copied().collect::<Vec<_>>()[..]) {
            (
                Some(format @ (Format::Folders | Format::Yolo | Format::Video | Format::Dicom)),
                _,
            ) => format,
            (None, []) if are_videos => Format::Video,
            (Some(format), _) if found.contains_key(&format) => format,
            (Some(format), _) => {
                return Err(Error::new(
                    &folder,
                    format!("holds no file in the {format} format; name the file itself"),
                ));
            }
            (None, []) => Format::Folders,
            (None, &[format]) => format,
            (None, _) => {
                let example = |(format, files): (&Format, &Vec<PathBuf>)| match files
                    .first()
                    .and_then(|file| file.strip_prefix(&folder).ok())
                {
                    Some(file) => format!("{format} ({})", file.display()),
                    None => format.to_string(),
                };
                let formats = list(found.iter().map(example), 8);
                return Err(Error::new(
                    &folder,
                    format!(
                        "holds annotations in several formats: {formats}; name one file or \
                         folder, or choose with --format"
                    ),
                ));
            }
        };
        Ok(Self {
            format,
            files: found.remove(&format).unwrap_or_default(),
            folder,
            listing: Some(listing),
        })
    }
}

/// Of a format with a file for each image, all such files are taken, as some may be empty or damaged.
fn find_exports(folder: &Path, listing: &Listing) -> BTreeMap<Format, Vec<PathBuf>> {
    let of_kind = |extension: &'static str| {
        let files = listing.others.iter().filter(move |file| has_extension(file, &[extension]));
        files.map(|file| folder.join(file))
    };
    let mut found: BTreeMap<Format, Vec<PathBuf>> = BTreeMap::new();
    // KITTI's calibration files come before its labels.
    let spread = |extension| {
        of_kind(extension).step_by(of_kind(extension).count().div_ceil(FILES_OPENED).max(1))
    };
    for file in exports::EXTENSIONS.iter().copied().flat_map(spread) {
        exports::format_of(&file)
            .into_iter()
            .for_each(|format| found.entry(format).or_default().push(file.clone()));
    }
    let stems: HashSet<_> = listing.images.iter().filter_map(|image| image.file_stem()).collect();
    for (format, extension) in
        [(Format::LabelMe, "json"), (Format::Bdd, "json"), (Format::Kitti, "txt")]
    {
        let Some(files) = found.get_mut(&format) else { continue };
        let folders: HashSet<_> =
            files.iter().filter_map(|file| file.parent()?.file_name()).collect();
        let is_one = |file: &PathBuf| {
            let is_beside = file
                .parent()
                .and_then(Path::file_name)
                .is_some_and(|parent| folders.contains(parent));
            (is_beside && file.file_stem().is_some_and(|stem| stems.contains(stem)))
                || exports::format_of(file) == Some(format)
        };
        *files = of_kind(extension).filter(is_one).collect();
    }
    // VIA saves the same regions as JSON and as CSV, which it does not always write well.
    if let Some(files) = found.get_mut(&Format::Via) {
        let all: HashSet<PathBuf> = files.iter().cloned().collect();
        files.retain(|file| {
            !has_extension(file, &["csv"]) || !all.contains(&file.with_extension("json"))
        });
    }
    // A stray file among class folders does not change their format.
    found.retain(|format, files| {
        !matches!(format, Format::LabelMe | Format::Kitti)
            || 5 * files.len() >= listing.images.len()
    });
    found
}

/// A JSON list that is not one of COCO results.
fn is_list_of_rows(head: &str) -> bool {
    let has = |key: &str| head.contains(&format!("\"{key}\""));
    let are_results =
        if has("bbox") { has("category_id") || has("score") } else { has("image_id") };
    head.trim_start().starts_with('[') && !are_results
}

fn by_content(file: &Path) -> Option<Format> {
    let (head, is) = (text::head(file), |extensions: &[&str]| has_extension(file, extensions));
    let has_key = |key: &str, sign: char| {
        text::lines(&head).any(|(_, line)| {
            line.strip_prefix(key).is_some_and(|rest| rest.trim_start().starts_with(sign))
        })
    };
    let first_lines =
        || column_key(&text::lines(&head).take(8).map(|(_, line)| line).collect::<String>());
    let lists_files = || match is(&["parquet"]) {
        true => shards::format_of(file).is_none(),
        false => ["file", "image", "path"].iter().any(|name| first_lines().contains(name)),
    };
    let names_split = || {
        let mut settings = text::lines(&head).filter_map(|(_, line)| line.split_once(':'));
        settings.any(|(key, value)| yolo::split_of_key(key.trim(), value).is_some())
    };
    // Label Studio puts a short `notes.json` with the categories alone beside its YOLO labels.
    let lists_only_classes = || {
        serde_json::from_str::<serde_json::Value>(&head)
            .is_ok_and(|whole| whole["images"].is_null() && whole["annotations"].is_null())
    };
    let coco_keys = ["\"file_name\"", "\"categories\"", "\"category_id\""];
    match () {
        _ if folders::is_metadata(file) && lists_files() => Some(Format::ImageFolder),
        _ if is(&["json"])
            && ["\"images\"", "\"annotations\"", "\"supercategory\"", "\"categories\""]
                .iter()
                .any(|key| head.contains(key))
            && head.trim_start().starts_with('{')
            && !exports::is_bdd(&head)
            && !lists_only_classes()
            && coco_keys.iter().any(|key| head.contains(key)) =>
        {
            Some(Format::Coco)
        }
        _ if is(&["yaml", "yml"])
            && (has_key("names", ':') || has_key("nc", ':'))
            && names_split() =>
        {
            Some(Format::Yolo)
        }
        _ if is(&["data"]) && has_key("names", '=') => Some(Format::Yolo),
        _ if is(&["xml"]) && head.contains("<annotations") => Some(Format::Cvat),
        _ if is(&["xml"]) && head.contains("<annotation") => Some(Format::Voc),
        _ if is(&["csv", "tsv"])
            && first_lines().contains("imageid")
            && first_lines().contains("labelname") =>
        {
            Some(Format::OpenImages)
        }
        _ => None,
    }
}
