//! The groups that fare worse than the rest.

use corpus::AlphaBudget;
use evaluation::Evaluation;
use rayon::prelude::*;
use stats::survey::Mean;

use super::rates::Kind;
use crate::evaluation::is_clearly_higher;

/// A group is worth a finding from this many times the others' error, or this much more.
const SMALLEST_RATIO: f64 = 1.25;
const SMALLEST_GAP: f64 = 0.05;

pub(super) struct Weak {
    /// Among the evaluation's subgroups.
    pub(super) place: usize,
    /// The place of the first kind of error that it has more of.
    pub(super) kind: usize,
    pub(super) inside: Mean,
    pub(super) outside: Mean,
}

fn is_worse(alpha: AlphaBudget, mean: Mean, other: Mean) -> bool {
    (mean.value >= SMALLEST_RATIO * other.value || mean.value - other.value >= SMALLEST_GAP)
        && is_clearly_higher(alpha, mean, other)
}

/// The surest gap first, and each weakness once.
pub(super) fn all(evaluation: &Evaluation, kinds: &[Kind], alpha: AlphaBudget) -> Vec<Weak> {
    let alpha = alpha.among(evaluation.subgroups.len() * kinds.len());
    let first =
        |place| (0..kinds.len()).find_map(|kind| Weak::of(evaluation, place, kinds, kind, alpha));
    let mut weak: Vec<Weak> =
        (0..evaluation.subgroups.len()).into_par_iter().filter_map(first).collect();
    let gap = |weak: &Weak| weak.inside.interval(evaluation.confidence).low - weak.outside.value;
    weak.sort_by(|a, b| gap(b).total_cmp(&gap(a)));
    for place in (0..weak.len()).rev() {
        let mut others = weak[..place].iter().chain(&weak[place + 1..]);
        if others.any(|other| weak[place].repeats(other, evaluation, kinds, alpha)) {
            weak.remove(place);
        }
    }
    weak
}

impl Weak {
    fn of(
        evaluation: &Evaluation,
        place: usize,
        kinds: &[Kind],
        kind: usize,
        alpha: AlphaBudget,
    ) -> Option<Self> {
        let group = &evaluation.subgroups[place];
        let inside = kinds[kind].inside(group)?;
        // This spares most groups a pass over all other rows.
        if inside.interval(evaluation.confidence).low <= kinds[kind].overall {
            return None;
        }
        let outside = kinds[kind].outside(group)?;
        is_worse(alpha, inside, outside).then_some(Self { place, kind, inside, outside })
    }

    /// Whether `other` tells the same. Of a country and its region, the country is named if it fares
    /// worse than the rest of the region, and the region unless that country is all its trouble.
    fn repeats(
        &self,
        other: &Self,
        evaluation: &Evaluation,
        kinds: &[Kind],
        alpha: AlphaBudget,
    ) -> bool {
        let group = |weak: &Self| &evaluation.subgroups[weak.place];
        let (inner, outer) =
            if group(self).len() < group(other).len() { (self, other) } else { (other, self) };
        if group(inner).class.is_some() || group(outer).class.is_some() {
            return group(self).is_intersection
                && !group(other).is_intersection
                && group(self).class == group(other).class;
        }
        if self.kind != other.kind || !group(inner).lies_in(group(outer)) {
            return false;
        }
        let between = group(outer).rows().filter(|&row| !group(inner).has(row));
        let Some(between) = kinds[self.kind].mean(between) else { return true };
        if group(inner).is_intersection {
            return false;
        }
        let stands_out = is_worse(alpha, inner.inside, between);
        if std::ptr::eq(self, inner) {
            !stands_out
        } else {
            stands_out && !is_worse(alpha, between, outer.outside)
        }
    }
}
