//! A model that scores near chance most likely has the wrong input, so no check of it would hold.

use std::collections::BTreeMap;

use corpus::images::tally;
use corpus::{Error, FEWEST_CLUSTERS};
use learn::argmax;
use words::{count, percent};

use crate::inference::{Alternatives, ModelUnderTest, Scores};

/// A model is near chance when its Cohen's kappa is below this.
const LEAST_KAPPA: f64 = 0.15;
/// A detector's AP50, or a segmenter's mIoU, must also be below this.
const LEAST_SCORE: f64 = 0.05;
/// An alternative names the likely cause when its kappa reaches this.
const FIXED_KAPPA: f64 = 0.4;

/// Returns the share of the way from chance to 100% that this accuracy covers.
fn kappa(under_test: &ModelUnderTest, accuracy: f64) -> f64 {
    (accuracy - under_test.chance()) / (1.0 - under_test.chance())
}

pub(super) fn is_near(under_test: &ModelUnderTest) -> bool {
    // A detector with low scores may still rank its objects well.
    let scores_poorly = under_test.scores.as_ref().is_some_and(|Scores { metrics, .. }| {
        metrics.get("map50").or(metrics.get("miou")).is_none_or(|score| score.value < LEAST_SCORE)
    });
    scores_poorly
        && under_test.test.len() >= 2 * FEWEST_CLUSTERS
        && under_test.chance() < 1.0
        && kappa(under_test, under_test.accuracy().value) < LEAST_KAPPA
}

/// It names the likely cause, from the alternatives that were tried.
pub(super) fn refusal(under_test: &ModelUnderTest) -> Error {
    let (accuracy, chance) = (under_test.accuracy().value, under_test.chance());
    let is_fixed = |accuracy: f64| kappa(under_test, accuracy) >= FIXED_KAPPA;
    let Alternatives { preprocessing, class_order, .. } = &under_test.alternatives;
    let tried = preprocessing.iter().chain(class_order);
    let mut fixes = Vec::from_iter(tried.map(|other| (other.accuracy.value, &*other.change)));
    let is_ordered = class_order.as_ref().is_some_and(|order| is_fixed(order.accuracy.value));
    if !under_test.profile().locates && !is_ordered {
        let change = "if its outputs are named in another order with --classes";
        fixes.push((relabelled_accuracy(under_test), change));
    }
    fixes.retain(|&(accuracy, _)| is_fixed(accuracy));
    fixes.sort_by(|(a, _), (b, _)| b.total_cmp(a));
    let causes =
        Vec::from_iter(fixes.iter().map(|&(gets, change)| format!("{} {change}", percent(gets))));
    let cause = match causes.is_empty() {
        false => format!("It gets {}", causes.join(", and ")),
        true => {
            "Check --mean, --std, --size, --resize, --bgr and --classes. If they are right, it \
                 has not learnt these classes"
                .into()
        }
    };
    let images = count(under_test.test.len(), "image");
    if under_test.profile().locates {
        return Error::new(format!(
            "finds the main object in only {} of {images}. {cause}",
            percent(accuracy)
        ));
    }
    Error::new(format!(
        "gets {} of {images} right, which is not clearly above the {} of chance. {cause}",
        percent(accuracy),
        percent(chance)
    ))
}

/// Returns the accuracy if each output stood for the label that it most often has elsewhere.
fn relabelled_accuracy(under_test: &ModelUnderTest) -> f64 {
    let mut counts: BTreeMap<usize, BTreeMap<Option<usize>, usize>> = BTreeMap::new();
    under_test.test.iter().for_each(|case| {
        *counts.entry(argmax(&case.logits)).or_default().entry(case.label).or_default() += 1
    });
    let hits = counts.values().filter_map(|labels| {
        let mut sizes: Vec<usize> = labels.values().copied().chain([0]).collect();
        sizes.sort_unstable_by(|a, b| b.cmp(a));
        (sizes[0] > sizes[1] + 1).then_some(sizes[0])
    });
    let commonest = tally(under_test.test.iter().map(|case| case.label)).into_values().max();
    Some(hits.sum::<usize>()).filter(|&hits| Some(hits) > commonest).unwrap_or(0) as f64
        / under_test.test.len() as f64
}
