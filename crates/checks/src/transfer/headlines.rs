//! The two figures that `compare` leads with. Its sample grows until they are settled.

use corpus::probes::ProbedCorpus;
use corpus::{AlphaBudget, Look, Need, SkipReason};
use stats::{Confidence, Estimate};

use super::{cross_dataset, name_that_dataset};
use crate::engine::{Runnable, Selection};

const WIDEST_INTERVAL: f64 = 0.15;

/// Measures a check's main effect, which takes half of the check's budget.
type Headline = fn(&ProbedCorpus, AlphaBudget) -> Option<Estimate>;

/// They count whichever checks are chosen, so that `--only` does not change the sample. Each comes
/// with how much it may grow with the sample: a probe learns a faint source only from many images.
const HEADLINES: [(&dyn Runnable<ProbedCorpus>, Headline, f64); 2] = [
    (&cross_dataset::CHECK, cross_dataset::headline, 1.0),
    (&name_that_dataset::CHECK, |corpus, _| name_that_dataset::headline(corpus), 2.0),
];

impl Selection<ProbedCorpus> {
    /// Returns the chosen features of the images that the headline figures are measured on.
    pub fn needs_of_headlines(corpus: &ProbedCorpus) -> Vec<Need> {
        let needs = HEADLINES.iter().filter_map(|(check, ..)| check.needs(corpus).ok()).flatten();
        needs
            .map(|need| Need { features: corpus.settings.features.parts.clone(), ..need })
            .collect()
    }

    /// Takes an early look, which is paid for from the false-alarm budget.
    pub fn are_headlines_settled(&self, corpus: &ProbedCorpus, confidence: Confidence) -> bool {
        HEADLINES.iter().all(|&(check, headline, growth)| {
            if let Err(reason) = check.needs(corpus) {
                return matches!(reason, SkipReason::Needs(_));
            }
            let thresholds = check.thresholds().expect("a headline is tested");
            let alpha = self.budget(thresholds, confidence).at(Look::Early);
            headline(corpus, alpha).is_some_and(|effect| {
                alpha.among(2).settles(effect, growth)
                    && effect.high - effect.low <= WIDEST_INTERVAL
            })
        })
    }
}

#[cfg(test)]
mod tests {
    use corpus::Mode;

    use super::*;
    use crate::transfer::testing::{datasets, separable};

    /// Two datasets of `size` images a class, which lie `apart` on an axis that no class depends on.
    fn is_settled(size: usize, apart: f32, is_learnable: bool) -> bool {
        let classes: &[_] = &[("cat", size), ("dog", size)];
        let corpus = datasets(&[classes; 2], |dataset, class| {
            vec![2.0 * f32::from(is_learnable) * separable(class), apart * dataset as f32]
        });
        let selection = Selection::new(Mode::Compare, &[], &[], false).unwrap();
        selection.are_headlines_settled(&corpus, Confidence::default())
    }

    #[test]
    fn the_sample_grows_while_a_figure_is_vague_or_short_of_a_finding() {
        assert!(is_settled(200, 3.0, true) && is_settled(200, 0.0, true));
        // The source is named in 60% of cases, which a larger sample would show to be above chance.
        assert!(!is_settled(200, 0.5, true));
        assert!(!is_settled(40, 3.0, true) && !is_settled(200, 3.0, false));
    }
}
