//! A classifier's scores, with each class's ranking once it has been asked for.

use std::sync::{Arc, OnceLock};

use data::predictions::Scores;
use stats::Ranking;

use super::ClassScores;

#[derive(Default)]
pub(crate) struct ClassifierScores {
    pub(crate) stated: Scores,
    rankings: Vec<OnceLock<Option<Arc<Ranking>>>>,
}

impl ClassifierScores {
    pub(crate) fn new(stated: Scores, classes: usize) -> Self {
        Self { stated, rankings: vec![OnceLock::new(); classes] }
    }

    pub(super) fn ranking(
        &self,
        class: usize,
        scores: impl FnOnce() -> Option<ClassScores>,
    ) -> Option<Arc<Ranking>> {
        let sort = || scores().map(|all| Arc::new(Ranking::new(&all.has_class, &all.scores)));
        self.rankings.get(class)?.get_or_init(sort).clone()
    }
}

/// A threshold that may be chosen.
#[derive(Clone, Copy)]
pub struct Candidate {
    pub threshold: f64,
    /// The best one is taken where nothing is required.
    pub merit: f64,
}

/// Of the thresholds within such a step along the ROC curve, only the best is a candidate.
const STEP: f64 = 0.01;

impl ClassScores {
    /// Returns thresholds from the highest down, whose merit is Youden's index. Each lies in the gap
    /// between a positive and the negative below it, as any other is worse than one of those.
    pub(super) fn candidates(&self, weights: &[f64]) -> Vec<Candidate> {
        let counts = |&row: &usize| weights[row] > 0.0 && self.scores[row].is_finite();
        let mut rows = Vec::from_iter((0..weights.len()).filter(counts));
        rows.sort_by(|&a, &b| self.scores[b].total_cmp(&self.scores[a]));
        let sides = |rows: &[usize]| {
            let mut sums = [0.0; 2];
            rows.iter().for_each(|&row| sums[usize::from(self.has_class[row])] += weights[row]);
            sums
        };
        let ties = Vec::from_iter(rows.chunk_by(|&a, &b| self.scores[a] == self.scores[b]));
        let (all, mut rates, mut corners) = (sides(&rows), [0.0; 2], Vec::new());
        for pair in ties.windows(2) {
            let (above, below) = (sides(pair[0]), sides(pair[1]));
            rates = [0, 1].map(|side| rates[side] + above[side] / all[side]);
            if above[1] > 0.0 && below[0] > 0.0 {
                let gap = [pair[1], pair[0]].map(|tied| self.scores[tied[0]]);
                corners.push(Corner { gap, rates });
            }
        }
        let step = |corner: &Corner| corner.rates.map(|rate| ((rate + 1e-9) / STEP) as usize);
        let best = |alike: &[Corner]| {
            let best = alike.iter().max_by(|a, b| a.youden().total_cmp(&b.youden()))?;
            Some(Candidate { threshold: roundest_in(best.gap), merit: best.youden() })
        };
        corners.chunk_by(|a, b| step(a) == step(b)).filter_map(best).collect()
    }
}

struct Corner {
    /// The highest score that is negative, and the lowest that is positive.
    gap: [f64; 2],
    /// The false and the true positive rate.
    rates: [f64; 2],
}

impl Corner {
    fn youden(&self) -> f64 {
        self.rates[1] - self.rates[0]
    }
}

/// Returns the number with the fewest digits in the middle half of a gap, so that it can be typed.
fn roundest_in([low, high]: [f64; 2]) -> f64 {
    let middle = low.midpoint(high);
    let rounded = (0..17).filter_map(|digits| format!("{middle:.digits$e}").parse::<f64>().ok());
    let mut near = rounded.filter(|&number| number > low);
    near.find(|number| (number - middle).abs() <= (high - low) / 4.0).unwrap_or(high)
}
