//! Lists the members of a zip or tar archive, and opens it as a folder.

use std::collections::HashMap;
use std::io::{self, BufReader};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use crate::blob::Place;
use crate::files::Archive;
use crate::walk::{IMAGE_EXTENSIONS, has_extension};
use crate::{Error, Result, text};

/// An archive may grow to this size, or by this factor. Photos hardly grow, and text twentyfold.
const MOST_EXPANSION: (u64, u64) = (1 << 30, 200);
const DEEPEST: usize = 64;

pub(super) struct Member {
    pub(super) path: PathBuf,
    pub(super) place: Place,
}

impl Member {
    /// `None` for a name that leads out of the archive.
    fn new(name: &Path, place: Place) -> Option<Self> {
        let path: PathBuf = text::portable_path(&name.to_string_lossy())
            .components()
            .filter(|part| *part != Component::RootDir)
            .collect();
        let is_plain = path.components().all(|part| matches!(part, Component::Normal(_)));
        (is_plain && (1..=DEEPEST).contains(&path.components().count()))
            .then_some(Self { path, place })
    }

    pub(super) fn is_image(&self) -> bool {
        has_extension(&self.path, IMAGE_EXTENSIONS)
    }
}

fn damaged(path: &Path, error: impl std::fmt::Display) -> Error {
    Error::new(
        path,
        format!(
            "is damaged or cut off ({}); download or pack it again",
            words::printable(&error.to_string().chars().take(80).collect::<String>())
        ),
    )
}

pub(super) fn tar_members(path: &Path) -> Result<Vec<Member>> {
    let list = || {
        let (mut archive, length) =
            (tar::Archive::new(opened::open(path)?), path.metadata()?.len());
        let (mut members, mut places) = (Vec::new(), HashMap::new());
        for entry in archive.entries_with_seek()? {
            let entry = entry?;
            let (start, size, kind) =
                (entry.raw_file_position(), entry.size(), entry.header().entry_type());
            // Seeking past the end would look like the end of the list.
            if start.saturating_add(size) > length {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
            let place = match entry.link_name()? {
                // The second name of a file is stored without its bytes.
                Some(first) if kind.is_hard_link() => places.get(&*first).copied(),
                _ => kind.is_file().then_some(Place::Span { start, size, is_deflated: false }),
            };
            if let Some(place) = place {
                members.extend(Member::new(&entry.path()?, place));
                places.insert(entry.path()?.into_owned(), place);
            }
        }
        io::Result::Ok(members)
    };
    list().map_err(|error| damaged(path, error))
}

pub(super) fn zip_members(path: &Path) -> Result<Vec<Member>> {
    let file = opened::open(path).map_err(|error| Error::unreadable(path, error))?;
    let packed = file.metadata().map_or(0, |metadata| metadata.len());
    let (mut archive, mut members) = (
        zip::ZipArchive::new(BufReader::new(file)).map_err(|error| damaged(path, error))?,
        Vec::new(),
    );
    if archive
        .decompressed_size()
        .is_some_and(|size| size > u128::from(MOST_EXPANSION.0.max(MOST_EXPANSION.1 * packed)))
    {
        return Err(Error::new(
            path,
            format!(
                "would grow over {} times, which is the limit; if you trust it, unpack it",
                MOST_EXPANSION.1
            ),
        ));
    }
    for number in 0..archive.len() {
        let entry = archive.by_index_raw(number).map_err(|error| damaged(path, error))?;
        let is_deflated = entry.compression() == zip::CompressionMethod::Deflated;
        if entry.encrypted()
            || !is_deflated && entry.compression() != zip::CompressionMethod::Stored
        {
            return Err(Error::new(
                path,
                "is encrypted, or packed by another method than deflate; unpack it",
            ));
        }
        let place = Place::Span {
            start: entry.data_start().unwrap_or_default(),
            size: entry.size(),
            is_deflated,
        };
        members.extend(
            Member::new(Path::new(&*entry.name().map_err(|error| damaged(path, error))?), place)
                .filter(|_| entry.is_file()),
        );
    }
    Ok(members)
}

pub(super) fn open(path: &Path, members: Vec<Member>) -> Result<Arc<Archive>> {
    let whole = std::path::absolute(path).map_err(|error| Error::unreadable(path, error))?;
    Ok(Archive::open(
        whole,
        members.into_iter().map(|member| (member.path, member.place)).collect(),
    ))
}
