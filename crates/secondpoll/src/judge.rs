//! Decides what is a finding. Checks measure; only this corrects for their number.

use stats::{Confidence, Estimate, normal_quantile};

/// The chance that a run on unbiased data raises any statistical finding.
const FALSE_ALARM_BUDGET: f64 = 0.05;

/// The sizes of effect that matter to a check.
#[derive(Clone, Copy)]
pub(crate) struct Sensitivity {
    /// The least that is worth a finding.
    pub(crate) smallest: f64,
    /// What must be ruled out before the check may say that all is well.
    pub(crate) largest_missed: f64,
}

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
    sensitivity: Sensitivity,
    confidence: Confidence,
}

impl Judge {
    pub(crate) fn new(sensitivity: Sensitivity, confidence: Confidence) -> Self {
        Self { budget: FALSE_ALARM_BUDGET, sensitivity, confidence }
    }

    /// The judge for each of `tests` that share this budget (Bonferroni).
    pub(crate) fn among(self, tests: usize) -> Self {
        Self { budget: self.budget / tests.max(1) as f64, ..self }
    }

    /// Rules on an effect that is zero without bias and positive with it.
    pub(crate) fn rule(self, effect: Estimate) -> Ruling {
        let standard_error = (effect.value - effect.low) / self.confidence.z();
        let margin = -normal_quantile(self.budget) * standard_error;
        let Sensitivity { smallest, largest_missed } = self.sensitivity;
        // An interval that excludes zero may fall short of a finding, but it is no all-clear.
        let suggestive = effect.value >= smallest && effect.low > 0.0;
        if effect.value >= smallest && effect.value > margin {
            Ruling::Found
        } else if suggestive || effect.high - effect.value.min(0.0) > largest_missed {
            Ruling::Unclear
        } else {
            Ruling::Absent
        }
    }

    /// The tail to leave beyond a bound that is itself the test.
    pub(crate) fn budget(self) -> f64 {
        self.budget
    }

    /// For a test with an exact p-value, whose effect the check has found large enough.
    pub(crate) fn rejects(self, p_value: f64) -> bool {
        p_value <= self.budget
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
        let judge =
            Judge::new(Sensitivity { smallest: 0.05, largest_missed: 0.25 }, Confidence::default());
        assert_eq!(judge.rule(effect(0.10, 0.05)), Ruling::Found);
        assert_eq!(judge.among(10).rule(effect(0.10, 0.05)), Ruling::Unclear);
        assert_eq!(judge.rule(effect(0.04, 0.001)), Ruling::Absent);
        assert_eq!(judge.rule(effect(0.10, 0.2)), Ruling::Unclear);
    }
}
