//! Tells what a box's four numbers are from how the boxes then fit into their images.

use readings::{Candidate, Evidence, Guess, Topic};

use crate::BoxFormat;

/// A box may reach beyond its image by this share of the side, as rounding makes it.
const OVERHANG: f32 = 0.02;
/// A format is ruled out if it spoils twice as many boxes as the best one, and this share more.
const SPOILT_SHARE: f64 = 0.01;

/// A box's numbers, and the extent of its image in their unit where that is known.
pub(super) type Sample = ([f64; 4], Option<[f32; 2]>);

/// How many of the boxes have no area in this format, or leave their image.
fn misfits(format: BoxFormat, boxes: &[Sample]) -> usize {
    let is_misfit = |(numbers, extent): &&Sample| {
        let rect = format.rect(*numbers);
        let fits = |start: f32, end: f32, side: Option<f32>| {
            let slack = OVERHANG * side.unwrap_or(end);
            start < end && start >= -slack && side.is_none_or(|side| end <= side + slack)
        };
        !fits(rect.left, rect.right, extent.map(|extent| extent[0]))
            || !fits(rect.top, rect.bottom, extent.map(|extent| extent[1]))
    };
    boxes.iter().filter(is_misfit).count()
}

/// `allowed` holds at least one format, the likeliest first. Boxes in shares of the image are
/// `relative`. Every format is ruled out if none fits most boxes.
pub(super) fn guess(
    allowed: &[BoxFormat],
    stated: Option<BoxFormat>,
    boxes: &[Sample],
    are_relative: bool,
) -> Guess<BoxFormat> {
    let mut counted: Vec<_> =
        allowed.iter().map(|&format| (format, misfits(format, boxes))).collect();
    let fewest = counted.iter().map(|&(_, misfits)| misfits).min().unwrap_or_default();
    let fits = |misfits: usize| {
        let is_near_best = misfits <= 2 * fewest
            || ((misfits - fewest) as f64) < SPOILT_SHARE * boxes.len() as f64;
        2 * misfits <= boxes.len() && is_near_best
    };
    // Centres are the custom for shares. In pixels they are so rare that they need evidence.
    if !are_relative && counted.iter().any(|&(format, n)| format != BoxFormat::Cxcywh && fits(n)) {
        counted.retain(|&(format, _)| format != BoxFormat::Cxcywh);
    }
    counted.sort_by_key(|&(format, misfits)| (misfits, format != BoxFormat::Cxcywh));
    let judged = counted.into_iter().filter(|&(format, _)| Some(format) != stated).map(
        |(format, misfits)| match fits(misfits) {
            true => (format, Evidence::Possible),
            false => (format, Evidence::RuledOut),
        },
    );
    let stated = stated.map(|format| (format, Evidence::Stated));
    let mut candidates = stated.into_iter().chain(judged).map(|(format, evidence)| Candidate {
        value: format,
        answer: format!("a box is {}", format.in_words()),
        flag: format!("--data-box-format {}", format.name()),
        evidence,
    });
    let first = candidates.next().expect("a format is allowed");
    Guess::new(
        Topic::Labels,
        "What are the four numbers of the dataset's boxes?",
        first,
        candidates,
    )
}
