//! Advice on what to collect: the kinds of image that the other datasets have and one lacks.

use std::collections::{BTreeMap, HashSet};

use learn::{k_means, reduce};
use report::{Block, Cell, Table};
use schemars::JsonSchema;
use serde::Serialize;
use stats::{Estimate, fisher_greater, wilson};
use words::{count, list, percent};

use super::outcome::{ROW_LENGTH, gallery};
use super::{Check, Outcome, Unmet};
use crate::experiments::{APPEARANCE, PROPERTIES, differences};
use crate::judge::Judge;
use crate::settings::Mode;
use crate::study::{ImageId, Need, Pool, Study};

pub(super) const CHECK: Check = Check {
    name: "collect",
    question: "What should each dataset collect?",
    manual: include_str!("../../../../docs/checks/collect.md"),
    modes: &[Mode::Compare],
    sensitivity: None,
    needs,
    run,
    values_schema: Values::json_schema,
};

const DIMENSIONS: usize = 32;
const IMAGES_PER_KIND: usize = 50;
const MOST_KINDS: usize = 30;
/// A dataset lacks a kind that the others have this many times as often.
const SCARCITY: f64 = 4.0;
const KINDS_NAMED: usize = 3;
const LEAST_SEPARATION: f64 = 0.7;

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Collect")]
struct Values {
    /// For each dataset, the commonest kinds that it lacks.
    rows: Vec<Row>,
    /// The classes that only others have.
    missing_classes: BTreeMap<String, Vec<String>>,
    /// The independent images that were sorted into kinds.
    n: usize,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "CollectRow")]
struct Row {
    dataset: String,
    kind: String,
    /// Its share in this dataset, and in the others.
    share: Estimate,
    others_share: Estimate,
    examples: Vec<String>,
    #[serde(skip)]
    pictured: Vec<ImageId>,
}

fn needs(study: &Study) -> Result<Vec<Need>, Unmet> {
    Unmet::unless_enough_of_each(study)?;
    Ok(vec![Need {
        pool: Pool::Sources,
        features: [&study.settings.features.parts[..], &[APPEARANCE]].concat(),
    }])
}

