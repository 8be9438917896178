//! Tables of each image's likeliest classes, as timm's `inference.py` writes them.

use std::collections::HashSet;
use std::path::Path;

use serde_json::{Map, Value};

use super::twins::one_to_one;
use crate::cells::list;
use crate::walk::has_extension;
use crate::{Error, FILE, Result, Table, column_key, is_named_as_image, json, number, text};

const FILENAME: &str = "filename";
/// So many rows of scores in falling order are no chance.
const FEWEST_SORTED_ROWS: usize = 20;

/// For each row, a value for each rank.
type Ranks = Vec<Vec<String>>;

/// Reads the forms that have no header row: JSON by file name or in `columns` and `data`, and the
/// older `topk_ids.csv`.
pub(super) fn read(path: &Path) -> Option<Result<Table>> {
    match has_extension(path, &["json"]) {
        true => read_json(path),
        false => has_extension(path, &["csv", "tsv", "txt"]).then(|| read_ids(path))?,
    }
}

fn read_json(path: &Path) -> Option<Result<Table>> {
    let whole: Map<String, Value> = serde_json::from_str(&json::read(path).ok()?).ok()?;
    let records: Option<Vec<Map<String, Value>>> = match (whole.get("columns"), whole.get("data")) {
        (Some(Value::Array(columns)), Some(Value::Array(rows))) => {
            let record = |row: &Value| {
                Some(columns.iter().map(text::from_json).zip(row.as_array()?.clone()).collect())
            };
            rows.iter().map(record).collect()
        }
        _ => {
            let record = |(file, cells): (&String, &Value)| {
                let cells = cells.as_object().filter(|_| is_named_as_image(Path::new(file)))?;
                let named = [(FILENAME.to_owned(), Value::from(file.as_str()))];
                Some(named.into_iter().chain(cells.clone()).collect())
            };
            whole.iter().map(record).collect()
        }
    };
    let (mut table, records) = (Table::empty(path), records.filter(|records| !records.is_empty())?);
    let pushed = (1..).zip(&records).try_for_each(|(line, record)| table.push_named(line, record));
    Some(pushed.map(|()| table))
}

/// Each line has a file and its different class indices. A single index could as well be a label.
fn read_ids(path: &Path) -> Option<Result<Table>> {
    fn row(line: &str) -> Option<[&str; 2]> {
        let mut cells = line.split([',', ';', '\t']).map(|cell| cell.trim().trim_matches('"'));
        let file = cells.next().filter(|file| is_named_as_image(Path::new(file)))?;
        let ids = Vec::from_iter(cells.filter(|cell| !cell.is_empty()));
        let are_ids =
            ids.iter().all(|id| number(id).is_some_and(|id| id >= 0.0 && id.fract() == 0.0))
                && are_distinct(&ids);
        (are_ids && ids.len() > 1).then(|| [file, ids[0]])
    }
    let has_cells = |(_, line): &(u64, &str)| {
        !line.trim_matches([',', ';', '\t']).is_empty()
            && !line.starts_with("```")
            && !line.starts_with("sep=")
    };
    row(text::lines(&text::head(path)).find(has_cells)?.1)?;
    let (content, mut table) = (text::read(path).ok()?, Table::empty(path));
    let rows =
        text::lines(&content).filter(has_cells).map(|(number, line)| Some((number, row(line)?)));
    let rows: Vec<_> = rows.collect::<Option<_>>()?;
    [FILE[0], "prediction"].into_iter().for_each(|name| table.add_column(name, [""; 0]));
    table
        .notes
        .push("It has no header, so each row is read as a file and its likeliest classes.".into());
    let pushed = rows.into_iter().try_for_each(|(number, cells)| table.push(number, cells));
    Some(pushed.map(|()| table))
}

