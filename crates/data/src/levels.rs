//! Numbers the distinct values of columns, whatever their spelling.

use std::collections::HashMap;

use crate::cells::{LabelLists, NA, NO_LABEL, boolean, list};
use crate::keys::{class_key, without_zero_decimals};
use crate::{ClassMap, is_missing};

/// Spellings beyond this many are worked out each time, which bounds the memory.
const SPELLINGS_KEPT: usize = 100_000;

#[derive(Clone, Default)]
pub struct Levels {
    /// As each was first spelt.
    pub names: Vec<String>,
    synonyms: ClassMap,
    /// How cells list several classes. Without it, `;` and `|` do.
    pub(crate) lists: Option<LabelLists>,
    /// The class that a predicted value stands for, where the files state a numbering.
    pub(crate) translation: HashMap<String, String>,
    by_key: HashMap<String, u32>,
    by_spelling: foldhash::HashMap<Box<str>, u32>,
}

impl Levels {
    /// The code of a cell without a value.
    pub const MISSING: u32 = u32::MAX;

    pub fn with_synonyms(synonyms: ClassMap) -> Self {
        Self { synonyms, ..Self::default() }
    }

    /// `True` and `yes` are `1`, `_` is a space, and the order within a list such as `cat;dog` does not count.
    fn key(&self, name: &str) -> String {
        let part = |name: &str| {
            let key = class_key(self.synonyms.resolve(name));
            boolean(&key).map_or_else(|| key.replace('_', " "), |yes| u8::from(yes).to_string())
        };
        let name = self.synonyms.resolve(name);
        let mut parts: Vec<String> = match &self.lists {
            Some(lists) => lists.split(name).iter().map(|name| part(name)).collect(),
            None => name.split([';', '|']).map(part).collect(),
        };
        if !self.lists.as_ref().is_some_and(|lists| lists.are_sequences) {
            parts.sort();
            parts.dedup();
        }
        parts.join(";")
    }

    /// A list is shown without its brackets and quotes.
    fn shown(&self, cell: &str) -> String {
        let name = |name: &str| without_zero_decimals(self.synonyms.resolve(name)).to_owned();
        let items =
            self.lists.as_ref().filter(|_| list(cell).is_some()).map(|lists| lists.split(cell));
        match items.filter(|items| !items.is_empty()) {
            Some(items) => items.iter().map(|item| name(item)).collect::<Vec<_>>().join(";"),
            None => name(cell),
        }
    }

    /// Whether the user's synonyms give this value another name.
    pub(crate) fn is_mapped(&self, value: &str) -> bool {
        self.synonyms.resolve(value) != value
    }

    pub fn find(&self, name: &str) -> Option<u32> {
        self.by_key.get(&self.key(name)).copied()
    }

    pub fn code(&mut self, cell: &str) -> u32 {
        let is_absent = is_missing(cell) && !self.by_spelling.contains_key(cell);
        if is_absent { Self::MISSING } else { self.class(cell) }
    }

    /// The code of a cell that is known to name a class, even if it reads `null`.
    pub(crate) fn class(&mut self, cell: &str) -> u32 {
        if let Some(&code) = self.by_spelling.get(cell) {
            return code;
        }
        let next = self.names.len() as u32;
        let code = *self.by_key.entry(self.key(cell)).or_insert(next);
        if code == next {
            self.names.push(self.shown(cell));
        }
        if self.by_spelling.len() < SPELLINGS_KEPT {
            self.by_spelling.insert(cell.into(), code);
        }
        code
    }

    /// A predicted value as the labels would write it.
    pub(crate) fn translated(&self, cell: &str) -> String {
        if self.translation.is_empty() {
            return cell.into();
        }
        let name =
            |item: &str| self.translation.get(&class_key(item)).map_or(item.into(), String::clone);
        let items = self.lists.as_ref().map(|lists| lists.split(cell)).unwrap_or_default();
        match &items[..] {
            [] => name(cell),
            items => items.iter().map(|item| name(item)).collect::<Vec<_>>().join(";"),
        }
    }

    /// The codes of predictions. `NA` or a blank is a missing one unless it is a class of the labels.
    pub(crate) fn predicted<'a>(&mut self, cells: impl Iterator<Item = &'a str>) -> Vec<u32> {
        let mut met: HashMap<&str, u32> = HashMap::new();
        let mut code = |cell: &str| match self.translated(cell) {
            name if name.is_empty() => self.find(NO_LABEL).unwrap_or(Self::MISSING),
            name if name == NA => self.find(NA).unwrap_or(Self::MISSING),
            name => self.code(&name),
        };
        cells.map(|cell| *met.entry(cell).or_insert_with(|| code(cell))).collect()
    }

    pub fn codes<'a>(&mut self, cells: impl Iterator<Item = &'a str>) -> Vec<u32> {
        cells.map(|cell| self.code(cell)).collect()
    }
}
