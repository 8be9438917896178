//! The slices to try: the ends of each plain property, clumps of like images, and what errors share.

use std::collections::BTreeMap;

use learn::{Probe, k_means, reduce};

use crate::experiments::PROPERTIES;
use crate::study::{ImageId, Study};
use crate::trial::Trial;

const END_SHARES: [f64; 2] = [0.1, 0.25];
const DIMENSIONS: usize = 32;
const CLUMPS: [usize; 3] = [4, 10, 24];
const SMALLEST_CLUMP: usize = 20;

pub(super) struct Slice {
    pub(super) id: String,
    pub(super) name: String,
    /// For each image of the sample.
    pub(super) has: Vec<bool>,
}

impl Slice {
    /// The share of the smaller of the two that lies in both.
    pub(super) fn share_within(&self, other: &Self) -> f64 {
        let size = |slice: &Self| slice.has.iter().filter(|&&has| has).count();
        let both = self.has.iter().zip(&other.has).filter(|(a, b)| **a && **b).count();
        both as f64 / size(self).min(size(other)).max(1) as f64
    }
}

/// Which values lie in the top `share`, and the least of them. Ties stay together.
fn top(values: &[f64], share: f64) -> (Vec<bool>, f64) {
    let mut sorted: Vec<f64> = values.iter().copied().filter(|value| !value.is_nan()).collect();
    sorted.sort_by(|a, b| b.total_cmp(a));
    let cut = sorted.get((share * sorted.len() as f64) as usize).copied().unwrap_or(f64::MAX);
    let least = sorted.into_iter().take_while(|&value| value > cut).last().unwrap_or(f64::INFINITY);
    (values.iter().map(|&value| value >= least).collect(), least)
}

/// Only the outcomes of half 0 are looked at.
pub(super) fn all(
    trial: &Trial,
    study: &Study,
    images: &[ImageId],
    halves: &[usize],
) -> Vec<Slice> {
    let mut slices = Vec::new();
    for (property, (side, sign)) in
        PROPERTIES.iter().flat_map(|own| [(0, -1.0), (1, 1.0)].map(|side| (own, side)))
    {
        let values: Vec<f64> = images
            .iter()
            .map(|&image| property.of(study, image).map_or(f64::NAN, |own| sign * own))
            .collect();
        for (has, least) in
            END_SHARES.map(|share| top(&values, share)).into_iter().filter(|end| end.1.is_finite())
        {
            let (phrase, limit) = (property.phrases[side], (property.show)(sign * least));
            let name = format!("{phrase} ({} {} {limit})", property.name, ["up to", "from"][side]);
            slices.push(Slice { id: phrase.replace(' ', "-"), name, has });
        }
    }
    let (points, _) =
        reduce(study.features.matrix(&study.settings.features.parts, images), DIMENSIONS);
    for clumps in CLUMPS.into_iter().filter(|clumps| clumps * SMALLEST_CLUMP <= images.len()) {
        for (centre, has) in k_means(&points, clumps, &mut study.random("clumps")) {
            let name = format!(
                "images like {}{}",
                study.path(images[centre]),
                mostly(trial, images, &has)
            );
            slices.push(Slice {
                id: format!(
                    "look-alikes{}",
                    mostly(trial, images, &has).replace([' ', '(', ')'], "-").trim_end_matches('-')
                ),
                name,
                has,
            });
        }
    }
    let searched: Vec<usize> = (0..images.len()).filter(|&image| halves[image] == 0).collect();
    let outcome = |&image: &usize| trial.answers.outcomes[images[image]];
    let mean = searched.iter().map(outcome).sum::<f64>() / searched.len() as f64;
    let is_wrong: Vec<usize> =
        searched.iter().map(|image| usize::from(outcome(image) > mean)).collect();
    let scores = Probe::Logistic.fit(points.select(&searched), &is_wrong, 0.01).scores(&points, 2);
    let risks: Vec<f64> = scores.rows().map(|row| f64::from(row[1]) - f64::from(row[0])).collect();
    let (has, _) = top(&risks, END_SHARES[1]);
    let name = format!("images that look like its other errors{}", mostly(trial, images, &has));
    slices.push(Slice { id: "like-errors".into(), name, has });
    slices
}

/// " (mostly mug)", if one class makes up most of a slice.
fn mostly(trial: &Trial, images: &[ImageId], has: &[bool]) -> String {
    let mut counts: BTreeMap<u32, usize> = BTreeMap::new();
    let labels = images
        .iter()
        .zip(has)
        .filter(|own| *own.1)
        .filter_map(|own| trial.answers.labels.get(*own.0));
    labels.for_each(|&label| *counts.entry(label).or_default() += 1);
    let most = counts.iter().find(|(_, count)| 2 * **count > counts.values().sum());
    most.map_or(String::new(), |(&class, _)| {
        format!(" (mostly {})", trial.classes.names[class as usize])
    })
}
