//! COCO's scores with their breakdowns, and recall and precision at one threshold.

use std::collections::BTreeMap;

use evaluation::Evaluation;
use evaluation::listing::Estimates;
use evaluation::task::{Detection, Precisions, Scoring};
use schemars::JsonSchema;
use serde::Serialize;
use stats::Estimate;
use stats::detection::Tally;
use stats::detection::errors::ErrorKind;

use super::class_row::ClassRow;

/// A bootstrap cannot show what few clusters do, so rarer outcomes get the exact default.
const FEWEST_TO_RESAMPLE: f64 = 10.0;

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "BoxScores")]
pub(super) struct Values {
    map: Estimate,
    map50: Estimate,
    map75: Estimate,
    /// The mAP of `small`, `medium` and `large` objects, over the classes that have any.
    sizes: BTreeMap<&'static str, Estimate>,
    /// The AP50 that each of TIDE's kinds of error costs.
    error_kinds: BTreeMap<&'static str, f64>,
    error_kinds_interval: BTreeMap<&'static str, [f64; 2]>,
    #[serde(flatten)]
    masks: Option<MaskValues>,
    /// At `score_threshold` and an overlap of 0.5, as is precision. By masks, where there are any.
    pub(super) recall: Estimate,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) precision: Option<Estimate>,
    pub(super) score_threshold: f64,
    pub(super) objects: usize,
    /// Classes without an object here, for which the interval of mAP allows any score.
    pub(super) unseen_classes: usize,
    /// The false detections that reach the threshold, by each class that has no object here.
    #[serde(skip)]
    pub(super) without_objects: BTreeMap<String, usize>,
    /// By the task's own overlap.
    #[serde(skip)]
    pub(super) main: Breakdown,
    /// Beside that by masks.
    #[serde(skip)]
    pub(super) box_map: Option<Estimate>,
}

/// The same as for boxes, by the overlap of masks.
#[derive(Serialize, JsonSchema)]
struct MaskValues {
    mask_map: Estimate,
    mask_map50: Estimate,
    mask_map75: Estimate,
    mask_sizes: BTreeMap<&'static str, Estimate>,
    mask_error_kinds: BTreeMap<&'static str, f64>,
    mask_error_kinds_interval: BTreeMap<&'static str, [f64; 2]>,
}

impl Values {
    pub(super) fn estimates(&self) -> Estimates {
        let (mask_map, mask_map50) =
            self.masks.as_ref().map(|masks| (masks.mask_map, masks.mask_map50)).unzip();
        let of_boxes = [("map", self.map), ("map50", self.map50), ("recall", self.recall)];
        let others =
            [("precision", self.precision), ("mask_map", mask_map), ("mask_map50", mask_map50)];
        others
            .into_iter()
            .filter_map(|(key, estimate)| Some((key, estimate?)))
            .chain(of_boxes)
            .collect()
    }
}

pub(super) struct Breakdown {
    pub(super) precisions: Precisions,
    /// Each with its objects.
    pub(super) sizes: Vec<(&'static str, usize, Estimate)>,
    pub(super) costs: Vec<(ErrorKind, Estimate)>,
}

impl Breakdown {
    fn of(evaluation: &Evaluation, scoring: &Scoring) -> Option<Self> {
        let scorer = evaluation.scorer();
        Some(Self {
            precisions: scoring.map.precisions(scorer)?,
            sizes: scoring.by_size(scorer),
            costs: ErrorKind::ALL.into_iter().zip(scoring.error_costs(scorer)?).collect(),
        })
    }

    fn sizes(&self) -> BTreeMap<&'static str, Estimate> {
        self.sizes.iter().map(|&(size, _, map)| (size, map)).collect()
    }

    fn costs<T>(&self, part: fn(Estimate) -> T) -> BTreeMap<&'static str, T> {
        self.costs.iter().map(|&(kind, cost)| (kind.name(), part(cost))).collect()
    }
}

