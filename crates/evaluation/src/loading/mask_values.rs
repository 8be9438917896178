//! Settles which class each value of a segmenter's masks means.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use corpus::{Error, Result};
use data::Dataset;
use data::masks::{Segmentation as Masks, VOID};
use report::Finding;
use stats::segmentation::Cell;
use vision::LabelPixels;
use words::{count, list, percent};

use crate::task::Segmentation;

/// In the place of a mask that is missing.
pub(super) const NO_VALUE: u32 = u32::MAX;
/// More values than this beyond the classes are no classes, but blur or a picture.
const MOST_STRAY_VALUES: usize = 160;
/// Another reading must gain this much mean recall.
const CLEAR_GAIN: f64 = 0.2;

/// One image's pixels, by their true class and predicted value.
#[derive(Default)]
pub(super) struct Counted {
    pub(super) pairs: BTreeMap<(u16, u32), u32>,
    pub(super) palette: Vec<[u8; 3]>,
    pub(super) is_resized: bool,
}

type Reading = BTreeMap<u32, u16>;

/// The share of each class's pixels that has each value.
struct Shares(BTreeMap<(u16, u32), f64>);

impl Shares {
    fn new(images: &[Counted]) -> Self {
        let (mut pairs, mut totals) = (BTreeMap::new(), BTreeMap::new());
        for (&pair, &pixels) in
            images.iter().flat_map(|own| &own.pairs).filter(|own| own.0.1 != NO_VALUE)
        {
            *pairs.entry(pair).or_insert(0.0) += f64::from(pixels);
            *totals.entry(pair.0).or_insert(0.0) += f64::from(pixels);
        }
        pairs
            .iter_mut()
            .for_each(|(pair, pixels)| *pixels /= totals[&pair.0] * totals.len() as f64);
        Self(pairs)
    }

    fn mean_recall(&self, reading: &Reading) -> f64 {
        self.0
            .iter()
            .filter(|(pair, _)| reading.get(&pair.1) == Some(&pair.0))
            .map(|own| own.1)
            .sum()
    }

    /// Each value with a class of its own, the commonest pairs first.
    fn best_order(&self) -> Reading {
        let (mut pairs, mut reading) = (Vec::from_iter(&self.0), Reading::new());
        pairs.sort_by(|a, b| b.1.total_cmp(a.1));
        for (&(class, value), _) in pairs {
            if reading.values().all(|&taken| taken != class) {
                reading.entry(value).or_insert(class);
            }
        }
        reading
    }
}

/// Each in words. The plain one comes first.
fn readings(
    dataset: &Dataset,
    masks: &Masks,
    values: &BTreeSet<u32>,
    palette: &[[u8; 3]],
) -> Vec<(&'static str, Reading)> {
    let read = |class: &dyn Fn(u32) -> Option<u16>| {
        values.iter().filter_map(|&value| Some((value, class(value)?))).collect()
    };
    let coded = |value: u32| masks.values.get(&value).copied();
    let placed = |place: u32| Some(place as u16).filter(|_| (place as usize) < masks.classes.len());
    let named = |id: u32| {
        let name = data::class_key(dataset.class_ids.get(&id.into())?);
        masks.classes.iter().position(|own| data::class_key(own) == name).map(|place| place as u16)
    };
    let or_background = |value: u32, class: &dyn Fn(u32) -> Option<u16>| match value {
        0 => masks.background,
        _ => class(value),
    };
    if let ([_, _], Some(background)) = (&masks.classes[..], masks.background) {
        // Tools write the foreground as 1, as 255, or as a probability from 0 to 255.
        let least = if values.len() > 3 && values.last() > Some(&127) { 128 } else { 1 };
        let has_own_values = values.iter().all(|&value| coded(value).is_some());
        let class = |value: u32| {
            coded(value).filter(|_| has_own_values).or(Some(if value < least {
                background
            } else {
                1 - background
            }))
        };
        return vec![("as written", read(&class))];
    }
    if masks.values.is_empty() {
        return vec![
            (
                "as the dataset's ids, with 0 for the background",
                read(&|value| or_background(value, &named)),
            ),
            (
                "as one more than the dataset's ids",
                read(&|value| or_background(value, &|value| named(value - 1))),
            ),
            (
                "as counting the classes from 1",
                read(&|value| or_background(value, &|value| placed(value - 1))),
            ),
        ];
    }
    vec![
        ("as written", read(&coded)),
        (
            "by the colours of their palette",
            read(&|value| coded(LabelPixels::colour_of(palette, value)?)),
        ),
        ("as counting the classes from 0", read(&placed)),
        ("as one less than the dataset's values", read(&|value| coded(value + 1))),
        ("as one more than the dataset's values", read(&|value| coded(value.checked_sub(1)?))),
    ]
}

