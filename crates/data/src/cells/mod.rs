//! The one parser of cells: missing values, numbers, booleans, lists and Python's wrappers.

mod label_lists;
mod python;

pub(crate) use label_lists::LabelLists;
pub(crate) use python::{list, unwrapped};

/// R's word for a missing value, but also North America, Namibia and "not applicable". A table
/// empties the cells in which it means the first, so it is a name wherever it is still found.
pub(crate) const NA: &str = "NA";
/// The empty set of labels, which a table of several labels for each image writes as a blank.
pub(crate) const NO_LABEL: &str = "(none)";

/// A finite number, with a decimal point or a decimal comma.
pub fn number(text: &str) -> Option<f64> {
    let text = text.trim();
    text.parse()
        .or_else(|_| text.replace(',', ".").replace('\u{2212}', "-").parse())
        .ok()
        .filter(|number: &f64| number.is_finite())
}

/// A number, or a percentage as its fraction.
pub fn rate(text: &str) -> Option<f64> {
    let text = only_item(text);
    text.strip_suffix('%').map_or_else(|| number(text), |text| Some(number(text)? / 100.0))
}

/// The number in a value that is only bounded, such as `90+` or `<1`.
pub fn bound(text: &str) -> Option<f64> {
    let bare = text.trim_start_matches(['<', '>', '=', '≤', '≥']).trim_end_matches('+');
    number(bare).filter(|_| bare.len() < text.len())
}

/// 0 or 1, or a word for either.
pub fn flag(text: &str) -> Option<bool> {
    let text = only_item(text);
    match (number(text), text) {
        (Some(number @ (0.0 | 1.0)), _) => Some(number == 1.0),
        (_, "y" | "Y") => Some(true),
        (_, "n" | "N") => Some(false),
        _ => boolean(text),
    }
}

/// Only whole words, since `y` and `n` are also classes of letters.
pub(crate) fn boolean(text: &str) -> Option<bool> {
    is_one_of(text, &["true", "yes"])
        .then_some(true)
        .or_else(|| is_one_of(text, &["false", "no"]).then_some(false))
}

/// Keras and a batch of one image write a single value as a list of one.
fn only_item(text: &str) -> &str {
    let mut text = text.trim();
    while let Some(item) = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
        // `[1,2]` holds two numbers, and no decimal comma.
        if item.contains(',') {
            break;
        }
        text = item.trim();
    }
    text
}

/// The numbers of a list, with or without its brackets. `None` stands for any other item.
pub(crate) fn numbers(cell: &str) -> Vec<Option<f64>> {
    let items = list(cell).unwrap_or_else(|| vec![cell.into()]);
    let entries = items.iter().flat_map(|item| item.split([',', ';', ' ', '\n']));
    entries.filter(|entry| !entry.is_empty()).map(number).collect()
}

/// Whether a cell is what tools write for a value that is absent.
pub fn is_missing(cell: &str) -> bool {
    is_one_of(
        cell,
        &["", "nan", "null", "n/a", "#n/a", "<na>", "#div/0!", "#value!", "#num!", "#ref!"],
    )
}

/// Whether a cell fails to say which patient or video it is. Unknown patients are not one patient.
pub fn is_unknown(cell: &str) -> bool {
    is_missing(cell) || cell != NA && is_one_of(cell, &["na", "none", "unknown", "-", "?"])
}

/// Whether it is a number or a boolean, among which `NA` is no name. `007` is a name.
pub(crate) fn is_scalar(cell: &str) -> bool {
    let is_padded = matches!(cell.as_bytes(), [b'0', b'0'..=b'9', ..]);
    rate(cell).is_some() && !is_padded || is_one_of(cell, &["true", "false"])
}

pub(crate) fn is_one_of(cell: &str, words: &[&str]) -> bool {
    words.iter().any(|word| word.eq_ignore_ascii_case(cell))
}
