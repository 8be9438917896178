//! What Hugging Face's `save_to_disk` writes: Arrow streams, in a folder for each split.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, Float64Type};
use arrow_array::{Array, RecordBatch, downcast_integer_array};
use arrow_buffer::Buffer;
use arrow_ipc::reader::StreamDecoder;
use arrow_schema::DataType;
use serde_json::{Map, Value};
use words::list;

use super::Samples;
use crate::blob::Place;
use crate::table::parquet::{class_ids_of, name_classes};
use crate::{Error, LARGEST_IMAGE, Result, Slot, text};

fn fault(file: &Path, error: impl std::fmt::Display) -> Error {
    Error::new(file, format!("is no readable Arrow stream ({error}); save it again"))
}

pub(super) fn add(file: &Path, samples: &mut Samples) -> Result<()> {
    if file.metadata().is_ok_and(|metadata| metadata.len() > LARGEST_IMAGE) {
        let advice = "is above the limit of 2 GiB; save it with a smaller `max_shard_size`";
        return Err(Error::new(file, advice));
    }
    let whole = Buffer::from(opened::read(file).map_err(|error| Error::unreadable(file, error))?);
    let (mut decoder, mut rest, mut number) = (StreamDecoder::new(), whole.clone(), 0);
    // The library panics on some damaged files.
    let read = AssertUnwindSafe(|| {
        while let Some(batch) = decoder.decode(&mut rest).map_err(|error| fault(file, error))? {
            add_batch(file, &batch, &whole, number, samples)?;
            number += batch.num_rows();
        }
        decoder.finish().map_err(|error| fault(file, error))
    });
    catch_unwind(read).unwrap_or_else(|_| Err(fault(file, "the decoder failed")))
}

/// The batch's arrays point into the `whole` file, which tells where each image lies in that.
fn add_batch(
    file: &Path,
    batch: &RecordBatch,
    whole: &[u8],
    first: usize,
    samples: &mut Samples,
) -> Result<()> {
    let schema = batch.schema();
    let stated =
        schema.metadata().get("huggingface").and_then(|json| serde_json::from_str(json).ok());
    let features = stated.map(|all: Value| all["info"]["features"].clone()).unwrap_or_default();
    samples.state_class_ids(class_ids_of(&features));
    let columns = || schema.fields().iter().map(|field| field.name()).zip(batch.columns());
    let pictured = || {
        columns().filter_map(|(name, column)| {
            let parts = column.as_struct_opt()?;
            Some((
                name,
                parts.column_by_name("bytes")?.as_binary_opt::<i32>()?,
                parts.column_by_name("path")?,
            ))
        })
    };
    let (_, bytes, paths) = pictured()
        .min_by_key(|&(name, ..)| name != "image")
        .ok_or_else(|| Error::new(file, "has no column of images; cast one to `Image`"))?;
    let others =
        || pictured().filter(|&(_, other, _)| !std::ptr::eq(other, bytes)).map(|(name, ..)| name);
    others().for_each(|name| samples.pass_over(name, true));
    let others = list(others(), 4);
    samples.note(
        (!others.is_empty()).then(|| format!("Passed over the columns of raw bytes: {others}.")),
    );
    let plain: Vec<_> =
        columns().filter(|column| pictured().all(|other| other.0 != column.0)).collect();
    for (name, column) in &plain {
        let first = (0..column.len()).find(|&row| column.is_valid(row));
        if first.is_some_and(|row| to_json(column, row).is_null())
            && !column.data_type().is_floating()
        {
            samples.pass_over(name, false);
        }
    }
    for row in 0..batch.num_rows() {
        let cell = |(name, column): &(&String, &arrow_array::ArrayRef)| {
            let mut value = to_json(column, row);
            name_classes(&mut value, &features[name.as_str()]);
            (name.to_string(), value)
        };
        let record: Map<String, Value> = plain.iter().map(cell).collect();
        let name = Some(text::from_json(&to_json(paths, row))).filter(|name| !name.is_empty());
        let numbered = samples.shard().join((first + row).to_string());
        let start = (bytes.value(row).as_ptr() as usize).wrapping_sub(whole.as_ptr() as usize);
        let size = bytes.value(row).len() as u64;
        let slot = (bytes.is_valid(row) && start < whole.len()).then(|| Slot {
            shard: samples.dataset.shards.len() as u32 - 1,
            place: Place::Span { start: start as u64, size, is_deflated: false },
        });
        match name {
            None if slot.is_none() => samples.dataset.skip(&numbered, "the row has no image"),
            name => samples.add(
                name.map_or(numbered, |name| text::portable_path(&name)),
                slot,
                &record,
            )?,
        }
    }
    Ok(())
}

/// Null for a type that no check could use.
fn to_json(array: &dyn Array, row: usize) -> Value {
    let all =
        |items: arrow_array::ArrayRef| (0..items.len()).map(|item| to_json(&items, item)).collect();
    if array.is_null(row) {
        return Value::Null;
    }
    downcast_integer_array!(
        array => array.value(row).into(),
        DataType::Boolean => array.as_boolean().value(row).into(),
        // Widened as it is, 0.7 would lie below a threshold of 0.7.
        DataType::Float32 => array.as_primitive::<Float32Type>().value(row).to_string().parse::<f64>().ok().into(),
        DataType::Float64 => array.as_primitive::<Float64Type>().value(row).into(),
        DataType::Utf8 => array.as_string::<i32>().value(row).into(),
        DataType::LargeUtf8 => array.as_string::<i64>().value(row).into(),
        DataType::List(_) => all(array.as_list::<i32>().value(row)),
        DataType::LargeList(_) => all(array.as_list::<i64>().value(row)),
        DataType::FixedSizeList(..) => all(array.as_fixed_size_list().value(row)),
        DataType::Dictionary(..) => {
            let dictionary = array.as_any_dictionary();
            let key = to_json(dictionary.keys(), row).as_u64();
            key.map_or(Value::Null, |key| to_json(dictionary.values(), key as usize))
        }
        DataType::Struct(fields) => {
            let parts = fields.iter().zip(array.as_struct().columns());
            parts.map(|(field, column)| (field.name().clone(), to_json(column, row))).collect()
        }
        _ => Value::Null
    )
}
