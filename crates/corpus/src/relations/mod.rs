//! Finds the images that are not independent of each other: copies, neighbouring frames, stated clusters.

mod copies;
mod footage;
pub mod leaks;
mod recordings;
mod series;
mod variants;

use std::collections::{BTreeMap, HashMap};
use std::hash::Hash;

use rayon::prelude::*;

use crate::features::ImageId;
use crate::images::{Corpus, Relations};

pub use copies::{Matched, parts};
pub(crate) use footage::{Footage, FootageSearch};
pub use variants::VARIANT;

/// What "no copies" and "no leak" do not rule out.
pub const MISSED_EDITS: &str =
    "Crops beyond 25%, rotations beyond 15 degrees, collages and other viewpoints would be missed.";

impl Relations {
    /// Identical images have equal contents. The rest is found among those with a fingerprint.
    /// The `known` matches stand in for the search for copies.
    pub(crate) fn find(corpus: &Corpus, footage: &Footage, known: Option<&[Matched]>) -> Self {
        let contents = &corpus.contents;
        let mut joined = UnionFind::new(corpus.relations.clusters.len());
        let identical = sets(contents.iter().copied());
        identical.iter().for_each(|set| joined.join_all(set));

        let seen = contents.iter().filter(|(image, _)| corpus.fingerprints.has(*image));
        let mut distinct = Vec::from_iter(seen.map(|&(image, content)| (content, image)));
        distinct.par_sort_unstable();
        distinct.dedup_by_key(|(content, _)| *content);
        let found = copies::find(corpus, &distinct, known);
        found.sets.iter().for_each(|set| joined.join_all(set));
        variants::pairs(corpus, contents.iter().map(|&(image, _)| image))
            .iter()
            .for_each(|pair| joined.join_all(pair));
        let copies = sets(contents.iter().map(|&(image, _)| (image, joined.first(image))));

        let twins: HashMap<ImageId, &Vec<ImageId>> =
            identical.iter().flat_map(|set| set.iter().map(move |&image| (image, set))).collect();
        let with_twins = |images: &[ImageId]| {
            images
                .iter()
                .flat_map(|image| twins.get(image).map_or(std::slice::from_ref(image), |set| set))
                .copied()
                .collect()
        };
        let apart = found.pairs.iter().filter(|&&[a, b]| joined.first(a) != joined.first(b));
        let links: Vec<_> = apart.map(|pair| with_twins(pair)).collect();
        let views = found.views.iter().map(|view| with_twins(view)).collect();

        let sources = footage.sources(corpus, copies.iter().chain(&links), &found.moved);
        let [mut identical, mut copies, mut links] =
            [identical, copies, links].map(|all| sources.divide(all));
        identical.sort_unstable();
        copies.sort_unstable();
        links.extend(footage.neighbours());
        Self {
            views,
            identical,
            video_sources: sources.frames(),
            ..Self::with_copies(corpus, copies, links)
        }
    }

    /// Adds recordings and clusters to `copies` and `links` that are known.
    pub fn with_copies(
        corpus: &Corpus,
        copies: Vec<Vec<ImageId>>,
        links: Vec<Vec<ImageId>>,
    ) -> Self {
        let mut joined = UnionFind::new(corpus.relations.clusters.len());
        let (recordings, stated_clusters) =
            (recordings::find(corpus, &corpus.fingerprints.images()), stated_clusters(corpus));
        recordings
            .iter()
            .flat_map(|recording| recording.blocks(corpus))
            .for_each(|block| joined.join_all(block));
        stated_clusters.iter().chain(&copies).chain(&links).for_each(|set| joined.join_all(set));
        let clusters = (0..joined.0.len()).map(|image| joined.first(image)).collect();
        Self { clusters, copies, links, recordings, stated_clusters, ..Self::default() }
    }
}

/// Returns the clusters by DICOM's patients and by every cluster column, joined where they overlap.
/// Datasets number their own clusters, so a value joins images within one only.
fn stated_clusters(corpus: &Corpus) -> Vec<Vec<ImageId>> {
    let mut joined = UnionFind::new(corpus.relations.clusters.len());
    for (dataset, images) in corpus.datasets.iter().zip(&corpus.members) {
        let patient = |&image: &ImageId| Some((image, corpus.image(image).patient?));
        sets(images.iter().filter_map(patient)).iter().for_each(|set| joined.join_all(set));
        for column in dataset.cluster_columns.iter().map(|name| dataset.attribute(name)) {
            let value =
                |&image: &ImageId| Some((image, data::cluster_key(corpus.cell(image, column)?)));
            sets(images.iter().filter_map(value)).iter().for_each(|set| joined.join_all(set));
        }
    }
    sets(corpus.members.iter().flatten().map(|&image| (image, joined.first(image))))
}

/// The images that share a key with another, by key, in the order of their first members.
fn sets<K: Hash + Eq>(keyed: impl Iterator<Item = (ImageId, K)>) -> Vec<Vec<ImageId>> {
    let (mut firsts, mut sets) = (HashMap::new(), BTreeMap::new());
    for (image, key) in keyed {
        let first = *firsts.entry(key).or_insert(image);
        if first != image {
            sets.entry(first).or_insert_with(|| vec![first]).push(image);
        }
    }
    sets.into_values().collect()
}

/// Numbers the rows from 0 so that rows which share a number in any of the `numberings` share one.
pub fn join_numberings(rows: usize, numberings: &[Vec<u32>]) -> Vec<u32> {
    let mut joined = UnionFind::new(rows);
    for numbers in numberings {
        let mut firsts = vec![None; rows];
        for (row, &number) in numbers.iter().enumerate() {
            joined.join_all(&[*firsts[number as usize].get_or_insert(row), row]);
        }
    }
    let (mut numbers, mut next) = (Vec::with_capacity(rows), 0);
    for row in 0..rows {
        let number = numbers.get(joined.first(row)).copied().unwrap_or(next);
        next += u32::from(number == next);
        numbers.push(number);
    }
    numbers
}

/// Union-find, in which each set is named by its smallest member.
struct UnionFind(Vec<ImageId>);

impl UnionFind {
    fn new(size: usize) -> Self {
        Self((0..size).collect())
    }

    fn first(&mut self, mut image: ImageId) -> ImageId {
        while self.0[image] != image {
            self.0[image] = self.0[self.0[image]];
            image = self.0[image];
        }
        image
    }

    fn join_all(&mut self, images: &[ImageId]) {
        for pair in images.windows(2) {
            let (a, b) = (self.first(pair[0]), self.first(pair[1]));
            self.0[a.max(b)] = a.min(b);
        }
    }
}
