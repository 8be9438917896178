//! A classifier's labels, predictions and losses.

use corpus::{Error, Result};
use data::Levels;
use data::predictions::{Columns, ScoredPredictions};
use words::figure;

use super::reader::TestSetReader;
use crate::config::TrustConfig;
use crate::metric::MeanLoss;
use crate::task::Classification;

pub(super) fn read(reader: &mut TestSetReader) -> Result<Classification> {
    let mut classes = Levels::with_synonyms(reader.map.clone());
    let mut scored = reader.columns.score(&reader.table, &mut classes)?;
    let ceiling = scale_losses(&mut scored, reader.options)?;
    let ScoredPredictions { labels, predictions, outcomes, positive, notes, reading } = scored;
    reader.counts.readings.extend(reading);
    reader.counts.notes.splice(..0, notes);
    reader.counts.missing +=
        predictions.classes.iter().filter(|&&class| class == Levels::MISSING).count();
    let errors = ceiling.filter(|_| !labels.is_empty()).and_then(|_| errors(reader, &outcomes));
    let name = if ceiling.is_some() { "loss" } else { "error" };
    let (loss, top_k) =
        (MeanLoss { name, losses: outcomes, ceiling }, reader.options.columns.top_k());
    Ok(Classification {
        loss,
        labels,
        errors,
        predictions,
        positive,
        classes,
        top_k,
        class_rows: Default::default(),
    })
}

/// Returns which answers are wrong, by the predicted classes or by `losses` of only 0 and 1.
fn errors(reader: &TestSetReader, losses: &[f64]) -> Option<Vec<f64>> {
    let columns = Columns { loss: None, ..reader.columns.clone() };
    let scored = columns.score(&reader.table, &mut Levels::with_synonyms(reader.map.clone()));
    let are_errors = losses.iter().all(|&loss| loss == 0.0 || loss == 1.0);
    scored.ok().map(|scored| scored.outcomes).or_else(|| are_errors.then(|| losses.to_vec()))
}

/// Divides a graded loss by its ceiling, which it returns.
fn scale_losses(scored: &mut ScoredPredictions, options: &TrustConfig) -> Result<Option<f64>> {
    let Some(name) = &options.columns.loss else { return Ok(None) };
    let largest = scored.outcomes.iter().copied().fold(0.0, f64::max);
    let ceiling = match options.columns.max_loss {
        Some(stated) if stated < largest => {
            return Err(Error::about(
                &options.predictions,
                format!("`{name}` reaches {largest}; raise --max-loss"),
            ));
        }
        Some(stated) => stated,
        None => {
            let ceiling = largest.max(1.0).max(
                2.0 * options
                    .limit_on("error")
                    .filter(|&limit| limit >= largest.max(1.0))
                    .unwrap_or(0.0),
            );
            scored.notes.push(format!(
                "Intervals assume that no loss exceeds {} (--max-loss).",
                figure(ceiling)
            ));
            ceiling
        }
    };
    scored.outcomes.iter_mut().for_each(|loss| *loss /= ceiling);
    Ok(Some(ceiling))
}
