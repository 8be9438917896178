//! The rows of a YOLO label file: boxes, polygons and poses, with or without a confidence.

use std::path::Path;

use crate::{Error, Rect, Result, text};

pub(crate) struct Row {
    pub(crate) class: u64,
    pub(crate) rect: Rect,
    /// The numbers after the class, as written.
    pub(crate) first_four: [f64; 4],
    /// x, y, x, y and so on. Empty for a box or a pose.
    pub(crate) polygon: Vec<f64>,
    pub(crate) confidence: Option<f64>,
}

/// Those that hold a row.
pub(crate) fn lines(content: &str) -> impl Iterator<Item = (u64, &str)> {
    text::lines(content).filter(|(_, line)| !line.starts_with('#'))
}

/// `pose_numbers` is how many follow the box of a pose, where that is known.
pub(crate) fn parse(path: &Path, content: &str, pose_numbers: Option<usize>) -> Result<Vec<Row>> {
    parse_each(path, content, |numbers| row(numbers, pose_numbers))
}

/// This is `parse` for a detector's rows, to which a tracker adds an id after the confidence.
pub(crate) fn parse_detected(
    path: &Path,
    content: &str,
    pose_numbers: Option<usize>,
) -> Result<Vec<Row>> {
    parse_each(path, content, |numbers| {
        let is_id = |last: &f64| *last >= 1.0 && last.fract() == 0.0;
        let without_id = numbers.split_last().filter(|(last, _)| is_id(last));
        let whole = row(numbers, pose_numbers)?;
        let tracked = without_id.and_then(|(_, rest)| row(rest, pose_numbers));
        Some(
            tracked
                .filter(|tracked| tracked.confidence.is_some() && whole.confidence.is_none())
                .unwrap_or(whole),
        )
    })
}

fn parse_each(path: &Path, content: &str, row: impl Fn(&[f64]) -> Option<Row>) -> Result<Vec<Row>> {
    let parsed = |(number, line): (u64, &str)| {
        numbers(line).as_deref().and_then(&row).ok_or_else(|| {
            let shown: String = line.chars().take(60).collect();
            let advice = "write the class id, then x, y, width and height";
            Error::at(path, number, format!("`{shown}` is no YOLO row; {advice}"))
        })
    };
    lines(content).map(parsed).collect()
}

fn numbers(line: &str) -> Option<Vec<f64>> {
    // A comma is a decimal sign where something else separates the numbers.
    let separators: &[char] =
        if line.contains([' ', '\t', ';']) { &[' ', '\t', ';'] } else { &[','] };
    let cells = line.split(separators).map(|cell| cell.trim_end_matches(','));
    cells.filter(|cell| !cell.is_empty()).map(text::number).collect()
}

fn row(numbers: &[f64], pose_numbers: Option<usize>) -> Option<Row> {
    let (&class, numbers) =
        numbers.split_first().filter(|(class, _)| **class >= 0.0 && class.fract() == 0.0)?;
    let (&first_four, rest) = numbers.split_first_chunk::<4>()?;
    let (points, left_over) = rest.as_chunks::<3>();
    let has_visibility =
        left_over.len() <= 1 && points.iter().all(|point| [0.0, 1.0, 2.0].contains(&point[2]));
    // A small polygon along the image's edge has zeros and ones in those places too.
    let has_visibility = has_visibility
        && (points.iter().any(|point| point[2] == 2.0)
            || (left_over.is_empty() && points.len() != 2));
    let (polygon, beyond) = match pose_numbers {
        Some(expected) if rest.len() >= expected => (&[][..], &rest[expected..]),
        None if has_visibility => (&[][..], left_over),
        _ if rest.len() <= 1 => (&[][..], rest),
        _ => numbers.split_at(numbers.len() / 2 * 2),
    };
    Some(Row {
        class: class as u64,
        rect: Rect::around(polygon).unwrap_or(Rect::from_centre_and_size(first_four)),
        first_four,
        polygon: polygon.into(),
        confidence: beyond.first().copied(),
    })
}
