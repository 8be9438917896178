//! Out-of-sample class probabilities for the labels to be judged by: a probe's, or the user's own.

use corpus::probes::{ProbedCorpus, ReducedFeatures, in_first_folds};
use corpus::{Corpus, FEWEST_CLUSTERS, ImageId, Pool};
use learn::Matrix;

/// Strong regularisation keeps the probe from learning the wrong labels themselves. Few
/// features bear less of it, so the cost is this over their number, within these limits.
const COST: (f32, [f32; 2]) = (2.0, [0.015, 0.2]);
/// An image is not learnt from if this many more of its neighbours have another label than its own.
const OUTVOTED: usize = 3;

pub(crate) struct Opinion {
    pub images: Vec<ImageId>,
    pub labels: Vec<usize>,
    pub probabilities: Matrix,
    /// For each image, its nearest neighbours' labels. The user's model has none.
    pub neighbours: Option<Vec<Vec<usize>>>,
}

impl Opinion {
    /// If `--predictions` has probabilities for enough images.
    pub fn of_model(corpus: &Corpus) -> Option<Self> {
        let rows = corpus.predictions.as_ref()?.iter().filter(|(image, prediction)| {
            !prediction.probabilities.is_empty()
                && corpus.class(**image).is_some()
                && !corpus.unreadable.contains(image)
        });
        let (images, rows): (Vec<ImageId>, Vec<_>) =
            rows.map(|(&image, prediction)| (image, &prediction.probabilities)).unzip();
        (images.len() >= FEWEST_CLUSTERS).then(|| Self {
            labels: images.iter().map(|&image| corpus.labels(image)[0]).collect(),
            images,
            probabilities: Matrix::from_rows(rows),
            neighbours: None,
        })
    }
}

/// The task's sample, which a probe learns from, and then the other held-out images.
pub(super) struct Examined {
    pub(super) images: Vec<ImageId>,
    points: Matrix,
    labels: Vec<usize>,
    neighbours: Vec<Vec<usize>>,
    is_learnt: Vec<bool>,
}

impl Examined {
    pub(super) fn new(corpus: &ProbedCorpus) -> Self {
        let (space, classes) = (ReducedFeatures::of(corpus, Pool::Task), learnable_classes(corpus));
        let label = |image: ImageId| corpus.labels(image)[0];
        let is_learnable = |image: &ImageId| classes.binary_search(&label(*image)).is_ok();
        let further =
            Vec::from_iter(corpus.pools.only(Pool::HeldOut).iter().copied().filter(is_learnable));
        let placed = space.place(corpus, &further);
        let sampled = space.images.iter().zip(space.points.rows().zip(&space.neighbours));
        let rest = further.iter().zip(placed.iter().map(|(point, near)| (&point[..], near)));
        let (images, (points, neighbours)): (Vec<_>, (Vec<_>, Vec<Vec<_>>)) = sampled
            .filter(|(image, _)| is_learnable(image))
            .chain(rest)
            .map(|(&image, (point, near))| {
                (image, (point, near.iter().map(|&(row, _)| label(space.images[row])).collect()))
            })
            .unzip();
        let labels: Vec<usize> = images.iter().map(|&image| label(image)).collect();
        let mut is_learnt = trusted(&labels[..images.len() - further.len()], &neighbours);
        is_learnt.resize(images.len(), false);
        Self { images, points: Matrix::from_rows(points), labels, neighbours, is_learnt }
    }

    /// Returns a probe's opinion of the images in the first so many `folds`.
    pub(super) fn opinion(&self, corpus: &Corpus, folds: usize) -> Opinion {
        let Self { images, points, labels, neighbours, is_learnt } = self;
        let cost = (COST.0 / points.column_count() as f32).clamp(COST.1[0], COST.1[1]);
        let (rows, probabilities) =
            in_first_folds(folds, corpus, images, points, labels, cost, is_learnt);
        Opinion {
            images: rows.iter().map(|&row| images[row]).collect(),
            labels: rows.iter().map(|&row| labels[row]).collect(),
            probabilities,
            neighbours: Some(rows.iter().map(|&row| neighbours[row].clone()).collect()),
        }
    }
}

/// Those of the task's sample that have enough images to be learnt, if there are two.
pub(super) fn learnable_classes(corpus: &Corpus) -> Vec<usize> {
    let mut classes = corpus.by_class(corpus.pools.only(Pool::Task));
    classes.retain(|_, members| corpus.count_clusters(members.iter().copied()) >= FEWEST_CLUSTERS);
    if classes.len() > 1 { classes.into_keys().collect() } else { Vec::new() }
}

/// The labels that their neighbours do not outvote. A class that would lose most of its images,
/// as a rare one does, keeps them all.
fn trusted(labels: &[usize], neighbours: &[Vec<usize>]) -> Vec<bool> {
    let is_outvoted = |(label, near): (&usize, &Vec<usize>)| {
        let votes = |class: &usize| near.iter().filter(|other| *other == class).count();
        near.iter().any(|other| votes(other) >= votes(label) + OUTVOTED)
    };
    let outvoted: Vec<bool> = labels.iter().zip(neighbours).map(is_outvoted).collect();
    let mut balance = vec![0; labels.iter().max().map_or(0, |last| last + 1)];
    labels
        .iter()
        .zip(&outvoted)
        .for_each(|(&label, &is)| balance[label] += if is { -1 } else { 1 });
    labels.iter().zip(outvoted).map(|(&label, is)| !is || balance[label] <= 0).collect()
}
