//! Lists the files under a folder, without the litter of operating systems and editors.

use std::collections::{HashSet, VecDeque};
use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use words::list;

use crate::blob::frame::is_video;
use crate::dataset::is_litter;
use crate::{Dataset, Error, Result, files};

/// Formats that are decoded, then those that are named as unsupported.
pub(crate) const IMAGE_EXTENSIONS: &[&str] = &[
    "jpg", "jpeg", "jpe", "jfif", "mpo", "png", "apng", "webp", "tif", "tiff", "bmp", "gif", "pnm",
    "ppm", "pgm", "pbm", "pam", "heic", "heif", "avif", "dcm", "dicom", "jxl", "jp2", "exr", "hdr",
    "psd", "svg", "tga", "cr2", "cr3",
];
const TEXT_EXTENSIONS: &[&str] =
    &["txt", "json", "jsonl", "xml", "csv", "tsv", "yaml", "yml", "md"];

/// Paths relative to the folder, sorted.
#[derive(Default)]
pub(crate) struct Listing {
    pub(crate) images: Vec<PathBuf>,
    pub(crate) others: Vec<PathBuf>,
    unreadable: Vec<(PathBuf, std::io::Error)>,
    /// Links to folders that are listed under another name, or that lead back above the root.
    pub(crate) repeats: Vec<PathBuf>,
    /// How many hidden and system files or folders were passed over.
    pub(crate) litter: usize,
}

enum Entry {
    Litter,
    Image,
    Other,
    Folder,
    LinkedFolder,
}

/// What lies directly in a folder, sorted by name.
struct Folder {
    real: PathBuf,
    entries: std::io::Result<Vec<(OsString, std::io::Result<Entry>)>>,
}

impl Entry {
    fn of(entry: &fs::DirEntry) -> std::io::Result<Self> {
        if is_litter(&entry.file_name()) {
            return Ok(Self::Litter);
        }
        let is_linked = entry.file_type()?.is_symlink();
        let kind =
            if is_linked { entry.path().metadata()?.file_type() } else { entry.file_type()? };
        Ok(match () {
            _ if kind.is_dir() && is_linked => Self::LinkedFolder,
            _ if kind.is_dir() => Self::Folder,
            _ if kind.is_file() && is_image(&entry.path()) => Self::Image,
            _ => Self::Other,
        })
    }
}

impl Folder {
    fn read(path: &Path) -> Self {
        let real = path.canonicalize().unwrap_or_else(|_| path.into());
        let entries = fs::read_dir(&real).and_then(Iterator::collect).map(|entries: Vec<_>| {
            let named = entries.par_iter().map(|entry| (entry.file_name(), Entry::of(entry)));
            let mut named: Vec<_> = named.collect();
            named.par_sort_unstable_by(|(a, _), (b, _)| a.cmp(b));
            named
        });
        Self { real, entries }
    }
}

impl Listing {
    pub(crate) fn of(root: &Path) -> Result<Self> {
        if let Some(members) = files::members_below(root) {
            let (litter, members): (Vec<_>, Vec<_>) =
                members.into_iter().partition(|member| member.iter().any(is_litter));
            let (images, others) = members.into_iter().partition(|file| is_image(&root.join(file)));
            return Ok(Self { litter: litter.len(), ..Self::of_files(images, others) });
        }
        let real_root = root.canonicalize().map_err(|error| Error::unreadable(root, error))?;
        let (mut listing, mut seen) = (Self::default(), HashSet::new());
        // Linked folders wait at the back, so that a folder is listed under its own name if it has one.
        let mut folders = VecDeque::from([(PathBuf::new(), None)]);
        while let Some((path, read)) = folders.pop_front() {
            let Folder { real, entries } = read.unwrap_or_else(|| Folder::read(&root.join(&path)));
            if (real != real_root && real_root.starts_with(&real)) || !seen.insert(real) {
                listing.repeats.push(path);
                continue;
            }
            let entries = match entries {
                Ok(entries) => entries,
                Err(error) if seen.len() == 1 => return Err(Error::unreadable(root, error)),
                Err(error) => {
                    listing.unreadable.push((path, error));
                    continue;
                }
            };
            let mut inner = Vec::new();
            for (name, entry) in entries {
                let path = path.join(name);
                match entry {
                    Ok(Entry::Litter) => listing.litter += 1,
                    Ok(Entry::Image) => listing.images.push(path),
                    Ok(Entry::Other) => listing.others.push(path),
                    Ok(Entry::Folder) => inner.push(path),
                    Ok(Entry::LinkedFolder) => folders.push_back((path, None)),
                    Err(error) => listing.unreadable.push((path, error)),
                }
            }
            let read: Vec<_> =
                inner.par_iter().map(|path| Folder::read(&root.join(path))).collect();
            inner
                .into_iter()
                .zip(read)
                .for_each(|(path, read)| folders.push_front((path, Some(read))));
        }
        listing.images.par_sort_unstable();
        listing.others.par_sort_unstable();
        Ok(listing)
    }

