//! Finds the columns whose values tie images together, such as `patient_id` or `video`.

use std::collections::HashSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

use rayon::prelude::*;
use serde::Deserialize;
use words::list;

use crate::{Dataset, Result, Row, Table, class_key, column_key, flag, is_unknown, number};

/// What `--cluster` says.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(from = "String")]
pub enum Clustering {
    /// The columns of usual names make clusters.
    #[default]
    Usual,
    /// This column does too.
    Column(String),
    /// No column does.
    Off,
}

/// What the values of a column identify.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Unit {
    Patient,
    /// A person or an animal, which may also be the class to recognise.
    Individual,
    /// An examination or a specimen, whose number leads to a person.
    Record(&'static str),
    Footage(&'static str),
}

/// Each name with its unit, and whether it is clear without an ending such as `id`.
#[rustfmt::skip]
const UNITS: &[(&str, Unit, bool)] = {
    use Unit::*;
    &[
        ("patient", Patient, true), ("mrn", Patient, true), ("medicalrecord", Patient, true),
        ("patients", Patient, true), ("nhs", Patient, true), ("pat", Patient, false), ("pt", Patient, false),
        ("subject", Individual, true), ("subj", Individual, true), ("participant", Individual, true),
        ("volunteer", Individual, true), ("donor", Individual, true), ("person", Individual, false),
        ("individual", Individual, false), ("animal", Individual, false), ("driver", Individual, false),
        ("identity", Individual, true), ("p", Individual, false),
        ("case", Record("case"), false), ("caseno", Record("case"), true), ("casenumber", Record("case"), true),
        ("study", Record("study"), false), ("scan", Record("scan"), false),
        ("exam", Record("study"), false), ("examination", Record("study"), false),
        ("accession", Record("accession"), true), ("series", Record("series"), false),
        ("visit", Record("visit"), false), ("encounter", Record("visit"), false),
        ("lesion", Record("lesion"), false), ("specimen", Record("specimen"), false),
        ("slide", Record("slide"), false), ("wsi", Record("slide"), false),
        ("video", Footage("video"), true), ("vid", Footage("video"), false),
        ("recording", Footage("video"), true), ("clip", Footage("clip"), false),
        ("sequence", Footage("sequence"), false), ("seq", Footage("sequence"), false),
        ("session", Footage("session"), false), ("drive", Footage("drive"), false),
        ("youtube", Footage("video"), false), ("clipname", Footage("clip"), true),
        ("scenetoken", Footage("sequence"), true), ("track", Footage("track"), false),
    ]
};
const BEGINNINGS: &[&str] =
    &["", "id", "anon", "anonymized", "anonymised", "dicom", "source", "original", "unique"];
/// Under these words stands what a model says of an image, which ties nothing.
const OUTPUTS: &[&str] = &["pred", "predicted", "prediction", "matched", "top"];
const IDENTIFIERS: &[&str] =
    &["id", "uid", "uuid", "instanceuid", "identifier", "token", "barcode", "submitterid"];
/// `patient_name` identifies a patient, but `study_name` may be a whole trial.
const WEAKER_ENDINGS: &[&str] = &[
    "", "no", "nr", "nbr", "num", "number", "name", "code", "key", "hash", "index", "idx", "file",
    "filename", "path",
];

impl From<String> for Clustering {
    fn from(name: String) -> Self {
        if name.eq_ignore_ascii_case("none") { Self::Off } else { Self::Column(name) }
    }
}

impl Unit {
    /// Returns the unit that a column of this name usually identifies.
    pub fn of(column: &str) -> Option<Self> {
        let mut words = world::words(column);
        // A merge in pandas adds these to a column that both tables have.
        words.pop_if(|word| word == "x" || word == "y");
        let key = words.concat();
        let usual = BEGINNINGS.iter().filter_map(|beginning| key.strip_prefix(beginning));
        // Any words may stand before a name that ends as an identifier, as in `meta.patient_id`.
        let is_output = words.iter().any(|word| OUTPUTS.contains(&&**word));
        let endings = (1..words.len()).filter(|_| !is_output).map(|first| words[first..].concat());
        usual
            .filter_map(|key| Self::named(key, WEAKER_ENDINGS))
            .chain(endings.filter_map(|key| Self::named(&key, &[])))
            .next()
    }

    /// Returns the unit whose name this is with an identifier's ending, or a `weaker` one if it is clear.
    fn named(key: &str, weaker: &[&str]) -> Option<Self> {
        let is_named = |&&(name, _, is_clear): &&(&str, Self, bool)| {
            key.strip_prefix(name).is_some_and(|ending| {
                IDENTIFIERS.contains(&ending) || is_clear && weaker.contains(&ending)
            })
        };
        UNITS.iter().find(is_named).map(|&(_, unit, _)| unit)
    }

    /// Whether a value could identify a person, so that no output may show it.
    pub fn is_personal(self) -> bool {
        !matches!(self, Self::Footage(_))
    }
}

/// Returns what is equal for all spellings of a cluster's value. A spreadsheet drops the zeros of `00013`.
pub fn cluster_key(value: &str) -> String {
    let key = class_key(value);
    let is_padded = key.starts_with('0') && key.bytes().all(|byte| byte.is_ascii_digit());
    if is_padded { key.trim_start_matches('0').into() } else { key }
}

/// Numbers values from 0 in the order met. Each `None` gets a number of its own.
pub fn number_distinct(values: impl Iterator<Item = Option<impl Hash>>) -> Vec<u32> {
    number_hashes(&Vec::from_iter(values.map(|value| value.map(hash))))
}

/// Only hashes are kept, since a million names would outweigh the table.
pub(crate) fn hash(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(value)
}

/// The hashes are all made first, which lets the processor overlap the lookups.
fn number_hashes(hashes: &[Option<u64>]) -> Vec<u32> {
    let mut numbers = foldhash::HashMap::with_capacity_and_hasher(hashes.len(), Default::default());
    let mut next = 0;
    let number = |hash: &Option<u64>| {
        let number = hash.map_or(next, |hash| *numbers.entry(hash).or_insert(next));
        next += u32::from(number == next);
        number
    };
    hashes.iter().map(number).collect()
}

/// A column's values, numbered from 0. An unknown value is `None`.
struct Values {
    codes: Vec<Option<u32>>,
    distinct: usize,
}

impl Values {
    fn new<'a>(cells: impl Iterator<Item = &'a str> + Clone) -> Self {
        let numbers = number_distinct(cells.clone().map(|cell| Some(cluster_key(cell))));
        let known = |(cell, code)| Some(code).filter(|_| !is_unknown(cell));
        let codes = Vec::from_iter(cells.zip(numbers).map(known));
        Self { distinct: codes.iter().flatten().collect::<HashSet<_>>().len(), codes }
    }

    /// Whether each of these values always comes with the same value of the `other` column.
    fn determine(&self, other: &Self) -> bool {
        let pairs = self.codes.iter().zip(&other.codes).filter_map(|(a, b)| a.zip(*b));
        let pairs: HashSet<(u32, u32)> = pairs.collect();
        pairs.len() == pairs.iter().map(|(code, _)| code).collect::<HashSet<_>>().len()
    }

    /// Whether they start anew within each value of the `outer` column, as each patient's visits
    /// 1, 2 and 3 do. Joining by them would make all patients one cluster.
    fn count_within(&self, outer: &Self) -> bool {
        self.distinct < outer.distinct && (self.distinct == 1 || !outer.determine(self))
    }
}

