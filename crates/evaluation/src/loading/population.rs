//! What is known of the population that the test set stands for.

use corpus::{Error, Result};
use data::Levels;
use data::predictions::{Counts, keep_scored_rows};
use stats::Estimate;
use words::count;

use super::{TestSetReader, design};
use crate::input::Population;
use crate::task::{Classification, Task};

pub(super) fn read(reader: &TestSetReader, task: &mut dyn Task) -> Result<Population> {
    let TestSetReader { options, columns, table, .. } = reader;
    let ceiling = task.loss().ceiling;
    let (size, scale) = (options.bias.population, ceiling.unwrap_or(1.0));
    if size.is_some_and(|size| size <= table.len() as f64) {
        return Err(Error::new(format!(
            "--population must be above the {} tested",
            count(table.len(), "image")
        )));
    }
    let Some(path) = &options.bias.reference else {
        if options.bias.truth.is_some_and(|truth| truth > scale) {
            return Err(Error::new(format!(
                "--truth is above {scale}, the most that an image can lose; check it, or raise \
                 --max-loss"
            )));
        }
        let error = options.bias.truth.map(|truth| truth / scale).map(|value| Estimate {
            value,
            low: value,
            high: value,
        });
        return Ok(Population { size, error, reference_rows: None });
    };
    let (mut table, mut counts) = (columns.read_table(path, &[])?, Counts::default());
    keep_scored_rows(&mut table, columns, &mut counts)?;
    let classes = match task.downcast_mut::<Classification>() {
        Some(task) => &mut task.classes,
        None => &mut Levels::with_synonyms(reader.map.clone()),
    };
    let outcomes = columns.score(&table, classes)?.outcomes;
    let sample = design::of_further(table, options)?;
    let mean = sample.design.mean(sample.design.rows(), |row| (outcomes[row] / scale).min(1.0));
    let error = mean.map(|mean| mean.graded(ceiling.is_some()).interval(options.run.confidence));
    Ok(Population { size, error, reference_rows: Some(outcomes.len()) })
}
