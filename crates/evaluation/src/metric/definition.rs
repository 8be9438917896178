//! What a metric declares about itself, whatever it is computed from.

use stats::Estimate;
use words::{figure, rate, rate_interval};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Definition {
    /// Its name in reports and in `--require`, such as `map`.
    pub key: &'static str,
    /// Its name in a sentence, such as "mAP".
    pub name: &'static str,
    pub direction: Direction,
    /// Its least and its largest value, which may be infinite.
    pub range: [f64; 2],
    /// Whether it is written in percent.
    pub is_rate: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Direction {
    LowerIsBetter,
    HigherIsBetter,
    /// A requirement may limit such a metric on either side.
    NearZeroIsBetter,
}

impl Definition {
    pub const fn rate(key: &'static str, name: &'static str, direction: Direction) -> Self {
        Self { key, name, direction, range: [0.0, 1.0], is_rate: true }
    }

    /// Turns a score into its distance from the best one, and such a distance back into the score.
    pub fn oriented(self, value: f64) -> f64 {
        match self.direction {
            Direction::LowerIsBetter | Direction::NearZeroIsBetter => value,
            Direction::HigherIsBetter if self.range[1].is_finite() => self.range[1] - value,
            Direction::HigherIsBetter => -value,
        }
    }

    /// Returns 1 where a higher score is worse, and -1 where it is better.
    pub fn sign(self) -> f64 {
        self.oriented(1.0) - self.oriented(0.0)
    }

    pub fn is_bounded(self) -> bool {
        self.range.iter().all(|end| end.is_finite())
    }

    pub fn spell(self, value: f64) -> String {
        if self.is_rate { rate(value) } else { figure(value) }
    }

    /// "3.4 to 4.6"
    pub fn spell_interval(self, estimate: Estimate) -> String {
        match self.is_rate {
            true => rate_interval(estimate),
            false => format!("{} to {}", figure(estimate.low), figure(estimate.high)),
        }
    }

    /// "4.0% (3.4 to 4.6)"
    pub fn in_words(self, estimate: Estimate) -> String {
        format!("{} ({})", self.spell(estimate.value), self.spell_interval(estimate))
    }

    /// Spells a difference of two scores: "2.4 points (0.3 to 4.9)".
    pub fn gap_in_words(self, gap: Estimate) -> String {
        if self.is_rate { words::gap(gap) } else { self.in_words(gap) }
    }
}
