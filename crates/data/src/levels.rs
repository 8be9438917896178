//! Numbers the distinct values of columns, whatever their spelling.

use std::collections::HashMap;

use crate::classes::{key, without_zero_decimals};
use crate::{ClassMap, is_missing};

/// Spellings beyond this many are worked out each time, which bounds the memory.
const SPELLINGS_KEPT: usize = 100_000;

#[derive(Clone, Default)]
pub struct Levels {
    /// As each was first spelt.
    pub names: Vec<String>,
    synonyms: ClassMap,
    by_key: HashMap<String, u32>,
    by_spelling: HashMap<Box<str>, u32>,
}

impl Levels {
    /// The code of a cell without a value.
    pub const MISSING: u32 = u32::MAX;

    pub fn with_synonyms(synonyms: ClassMap) -> Self {
        Self { synonyms, ..Self::default() }
    }

    /// `True` and `yes` are `1`, `_` is a space, and the order within a list such as `cat;dog` does not count.
    fn key(&self, name: &str) -> String {
        let part = |name: &str| match key(self.synonyms.resolve(name)) {
            key if key == "true" || key == "yes" => "1".into(),
            key if key == "false" || key == "no" => "0".into(),
            key => key.replace('_', " "),
        };
        let mut parts: Vec<String> = name.split([';', '|']).map(part).collect();
        parts.sort();
        parts.join(";")
    }

    pub fn find(&self, name: &str) -> Option<u32> {
        self.by_key.get(&self.key(name)).copied()
    }

    pub fn code(&mut self, cell: &str) -> u32 {
        if let Some(&code) = self.by_spelling.get(cell) {
            return code;
        }
        if is_missing(cell) {
            return Self::MISSING;
        }
        let next = self.names.len() as u32;
        let code = *self.by_key.entry(self.key(cell)).or_insert(next);
        if code == next {
            self.names.push(without_zero_decimals(self.synonyms.resolve(cell)).into());
        }
        if self.by_spelling.len() < SPELLINGS_KEPT {
            self.by_spelling.insert(cell.into(), code);
        }
        code
    }

    pub fn codes<'a>(&mut self, cells: impl Iterator<Item = &'a str>) -> Vec<u32> {
        cells.map(|cell| self.code(cell)).collect()
    }
}
