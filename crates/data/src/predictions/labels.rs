//! Tables in which an image may have several labels, and the model has a column for each.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet, HashSet};

use readings::{Candidate, Guess, Topic};
use words::{count, figure, grouped, list};

use super::label_outputs::{LabelOutput, Outputs, holds_fractions, holds_numbers, membership};
use super::ready::ready;
use super::{BlankLabel, Columns, Counts, NO_CLASS, TaskKind};
use crate::cells::{LabelLists, NO_LABEL};
use crate::readers::UNKNOWN_LABELS;
use crate::table::{Role, headings, is_among};
use crate::{Error, Result, Row, Table, column_key, is_missing, text};

const NAMES_SHOWN: usize = 4;
const CELLS_GLANCED: usize = 1000;
/// A column with one of these in its heading may list the true labels.
const LISTING_WORDS: [&str; 4] = ["label", "finding", "tag", "class"];

/// Where a table has the truth of its labels.
#[derive(Clone)]
pub struct LabelLayout {
    pub names: Vec<String>,
    /// Each label's column, or the single one that lists them.
    pub(super) truth_columns: Vec<String>,
    is_listed: bool,
    /// The labels that only the truth has, or only the model.
    pub unpaired: Vec<String>,
    is_blank_absent: bool,
    is_minus_one_absent: bool,
    /// Each image has one label, and the scores choose one.
    is_exclusive: bool,
}

/// One label in each row.
#[derive(Clone)]
pub struct Label {
    /// It is `None` where it is unknown whether the image has the label.
    pub truths: Vec<Option<bool>>,
    pub output: LabelOutput,
}

impl LabelLayout {
    /// Returns `None` for a table that is no such one, or that is as well read as a classifier's.
    pub(super) fn find(table: &Table, columns: &Columns) -> Result<Option<Self>> {
        let (is_stated, label) = (columns.task.is_some(), columns.label_column(table)?);
        let is_classifiers = columns.label.is_some()
            || columns.prediction.is_some()
            || label.is_some() && columns.has_predictions(table)?
            || label.is_none() && ready(table)?.is_some();
        let fewest = if is_stated { 1 } else { 2 };
        let wide = (is_stated && columns.label.is_none() || !is_classifiers)
            .then(|| Self::of_columns(table));
        if let Some(layout) = wide.filter(|layout| layout.names.len() >= fewest) {
            return Ok(Some(layout));
        }
        let may_list = |&column: &usize| {
            let key = column_key(&table.columns[column]);
            LISTING_WORDS.iter().any(|word| key.contains(word))
                && !key.contains("pred")
                && !is_among(&key, &[UNKNOWN_LABELS])
        };
        let candidates = match label {
            Some(label) => vec![label],
            None => (0..table.columns.len()).filter(may_list).collect(),
        };
        let has_answers = is_stated && columns.listing_column(table)?.is_some();
        let layouts = candidates
            .into_iter()
            .filter_map(|column| Self::of_list(table, column, is_stated, has_answers));
        Ok(layouts
            .max_by_key(|layout| layout.names.len())
            .filter(|layout| layout.names.len() >= fewest))
    }

    fn new(names: Vec<String>, truth_columns: Vec<String>, is_listed: bool) -> Self {
        Self {
            names,
            truth_columns,
            is_listed,
            unpaired: Vec::new(),
            is_blank_absent: false,
            is_minus_one_absent: false,
            is_exclusive: false,
        }
    }

    /// Pairs each column of 0 and 1 with the outputs of its name.
    fn of_columns(table: &Table) -> Self {
        let (outputs, mut met) = (Outputs::of(table, |_| false), HashSet::new());
        let paired = |(column, text): (usize, &String)| {
            let is_paired =
                |name| outputs.of_label(name).iter().any(|output| output.column != column);
            let mut found = headings(text).into_iter();
            let found = found.find(|found| !found.role.is_output() && is_paired(found.name))?;
            (holds_flags(table, column) && met.insert(column_key(found.name)))
                .then(|| (found.name.to_owned(), text.clone()))
        };
        let (names, truth_columns): (Vec<_>, _) =
            table.columns.iter().enumerate().filter_map(paired).unzip();
        let mut unpaired = names.first().map_or(Vec::new(), |name| outputs.named_like(name));
        unpaired.retain(|name| !met.contains(&column_key(name)));
        Self { unpaired, ..Self::new(names, truth_columns, false) }
    }

