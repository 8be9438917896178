//! Decides what is a finding. Checks measure; only this corrects for their number.

use stats::{Confidence, Estimate, normal_quantile};

/// The chance that a run on unbiased data raises any statistical finding.
const FALSE_ALARM_BUDGET: f64 = 0.05;
/// Each early look takes this share of the budget. It is small, so that the last look keeps its power.
const EARLY_SHARE: f64 = 0.02;

/// The sizes of effect that matter to a check.
#[derive(Clone, Copy)]
pub struct EffectThresholds {
    /// The least that is worth a finding.
    pub smallest: f64,
    /// What must be ruled out before the check may say that all is well.
    pub largest_missed: f64,
}

impl EffectThresholds {
    /// Any significant effect is a finding, and none needs ruling out.
    pub const NONE: Self = Self { smallest: 0.0, largest_missed: 1.0 };
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Decision {
    Found,
    Absent,
    Unclear,
}

/// One of the looks at a growing sample.
#[derive(Clone, Copy)]
pub enum Look {
    Early,
    Last { earlier: usize },
}

/// Holds a share of the run's false-alarm budget.
#[derive(Clone, Copy)]
pub struct AlphaBudget {
    budget: f64,
    thresholds: EffectThresholds,
    confidence: Confidence,
}

impl AlphaBudget {
    pub fn new(thresholds: EffectThresholds, confidence: Confidence) -> Self {
        Self { budget: FALSE_ALARM_BUDGET, thresholds, confidence }
    }

    /// The share of each of `tests` that share this budget (Bonferroni).
    pub fn among(self, tests: usize) -> Self {
        Self { budget: self.budget / tests.max(1) as f64, ..self }
    }

    /// The share of one look.
    pub fn at(self, look: Look) -> Self {
        let share = match look {
            Look::Early => EARLY_SHARE,
            Look::Last { earlier } => 1.0 - EARLY_SHARE * earlier as f64,
        };
        Self { budget: self.budget * share, ..self }
    }

    /// Rules on an effect that is zero without bias and positive with it.
    pub fn decide(self, effect: Estimate) -> Decision {
        let standard_error = (effect.value - effect.low) / self.confidence.z();
        let margin = -normal_quantile(self.budget) * standard_error;
        let EffectThresholds { smallest, largest_missed } = self.thresholds;
        // An interval that excludes zero may fall short of a finding, but it is no all-clear.
        let suggestive = effect.value >= smallest && effect.low > 0.0;
        if effect.value >= smallest && effect.value > margin {
            Decision::Found
        } else if suggestive || effect.high - effect.value.min(0.0) > largest_missed {
            Decision::Unclear
        } else {
            Decision::Absent
        }
    }

    /// The tail to leave beyond a bound that is itself the test.
    pub fn budget(self) -> f64 {
        self.budget
    }

    /// For a test with an exact p-value, whose effect the check has found large enough.
    pub fn rejects(self, p_value: f64) -> bool {
        p_value <= self.budget
    }

    pub fn finds(self, effect: Estimate) -> bool {
        self.decide(effect) == Decision::Found
    }

    /// Whether more images are unlikely to change the ruling: the effect is a finding, or it would be
    /// too small for one even after this much `growth`.
    pub fn settles(self, effect: Estimate, growth: f64) -> bool {
        match self.decide(effect) {
            Decision::Found => true,
            Decision::Absent => growth * effect.value < self.thresholds.smallest,
            Decision::Unclear => false,
        }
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
        let alpha = AlphaBudget::new(
            EffectThresholds { smallest: 0.05, largest_missed: 0.25 },
            Confidence::default(),
        );
        assert_eq!(alpha.decide(effect(0.10, 0.05)), Decision::Found);
        assert_eq!(alpha.among(10).decide(effect(0.10, 0.05)), Decision::Unclear);
        assert_eq!(alpha.decide(effect(0.04, 0.001)), Decision::Absent);
        assert_eq!(alpha.decide(effect(0.10, 0.2)), Decision::Unclear);
    }

    #[test]
    fn an_effect_that_could_become_a_finding_is_not_settled() {
        let thresholds = EffectThresholds { smallest: 0.05, largest_missed: 0.25 };
        let alpha = AlphaBudget::new(thresholds, Confidence::default());
        let (early, last) = (alpha.at(Look::Early), alpha.at(Look::Last { earlier: 2 }));
        assert!(early.settles(effect(0.30, 0.03), 1.0) && early.settles(effect(0.04, 0.03), 1.0));
        assert!(!early.settles(effect(0.07, 0.03), 1.0) && last.finds(effect(0.07, 0.03)));
        assert!(!early.settles(effect(0.04, 0.03), 2.0) && !early.settles(effect(0.01, 0.2), 1.0));
        assert!((2.0 * early.budget() + last.budget() - 0.05).abs() < 1e-12);
    }
}
