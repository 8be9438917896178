//! DICOM files: their pixels as a viewer shows them, and the few tags that are safe to report.

use std::collections::{HashMap, HashSet};
use std::io::{self, Cursor, Read, Seek};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::Arc;

use dicom_dictionary_std::tags;
use dicom_object::{DefaultDicomObject, OpenFileOptions, Tag};
use dicom_pixeldata::image::{DynamicImage, ImageFormat, RgbImage};
use dicom_pixeldata::{ConvertOptions, DecodedPixelData, PixelDecoder, VoiLutOption, WindowLevel};
use rayon::prelude::*;
use words::count;

use super::dicom_lengths::ensure_lengths_fit;
use crate::walk::{IMAGE_EXTENSIONS, has_extension};
use crate::{Blob, Dataset, DateOrder, DicomFacts, Format, Frame, Image, Moment};

const PREAMBLE: usize = 128;
const MOST_PIXELS: u64 = 250_000_000;
const MOST_FRAMES: u32 = 100_000;
/// HIPAA counts an age over 89 as identifying, so all such are given as this.
const OLDEST: f64 = 90.0;
const ATTRIBUTES: [(&str, Tag); 6] = [
    ("manufacturer", tags::MANUFACTURER),
    ("scanner_model", tags::MANUFACTURER_MODEL_NAME),
    ("site", tags::INSTITUTION_NAME),
    ("view", tags::VIEW_POSITION),
    ("sex", tags::PATIENT_SEX),
    ("age", tags::PATIENT_AGE),
];
/// By the last number of their transfer syntax, after `1.2.840.10008.1.2.4.`.
const UNSUPPORTED: [(std::ops::RangeInclusive<u32>, &str); 5] = [
    (80..=81, "JPEG-LS"),
    (90..=93, "JPEG 2000"),
    (100..=108, "MPEG video"),
    (110..=112, "JPEG XL"),
    (201..=205, "high-throughput JPEG 2000"),
];

pub(super) fn is_dicom(bytes: &[u8]) -> bool {
    bytes.get(PREAMBLE..PREAMBLE + 4) == Some(b"DICM")
}

pub(super) struct File(DefaultDicomObject);

/// The library's messages may quote a tag's value, and it panics on some damaged files.
fn guarded<T>(problem: &str, work: impl FnOnce() -> Option<T>) -> io::Result<T> {
    catch_unwind(AssertUnwindSafe(work)).ok().flatten().ok_or_else(|| io::Error::other(problem))
}

impl File {
    pub(super) fn parse(bytes: &[u8]) -> io::Result<Self> {
        Self::open(OpenFileOptions::new(), Cursor::new(bytes))
    }

    fn open(options: OpenFileOptions, mut source: impl Read + Seek) -> io::Result<Self> {
        ensure_lengths_fit(&mut source)?;
        guarded("truncated or corrupt DICOM", || options.from_reader(source).ok().map(Self))
    }

    fn without_pixels(blob: &Blob) -> io::Result<Self> {
        let options = OpenFileOptions::new().read_until(tags::PIXEL_DATA);
        match blob.slot {
            Some(_) => Self::open(options, Cursor::new(blob.read()?)),
            None => Self::open(options, opened::open(&blob.file)?),
        }
    }

    fn text(&self, tag: Tag) -> String {
        let value = self.0.get(tag).and_then(|element| element.to_str().ok());
        value.unwrap_or_default().trim_matches([' ', '\0']).into()
    }

    /// As a PNM file of 8 bits, after the rescale, the first window and any inversion.
    pub(super) fn frame(&self, index: u32) -> io::Result<Vec<u8>> {
        let syntax = self.0.meta().transfer_syntax();
        let number = syntax.strip_prefix("1.2.840.10008.1.2.4.").and_then(|own| own.parse().ok());
        if let Some((_, name)) = UNSUPPORTED.iter().find(|own| own.0.contains(&number.unwrap_or(0)))
        {
            return Err(io::Error::other(format!(
                "unsupported DICOM transfer syntax ({name}, {syntax}): decompress it, as with \
                 `gdcmconv --raw`"
            )));
        }
        let side = |tag| self.text(tag).parse::<u32>().map_or(0, u64::from);
        let depth = side(tags::SAMPLES_PER_PIXEL).div_ceil(3).max(1);
        match side(tags::ROWS).saturating_mul(side(tags::COLUMNS)).saturating_mul(depth) {
            0 => {
                return Err(io::Error::other(
                    "DICOM without an image, such as a report or an index",
                ));
            }
            1..=MOST_PIXELS => {}
            _ => return Err(io::Error::other("too large: above the limit of 250 million pixels")),
        }
        let colours = self.text(tags::PHOTOMETRIC_INTERPRETATION);
        let problem = format!("corrupt or unsupported DICOM pixels ({colours}, syntax {syntax})");
        guarded(&problem, || {
            let pixels = self.0.decode_pixel_data_frame(index).ok()?;
            let picture = match &*colours {
                "PALETTE COLOR" => self.through_palette(&pixels)?,
                _ => pixels.to_dynamic_image_with_options(0, &display_options(&pixels)?).ok()?,
            };
            let mut file = Cursor::new(Vec::new());
            picture.write_to(&mut file, ImageFormat::Pnm).ok()?;
            Some(file.into_inner())
        })
    }

