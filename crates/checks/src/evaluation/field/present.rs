//! The forecasts in words and tables.

use evaluation::Assessment;
use evaluation::forecast::{
    Forecast, ForecastAttempt, Opinion, SetForecast, Weights, Withheld, imbalance_in_words,
};
use evaluation::metric::Metric;
use report::{Block, Cell, Finding, Table};
use stats::Estimate;
use words::{count, figure, grouped, list, percent, rate, rate_with_interval};

use super::{Doubt, LevelShares, Measurement};
use crate::engine::Outcome;

const HEURISTIC: &str = "The range is heuristic, and no confidence interval.";

pub(super) fn present(assessment: &Assessment, found: Measurement) -> Outcome {
    let Measurement { values, is_higher, doubts, may_miss_target, mix } = found;
    let ForecastAttempt { method, forecast, difference, fewer_hits } = &assessment.forecasts()[0];
    let mut blocks =
        Vec::from_iter((!values.estimates.is_empty()).then(|| methods_block(assessment)));
    let forecast = match forecast {
        Ok(forecast) => forecast,
        Err(Withheld { reason, .. }) => {
            let difference =
                String::from_iter(difference.iter().map(|sentence| format!("{sentence} ")));
            let summary = format!("Cannot forecast the field. {difference}{reason}");
            let finding = fewer_hits.map(fewer_objects).map(|finding| Finding {
                summary: format!("{} {summary}", finding.summary),
                ..finding
            });
            return Outcome::new(summary, values, blocks).inconclusive_if(true).with(finding);
        }
    };
    let unleaked = assessment.unleaked();
    let mut comparison = format!(
        "{} against {} on the test set{}, going by {} ({})",
        assessment.in_words(forecast.error),
        assessment.spell(unleaked.overall().value),
        if unleaked.row_count() < assessment.size() { " without its leaked images" } else { "" },
        method.basis(assessment),
        method.name()
    );
    if let Some((metric, SetForecast { score, .. })) =
        assessment.task.set_metric().zip(forecast.of_set)
    {
        let tested = rate(metric.value(unleaked.scorer().weights).unwrap_or(0.0));
        comparison += &format!(
            ". The {} there is probably {}, against {tested}",
            metric.name(),
            rate_with_interval(score)
        );
    }
    let name = assessment.loss().name();
    // Where a finding says what reweighting leaves, the summary need not say it again.
    let difference = difference.as_deref().filter(|_| forecast.imbalance.is_none());
    let notes = ((!method.reweights()).then_some(HEURISTIC).into_iter())
        .chain(difference)
        .chain(forecast.notes.iter().map(String::as_str));
    let notes = String::from_iter(notes.map(|note| format!(" {note}")));
    let summary = format!("The {name} in the field is probably {comparison}.{notes}");
    // The findings stand in for the summary, so the first of them gives the forecast.
    let doubts = doubts.iter().map(|doubt| finding(doubt, forecast, unleaked.weighted_rows()));
    let mut findings = Vec::from_iter(doubts.chain(fewer_hits.map(fewer_objects)));
    if is_higher {
        let summary = format!("Expect a higher {name} in the field: {comparison}.{notes}");
        let action = "Quote the forecast, not the test score, and confirm it on a random sample \
                      from `secondpoll plan --test`.";
        findings.insert(0, Finding::warning("higher", summary, action));
    } else if let Some(first) = findings.first_mut() {
        first.summary += &format!(" {summary}");
    }
    blocks.extend(forecast.opinion.as_ref().map(opinion_block));
    blocks.extend((!mix.is_empty()).then(|| mix_block(&mix)));
    let outcome = Outcome::new(summary, values, blocks)
        .inconclusive_if(may_miss_target || difference.is_some())
        .with(findings);
    match assessment.corpus.as_ref().filter(|_| forecast.opinion.is_some()) {
        Some(corpus) => outcome.covering(assessment.sample_coverage(corpus)),
        None => outcome,
    }
}

