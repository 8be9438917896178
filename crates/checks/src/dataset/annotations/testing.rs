//! A detection dataset for the tests of `measure`.

use corpus::{Corpus, Mode};
use data::{BoundingBox, CoordinateSpace, Rect};

use crate::testing::{corpus, table};

/// Each image's boxes: a class (0 is cat and 1 is dog), and the edges as shares of the image.
pub(crate) fn with_boxes(images: &[Vec<(usize, [f32; 4])>]) -> Corpus {
    let manifest = table("label", &[("cat", 1), ("dog", images.len() - 1)]);
    let Corpus { mut datasets, mut settings, .. } = corpus(Mode::Audit, &[manifest]);
    let object = |&(class, [left, top, right, bottom]): &(usize, [f32; 4])| BoundingBox {
        class,
        rect: Rect { left, top, right, bottom },
        crowd: false,
        difficult: false,
        area: None,
    };
    for (image, boxes) in datasets[0].images.iter_mut().zip(images) {
        image.space = CoordinateSpace::Relative;
        image.boxes = boxes.iter().map(object).collect();
        image.labels =
            (0..2).filter(|&class| boxes.iter().any(|&(boxed, ..)| boxed == class)).collect();
    }
    datasets[0].has_boxes = true;
    settings.has_own_embeddings = false;
    Corpus::new(datasets, settings)
}
