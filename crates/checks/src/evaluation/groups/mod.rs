//! The error of each group that the user names, and of each intersection.

mod present;
mod rates;
mod weak;

use std::collections::HashSet;

use corpus::{AlphaBudget, EffectThresholds, Mode, SkipReason};
use evaluation::claim::ConditionStatus;
use evaluation::listing::{Estimates, Listing};
use evaluation::registry::{Cost, primary_recipe};
use evaluation::sampling::file::PROBABILITY;
use evaluation::subgroups::Subgroup;
use evaluation::verdict::{Condition, Scope};
use evaluation::{Assessment, Evaluation};
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::Serialize;
use stats::detection::Tally;
use stats::survey::Mean;
use stats::{Estimate, fisher, holm, trials_needed};
use words::list;

use super::{error_count, require_weight};
use crate::engine::{Check, CheckInfo, no_needs};
use rates::{Kind, Rates};

pub(crate) const CHECK: Check<Assessment, Measurement> = Check {
    info: CheckInfo {
        name: "groups",
        question: "Does the model serve every group?",
        manual: include_str!("../../../../../docs/checks/groups.md"),
        modes: &[Mode::Trust],
        values_schema: Values::json_schema,
    },
    thresholds: Some(EffectThresholds { smallest: 0.0, largest_missed: 1.0 }),
    inputs: &[],
    needs: no_needs,
    measure,
    present: present::present,
};

/// Without a target, a group is too small if no result could show its error to lie below this.
const USUAL_LIMIT: f64 = 0.1;
/// An interval this wide says nothing.
const USELESS_WIDTH: f64 = 0.5;

const ROWS_GLANCED: usize = 10_000;

