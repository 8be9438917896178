//! The bias, the tipping point, and what more images would not cure.

use evaluation::metric::Metric;
use evaluation::{Assessment, Evaluation};
use report::{Block, Cell, Figure, Finding, Plot, Series, Table};
use stats::Estimate;
use stats::selection::{Bias, under_gamma};
use words::{count, figure, grouped};

use super::{Conclusion, Ends, Measurement, REPLICATED_GAMMAS, Values};
use crate::engine::Outcome;
use crate::evaluation::outcomes_in_words;

const REPLICATIONS: &str =
    "New test sets showed Γ of 1.5 to 2.1 for ImageNet and 2.1 to 3.3 for CIFAR-10.";

pub(super) fn present(assessment: &Assessment, found: Measurement) -> Outcome {
    let (mut sentences, mut findings) = (Vec::new(), Vec::new());
    if let Some(truth) = assessment.population.error {
        let sentence = gap_in_words(assessment, &found, truth);
        if found.is_biased {
            let action = "More images from the same source will not help. Draw a random sample \
                          with `secondpoll plan`.";
            findings.push(Finding::warning("biased", sentence.clone(), action));
        }
        sentences.push(sentence);
    }
    let Measurement { values, seen, start, biased, tested, conclusion, .. } = found;
    match conclusion {
        Conclusion::RandomSample => sentences.push(
            "A probability sample has no selection bias, for the field that it was drawn from."
                .into(),
        ),
        Conclusion::TippingPoint { gamma, is_fragile } => {
            let sentence = tipping_in_words(assessment, gamma);
            if is_fragile {
                let summary =
                    format!("An ordinary amount of bias would overturn the result. {sentence}");
                let action = "Label a random sample of the field from `secondpoll plan`.";
                findings.push(Finding::warning("fragile", summary, action));
            }
            sentences.push(sentence);
        }
        Conclusion::KnownPopulation => {}
        Conclusion::Unknown if let Some(metric) = assessment.task.set_metric() => {
            let score = metric.value(assessment.scorer().weights).unwrap_or(0.0);
            let [most, _, least] =
                REPLICATED_GAMMAS.map(|gamma| metric.spell(1.0 - under_gamma(1.0 - score, gamma)));
            sentences.push(format!(
                "No test set shows its own bias. As much as careful replications found would lower \
                 its {} from {} to between about {least} and {most}; a change of setting can cost far more.",
                metric.name(),
                metric.spell(score)
            ));
        }
        Conclusion::Unknown => {
            let [least, _, most] = biased.map(|(_, error)| assessment.spell(error.value));
            sentences.push(format!(
                "No test set shows its own bias. As much as careful replications found would raise \
                 the {} from {} to between {least} and {most}; a change of setting can cost far more.",
                if assessment.forecast().is_some() { "forecast" } else { assessment.loss().name() },
                assessment.spell(start.value)
            ));
        }
    }
    let mut blocks = Vec::from_iter(defect_block(assessment, &values));
    blocks.push(gamma_block(assessment, start, &biased));
    let has_ceiling = !assessment.loss().is_unbounded();
    blocks.extend(has_ceiling.then(|| size_block(assessment, seen.value, tested)));
    Outcome::new(sentences.join(" "), values, blocks)
        .inconclusive_if(conclusion == Conclusion::Unknown)
        .with(findings)
}

fn gap_in_words(evaluation: &Evaluation, found: &Measurement, truth: Estimate) -> String {
    let seen = found.seen;
    let (measure, reference_rows) =
        (evaluation.loss().name(), evaluation.population.reference_rows);
    let source = reference_rows.map_or_else(
        || evaluation.spell(truth.value),
        |rows| format!("{} in a random sample of {}", evaluation.in_words(truth), grouped(rows)),
    );
    let sizes = format!("{} against {source}", evaluation.spell(seen.value));
    if !found.is_biased {
        return format!("No bias shows: the test's {measure} is {sizes}.");
    }
    let mut sentence = format!("The test set is biased: its {measure} is {sizes}.");
    if let Some(worth) = found.values.bias_equivalent_n {
        let (images, worth) =
            (count(evaluation.size(), evaluation.unit()), figure(worth.round().max(1.0)));
        sentence += &format!(" Its {images} are worth about {worth} drawn at random.");
    }
    let is_flipped = truth.value > 0.5
        && (1.0 - truth.value - seen.value).abs() < 0.5 * (truth.value - seen.value).abs();
    if is_flipped && reference_rows.is_none() {
        sentence += " Note that --truth is the error, not the accuracy.";
    }
    sentence
}

