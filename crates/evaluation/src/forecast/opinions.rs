//! Reweights the test set to how often other models agree with this one in the field.

use stats::Estimate;
use words::percent;

use super::overlap::Overlap;
use super::{Forecast, adjust, interval_and_bounds};
use crate::attribute::Attribute;
use crate::input::{Evaluation, Field};

const FEWEST_IN_CELL: usize = 30;
/// Of the variance between right and wrong answers, agreement must explain this share.
const LEAST_EXPLAINED: f64 = 0.1;

pub(super) fn forecast(evaluation: &Evaluation, field: &Field) -> Result<Forecast, String> {
    let (cells, outcomes) =
        (cells(&field.agreement, &evaluation.weights), &evaluation.loss().losses);
    let Overlap { test, field, uncovered } =
        Overlap::of(evaluation, field, std::slice::from_ref(&cells))?;
    let adjusted = adjust::by_cells(evaluation, [&test, &field], &cells)?;
    let (tested, weights) = (evaluation.overall().value, evaluation.test.design.weights());
    let mut totals = vec![[0.0; 2]; cells.levels.len()];
    for (row, &cell) in cells.codes[..evaluation.size()].iter().enumerate() {
        let [all, wrong] = &mut totals[cell as usize];
        (*all, *wrong) = (*all + weights[row], *wrong + weights[row] * outcomes[row]);
    }
    let between: f64 = totals
        .iter()
        .filter(|total| total[0] > 0.0)
        .map(|[all, wrong]| all * (wrong / all - tested).powi(2))
        .sum();
    let explained =
        between / (evaluation.test.design.total() * tested * (1.0 - tested)).max(f64::MIN_POSITIVE);
    if explained < LEAST_EXPLAINED {
        return Err(format!(
            "The other models are too weak, or too like this one: their agreement explains {} of \
             its errors on the test set, and {} is needed. Add models of another kind, or test \
             more images.",
            percent(explained),
            percent(LEAST_EXPLAINED)
        ));
    }
    // Agreement sees that share of the errors. The rest may have moved as well, in proportion.
    let unseen = (adjusted.mean.value - tested) * (1.0 - explained) / explained;
    let bounds =
        interval_and_bounds(evaluation, &adjusted).map(|Estimate { value, low, high }| Estimate {
            value,
            low: value - (value - low).hypot(unseen.min(0.0)),
            high: value + (high - value).hypot(unseen.max(0.0)),
        });
    let note = format!(
        "Agreement explains {} of the errors on the test set; the range allows for the rest.",
        percent(explained)
    );
    let weights = Forecast::reweighted(evaluation, &adjusted, uncovered.clone()).weights;
    Ok(Forecast { weights, notes: vec![note], ..Forecast::new(uncovered, bounds) })
}

/// Joins neighbouring counts of agreement, from the lowest up, until each cell has enough test rows.
fn cells(agreement: &[u32], test_weights: &[f64]) -> Attribute {
    let mut sizes = vec![0; agreement.iter().max().map_or(0, |most| *most as usize + 1)];
    for (&count, &weight) in agreement.iter().zip(test_weights) {
        sizes[count as usize] += usize::from(weight > 0.0);
    }
    let (mut starts, mut filled, mut left) = (vec![0], 0, sizes.iter().sum::<usize>());
    for (count, size) in (0..).zip(sizes) {
        if filled >= FEWEST_IN_CELL && left >= FEWEST_IN_CELL {
            starts.push(count);
            filled = 0;
        }
        (filled, left) = (filled + size, left - size);
    }
    Attribute {
        name: "agreement".into(),
        levels: starts.iter().map(|start| format!("{start} or more agree")).collect(),
        codes: agreement
            .iter()
            .map(|count| starts.partition_point(|start| start <= count) as u32 - 1)
            .collect(),
        numbers: None,
    }
}
