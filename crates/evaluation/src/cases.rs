//! The exams or volumes that `--per` scores once, each of which has one or more images.

use std::collections::BTreeSet;

use crate::input::Evaluation;

impl Evaluation {
    /// Returns the noun for one row.
    pub fn unit(&self) -> &'static str {
        if self.cases.is_some() { "case" } else { "image" }
    }

    /// Returns the image of the corpus that shows a row.
    pub fn image(&self, row: usize) -> usize {
        self.cases.as_ref().map_or(row, |cases| cases.members[row][0])
    }

    /// Returns the row that a test image of the corpus belongs to.
    pub fn row_of(&self, image: usize) -> usize {
        self.cases.as_ref().map_or(image, |cases| cases.of_image[image])
    }

    /// Returns the rows that training gives away. A case has leaked if any of its images has.
    pub fn leaked_rows(&self) -> BTreeSet<usize> {
        let images = self.training.iter().flat_map(|(_, found)| found.all());
        images.map(|image| self.row_of(image)).collect()
    }
}
