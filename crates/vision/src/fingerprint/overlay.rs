//! Lays one thumbnail exactly over another (Lucas and Kanade), and compares their edges by patch.

use multiversion::multiversion;

use super::{Fingerprint, Grid, Placement, SIDE};

const MOST_STEPS: usize = 6;
/// Pixels left out along each edge, where resampling lacks its neighbours.
const MARGIN: usize = 2;
const PATCH: usize = 4;
/// How far each edge of a copy may lie inside and outside the original's, as a share of its side.
const REACH: std::ops::RangeInclusive<f32> = -0.06..=0.16;
/// The squared edge strength, summed over a patch, that rounding and compression alone can make.
const NOISE: f32 = 16.0 * 2.0;
/// Brightening has begun to clip detail in a pixel of the thumbnail that is above this level.
const CLIPPING_LEVEL: f32 = 232.0;
const WHITE: f32 = 250.0;
/// A change of mean level beyond this is a change of exposure.
const RETONING: f32 = 10.0;
const FEWEST_PATCHES: usize = 6;
/// Any simple shape on a plain ground can be shifted onto another of its kind, so a crop needs more.
const FEWEST_PATCHES_MOVED: usize = 16;
/// Other shots of one object, and other objects of one outline, stay below this.
const LEAST_AGREEMENT: f32 = 0.98;
/// For a copy that is plainly brighter or darker yet has not moved at all, since clipping costs edges.
const LEAST_AGREEMENT_RETONED: f32 = 0.95;

pub(super) fn fits(original: &Fingerprint, copy: &Fingerprint, placement: Placement) -> bool {
    let (original, copy) =
        (smoothed(&original.grid()), smoothed(&placement.turn.apply(&copy.grid())));
    // Most copies have not moved, and clipped highlights would only mislead an alignment.
    let in_place = Comparison::of(&original, &copy);
    let least = if in_place.is_retoned { LEAST_AGREEMENT_RETONED } else { LEAST_AGREEMENT };
    in_place.reaches(least, FEWEST_PATCHES)
        || align(&original, &copy, placement).is_some_and(|part| {
            Comparison::of(&part, &copy).reaches(LEAST_AGREEMENT, FEWEST_PATCHES_MOVED)
        })
}

struct Comparison {
    agreement: f32,
    patches: usize,
    /// One is plainly brighter than the other, where both are not white anyway.
    is_retoned: bool,
}

impl Comparison {
    fn of(a: &Grid, b: &Grid) -> Self {
        let levels =
            a.as_flattened().iter().zip(b.as_flattened()).filter(|(a, b)| a.min(**b) < WHITE);
        let (sum, count) =
            levels.fold((0.0, 1.0), |(sum, count), (a, b)| (sum + a - b, count + 1.0));
        let lead: f32 = sum / count;
        let (brighter, darker) = if lead > 0.0 { (a, b) } else { (b, a) };
        let is_retoned = lead.abs() > RETONING;
        let (agreement, patches) = agreement(brighter, darker, is_retoned);
        Self { agreement, patches, is_retoned }
    }

    fn reaches(&self, agreement: f32, patches: usize) -> bool {
        self.agreement >= agreement && self.patches >= patches
    }
}

#[inline(always)]
fn transposed(grid: &Grid) -> Grid {
    std::array::from_fn(|y| std::array::from_fn(|x| grid[x][y]))
}

/// Each row becomes a weighted sum of the rows from the one that `taps` names on.
#[inline(always)]
fn mixed_rows<const N: usize>(grid: &Grid, taps: impl Fn(usize) -> (isize, [f32; N])) -> Grid {
    let mut mixed = [[0.0; SIDE]; SIDE];
    for (y, sums) in mixed.iter_mut().enumerate() {
        let (first, weights) = taps(y);
        for (row, weight) in (first..).zip(weights) {
            let row = &grid[row.clamp(0, SIDE as isize - 1) as usize];
            sums.iter_mut().zip(row).for_each(|(sum, value)| *sum += weight * value);
        }
    }
    mixed
}

/// Without the finest detail, which two samplings of one scene do not share.
#[multiversion(targets("x86_64+avx2"))]
fn smoothed(grid: &Grid) -> Grid {
    let taps = |row: usize| (row as isize - 1, [0.12, 0.76, 0.12]);
    transposed(&mixed_rows(&transposed(&mixed_rows(grid, taps)), taps))
}

/// The Catmull-Rom taps for one row of a window that is stretched over the whole side.
#[inline(always)]
fn cubic([start, end]: [f32; 2], row: usize) -> (isize, [f32; 4]) {
    let place = start * SIDE as f32 + (row as f32 + 0.5) * (end - start) - 0.5;
    let t = place - place.floor();
    let weights = [
        ((2.0 - t) * t - 1.0) * t,
        (3.0 * t - 5.0) * t * t + 2.0,
        ((4.0 - 3.0 * t) * t + 1.0) * t,
        (t - 1.0) * t * t,
    ];
    (place.floor() as isize - 1, weights.map(|weight| weight / 2.0))
}

/// Slopes down and across, per pixel.
#[inline(always)]
fn slopes(grid: &Grid) -> [Grid; 2] {
    let taps = |row: usize| (row as isize - 1, [-0.5, 0.0, 0.5]);
    let across = grid
        .map(|row| std::array::from_fn(|x| (row[(x + 1).min(SIDE - 1)] - row[x.max(1) - 1]) / 2.0));
    [mixed_rows(grid, taps), across]
}

