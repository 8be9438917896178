//! Whether two datasets' images of the same classes differ as a whole, or only in a part.

use corpus::probes::match_strata;
use corpus::{Corpus, FEWEST_CLUSTERS, ImageId};
use learn::{Probe, assign_parts};
use stats::{Estimate, auc, wilson};

const FOLDS: usize = 4;
/// Each side gives at most this many. Every pair of datasets has its own fits, so they must be quick.
const MOST_IMAGES: usize = 400;
/// The inverse strength of the probe's regularisation, which is not tuned for the same reason.
const COST: f32 = 0.01;
/// An image is exclusive to its dataset when it lies beyond all but this share of the other.
const TAIL: f64 = 0.05;
/// Scores are bimodal when a cut explains this much of their variance; a normal one gives 0.64.
const BIMODAL: f64 = 0.72;
/// Each image both trains and is tested, which adds to the variance, so it counts as this much.
const CROSS_VALIDATION_WEIGHT: f64 = 0.75;

/// What a cross-validated domain classifier finds at an equal mix of classes.
pub(super) struct Separation {
    pub(super) auc: Estimate,
    /// The AUC among the images that are not exclusive, if there are enough.
    pub(super) overlap_auc: Option<Estimate>,
    /// Each dataset's share of images that the other has nothing like.
    pub(super) exclusive: [f64; 2],
    /// Equally many of each stratum from each dataset, the least like the other first.
    pub(super) images: [Vec<ImageId>; 2],
}

#[derive(Clone, Copy)]
struct Scored {
    image: ImageId,
    side: usize,
    /// Out of fold, and higher for the second side.
    score: f32,
}

impl Separation {
    pub(super) fn of(
        corpus: &Corpus,
        lists: [&[ImageId]; 2],
        stratum: &dyn Fn(ImageId) -> usize,
    ) -> Option<Self> {
        let scored = cross_validate(corpus, &matched_sample(corpus, lists, stratum)?, stratum)?;
        let mut ranked: [Vec<Scored>; 2] =
            [0, 1].map(|side| scored.iter().copied().filter(|item| item.side == side).collect());
        ranked[0].sort_by(|a, b| a.score.total_cmp(&b.score));
        ranked[1].sort_by(|a, b| b.score.total_cmp(&a.score));
        let size = ranked[0].len() as f64;
        // The overlap lies between the first side's upper quantile and the second's lower one.
        let [high, low] = ranked.each_ref().map(|side| side[((1.0 - TAIL) * size) as usize].score);
        let beyond = [
            ranked[0].iter().filter(|item| item.score < low).count(),
            ranked[1].iter().filter(|item| item.score > high).count(),
        ];
        // Two kinds of image in other proportions are alike within each mode.
        let cut = otsu_threshold(scored.iter().map(|item| item.score).collect());
        let overlap = scored.iter().filter(|item| (low..=high).contains(&item.score));
        let (upper, lower): (Vec<Scored>, Vec<Scored>) = overlap.partition(|item| item.score > cut);
        Some(Self {
            auc: stratified_auc(corpus, &[&scored])?,
            overlap_auc: stratified_auc(corpus, &[&upper, &lower]),
            exclusive: beyond.map(|count| ((count as f64 / size - TAIL) / (1.0 - TAIL)).max(0.0)),
            images: ranked.map(|side| side.into_iter().map(|item| item.image).collect()),
        })
    }

    pub(super) fn exclusive_images(&self, side: usize) -> &[ImageId] {
        let images = &self.images[side];
        &images[..(self.exclusive[side] * images.len() as f64) as usize]
    }
}

