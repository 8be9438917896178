//! Parquet files as tables. Columns of bytes are never read here.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::sync::Arc;

use parquet::basic::{ConvertedType, Type as Physical};
use parquet::file::reader::FileReader;
use parquet::record::{Field, Row};
use parquet::schema::types::{ColumnDescriptor, Type};
use serde_json::{Map, Value};
use words::list;

use super::Table;
use crate::parquet_file::{Reader, fault, guarded, open};
use crate::{Error, Result, text};

type Records<'a> = Box<dyn Iterator<Item = Result<Map<String, Value>>> + 'a>;

pub(crate) fn is_bytes(column: &ColumnDescriptor) -> bool {
    column.physical_type() == Physical::BYTE_ARRAY && column.converted_type() == ConvertedType::NONE
}

/// The names of the columns that hold bytes.
fn fields_of_bytes(reader: &Reader) -> Vec<&str> {
    let leaves = reader.metadata().file_metadata().schema_descr().columns();
    let mut names: Vec<&str> =
        leaves.iter().filter(|leaf| is_bytes(leaf)).map(|leaf| &*leaf.path().parts()[0]).collect();
    names.dedup();
    names
}

/// Names the columns of bytes other than the one of `images`.
pub(crate) fn note_on_bytes(reader: &Reader, images: Option<&str>) -> Option<String> {
    let names = list(fields_of_bytes(reader).into_iter().filter(|&name| Some(name) != images), 4);
    (!names.is_empty()).then(|| format!("Passed over the columns of raw bytes: {names}."))
}

/// Reads each row by its columns' names, with the class names that Hugging Face keeps in the file's
/// metadata.
pub(crate) fn records<'a>(path: &'a Path, reader: &'a Reader) -> Result<Records<'a>> {
    let metadata = reader.metadata().file_metadata();
    let of_bytes = fields_of_bytes(reader);
    let is_index = |field: &str| field.starts_with("__index_level_");
    let fields: Vec<Arc<Type>> = metadata
        .schema()
        .get_fields()
        .iter()
        .filter(|field| !of_bytes.contains(&field.name()) && !is_index(field.name()))
        .cloned()
        .collect();
    if fields.is_empty() {
        return Ok(Box::new((0..metadata.num_rows()).map(|_| Ok(Map::new()))));
    }
    let features = features(reader);
    let projection = Type::group_type_builder(metadata.schema().name()).with_fields(fields).build();
    let rows = projection
        .and_then(|schema| reader.get_row_iter(Some(schema)))
        .map_err(|error| fault(path, error))?;
    Ok(Box::new(rows.map(move |row| {
        let mut record = from_row(&row.map_err(|error| fault(path, error))?);
        name_classes(&mut record, &features);
        Ok(record.as_object_mut().map(std::mem::take).unwrap_or_default())
    })))
}

fn features(reader: &Reader) -> Value {
    let entries = reader.metadata().file_metadata().key_value_metadata();
    let stated = entries.into_iter().flatten().find(|entry| entry.key == "huggingface");
    let all: Option<Value> =
        stated.and_then(|entry| serde_json::from_str(entry.value.as_ref()?).ok());
    all.map(|all| all["info"]["features"].clone()).unwrap_or_default()
}

/// The name of each class id, by the column that Hugging Face states them for.
pub(crate) fn class_ids(reader: &Reader) -> HashMap<String, BTreeMap<u64, String>> {
    class_ids_of(&features(reader))
}

pub(crate) fn class_ids_of(features: &Value) -> HashMap<String, BTreeMap<u64, String>> {
    fn names(feature: &Value) -> Option<&Vec<Value>> {
        let feature = feature.get("feature").or(feature.get(0)).unwrap_or(feature);
        let inner = || ["category", "label"].iter().find_map(|key| names(feature.get(key)?));
        feature.get("names").and_then(Value::as_array).or_else(inner)
    }
    let ids = |(column, feature): (&String, &Value)| {
        Some((column.clone(), (0..).zip(names(feature)?.iter().map(text::from_json)).collect()))
    };
    features.as_object().into_iter().flatten().filter_map(ids).collect()
}

fn from_row(row: &Row) -> Value {
    row.get_column_iter().map(|(name, field)| (name.clone(), from_field(field))).collect()
}

/// Numbers and times as a CSV file of the same table would spell them.
fn from_field(field: &Field) -> Value {
    let time = |since: jiff::SignedDuration| {
        let time = jiff::Timestamp::from_duration(since);
        time.map_or(since.as_secs().into(), |time| time.strftime("%F %T%.f").to_string().into())
    };
    match field {
        Field::Group(row) => from_row(row),
        Field::ListInternal(list) => list.elements().iter().map(from_field).collect(),
        // Widened as it is, 0.7 would lie below a threshold of 0.7.
        Field::Float(number) => number.to_string().parse::<f64>().ok().into(),
        Field::Decimal(_) => field.to_string().trim_end_matches('.').into(),
        Field::TimestampMillis(count) => time(jiff::SignedDuration::from_millis(*count)),
        Field::TimestampMicros(count) => time(jiff::SignedDuration::from_micros(*count)),
        other => other.to_json_value(),
    }
}

/// A class below zero is one that is withheld.
pub(crate) fn name_classes(value: &mut Value, feature: &Value) {
    let feature = feature.get("feature").or(feature.get(0)).unwrap_or(feature);
    match (&mut *value, feature.get("names").and_then(Value::as_array)) {
        (Value::Array(all), _) => all.iter_mut().for_each(|item| name_classes(item, feature)),
        (Value::Object(all), _) => {
            all.iter_mut().for_each(|(key, item)| name_classes(item, &feature[key]))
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
    table.notes.extend(note_on_bytes(&reader, None));
    table.stated_ids = class_ids(&reader);
    guarded(path, || {
        let mut rows = (1..).zip(records(path, &reader)?);
        rows.try_for_each(|(row, record)| table.push_named(row, &record?))
    })?;
    if table.is_empty() { Err(Error::new(path, "has no rows")) } else { Ok(table) }
}
