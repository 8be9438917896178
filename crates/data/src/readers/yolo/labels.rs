//! The rows of a YOLO label file: boxes, polygons and poses, with or without a confidence.

use std::path::Path;

use crate::{Error, Rect, Result, text};

/// The class id, extent and any confidence of each row.
pub(crate) fn parse(
    path: &Path,
    content: &str,
    pose_numbers: Option<usize>,
) -> Result<Vec<(u64, Rect, Option<f64>)>> {
    let lines = (1..)
        .zip(content.lines().flat_map(|line| line.split('\r')))
        .map(|(number, line)| (number, line.trim()));
    let row = |(number, line): (u64, &str)| {
        let shown: String = line.chars().take(60).collect();
        let problem = || {
            Error::at(
                path,
                number,
                format!(
                    "`{shown}` is no YOLO row; write the class id, then x, y, width and height"
                ),
            )
        };
        parse_row(line, pose_numbers).ok_or_else(problem)
    };
    lines.filter(|(_, line)| !line.is_empty() && !line.starts_with('#')).map(row).collect()
}

fn parse_row(line: &str, pose_numbers: Option<usize>) -> Option<(u64, Rect, Option<f64>)> {
    // A comma is a decimal sign where something else separates the numbers.
    let separators: &[char] =
        if line.contains([' ', '\t', ';']) { &[' ', '\t', ';'] } else { &[','] };
    let cells = line
        .split(separators)
        .map(|cell| cell.trim_end_matches(','))
        .filter(|cell| !cell.is_empty());
    let numbers: Vec<f64> = cells.map(text::number).collect::<Option<_>>()?;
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
    let is_pose = pose_numbers.map_or(has_visibility, |expected| rest.len() >= expected);
    let (rect, beyond) = match pose_numbers {
        Some(expected) if is_pose => (Rect::from_centre_and_size(first_four), &rest[expected..]),
        _ if rest.len() <= 1 || is_pose => (Rect::from_centre_and_size(first_four), left_over),
        _ => (Rect::around(numbers)?, numbers.as_chunks::<2>().1),
    };
    Some((class as u64, rect, beyond.first().copied()))
}
