//! Parquet in Hugging Face's layout: a column whose cells hold an image's bytes, its path, or a list of those.

use std::path::{Path, PathBuf};

use parquet::basic::Type as Physical;
use parquet::file::reader::FileReader;

use super::Samples;
use crate::blob::Place;
use crate::blob::cells::Cursor;
use crate::parquet_file::{Reader, fault, guarded, open};
use crate::table::parquet::{class_ids, is_bytes, note_on_bytes, records};
use crate::table::{FILE, is_among};
use crate::{Error, Result, Slot, text};

const NAMES: [&str; 7] = ["image", "images", "img", "jpg", "png", "imagebytes", "bytes"];

/// The leaves with the images' bytes and with their paths.
fn image_columns(reader: &Reader) -> Option<(usize, Option<usize>)> {
    let columns = reader.metadata().file_metadata().schema_descr().columns();
    let field = |leaf: usize| &columns[leaf].path().parts()[0];
    let mut of_bytes = (0..columns.len()).filter(|&column| is_bytes(&columns[column]));
    let is_named =
        |&column: &usize| is_among(field(column), &NAMES) || columns[column].name() == "bytes";
    let named =
        of_bytes.clone().filter(is_named).min_by_key(|&column| !is_among(field(column), &NAMES));
    let bytes = named.or_else(|| of_bytes.find(|&leaf| begins_with_image(reader, leaf)))?;
    let is_path = |&column: &usize| {
        field(column) == field(bytes)
            && columns[column].name() == "path"
            && columns[column].physical_type() == Physical::BYTE_ARRAY
    };
    Some((bytes, (0..columns.len()).find(is_path)))
}

/// Under an unusual name, bytes may as well be a checksum or a vector.
fn begins_with_image(reader: &Reader, leaf: usize) -> bool {
    let items = (reader.num_row_groups() > 0).then(|| Cursor::new(reader, 0, leaf)?.items(0));
    items.into_iter().flatten().flatten().flatten().any(|item| infer::is_image(item.data()))
}

/// One that cannot be opened is said to, so that reading it names the fault.
pub(super) fn holds_images(file: &Path) -> bool {
    guarded(file, || Ok(image_columns(&open(file)?).is_some())).unwrap_or(true)
}

pub(super) fn add(file: &Path, samples: &mut Samples) -> Result<()> {
    let (reader, fault) = (open(file)?, |error| fault(file, error));
    let (bytes, paths) = image_columns(&reader).ok_or_else(|| {
        Error::new(file, "has no column of images; read it with --format manifest")
    })?;
    let leaf = reader.metadata().file_metadata().schema_descr().column(bytes);
    samples.note(note_on_bytes(&reader, Some(&leaf.path().parts()[0])));
    let leaves = reader.metadata().file_metadata().schema_descr().columns().iter().enumerate();
    for (place, other) in leaves.filter(|&(place, other)| place != bytes && is_bytes(other)) {
        let holds_images = other.name() == "bytes" && other.path().parts().len() > 1
            || begins_with_image(&reader, place);
        samples.pass_over(&other.path().parts()[0], holds_images);
    }
    samples.state_class_ids(class_ids(&reader));
    let mut of_names = None;
    let (mut records, shard, mut number) =
        (records(file, &reader)?, samples.dataset.shards.len() as u32 - 1, 0);
    for (group, metadata) in reader.metadata().row_groups().iter().enumerate() {
        let chunk = metadata.column(bytes);
        // Where each row is known to have one image, the images themselves need not be read yet.
        let is_full = chunk.column_descr().max_rep_level() == 0
            && chunk.num_values() == metadata.num_rows()
            && chunk.statistics().and_then(|statistics| statistics.null_count_opt()) == Some(0);
        let cursor = |column: Option<usize>| {
            column.map(|column| Cursor::new(&reader, group, column)).transpose().map_err(fault)
        };
        let (mut of_bytes, mut of_paths) = (cursor((!is_full).then_some(bytes))?, cursor(paths)?);
        for (row, record) in (0..metadata.num_rows() as usize).zip(records.by_ref()) {
            let (record, items) = (record?, |cursor: &mut Option<Cursor>| {
                cursor.as_mut().map(|cursor| cursor.items(row)).transpose().map_err(fault)
            });
            let held: Vec<bool> = items(&mut of_bytes)?
                .map_or(vec![true], |all| all.iter().map(Option::is_some).collect());
            let (names, unnamed) = (
                items(&mut of_paths)?.unwrap_or_default(),
                samples.shard().join(number.to_string()),
            );
            let key = of_names
                .get_or_insert_with(|| record.keys().find(|key| is_among(key, FILE)).cloned());
            let beside = key.as_ref().and_then(|key| record.get(key)?.as_str());
            for (item, &is_held) in held.iter().enumerate() {
                let name = names
                    .get(item)
                    .and_then(|name| name.as_ref()?.as_utf8().ok())
                    .or(beside)
                    .filter(|name| !name.is_empty())
                    .map(text::portable_path);
                let place = Place::Cell {
                    group: group as u32,
                    row: row as u32,
                    column: bytes as u32,
                    item: item as u32,
                };
                let numbered = || {
                    if held.len() > 1 {
                        unnamed.join(item.to_string())
                    } else {
                        PathBuf::clone(&unnamed)
                    }
                };
                match name {
                    None if !is_held => samples.dataset.skip(&numbered(), "the row has no image"),
                    name => samples.add(
                        name.unwrap_or_else(numbered),
                        is_held.then_some(Slot { shard, place }),
                        &record,
                    )?,
                }
            }
            number += 1;
        }
    }
    Ok(())
}
