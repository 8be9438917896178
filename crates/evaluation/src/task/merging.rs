//! What a task gives when the images of each case are to count as one row.

use super::Task;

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

pub(crate) fn case_of_each_image(cases: &[Vec<usize>]) -> Vec<usize> {
    let mut of_image = vec![0; cases.iter().map(Vec::len).sum()];
    for (case, images) in cases.iter().enumerate() {
        images.iter().for_each(|&image| of_image[image] = case);
    }
    of_image
}
