//! `--plan`: the sample whose images a detector's or a segmenter's dataset annotates.

use std::path::Path;

use corpus::{Error, Result};
use data::{Dataset, Row, Table};

use crate::sampling::file::{Recorded, Rounds, keep_complete_rounds};

/// Without its rounds that are still to be annotated.
pub(super) fn read(path: &Path, dataset: &Dataset) -> Result<(Table, Option<Rounds>)> {
    let mut plan = Table::read(path, data::FILE)?;
    if Recorded::read(&plan)?.is_none() {
        return Err(Error::about(path, "is no plan; give the table that `secondpoll plan` wrote"));
    }
    let places = plan.places_in(&Table::of_dataset(dataset, &dataset.root)?)?;
    let has_masks = dataset.images.iter().any(|image| !image.masks.is_empty());
    let image = |row: &Row| {
        Some(&dataset.images[places[row.place]?]).filter(|own| !has_masks || !own.masks.is_empty())
    };
    // An image without boxes may be empty, but a whole round of them has not been annotated.
    let is_complete = |rows: &[Row]| {
        rows.iter().all(|row| image(row).is_some())
            && rows.iter().filter_map(image).any(|own| has_masks || !own.boxes.is_empty())
    };
    let rounds = keep_complete_rounds(&mut plan, is_complete)?;
    Ok((plan, rounds))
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
