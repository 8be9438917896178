//! Lists the files under a folder, without the litter of operating systems and editors.

use std::collections::{HashSet, VecDeque};
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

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
        let mut folders = VecDeque::from([PathBuf::new()]);
        while let Some(folder) = folders.pop_front() {
            let real = root.join(&folder).canonicalize().unwrap_or_else(|_| root.join(&folder));
            if (real != real_root && real_root.starts_with(&real)) || !seen.insert(real.clone()) {
                listing.repeats.push(folder);
                continue;
            }
            let mut entries: Vec<_> = match fs::read_dir(real).and_then(Iterator::collect) {
                Ok(entries) => entries,
                Err(error) if seen.len() == 1 => return Err(Error::unreadable(root, error)),
                Err(error) => {
                    listing.unreadable.push((folder, error));
                    continue;
                }
            };
            entries.sort_by_cached_key(fs::DirEntry::file_name);
            listing.litter += entries.extract_if(.., |entry| is_litter(&entry.file_name())).count();
            for entry in &entries {
                let path = folder.join(entry.file_name());
                let linked = entry.file_type().is_ok_and(|kind| kind.is_symlink());
                let kind = if linked {
                    entry.path().metadata().map(|m| m.file_type())
                } else {
                    entry.file_type()
                };
                match kind {
                    Ok(kind) if kind.is_dir() && linked => folders.push_back(path),
                    Ok(kind) if kind.is_dir() => folders.push_front(path),
                    Ok(kind) if kind.is_file() && is_image(&entry.path()) => {
                        listing.images.push(path)
                    }
                    Ok(_) => listing.others.push(path),
                    Err(error) => listing.unreadable.push((path, error)),
                }
            }
        }
        listing.images.sort_unstable();
        listing.others.sort_unstable();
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
