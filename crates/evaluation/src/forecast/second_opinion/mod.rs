//! Asks a second model, learnt from labelled images, whether it agrees with this one in the field.
//!
//! Disagreement overstates the error where the second model is wrong alone, and understates it where
//! both are. The test set shows which prevails. The forecast is the mean of two estimates: the
//! disagreement less that balance, and the mean of each answer's risk.

mod probes;
mod risk;

use std::collections::BTreeSet;

use corpus::{Corpus, FEWEST_CLUSTERS, Pool};
use data::predictions::number_distinct;
use learn::argmax;
use schemars::JsonSchema;
use serde::Serialize;
use stats::survey::Design;
use stats::{Estimate, normal_quantile};
use words::{count, percent};

use super::{Forecast, Range, Uncovered, Withheld};
use crate::input::{Evaluation, Field};
use probes::SecondModel;
use risk::{RiskModel, evidence};

/// A second model that errs more often in the field cannot say who is wrong.
const WEAKEST: f64 = 1.0 / 3.0;
/// Nor can an interval that is wider than this, and than the forecast itself.
const WIDEST: f64 = 0.2;
/// The share of the second model's errors that may fall otherwise in the field than on the test set.
const DRIFT: f64 = 0.25;
/// Shared mistakes are often confident ones, so they may exceed the second model's doubt by this factor.
const CONFIDENT_MISTAKES: f64 = 1.5;
/// The test set's variance counts by the growth of the second model's doubt, up to this.
const MOST_GROWTH: f64 = 4.0;

const TOO_ALIKE: &str = "The two disagree far less often than the second model errs, so they share \
                         mistakes, and the interval is widened upwards.";

#[derive(Clone, Serialize, JsonSchema)]
pub struct Opinion {
    pub features: String,
    pub test_images: usize,
    pub training_images: usize,
    pub field_images: usize,
    /// The second model's own error on test images that it has not seen.
    pub probe_error: Estimate,
    /// Its likely error in the field, from its doubt and its quarrels with nearest neighbours.
    pub probe_field_error: f64,
    pub field_disagreement: Estimate,
    /// The share of the second model's doubt in the field on which the model sides with it.
    pub likeness: f64,
    /// The two must share mistakes.
    too_alike: bool,
}

/// The second model's view of one of the model's answers.
struct View {
    row: usize,
    answer: usize,
    opinion: usize,
    doubt: f64,
    risk: f64,
}

impl View {
    fn disagreement(&self) -> f64 {
        f64::from(self.answer != self.opinion)
    }
}

/// The sampled rows of the test set or of the field.
struct Side {
    design: Design,
    views: Vec<View>,
}

impl Side {
    fn mean(&self, outcome: impl Fn(&View) -> f64) -> stats::survey::Mean {
        let mean = self.design.mean(self.design.rows(), |place| outcome(&self.views[place]));
        mean.expect("a side without weight is refused")
    }
}

