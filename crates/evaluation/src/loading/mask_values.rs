//! Settles which class each value of a segmenter's masks means.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use corpus::loading::PaletteUse;
use corpus::{Error, Result};
use data::masks::{MaskOptions, Palette, Segmentation as Masks, VOID};
use data::{ClassMap, Dataset, class_key};
use readings::{Numbering, Reading};
use report::Finding;
use stats::segmentation::Cell;
use stats::survey::Design;
use vision::{COLOUR, colour_value, spelt_value};
use words::{count, list, percent};

use super::TestSetReader;
use super::mask_numbering::{Code, MOST_STRAY_VALUES, Values};
use super::predicted_masks::{Counted, NAMED, NO_VALUE};
use crate::config::TrustConfig;
use crate::metric::{Metric, Scorer};
use crate::task::Segmentation;

/// Another order of the classes is worth a refusal if it gains this much mean recall.
const CLEAR_GAIN: f64 = 0.2;
/// Two readings give materially different scores if their mIoUs are this far apart.
const MATERIAL: f64 = 0.02;

pub(super) struct Scored {
    pub(super) task: Segmentation,
    /// How the predictions were read.
    pub(super) readings: Vec<Reading>,
    pub(super) notes: Vec<String>,
}

fn miou(task: &Segmentation) -> f64 {
    task.miou.value(&vec![1.0; task.tallies.len()]).unwrap_or(0.0)
}

fn in_words(chosen: &Segmentation, rival: &Segmentation) -> String {
    format!("the mIoU is {} or {}", percent(miou(chosen)), percent(miou(rival)))
}

/// Says how the result under a `rival` reading differs, if it does. A verdict on the whole test set
/// differs if the two intervals lie differently about the target. Any other result goes by the score.
pub(super) fn difference(
    options: &TrustConfig,
    chosen: &Segmentation,
    rival: &Segmentation,
) -> Option<String> {
    let standing = |task: &Segmentation| {
        let (target, rows) = (options.limit_on("miou")?, task.tallies.len());
        let design = Design::new(vec![1.0; rows], (0..rows as u32).collect(), vec![0; rows], &[]);
        let (confidence, seed) = (options.run.confidence, options.run.seed);
        let scorer = Scorer { design: &design, weights: design.weights(), confidence, seed };
        let (miou, _) = task.miou.with_classes(scorer)?;
        Some([miou.low, miou.value, miou.high].map(|score| score >= target))
    };
    let reweighs =
        [&options.plan, &options.train, &options.deployment.field, &options.deployment.margins];
    let is_whole_verdict = options.limit_on("miou").is_some()
        && options.goal.require.len() + usize::from(options.min_miou.is_some()) == 1
        && options.by.is_empty()
        && options.sampling.weight.is_none()
        && reweighs.iter().all(|path| path.is_none());
    let is_material = (miou(chosen) - miou(rival)).abs() >= MATERIAL;
    (is_material && !is_whole_verdict || standing(chosen) != standing(rival))
        .then(|| in_words(chosen, rival))
}

pub(super) fn settle(
    reader: &TestSetReader,
    path: &Path,
    dataset: &Dataset,
    masks: &Masks,
    images: &[Counted],
) -> Result<Scored> {
    let mut used = PaletteUse::default();
    for image in images {
        let mut pixels = BTreeMap::new();
        image
            .pairs
            .iter()
            .for_each(|(&(_, value), count)| *pixels.entry(value).or_default() += count);
        used.add(&image.palette, pixels.into_iter());
    }
    if used.is_empty() {
        return numbered(reader, path, dataset, masks, images);
    }
    let under = |options: &MaskOptions| match options.palette {
        Some(Palette::Colours) => {
            numbered(reader, path, dataset, masks, &Vec::from_iter(images.iter().map(in_colours)))
        }
        _ => numbered(reader, path, dataset, masks, images),
    };
    let codes = [&masks.values].into_iter().chain(&masks.other_codes);
    let known = BTreeSet::from_iter(codes.flat_map(|code| code.keys().copied()));
    let question = "What tells the class in a predicted mask with a palette?";
    let guess = used.guess(question, &known, reader.options.input.mask_options());
    let mut scored = under(&guess.chosen().value)?;
    let (_, reading) = guess
        .resolve_unless(|_, rival| {
            difference(reader.options, &scored.task, &under(rival).ok()?.task)
        })
        .map_err(|open| Error::about(path, open))?;
    scored.readings.push(reading);
    Ok(scored)
}

