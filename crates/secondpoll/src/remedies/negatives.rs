//! Hard negatives for one class, from other datasets or an unlabelled pool.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use data::{Format, Frame, Image, Split, Table as Sheet};
use learn::{Probe, assign_parts};
use rand::seq::SliceRandom;
use rayon::prelude::*;
use report::{Block, Cell, Table};
use schemars::JsonSchema;
use serde::Serialize;
use words::{count, percent_with_interval};

use super::Mended;
use crate::checks::outcome::{ROW_LENGTH, gallery, warning};
use crate::checks::{Entry, Outcome};
use crate::error::{Error, Result};
use crate::experiments::{Contest, FEWEST_GROUPS, Loss, Redraws};
use crate::output::resolved;
use crate::settings::Mode;
use crate::study::{ImageId, Pool, Study};

pub(crate) const ENTRY: Entry = Entry {
    name: "negatives",
    question: "Add hard negatives",
    manual: include_str!("../../../../docs/remedies/negatives.md"),
    modes: &[Mode::Fix],
    values_schema: Values::json_schema,
};

const FOLDS: usize = 4;
const ANSWER: &str = "has_class";
/// From these log-odds on, a chance of a quarter, an unlabelled image may well show the class.
const DOUBTFUL: f32 = -1.1;
/// A pool whose easy images are told from the dataset's negatives this well was photographed otherwise.
const OTHER_CAPTURE: f64 = 0.75;
/// An image is unlike the class when it lies below all but this share of it.
const UNLIKE: f64 = 0.01;
const MOST_MISSED: f64 = 0.05;

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "FixNegatives")]
struct Values {
    /// The hardest first.
    added: Vec<String>,
    set_aside: Vec<String>,
    /// The images of the pool that were looked at.
    pool: usize,
    /// Those added that only the probe vouches for, and the share of the class that it would let pass.
    unscreened: usize,
    missed: f64,
    /// Cross-validated, against the dataset's own negatives and against the pool's.
    #[serde(skip_serializing_if = "Option::is_none")]
    before: Option<Loss>,
    #[serde(skip_serializing_if = "Option::is_none")]
    after: Option<Loss>,
}

/// Whether each file that a person has looked at shows the class.
pub(crate) type Review = BTreeMap<PathBuf, bool>;

pub(crate) fn read_review(path: &Path) -> Result<Review> {
    let sheet = Sheet::read(path, &["file", ANSWER])?;
    let (file, answer) = (sheet.required(&["file"])?, sheet.required(&[ANSWER])?);
    let row = |row: data::Row| match &*row.cell(answer).to_lowercase() {
        "yes" | "y" | "1" | "true" => Ok((row.cell(file).into(), true)),
        "no" | "n" | "0" | "false" => Ok((row.cell(file).into(), false)),
        _ => Err(row.refuse(answer, "yes, no or empty").into()),
    };
    sheet.rows().filter(|row| !row.cell(answer).is_empty()).map(row).collect()
}

type Scores = HashMap<ImageId, f32>;

struct Miner<'a> {
    study: &'a Study,
    folds: HashMap<ImageId, usize>,
}

