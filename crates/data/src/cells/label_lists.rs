//! How a column writes several labels in one cell.

use std::collections::{BTreeSet, HashSet};

use super::{list, number};
use crate::{class_key, column_key};

const SEPARATORS: [char; 2] = [';', '|'];
/// Commas and spaces also occur within names, as in "tench, Tinca tinca".
const DOUBTFUL_SEPARATORS: [char; 2] = [',', ' '];

#[derive(Clone, Default)]
pub(crate) struct LabelLists {
    /// The doubtful separators that apply. A cell is split at the first that it has.
    separators: Vec<char>,
    /// Every list has a 0 or a 1 for each class.
    pub(crate) are_one_hot: bool,
    /// Lists of one length in which an item repeats, such as the digits of a code, have an order.
    pub(crate) are_sequences: bool,
    /// What was concluded from the cells, for the report.
    pub(crate) note: Option<String>,
}

impl LabelLists {
    pub(crate) fn of<'a>(heading: &str, cells: impl Iterator<Item = &'a str>) -> Self {
        let distinct: HashSet<&str> = cells.filter(|cell| !cell.is_empty()).collect();
        let lists: Vec<_> = distinct.iter().filter_map(|cell| list(cell)).collect();
        let are_even = !lists.is_empty()
            && lists.iter().all(|items| items.len() > 1 && items.len() == lists[0].len());
        let are_one_hot = are_even && lists.iter().all(|items| are_flags(items));
        let are_sequences = are_even && !are_one_hot && lists.iter().any(|items| repeats(items));
        let mut separators = match column_key(heading).as_str() {
            "tags" => DOUBTFUL_SEPARATORS.to_vec(),
            "labels" => vec![','],
            _ => Vec::new(),
        };
        let is_open = |sign: &char| {
            let has_earlier = || distinct.iter().any(|cell| cell.contains(&separators[..]));
            !has_earlier() && distinct.iter().any(|cell| cell.contains(*sign))
        };
        let shown = DOUBTFUL_SEPARATORS
            .into_iter()
            .filter(is_open)
            .find(|&sign| separates(sign, &distinct));
        separators.extend(shown);
        let note = shown.map(|sign| {
            let name = if sign == ',' { "commas" } else { "spaces" };
            format!("Read {name} as separating several labels, whose order does not count.")
        });
        Self { separators, are_one_hot, are_sequences, note }
    }

    /// The names in a cell. For a list of 0 and 1, the places of its ones.
    pub(crate) fn split(&self, cell: &str) -> Vec<String> {
        let (names, is_list) = items(cell, &self.separators);
        // Three or more of 0 and 1 must repeat one, which a list of names never does.
        let may_be_flags = is_list && self.are_one_hot || names.len() > 2 && !self.are_sequences;
        if may_be_flags && are_flags(&names) {
            let ones = (0..names.len()).filter(|&place| is_one(&names[place]) == Some(true));
            return ones.map(|place| place.to_string()).collect();
        }
        names
    }
}

/// Also tells whether the cell has brackets.
fn items(cell: &str, doubtful: &[char]) -> (Vec<String>, bool) {
    let listed = list(cell);
    let names: Vec<&str> = match (&listed, doubtful.iter().find(|&&sign| cell.contains(sign))) {
        (Some(items), _) => items.iter().map(|item| &**item).collect(),
        (None, Some(' ')) if !cell.contains(SEPARATORS) => cell.split(' ').collect(),
        (None, Some(',')) => cell.split([';', '|', ',']).collect(),
        (None, _) => cell.split(SEPARATORS).collect(),
    };
    let names = names.into_iter().map(str::trim).filter(|name| !name.is_empty());
    (names.map(String::from).collect(), listed.is_some())
}

fn is_one(item: &str) -> Option<bool> {
    match (number(item), item) {
        (Some(1.0), _) | (_, "True" | "true") => Some(true),
        (Some(0.0), _) | (_, "False" | "false") => Some(false),
        _ => None,
    }
}

fn are_flags(items: &[impl AsRef<str>]) -> bool {
    items.iter().all(|item| is_one(item.as_ref()).is_some())
}

fn repeats(items: &[impl AsRef<str>]) -> bool {
    items.iter().map(AsRef::as_ref).collect::<HashSet<&str>>().len() < items.len()
}

/// Whether the cells show that `sign` stands between labels: one set of words is written in two
/// ways, or every word is also a label by itself.
fn separates(sign: char, cells: &HashSet<&str>) -> bool {
    let spellings: HashSet<String> = cells.iter().map(|cell| class_key(cell)).collect();
    let (mut sets, mut alone, mut combined) = (HashSet::new(), HashSet::new(), HashSet::new());
    let (mut is_respelt, mut lengths, mut divided) = (false, HashSet::new(), 0);
    for cell in &spellings {
        let words = items(cell, &[sign]).0;
        let is_divided = words.len() > items(cell, &[]).0.len();
        if is_divided && (repeats(&words) || number(cell).is_some()) {
            return false;
        }
        lengths.insert(words.len());
        divided += usize::from(is_divided);
        match words.len() {
            1 => alone.extend(words.clone()),
            _ if is_divided => combined.extend(words.clone()),
            _ => {}
        }
        let set: BTreeSet<String> = words.into_iter().collect();
        let respells = |was_divided: bool| {
            (is_divided || was_divided) && sets.contains(&(set.clone(), was_divided))
        };
        is_respelt |= respells(true) || respells(false);
        sets.insert((set, is_divided));
    }
    // Free text has more words than spellings, and names such as `left right` have one length.
    let is_vocabulary = combined.len() <= spellings.len() && lengths.len() > 1;
    let is_label = |word: &String| alone.contains(word) || word.parse::<u32>().is_ok();
    is_vocabulary && (is_respelt || divided > 1 && combined.iter().all(is_label))
}
