//! What the test images that training gives away are worth, in points.

use report::{Block, Cell, Finding, Severity, Table};
use schemars::JsonSchema;
use serde::Serialize;
use stats::Estimate;
use words::{count, gap, grouped, percent, rate_with_interval};

use crate::checks::leakage::{FAILING_SHARE, pairs_block};
use crate::checks::outcome::warning;
use crate::checks::{Check, Outcome, Unmet, no_needs};
use crate::judge::Judge;
use crate::settings::Mode;
use crate::trial::Trial;

pub(super) const CHECK: Check<Trial> = Check {
    name: "leakage",
    question: "What is the score without the images that the model has seen?",
    manual: include_str!("../../../../../docs/checks/leakage.md"),
    modes: &[Mode::Trust],
    sensitivity: None,
    needs: no_needs,
    run,
    values_schema: Values::json_schema,
};

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "LeakPrice")]
struct Values {
    /// Test images with a copy, a neighbouring frame or their cluster in training.
    leaked: Vec<String>,
    share: f64,
    /// The share of the test images whose recording or cluster also has images in training.
    same_recording: f64,
    /// Without the leaked images, as is `map`.
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<Estimate>,
    #[serde(skip_serializing_if = "Option::is_none")]
    map: Option<Estimate>,
    #[serde(skip_serializing_if = "Option::is_none")]
    leaked_error: Option<Estimate>,
    /// The error without the leaked images, less that with them.
    #[serde(skip_serializing_if = "Option::is_none")]
    price: Option<Estimate>,
    /// The mAP with the leaked images, less that without them.
    #[serde(skip_serializing_if = "Option::is_none")]
    map_price: Option<Estimate>,
}

fn run(trial: &Trial, _: Judge) -> Result<Outcome, Unmet> {
    let ((training, found), study) = trial
        .training
        .as_ref()
        .zip(trial.pictures.as_ref())
        .ok_or_else(|| Unmet::needs("the training data: --train DATA"))?;
    let (leaked, all, tail) = (found.all(), trial.len(), trial.confidence.tail());
    let unseen = trial.unseen_rows().unwrap_or_else(|| (0..all).collect());
    let share = |images: usize| images as f64 / all as f64;
    let interval = |mean: stats::survey::Mean| mean.interval(trial.confidence);
    let (clean, seen) = (
        trial.mean(unseen.iter().copied()).map(interval),
        trial.mean(leaked.iter().copied()).map(interval),
    );
    let weight = |rows: &mut dyn Iterator<Item = usize>| {
        rows.map(|row| trial.test.design.weights()[row]).sum::<f64>()
    };
    let leaked_weight = weight(&mut leaked.iter().copied()) / weight(&mut (0..all));
    let price =
        clean.zip(seen).map(|(clean, seen)| clean.minus(seen).map(|gap| gap * leaked_weight));
    let of_boxes = trial.boxes.as_ref().filter(|_| !leaked.is_empty()).and_then(|boxes| {
        let without = |weights: &[f64]| {
            (0..all).map(|row| weights[row] * f64::from(!leaked.contains(&row))).collect::<Vec<_>>()
        };
        let [price] = boxes.resample(trial, 0..all, |w| {
            Some([boxes.scores(w)?[0] - boxes.scores(&without(w))?[0]])
        })?;
        let map = boxes.map(trial, unseen.iter().copied())?;
        // The price is no surer than the few images that are left.
        let (map, whole) = (map.bounds(tail, [0.0, 1.0]), map.value + price.value);
        Some((
            map,
            if unseen.len() < 30 {
                map.map(|own| whole - own)
            } else {
                price.bounds(tail, [-1.0, 1.0])
            },
        ))
    });

    let size = format!(
        "{} of {} ({})",
        grouped(leaked.len()),
        count(all, "test image"),
        percent(share(leaked.len()))
    );
    let consequence = match (of_boxes, clean, price) {
        (Some((map, price)), ..) => format!(
            "On the other {} the mAP is {}, so the leak is worth {}.",
            grouped(unseen.len()),
            rate_with_interval(map),
            gap(price)
        ),
        (_, Some(clean), Some(price)) => format!(
            "On the other {} the {} is {}, so the leak is worth {}.",
            grouped(unseen.len()),
            trial.measure(),
            trial.in_words(clean),
            trial.gap_in_words(price)
        ),
        (_, None, _) => "Nothing is left to score, so the score says nothing of new images.".into(),
        _ => String::new(),
    };
    let of_training = count(training.images.len(), "training image");
    let summary = match leaked.len() {
        0 if study.has_pixels => format!(
            "No leak: none of {} has a copy or a neighbouring frame among {of_training}.",
            count(all, "test image")
        ),
        0 => format!(
            "No test image shares its path or cluster with {of_training}. Copies cannot be sought without the images of both."
        ),
        _ => format!("The model has in effect seen {size}. {consequence}"),
    };
    let file = trial.test.table.file_column().ok().flatten();
    let paths: Vec<String> = leaked
        .iter()
        .map(|&row| {
            file.map_or_else(|| study.path(row), |file| trial.test.table.row(row).cell(file).into())
        })
        .collect();
    let same_recording = share(
        found
            .recorded
            .keys()
            .chain(found.clustered.keys())
            .collect::<std::collections::BTreeSet<_>>()
            .len(),
    );
    let leak = (!leaked.is_empty()).then(|| Finding {
        severity: if share(leaked.len()) >= FAILING_SHARE { Severity::Fail } else { Severity::Warn },
        paths: paths.clone(),
        per_image: true,
        ..warning("leaked", summary.clone(), "Report the score without them, and split again with copies, recordings and clusters kept whole.")
    });
    let recorded = found.recorded.keys().any(|row| !leaked.contains(row)).then(|| {
        let summary = format!(
            "Test images come from the same recordings as training: {} of them.",
            percent(share(found.recorded.len()))
        );
        warning(
            "same-recording",
            summary,
            "Test on whole recordings, made at other times and places.",
        )
    });
    let parts = [
        ("all test images", all, Some(interval(trial.overall()))),
        ("leaked", leaked.len(), seen),
        ("not leaked", unseen.len(), clean),
    ];
    let rows = parts.into_iter().filter_map(|(name, rows, error)| {
        Some(vec![Cell::text(name), Cell::Number(grouped(rows)), trial.cell(error?)])
    });
    let table = (!leaked.is_empty()).then(|| {
        Block::new(
            "The price of the leak",
            "",
            Table::figure(["", "images", trial.measure()], rows),
        )
        .on_screen()
    });
    let blocks = table.into_iter().chain(pairs_block(study, found)).collect();
    let [error, leaked_error, price] =
        [clean, seen, price].map(|own| own.map(|own| trial.unscaled(own)));
    let (map, map_price) = of_boxes.unzip();
    let values = Values {
        leaked: paths,
        share: share(leaked.len()),
        same_recording,
        error,
        map,
        leaked_error,
        price,
        map_price,
    };
    Ok(Outcome::new(summary, values, blocks)
        .inconclusive_if(!study.has_pixels)
        .with(leak.into_iter().chain(recorded)))
}
