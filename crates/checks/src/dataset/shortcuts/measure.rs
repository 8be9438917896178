//! A cross-validated probe for each cue: its balanced accuracy, and its best one-vs-rest AUC.

use corpus::probes::{Categories, Difference, Mark, differences, out_of_fold, properties};
use corpus::{AlphaBudget, Corpus, Decision, ImageId, SkipReason};
use learn::{Matrix, argmax};
use rayon::prelude::*;
use stats::{Confidence, Estimate, auc, wilson};

use super::cues::{Cue, one_hot, pixel_cues};
use super::task::Task;
use super::{CueResult, Exposed, Measurement, Shortcut, Values};

const CHANCE_AUC: f64 = 0.5;
/// A cue that gives one class away is a finding even where the mean over many classes hides it.
const LEAST_CLASS_AUC: f64 = 0.78;
/// A property that separates the class less well does not explain the shortcut.
const LEAST_PROPERTY_AUC: f64 = 0.65;
/// In cross-validation each image is both trained and tested on, which can double the variance.
const VARIANCE_INFLATION: f64 = 2.0;
/// Fixed, since tuning it for each cue and fold would multiply the fits.
const COST: f32 = 0.1;

pub(super) fn measure(corpus: &Corpus, alpha: AlphaBudget) -> Result<Measurement, SkipReason> {
    let task = Task::of(corpus)?;
    let (results, chance) = (probe_all(corpus, &task), task.chance());
    // Each cue is tested twice: over all classes, and for its most exposed one.
    let each = alpha.among(2 * results.len());
    let overall = |result: &CueResult| each.decide(result.balanced_accuracy.plus(-chance));
    let exposes_class = |CueResult { exposed: Exposed { auc, .. }, .. }: &CueResult| {
        auc.value >= LEAST_CLASS_AUC && each.among(task.names.len()).finds(auc.plus(-CHANCE_AUC))
    };
    let shortcuts = results
        .iter()
        .filter(|result| exposes_class(result) || overall(result) == Decision::Found)
        .map(|result| Shortcut {
            result: result.clone(),
            difference: plainest_difference(corpus, &task, result, alpha),
        });
    Ok(Measurement {
        shortcuts: shortcuts.collect(),
        is_unclear: results.iter().any(|result| overall(result) == Decision::Unclear),
        values: Values {
            cues: results.iter().map(|one| (one.key.clone(), one.balanced_accuracy)).collect(),
            chance,
            most_exposed: results
                .iter()
                .map(|one| (one.key.clone(), one.exposed.clone()))
                .collect(),
            images: task.images.len(),
            classes: task.names.len(),
        },
        results,
        task,
    })
}

/// The most accurate first.
fn probe_all(corpus: &Corpus, task: &Task) -> Vec<CueResult> {
    let effective_size = |images: &Vec<ImageId>| corpus.effective_size(images.iter().copied());
    let sizes: Vec<f64> = task.members.iter().map(effective_size).collect();
    let probe = |cue: Cue, features: Matrix, levels: Option<Vec<Option<usize>>>| {
        let probabilities = out_of_fold(corpus, &task.images, &features, &task.labels, COST);
        let confidence = corpus.settings.confidence;
        let predictions = Predictions { task, probabilities, sizes: &sizes, confidence };
        CueResult {
            key: cue.key(corpus),
            cue,
            balanced_accuracy: predictions.balanced_accuracy(),
            exposed: predictions.most_exposed(),
            levels: levels.unwrap_or_else(|| {
                predictions.probabilities.rows().map(|row| Some(argmax(row))).collect()
            }),
        }
    };
    let of_pixels = Vec::from_iter(pixel_cues(corpus)).into_par_iter().map(|cue| {
        probe(Cue::Pixels(cue), corpus.features.matrix(&[cue.feature], &task.images), None)
    });
    let of_attributes = Categories::of_all(corpus, &task.images).into_par_iter().map(|values| {
        probe(Cue::Attribute(values.attribute.clone()), one_hot(&values), Some(values.of_image))
    });
    let is_unnamed = |(mark, _): &(Mark, _)| corpus.column(&[mark.key()]).is_none();
    let of_marks =
        Mark::among(corpus, &task.members).into_par_iter().filter(is_unnamed).map(|(mark, has)| {
            let features = Matrix::from_rows(has.iter().map(|&has| [f32::from(has)]));
            probe(
                Cue::Mark(mark),
                features,
                Some(has.into_iter().map(|has| Some(has.into())).collect()),
            )
        });
    let mut results: Vec<CueResult> = of_marks.chain(of_pixels).chain(of_attributes).collect();
    results.sort_by(|a, b| b.balanced_accuracy.value.total_cmp(&a.balanced_accuracy.value));
    results
}