#[inline(always)]
fn inner_product(a: &Grid, b: &Grid) -> f32 {
    let mut lanes = [0.0; SIDE];
    for (a, b) in a[MARGIN..SIDE - MARGIN].iter().zip(&b[MARGIN..]) {
        lanes = std::array::from_fn(|x| lanes[x] + a[x] * b[x]);
    }
    lanes[MARGIN..SIDE - MARGIN].iter().sum()
}

/// The part of `original` that `copy` shows, by regression on the copy's slopes.
#[multiversion(targets("x86_64+avx2"))]
fn align(original: &Grid, copy: &Grid, placement: Placement) -> Option<Grid> {
    let (ones, [down, across]) = ([[1.0; SIDE]; SIDE], slopes(copy));
    let mean = inner_product(copy, &ones) / inner_product(&ones, &ones);
    let offset = |place: usize| (place as f32 + 0.5) / SIDE as f32 - 0.5;
    let stretch_down: Grid = std::array::from_fn(|y| down[y].map(|slope| slope * offset(y)));
    let stretch_across: Grid = across.map(|row| std::array::from_fn(|x| row[x] * offset(x)));
    let terms = [
        &copy.map(|row| row.map(|level| level - mean)),
        &ones,
        &down,
        &stretch_down,
        &across,
        &stretch_across,
    ];
    let mut products = [[0.0; 6]; 6];
    for (i, j) in (0..6).flat_map(|i| (0..=i).map(move |j| (i, j))) {
        products[i][j] = inner_product(terms[i], terms[j]);
        products[j][i] = products[i][j];
    }
    let mut windows = [placement.down, placement.across];
    for step in 1..=MOST_STEPS {
        let part = transposed(&mixed_rows(original, |row| cubic(windows[0], row)));
        let part = transposed(&mixed_rows(&part, |column| cubic(windows[1], column)));
        let mut targets = [0.0; 6];
        targets
            .iter_mut()
            .zip(terms)
            .for_each(|(target, term)| *target = inner_product(term, &part));
        let [gain, _, moves @ ..] = solve(products, targets);
        if gain.is_nan() || gain <= 0.0 {
            return None;
        }
        if step == MOST_STEPS || moves.iter().all(|pixels| pixels.abs() < 0.04 * gain) {
            return Some(part);
        }
        for ([start, end], [shift, stretch]) in windows.iter_mut().zip(moves.as_chunks().0) {
            let share = (*end - *start) / (gain * SIDE as f32);
            (*start, *end) =
                (*start - share * (shift - stretch / 2.0), *end - share * (shift + stretch / 2.0));
            if !REACH.contains(start) || !REACH.contains(&(1.0 - *end)) {
                return None;
            }
        }
    }
    None
}

/// Gauss-Jordan elimination. The ridge keeps still what the image cannot tell, as along stripes.
fn solve(mut matrix: [[f32; 6]; 6], mut targets: [f32; 6]) -> [f32; 6] {
    (0..6).for_each(|i| matrix[i][i] += 1.0);
    for (pivot, row) in (0..36).map(|i| (i / 6, i % 6)).filter(|(pivot, row)| pivot != row) {
        let (factor, pivot_row) = (matrix[row][pivot] / matrix[pivot][pivot], matrix[pivot]);
        matrix[row].iter_mut().zip(pivot_row).for_each(|(value, above)| *value -= factor * above);
        targets[row] -= factor * targets[pivot];
    }
    std::array::from_fn(|i| targets[i] / matrix[i][i])
}

/// The mean correlation of slopes over the patches that have any, and their number.
fn agreement(brighter: &Grid, darker: &Grid, may_clip: bool) -> (f32, usize) {
    let ([a_down, a_across], [b_down, b_across]) = (slopes(brighter), slopes(darker));
    let clipped = |(y, x): (usize, usize)| brighter[y][x] > CLIPPING_LEVEL && darker[y][x] < WHITE;
    let corners = (MARGIN..SIDE - MARGIN).step_by(PATCH);
    let (mut sum, mut patches) = (0.0, 0);
    for (top, left) in corners.clone().flat_map(|top| corners.clone().map(move |left| (top, left)))
    {
        let (mut shared, mut own, mut others, mut pixels) = (0.0, 0.0, 0.0, 0);
        for (y, x) in (0..PATCH * PATCH).map(|i| (top + i / PATCH, left + i % PATCH)) {
            if may_clip
                && [(y, x), (y - 1, x), (y + 1, x), (y, x - 1), (y, x + 1)].into_iter().any(clipped)
            {
                continue;
            }
            shared += a_down[y][x] * b_down[y][x] + a_across[y][x] * b_across[y][x];
            own += a_down[y][x].powi(2) + a_across[y][x].powi(2);
            others += b_down[y][x].powi(2) + b_across[y][x].powi(2);
            pixels += 1;
        }
        if f32::max(own, others) > NOISE && pixels > PATCH {
            let slack = NOISE / 4.0;
            sum += (shared + slack) / ((own + slack) * (others + slack)).sqrt();
            patches += 1;
        }
    }
    (sum / patches.max(1) as f32, patches)
}