/// The test set and the field.
fn consult(evaluation: &Evaluation, field: &Field) -> Result<([Side; 2], SecondModel), String> {
    let corpus = evaluation.corpus.as_ref().ok_or("The images were not read.")?;
    let task = super::classification(evaluation)?;
    let [tested, seen] = corpus.pools.get(Pool::Sample) else {
        return Err("The field's images were not read.".into());
    };
    if !corpus.features.has(&corpus.settings.features.parts) {
        return Err("No selected check asked for the images' features.".into());
    }
    let labels = Vec::from_iter(tested.iter().map(|&row| task.labels[row] as usize));
    let rows = Vec::from_iter(
        seen.iter().map(|image| field.pictured[image - corpus.datasets[0].images.len()]),
    );
    let test = part(&evaluation.test.design, tested, tested, corpus);
    let test = learnable(&test, &labels, task.classes.names.len());
    let in_field = part(&field.sample.design, &rows, seen, corpus);
    let clusters = corpus.count_clusters(tested.iter().copied());
    if clusters < FEWEST_CLUSTERS
        || labels.iter().all(|&own| own == labels[0])
        || test.total() <= 0.0
    {
        return Err(format!(
            "A second model cannot be learnt from {}; label more, of every class.",
            count(clusters, "independent test image")
        ));
    } else if in_field.total() <= 0.0 {
        return Err("None of the field's images could be read.".into());
    }
    let second = SecondModel::learn(evaluation, task, corpus, [tested, seen]);
    let confidences = super::confidences(evaluation);
    let sides =
        [(tested, &task.predictions, &second.test), (&rows, &field.predictions, &second.field)];
    let [of_test, of_field] = [0, 1].map(|side| {
        let (rows, predictions, chances) = sides[side];
        let view = |(&row, chances): (&usize, &[f32])| {
            let (answer, opinion) = (predictions.classes[row] as usize, argmax(chances));
            let belief = chances.get(answer).copied().unwrap_or(0.0);
            let doubt = 1.0 - f64::from(chances[opinion]);
            let confidence = confidences.as_ref().map(|all| all[side][row]);
            (View { row, answer, opinion, doubt, risk: 0.0 }, evidence(belief, confidence))
        };
        Vec::from_iter(rows.iter().zip(chances.rows()).map(view))
    });
    let examples = of_test.iter().zip(test.weights()).filter(|own| *own.1 > 0.0);
    let examples = examples.map(|((view, evidence), _)| (*evidence, task.loss.losses[view.row]));
    let model = RiskModel::fit(&Vec::from_iter(examples));
    let sides = [(test, of_test), (in_field, of_field)].map(|(design, views)| Side {
        design,
        views: views
            .into_iter()
            .map(|(view, own)| View { risk: model.risk(&own), ..view })
            .collect(),
    });
    Ok((sides, second))
}

/// The sampled rows of the field, each with its risk.
pub(super) fn risks(evaluation: &Evaluation, field: &Field) -> Result<Vec<(usize, f64)>, String> {
    let ([_, field], _) = consult(evaluation, field)?;
    Ok(field.views.iter().map(|view| (view.row, view.risk)).collect())
}

