//! What the names of a dataset's folders and files usually mean.

use std::path::Path;

const OF_IMAGES: &[&str] = &[
    "images",
    "image",
    "imgs",
    "img",
    "jpegimages",
    "pngimages",
    "photos",
    "pictures",
    "data",
    "leftimg8bit",
    "img_dir",
];
const OF_MASKS: &[&str] = &[
    "mask",
    "label",
    "annot",
    "gt",
    "groundtruth",
    "truth",
    "seg",
    "ann",
    "trimap",
    "manual",
    "semantic",
    "lbl",
    "alpha",
    "matte",
];
const OF_PREVIEWS: &[&str] =
    &["visualization", "visualisation", "viz", "vis", "overlay", "preview", "thumbnail", "thumb"];
/// Folders of such names hold a stage, a view or a by-product of the images.
#[rustfmt::skip]
const OF_NO_CLASS: &[&str] = &[
    "raw", "processed", "preprocessed", "original", "augmented", "aug", "resized", "cropped",
    "crop", "rgb", "depth", "hr", "lr", "input", "output", "result", "sample", "example", "asset",
    "doc", "figure", "fig", "backup", "copy", "tmp", "temp", "all", "dataset", "frame", "pred",
    "prediction", "unlabeled", "unlabelled", "unsup", "query", "gallery", "source", "run", "plot",
];
/// With a number, as in `patient07`, these name one unit or part of the data.
#[rustfmt::skip]
const OF_UNITS: &[&str] = &[
    "patient", "case", "subject", "sub", "study", "series", "scan", "slide", "video", "vid", "clip",
    "seq", "sequence", "scene", "session", "fold", "batch", "part", "shard", "chunk", "set",
    "cam", "camera", "tile", "day", "group",
];
const OF_NO_DEFECT: &[&str] = &["good", "ok", "normal", "free", "negative", "healthy"];

/// A name's runs of letters in lower case, also parted where a capital follows a small letter.
pub(crate) fn words(name: &str) -> Vec<String> {
    let (mut words, mut previous) = (Vec::<String>::new(), ' ');
    for sign in name.chars() {
        if sign.is_alphabetic() {
            if !previous.is_alphabetic() || (previous.is_lowercase() && sign.is_uppercase()) {
                words.push(String::new());
            }
            words.last_mut().into_iter().for_each(|word| word.extend(sign.to_lowercase()));
        }
        previous = sign;
    }
    words
}

/// Whether the word, or its singular, is among those `known`.
fn is_among(word: &str, known: &[&str]) -> bool {
    known.contains(&word) || word.strip_suffix('s').is_some_and(|word| known.contains(&word))
}

pub(crate) fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into()
}

pub(crate) fn lower_name(path: &Path) -> String {
    name_of(path).to_lowercase()
}

pub(crate) fn is_image_folder(name: &str) -> bool {
    OF_IMAGES.iter().any(|known| name.eq_ignore_ascii_case(known))
}

/// As `train_images` and `Original Images` do.
pub(crate) fn speaks_of_images(name: &str) -> bool {
    is_image_folder(name) || words(name).iter().any(|word| is_image_folder(word))
}

/// As `PedMasks`, `trainannot`, `gtFine` and `1st_manual` do, and also the class `with_mask`.
pub(crate) fn speaks_of_masks(name: &str) -> bool {
    const PARTS: [&str; 5] = ["mask", "annot", "segment", "label", "groundtruth"];
    let is_one =
        |word: &String| is_among(word, OF_MASKS) || PARTS.iter().any(|part| word.contains(part));
    words(name).iter().any(|word| is_one(word) && !word.starts_with("unlabel"))
}

pub(crate) fn speaks_of_previews(name: &str) -> bool {
    words(name).iter().any(|word| is_among(word, OF_PREVIEWS))
}

/// Whether a folder is named after the kind of its files, and not after what they show.
pub(crate) fn is_no_class(name: &str) -> bool {
    const OF_LABELS: [&str; 5] = ["masks", "labels", "annotations", "gt", "groundtruth"];
    let is_one = |word: &String| {
        is_image_folder(word) || is_among(word, OF_NO_CLASS) || is_among(word, OF_PREVIEWS)
    };
    let words = words(name);
    OF_LABELS.contains(&&*words.concat()) || (!words.is_empty() && words.iter().all(is_one))
}

/// Whether it is a hash, a date, a long number, or a numbered unit such as `patient07`.
pub(crate) fn is_id(name: &str) -> bool {
    let digits = name.chars().filter(char::is_ascii_digit).count();
    let is_hash = name.len() >= 10 && name.chars().all(|c| c.is_ascii_hexdigit() || c == '-');
    match &words(name)[..] {
        _ if digits == 0 => false,
        _ if is_hash => true,
        // WordNet's `n01440764` is a class.
        [word] if digits >= 4 && !["n", "c", "class"].contains(&&**word) => true,
        [] => name.trim_start_matches('0').len() >= 4,
        words => words.iter().any(|word| is_among(word, OF_UNITS) || is_image_folder(word)),
    }
}

/// Whether a class holds the images in which there is nothing to outline.
pub(crate) fn is_free_of_defects(class: &str) -> bool {
    let words = words(class);
    words.last().is_some_and(|word| is_among(word, OF_NO_DEFECT)) && words[0] != "not"
}

/// Whether a folder of masks or labels is named as the partner of its `sibling`.
pub(crate) fn is_partner(folder: &Path, sibling: &Path) -> bool {
    let (name, sibling) = (lower_name(folder), lower_name(sibling));
    let extends_it = name.strip_prefix(&sibling).is_some_and(speaks_of_masks);
    is_image_folder(&sibling) || sibling.ends_with("images") || extends_it
}

/// A stem's numbers, which tie `cell_07_dots` to `cell_07`. Empty if it has none.
pub(crate) fn numbers_in(stem: &str) -> String {
    let runs = stem.split(|sign: char| !sign.is_ascii_digit()).filter(|run| !run.is_empty());
    Vec::from_iter(runs).join(" ")
}

/// As `1stHO`, `expert2` and `rater_b` do.
pub(crate) fn speaks_of_an_observer(name: &str) -> bool {
    const OBSERVERS: [&str; 9] =
        ["1st", "2nd", "3rd", "expert", "rater", "observer", "annotator", "reader", "grader"];
    OBSERVERS.iter().any(|start| name.to_lowercase().starts_with(start))
}

pub(crate) fn speaks_of_predictions(name: &str) -> bool {
    words(name)
        .iter()
        .any(|word| is_among(word, &["pred", "prediction", "predicted", "submission"]))
}
