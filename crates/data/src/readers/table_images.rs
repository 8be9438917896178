//! A dataset's images as a table, and a table's images as a dataset.

use std::path::Path;

use crate::readers::manifest::seek_images;
use crate::table::{FILE, LABEL, SPLIT, Table};
use crate::{Dataset, Format, Frame, Image, Result, files, holds_images, text};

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
            let cells = [dataset.shown(&image.path), labels.join(";"), split];
            table.push(line, cells.iter().chain(&image.attributes))?;
        }
        table.dataset_classes.clone_from(&dataset.classes);
        if !dataset.class_ids.is_empty() {
            table.stated_ids.insert(LABEL[0].into(), dataset.class_ids.clone());
        }
        for column in [2, 1] {
            if table.cells(column).all(str::is_empty) {
                table.remove_column(column);
            }
        }
        Ok(table)
    }

    /// One row for each of these names. `path` is what errors name.
    pub fn of_files(path: &Path, names: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self> {
        let mut table = Self::empty(path);
        table.add_column(FILE[0], [""; 0]);
        (1..).zip(names).try_for_each(|(line, name)| table.push(line, [name]))?;
        Ok(table)
    }

    /// The images of these rows, which lie under `folder` or else near the table. Either may be
    /// an archive or a set of shards.
    pub fn images(&self, rows: &[usize], folder: Option<&Path>) -> Result<Dataset> {
        let names_frames =
            |key| self.cells(key).any(|cell| Frame::split(cell.as_ref()).1.is_some());
        if holds_images(&self.path) && self.key_column().is_ok_and(names_frames) {
            // Read again, its videos would be sampled at other times.
            return self.loose_images(rows, Some(&*self.path).filter(|path| files::is_dir(path)));
        }
        let packed = |path: &Path| self.images_in(rows, path).ok();
        if let Some(dataset) = Some(&*self.path).filter(|path| holds_images(path)).and_then(packed)
        {
            return Ok(dataset);
        }
        let loose = self.loose_images(rows, folder)?;
        Ok(folder.filter(|_| !loose.has_images).and_then(packed).unwrap_or(loose))
    }

    /// A row that names none of the dataset's images keeps its name, and is later found missing.
    fn images_in(&self, rows: &[usize], path: &Path) -> Result<Dataset> {
        let name = self.path.file_stem().unwrap_or_default().to_string_lossy();
        let whole = crate::read(&name, path, &Default::default())?;
        let (places, key) = (self.places_in(&Self::of_dataset(&whole, path)?)?, self.key_column()?);
        let image = |&row: &usize| {
            let image = match places[row] {
                Some(place) => whole.images[place].bare(),
                None => {
                    Image { path: text::portable_path(self.row(row).cell(key)), ..Image::default() }
                }
            };
            Image { row: self.row(row).origin(), ..image }
        };
        let images = rows.iter().map(image).collect();
        Ok(Dataset { images, rows: self.rows_read, ..whole.bare_images(0..0) })
    }

    fn loose_images(&self, rows: &[usize], folder: Option<&Path>) -> Result<Dataset> {
        let name = self.path.file_stem().unwrap_or_default().to_string_lossy();
        let root = folder.or(self.path.parent()).unwrap_or(&self.path);
        let (mut dataset, file) =
            (Dataset::new(&name, Format::Manifest, root), self.images_column(folder.is_some())?);
        let image = |row: crate::Row| Image {
            path: match file.map(|column| row.cell(column)).filter(|cell| !cell.is_empty()) {
                Some(cell) => text::portable_path(cell),
                None => format!("line {}", row.line).into(),
            },
            row: row.origin(),
            ..Image::default()
        };
        dataset.images = rows.iter().map(|&row| image(self.row(row))).collect();
        dataset.rows = self.rows_read;
        dataset.has_images =
            dataset.images.iter().any(|image| files::is_file(&dataset.blob(image).file));
        if !dataset.has_images && file.is_some() {
            seek_images(&mut dataset, &self.path, folder);
        }
        crate::frames::dicom::add_patients(&mut dataset);
        Ok(dataset)
    }

    /// Ids are taken for the names of files only where the user says where those are.
    fn images_column(&self, has_folder: bool) -> Result<Option<usize>> {
        Ok(self.file_column()?.or_else(|| self.key_column().ok().filter(|_| has_folder)))
    }

    /// Tries a few rows, so that a large table without its images costs nothing.
    pub fn has_images(&self, folder: Option<&Path>) -> Result<bool> {
        let step = self.len().div_ceil(FILES_TRIED).max(1);
        Ok(self.images(&(0..self.len()).step_by(step).collect::<Vec<_>>(), folder)?.has_images)
    }
}
