//! Reads text files.

use std::path::Path;

use crate::{Error, Result};

const LARGEST_TEXT_FILE: u64 = 2 << 30;

/// Reads UTF-8, or the encoding that a byte-order mark names.
pub(crate) fn read(path: &Path) -> Result<String> {
    if path.metadata().is_ok_and(|metadata| metadata.len() > LARGEST_TEXT_FILE) {
        return Err(Error::new(path, "is above the limit of 2 GiB for a text file; split it"));
    }
    let bytes = std::fs::read(path).map_err(|error| Error::unreadable(path, error))?;
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    if malformed {
        let line = text.lines().take_while(|line| !line.contains('\u{fffd}')).count() + 1;
        let advice = "is not UTF-8 text; save it again as UTF-8 (\"CSV UTF-8\" in a spreadsheet)";
        return Err(Error::at(path, line as u64, advice));
    }
    Ok(text.into_owned())
}
