//! Weak kinds of image that nobody named, sought in one half of the test set and confirmed on the other.

mod candidates;
mod objects;
mod present;

use corpus::describing::Naming;
use corpus::images::Input;
use corpus::{AlphaBudget, Corpus, EffectThresholds, ImageId, Mode, Pool, SkipReason};
use evaluation::listing::{Estimates, Listing};
use evaluation::registry::Cost;
use evaluation::{Assessment, Evaluation};
use learn::assign_parts;
use schemars::JsonSchema;
use serde::Serialize;
use stats::Estimate;
use stats::survey::Mean;
use words::count;

use super::is_clearly_higher;
use crate::engine::{Check, CheckInfo, no_needs};
use candidates::Slice;

pub(crate) const CHECK: Check<Assessment, Measurement> = Check {
    info: CheckInfo {
        name: "slices",
        question: "Is there a kind of image that it fails on?",
        manual: include_str!("../../../../../docs/checks/slices.md"),
        modes: &[Mode::Trust],
        values_schema: Values::json_schema,
    },
    thresholds: Some(EffectThresholds { smallest: SMALLEST_GAP, largest_missed: 1.0 }),
    inputs: &[Input::TestFeatures],
    needs: no_needs,
    measure,
    present: |assessment, found| present::present(assessment.unleaked(), found),
};

/// With fewer, neither half could show a slice.
const FEWEST_CLUSTERS: usize = 60;
const FEWEST_IN_HALF: f64 = 8.0;
/// Each slice that is tried takes a share of the false-alarm budget.
const MOST_TRIED: usize = 5;
/// A slice that has this share of its images in a weaker one is that one again.
const SAME_SLICE: f64 = 0.6;
/// A slice whose error is less than this above the rest is not worth a finding.
const SMALLEST_GAP: f64 = 0.05;

pub(crate) struct Measurement {
    values: Values,
    tried: Vec<Tried>,
    /// The weakest have too few images in the held-out half.
    is_untested: bool,
    /// Why a detector's images could not be searched, though its objects were.
    unsearched: Option<SkipReason>,
}

/// A slice on the held-out half.
struct Tried {
    id: String,
    name: String,
    /// Nothing but its pictures says what it is.
    lacks_name: bool,
    n: usize,
    error: Estimate,
    others_error: Estimate,
    metrics: Estimates,
    /// Its images in both halves, if its weakness is confirmed.
    confirmed_members: Option<Vec<ImageId>>,
}

#[derive(Default, Serialize, JsonSchema)]
#[schemars(rename = "Slices")]
struct Values {
    /// The weakest of the half that was searched, measured on the other half.
    rows: Vec<Row>,
    candidates: usize,
    searched: usize,
    held_out: usize,
    /// A detector's kinds of object, measured on the whole test set.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(with = "Option<Vec<objects::Row>>")]
    objects: Vec<objects::Row>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "SliceRow")]
struct Row {
    slice: String,
    /// Its held-out images.
    n: usize,
    error: Estimate,
    others_error: Estimate,
    /// Its metrics on those images, by their names in `--require`.
    metrics: Estimates,
    confirmed: bool,
}

/// The sample, dealt into the half that is searched (0) and the half that is held out (1).
struct Halves<'a> {
    evaluation: &'a Evaluation,
    images: &'a [ImageId],
    halves: Vec<usize>,
}

impl Halves<'_> {
    /// The error inside a slice and outside it, if the half has enough of it.
    fn sides(&self, slice: &Slice, half: usize) -> Option<[Mean; 2]> {
        let mean = |inside: bool| {
            let places = (0..self.images.len())
                .filter(|&i| self.halves[i] == half && slice.has[i] == inside);
            let rows = places.map(|i| self.images[i]);
            let task = &self.evaluation.task;
            match task.terms().all_errors {
                Some(_) => {
                    self.evaluation.ratio(rows, |row| task.all_errors(row).unwrap_or_default())
                }
                None => self.evaluation.mean(rows),
            }
        };
        Some([mean(true).filter(|inside| inside.rows >= FEWEST_IN_HALF)?, mean(false)?])
    }

    /// The weakest in the searched half that are not one slice twice.
    fn shortlist<'a>(&self, all: &'a [Slice]) -> Vec<&'a Slice> {
        let promise = |slice| {
            let [inside, outside] = self.sides(slice, 0)?;
            let noise = (1.0 / inside.kish() + 1.0 / outside.kish()).sqrt();
            (inside.value > outside.value).then(|| (slice, (inside.value - outside.value) / noise))
        };
        let mut ranked: Vec<(&Slice, f64)> = all.iter().filter_map(promise).collect();
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
        let mut chosen: Vec<&Slice> = Vec::new();
        for (slice, _) in ranked {
            if chosen.len() < MOST_TRIED
                && chosen.iter().all(|earlier| slice.share_within(earlier) < SAME_SLICE)
            {
                chosen.push(slice);
            }
        }
        chosen
    }

    fn confirm(&self, slice: &Slice, listing: &Listing, alpha: AlphaBudget) -> Option<Tried> {
        let [inside, outside] = self.sides(slice, 1)?;
        let is_confirmed = super::is_much_higher(inside, outside, SMALLEST_GAP)
            && is_clearly_higher(alpha, inside, outside);
        let held_out = (0..self.images.len()).filter(|&i| self.halves[i] == 1 && slice.has[i]);
        let mut rows = Vec::from_iter(held_out.map(|i| self.images[i]));
        rows.sort_unstable();
        Some(Tried {
            metrics: listing.estimates(self.evaluation.scorer(), &rows),
            id: slice.id.clone(),
            name: slice.name.clone(),
            lacks_name: slice.lacks_name,
            n: inside.rows as usize,
            error: inside.interval(self.evaluation.confidence),
            others_error: outside.interval(self.evaluation.confidence),
            confirmed_members: is_confirmed.then(|| self.members(slice)),
        })
    }

    /// Of both halves, the worst first.
    fn members(&self, slice: &Slice) -> Vec<ImageId> {
        let outcome = |row: usize| self.evaluation.task.image_error(row);
        let mut members: Vec<ImageId> =
            (0..self.images.len()).filter(|&i| slice.has[i]).map(|i| self.images[i]).collect();
        members.sort_by(|&a, &b| outcome(b).total_cmp(&outcome(a)));
        members
    }
}

