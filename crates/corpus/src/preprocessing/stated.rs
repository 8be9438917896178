//! What one document says of a model's input, in the terms of the library that wrote it.

use model::Normalisation;
use serde_json::Value;
use vision::{Filter, Fit, Resize};

use super::{exporter, transformers};

/// The filters, by Pillow's numbers.
pub(super) const FILTERS: [(&str, Filter); 6] = [
    ("nearest", Filter::Nearest),
    ("lanczos", Filter::Lanczos),
    ("bilinear", Filter::Bilinear),
    ("bicubic", Filter::Bicubic),
    ("box", Filter::Box),
    ("hamming", Filter::Hamming),
];
const TIMM_CROP_SHARE: f64 = 0.875;

#[derive(Default)]
pub(super) struct Statement {
    /// The width and height.
    pub(super) size: Option<[usize; 2]>,
    pub(super) resize: Option<Resize>,
    pub(super) mean: Option<[f32; 3]>,
    pub(super) std: Option<[f32; 3]>,
    pub(super) bgr: Option<bool>,
}

impl Statement {
    fn or(self, other: Self) -> Self {
        Self {
            size: self.size.or(other.size),
            resize: self.resize.or(other.resize),
            mean: self.mean.or(other.mean),
            std: self.std.or(other.std),
            bgr: self.bgr.or(other.bgr),
        }
    }

    fn normalising(Normalisation { mean, std }: Normalisation) -> Self {
        Self { mean: Some(mean), std: Some(std), ..Self::default() }
    }
}

/// `fixed` is the size of the graph's input.
pub(super) fn read(document: &Value, fixed: [Option<usize>; 2]) -> Statement {
    let of_libraries = [
        transformers::read(document),
        timm(document, fixed),
        Some(plain(document)),
        ultralytics(document, fixed),
        Some(image_denotation(document)),
    ];
    of_libraries.into_iter().flatten().fold(Statement::default(), Statement::or)
}

/// In ONNX metadata, a lone value is read as a list of one.
pub(super) fn lone(value: &Value) -> &Value {
    match value.as_array().map(Vec::as_slice) {
        Some([only]) => only,
        _ => value,
    }
}

pub(super) fn text(value: &Value) -> Option<String> {
    Some(lone(value).as_str()?.to_lowercase())
}

/// Python writes `True`.
pub(super) fn switch(value: &Value) -> Option<bool> {
    lone(value).as_bool().or_else(|| text(value)?.parse().ok())
}

pub(super) fn whole(value: &Value) -> Option<usize> {
    lone(value).as_f64().map(|number| number as usize)
}

pub(super) fn channels(value: &Value) -> Option<[f64; 3]> {
    let same = lone(value).as_f64().map(|number| [number; 3]);
    same.or_else(|| serde_json::from_value(value.clone()).ok())
}

/// The width and height, from one side or a list that ends with the height and the width.
pub(super) fn sides(value: &Value) -> Option<[usize; 2]> {
    match value.as_array().map(Vec::as_slice) {
        Some([.., height, width]) => Some([whole(width)?, whole(height)?]),
        _ => whole(value).map(|side| [side; 2]),
    }
}

pub(super) fn named<T: Copy>(value: &Value, choices: &[(&str, T)]) -> Option<T> {
    let text = text(value)?;
    choices.iter().find(|(name, _)| *name == text).map(|&(_, choice)| choice)
}

/// Keys named as the flags are.
fn plain(document: &Value) -> Statement {
    let [mean, std] = ["mean", "std"].map(|key| channels(&document[key]));
    // No mean of values from 0 to 1 exceeds 1, so such statistics are of values from 0 to 255.
    let scale = if mean.is_some_and(|mean| mean.iter().all(|&m| m > 1.0)) { 255.0 } else { 1.0 };
    let [mean, std] = [mean, std].map(|values| Some(values?.map(|value| (value / scale) as f32)));
    Statement {
        size: sides(&document["size"]),
        resize: named(&document["resize"], &Fit::NAMED).map(|fit| Resize::SQUEEZE.with_fit(fit)),
        mean,
        std,
        bgr: switch(&document["bgr"]),
    }
}

/// Follows `transforms_imagenet_eval` in timm.
fn timm(config: &Value, fixed: [Option<usize>; 2]) -> Option<Statement> {
    let shape = &config["input_size"];
    let size = sides(shape).filter(|_| matches!(whole(&shape[0]), Some(1 | 3)))?;
    if ["crop_pct", "crop_mode", "interpolation"].iter().all(|key| config.get(key).is_none()) {
        return Some(Statement { size: Some(size), ..Statement::default() });
    }
    let test_size = sides(&config["test_input_size"]).filter(|&test_size| test_size != size);
    let is_for_test = test_size.is_some_and(|test_size| test_size.map(Some) == fixed);
    let test_share = config["test_crop_pct"].as_f64().filter(|_| is_for_test);
    let share = test_share.or(config["crop_pct"].as_f64()).unwrap_or(TIMM_CROP_SHARE);
    let modes = [("squash", Fit::Squeeze), ("border", Fit::Letterbox)];
    let mean = plain(config).mean.unwrap_or(Normalisation::IMAGENET.mean);
    let resize = Resize {
        fit: named(&config["crop_mode"], &modes).unwrap_or(Fit::Crop),
        crop_share: [share; 2],
        filter: named(&config["interpolation"], &FILTERS).unwrap_or(Filter::Bicubic),
        padding: mean.map(|level| (255.0 * level).round() as u8),
        ..Resize::SQUEEZE
    };
    let bgr = plain(config).bgr.or(Some(false));
    Some(Statement { size: Some(size), resize: Some(resize), bgr, ..Statement::default() })
}

/// Follows `classify_transforms` and `LetterBox` in Ultralytics.
fn ultralytics(metadata: &Value, fixed: [Option<usize>; 2]) -> Option<Statement> {
    exporter::is_by_ultralytics(metadata).then_some(())?;
    let size = sides(&metadata["imgsz"]);
    let [width, height] = size.map_or(fixed, |size| size.map(Some));
    let (fit, filter) = match text(&metadata["task"]).as_deref() {
        Some("classify") | None if width == height => (Fit::Crop, Filter::Bilinear),
        Some("classify") | None => (Fit::Squeeze, Filter::Bilinear),
        Some(_) if exporter::is_rt_detr(metadata) => (Fit::Squeeze, Filter::Linear),
        Some(_) => (Fit::Letterbox, Filter::Linear),
    };
    Some(Statement {
        size,
        resize: Some(Resize { fit, filter, ..Resize::SQUEEZE }),
        bgr: Some(false),
        ..Statement::normalising(Normalisation::NONE)
    })
}

/// The metadata that the ONNX standard defines for images.
fn image_denotation(metadata: &Value) -> Statement {
    let ranges = [
        ("nominalrange_0_255", Normalisation::BYTES),
        ("normalized_0_1", Normalisation::NONE),
        ("normalized_1_1", Normalisation::SIGNED),
    ];
    let range = named(&metadata["image.nominalpixelrange"], &ranges);
    Statement {
        bgr: named(&metadata["image.bitmappixelformat"], &[("bgr8", true), ("rgb8", false)]),
        ..range.map(Statement::normalising).unwrap_or_default()
    }
}
