//! Names this build's searches and fits, so that the cache never serves another's results.

use std::hash::{DefaultHasher, Hasher};
use std::path::Path;

fn add(hasher: &mut DefaultHasher, path: &Path) -> std::io::Result<()> {
    if path.is_file() {
        hasher.write(&std::fs::read(path)?);
        return Ok(());
    }
    let mut entries: Vec<_> =
        path.read_dir()?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<_>>()?;
    entries.sort();
    entries.iter().try_for_each(|entry| add(hasher, entry))
}

fn main() -> std::io::Result<()> {
    let mut hasher = DefaultHasher::new();
    for folder in ["src", "../learn/src", "../vision/src"] {
        println!("cargo::rerun-if-changed={folder}");
        add(&mut hasher, Path::new(folder))?;
    }
    println!("cargo::rustc-env=SOURCE_HASH={:016x}", hasher.finish());
    Ok(())
}
