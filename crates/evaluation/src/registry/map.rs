//! COCO's mean average precision, by boxes and by masks.

use super::Recipe;
use crate::metric::{Definition, Direction};

pub const MAP: Recipe =
    Recipe::new(Definition::rate("map", "mAP", Direction::HigherIsBetter), |_, task, query| {
        let task = task.detection()?;
        Some(Box::new(
            task.of_boxes.as_ref().unwrap_or(&task.scoring).map.part(query.class, |_| true),
        ))
    });

pub const MASK_MAP: Recipe = Recipe::new(
    Definition::rate("mask_map", "mask mAP", Direction::HigherIsBetter),
    |_, task, query| {
        task.detection()?.of_boxes.as_ref()?;
        task.set_metric_of(query.class)
    },
);