/// Also gives the classes that have objects, the commonest first.
pub(super) fn measure(evaluation: &Evaluation) -> Option<(Values, Vec<ClassRow>)> {
    let task = evaluation.task.detection()?;
    let main = Breakdown::of(evaluation, &task.scoring)?;
    let beside = task.of_boxes.as_ref().and_then(|scoring| Breakdown::of(evaluation, scoring));
    let (boxes, masks) = (beside.as_ref().unwrap_or(&main), beside.as_ref().map(|_| &main));
    let row = |(class, (name, n)): (usize, (&String, usize))| {
        let [ap, ap50] = boxes.precisions.classes[class]?.map(Some);
        let [mask_ap, mask_ap50] =
            [0, 1].map(|figure| Some(masks?.precisions.classes[class]?[figure]));
        Some(ClassRow {
            place: class,
            class: name.clone(),
            n,
            ap,
            ap50,
            mask_ap,
            mask_ap50,
            ..ClassRow::default()
        })
    };
    let sizes = task.classes.iter().zip(evaluation.task.class_sizes());
    let mut classes: Vec<ClassRow> = sizes.enumerate().filter_map(row).collect();
    classes.sort_by_key(|class| std::cmp::Reverse(class.n));
    let ([map, map50, map75], ends) =
        (boxes.precisions.means, |cost: Estimate| [cost.low, cost.high]);
    let of_masks = |masks: &Breakdown| {
        let [mask_map, mask_map50, mask_map75] = masks.precisions.means;
        MaskValues {
            mask_map,
            mask_map50,
            mask_map75,
            mask_sizes: masks.sizes(),
            mask_error_kinds: masks.costs(|cost| cost.value),
            mask_error_kinds_interval: masks.costs(ends),
        }
    };
    let values = Values {
        map,
        map50,
        map75,
        sizes: boxes.sizes(),
        error_kinds: boxes.costs(|cost| cost.value),
        error_kinds_interval: boxes.costs(ends),
        masks: masks.map(of_masks),
        recall: share_found(evaluation, task, |tally| tally.objects)?,
        precision: share_found(evaluation, task, |tally| tally.found + tally.false_alarms),
        score_threshold: task.threshold,
        objects: classes.iter().map(|class| class.n).sum(),
        unseen_classes: task.scoring.map.unseen_classes(evaluation.scorer()),
        without_objects: false_detections_without_objects(task),
        box_map: masks.map(|_| map),
        main,
    };
    Some((values, classes))
}

fn false_detections_without_objects(task: &Detection) -> BTreeMap<String, usize> {
    let objects = Vec::from_iter(task.scoring.map.matches.objects_by_class());
    let classes = task.judgements.iter().filter(|judged| judged.is_false());
    let classes = classes.map(|judged| judged.detected.class);
    let absent = classes.filter(|&class| objects.get(class) == Some(&0));
    corpus::images::tally(absent.map(|class| task.classes[class].clone()))
}

/// The objects found, as a share of what `whole` counts in each image.
fn share_found(
    evaluation: &Evaluation,
    task: &Detection,
    whole: fn(&Tally) -> f64,
) -> Option<Estimate> {
    let (design, tallies) = (&evaluation.test.design, &task.tallies);
    let bootstrap = evaluation.scorer().bootstrap(design.rows());
    let weighted = design.reweighted(
        bootstrap.weights().iter().zip(tallies).map(|(w, tally)| w * whole(tally)).collect(),
    );
    let rest =
        weighted.mean(design.rows(), |row| 1.0 - tallies[row].found / whole(&tallies[row]))?;
    if rest.value.min(1.0 - rest.value) * rest.kish() < FEWEST_TO_RESAMPLE {
        return Some(rest.interval(evaluation.confidence).complement());
    }
    let share = |weights: &[f64]| {
        let total = |part: fn(&Tally) -> f64| {
            weights.iter().zip(tallies).map(|(w, tally)| w * part(tally)).sum::<f64>()
        };
        Some([total(|tally| tally.found) / total(whole)]).filter(|share| share[0].is_finite())
    };
    Some(bootstrap.resample(share)?[0].bounds(evaluation.confidence.tail(), [0.0, 1.0]))
}
