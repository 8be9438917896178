//! Finds the pairs of images that match, through an index, so that the work grows with their number alone.

use std::collections::BTreeMap;

use learn::NeighbourIndex;
use rayon::prelude::*;
use vision::copies::{Colouring, Grade, Match, Search, Signature, signatures};

use super::Pair;
use crate::features::ImageId;
use crate::images::Corpus;

/// Each image is compared with this many that resemble it as it is, and that resemble a part of it.
const UNMOVED: usize = 5;
const MOVED: usize = 6;
/// A large index is read from main memory, so the images are looked up in about this many batches.
const BATCHES: usize = 2000;
const LARGEST_BATCH: usize = 1024;
/// Roboflow names the variants of an image `STEM.rf.HASH.jpg`.
const ROBOFLOW: &str = ".rf.";
/// Each image is compared with this many others of its stem.
const MOST_OF_SAME_STEM: usize = 8;
/// With a stem in common, this correlation shows a copy. Unrelated images seldom reach it.
const LEAST_WITH_SAME_STEM: f32 = 0.75;

/// Returns the pairs in order, each once.
pub(super) fn pairs(corpus: &Corpus, images: &[ImageId]) -> Vec<Pair> {
    let same_stem = same_stem(corpus, images);
    let inputs = ("copies", images, &corpus.contents, &same_stem);
    corpus.results.get_or_compute(images.len(), &inputs, || search(corpus, images, &same_stem))
}

fn search(
    corpus: &Corpus,
    images: &[ImageId],
    same_stem: &BTreeMap<ImageId, Vec<ImageId>>,
) -> Vec<Pair> {
    let of_image = |&image: &ImageId| {
        let fingerprint = corpus.fingerprints.of(image);
        let all = if fingerprint.is_blank() { Vec::new() } else { signatures(&fingerprint) };
        all.into_iter().map(move |signature| (image, signature))
    };
    let (owners, points): (Vec<ImageId>, Vec<Signature>) =
        images.par_iter().flat_map_iter(of_image).unzip();
    let points_of = |image: ImageId| {
        &points[owners.partition_point(|&owner| owner < image)
            ..owners.partition_point(|&owner| owner <= image)]
    };
    let index = NeighbourIndex::new(&points);
    let pairs_of = |image: ImageId, search: &Search, [unmoved, moved]: [&[usize]; 2]| {
        // An image may have two points, and its own are found too.
        let nearest = |places: &[usize], count: usize| {
            let mut seen = vec![image];
            let is_new = move |other: &ImageId| {
                !seen.contains(other) && {
                    seen.push(*other);
                    true
                }
            };
            Vec::from_iter(places.iter().map(|&place| owners[place]).filter(is_new).take(count))
        };
        let named = same_stem.get(&image).map_or(&[][..], Vec::as_slice);
        let mut others = [nearest(unmoved, UNMOVED), nearest(moved, MOVED)].concat();
        others.extend(named.iter().filter(|&&other| !points_of(other).is_empty()));
        others.sort_unstable();
        others.dedup();
        let pair = |other: ImageId| {
            let found = search.compare(&corpus.fingerprints.of(other), points_of(other))?;
            let is_confirmed = named.contains(&other) && found.correlation >= LEAST_WITH_SAME_STEM;
            let confirmed = Match { grade: Grade::Exact, colouring: Colouring::Same, ..found };
            Some(Pair {
                images: [image.min(other), image.max(other)],
                found: if is_confirmed { confirmed } else { found },
            })
        };
        others.into_iter().filter_map(pair).collect::<Vec<_>>()
    };
    let pairs_of_batch = |batch: &[ImageId]| {
        let fingerprints = Vec::from_iter(batch.iter().map(|&image| corpus.fingerprints.of(image)));
        let searches =
            Vec::from_iter(fingerprints.iter().map(|fingerprint| Search::new(fingerprint)));
        let unmoved = Vec::from_iter(searches.iter().map(|search| search.unmoved().to_vec()));
        let moved = Vec::from_iter(searches.iter().map(Search::moved));
        let unmoved = index.search(&unmoved, 2 * UNMOVED + 2);
        let moved = index.search_near(&moved, 2 * MOVED + 2);
        let of_place = |i: usize| pairs_of(batch[i], &searches[i], [&unmoved[i], &moved[i]]);
        Vec::from_iter((0..batch.len()).flat_map(of_place))
    };
    let mut searched = owners.clone();
    searched.dedup();
    let batch = (searched.len() / BATCHES).clamp(1, LARGEST_BATCH);
    let mut pairs: Vec<Pair> = searched.par_chunks(batch).flat_map_iter(pairs_of_batch).collect();
    pairs.par_sort_by(|a, b| {
        let by_grade = a.images.cmp(&b.images).then(b.found.grade.cmp(&a.found.grade));
        by_grade.then(b.found.correlation.total_cmp(&a.found.correlation))
    });
    pairs.dedup_by_key(|pair| pair.images);
    pairs
}

/// Gives each image with a Roboflow name some others of its stem.
fn same_stem(corpus: &Corpus, images: &[ImageId]) -> BTreeMap<ImageId, Vec<ImageId>> {
    let stem = |&image: &ImageId| {
        Some((image, corpus.image(image).path.file_name()?.to_str()?.rsplit_once(ROBOFLOW)?.0))
    };
    let mut same_stem = BTreeMap::new();
    for set in crate::relations::sets(images.iter().filter_map(stem)) {
        for (place, &image) in set.iter().enumerate() {
            let others = set[place + 1..].iter().chain(&set[..place]);
            same_stem.insert(image, others.copied().take(MOST_OF_SAME_STEM).collect());
        }
    }
    same_stem
}
