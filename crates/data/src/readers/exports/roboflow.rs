//! Roboflow's multi-label export: in each split a table with a column of 0 and 1 for each class.

use crate::readers::annotated::Annotated;
use crate::readers::recognise::Source;
use crate::table::Table;
use crate::{Image, Result, Split, text};

pub(crate) const FILE: &str = "_classes.csv";
/// Roboflow's column for images without a class.
const UNLABELLED: &str = "Unlabeled";

pub(in crate::readers) fn read(source: &Source, into: &mut Annotated) -> Result<()> {
    for file in &source.files {
        let table = Table::read(file, &["filename"])?;
        let (name, mut images) = (table.required(&["filename"])?, Vec::new());
        let mut classes = table.other_columns(&[Some(name)]);
        classes.retain(|&column| table.columns[column].trim() != UNLABELLED);
        for row in table.rows() {
            let mut labels = Vec::new();
            for &column in &classes {
                if text::flag(row.cell(column)).ok_or_else(|| row.refuse(column, "0 or 1"))? {
                    labels.push(into.classes.place(table.columns[column].trim()));
                }
            }
            let (path, split) = (text::portable_path(row.cell(name)), Split::of_file(file));
            images.push(Image { path, labels, split, ..Image::default() });
        }
        into.add(file, images);
    }
    Ok(())
}
