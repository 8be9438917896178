//! Finds what the population has and the scored rows lack: images, groups and classes.

use std::collections::BTreeSet;

use corpus::Result;
use corpus::describing::{is_present, value_of};
use data::predictions::{Counts, keep_scored_rows};
use data::{Dataset, Format, Image, ReadOptions, Split, Table, column_key};

use super::TestSetReader;
use super::groups::{absent, levels_in};
use super::plan::Plan;
use super::reader::Predicted;
use crate::attribute::Attribute;
use crate::gaps::{Cause, Gaps, Unscored};
use crate::input::{Deployment, Sample};
use crate::sampling::file::{CLUSTER, EMPTY, GUIDED, PROBABILITY};
use crate::task::Task;

struct GapFinder<'a> {
    reader: &'a TestSetReader<'a>,
    task: &'a dyn Task,
    by: &'a [Attribute],
    /// Its design still weighs whole images.
    test: &'a Sample,
    /// The design's weight for each unit of the weights that the table states.
    scale: f64,
    heaviest_image: f64,
    /// The objects or pixels of the fullest scored image, which an unscored one is taken to have.
    most_objects: f64,
    unscored: Vec<Unscored>,
    groups: BTreeSet<String>,
}

/// Returns the gaps that the rows themselves show. The caller adds those of classes and options.
pub(super) fn read(
    reader: &TestSetReader,
    task: &dyn Task,
    by: &[Attribute],
    test: &Sample,
    deployment: &Deployment,
) -> Result<Gaps> {
    let stated = stated_weights(reader, &test.table)?.into_iter().flatten();
    let objects = task.tallies(None).unwrap_or_default();
    let mut finder = GapFinder {
        reader,
        task,
        by,
        test,
        scale: test.design.total() / stated.sum::<f64>(),
        heaviest_image: test.design.weights().iter().copied().fold(0.0, f64::max),
        most_objects: objects.iter().map(|tally| tally.objects).fold(1.0, f64::max),
        unscored: Vec::new(),
        groups: BTreeSet::new(),
    };
    finder.add_rows(Cause::Unlabelled, reader.counts.unlabelled_rows.as_ref())?;
    finder.add_rows(Cause::Unanswered, reader.counts.unanswered_rows.as_ref())?;
    finder.add_rows(Cause::Unmatched, finder.of_scored_splits(&reader.unjoined.rows)?.as_ref())?;
    let mut gaps = match &reader.plan {
        Some(plan) => finder.add_plan(plan)?,
        None => {
            finder.add_rest_of_dataset()?;
            finder.add_contradicted();
            Gaps::default()
        }
    };
    // A condition that the model is to work in is a group even if no image meets it.
    for Attribute { name, levels, .. } in by.iter().filter(|by| by.is_model_labelled()) {
        let is_unmet = levels.iter().any(|level| is_present(&format!("not {name}"), level))
            && !levels.iter().any(|level| is_present(name, level));
        finder.groups.extend(is_unmet.then(|| value_of(name, true)));
    }
    if let Some(field) = &deployment.field {
        finder.groups.extend(absent(by, &levels_in(reader, by, &field.sample.table)?));
        gaps.omits_undetected |=
            field.detections.is_some() && reader.options.deployment.field_images.is_none();
    }
    for (Attribute { name, levels, .. }, shares) in &deployment.margins {
        let occurring = levels.iter().zip(shares).filter(|(_, share)| **share > 0.0);
        let mut table = Table::of_files(&test.table.path, occurring.clone().map(|_| ""))?;
        table.add_column(name, occurring.map(|(level, _)| level));
        finder.groups.extend(absent(by, &levels_in(reader, by, &table)?));
    }
    Ok(Gaps { unscored: finder.unscored, groups: finder.groups.into_iter().collect(), ..gaps })
}

/// Returns each row's weight as `--weight` or its chance of being drawn gives it, where the row has one.
fn stated_weights(reader: &TestSetReader, table: &Table) -> Result<Vec<Option<f64>>> {
    let named = reader.options.sampling.weight.as_deref();
    let column = table.column(&[named.unwrap_or(PROBABILITY)])?;
    let weight = |row: data::Row| {
        let number = data::rate(row.cell(column?)).filter(|&number| number >= 0.0)?;
        Some(if named.is_some() { number } else { number.recip() })
    };
    Ok(table.rows().map(weight).collect())
}

