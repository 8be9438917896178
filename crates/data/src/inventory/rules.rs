//! The stated rules by which a file that no reader took is ignored. What no rule covers is unexplained.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use super::ImageNames;
use crate::table::{self, Side};
use crate::vocabulary::{lower_name, name_of, speaks_of_predictions};
use crate::walk::{Listing, has_extension, holds_video, is_named_as_image};
use crate::{Dataset, Role, UnreadKind, class_key, files, text};

#[rustfmt::skip]
const BY_EXTENSION: [(&str, &[&str]); 4] = [
    ("documentation", &[
        "md", "rst", "pdf", "doc", "docx", "odt", "rtf", "pptx", "html", "htm", "tex", "bib", "cff",
        "url",
    ]),
    ("code", &[
        "py", "ipynb", "sh", "bat", "ps1", "m", "r", "jl", "lua", "js", "ts", "css", "c", "cc", "cpp",
        "cu", "h", "hpp", "rs", "java", "toml", "cfg", "ini", "lock", "prototxt", "dvc",
    ]),
    ("models", &[
        "pt", "pth", "onnx", "safetensors", "ckpt", "weights", "engine", "tflite", "pb", "keras",
        "caffemodel",
    ]),
    ("logs and caches", &["log", "cache", "pyc", "md5", "sha1", "sha256", "bak", "tmp"]),
];
#[rustfmt::skip]
const DOCUMENTS: [&str; 10] = [
    "readme", "license", "licence", "copying", "notice", "citation", "changelog", "authors",
    "makefile", "dockerfile",
];
const ARCHIVES: &[&str] = &["zip", "tar", "gz", "tgz", "bz2", "xz", "zst", "7z", "rar"];
const ARRAYS: &[&str] =
    &["npy", "npz", "h5", "hdf5", "nii", "tfrecord", "tfrecords", "mdb", "arrow"];
const TEXTS: &[&str] = &[
    "txt", "csv", "tsv", "tab", "json", "jsonl", "ndjson", "xml", "yaml", "yml", "names", "data",
    "lst", "list", "labels",
];
const BINARY_TABLES: &[&str] =
    &["xlsx", "xlsm", "xls", "ods", "parquet", "mat", "pkl", "pickle", "p", "db", "sqlite"];

/// What is known of a dataset when the files that it left are judged.
pub(super) struct Rules<'a> {
    dataset: &'a Dataset,
    images: ImageNames,
    /// The number of its images, in all and in each split.
    sizes: BTreeSet<usize>,
    /// The folder and the stem of each list that was read.
    read_lists: HashSet<PathBuf>,
    has_any_box: bool,
}

impl<'a> Rules<'a> {
    pub(super) fn of(dataset: &'a Dataset) -> Self {
        let mut by_split = BTreeMap::new();
        dataset.images.iter().for_each(|image| *by_split.entry(&image.split).or_default() += 1);
        Self {
            dataset,
            images: ImageNames::of(dataset),
            sizes: by_split.into_values().chain([dataset.images.len()]).collect(),
            read_lists: dataset
                .lists
                .iter()
                .chain(&dataset.sources)
                .map(|file| file.with_extension(""))
                .collect(),
            has_any_box: dataset.images.iter().any(|image| !image.boxes.is_empty()),
        }
    }

