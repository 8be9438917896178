//! The parts of the test set and of the field that have a counterpart on the other side.

use std::collections::BTreeSet;

use stats::survey::Design;

use super::Uncovered;
use crate::attribute::Attribute;
use crate::input::{Evaluation, Field};

pub(super) const NO_OVERLAP: &str = "The test set has nothing like any part of the field.";
/// Test rows that are kept beyond each end of the field's range, to show the error up to that end.
const ROWS_BEYOND: usize = 20;
/// By chance, a gap between tested numbers holds about one test row's share of the field. It is
/// untested if it holds this many times that, and this many rows.
const CROWDED_GAP: f64 = 10.0;
/// In standard deviations of the tested numbers: how far they speak for others in a crowded gap
/// between them, and for stray ones beyond their range.
const REACH_WITHIN: f64 = 0.25;
const REACH_BEYOND: f64 = 1.0;

/// Rows outside it have no weight.
pub(super) struct Overlap {
    pub(super) test: Design,
    pub(super) field: Design,
    pub(super) uncovered: Uncovered,
}

impl Overlap {
    /// The `attributes` run over the test rows and then the field's.
    pub(super) fn of(
        evaluation: &Evaluation,
        field: &Field,
        attributes: &[Attribute],
    ) -> Result<Self, String> {
        let (test, field) = (evaluation.image_design(), field.sample.design.clone());
        let mut weights = test.weights().to_vec();
        for numbers in attributes.iter().filter_map(|attribute| attribute.numbers.as_ref()) {
            let (of_test, of_field) = numbers.split_at(weights.len());
            let [least, most] = useful_range(&sorted(of_test, &test), &sorted(of_field, &field));
            for (weight, &number) in weights.iter_mut().zip(of_test) {
                *weight *= f64::from(number.is_nan() || (least..=most).contains(&number));
            }
        }
        let whole = Self { test, field, uncovered: Uncovered::default() };
        let Self { test, field, uncovered } = whole.within(attributes)?;
        // Leaving out test rows may have taken the last ones of some level.
        let levels: Vec<Attribute> =
            attributes.iter().filter(|attribute| attribute.numbers.is_none()).cloned().collect();
        Self { test: test.reweighted(weights), field, uncovered }.within(&levels)
    }

    /// Without the field's rows that have an untested level, or a number far from those tested.
    pub(super) fn within(self, attributes: &[Attribute]) -> Result<Self, String> {
        let Self { test, field, uncovered } = self;
        let (mut weights, rows) = (field.weights().to_vec(), test.weights().len());
        let mut names: BTreeSet<String> = uncovered.names.into_iter().collect();
        for Attribute { name, levels, codes, numbers, .. } in attributes {
            let tested = test.rows().filter(|&row| test.weights()[row] > 0.0);
            let seen: BTreeSet<u32> = tested.map(|row| codes[row]).collect();
            let gaps = numbers.as_ref().map(|numbers| Gaps::new(numbers, &test, &field));
            for (row, weight) in (rows..).zip(&mut weights).filter(|(_, weight)| **weight > 0.0) {
                let number = numbers.as_ref().map(|numbers| numbers[row]).filter(|n| !n.is_nan());
                let untested = match number.zip(gaps.as_ref()) {
                    Some((number, gaps)) => gaps.untested(number).map(|at| format!("{name} {at}")),
                    None => {
                        (!seen.contains(&codes[row])).then(|| levels[codes[row] as usize].clone())
                    }
                };
                *weight *= f64::from(untested.is_none());
                names.extend(untested);
            }
        }
        let covered = weights.iter().sum::<f64>() / field.total();
        if covered <= 0.0 || test.total() <= 0.0 {
            return Err(format!("{NO_OVERLAP} It has only {}.", words::list(names, 4)));
        }
        let share = 1.0 - (1.0 - uncovered.share) * covered;
        let uncovered = Uncovered { share, names: names.into_iter().collect() };
        Ok(Self { test, field: field.reweighted(weights), uncovered })
    }
}

/// The numbers of the rows that have one, and have weight.
fn sorted(numbers: &[f64], design: &Design) -> Vec<f64> {
    let known = design.rows().filter(|&row| design.weights()[row] > 0.0 && !numbers[row].is_nan());
    let mut sorted: Vec<f64> = known.map(|row| numbers[row]).collect();
    sorted.sort_unstable_by(f64::total_cmp);
    sorted
}

/// Test rows far outside the field's range stand for none of it, and would bend the fitted curves.
fn useful_range(tested: &[f64], seen: &[f64]) -> [f64; 2] {
    let (Some(least), Some(most)) = (seen.first(), seen.last()) else {
        return [f64::MIN, f64::MAX];
    };
    let below = tested.partition_point(|number| number < least).checked_sub(ROWS_BEYOND);
    let above = tested.get(tested.partition_point(|number| number <= most) + ROWS_BEYOND - 1);
    [below.map_or(f64::MIN, |place| tested[place]), above.copied().unwrap_or(f64::MAX)]
}

/// The stretches below, between and above the tested numbers.
struct Gaps {
    tested: Vec<f64>,
    spread: f64,
    is_crowded: Vec<bool>,
}

impl Gaps {
    fn new(numbers: &[f64], test: &Design, field: &Design) -> Self {
        let (of_test, of_field) = numbers.split_at(test.weights().len());
        let tested = sorted(of_test, test);
        let count = tested.len().max(1) as f64;
        let centre = tested.iter().sum::<f64>() / count;
        let variance = tested.iter().map(|number| (number - centre).powi(2)).sum::<f64>() / count;
        let (mut contents, all) = (vec![[0.0; 2]; tested.len() + 1], field.total());
        for (number, &weight) in of_field.iter().zip(field.weights()) {
            let gap = tested.partition_point(|tested| tested < number);
            if weight > 0.0 && !number.is_nan() && tested.get(gap) != Some(number) {
                contents[gap] = [contents[gap][0] + 1.0, contents[gap][1] + weight / all];
            }
        }
        let is_crowded = |&[rows, share]: &[f64; 2]| rows.min(share * count) >= CROWDED_GAP;
        Self {
            is_crowded: contents.iter().map(is_crowded).collect(),
            spread: variance.sqrt(),
            tested,
        }
    }

    /// Where a number of the field lies, if no tested one speaks for it.
    fn untested(&self, number: f64) -> Option<&'static str> {
        let gap = self.tested.partition_point(|&tested| tested < number);
        let sides = [gap.checked_sub(1).map(|below| &self.tested[below]), self.tested.get(gap)];
        let distance =
            sides.iter().flatten().map(|&side| (side - number).abs()).fold(f64::MAX, f64::min);
        let (reach, place) = match (sides.contains(&None), self.is_crowded[gap]) {
            (true, true) => (0.0, "beyond the tested range"),
            (true, false) => (REACH_BEYOND, "beyond the tested range"),
            (false, true) => (REACH_WITHIN, "in a gap between the tested values"),
            (false, false) => return None,
        };
        (distance > reach * self.spread).then_some(place)
    }
}
