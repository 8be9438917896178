//! Metrics of how well scores rank positives above negatives.

use crate::survey::Expansion;

/// The order of some rows by their scores. It is sorted once, and then serves any weights.
///
/// Only the positives' scores divide the rows into steps, from the highest score down: each distinct
/// one is a step, and so is each gap beside them. That keeps a rare class cheap.
pub struct Ranking {
    /// Twice each row's step, and one more for a positive.
    places: Vec<u32>,
    steps: usize,
}

/// The curve whose area is wanted.
#[derive(Clone, Copy, PartialEq)]
pub enum Area {
    /// The chance that a positive outscores a negative, with ties counting half.
    Roc,
    /// Step-wise average precision, as scikit-learn defines it.
    PrecisionRecall,
}

/// The weights of the rows of a step, or of several.
#[derive(Clone, Copy, Default)]
pub struct Step {
    pub negatives: f64,
    pub positives: f64,
}

impl Step {
    fn plus(self, other: Self) -> Self {
        Self {
            negatives: self.negatives + other.negatives,
            positives: self.positives + other.positives,
        }
    }

    pub fn total(self) -> f64 {
        self.negatives + self.positives
    }

    pub fn precision(self) -> f64 {
        self.positives / self.total().max(f64::MIN_POSITIVE)
    }
}

impl Ranking {
    /// A row whose score is not a number ranks as badly as it can.
    pub fn new(is_positive: &[bool], scores: &[f64]) -> Self {
        let worst = [f64::INFINITY, f64::NEG_INFINITY];
        let scored = is_positive.iter().zip(scores).map(|(&is_positive, &score)| {
            (is_positive, if score.is_nan() { worst[usize::from(is_positive)] } else { score })
        });
        let of_positive = |(is_positive, score): (bool, f64)| is_positive.then_some(score);
        let mut cuts = Vec::from_iter(scored.clone().filter_map(of_positive));
        cuts.sort_unstable_by(|a, b| b.total_cmp(a));
        cuts.dedup();
        let place = |(is_positive, score): (bool, f64)| {
            let above = cuts.partition_point(|&cut| cut > score);
            let step = 2 * above + usize::from(cuts.get(above) == Some(&score));
            2 * step as u32 + u32::from(is_positive)
        };
        Self { places: scored.map(place).collect(), steps: 2 * cuts.len() + 1 }
    }

    /// Returns the ranking of these rows alone, which it numbers from zero.
    pub fn among(&self, rows: &[usize]) -> Self {
        let mut places = Vec::from_iter(rows.iter().map(|&row| self.places[row]));
        let mut has_positive = vec![false; self.steps];
        places.iter().for_each(|&place| has_positive[place as usize / 2] |= place % 2 == 1);
        // A step without a positive joins the gaps beside it.
        let mut cuts = 0;
        let renumber = |has_positive: bool| {
            cuts += u32::from(has_positive);
            2 * cuts - u32::from(has_positive)
        };
        let steps = Vec::from_iter(has_positive.into_iter().map(renumber));
        places.iter_mut().for_each(|place| *place = 2 * steps[*place as usize / 2] + *place % 2);
        Self { places, steps: 2 * cuts as usize + 1 }
    }

    pub fn row_count(&self) -> usize {
        self.places.len()
    }

    fn steps(&self, weights: &[f64]) -> Vec<Step> {
        let mut totals = vec![0.0; 2 * self.steps];
        for (&place, weight) in self.places.iter().zip(weights) {
            totals[place as usize] += weight;
        }
        totals.chunks(2).map(|pair| Step { negatives: pair[0], positives: pair[1] }).collect()
    }

    /// Returns the weight down to and with each step, so that the last is that of all rows.
    pub fn curve(&self, weights: &[f64]) -> Vec<Step> {
        running(&self.steps(weights))
    }

    /// Returns `None` without a positive, and for the ROC curve also without a negative.
    pub fn area(&self, area: Area, weights: &[f64]) -> Option<f64> {
        area.of(&self.steps(weights))
    }

