//! A plan that comes back from labelling, as the predictions' own table or as `--plan`.

use std::path::Path;

use corpus::{Error, Result};
use data::predictions::{Columns, Counts};
use data::{Dataset, Row, Table};
use words::count;

use crate::sampling::file::{
    FRAME, LaterRounds, PROBABILITY, ROUND, Recorded, Rounds, keep_complete_rounds,
};
use crate::sampling::frame::Frame;

pub(super) struct Plan {
    /// Its `count` is that of the rounds that are scored.
    pub(super) recorded: Recorded,
    /// The rows that were drawn for all rounds together.
    pub(super) drawn: usize,
    /// The recorded frame, or else what the rows' chances tell of it.
    pub(super) frame: Frame,
    pub(super) rounds: Option<Rounds>,
    /// The rows that are labelled, but lie in a round that is not scored.
    pub(super) later_rows: Option<Table>,
    /// The rows whose image `--data` lacks.
    pub(super) unannotated_rows: Option<Table>,
}

impl Plan {
    /// Leaves in a classifier's table the rounds that are complete. Returns `None` if it is no plan.
    pub(super) fn of_labels(
        table: &mut Table,
        columns: &Columns,
        counts: &mut Counts,
    ) -> Result<Option<Self>> {
        let filled = columns.deciding_column(table).ok();
        let is_answered = |row: &Row| filled.is_some_and(|column| !row.cell(column).is_empty());
        Self::new(table, |rows| rows.iter().all(is_answered), is_answered, counts)
    }

    /// Reads the plan whose images a detector's or a segmenter's dataset annotates. Also returns the
    /// rows to score.
    pub(super) fn of_annotations(
        path: &Path,
        dataset: &Dataset,
        counts: &mut Counts,
    ) -> Result<(Self, Table)> {
        let mut table = Table::read(path, data::FILE)?;
        let no_plan =
            || Error::about(path, "is no plan; give the table that `secondpoll plan` wrote");
        Recorded::read(&table)?.ok_or_else(no_plan)?;
        let (places, key) = (data::detections::places_in(&table, dataset)?, table.key_column()?);
        // A plan that was drawn from a results file has that file's numbers for its images.
        let name = |(cell, place): (&str, &Option<usize>)| match (cell.parse::<u64>(), place) {
            (Ok(_), &Some(place)) => dataset.images[place].path.to_string_lossy().into_owned(),
            _ => cell.to_owned(),
        };
        table.replace_column(key, Vec::from_iter(table.cells(key).zip(&places).map(name)));
        let has_masks = dataset.images.iter().any(|image| !image.masks.is_empty());
        let image = |row: &Row| Some(&dataset.images[places[row.origin()]?]);
        let is_annotated = |row: &Row| {
            image(row).is_some_and(|image| {
                image.needs_no_mask || !(image.masks.is_empty() && image.boxes.is_empty())
            })
        };
        // An image without boxes may be empty, but a whole round of them has not been annotated.
        let is_complete = |rows: &[Row]| match has_masks {
            true => rows.iter().all(is_annotated),
            false => rows.iter().all(|row| image(row).is_some()) && rows.iter().any(is_annotated),
        };
        let plan = Self::new(&mut table, is_complete, is_annotated, counts)?.ok_or_else(no_plan)?;
        let unannotated_rows =
            counts.keep(&mut table, "--data has no such image", |row| image(&row).is_some());
        Ok((Self { unannotated_rows, ..plan }, table))
    }

    fn new(
        table: &mut Table,
        is_complete: impl Fn(&[Row]) -> bool,
        is_answered: impl Fn(&Row) -> bool,
        counts: &mut Counts,
    ) -> Result<Option<Self>> {
        let Some(mut recorded) = Recorded::read(table)? else { return Ok(None) };
        let chances =
            table.numbers(table.required(&[PROBABILITY])?, "a probability above 0", |chance| {
                chance > 0.0
            })?;
        let size = chances.iter().map(|chance| chance.recip()).sum::<f64>() * recorded.count as f64
            / table.len() as f64;
        let frame = recorded
            .frame
            .clone()
            .unwrap_or_else(|| Frame::named(&table.path, size.round() as usize));
        let drawn = recorded.count;
        let (rounds, later) = keep_complete_rounds(table, is_complete)?
            .map(|LaterRounds { rounds, rows }| (rounds, rows))
            .unzip();
        let mut later_rows = later.flatten();
        if let Some((rows, rounds)) = later_rows.as_mut().zip(rounds) {
            recorded.count = table.len();
            keep_answered(rows, rounds, is_answered, counts)?;
        }
        table.column(&[FRAME])?.into_iter().for_each(|column| table.remove_column(column));
        let later_rows = later_rows.filter(|rows| !rows.is_empty());
        Ok(Some(Self { recorded, drawn, frame, rounds, later_rows, unannotated_rows: None }))
    }
}

/// Keeps the answered rows of the later rounds, and says which blank ones hold them back.
fn keep_answered(
    later: &mut Table,
    Rounds { done, .. }: Rounds,
    is_answered: impl Fn(&Row) -> bool,
    counts: &mut Counts,
) -> Result<()> {
    let blanks = later.split_off(|row| is_answered(&row));
    let Some(mut blanks) = blanks.filter(|_| !later.is_empty()) else { return Ok(()) };
    let (column, next) = (blanks.required(&[ROUND])?, done + 1);
    blanks.retain(|row| data::number(row.cell(column)) == Some(next as f64));
    counts.skip(&blanks, &format!("it is blank, so round {next} is not complete"));
    counts.skip(later, &format!("it is labelled, but round {next} is not complete"));
    counts.notes.push(format!(
        "Left out {} from round {next} on, as that round has {}.",
        count(later.len(), "labelled row"),
        count(blanks.len(), "blank row")
    ));
    Ok(())
}

/// Keeps the plan's images, and adds its design.
pub(super) fn join(table: &mut Table, plan: &Table) -> Result<()> {
    // A plan may name an image without its folder or extension, so it is the side that is looked up.
    let mut places = vec![None; table.len()];
    for (row, place) in plan.places_in(table)?.into_iter().enumerate() {
        place.into_iter().for_each(|place| places[place] = Some(row));
    }
    table.extend_from(plan, &places);
    table.retain(|row| places[row.place].is_some());
    Ok(())
}
