//! Joins two tables whose rows are images.

use std::collections::BTreeSet;
use std::path::Path;

use super::{FILE, KEY, Table, is_among};
use crate::names::Names;
use crate::walk::{IMAGE_EXTENSIONS, has_extension};
use crate::{Error, Result, column_key, text};

const CELLS_TRIED: usize = 40;
/// Words in the headings of files that only come with an image.
const OTHER_FILES: [&str; 6] = ["mask", "label", "seg", "depth", "thumb", "url"];

impl Table {
    /// The column of a usual name, or else the only one whose cells are names of image files.
    pub fn file_column(&self) -> Result<Option<usize>> {
        let names_images = |&column: &usize| {
            let mut cells = self.cells(column).take(CELLS_TRIED).filter(|cell| !cell.is_empty());
            let is_image = |cell: &str| has_extension(Path::new(cell), IMAGE_EXTENSIONS);
            let is_other =
                OTHER_FILES.iter().any(|word| column_key(&self.columns[column]).contains(word));
            !is_other && cells.next().is_some_and(is_image) && cells.all(is_image)
        };
        let by_content = || {
            let mut found = (0..self.columns.len()).filter(names_images);
            found.next().filter(|_| found.next().is_none())
        };
        Ok(self.column(FILE)?.or_else(by_content))
    }

    pub fn key_column(&self) -> Result<usize> {
        let usual = [FILE, KEY].concat();
        match self.column(&usual)?.map_or_else(|| self.file_column(), |column| Ok(Some(column)))? {
            Some(column) => Ok(column),
            None => self.required(&usual),
        }
    }

    /// Finds for each row the row of `other` about the same image.
    pub fn places_in(&self, other: &Self) -> Result<Vec<Option<usize>>> {
        let (our_key, theirs) = (self.key_column()?, other.key_column()?);
        let names = Names::new(other.cells(theirs).map(text::portable_path).enumerate());
        let place = |row: super::Row| match names.matching(row.cell(our_key)) {
            [first, rest @ ..] => {
                let cells = |place| (0..other.columns.len()).map(move |c| other.row(place).cell(c));
                let Some(&rival) = rest.iter().find(|&&place| cells(place).ne(cells(*first)))
                else {
                    return Ok(Some(*first));
                };
                let [a, b] = [*first, rival].map(|place| other.row(place).cell(theirs));
                let problem = format!(
                    "`{}` could be `{a}` or `{b}` of {}; give each image one row, with its folder",
                    row.cell(our_key),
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
                self.cells(our_key).next().unwrap_or_default()
            );
            return Err(Error::new(&other.path, problem));
        }
        if places.contains(&None)
            && let Some([ours, theirs]) =
                self.id_range(our_key).zip(other.id_range(theirs)).map(<[_; 2]>::from)
            && self.len() == other.len()
            && ours[0] + theirs[0] == 1
        {
            let problem = format!(
                "numbers its images from {} to {}, and {} from {} to {}; count both from the same number",
                ours[0],
                ours[1],
                other.path.display(),
                theirs[0],
                theirs[1]
            );
            return Err(Error::new(&self.path, problem));
        }
        Ok(places)
    }

    /// The first and last id, if the column counts the rows.
    fn id_range(&self, column: usize) -> Option<[u64; 2]> {
        let ids: BTreeSet<u64> =
            self.cells(column).map(|id| id.parse().ok()).collect::<Option<_>>()?;
        let (&first, &last) = ids.first().zip(ids.last())?;
        (first <= 1 && last - first == self.len() as u64 - 1).then_some([first, last])
    }

    /// Adds the columns of `other` that this table lacks, from each row's place there.
    ///
    /// A submission also gets the column that is named like its predictions.
    pub fn extend_from(&mut self, other: &Self, places: &[Option<usize>]) {
        let submitted = self.submission.and_then(|submission| submission.column);
        for (column, name) in other.columns.iter().enumerate() {
            let mut rivals = (0..self.columns.len()).filter(|&column| Some(column) != submitted);
            if !rivals.any(|column| is_among(&self.columns[column], &[name])) {
                let cell = |place: &Option<usize>| place.map_or("", |p| other.row(p).cell(column));
                self.add_column(name, places.iter().map(cell));
            }
        }
        self.dataset_classes.extend_from_slice(&other.dataset_classes);
        for (name, ids) in &other.stated_ids {
            self.stated_ids.entry(name.clone()).or_insert_with(|| ids.clone());
        }
    }
}