    /// Pairs what a `column` lists with the outputs of those names. With `has_answers`, another
    /// column lists the predicted labels.
    fn of_list(table: &Table, column: usize, is_stated: bool, has_answers: bool) -> Option<Self> {
        let cells =
            HashSet::<&str>::from_iter(table.cells(column).filter(|cell| !is_missing(cell)));
        let lists = LabelLists::of(&table.columns[column], cells.iter().copied());
        let sets = Vec::from_iter(cells.iter().map(|cell| lists.split(cell)));
        let has_several = !lists.are_sequences && sets.iter().any(|set| set.len() > 1);
        (is_stated || has_several || table.column(&[UNKNOWN_LABELS]).ok()?.is_some())
            .then_some(())?;
        let listed = BTreeSet::from_iter(sets.into_iter().flatten());
        let listed =
            listed.into_iter().filter(|name| ![NO_LABEL, NO_CLASS, "?"].contains(&&**name));
        let listed = listed.chain(table.dataset_classes.iter().cloned());
        let listed =
            BTreeMap::from_iter(listed.map(|name| (column_key(&crate::class_key(&name)), name)));
        // Beside a list, bare columns of 0 and 1 are likely to repeat it.
        let is_joined = is_stated || !table.dataset_classes.is_empty();
        let outputs = Outputs::of(table, |other| {
            other != column && (is_joined || holds_fractions(table, other))
        });
        let (mut names, unpaired): (Vec<String>, Vec<String>) = listed
            .values()
            .cloned()
            .partition(|name| has_answers || !outputs.of_label(name).is_empty());
        // A label that no image has can still be named wrongly.
        let unlisted = outputs.named_like(names.first()?).into_iter();
        names.extend(unlisted.filter(|name| !listed.contains_key(&column_key(name))));
        names.sort_by_key(|name| {
            (outputs.of_label(name).first().map(|output| output.column), name.parse::<u64>().ok())
        });
        (is_stated || !outputs.add_up_to_one(table, &names)).then_some(())?;
        Some(Self { unpaired, ..Self::new(names, vec![table.columns[column].clone()], true) })
    }

    /// Returns the labels that the model answers for, with those that have no column of truth.
    pub fn predicted_names(&self) -> Vec<String> {
        let without_truth = self.unpaired.iter().filter(|_| !self.is_listed);
        self.names.iter().chain(without_truth).cloned().collect()
    }

    pub(super) fn lacking(table: &Table) -> Error {
        let problem = format!(
            "has no label with both its truth and the model's answer, only {}; give each label \
             two columns such as `Edema` and `Edema_prob`, or name a column that lists the true \
             labels with --label, or join them with --metadata TABLE",
            list(&table.columns, 12)
        );
        Error::new(&table.path, problem)
    }

    /// Decides what the blanks and -1 mean, and says how the table was read.
    pub(super) fn settle(
        &mut self,
        table: &Table,
        columns: &mut Columns,
        counts: &mut Counts,
    ) -> Result<()> {
        if let Some(name) = &columns.positive {
            let problem = format!(
                "has several labels; leave out --positive, and write the label in a requirement, as in 'sensitivity[{name}]>=90%'"
            );
            return Err(Error::new(&table.path, problem));
        }
        if self.is_listed {
            columns.label = self.truth_columns.first().cloned();
        }
        let places = self.truth_places(table)?;
        let cells =
            HashSet::<&str>::from_iter(places.iter().flat_map(|&column| table.cells(column)));
        let has_zeros = cells.iter().any(|cell| text::flag(cell) == Some(false));
        let has_minus_ones = cells.iter().any(|cell| text::number(cell) == Some(-1.0));
        // Columns of only 1 and -1, as CelebA has, say yes and no.
        self.is_minus_one_absent = !has_zeros && !cells.contains("");
        let (outputs, threshold) = self.outputs(table, columns)?;
        if cells.contains("") {
            let names_none =
                |row: usize| outputs.iter().all(|output| output.answers[row] == Some(false));
            let shows_absent = match self.is_listed {
                true => (0..table.len()).any(names_none),
                false => !has_zeros && !has_minus_ones,
            };
            let (meaning, reading) = blank_guess(columns.blank_label, shows_absent).resolve();
            self.is_blank_absent = meaning == BlankLabel::None;
            counts.readings.push(reading);
        }
        let truths = self.truths(table)?;
        let has_one =
            |row: usize| truths.iter().filter(|truths| truths[row] == Some(true)).count() == 1;
        self.is_exclusive = threshold.is_some()
            && columns.threshold.is_none()
            && (0..table.len()).all(has_one)
            && Outputs::of(table, |_| true).add_up_to_one(table, &self.names);
        let rule = match threshold {
            _ if self.is_exclusive => {
                " As each image has one and the scores add up to 1, the largest is the answer."
                    .into()
            }
            Some(threshold) => {
                format!(" A score of {} or more is a yes (--threshold).", figure(threshold))
            }
            None => String::new(),
        };
        let (labels, names) = (count(self.names.len(), "label"), list(&self.names, NAMES_SHOWN));
        counts.notes.push(format!("Read {labels}: {names}.{rule}"));
        let unknown = truths.iter().flatten().filter(|truth| truth.is_none()).count();
        counts.notes.extend((unknown > 0).then(|| {
            let all = count(truths.len() * table.len(), "true label");
            format!(
                "Not scored, as -1 or a blank says that they are unknown: {} of {all}.",
                grouped(unknown)
            )
        }));
        Ok(())
    }

