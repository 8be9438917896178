//! The score that is lost on a test reweighted so that a cue says nothing about the label.
//!
//! Each cell of class and cue level should hold the product of their shares. Many cells are nearly
//! empty, so they are pooled into bands by how far they fall short of that.

use std::collections::{BTreeMap, BTreeSet};

use corpus::images::tally;
use corpus::{Corpus, FEWEST_CLUSTERS, ImageId, Pool};
use stats::Estimate;

use super::cause::{CueLevels, LevelOrigin};
use super::costs::Price;
use super::scored::Scored;

/// Where each further band begins, in a cell's due over what it holds.
const BAND_STARTS: [f64; 3] = [0.7, 1.5, 3.5];
/// If this much of the weight is due to cells without any image, no reweighting exists.
const MOST_MISSING: f64 = 0.1;
/// Of levels that come from pixels, up to this share is taken to be no better than a random one.
const MOST_MISPLACED: f64 = 0.1;
/// Misplaced images are taken to hide at most this share of a cost.
const MOST_DILUTION: f64 = 0.5;
const FEWEST_IN_BAND: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Cell {
    class: usize,
    level: usize,
}

struct Table {
    cells: BTreeMap<Cell, usize>,
    classes: BTreeMap<usize, usize>,
    levels: BTreeMap<usize, usize>,
    total: f64,
}

impl Table {
    fn of(cells: impl Iterator<Item = Cell> + Clone) -> Self {
        let (classes, levels) = (
            tally(cells.clone().map(|cell| cell.class)),
            tally(cells.clone().map(|cell| cell.level)),
        );
        Self { total: cells.clone().count() as f64, cells: tally(cells), classes, levels }
    }

    fn count(&self, cell: Cell) -> f64 {
        self.cells.get(&cell).map_or(0.0, |&images| images as f64)
    }

    /// Returns the images that a cell would hold under independence.
    fn due(&self, Cell { class, level }: Cell) -> f64 {
        (self.classes[&class] * self.levels[&level]) as f64 / self.total
    }

    fn all_cells(&self) -> impl Iterator<Item = Cell> {
        self.classes
            .keys()
            .flat_map(|&class| self.levels.keys().map(move |&level| Cell { class, level }))
    }
}

pub(super) fn reweighted(corpus: &Corpus, scored: &Scored, cue: &CueLevels) -> Price {
    // A detector or a segmenter is scored on whole images, where a probe is scored on their crops.
    let is_of_scenes = scored.evaluation.task.set_metric().is_some();
    let cell = |image: ImageId| {
        let class = match is_of_scenes {
            true => largest_class(corpus, image, cue.own_class),
            false => corpus.class(image).filter(|&class| Some(class) != cue.own_class),
        };
        Some(Cell {
            class: class?,
            level: *cue.levels.get(&image).or(cue.levels.get(&corpus.whole(image)))?,
        })
    };
    let known = match is_of_scenes {
        true => BTreeSet::from_iter(cue.levels.keys()),
        false => BTreeSet::from_iter(corpus.pools.only(Pool::Task).iter().chain(&scored.images)),
    };
    let all = Table::of(known.iter().filter_map(|&&image| cell(image)));
    let empty = all.all_cells().filter(|&cell| all.count(cell) == 0.0).map(|cell| all.due(cell));
    let independent = corpus.effective_size(known.iter().map(|&&image| image)) / known.len() as f64;
    let missing: f64 = empty.filter(|&due| due * independent >= FEWEST_CLUSTERS as f64).sum();
    if cue.separates_a_class
        || (cue.origin != LevelOrigin::Fitted && missing > MOST_MISSING * all.total)
    {
        return Price::Confounded;
    }

    let cells = Vec::from_iter(scored.images.iter().map(|&image| cell(image)));
    let Scored { evaluation, images } = scored;
    let cost = factors(corpus, images, &cells, &all).and_then(|factors| {
        let metric = evaluation.task.primary();
        let cost = evaluation.scorer().price_of_factors(metric, &factors)?;
        let is_stated = cue.origin == LevelOrigin::Stated;
        Some(if is_stated {
            cost
        } else {
            allow_for_dilution(cost, &factors, metric.as_mean().is_some())
        })
    });
    cost.map_or(Price::Unknown, Price::Measured)
}

/// Raises the upper end by what misplaced images may hide. They fall into each cell by its due, so
/// a cell with the factor f holds f times their usual share, and there they score as ordinary
/// images do. The rarer the images that contradict the cue, the more of the cost is hidden.
fn allow_for_dilution(cost: Estimate, factors: &[f64], is_mean: bool) -> Estimate {
    let gains =
        || factors.iter().filter(|&&factor| factor > 1.0).map(|factor| (factor, factor - 1.0));
    let gained: f64 = gains().map(|(_, gain)| gain).sum();
    let misplaced: f64 = gains().map(|(factor, gain)| gain * MOST_MISPLACED * factor).sum();
    let dilution = (misplaced / gained.max(f64::MIN_POSITIVE)).min(MOST_DILUTION);
    let hidden = cost.value.max(0.0) * dilution / (1.0 - dilution);
    // A mean cannot lose more than the weight that changes hands.
    let moved = gained / factors.iter().sum::<f64>() / (1.0 - MOST_MISPLACED);
    let most = if is_mean { moved.max(cost.high) } else { 1.0 };
    Estimate { high: (cost.high + hidden).min(most), ..cost }
}