impl Miner<'_> {
    /// Log-odds for equally common sides, each from a probe that saw nothing of the image's fold.
    fn scores(&self, positives: &[ImageId], negatives: &[ImageId], tested: &[ImageId]) -> Scores {
        let matrix = |images: &[ImageId]| {
            self.study.features.matrix(&self.study.settings.features.parts, images)
        };
        let fit = |fold: usize| {
            let within = |images: &[ImageId], is_in: bool| {
                images
                    .iter()
                    .copied()
                    .filter(|own| (self.folds[own] == fold) == is_in)
                    .collect::<Vec<_>>()
            };
            let (positives, negatives, tested) =
                (within(positives, false), within(negatives, false), within(tested, true));
            if positives.is_empty() || negatives.is_empty() {
                return tested.into_iter().map(|image| (image, 0.0)).collect::<Vec<_>>();
            }
            let labels = [vec![1; positives.len()], vec![0; negatives.len()]].concat();
            let odds = (positives.len() as f32 / negatives.len() as f32).ln();
            let scores = Probe::Logistic
                .fit(matrix(&[positives, negatives].concat()), &labels, 0.1)
                .scores(&matrix(&tested), 2);
            tested.into_iter().zip(scores.rows().map(|own| own[1] - own[0] - odds)).collect()
        };
        (0..FOLDS).into_par_iter().flat_map_iter(fit).collect()
    }

    /// Those of a pool's unlabelled images that may show the class.
    ///
    /// The very images that fool the probe are the ones that are wanted, so they are cleared if a
    /// second probe tells them from the class. That holds only where it cannot go by the camera.
    fn doubtful(
        &self,
        [positives, negatives]: [&[ImageId]; 2],
        pool: &[ImageId],
        scores: &Scores,
    ) -> Vec<ImageId> {
        let (mut doubtful, easy): (Vec<ImageId>, Vec<ImageId>) =
            pool.iter().partition(|own| scores[own] > DOUBTFUL);
        let origins = self.scores(&easy, negatives, &[&easy, negatives].concat());
        let sides = easy
            .iter()
            .map(|own| (origins[own], true))
            .chain(negatives.iter().map(|own| (origins[own], false)));
        let is_alike =
            stats::auc(&sides.collect::<Vec<_>>()).is_some_and(|auc| auc < OTHER_CAPTURE);
        if is_alike && easy.len().min(doubtful.len()) >= 2 * FEWEST_GROUPS {
            let likeness = self.scores(positives, &doubtful, &[positives, &doubtful].concat());
            let mut usual: Vec<f32> = positives.iter().map(|own| likeness[own]).collect();
            usual.sort_by(f32::total_cmp);
            doubtful.retain(|own| likeness[own] >= usual[(UNLIKE * usual.len() as f64) as usize]);
        }
        doubtful
    }

    fn loss(
        &self,
        [positives, negatives]: [&[ImageId]; 2],
        foreign: &[ImageId],
        scores: &Scores,
    ) -> Option<Loss> {
        let redraws = Redraws::new(self.study, &[positives, negatives, foreign].concat());
        let contest = |fold: usize| {
            let [positives, own, foreign] = [positives, negatives, foreign].map(|images| {
                images
                    .iter()
                    .filter(|own| self.folds[own] == fold)
                    .map(|&own| (own, scores[&own]))
                    .collect::<Vec<_>>()
            });
            Some(
                Contest::new(self.study, &redraws, &positives, &own, &[&own, &foreign])?
                    .replay(&redraws),
            )
        };
        Loss::of(self.study, (0..FOLDS).filter_map(contest).collect::<Vec<_>>().iter())
    }
}

fn file(study: &Study, image: ImageId) -> PathBuf {
    resolved(&study.datasets[study.dataset_of(image)].file(study.image(image)))
}

