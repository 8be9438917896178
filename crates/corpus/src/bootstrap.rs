//! The one bootstrap: a figure is computed again on clusters that are drawn with replacement.

use rayon::prelude::*;
use stats::Resampled;
use stats::survey::{Design, Redraw};

/// Returns what `figure` makes of each round that it can score, given the redrawn weights of each
/// design. Each round has a stream of its own, so the threads change nothing.
pub fn rounds<const N: usize, T: Send>(
    designs: [&Design; N],
    seed: u64,
    count: usize,
    figure: impl Fn([&[f64]; N]) -> Option<T> + Sync,
) -> Vec<T> {
    let redraws = designs.map(Redraw::of);
    let zeros = || designs.map(|design| vec![0.0; design.weights().len()]);
    let round = |weights: &mut [Vec<f64>; N], round: usize| {
        let mut random = learn::random(seed, &format!("round {round}"));
        for (redraw, weights) in redraws.iter().zip(&mut *weights) {
            redraw.fill(weights, &mut random);
        }
        figure(weights.each_ref().map(Vec::as_slice))
    };
    (0..count).into_par_iter().map_init(zeros, round).flatten_iter().collect()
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
    let rounds = rounds([design], seed, count, |[weights]| Some(figures(weights)));
    let spread = |(figure, value): (usize, Option<f64>)| {
        Some(Resampled::new(value?, rounds.iter().filter_map(|round| round[figure]), clusters))
    };
    values.into_iter().enumerate().map(spread).collect()
}
