//! Finds the pairs of images that match, through an index, so that the work grows with their number alone.
//!
//! An image goes by its content here, so that the pairs depend neither on the order of the files nor
//! on how `parts` spreads them over machines.

use std::collections::BTreeMap;

use learn::index::{Nearest, NeighbourIndex};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use vision::Fingerprint;
use vision::copies::{Colouring, Comparison, Grade, Match, Search, Signature};

use crate::cache::{Key, key_of};
use crate::features::ImageId;
use crate::images::Corpus;

pub(super) const DIMENSIONS: usize = size_of::<Signature>();
pub(super) type Point = learn::index::Point<DIMENSIONS>;
pub(super) type Query = learn::index::Query<DIMENSIONS>;

/// Each image is compared with this many that resemble it as it is, and that resemble a part of it.
const CANDIDATES: [usize; 2] = [5, 6];
/// The larger a batch of images, the more of its queries share the reading of a leaf of the index.
const BATCHES_A_THREAD: usize = 16;
pub(super) const LARGEST_BATCH: usize = 2048;
/// Roboflow names the variants of an image `STEM.rf.HASH.jpg`.
const ROBOFLOW: &str = ".rf.";
/// Each image is compared with this many others of its stem.
const MOST_OF_SAME_STEM: usize = 8;
/// With a stem in common, this correlation shows a copy. Unrelated images seldom reach it.
const LEAST_WITH_SAME_STEM: f32 = 0.75;

/// How the second content matched when it was a candidate of the first.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Matched {
    pub(super) contents: [Key; 2],
    pub(super) found: Match,
}

/// `images` has one image of each content, in the order of the contents. A pair may come twice.
pub(super) fn matches(corpus: &Corpus, images: &[(Key, ImageId)]) -> Vec<Matched> {
    let item = |content: &Key| images.binary_search_by_key(content, |image| image.0).ok();
    let stems = corpus
        .contents
        .iter()
        .filter_map(|(image, content)| Some((stem(corpus, *image)?, item(content)? as u32)));
    let same_stem = same_stem(stems.collect());
    let inputs = ("copies", Vec::from_iter(images.iter().map(|image| image.0)), &same_stem);
    corpus.results.get_or_compute(images.len(), &inputs, || search(corpus, images, &same_stem))
}

fn search(
    corpus: &Corpus,
    images: &[(Key, ImageId)],
    same_stem: &BTreeMap<u32, Vec<u32>>,
) -> Vec<Matched> {
    let content = |item: u32| images[item as usize].0;
    let fingerprint = |item: u32| corpus.fingerprints.of(images[item as usize].1);
    let points_of = |item: u32| points(&fingerprint(item), item);
    let points: Vec<Point> =
        (0..images.len() as u32).into_par_iter().flat_map_iter(points_of).collect();
    let index = NeighbourIndex::new(&points);
    let mut signed = vec![Vec::new(); images.len()];
    points.into_iter().for_each(|point| signed[point.item as usize].push(point.vector));

    let matches_of_batch = |batch: &[u32]| {
        let fingerprints = Vec::from_iter(batch.iter().map(|&item| fingerprint(item)));
        let searches = Vec::from_iter(fingerprints.iter().map(|own| Search::new(own)));
        let mut groups = Vec::from_iter(batch.iter().flat_map(|_| rankings()));
        index.search(queries(&searches).iter().collect(), &mut groups);
        let mut matches = Vec::new();
        for ((&item, search), rankings) in batch.iter().zip(&searches).zip(groups.as_chunks().0) {
            let named = same_stem.get(&item).map_or(&[][..], Vec::as_slice);
            let comparison = search.comparison();
            for (other, is_named) in candidates(item, rankings, named) {
                let other_signed = &signed[other as usize];
                let found = compare(&comparison, &fingerprint(other), other_signed, is_named);
                let contents = [item, other].map(content);
                matches.extend(found.map(|found| Matched { contents, found }));
            }
        }
        matches
    };
    let searched =
        Vec::from_iter((0..images.len() as u32).filter(|&item| !signed[item as usize].is_empty()));
    let batch = (searched.len() / (BATCHES_A_THREAD * rayon::current_num_threads()))
        .clamp(1, LARGEST_BATCH);
    searched.par_chunks(batch).with_max_len(1).flat_map_iter(matches_of_batch).collect()
}

/// A blank image has none, and takes no part in the search.
pub(super) fn signatures(fingerprint: &Fingerprint) -> Vec<Signature> {
    if fingerprint.is_blank() { Vec::new() } else { vision::copies::signatures(fingerprint) }
}

pub(super) fn points(fingerprint: &Fingerprint, item: u32) -> Vec<Point> {
    signatures(fingerprint).into_iter().map(|vector| Point { vector, item }).collect()
}

/// Returns an image's rankings of unmoved and of moved candidates. They have room for itself.
pub(super) fn rankings<Item: Copy + Ord>() -> [Nearest<Item>; 2] {
    [0, 1].map(|kind| Nearest::new(CANDIDATES[kind] + 1, Search::LEAST_LIKENESSES[kind]))
}

/// The queries' groups are the searches' [`rankings`], one after another.
pub(super) fn queries(searches: &[Search]) -> Vec<Query> {
    let mut queries = Vec::new();
    for (search, group) in searches.iter().zip((0..).step_by(2)) {
        queries.push(Query { vector: search.unmoved(), group, is_wide: true });
        queries.extend(search.moved().map(|vector| Query {
            vector,
            group: group + 1,
            is_wide: false,
        }));
    }
    queries
}

/// Returns the images to compare with `image`, and whether each is among those `named` like it.
pub(super) fn candidates<Item: Copy + Ord>(
    image: Item,
    rankings: &[Nearest<Item>; 2],
    named: &[Item],
) -> BTreeMap<Item, bool> {
    let nearest = rankings.iter().zip(CANDIDATES).flat_map(|(ranking, count)| {
        ranking.found().map(|(other, _)| other).filter(move |&other| other != image).take(count)
    });
    nearest.chain(named.iter().copied()).map(|other| (other, named.contains(&other))).collect()
}

pub(super) fn compare(
    comparison: &Comparison,
    other: &Fingerprint,
    signatures: &[Signature],
    is_named: bool,
) -> Option<Match> {
    let found = (!signatures.is_empty()).then(|| comparison.with(other, signatures))??;
    let is_confirmed = is_named && found.correlation >= LEAST_WITH_SAME_STEM;
    let confirmed = Match { grade: Grade::Exact, colouring: Colouring::Same, ..found };
    Some(if is_confirmed { confirmed } else { found })
}

/// Returns a hash of the stem of a Roboflow name.
pub(super) fn stem(corpus: &Corpus, image: ImageId) -> Option<Key> {
    let name = corpus.image(image).path.file_name()?.to_str()?;
    Some(key_of(name.rsplit_once(ROBOFLOW)?.0.as_bytes()))
}

/// Gives each image some others of its stem.
pub(super) fn same_stem<Item: Copy + Ord>(
    mut stems: Vec<(Key, Item)>,
) -> BTreeMap<Item, Vec<Item>> {
    stems.sort_unstable();
    stems.dedup();
    let mut same_stem = BTreeMap::<Item, Vec<Item>>::new();
    for set in stems.chunk_by(|a, b| a.0 == b.0) {
        for (place, &(_, image)) in set.iter().enumerate() {
            let others = set[place + 1..].iter().chain(&set[..place]).take(MOST_OF_SAME_STEM);
            same_stem.entry(image).or_default().extend(others.map(|other| other.1));
        }
    }
    same_stem
}
