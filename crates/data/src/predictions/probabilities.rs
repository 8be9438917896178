//! A score for each class: in columns such as `p_cat`, `p0` or `cat`, or as a list in one cell.

use std::collections::BTreeSet;

use readings::{Candidate, Evidence, Guess, Reading, Topic};
use words::list;

use super::predicted::PREDICTION;
use crate::cells::numbers;
use crate::{Levels, Result, Row, Table, class_key, is_missing, text};

#[rustfmt::skip]
const PREFIXES: &[&str] = &[
    "p", "prob", "probs", "proba", "probability", "score", "logit", "pred", "conf", "class", "",
];
const LISTS: &[&str] = &["probabilities", "probs", "proba", "scores", "logits", "softmax"];
/// What follows a prefix in columns that are not those of a class.
#[rustfmt::skip]
const SUMMARIES: &[&str] = &[
    "max", "min", "mean", "sum", "error", "true", "pred", "top1", "label", "class", "id", "name",
    "index", "idx", "class_index", "class_id", "conf", "confidence", "score", "prob",
];

pub struct Probabilities {
    pub classes: Vec<u32>,
    /// One for each class, or a single one that lists them.
    pub columns: Vec<usize>,
    /// What the table calls each class.
    pub(super) names: Vec<String>,
    /// It is present where only their order ties the columns to the labels.
    pub(super) reading: Option<Reading>,
}

impl Probabilities {
    /// Columns count only if they cover most of the `classes` that are known so far.
    pub(super) fn find(table: &Table, classes: &mut Levels) -> Result<Option<Self>> {
        let covers = |found: &ScoreColumns| {
            let find = |(name, _): &(String, usize)| classes.find(&classes.translated(name));
            let known: BTreeSet<u32> = found.iter().filter_map(find).collect();
            2 * known.len() > classes.names.len() || classes.names.is_empty()
        };
        let found = candidates(table, classes)?.into_iter().find(covers);
        Ok(found.map(|found| Self::new(&found, classes)))
    }

    /// For scores that name their classes where the labels number them, or the other way round.
    ///
    /// Named columns are numbered in their order. Numbered ones are left as they are, so that their
    /// predictions are refused with the names that fit them best.
    pub(super) fn by_position(table: &Table, classes: &mut Levels) -> Result<Option<Self>> {
        let is_wide = |found: &ScoreColumns| found.len() >= classes.names.len();
        let Some(found) = candidates(table, classes)?.into_iter().find(is_wide) else {
            return Ok(None);
        };
        if found.iter().all(|(name, _)| name.parse::<usize>().is_ok()) {
            return Ok(Some(Self::new(&found, classes)));
        }
        let ids: Option<BTreeSet<usize>> = classes.names.iter().map(|id| id.parse().ok()).collect();
        let fits = |first: &usize| {
            let range = *first..first + found.len();
            ids.as_ref().is_some_and(|ids| ids.iter().all(|id| range.contains(id)))
        };
        let Some(first) = [0, 1].into_iter().find(fits) else { return Ok(None) };
        let numbered = (first..).zip(&found);
        let pairs = numbered
            .clone()
            .map(|(id, &(_, column))| format!("`{}` is {id}", table.columns[column]));
        let answer = |answer: String, evidence| Candidate {
            value: (),
            answer,
            flag: "--map FILE".into(),
            evidence,
        };
        let in_order = answer(
            format!("they are in the labels' order, so {}", list(pairs, 4)),
            Evidence::Usual,
        );
        let otherwise = answer("they are in another order".into(), Evidence::Possible);
        let question = "Which label is each column of scores for?";
        let reading = Guess::new(Topic::Values, question, in_order, [otherwise]).reading();
        classes.translation =
            numbered.map(|(id, (name, _))| (class_key(name), id.to_string())).collect();
        Ok(Some(Self { reading: Some(reading), ..Self::new(&found, classes) }))
    }

    fn new(found: &ScoreColumns, classes: &mut Levels) -> Self {
        let class = |(name, column): &(String, usize)| {
            let name = classes.translated(name);
            (classes.class(&name), *column)
        };
        let (classes, mut columns): (Vec<u32>, Vec<usize>) = found.iter().map(class).unzip();
        columns.dedup();
        Self {
            classes,
            columns,
            names: found.iter().map(|(name, _)| name.clone()).collect(),
            reading: None,
        }
    }