impl GapFinder<'_> {
    /// Adds the rows of a table, and any group that only they have.
    fn add_rows(&mut self, cause: Cause, table: Option<&Table>) -> Result<()> {
        let Some(table) = table else { return Ok(()) };
        let levels = levels_in(self.reader, self.by, table)?;
        self.groups.extend(absent(self.by, &levels));
        let has_clusters = self.test.design.cluster_count() < self.test.table.len();
        let mut names =
            [CLUSTER].into_iter().chain(self.reader.cluster_columns.iter().map(String::as_str));
        let clusters =
            names.find_map(|name| table.cluster_numbers(name).ok()).filter(|_| has_clusters);
        let first_cluster = self.unscored.len() as u32;
        for (row, weight) in stated_weights(self.reader, table)?.into_iter().enumerate() {
            let weight =
                weight.map(|stated| stated * self.scale).filter(|weight| weight.is_finite());
            self.unscored.push(Unscored {
                cluster: clusters.as_ref().map(|clusters| first_cluster + clusters[row]),
                levels: levels
                    .iter()
                    .map(|attribute| Some(attribute.as_ref()?.codes[row]))
                    .collect(),
                ..Unscored::new(cause, 1, weight.unwrap_or(self.heaviest_image) * self.most_objects)
            });
        }
        Ok(())
    }

    /// Adds images of which only the number is known. Each stands for `weight` whole images.
    fn add_count(&mut self, cause: Cause, images: usize, weight: f64) {
        self.unscored
            .extend((images > 0).then(|| Unscored::new(cause, images, weight * self.most_objects)));
    }

    /// Leaves out the rows of splits that are not scored.
    fn of_scored_splits(&self, table: &Option<Table>) -> Result<Option<Table>> {
        let Some(mut table) = table.clone() else { return Ok(None) };
        if let Some((ours, theirs)) = self.test.table.split_column()?.zip(table.split_column()?) {
            let scored = BTreeSet::from_iter(self.test.table.cells(ours));
            let scored = BTreeSet::from_iter(scored.into_iter().map(Split::named));
            table.retain(|row| scored.contains(&Split::named(row.cell(theirs))));
        }
        Ok(Some(table))
    }

    /// Without a plan, all of `--data` in the scored splits belongs to the test set.
    fn add_rest_of_dataset(&mut self) -> Result<()> {
        let Some((dataset, places)) = &self.reader.dataset else { return Ok(()) };
        let images = self.of_scored_splits(&self.reader.unjoined.images)?;
        self.add_rows(Cause::WithoutPrediction, images.as_ref())?;
        let scored = BTreeSet::from_iter(
            places.iter().filter_map(|&place| dataset.images[place].split.clone()),
        );
        let may_be_scored = |path: &str| {
            scored.is_empty()
                || path.split('/').filter_map(Split::recognise).all(|split| scored.contains(&split))
        };
        let lost = dataset.lost().filter(|file| may_be_scored(&file.path)).count();
        self.add_count(Cause::Unreadable, lost, self.heaviest_image);
        // Where lists name the splits, an image without a label file lies in none of them.
        let unannotated = if scored.is_empty() { dataset.unannotated.len() } else { 0 };
        self.add_count(Cause::Unlabelled, unannotated, self.heaviest_image);
        Ok(())
    }

    /// A table whose labels mostly differ from the dataset's names its classes in another way.
    fn add_contradicted(&mut self) {
        let both = self.reader.dataset.as_ref().zip(self.task.classification());
        let Some(((dataset, places), task)) = both else { return };
        let codes = Vec::from_iter(dataset.classes.iter().map(|name| task.classes.find(name)));
        let agrees = |(&place, &label): (&usize, &u32)| match dataset.images[place].labels[..] {
            [class] => Some(codes[class]? == label),
            _ => None,
        };
        let agreements = Vec::from_iter(places.iter().zip(task.written_labels()).map(agrees));
        let rows = |agrees| {
            (0..agreements.len()).filter(|&row| agreements[row] == Some(agrees)).collect::<Vec<_>>()
        };
        if 2 * rows(true).len() <= agreements.len() {
            return;
        }
        for row in rows(false).into_iter().filter(|&row| task.loss.losses[row] < 1.0) {
            let weight = self.test.design.weights()[row];
            self.unscored.push(Unscored::of_row(Cause::Contradicted, self.by, row, weight));
        }
    }

    fn add_plan(&mut self, plan: &Plan) -> Result<Gaps> {
        self.add_rows(Cause::Unannotated, plan.unannotated_rows.as_ref())?;
        let (drawn, listed) = (plan.recorded.count, self.test.table.len() + self.unscored.len());
        let deleted = drawn.saturating_sub(listed);
        self.add_count(Cause::Deleted, deleted, self.weight_of_deleted(plan, deleted));
        self.add_later_rounds(plan)?;
        self.add_unconfirmed()?;
        for table in plan.frame.group_tables()? {
            self.groups.extend(absent(self.by, &levels_in(self.reader, self.by, &table)?));
        }
        let undetected = self.undetected_images(plan)?;
        self.add_count(Cause::Undetected, undetected.unwrap_or(0), self.scale);
        Ok(Gaps {
            unnamed_groups: self.by.iter().filter_map(|by| self.unnamed_groups(plan, by)).collect(),
            added_rows: listed.saturating_sub(drawn),
            has_lost_frame: plan.recorded.has_lost_frame,
            omits_undetected: undetected.is_none(),
            ..Gaps::default()
        })
    }

    /// Returns how many more values the plan counted in a column than the scored rows have.
    fn unnamed_groups(&self, plan: &Plan, by: &Attribute) -> Option<(String, usize)> {
        let is_column = |(name, _): &&(String, usize)| column_key(name) == column_key(&by.name);
        let absent = plan.frame.counted.iter().find(is_column)?.1.saturating_sub(by.levels.len());
        // The bands of a measurement hold every value.
        (absent > 0 && by.numbers.is_none()).then(|| (by.name.clone(), absent))
    }

    /// Where the images of each stratum had one chance, all weights add up to the frame's size.
    fn weight_of_deleted(&self, plan: &Plan, deleted: usize) -> f64 {
        let design = &plan.recorded.design;
        let is_even = !design.contains("clustered") && !design.contains("risk-weighted");
        match &plan.recorded.frame {
            _ if design.starts_with("simple") => self.heaviest_image,
            Some(frame) if is_even => {
                let unscored = self.unscored.iter().map(|images| images.weight / self.most_objects);
                let listed = self.test.design.total() + unscored.sum::<f64>();
                (frame.size as f64 * self.scale - listed).max(self.scale) / deleted as f64
            }
            _ => f64::INFINITY,
        }
    }

    /// A classifier's labelled rows are scored apart, so that right answers block nothing.
    fn add_later_rounds(&mut self, plan: &Plan) -> Result<()> {
        let Some(mut rows) = plan.later_rows.clone() else { return Ok(()) };
        let (columns, first) = (&self.reader.columns, self.unscored.len());
        let losses = self.task.classification().and_then(|task| {
            keep_scored_rows(&mut rows, columns, &mut Counts::default()).ok()?;
            let outcomes = columns.score(&rows, &mut task.classes.clone()).ok()?.outcomes;
            Some(Vec::from_iter(
                outcomes.iter().map(|loss| (loss / task.loss.ceiling.unwrap_or(1.0)).min(1.0)),
            ))
        });
        self.add_rows(Cause::LaterRound, Some(&rows))?;
        for (images, loss) in self.unscored[first..].iter_mut().zip(losses.unwrap_or_default()) {
            images.loss = loss;
        }
        Ok(())
    }

    /// An export lists an image that nobody looked at just as it lists an empty one. Where the model
    /// finds objects in such an image, somebody must say which it is.
    fn add_unconfirmed(&mut self) -> Result<()> {
        let Some(((dataset, places), tallies)) =
            self.reader.dataset.as_ref().zip(self.task.tallies(None))
        else {
            return Ok(());
        };
        let marks = self.test.table.column(&[EMPTY])?;
        let is_marked = |row: usize| {
            let cell = marks.map_or("", |column| self.test.table.row(row).cell(column));
            data::flag(cell).unwrap_or(cell.eq_ignore_ascii_case("x"))
        };
        let filled = tallies.iter().filter(|tally| tally.objects > 0.0);
        let usual_objects =
            filled.clone().map(|tally| tally.objects).sum::<f64>() / filled.count().max(1) as f64;
        for (row, tally) in tallies.iter().enumerate() {
            if tally.false_alarms > 0.0
                && !is_looked_at(dataset, &dataset.images[places[row]])
                && !is_marked(row)
            {
                let weight =
                    self.test.design.weights()[row] * usual_objects.max(tally.false_alarms);
                self.unscored.push(Unscored {
                    row: Some(row),
                    ..Unscored::of_row(Cause::Unconfirmed, self.by, row, weight)
                });
            }
        }
        Ok(())
    }

    /// Returns how many of the field's images a plan could not draw, as they have no detection. It is
    /// `None` where nothing lists the field's images.
    fn undetected_images(&self, plan: &Plan) -> Result<Option<usize>> {
        let TestSetReader { options, predicted, counts, dataset, .. } = self.reader;
        // A plan without a record of its frame gives itself away by a detection in every drawn image.
        let is_from_results = *predicted == Predicted::Objects
            && match &plan.recorded.frame {
                Some(frame) => frame.omits_undetected,
                None => plan.recorded.design.contains(GUIDED) && counts.missing == 0,
            };
        let Some((dataset, _)) = dataset.as_ref().filter(|_| is_from_results) else {
            return Ok(Some(0));
        };
        let listed = match &options.deployment.field_images {
            Some(list) => {
                let reading = ReadOptions { fps: options.input.fps, ..ReadOptions::default() };
                let all = data::read("field", list, &reading)?;
                self.test.table.places_in(&Table::of_dataset(&all, list)?)?;
                all.images.len()
            }
            // A dataset of the drawn images alone is no list of the field.
            None if dataset.images.len() > plan.drawn => dataset.images.len(),
            None => return Ok(None),
        };
        Ok(listed.checked_sub(plan.frame.size))
    }
}

/// Whether an image has an annotation, or a label file of its own that says that it has none.
fn is_looked_at(dataset: &Dataset, image: &Image) -> bool {
    let has_own_file = matches!(
        dataset.format,
        Format::Yolo | Format::Dota | Format::Voc | Format::Kitti | Format::LabelMe
    );
    !image.boxes.is_empty()
        || !image.masks.is_empty()
        || image.needs_no_mask
        || image.verified.is_some()
        || has_own_file && !image.lacks_label_file
}