/// Also gives a note, if the values were not read as they are written.
pub(super) fn settle(
    path: &Path,
    dataset: &Dataset,
    masks: &Masks,
    images: &[Counted],
) -> Result<(Segmentation, Option<String>)> {
    let shares = Shares::new(images);
    let values: BTreeSet<u32> = shares.0.keys().map(|pair| pair.1).collect();
    let palette = images.iter().map(|own| &own.palette[..]).find(|own| !own.is_empty());
    let readings = readings(dataset, masks, &values, palette.unwrap_or_default());
    let recall = |place: usize| shares.mean_recall(&readings[place].1);
    let best =
        (0..readings.len()).rev().max_by(|&a, &b| recall(a).total_cmp(&recall(b))).unwrap_or(0);
    let chosen =
        if recall(best) > recall(0) + CLEAR_GAIN || readings[0].1.len() <= 1 { best } else { 0 };
    let (rule, reading) = &readings[chosen];
    let strays: Vec<u32> =
        values.iter().copied().filter(|value| !reading.contains_key(value)).collect();
    if strays.len() > MOST_STRAY_VALUES {
        let problem = format!(
            "its masks have {} of no class; write class indices as PNG, and resize them by nearest neighbour",
            count(strays.len(), "value")
        );
        return Err(Error::about(path, problem));
    }
    let order = shares.best_order();
    let reordered = shares.mean_recall(&order);
    let moved = order.iter().filter(|(value, class)| reading.get(value) != Some(class));
    let moved = list(
        moved.map(|(value, &class)| format!("{value} on {}", masks.classes[usize::from(class)])),
        6,
    );
    if reordered > (2.0 * recall(chosen)).max(recall(chosen) + CLEAR_GAIN) {
        let problem = format!(
            "its values get {} of each class right on average, and would get {} in another order ({moved}); write each class with the value that the true masks give it",
            percent(recall(chosen)),
            percent(reordered)
        );
        return Err(Error::about(path, problem));
    }
    let class_of = |value: u32| match reading.get(&value) {
        Some(&VOID) => None,
        Some(&class) => Some(class.into()),
        None => strays.binary_search(&value).ok().map(|place| masks.classes.len() + place),
    };
    let cells = images.iter().enumerate().flat_map(|(image, own)| {
        own.pairs.iter().map(move |(&(truth, value), &pixels)| Cell {
            image,
            truth: truth.into(),
            predicted: class_of(value),
            pixels: pixels.into(),
        })
    });
    let others = strays.iter().map(|value| format!("value {value}"));
    let classes = masks.classes.iter().cloned().chain(others).collect();
    let mut task = Segmentation::new(cells.collect(), classes, images.len());
    task.values.clone_from(reading);
    if reordered > recall(chosen) + CLEAR_GAIN / 2.0 {
        let summary = format!(
            "Some values lie mostly on another class, so the mIoU may be too low: {moved}."
        );
        let action = "Check that the model numbers its classes as the true masks do.";
        task.findings.push(Finding::warning("class-order", summary, action));
    }
    let note = (chosen > 0).then(|| {
        format!(
            "Read the predicted values {rule}: a mean recall of {} against {}.",
            percent(recall(chosen)),
            percent(recall(0))
        )
    });
    Ok((task, note))
}
