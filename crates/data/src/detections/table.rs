//! A table with one row for each detection.

use std::path::Path;

use super::{Key, Written};
use crate::keys::without_zero_decimals;
use crate::table::EXTENSIONS;
use crate::walk::has_extension;
use crate::{BoxFormat, FILE, Result, Row, Table, column_key, text};

const IMAGE_ID: &[&str] = &["image_id", "img_id", "frame", "id"];
const CLASS_NAME: &[&str] = &["class_name", "category_name", "label_name", "name"];
const CLASS: &[&str] =
    &["class", "class_id", "category_id", "category", "label", "label_id", "cls"];
const SCORE: &[&str] = &["score", "confidence", "conf", "probability", "prob"];
/// In a column's name, these show that a row is a classifier's answer about a crop.
const ANSWERS: &[&str] = &["pred", "true", "truth", "correct", "error", "loss"];
const BOX_COLUMNS: [([&str; 4], BoxFormat); 12] = [
    (["xmin", "ymin", "xmax", "ymax"], BoxFormat::Xyxy),
    (["x1", "y1", "x2", "y2"], BoxFormat::Xyxy),
    (["x0", "y0", "x1", "y1"], BoxFormat::Xyxy),
    (["left", "top", "right", "bottom"], BoxFormat::Xyxy),
    (["x_center", "y_center", "width", "height"], BoxFormat::Cxcywh),
    (["x_center", "y_center", "w", "h"], BoxFormat::Cxcywh),
    (["cx", "cy", "w", "h"], BoxFormat::Cxcywh),
    (["x", "y", "w", "h"], BoxFormat::Xywh),
    (["x", "y", "width", "height"], BoxFormat::Xywh),
    (["left", "top", "width", "height"], BoxFormat::Xywh),
    (["xmin", "ymin", "width", "height"], BoxFormat::Xywh),
    (["bbox_x", "bbox_y", "bbox_w", "bbox_h"], BoxFormat::Xywh),
];

enum BoxColumns {
    Four([usize; 4], BoxFormat),
    /// One cell lists the four numbers.
    List(usize),
}

impl BoxColumns {
    fn of(table: &Table) -> Option<Self> {
        let column = |name: &str| table.column(&[name]).ok().flatten();
        let four = BOX_COLUMNS.iter().find_map(|&(names, order)| {
            let [a, b, c, d] = names.map(column);
            Some(Self::Four([a?, b?, c?, d?], order))
        });
        four.or_else(|| column("bbox").or(column("box")).map(Self::List))
    }

    /// Nothing for the row of an image without any detection.
    fn numbers(&self, row: Row) -> Result<Option<[f64; 4]>> {
        match *self {
            Self::Four(columns, _)
                if columns.iter().all(|&column| text::is_missing(row.cell(column))) =>
            {
                Ok(None)
            }
            Self::Four(columns, _) => {
                let [a, b, c, d] = columns.map(|column| row.number(column));
                Ok(Some([a?, b?, c?, d?]))
            }
            Self::List(column) if text::is_missing(row.cell(column)) => Ok(None),
            Self::List(column) => {
                // Ultralytics names them: `{'x1': 5.3, 'y1': ...}`.
                let cells = row.cell(column).split(['[', ']', '(', ')', '{', '}', ',', ';', ' ']);
                let values = cells
                    .filter_map(|cell| cell.rsplit(':').next())
                    .filter(|value| !value.is_empty());
                let numbers: Option<Vec<f64>> = values.map(text::number).collect();
                let four = numbers.and_then(|numbers| numbers.try_into().ok());
                four.map(Some).ok_or_else(|| row.refuse(column, "a list of four numbers"))
            }
        }
    }
}

/// Finds a column such as `conf_score` or `det_confidence`.
fn score_by_word(table: &Table) -> Option<usize> {
    table.columns.iter().position(|name| SCORE.iter().any(|word| column_key(name).contains(word)))
}

fn open(path: &Path) -> Result<Table> {
    let of_boxes = BOX_COLUMNS.iter().flat_map(|named| named.0);
    let expected: Vec<&str> =
        [FILE, IMAGE_ID, CLASS_NAME, CLASS, SCORE].concat().into_iter().chain(of_boxes).collect();
    Table::read(path, &expected)
}

pub(super) fn is_table_of_boxes(path: &Path) -> bool {
    // Text is only read whole if its start could hold such a header.
    let may_have_boxes = || {
        let head = text::head(path);
        let words: Vec<String> =
            head.split([',', ';', '\t', '|', ':', '\n', '\r']).take(5000).map(column_key).collect();
        let has = |name: &&str| words.contains(&column_key(name));
        BOX_COLUMNS.iter().any(|named| named.0.iter().all(has)) || ["bbox", "box"].iter().any(has)
    };
    let has_boxes = |table: Table| {
        let has = |names: &[&str]| !matches!(table.column(names), Ok(None));
        let is_answer = |name: &String| ANSWERS.iter().any(|part| column_key(name).contains(part));
        BoxColumns::of(&table).is_some()
            && (has(SCORE) || score_by_word(&table).is_some())
            && !table.columns.iter().any(is_answer)
    };
    let is_binary = has_extension(path, &["parquet", "xlsx", "xlsm", "xls", "ods"]);
    (has_extension(path, EXTENSIONS) || has_extension(path, &["json"]))
        && !super::results::is_results(path)
        && (is_binary || may_have_boxes())
        && open(path).is_ok_and(has_boxes)
}

pub(super) fn read(path: &Path) -> Result<Written> {
    let table = open(path)?;
    let boxes = BoxColumns::of(&table)
        .map_or_else(|| table.required(&["bbox"]).map(BoxColumns::List), Ok)?;
    let key_columns = |names: &[&str], ids: &[&str]| -> Result<_> {
        let either = table.required(&[names, ids].concat())?;
        Ok((either, table.column(ids)?))
    };
    let (image, class) = (key_columns(FILE, IMAGE_ID)?, key_columns(CLASS_NAME, CLASS)?);
    // Beside a file name, a bare `id` may number the rows.
    let image = (image.0, table.column(&IMAGE_ID[..2])?);
    let (score, mut written) = (
        table.column(SCORE)?.or(score_by_word(&table)).map_or_else(|| table.required(SCORE), Ok)?,
        Written::default(),
    );
    match boxes {
        BoxColumns::Four(_, order) => written.order = order,
        BoxColumns::List(column) if table.cells(column).any(|cell| cell.contains("x2")) => {
            written.order = BoxFormat::Xyxy
        }
        BoxColumns::List(_) => {}
    }
    for row in table.rows() {
        let key = |(name, id): (usize, Option<usize>), wanted: &str| {
            let cell = |column| {
                Some(without_zero_decimals(row.cell(column))).filter(|cell| !cell.is_empty())
            };
            Key::new(cell(name), id.and_then(cell)).ok_or_else(|| row.refuse(name, wanted))
        };
        if let Some(numbers) = boxes.numbers(row)? {
            let score = text::rate(row.cell(score)).ok_or_else(|| row.refuse(score, "a number"))?;
            written.add(key(image, "an image")?, key(class, "a class")?, numbers, score);
        }
    }
    Ok(written)
}
