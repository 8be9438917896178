//! The slices to try: the ends of each plain property, k-means clusters, and what errors share.

use std::collections::BTreeMap;

use corpus::describing::Naming;
use corpus::probes::PROPERTIES;
use corpus::{Corpus, ImageId};
use evaluation::Evaluation;
use learn::{Matrix, Probe, Reduction, k_means};

const END_SHARES: [f64; 2] = [0.1, 0.25];
const DIMENSIONS: usize = 32;
const CLUSTER_COUNTS: [usize; 3] = [4, 10, 24];
const SMALLEST_CLUSTER: usize = 20;

pub(super) struct Slice {
    pub(super) id: String,
    pub(super) name: String,
    /// Nothing but its pictures says what it is.
    pub(super) lacks_name: bool,
    /// For each image of the sample.
    pub(super) has: Vec<bool>,
}

impl Slice {
    /// Adds a confirmed name, if one fits the slice's part of the sample's `images`.
    pub(super) fn put_in_words(&mut self, naming: &Naming, images: &[ImageId]) {
        let [inside, outside] = [true, false].map(|side| {
            let members = images.iter().zip(&self.has).filter(|(_, has)| **has == side);
            Vec::from_iter(members.map(|(&image, _)| image))
        });
        if let Some(concept) = naming.lend([&inside, &outside]) {
            self.name +=
                &format!(", most of which {}", crate::names::in_words(&concept.predicate()));
            self.lacks_name = false;
        }
    }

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
    evaluation: &Evaluation,
    corpus: &Corpus,
    images: &[ImageId],
    halves: &[usize],
) -> Vec<Slice> {
    let (_, points, _) =
        Reduction::fit(corpus.features.matrix(&corpus.settings.features.parts, images), DIMENSIONS);
    let mut slices = ends_of_properties(corpus, images);
    for clusters in
        CLUSTER_COUNTS.into_iter().filter(|clusters| clusters * SMALLEST_CLUSTER <= images.len())
    {
        for (centre, has) in k_means(&points, clusters, &mut corpus.random("clumps")) {
            let class = mostly(evaluation, images, &has);
            let id =
                format!("look-alikes{}", class.replace([' ', '(', ')'], "-").trim_end_matches('-'));
            slices.push(Slice {
                id,
                name: format!("images like {}{class}", corpus.path(images[centre])),
                lacks_name: true,
                has,
            });
        }
    }
    slices.push(like_errors(evaluation, images, &points, halves));
    slices
}

fn ends_of_properties(corpus: &Corpus, images: &[ImageId]) -> Vec<Slice> {
    let mut slices = Vec::new();
    for property in PROPERTIES.iter() {
        for (phrase, (sign, bound)) in
            property.phrases.into_iter().zip([(-1.0, "up to"), (1.0, "from")])
        {
            let signed = |&image: &ImageId| sign * property.of(corpus, image).unwrap_or(f64::NAN);
            let values: Vec<f64> = images.iter().map(signed).collect();
            let ends = END_SHARES.map(|share| top(&values, share));
            for (has, least) in ends.into_iter().filter(|(_, least)| least.is_finite()) {
                let name = format!(
                    "{phrase} ({} {bound} {})",
                    property.name,
                    (property.show)(sign * least)
                );
                slices.push(Slice { id: phrase.replace(' ', "-"), name, lacks_name: false, has });
            }
        }
    }
    slices
}

/// The images that a probe, trained on half 0, takes for errors.
fn like_errors(
    evaluation: &Evaluation,
    images: &[ImageId],
    points: &Matrix,
    halves: &[usize],
) -> Slice {
    let searched: Vec<usize> = (0..images.len()).filter(|&image| halves[image] == 0).collect();
    let outcome = |&image: &usize| evaluation.task.image_error(images[image]);
    let mean = searched.iter().map(outcome).sum::<f64>() / searched.len() as f64;
    let is_wrong: Vec<usize> =
        searched.iter().map(|image| usize::from(outcome(image) > mean)).collect();
    let scores = Probe::Logistic.fit(points.select(&searched), &is_wrong, 0.01).scores(points, 2);
    let risks: Vec<f64> = scores.rows().map(|row| f64::from(row[1]) - f64::from(row[0])).collect();
    let (has, _) = top(&risks, END_SHARES[1]);
    let name =
        format!("images that look like its other errors{}", mostly(evaluation, images, &has));
    Slice { id: "like-errors".into(), name, lacks_name: true, has }
}

/// " (mostly mug)", if one class makes up most of a slice.
fn mostly(evaluation: &Evaluation, images: &[ImageId], has: &[bool]) -> String {
    let Some(task) = evaluation.task.classification() else { return String::new() };
    let mut counts: BTreeMap<u32, usize> = BTreeMap::new();
    for (&image, _) in images.iter().zip(has).filter(|(_, has)| **has) {
        if let Some(&label) = task.labels.get(image) {
            *counts.entry(label).or_default() += 1;
        }
    }
    let all: usize = counts.values().sum();
    let most = counts.into_iter().find(|&(_, count)| 2 * count > all);
    most.map_or(String::new(), |(class, _)| {
        format!(" (mostly {})", task.classes.names[class as usize])
    })
}
