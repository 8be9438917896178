//! Moves an attribute towards an even or a stated distribution, by removal or by weights.

mod groups;
mod outcome;

use std::collections::BTreeMap;

use checks::{CheckInfo, Outcome};
use corpus::{Corpus, Error, ImageId, Mode, Result};
use learn::interleave;
use rand::seq::SliceRandom;
use schemars::JsonSchema;

use crate::config::BalanceConfig;
use crate::{FixedDataset, strata};
use groups::{groups, targets};
use outcome::{Row, Values, outcome};

pub const INFO: CheckInfo = CheckInfo {
    name: "balance",
    question: "Even out an attribute",
    manual: include_str!("../../../../docs/remedies/balance.md"),
    modes: &[Mode::Fix],
    values_schema: Values::json_schema,
};

/// Yang and others' rule: the share kept of the limiting group, and the smallest group.
const PRIVATE: (f64, usize) = (0.9, 10);

/// What each group's images weigh together afterwards. `None` if fewer than two groups can serve.
fn amounts(sizes: &[usize], targets: &[f64], options: &BalanceConfig) -> Option<Vec<f64>> {
    let (kept, fewest) = if options.private { PRIVATE } else { (1.0, 1) };
    let serving =
        || sizes.iter().zip(targets).filter(|(size, target)| **size >= fewest && **target > 0.0);
    serving().nth(usize::from(
        options.private || targets.iter().filter(|target| **target > 0.0).count() > 1,
    ))?;
    let total = match options.weights {
        true => {
            sizes.iter().sum::<usize>() as f64 / serving().map(|(_, target)| target).sum::<f64>()
        }
        false => {
            kept * serving().map(|(&size, target)| size as f64 / target).fold(f64::MAX, f64::min)
        }
    };
    let amount = |(&size, target): (&usize, &f64)| match () {
        _ if size < fewest => 0.0,
        _ if options.weights => target * total,
        _ => (target * total + 1e-9).floor(),
    };
    Some(sizes.iter().zip(targets).map(amount).collect())
}

pub fn plan(corpus: &Corpus, options: &BalanceConfig) -> Result<(FixedDataset, Outcome)> {
    let (images, groups, unknown) = groups(corpus, options)?;
    let (targets, classes) = (targets(&groups.levels, &options.to)?, strata(corpus, &images));
    let (mut order, mut scopes): (Vec<usize>, BTreeMap<usize, Vec<Vec<usize>>>) =
        ((0..images.len()).collect(), BTreeMap::new());
    order.shuffle(&mut corpus.random("balance"));
    for row in order {
        let scope = scopes.entry(if options.per_class { classes[row] } else { 0 });
        scope.or_insert_with(|| vec![Vec::new(); targets.len()])[groups.codes[row] as usize]
            .push(row);
    }
    let (mut weights, mut incomplete, mut is_any_done) =
        (vec![1.0; images.len()], Vec::new(), false);
    for (&scope, members) in &scopes {
        let amounts = amounts(&members.iter().map(Vec::len).collect::<Vec<_>>(), &targets, options);
        let lacks = amounts.as_ref().is_none_or(|amounts| {
            amounts.iter().zip(&targets).any(|(amount, target)| *amount == 0.0 && *target > 0.0)
        });
        incomplete.extend((lacks && options.per_class).then(|| {
            scope.checked_sub(1).map_or("no label".into(), |class| corpus.classes()[class].clone())
        }));
        is_any_done |= amounts.is_some();
        for (rows, amount) in members.iter().zip(amounts.unwrap_or_default()) {
            // Every prefix has the group's own mix of classes.
            for (place, row) in interleave(rows, |row| classes[row]).into_iter().enumerate() {
                weights[row] = if options.weights {
                    amount / rows.len() as f64
                } else {
                    f64::from((place as f64) < amount)
                };
            }
        }
    }
    if !is_any_done {
        let size = if options.private {
            "of at least ten images each, which --private needs"
        } else {
            "to balance"
        };
        return Err(Error::new(format!(
            "there are no two groups {size}{}",
            if options.per_class { ", in any class" } else { "" }
        )));
    }

    let gaps = [false, true].map(|is_after| {
        let amount = |rows: &Vec<usize>| {
            if is_after { rows.iter().map(|&row| weights[row]).sum() } else { rows.len() as f64 }
        };
        let gaps = scopes.values().flat_map(|members| {
            let total: f64 = members.iter().map(amount).sum();
            members
                .iter()
                .zip(&targets)
                .map(move |(rows, target)| (amount(rows) / total - target).abs())
        });
        gaps.fold(0.0, f64::max)
    });
    let row = |(level, rows): (usize, Vec<u32>)| Row {
        group: groups.levels[level].clone(),
        target: targets[level],
        before: rows.len(),
        after: rows.iter().map(|&row| weights[row as usize]).sum(),
    };
    let mut rows: Vec<Row> = groups.members().into_iter().enumerate().map(row).collect();
    if options.private {
        rows.sort_by_key(|row| std::cmp::Reverse(row.before));
        (1..).zip(&mut rows).for_each(|(number, row)| row.group = format!("group {number}"));
    }
    let weight = |image: &ImageId| images.binary_search(image).map_or(1.0, |row| weights[row]);
    let fixed = weighted(corpus, options, weight);
    let values = Values {
        rows,
        removed: corpus.members[0].len() - fixed.origins.len(),
        effective_n: stats::effective_size(weights),
        unknown,
        incomplete,
    };
    Ok((fixed, outcome(options, values, gaps)))
}

/// The images of some weight, or with `--weights` all, each with its own.
fn weighted(
    corpus: &Corpus,
    options: &BalanceConfig,
    weight: impl Fn(&ImageId) -> f64,
) -> FixedDataset {
    let mut kept: Vec<ImageId> = corpus.members[0]
        .iter()
        .copied()
        .filter(|image| options.weights || weight(image) > 0.0)
        .collect();
    if options.private {
        // The input may be sorted by group.
        kept.shuffle(&mut corpus.random("order"));
    }
    let mut fixed = FixedDataset::keeping(corpus, kept);
    if options.weights {
        let column = fixed.dataset.attribute("weight");
        fixed.dataset.attribute_names.push(column.map_or("weight", |_| "balance_weight").into());
        fixed
            .dataset
            .images
            .iter_mut()
            .zip(&fixed.origins)
            .for_each(|(image, origin)| image.attributes.push((weight(origin) as f32).to_string()));
    }
    if options.private {
        fixed.dataset.attribute_names.clear();
        fixed.dataset.images.iter_mut().for_each(|image| image.attributes.clear());
        fixed.detail = data::Detail::Shapes;
    }
    fixed
}