fn finding(doubt: &Doubt, forecast: &Forecast, test_images: usize) -> Finding {
    match *doubt {
        Doubt::Uncovered => Finding::warning(
            "uncovered",
            format!(
                "The test set has nothing like {} of the field: {}. The upper end allows any error \
                 there.",
                rate(forecast.uncovered.share),
                list(&forecast.uncovered.names, 4)
            ),
            "Label images of these kinds, and add them to the test set.",
        ),
        Doubt::UnevenWeights(Weights { kish_n, heaviest }) => Finding::warning(
            "weights",
            format!(
                "The forecast rests on few test images: reweighted, {} count as {}, and one \
                 carries {} of the weight.",
                grouped(test_images),
                figure(kish_n.round()),
                percent(heaviest)
            ),
            "Label more images of the kinds that are common in the field.",
        ),
        Doubt::MismatchedDistribution => {
            let clause = |(name, gap): &(String, f64)| format!("{name} by up to {}", percent(*gap));
            let summary = format!(
                "The reweighted test set is not distributed as the field is: it misses {} of the \
                 images. The interval is widened by as much.",
                list(forecast.mismatches.iter().map(clause), 4)
            );
            let action = "Label more images at the values that are common in the field.";
            Finding::warning("distribution", summary, action)
        }
        Doubt::UnexplainedShift(imbalance) => Finding::warning(
            "unexplained",
            format!("The forecast misses part of the shift: {}.", imbalance_in_words(imbalance)),
            "Adjust on further columns, or give the images and leave out --adjust for a second \
             opinion.",
        ),
    }
}

fn fewer_objects(share: Estimate) -> Finding {
    let summary = format!(
        "The detector finds {} as many objects an image in the field. Either the field is harder, or it has fewer objects.",
        rate_with_interval(share)
    );
    let action = "Annotate a sample from `secondpoll plan --test`, which tells the two apart.";
    Finding::warning("fewer-objects", summary, action)
}

fn methods_block(assessment: &Assessment) -> Block {
    let row = |ForecastAttempt { method, forecast, .. }: &ForecastAttempt| {
        let forecast = forecast.as_ref().ok();
        let weights = forecast.and_then(|forecast| forecast.weights);
        vec![
            Cell::text(format!(
                "{}{}",
                method.name(),
                if method.reweights() { "" } else { " (heuristic)" }
            )),
            forecast.map_or(Cell::number("withheld"), |forecast| assessment.cell(forecast.error)),
            Cell::number_or_dash(weights.map(|weights| figure(weights.kish_n.round()))),
            Cell::number_or_dash(weights.map(|weights| rate(weights.heaviest))),
            Cell::number_or_dash(forecast.map(|forecast| rate(forecast.uncovered.share))),
        ]
    };
    let caption = "The first is the one that counts (--estimator). Each assumes that nothing else \
                   changes the error.";
    let table = Table::figure(
        ["method", assessment.loss().name(), "weights leave", "heaviest image", "not covered"],
        assessment.forecasts().iter().map(row),
    );
    Block::new("Forecasts", caption, table).on_screen_if(assessment.forecasts().len() > 1)
}

fn opinion_block(opinion: &Opinion) -> Block {
    let rows = [
        (
            format!("its own error on {}, held out", count(opinion.test_images, "test image")),
            rate_with_interval(opinion.probe_error),
        ),
        ("its likely error in the field".into(), rate(opinion.probe_field_error)),
        (
            format!(
                "its disagreement with the model on {}",
                count(opinion.field_images, "field image")
            ),
            rate_with_interval(opinion.field_disagreement),
        ),
        ("how often the model sides with it where it is in doubt".into(), rate(opinion.likeness)),
    ];
    let learnt = count(opinion.test_images + opinion.training_images, "labelled image");
    let caption = format!("Two probes on {} features of {learnt}.", opinion.features);
    Block::new(
        "The second model",
        caption,
        Table::figure(
            ["", "share"],
            rows.map(|(name, value)| vec![Cell::Text(name), Cell::Number(value)]),
        ),
    )
    .on_screen()
}

fn mix_block(mix: &[LevelShares]) -> Block {
    let line = |shares: &LevelShares| {
        vec![
            Cell::text(&shares.column),
            Cell::text(&shares.level),
            Cell::Number(rate(shares.in_test)),
            Cell::Number(rate(shares.in_field)),
        ]
    };
    let header = ["column", "value", "in the test", "in the field"];
    Block::new("How the field differs", "", Table::figure(header, mix.iter().map(line)))
}
