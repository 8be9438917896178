//! Learning curves from each dataset on each, in every round of a bootstrap.

use corpus::probes::{ClusterBootstrap, Draw, Mix, Ranking};
use corpus::{Corpus, ImageId, Pool};
use learn::argmax;
use rayon::prelude::*;

/// Each repeat is one more fit at every size. Its variance needs two.
const REPEATS: std::ops::RangeInclusive<usize> = 2..=6;
/// Keeps the fits quick.
const MOST_IMAGES: usize = 640;
/// A curve starts at one image for each class, but at no fewer than this.
const FEWEST_IMAGES: usize = 4;
/// With `--class`, it starts at this many positives.
const FEWEST_POSITIVES: usize = 2;
/// With `--class`, only the positives grow.
const MOST_NEGATIVES: usize = 200;
/// A size from this percentage of the largest on would only repeat the last point.
const NEAREST_PERCENT: usize = 80;
/// Bounds the correction for overlapping training sets, where they are nearly the whole dataset.
const LEAST_UNUSED_SHARE: f64 = 0.3;
/// The round of the bootstrap that holds the sample as it is. The resampled ones follow.
pub(super) const OBSERVED: usize = 0;

/// A source's scores on one target.
pub(super) struct Curve {
    pub(super) sizes: Vec<usize>,
    /// For each size, its score as measured and then in each round.
    pub(super) scores: Vec<Vec<f64>>,
}

impl Curve {
    pub(super) fn points(&self, round: usize) -> Vec<[f64; 2]> {
        self.sizes
            .iter()
            .zip(&self.scores)
            .map(|(&size, scores)| [size as f64, scores[round]])
            .collect()
    }
}

/// One probe's score on one target in each round, if the round has images to score.
type Rounds = Vec<Option<f64>>;

struct Experiment<'a> {
    corpus: &'a Corpus,
    repeats: Vec<Draw>,
    bootstrap: ClusterBootstrap,
    /// With `--class`, how many every probe trains on.
    negatives: usize,
}

/// Returns the curves by source and target, or `None` where a source has too few images for two points.
pub(super) fn fit_all(corpus: &Corpus) -> Option<Vec<Vec<Curve>>> {
    let (pools, mut random) = (corpus.pools.get(Pool::Task), corpus.random("value"));
    let label = |image| corpus.task_label(image);
    let repeats: Vec<Draw> = (0..corpus.settings.rounds.clamp(*REPEATS.start(), *REPEATS.end()))
        .map(|_| Draw::new(corpus, pools, &label, Mix::Own, &mut random))
        .collect();
    let negatives = repeats
        .iter()
        .flat_map(|draw| &draw.train)
        .map(|images| images.len() - growing(corpus, images).count())
        .fold(MOST_NEGATIVES, usize::min);
    let bootstrap = ClusterBootstrap::new(corpus, &pools.concat());
    let experiment = Experiment { corpus, repeats, bootstrap, negatives };
    (0..pools.len()).into_par_iter().map(|source| experiment.curves(source)).collect()
}

/// The images that a curve's sizes count: all of them, or with `--class` the positives.
fn growing(corpus: &Corpus, images: &[ImageId]) -> impl Iterator<Item = ImageId> {
    images.iter().copied().filter(|&image| !is_negative(corpus, image))
}

fn is_negative(corpus: &Corpus, image: ImageId) -> bool {
    corpus.settings.class.is_some() && corpus.task_label(image) != 1
}

