//! Divides space into cells, each around a centre that k-means finds in a sample of the points.

use multiversion::multiversion;
use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64;

use super::block::{Block, LANES};

const LARGEST_SAMPLE: usize = 1 << 16;
/// The centres are fitted to this many points for each, in this many rounds.
const SAMPLED_PER_CELL: usize = 16;
const ROUNDS: usize = 3;

/// The distinct points with the lowest hashes.
///
/// It does not depend on the points' order, and a sample of samples is the sample of all their points.
pub struct Sample<const N: usize>(Vec<[i8; N]>);

fn hash<const N: usize>(point: &[i8; N]) -> u64 {
    xxh3_64(&point.map(i8::cast_unsigned))
}

impl<const N: usize> Sample<N> {
    pub fn of<'a>(points: impl Iterator<Item = &'a [i8; N]>) -> Self {
        let mut hashed = Vec::from_iter(points.map(|point| (hash(point), point)));
        hashed.par_sort_unstable();
        hashed.dedup();
        Self(hashed.into_iter().take(LARGEST_SAMPLE).map(|(_, point)| *point).collect())
    }

    pub fn points(&self) -> &[[i8; N]] {
        &self.0
    }

    /// Returns the number of distinct points that it was drawn from. Beyond its own size, that is
    /// estimated from the share of all hashes that it spans.
    pub(super) fn population(&self) -> usize {
        self.0.get(LARGEST_SAMPLE - 1).map_or(self.0.len(), |last| {
            (((LARGEST_SAMPLE as u128) << 64) / u128::from(hash(last))) as usize
        })
    }
}

pub struct Cells<const N: usize> {
    centres: Vec<[i8; N]>,
    blocks: Vec<Block<N>>,
    /// Less half of each centre's squared length, the largest dot product is the least distance.
    biases: Vec<[i16; LANES]>,
}

impl<const N: usize> Cells<N> {
    /// There must be at least one centre, and none may be much longer than 127.
    pub fn new(centres: Vec<[i8; N]>) -> Self {
        let mut biases = vec![[i16::MIN; LANES]; centres.len().div_ceil(LANES)];
        for (bias, centre) in biases.as_flattened_mut().iter_mut().zip(&centres) {
            *bias = -(centre.iter().map(|&value| i32::from(value).pow(2)).sum::<i32>() / 2) as i16;
        }
        Self { blocks: Block::all(centres.iter()), biases, centres }
    }

    pub(super) fn fit(sample: &Sample<N>, count: usize) -> Self {
        let points = &sample.0[..sample.0.len().min(SAMPLED_PER_CELL * count)];
        let mut cells = Self::new((0..count).map(|i| *points.get(i).unwrap_or(&[0; N])).collect());
        for _ in 0..ROUNDS {
            let mut sums = vec![[0; N]; count];
            for (cell, members) in sums.iter_mut().zip(cells.deal(points, |point| (point, 1))) {
                for member in members {
                    *cell = std::array::from_fn(|i| cell[i] + i64::from(member[i]));
                }
            }
            let moved = sums.iter().zip(cells.centres).map(|(sum, old)| scaled(sum).unwrap_or(old));
            cells = Self::new(moved.collect());
        }
        cells
    }

    pub fn centres(&self) -> &[[i8; N]] {
        &self.centres
    }

    /// Lists the items of each cell in their order. `place` gives an item's point, and the number of
    /// nearest cells that it goes to.
    pub(super) fn deal<'a, T>(
        &self,
        items: impl IntoIterator<Item = &'a T>,
        place: impl Fn(&T) -> (&[i8; N], usize),
    ) -> Vec<Vec<&'a T>> {
        let (mut dealt, mut scores) = (vec![Vec::new(); self.centres.len()], self.biases.clone());
        for item in items {
            let (point, count) = place(item);
            score(self, point, &mut scores);
            for _ in 0..count.min(dealt.len()) {
                dealt[take_highest(scores.as_flattened_mut())].push(item);
            }
        }
        dealt
    }
}

/// Returns the vector at a length of 127, unless it is zero.
fn scaled<const N: usize>(sum: &[i64; N]) -> Option<[i8; N]> {
    let length = (sum.iter().map(|value| value * value).sum::<i64>() as f64).sqrt();
    (length > 0.0).then(|| sum.map(|value| (127.0 * value as f64 / length).round() as i8))
}

#[multiversion(targets("x86_64+avx512bw", "x86_64+avx2"))]
fn score<const N: usize>(cells: &Cells<N>, point: &[i8; N], scores: &mut [[i16; LANES]]) {
    for ((scores, block), &biases) in scores.iter_mut().zip(&cells.blocks).zip(&cells.biases) {
        *scores = block.dots(point, biases);
    }
}

/// Returns the place of the highest score, the last among equals, and strikes it out.
#[multiversion(targets("x86_64+avx512bw", "x86_64+avx2"))]
fn take_highest(scores: &mut [i16]) -> usize {
    let mut highest = i32::MIN;
    for (place, &score) in scores.iter().enumerate() {
        highest = highest.max(i32::from(score) << 16 | place as i32);
    }
    let place = usize::from(highest as u16);
    scores[place] = i16::MIN;
    place
}
