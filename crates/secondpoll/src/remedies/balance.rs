//! Moves an attribute towards an even or a stated distribution, by removal or by weights.

use std::collections::BTreeMap;

use data::{Levels, Split};
use learn::interleave;
use rand::seq::SliceRandom;
use report::{Block, Cell, Table};
use schemars::JsonSchema;
use serde::Serialize;
use words::{count, figure, grouped, list, percent};

use super::{Mended, strata};
use crate::checks::outcome::warning;
use crate::checks::{Entry, Outcome};
use crate::cli::remedies::Balance;
use crate::error::{Error, Result};
use crate::intake::brief::column;
use crate::settings::Mode;
use crate::study::{ImageId, Study};
use crate::trial::Attribute;

pub(crate) const ENTRY: Entry = Entry {
    name: "balance",
    question: "Even out an attribute",
    manual: include_str!("../../../../docs/remedies/balance.md"),
    modes: &[Mode::Fix],
    values_schema: Values::json_schema,
};

/// Yang and others' rule: the share kept of the limiting group, and the smallest group.
const PRIVATE: (f64, usize) = (0.9, 10);
const MOST_GROUPS: usize = 200;

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "FixBalance")]
struct Values {
    /// With `--private` the groups have numbers for names.
    rows: Vec<Row>,
    removed: usize,
    /// Kish's number of equal images that the balanced ones are worth.
    effective_n: f64,
    /// Images without a value, which are kept as they are.
    unknown: usize,
    /// With `--per-class`, the classes that lack a group.
    incomplete: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "BalanceRow")]
struct Row {
    group: String,
    target: f64,
    before: usize,
    /// Its images, or the sum of their weights.
    after: f64,
}

/// The images to balance that have a value, their groups, and how many have none.
fn groups(study: &Study, options: &Balance) -> Result<(Vec<ImageId>, Attribute, usize)> {
    let of_split = |split: &Split| {
        study.members[0]
            .iter()
            .copied()
            .filter(|&own| study.image(own).split.as_ref() == Some(split))
            .collect::<Vec<_>>()
    };
    let mut images = match (&options.split, of_split(&Split::Train)) {
        (Some(name), _) => of_split(&Split::named(name)),
        (None, training) if training.is_empty() => study.members[0].clone(),
        (None, training) => training,
    };
    let is_label = |name: &str| {
        ["label", "class"].contains(&&*name.to_lowercase())
            && study.datasets[0].attribute(name).is_none()
    };
    let columns = options.by.iter().map(|name| {
        (!is_label(name)).then(|| column(&study.datasets[0], "--by", name)).transpose()
    });
    let columns: Vec<Option<usize>> = columns.collect::<Result<_>>()?;
    let cell = |image: ImageId, column: Option<usize>| match column {
        Some(column) => study.image(image).attributes[column].as_str(),
        None => study.class(image).map_or("", |class| &study.classes()[class]),
    };
    let all = images.len();
    images.retain(|&image| {
        columns.iter().all(|&own| {
            !data::is_missing(cell(image, own)) && !cell(image, own).eq_ignore_ascii_case("unknown")
        })
    });
    let part = |(name, &column): (&String, &Option<usize>)| {
        let cells = images.iter().map(|&image| cell(image, column));
        if column.is_some() { Attribute::new(name, cells) } else { Attribute::named(name, cells) }
    };
    let parts: Vec<Attribute> = options.by.iter().zip(&columns).map(part).collect();
    let crossed = Attribute::crossed(&parts.iter().collect::<Vec<_>>());
    if crossed.levels.len() < 2 || (crossed.levels.len() > MOST_GROUPS && columns != [None]) {
        let (by, groups) = (options.by.join(","), count(crossed.levels.len(), "group"));
        return Err(Error::new(format!(
            "--by {by} makes {groups} among {}; it needs from 2 to {MOST_GROUPS}. Check --by and --split",
            count(all, "image")
        )));
    }
    let unknown = all - images.len();
    Ok((images, crossed, unknown))
}

fn targets(levels: &[String], stated: &[String]) -> Result<Vec<f64>> {
    let (mut known, mut shares) =
        (Levels::default(), vec![stated.is_empty().then_some(1.0); levels.len()]);
    known.codes(levels.iter().map(String::as_str));
    for entry in stated {
        let (name, share) = entry.rsplit_once(['=', ':']).unwrap_or((entry, ""));
        let share = data::rate(share.trim())
            .filter(|own| *own >= 0.0)
            .ok_or_else(|| Error::new(format!("--to {entry}: write it like night=30%")))?;
        let level = known.find(name).ok_or_else(|| {
            Error::new(format!(
                "--to {entry}: no image has this value; the values are {}",
                list(levels, 12)
            ))
        })?;
        shares[level as usize] = Some(share);
    }
    if let Some(level) = shares.iter().position(Option::is_none) {
        return Err(Error::new(format!(
            "--to gives no share for {0}; add one, if only {0}=0",
            levels[level]
        )));
    }
    let total: f64 = shares.iter().flatten().sum();
    if !stated.is_empty() && [1.0, 100.0].iter().all(|whole| (total / whole - 1.0).abs() > 0.02) {
        return Err(Error::new(format!(
            "the shares of --to add up to {}, and not to 1 or 100%",
            figure(total)
        )));
    }
    Ok(shares.into_iter().flatten().map(|share| share / total).collect())
}

