//! Decides what is a finding. Checks measure; only this corrects for their number.

use stats::{Confidence, Estimate, normal_quantile};

/// The chance that a run on unbiased data raises any statistical finding.
const FALSE_ALARM_BUDGET: f64 = 0.05;
/// An effect this large must be ruled out before a check may say that all is well.
const LARGEST_EFFECT_MISSED: f64 = 0.25;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Ruling {
    Found,
    Absent,
    Unclear,
}

/// Holds a share of the run's false-alarm budget.
#[derive(Clone, Copy)]
pub(crate) struct Judge {
    budget: f64,
    smallest_effect: f64,
    confidence: Confidence,
}

impl Judge {
    pub(crate) fn new(smallest_effect: f64, confidence: Confidence) -> Self {
        Self { budget: FALSE_ALARM_BUDGET, smallest_effect, confidence }
    }

    /// The judge for each of `tests` that share this budget (Bonferroni).
    pub(crate) fn among(self, tests: usize) -> Self {
        Self { budget: self.budget / tests.max(1) as f64, ..self }
    }

    /// Rules on an effect that is zero without bias and positive with it.
    pub(crate) fn rule(self, effect: Estimate) -> Ruling {
        let standard_error = (effect.value - effect.low) / self.confidence.z();
        let margin = -normal_quantile(self.budget) * standard_error;
        if effect.value >= self.smallest_effect && effect.value > margin {
            Ruling::Found
        } else if effect.high > LARGEST_EFFECT_MISSED {
            Ruling::Unclear
        } else {
            Ruling::Absent
        }
    }

    pub(crate) fn finds(self, effect: Estimate) -> bool {
        self.rule(effect) == Ruling::Found
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn effect(value: f64, standard_error: f64) -> Estimate {
        Estimate { value, low: value - 1.96 * standard_error, high: value + 1.96 * standard_error }
    }

    #[test]
    fn a_finding_is_both_significant_and_large_enough() {
        let judge = Judge::new(0.05, Confidence::default());
        assert_eq!(judge.rule(effect(0.10, 0.05)), Ruling::Found);
        assert_eq!(judge.among(10).rule(effect(0.10, 0.05)), Ruling::Absent);
        assert_eq!(judge.rule(effect(0.04, 0.001)), Ruling::Absent);
        assert_eq!(judge.rule(effect(0.10, 0.2)), Ruling::Unclear);
    }
}
