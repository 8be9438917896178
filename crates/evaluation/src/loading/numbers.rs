//! A table of true and predicted numbers, and another model's numbers for the same images.

use corpus::Result;
use data::predictions::TaskKind;

use super::other_model::{Answers, OtherRows};
use super::reader::TestSetReader;
use crate::task::Regression;

pub(super) fn read(reader: &mut TestSetReader) -> Result<Regression> {
    let numbers = reader.columns.numbers(&reader.table)?;
    let [truth, prediction] = &numbers.headings;
    let mut note =
        format!("Read `{truth}` as the true number and `{prediction}` as the predicted one.");
    if numbers.truths == numbers.predictions {
        note += " The two are equal in every row, so make sure that one is no copy of the other.";
    }
    reader.counts.notes.insert(0, note);
    Ok(Regression::new(numbers, reader.columns.task == Some(TaskKind::Counting)))
}

pub(super) fn read_other(
    reader: &TestSetReader,
    ours: &Regression,
    other: &OtherRows,
) -> Result<Answers> {
    let numbers = reader.columns.further_numbers(other.table(reader), other.column.as_deref())?;
    let numbers = other.in_order(&numbers, f64::NAN);
    let is_shared = numbers.iter().map(|number| !number.is_nan()).collect();
    Ok(Answers { task: Box::new(ours.with_predictions(numbers)), is_shared })
}