fn run(study: &Study, judge: Judge) -> Result<Outcome, Unmet> {
    let (mut images, mut seen) = (study.pools.get(Pool::Sources).concat(), HashSet::new());
    images.retain(|&image| seen.insert((study.dataset_of(image), study.group(image))));
    if images.len() < IMAGES_PER_KIND {
        return Err(Unmet::TooLittleEvidence(format!(
            "Too few images to sort into kinds: {} of {IMAGES_PER_KIND}.",
            images.len()
        )));
    }
    let (points, _) =
        reduce(study.features.matrix(&study.settings.features.parts, &images), DIMENSIONS);
    let kinds = k_means(
        &points,
        (images.len() / IMAGES_PER_KIND).clamp(3, MOST_KINDS),
        &mut study.random("kinds"),
    );
    let (names, strict) = (study.names(), judge.among(kinds.len() * study.datasets.len()));
    let mut rows = Vec::new();
    for (dataset, name) in names.iter().enumerate() {
        let own: Vec<ImageId> =
            images.iter().copied().filter(|&image| study.dataset_of(image) == dataset).collect();
        let lacking = |(centre, has): &(usize, Vec<bool>)| {
            let mut members: Vec<usize> = (0..images.len()).filter(|&row| has[row]).collect();
            let distance = |row: usize| {
                points
                    .row(row)
                    .iter()
                    .zip(points.row(*centre))
                    .map(|(a, b)| (a - b).powi(2))
                    .sum::<f32>()
            };
            members.sort_by(|&a, &b| distance(a).total_cmp(&distance(b)));
            let (here, there): (Vec<ImageId>, Vec<ImageId>) = members
                .into_iter()
                .map(|row| images[row])
                .partition(|&image| study.dataset_of(image) == dataset);
            let counts = [[here.len(), own.len()], [there.len(), images.len() - own.len()]];
            let [share, others_share] = counts.map(|[some, all]| {
                wilson(some as f64 / all as f64, all as f64, study.settings.confidence)
            });
            (others_share.value > SCARCITY * share.value
                && strict.rejects(fisher_greater(counts[1], counts[0])))
            .then(|| Row {
                dataset: (*name).into(),
                kind: describe(study, &there, &own, judge),
                share,
                others_share,
                examples: study.paths(there.iter().copied().take(ROW_LENGTH)),
                pictured: there.into_iter().take(ROW_LENGTH).collect(),
            })
        };
        let mut lacking: Vec<Row> = kinds.iter().filter_map(lacking).collect();
        lacking.sort_by(|a, b| b.others_share.value.total_cmp(&a.others_share.value));
        rows.extend(lacking.into_iter().take(KINDS_NAMED));
    }
    let missing = |(dataset, name): (usize, &&str)| {
        let own = study.classes_in(dataset);
        let others: Vec<String> = (0..names.len())
            .flat_map(|other| study.classes_in(other))
            .collect::<std::collections::BTreeSet<_>>()
            .difference(&own)
            .map(|&class| study.classes()[class].clone())
            .collect();
        (!own.is_empty() && !others.is_empty()).then(|| ((*name).to_owned(), others))
    };
    let missing_classes: BTreeMap<String, Vec<String>> =
        names.iter().enumerate().filter_map(missing).collect();
    let mut summary =
        match rows.iter().max_by(|a, b| a.others_share.value.total_cmp(&b.others_share.value)) {
            Some(row) => format!(
                "To collect, above all for {}: {}. That is {} of the others and {} of it.",
                row.dataset,
                row.kind,
                percent(row.others_share.value),
                percent(row.share.value)
            ),
            None => format!(
                "No dataset clearly lacks a kind of image that the others have, of {} in {}.",
                count(kinds.len(), "kind"),
                count(images.len(), "image")
            ),
        };
    summary.extend(
        missing_classes
            .iter()
            .take(2)
            .map(|(name, classes)| format!(" {name} has no {}.", list(classes, 3))),
    );
    let line = |row: &Row| {
        vec![
            Cell::text(&row.dataset),
            Cell::number(percent(row.share.value)),
            Cell::Rate(row.others_share),
            Cell::text(&row.kind),
        ]
    };
    let caption = format!(
        "Kinds are clumps of like images in {} features. --html shows them.",
        study.settings.features.name
    );
    let table = (!rows.is_empty()).then(|| {
        Block::new(
            "What to collect",
            caption,
            Table::figure(["for", "it has", "the others", "kind"], rows.iter().map(line)),
        )
        .on_screen()
    });
    let pictures = rows.iter().map(|row| {
        (
            format!("For {}: {}", row.dataset, row.kind),
            row.pictured
                .iter()
                .map(|&image| study.tile(image, names[study.dataset_of(image)]))
                .collect(),
        )
    });
    let blocks = table
        .into_iter()
        .chain(gallery("The kinds that each lacks", "The most typical images first.", pictures))
        .collect();
    Ok(Outcome::new(summary, Values { rows, missing_classes, n: images.len() }, blocks))
}

/// "mug as in amazon: brighter backgrounds"
fn describe(study: &Study, kind: &[ImageId], own: &[ImageId], judge: Judge) -> String {
    let mostly = |key: &dyn Fn(ImageId) -> Option<usize>| {
        let mut keys: Vec<usize> = kind.iter().filter_map(|&image| key(image)).collect();
        keys.sort_unstable();
        keys.chunk_by(usize::eq).find(|same| 2 * same.len() > kind.len()).map(|same| same[0])
    };
    let class =
        mostly(&|image| study.class(image)).map_or("images", |class| &study.classes()[class]);
    let source = mostly(&|image| Some(study.dataset_of(image)))
        .map_or("the others", |own| study.names()[own]);
    // A file's size and format are nothing to go out and photograph.
    let tried: Vec<_> = PROPERTIES.iter().filter(|own| own.is_of_pixels()).collect();
    let traits = list(
        differences(study, "", [kind, own], &tried, LEAST_SEPARATION, judge)
            .iter()
            .take(2)
            .map(|own| own.phrase),
        2,
    );
    if traits.is_empty() {
        format!("{class} like {}", study.path(kind[0]))
    } else {
        format!("{class} as in {source}, with {traits}")
    }
}
