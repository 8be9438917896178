//! The metrics that a report gives under `metrics`, for the whole test set or for any part of it.

use std::collections::BTreeMap;

use rayon::prelude::*;
use stats::Estimate;

use crate::input::Evaluation;
use crate::metric::{Metric, Scorer};
use crate::registry::{Cost, RECIPES, Recipe};
use crate::task::Query;

/// Estimates by the keys of their metrics.
pub type Estimates = BTreeMap<&'static str, Estimate>;

/// Metrics with their recipes, in the registry's order.
pub struct Listing(pub Vec<(Recipe, Box<dyn Metric>)>);

impl Evaluation {
    /// Returns the usual metrics of a class or of all that cost at most so much, and the required
    /// ones. It leaves out those that are `known` already.
    pub fn listing(&self, class: Option<usize>, most: Cost, known: &[&str]) -> Listing {
        let is_wanted = |recipe: &&Recipe| {
            let mut required = self.claim.requirements.iter();
            let is_required =
                required.any(|wanted| wanted.recipe.key() == recipe.key() && wanted.class == class);
            (is_required || recipe.cost <= most && (recipe.is_listed)(&*self.task, class))
                && !known.contains(&recipe.key())
        };
        let build = |recipe: &Recipe| {
            Some((*recipe, recipe.build(&*self.task, Query { class, ..Query::default() })?))
        };
        Listing(RECIPES.par_iter().filter(is_wanted).filter_map(build).collect())
    }
}

impl Listing {
    /// Leaves out the metrics for which these rows have nothing to score.
    pub fn estimates(&self, scorer: Scorer, rows: &[usize]) -> Estimates {
        let estimate = |(recipe, metric): &(Recipe, Box<dyn Metric>)| {
            Some((recipe.key(), scorer.interval(&**metric, rows)?))
        };
        self.0.par_iter().filter_map(estimate).collect()
    }
}
