//! Masks as Kaggle's tables have them: pairs of a first pixel, counted from 1, and a length.

use readings::{Candidate, Evidence, Guess, Topic};
use stats::detection::Mask;

use crate::table::is_among;
use crate::{Result, Row, RunOrder, Table, text};

/// Kaggle's heading, under which the runs go down the columns.
pub(crate) const ENCODED_PIXELS: &str = "EncodedPixels";
pub(super) const HEADINGS: &[&str] =
    &[ENCODED_PIXELS, "rle", "rle_mask", "mask_rle", "encoding", "segmentation", "annotation"];
/// So that every pixel has a number of 32 bits.
pub(super) const LONGEST_SIDE: f32 = 65_535.0;
/// A direction is ruled out if it makes the masks' edges this many times as long as the other does.
const RAGGEDNESS: f64 = 1.5;

pub(super) struct RunColumn {
    pub(super) column: usize,
    is_kaggles: bool,
    /// As in SIIM's X-rays, each run is counted from the end of the one before.
    is_relative: bool,
}

/// A mask with its pixels in the table's order, and its image's width and height.
pub(super) type SizedMask = (Mask, [u32; 2]);

fn is_blank(cell: &str) -> bool {
    text::is_missing(cell) || cell == "-1"
}

fn pairs(cell: &str) -> Option<Vec<[u32; 2]>> {
    if is_blank(cell) {
        return Some(Vec::new());
    }
    let numbers: Vec<u32> =
        cell.split_whitespace().map(|item| item.parse().ok()).collect::<Option<_>>()?;
    let (pairs, rest) = numbers.as_chunks();
    rest.is_empty().then(|| pairs.into())
}

impl RunColumn {
    pub(super) fn of(table: &Table) -> Option<Self> {
        (0..table.columns.len()).find_map(|column| {
            let heading = Some(&table.columns[column]).filter(|name| is_among(name, HEADINGS))?;
            let (mut ascending, mut unordered, mut others) = (0, 0, 0);
            for cell in table.cells(column) {
                match pairs(cell) {
                    None => others += 1,
                    Some(runs) if runs.len() < 2 => {}
                    Some(runs) if runs.is_sorted_by_key(|[start, _]| *start) => ascending += 1,
                    Some(_) => unordered += 1,
                }
            }
            let is_kaggles = is_among(heading, &[ENCODED_PIXELS]);
            let is_relative = unordered > ascending;
            (is_kaggles || ascending > unordered + others).then_some(Self {
                column,
                is_kaggles,
                is_relative,
            })
        })
    }

    pub(super) fn has_any(&self, row: Row) -> bool {
        !is_blank(row.cell(self.column))
    }

    /// It has no pixel for a row without runs.
    pub(super) fn in_row(&self, row: Row) -> Result<Mask> {
        let refusal = || row.refuse(self.column, "a list of starts and lengths");
        let (mut spans, mut end) = (Vec::new(), 0u32);
        for [start, length] in pairs(row.cell(self.column)).ok_or_else(refusal)? {
            let start =
                if self.is_relative { end.saturating_add(start) } else { start.saturating_sub(1) };
            end = start.saturating_add(length);
            spans.push([start, end]);
        }
        Ok(Mask::from_spans(spans))
    }

    /// In the wrong direction, a mask of an oblong image falls into stripes. A square one is only
    /// mirrored, so its runs cannot tell.
    pub(super) fn guess(&self, stated: Option<RunOrder>, masks: &[&SizedMask]) -> Guess<RunOrder> {
        let edge = |order: RunOrder| -> f64 {
            let step =
                |[width, height]: [u32; 2]| if order == RunOrder::Rows { width } else { height };
            let oblong = masks.iter().filter(|(_, [width, height])| width != height);
            oblong.map(|(mask, size)| f64::from(growth(mask, step(*size)))).sum()
        };
        let edges = RunOrder::ALL.map(edge);
        let [columns, rows] = [0, 1].map(|place| {
            let order = RunOrder::ALL[place];
            let evidence = match order {
                _ if stated == Some(order) => Evidence::Stated,
                _ if edges[place] > RAGGEDNESS * edges[1 - place] => Evidence::RuledOut,
                RunOrder::Columns if self.is_kaggles => Evidence::Shown,
                RunOrder::Columns => Evidence::Usual,
                RunOrder::Rows => Evidence::Possible,
            };
            let answer = format!("they follow the {}", order.name());
            Candidate {
                value: order,
                answer,
                flag: format!("--run-order {}", order.name()),
                evidence,
            }
        });
        Guess::new(Topic::Labels, "Which way do the masks' run lengths go?", columns, [rows])
    }
}

/// How many pixels a mask gains when it is joined with itself, moved by a `step`.
fn growth(mask: &Mask, step: u32) -> u32 {
    let moved = mask.spans().iter().map(|span| span.map(|end| end.saturating_add(step)));
    Mask::from_spans(mask.spans().iter().copied().chain(moved).collect()).area() - mask.area()
}

/// The same mask with its pixels counted down the columns, where they were counted along the rows.
pub(super) fn by_columns(mask: &Mask, [width, height]: [u32; 2]) -> Mask {
    // A column changes wherever the mask differs from itself moved down by one row.
    let ends = mask.spans().iter().flatten();
    let mut ends: Vec<u32> = ends.flat_map(|&end| [end, end + width]).collect();
    ends.sort_unstable();
    let differing = ends.as_chunks().0.iter().flat_map(|&[start, end]| start..end);
    let mut changes: Vec<u32> =
        differing.map(|pixel| pixel % width * height + pixel / width).collect();
    changes.sort_unstable();
    Mask::from_changes(changes)
}
