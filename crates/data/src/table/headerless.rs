//! Lists without a header, as training scripts read them: `a.jpg 3`, `a.jpg,cat`, or paths alone.

use std::collections::HashSet;
use std::path::Path;

use super::delimited::{self, SEPARATORS};
use super::{ROWS_SEARCHED_FOR_HEADER, Record, Table, UNNAMED_BOX, find_header};
use crate::walk::is_named_as_image;
use crate::{Error, Result, Split, text};

/// The table in a text that has no header, or `None` if it has one.
pub(super) fn read(path: &Path, text: &str, expected: &[&str]) -> Option<Result<Table>> {
    let start: Vec<&str> =
        lines(text).map(|(_, line)| line).take(ROWS_SEARCHED_FOR_HEADER).collect();
    let titles = start.iter().position(|line| names_image(line));
    if titles != Some(0) {
        // Names without an extension are a list too, unless a header stands above them.
        let readings = SEPARATORS.map(|separator| (separator, delimited::rows(text, separator)));
        let width = |line: &str| {
            line.split(SEPARATORS.map(char::from)).filter(|cell| !cell.trim().is_empty()).count()
        };
        let has_unknown_header = titles.is_some_and(|at| width(start[at - 1]) >= width(start[at]));
        if has_unknown_header || find_header(readings, expected).is_some() {
            return None;
        }
    }
    let mut rows = rows(text, start.get(titles.unwrap_or(0))?);
    rows.drain(..rows.iter().position(|row| row.cells.iter().any(is_image)).unwrap_or(0));
    Some(from_rows(path, &rows))
}

/// Lines that begin with `#` are comments, as in the lists of Oxford's pets.
fn lines(text: &str) -> impl Iterator<Item = (u64, &str)> {
    text::lines(text).filter(|(_, line)| !is_comment(line))
}

fn is_comment(line: &str) -> bool {
    line.starts_with('#') && !names_image(line)
}

fn is_image(cell: &str) -> bool {
    is_named_as_image(Path::new(cell.trim()))
}

fn names_image(line: &str) -> bool {
    line.split([' ', '\t', ',', ';', '|', '"']).any(is_image)
}

fn rows(text: &str, first: &str) -> Vec<Record> {
    // A separator counts if it sets the image's name apart, and is no part of that name.
    let parts_first_row = |separator: &u8| {
        delimited::rows(first, *separator).next().is_some_and(|row| {
            let is_everywhere = || lines(text).all(|(_, line)| line.contains(*separator as char));
            match row.cells.iter().position(is_image) {
                Some(0) => row.cells.len() > 1 || first.starts_with('"'),
                Some(_) => is_everywhere(),
                None => !names_image(first) && is_everywhere(),
            }
        })
    };
    match b"\t,;|".iter().copied().find(parts_first_row) {
        Some(separator) => {
            delimited::rows(text, separator).filter(|row| !is_comment(&row.cells[0])).collect()
        }
        None => parted_by_blanks(text),
    }
}

/// A path may hold blanks, and so may a class's name.
fn parted_by_blanks(text: &str) -> Vec<Record> {
    let is_numbered = lines(text).all(|(_, line)| {
        line.split_once(' ').is_some_and(|(id, rest)| id.parse::<u64>().is_ok() && is_image(rest))
    });
    let mut rows: Vec<(u64, &str, Vec<&str>)> = Vec::new();
    for (number, line) in lines(text) {
        let ends = || line.match_indices(char::is_whitespace).map(|(end, _)| end);
        let end_of_path = ends().chain([line.len()]).find(|&end| is_image(&line[..end]));
        let end = end_of_path.filter(|_| !is_numbered).or(ends().next()).unwrap_or(line.len());
        let (first, rest) = line.split_at(end);
        let rest = if is_numbered { vec![rest] } else { rest.split_whitespace().collect() };
        rows.push((number, first, rest));
    }
    if let Some(records) = with_a_row_for_each_box(&rows) {
        return records;
    }
    let is_word = |cell: &&str| {
        text::number(cell).is_none() && !is_image(cell) && Split::recognise(cell).is_none()
    };
    let are_columns = rows.iter().all(|(_, _, rest)| {
        rest.len() == rows[0].2.len() && rest.iter().copied().filter(is_word).count() <= 1
    });
    let record = |(line, first, rest): &(u64, &str, Vec<&str>)| {
        let cells = match are_columns {
            true => [first].into_iter().chain(rest).collect(),
            false => [*first, &rest.join(" ")].into_iter().collect(),
        };
        Record { line: *line, cells }
    };
    rows.iter().map(record).collect()
}

/// Keras's YOLO lists an image's boxes on its line, each as `x1,y1,x2,y2,class`.
fn with_a_row_for_each_box(rows: &[(u64, &str, Vec<&str>)]) -> Option<Vec<Record>> {
    let is_box = |cell: &&str| {
        cell.split(',').count() == 5 && cell.split(',').all(|part| text::number(part).is_some())
    };
    let mut records = Vec::new();
    for (line, path, boxes) in rows {
        boxes.iter().all(is_box).then_some(())?;
        for cell in boxes.iter().chain(boxes.is_empty().then_some(&"")) {
            let cells = [*path].into_iter().chain(cell.split(',')).collect();
            records.push(Record { line: *line, cells });
        }
    }
    Some(records)
}

