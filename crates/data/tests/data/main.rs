mod annotations;
mod classes;
mod damaged;
mod exports;
mod folders;
mod fuzz;
mod manifests;
mod object_rows;
mod packing;
mod shards;
mod specifications;
mod tables;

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

/// Files whose content follows their name after ` <- `.
fn tree(files: &[&str]) -> TempDir {
    let folder = folder_of(&[]);
    for file in files {
        let (name, content) = file.split_once(" <- ").unwrap_or((file, ""));
        write(folder.path(), name, content);
    }
    folder
}

fn read_tree(start: &str, files: &[&str]) -> Result<Dataset> {
    read("test", &tree(files).path().join(start), &ReadOptions::default())
}

/// "class left top right bottom" for each box, with `+` after a crowd.
fn boxes(dataset: &Dataset) -> Vec<String> {
    let line = |object: &secondpoll_data::BoundingBox| {
        let edges =
            object.rect.edges().map(|edge| ((edge * 1e3).round() / 1e3).to_string()).join(" ");
        format!("{} {edges}{}", dataset.classes[object.class], if object.crowd { "+" } else { "" })
    };
    dataset.images.iter().flat_map(|image| &image.boxes).map(line).collect()
}

/// "count records" for each kind that gave nothing, with `?` after the unexplained.
fn left_out(dataset: &Dataset) -> Vec<String> {
    let line = |kind: &secondpoll_data::LeftOut| {
        format!("{} {}{}", kind.count, kind.records, if kind.is_explained { "" } else { "?" })
    };
    dataset.inventory.left_out.iter().map(line).collect()
}

/// The flags that its open readings name.
fn open_flags(dataset: &Dataset) -> Vec<&str> {
    dataset.doubts().map(|reading| &*reading.flag).collect()
}

/// Writes the dataset with its images, and reads that folder.
fn written_back(dataset: &Dataset) -> (TempDir, Dataset) {
    let folder = folder_of(&[]);
    let (home, detail) = (folder.path().join("a/b/out"), secondpoll_data::Detail::Everything);
    let written = secondpoll_data::write(dataset, &home, detail, |_| true).unwrap();
    for (image, place) in dataset.images.iter().zip(written.places) {
        write(&home, place.unwrap().to_str().unwrap(), fs::read(dataset.file(image)).unwrap());
    }
    let again = read("again", &home.join(written.entry), &ReadOptions::default()).unwrap();
    (folder, again)
}

/// The pixels of each object's mask in an image of this size, as spans down the columns.
fn spans(dataset: &Dataset, size: [u32; 2]) -> Vec<Vec<[u32; 2]>> {
    let masks = secondpoll_data::masks(dataset, dataset.images.iter()).unwrap();
    let drawn = |mask: secondpoll_data::Mask| mask.drawn(size, size.map(|side| side as f32));
    masks.into_iter().flatten().flatten().map(|mask| drawn(mask).unwrap().spans().into()).collect()
}