    /// Returns the row's scores in the order of `classes`, or none if it has none.
    pub fn scores(&self, row: Row) -> Result<Vec<f64>> {
        let scores: Option<Vec<f64>> = match self.columns[..] {
            _ if self.columns.iter().all(|&column| is_missing(row.cell(column))) => {
                return Ok(Vec::new());
            }
            [list] => numbers(row.cell(list)).into_iter().collect(),
            _ => self.columns.iter().map(|&column| text::rate(row.cell(column))).collect(),
        };
        scores.filter(|scores| scores.len() == self.classes.len()).ok_or_else(|| {
            let faulty =
                self.columns.iter().find(|&&column| text::rate(row.cell(column)).is_none());
            row.refuse(*faulty.unwrap_or(&self.columns[0]), "a number for each class")
        })
    }

    /// The scores, if they are probabilities.
    pub fn chances(&self, row: Row) -> Option<Vec<f64>> {
        let sums_to_one = |scores: &Vec<f64>| (scores.iter().sum::<f64>() - 1.0).abs() < 0.02;
        self.scores(row)
            .ok()
            .filter(|scores| sums_to_one(scores) && scores.iter().all(|&p| p >= 0.0))
    }

    /// Of equal scores the first counts, as in NumPy.
    pub(super) fn likeliest(&self, row: Row) -> Result<u32> {
        let best = self
            .scores(row)?
            .into_iter()
            .zip(&self.classes)
            .rev()
            .max_by(|a, b| a.0.total_cmp(&b.0));
        Ok(best.map_or(Levels::MISSING, |(_, &class)| class))
    }

    /// How many classes come before this one.
    pub fn rank(&self, row: Row, class: u32) -> Option<usize> {
        let (scores, place) =
            (self.scores(row).ok()?, self.classes.iter().position(|&known| known == class)?);
        let score = *scores.get(place)?;
        Some(
            scores
                .iter()
                .enumerate()
                .filter(|&(other, &s)| s > score || (s == score && other < place))
                .count(),
        )
    }
}

/// As when `predictions` holds logits.
pub(super) fn lists_scores(table: &Table, column: usize) -> bool {
    let first =
        table.cells(column).find(|cell| !is_missing(cell)).filter(|cell| cell.starts_with('['));
    let scores: Option<Vec<f64>> = first.and_then(|cell| numbers(cell).into_iter().collect());
    scores.is_some_and(|scores| scores.len() > 1 && scores.iter().any(|score| score.fract() != 0.0))
}

/// The name and the column of each class.
type ScoreColumns = Vec<(String, usize)>;

/// The sets of columns with one prefix, and then a column of lists.
fn candidates(table: &Table, classes: &Levels) -> Result<Vec<ScoreColumns>> {
    // One damaged cell must be refused, and not make its class vanish.
    let holds_numbers = |column: usize| {
        let cells = table.cells(column).filter(|cell| !is_missing(cell)).take(20);
        2 * cells.clone().filter_map(text::rate).count() > cells.count()
    };
    let with_prefix = |prefix: &&str| {
        let class_of = |(column, name): (usize, &String)| {
            let name = name.to_lowercase();
            let rest = name.strip_prefix(prefix)?;
            let class = rest
                .trim_start_matches(['_', ' ', '.', '-', '(', '[', ':'])
                .trim_end_matches([')', ']']);
            let is_apart =
                !prefix.is_empty() && (class.len() < rest.len() || class.parse::<u32>().is_ok());
            let is_known = !class.is_empty() && classes.find(&classes.translated(class)).is_some();
            let is_class = is_known || (is_apart && !SUMMARIES.contains(&class));
            (is_class && holds_numbers(column)).then(|| (class.to_owned(), column))
        };
        table.columns.iter().enumerate().filter_map(class_of).collect()
    };
    let of_predictions = [PREDICTION, &["prob", "logit"]].into_iter().find_map(|names| {
        table.column(names).ok().flatten().filter(|&column| lists_scores(table, column))
    });
    let listed = table.column(LISTS)?.or(of_predictions).map(|column| {
        let cells = table.cells(column).filter(|cell| !is_missing(cell));
        let width = cells.map(|cell| numbers(cell).len()).find(|&width| width > 0);
        (0..width.unwrap_or(0)).map(|class| (class.to_string(), column)).collect()
    });
    let all = PREFIXES.iter().map(with_prefix).chain(listed);
    Ok(all.filter(|found: &ScoreColumns| found.len() > 1).collect())
}
