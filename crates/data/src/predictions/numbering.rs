//! A table's labels and predictions, in the terms in which their numbering is settled.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use readings::{
    Agreement, ClassNumbers, Evidence, Meanings, Numbering, PredictedValue, Reading, Settled,
    TrueClass,
};

use super::twins::{self, Translation};
use super::{Columns, Predictions};
use crate::keys::without_zero_decimals;
use crate::{Error, Levels, Result, Table, class_key};

/// The predictions as their table writes them.
pub(super) struct Answers<'a> {
    /// It is `None` for a row without one.
    of_rows: Vec<Option<&'a str>>,
    /// The classes that have a column of scores, whether or not they are ever the likeliest.
    scored: &'a [String],
    /// What speaks for reading them as they are written.
    evidence: Evidence,
    /// They come from a threshold, so they are the labels' own classes and no numbers.
    are_cut: bool,
}

impl<'a> Answers<'a> {
    /// `column` is that of the predicted classes, if the `predictions` are from one.
    pub(super) fn new(
        table: &'a Table,
        column: Option<usize>,
        predictions: &'a Predictions,
        classes: &'a Levels,
        evidence: Evidence,
    ) -> Self {
        let are_cut = predictions.cut.is_some();
        let scores = predictions.probabilities.as_ref().filter(|_| column.is_none() && !are_cut);
        let headings: HashMap<u32, &String> = scores
            .iter()
            .flat_map(|scores| scores.classes.iter().copied().zip(&scores.names))
            .collect();
        let written = |(row, &class): (usize, &u32)| {
            let name = classes.names.get(class as usize)?;
            let cell = column.map(|column| table.row(row).cell(column));
            Some(cell.unwrap_or_else(|| headings.get(&class).copied().unwrap_or(name)))
        };
        let of_rows = predictions.classes.iter().enumerate().map(written).collect();
        Self { of_rows, scored: scores.map_or(&[], |scores| &scores.names), evidence, are_cut }
    }
}

/// How the predictions turned out to be meant.
#[derive(Default)]
pub(super) struct Renumbering {
    /// It is present if they must be read again with it.
    pub(super) translation: Option<Translation>,
    pub(super) reading: Option<Reading>,
    pub(super) notes: Vec<String>,
}

/// The two sides of the question. A cell that lists several classes counts for each of them.
struct Sides {
    truth: Vec<TrueClass>,
    values: Vec<PredictedValue>,
    agreement: Agreement,
}

impl Sides {
    /// `listed` has the classes that the truth declares, with any ids.
    fn new(
        answers: &Answers,
        labels: &[u32],
        classes: &Levels,
        listed: &[(Option<u64>, &String)],
    ) -> Self {
        let items = |cell: &str| match &classes.lists {
            Some(lists) => lists.split(cell),
            None => vec![cell.to_owned()],
        };
        let mut known = classes.clone();
        let mut codes =
            |name: &str| Vec::from_iter(items(name).iter().map(|item| known.class(item) as usize));
        let mut distinct = BTreeSet::from_iter(labels.iter().copied());
        distinct.remove(&Levels::MISSING);
        let of_label: HashMap<u32, Vec<usize>> = distinct
            .into_iter()
            .map(|label| (label, codes(&classes.names[label as usize])))
            .collect();
        let used = BTreeSet::from_iter(of_label.values().flatten().copied());
        let mut truth = Vec::from_iter(listed.iter().map(|&(id, name)| {
            let class = known.class(name) as usize;
            TrueClass { class, name: name.clone(), id, is_used: used.contains(&class) }
        }));
        let declared = BTreeSet::from_iter(truth.iter().map(|listed| listed.class));
        let mut unlisted = Vec::from_iter(used.difference(&declared).map(|&class| TrueClass {
            class,
            name: known.names[class].clone(),
            id: None,
            is_used: true,
        }));
        unlisted.sort_by_cached_key(|class| class_key(&class.name));
        truth.append(&mut unlisted);

        let (mut values, mut places) = (Vec::new(), HashMap::new());
        let mut place = |item: String| {
            let text = without_zero_decimals(&item).to_owned();
            *places.entry(class_key(&text)).or_insert_with(|| {
                let class = known.find(&classes.translated(&text)).map(|class| class as usize);
                let as_written =
                    class.filter(|class| used.contains(class) || declared.contains(class));
                let number = text.parse().ok().filter(|_| !answers.are_cut);
                values.push(PredictedValue { text, number, as_written });
                values.len() - 1
            })
        };
        let cells = answers.of_rows.iter().flatten().copied();
        let mut of_cell: HashMap<&str, Vec<usize>> = HashMap::new();
        for cell in cells.chain(answers.scored.iter().map(String::as_str)) {
            of_cell
                .entry(cell)
                .or_insert_with(|| items(cell).into_iter().map(&mut place).collect());
        }
        let pair = |(cell, label): (&Option<&str>, &u32)| match (
            &of_cell[(*cell)?][..],
            &of_label.get(label)?[..],
        ) {
            (&[value], &[class]) => Some((value, class)),
            _ => None,
        };
        let agreement = answers.of_rows.iter().zip(labels).filter_map(pair).collect();
        Self { truth, values, agreement }
    }

