mod annotations;
mod classes;
mod folders;
mod manifests;

use std::fs;
use std::path::Path;

use secondpoll_data::{Dataset, ReadOptions, Result, read};
use tempfile::TempDir;

fn write(folder: &Path, name: &str, content: impl AsRef<[u8]>) {
    let path = folder.join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}

fn folder_of(files: &[&str]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    files.iter().for_each(|file| write(folder.path(), file, ""));
    folder
}

fn read_file(name: &str, content: impl AsRef<[u8]>) -> Result<Dataset> {
    let folder = folder_of(&[]);
    write(folder.path(), name, content);
    read("test", &folder.path().join(name), &ReadOptions::default())
}

/// "path:class:split" for each image.
fn listed(dataset: &Dataset) -> Vec<String> {
    let line = |image: &secondpoll_data::Image| {
        let classes: Vec<&str> =
            image.labels.iter().map(|&class| &*dataset.classes[class]).collect();
        let split = image.split.as_ref().map(ToString::to_string).unwrap_or_default();
        format!("{}:{}:{split}", dataset.shown(&image.path), classes.join("+"))
    };
    dataset.images.iter().map(line).collect()
}