/// Equally many of each stratum from both sides, if that leaves enough.
fn matched_sample(
    corpus: &Corpus,
    lists: [&[ImageId]; 2],
    stratum: &dyn Fn(ImageId) -> usize,
) -> Option<[Vec<ImageId>; 2]> {
    let mut lists = lists.map(Vec::from);
    match_strata(&mut lists, stratum);
    // Both lists are in one order of strata, so the same places keep them matched.
    let (size, kept) = (lists[0].len(), lists[0].len().min(MOST_IMAGES));
    let lists = lists.map(|list| Vec::from_iter((0..kept).map(|place| list[place * size / kept])));
    let is_enough = |images: &Vec<ImageId>| {
        corpus.count_clusters(images.iter().copied()) >= 2 * FEWEST_CLUSTERS
    };
    lists.iter().all(is_enough).then_some(lists)
}

/// None where a fold would train on one side alone.
fn cross_validate(
    corpus: &Corpus,
    lists: &[Vec<ImageId>; 2],
    stratum: &dyn Fn(ImageId) -> usize,
) -> Option<Vec<Scored>> {
    let (images, size) = (lists.concat(), lists[0].len());
    let sides: Vec<usize> = (0..images.len()).map(|place| place / size).collect();
    let strata: Vec<usize> =
        images.iter().zip(&sides).map(|(&image, side)| 2 * stratum(image) + side).collect();
    let folds = assign_parts(
        &strata,
        &corpus.clusters(&images),
        &[1.0 / FOLDS as f64; FOLDS],
        &mut corpus.random("shift"),
    );
    let (features, mut scores) =
        (corpus.features.matrix(&corpus.settings.features.parts, &images), vec![0.0; images.len()]);
    for fold in 0..FOLDS {
        let (test, train): (Vec<usize>, Vec<usize>) =
            (0..images.len()).partition(|&row| folds[row] == fold);
        let known: Vec<usize> = train.iter().map(|&row| sides[row]).collect();
        (known.contains(&0) && known.contains(&1)).then_some(())?;
        let logits = Probe::Logistic
            .fit(features.select(&train), &known, COST)
            .scores(&features.select(&test), 2);
        test.into_iter()
            .zip(logits.rows())
            .for_each(|(row, logits)| scores[row] = logits[1] - logits[0]);
    }
    let scored = |row: usize| Scored { image: images[row], side: sides[row], score: scores[row] };
    Some((0..images.len()).map(scored).collect())
}

/// The mean of the AUCs within some parts, each weighted by the effective size of its smaller side.
fn stratified_auc(corpus: &Corpus, parts: &[&[Scored]]) -> Option<Estimate> {
    let (mut sum, mut trials) = (0.0, 0.0);
    for part in parts {
        let Some(auc) = auc(&Vec::from_iter(part.iter().map(|item| (item.score, item.side == 1))))
        else {
            continue;
        };
        let [first, second] = [0, 1].map(|side| {
            corpus
                .effective_size(part.iter().filter(|item| item.side == side).map(|item| item.image))
        });
        let weight = first.min(second);
        sum += auc * weight;
        trials += weight;
    }
    (trials >= FEWEST_CLUSTERS as f64)
        .then(|| wilson(sum / trials, CROSS_VALIDATION_WEIGHT * trials, corpus.settings.confidence))
}

/// The cut that explains most of the scores' variance. It is infinite unless they are bimodal.
fn otsu_threshold(mut scores: Vec<f32>) -> f32 {
    scores.sort_by(f32::total_cmp);
    let count = scores.len() as f64;
    let mean = scores.iter().map(|&score| f64::from(score)).sum::<f64>() / count;
    let spread: f64 = scores.iter().map(|&score| (f64::from(score) - mean).powi(2)).sum();
    let (mut most_explained, mut cut, mut sum) = (BIMODAL, f32::INFINITY, 0.0);
    for (below, &score) in (1..scores.len()).zip(&scores) {
        sum += f64::from(score) - mean;
        let explained = sum * sum * count / (below as f64 * (count - below as f64)) / spread;
        if explained > most_explained {
            (most_explained, cut) = (explained, score);
        }
    }
    cut
}
