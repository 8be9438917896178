//! Finds the `--by` groups in other tables than the test set's, and those that the test set lacks.

use std::collections::{BTreeSet, HashSet};

use corpus::Result;
use corpus::places::{self, Places};
use data::Table;

use super::TestSetReader;
use crate::attribute::Attribute;

/// For each `--by` column, its levels in the rows of another table, if that table tells them.
pub(super) type OtherLevels = Vec<Option<Attribute>>;

/// Codes the rows of `table` as the test rows are coded. Its labels are not read.
pub(super) fn levels_in(
    reader: &TestSetReader,
    by: &[Attribute],
    table: &Table,
) -> Result<OtherLevels> {
    let label =
        reader.columns.label_column(&reader.table)?.map(|column| &reader.table.columns[column]);
    let of_attribute = |attribute: &Attribute| {
        let name = &attribute.name;
        // Other images are expected to come from other clusters.
        if Some(name) == label || reader.cluster_columns.contains(name) {
            return Ok(None);
        }
        let column = table.column(&[name])?;
        let Some(of_country) = places::attribute(name).filter(|_| reader.is_derived(name)) else {
            return Ok(column.and_then(|column| attribute.extended(table.cells(column))));
        };
        let countries = Places::of_table(table).countries;
        let cell = |row: data::Row<'_>| {
            let derived = countries.get(row.place).copied().flatten().map(of_country);
            derived.or(column.map(|column| row.cell(column))).unwrap_or_default().to_owned()
        };
        let cells = (!countries.is_empty()).then(|| Vec::from_iter(table.rows().map(cell)));
        Ok(cells.and_then(|cells| attribute.extended(cells.iter().map(String::as_str))))
    };
    by.iter().map(of_attribute).collect()
}

/// Returns the groups that the other table has and the test rows lack, such as `light=night`. An
/// intersection is named only if the test rows have each of its parts.
pub(super) fn absent(by: &[Attribute], other: &OtherLevels) -> BTreeSet<String> {
    let known = by.iter().zip(other).filter_map(|(ours, theirs)| Some((ours, theirs.as_ref()?)));
    let (ours, theirs): (Vec<&Attribute>, Vec<&Attribute>) = known.unzip();
    let combinations = |attributes: &[&Attribute]| -> HashSet<Vec<u32>> {
        let rows = 0..attributes.first().map_or(0, |first| first.codes.len());
        rows.map(|row| attributes.iter().map(|attribute| attribute.codes[row]).collect()).collect()
    };
    let mut absent = BTreeSet::new();
    for codes in combinations(&theirs).difference(&combinations(&ours)) {
        let name = |column: usize| {
            format!("{}={}", theirs[column].name, theirs[column].levels[codes[column] as usize])
        };
        let is_new = |&column: &usize| codes[column] as usize >= ours[column].levels.len();
        match Vec::from_iter((0..codes.len()).filter(is_new).map(name)) {
            new if new.is_empty() => {
                absent.extend([Vec::from_iter((0..codes.len()).map(name)).join("/")])
            }
            new => absent.extend(new),
        }
    }
    absent
}