    /// Ultrasound often has indices of 8 bits into three tables of 16.
    fn through_palette(&self, pixels: &DecodedPixelData) -> Option<DynamicImage> {
        let [red, green, blue] = [
            tags::RED_PALETTE_COLOR_LOOKUP_TABLE_DATA,
            tags::GREEN_PALETTE_COLOR_LOOKUP_TABLE_DATA,
            tags::BLUE_PALETTE_COLOR_LOOKUP_TABLE_DATA,
        ]
        .map(|tag| self.0.get(tag)?.to_multi_int::<u16>().ok().filter(|own| own.len() == 256));
        let tables = Some([red?, green?, blue?]).filter(|_| pixels.bits_allocated() == 8)?;
        let colour =
            |&index: &u8| tables.each_ref().map(|own| (own[usize::from(index)] >> 8) as u8);
        let levels = pixels.frame_data(0).ok()?.iter().flat_map(colour).collect();
        RgbImage::from_raw(pixels.columns(), pixels.rows(), levels).map(Into::into)
    }

    /// The same number for one patient in any dataset. It stays in memory.
    fn patient(&self) -> Option<u64> {
        let stated = [tags::PATIENT_ID, tags::PATIENT_NAME].map(|tag| self.text(tag));
        let key = stated.into_iter().find(|text| !is_placeholder(text));
        let key = key.unwrap_or_else(|| self.text(tags::STUDY_INSTANCE_UID));
        (!key.is_empty()).then(|| xxhash_rust::xxh3::xxh3_64(key.as_bytes()))
    }

    fn has_burnt_in_text(&self) -> bool {
        self.text(tags::BURNED_IN_ANNOTATION).eq_ignore_ascii_case("YES")
    }

    /// Tools that remove an identity often copy the new id into the name, and say no more.
    fn is_identified(&self) -> bool {
        let name = self.text(tags::PATIENT_NAME);
        match &*self.text(tags::PATIENT_IDENTITY_REMOVED).to_uppercase() {
            "YES" => false,
            "NO" => true,
            _ => !name.split('^').all(is_placeholder) && name != self.text(tags::PATIENT_ID),
        }
    }

    fn studied(&self) -> Option<Moment> {
        let (day, time) = (self.text(tags::STUDY_DATE), self.text(tags::STUDY_TIME));
        let read = |digits: &str| Moment::read(digits, None, DateOrder::YearFirst);
        time.get(..6).and_then(|time| read(&format!("{day}{time}"))).or_else(|| read(&day))
    }

    fn tags(&self) -> Tags {
        let mut attributes = ATTRIBUTES.map(|(_, tag)| self.text(tag));
        let [.., age] = &mut attributes;
        *age = years(age).map_or(String::new(), |years| years.to_string());
        let frames = self.text(tags::NUMBER_OF_FRAMES).parse().unwrap_or(1);
        let facts = DicomFacts {
            has_burnt_in_text: self.has_burnt_in_text(),
            is_identified: self.is_identified(),
            studied: self.studied(),
        };
        Tags { patient: self.patient(), facts: facts.into(), frames, attributes }
    }
}

impl Blob {
    /// Looks into the file itself, so that no name or way of listing it can hide the tag.
    pub fn has_burnt_in_text(&self) -> bool {
        let is_video = matches!(self.frame, Some(Frame::AtMillisecond(_)));
        !is_video && File::without_pixels(self).is_ok_and(|file| file.has_burnt_in_text())
    }
}

fn is_placeholder(text: &str) -> bool {
    let text = text.trim_matches('^').to_lowercase();
    ["", "anonymous", "anonymized", "anonymised", "anon", "unknown", "none"].contains(&&*text)
}

/// Without a window the library takes the whole range, but misreads that of signed pixels.
fn display_options(pixels: &DecodedPixelData) -> Option<ConvertOptions> {
    let options = ConvertOptions::new().force_8bit();
    let has_window = pixels.window().ok()?.is_some() || pixels.voi_lut_sequence().ok()?.is_some();
    if has_window || pixels.samples_per_pixel() > 1 || pixels.bits_allocated() == 1 {
        return Some(options);
    }
    let levels = pixels.to_vec_frame::<f32>(0).ok()?.into_iter().map(f64::from);
    let (low, high) =
        levels.fold((f64::MAX, f64::MIN), |(low, high), own| (low.min(own), high.max(own)));
    let window = WindowLevel { width: high - low + 1.0, center: (low + high + 1.0) / 2.0 };
    Some(options.with_voi_lut(VoiLutOption::Custom(window)))
}

