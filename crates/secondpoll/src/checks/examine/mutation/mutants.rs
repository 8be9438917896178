//! Copies of the model with one layer damaged, after DeepMutation (Ma and others, 2018).

use learn::Random;
use model::{Inner, Layer};
use rand::RngExt;
use rand::seq::index::sample;
use rand_distr::StandardNormal;

use crate::error::Result;
use crate::exam::{Case, Exam};

pub(super) const KINDS: [&str; 3] =
    ["noise on the weights", "neurons silenced", "neurons inverted"];
/// The noise beside the weights' own spread, and the shares of the neurons that are hit.
const STRENGTHS: [f32; 3] = [0.2, 0.05, 0.02];
const PASSES_A_MUTANT: usize = 40;
const MOST_MUTANTS: usize = 90;

pub(super) struct Mutant {
    pub(super) kind: usize,
    pub(super) is_caught: bool,
}

fn mutate(layer: &Layer, kind: usize, random: &mut Random) -> Vec<f32> {
    if kind == 0 {
        let spread = (layer.weights.iter().map(|own| own * own).sum::<f32>()
            / layer.weights.len() as f32)
            .sqrt();
        return layer
            .weights
            .iter()
            .map(|own| own + STRENGTHS[0] * spread * random.sample::<f32, _>(StandardNormal))
            .collect();
    }
    let mut factors = vec![1.0; layer.neurons()];
    for neuron in
        sample(random, factors.len(), (STRENGTHS[kind] * factors.len() as f32).ceil() as usize)
    {
        factors[neuron] = if kind == 1 { 0.0 } else { -1.0 };
    }
    layer
        .weights
        .iter()
        .enumerate()
        .map(|(place, own)| own * factors[layer.neuron_of(place)])
        .collect()
}

/// Each mutant meets the least sure right answers, until one turns wrong. Also says how many there were.
pub(super) fn hunt(exam: &Exam, inner: &Inner) -> Result<(Vec<Mutant>, usize)> {
    let count = (exam.budget / PASSES_A_MUTANT).clamp(3 * KINDS.len(), MOST_MUTANTS);
    let mut cases: Vec<&Case> = exam.hits().collect();
    cases.sort_by(|a, b| exam.margin(a, &a.logits).total_cmp(&exam.margin(b, &b.logits)));
    cases.truncate(exam.budget / count);
    let pictures =
        exam.each("Reading images", &cases, |_, canvas| Ok(canvas.to_picture().pixels().clone()))?;
    let mutant = |&number: &usize| {
        let (kind, random) =
            (number % KINDS.len(), &mut exam.study.random(&format!("mutant {number}")));
        let layer = random.random_range(0..inner.layers.len());
        let weights = mutate(&inner.layers[layer], kind, random);
        for (case, pixels) in cases.iter().zip(&pictures) {
            if !exam.is_hit(case, &inner.mutated(&vision::Canvas::from(pixels), layer, &weights)?) {
                return Ok(Mutant { kind, is_caught: true });
            }
        }
        Ok(Mutant { kind, is_caught: false })
    };
    Ok((
        crate::workers::in_turns("Hunting mutants", &(0..count).collect::<Vec<_>>(), mutant)?,
        cases.len(),
    ))
}