fn measure(assessment: &Assessment, alpha: AlphaBudget) -> Result<Measurement, SkipReason> {
    let evaluation = assessment.unleaked();
    super::require_weight(evaluation)?;
    let Some(task) = evaluation.task.detection() else { return of_images(assessment, alpha) };
    let objects = objects::search(evaluation, task, alpha.among(2));
    let mut found = match of_images(assessment, alpha.among(2)) {
        Err(reason) if !objects.is_empty() => Measurement {
            values: Values::default(),
            tried: Vec::new(),
            is_untested: false,
            unsearched: Some(reason),
        },
        found => found?,
    };
    found.values.objects = objects;
    Ok(found)
}

fn of_images(assessment: &Assessment, alpha: AlphaBudget) -> Result<Measurement, SkipReason> {
    let evaluation = assessment.unleaked();
    evaluation
        .cases
        .is_none()
        .then_some(())
        .ok_or_else(|| SkipReason::needs("single images, without --per"))?;
    let corpus = evaluation
        .corpus
        .as_ref()
        .filter(|corpus| corpus.features.has(&corpus.settings.features.parts));
    let corpus = corpus
        .ok_or_else(|| SkipReason::needs("the images; say where they are with --images DIR"))?;
    search(evaluation, corpus, assessment.naming.as_deref(), alpha)
}

fn search(
    evaluation: &Evaluation,
    corpus: &Corpus,
    naming: Option<&Naming>,
    alpha: AlphaBudget,
) -> Result<Measurement, SkipReason> {
    let images = &corpus.pools.get(Pool::Sample)[0];
    let clusters: Vec<usize> =
        images.iter().map(|&row| evaluation.test.design.clusters()[row] as usize).collect();
    let groups = clusters.iter().collect::<std::collections::HashSet<_>>().len();
    if groups < FEWEST_CLUSTERS {
        let have = count(groups, "independent image");
        return Err(SkipReason::TooLittleEvidence(format!(
            "Too few images to search for weak slices: {have}, and {FEWEST_CLUSTERS} are needed."
        )));
    }
    let halves =
        assign_parts(&vec![0; images.len()], &clusters, &[0.5; 2], &mut corpus.random("halves"));
    let held_out = halves.iter().sum::<usize>();
    let mut all = candidates::all(evaluation, corpus, images, &halves);
    naming.inspect(|naming| all.iter_mut().for_each(|slice| slice.put_in_words(naming, images)));
    let halves = Halves { evaluation, images, halves };
    let chosen = halves.shortlist(&all);
    let (alpha, listing) =
        (alpha.among(chosen.len()), evaluation.listing(None, Cost::AllRows, &["error"]));
    let tried: Vec<Tried> =
        chosen.iter().filter_map(|slice| halves.confirm(slice, &listing, alpha)).collect();
    let row = |tried: &Tried| Row {
        slice: tried.name.clone(),
        n: tried.n,
        error: evaluation.unscaled(tried.error),
        others_error: evaluation.unscaled(tried.others_error),
        metrics: tried.metrics.clone(),
        confirmed: tried.confirmed_members.is_some(),
    };
    let rows = tried.iter().map(row).collect();
    let values = Values {
        rows,
        candidates: all.len(),
        searched: images.len() - held_out,
        held_out,
        objects: Vec::new(),
    };
    Ok(Measurement {
        values,
        is_untested: tried.is_empty() && !chosen.is_empty(),
        tried,
        unsearched: None,
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::{corpus, embed, evaluation, table};

    /// The last hundred images have 60 errors, and lie this far from the others.
    fn with_hard_images_at(distance: f32) -> Measurement {
        let lines =
            [("a,a", 250), ("b,b", 250), ("a,a", 20), ("b,b", 20), ("a,b", 30), ("b,a", 30)];
        let predictions = table("label,prediction", &lines);
        let mut images = corpus(Mode::Trust, std::slice::from_ref(&predictions));
        embed(&mut images, |_, image| vec![if image < 500 { 0.0 } else { distance }]);
        let alpha = AlphaBudget::new(CHECK.thresholds.unwrap(), Default::default());
        search(&evaluation(&predictions, json!({})), &images, None, alpha).unwrap()
    }

    #[test]
    fn errors_that_look_alike_are_confirmed_and_scattered_ones_are_not() {
        let found = with_hard_images_at(12.0);
        let members = found.tried[0].confirmed_members.as_ref().unwrap();
        assert!(members.iter().all(|&image| image >= 500));
        assert!(with_hard_images_at(0.0).values.rows.iter().all(|row| !row.confirmed));
    }
}
