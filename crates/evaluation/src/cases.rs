//! The exams or volumes that `--per` scores once, each of which has one or more images.

use std::collections::BTreeSet;

use crate::input::Evaluation;
use crate::task::Task;

pub struct Cases {
    /// For each case, its images with the representative first. The representatives are in rising order.
    pub(crate) members: Vec<Vec<usize>>,
    pub(crate) of_image: Vec<usize>,
    /// The table's names for all those images.
    pub image_names: Vec<String>,
}

/// A task with one row for each case.
pub struct Merged {
    pub task: Box<dyn Task>,
    /// How a case's images were combined, in whole sentences.
    pub rule: String,
}

pub enum Unmergeable {
    /// Predictions of this kind cannot be combined.
    Predictions,
    /// No rule gives one label to a case with these two images.
    Labels([usize; 2]),
}

impl Cases {
    pub fn images(&self) -> usize {
        self.of_image.len()
    }
}

pub(crate) fn case_of_each_image(cases: &[Vec<usize>]) -> Vec<usize> {
    let mut of_image = vec![0; cases.iter().map(Vec::len).sum()];
    for (case, images) in cases.iter().enumerate() {
        images.iter().for_each(|&image| of_image[image] = case);
    }
    of_image
}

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
