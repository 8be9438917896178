//! Will a model that learns from one dataset work on another?

pub(crate) mod collect;
pub(crate) mod cross_dataset;
pub(crate) mod dataset_value;
mod headlines;
pub(crate) mod label_agreement;
pub(crate) mod leave_one_out;
pub(crate) mod name_that_dataset;
pub(crate) mod negative_set;
pub(crate) mod shift;
#[cfg(test)]
mod testing;

use corpus::images::tally;
use corpus::{Corpus, Need, Pool};
use stats::Estimate;

/// An AUC, or an accuracy between two equally large sides, at chance.
const EVEN_CHANCE: f64 = 0.5;

/// The chosen features of the shared classes and of all others.
fn labelled_images(corpus: &Corpus) -> Vec<Need> {
    let need = |pool| Need { pool, features: corpus.settings.features.parts.clone() };
    vec![need(Pool::Task), need(Pool::Others)]
}

/// Returns the least size that the intervals of all these effects rule out, if there are any. It is
/// a hundredth or more, since an interval at the end of its scale is too narrow.
fn upper_limit(effects: impl IntoIterator<Item = Estimate>) -> Option<f64> {
    effects.into_iter().map(|effect| effect.high.max(0.01)).reduce(f64::max)
}

fn unordered_pairs(count: usize) -> impl Iterator<Item = [usize; 2]> {
    (0..count).flat_map(move |a| (a + 1..count).map(move |b| [a, b]))
}

/// Returns the commonest value, and of equally common ones the largest.
fn most_common(values: impl Iterator<Item = usize>) -> Option<usize> {
    tally(values).into_iter().max_by_key(|&(_, count)| count).map(|(value, _)| value)
}
