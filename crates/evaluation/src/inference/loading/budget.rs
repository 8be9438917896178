//! How often each check may run the model.

use std::ops::Range;

use model::Predictor;
use vision::Canvas;

use crate::config::Budget;

/// Two minutes on two cores, less the time to read the images.
const CORE_SECONDS: f64 = 200.0;
/// What one core with AVX2 does in a second, and spends on altering and preparing a pixel.
const MULTIPLY_ADDS_A_SECOND: f64 = 28e9;
const SECONDS_A_PIXEL: f64 = 4e-8;
/// A check gets at most this many pixels, within these numbers of passes.
const USEFUL_PIXELS: usize = 1000 * 224 * 224;
const USEFUL_PASSES: Range<usize> = 1000..10_000;
const MOST_PASSES: usize = 10_000_000;
/// The passes below which `background`, a detector's `stress`, and a classifier's `stress` and
/// `saliency` cannot conclude. They spend nothing then.
const STEPS: [usize; 3] = [64, 340, 480];
/// Beyond its share, a slow model is scored on up to this many images.
const IMAGES_TO_SCORE: usize = 300;

pub(super) struct Passes {
    pub(super) a_check: usize,
    /// The test images that a detector or a segmenter is scored on.
    pub(super) scored: usize,
}

/// The budget is shared among all the `checks` that could run, so that `--only` changes no number.
pub(super) fn passes(
    stated: Option<Budget>,
    model: &dyn Predictor,
    trial: &Canvas,
    seconds_a_pass: f64,
    checks: usize,
) -> Passes {
    let pixels: usize = trial.size().iter().product();
    let useful = (USEFUL_PIXELS / pixels).clamp(USEFUL_PASSES.start, USEFUL_PASSES.end);
    let (a_check, scored) = match stated {
        Some(Budget::Passes(passes)) => (passes, 0),
        Some(Budget::Seconds(seconds)) => ((seconds / seconds_a_pass / checks as f64) as usize, 0),
        None => match model.network().and_then(|network| network.multiply_adds(trial)) {
            None => (useful, 0),
            Some(arithmetic) => {
                let seconds = arithmetic / MULTIPLY_ADDS_A_SECOND + pixels as f64 * SECONDS_A_PIXEL;
                let all = (CORE_SECONDS / seconds) as usize;
                let step = STEPS.into_iter().rfind(|&step| step <= all / 3).unwrap_or(0);
                ((all / checks).max(step).min(useful), (all - step).min(IMAGES_TO_SCORE))
            }
        },
    };
    let a_check = a_check.clamp(1, MOST_PASSES);
    Passes { a_check, scored: scored.max(a_check) }
}