struct Tags {
    patient: Option<u64>,
    facts: Arc<DicomFacts>,
    frames: u32,
    attributes: [String; ATTRIBUTES.len()],
}

/// From an age such as `047Y` or `018M`.
fn years(age: &str) -> Option<f64> {
    let units = [('Y', 1.0), ('M', 12.0), ('W', 52.0), ('D', 365.0)];
    let unit = units.iter().find_map(|&(unit, per_year)| Some((age.strip_suffix(unit)?, per_year)));
    let (number, per_year) = unit.unwrap_or((age, 1.0));
    Some((f64::from(number.parse::<u16>().ok()?) / per_year).floor().min(OLDEST))
}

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
        Some(is_named.then(|| File::without_pixels(&blob))?.ok()?.tags().into())
    };
    if dataset.has_images { dataset.images.par_iter().map(read).collect() } else { Vec::new() }
}

pub(crate) fn add_patients(dataset: &mut Dataset) {
    for (tags, image) in read_tags(dataset).into_iter().zip(&mut dataset.images) {
        image.patient = tags.as_ref().and_then(|tags| tags.patient);
        image.dicom = tags.map(|tags| tags.facts);
    }
}

/// Also adds the patients, and the attributes that the dataset does not have already.
pub(super) fn expand(dataset: &mut Dataset) {
    let tags = read_tags(dataset);
    if tags.iter().all(Option::is_none) {
        return;
    }
    let is_new = |&place: &usize| {
        dataset.attribute(ATTRIBUTES[place].0).is_none()
            && tags.iter().flatten().any(|own| !own.attributes[place].is_empty())
    };
    let columns: Vec<usize> = (0..ATTRIBUTES.len()).filter(is_new).collect();
    dataset.attribute_names.extend(columns.iter().map(|&place| ATTRIBUTES[place].0.into()));
    for (mut image, tags) in std::mem::take(&mut dataset.images).into_iter().zip(tags) {
        let value = |&place: &usize| tags.as_ref().map(|own| own.attributes[place].clone());
        image.attributes.extend(columns.iter().map(|place| value(place).unwrap_or_default()));
        image.patient = tags.as_ref().and_then(|tags| tags.patient);
        image.dicom = tags.as_ref().map(|tags| tags.facts.clone());
        let is_whole = image.slot.is_none() && Frame::split(&image.path).1.is_none();
        match tags.map_or(1, |tags| tags.frames) {
            frames @ 2..=MOST_FRAMES if is_whole => {
                let frame =
                    |number| Image { path: Frame::Number(number).of(&image.path), ..image.clone() };
                dataset.images.extend((1..=frames).map(frame));
            }
            0..=MOST_FRAMES => dataset.images.push(image),
            _ => dataset.skip(&image.path, "above the limit of 100,000 frames in a DICOM file"),
        }
    }
    let patients: HashSet<u64> = dataset.images.iter().filter_map(|image| image.patient).collect();
    dataset.notes.push(format!(
        "The DICOM tags name {}. A patient is one cluster.",
        count(patients.len(), "patient")
    ));
    if dataset.format == Format::Folders && dataset.shards.is_empty() {
        dataset.format = Format::Dicom;
        forget_patient_folders(dataset);
    }
}

/// An archive's export has a folder for each patient, which is no class.
fn forget_patient_folders(dataset: &mut Dataset) {
    let mut patient_of = HashMap::new();
    let mut images = dataset.images.iter();
    let is_by_patient = images.all(|image| {
        image.patient.is_some()
            && *patient_of.entry(&image.labels).or_insert(image.patient) == image.patient
    });
    let patients: HashSet<_> = patient_of.values().collect();
    // Folders that share a patient may sort that patient's slices, unless they bear numbers.
    let is_number = |name: &String| name.bytes().filter(u8::is_ascii_digit).count() >= 3;
    let are_patients = patients.len() == patient_of.len() || dataset.classes.iter().any(is_number);
    if is_by_patient && are_patients && !dataset.classes.is_empty() {
        dataset.classes.clear();
        dataset.images.iter_mut().for_each(|image| image.labels.clear());
        dataset
            .notes
            .push("Its folders are patients, and no classes; --metadata adds labels.".into());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ages_are_whole_years_up_to_ninety() {
        let ages = ["047Y", "018M", "003W", "58", "101Y", "", "19700101"].map(years);
        assert_eq!(ages, [Some(47.0), Some(1.0), Some(0.0), Some(58.0), Some(90.0), None, None]);
    }
}
