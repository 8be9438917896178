//! Decides which matching images are copies, and sorts them into sets.

mod candidates;
pub mod parts;

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use rayon::prelude::*;
use vision::copies::{Colouring, Grade, Match, Search, signatures};

use super::{UnionFind, sets};
use crate::cache::Key;
use crate::features::ImageId;
use crate::images::Corpus;
pub use candidates::Matched;

/// Where an image has this many other look-alikes, a likeness short of exact is no evidence.
const CROWD: usize = 3;
/// A look-alike has this correlation, or nearly that of the pair in question.
const LOOK_ALIKE: f32 = 0.85;
/// Images that match in place by this much, and are no copies, show one view.
const SAME_VIEW: f32 = 0.8;
const FEWEST_IN_VIEW: usize = 10;

struct Pair {
    images: [ImageId; 2],
    found: Match,
}

pub(super) struct Copies {
    pub sets: Vec<Vec<ImageId>>,
    /// Every pair of copies, also those that lie in no one set.
    pub pairs: Vec<[ImageId; 2]>,
    /// Those of the `pairs` in which one image is cropped, rotated or turned.
    pub moved: Vec<[ImageId; 2]>,
    pub views: Vec<Vec<ImageId>>,
}

/// `images` has one image of each content, in the order of the contents. The `known` matches stand
/// in for a search.
pub(super) fn find(
    corpus: &Corpus,
    images: &[(Key, ImageId)],
    known: Option<&[Matched]>,
) -> Copies {
    let all = match known {
        Some(matches) => pairs(images, matches),
        None => pairs(images, &candidates::matches(corpus, images)),
    };
    let look_alikes = LookAlikes::new(&all);
    let recoloured = all.iter().filter(|pair| pair.found.colouring == Colouring::Recoloured);
    let in_several_colours: HashSet<ImageId> = recoloured.flat_map(|pair| pair.images).collect();
    // Beside its red and its blue version, a grey product is one more colour and no edited copy.
    let is_other_colour = |pair: &Pair| {
        pair.found.colouring != Colouring::Same
            && pair.images.iter().any(|image| in_several_colours.contains(image))
    };
    let is_copy = |pair: &&Pair| match pair.found.grade {
        _ if is_other_colour(pair) => false,
        _ if pair.found.is_plain && is_turned_across_labels(corpus, pair) => false,
        Grade::Exact => true,
        Grade::Edited => !look_alikes.crowd(pair),
        Grade::Similar => false,
    };
    let (copies, others): (Vec<&Pair>, Vec<&Pair>) = all.iter().partition(is_copy);
    let shows_view = |Pair { found, .. }: &&Pair| {
        !found.is_moved && !found.is_plain && !found.is_turned && found.correlation >= SAME_VIEW
    };
    let mut views = components(corpus, others.into_iter().filter(shows_view));
    views.retain(|view| view.len() >= FEWEST_IN_VIEW);
    let pairs = copies.iter().map(|pair| pair.images).collect();
    let moved = copies.iter().filter(|pair| pair.found.is_moved || pair.found.is_turned);
    let moved = moved.map(|pair| pair.images).collect();
    let joinable =
        Vec::from_iter(copies.into_iter().filter(|pair| !is_turned_across_labels(corpus, pair)));
    let matches = neighbours(joinable.iter().copied());
    let chains = components(corpus, joinable.into_iter());
    let sets =
        chains.into_par_iter().flat_map_iter(|chain| divide(corpus, chain, &matches)).collect();
    Copies { sets, pairs, moved, views }
}

/// Returns the pairs in order, each once, with the better of its two matches.
fn pairs(images: &[(Key, ImageId)], matches: &[Matched]) -> Vec<Pair> {
    let image =
        |content: &Key| Some(images[images.binary_search_by_key(content, |own| own.0).ok()?].1);
    let pair = |Matched { contents: [query, other], found }: &Matched| {
        let (query, other) = (image(query)?, image(other)?);
        Some((Pair { images: [query.min(other), query.max(other)], found: *found }, query))
    };
    let mut pairs: Vec<_> = matches.par_iter().filter_map(pair).collect();
    pairs.par_sort_unstable_by(|(a, a_query), (b, b_query)| {
        let by_grade = a.images.cmp(&b.images).then(b.found.grade.cmp(&a.found.grade));
        // Identical files in two parts are compared twice, and perhaps once with a name in common.
        let rest = |pair: &Pair, query| (query, pair.found.colouring != Colouring::Same);
        let by_correlation = b.found.correlation.total_cmp(&a.found.correlation);
        by_grade.then(by_correlation).then(rest(a, *a_query).cmp(&rest(b, *b_query)))
    });
    pairs.dedup_by_key(|(pair, _)| pair.images);
    pairs.into_iter().map(|(pair, _)| pair).collect()
}