impl Experiment<'_> {
    /// One for each target.
    fn curves(&self, source: usize) -> Option<Vec<Curve>> {
        let (sizes, pools) = (self.sizes(source)?, self.corpus.pools.get(Pool::Task));
        // By size, repeat and target.
        let fits: Vec<Vec<Vec<Rounds>>> = sizes
            .par_iter()
            .map(|&size| self.repeats.par_iter().map(|draw| self.fit(draw, source, size)).collect())
            .collect();
        let available = growing(self.corpus, &pools[source]).count() as f64;
        let curve = |target: usize| {
            let point = |(&size, repeats): (&usize, &Vec<Vec<Rounds>>)| {
                let repeats: Vec<&Rounds> = repeats.iter().map(|repeat| &repeat[target]).collect();
                over_repeats(&repeats, size as f64 / available)
            };
            let scores = sizes.iter().zip(&fits).map(point).collect::<Option<_>>()?;
            Some(Curve { scores, sizes: sizes.clone() })
        };
        (0..pools.len()).map(curve).collect()
    }

    /// They double, and end with the most that every repeat has.
    fn sizes(&self, source: usize) -> Option<Vec<usize>> {
        let corpus = self.corpus;
        let first = match corpus.settings.class {
            Some(_) => FEWEST_POSITIVES,
            None => corpus.by_class(&corpus.pools.get(Pool::Task)[0]).len().max(FEWEST_IMAGES),
        };
        let available =
            self.repeats.iter().map(|draw| growing(corpus, &draw.train[source]).count());
        let most = available.fold(MOST_IMAGES.max(2 * first), usize::min);
        let doubling = (0..).map(|step| first << step);
        let sizes: Vec<usize> =
            doubling.take_while(|size| 100 * size < NEAREST_PERCENT * most).collect();
        (!sizes.is_empty()).then(|| [sizes, vec![most]].concat())
    }

    /// Trains one probe, and scores it on each target.
    fn fit(&self, Draw { train, test }: &Draw, source: usize, size: usize) -> Vec<Rounds> {
        let (corpus, label) = (self.corpus, |image| self.corpus.task_label(image));
        let negatives = train[source].iter().copied().filter(|&image| is_negative(corpus, image));
        let training: Vec<ImageId> = growing(corpus, &train[source])
            .take(size)
            .chain(negatives.take(self.negatives))
            .collect();
        let scores =
            corpus.quick_scores(&training, label, &test.concat(), corpus.task_names().len());
        let mut rows = scores.rows();
        test.iter().map(|images| self.score(images.iter().copied().zip(rows.by_ref()))).collect()
    }

    /// Accuracy, or with `--class` average precision.
    fn score<'s>(&self, scores: impl Iterator<Item = (ImageId, &'s [f32])>) -> Rounds {
        let (corpus, rounds) = (self.corpus, self.bootstrap.rounds.iter());
        if corpus.settings.class.is_some() {
            let margins =
                scores.map(|(image, row)| (image, row[1] - row[0], corpus.task_label(image) == 1));
            let ranking = Ranking::new(corpus, &self.bootstrap, margins);
            rounds.map(|weights| ranking.average_precision(weights)).collect()
        } else {
            let hits =
                scores.map(|(image, row)| (image, 0.0, argmax(row) == corpus.task_label(image)));
            let ranking = Ranking::new(corpus, &self.bootstrap, hits);
            rounds.map(|weights| ranking.hit_rate(weights)).collect()
        }
    }
}

/// The mean score in each round, plus one repeat's scaled deviation, which stands for the variance
/// due to the training images.
///
/// Repeats that each train on a large `share` of one dataset cannot average that variance away.
fn over_repeats(repeats: &[&Rounds], share: f64) -> Option<Vec<f64>> {
    let mean = |round: usize| {
        let scores = || repeats.iter().filter_map(|repeat| repeat[round]);
        scores().next().map(|_| scores().sum::<f64>() / scores().count() as f64)
    };
    let (observed, count) = (mean(OBSERVED)?, repeats.len());
    let overlap = count as f64 * share / (1.0 - share).max(LEAST_UNUSED_SHARE);
    let scale = ((1.0 + overlap) / (count - 1) as f64).sqrt();
    let deviation = |round: usize| {
        let sign = if (round / count).is_multiple_of(2) { scale } else { -scale };
        sign * repeats[round % count][OBSERVED].map_or(0.0, |score| score - observed)
    };
    let resampled = |round| mean(round).unwrap_or(observed) + deviation(round);
    Some([observed].into_iter().chain((OBSERVED + 1..repeats[0].len()).map(resampled)).collect())
}
