//! Tables whose rows are images: made from datasets, joined to each other, and found on disk.

use std::path::Path;

use super::{Table, column_key};
use crate::names::Names;
use crate::readers::manifest::{FILE, LABEL, SPLIT, seek_images};
use crate::{Dataset, Error, Format, Image, Result, text};

/// What names an image, where no column names its file.
pub const KEY: &[&str] = &["image_id", "id", "name"];
const FILES_TRIED: usize = 40;

impl Table {
    /// One row for each image, as a manifest has it. `path` is what errors name.
    pub fn of_dataset(dataset: &Dataset, path: &Path) -> Result<Self> {
        let mut table = Self::empty(path);
        let names = dataset.attribute_names.iter().map(String::as_str);
        for name in [FILE[0], LABEL[0], SPLIT[0]].into_iter().chain(names) {
            table.add_column(name, [""; 0]);
        }
        for (line, image) in (1..).zip(&dataset.images) {
            let labels: Vec<&str> = image.labels.iter().map(|&l| &*dataset.classes[l]).collect();
            let split = image.split.as_ref().map(ToString::to_string).unwrap_or_default();
            let own = [dataset.shown(&image.path), labels.join(";"), split];
            table.push(line, own.iter().chain(&image.attributes))?;
        }
        for column in [2, 1] {
            if table.cells(column).all(str::is_empty) {
                table.remove_column(column);
            }
        }
        Ok(table)
    }

    pub fn file_column(&self) -> Result<Option<usize>> {
        self.column(FILE)
    }

    pub fn key_column(&self) -> Result<usize> {
        self.required(&[FILE, KEY].concat())
    }

    /// For each row, the row of `other` about the same image.
    pub fn places_in(&self, other: &Self) -> Result<Vec<Option<usize>>> {
        let (own, theirs) = (self.key_column()?, other.key_column()?);
        let names = Names::new(other.cells(theirs).map(text::portable_path).enumerate());
        let place = |row: super::Row| match names.matching(row.cell(own)) {
            [first, rest @ ..] => {
                let cells = |place| (0..other.columns.len()).map(move |c| other.row(place).cell(c));
                let Some(&rival) = rest.iter().find(|&&place| cells(place).ne(cells(*first)))
                else {
                    return Ok(Some(*first));
                };
                let [a, b] = [*first, rival].map(|place| other.row(place).cell(theirs));
                let problem = format!(
                    "`{}` could be `{a}` or `{b}` of {}; give each image one row, with its folder",
                    row.cell(own),
                    other.path.display()
                );
                Err(Error::at(&self.path, row.line, problem))
            }
            [] => Ok(None),
        };
        let places: Vec<Option<usize>> = self.rows().map(place).collect::<Result<_>>()?;
        if places.iter().all(Option::is_none) {
            let problem = format!(
                "names no image of {}: it has `{}` where that has `{}`",
                self.path.display(),
                other.cells(theirs).next().unwrap_or_default(),
                self.cells(own).next().unwrap_or_default()
            );
            return Err(Error::new(&other.path, problem));
        }
        Ok(places)
    }

    /// Adds the columns of `other` that this table lacks, from each row's place there.
    pub fn extend_from(&mut self, other: &Self, places: &[Option<usize>]) {
        for (column, name) in other.columns.iter().enumerate() {
            if self.columns.iter().all(|own| column_key(own) != column_key(name)) {
                let cell = |place: &Option<usize>| place.map_or("", |p| other.row(p).cell(column));
                self.add_column(name, places.iter().map(cell));
            }
        }
    }

    /// The images of these rows, which lie under `folder` or else near the table.
    pub fn images(&self, rows: &[usize], folder: Option<&Path>) -> Result<Dataset> {
        let name = self.path.file_stem().unwrap_or_default().to_string_lossy();
        let root = folder.or(self.path.parent()).unwrap_or(&self.path);
        let (mut dataset, file) =
            (Dataset::new(&name, Format::Manifest, root), self.file_column()?);
        let image = |row: super::Row| Image {
            path: match file.map(|column| row.cell(column)).filter(|cell| !cell.is_empty()) {
                Some(cell) => text::portable_path(cell),
                None => format!("line {}", row.line).into(),
            },
            row: row.origin(),
            ..Image::default()
        };
        dataset.images = rows.iter().map(|&row| image(self.row(row))).collect();
        dataset.rows = self.rows_read;
        dataset.has_images = dataset.images.iter().any(|image| dataset.file(image).is_file());
        if !dataset.has_images && file.is_some() {
            seek_images(&mut dataset, &self.path, folder);
        }
        Ok(dataset)
    }

    /// Tries a few rows, so that a large table without its images costs nothing.
    pub fn has_images(&self, folder: Option<&Path>) -> Result<bool> {
        let step = self.len().div_ceil(FILES_TRIED).max(1);
        Ok(self.images(&(0..self.len()).step_by(step).collect::<Vec<_>>(), folder)?.has_images)
    }
}
