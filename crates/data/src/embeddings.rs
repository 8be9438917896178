//! Vectors that the user computed, in a NumPy `.npy` file with one row per image.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek};
use std::path::{Path, PathBuf};

use npyz::{DType, NpyFile, Order, TypeChar, half::f16};

use words::count;

use crate::blob::arrays::{LONGEST_HEADER, is_plain_header};
use crate::{Dataset, Error, Format, Result};

/// Larger values would overflow when distances square and sum them.
const LARGEST_VALUE: f32 = 1e15;

pub struct Embeddings {
    path: PathBuf,
    file: NpyFile<BufReader<File>>,
    pub width: usize,
}

impl Embeddings {
    /// Checks the file's shape against `dataset`, without reading its values.
    pub fn open(path: &Path, dataset: &Dataset) -> Result<Self> {
        // Tools disagree on whether `cat/` sorts before `cat-toy/`, and a wrong order would go unseen.
        let paths = dataset.images.iter().map(|image| image.path.as_os_str());
        if dataset.format == Format::Folders && !paths.is_sorted() {
            let problem = format!(
                "its rows cannot be matched to the folder {}, whose paths sort in two ways; list \
                 the images in a manifest, in the order of the rows",
                dataset.name
            );
            return Err(Error::new(path, problem));
        }
        let mut file = opened::open(path).map_err(|error| Error::unreadable(path, error))?;
        if !has_plain_header(&mut file).map_err(|error| Error::unreadable(path, error))? {
            let advice =
                "is not a NumPy .npy file of plain numbers; write it with numpy.save, as float32";
            return Err(Error::new(path, advice));
        }
        let bytes = file.metadata().map_or(0, |metadata| metadata.len());
        let file = NpyFile::new(BufReader::with_capacity(1 << 16, file)).map_err(|error| {
            Error::new(
                path,
                format!("is not a NumPy .npy file ({error}); write it with numpy.save"),
            )
        })?;
        let problem = match *file.shape() {
            [rows, width @ (1..)] if rows.saturating_mul(width) > bytes => {
                "is cut off; write it again".into()
            }
            [rows, width @ (1..)] if rows == dataset.rows as u64 => {
                return Ok(Self { path: path.into(), width: width as usize, file });
            }
            [rows, (1..)] => format!(
                "has {}, but {} lists {}; give one --embeddings per dataset, in their order, with \
                 one row per image",
                count(rows as usize, "row"),
                dataset.name,
                count(dataset.rows, "image"),
            ),
            _ => format!("has the shape {:?}; it needs two axes, images by features", file.shape()),
        };
        Err(Error::new(path, problem))
    }

    /// Streams through the file and keeps only these rows, in this order.
    pub fn read(self, rows: &[usize]) -> Result<Vec<Vec<f32>>> {
        let data_type = self.file.dtype();
        let kind = match &data_type {
            DType::Plain(plain) => Some((plain.type_char(), plain.size_field())),
            _ => None,
        };
        match kind {
            Some((TypeChar::Float, 2)) => self.gather(rows, f16::to_f32),
            Some((TypeChar::Float, 4)) => self.gather(rows, |value: f32| value),
            Some((TypeChar::Float, 8)) => self.gather(rows, |value: f64| value as f32),
            Some((TypeChar::Int, 1)) => self.gather::<i8>(rows, f32::from),
            Some((TypeChar::Int, 2)) => self.gather::<i16>(rows, f32::from),
            Some((TypeChar::Int, 4)) => self.gather(rows, |value: i32| value as f32),
            Some((TypeChar::Int, 8)) => self.gather(rows, |value: i64| value as f32),
            Some((TypeChar::Uint, 1)) => self.gather::<u8>(rows, f32::from),
            Some((TypeChar::Uint, 2)) => self.gather::<u16>(rows, f32::from),
            _ => Err(Error::new(
                &self.path,
                format!("holds {}; save it as float32", data_type.descr()),
            )),
        }
    }

    fn gather<T: npyz::Deserialize>(
        self,
        rows: &[usize],
        to_float: fn(T) -> f32,
    ) -> Result<Vec<Vec<f32>>> {
        let Self { path, file, width } = self;
        let (height, by_row) = (file.shape()[0] as usize, file.order() == Order::C);
        let places: HashMap<usize, usize> =
            rows.iter().enumerate().map(|(i, &row)| (row, i)).collect();
        let places: Vec<Option<usize>> = (0..height).map(|row| places.get(&row).copied()).collect();
        let mut vectors = vec![vec![0.0; width]; rows.len()];
        for (i, value) in file.data::<T>().map_err(|error| Error::new(&path, error))?.enumerate() {
            let value =
                to_float(value.map_err(|_| Error::new(&path, "is cut off; write it again"))?);
            let (row, column) =
                if by_row { (i / width, i % width) } else { (i % height, i / height) };
            if value.is_nan() || value.abs() > LARGEST_VALUE {
                return Err(Error::new(
                    &path,
                    format!("row {row} (from 0) holds {value}; mend or remove that image"),
                ));
            }
            if let Some(place) = places[row] {
                vectors[place][column] = value;
            }
        }
        Ok(vectors)
    }
}

fn has_plain_header(file: &mut File) -> io::Result<bool> {
    let mut start = Vec::new();
    file.take(LONGEST_HEADER).read_to_end(&mut start)?;
    file.rewind()?;
    Ok(is_plain_header(&start))
}

/// The bytes of a NumPy file with these rows.
pub fn to_npy(width: usize, values: &[f32]) -> io::Result<Vec<u8>> {
    use npyz::WriterBuilder;
    let (mut bytes, shape) =
        (Vec::new(), [values.len() / width.max(1), width].map(|length| length as u64));
    let mut writer = npyz::WriteOptions::<f32>::new()
        .default_dtype()
        .shape(&shape)
        .writer(&mut bytes)
        .begin_nd()?;
    writer.extend(values.iter().copied())?;
    writer.finish()?;
    Ok(bytes)
}
