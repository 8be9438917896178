//! Classes of two datasets whose mean features lie near each other, and near nothing else.

use std::collections::BTreeMap;

use corpus::{Corpus, ImageId};
use learn::{Matrix, Reduction};

/// The features are reduced to this many, since each one adds noise to a distance.
const DIMENSIONS: usize = 64;
/// With fewer independent images, a class's variance is too uncertain.
const FEWEST_CLUSTERS: usize = 5;
/// A match lies within this share of the squared distance to the next nearest class.
const MOST_DISTANCE: f64 = 0.5;
/// It lies at most this many times as far as a shared class does from itself,
const MOST_TIMES_SHARED: f64 = 2.0;
/// plus this share of the distance to the next nearest class.
const MOST_EXCESS: f64 = 0.15;
/// Its lead over the next nearest class exceeds the sampling variance this many times.
const LEAST_LEAD: f64 = 2.0;

pub(super) struct Centroid {
    mean: Vec<f64>,
    /// The mean's sampling variance over all axes, which is what it adds to a squared distance.
    variance: f64,
}

/// Each class's centroid.
pub(super) type Centroids = BTreeMap<usize, Centroid>;

/// Each dataset's classes, if it has enough images of them.
pub(super) fn of_datasets(corpus: &Corpus) -> Vec<Centroids> {
    let lists = corpus.pools.labelled();
    let images: Vec<ImageId> =
        lists.concat().into_iter().filter(|&image| corpus.class(image).is_some()).collect();
    let (_, points, _) = Reduction::fit(
        corpus.features.matrix(&corpus.settings.features.parts, &images),
        DIMENSIONS,
    );
    let mut members = vec![BTreeMap::<usize, Vec<usize>>::new(); lists.len()];
    for (row, &image) in images.iter().enumerate() {
        members[corpus.dataset_of(image)].entry(corpus.labels(image)[0]).or_default().push(row);
    }
    let centroid = |(class, rows): (usize, Vec<usize>)| {
        let of_class = || rows.iter().map(|&row| images[row]);
        (corpus.count_clusters(of_class()) >= FEWEST_CLUSTERS)
            .then(|| (class, Centroid::of(&points, &rows, corpus.effective_size(of_class()))))
    };
    members.into_iter().map(|side| side.into_iter().filter_map(centroid).collect()).collect()
}

impl Centroid {
    fn of(points: &Matrix, rows: &[usize], effective_size: f64) -> Self {
        let count = rows.len() as f64;
        let mean: Vec<f64> = (0..points.column_count())
            .map(|axis| {
                rows.iter().map(|&row| f64::from(points.row(row)[axis])).sum::<f64>() / count
            })
            .collect();
        let squares = rows
            .iter()
            .flat_map(|&row| points.row(row).iter().zip(&mean))
            .map(|(&x, mean)| (f64::from(x) - mean).powi(2));
        Self { variance: squares.sum::<f64>() / (count - 1.0) / effective_size, mean }
    }
}

/// Pairs of different classes, one of each side.
pub(super) fn matches([first, second]: [&Centroids; 2]) -> Vec<[usize; 2]> {
    let shared: Vec<usize> =
        first.keys().copied().filter(|class| second.contains_key(class)).collect();
    let distances = squared_distances([first, second], &shared);
    let of_shared = stats::median(shared.iter().map(|&class| distances[&[class; 2]]))
        .filter(|_| shared.len() > 1);
    let next_nearest = |[a, b]: [usize; 2]| {
        // A new name must be nearer than other classes are; an old one also nearer than the class of that name.
        let are_shared = shared.contains(&a) && shared.contains(&b);
        let of_first = first.keys().filter(|&&class| class != a && (class != b || are_shared));
        let of_second = second.keys().filter(|&&class| class != b && (class != a || are_shared));
        let others = of_first.map(|&class| [class, b]).chain(of_second.map(|&class| [a, class]));
        others.map(|pair| distances[&pair]).reduce(f64::min)
    };
    let matched = |(&[a, b], &distance): (&[usize; 2], &f64)| {
        let next = next_nearest([a, b])?;
        let is_near = distance <= MOST_DISTANCE * next
            && of_shared.is_none_or(|usual| {
                distance <= MOST_TIMES_SHARED * usual.max(0.0) + MOST_EXCESS * next
            });
        let variance = first[&a].variance + second[&b].variance;
        (a != b && is_near && next - distance.max(0.0) > LEAST_LEAD * variance).then_some([a, b])
    };
    distances.iter().filter_map(matched).collect()
}

/// Measures between each class of one side and each of the other, less what sampling variance adds.
fn squared_distances(
    [first, second]: [&Centroids; 2],
    shared: &[usize],
) -> BTreeMap<[usize; 2], f64> {
    // What sets the datasets apart as a whole says nothing of their classes.
    let [first_origin, second_origin] = [first, second].map(|side| origin(side, shared));
    let distance = |a: &Centroid, b: &Centroid| {
        let gaps = (0..a.mean.len())
            .map(|axis| a.mean[axis] - first_origin[axis] - b.mean[axis] + second_origin[axis]);
        gaps.map(|gap| gap * gap).sum::<f64>() - a.variance - b.variance
    };
    first
        .iter()
        .flat_map(|(&a, from)| second.iter().map(move |(&b, to)| ([a, b], distance(from, to))))
        .collect()
}

/// The mean of a side's shared classes, or of all where none is shared.
fn origin(side: &Centroids, shared: &[usize]) -> Vec<f64> {
    let anchors = side.iter().filter(|(class, _)| shared.is_empty() || shared.contains(class));
    let means: Vec<&[f64]> = anchors.map(|(_, centroid)| &centroid.mean[..]).collect();
    (0..means.first().map_or(0, |mean| mean.len()))
        .map(|axis| means.iter().map(|mean| mean[axis]).sum::<f64>() / means.len() as f64)
        .collect()
}