pub(crate) fn plan(
    study: &Study,
    count: Option<usize>,
    review: &Review,
) -> Result<(Mended, Outcome)> {
    let (class, has) =
        (study.settings.class.unwrap_or_default(), |image: &ImageId| study.task_label(*image) == 1);
    let (mut lists, mut random) =
        (study.pools.get(Pool::Sample).to_vec(), study.random("negatives"));
    lists.iter_mut().for_each(|images| images.shuffle(&mut random));
    let all = lists.concat();
    let mut pooled = study.members[1..].iter().flatten();
    if let Some(first) =
        review.keys().next().filter(|_| pooled.all(|&own| !review.contains_key(&file(study, own))))
    {
        return Err(Error::new(format!(
            "--reviewed names no image of the pool, but such as {}; if the pool has moved, change its paths",
            first.display()
        )));
    }
    let strata: Vec<usize> =
        all.iter().map(|own| 2 * study.dataset_of(*own) + usize::from(has(own))).collect();
    let folds =
        assign_parts(&strata, &study.groups(&all), &[1.0 / FOLDS as f64; FOLDS], &mut random);
    let miner = Miner { study, folds: all.iter().copied().zip(folds).collect() };
    let is_labelled = |image: ImageId| {
        !study.labels(image).is_empty() || study.datasets[study.dataset_of(image)].has_boxes
    };
    let (positives, negatives): (Vec<ImageId>, Vec<ImageId>) =
        lists[0].iter().filter(|&&own| is_labelled(own)).partition(|own| has(own));
    if [&positives, &negatives]
        .iter()
        .any(|own| study.count_groups(own.iter().copied()) < FEWEST_GROUPS)
    {
        return Err(Error::new(format!(
            "a probe needs {FEWEST_GROUPS} distinct images with {} and as many without; label more",
            study.classes()[class]
        )));
    }
    let (own, before) = ([&positives[..], &negatives], miner.scores(&positives, &negatives, &all));

    // Nothing that the dataset has already, and nothing whose copy is labelled with the class.
    let mut seen: HashSet<ImageId> = all
        .iter()
        .filter(|own| study.dataset_of(**own) == 0 || has(own))
        .map(|&own| study.group(own))
        .collect();
    let (mut candidates, mut doubtful, mut unvouched) =
        (Vec::new(), HashSet::new(), HashSet::<ImageId>::new());
    for pool in &lists[1..] {
        let fresh: Vec<ImageId> =
            pool.iter().copied().filter(|&own| seen.insert(study.group(own))).collect();
        let known: Vec<ImageId> = pool.iter().copied().filter(has).collect();
        let (vouched, unlabelled): (Vec<ImageId>, Vec<ImageId>) =
            fresh.iter().partition(|&&own| !known.is_empty() && is_labelled(own));
        // A pool that labels the class may still have missed some.
        let second = miner.scores(
            &[&positives[..], &known].concat(),
            &[&negatives[..], &vouched].concat(),
            &vouched,
        );
        doubtful.extend(vouched.into_iter().filter(|own| second[own] > 0.0).chain(miner.doubtful(
            own,
            &unlabelled,
            &before,
        )));
        let is_akin = |own: &usize| {
            data::class_stem(&study.classes()[*own]) == data::class_stem(&study.classes()[class])
        };
        doubtful.extend(fresh.iter().filter(|&&own| study.labels(own).iter().any(is_akin)));
        unvouched.extend(unlabelled);
        candidates.extend(fresh);
    }
    candidates.retain(|&own| review.get(&file(study, own)) != Some(&true));
    let (mut aside, clear): (Vec<ImageId>, Vec<ImageId>) = candidates
        .iter()
        .partition(|&&own| doubtful.contains(&own) && !review.contains_key(&file(study, own)));
    let mut added = clear.clone();
    [&mut added, &mut aside]
        .into_iter()
        .for_each(|images| images.sort_by(|a, b| before[b].total_cmp(&before[a])));
    added.truncate(count.unwrap_or(positives.len()));
    let after = miner.scores(&positives, &[&negatives[..], &added].concat(), &all);
    let mut foreign = clear;
    foreign.shuffle(&mut random);
    let [loss_before, loss_after] =
        [&before, &after].map(|scores| miner.loss(own, &foreign, scores));

    let mut mended = with_negatives(study, class, &added);
    let row = |(rank, &image): (usize, &ImageId)| {
        let (file, source) = (
            file(study, image).to_string_lossy().into(),
            study.names()[study.dataset_of(image)].into(),
        );
        [file, source, rank.to_string(), format!("{:.2}", before[&image]), String::new()]
    };
    let header = ["file", "source", "rank", "log_odds", ANSWER].map(String::from);
    // Earlier answers stay on the sheet, so that the next round has them too.
    let answered = review.iter().map(|(file, &has)| {
        [&*file.to_string_lossy(), "", "", "", if has { "yes" } else { "no" }].map(String::from)
    });
    let listed = [header.clone()].into_iter().chain((1..).zip(&added).map(row));
    mended.sheets = vec![
        ("negatives.csv", data::sheet(b',', listed.map(|own| own.into_iter().take(4)))),
        (
            "review.csv",
            data::sheet(
                b',',
                [header].into_iter().chain((1..).zip(&aside).map(row)).chain(answered),
            ),
        ),
    ];
    let is_unscreened =
        |own: &&ImageId| unvouched.contains(own) && !review.contains_key(&file(study, **own));
    let missed = positives.iter().filter(|own| before[own] <= DOUBTFUL).count() as f64
        / positives.len() as f64;
    let values = Values {
        added: study.paths(added.clone()),
        set_aside: study.paths(aside.clone()),
        pool: all.len() - lists[0].len(),
        unscreened: added.iter().filter(is_unscreened).count(),
        missed,
        before: loss_before,
        after: loss_after,
    };
    Ok((mended, outcome(study, &study.classes()[class], [&added, &aside], values)))
}