    /// The rule that ignores a file which is no image, or else what the file looks like.
    pub(super) fn judge(&self, file: &Path) -> Result<&'static str, UnreadKind> {
        let (path, name) = (self.dataset.root.join(file), lower_name(file));
        if holds_video(&path) {
            return Err(UnreadKind::Container);
        }
        if let Some((rule, _)) = BY_EXTENSION.iter().find(|(_, known)| has_extension(file, known)) {
            return Ok(rule);
        }
        if let Some(owner) = self.images.owner_of(file) {
            let image = &self.dataset.images[owner];
            let repeats_mask = || !image.masks.is_empty() && has_shapes(&text::head(&path));
            let is_annotated = (self.has_any_box && !image.lacks_label_file) || repeats_mask();
            return is_annotated
                .then_some("further files of annotated images")
                .ok_or(UnreadKind::LabelFile);
        }
        let size = files::size(&path).unwrap_or_default();
        match () {
            _ if DOCUMENTS.iter().any(|start| name.starts_with(start)) => Ok("documentation"),
            _ if size == 0 => Ok("empty files"),
            _ if is_of_a_run(file) => Ok("training runs"),
            _ if has_extension(file, ARCHIVES) && self.is_unpacked(file) => Ok("unpacked archives"),
            _ if self.is_other_shard(file) => Ok("shards of other configurations"),
            _ if has_extension(file, ARCHIVES) || has_extension(file, ARRAYS) => {
                Err(UnreadKind::Container)
            }
            _ if self.is_other_form(&path) => Ok("other forms of a list"),
            _ if has_extension(file, BINARY_TABLES) => Err(UnreadKind::Table),
            _ if has_extension(file, TEXTS) => self.judge_text(&path, size),
            _ => Err(UnreadKind::Other),
        }
    }

    fn judge_text(&self, path: &Path, size: u64) -> Result<&'static str, UnreadKind> {
        const FEWEST_ROWS: usize = 10;
        let head = text::head(path);
        let rows = text::lines(&head).count();
        // Labels may go by the order of the images, under a header or not.
        let has_row_for_each = rows >= FEWEST_ROWS
            && (self.sizes.contains(&rows) || self.sizes.contains(&(rows - 1)))
            && !has_extension(path, &["json", "xml", "yaml", "yml"]);
        match () {
            // `fix negatives` writes these beside the images that it adds.
            _ if head.starts_with("file,source,rank,log_odds") => Ok("secondpoll's output"),
            _ if holds_answers(path) => Ok("predictions"),
            _ if self.lists_classes(&head, rows) => Ok("lists of classes"),
            // A long text is data, even if its start names no image.
            _ if self.images.are_named_in(&head) || has_row_for_each || size > text::HEAD_BYTES => {
                Err(UnreadKind::Table)
            }
            // It may be the label file of an image that has another name, or is missing.
            _ if has_extension(path, &["txt", "xml"]) && is_annotation(&head) => {
                Err(UnreadKind::LabelFile)
            }
            _ if is_data(&head) => Err(UnreadKind::Table),
            _ if lower_name(path).contains("class") => Ok("lists of classes"),
            _ => Ok("texts that name no image"),
        }
    }

    fn lists_classes(&self, head: &str, rows: usize) -> bool {
        let (classes, text) = (&self.dataset.classes, class_key(head));
        let is_short = rows <= 2 * classes.len() + 2 && !self.sizes.contains(&rows);
        classes.len() > 1
            && is_short
            && classes.iter().all(|class| text.contains(&class_key(class)))
    }

    /// An archive often stays beside what was unpacked from it.
    fn is_unpacked(&self, archive: &Path) -> bool {
        let (root, name) = (&self.dataset.root, archive.file_prefix().unwrap_or_default());
        root.ends_with(name) || files::is_dir(&root.join(archive).with_file_name(name))
    }

    /// As `train.json` is beside a `train.txt` that was read.
    fn is_other_form(&self, path: &Path) -> bool {
        std::path::absolute(path.with_extension(""))
            .is_ok_and(|bare| self.read_lists.contains(&bare))
    }

    fn is_other_shard(&self, file: &Path) -> bool {
        let is_alike = |shard: &PathBuf| shard.extension() == file.extension();
        self.dataset.archive.is_none() && self.dataset.shards.first().is_some_and(is_alike)
    }
}