/// Keeps of `index`, `label` and `prob` or `logit` the first rank, under the usual names of a
/// prediction and its confidence. Any other table is left as it is.
pub(super) fn keep_first_rank(table: &mut Table) -> Result<()> {
    let Some(file) = table.columns.iter().position(|name| column_key(name) == FILENAME) else {
        return Ok(());
    };
    let is_probability = ranks(table, "prob").is_some();
    let output = if is_probability { "prob" } else { "logit" };
    let [index, label, scores] = ["index", "label", output].map(|name| ranks(table, name));
    let width = |ranks: &Option<(Vec<usize>, Ranks)>| Some(ranks.as_ref()?.1.first()?.len());
    // Beside several ranks, a single `label` is the truth.
    let label = label.filter(|(_, rows)| width(&index).is_none_or(|width| width == rows[0].len()));
    let is_falling = |row: &Vec<String>| {
        row.iter().filter_map(|score| number(score)).is_sorted_by(|a, b| a >= b)
    };
    let are_sorted = scores.iter().flat_map(|(_, rows)| rows).all(is_falling);
    let taken = Vec::from_iter(
        [&index, &label, &scores].into_iter().flatten().flat_map(|(columns, _)| columns.clone()),
    );
    let has_only_these = taken.len() + 1 == table.columns.len() && [0, taken.len()].contains(&file);
    let Some(ranked) = width(&index).or(width(&label)) else {
        if has_only_these
            && are_sorted
            && width(&scores) > Some(2)
            && table.len() >= FEWEST_SORTED_ROWS
        {
            let advice = "has each image's highest scores, but not their classes; run timm's \
                          inference.py again with --include-index";
            return Err(Error::new(&table.path, advice));
        }
        return Ok(());
    };
    let is_ranking = match ranked {
        // A lone `label` may be the truth, and an `index` may count the rows.
        1 => {
            let is_named = |index: usize| {
                label.iter().all(|(label, _)| one_to_one(table, index, label[0]).is_some())
            };
            let is_class =
                |(index, rows): &(Vec<usize>, Ranks)| !counts_rows(rows) && is_named(index[0]);
            has_only_these && scores.is_some() && index.as_ref().is_some_and(is_class)
        }
        _ => {
            // Two of ImageNet's classes may have one name.
            let is_whole = |row: &&Vec<String>| row.len() == ranked && are_distinct(row);
            let rows = [&index, &label].into_iter().flatten().take(1).flat_map(|(_, rows)| rows);
            are_sorted
                && 10 * rows.filter(is_whole).count() >= 9 * table.len()
                && width(&scores).map_or(has_only_these && index.is_some(), |width| width == ranked)
        }
    };
    if !is_ranking {
        return Ok(());
    }
    let heading = table.columns[taken[0]].clone();
    let answers = [index, label].into_iter().flatten().zip(["prediction", "prediction_name"]);
    let confidence = scores.filter(|_| is_probability).map(|scores| (scores, "confidence"));
    for column in (0..table.columns.len()).rev().filter(|column| taken.contains(column)) {
        table.remove_column(column);
    }
    for ((_, rows), name) in answers.chain(confidence) {
        table.add_column(name, rows.iter().map(|row| row.first().map_or("", String::as_str)));
    }
    table.notes.push(format!("Read the likeliest class under `{heading}` as the prediction."));
    Ok(())
}

/// Returns the columns `NAME_0`, `NAME_1` and so on, or else the one column `NAME`, with their values.
fn ranks(table: &Table, name: &str) -> Option<(Vec<usize>, Ranks)> {
    let column = |name: &str| table.column(&[name]).ok().flatten();
    let columns = Vec::from_iter((0..).map_while(|rank| column(&format!("{name}_{rank}"))));
    if columns.len() > 1 {
        let rows =
            table.rows().map(|row| columns.iter().map(|&column| row.cell(column).into()).collect());
        let rows = rows.collect();
        return Some((columns, rows));
    }
    let items = |cell: &str| match list(cell) {
        Some(items) if items.len() > 1 => items.into_iter().map(String::from).collect(),
        _ => vec![cell.to_owned()],
    };
    column(name).map(|column| (vec![column], table.cells(column).map(items).collect()))
}

fn counts_rows(rows: &Ranks) -> bool {
    rows.len() > 1 && rows.iter().map(|row| number(&row[0])).is_sorted_by(|a, b| a < b)
}

fn are_distinct(items: &[impl AsRef<str>]) -> bool {
    HashSet::<&str>::from_iter(items.iter().map(AsRef::as_ref)).len() == items.len()
}
