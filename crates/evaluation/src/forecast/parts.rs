//! Parts of the test set and of the field, each with its own design. Rows without weight are in none.

use corpus::features::ImageId;
use corpus::relations::join_numberings;
use corpus::{Corpus, Pool};
use data::number_distinct;
use stats::survey::Design;

use crate::input::{Evaluation, Field};

/// The clusters that have any weight.
pub(super) fn cluster_count(design: &Design) -> usize {
    design.mean(design.rows(), |_| 0.0).map_or(0, |mean| mean.clusters as usize)
}

/// The design of some `rows`, of which one may come several times.
pub(super) fn of_rows(design: &Design, rows: &[usize]) -> Design {
    let clusters = number_distinct(rows.iter().map(|&row| Some(design.clusters()[row])));
    let weights = rows.iter().map(|&row| design.weights()[row]).collect();
    Design::new(weights, clusters, vec![0; rows.len()], &[])
}

/// The rows of the test set, or of the field, whose images have features.
pub(super) struct Pictured {
    pub(super) rows: Vec<usize>,
    pub(super) images: Vec<ImageId>,
    pub(super) design: Design,
}

impl Pictured {
    /// Returns the part that is the test set, and the part that is the field.
    pub(super) fn both<'a>(
        evaluation: &'a Evaluation,
        field: &Field,
    ) -> Result<(&'a Corpus, [Self; 2]), String> {
        let corpus = evaluation.corpus.as_ref().ok_or("The images were not read.")?;
        let [tested, seen] = corpus.pools.get(Pool::Sample) else {
            return Err("The field's images were not read.".into());
        };
        if !corpus.features.has(&corpus.settings.features.parts) {
            return Err("No selected check asked for the images' features.".into());
        }
        let field_row = |image| field.pictured[image - corpus.datasets[0].images.len()];
        let test = Self::new(corpus, &evaluation.image_design(), tested, |image| image);
        let field = Self::new(corpus, &field.sample.design, seen, field_row);
        match (test.rows.is_empty(), field.rows.is_empty()) {
            (true, _) => Err("None of the test images that count could be read.".into()),
            (_, true) => Err("None of the field's images could be read.".into()),
            _ => Ok((corpus, [test, field])),
        }
    }

    /// Copies and neighbouring frames among the `images` join the clusters of the `design`.
    fn new(
        corpus: &Corpus,
        design: &Design,
        images: &[ImageId],
        row_of: impl Fn(ImageId) -> usize,
    ) -> Self {
        let (rows, images): (Vec<_>, Vec<_>) = (images.iter().map(|&image| (row_of(image), image)))
            .filter(|&(row, _)| design.weights()[row] > 0.0)
            .unzip();
        let stated = of_rows(design, &rows);
        let seen = number_distinct(images.iter().map(|&image| Some(corpus.cluster(image))));
        let clusters = join_numberings(rows.len(), &[stated.clusters().to_vec(), seen]);
        let design = Design::new(stated.weights().to_vec(), clusters, vec![0; rows.len()], &[]);
        Self { rows, images, design }
    }

    /// Picks each row's value, from those of the whole table.
    pub(super) fn select<T: Copy>(&self, of_table: &[T]) -> Vec<T> {
        self.rows.iter().map(|&row| of_table[row]).collect()
    }
}
