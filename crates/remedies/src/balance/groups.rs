//! The groups that `--by` makes, and the shares that `--to` gives them.

use corpus::describing::MODEL_LABELLED;
use corpus::loading::column;
use corpus::{Corpus, Error, ImageId, Result};
use data::{Levels, Split};
use evaluation::Attribute;
use words::{count, figure, list};

use crate::config::BalanceConfig;

const MOST_GROUPS: usize = 200;

/// The images to balance that have a value, their groups, and how many have none.
pub(super) fn groups(
    corpus: &Corpus,
    options: &BalanceConfig,
) -> Result<(Vec<ImageId>, Attribute, usize)> {
    let of_split = |split: &Split| {
        corpus.members[0]
            .iter()
            .copied()
            .filter(|&image| corpus.image(image).split.as_ref() == Some(split))
            .collect::<Vec<_>>()
    };
    let mut images = match (&options.split, of_split(&Split::Train)) {
        (Some(name), _) => of_split(&Split::named(name)),
        (None, training) if training.is_empty() => corpus.members[0].clone(),
        (None, training) => training,
    };
    let is_label = |name: &str| {
        ["label", "class"].contains(&&*name.to_lowercase())
            && corpus.datasets[0].attribute(name).is_none()
    };
    let columns = options.by.iter().map(|name| {
        (!is_label(name)).then(|| column(&corpus.datasets[0], "--by", name)).transpose()
    });
    let columns: Vec<Option<usize>> = columns.collect::<Result<_>>()?;
    let cell = |image: ImageId, column: Option<usize>| match column {
        Some(column) => corpus.image(image).attributes[column].as_str(),
        None => corpus.class(image).map_or("", |class| &corpus.classes()[class]),
    };
    let all = images.len();
    images.retain(|&image| {
        columns.iter().all(|&column| {
            !data::is_missing(cell(image, column))
                && !cell(image, column).eq_ignore_ascii_case("unknown")
        })
    });
    let part = |(name, &column): (&String, &Option<usize>)| {
        let cells = images.iter().map(|&image| cell(image, column));
        if column.is_some() {
            Attribute::of_column(name, cells, &corpus.datasets[0].cluster_columns)
        } else {
            Attribute::named(name, cells)
        }
    };
    let parts: Vec<Attribute> = options.by.iter().zip(&columns).map(part).collect();
    let crossed = Attribute::crossed(&parts.iter().collect::<Vec<_>>());
    if crossed.levels.len() < 2 || (crossed.levels.len() > MOST_GROUPS && columns != [None]) {
        let (by, groups) = (options.by.join(","), count(crossed.levels.len(), "group"));
        return Err(Error::new(format!(
            "--by {by} makes {groups} among {}; it needs from 2 to {MOST_GROUPS}. Check --by and \
             --split",
            count(all, "image")
        )));
    }
    let unknown = all - images.len();
    Ok((images, crossed, unknown))
}

pub(super) fn targets(levels: &[String], stated: &[String]) -> Result<Vec<f64>> {
    let (mut known, mut shares) =
        (Levels::default(), vec![stated.is_empty().then_some(1.0); levels.len()]);
    known.codes(levels.iter().map(String::as_str));
    for entry in stated {
        let (name, share) = entry.rsplit_once(['=', ':']).unwrap_or((entry, ""));
        let share = data::rate(share.trim())
            .filter(|share| *share >= 0.0)
            .ok_or_else(|| Error::new(format!("--to {entry}: write it like night=30%")))?;
        let level = known
            .find(name)
            .or_else(|| known.find(&format!("{}{MODEL_LABELLED}", name.trim())))
            .ok_or_else(|| {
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
