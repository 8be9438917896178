//! Builds the binary formats in memory.

use std::io::{Cursor, Write};
use std::sync::Arc;

use parquet::column::writer::ColumnWriter;
use parquet::data_type::ByteArray;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;

pub const PNG: &[u8] = b"\x89PNG\r\n\x1a\n";

pub fn tar(members: &[(impl AsRef<str>, impl AsRef<[u8]>)]) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for (name, bytes) in members {
        let mut header = tar::Header::new_gnu();
        header.set_size(bytes.as_ref().len() as u64);
        archive.append_data(&mut header, name.as_ref(), bytes.as_ref()).unwrap();
    }
    archive.into_inner().unwrap()
}

pub fn zip(members: &[(impl AsRef<str>, impl AsRef<[u8]>)]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in members {
        archive.start_file(name.as_ref(), zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(bytes.as_ref()).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

/// Each cell is parsed as its column's physical type. No value is null.
pub fn parquet(fields: &str, columns: &[&[&[u8]]]) -> Vec<u8> {
    fn parsed<T: std::str::FromStr>(cells: &[&[u8]]) -> Vec<T> {
        cells.iter().map(|cell| str::from_utf8(cell).unwrap().parse().ok().unwrap()).collect()
    }
    let schema = Arc::new(parse_message_type(&format!("message m {{ {fields} }}")).unwrap());
    let mut file = SerializedFileWriter::new(Vec::new(), schema, Default::default()).unwrap();
    let mut group = file.next_row_group().unwrap();
    for cells in columns {
        let (mut column, present) = (group.next_column().unwrap().unwrap(), vec![1; cells.len()]);
        let levels = Some(&present[..]);
        match column.untyped() {
            ColumnWriter::Int64ColumnWriter(out) => out.write_batch(&parsed(cells), levels, None),
            ColumnWriter::FloatColumnWriter(out) => out.write_batch(&parsed(cells), levels, None),
            ColumnWriter::ByteArrayColumnWriter(out) => {
                let cells: Vec<ByteArray> = cells.iter().map(|cell| cell.to_vec().into()).collect();
                out.write_batch(&cells, levels, None)
            }
            _ => unimplemented!(),
        }
        .unwrap();
        column.close().unwrap();
    }
    group.close().unwrap();
    file.into_inner().unwrap()
}
