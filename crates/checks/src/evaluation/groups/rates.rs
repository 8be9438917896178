//! The kinds of error that a group can have: all of them, and those on either side of one class.

use evaluation::Evaluation;
use evaluation::metric::Metric;
use evaluation::subgroups::Subgroup;
use evaluation::task::{Counts, Task};
use schemars::JsonSchema;
use serde::Serialize;
use stats::Estimate;
use stats::detection::Tally;
use stats::survey::Mean;

type Counter = fn(&Tally) -> Counts;

#[derive(Clone, Copy)]
pub(super) struct Kind {
    pub(super) name: &'static str,
    /// The positive class, and whether the rows that count have it.
    pub(super) side: Option<(u32, bool)>,
    /// Of a detector or a segmenter: what an image's objects or pixels count as.
    counts: Option<Counter>,
    pub(super) overall: f64,
}

#[derive(Default, Serialize, JsonSchema)]
pub(super) struct Rates {
    #[serde(skip_serializing_if = "Option::is_none")]
    false_positive_rate: Option<Estimate>,
    #[serde(skip_serializing_if = "Option::is_none")]
    false_negative_rate: Option<Estimate>,
    /// The same two under their names for pair scores.
    #[serde(skip_serializing_if = "Option::is_none")]
    false_match_rate: Option<Estimate>,
    #[serde(skip_serializing_if = "Option::is_none")]
    false_non_match_rate: Option<Estimate>,
}

impl Kind {
    /// Also names the positive class. Of two classes without a usual name it is the rarer.
    pub(super) fn all(evaluation: &Evaluation) -> (Option<String>, Vec<Self>) {
        let classifier =
            evaluation.task.classification().filter(|task| !task.predictions.classes.is_empty());
        let rarer = |labels: &[u32]| {
            (labels.iter().max() == Some(&1)).then(|| {
                u32::from(2 * labels.iter().filter(|&&label| label == 1).count() <= labels.len())
            })
        };
        let positive = classifier.and_then(|task| task.positive.or_else(|| rarer(&task.labels)));
        let names = if is_pairs(evaluation) {
            ["false match rate", "false non-match rate"]
        } else {
            ["false positive rate", "false negative rate"]
        };
        let sides = positive
            .into_iter()
            .flat_map(|class| [(names[0], Some((class, false))), (names[1], Some((class, true)))]);
        let of_tallies: &[(&str, Counter)] = match evaluation.task {
            Task::Classification(_) => &[],
            Task::Detection(_) => &[
                ("miss rate", Counts::misses),
                ("share of false detections", Counts::false_detections),
                ("share of loose detections (IoU under 0.75)", Counts::loose_boxes),
            ],
            Task::Segmentation(_) => &[("pixel error", Counts::misses)],
        };
        let kind = |name, side, counts| {
            let kind = Self { name, side, counts, overall: 0.0 };
            let overall = kind.mean(evaluation, 0..evaluation.size());
            Self { overall: overall.map_or(0.0, |mean| mean.value), ..kind }
        };
        let whole = of_tallies.is_empty().then_some((evaluation.loss().name(), None));
        let kinds = whole.into_iter().chain(sides).map(|(name, side)| kind(name, side, None));
        let kinds = kinds
            .chain(of_tallies.iter().map(|&(name, own)| kind(name, None, Some(own))))
            .collect();
        (
            classifier
                .zip(positive)
                .map(|(task, class)| task.classes.names[class as usize].clone()),
            kinds,
        )
    }

    pub(super) fn inside(&self, evaluation: &Evaluation, group: &Subgroup) -> Option<Mean> {
        let Some((counts, class)) = self.counts.zip(group.class) else {
            return self.mean(evaluation, group.rows());
        };
        let own = evaluation.task.tallies(Some(class))?;
        let is_present = |&row: &usize| own[row].objects + own[row].false_alarms > 0.0;
        evaluation.ratio(group.rows().filter(is_present), |row| counts(&own[row]))
    }

    /// In the other images, or for a class, of the other classes in the same images.
    pub(super) fn outside(&self, evaluation: &Evaluation, group: &Subgroup) -> Option<Mean> {
        let Some((counts, class)) = self.counts.zip(group.class) else {
            return self.mean(evaluation, (0..evaluation.size()).filter(|&row| !group.has(row)));
        };
        let (all, own) = (evaluation.task.tallies(None)?, evaluation.task.tallies(Some(class))?);
        let others = |row: usize| all[row].without(&own[row]);
        let is_present = |&row: &usize| others(row).objects + others(row).false_alarms > 0.0;
        evaluation.ratio(group.rows().filter(is_present), |row| counts(&others(row)))
    }

    pub(super) fn mean(
        &self,
        evaluation: &Evaluation,
        rows: impl Iterator<Item = usize>,
    ) -> Option<Mean> {
        if let Some((counts, tallies)) = self.counts.zip(evaluation.task.tallies(None)) {
            return evaluation.ratio(rows, |row| counts(&tallies[row]));
        }
        let Some(((class, has_it), task)) = self.side.zip(evaluation.task.classification()) else {
            return evaluation.mean(rows);
        };
        let counted = rows.filter(|&row| (task.labels[row] == class) == has_it);
        let is_wrong = |row: usize| (task.predictions.classes[row] == class) != has_it;
        evaluation.test.design.mean(counted, |row| f64::from(is_wrong(row)))
    }
}

fn is_pairs(evaluation: &Evaluation) -> bool {
    evaluation
        .task
        .classification()
        .and_then(|task| task.predictions.cut)
        .is_some_and(|cut| cut.is_pairs)
}

impl Rates {
    pub(super) fn of(evaluation: &Evaluation, group: &Subgroup, kinds: &[Kind], tail: f64) -> Self {
        let [_, of_negatives @ Kind { side: Some(_), .. }, of_positives] = kinds else {
            return Self::default();
        };
        let rates = [of_negatives, of_positives]
            .map(|kind| Some(kind.mean(evaluation, group.rows())?.bounds(tail)));
        let ([false_positive_rate, false_negative_rate], [false_match_rate, false_non_match_rate]) =
            (rates, rates.map(|rate| rate.filter(|_| is_pairs(evaluation))));
        Self { false_positive_rate, false_negative_rate, false_match_rate, false_non_match_rate }
    }

    pub(super) fn both(&self) -> [Option<Estimate>; 2] {
        [self.false_positive_rate, self.false_negative_rate]
    }
}
