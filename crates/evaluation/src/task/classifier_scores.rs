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
