//! The protocols that checks are built from: probes that are trained and scored on a corpus.

mod attributes;
mod cross_validation;
mod detector;
mod domain_classifier;
mod draw;
mod marks;
mod negative_set;
mod out_of_fold;
mod properties;
mod ranking;
mod reduced;
mod scores;
mod transfer;

use std::borrow::Borrow;
use std::ops::Deref;
use std::sync::{Arc, OnceLock};

pub use attributes::{Categories, WEIGHT_COLUMNS, names_people};
pub use cross_validation::{FOLDS, in_first_folds, out_of_fold, probabilities};
pub use domain_classifier::{DomainClassifier, DomainPredictions};
pub use draw::{Draw, Mix, match_strata};
pub use marks::Mark;
pub use negative_set::{BootstrappedTest, Loss, NegativeSetTest};
pub use out_of_fold::OutOfFoldPredictions;
pub use properties::{APPEARANCE, Difference, PROPERTIES, Property, differences, properties};
pub use ranking::{ClusterBootstrap, Ranking};
pub use reduced::ReducedFeatures;
pub use scores::Scores;
pub use transfer::Transfer;

use crate::describing::Naming;
use crate::images::Corpus;
use crate::skip::SkipReason;

/// A corpus with the probes' results that several checks share, each computed by the first to ask.
pub struct ProbedCorpus {
    corpus: Corpus,
    /// What `--describe` found.
    pub naming: Option<Arc<Naming>>,
    transfer: OnceLock<Result<Vec<Vec<Scores>>, SkipReason>>,
    out_of_fold: OnceLock<out_of_fold::PredictedLabels>,
    reduced: [OnceLock<ReducedFeatures>; 2],
}

impl ProbedCorpus {
    pub fn new(corpus: Corpus) -> Self {
        Self {
            corpus,
            naming: None,
            transfer: OnceLock::new(),
            out_of_fold: OnceLock::new(),
            reduced: Default::default(),
        }
    }

    /// A change voids the results.
    pub fn corpus_mut(&mut self) -> &mut Corpus {
        (self.transfer, self.out_of_fold, self.reduced) = Default::default();
        &mut self.corpus
    }

    pub fn into_corpus(self) -> Corpus {
        self.corpus
    }
}

impl Deref for ProbedCorpus {
    type Target = Corpus;

    fn deref(&self) -> &Corpus {
        &self.corpus
    }
}

impl Borrow<Corpus> for ProbedCorpus {
    fn borrow(&self) -> &Corpus {
        self
    }
}
