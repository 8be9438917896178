//! `cache`: what the cache holds, and trimming it.

use std::collections::BTreeMap;

use bytesize::ByteSize;
use corpus::Result;
use corpus::cache::{Stored, stored};
use corpus::loading::usual_cache;
use corpus::output::unwritable;
use words::printable;

use crate::cli::Cache;

/// Folders are known by how their names begin. All others hold classic features.
const CONTENTS: [(&[&str], &str); 6] = [
    (&["dinov2"], "DINOv2 embeddings"),
    (&["onnx", "callable"], "your models' outputs"),
    (&["fingerprint"], "fingerprints, to find copies"),
    (&["preview"], "thumbnails"),
    (&["results"], "fits and searches"),
    (&["contents", "header", "mask"], "facts about files"),
];

fn size(bytes: u64) -> String {
    ByteSize(bytes).display().si().to_string()
}

fn content(file: &Stored) -> &'static str {
    let is_among = |starts: &[&str]| starts.iter().any(|start| file.extractor.starts_with(start));
    CONTENTS
        .iter()
        .find(|(starts, _)| is_among(starts))
        .map_or("classic features", |&(_, name)| name)
}

pub(super) fn run(options: &Cache) -> Result<String> {
    let folder = options.cache.clone().map_or_else(usual_cache, Ok)?;
    let mut files = stored(&folder);
    let before: u64 = files.iter().map(|file| file.bytes).sum();
    let mut left = before;
    while let Some(file) = files.pop_if(|_| options.trim.is_some_and(|most| left > most)) {
        std::fs::remove_file(&file.path).map_err(|error| unwritable(&file.path, error))?;
        left -= file.bytes;
    }
    let mut sizes = BTreeMap::<_, u64>::new();
    files.iter().for_each(|file| *sizes.entry(content(file)).or_default() += file.bytes);
    let mut sizes = Vec::from_iter(sizes);
    sizes.sort_by_key(|&(_, bytes)| std::cmp::Reverse(bytes));

    let mut text =
        options.trim.map_or(String::new(), |_| format!("Removed {}. ", size(before - left)));
    let folder = printable(&folder.to_string_lossy()).to_string();
    if left == 0 {
        return Ok(text + &format!("The cache in {folder} is empty.\n"));
    }
    text += &format!("The cache in {folder} holds {}.\n\n", size(left));
    text.extend(
        sizes.into_iter().map(|(content, bytes)| format!("{:>11}  {content}\n", size(bytes))),
    );
    Ok(
        text + "\nAll of it can be computed again. `secondpoll cache --trim SIZE` keeps what was used last.\n"
    )
}
