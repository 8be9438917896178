//! The mean over a segmenter's classes of their intersection over union.

use super::{Cost, Recipe};
use crate::metric::{Definition, Direction};
use crate::task::{Segmentation, Task};

pub const MIOU: Recipe = Recipe {
    cost: Cost::Bootstrap,
    ..Recipe::new(
        Definition::rate("miou", "mIoU", Direction::HigherIsBetter),
        "a folder of masks",
        |_, task, query| task.downcast::<Segmentation>()?.set_metric_of(query.class),
    )
};
