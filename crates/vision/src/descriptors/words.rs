//! A bag of HOG words.
//!
//! The vocabulary is learnt by k-means from generated "dead leaves" images, whose edges resemble
//! those of photos. It therefore never sees a test image, and each image's bag can be cached.

use std::sync::LazyLock;

use multiversion::multiversion;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::hog::{BLOCK, Hog};
use crate::Plane;
use crate::picture::SMALL_SIDE;

const WORDS: usize = 128;
const CELL: usize = 4;

static VOCABULARY: LazyLock<Vocabulary> = LazyLock::new(Vocabulary::learn);

/// Stored by dimension, so that one vector instruction serves many words.
struct Vocabulary {
    dimensions: [[f32; WORDS]; BLOCK],
    half_norms: [f32; WORDS],
}

pub(super) fn bag_of_words(grey: &Plane) -> Vec<f32> {
    let mut counts = [0; WORDS];
    Hog::new(grey, CELL).blocks.iter().for_each(|block| counts[nearest(&VOCABULARY, block)] += 1);
    super::root_shares(&counts)
}

impl Vocabulary {
    fn new(words: &[[f32; BLOCK]]) -> Self {
        Self {
            dimensions: std::array::from_fn(|d| std::array::from_fn(|word| words[word][d])),
            half_norms: std::array::from_fn(|w| words[w].iter().map(|v| v * v).sum::<f32>() / 2.0),
        }
    }

    fn learn() -> Self {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(0);
        let blocks: Vec<_> =
            (0..24).flat_map(|_| Hog::new(&dead_leaves(&mut random), CELL).blocks).collect();
        let mut words: Vec<_> =
            blocks.iter().step_by(blocks.len() / WORDS).take(WORDS).copied().collect();
        for _ in 0..8 {
            let (vocabulary, mut counts) = (Self::new(&words), [0.0; WORDS]);
            for block in &blocks {
                let word = nearest(&vocabulary, block);
                counts[word] += 1.0;
                for (mean, value) in words[word].iter_mut().zip(block) {
                    *mean += (value - *mean) / counts[word];
                }
            }
        }
        Self::new(&words)
    }
}

#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
fn nearest(vocabulary: &Vocabulary, block: &[f32; BLOCK]) -> usize {
    let mut distances = vocabulary.half_norms;
    for (value, dimension) in block.iter().zip(&vocabulary.dimensions) {
        for word in 0..WORDS {
            distances[word] -= value * dimension[word];
        }
    }
    // Positive floats order as their bits do, and a minimum of integers vectorises.
    let mut best = u32::MAX;
    for (word, distance) in distances.iter().enumerate() {
        best = best.min((distance + 1.0).to_bits() & !(WORDS as u32 - 1) | word as u32);
    }
    best as usize % WORDS
}

/// Overlapping discs and rectangles of random size and shade.
fn dead_leaves(random: &mut Xoshiro256PlusPlus) -> Plane {
    let mut values = vec![0.5; SMALL_SIDE * SMALL_SIDE];
    for leaf in 0..40 {
        let [x, y, size, shade]: [f32; 4] = std::array::from_fn(|_| random.random());
        let (side, radius) = (SMALL_SIDE as f32, 2.0 / (0.07 + size * size));
        for (i, value) in values.iter_mut().enumerate() {
            let (dx, dy) = ((i % SMALL_SIDE) as f32 - x * side, (i / SMALL_SIDE) as f32 - y * side);
            let reach =
                if leaf % 3 == 0 { dx.abs().max(dy.abs()) } else { (dx * dx + dy * dy).sqrt() };
            if reach < radius {
                *value = shade;
            }
        }
    }
    Plane::new(SMALL_SIDE, values).blurred(0.7)
}
