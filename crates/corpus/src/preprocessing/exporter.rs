//! What the library that exported a detector or a segmenter says about its outputs.

use data::ModelFacts;
use model::heads::{Activation, BoxFormat, Declared, Layout};
use serde_json::Value;

use super::stated::{switch, text, whole};

/// The detectors of Transformers whose last logit stands for no object, by their `model_type`.
const WITH_SOFTMAX: [&str; 3] = ["detr", "table-transformer", "yolos"];
const WITH_SIGMOID: [&str; 10] = [
    "conditional_detr",
    "d_fine",
    "dab-detr",
    "deformable_detr",
    "deimv2",
    "deta",
    "lw_detr",
    "rf_detr",
    "rt_detr",
    "rt_detr_v2",
];

/// `classes` counts the names that the model or the user gives.
pub fn declared_outputs(facts: &ModelFacts, classes: Option<usize>) -> Declared {
    let declared = facts.first(|part| ultralytics(part).or_else(|| transformers(part)));
    Declared { classes, ..declared.map(|(declared, _)| declared).unwrap_or_default() }
}

/// Returns the file which says that the model was trained with the value 0 void, and the others less 1.
pub fn reduces_labels(facts: &ModelFacts) -> Option<String> {
    let keys = ["do_reduce_labels", "reduce_labels"];
    let (reduces, source) = facts.first(|part| keys.iter().find_map(|key| switch(&part[key])))?;
    reduces.then_some(source)
}

pub(super) fn is_by_ultralytics(metadata: &Value) -> bool {
    text(&metadata["author"]).is_some_and(|author| author.contains("ultralytics"))
}

/// Older versions of Ultralytics do not state the head, but describe the model.
pub(super) fn is_rt_detr(metadata: &Value) -> bool {
    let described = || text(&metadata["description"])?.split(' ').nth(1).map(String::from);
    text(&metadata["head"]).or_else(described).is_some_and(|name| name.starts_with("rtdetr"))
}

/// Follows `Exporter` and the heads in Ultralytics.
fn ultralytics(metadata: &Value) -> Option<Declared> {
    is_by_ultralytics(metadata).then_some(())?;
    let switches = [&metadata["end2end"], &metadata["args"]["nms"]].map(switch);
    let (layouts, box_format): (&[Layout], _) = match text(&metadata["task"]).as_deref() {
        Some("classify" | "semantic") => (&[], None),
        _ if is_rt_detr(metadata) => (&[Layout::Rows, Layout::QueryRows], Some(BoxFormat::DETR)),
        _ if switches.contains(&Some(true)) => (&[Layout::Rows], None),
        _ => (&[Layout::Yolov8, Layout::Rows], None),
    };
    let [points, values] = [0, 1].map(|axis| whole(&metadata["kpt_shape"][axis]).unwrap_or(0));
    let keypoint_values = points.min(1 << 16) * values.min(1 << 8);
    Some(Declared { layouts, box_format, keypoint_values, ..Declared::default() })
}

/// Follows each image processor's `post_process_object_detection`.
fn transformers(config: &Value) -> Option<Declared> {
    let kind = text(&config["model_type"])?;
    let activation = match WITH_SIGMOID.contains(&&*kind) {
        true if switch(&config["use_focal_loss"]) != Some(false) => Activation::Sigmoid,
        true => Activation::Softmax,
        false => WITH_SOFTMAX.contains(&&*kind).then_some(Activation::Softmax)?,
    };
    let layouts = &[Layout::Queries];
    Some(Declared { layouts, activation: Some(activation), ..Declared::default() })
}
