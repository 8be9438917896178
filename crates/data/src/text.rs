//! Text files, and the paths in them as people write them.

use std::path::{Component, Path, PathBuf};

use words::without_credentials;

pub(crate) use crate::cells::{flag, is_missing, number, rate};
use crate::{Error, Result, files};

pub(crate) const LARGEST_TEXT_FILE: u64 = 2 << 30;
pub(crate) const HEAD_BYTES: u64 = 1 << 16;

/// The start of a file, for recognising its format. Empty if it cannot be read.
pub fn head(path: &Path) -> String {
    encoding_rs::UTF_8.decode(&files::start(path, HEAD_BYTES).unwrap_or_default()).0.into_owned()
}

/// Lines that end as on any system, trimmed, with their numbers and without the empty ones.
pub(crate) fn lines(text: &str) -> impl Iterator<Item = (u64, &str)> {
    let all = text.lines().flat_map(|line| line.split('\r')).map(str::trim);
    (1..).zip(all).filter(|(_, line)| !line.is_empty())
}

/// A path as written on any system, without its `./`. A URL loses its credentials.
pub(crate) fn portable_path(text: &str) -> PathBuf {
    Path::new(&without_credentials(text.trim()).replace('\\', "/"))
        .components()
        .filter(|part| *part != Component::CurDir)
        .collect()
}

/// Spells a path with forward slashes. A byte that is no character reads `%E9`, so that two such
/// names stay apart.
pub(crate) fn spelt(path: &Path) -> String {
    let mut spelt = String::new();
    for chunk in path.as_os_str().as_encoded_bytes().utf8_chunks() {
        spelt += &chunk.valid().replace(std::path::MAIN_SEPARATOR, "/");
        spelt.extend(chunk.invalid().iter().map(|byte| format!("%{byte:02X}")));
    }
    spelt
}

/// A JSON value as a table would hold it: text as it is, nothing for null, and the rest as JSON.
pub(crate) fn from_json(value: &serde_json::Value) -> String {
    match value {
        serde_json::Value::Null => String::new(),
        serde_json::Value::String(text) => without_credentials(text).into(),
        other => without_credentials(&other.to_string()).into(),
    }
}

/// Reads UTF-8, or the encoding that a byte-order mark names.
pub fn read(path: &Path) -> Result<String> {
    read_as(path, encoding_rs::UTF_8)
}

pub(crate) fn read_as(path: &Path, encoding: &'static encoding_rs::Encoding) -> Result<String> {
    if files::size(path).is_ok_and(|size| size > LARGEST_TEXT_FILE) {
        return Err(Error::new(path, "is above the limit of 2 GiB for a text file; split it"));
    }
    let bytes = files::read(path).map_err(|error| Error::unreadable(path, error))?;
    let (text, _, malformed) = encoding.decode(&bytes);
    if malformed {
        let line = text.lines().take_while(|line| !line.contains('\u{fffd}')).count() + 1;
        let advice = "is not UTF-8 text; save it again as UTF-8 (\"CSV UTF-8\" in a spreadsheet)";
        return Err(Error::at(path, line as u64, advice));
    }
    if text.as_ptr() != bytes.as_ptr() {
        return Ok(text.into_owned());
    }
    // The bytes are the text already, and a copy would double the memory.
    String::from_utf8(bytes).map_err(|error| Error::new(path, error))
}
