//! The usual names of columns, and when two names are the same.

use unicode_normalization::UnicodeNormalization;

use crate::column_key;

pub const FILE: &[&str] = &[
    "file",
    "file_name",
    "file_path",
    "path",
    "image_path",
    "image",
    "image_name",
    "image_file",
    "img",
    "img_path",
    "image_file_name",
    "relative_path",
    "img_name",
    "img_file",
    "fname",
];
pub(crate) const LABEL: &[&str] =
    &["label", "class", "class_name", "category", "labels", "target", "tags"];
pub(crate) const SPLIT: &[&str] = &["split", "subset", "partition"];
/// The headings that the four numbers of a box get in a list without a header.
pub(crate) const UNNAMED_BOX: [&str; 4] = ["box_1", "box_2", "box_3", "box_4"];
/// What names an image, where no column names its file.
pub const KEY: &[&str] = &["image_id", "id", "name", "img_id", "id_code", "image_index"];

pub(crate) fn is_among(name: &str, names: &[&str]) -> bool {
    let key = column_key(name);
    names.iter().any(|known| column_key(known) == key)
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Side {
    Truth,
    Prediction,
}

pub(super) const OF_TRUTH: &[&str] =
    &["true", "truth", "groundtruth", "gt", "actual", "expected", "gold"];
pub(super) const OF_PREDICTION: &[&str] =
    &["pred", "preds", "predict", "predicted", "prediction", "predictions"];
const OF_CLASSES: &[&str] = &["label", "labels", "class", "classes", "target", "category"];
#[rustfmt::skip]
const FILLERS: &[&str] = &[
    "y", "ground", "model", "name", "names", "text", "str", "index", "idx", "id", "ids", "number",
    "num", "numeric", "int", "code", "encoded",
];
#[rustfmt::skip]
const OF_SCORES: &[&str] = &[
    "p", "prob", "probs", "proba", "probability", "probabilities", "score", "scores", "conf",
    "confidence", "logit", "logits", "time",
];

/// Whether a heading such as `true_class_name` or `predictedRegion` names labels or predictions,
/// and of which task. The task is empty where the heading names none.
pub(crate) fn side(heading: &str) -> Option<(Side, String)> {
    let mut words = words(heading);
    // `real` is also the name of a class, so it marks the truth only before another word.
    if let [first, second, ..] = &mut words[..]
        && first == "real"
        && !OF_PREDICTION.contains(&second.as_str())
    {
        *first = OF_TRUTH[0].into();
    }
    let has = |known: &[&str]| words.iter().any(|word| known.contains(&word.as_str()));
    let known = [OF_TRUTH, OF_PREDICTION, OF_CLASSES, FILLERS].concat();
    let task: String =
        words.iter().filter(|word| !known.contains(&word.as_str())).cloned().collect();
    match (has(OF_TRUTH), has(OF_PREDICTION)) {
        _ if has(OF_SCORES) => None,
        (true, false) => Some((Side::Truth, task)),
        (false, true) => Some((Side::Prediction, task)),
        (false, false) if has(OF_CLASSES) && task.is_empty() && !has(&["model"]) => {
            Some((Side::Truth, task))
        }
        _ => None,
    }
}

/// Returns a heading's words in lower case, split at punctuation and where a capital follows a
/// small letter.
pub(crate) fn words(heading: &str) -> Vec<String> {
    let (mut spaced, mut was_small) = (String::new(), false);
    for letter in heading.nfkc() {
        spaced.extend((was_small && letter.is_uppercase()).then_some(' '));
        spaced.extend(letter.to_lowercase());
        was_small = letter.is_lowercase();
    }
    let words = spaced.split(|sign: char| !sign.is_alphanumeric());
    words.filter(|word| !word.is_empty()).map(String::from).collect()
}
