//! An anomaly score beside labels such as `good`, `scratch` and `dent`. It tells the normal images
//! from all others, so the defects together are one class.

use std::collections::HashSet;

use readings::{Candidate, Evidence, Guess, Reading, Topic};
use words::list;

use super::predicted::AnswerColumn;
use super::{Columns, Probabilities};
use crate::table::is_among;
use crate::{Levels, Table, column_key, is_missing};

const NORMAL: &[&str] =
    &["good", "ok", "normal", "nominal", "no_defect", "defect_free", "non_defective"];
/// The first is the name of all defects together, unless the predictions have another.
const DEFECT: &[&str] =
    &["defect", "defective", "anomaly", "anomalous", "abnormal", "bad", "ng", "nok"];
/// A name for all defects where the labels have `defect` as one kind among others.
const ANY_DEFECT: &str = "any defect";

pub(super) struct Anomaly {
    pub(super) normal: String,
    /// The name of the only defect, or of all together.
    pub(super) defect: String,
    /// It is empty where there is only one.
    kinds: Vec<String>,
    /// The column of scores, unless the predictions are classes.
    score: Option<String>,
}

pub(super) fn is_anomaly_score(heading: &str) -> bool {
    column_key(heading).contains("anomal")
}

/// Returns the names of the classes in a column, in the order of their first rows.
fn names_in(table: &Table, column: usize, classes: &mut Levels) -> Vec<String> {
    let (mut cells, mut codes) = (HashSet::new(), HashSet::new());
    let distinct = table.cells(column).filter(|cell| !is_missing(cell) && cells.insert(*cell));
    let distinct = Vec::from_iter(distinct.map(|cell| classes.class(cell)));
    let distinct = distinct.into_iter().filter(|&code| codes.insert(code));
    distinct.map(|code| classes.names[code as usize].clone()).collect()
}

impl Columns {
    /// Returns `None` unless one label is a normal one, and the model answers only yes or no.
    pub(super) fn anomaly(&self, table: &Table, classes: &Levels) -> Option<Anomaly> {
        let label = self.label_column(table).ok()?.filter(|_| self.loss.is_none())?;
        let mut classes = classes.clone();
        let names = names_in(table, label, &mut classes).into_iter();
        let (normal, mut kinds): (Vec<_>, Vec<_>) = names.partition(|name| is_among(name, NORMAL));
        let [normal] = <[String; 1]>::try_from(normal).ok().filter(|_| !kinds.is_empty())?;
        let has_probabilities = Probabilities::find(table, &mut classes.clone()).ok()?.is_some();
        let AnswerColumn { column, is_score } =
            self.answer_column(table, has_probabilities).ok()??;
        let defect = match (is_score, kinds.len()) {
            (true, 1) if self.positive.is_none() => kinds.pop()?,
            (_, 1) => return None,
            (true, _) if kinds.iter().any(|kind| is_among(kind, &DEFECT[..1])) => ANY_DEFECT.into(),
            (true, _) => DEFECT[0].into(),
            (false, _) => {
                let mut answers = names_in(table, column, &mut classes);
                answers.retain(|answer| *answer != normal);
                let [answer] = <[String; 1]>::try_from(answers).ok()?;
                (is_among(&answer, DEFECT) && !kinds.contains(&answer)).then_some(answer)?
            }
        };
        let fits = |positive: &String| is_among(positive, &[&normal, &defect]);
        self.positive.as_ref().is_none_or(fits).then_some(())?;
        let score = is_score.then(|| table.columns[column].clone());
        Some(Anomaly { normal, defect, kinds, score })
    }
}

impl Anomaly {
    /// Returns each row's label as one of two classes, which come first among the `classes`. It
    /// also returns the label as it is written, where there are several kinds of defect.
    pub(super) fn labels(
        &self,
        table: &Table,
        column: usize,
        classes: &mut Levels,
    ) -> (Vec<u32>, Vec<u32>) {
        let [normal, defect] = [&self.normal, &self.defect].map(|name| classes.class(name));
        let written = Vec::from_iter(table.cells(column).map(|cell| classes.class(cell)));
        let merged = written.iter().map(|&label| if label == normal { normal } else { defect });
        (merged.collect(), if self.kinds.is_empty() { Vec::new() } else { written })
    }

    pub(super) fn note(&self) -> Option<String> {
        let (kinds, defect) = (list(&self.kinds, 6), &self.defect);
        (!self.kinds.is_empty()).then(|| format!("Read {kinds} together as the class {defect}."))
    }

    /// A plain `score` could as well say how good an image is.
    pub(super) fn reading(&self) -> Option<Reading> {
        let heading = self.score.as_ref()?;
        let answer = |class: &String, evidence| Candidate {
            value: (),
            answer: class.clone(),
            flag: format!("--positive {}", words::quoted(class.as_ref())),
            evidence,
        };
        let evidence = if is_anomaly_score(heading) { Evidence::Shown } else { Evidence::Usual };
        let (usual, other) =
            (answer(&self.defect, evidence), answer(&self.normal, Evidence::Possible));
        let question = format!("What does a high `{heading}` mean?");
        Some(Guess::new(Topic::Values, question, usual, [other]).reading())
    }
}