pub(crate) struct Measurement {
    values: Values,
    /// The names of the kinds of error.
    kinds: Vec<&'static str>,
    weak: Vec<weak::Weak>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum GroupStatus {
    #[serde(rename = "too few")]
    TooFew,
    Measured,
    Holds,
    Fails,
    Unclear,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Groups")]
struct Values {
    rows: Vec<Row>,
    /// The class that false positives and negatives refer to.
    #[serde(skip_serializing_if = "Option::is_none")]
    positive: Option<String>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "GroupRow")]
struct Row {
    group: String,
    /// The columns that it is a value of.
    by: String,
    n: usize,
    effective_n: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    errors: Option<usize>,
    /// The intervals of one `by` all hold together (Bonferroni).
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<Estimate>,
    /// Without that correction.
    #[serde(skip_serializing_if = "Option::is_none")]
    error_alone: Option<Estimate>,
    #[serde(flatten)]
    rates: Rates,
    /// Its metrics by their names in `--require`, corrected as `error` is.
    metrics: Estimates,
    /// A detector's or a segmenter's own metric, corrected as `error` is. For a class, its AP or IoU.
    #[serde(skip_serializing_if = "Option::is_none")]
    map: Option<Estimate>,
    #[serde(skip_serializing_if = "Option::is_none")]
    miou: Option<Estimate>,
    /// Detections that reach the threshold and find nothing, in images without objects too.
    #[serde(skip_serializing_if = "Option::is_none")]
    false_positives: Option<usize>,
    /// Fisher's exact test against all other images, for independent images of equal weight.
    #[serde(skip_serializing_if = "Option::is_none")]
    p_value: Option<f64>,
    /// With Holm's correction within its `by`.
    #[serde(skip_serializing_if = "Option::is_none")]
    p_holm: Option<f64>,
    /// `too few`, `measured`, or against a target `holds`, `fails` or `unclear`.
    #[schemars(with = "String")]
    status: GroupStatus,
    /// The further images that it needs. Left out where its error misses the target so far.
    #[serde(skip_serializing_if = "Option::is_none")]
    needed: Option<f64>,
    #[serde(skip)]
    mean: Option<Mean>,
}

/// The tail beyond each end of a group's intervals, so that those of its column hold together.
fn corrected_tail(evaluation: &Evaluation, group: &Subgroup) -> f64 {
    evaluation.confidence.tail() / group.peers as f64
}

/// `condition` is the verdict's worst on this group.
fn row(
    evaluation: &Evaluation,
    group: &Subgroup,
    condition: Option<&Condition>,
    kinds: &[Kind],
    listing: &Listing,
    all_errors: Option<usize>,
) -> Row {
    let (mean, tail) = (evaluation.mean_of(group), evaluation.confidence.one_sided());
    let limit = evaluation
        .claim
        .most_loss()
        .filter(|_| !evaluation.loss().is_unbounded())
        .map_or(USUAL_LIMIT, |limit| limit.min(0.999));
    let effective_n = mean.map_or(0.0, |mean| mean.effective_size(evaluation.confidence.tail()));
    let alone = mean.map(|mean| mean.interval(evaluation.confidence));
    // Where one cluster makes the interval useless, it decides what the group is worth.
    let worth = match mean.zip(alone) {
        Some((mean, alone)) if alone.high - alone.low > USELESS_WIDTH => {
            effective_n.min(mean.heaviest.recip())
        }
        _ => effective_n,
    };
    let standing = condition.map(|condition| condition.standing);
    let fewest = trials_needed(limit, 0.0, tail);
    let (status, needed) = match (standing, mean) {
        (Some(ConditionStatus::Holds), _) => (GroupStatus::Holds, None),
        (Some(ConditionStatus::Fails), _) => (GroupStatus::Fails, None),
        (_, None) => (GroupStatus::TooFew, Some(fewest)),
        (None, _) if worth >= fewest => (GroupStatus::Measured, None),
        (None, _) => {
            (GroupStatus::TooFew, Some((group.len() as f64 * (fewest / worth - 1.0) - 1e-9).ceil()))
        }
        _ => (
            if worth < fewest { GroupStatus::TooFew } else { GroupStatus::Unclear },
            condition.and_then(|condition| condition.needed),
        ),
    };
    let tallies = evaluation.task.tallies(group.class);
    let total = |part: fn(&Tally) -> f64| {
        let tallies = tallies.as_ref().filter(|_| evaluation.task.detection().is_some())?;
        Some(group.rows().map(|row| part(&tallies[row])).sum::<f64>() as usize)
    };
    let wrong = total(|tally| tally.objects - tally.found)
        .or_else(|| error_count(evaluation, group.rows()));
    let rest = evaluation.row_count() - group.len();
    let p_value = wrong
        .zip(all_errors)
        .filter(|_| rest > 0)
        .map(|(wrong, all)| fisher([wrong, group.len()], [all - wrong, rest]));
    let corrected = corrected_tail(evaluation, group);
    let (scorer, rows) = (evaluation.scorer().among(group.peers), Vec::from_iter(group.rows()));
    let part = group.class.and_then(|_| evaluation.task.set_metric_of(group.class));
    let set_metric = part.as_deref().or(evaluation.task.set_metric());
    let of_set = set_metric.and_then(|metric| scorer.interval(metric, &rows));
    let set_key = evaluation.task.set_metric().map(|_| primary_recipe(&*evaluation.task).key());
    let of_class =
        group.class.map(|_| evaluation.listing(group.class, Cost::AllRows, set_key.as_slice()));
    let mut metrics = of_class.as_ref().unwrap_or(listing).estimates(scorer, &rows);
    metrics.extend(set_key.into_iter().zip(of_set));
    let [map, miou] = evaluation.task.keyed(of_set);
    Row {
        metrics,
        map,
        miou,
        false_positives: total(|tally| tally.false_alarms),
        group: group.name.clone(),
        by: group.family.clone(),
        n: group.class.and(mean).map_or(group.len(), |mean| mean.rows as usize),
        effective_n,
        errors: wrong,
        error: mean.map(|mean| evaluation.unscaled(mean.bounds(corrected))),
        error_alone: alone.map(|alone| evaluation.unscaled(alone)),
        rates: Rates::of(group, kinds, corrected),
        p_value,
        p_holm: None,
        status,
        needed,
        mean,
    }
}

/// Those with a few values in the first rows, other than the labels and predictions themselves.
fn likely_columns(evaluation: &Evaluation) -> impl Iterator<Item = &String> {
    let table = &evaluation.test.table;
    let classes =
        evaluation.task.classification().map(|task| [&task.labels, &task.predictions.classes]);
    let outcomes: Vec<u32> =
        evaluation.loss().losses.iter().take(ROWS_GLANCED).map(|&outcome| outcome as u32).collect();
    let is_likely = move |&column: &usize| {
        let cells = || table.cells(column).take(ROWS_GLANCED);
        let values = cells().collect::<HashSet<_>>().len();
        let spells = |codes: &[u32]| {
            let distinct = codes.iter().take(ROWS_GLANCED).collect::<HashSet<_>>().len();
            distinct == values && cells().zip(codes).collect::<HashSet<_>>().len() == values
        };
        (2..=12).contains(&values)
            && !table.columns[column].starts_with("plan_")
            && table.columns[column] != PROBABILITY
            && data::Unit::of(&table.columns[column]).is_none()
            && !classes.into_iter().flatten().chain([&outcomes]).any(|codes| spells(codes))
    };
    (0..table.columns.len()).filter(is_likely).map(|column| &table.columns[column])
}

fn measure(assessment: &Assessment, alpha: AlphaBudget) -> Result<Measurement, SkipReason> {
    let evaluation = assessment.unleaked();
    if evaluation.subgroups.is_empty() {
        let offered = list(likely_columns(evaluation), 4);
        let such = if offered.is_empty() { offered } else { format!(", such as {offered}") };
        return Err(SkipReason::needs(&format!("the columns that make groups: --by COLUMN{such}")));
    }
    require_weight(evaluation)?;
    let kinds = Kind::all(evaluation);
    let all_errors = error_count(evaluation, evaluation.rows())
        .filter(|_| evaluation.overall().is_simple && evaluation.task.is_binary())
        .filter(|_| evaluation.task.abstentions().is_none());
    let set_key = evaluation.task.set_metric().map(|_| primary_recipe(&*evaluation.task).key());
    let listing = evaluation.listing(None, Cost::AllRows, set_key.as_slice());
    let conditions = assessment.verdict().map_or(&[][..], |verdict| &verdict.conditions);
    let row = |(place, group)| {
        let of_group =
            conditions.iter().filter(|condition| condition.scope == Scope::Subgroup(place));
        let worst = of_group.max_by_key(|condition| {
            (condition.standing, condition.needed.map_or(u64::MAX, |more| more as u64))
        });
        row(evaluation, group, worst, &kinds, &listing, all_errors)
    };
    let mut rows: Vec<Row> = evaluation.subgroups.par_iter().enumerate().map(row).collect();
    for family in rows.chunk_by_mut(|a, b| a.by == b.by) {
        let corrected = holm(&family.iter().filter_map(|row| row.p_value).collect::<Vec<_>>());
        family.iter_mut().zip(corrected).for_each(|(row, p)| row.p_holm = Some(p));
    }

    let weak = weak::all(evaluation, &kinds, alpha);
    let positive = kinds.iter().find_map(|rate| rate.kind.class);
    let positive = positive.map(|class| evaluation.task.class_names()[class].clone());
    let kinds = kinds.iter().map(|rate| rate.kind.name).collect();
    Ok(Measurement { values: Values { rows, positive }, kinds, weak })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::{assessment, measured, table};

    fn with_errors_by_night(errors: usize) -> Measurement {
        let lines = [
            ("a,a,day", 380),
            ("b,c,day", 20),
            ("c,c,night", 200 - errors),
            ("a,b,night", errors),
            ("b,b,fog", 3),
        ];
        let predictions = table("label,prediction,light", &lines);
        measured(&CHECK, &assessment(&predictions, json!({ "by": ["light"] })))
    }

    #[test]
    fn a_weak_group_is_found_and_a_small_one_is_not_judged() {
        let found = with_errors_by_night(60);
        let rows = &found.values.rows;
        let [weak] = &found.weak[..] else { panic!("one is planted") };
        assert!(rows[weak.place].group.contains("night"));
        assert_eq!(rows[weak.place].error.unwrap().value, 0.3);
        assert_eq!(rows.iter().find(|row| row.n == 3).unwrap().status, GroupStatus::TooFew);
        assert!(with_errors_by_night(10).weak.is_empty());
    }
}
