//! Opens Parquet files, for tables and for images alike.

use std::fs::File;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use parquet::basic::Compression;
use parquet::file::reader::{FileReader, SerializedFileReader};

use crate::{Error, Result};

pub(crate) type Reader = SerializedFileReader<File>;

pub(crate) fn fault(path: &Path, error: impl std::fmt::Display) -> Error {
    Error::new(path, format!("is no readable Parquet file ({error}); download or write it again"))
}

/// The library panics on some damaged files.
pub(crate) fn guarded<T>(path: &Path, read: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(read)).unwrap_or_else(|_| Err(fault(path, "the decoder failed")))
}

pub(crate) fn open(path: &Path) -> Result<Reader> {
    let file = opened::open(path).map_err(|error| Error::unreadable(path, error))?;
    let reader = guarded(path, || Reader::new(file).map_err(|error| fault(path, error)))?;
    let mut chunks = reader.metadata().row_groups().iter().flat_map(|group| group.columns());
    if chunks.any(|chunk| matches!(chunk.compression(), Compression::BROTLI(_) | Compression::LZO))
    {
        let advice = "is compressed with Brotli or LZO; write it with snappy, zstd, gzip or lz4";
        return Err(Error::new(path, advice));
    }
    Ok(reader)
}
