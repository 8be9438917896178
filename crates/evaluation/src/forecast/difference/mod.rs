//! How the field can be told from the test set, without any of its labels.

mod gap;
mod images;

use stats::survey::Design;

use super::detector::Scenes;
use crate::attribute::Attribute;
use crate::input::{Evaluation, Field};
pub(super) use gap::{Gap, Values};
pub(super) use images::Images;

/// Each comparison's chance of a false difference. All columns together make one comparison.
pub(super) const CHANCE: f64 = 0.004;
/// What to ask of a classifier's scores for about that chance. Each row helps to score the others,
/// which up to doubles the variance of their mean.
pub(super) const CROSS_FITTED_CHANCE: f64 = 0.0002;

/// What is known of both the test set and the field.
pub(super) struct Evidence<'a> {
    evaluation: &'a Evaluation,
    field: &'a Field,
    /// The error says why the images are not at hand.
    pub(super) images: Result<Images<'a>, String>,
    pub(super) scenes: Option<Scenes>,
}

impl<'a> Evidence<'a> {
    pub(super) fn new(evaluation: &'a Evaluation, field: &'a Field) -> Self {
        let (images, scenes) = (Images::new(evaluation, field), Scenes::new(evaluation, field));
        Self { evaluation, field, images, scenes }
    }

    /// Any clear difference between the two as they are.
    pub(super) fn any(&self) -> Option<String> {
        let Self { evaluation, field, .. } = *self;
        let designs = [&evaluation.image_design(), &field.sample.design];
        let compare = |subject, values: Values| {
            Gap::find(values, designs, CHANCE).map(|gap| Difference::new(subject, gap))
        };
        let confidence = || {
            let confidences = super::confidences(evaluation)?.concat();
            compare("the model's confidence", Values::Numbers(&confidences))
        };
        let agreement = || {
            let counts = Vec::from_iter(field.agreement.iter().map(|&count| f64::from(count)));
            (!counts.is_empty()).then_some(())?;
            compare("the number of other models that agree", Values::Numbers(&counts))
        };
        let answers =
            || compare("the model's answers", Values::Levels(&answers(evaluation, field)?));
        let found = self
            .in_the_images(designs, &[])
            .or_else(confidence)
            .or_else(agreement)
            .or_else(answers);
        Some(found?.sentence("test set"))
    }

    /// A difference that is left when the test set has these `weights`, which stand for the `covered`
    /// part of the field. The `adjusted` columns have diagnostics of their own.
    pub(super) fn left_by(
        &self,
        weights: &[f64],
        covered: Option<&Design>,
        adjusted: &[Attribute],
    ) -> Option<String> {
        let test = self.evaluation.test.design.reweighted(weights.to_vec());
        let designs = [&test, covered.unwrap_or(&self.field.sample.design)];
        Some(self.in_the_images(designs, adjusted)?.sentence("reweighted test set"))
    }

    /// A difference in the images' conditions, in the objects on them, or in their features.
    fn in_the_images(&self, designs: [&Design; 2], adjusted: &[Attribute]) -> Option<Difference> {
        let is_adjusted = |name: &String| adjusted.iter().any(|column| &column.name == name);
        let columns = Vec::from_iter(
            self.field.conditions.iter().filter(|column| !is_adjusted(&column.name)),
        );
        let in_column = |column: &&Attribute| {
            let values =
                column.numbers.as_deref().map_or(Values::Levels(&column.codes), Values::Numbers);
            let gap = Gap::find(values, designs, CHANCE / columns.len() as f64)?;
            Some(Difference::new(&format!("the column `{}`", column.name), gap))
        };
        let in_scenes = || self.scenes.as_ref()?.difference(designs);
        let in_features = || {
            let gap = self.images.as_ref().ok()?.gap(designs.map(Design::weights))?;
            Some(Difference::new("how a classifier rates their images", gap))
        };
        columns.iter().find_map(in_column).or_else(in_scenes).or_else(in_features)
    }
}

pub(super) struct Difference {
    subject: String,
    gap: Gap,
}

impl Difference {
    pub(super) fn new(subject: &str, gap: Gap) -> Self {
        Self { subject: subject.into(), gap }
    }

    /// `test_set` says whether that was reweighted.
    pub(super) fn sentence(&self, test_set: &str) -> String {
        format!(
            "The field differs from the {test_set} in {}: {}.",
            self.subject,
            self.gap.in_words()
        )
    }
}

/// The model's answers on the test rows and then the field's. A further class stands for none.
fn answers(evaluation: &Evaluation, field: &Field) -> Option<Vec<u32>> {
    let task =
        evaluation.task.classification().filter(|_| !field.predictions.classes.is_empty())?;
    let answers = task.predictions.classes.iter().chain(&field.predictions.classes);
    Some(answers.map(|&answer| answer.min(task.classes.names.len() as u32)).collect())
}