    /// Returns for each row the share of the other side's rows that it is ranked wrongly against.
    /// The mean of these on either side is one less the area under the ROC curve.
    pub fn misrankings(&self, weights: &[f64]) -> Option<Vec<f64>> {
        let steps = self.steps(weights);
        Area::Roc.of(&steps)?;
        let placements = placements(&steps);
        let wrong = |&place: &u32| (1.0 - placements[place as usize]).clamp(0.0, 1.0);
        Some(self.places.iter().map(wrong).collect())
    }

    /// Adds the area to a sum over classes, with what its interval needs.
    pub fn expand(&self, area: Area, weights: &[f64], sum: &mut Expansion) -> Option<()> {
        let steps = self.steps(weights);
        let (value, curve) = (area.of(&steps)?, running(&steps));
        let all = curve[curve.len() - 1];
        let of_sides = [all.negatives.recip(), all.positives.recip()];
        let (merits, shares, stakes) = match area {
            Area::Roc => (placements(&steps), of_sides, of_sides),
            Area::PrecisionRecall => {
                let usual = self.usual_weights(weights, all);
                sum.bias += flattery(&steps, &curve, usual);
                // It rests on the positives and the few negatives among them, which may be heavier.
                let stake = of_sides[1] * (usual.negatives / usual.positives).max(1.0).sqrt();
                (precision_gains(&steps, &curve, value), [of_sides[1]; 2], [0.0, stake])
            }
        };
        for (row, (&place, weight)) in self.places.iter().zip(weights).enumerate() {
            let side = place as usize % 2;
            sum.derivatives[row] += (merits[place as usize] - value) * shares[side];
            sum.stakes[row][side] += weight * stakes[side];
        }
        sum.value += value;
        Some(())
    }

    /// Returns the weight of a usual row of each side, of which there is `all` in all.
    fn usual_weights(&self, weights: &[f64], all: Step) -> Step {
        let mut squares = [0.0; 2];
        for (&place, weight) in self.places.iter().zip(weights) {
            squares[place as usize % 2] += weight * weight;
        }
        Step {
            negatives: squares[0] / all.negatives.max(f64::MIN_POSITIVE),
            positives: squares[1] / all.positives,
        }
    }
}

/// Returns by about how much a small sample raises an average precision. Each positive counts in its
/// own precision, and heavy negatives are more often absent than not.
fn flattery(steps: &[Step], curve: &[Step], usual: Step) -> f64 {
    let of_step = |(step, above): (&Step, &Step)| {
        let precision = above.precision();
        let weight = usual.positives + precision * (usual.negatives - usual.positives).max(0.0);
        step.positives * (1.0 - precision) * weight / above.total().max(weight)
    };
    steps.iter().zip(curve).map(of_step).sum::<f64>() / curve[curve.len() - 1].positives
}

impl Area {
    fn of(self, steps: &[Step]) -> Option<f64> {
        let (mut above, mut area) = (Step::default(), 0.0);
        for &step in steps {
            area += match self {
                Self::Roc => step.negatives * (above.positives + step.positives / 2.0),
                Self::PrecisionRecall => step.positives * above.plus(step).precision(),
            };
            above = above.plus(step);
        }
        let whole = above.positives * if self == Self::Roc { above.negatives } else { 1.0 };
        (whole > 0.0).then(|| (area / whole).min(1.0))
    }
}

fn running(steps: &[Step]) -> Vec<Step> {
    let add = |sum: &mut Step, &step: &Step| {
        *sum = sum.plus(step);
        Some(*sum)
    };
    steps.iter().scan(Step::default(), add).collect()
}

/// Returns DeLong's placement values by place: the share of the other side that is ranked rightly.
fn placements(steps: &[Step]) -> Vec<f64> {
    let curve = running(steps);
    let all = curve[curve.len() - 1];
    let of_step = |(step, above): (&Step, &Step)| {
        [
            (above.positives - step.positives / 2.0) / all.positives,
            1.0 - (above.negatives - step.negatives / 2.0) / all.negatives,
        ]
    };
    steps.iter().zip(&curve).flat_map(of_step).collect()
}