/// A column such as `video` may also say whether an image is from one, or hold a score.
fn holds_identifiers<'a>(name: &str, cells: impl Iterator<Item = &'a str> + Clone) -> bool {
    let known = || cells.clone().filter(|cell| !is_unknown(cell));
    let are_flags = || {
        let has = |value: bool| known().any(|cell| flag(cell) == Some(value));
        known().all(|cell| flag(cell).is_some())
            && (has(true) && has(false) || known().all(|cell| number(cell).is_none()))
    };
    let are_fractions = || {
        known().all(|cell| number(cell).is_some())
            && known().filter_map(number).any(|value| value.fract() != 0.0)
    };
    let says_so = IDENTIFIERS.iter().any(|ending| column_key(name).ends_with(ending));
    known().next().is_some() && (says_so || !(are_flags() || are_fractions()))
}

impl Clustering {
    /// Returns the column that `--cluster` names.
    pub fn column(&self) -> Option<&str> {
        if let Self::Column(name) = self { Some(name) } else { None }
    }

    /// Returns the value of `--cluster`, as it would be typed.
    pub fn typed(&self) -> Option<&str> {
        self.column().or((*self == Self::Off).then_some("none"))
    }

    /// Tells the user which of these columns make clusters although nobody named them.
    pub fn note<'a>(&self, columns: impl IntoIterator<Item = &'a String>) -> Option<String> {
        let is_found = |name: &&String| Some(column_key(name)) != self.column().map(column_key);
        let found = list(columns.into_iter().filter(is_found).map(|name| format!("`{name}`")), 6);
        (!found.is_empty()).then(|| {
            format!(
                "Images with one value of {found} count as one cluster. If they are independent, \
                 give --cluster none."
            )
        })
    }

    /// Returns the names of the columns that make clusters, beginning with the stated one.
    fn among<'a, Cells: Iterator<Item = &'a str> + Clone>(
        &self,
        names: &[String],
        cells: impl Fn(usize) -> Cells,
        labels: impl Fn() -> Option<Values>,
    ) -> Vec<String> {
        let stated_key = self.column().map(column_key);
        let stated = names.iter().position(|name| Some(column_key(name)) == stated_key);
        let usual = (0..names.len()).filter(|&column| *self != Self::Off && Some(column) != stated);
        let mut usual =
            Vec::from_iter(usual.filter_map(|column| Some((Unit::of(&names[column])?, column))));
        usual.sort_unstable();
        let values = |column: usize| Values::new(cells(column));
        let mut chosen = Vec::from_iter(stated);
        for (unit, column) in usual {
            let is_class = |labels: Values| {
                let values = values(column);
                labels.determine(&values) && values.determine(&labels)
            };
            let means_something_else = || match unit {
                Unit::Patient => false,
                Unit::Individual => labels().is_some_and(is_class),
                _ => chosen.iter().any(|&outer| values(column).count_within(&values(outer))),
            };
            if holds_identifiers(&names[column], cells(column)) && !means_something_else() {
                chosen.push(column);
            }
        }
        chosen.into_iter().map(|column| names[column].clone()).collect()
    }

    /// Returns the table's columns that make clusters. `label` is the column of the true classes.
    pub fn of_table(&self, table: &Table, label: Option<usize>) -> Vec<String> {
        let labels = || label.map(|column| Values::new(table.cells(column)));
        self.among(&table.columns, |column| table.cells(column), labels)
    }

    /// Returns the dataset's attributes that make clusters.
    pub fn of_dataset(&self, dataset: &Dataset) -> Vec<String> {
        let images = || dataset.images.iter();
        let labels = || {
            let class = |image: &crate::Image| {
                image.labels.first().map_or("", |&class| &*dataset.classes[class])
            };
            Some(Values::new(images().map(class)))
        };
        let cells = |column: usize| images().map(move |image| &*image.attributes[column]);
        self.among(&dataset.attribute_names, cells, labels)
    }
}

