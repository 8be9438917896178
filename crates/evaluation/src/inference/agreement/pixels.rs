//! Compares a segmenter's masks with those in a folder, by the pixels of each true and predicted
//! class. Every score follows from those.

use corpus::Result;

use super::{Compared, Comparison, Given, OTHER_KIND};
use crate::inference::ModelUnderTest;
use crate::inference::kinds::Confusion;
use crate::task::Segmentation;

/// Up to this, the share of pixels that change their class and the change of the image's mean IoU
/// come from how the mask was resized.
const SAME: f64 = 0.03;
/// Beyond these, an object is in one mask and not in the other.
const CLEAR_PIXELS: f64 = 0.2;
const CLEAR_IOU: f64 = 0.4;

pub(in crate::inference) fn compare(
    under_test: &ModelUnderTest,
    given: &Given,
) -> Result<Compared> {
    let Some(task) = given.evaluation.task.downcast::<Segmentation>() else {
        return Ok(OTHER_KIND);
    };
    let mut confusions = vec![Confusion::new(); task.tallies.len()];
    for cell in &task.cells {
        *confusions[cell.image].entry((cell.truth, cell.predicted)).or_default() += cell.pixels;
    }
    under_test.compare_cases(&given.rows, |row, case| {
        let models = &case.scene.mask.confusion;
        Vec::from_iter((!models.is_empty()).then(|| compare_image(&confusions[row], models)))
    })
}

fn compare_image(given: &Confusion, models: &Confusion) -> Comparison {
    let shared = models.iter().filter_map(|(pair, pixels)| Some(pixels.min(*given.get(pair)?)));
    let changed = 1.0 - shared.sum::<f64>() / models.values().sum::<f64>();
    let gain = mean_iou(given) - mean_iou(models);
    if changed <= SAME && gain.abs() <= SAME {
        return Comparison::Same;
    }
    let is_clear = changed > CLEAR_PIXELS || gain.abs() > CLEAR_IOU;
    Comparison::Different { is_clear, merit: gain.total_cmp(&0.0) }
}

/// The mean is over the true classes alone, so that one stray pixel does not move it.
fn mean_iou(confusion: &Confusion) -> f64 {
    let mut classes = Vec::from_iter(confusion.keys().map(|&(truth, _)| truth));
    classes.dedup();
    let iou = |&class: &usize| {
        let touching =
            confusion.iter().filter(|((truth, given), _)| *truth == class || *given == Some(class));
        let union: f64 = touching.map(|(_, pixels)| pixels).sum();
        confusion.get(&(class, Some(class))).map_or(0.0, |shared| shared / union)
    };
    classes.iter().map(iou).sum::<f64>() / classes.len().max(1) as f64
}
