//! The checks of `examine`.

mod accuracy;
mod background;
mod context;
mod mutation;
mod neuron_coverage;
mod out_of_distribution;
mod robustness;
mod saliency;
mod stress;
#[cfg(test)]
mod testing;

use corpus::scan::PREVIEW_SIDE;
use corpus::{FEWEST_CLUSTERS, Need, SkipReason};
use evaluation::ModelUnderTest;
use evaluation::inference::{Activations, Case, Objects};
use report::{Coverage, Tile};
use stats::{Estimate, auc, wilson};
use vision::Canvas;

use crate::dataset::files;
use crate::engine::{Runnable, Subject};

impl Subject for ModelUnderTest {
    const CHECKS: &[&dyn Runnable<Self>] = &[
        &files::CHECK,
        &accuracy::CHECK,
        &background::CHECK,
        &context::CHECK,
        &saliency::CHECK,
        &stress::CHECK,
        &out_of_distribution::CHECK,
        &neuron_coverage::CHECK,
        &mutation::CHECK,
        &robustness::CHECK,
    ];
    const UNIT: &str = "image";

    /// The field's images need no labels, so only the tested dataset counts.
    fn doubts(&self) -> Vec<&readings::Reading> {
        self.corpus.datasets[0].doubts().collect()
    }

    fn coverage(&self, _: &[Need]) -> Coverage {
        self.corpus.coverage(&[])
    }
}

/// A share above this is a majority.
const MAJORITY: f64 = 0.5;
const CHANCE_AUC: f64 = 0.5;

/// Declares that a check needs a decision about the whole image.
fn classifier_only(under_test: &ModelUnderTest) -> Result<Vec<Need>, SkipReason> {
    let reason =
        || SkipReason::needs("a classifier; it is not defined for a detector or a segmenter");
    (!under_test.profile().locates).then(Vec::new).ok_or_else(reason)
}

/// Blames too few images on the budget, so that they do not read as ones that the model got wrong.
fn affordable_images(
    check: &str,
    budget: usize,
    passes_an_image: usize,
) -> Result<usize, SkipReason> {
    let needed = FEWEST_CLUSTERS * passes_an_image;
    (budget >= needed).then_some(budget / passes_an_image).ok_or_else(|| {
        SkipReason::TooLittleEvidence(format!(
            "The budget is too small for {check}, which needs {FEWEST_CLUSTERS} images. Give \
             --budget {needed} or more."
        ))
    })
}

/// `kind` qualifies the images.
fn ensure_enough(check: &str, images: usize, kind: &str) -> Result<(), SkipReason> {
    (images >= FEWEST_CLUSTERS).then_some(()).ok_or_else(|| {
        SkipReason::TooLittleEvidence(format!(
            "Too few images for {check}: {images} {kind} within the budget, of {FEWEST_CLUSTERS} \
             needed. Add images, or raise --budget."
        ))
    })
}

/// Returns the AUC of a score that is higher in the field, with Wilson's interval for the fewer images.
fn field_auc(under_test: &ModelUnderTest, test: &[f32], field: &[f32]) -> Option<Estimate> {
    let negatives = test.iter().map(|&score| (score, false));
    let scores: Vec<_> = negatives.chain(field.iter().map(|&score| (score, true))).collect();
    let trials = test.len().min(field.len()) as f64;
    Some(wilson(auc(&scores)?, trials, under_test.corpus.settings.confidence))
}

/// Says how the objects were found, for a check that has measured with them.
fn objects_in_words(under_test: &ModelUnderTest) -> String {
    under_test.objects().map(Objects::in_words).unwrap_or_default()
}

/// Names the reference images, for a check that has measured with the activations.
fn reference_in_words(under_test: &ModelUnderTest) -> String {
    under_test.activations().map(Activations::reference_in_words).unwrap_or_default()
}

/// Makes the tile of an altered image.
fn tile(
    under_test: &ModelUnderTest,
    case: &Case,
    canvas: &Canvas,
    caption: impl Into<String>,
) -> Tile {
    let mut tile = Tile {
        image: None,
        jpeg: Some(canvas.to_picture().preview(PREVIEW_SIDE)),
        ..under_test.corpus.tile(case.image, caption)
    };
    if under_test.corpus.blob(case.image).has_burnt_in_text() {
        tile.withhold_picture();
    }
    tile
}
