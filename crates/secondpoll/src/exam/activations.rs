//! What goes on inside the model, for usual images, test images and the field.

use model::Inner;

use super::{Case, Exam};
use crate::checks::Unmet;
use crate::error::{Error, Result};

const FEWEST_TO_REFER_TO: usize = 40;
const MOST_IMAGES: usize = 1000;
const MOST_NEURONS: usize = 2048;

pub(crate) struct Activations {
    /// What counts as usual: training images, or else test images that `test` lacks.
    pub(crate) reference: Vec<Viewed>,
    pub(crate) test: Vec<Viewed>,
    pub(crate) field: Vec<Viewed>,
    is_of_training: bool,
}

pub(crate) struct Viewed {
    pub(crate) case: Case,
    /// Empty for a model whose inside cannot be seen.
    pub(crate) layers: Vec<Vec<f32>>,
}

impl Activations {
    pub(crate) fn reference_in_words(&self) -> String {
        words::count(
            self.reference.len(),
            if self.is_of_training { "training image" } else { "other test image" },
        )
    }
}

impl Exam {
    pub(crate) fn inner(&self) -> Result<Option<Inner<'_>>> {
        self.model.network().map(Inner::new).transpose().map_err(Error::from)
    }

    pub(crate) fn activations(&self) -> Result<&Activations, Unmet> {
        let look = || {
            let inner = self.inner()?.filter(Inner::has_activations);
            let most = (self.budget / if self.field.is_empty() { 2 } else { 3 }).min(MOST_IMAGES);
            let view = |cases: &[Case]| {
                let cases = &cases[..cases.len().min(most)];
                let Some(inner) = &inner else {
                    return Ok(cases
                        .iter()
                        .map(|case| Viewed { case: case.clone(), layers: Vec::new() })
                        .collect());
                };
                self.each("Looking inside", cases, |case, canvas| {
                    let seen = inner.see(&canvas)?;
                    let thinned = |own: &Vec<f32>| {
                        own.iter()
                            .copied()
                            .step_by(own.len().div_ceil(MOST_NEURONS).max(1))
                            .collect()
                    };
                    Ok(Viewed {
                        case: Case { logits: seen.logits, ..*case },
                        layers: seen.activations.iter().map(thinned).collect(),
                    })
                })
            };
            let training: Vec<Case> = self
                .training
                .iter()
                .map(|&image| Case {
                    image,
                    label: self.study.main_class(image),
                    logits: Vec::new(),
                })
                .collect();
            let is_of_training = training.len() >= FEWEST_TO_REFER_TO;
            let (test, reference) = match () {
                _ if inner.is_none() => (&self.test[..], &[][..]),
                _ if is_of_training => (&self.test[..], &training[..]),
                _ => self.test.split_at(self.test.len() / 2),
            };
            Ok(Activations {
                reference: view(reference)?,
                test: view(test)?,
                field: view(&self.field)?,
                is_of_training,
            })
        };
        self.activations.get_or_init(look).as_ref().map_err(Unmet::clone)
    }
}
