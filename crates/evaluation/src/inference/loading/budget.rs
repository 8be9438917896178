//! How often each check may run the model.

use std::cell::LazyCell;
use std::ops::Range;

use model::Predictor;
use vision::Canvas;

use crate::config::Budget;

/// Two minutes on two cores, less the time to read the images.
const CORE_SECONDS: f64 = 200.0;
/// What one core with AVX2 does in a second, and spends on altering and preparing a pixel.
const MULTIPLY_ADDS_A_SECOND: f64 = 28e9;
const SECONDS_A_PIXEL: f64 = 4e-8;
/// On a CPU a check gets at most this many pixels, within these numbers of passes.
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
    /// A check's passes through a rewritten copy, which gains nothing from a GPU or from batches.
    pub(super) inner: usize,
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
    let network = model.network();
    let speedup = network.map_or(1, |network| network.device.speedup());
    // The arithmetic of a fixed batch is shared among its images.
    let sharers = network.map_or(1, |network| network.least_rows().min(model.batcher().rows()));
    let arithmetic = LazyCell::new(|| network?.multiply_adds(trial));
    let on_cpu = |sharers: usize| usual(arithmetic.map(|all| all / sharers as f64), pixels, checks);
    let [a_check, scored] = match stated {
        Some(Budget::Passes(passes)) => [passes, 0],
        Some(Budget::Seconds(seconds)) => [(seconds / seconds_a_pass / checks as f64) as usize, 0],
        None => on_cpu(sharers).map(|passes| passes.max(1) * speedup),
    };
    let a_check = a_check.clamp(1, MOST_PASSES);
    let inner = match speedup * sharers {
        1 => a_check,
        gain => on_cpu(1)[0].max(a_check / gain).clamp(1, a_check),
    };
    Passes { a_check, scored: scored.max(a_check), inner }
}

/// Returns the passes of a check and the images to score, by default on a CPU.
fn usual(multiply_adds: Option<f64>, pixels: usize, checks: usize) -> [usize; 2] {
    let useful = (USEFUL_PIXELS / pixels).clamp(USEFUL_PASSES.start, USEFUL_PASSES.end);
    let Some(arithmetic) = multiply_adds else { return [useful, 0] };
    let seconds = arithmetic / MULTIPLY_ADDS_A_SECOND + pixels as f64 * SECONDS_A_PIXEL;
    let all = (CORE_SECONDS / seconds) as usize;
    let step = STEPS.into_iter().rfind(|&step| step <= all / 3).unwrap_or(0);
    [(all / checks).max(step).min(useful), (all - step).min(IMAGES_TO_SCORE)]
}
