//! Labels as one column for each class, as in CheXpert: 1 is present and 0 is absent, while -1 and
//! an empty cell say neither.

use words::{count, list};

use crate::table::is_among;
use crate::{Dataset, Image, Row, Table, class_key, is_missing, number};

/// The attribute that lists the classes that an image is neither said to have nor to lack.
pub(crate) const UNKNOWN_LABELS: &str = "unknown_labels";
/// Columns of 0 and 1 that describe an image or its use, and are no classes beside other attributes.
#[rustfmt::skip]
const ATTRIBUTES: &[&str] = &[
    "sex", "gender", "male", "female", "consent", "consented", "has_consent", "consent_given",
    "model_release", "has_people", "has_person", "people", "persons", "faces", "fold", "is_train",
    "is_valid", "is_test",
];
/// Beside other attributes, fewer columns of 0 and 1 are as likely to be attributes too.
const FEWEST_AMONG_OTHERS: usize = 3;
const FLAGS_PER_STRAY: usize = 9;

#[derive(Default)]
pub(super) struct ClassColumns {
    pub(super) columns: Vec<usize>,
    /// Without any 0 in the table, an empty cell or -1 is how it writes "absent".
    has_zeros: bool,
}

impl ClassColumns {
    pub(super) fn new(table: &Table, columns: Vec<usize>) -> Self {
        let has_zeros = columns.iter().any(|&column| has(table, column, 0.0));
        Self { columns, has_zeros }
    }

    /// Searches the `columns` of a table without a label. Those that the user `needs` as attributes stay.
    pub(super) fn find(table: &Table, columns: &[usize], needs: &[String]) -> Self {
        let needs: Vec<&str> = needs.iter().map(String::as_str).collect();
        let is_named = |column: usize, names| is_among(&table.columns[column], names);
        let mut flags: Vec<usize> =
            columns.iter().copied().filter(|&column| holds_flags(table, column)).collect();
        let is_mixed = flags.len() < columns.len();
        flags.retain(|&column| {
            !(is_named(column, &needs) || is_mixed && is_named(column, ATTRIBUTES))
        });
        let has_doubts = flags.iter().any(|&column| has(table, column, -1.0));
        let fewest = if is_mixed && !has_doubts { FEWEST_AMONG_OTHERS } else { 2 };
        let found = Self::new(table, flags);
        // Columns of 1 and -1 alone are CelebA's attributes.
        let is_usual = found.has_zeros || !has_doubts;
        if found.columns.len() >= fewest && is_usual { found } else { Self::default() }
    }

    pub(super) fn present(&self, table: &Table, row: Row) -> Vec<String> {
        self.named(table, |column| number(row.cell(column)) == Some(1.0))
    }

    fn unknown(&self, table: &Table, row: Row) -> Vec<String> {
        self.named(table, |column| {
            self.has_zeros && !matches!(number(row.cell(column)), Some(0.0 | 1.0))
        })
    }

    fn named(&self, table: &Table, test: impl Fn(usize) -> bool) -> Vec<String> {
        let chosen = self.columns.iter().filter(|&&column| test(column));
        chosen.map(|&column| table.columns[column].clone()).collect()
    }

    /// Names the attributes that would be classes but for a few cells.
    fn near_misses(table: &Table, attributes: &[String]) -> Vec<String> {
        let note = |(column, name): (usize, &String)| {
            let mut others = table.rows().filter(|row| !is_flag(row.cell(column)));
            let first = others.next().filter(|_| attributes.contains(name))?;
            let flags = table.cells(column).filter(|cell| is_flag(cell) && !is_missing(cell));
            (flags.count() >= FLAGS_PER_STRAY * (others.count() + 1)).then(|| {
                let (line, cell) = (first.line, first.cell(column));
                format!("`{name}` is an attribute and no class, since line {line} has `{cell}`.")
            })
        };
        table.columns.iter().enumerate().filter_map(note).collect()
    }

    /// Says how the columns were read, and keeps what is unknown as an attribute, which survives
    /// being written back.
    pub(super) fn record(&self, table: &Table, dataset: &mut Dataset) {
        if self.columns.is_empty() {
            return;
        }
        let names = list(self.named(table, |_| true), 4);
        dataset.notes.push(format!("Read its columns of 0 and 1 as one class each: {names}."));
        let unknown: usize = table.rows().map(|row| self.unknown(table, row).len()).sum();
        dataset.notes.extend(Self::near_misses(table, &dataset.attribute_names));
        if unknown > 0 {
            dataset.notes.push(format!(
                "Read -1 and empty cells as neither present nor absent: {} of {}.",
                words::grouped(unknown),
                count(table.len() * self.columns.len(), "label")
            ));
            dataset.attribute_names.push(UNKNOWN_LABELS.into());
            for image in &mut dataset.images {
                image.attributes.push(self.unknown(table, table.row(image.row)).join(";"));
            }
        }
    }
}

fn is_flag(cell: &str) -> bool {
    is_missing(cell) || matches!(number(cell), Some(-1.0 | 0.0 | 1.0))
}

pub(super) fn holds_flags(table: &Table, column: usize) -> bool {
    table.cells(column).all(is_flag) && !table.cells(column).all(is_missing)
}

fn has(table: &Table, column: usize, value: f64) -> bool {
    table.cells(column).any(|cell| number(cell) == Some(value))
}

impl Dataset {
    /// The classes for which an image is neither a positive nor a negative.
    pub fn unknown_classes(&self, image: &Image) -> Vec<usize> {
        let column = self.attribute_names.iter().position(|name| name == UNKNOWN_LABELS);
        let cell = column.and_then(|column| image.attributes.get(column));
        let place = |name: &str| {
            let exact = self.classes.iter().position(|class| class == name);
            exact.or_else(|| {
                self.classes.iter().position(|class| class_key(class) == class_key(name))
            })
        };
        cell.into_iter().flat_map(|cell| cell.split_terminator(';')).filter_map(place).collect()
    }
}