pub(super) fn forecast(evaluation: &Evaluation, field: &Field) -> Result<Forecast, Withheld> {
    let ([test, field], SecondModel { training_images, quarrels, .. }) =
        consult(evaluation, field)?;
    let (task, confidence) = (super::classification(evaluation)?, evaluation.confidence);
    let is_wrong = |view: &View| f64::from(view.answer != task.labels[view.row] as usize);
    let [tested, seen] = [&test, &field].map(|side| side.mean(View::disagreement));
    let [test_doubt, doubt] = [&test, &field].map(|side| side.mean(|view| view.doubt).value);
    let probe_error = test.mean(|view| f64::from(view.opinion != task.labels[view.row] as usize));
    // Doubt that was calibrated on an easy test set falls short in a hard field.
    let probe_field_error = doubt.max(quarrels);
    let opinion = Opinion {
        features: evaluation.corpus.iter().map(|own| own.settings.features.name.clone()).collect(),
        test_images: test.views.len(),
        training_images,
        field_images: field.views.len(),
        probe_error: probe_error.interval(confidence),
        probe_field_error,
        field_disagreement: seen.interval(confidence),
        likeness: field.mean(|view| view.doubt * (1.0 - view.disagreement())).value
            / doubt.max(f64::MIN_POSITIVE),
        too_alike: seen.value < probe_field_error / 2.0,
    };

    // Near 1 for a model that is right wherever the second errs, and near -1 for one that errs with it.
    let balance = (tested.value - test.mean(is_wrong).value) / (test_doubt + 1.0 / tested.rows);
    // A model that agrees less often is also less often right where the second errs.
    let agreement = ((1.0 - seen.value) / (1.0 - tested.value).max(0.01)).min(2.0);
    let by_balance = (seen.value - balance * doubt * agreement).clamp(0.0, 1.0);
    let by_risk = field.mean(|view| view.risk).value;
    let value = by_balance.midpoint(by_risk);

    let residual = test.mean(|view| {
        is_wrong(view) - view.risk.midpoint(view.disagreement() - balance * view.doubt)
    });
    let growth = (doubt / test_doubt.max(f64::MIN_POSITIVE)).clamp(1.0, MOST_GROWTH);
    let of_field =
        (value * (1.0 - value)).max(1.0 / seen.kish()) / seen.effective_size(confidence.tail());
    let deviation = (growth * (residual.variance + residual.kish().powi(-2)) + of_field).sqrt();
    let bounds = [confidence.tail(), confidence.one_sided()].map(|tail| {
        let sampling = (normal_quantile(tail) * deviation).hypot(value - by_risk);
        let below = sampling.hypot(DRIFT * probe_field_error);
        // Errors of the second model that the disagreement cannot hold are shared ones.
        let above = match opinion.too_alike {
            true => below + CONFIDENT_MISTAKES * probe_field_error,
            false => below.max(sampling.hypot((probe_field_error - seen.value).max(0.0))),
        };
        Estimate { value, low: (value - below).max(0.0), high: (value + above).min(1.0) }
    });

    let learnt = BTreeSet::from_iter(test.views.iter().map(|view| task.labels[view.row] as usize));
    let is_untested =
        |view: &View| view.answer < task.classes.names.len() && !learnt.contains(&view.answer);
    let names = field
        .views
        .iter()
        .filter(|view| is_untested(view))
        .map(|view| &task.classes.names[view.answer]);
    let uncovered = Uncovered {
        share: field.mean(|view| f64::from(is_untested(view))).value,
        names: BTreeSet::from_iter(names).into_iter().cloned().collect(),
    };
    if probe_field_error > WEAKEST || bounds[0].high - bounds[0].low > WIDEST.max(value) {
        return Err(undecided(&opinion, bounds[0]));
    }
    let notes = Vec::from_iter(opinion.too_alike.then(|| TOO_ALIKE.into()));
    Ok(Forecast { opinion: Some(opinion), notes, ..Forecast::new(uncovered, bounds) })
}

/// The error differs from the disagreement by no more than the second model's own error.
fn undecided(opinion: &Opinion, interval: Estimate) -> Withheld {
    let (Estimate { value, low, high }, error) =
        (opinion.field_disagreement, opinion.probe_field_error);
    let bounds = Range {
        low: (low - error).clamp(0.0, interval.low),
        high: (high + error).clamp(interval.high, 1.0),
    };
    let reason = format!(
        "A second model disagrees on {} of it, but is too weak to say who is wrong: on {} features of {}, it \
         probably errs on {} there. The error lies between {} and {}. A few labels from `secondpoll plan --test` \
         would settle it.",
        percent(value),
        opinion.features,
        count(opinion.test_images + opinion.training_images, "labelled image"),
        percent(error),
        percent(bounds.low),
        percent(bounds.high),
    );
    Withheld { reason, bounds: Some(bounds) }
}

/// Without the classes that lie in one cluster: held out, they are unknown to the second model.
fn learnable(design: &Design, labels: &[usize], classes: usize) -> Design {
    let mut clusters = vec![BTreeSet::new(); classes];
    for (&label, &cluster) in labels.iter().zip(design.clusters()) {
        clusters[label].insert(cluster);
    }
    let weight = |row: usize| design.weights()[row] * f64::from(clusters[labels[row]].len() > 1);
    design.reweighted(design.rows().map(weight).collect())
}

/// The design of some rows, whose `images` may tie further ones together.
fn part(design: &Design, rows: &[usize], images: &[usize], corpus: &Corpus) -> Design {
    let stated = number_distinct(rows.iter().map(|&row| Some(design.clusters()[row])));
    let seen = number_distinct(images.iter().map(|&image| Some(corpus.cluster(image))));
    let weights = rows.iter().map(|&row| design.weights()[row]).collect();
    Design::new(
        weights,
        corpus::relations::join_numberings(rows.len(), &[stated, seen]),
        vec![0; rows.len()],
        &[],
    )
}