    fn truth_places(&self, table: &Table) -> Result<Vec<usize>> {
        self.truth_columns.iter().map(|name| table.required(&[name])).collect()
    }

    /// Returns each label's truth in each row.
    fn truths(&self, table: &Table) -> Result<Vec<Vec<Option<bool>>>> {
        let places = self.truth_places(table)?;
        let is_unknown = |cell: &str| {
            cell == "?" || is_missing(cell) && !(cell.is_empty() && self.is_blank_absent)
        };
        if !self.is_listed {
            let truth = |row: Row, column: usize| match row.cell(column) {
                cell if is_unknown(cell) => Ok(None),
                "" => Ok(Some(false)),
                cell if text::number(cell) == Some(-1.0) => {
                    Ok(self.is_minus_one_absent.then_some(false))
                }
                cell => text::flag(cell)
                    .map(Some)
                    .ok_or_else(|| row.refuse(column, "1, 0, or -1 for unknown")),
            };
            let of_label = |&column: &usize| table.rows().map(|row| truth(row, column)).collect();
            return places.iter().map(of_label).collect();
        }
        let mut truths = membership(table, places[0], &self.names);
        let unknown =
            table.column(&[UNKNOWN_LABELS])?.map(|column| membership(table, column, &self.names));
        for (label, truths) in truths.iter_mut().enumerate() {
            for (row, cell) in table.cells(places[0]).enumerate() {
                if is_unknown(cell)
                    || unknown.as_ref().is_some_and(|all| all[label][row] == Some(true))
                {
                    truths[row] = None;
                }
            }
        }
        Ok(truths)
    }

    fn outputs(&self, table: &Table, columns: &Columns) -> Result<(Vec<LabelOutput>, Option<f64>)> {
        columns.label_outputs(table, &Outputs::of(table, |_| true), &self.names)
    }

    /// Returns what this model, or another in its own table, says of each label.
    pub fn read_outputs(&self, table: &Table, columns: &Columns) -> Result<Vec<LabelOutput>> {
        let (mut outputs, _) = self.outputs(table, columns)?;
        if self.is_exclusive && outputs.iter().all(|output| !output.scores.is_empty()) {
            for row in 0..table.len() {
                let score = |&label: &usize| outputs[label].scores[row];
                let best = (0..outputs.len()).rev().max_by(|a, b| score(a).total_cmp(&score(b)));
                for (label, output) in outputs.iter_mut().enumerate() {
                    output.answers[row] = output.answers[row].map(|_| Some(label) == best);
                }
            }
        }
        Ok(outputs)
    }

    pub fn read(&self, table: &Table, columns: &Columns) -> Result<Vec<Label>> {
        let pairs = self.truths(table)?.into_iter().zip(self.read_outputs(table, columns)?);
        Ok(pairs.map(|(truths, output)| Label { truths, output }).collect())
    }

    /// Leaves out the rows of which no label is known, and returns a column of the truth.
    pub(super) fn keep_labelled_rows(
        &self,
        table: &mut Table,
        counts: &mut Counts,
    ) -> Result<usize> {
        let truths = self.truths(table)?;
        counts.keep_labelled(table, "none of its labels is known", |row| {
            truths.iter().any(|truths| truths[row.place].is_some())
        });
        if table.is_empty() {
            return Err(Error::new(&table.path, "has no row with a known label; fill them in"));
        }
        Ok(self.truth_places(table)?[0])
    }
}

impl Label {
    /// Whether the label is known in this row, and the model does not give it rightly.
    pub fn is_wrong(&self, row: usize) -> bool {
        self.truths[row].is_some() && self.truths[row] != self.output.answers[row]
    }

    /// Returns 1 for each row in which any of these labels is wrong, and 0 for the others.
    pub fn errors(labels: &[Self]) -> Vec<f64> {
        let rows = 0..labels.first().map_or(0, |label| label.truths.len());
        rows.map(|row| f64::from(labels.iter().any(|label| label.is_wrong(row)))).collect()
    }
}