/// Returns the class of an image's largest object, apart from those of the class that is the cue.
/// The images without any object are a class of their own.
fn largest_class(corpus: &Corpus, image: ImageId, of_cue: Option<usize>) -> Option<usize> {
    let boxes = &corpus.image(image).boxes;
    let objects = boxes.iter().filter(|object| Some(object.class) != of_cue);
    let largest = objects.max_by(|a, b| a.rect.area().total_cmp(&b.rect.area()));
    let bare = || corpus.class(image).unwrap_or(corpus.classes().len());
    largest.map(|object| object.class).or_else(|| boxes.is_empty().then(bare))
}

/// Returns the weight that gives each image's band its due, or `None` if a band that is due much
/// has too few images. `all` has more images than the test, so it decides the bands.
fn factors(
    corpus: &Corpus,
    images: &[ImageId],
    cells: &[Option<Cell>],
    all: &Table,
) -> Option<Vec<f64>> {
    let test = Table::of(cells.iter().flatten().copied());
    let band_of = |cell: Cell| {
        let shortfall = (all.due(cell) + 1.0) / (all.count(cell) + 1.0);
        BAND_STARTS.partition_point(|&start| start <= shortfall)
    };
    let (mut factors, mut pooled) = (vec![0.0; images.len()], BTreeSet::new());
    for band in (0..=BAND_STARTS.len()).rev() {
        pooled.extend(test.all_cells().filter(|&cell| band_of(cell) == band));
        let rows = Vec::from_iter(
            (0..images.len()).filter(|&row| cells[row].is_some_and(|cell| pooled.contains(&cell))),
        );
        let due: f64 = pooled.iter().map(|&cell| test.due(cell)).sum();
        if corpus.count_clusters(rows.iter().map(|&row| images[row])) < FEWEST_IN_BAND {
            (due <= MOST_MISSING * test.total).then_some(())?;
            if band > 0 {
                continue;
            }
        }
        // Within a band each class gets its due, since classes differ in difficulty.
        let mut of_class: BTreeMap<usize, [f64; 2]> = BTreeMap::new();
        for cell in std::mem::take(&mut pooled) {
            let [due, count] = of_class.entry(cell.class).or_default();
            (*due, *count) = (*due + test.due(cell), *count + test.count(cell));
        }
        let reached: f64 =
            of_class.values().filter(|[_, count]| *count > 0.0).map(|[due, _]| due).sum();
        for row in rows {
            let [class_due, count] = of_class[&cells[row]?.class];
            factors[row] = class_due / count * due / reached;
        }
    }
    Some(factors)
}

#[cfg(test)]
mod tests {
    use corpus::Mode;

    use super::*;
    use crate::testing::{corpus, table};

    /// For 200 cats and 200 dogs, of which the first `usual` have their class's level of the cue.
    fn price(usual: usize, is_right: fn(ImageId, bool) -> bool) -> Price {
        let corpus = corpus(Mode::Audit, &[table("label", &[("cat", 200), ("dog", 200)])]);
        let is_usual = |image: ImageId| image % 200 < usual;
        let levels =
            (0..400).map(|image| (image, usize::from((image < 200) == is_usual(image)))).collect();
        let answers = (0..400).map(|image| (image, is_right(image, is_usual(image)))).collect();
        reweighted(
            &corpus,
            &Scored::of_answers(&corpus, answers),
            &CueLevels {
                levels,
                own_class: None,
                origin: LevelOrigin::Stated,
                separates_a_class: false,
            },
        )
    }

    #[test]
    fn a_model_that_follows_the_cue_falls_to_chance_and_one_that_ignores_it_loses_nothing() {
        let Price::Measured(follows) = price(180, |_, is_usual| is_usual) else { panic!() };
        assert!((follows.value - (0.9 - 0.5)).abs() < 1e-9 && follows.low > 0.35);
        let Price::Measured(ignores) = price(180, |image, _| image % 4 > 0) else { panic!() };
        assert!(ignores.value.abs() < 1e-9 && ignores.low < -0.02 && ignores.high > 0.02);
    }

    #[test]
    fn the_interval_reaches_the_cost_that_misplaced_levels_hide() {
        // The model follows a cue that 90% of each class have, but 4% of the levels were misread.
        let corpus = corpus(Mode::Audit, &[table("label", &[("cat", 2000), ("dog", 2000)])]);
        let is_usual = |image: ImageId| image % 2000 < 1800;
        let level = |image: ImageId| (image < 2000) ^ is_usual(image) ^ image.is_multiple_of(25);
        let scored =
            Scored::of_answers(&corpus, (0..4000).map(|image| (image, is_usual(image))).collect());
        let [stated, detected] = [LevelOrigin::Stated, LevelOrigin::Detected].map(|origin| {
            let levels = (0..4000).map(|image| (image, usize::from(level(image)))).collect();
            let cue = CueLevels { levels, own_class: None, origin, separates_a_class: false };
            let Price::Measured(cost) = reweighted(&corpus, &scored, &cue) else { panic!() };
            cost.high
        });
        assert!(stated < 0.3 && (0.4..0.45).contains(&detected), "{stated} {detected}");
    }

    #[test]
    fn without_overlap_there_is_no_reweighting() {
        assert_eq!(price(200, |_, _| true), Price::Confounded);
        assert_eq!(price(199, |_, _| true), Price::Unknown);
    }
}
