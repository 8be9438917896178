//! Other orders of the classes. They need no further pass through the model.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use learn::argmax;

use super::Alternative;
use crate::inference::{Case, ModelUnderTest};

const FOLDS: usize = 5;
const MOST_NAMES_SHOWN: usize = 20;

/// For each output, the output whose name it takes.
type Order = Vec<usize>;

/// Returns how many alternatives were tried, and the best.
pub(super) fn best(under_test: &ModelUnderTest) -> (usize, Option<Alternative>) {
    let score = |order: &Order, order_for: &dyn Fn(usize) -> Order| {
        let folds: Vec<Order> = (0..FOLDS).map(order_for).collect();
        let hits = under_test.test.iter().enumerate().map(|(place, case)| {
            let named = folds[place % FOLDS].get(argmax(&case.logits));
            (
                case,
                case.label.is_some()
                    && named.is_some_and(|&named| under_test.classes[named] == case.label),
            )
        });
        let names: Vec<String> =
            order.iter().map(|&output| under_test.names[output].clone()).collect();
        let changes = [&under_test.names, &names].map(|names| change_in_words(names));
        let found =
            Alternative::new(under_test, "class order", changes, &hits.collect::<Vec<_>>())?;
        Some(Alternative { classes: Some(names), ..found })
    };
    let sorted = sorted_orders(&under_test.names);
    // An order that is fitted to the predictions is scored only on images that it was not fitted to.
    let without_fold = |fold: usize| {
        let others = under_test.test.iter().enumerate().filter(|(place, _)| place % FOLDS != fold);
        fitted(under_test, others.map(|(_, case)| case))
    };
    let best = [score(&fitted(under_test, under_test.test.iter()), &without_fold)]
        .into_iter()
        .chain(sorted.iter().map(|order| score(order, &|_| order.clone())))
        .flatten()
        .filter(|found| found.classes.as_ref() != Some(&under_test.names))
        .max_by(|a, b| a.gain.value.total_cmp(&b.gain.value));
    (sorted.len() + 1, best)
}

/// Sorts the names as text, without case, and by their numbers. The present order is left out.
fn sorted_orders(names: &[String]) -> BTreeSet<Order> {
    let by_value = |name: &str| {
        let runs = name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
        let padded = |run: &[u8]| match String::from_utf8_lossy(run) {
            digits if run[0].is_ascii_digit() => format!("{digits:0>20}"),
            text => text.to_lowercase(),
        };
        runs.map(padded).collect()
    };
    let keys: [&dyn Fn(&str) -> String; 3] = [&str::to_owned, &str::to_lowercase, &by_value];
    let sorted_by = |key: &dyn Fn(&str) -> String| {
        let mut order: Order = (0..names.len()).collect();
        order.sort_by_cached_key(|&output| key(&names[output]));
        order
    };
    keys.into_iter().map(sorted_by).filter(|order| !order.is_sorted()).collect()
}

/// Pairs outputs with labels, the commonest pairs first.
fn fitted<'a>(under_test: &ModelUnderTest, cases: impl Iterator<Item = &'a Case>) -> Order {
    let mut counts: BTreeMap<(usize, usize), usize> = BTreeMap::new();
    // A detector's or a segmenter's last logit stands for nothing there, and has no name.
    let outputs = under_test.names.len();
    for case in cases.filter(|case| case.label.is_some() && argmax(&case.logits) < outputs) {
        if let Some(named) = under_test.classes.iter().position(|&class| class == case.label) {
            *counts.entry((argmax(&case.logits), named)).or_default() += 1;
        }
    }
    let count = |output, named| counts.get(&(output, named)).copied().unwrap_or(0);
    let mut pairs: Vec<(usize, usize)> = counts.keys().copied().collect();
    pairs.sort_by_key(|&(output, named)| (Reverse(count(output, named)), output != named));
    let (mut order, mut is_paired): (Order, _) = ((0..outputs).collect(), vec![false; outputs]);
    for (output, named) in pairs {
        let holder = order.iter().position(|&name| name == named).unwrap_or(output);
        if !is_paired[output] && !is_paired[holder] {
            order.swap(output, holder);
            is_paired[output] = true;
        }
    }
    // A model that takes a common class for a rare one gains by a swap too, but in one direction only.
    let is_supported = |start: usize| {
        let next = |&output: &usize| Some(order[output]).filter(|&next| next != start);
        let cycle: Vec<usize> = std::iter::successors(Some(start), next).collect();
        let gains = |&&output: &&usize| count(output, order[output]) > count(output, output) + 1;
        2 * cycle.iter().filter(gains).count() > cycle.len()
    };
    (0..outputs).map(|output| if is_supported(output) { order[output] } else { output }).collect()
}

fn change_in_words(names: &[String]) -> String {
    let can_be_typed =
        names.len() <= MOST_NAMES_SHOWN && names.iter().all(|name| !name.contains(','));
    let is_plain = |c: char| c.is_alphanumeric() || "_-.,".contains(c);
    match names.join(",") {
        list if can_be_typed && list.chars().all(is_plain) => format!("with --classes {list}"),
        list if can_be_typed => format!("with --classes {}", words::quoted(list.as_ref())),
        _ => format!(
            "with --classes FILE in the order {} (--json lists them all)",
            words::list(names, 6)
        ),
    }
}
