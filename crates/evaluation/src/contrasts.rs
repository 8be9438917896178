//! What `trust --describe` tries to name: the errors, the missed objects and the field.

use corpus::Corpus;
use corpus::describing::{Contrast, Description, Name, Role, View};
use stats::survey::Mean;

use crate::input::Evaluation;
use crate::task::Counts;

/// This is COCO's limit for a large object, in pixels.
const LARGE_AREA: f32 = 96.0 * 96.0;
const ERRORS: &str = "errors";

/// The mean loss where a named concept is present, and where it is not.
pub struct NamedLoss {
    pub means: [Mean; 2],
    /// About so many test images have the concept.
    pub images: f64,
}

impl Evaluation {
    pub fn contrasts(&self, corpus: &Corpus) -> Vec<Contrast> {
        let rows = Vec::from_iter(self.rows().filter(|&row| self.test.design.weights()[row] > 0.0));
        let losses = &self.loss().losses;
        let mean = rows.iter().map(|&row| losses[row]).sum::<f64>() / rows.len() as f64;
        let labels = self.task.classification().map(|task| &task.labels);
        let class =
            |row: usize| labels.and_then(|all| all.get(row)).map_or(0, |&class| class as usize);
        let side = |is_worse: bool| {
            let rows = rows.iter().filter(|&&row| (losses[row] > mean) == is_worse);
            rows.map(|&row| (View::of(self.image(row)), class(row))).collect()
        };
        let mut all = vec![Contrast::new(corpus, Role::Errors, ERRORS, [true, false].map(side))];
        all.extend(
            self.missed_objects().map(|sides| Contrast::new(corpus, Role::Errors, ERRORS, sides)),
        );
        if let Some(field) = corpus.members.get(1) {
            let field = Vec::from_iter(field.iter().map(|&image| (View::of(image), 0)));
            let test = Vec::from_iter(self.rows().map(|row| (View::of(self.image(row)), 0)));
            all.push(Contrast::new(corpus, Role::Field, "field", [field.clone(), test.clone()]));
            all.push(Contrast::new(corpus, Role::Split, "test", [test, field]));
        }
        all
    }

    /// Returns the true objects that a detector got wrong, and those that it found. Their strata
    /// are their classes and sizes.
    fn missed_objects(&self) -> Option<[Vec<(View, usize)>; 2]> {
        let (task, mut sides) = (self.task.detection()?, [Vec::new(), Vec::new()]);
        for outcome in task.outcomes().into_iter().filter(|_| self.cases.is_none()) {
            if let Some(object) =
                outcome.truth.filter(|object| !self.excluded.contains(&object.image))
                && let Some(edges) = task.place(object)
            {
                let stratum = 2 * object.class + usize::from(object.area >= LARGE_AREA);
                sides[usize::from(outcome.error.is_none())]
                    .push((View::of_region(object.image, edges), stratum));
            }
        }
        Some(sides)
    }

    /// Errors are a larger part of the tested images than of the test set, so each tested image
    /// stands for its share of its side.
    pub fn loss_by_name(&self, found: &Description, name: &Name) -> Option<NamedLoss> {
        (found.contrast.role == Role::Errors && !found.contrast.is_of_crops).then_some(())?;
        let mut stands_for = [true, false].map(|_| std::collections::BTreeMap::new());
        for (side, tested) in found.contrast.sides.iter().zip(&found.tested) {
            for view in tested {
                let lacks = usize::from(!name.labels.of(view.image)?);
                stands_for[lacks]
                    .insert(self.row_of(view.image), side.len() as f64 / tested.len() as f64);
            }
        }
        let [having, lacking] = stands_for.each_ref().map(|rows| {
            let counts = |row: usize| Counts {
                trials: rows[&row],
                errors: rows[&row] * self.loss().losses[row],
            };
            self.ratio(rows.keys().copied(), counts)
        });
        Some(NamedLoss { means: [having?, lacking?], images: stands_for[0].values().sum() })
    }
}