fn from_rows(path: &Path, rows: &[Record]) -> Result<Table> {
    const MOST_CELLS: usize = 1 << 28;
    let width = rows.iter().map(Record::width).max().unwrap_or_default();
    if width == 0 || width * rows.len() > MOST_CELLS {
        return Err(Error::new(path, "is no list of images; give each image a line"));
    }
    let mut table = Table { has_header: false, ..Table::empty(path) };
    (1..=width).for_each(|number| table.add_column(&format!("column_{number}"), [""; 0]));
    rows.iter().try_for_each(|row| table.push(row.line, &row.cells))?;
    name_columns(&mut table);
    Ok(table)
}

/// Names the columns `file`, `mask`, `split`, `label` and those of a box by what they hold. The others
/// keep their numbers.
fn name_columns(table: &mut Table) {
    let mut unnamed: Vec<usize> = (0..table.columns.len()).collect();
    let all = |column: usize, test: fn(&str) -> bool| {
        let mut filled = table.cells(column).filter(|cell| !cell.is_empty()).peekable();
        filled.peek().is_some() && filled.all(test)
    };
    let mut take = |test: &dyn Fn(usize) -> bool| {
        let place = unnamed.iter().position(|&column| test(column))?;
        Some(unnamed.remove(place))
    };
    let file = take(&|column| table.cells(column).any(is_image)).or_else(|| take(&|_| true));
    let mask = take(&|column| all(column, is_image));
    let split = take(&|column| all(column, |cell| Split::recognise(cell).is_some()));
    let is_number = |column: usize| all(column, |cell| text::number(cell).is_some());
    let is_flag = |column: usize| all(column, |cell| ["0", "1", "-1"].contains(&cell));
    let are_flags = unnamed.len() > 1 && unnamed.iter().all(|&column| is_flag(column));
    let distinct = |column: usize| table.cells(column).collect::<HashSet<_>>().len();
    let has_number = |column: usize| table.cells(column).any(|cell| text::number(cell).is_some());
    // RetinaNet's rows have four numbers and then the class, which has fewer values than any of them.
    let has_boxes = unnamed == [1, 2, 3, 4, 5]
        && !are_flags
        && (1..5).all(has_number)
        && (!is_number(5) || distinct(5) <= distinct(1));
    let of_boxes: Vec<usize> = unnamed.drain(..if has_boxes { 4 } else { 0 }).collect();
    // A number that stands before the path and is new in each row only counts the rows.
    let counts_rows = |column: usize| Some(column) < file && distinct(column) == table.len();
    let label = (unnamed.iter().copied().find(|&column| !is_number(column)))
        .or_else(|| unnamed.iter().copied().find(|&column| !are_flags && !counts_rows(column)));
    for (column, name) in [(file, "file"), (mask, "mask"), (split, "split"), (label, "label")] {
        column.into_iter().for_each(|column| table.columns[column] = name.into());
    }
    for (column, name) in of_boxes.into_iter().zip(UNNAMED_BOX) {
        table.columns[column] = name.into();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The headings and the last row.
    fn read(text: &str) -> Option<String> {
        let table = super::read(Path::new("list.txt"), text, &["file", "label"])?.unwrap();
        let row = table.row(table.len() - 1);
        let cells = table.columns.iter().enumerate();
        let cells: Vec<_> = cells.map(|(at, name)| format!("{name}={}", row.cell(at))).collect();
        Some(cells.join("|"))
    }

    #[test]
    fn names_the_columns_of_a_list_by_what_they_hold() {
        for (text, expected) in [
            ("a.jpg 0\nmy cat/b 2.jpg  1\r\n\n", "file=my cat/b 2.jpg|label=1"),
            ("a.jpg,cat\nb.jpg,label\n", "file=b.jpg|label=label"),
            ("a.jpg;cat;\nb.jpg;dog;\n", "file=b.jpg|label=dog"),
            ("a.JPEG\tn01\t0\nb.JPEG\tn02\t7\n", "file=b.JPEG|label=n02|column_3=7"),
            ("a, b.jpg\nc d.jpg\n", "file=c d.jpg"),
            ("a.jpg pug\nb.jpg great dane\n", "file=b.jpg|label=great dane"),
            ("a.jpg tench, Tinca\nb.jpg shark, white\n", "file=b.jpg|label=shark, white"),
            ("a.png m/a.png\nb.png m/b.png\n", "file=b.png|mask=m/b.png"),
            ("cat,a.jpg,train\ndog,b.jpg,val\n", "label=dog|file=b.jpg|split=val"),
            ("1 x/a.jpg\n2 x/b.jpg\n", "column_1=2|file=x/b.jpg"),
            ("a.jpg 0 1\nb.jpg 1 1\n", "file=b.jpg|column_2=1|column_3=1"),
            ("#Image CLASS\npug_1 3 2\npug_2 3 2\n", "file=pug_2|label=3|column_3=2"),
            ("a.jpg,1,2,3,4,cat\n", "file=a.jpg|box_1=1|box_2=2|box_3=3|box_4=4|label=cat"),
            ("a.jpg 1,2,3,4,0 5,6,7,8,0\n", "file=a.jpg|box_1=5|box_2=6|box_3=7|box_4=8|label=0"),
            ("sep=;\nMy photos;\na.jpg;cat\n", "file=a.jpg|label=cat"),
            ("pie/1\npie/2\n", "file=pie/2"),
        ] {
            assert_eq!(read(text).as_deref(), Some(expected), "{text}");
        }
    }

    #[test]
    fn leaves_a_table_with_a_header_alone() {
        for text in ["file,label\na.jpg,cat\n", "picture,animal\na.jpg,cat\n", "file\na\n", ""] {
            assert_eq!(read(text), None, "{text}");
        }
    }
}