/// Returns the like for an average precision of `value`. A row moves the precision of every positive
/// from its own step down.
fn precision_gains(steps: &[Step], curve: &[Step], value: f64) -> Vec<f64> {
    let (mut gains, mut fall, mut rise) = (vec![0.0; 2 * steps.len()], 0.0, 0.0);
    for (number, (step, above)) in steps.iter().zip(curve).enumerate().rev() {
        let share = step.positives / above.total().max(f64::MIN_POSITIVE);
        fall += share * above.precision();
        rise += share * (1.0 - above.precision());
        gains[2 * number] = value - fall;
        gains[2 * number + 1] = above.precision() + rise;
    }
    gains
}

fn ranking_of(scored: &[(f32, bool)]) -> Ranking {
    let split = |&(score, is_positive): &(f32, bool)| (is_positive, f64::from(score));
    let (is_positive, scores): (Vec<bool>, Vec<f64>) = scored.iter().map(split).unzip();
    Ranking::new(&is_positive, &scores)
}

/// Returns the average precision of rows of equal weight, or `None` without a positive.
pub fn average_precision(scored: &[(f32, bool)]) -> Option<f64> {
    ranking_of(scored).area(Area::PrecisionRecall, &vec![1.0; scored.len()])
}

/// Returns the area under the ROC curve of rows of equal weight, or `None` without both sides.
pub fn auc(scored: &[(f32, bool)]) -> Option<f64> {
    ranking_of(scored).area(Area::Roc, &vec![1.0; scored.len()])
}

/// The mean average precision of a random ranking, which exceeds the positive rate on small sets.
pub fn chance_average_precision(positives: usize, total: usize) -> f64 {
    let harmonic: f64 = (1..=total).map(|rank| 1.0 / rank as f64).sum();
    let share_of_rest = (positives as f64 - 1.0) / (total as f64 - 1.0).max(1.0);
    share_of_rest + (1.0 - share_of_rest) * harmonic / total as f64
}

#[cfg(test)]
mod tests {
    use super::*;

    const TIED: [(f32, bool); 6] =
        [(0.9, true), (0.7, false), (0.7, true), (0.4, false), (0.4, false), (0.1, true)];

    #[test]
    fn tied_scores_match_scikit_learn() {
        assert!((average_precision(&TIED).unwrap() - 13.0 / 18.0).abs() < 1e-12);
        assert!((auc(&TIED).unwrap() - 11.0 / 18.0).abs() < 1e-12);
        assert_eq!(average_precision(&[(0.5, false)]), None);
        assert_eq!(auc(&[(0.5, true)]), None);
    }

    #[test]
    fn derivatives_match_finite_differences() {
        let (ranking, weights) = (ranking_of(&TIED), [1.0, 2.0, 0.5, 1.0, 3.0, 1.5]);
        for area in [Area::Roc, Area::PrecisionRecall] {
            let mut expansion = Expansion::new(weights.len());
            ranking.expand(area, &weights, &mut expansion).unwrap();
            for row in 0..weights.len() {
                let mut moved = weights;
                moved[row] += 1e-7;
                let slope = (ranking.area(area, &moved).unwrap() - expansion.value) / 1e-7;
                assert!((slope - expansion.derivatives[row]).abs() < 1e-6);
            }
        }
    }

    #[test]
    fn a_row_without_a_score_ranks_as_badly_as_it_can() {
        let ranking = Ranking::new(&[true, true, false, false], &[0.9, f64::NAN, 0.1, f64::NAN]);
        assert_eq!(ranking.area(Area::Roc, &[1.0; 4]), Some(0.25));
        assert_eq!(ranking.among(&[0, 1, 2]).area(Area::Roc, &[1.0; 3]), Some(0.5));
    }

    #[test]
    fn chance_is_the_mean_over_every_ranking() {
        let rankings: Vec<u32> = (0..128u32).filter(|bits| bits.count_ones() == 2).collect();
        let score = |bits: &u32| {
            let scored: Vec<_> = (0..7).map(|i| (i as f32, bits >> i & 1 == 1)).collect();
            average_precision(&scored).unwrap()
        };
        let mean = rankings.iter().map(score).sum::<f64>() / rankings.len() as f64;
        assert!((chance_average_precision(2, 7) - mean).abs() < 1e-12);
    }
}
