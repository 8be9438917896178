//! The population that a verdict speaks for. A plan records it in one cell of each row.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;

use corpus::Result;
use corpus::places::Places;
use corpus::probes::names_people;
use data::Table;
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};

use crate::attribute::Attribute;

/// The values of a column with more are only counted.
const MOST_VALUES: usize = 100;
/// Counting stops here, which is beyond the groups that `--by` takes.
const MOST_COUNTED: usize = 10_000;
/// A column with no more values than this is neither a measurement, nor an identifier.
const FEW_VALUES: usize = 10;
const MOST_COMBINATIONS: usize = 1000;
/// The record's own separators, and those of any table that it may be saved in.
const ESCAPED: &AsciiSet =
    &CONTROLS.add(b'%').add(b'&').add(b'=').add(b'|').add(b',').add(b';').add(b'"');
const GROUP_PREFIX: &str = "by:";
const COUNT_PREFIX: &str = "count:";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Frame {
    /// The name of the file or folder, without the folders above it.
    pub source: String,
    pub size: usize,
    /// The SHA-256 of that file, or else of the sorted names of its images.
    pub hash: Option<String>,
    pub clusters: Option<usize>,
    pub groups: Vec<GroupColumn>,
    /// The number of values in each column whose values are too many to list, or could identify people.
    pub counted: Vec<(String, usize)>,
    /// The combinations of groups that occur, as places among each column's values. It is empty
    /// where there are too many.
    pub combinations: Vec<Vec<usize>>,
    pub classes: Vec<String>,
    /// It was made from a detector's results, which name no image without a detection.
    pub omits_undetected: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct GroupColumn {
    pub name: String,
    pub values: Vec<String>,
}

impl Frame {
    pub fn named(source: &Path, size: usize) -> Self {
        let place = corpus::guard::resolved(source);
        let name = source.file_name().or(place.file_name()).unwrap_or_default();
        Self { source: name.to_string_lossy().into(), size, ..Self::default() }
    }

    /// Describes a table with a row for each image.
    pub fn of_table(source: &Path, table: &Table, clusters: Option<usize>) -> Self {
        let (key, coordinates) = (table.key_column().ok(), Places::of_table(table).coordinates);
        let may_hold_groups = |&column: &usize| {
            Some(column) != key
                && !table.columns[column].is_empty()
                && !coordinates.contains(&column)
        };
        // A value that hardly any images or clusters share, such as a date of birth, identifies them.
        let most_listed = (clusters.unwrap_or(table.len()) / 2).clamp(FEW_VALUES, MOST_VALUES);
        let (mut groups, mut codes, mut counted) = (Vec::new(), Vec::new(), Vec::new());
        for column in (0..table.columns.len()).filter(may_hold_groups) {
            let (name, Some(values)) = (table.columns[column].clone(), distinct(table, column))
            else {
                continue;
            };
            if values.len() > most_listed || names_people(&name) {
                let count = Attribute::named(&name, values.into_iter()).levels.len();
                counted.push((name, count));
            } else {
                let places = HashMap::<&str, usize>::from_iter(values.iter().copied().zip(0..));
                codes.push(Vec::from_iter(table.cells(column).map(|cell| places[cell])));
                groups.push(GroupColumn {
                    name,
                    values: values.into_iter().map(String::from).collect(),
                });
            }
        }
        let mut combinations = BTreeSet::new();
        for row in (0..table.len()).filter(|_| groups.len() > 1) {
            combinations.insert(Vec::from_iter(codes.iter().map(|codes| codes[row])));
            if combinations.len() > MOST_COMBINATIONS {
                combinations.clear();
                break;
            }
        }
        let combinations = combinations.into_iter().collect();
        Self { clusters, groups, counted, combinations, ..Self::named(source, table.len()) }
    }

    /// Returns its groups as tables: one of their combinations, or else one for each column.
    pub fn group_tables(&self) -> Result<Vec<Table>> {
        let table = |columns: &[GroupColumn], rows: &[Vec<usize>]| {
            let mut table = Table::of_files(self.source.as_ref(), rows.iter().map(|_| ""))?;
            for (place, GroupColumn { name, values }) in columns.iter().enumerate() {
                table.add_column(name, rows.iter().map(|row| &values[row[place]]));
            }
            Ok(table)
        };
        if !self.combinations.is_empty() {
            return Ok(vec![table(&self.groups, &self.combinations)?]);
        }
        let alone = |column: &GroupColumn| {
            let rows = Vec::from_iter((0..column.values.len()).map(|value| vec![value]));
            table(std::slice::from_ref(column), &rows)
        };
        self.groups.iter().map(alone).collect()
    }

    /// Returns a text such as `source=field.csv&size=2000&by:light=day|night`.
    pub fn to_cell(&self) -> String {
        let digits = |row: &Vec<usize>| Vec::from_iter(row.iter().map(usize::to_string)).join(".");
        let facts = [
            ("source", vec![self.source.clone()]),
            ("size", vec![self.size.to_string()]),
            ("hash", Vec::from_iter(self.hash.clone())),
            ("clusters", Vec::from_iter(self.clusters.map(|count| count.to_string()))),
            ("classes", self.classes.clone()),
            ("omits", Vec::from_iter(self.omits_undetected.then(|| "undetected".into()))),
            ("combinations", self.combinations.iter().map(digits).collect()),
        ];
        let groups = self
            .groups
            .iter()
            .map(|group| (format!("{GROUP_PREFIX}{}", group.name), group.values.clone()));
        let counts = self
            .counted
            .iter()
            .map(|(name, count)| (format!("{COUNT_PREFIX}{name}"), vec![count.to_string()]));
        let entries = facts
            .map(|(key, values)| (key.to_owned(), values))
            .into_iter()
            .chain(groups)
            .chain(counts);
        let escaped = |text: &String| utf8_percent_encode(text, ESCAPED).to_string();
        let entry = |(key, values): (String, Vec<String>)| {
            format!("{}={}", escaped(&key), Vec::from_iter(values.iter().map(escaped)).join("|"))
        };
        Vec::from_iter(entries.filter(|(_, values)| !values.is_empty()).map(entry)).join("&")
    }

    /// Returns `None` for a cell that is empty or damaged.
    pub fn from_cell(cell: &str) -> Option<Self> {
        let plain = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let mut frame = Self::default();
        for entry in cell.split('&') {
            let (key, text) = entry.split_once('=')?;
            let values = Vec::from_iter(text.split('|').map(plain));
            let places = |row: &String| row.split('.').map(|place| place.parse().ok()).collect();
            match key {
                "source" => frame.source = plain(text),
                "size" => frame.size = text.parse().ok()?,
                "hash" => frame.hash = Some(plain(text)),
                "clusters" => frame.clusters = Some(text.parse().ok()?),
                "classes" => frame.classes = values,
                "omits" => frame.omits_undetected = true,
                "combinations" => {
                    frame.combinations = values.iter().map(places).collect::<Option<_>>()?
                }
                _ if let Some(name) = key.strip_prefix(COUNT_PREFIX) => {
                    frame.counted.push((plain(name), text.parse().ok()?))
                }
                _ => frame
                    .groups
                    .push(GroupColumn { name: plain(key.strip_prefix(GROUP_PREFIX)?), values }),
            }
        }
        let fits = |row: &Vec<usize>| {
            row.len() == frame.groups.len()
                && row.iter().zip(&frame.groups).all(|(&place, group)| place < group.values.len())
        };
        (frame.size > 0 && frame.combinations.iter().all(fits)).then_some(frame)
    }
}

/// Returns a column's values in order, or `None` for a measurement, which `--by` cuts into bands.
fn distinct(table: &Table, column: usize) -> Option<Vec<&str>> {
    let mut values = HashSet::new();
    for cell in table.cells(column) {
        let is_fraction = || data::number(cell).is_some_and(|number| number.fract() != 0.0);
        if values.insert(cell) && values.len() > FEW_VALUES && is_fraction() {
            return None;
        } else if values.len() == MOST_COUNTED {
            break;
        }
    }
    Some(BTreeSet::from_iter(values).into_iter().collect())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn any_names_survive_the_cell_and_need_no_quotes() {
        const PIECES: &[&str] =
            &["a", "é", "%41", "&", "=", "|", ",", ";", "\"", "\t", "\n", "by:"];
        let names = || prop::collection::vec(fuzz::text(PIECES, 4), 1..4);
        fuzz::check(40, (names(), names()), |(classes, values)| {
            let column = GroupColumn { name: classes[0].clone(), values };
            let frame = Frame {
                source: classes[0].clone(),
                size: 7,
                groups: vec![column.clone(), column],
                counted: vec![(classes[0].clone(), 300)],
                combinations: vec![vec![0, 0]],
                classes,
                ..Frame::default()
            };
            let cell = frame.to_cell();
            prop_assert!(!cell.contains([',', ';', '"', '\t', '\n']));
            prop_assert_eq!(Frame::from_cell(&cell), Some(frame));
            Ok(())
        });
        assert_eq!(Frame::from_cell("size=7&combinations=3&by:a=b"), None);
    }
}
