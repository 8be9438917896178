//! DICOM files in a dataset: their frames, their patients and their attributes.

mod compressed;
mod display;
mod facts;
mod file;
mod lengths;
mod lookup;
mod patients;
mod samples;
mod syntax;

use std::collections::{HashMap, HashSet};
use std::path::Path;

use rayon::prelude::*;
use words::count;

use crate::walk::{IMAGE_EXTENSIONS, has_extension};
use crate::{Dataset, Format, Frame, Image};
use facts::{ATTRIBUTES, Tags};

pub(super) use file::File;
pub(super) use lengths::is_dicom;

/// Scanners often name their files by a number or a UID, without an extension.
fn may_be_dicom(file: &Path) -> bool {
    has_extension(file, &["dcm", "dicom"]) || !has_extension(file, IMAGE_EXTENSIONS)
}

/// For each image, the tags of its file if that is DICOM.
fn read_tags(dataset: &Dataset) -> Vec<Option<Box<Tags>>> {
    let read = |image: &Image| {
        let blob = dataset.blob(image);
        let is_named = match blob.slot {
            Some(_) => has_extension(&image.path, &["dcm", "dicom"]),
            None => {
                may_be_dicom(&blob.file) && !matches!(blob.frame, Some(Frame::AtMillisecond(_)))
            }
        };
        Some(Tags::of(&is_named.then(|| File::without_pixels(&blob))?.ok()?).into())
    };
    if dataset.has_images { dataset.images.par_iter().map(read).collect() } else { Vec::new() }
}

pub(crate) fn add_patients(dataset: &mut Dataset) {
    let tags = read_tags(dataset);
    give_patients(dataset, &tags);
}

fn give_patients(dataset: &mut Dataset, tags: &[Option<Box<Tags>>]) {
    let identities: Vec<_> = tags.iter().flatten().map(|tags| &tags.identity).collect();
    let (patients, readings) = patients::tell_apart(&identities);
    let tagged = dataset
        .images
        .iter_mut()
        .zip(tags)
        .filter_map(|(image, tags)| Some((image, tags.as_ref()?)));
    for ((image, tags), patient) in tagged.zip(patients) {
        (image.patient, image.dicom) = (patient, Some(tags.facts.clone()));
    }
    dataset.readings.retain(|known| !readings.contains(known));
    dataset.readings.extend(readings);
}

/// Also adds the patients, and the attributes that the dataset does not have already.
pub(super) fn expand(dataset: &mut Dataset) {
    let tags = read_tags(dataset);
    if tags.iter().all(Option::is_none) {
        return;
    }
    give_patients(dataset, &tags);
    let is_new = |&place: &usize| {
        dataset.attribute(ATTRIBUTES[place].0).is_none()
            && tags.iter().flatten().any(|tags| !tags.attributes[place].is_empty())
    };
    let columns: Vec<usize> = (0..ATTRIBUTES.len()).filter(is_new).collect();
    dataset.attribute_names.extend(columns.iter().map(|&place| ATTRIBUTES[place].0.into()));
    for (mut image, tags) in std::mem::take(&mut dataset.images).into_iter().zip(tags) {
        let value = |&place: &usize| tags.as_ref().map(|tags| tags.attributes[place].clone());
        image.attributes.extend(columns.iter().map(|place| value(place).unwrap_or_default()));
        let is_whole = image.slot.is_none() && Frame::split(&image.path).1.is_none();
        match tags.map_or(1, |tags| tags.frames) {
            frames @ 2.. if is_whole => {
                let frame =
                    |number| Image { path: Frame::Number(number).of(&image.path), ..image.clone() };
                dataset.images.extend((1..=frames).map(frame));
            }
            _ => dataset.images.push(image),
        }
    }
    let patients: HashSet<u64> = dataset.images.iter().filter_map(|image| image.patient).collect();
    dataset.notes.push(format!(
        "The DICOM tags name {}. A patient is one cluster.",
        count(patients.len(), "patient")
    ));
    if dataset.format == Format::Folders && dataset.shards.is_empty() {
        dataset.format = Format::Dicom;
        if !dataset.is_stated && dataset.lists.is_empty() && are_patient_folders(dataset) {
            dataset.classes.clear();
            dataset.images.iter_mut().for_each(|image| image.labels.clear());
            dataset
                .notes
                .push("Its folders are patients, and no classes; --metadata adds labels.".into());
        }
    }
}

/// An archive's export has a folder for each patient or for each study, which is no class.
fn are_patient_folders(dataset: &Dataset) -> bool {
    let labelled = || dataset.images.iter().filter(|image| !image.labels.is_empty());
    // A few previews or damaged files name no patient, and do not change what the folders are.
    let known = || labelled().filter_map(|image| Some((&image.labels, image.patient?)));
    let mut patient_of = HashMap::new();
    let hold_one_each =
        known().all(|(folder, patient)| *patient_of.entry(folder).or_insert(patient) == patient);
    let patients = patient_of.values().collect::<HashSet<_>>().len();
    // The folders of a sole patient may sort that patient's slices, unless they bear numbers.
    let is_number = |name: &String| name.bytes().filter(u8::is_ascii_digit).count() >= 3;
    let sort_slices =
        patients == 1 && patient_of.len() > 1 && !dataset.classes.iter().any(is_number);
    hold_one_each && !sort_slices && 2 * known().count() > labelled().count()
}
