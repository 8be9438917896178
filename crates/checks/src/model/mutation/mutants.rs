//! Copies of the model with one layer damaged, after DeepMutation (Ma and others, 2018).

use corpus::Result;
use evaluation::ModelUnderTest;
use evaluation::inference::Case;
use learn::Random;
use model::{Inner, Layer};
use rand::RngExt;
use rand::seq::index::sample;
use rand_distr::StandardNormal;
use vision::Canvas;

/// The noise's standard deviation, over the root mean square of the weights.
const NOISE: f32 = 0.2;
/// These shares of a layer's neurons are damaged.
const SILENCED: f32 = 0.05;
const INVERTED: f32 = 0.02;
/// What a mutant is charged against the budget.
const PASSES_A_MUTANT: usize = 40;
/// There are three mutants of each kind, however small the budget.
const FEWEST_MUTANTS: usize = 3 * FAULTS.len();
/// Beyond these, a larger budget gives each mutant more images.
const MOST_MUTANTS: usize = 90;

/// A way to damage a layer.
pub(super) struct Fault {
    pub(super) name: &'static str,
    damage: fn(&Layer, &mut Random) -> Vec<f32>,
}

pub(super) const FAULTS: [Fault; 3] = [
    Fault { name: "noise on the weights", damage: with_noise },
    Fault {
        name: "neurons silenced",
        damage: |layer, random| scaled(layer, SILENCED, 0.0, random),
    },
    Fault {
        name: "neurons inverted",
        damage: |layer, random| scaled(layer, INVERTED, -1.0, random),
    },
];

pub(super) struct Mutant {
    pub(super) kind: &'static str,
    pub(super) is_killed: bool,
}

#[derive(Default)]
pub(super) struct MutationTest {
    pub(super) mutants: Vec<Mutant>,
    /// How many images each could be run on.
    pub(super) images: usize,
}

fn with_noise(Layer { weights, .. }: &Layer, random: &mut Random) -> Vec<f32> {
    let spread =
        (weights.iter().map(|weight| weight * weight).sum::<f32>() / weights.len() as f32).sqrt();
    let noisy = |weight: &f32| weight + NOISE * spread * random.sample::<f32, _>(StandardNormal);
    weights.iter().map(noisy).collect()
}

/// Returns the layer's weights, with those of a `share` of its neurons scaled by the `factor`.
fn scaled(layer: &Layer, share: f32, factor: f32, random: &mut Random) -> Vec<f32> {
    let mut factors = vec![1.0; layer.neurons()];
    for neuron in sample(random, factors.len(), (share * factors.len() as f32).ceil() as usize) {
        factors[neuron] = factor;
    }
    let weight = |(place, weight): (usize, &f32)| weight * factors[layer.neuron_of(place)];
    layer.weights.iter().enumerate().map(weight).collect()
}

/// Runs each mutant on the correctly classified images with the lowest margins, until it errs.
pub(super) fn test(under_test: &ModelUnderTest, inner: &Inner) -> Result<MutationTest> {
    let count = (under_test.inner_budget / PASSES_A_MUTANT).clamp(FEWEST_MUTANTS, MOST_MUTANTS);
    let mut cases: Vec<&Case> = under_test.hits().collect();
    cases.sort_by(|a, b| {
        under_test.margin(a, &a.logits).total_cmp(&under_test.margin(b, &b.logits))
    });
    cases.truncate(under_test.inner_budget / count);
    let pictures = under_test
        .each("Reading images", &cases, |_, canvas| Ok(canvas.to_picture().pixels().clone()))?;
    let mutant = |&number: &usize| {
        let Fault { name: kind, damage } = FAULTS[number % FAULTS.len()];
        let random = &mut under_test.corpus.random(&format!("mutant {number}"));
        let layer = random.random_range(0..inner.layers.len());
        let weights = damage(&inner.layers[layer], random);
        for (case, pixels) in cases.iter().zip(&pictures) {
            let logits = inner.mutated(&Canvas::from(pixels), layer, &weights)?;
            if !(logits.iter().all(|logit| logit.is_finite()) && under_test.is_hit(case, &logits)) {
                return Ok(Mutant { kind, is_killed: true });
            }
        }
        Ok(Mutant { kind, is_killed: false })
    };
    let numbers: Vec<usize> = (0..count).collect();
    let mutants = under_test.map("Hunting mutants", &numbers, mutant)?;
    Ok(MutationTest { mutants, images: cases.len() })
}
