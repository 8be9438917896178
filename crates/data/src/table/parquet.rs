//! Parquet files as tables. Columns of bytes are never read here.

use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use parquet::basic::{ConvertedType, Type as Physical};
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::schema::types::{ColumnDescriptor, Type};
use serde_json::{Map, Value};

use super::Table;
use crate::{Error, Result};

pub(crate) type Reader = SerializedFileReader<File>;

type Records<'a> = Box<dyn Iterator<Item = Result<Map<String, Value>>> + 'a>;

pub(crate) fn fault(path: &Path, error: impl std::fmt::Display) -> Error {
    Error::new(path, format!("is no readable Parquet file ({error}); download or write it again"))
}

pub(crate) fn open(path: &Path) -> Result<Reader> {
    Reader::new(File::open(path).map_err(|error| Error::unreadable(path, error))?)
        .map_err(|error| fault(path, error))
}

pub(crate) fn is_bytes(column: &ColumnDescriptor) -> bool {
    column.physical_type() == Physical::BYTE_ARRAY && column.converted_type() == ConvertedType::NONE
}

/// Each row by its columns' names, with the class names that Hugging Face keeps in the file's metadata.
pub(crate) fn records<'a>(path: &'a Path, reader: &'a Reader) -> Result<Records<'a>> {
    let metadata = reader.metadata().file_metadata();
    let has_bytes = |field: &str| {
        metadata
            .schema_descr()
            .columns()
            .iter()
            .any(|own| is_bytes(own) && own.path().parts()[0] == field)
    };
    let is_index = |field: &str| field.starts_with("__index_level_");
    let fields: Vec<Arc<Type>> = metadata
        .schema()
        .get_fields()
        .iter()
        .filter(|own| !has_bytes(own.name()) && !is_index(own.name()))
        .cloned()
        .collect();
    if fields.is_empty() {
        return Ok(Box::new((0..metadata.num_rows()).map(|_| Ok(Map::new()))));
    }
    let stated =
        metadata.key_value_metadata().into_iter().flatten().find(|own| own.key == "huggingface");
    let features: Value =
        stated.and_then(|own| serde_json::from_str(own.value.as_ref()?).ok()).unwrap_or_default();
    let projection = Type::group_type_builder(metadata.schema().name()).with_fields(fields).build();
    let rows = projection
        .and_then(|own| reader.get_row_iter(Some(own)))
        .map_err(|error| fault(path, error))?;
    Ok(Box::new(rows.map(move |row| {
        let mut record = row.map_err(|error| fault(path, error))?.to_json_value();
        name_classes(&mut record, &features["info"]["features"]);
        Ok(record.as_object_mut().map(std::mem::take).unwrap_or_default())
    })))
}

/// A class below zero is one that is withheld.
fn name_classes(value: &mut Value, feature: &Value) {
    let feature = feature.get("feature").or(feature.get(0)).unwrap_or(feature);
    match (&mut *value, feature.get("names").and_then(Value::as_array)) {
        (Value::Array(all), _) => all.iter_mut().for_each(|own| name_classes(own, feature)),
        (Value::Object(all), _) => {
            all.iter_mut().for_each(|(key, own)| name_classes(own, &feature[key]))
        }
        (Value::Number(id), Some(names)) => {
            *value = id
                .as_u64()
                .map_or(Value::Null, |id| names.get(id as usize).cloned().unwrap_or(id.into()))
        }
        _ => {}
    }
}

pub(super) fn read(path: &Path) -> Result<Table> {
    let (reader, mut table) = (open(path)?, Table::empty(path));
    for (row, record) in (1..).zip(records(path, &reader)?) {
        table.push_named(row, &record?)?;
    }
    if table.is_empty() { Err(Error::new(path, "has no rows")) } else { Ok(table) }
}