impl Dataset {
    /// Returns the attribute that identifies what another table's `column` does: the one of that
    /// name, or else one of the same unit, as `PatientID` is for `patient`.
    pub fn attribute_like(&self, column: &str) -> Option<usize> {
        let is_alike =
            |name: &String| Unit::of(name).is_some_and(|unit| Unit::of(column) == Some(unit));
        self.attribute(column).or_else(|| self.attribute_names.iter().position(is_alike))
    }
}

impl Table {
    /// Gives rows the same number if they have the same known value in this column.
    pub fn cluster_numbers(&self, name: &str) -> Result<Vec<u32>> {
        let column = self.required(&[name])?;
        let known = |cell| (!is_unknown(cell)).then(|| cluster_key(cell));
        Ok(self.number_rows(|row| known(row.cell(column))))
    }

    /// Numbers the rows by their `value`, as [`number_distinct`] does, on all threads.
    pub(crate) fn number_rows<'a, T: Hash>(
        &'a self,
        value: impl Fn(Row<'a>) -> Option<T> + Sync,
    ) -> Vec<u32> {
        let hashes = (0..self.len()).into_par_iter().map(|row| value(self.row(row)).map(hash));
        number_hashes(&Vec::from_par_iter(hashes))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(text: &str, clustering: Clustering) -> Vec<String> {
        let file = tempfile::NamedTempFile::with_suffix(".csv").unwrap();
        std::fs::write(&file, text).unwrap();
        let table = Table::read(file.path(), &["label"]).unwrap();
        clustering.of_table(&table, Some(0))
    }

    #[test]
    fn a_unit_is_known_in_any_spelling() {
        for name in [
            "patient_id",
            "PatientID",
            "Patient Number",
            "anon_patient_id",
            "MRN",
            "Patient's Name",
            "meta.patient_id",
            "bcr_patient_barcode",
            "patient_id_x",
        ] {
            assert_eq!(Unit::of(name), Some(Unit::Patient), "{name}");
        }
        for name in ["subject", "video_id", "recording", "StudyInstanceUID", "source_video"] {
            assert!(Unit::of(name).is_some(), "{name}");
        }
        for name in [
            "patient_age",
            "person",
            "study_name",
            "sequence",
            "video_time",
            "clip",
            "id",
            "has_video",
            "frame_in_video",
            "pred_subject_id",
            "group_id",
        ] {
            assert_eq!(Unit::of(name), None, "{name}");
        }
    }

    #[test]
    fn a_stated_column_joins_the_usual_ones() {
        let text = "label,exam,patient\na,1,p\nb,2,p\na,3,q\n";
        assert_eq!(found(text, Clustering::Usual), ["patient"]);
        assert_eq!(found(text, String::from("Exam").into()), ["exam", "patient"]);
        assert!(found(text, String::from("none").into()).is_empty());
    }

    #[test]
    fn classes_flags_and_counters_are_no_clusters() {
        let classes = "label,subject,video\nann,1,yes\nann,1,no\nbob,2,no\n";
        assert!(found(classes, Clustering::Usual).is_empty());
        let visits = "label,visit_id,patient\na,1,p\nb,2,p\na,1,q\nb,2,r\n";
        assert_eq!(found(visits, Clustering::Usual), ["patient"]);
    }
}