fn with_negatives(study: &Study, class: usize, added: &[ImageId]) -> Mended {
    let (mut mended, own) = (Mended::keeping(study, study.members[0].clone()), &study.datasets[0]);
    let others: Vec<usize> =
        study.classes_in(0).into_iter().filter(|&other| other != class).collect();
    let labels = match others[..] {
        _ if own.has_boxes => Vec::new(),
        [other] => vec![other],
        _ => {
            mended.dataset.classes.push(format!("not-{}", own.classes[class]));
            vec![own.classes.len()]
        }
    };
    let split = own.images.iter().any(|image| image.split.is_some()).then_some(Split::Train);
    for &image in added {
        let (file, source) = (file(study, image), study.names()[study.dataset_of(image)]);
        // A manifest lists it where it is. Elsewhere its path only names it, in a folder for its source.
        let folders =
            ["class"].into_iter().filter(|_| own.format == Format::Folders).chain([source]);
        let path = if own.format == Format::Manifest {
            file
        } else {
            folders
                .collect::<PathBuf>()
                .join(study.image(image).path.file_name().unwrap_or_default())
        };
        let frame =
            if own.images[0].frame == Frame::Relative { Frame::Relative } else { Frame::Pixels };
        let attributes = vec![String::new(); own.attribute_names.len()];
        mended.add(
            image,
            Image {
                path,
                labels: labels.clone(),
                split: split.clone(),
                attributes,
                frame,
                ..Image::default()
            },
        );
    }
    mended
}

fn outcome(study: &Study, class: &str, [added, aside]: [&[ImageId]; 2], values: Values) -> Outcome {
    let mut summary = format!(
        "Added {} for {class}, the hardest of {} (negatives.csv).",
        count(added.len(), "negative"),
        count(values.pool, "image")
    );
    summary.extend(values.before.zip(values.after).map(|(before, after)| {
        let [before, after] = [before, after].map(|own| percent_with_interval(own.drop));
        format!(" The drop in AP against pooled negatives goes from {before} to {after}, cross-validated on {} features.", study.settings.features.name)
    }));
    summary.extend(
        (study.datasets[0].has_boxes && study.classes_in(0).len() > 1)
            .then_some(" They have no boxes, so label any objects of your other classes in them."),
    );
    let finding = (!aside.is_empty()).then(|| {
        let summary = format!("Set aside {} that may show {class}.", count(aside.len(), "image"));
        warning("review", summary, format!("Write yes or no under `{ANSWER}` in review.csv, and give it to --reviewed with another --out."))
    });
    summary.extend(
        added
            .is_empty()
            .then_some(" All others have the class, are set aside, or are in the dataset already."),
    );
    let weak = (values.unscreened > 0 && values.missed > MOST_MISSED).then(|| {
        let (added, missed) = (count(values.unscreened, "added image"), words::percent(values.missed));
        let summary = format!("Some of {added} may show {class}: no label says otherwise, and the probe misses {missed} of the class.");
        warning("unscreened", summary, "Look through negatives.csv before you train, or use stronger --features.")
    });
    let line = |(name, loss): (&str, Option<Loss>)| {
        loss.map(|own| {
            [Cell::text(name)]
                .into_iter()
                .chain([own.own_ap, own.pooled_ap, own.drop].map(Cell::Rate))
                .collect()
        })
    };
    let table = Table::figure(
        ["", "AP, own", "AP, pooled", "drop"],
        [("before", values.before), ("after", values.after)].into_iter().filter_map(line),
    );
    let rows = [("Added", added), ("Set aside", aside)].map(|(name, images)| {
        (name.into(), images.iter().take(3 * ROW_LENGTH).map(|&own| study.tile(own, "")).collect())
    });
    let table = values.before.map(|_| {
        Block::new(
            "Before and after",
            "In percent. Half of the pooled negatives are from the pool.",
            table,
        )
        .on_screen()
    });
    let blocks = table
        .into_iter()
        .chain(gallery("The hardest", format!("None that was added should show {class}."), rows))
        .collect();
    Outcome::new(summary, values, blocks)
        .inconclusive_if(added.is_empty())
        .with(weak.into_iter().chain(finding))
}
