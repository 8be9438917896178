//! Can the model tell that an image is unlike those it knows?

use learn::{Matrix, argmax, mahalanobis, nearest_distances};
use report::{Block, Cell, Figure, Finding, Plot, Series, Table};
use schemars::JsonSchema;
use serde::Serialize;
use stats::{Estimate, auc, quantile, wilson};
use words::{count, percent, percent_with_interval};

use super::unless_enough;
use crate::checks::outcome::{ROW_LENGTH, gallery, warning};
use crate::checks::{Check, Outcome, Unmet, no_needs};
use crate::exam::{Activations, Exam, Viewed, log_sum_exp};
use crate::judge::{Judge, Ruling, Sensitivity};
use crate::settings::Mode;

pub(super) const CHECK: Check<Exam> = Check {
    name: "out-of-distribution",
    question: "Does the field look strange to the model?",
    manual: include_str!("../../../../../docs/checks/out-of-distribution.md"),
    modes: &[Mode::Examine],
    sensitivity: Some(Sensitivity { smallest: 0.05, largest_missed: 0.25 }),
    needs: no_needs,
    run,
    values_schema: Values::json_schema,
};

const COVERAGES: [f64; 6] = [1.0, 0.95, 0.9, 0.8, 0.65, 0.5];
const QUOTED_COVERAGE: usize = 3;

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "OutOfDistribution")]
struct Values {
    rows: Vec<Row>,
    /// The share of images like the test set's that a threshold flags, at most.
    false_alarms: f64,
    /// The shares of images that are kept, the least strange first.
    coverages: [f64; 6],
    n: usize,
    field_n: usize,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "OutOfDistributionRow")]
struct Row {
    /// `softmax`, `energy`, `mahalanobis` or `nearest`.
    score: &'static str,
    /// The test error at each of the coverages.
    errors: [Estimate; 6],
    /// The same in the field, where it has labels.
    #[serde(skip_serializing_if = "Option::is_none")]
    field_errors: Option<[Estimate; 6]>,
    /// The share of the field beyond the threshold.
    #[serde(skip_serializing_if = "Option::is_none")]
    flagged: Option<Estimate>,
    /// Of telling the field from the test set. Chance is 0.5.
    #[serde(skip_serializing_if = "Option::is_none")]
    auroc: Option<Estimate>,
    /// The field, the strangest first.
    #[serde(skip)]
    strangest: Vec<usize>,
}

/// Higher is stranger. Each has a value for the test images and then for the field.
fn scores(seen: &Activations) -> Vec<(&'static str, Vec<f32>)> {
    let all = || seen.test.iter().chain(&seen.field);
    let doubt = |logits: &[f32]| {
        let (top, mut rest) = (argmax(logits), logits.to_vec());
        rest.remove(top);
        // The log-odds against the answer rank as its probability does, and never round to one.
        log_sum_exp(&rest) - logits[top]
    };
    let mut scores = vec![
        ("softmax", all().map(|own| doubt(&own.case.logits)).collect()),
        ("energy", all().map(|own| -log_sum_exp(&own.case.logits)).collect()),
    ];
    if !seen.reference.is_empty() {
        let features = |own: &Viewed| own.layers.last().cloned().unwrap_or_default();
        let (reference, rows) = (
            Matrix::from_rows(seen.reference.iter().map(features)),
            Matrix::from_rows(all().map(features)),
        );
        let mut classes: Vec<usize> =
            seen.reference.iter().map(|own| own.case.label.unwrap_or(0)).collect();
        if 3 * classes.iter().collect::<std::collections::HashSet<_>>().len() > classes.len() {
            classes.fill(0);
        }
        scores.extend(mahalanobis(&reference, &classes, &rows).map(|own| ("mahalanobis", own)));
        scores.push(("nearest", nearest_distances(&reference, &rows)));
    }
    scores
}

fn errors(exam: &Exam, viewed: &[Viewed], scores: &[f32]) -> Option<[Estimate; 6]> {
    let is_known = |own: &(&Viewed, &f32)| {
        own.0.case.label.is_some() && exam.classes.contains(&own.0.case.label)
    };
    let mut known: Vec<_> = viewed.iter().zip(scores).filter(is_known).collect();
    known.sort_by(|a, b| a.1.total_cmp(b.1));
    let kept = |share: f64| known.iter().take((share * known.len() as f64).ceil() as usize);
    (!known.is_empty()).then(|| {
        COVERAGES.map(|share| {
            exam.rate(kept(share).map(|own| !exam.is_hit(&own.0.case, &own.0.case.logits)))
        })
    })
}

/// The threshold is conformal. The interval covers its luck as well as the field's.
fn flagged(exam: &Exam, test: &[f32], field: &[f32]) -> Option<Estimate> {
    let share = (1.0 - exam.false_alarms) * (test.len() + 1) as f64 / test.len() as f64;
    let threshold = quantile(
        test.iter().map(|&own| own.into()).collect(),
        share,
        exam.study.settings.confidence,
    )?;
    let highest = f64::from(test[argmax(test)]);
    let beyond = |limit: f64| exam.rate(field.iter().map(|&own| f64::from(own) > limit));
    let (own, least, most) = (
        beyond(threshold.value),
        beyond(threshold.high.min(highest)).value,
        beyond(threshold.low).value,
    );
    // So few test images that none bounds the threshold leave at least the doubt that they have about it.
    let unbounded =
        if threshold.high.is_finite() { 0.0 } else { exam.false_alarms + 2.0 / test.len() as f64 };
    let below = (own.value - own.low).hypot((own.value - least).max(unbounded));
    Some(Estimate {
        low: (own.value - below).max(0.0),
        high: (own.value + (own.high - own.value).hypot(most - own.value)).min(1.0),
        ..own
    })
}

