//! A stratified split in which no cluster crosses sides.

mod deal;
mod hold_out;
mod keep_test;

use std::collections::{BTreeMap, BTreeSet};

use checks::engine::outcome::{ROW_LENGTH, gallery};
use checks::{CheckInfo, Outcome};
use corpus::images::{Recording, Relations, tally};
use corpus::relations::leaks::{Leaked, is_held_out};
use corpus::{Corpus, Error, ImageId, Mode, Result};
use data::Split;
use report::{Block, Cell, Finding, Table};
use schemars::JsonSchema;
use serde::Serialize;
use words::{count, grouped, list};

use crate::FixedDataset;
use crate::config::SplitConfig;
use deal::{Dealer, Sides};

pub const INFO: CheckInfo = CheckInfo {
    name: "split",
    question: "Split again, without leaks",
    manual: include_str!("../../../../docs/remedies/split.md"),
    modes: &[Mode::Fix],
    values_schema: Values::json_schema,
};

const USUAL_SHARES: [f64; 3] = [70.0, 15.0, 15.0];
/// Fewer independent test images leave a class's score too loose to mean anything.
const FEWEST_TO_TEST: usize = 10;
const BLOCKS_SHOWN: usize = 40;

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "FixSplit")]
struct Values {
    before: State,
    after: State,
    /// The images that would have tied two sides together.
    left_out: Vec<String>,
    /// The recordings that were cut into blocks.
    cut: Vec<String>,
    /// The classes that training lacks or that have too few independent test images.
    untestable: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "SplitState")]
struct State {
    splits: BTreeMap<String, usize>,
    held_out: usize,
    leaked: usize,
}

impl State {
    fn of(corpus: &Corpus) -> Self {
        let images = || corpus.members[0].iter().copied();
        let splits = images().filter_map(|image| corpus.image(image).split.as_ref());
        Self {
            splits: tally(splits.map(ToString::to_string)),
            held_out: images().filter(|&image| is_held_out(corpus, image)).count(),
            leaked: Leaked::find(corpus).all().len(),
        }
    }
}