fn in_colours(image: &Counted) -> Counted {
    let mut pairs = BTreeMap::new();
    for (&(class, index), pixels) in &image.pairs {
        let colour = image.palette.get(index as usize).copied().map_or(index, colour_value);
        *pairs.entry((class, colour)).or_default() += pixels;
    }
    Counted { pairs, palette: Vec::new(), ..*image }
}

/// Returns the values that lines such as `3 = car` or `440154 = sky` give a class.
fn mapped(map: &ClassMap, masks: &Masks, values: &BTreeSet<u32>) -> Code {
    let class = |&value: &u32| {
        let spelt = spelt_value(value).replace('#', "");
        let name = Some(map.resolve(&spelt)).filter(|name| class_key(name) != spelt)?;
        let class = masks
            .classes
            .iter()
            .position(|class| class_key(map.resolve(class)) == class_key(name))?;
        Some((value, class as u16))
    };
    values.iter().filter_map(class).collect()
}

fn numbered(
    reader: &TestSetReader,
    path: &Path,
    dataset: &Dataset,
    masks: &Masks,
    images: &[Counted],
) -> Result<Scored> {
    let (shares, stated) = (Shares::new(images), reader.options.numbering);
    let (present, predicted): (BTreeSet<u16>, BTreeSet<u32>) = shares.0.keys().copied().unzip();
    let values = Values {
        dataset,
        masks,
        mapped: mapped(&reader.map, masks, &predicted),
        predicted,
        present,
    };
    let scored = |code: &Code| task(masks, &values.predicted, code, images);
    let (code, reading) = match values.plain_code(stated) {
        Some(code) => (code, None),
        None => {
            // A wrong numbering does not score well by chance, so only a better one casts doubt.
            let is_better = |chosen: &Code, rival: &Code| {
                let (chosen, rival) = (scored(chosen), scored(rival));
                (miou(&rival) >= miou(&chosen) + MATERIAL).then(|| in_words(&chosen, &rival))
            };
            let guess = values.numbering(stated);
            shares.ensure_classes(path, &guess.chosen().value)?;
            let (code, reading) =
                guess.resolve_unless(is_better).map_err(|open| Error::about(path, open))?;
            (code, Some(reading))
        }
    };
    shares.ensure_classes(path, &code)?;
    let mut task = scored(&code);
    task.findings.extend(shares.check_order(path, masks, &code, stated.is_some())?);
    let as_written = Numbering::Ids.candidate((), readings::Evidence::Usual).answer;
    let renumbered = reading.iter().filter(|reading| reading.chosen != as_written);
    let notes = renumbered
        .map(|reading| format!("As read here, {} (--numbering).", reading.chosen))
        .chain(reading.is_none().then(|| threshold_note(masks, &code)).flatten())
        .collect();
    Ok(Scored { task, readings: Vec::from_iter(reading), notes })
}

/// Says where binary predictions of many levels were cut.
fn threshold_note(masks: &Masks, code: &Code) -> Option<String> {
    let (&least, _) = code.iter().find(|(_, class)| masks.is_object(**class))?;
    (masks.classes.len() == 2 && code.len() > 3 && least < COLOUR)
        .then(|| format!("Took the predicted values from {least} up for the object."))
}

/// A predicted value that the code lacks is a class of the model's alone.
fn task(masks: &Masks, values: &BTreeSet<u32>, code: &Code, images: &[Counted]) -> Segmentation {
    let strays = Vec::from_iter(values.iter().copied().filter(|value| !code.contains_key(value)));
    let class_of = |value: u32| match code.get(&value) {
        Some(&VOID) => None,
        Some(&class) => Some(class.into()),
        None => strays.binary_search(&value).ok().map(|place| masks.classes.len() + place),
    };
    let cells = images.iter().enumerate().flat_map(|(image, counted)| {
        counted.pairs.iter().map(move |(&(truth, value), &pixels)| Cell {
            image,
            truth: truth.into(),
            predicted: class_of(value),
            pixels: pixels.into(),
        })
    });
    let others = strays.iter().map(|&value| format!("value {}", spelt_value(value)));
    let classes = masks.classes.iter().cloned().chain(others).collect();
    let mut task = Segmentation::new(cells.collect(), classes, images.len());
    task.values.clone_from(code);
    task
}

