//! Compares a classifier's answers with those in a table.

use std::cmp::Ordering;

use corpus::images::tally;
use corpus::{Corpus, ImageId, Result};
use data::Levels;
use learn::argmax;
use rand::seq::SliceRandom;
use report::Coverage;

use super::{Agreement, Compared, Comparison, FEWEST_IMAGES, Given, OTHER_KIND, Row};
use crate::inference::ModelUnderTest;
use crate::input::Field;
use crate::task::Classification;

/// Another class nearly won if it lost by less than this share of the model's median lead.
const NEAR_TIE: f64 = 0.25;

/// A table that says only which answers were right can be compared where the dataset has the labels.
fn are_comparable(task: &Classification, rows: &[Row]) -> bool {
    !task.predictions.classes.is_empty()
        || task.loss.ceiling.is_none() && rows.iter().all(|row| row.image.is_some())
}

pub(in crate::inference) fn compare(
    under_test: &ModelUnderTest,
    given: &Given,
) -> Result<Compared> {
    let Given { evaluation, corpus, rows: drawn } = given;
    let Some(task) = evaluation.task.classification() else { return Ok(OTHER_KIND) };
    // A classifier can be run on any image, such as those of a plan.
    let rows =
        Vec::from_iter(drawn.iter().copied().filter(|row| !corpus.unreadable.contains(&row.place)));
    if !are_comparable(task, &rows) {
        return Ok(Err("they name no predicted class"));
    }
    let levels = levels_of_outputs(under_test, task, &rows);
    let places = Vec::from_iter(rows.iter().map(|row| row.place));
    let (all_logits, usual_lead) = answers(under_test, task, corpus, &levels, &places)?;
    let compare_row = |(row, logits): (&Row, &Vec<f32>)| {
        let is_given_right = task.loss.losses[row.place] == 0.0;
        let is_right = |output: usize| match task.labels.get(row.place) {
            Some(&label) => levels[output] == Some(label),
            None => under_test.classes[output] == class_of(under_test, row),
        };
        let lead = match task.predictions.classes.get(row.place) {
            // A missing answer counts as an error, which flatters no model.
            Some(&Levels::MISSING) => return None,
            Some(&answer) => lead_over(logits, |output| levels[output] == Some(answer)),
            None => lead_over(logits, |output| is_right(output) == is_given_right),
        };
        let merit = is_given_right.cmp(&is_right(argmax(logits)));
        Some(by_lead(lead, usual_lead, merit))
    };
    let field = match &evaluation.deployment.field {
        Some(field) => compare_field(under_test, task, corpus, &levels, field)?,
        None => Vec::new(),
    };
    let field =
        (!field.is_empty()).then(|| Agreement::new(Coverage::whole(field.len()), field).into());
    let images = Coverage { wanted: drawn.len(), used: rows.len() };
    let comparisons = rows.iter().zip(&all_logits).filter_map(compare_row);
    Ok(Ok(Agreement { field, ..Agreement::new(images, comparisons) }))
}

/// Compares the answers for the field's images, which follow the test set's in the `given` corpus.
fn compare_field(
    under_test: &ModelUnderTest,
    task: &Classification,
    given: &Corpus,
    levels: &[Option<u32>],
    field: &Field,
) -> Result<Vec<Comparison>> {
    let answered = |(image, &row): (ImageId, &usize)| {
        let answer = *field.predictions.classes.get(row)?;
        (answer != Levels::MISSING && !given.unreadable.contains(&image)).then_some((image, answer))
    };
    let pictured = (given.datasets[0].images.len()..).zip(&field.pictured);
    let mut answered = Vec::from_iter(pictured.filter_map(answered));
    answered.shuffle(&mut given.random("agreement"));
    let (images, given_answers): (Vec<_>, Vec<_>) =
        answered.into_iter().take(under_test.budget.max(FEWEST_IMAGES)).unzip();
    let (all_logits, usual_lead) = answers(under_test, task, given, levels, &images)?;
    let compare = |(logits, answer): (&Vec<f32>, u32)| {
        let lead = lead_over(logits, |output| levels[output] == Some(answer));
        by_lead(lead, usual_lead, Ordering::Equal)
    };
    Ok(all_logits.iter().zip(given_answers).map(compare).collect())
}

/// Returns the model's logits for each image, and the median lead of its first class over its second.
fn answers(
    under_test: &ModelUnderTest,
    task: &Classification,
    given: &Corpus,
    levels: &[Option<u32>],
    images: &[ImageId],
) -> Result<(Vec<Vec<f32>>, f64)> {
    // A table of scores is cut at its own threshold, and so the model must be too.
    let handicap = task.predictions.cut.map_or(0.0, |cut| match cut.threshold {
        chance if 0.0 < chance && chance < 1.0 => (chance / (1.0 - chance)).ln(),
        logit => logit,
    });
    let all_logits = under_test.map("Comparing predictions", images, |&image| {
        let mut logits = under_test.logits_in(given, image)?;
        let outputs = logits.iter_mut().zip(levels);
        outputs
            .filter(|(_, level)| level.is_some() && **level == task.positive)
            .for_each(|(logit, _)| *logit -= handicap as f32);
        Ok(logits)
    })?;
    let leads =
        all_logits.iter().map(|logits| lead_over(logits, |output| output != argmax(logits)));
    let usual_lead = stats::median(leads).unwrap_or_default();
    Ok((all_logits, usual_lead))
}

/// Judges an answer by the `lead` with which the model rejects it.
fn by_lead(lead: f64, usual_lead: f64, merit: Ordering) -> Comparison {
    match lead > 0.0 {
        true => Comparison::Different { is_clear: lead > NEAR_TIE * usual_lead, merit },
        false => Comparison::Same,
    }
}

/// Returns how far the highest logit lies above the highest of the chosen outputs.
fn lead_over(logits: &[f32], is_chosen: impl Fn(usize) -> bool) -> f64 {
    let chosen = (0..logits.len()).filter(|&output| is_chosen(output));
    let best = chosen.map(|output| logits[output]).fold(f32::NEG_INFINITY, f32::max);
    f64::from(logits[argmax(logits)] - best)
}

fn class_of(under_test: &ModelUnderTest, row: &Row) -> Option<usize> {
    under_test.corpus.main_class(row.image?)
}

/// Returns the table's class for each output: the one of that name, or else the label that it gives
/// to most images of the output's class, as a table may number its classes.
fn levels_of_outputs(
    under_test: &ModelUnderTest,
    task: &Classification,
    rows: &[Row],
) -> Vec<Option<u32>> {
    let by_images = |class: usize| {
        let of_class = rows.iter().filter(|row| class_of(under_test, row) == Some(class));
        let labels = tally(of_class.filter_map(|row| task.labels.get(row.place).copied()));
        labels.into_iter().max_by_key(|&(_, images)| images).map(|(label, _)| label)
    };
    let level = |(output, class): (usize, &Option<usize>)| {
        task.classes.find(under_test.name_of(output)).or_else(|| by_images((*class)?))
    };
    under_test.classes.iter().enumerate().map(level).collect()
}