/// Whether most of a text is numbers or the names of images, as in a list that calls them otherwise.
fn is_data(head: &str) -> bool {
    const FEWEST_CELLS: usize = 10;
    let cells = head.split(|sign: char| sign.is_whitespace() || ",;:[]\"".contains(sign));
    let cells = Vec::from_iter(cells.filter(|cell| !cell.is_empty()));
    let numbers = cells.iter().filter(|cell| cell.parse::<f64>().is_ok()).count();
    let images = cells.iter().filter(|cell| is_named_as_image(cell.as_ref())).count();
    images >= FEWEST_CELLS || (numbers >= FEWEST_CELLS && 10 * numbers >= 9 * cells.len())
}

fn has_shapes(head: &str) -> bool {
    const KEYS: [&str; 5] = ["box", "points", "polygon", "shapes", "objects"];
    KEYS.iter().any(|key| head.contains(key)) || is_annotation(head)
}

/// Whether a text is rows of a class and four or more coordinates, or a VOC file.
fn is_annotation(head: &str) -> bool {
    let is_row = |(_, line): (u64, &str)| {
        line.split([' ', ',', '\t']).filter(|cell| cell.parse::<f64>().is_ok()).count() >= 4
    };
    head.contains("<annotation")
        || (!head.trim().is_empty() && text::lines(head).take(3).all(is_row))
}

/// Ultralytics and the experiment trackers write their plots and tables into such folders.
pub(super) fn is_of_a_run(file: &Path) -> bool {
    let mut folders = file.iter().rev().skip(1);
    folders
        .any(|name| ["runs", "wandb", "mlruns", "lightning_logs"].map(OsStr::new).contains(&name))
}

/// Whether a table holds a model's answers or a competition's sample of them, by its name or header.
pub(crate) fn holds_answers(table: &Path) -> bool {
    let (name, head) = (name_of(table), text::head(table));
    let header = text::lines(&head).next().map_or("", |(_, line)| line);
    let is_answer =
        |heading| table::side(heading).is_some_and(|(side, _)| side == Side::Prediction);
    // Kaggle keeps the truth of a competition under the heading of its predictions.
    !name.to_lowercase().contains("solution")
        && (speaks_of_predictions(&name)
            || (has_extension(table, &["csv", "tsv"])
                && header.split([',', ';', '\t']).any(is_answer)))
}

impl Dataset {
    /// Removes from `images` the plots of training runs, and the pictures that a README shows, unless
    /// their folder holds others.
    pub(crate) fn pass_over_illustrations(&mut self, images: &mut Vec<PathBuf>, listing: &Listing) {
        let is_read_me = |file: &&PathBuf| name_of(file).eq_ignore_ascii_case("readme.md");
        let read_mes = listing.others.iter().filter(is_read_me).take(20);
        let text = String::from_iter(read_mes.map(|file| text::head(&self.root.join(file))));
        let is_shown = |image: &Path| {
            let name = name_of(image);
            ['/', '(', '"'].iter().any(|before| text.contains(&format!("{before}{name}")))
        };
        if !text.is_empty() {
            let folders: HashSet<PathBuf> = (images.chunk_by(|a, b| a.parent() == b.parent()))
                .filter(|neighbours| !neighbours.iter().all(|image| is_shown(image)))
                .filter_map(|neighbours| Some(neighbours[0].parent()?.into()))
                .collect();
            let is_apart = |image: &Path| image.parent().is_some_and(|at| !folders.contains(at));
            let shown = images.extract_if(.., |image| !folders.is_empty() && is_apart(image));
            self.claim_all(shown.collect(), Role::Ignored("documentation"));
        }
        // `runs` may be a class, but then its images lie in no folder of a task.
        let is_plot = |image: &Path| is_of_a_run(image) && image.parent().is_some_and(is_of_a_run);
        if !images.iter().all(|image| is_plot(image)) {
            let plots = images.extract_if(.., |image| is_plot(image)).collect();
            self.claim_all(plots, Role::Ignored("training runs"));
        }
    }
}
