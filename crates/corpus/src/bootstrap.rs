//! The one bootstrap: a figure is computed again on clusters that are drawn with replacement.

use rayon::prelude::*;
use stats::Resampled;
use stats::survey::Design;

/// Returns what `figure` makes of each round that it can score, given the redrawn weights of each
/// design. Each round has a stream of its own, so the threads change nothing.
pub fn rounds<const N: usize, T: Send>(
    designs: [&Design; N],
    seed: u64,
    count: usize,
    figure: impl Fn([Vec<f64>; N]) -> Option<T> + Sync,
) -> Vec<T> {
    let round = |round: usize| {
        let mut random = learn::random(seed, &format!("round {round}"));
        figure(designs.map(|design| {
            let draws = design.resampled(&mut random).into_iter().zip(design.weights());
            draws.map(|(draws, weight)| draws * weight).collect()
        }))
    };
    (0..count).into_par_iter().filter_map(round).collect()
}

/// Returns each of some `figures` with its spread. One may be absent from a round, as a rare class's
/// is. Only so many `clusters` have anything to score.
pub fn spreads(
    design: &Design,
    seed: u64,
    count: usize,
    clusters: usize,
    figures: impl Fn(&[f64]) -> Vec<Option<f64>> + Sync,
) -> Vec<Option<Resampled>> {
    let values = figures(design.weights());
    let count = if values.iter().any(Option::is_some) { count } else { 0 };
    let rounds = rounds([design], seed, count, |[weights]| Some(figures(&weights)));
    let spread = |(figure, value): (usize, Option<f64>)| {
        Some(Resampled::new(value?, rounds.iter().filter_map(|round| round[figure]), clusters))
    };
    values.into_iter().enumerate().map(spread).collect()
}