impl Columns {
    /// Renames the model's columns that are named as their labels, where the table to be joined has
    /// the truth under the same names. `places` gives each row's place there, and `attributes` names the
    /// columns that options take for something else.
    pub fn rename_outputs(
        &self,
        table: &mut Table,
        truth: &Table,
        places: &[Option<usize>],
        attributes: &[&str],
    ) {
        let namesake = |(column, name): (usize, &String)| {
            let theirs =
                truth.column(&[name]).ok()?.filter(|&theirs| holds_flags(truth, theirs))?;
            let differs = |(cell, place): (&str, &Option<usize>)| {
                place.is_some_and(|place| {
                    text::rate(cell) != text::rate(truth.row(place).cell(theirs))
                })
            };
            Some((column, table.cells(column).zip(places).any(differs)))
        };
        let mut shared = Vec::from_iter(table.columns.iter().enumerate().filter_map(namesake));
        let has_scores = shared.iter().any(|&(column, _)| holds_fractions(table, column));
        // Beside scores, a column that both tables agree on is an attribute.
        shared.retain(|&(_, differs)| differs || !has_scores);
        let has_role =
            |name: &String| headings(name).iter().any(|found| found.role == Role::Prediction);
        let has_answers = !has_scores && table.columns.iter().any(has_role);
        let is_classifiers = self.has_outcome(table) || self.label.is_some() || has_answers;
        let fewest = if self.task == Some(TaskKind::MultiLabel) { 1 } else { 2 };
        if shared.len() >= fewest && shared.iter().any(|&(_, differs)| differs) && !is_classifiers {
            let word = if has_scores { "prob" } else { "pred" };
            let mut outputs = Vec::from_iter(shared.into_iter().map(|(column, _)| column));
            let strays = stray_outputs(table, truth, &outputs).into_iter();
            outputs.extend(strays.filter(|&column| !is_among(&table.columns[column], attributes)));
            for column in outputs {
                table.columns[column].insert_str(0, &format!("{word}_"));
            }
        }
    }
}

/// Returns the columns that hold what any of the known `outputs` does, under a name that the truth lacks.
/// While a label of the truth has no output, any of them may be that label in another spelling.
fn stray_outputs(table: &Table, truth: &Table, outputs: &[usize]) -> Vec<usize> {
    let unshared = |ours: &Table, theirs: &Table| {
        let names = Vec::from_iter(theirs.columns.iter().map(String::as_str));
        let is_unshared = |&column: &usize| !is_among(&ours.columns[column], &names);
        Vec::from_iter((0..ours.columns.len()).filter(is_unshared))
    };
    if !unshared(truth, table).into_iter().any(|column| holds_flags(truth, column)) {
        return Vec::new();
    }
    let kind = |column: usize| {
        let mut numbers = table.cells(column).filter_map(text::rate);
        let are_shares = numbers.all(|number| (0.0..=1.0).contains(&number));
        [holds_flags(table, column), holds_fractions(table, column), are_shares]
    };
    let kinds = LazyCell::new(|| Vec::from_iter(outputs.iter().copied().map(kind)));
    let is_stray = |&column: &usize| {
        let is_bare = headings(&table.columns[column]).iter().all(|found| found.role == Role::Bare);
        is_bare && holds_numbers(table, column) && kinds.contains(&kind(column))
    };
    unshared(table, truth).into_iter().filter(is_stray).collect()
}

fn blank_guess(stated: Option<BlankLabel>, shows_absent: bool) -> Guess<BlankLabel> {
    let [none, missing] = BlankLabel::NAMED.map(|(name, value)| Candidate {
        value,
        answer: match value {
            BlankLabel::None => "the image does not have the label".into(),
            BlankLabel::Missing => "the label is unknown for that image".into(),
        },
        flag: format!("--blank-label {name}"),
        evidence: value.evidence(stated, shows_absent),
    });
    Guess::new(Topic::Values, "What does a blank label mean?", missing, [none])
}

/// Whether nearly all of a column says yes, no or unknown. A damaged cell is refused later.
fn holds_flags(table: &Table, column: usize) -> bool {
    let cells = table.cells(column).filter(|cell| !is_missing(cell)).take(CELLS_GLANCED);
    let is_flag = |cell: &&str| {
        text::flag(cell).is_some() || text::number(cell) == Some(-1.0) || *cell == "?"
    };
    10 * cells.clone().filter(is_flag).count() >= 9 * cells.count()
}