fn tipping_in_words(evaluation: &Evaluation, gamma: f64) -> String {
    let [good, bad] = outcomes_in_words(evaluation);
    if gamma < 1.005 {
        return format!(
            "The target holds only without any bias (the tipping point, Γ, is 1). {REPLICATIONS}"
        );
    }
    format!(
        "The target holds unless {good} were over {} times as likely as {bad} to get into \
         the test set (the tipping point, Γ). {REPLICATIONS}",
        figure(gamma)
    )
}

fn gamma_block(evaluation: &Evaluation, start: Estimate, biased: &[(f64, Estimate); 3]) -> Block {
    let sources = [
        "the least on ImageNetV2",
        "the most on ImageNetV2, the least on CIFAR-10.1",
        "the most on CIFAR-10.1",
    ];
    let rows = [(1.0, start)]
        .into_iter()
        .chain(*biased)
        .zip(["no hidden bias"].into_iter().chain(sources));
    let rows = rows.map(|((gamma, error), source)| {
        vec![Cell::Number(figure(gamma)), evaluation.cell(error), Cell::text(source)]
    });
    let [good, bad] = outcomes_in_words(evaluation);
    let caption = format!("If {good} were Γ times as likely as {bad} to get into the test set.");
    Block::new(
        "The score under hidden bias",
        caption,
        Table::figure(["Γ", evaluation.loss().name(), "as in"], rows),
    )
}

fn defect_block(evaluation: &Evaluation, values: &Values) -> Option<Block> {
    let spell = |end: Option<f64>| end.map_or("no end".into(), figure);
    let row = |(name, value, ends): (&str, Option<f64>, Option<Ends>)| {
        let ends = ends
            .map_or(String::new(), |[low, high]| format!(" ({} to {})", spell(low), spell(high)));
        Some(vec![Cell::text(name), Cell::Number(figure(value?) + &ends)])
    };
    let figures = [
        ("data defect correlation (Meng's ρ)", values.data_defect, values.data_defect_interval),
        (
            "squared error of the score",
            values.mean_squared_error,
            values.mean_squared_error_interval,
        ),
        (
            "random images that err as much",
            values.bias_equivalent_n,
            values.bias_equivalent_n_interval,
        ),
        ("implied Γ", values.implied_gamma, values.implied_gamma_interval),
    ];
    let worst = values.worst_case.map(|ends| {
        let [low, high] = ends.map(|end| evaluation.spell(end / evaluation.scale()));
        vec![
            Cell::text("the population, at best and at worst"),
            Cell::Number(format!("{low} to {high}")),
        ]
    });
    let rows: Vec<Vec<Cell>> = figures.into_iter().filter_map(row).chain(worst).collect();
    let caption = if evaluation.population.size.is_some() {
        ""
    } else {
        "The correlation needs --population N."
    };
    (!rows.is_empty()).then(|| {
        Block::new(
            "The test set against the population",
            caption,
            Table::figure(["", "value"], rows),
        )
        .on_screen()
    })
}

fn size_block(evaluation: &Evaluation, seen: f64, tested: f64) -> Block {
    let known = evaluation
        .population
        .error
        .map(|truth| ("collected as this test set was".to_owned(), truth.value));
    let seen = seen.clamp(0.5 / (tested + 1.0), 1.0 - 0.5 / (tested + 1.0));
    let supposed = [0, 2].map(|place| {
        (
            format!("with a bias of Γ = {}", REPLICATED_GAMMAS[place]),
            under_gamma(seen, REPLICATED_GAMMAS[place]),
        )
    });
    let sizes = || {
        (4..=4 * (tested.log10().ceil() as i32 + 2).max(5))
            .map(|step| 10f64.powf(f64::from(step) / 4.0))
    };
    let line = |(name, truth): (String, f64)| {
        let squared_bias = Bias { seen, truth }.squared_error();
        Series::line(
            name,
            sizes().map(|size| [size, (squared_bias + seen * (1.0 - seen) / size).sqrt()]),
        )
    };
    let series = [("drawn at random".to_owned(), seen)]
        .into_iter()
        .chain(known.map_or(supposed.into(), |truth| vec![truth]))
        .map(line)
        .collect();
    let plot = Plot {
        labels: ["test images".into(), "typical miss of the score (root mean square)".into()],
        is_of_counts: true,
        series,
    };
    Block::new(
        "More images do not cure bias",
        "Sampling error falls with the size of a test set. Bias stays.",
        Figure::Plot(plot),
    )
}