/// What each group's images weigh together afterwards. `None` if fewer than two groups can serve.
fn amounts(sizes: &[usize], targets: &[f64], options: &Balance) -> Option<Vec<f64>> {
    let (kept, fewest) = if options.private { PRIVATE } else { (1.0, 1) };
    let serving =
        || sizes.iter().zip(targets).filter(|(size, target)| **size >= fewest && **target > 0.0);
    serving().nth(usize::from(
        options.private || targets.iter().filter(|own| **own > 0.0).count() > 1,
    ))?;
    let total = match options.weights {
        true => sizes.iter().sum::<usize>() as f64 / serving().map(|own| own.1).sum::<f64>(),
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

pub(crate) fn plan(study: &Study, options: &Balance) -> Result<(Mended, Outcome)> {
    let (images, groups, unknown) = groups(study, options)?;
    let (targets, classes) = (targets(&groups.levels, &options.to)?, strata(study, &images));
    let (mut order, mut scopes): (Vec<usize>, BTreeMap<usize, Vec<Vec<usize>>>) =
        ((0..images.len()).collect(), BTreeMap::new());
    order.shuffle(&mut study.random("balance"));
    for row in order {
        let scope = scopes.entry(if options.per_class { classes[row] } else { 0 });
        scope.or_insert_with(|| vec![Vec::new(); targets.len()])[groups.codes[row] as usize]
            .push(row);
    }
    let (mut weights, mut incomplete, mut is_any_done) =
        (vec![1.0; images.len()], Vec::new(), false);
    for (&scope, members) in &scopes {
        let amounts = amounts(&members.iter().map(Vec::len).collect::<Vec<_>>(), &targets, options);
        let lacks = amounts.as_ref().is_none_or(|own| {
            own.iter().zip(&targets).any(|(amount, target)| *amount == 0.0 && *target > 0.0)
        });
        incomplete.extend((lacks && options.per_class).then(|| {
            scope.checked_sub(1).map_or("no label".into(), |class| study.classes()[class].clone())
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
    let mut kept: Vec<ImageId> = study.members[0]
        .iter()
        .copied()
        .filter(|own| options.weights || weight(own) > 0.0)
        .collect();
    if options.private {
        // The input may be sorted by group.
        kept.shuffle(&mut study.random("order"));
    }
    let mut mended = Mended::keeping(study, kept);
    if options.weights {
        let column = mended.dataset.attribute("weight");
        mended.dataset.attribute_names.push(column.map_or("weight", |_| "balance_weight").into());
        mended
            .dataset
            .images
            .iter_mut()
            .zip(&mended.origins)
            .for_each(|(image, own)| image.attributes.push((weight(own) as f32).to_string()));
    }
    if options.private {
        mended.dataset.attribute_names.clear();
        mended.dataset.images.iter_mut().for_each(|image| image.attributes.clear());
        mended.detail = data::Detail::Shapes;
    }
    let values = Values {
        rows,
        removed: study.members[0].len() - mended.origins.len(),
        effective_n: stats::effective_size(weights),
        unknown,
        incomplete,
    };
    Ok((mended, outcome(options, values)))
}

fn outcome(options: &Balance, values: Values) -> Outcome {
    let Values { rows, removed, effective_n, unknown, incomplete } = &values;
    let (before, after): (usize, f64) =
        (rows.iter().map(|row| row.before).sum(), rows.iter().map(|row| row.after).sum());
    let shares = |row: &Row| [row.before as f64 / before as f64, row.after / after];
    let [was, is] = [0, 1].map(|when| {
        100.0 * rows.iter().map(|row| (shares(row)[when] - row.target).abs()).fold(0.0, f64::max)
    });
    let loss = match options.weights {
        true => format!(
            "With their weights, {} count as {}",
            count(before, "image"),
            figure(effective_n.round())
        ),
        false => format!(
            "That cost {} of {} ({})",
            grouped(*removed),
            count(before, "image"),
            percent(*removed as f64 / before as f64)
        ),
    };
    let mut summary = format!(
        "Balanced: the largest gap from the target went from {was:.1} to {is:.1} points. {loss}."
    );
    summary.extend((*unknown > 0).then(|| {
        format!(" Kept {} without a single value, unbalanced.", count(*unknown, "image"))
    }));
    summary += " Balancing does not change how a group was photographed.";
    summary.extend(
        options
            .private
            .then_some(" Release one draw only: a second --seed would expose the hidden tenth."),
    );
    let findings = [
        (!incomplete.is_empty()).then(|| {
            warning(
                "incomplete",
                format!("Some classes lack a group, and miss the target: {}.", list(incomplete, 8)),
                "Collect the missing groups for them.",
            )
        }),
        (*effective_n < 0.5 * before as f64).then(|| {
            warning(
                "costly",
                "Balancing gives up over half of the images' worth.".into(),
                "Collect more of the rare groups, or state a nearer target with --to.",
            )
        }),
    ];
    let line = |row: &Row| {
        let ([was, is], kept) = (shares(row).map(percent), figure(row.after.round()));
        [Cell::text(&row.group)]
            .into_iter()
            .chain([grouped(row.before), was, kept, is, percent(row.target)].map(Cell::Number))
            .collect()
    };
    let block = Block::new(
        "Before and after",
        "",
        Table::figure(["", "before", "", "after", "", "target"], rows.iter().map(line)),
    )
    .on_screen();
    Outcome::new(summary, values, vec![block]).with(findings.into_iter().flatten())
}