pub fn plan(corpus: &Corpus, options: &SplitConfig) -> Result<(FixedDataset, Outcome)> {
    if options.keep_test {
        return keep_test::plan(corpus);
    }
    let (mut shares, names) = match options.shares[..] {
        [] => (USUAL_SHARES.into(), vec![Split::Train, Split::Validation, Split::Test]),
        [_, _] => (options.shares.clone(), vec![Split::Train, Split::Test]),
        [_, _, _] => (options.shares.clone(), vec![Split::Train, Split::Validation, Split::Test]),
        _ => {
            return Err(Error::new(
                "--shares takes two or three numbers, such as 80,20 or 70,15,15",
            ));
        }
    };
    let (held, blank) = options
        .hold_out
        .as_deref()
        .map(|rule| hold_out::select(corpus, rule, options.date_order))
        .transpose()?
        .unzip();
    shares.truncate(shares.len() - usize::from(held.is_some()));
    let (total, test): (f64, _) = (shares.iter().sum(), names.len() - 1);
    shares.iter_mut().for_each(|share| *share /= total);
    let fixed: Sides = held.into_iter().flatten().map(|image| (image, test)).collect();
    let dealer = Dealer::new(
        corpus,
        corpus.members[0].iter().copied().filter(|image| !fixed.contains_key(image)).collect(),
    );
    let (mut sides, cut) = (
        dealer.deal(&shares, &fixed),
        dealer.long.iter().map(|recording| recording.name.clone()).collect::<Vec<_>>(),
    );
    let (before, is_one_recording) = (
        State::of(corpus),
        corpus
            .relations
            .recordings
            .iter()
            .any(|recording| 10 * recording.frames.len() >= 9 * corpus.members[0].len()),
    );
    let repeats = repeats(corpus);
    sides.retain(|image, _| !repeats.contains(image));
    let settled = settle(corpus, &mut sides, &names);
    if let Some(empty) = (0..names.len()).find(|side| sides.values().all(|dealt| dealt != side)) {
        if !fixed.is_empty() && sides.len() == fixed.len() {
            return Err(Error::new(
                "every other image shares a cluster, copy or recording with one that is held out; \
                 hold out less, or give --cluster none",
            ));
        }
        return Err(Error::new(format!(
            "nothing is left for {}: there are too few independent groups ({}); collect more, or \
             give fewer --shares",
            names[empty],
            corpus.count_clusters(corpus.members[0].iter().copied())
        )));
    }
    let after = State::of(&settled);

    let left_out: Vec<ImageId> = corpus.members[0]
        .iter()
        .copied()
        .filter(|image| !sides.contains_key(image) && !repeats.contains(image))
        .collect();
    let on_side = |images: &[ImageId], side: usize| {
        settled
            .count_clusters(images.iter().copied().filter(|image| sides.get(image) == Some(&side)))
    };
    let thin: Vec<(&String, usize)> = corpus
        .by_class(&corpus.members[0])
        .into_iter()
        .filter(|(_, images)| on_side(images, 0) == 0 || on_side(images, test) < FEWEST_TO_TEST)
        .map(|(class, images)| (&corpus.classes()[class], on_side(&images, test)))
        .collect();
    let was = if before.held_out > 0 {
        format!("{} of {} before, and ", grouped(before.leaked), grouped(before.held_out))
    } else {
        String::new()
    };
    let mut summary = format!(
        "Split anew. Leaked held-out images: {was}{} of {} now.",
        after.leaked,
        grouped(after.held_out)
    );
    summary.extend((!cut.is_empty()).then(|| format!(" Cut {} into blocks.", list(&cut, 3))));
    summary.extend((!left_out.is_empty()).then(|| {
        format!(" Left out {} that would tie two sides together.", count(left_out.len(), "image"))
    }));
    summary.extend((!repeats.is_empty()).then(|| {
        format!(" Dropped {} of files that were listed twice.", count(repeats.len(), "repeat"))
    }));
    summary.extend(
        (!corpus.has_pixels)
            .then_some(" Without the images, copies and recordings could not be sought."),
    );
    summary.extend(
        (before.held_out > 0).then_some(" Train and predict again before you score on it."),
    );
    let findings = [
        blank.filter(|&blank| blank > 0).map(|blank| {
            Finding::warning(
                "unknown",
                format!(
                    "No value says whether {} should be held out, so they are not.",
                    count(blank, "image")
                ),
                "Fill in their values, or remove them.",
            )
        }),
        is_one_recording.then(|| {
            Finding::warning(
                "one-recording",
                "It is still one recording, so a score on it says nothing of another.".into(),
                "Record at other times and places, and hold those out.",
            )
        }),
        (!thin.is_empty()).then(|| {
            let classes = list(thin.iter().map(|(name, groups)| format!("{name} ({groups})")), 12);
            let summary = format!(
                "Some classes cannot be tested fairly, with no training image or under \
                 {FEWEST_TO_TEST} independent test images: {classes}."
            );
            Finding::warning(
                "untestable",
                summary,
                "Collect more of them, give the test more with --shares, or report no score for \
                 them.",
            )
        }),
    ];
    let mut fixed = FixedDataset::keeping(corpus, sides.keys().copied().collect());
    fixed
        .dataset
        .images
        .iter_mut()
        .zip(sides.values())
        .for_each(|(image, &side)| image.split = Some(names[side].clone()));
    let tiles = left_out.iter().take(2 * ROW_LENGTH).map(|&image| corpus.tile(image, ""));
    let pictures = gallery(
        "Left out",
        "Each would have tied two sides together.",
        [(String::new(), tiles.collect())],
    );
    let blocks = [Some(table(&before, &after)), blocks_table(&settled, &dealer.long), pictures];
    let values = Values {
        before,
        after,
        left_out: corpus.paths(left_out),
        cut,
        untestable: thin.iter().map(|&(name, _)| name.clone()).collect(),
    };
    Ok((
        fixed,
        Outcome::new(summary, values, blocks.into_iter().flatten().collect())
            .inconclusive_if(!corpus.has_pixels)
            .with(findings.into_iter().flatten()),
    ))
}

