//! A table with a column for each label, and another model's answers for the same images.

use corpus::{Error, Result};
use data::predictions::{LabelLayout, LabelOutput};
use words::{count, list};

use super::other_model::{Answers, OtherRows};
use super::reader::TestSetReader;
use crate::task::MultiLabel;

pub(super) fn read(reader: &mut TestSetReader, layout: &LabelLayout) -> Result<MultiLabel> {
    let mut task =
        MultiLabel::new(layout.names.clone(), layout.read(&reader.table, &reader.columns)?);
    reader.counts.missing += task.unanswered_rows();
    task.left_out.extend((!layout.unpaired.is_empty()).then(|| {
        let (labels, names) = (count(layout.unpaired.len(), "label"), list(&layout.unpaired, 6));
        format!("{labels} with only a truth or only a score ({names})")
    }));
    Ok(task)
}

pub(super) fn read_other(
    reader: &TestSetReader,
    ours: &MultiLabel,
    other: &OtherRows,
) -> Result<Answers> {
    let Some(layout) = reader.columns.labels.as_ref().filter(|_| other.column.is_none()) else {
        return Err(Error::new(
            "one column cannot answer for several labels; give --versus a file with the other model's columns",
        ));
    };
    let in_order = |LabelOutput { answers, scores }| LabelOutput {
        answers: other.in_order(&answers, None),
        scores: if scores.is_empty() { scores } else { other.in_order(&scores, f64::NAN) },
    };
    let outputs = layout.read_outputs(other.table(reader), &reader.columns)?;
    let outputs = Vec::from_iter(outputs.into_iter().map(in_order));
    let has_answer = |row: usize| outputs.iter().any(|output| output.answers[row].is_some());
    let is_shared = (0..other.places.len()).map(has_answer).collect();
    Ok(Answers { task: Box::new(ours.with_outputs(outputs)), is_shared })
}
