//! Each field image's risk of an error, which guides the draw of `plan --test`.

use std::collections::HashMap;

use super::{detector, second_opinion};
use crate::input::{Evaluation, Field};

pub struct Risks {
    /// By each row's place as it was read. They are a random sample of the rows, if not all.
    pub of_rows: HashMap<usize, f64>,
    /// What they go by, in words.
    pub basis: String,
}

/// `None` without the model's answers on the field.
pub fn risks(evaluation: &Evaluation, field: &Field) -> Option<Risks> {
    let table = &field.sample.table;
    let named = |risks: Vec<(usize, f64)>, basis: &str| Risks {
        of_rows: risks.into_iter().map(|(row, risk)| (table.row(row).origin(), risk)).collect(),
        basis: basis.into(),
    };
    if let Some(risks) = detector::risks(evaluation, field) {
        return Some(named((0..).zip(risks).collect(), "the doubt in their detections' scores"));
    }
    let task =
        evaluation.task.classification().filter(|_| !field.predictions.classes.is_empty())?;
    if let Some(risks) = second_opinion::risks(evaluation, field) {
        return Some(named(risks, "a second model's belief in each answer"));
    } else if let Some(confidences) = field.predictions.confidence(table) {
        let risks = confidences.into_iter().map(|confidence| 1.0 - confidence);
        return Some(named((0..).zip(risks).collect(), "the model's confidence"));
    }
    // Each class starts from ten answers that are as good as the test set's.
    let mut tallies = HashMap::<u32, [f64; 2]>::new();
    let prior = [10.0 * evaluation.overall().value.max(0.01), 10.0];
    for row in (0..evaluation.size()).filter(|&row| evaluation.weights[row] > 0.0) {
        let (class, loss) = (task.predictions.classes[row], task.loss.losses[row]);
        let [errors, answers] = tallies.entry(class).or_insert(prior);
        (*errors, *answers) = (*errors + loss, *answers + 1.0);
    }
    let risk = |class| tallies.get(class).map_or(0.5, |[errors, answers]| errors / answers);
    let risks = field.predictions.classes.iter().map(risk);
    Some(named((0..).zip(risks).collect(), "the test set's error for each predicted class"))
}
