//! A detector's outcomes as a table, for `--objects`.

use stats::detection::Object;
use stats::detection::errors::ErrorKind;

use crate::input::Evaluation;
use crate::task::Outcome;

const HEADER: &str = "file,outcome,class,predicted,score,iou,area,left,top,right,bottom,\
                      predicted_left,predicted_top,predicted_right,predicted_bottom";

/// `None` for another task.
pub fn objects_sheet(evaluation: &Evaluation) -> Option<Vec<u8>> {
    let task = evaluation.task.detection()?;
    let number = |value: Option<f64>| {
        value
            .filter(|value| value.is_finite())
            .map_or(String::new(), |value| ((value * 1e5).round() / 1e5).to_string())
    };
    let row = |outcome: Outcome| {
        let Outcome { truth, detection, error } = outcome;
        let (object, detected) = (outcome.object(), detection.map(|judgement| &judgement.detected));
        let class = |object: Option<&Object>| {
            object.map_or(String::new(), |object| task.classes[object.class].clone())
        };
        let edges = |object: Option<&Object>| {
            [0, 1, 2, 3].map(|edge| number(object.map(|object| object.edges[edge])))
        };
        let cells = [
            evaluation.path(object.image),
            error.map_or("found", ErrorKind::name).into(),
            class(truth),
            class(detected),
            number(detection.map(|judgement| judgement.score)),
            number(detection.and_then(|judgement| Some(judgement.truth?.1.into()))),
            number(Some(f64::from(object.area).round())),
        ];
        [&cells[..], &edges(truth), &edges(detected)].concat()
    };
    let header = HEADER.split(',').map(String::from).collect();
    Some(data::sheet(b',', [header].into_iter().chain(task.outcomes().into_iter().map(row))))
}
