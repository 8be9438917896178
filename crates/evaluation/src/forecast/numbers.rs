//! How a column of measurements enters an adjustment. A straight line would match only its mean,
//! and miss an error that rises at both ends.

use stats::survey::{Design, Measurement, Variable};

use super::overlap::Overlap;
use super::parts::cluster_count;
use crate::attribute::Attribute;

/// A smaller gap between two cumulative distributions is as large as smoothing leaves anyway.
const SMALLEST_MISMATCH: f64 = 0.05;

/// Fewer where the test is also cut into `parts` by other columns.
fn knots(numbers: &[f64], Overlap { test, field, .. }: &Overlap, parts: usize) -> Vec<f64> {
    Measurement::new(numbers, [test.weights(), field.weights()]).knots(cluster_count(test) / parts)
}

/// A measurement is a spline, with a mark for the rows that lack it.
pub(super) fn variables(attribute: &Attribute, overlap: &Overlap) -> Vec<Variable> {
    let Some(numbers) = &attribute.numbers else {
        return vec![Variable::Category(attribute.codes.clone(), attribute.levels.len())];
    };
    let marks: Vec<u32> = numbers.iter().map(|number| number.is_nan().into()).collect();
    let absent = marks.contains(&1).then_some(Variable::Category(marks, 2));
    [Variable::spline(numbers, &knots(numbers, overlap, 1))].into_iter().chain(absent).collect()
}

/// The combinations of all columns' levels, with each measurement in bands.
pub(super) fn cells(attributes: &[Attribute], overlap: &Overlap) -> Attribute {
    let levels = |attribute: &Attribute| attribute.levels.len().max(1);
    let all = attributes.iter().map(levels).fold(1, usize::saturating_mul);
    let band = |attribute| banded(attribute, overlap, all / levels(attribute));
    let banded: Vec<Attribute> = attributes.iter().map(band).collect();
    Attribute::crossed(&banded.iter().collect::<Vec<_>>())
}

/// A measurement cut at a spline's knots. Rows that lack it keep their level.
fn banded(attribute: &Attribute, overlap: &Overlap, parts: usize) -> Attribute {
    let mut banded = Attribute::crossed(&[attribute]);
    let Some(numbers) = &attribute.numbers else { return banded };
    let (mut starts, first) = (knots(numbers, overlap, parts), banded.levels.len());
    starts.truncate(starts.len().saturating_sub(1).max(1));
    let name = |&start: &f64| format!("{} from {}", attribute.name, words::figure(start));
    banded.levels.extend(starts.iter().map(name));
    for (code, &number) in banded.codes.iter_mut().zip(numbers) {
        if !number.is_nan() && !starts.is_empty() {
            *code = (first + starts[1..].partition_point(|&start| start <= number)) as u32;
        }
    }
    banded
}

/// The measurements that the test's `weights` leave distributed otherwise than in the field.
pub(super) fn mismatches(
    attributes: &[Attribute],
    weights: &[f64],
    field: &Design,
) -> Vec<(String, f64)> {
    let mismatch = |Attribute { name, numbers, .. }: &Attribute| {
        let gap =
            Measurement::new(numbers.as_ref()?, [weights, field.weights()]).clear_distance()?;
        (gap >= SMALLEST_MISMATCH).then(|| (name.clone(), gap))
    };
    attributes.iter().filter_map(mismatch).collect()
}