fn run(exam: &Exam, judge: Judge) -> Result<Outcome, Unmet> {
    let seen = exam.activations()?;
    let (n, field_n, confidence) =
        (seen.test.len(), seen.field.len(), exam.study.settings.confidence);
    unless_enough(CHECK.name, n, "to test")?;
    let row = |(score, values): (&'static str, Vec<f32>)| {
        let (test, field) = values.split_at(n);
        let mut strangest: Vec<usize> = (0..field_n).collect();
        strangest.sort_by(|&a, &b| field[b].total_cmp(&field[a]));
        let sides: Vec<_> =
            values.iter().enumerate().map(|(place, &own)| (own, place >= n)).collect();
        Some(Row {
            score,
            errors: errors(exam, &seen.test, test)?,
            field_errors: errors(exam, &seen.field, field),
            flagged: (field_n > 0).then(|| flagged(exam, test, field)).flatten(),
            auroc: auc(&sides).map(|own| wilson(own, n.min(field_n) as f64, confidence)),
            strangest,
        })
    };
    let rows: Vec<Row> = scores(seen).into_iter().filter_map(row).collect();
    let judge = judge.among(rows.len());
    // The share flagged says how much is strange; the AUROC, which needs no threshold, that any is.
    let ruling = |own: &Row| match own.flagged.zip(own.auroc) {
        Some((flagged, auroc)) => match judge.rule(flagged.plus(-exam.false_alarms)) {
            Ruling::Found if auroc.value <= 0.5 => Ruling::Unclear,
            own => own,
        },
        None => Ruling::Unclear,
    };
    let surest = rows
        .iter()
        .filter_map(|own| Some((own, own.flagged?, own.auroc?)))
        .max_by(|a, b| a.1.low.total_cmp(&b.1.low));
    let (is_found, is_clear) = (
        surest.is_some_and(|own| ruling(own.0) == Ruling::Found),
        rows.iter().all(|own| ruling(own) == Ruling::Absent),
    );
    let refusing = format!(
        "Refusing the least sure fifth takes the test error from {} to {} ({}).",
        percent_with_interval(rows[0].errors[0]),
        percent_with_interval(rows[0].errors[QUOTED_COVERAGE]),
        count(n, "image")
    );
    let summary = match surest {
        Some((row, flagged, auroc)) => format!(
            "{}: the {} score flags {} of {}, against {} of images like the test set's; its AUROC is {}. {refusing}",
            if is_found {
                "The field looks strange to the model"
            } else {
                "The field is not shown to look strange"
            },
            row.score,
            percent_with_interval(flagged),
            count(field_n, "field image"),
            percent(exam.false_alarms),
            percent_with_interval(auroc)
        ),
        None if field_n > 0 => format!(
            "Too few test images to set a threshold for {} false alarms. {refusing}",
            percent(exam.false_alarms)
        ),
        None => format!("{refusing} With --field, it says how much of that looks strange."),
    };
    let strangest: Vec<_> = surest
        .iter()
        .flat_map(|own| &own.0.strangest)
        .take(2 * ROW_LENGTH)
        .map(|&own| &seen.field[own].case)
        .collect();
    let finding = is_found.then(|| Finding {
        paths: exam.study.paths(strangest.iter().map(|own| own.image)),
        ..warning("field", summary.clone(), "The test score does not speak for those images. Label a sample of the field: `secondpoll plan --from`.")
    });
    let line = |own: &Row| {
        vec![
            Cell::text(own.score),
            Cell::or_dash(own.flagged, Cell::Rate),
            Cell::or_dash(own.auroc, Cell::Rate),
        ]
    };
    let caption = format!(
        "In percent; {} false alarms, and 50 by chance. Distances are from {}.",
        percent(exam.false_alarms),
        seen.reference_in_words()
    );
    let plot = |title: &str, errors: fn(&Row) -> Option<[Estimate; 6]>| {
        let series = |own: &Row| {
            Some(Series {
                name: own.score.into(),
                points: COVERAGES.iter().zip(errors(own)?).map(|(&x, y)| [x, y.value]).collect(),
                is_line: true,
            })
        };
        let plot = Plot {
            labels: ["share of images kept".into(), "error".into()],
            is_of_counts: false,
            series: rows.iter().map(series).collect::<Option<_>>()?,
        };
        (errors(&rows[0])?[0].value > 0.0).then(|| {
            Block::new(title, "The strangest images are refused first.", Figure::Plot(plot))
        })
    };
    let tiles = strangest
        .iter()
        .map(|own| exam.study.tile(own.image, exam.name_of(argmax(&own.logits))))
        .collect();
    let blocks = [
        surest.map(|_| {
            Block::new(
                "How strange the field looks",
                caption,
                Table::figure(["score", "flagged", "AUROC"], rows.iter().map(line)),
            )
            .on_screen()
        }),
        gallery("The strangest field images", "With the model's answer.", [(String::new(), tiles)]),
        plot("Error against coverage, on the test set", |own| Some(own.errors)),
        plot("Error against coverage, in the field", |own| own.field_errors),
    ];
    let values = Values { rows, false_alarms: exam.false_alarms, coverages: COVERAGES, n, field_n };
    Ok(Outcome::new(summary, values, blocks.into_iter().flatten().collect())
        .inconclusive_if(field_n > 0 && !is_clear)
        .with(finding))
}
