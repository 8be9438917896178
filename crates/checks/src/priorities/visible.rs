//! What a person would see differ between datasets, or between splits.

use corpus::probes::Mark;
use corpus::{Corpus, ImageId, Pool};
use stats::median;
use words::percent;

const LEAST_GAP_IN_SHARE: f64 = 0.4;
const LEAST_SIZE_RATIO: f64 = 1.5;
/// As a share of the image's height.
const LEAST_SHIFT: f64 = 0.15;
const FEWEST_BOXES: usize = 20;

pub(super) fn differences(corpus: &Corpus) -> Vec<String> {
    let (sets, names) = (corpus.pools.get(Pool::Sources), &corpus.pools.sources);
    let mut sentences = Vec::new();
    for (mark, has) in Mark::among(corpus, sets) {
        let mut has = has.into_iter();
        let shares = sets.iter().map(|set| {
            Some(has.by_ref().take(set.len()).filter(|&has| has).count() as f64 / set.len() as f64)
        });
        if let Some([(few, least), (many, most)]) = extremes(shares)
            && most - least >= LEAST_GAP_IN_SHARE
        {
            let [most, least] = [most, least].map(percent);
            sentences.push(format!(
                "{most} of {} has {}, and {least} of {}.",
                names[many],
                mark.phrase(),
                names[few]
            ));
        }
    }
    let of_boxes = |measure: fn([f32; 4]) -> f32| {
        extremes(sets.iter().map(|set| {
            let crops = set.iter().flat_map(|&image: &ImageId| corpus.crops(corpus.whole(image)));
            let values = Vec::from_iter(
                crops.filter_map(|crop| Some(f64::from(measure(corpus.place(crop)?.edges())))),
            );
            median(values.iter().copied()).filter(|_| values.len() >= FEWEST_BOXES)
        }))
    };
    let side = of_boxes(|[left, top, right, bottom]| ((right - left) * (bottom - top)).sqrt());
    if let Some([(small, least), (large, most)]) = side
        && most >= LEAST_SIZE_RATIO * least
    {
        sentences.push(format!(
            "Objects are {:.1} times as large in {} as in {}.",
            most / least,
            names[large],
            names[small]
        ));
    }
    if let Some([(high, least), (low, most)]) = of_boxes(|[_, top, _, bottom]| top.midpoint(bottom))
        && most - least >= LEAST_SHIFT
    {
        sentences.push(format!(
            "Objects sit lower in the frame in {} than in {}, as from another viewpoint.",
            names[low], names[high]
        ));
    }
    sentences
}

/// Returns the place and value of the least and of the greatest.
fn extremes(values: impl Iterator<Item = Option<f64>>) -> Option<[(usize, f64); 2]> {
    let mut known =
        Vec::from_iter(values.enumerate().filter_map(|(place, value)| Some((place, value?))));
    known.sort_by(|a, b| a.1.total_cmp(&b.1));
    Some([*known.first()?, *known.last()?])
}