    pub(crate) fn of_files(images: Vec<PathBuf>, others: Vec<PathBuf>) -> Self {
        Self { images, others, ..Self::default() }
    }

    /// Takes out the files that pass a test.
    pub(crate) fn extract(&mut self, test: impl Fn(&Path) -> bool) -> Vec<PathBuf> {
        let mut taken = Vec::from_iter(self.images.extract_if(.., |file| test(file)));
        taken.extend(self.others.extract_if(.., |file| test(file)));
        taken
    }

    pub(crate) fn of_file(file: &Path) -> Self {
        Self { images: Vec::from_iter(file.file_name().map(Into::into)), ..Self::default() }
    }

    /// Counts its videos among the images.
    pub(crate) fn with_videos(mut self, root: &Path) -> Self {
        self.images.extend(self.others.extract_if(.., |file| holds_video(&root.join(file))));
        self.images.sort_unstable();
        self
    }

    /// Tells the dataset what could not be listed.
    pub(crate) fn report_gaps(&self, dataset: &mut Dataset) {
        for (path, error) in &self.unreadable {
            dataset.skip(path, format!("cannot be read: {error}"));
        }
        if !self.repeats.is_empty() {
            let links = list(self.repeats.iter().map(|link| link.display()), 3);
            dataset.notes.push(format!("Did not follow {links}, which would list a folder twice."));
        }
    }
}

/// Relative to the folder: its images in order, and then its other files.
pub fn files_under(folder: &Path) -> Result<Vec<PathBuf>> {
    let Listing { images, others, .. } = Listing::of(folder)?;
    Ok([images, others].concat())
}

/// What lies directly in a folder, sorted and without litter. Nothing if it cannot be read.
pub fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths = files::children(folder);
    paths.retain(|path| !path.file_name().is_some_and(is_litter));
    paths.sort_unstable();
    paths
}

pub fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|extension| {
        extensions.iter().any(|known| extension.eq_ignore_ascii_case(known))
    })
}

/// An image's name, which may have been written without its extension.
pub(crate) fn stem(name: &Path) -> Option<&OsStr> {
    if has_extension(name, IMAGE_EXTENSIONS) { name.file_stem() } else { name.file_name() }
}

/// The [`stem`] in lower case, by which other files' names are matched to images.
pub(crate) fn stem_key(name: &Path) -> Option<String> {
    Some(stem(name)?.to_string_lossy().to_lowercase())
}

/// Whether its extension is that of an image or a video.
pub fn is_named_as_image(path: &Path) -> bool {
    has_extension(path, IMAGE_EXTENSIONS) || is_video(path)
}

/// Whether a file is named as a video is, and is not a text with the same extension.
pub(crate) fn holds_video(file: &Path) -> bool {
    /// TypeScript and Squirrel, among others, name their source files so too.
    const ALSO_OF_TEXT: &[&str] = &["ts", "mts", "nut"];
    is_video(file) && (!has_extension(file, ALSO_OF_TEXT) || crate::text::head(file).contains('\0'))
}

/// Recognises an image by its extension, or else by its content.
pub fn is_image(path: &Path) -> bool {
    let by_content = || {
        let kind = files::start(path, 1 << 13).ok().and_then(|start| infer::get(&start));
        kind.is_some_and(|kind| {
            kind.matcher_type() == infer::MatcherType::Image || kind.extension() == "dcm"
        })
    };
    // A DICOMDIR is the index of a disc.
    let is_other = has_extension(path, TEXT_EXTENSIONS) || path.ends_with("DICOMDIR");
    has_extension(path, IMAGE_EXTENSIONS) || (!is_other && by_content())
}