    fn numbers(&self, as_written: Evidence) -> ClassNumbers<'_> {
        ClassNumbers {
            truth: &self.truth,
            is_listed: false,
            values: &self.values,
            as_written,
            agreement: &self.agreement,
            stated: None,
            can_be_stated: false,
            has_target: false,
        }
    }
}

impl Columns {
    /// Settles what the `answers` mean for the labels in this column.
    pub(super) fn renumbering(
        &self,
        table: &Table,
        (label, labels): (usize, &[u32]),
        answers: &Answers,
        classes: &Levels,
    ) -> Result<Renumbering> {
        let of_twin = twins::class_ids(table, label, self.class_column(table)?);
        let ids: Option<&BTreeMap<u64, String>> = table.class_ids(label).or(of_twin.as_ref());
        // The dataset's classes are not those of a label in another column.
        let is_of_dataset = table.dataset_classes.iter().any(|name| classes.find(name).is_some());
        let listed = match ids {
            Some(ids) => Vec::from_iter(ids.iter().map(|(&id, name)| (Some(id), name))),
            None if is_of_dataset => {
                table.dataset_classes.iter().map(|name| (None, name)).collect()
            }
            None => Vec::new(),
        };
        let sides = Sides::new(answers, labels, classes, &listed);
        // A map that renames both sides says nothing of how they go together.
        let is_mapped = has_names(table, label)
            && sides
                .values
                .iter()
                .any(|value| value.number.is_some() && classes.is_mapped(&value.text));
        let numbers = ClassNumbers {
            is_listed: is_of_dataset || table.class_ids(label).is_some(),
            stated: self.numbering,
            can_be_stated: true,
            has_target: self.has_target,
            ..sides.numbers(if is_mapped { Evidence::Stated } else { answers.evidence })
        };
        let Settled { meanings, reading, note } = numbers.resolve().map_err(|stop| {
            let of_score = if answers.are_cut && self.positive.is_none() {
                ", or name the score's class with --positive"
            } else {
                ""
            };
            Error::new(&table.path, format!("{stop}{of_score}"))
        })?;
        let doubt = other_order(&numbers, &meanings);
        let translation = note.is_some().then(|| {
            let mut translation = classes.translation.clone();
            let unseen = numbers.further_numbers(&meanings);
            let seen = sides.values.iter().map(|value| value.text.clone()).zip(meanings);
            translation.extend(unseen.into_iter().chain(seen).map(|(text, class)| {
                let listed = sides.truth.iter().find(|listed| Some(listed.class) == class);
                // A number without a class must not pass for the label that is written alike.
                (class_key(&text), listed.map_or(format!("#{text}"), |listed| listed.name.clone()))
            }));
            translation
        });
        Ok(Renumbering { translation, reading, notes: note.into_iter().chain(doubt).collect() })
    }

    /// Refuses a further model whose `predictions`, read as the first model's are, seem to number the
    /// classes in another way. For names, which have no second reading, it gives a note.
    pub fn check_classes(
        &self,
        table: &Table,
        labels: &[u32],
        predictions: &[u32],
        classes: &Levels,
    ) -> Result<Option<String>> {
        if self.numbering == Some(Numbering::Ids) {
            return Ok(None);
        }
        let name = |&class: &u32| classes.names.get(class as usize).map(String::as_str);
        let are_names = self.class_column(table)?.is_some_and(|column| has_names(table, column));
        let evidence = if are_names { Evidence::Shown } else { Evidence::Usual };
        let of_rows = predictions.iter().map(name).collect();
        let answers = Answers { of_rows, scored: &[], evidence, are_cut: false };
        let mut translated = classes.clone();
        translated.translation.clear();
        let sides = Sides::new(&answers, labels, &translated, &[]);
        let numbers = sides.numbers(evidence);
        let settled =
            numbers.resolve().map_err(|stop| Error::new(&table.path, stop.to_string()))?;
        Ok(other_order(&numbers, &settled.meanings))
    }
}

pub(super) fn has_names(table: &Table, column: usize) -> bool {
    table
        .cells(column)
        .any(|cell| cell.starts_with(char::is_alphabetic) && !crate::is_missing(cell))
}

fn other_order(numbers: &ClassNumbers, meanings: &Meanings) -> Option<String> {
    Some(format!("Check the order of the model's classes: {}.", numbers.other_order(meanings)?))
}
