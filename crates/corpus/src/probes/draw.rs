//! Deals several lists of images into training and test, keeping groups whole across all of them.

use std::collections::BTreeMap;

use learn::{Random, assign_parts, interleave};
use rand::seq::SliceRandom;

use crate::features::ImageId;
use crate::images::Corpus;

/// The limit is for all lists together. It keeps a fit to seconds, and the kernel matrix to 150 MB.
pub(super) const MOST_TRAINING_IMAGES: usize = 6000;

#[derive(Clone, Copy, PartialEq)]
pub enum Mix {
    /// Each list keeps its own mix of strata.
    Own,
    /// Every list gives the same number from each stratum.
    Matched,
}

/// Training and test images per list. Every prefix of a list is a stratified sample of it.
pub struct Draw {
    pub train: Vec<Vec<ImageId>>,
    pub test: Vec<Vec<ImageId>>,
}

impl Draw {
    pub fn new(
        corpus: &Corpus,
        lists: &[Vec<ImageId>],
        stratum: &dyn Fn(ImageId) -> usize,
        mix: Mix,
        random: &mut Random,
    ) -> Self {
        let shares = [1.0 - corpus.settings.test_share, corpus.settings.test_share];
        let mut parts = deal(corpus, lists, stratum, &shares, random);
        for part in &mut parts {
            if mix == Mix::Matched {
                match_strata(part, stratum);
            }
            part.iter_mut().for_each(|images| *images = interleave(images, stratum));
        }
        let test = parts.swap_remove(1);
        Self { train: parts.swap_remove(0), test }
    }
}

/// For each part, each list's images in it, shuffled.
pub fn deal(
    corpus: &Corpus,
    lists: &[Vec<ImageId>],
    stratum: &dyn Fn(ImageId) -> usize,
    shares: &[f64],
    random: &mut Random,
) -> Vec<Vec<Vec<ImageId>>> {
    let listed =
        lists.iter().enumerate().flat_map(|(list, images)| images.iter().map(move |&i| (list, i)));
    let mut listed: Vec<(usize, ImageId)> = listed.collect();
    listed.shuffle(random);
    let strata: Vec<usize> =
        listed.iter().map(|&(list, image)| stratum(image) * lists.len() + list).collect();
    let groups: Vec<usize> = listed.iter().map(|&(_, image)| corpus.cluster(image)).collect();
    let mut parts = vec![vec![Vec::new(); lists.len()]; shares.len()];
    for (&(list, image), part) in listed.iter().zip(assign_parts(&strata, &groups, shares, random))
    {
        parts[part][list].push(image);
    }
    parts
}

/// Cuts every list to the length of the shortest, or to `most`. Returns that length.
pub(super) fn equalise(lists: &mut [Vec<ImageId>], most: usize) -> usize {
    let length = lists.iter().map(Vec::len).fold(most, usize::min);
    lists.iter_mut().for_each(|images| images.truncate(length));
    length
}

/// Keeps as many of each stratum in every list as the list with fewest has.
pub fn match_strata(lists: &mut [Vec<ImageId>], stratum: &dyn Fn(ImageId) -> usize) {
    let mut members: BTreeMap<usize, Vec<Vec<ImageId>>> = BTreeMap::new();
    let list_count = lists.len();
    for (list, images) in lists.iter_mut().enumerate() {
        for image in images.drain(..) {
            members.entry(stratum(image)).or_insert_with(|| vec![Vec::new(); list_count])[list]
                .push(image);
        }
    }
    for mut of_stratum in members.into_values() {
        equalise(&mut of_stratum, usize::MAX);
        lists.iter_mut().zip(of_stratum).for_each(|(images, kept)| images.extend(kept));
    }
}
