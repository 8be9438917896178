//! A pool's features in few dimensions, with each image's nearest neighbours.

use learn::{Matrix, Reduction};
use rayon::prelude::*;

use super::ProbedCorpus;
use crate::features::ImageId;
use crate::images::{Corpus, Pool};

const DIMENSIONS: usize = 128;
const ROWS_SEARCHED_AT_ONCE: usize = 256;

pub type Neighbours = Vec<(usize, f32)>;

pub struct ReducedFeatures {
    pub images: Vec<ImageId>,
    pub points: Matrix,
    /// The squared length of what each point lost with the other dimensions.
    pub remainders: Vec<f32>,
    /// For each point, the places and squared distances of the nearest from other groups.
    pub neighbours: Vec<Neighbours>,
    reduction: Reduction,
}

impl ReducedFeatures {
    pub const NEIGHBOURS: usize = 10;

    /// The reduction sees no labels, so it may see every fold.
    pub fn of(corpus: &ProbedCorpus, pool: Pool) -> &Self {
        let images = corpus.pools.only(pool);
        corpus.reduced[usize::from(images != corpus.pools.only(Pool::Task))].get_or_init(|| {
            let (reduction, points, remainders) = Reduction::fit(
                corpus.features.matrix(&corpus.settings.features.parts, images),
                DIMENSIONS,
            );
            let (rows, groups): (Vec<usize>, _) =
                ((0..images.len()).collect(), corpus.clusters(images));
            let search = |rows: &[usize]| {
                let row_groups = Vec::from_iter(rows.iter().map(|&row| groups[row]));
                learn::neighbours(
                    (&points.select(rows), &row_groups),
                    (&points, &groups),
                    Self::NEIGHBOURS,
                )
            };
            let neighbours = rows.par_chunks(ROWS_SEARCHED_AT_ONCE).flat_map_iter(search).collect();
            Self { images: images.into(), points, remainders, neighbours, reduction }
        })
    }

    /// The points of further images, and their neighbours among these.
    pub fn place(&self, corpus: &Corpus, images: &[ImageId]) -> Vec<(Vec<f32>, Neighbours)> {
        let groups = corpus.clusters(&self.images);
        let place = |images: &[ImageId]| {
            let points = self
                .reduction
                .apply(corpus.features.matrix(&corpus.settings.features.parts, images));
            let neighbours = learn::neighbours(
                (&points, &corpus.clusters(images)),
                (&self.points, &groups),
                Self::NEIGHBOURS,
            );
            Vec::from_iter(points.rows().map(Vec::from).zip(neighbours))
        };
        images.par_chunks(ROWS_SEARCHED_AT_ONCE).flat_map_iter(place).collect()
    }
}
