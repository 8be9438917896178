//! The ways in which a detector's categories can stand for a dataset's classes.

use super::Detections;
use crate::{ClassMap, Dataset};

/// The ids up to 90 that COCO's 80 classes leave out.
const COCO_GAPS: [u64; 10] = [12, 26, 29, 30, 45, 66, 68, 69, 71, 83];

impl Detections {
    /// Each reading in words, with the class that it gives each category. The plain one comes first.
    pub fn numberings(
        &self,
        dataset: &Dataset,
        map: &ClassMap,
    ) -> Vec<(&'static str, Vec<Option<usize>>)> {
        let named = |name: &str| map.find(name, &dataset.classes);
        let with_id = |id: u64| {
            dataset.class_ids.get(&id).map_or_else(|| named(&id.to_string()), |name| named(name))
        };
        let at_place = |place: u64| match dataset.class_ids.len() {
            0 => Some(place as usize).filter(|&place| place < dataset.classes.len()),
            _ => named(dataset.class_ids.values().nth(place as usize)?),
        };
        let without_gaps =
            |id: u64| id.checked_sub(1 + COCO_GAPS.iter().filter(|&&gap| gap < id).count() as u64);
        let reading = |class: &dyn Fn(u64) -> Option<usize>| {
            self.categories.iter().map(|category| class(category.parse().ok()?)).collect()
        };
        let as_written =
            |category: &String| named(category).or_else(|| with_id(category.parse().ok()?));
        vec![
            ("as written", self.categories.iter().map(as_written).collect()),
            ("as counting the dataset's classes from 0", reading(&at_place)),
            ("as one more than the dataset's ids", reading(&|id| with_id(id.checked_sub(1)?))),
            (
                "as counting the dataset's classes from 1",
                reading(&|id| at_place(id.checked_sub(1)?)),
            ),
            (
                "as COCO's ids 1 to 90 for classes 0 to 79",
                reading(&|id| with_id(without_gaps(id)?)),
            ),
        ]
    }
}
