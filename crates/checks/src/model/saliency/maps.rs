//! Saliency maps, and the deletion curves that test how faithful they are.

use corpus::Result;
use evaluation::ModelUnderTest;
use evaluation::inference::{Case, softmax};
use rand::RngExt;
use rand::seq::SliceRandom;
use vision::{Canvas, Plane};

/// A grey patch of two by two cells visits every place on a grid of this side.
const GRID: usize = 8;
pub(super) const OCCLUSIONS: usize = (GRID - 1) * (GRID - 1);
/// The cells along a side of a random mask.
const RISE_CELLS: usize = 7;
/// The side of a map by RISE.
const RISE_SIDE: usize = 28;
/// This keeps a place that every mask hid from a division by zero.
const LEAST_EXPOSURE: f32 = 1e-6;
/// The shares of the image that are deleted in turn.
pub(super) const DELETED: [f64; 6] = [0.0, 0.125, 0.25, 0.5, 0.75, 1.0];
/// The standard deviation of the centre baseline, as a share of the side.
const CENTRE_SPREAD: f32 = 0.2;

/// The true class's probability at each of `DELETED`, for two orders of deletion.
pub(super) struct DeletionCurves {
    pub(super) by_saliency: Vec<f64>,
    pub(super) at_random: Vec<f64>,
}

fn faded(canvas: &Canvas, kept: &Plane) -> Canvas {
    canvas.faded(kept.enlarged(canvas.size()).values())
}

fn probability(under_test: &ModelUnderTest, case: &Case, logits: &[f32]) -> f32 {
    let outputs = softmax(logits).into_iter().zip(&under_test.classes);
    outputs.filter(|(_, class)| **class == case.label).map(|(probability, _)| probability).sum()
}

/// Maps each cell's mean loss of margin under the patches that cover it (Zeiler and Fergus, 2014).
///
/// A probability would hardly move for a confident model.
pub(super) fn occlusion(
    under_test: &ModelUnderTest,
    case: &Case,
    canvas: &Canvas,
) -> Result<Plane> {
    let (mut sums, mut covers) = ([0.0; GRID * GRID], [0.0; GRID * GRID]);
    for corner in (0..OCCLUSIONS).map(|place| place + place / (GRID - 1)) {
        let cells = [0, 1, GRID, GRID + 1].map(|offset| corner + offset);
        let kept = Plane::new(
            GRID,
            (0..GRID * GRID).map(|cell| f32::from(!cells.contains(&cell))).collect(),
        );
        let loss = under_test.margin(case, &case.logits)
            - under_test.margin(case, &under_test.logits_of(case, &faded(canvas, &kept))?);
        cells
            .into_iter()
            .for_each(|cell| (sums[cell], covers[cell]) = (sums[cell] + loss, covers[cell] + 1.0));
    }
    Ok(Plane::new(
        GRID,
        sums.iter().zip(covers).map(|(sum, covers)| (sum / covers).max(0.0)).collect(),
    ))
}

/// Maps how much each place raises the class's probability under random masks (Petsiuk, 2018).
pub(super) fn rise(
    under_test: &ModelUnderTest,
    case: &Case,
    canvas: &Canvas,
    masks: usize,
) -> Result<Plane> {
    let mut random = under_test.random(case, "rise");
    let [mut scores, mut exposures] = [(); 2].map(|()| vec![0.0f32; RISE_SIDE * RISE_SIDE]);
    let mut total = 0.0;
    for _ in 0..masks {
        let cells = Plane::new(
            RISE_CELLS + 1,
            (0..(RISE_CELLS + 1).pow(2)).map(|_| f32::from(random.random::<bool>())).collect(),
        );
        let [across, down] = [(); 2].map(|()| random.random::<f32>() - 0.5);
        let mask = |[width, height]: [usize; 2]| {
            let at = |place: usize, length: usize| {
                (place as f32 + 0.5) * RISE_CELLS as f32 / length as f32
            };
            (0..width * height)
                .map(|i| cells.between(across + at(i % width, width), down + at(i / width, height)))
                .collect::<Vec<_>>()
        };
        let score = probability(
            under_test,
            case,
            &under_test.logits_of(case, &canvas.faded(&mask(canvas.size())))?,
        );
        total += score;
        for (place, kept) in mask([RISE_SIDE; 2]).into_iter().enumerate() {
            scores[place] += score * kept;
            exposures[place] += kept;
        }
    }
    let mean_score = total / masks as f32;
    let excess = |(score, exposure): (f32, f32)| {
        (score / exposure.max(LEAST_EXPOSURE) - mean_score).max(0.0)
    };
    Ok(Plane::new(RISE_SIDE, scores.into_iter().zip(exposures).map(excess).collect()))
}

/// Returns the class's probability as cells are deleted: the most salient first, and then at random.
pub(super) fn deletion(
    under_test: &ModelUnderTest,
    case: &Case,
    canvas: &Canvas,
    map: &Plane,
) -> Result<DeletionCurves> {
    let mut at_random: Vec<usize> = (0..map.values().len()).collect();
    at_random.shuffle(&mut under_test.random(case, "deletion"));
    let mut by_saliency = at_random.clone();
    by_saliency.sort_by(|&a, &b| map.values()[b].total_cmp(&map.values()[a]));
    let after_deleting = |cells: &[usize]| {
        let mut kept = vec![1.0; map.values().len()];
        cells.iter().for_each(|&cell| kept[cell] = 0.0);
        let logits = match cells {
            [] => case.logits.clone(),
            _ => under_test.logits_of(case, &faded(canvas, &Plane::new(map.width(), kept)))?,
        };
        Ok(probability(under_test, case, &logits).into())
    };
    let curve = |order: &[usize]| -> Result<Vec<f64>> {
        let deleted = |share: &f64| &order[..(share * order.len() as f64) as usize];
        DELETED.iter().map(deleted).map(after_deleting).collect()
    };
    Ok(DeletionCurves { by_saliency: curve(&by_saliency)?, at_random: curve(&at_random)? })
}

/// Returns the baseline that always points at the centre.
pub(super) fn centre() -> Plane {
    let away = |place: usize| ((place as f32 + 0.5) / GRID as f32 - 0.5) / CENTRE_SPREAD;
    Plane::new(
        GRID,
        (0..GRID * GRID)
            .map(|cell| (-0.5 * (away(cell % GRID).powi(2) + away(cell / GRID).powi(2))).exp())
            .collect(),
    )
}