/// Out of fold, for each image of the task.
struct Predictions<'a> {
    task: &'a Task,
    probabilities: Matrix,
    /// The effective sample size of each class.
    sizes: &'a [f64],
    confidence: Confidence,
}

impl Predictions<'_> {
    fn with_labels(&self) -> impl Iterator<Item = (&[f32], usize)> {
        self.probabilities.rows().zip(self.task.labels.iter().copied())
    }

    /// The mean of the classes' recalls.
    fn balanced_accuracy(&self) -> Estimate {
        let hits = self.with_labels().filter(|&(row, label)| argmax(row) == label);
        let recalls: f64 = hits.map(|(_, label)| 1.0 / self.task.members[label].len() as f64).sum();
        let classes = self.sizes.len() as f64;
        // A mean of k rates varies like one rate of k² / Σ(1/n) trials.
        let trials = classes.powi(2) / self.sizes.iter().map(|size| size.recip()).sum::<f64>();
        wilson((recalls * classes.recip()).min(1.0), trials / VARIANCE_INFLATION, self.confidence)
    }

    /// An AUC varies no more than a rate of as many trials as its smaller side has.
    fn one_vs_rest_auc(&self, class: usize) -> Estimate {
        let scored: Vec<_> =
            self.with_labels().map(|(row, label)| (row[class], label == class)).collect();
        let rest = self.sizes.iter().sum::<f64>() - self.sizes[class];
        wilson(auc(&scored).unwrap_or(CHANCE_AUC), self.sizes[class].min(rest), self.confidence)
    }

    /// The class whose AUC has the highest lower bound, and of equals the largest.
    fn most_exposed(&self) -> Exposed {
        let aucs = (0..self.sizes.len()).rev().map(|class| (class, self.one_vs_rest_auc(class)));
        let (label, auc) =
            aucs.max_by(|(_, a), (_, b)| a.low.total_cmp(&b.low)).expect("a task has classes");
        let mut ranked: Vec<(f32, ImageId)> = (self.with_labels().zip(&self.task.images))
            .filter_map(|((row, truth), &image)| (truth == label).then_some((row[label], image)))
            .collect();
        ranked.sort_by(|(a, _), (b, _)| b.total_cmp(a));
        let images = ranked.into_iter().map(|(_, image)| image).collect();
        Exposed { class: self.task.names[label].clone(), auc, label, images }
    }
}

fn plainest_difference(
    corpus: &Corpus,
    task: &Task,
    CueResult { cue, exposed, .. }: &CueResult,
    alpha: AlphaBudget,
) -> Option<Difference> {
    let Cue::Pixels(cue) = cue else { return None };
    let mut others = task.members.clone();
    let sides = [&others.remove(exposed.label)[..], &others.concat()];
    properties(cue.properties).chunks(1).find_map(|property| {
        differences(corpus, &exposed.class, sides, property, LEAST_PROPERTY_AUC, alpha).pop()
    })
}

#[cfg(test)]
mod tests {
    use corpus::Mode;

    use super::super::CHECK;
    use crate::testing::{corpus, measured, table};

    #[test]
    fn an_attribute_that_predicts_the_label_is_a_shortcut_and_a_balanced_one_is_not() {
        let lines = [
            ("cat,north,day", 135),
            ("cat,north,night", 135),
            ("cat,south,day", 15),
            ("cat,south,night", 15),
            ("dog,north,day", 15),
            ("dog,north,night", 15),
            ("dog,south,day", 35),
            ("dog,south,night", 35),
        ];
        let found = measured(&CHECK, &corpus(Mode::Audit, &[table("label,site,light", &lines)]));
        // The recalls are 90% and 70%. Plain accuracy would be 85%.
        assert!((found.values.cues["site"].value - 0.8).abs() < 1e-9);
        assert_eq!(Vec::from_iter(found.shortcuts.iter().map(|one| &one.result.key)), ["site"]);
        assert_eq!((found.results.len(), found.is_unclear), (2, false));
    }
}
