//! COCO's mean average precision, by boxes and by masks.

use super::{Cost, Recipe};
use crate::metric::{Definition, Direction};
use crate::task::{AtHalfOverlap, MeanAveragePrecision, Query, Task};

pub const MAP: Recipe = Recipe {
    cost: Cost::Bootstrap,
    ..Recipe::new(
        Definition::rate("map", "mAP", Direction::HigherIsBetter),
        "detections",
        |_, task, query| Some(Box::new(of_boxes(task, query)?)),
    )
};

pub(super) const MAP50: Recipe = Recipe {
    definition: Definition::rate("map50", "AP50", Direction::HigherIsBetter),
    build: |definition, task, query| {
        let name = task.detection()?.of_boxes.as_ref().map_or(definition.name, |_| "box AP50");
        let definition = Definition { name, ..definition };
        Some(Box::new(AtHalfOverlap { definition, map: of_boxes(task, query)? }))
    },
    ..MAP
};

pub const MASK_MAP: Recipe = Recipe {
    definition: Definition::rate("mask_map", "mask mAP", Direction::HigherIsBetter),
    needs: "detections with masks, and true masks",
    build: |_, task, query| {
        task.detection()?.of_boxes.as_ref().and_then(|_| task.set_metric_of(query.class))
    },
    ..MAP
};

pub(super) const MASK_MAP50: Recipe = Recipe {
    definition: Definition::rate("mask_map50", "mask AP50", Direction::HigherIsBetter),
    build: |definition, task, query| {
        let task = task.detection().filter(|task| task.of_boxes.is_some())?;
        let map = task.scoring.map.of_class(query.class);
        Some(Box::new(AtHalfOverlap { definition, map }))
    },
    ..MASK_MAP
};

fn of_boxes(task: &dyn Task, query: Query) -> Option<MeanAveragePrecision> {
    let task = task.detection()?;
    Some(task.of_boxes.as_ref().unwrap_or(&task.scoring).map.of_class(query.class))
}