/// For a class and a value, the share of the class's pixels that has the value. Every class weighs
/// the same, and all shares add up to 1.
struct Shares(BTreeMap<(u16, u32), f64>);

impl Shares {
    fn new(images: &[Counted]) -> Self {
        let (mut pairs, mut totals) = (BTreeMap::new(), BTreeMap::new());
        let counts = images.iter().flat_map(|image| &image.pairs);
        for (&(class, value), &pixels) in counts.filter(|((_, value), _)| *value != NO_VALUE) {
            *pairs.entry((class, value)).or_insert(0.0) += f64::from(pixels);
            *totals.entry(class).or_insert(0.0) += f64::from(pixels);
        }
        for ((class, _), pixels) in &mut pairs {
            *pixels /= totals[class] * totals.len() as f64;
        }
        Self(pairs)
    }

    fn mean_recall(&self, code: &Code) -> f64 {
        let hits = self.0.iter().filter(|((class, value), _)| code.get(value) == Some(class));
        hits.map(|(_, share)| share).sum()
    }

    /// Gives each value a class of its own, the commonest pairs first.
    fn best_order(&self) -> Code {
        let (mut pairs, mut code) = (Vec::from_iter(&self.0), Code::new());
        pairs.sort_by(|a, b| b.1.total_cmp(a.1));
        for (&(class, value), _) in pairs {
            if code.values().all(|&taken| taken != class) {
                code.entry(value).or_insert(class);
            }
        }
        code
    }

    /// Refuses predictions that are blurred, or mostly of colours that are no class's.
    fn ensure_classes(&self, path: &Path, code: &Code) -> Result<()> {
        let strays = self.0.iter().filter(|((_, value), _)| !code.contains_key(value));
        let values = BTreeSet::from_iter(strays.clone().map(|(&(_, value), _)| value));
        let of_colours =
            strays.filter(|((_, value), _)| value & COLOUR != 0).map(|(_, share)| share);
        let advice = if values.len() > MOST_STRAY_VALUES {
            "write class indices as PNG, and resize them by nearest neighbour"
        } else if of_colours.sum::<f64>() >= 0.5 {
            "write class indices as PNG, or give --map FILE with lines such as `440154 = sky`"
        } else {
            return Ok(());
        };
        let (strays, examples) =
            (count(values.len(), "value"), list(values.into_iter().map(spelt_value), 4));
        Err(Error::about(
            path,
            format!("its masks have {strays} of no class ({examples}); {advice}"),
        ))
    }

    /// Refuses values that fit the classes far better in another order, unless their numbering
    /// `is_stated`. Returns a finding if they fit somewhat better.
    fn check_order(
        &self,
        path: &Path,
        masks: &Masks,
        code: &Code,
        is_stated: bool,
    ) -> Result<Option<Finding>> {
        let order = self.best_order();
        let (recall, reordered) = (self.mean_recall(code), self.mean_recall(&order));
        let name = |class: u16| &masks.classes[usize::from(class)];
        let pair = |(&value, &class): (&u32, &u16)| match value & NAMED {
            0 => format!("{} on {}", spelt_value(value), name(class)),
            _ => format!("{} on {}", name(value as u16), name(class)),
        };
        let moved =
            list(order.iter().filter(|(value, class)| code.get(value) != Some(class)).map(pair), 6);
        if !is_stated && reordered > (2.0 * recall).max(recall + CLEAR_GAIN) {
            let has_zero = masks.values.get(&0).is_some_and(|&class| class != VOID);
            let problem = format!(
                "its values get {} of each class right on average, and would get {} in another order ({moved}); write each class with the value that the true masks give it, or give --map FILE with lines such as `3 = car`{}",
                percent(recall),
                percent(reordered),
                if has_zero {
                    ". If 0 marks unlabelled pixels in the true masks, give --ignore-index 0"
                } else {
                    ""
                }
            );
            return Err(Error::about(path, problem));
        }
        Ok((reordered > recall + CLEAR_GAIN / 2.0).then(|| {
            let summary = format!(
                "Some values lie mostly on another class, so the mIoU may be too low: {moved}."
            );
            let action = "Check that the model numbers its classes as the true masks do.";
            Finding::warning("class-order", summary, action)
        }))
    }
}