/// Entries that list an earlier one's file and labels again, as when `train` and `val` name one folder.
fn repeats(corpus: &Corpus) -> BTreeSet<ImageId> {
    let mut seen = BTreeSet::new();
    let is_repeat = |image: &ImageId| {
        let entry = corpus.image(*image);
        corpus.has_pixels
            && !seen.insert((&entry.path, entry.slot, &entry.labels, entry.boxes.len()))
    };
    corpus.members[0].iter().copied().filter(is_repeat).collect()
}

/// The corpus that an audit of the result would make. It measures recordings anew, so `sides` may
/// lose further images.
fn settle(corpus: &Corpus, sides: &mut Sides, names: &[Split]) -> Corpus {
    let mut settled = Corpus::new(corpus.datasets.clone(), corpus.settings.clone());
    settled.datasets[0].second_splits.clear();
    for (image, entry) in settled.datasets[0].images.iter_mut().enumerate() {
        entry.split = sides.get(&image).map(|&side| names[side].clone());
    }
    (settled.headers, settled.fingerprints) = (corpus.headers.clone(), corpus.fingerprints.clone());
    loop {
        settled.members[0] = sides.keys().copied().collect();
        settled.fingerprints.retain(|image| sides.contains_key(&image));
        let kept = |sets: &[Vec<ImageId>]| {
            let sets = sets
                .iter()
                .map(|set| set.iter().copied().filter(|image| sides.contains_key(image)).collect());
            sets.filter(|set: &Vec<_>| set.len() > 1).collect()
        };
        let Relations { copies, links, .. } = &corpus.relations;
        settled.relations = Relations::with_copies(&settled, kept(copies), kept(links));
        if Leaked::find(&settled).all().is_empty() {
            return settled;
        }
        deal::part(&settled, sides);
    }
}

fn table(before: &State, after: &State) -> Block {
    let names: BTreeSet<Split> =
        before.splits.keys().chain(after.splits.keys()).map(|name| Split::named(name)).collect();
    let line = |name: String, sizes: [usize; 2]| {
        [Cell::Text(name)]
            .into_iter()
            .chain(sizes.map(|size| Cell::Number(grouped(size))))
            .collect()
    };
    let splits = names.iter().map(Split::to_string).map(|name| {
        line(
            name.clone(),
            [before, after].map(|state| state.splits.get(&name).map_or(0, |&size| size)),
        )
    });
    let table = Table::figure(
        ["images", "before", "after"],
        splits.chain([line("leaked".into(), [before.leaked, after.leaked])]),
    );
    Block::new("Before and after", "", table).on_screen()
}

/// Where each long recording was cut, in the `result`.
fn blocks_table(settled: &Corpus, recordings: &[&Recording]) -> Option<Block> {
    let split = |frame: &(i64, ImageId)| settled.image(frame.1).split.as_ref();
    let line = |run: &[(i64, ImageId)]| {
        let side = split(&run[0]).map_or("left out".into(), Split::to_string);
        let [first, last] = [run[0].1, run[run.len() - 1].1].map(|image| settled.path(image));
        vec![
            Cell::Text(side),
            Cell::Number(grouped(run.len())),
            Cell::Text(first),
            Cell::Text(last),
        ]
    };
    let runs = recordings
        .iter()
        .flat_map(|recording| recording.frames.chunk_by(|a, b| split(a) == split(b)));
    let table = Table::figure(["side", "frames", "from", "to"], runs.take(BLOCKS_SHOWN).map(line));
    let caption = format!("In the order of their frames; at most {BLOCKS_SHOWN} are shown.");
    (!recordings.is_empty()).then(|| Block::new("Blocks", caption, table))
}
