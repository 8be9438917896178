//! Which images carry a visible trace of processing.

use rayon::prelude::*;
use vision::{Fingerprint, Watermark};

use crate::features::ImageId;
use crate::images::Corpus;
use crate::skip::FEWEST_CLUSTERS;

/// Of each set, in which a watermark is sought.
const MOST_SEARCHED: usize = 40;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mark {
    Bars,
    BlackCorners,
    Watermark,
}

impl Mark {
    pub fn key(self) -> &'static str {
        match self {
            Self::Bars => "letterbox",
            Self::BlackCorners => "corners",
            Self::Watermark => "watermark",
        }
    }

    pub fn phrase(self) -> &'static str {
        match self {
            Self::Bars => "letterbox bars",
            Self::BlackCorners => "black corners from rotation",
            Self::Watermark => "a watermark",
        }
    }

    /// The marks that enough images of these sets have and lack, with who has them in the sets' order.
    pub fn among(corpus: &Corpus, sets: &[Vec<ImageId>]) -> Vec<(Self, Vec<bool>)> {
        let fingerprint = |&image: &ImageId| corpus.fingerprints.get(corpus.whole(image));
        let images = sets.concat();
        let having = |test: &(dyn Fn(&Fingerprint) -> bool + Sync)| -> Vec<bool> {
            images
                .par_iter()
                .map(|image| fingerprint(image).is_some_and(|print| test(&print)))
                .collect()
        };
        let watermark_of = |set: &Vec<ImageId>| {
            let spread = set.iter().step_by(set.len().div_ceil(MOST_SEARCHED).max(1));
            let mut distinct = Vec::from_iter(spread.map(|&image| (corpus.cluster(image), image)));
            distinct.sort_unstable();
            distinct.dedup_by_key(|(cluster, _)| *cluster);
            let prints =
                Vec::from_iter(distinct.iter().filter_map(|(_, image)| fingerprint(image)));
            let watermark = Watermark::find(&Vec::from_iter(prints.iter().map(|print| &**print)))?;
            Some((prints.iter().filter(|print| watermark.is_on(print)).count(), watermark))
        };
        let commonest = sets
            .par_iter()
            .filter_map(watermark_of)
            .collect::<Vec<_>>()
            .into_iter()
            .max_by_key(|&(marked, _)| marked);
        let mut marks = vec![
            (Self::Bars, having(&Fingerprint::has_bars)),
            (Self::BlackCorners, having(&Fingerprint::has_black_corners)),
        ];
        marks.extend(
            commonest.map(|(_, mark)| (Self::Watermark, having(&|print| mark.is_on(print)))),
        );
        marks.retain(|(_, has)| {
            let marked = has.iter().filter(|&&has| has).count();
            marked.min(has.len() - marked) >= FEWEST_CLUSTERS
        });
        marks
    }
}