/// A 6 turned over is a 9, and a left arrow mirrored is a right one.
fn is_turned_across_labels(corpus: &Corpus, pair: &Pair) -> bool {
    let [a, b] = pair.images.map(|image| corpus.labels(image));
    pair.found.is_turned && a != b && !a.is_empty() && !b.is_empty()
}

type Neighbours = HashMap<ImageId, Vec<(ImageId, Match)>>;

fn neighbours<'a>(pairs: impl Iterator<Item = &'a Pair>) -> Neighbours {
    let mut all = Neighbours::new();
    for &Pair { images: [a, b], found } in pairs {
        all.entry(a).or_default().push((b, found));
        all.entry(b).or_default().push((a, found));
    }
    all
}

/// For each image, those that match it without being exact copies.
struct LookAlikes(Neighbours);

impl LookAlikes {
    fn new(pairs: &[Pair]) -> Self {
        Self(neighbours(pairs.iter().filter(|pair| pair.found.grade < Grade::Exact)))
    }

    /// Whether both images have several others that are about as alike, as digits, forms and the
    /// frames of a fixed camera do.
    fn crowd(&self, pair: &Pair) -> bool {
        let least = LOOK_ALIKE.min(1.0 - 1.5 * (1.0 - pair.found.correlation));
        pair.images.iter().all(|image| {
            let is_as_alike = |(other, found): &&(ImageId, Match)| {
                !pair.images.contains(other) && found.correlation > least
            };
            self.0[image].iter().filter(is_as_alike).nth(CROWD - 1).is_some()
        })
    }
}

/// The sets of images that chains of pairs connect.
fn components<'a>(corpus: &Corpus, pairs: impl Iterator<Item = &'a Pair>) -> Vec<Vec<ImageId>> {
    let mut joined = UnionFind::new(corpus.relations.clusters.len());
    pairs.for_each(|pair| joined.join_all(&pair.images));
    sets((0..corpus.relations.clusters.len()).map(|image| (image, joined.first(image))))
}

/// Divides a chain into sets whose members all match one centre, since a slow pan would otherwise
/// make copies of its first and last frames.
fn divide(corpus: &Corpus, mut chain: Vec<ImageId>, matches: &Neighbours) -> Vec<Vec<ImageId>> {
    chain.sort_by_key(|image| Reverse(matches[image].len()));
    let (mut taken, mut divided) = (HashSet::new(), Vec::new());
    for centre in chain {
        if !taken.insert(centre) {
            continue;
        }
        let mut set = vec![centre];
        set.extend(
            matches[&centre].iter().map(|&(other, _)| other).filter(|&other| taken.insert(other)),
        );
        // The index gives each image only a few of its copies, so a large set is found in steps.
        let (mut tried, mut next) = (HashSet::new(), 1);
        while let Some(member) = set.get(next) {
            for &(other, link) in &matches[member] {
                if !taken.contains(&other)
                    && tried.insert(other)
                    && reaches(corpus, [centre, other], link.grade)
                {
                    taken.insert(other);
                    set.push(other);
                }
            }
            next += 1;
        }
        divided.extend((set.len() > 1).then_some(set));
    }
    divided
}

/// Whether either image is a copy of the other, of this grade.
fn reaches(corpus: &Corpus, images: [ImageId; 2], grade: Grade) -> bool {
    let [a, b] = images.map(|image| corpus.fingerprints.of(image));
    [[&a, &b], [&b, &a]].into_iter().any(|[query, other]| {
        Search::new(query).comparison().with(other, &signatures(other)).is_some_and(|found| {
            found.grade >= grade
                && found.colouring != Colouring::Recoloured
                && !is_turned_across_labels(corpus, &Pair { images, found })
        })
    })
}
