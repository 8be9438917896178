//! Parses a format's many small files in parallel, for a reader that takes them in order.

use rayon::prelude::*;

/// No more parsed files than this wait in memory.
const FILES_AHEAD: usize = 256;

/// Returns each file with what `parse` makes of it.
pub(super) fn read_ahead<File: Sync, Parsed: Send>(
    files: &[File],
    parse: impl Fn(&File) -> Parsed + Sync,
) -> impl Iterator<Item = (&File, Parsed)> {
    let parsed = move |files: &[File]| files.par_iter().map(&parse).collect::<Vec<_>>();
    files.iter().zip(files.chunks(FILES_AHEAD).flat_map(parsed))
}
