//! The extent of a COCO segmentation: polygons, or a run-length mask that may be compressed.

use serde::Deserialize;
use serde_json::Value;

use crate::Rect;

/// Only the extent is kept, so that masks do not fill the memory.
#[derive(Deserialize)]
#[serde(from = "Value")]
pub(crate) struct Extent(pub(crate) Option<Rect>);

impl From<Value> for Extent {
    fn from(value: Value) -> Self {
        let numbers = |list: &Value| {
            list.as_array().map_or_else(
                || vec![list.as_f64()],
                |list| list.iter().map(Value::as_f64).collect(),
            )
        };
        Self(match &value {
            Value::Array(polygons) => polygons
                .iter()
                .flat_map(numbers)
                .collect::<Option<Vec<_>>>()
                .and_then(|points| Rect::around(&points)),
            mask => of_mask(mask),
        })
    }
}

/// They go down the columns, and alternate between background and object.
pub(crate) fn runs(mask: &Value) -> Option<Vec<i64>> {
    match &mask["counts"] {
        Value::String(packed) => unpack(packed),
        runs => runs.as_array()?.iter().map(Value::as_i64).collect(),
    }
}

fn of_mask(mask: &Value) -> Option<Rect> {
    let height = Some(mask["size"][0].as_f64()? as i64).filter(|&height| height > 0)?;
    let (mut corners, mut start) = (Vec::new(), 0i64);
    for (place, run) in runs(mask)?.into_iter().enumerate() {
        let end = start.checked_add(run)?;
        if place % 2 == 1 && run > 0 {
            let (left, right) = (start / height, (end - 1) / height);
            let (top, bottom) =
                if left == right { (start % height, (end - 1) % height + 1) } else { (0, height) };
            corners.extend([left, top, right + 1, bottom].map(|edge| edge as f64));
        }
        start = end;
    }
    Rect::around(&corners)
}

/// Each number is signed, in groups of five bits, lowest first, offset into printable characters.
/// From the fourth on, it is the change from the run two places before.
fn unpack(packed: &str) -> Option<Vec<i64>> {
    const MORE: u8 = 0x20;
    let mut runs: Vec<i64> = Vec::new();
    let groups: Vec<u8> =
        packed.bytes().map(|byte| byte.checked_sub(b'0')).collect::<Option<_>>()?;
    for number in groups.split_inclusive(|group| group & MORE == 0) {
        let unused_bits = 64usize.checked_sub(5 * number.len())?;
        let bits = number.iter().rev().fold(0, |bits, group| bits << 5 | i64::from(group & 0x1f));
        let earlier = if runs.len() > 2 { runs[runs.len() - 2] } else { 0 };
        runs.push(earlier.checked_add(bits << unused_bits >> unused_bits)?);
    }
    Some(runs)
}

/// A mask as COCO compresses it: the reverse of `unpack`.
pub fn run_lengths(mask: &stats::detection::Mask, [width, height]: [u32; 2]) -> Value {
    let mut changes: Vec<i64> = mask.spans().iter().flatten().map(|&at| at.into()).collect();
    changes.extend(
        Some(i64::from(width) * i64::from(height)).filter(|end| changes.last() != Some(end)),
    );
    let runs: Vec<i64> =
        changes.iter().scan(0, |last, &at| Some(at - std::mem::replace(last, at))).collect();
    let mut packed = String::new();
    for (place, run) in runs.iter().enumerate() {
        let mut rest = run - if place > 2 { runs[place - 2] } else { 0 };
        while !(-16..16).contains(&rest) {
            packed.push(char::from(b'0' + 0x20 + (rest & 0x1f) as u8));
            rest >>= 5;
        }
        packed.push(char::from(b'0' + (rest & 0x1f) as u8));
    }
    serde_json::json!({ "size": [height, width], "counts": packed })
}
