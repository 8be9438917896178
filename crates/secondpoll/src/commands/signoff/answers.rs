//! The answers that a sign-off has its model give. They are made in a scratch folder, where `trust`
//! reads them, and are published with the document.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use corpus::publishing::NewFile;
use corpus::{Error, Result};
use data::Table;
use serde_json::{Map, Value};

use super::hashes;
use crate::sha256;

pub(super) const PREDICTIONS: &str = "predictions";
pub(super) const FIELD_PREDICTIONS: &str = "field-predictions";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Form {
    Table,
    Detections,
    Masks,
}

impl Form {
    pub(super) fn name(self, stem: &str) -> String {
        match self {
            Self::Table => format!("{stem}.csv"),
            Self::Detections => format!("{stem}.json"),
            Self::Masks => stem.into(),
        }
    }
}

/// The names that answers may have, whatever the kind of model.
pub(super) fn names(stem: &str) -> [String; 3] {
    [Form::Table, Form::Detections, Form::Masks].map(|form| form.name(stem))
}

/// A file of answers, or a folder of masks, as it will be published.
pub(super) struct Answers {
    pub(super) files: Vec<NewFile>,
    pub(super) hash: String,
}

impl Answers {
    /// Unless they `may_name_images`, they keep only what the model said, in the order of the images.
    pub(super) fn read(
        scratch: &Path,
        name: &str,
        form: Form,
        may_name_images: bool,
    ) -> Result<Self> {
        let path = scratch.join(name);
        let bytes = match form {
            Form::Masks => return Self::of_masks(&path, name, may_name_images),
            _ if may_name_images => contents(&path)?,
            Form::Table => without_files_and_attributes(&path)?,
            Form::Detections => without_file_names(&path)?,
        };
        Ok(Self {
            hash: sha256::of_bytes(&bytes),
            files: vec![NewFile { name: name.into(), bytes }],
        })
    }

    fn of_masks(folder: &Path, name: &str, may_name_images: bool) -> Result<Self> {
        let (mut files, mut mask_hashes) = (Vec::new(), Vec::new());
        for (mask, number) in data::files_under(folder)?.into_iter().zip(1..) {
            let bytes = contents(&folder.join(&mask))?;
            let mask =
                if may_name_images { mask } else { PathBuf::from(format!("{number:06}.png")) };
            mask_hashes.push((mask.clone(), sha256::of_bytes(&bytes)));
            files.push(NewFile { name: Path::new(name).join(mask), bytes });
        }
        Ok(Self { hash: sha256::of_bytes(hashes::listing(mask_hashes).as_bytes()), files })
    }
}

fn contents(file: &Path) -> Result<Vec<u8>> {
    opened::read(file).map_err(|error| Error::about(file, format!("cannot be read: {error}")))
}

/// An attribute may be a patient's number.
fn without_files_and_attributes(path: &Path) -> Result<Vec<u8>> {
    const KEPT: [&str; 3] = ["label", "prediction", "confidence"];
    let table = Table::read(path, &KEPT)?;
    let columns: Vec<usize> =
        KEPT.iter().map(|name| table.required(&[name])).collect::<data::Result<_>>()?;
    let rows = table.rows().map(|row| columns.iter().map(|&column| row.cell(column)).collect());
    Ok(data::sheet(b',', [KEPT.to_vec()].into_iter().chain(rows)))
}

/// Each image is numbered instead, so that its detections stay together.
fn without_file_names(path: &Path) -> Result<Vec<u8>> {
    let detections: Vec<Map<String, Value>> =
        serde_json::from_slice(&contents(path)?).map_err(|error| Error::about(path, error))?;
    let (mut numbers, mut lines) = (HashMap::new(), Vec::new());
    for mut detection in detections {
        let next = numbers.len() + 1;
        let number = *numbers.entry(detection.shift_remove("file_name")).or_insert(next);
        detection.shift_remove("image_id");
        detection.insert("image_number".into(), number.into());
        lines.push(Value::Object(detection).to_string());
    }
    Ok(format!("[{}]\n", lines.join(",\n")).into())
}
