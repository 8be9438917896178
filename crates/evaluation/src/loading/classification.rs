//! A classifier's labels, predictions and losses.

use std::sync::Arc;

use corpus::{Error, Result};
use data::Levels;
use data::predictions::{Columns, ScoredPredictions, Scores};
use words::figure;

use super::reader::TestSetReader;
use crate::config::TrustConfig;
use crate::metric::MeanLoss;
use crate::task::{Abstentions, Classification, ClassifierScores};

pub(super) fn read(reader: &mut TestSetReader) -> Result<Classification> {
    let mut classes = Levels::with_synonyms(reader.map.clone());
    let abstentions = abstentions(reader)?;
    let mut scored = reader.columns.score(&reader.table, &mut classes)?;
    classes.add_single_labels();
    let only_ranks = scored.predictions.cut.is_some_and(|cut| !cut.has_threshold());
    let ceiling = scale_losses(&mut scored, reader.options)?;
    let scores = Scores::read(
        &reader.table,
        &scored.predictions,
        answerable(&classes, &scored.defects),
        &mut scored.notes,
    )?;
    let ScoredPredictions { labels, defects, predictions, outcomes, positive, notes, reading } =
        scored;
    reader.counts.readings.extend(reading);
    reader.counts.notes.splice(..0, notes);
    let abstains = |row: usize| abstentions.as_ref().is_some_and(|all| all.abstains[row]);
    let lacks_answer = |&row: &usize| predictions.classes[row] == Levels::MISSING && !abstains(row);
    reader.counts.missing += (0..predictions.classes.len()).filter(lacks_answer).count();
    let unranked =
        positive.filter(|_| only_ranks).and_then(|class| scores.of_class(class as usize));
    reader.counts.missing += unranked.into_iter().flatten().filter(|score| score.is_nan()).count();
    let errors = ceiling.filter(|_| !labels.is_empty()).and_then(|_| errors(reader, &outcomes));
    let (name, ceiling) = match ceiling {
        _ if only_ranks => ("ranking error", Some(1.0)),
        Some(_) => ("loss", ceiling),
        None => ("error", None),
    };
    let (loss, top_k) = (
        MeanLoss { name, losses: outcomes, ceiling, amounts: None },
        reader.options.columns.top_k(),
    );
    Ok(Classification {
        loss,
        labels,
        errors,
        predictions,
        positive,
        scores: ClassifierScores::new(scores, classes.names.len()),
        classes,
        top_k,
        defects,
        chosen_threshold: None,
        prevalence: reader.options.columns.prevalence,
        abstentions,
        class_rows: Default::default(),
        members: Default::default(),
    })
}

/// Returns the classes that the model chooses among, which leave out the kinds of defect.
pub(super) fn answerable<'a>(classes: &'a Levels, defects: &[u32]) -> &'a [String] {
    if defects.is_empty() { &classes.names } else { &classes.names[..2] }
}

/// Takes the abstentions out of the table's answers.
fn abstentions(reader: &mut TestSetReader) -> Result<Option<Abstentions>> {
    let Some(label) = &reader.options.columns.abstain else { return Ok(None) };
    let abstains = reader.columns.take_abstentions(Arc::make_mut(&mut reader.table), label)?;
    if !abstains.contains(&false) {
        let problem = format!("every answer is `{label}`, so none can be scored; check --abstain");
        return Err(Error::about(&reader.table.path, problem));
    }
    let unseen =
        (!abstains.contains(&true)).then(|| format!("No answer is `{label}` (--abstain)."));
    reader.counts.notes.extend(unseen);
    Ok(Some(Abstentions { abstains, ..Abstentions::default() }))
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
