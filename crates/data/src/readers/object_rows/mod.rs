//! The objects of a table, with a box or run lengths in each row.

mod box_format;
mod columns;
mod recognise;
mod runs;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::io::Cursor;
use std::path::{Path, PathBuf};

use image::metadata::Orientation::{Rotate90, Rotate90FlipH, Rotate270, Rotate270FlipH};
use image::{ImageDecoder, ImageReader};
use rayon::prelude::*;
use readings::Evidence;
use serde_json::Value;

use super::coco::masks::{Extent, run_lengths};
use super::parts::Object;
use crate::cells::list;
use crate::dataset::ClassNames;
use crate::labels::{LabelColumn, UNNAMED_CLASS, holds_objects};
use crate::table::{LABEL, is_among};
use crate::{
    BoxFormat, CoordinateSpace, Dataset, Image, ReadOptions, Result, Row, RunOrder, Table, text,
};
use columns::{BoxColumns, Written};
pub(super) use recognise::find_tables;
pub(crate) use runs::ENCODED_PIXELS;
use runs::RunColumn;

/// Headings by which the header of such a table is found. None is likely as a cell's value.
pub(super) const HEADINGS: &[&str] =
    &["xmin", "x1", "bbox", "width", ENCODED_PIXELS, IMAGE_AND_CLASS[0], IMAGE_AND_CLASS[1]];
const CLASS_NAMES: &[&str] = &["category_name", "label_name", "object", "species", "name"];
const CLASS_IDS: &[&str] = &["class_id", "category_id", "label_id", "cls"];
/// Headings under which a cell joins an image and a class, as in `0002cc93b.jpg_1`.
const IMAGE_AND_CLASS: &[&str] = &["ImageId_ClassId", "Image_Label"];
const IMAGE_SIZES: [[&str; 2]; 4] = [
    ["image_width", "image_height"],
    ["img_width", "img_height"],
    ["img_w", "img_h"],
    ["width", "height"],
];
/// So many images are opened to see which format lets the boxes fit.
const IMAGES_MEASURED: usize = 200;

/// The columns that describe a table's objects.
pub(super) struct Shapes {
    boxes: Option<BoxColumns>,
    runs: Option<RunColumn>,
    image_size: Option<[usize; 2]>,
    class_id: Option<usize>,
    crowd: Option<usize>,
    difficult: Option<usize>,
}

/// Gives the image and the class a column each, where one cell joins them.
pub(super) fn part_image_from_class(table: &mut Table) {
    let Some(column) = column(table, IMAGE_AND_CLASS) else { return };
    let parted = |cell: &str| {
        let mut joints = cell.match_indices('_').map(|(place, _)| place);
        let after_image = joints.find(|&place| crate::is_named_as_image(cell[..place].as_ref()));
        let joint = after_image.or(cell.rfind('_'))?;
        Some((cell[..joint].to_owned(), cell[joint + 1..].to_owned()))
    };
    let cells: Option<(Vec<_>, Vec<_>)> = table.cells(column).map(parted).collect();
    if let Some((files, classes)) = cells {
        table.remove_column(column);
        table.add_column("file", files);
        table.add_column("label", classes);
    }
}

fn column(table: &Table, names: &[&str]) -> Option<usize> {
    table.column(names).ok().flatten()
}

/// The column that a usual heading marks as the objects' classes.
pub(super) fn class_column(table: &Table, file: Option<usize>) -> Option<usize> {
    let headings = [LABEL, CLASS_NAMES, CLASS_IDS].concat();
    let mut found = headings.into_iter().filter_map(|heading| column(table, &[heading]));
    found.find(|&column| Some(column) != file)
}

/// How many cells under a heading for shapes hold objects, in columns that were not read as such.
pub(super) fn unread_cells(table: &Table, columns: &[usize]) -> usize {
    let is_shape = |cell: &&str| holds_objects(cell) || cell.starts_with('[') && cell.len() > 2;
    let promising = columns.iter().filter(|&&column| {
        let heading = &table.columns[column];
        columns::names_shapes(heading) || is_among(heading, &["polygon", "points", "segmentation"])
    });
    promising.map(|&column| table.cells(column).filter(is_shape).count()).sum()
}

impl Shapes {
    pub(super) fn of(table: &Table) -> Option<Self> {
        let (boxes, runs) = (BoxColumns::of(table), RunColumn::of(table));
        let of_boxes = boxes.as_ref().map_or(&[][..], BoxColumns::columns);
        let size = |names: [&str; 2]| {
            let [width, height] = names.map(|name| column(table, &[name]));
            Some([width?, height?]).filter(|sides| !of_boxes.contains(&sides[0]))
        };
        let image_size = IMAGE_SIZES.into_iter().find_map(size);
        (boxes.is_some() || runs.is_some()).then(|| Self {
            boxes,
            runs,
            image_size,
            class_id: column(table, CLASS_IDS),
            crowd: column(table, &["iscrowd"]),
            difficult: column(table, &["difficult"]),
        })
    }

    /// Whether its headings are those of two corners, which can be nothing but a box.
    pub(super) fn has_corners(&self) -> bool {
        matches!(self.boxes, Some(BoxColumns::Numbers(_, [BoxFormat::Xyxy])))
    }

    /// The columns of the boxes and masks themselves.
    pub(super) fn geometry(&self) -> impl Iterator<Item = usize> {
        let of_boxes = self.boxes.iter().flat_map(BoxColumns::columns).copied();
        of_boxes.chain(self.runs.as_ref().map(|runs| runs.column))
    }

    pub(super) fn columns(&self) -> impl Iterator<Item = usize> {
        let further = [self.class_id, self.crowd, self.difficult].into_iter().flatten();
        self.geometry().chain(self.image_size.into_iter().flatten()).chain(further)
    }

    /// Whether the cells that hold the boxes also name their classes.
    pub(super) fn name_classes(&self, table: &Table) -> bool {
        let Some(boxes @ BoxColumns::Cell(_)) = &self.boxes else { return false };
        let mut written = table.rows().flat_map(|row| boxes.in_row(table, row)).flatten();
        written.next().is_some_and(|first| first.class.is_some())
    }

    /// The name of each class id, where the table has a column for either.
    pub(super) fn class_ids(&self, table: &Table, label: Option<usize>) -> BTreeMap<u64, String> {
        let Some((id, name)) = self.class_id.zip(label).filter(|(id, name)| id != name) else {
            return BTreeMap::new();
        };
        let named = |row: Row| Some((row.cell(id).parse().ok()?, row.cell(name).into()));
        table.rows().filter_map(named).collect()
    }

    /// Gives each image, which stands for one row so far, the objects of that row.
    ///
    /// Returns false, and adds none, if the numbers under `x` and `y` turn out to be no boxes.
    pub(super) fn add<'a>(
        &self,
        table: &'a Table,
        labels: &LabelColumn<'a>,
        dataset: &mut Dataset,
        classes: &mut ClassNames,
        options: &ReadOptions,
    ) -> Result<bool> {
        if let Some(BoxColumns::Numbers(columns, _)) = &self.boxes {
            columns.iter().try_for_each(|&column| table.ensure_ungrouped(column))?;
        }
        let in_row = |image: &Image| match &self.boxes {
            Some(boxes) => boxes.in_row(table, table.row(image.row)),
            None => Ok(Vec::new()),
        };
        let written: Vec<Vec<Written>> =
            dataset.images.iter().map(in_row).collect::<Result<_>>()?;
        self.set_spaces(table, &written, dataset)?;
        let Some(format) = self.box_format(&written, dataset, options.box_format) else {
            return Ok(false);
        };
        let masks = self.masks(table, dataset, options.run_order)?;
        for ((image, boxes), mask) in dataset.images.iter_mut().zip(written).zip(masks) {
            let row = table.row(image.row);
            let is_set = |column: Option<usize>| {
                column.and_then(|at| text::flag(row.cell(at))) == Some(true)
            };
            let mut rects: Vec<_> =
                boxes.into_iter().map(|found| (format.rect(found.numbers), found.class)).collect();
            if rects.is_empty() {
                rects.extend(Extent::from(mask.clone()).0.map(|rect| (rect, None)));
            }
            let mut objects = Vec::new();
            for (place, (rect, class)) in rects.iter().enumerate() {
                let names = match class {
                    Some(class) => vec![class.clone()],
                    None => classes_of(labels, row, place, rects.len())?,
                };
                let (rect, crowd) = (*rect, is_set(self.crowd));
                let object = |class| Object { class, rect, crowd, segmentation: mask.clone() };
                objects.extend(names.into_iter().map(object));
            }
            // Kaggle has a row for each class, with runs only where the image shows it.
            let lacks_runs = self.runs.as_ref().is_some_and(|runs| !runs.has_any(row));
            if objects.is_empty() && !lacks_runs {
                image.labels.extend(labels.labels(row)?.iter().map(|name| classes.place(name)));
            }
            image.set_objects(objects, classes);
            image.boxes.iter_mut().for_each(|object| object.difficult = is_set(self.difficult));
        }
        Ok(true)
    }

    fn set_spaces(
        &self,
        table: &Table,
        written: &[Vec<Written>],
        dataset: &mut Dataset,
    ) -> Result<()> {
        let numbers = || written.iter().flatten().flat_map(|found| found.numbers);
        if numbers().all(|number| number < 1.5) && numbers().any(|number| number.fract() != 0.0) {
            dataset.images.iter_mut().for_each(|image| image.space = CoordinateSpace::Relative);
            return Ok(());
        }
        let Some(sides) = self.image_size else { return Ok(()) };
        sides.iter().try_for_each(|&column| table.ensure_ungrouped(column))?;
        let size = |image: &Image| sides.map(|side| text::number(table.row(image.row).cell(side)));
        // Beside two corners, `width` and `height` may be those of the box.
        let spans_box = |(image, boxes): (&Image, &Vec<Written>)| {
            boxes.iter().all(|&Written { numbers: [left, _, right, _], .. }| {
                size(image)[0].is_some_and(|width| (right - left - width).abs() <= 1.0)
            })
        };
        let are_boxes_own = self.has_corners()
            && written.iter().flatten().any(|found| found.numbers[0] > 1.0)
            && dataset.images.iter().zip(written).all(spans_box);
        for image in dataset.images.iter_mut().filter(|_| !are_boxes_own) {
            let [width, height] = size(image);
            image.space = CoordinateSpace::declared(width, height);
        }
        Ok(())
    }

    /// `None` for `x`, `y`, `width` and `height` that fit no image and come once for each, as the
    /// place of a tile in a slide does.
    fn box_format(
        &self,
        written: &[Vec<Written>],
        dataset: &mut Dataset,
        stated: Option<BoxFormat>,
    ) -> Option<BoxFormat> {
        let allowed =
            written.iter().flatten().next().map_or(&[BoxFormat::Xyxy][..], |first| first.formats);
        if let ([only], None) = (allowed, stated) {
            return Some(*only);
        }
        let rows = || dataset.images.iter().zip(written).filter(|(_, boxes)| !boxes.is_empty());
        let step = rows().count().div_ceil(IMAGES_MEASURED).max(1);
        let sizes = measure(dataset, rows().step_by(step).map(|(image, _)| image));
        let extent = |image: &Image| image.space.extent().or(sizes.get(&*image.path).copied());
        // Where sizes are known for a sample only, the other boxes would thin out its evidence.
        let judged = rows().filter(|(image, _)| sizes.is_empty() || extent(image).is_some());
        let samples: Vec<_> = judged
            .flat_map(|(image, boxes)| {
                boxes.iter().map(move |found| (found.numbers, extent(image)))
            })
            .collect();
        let are_relative = dataset.images[0].space == CoordinateSpace::Relative;
        let guess = box_format::guess(allowed, stated, &samples, are_relative);
        let files: HashSet<&Path> = dataset.images.iter().map(|image| &*image.path).collect();
        if guess.chosen().evidence == Evidence::RuledOut
            && matches!(self.boxes, Some(BoxColumns::Numbers(..)))
            && files.len() == dataset.images.len()
        {
            return None;
        }
        let (format, reading) = guess.resolve();
        dataset.readings.push(reading);
        Some(format)
    }

    /// Each row's mask as COCO writes it, or null.
    fn masks(
        &self,
        table: &Table,
        dataset: &mut Dataset,
        stated: Option<RunOrder>,
    ) -> Result<Vec<Value>> {
        let Some(runs) = &self.runs else { return Ok(vec![Value::Null; dataset.images.len()]) };
        let has_runs = |image: &&Image| runs.has_any(table.row(image.row));
        let sizes = measure(dataset, dataset.images.iter().filter(has_runs));
        let (mut masks, mut without_size) = (Vec::new(), 0);
        for image in &mut dataset.images {
            let row = table.row(image.row);
            let mask = Some(runs.in_row(row)?).filter(|mask| !mask.spans().is_empty());
            if let Some(&[width, height]) = sizes.get(&*image.path) {
                image.space = CoordinateSpace::Declared(width, height);
            }
            let size = match image.space {
                CoordinateSpace::Declared(width, height)
                    if width.max(height) <= runs::LONGEST_SIDE =>
                {
                    Some([width as u32, height as u32])
                }
                _ => None,
            };
            without_size += usize::from(mask.is_some() && size.is_none());
            let sized = mask.zip(size);
            if let Some((mask, [width, height])) = &sized
                && mask.spans().last().is_some_and(|[_, end]| *end > width * height)
            {
                return Err(
                    row.refuse(runs.column, &format!("within an image of {width}x{height}"))
                );
            }
            masks.push(sized);
        }
        dataset
            .inventory
            .leave_records_unexplained("run lengths for an image of unknown size", without_size);
        let known: Vec<_> = masks.iter().flatten().collect();
        let (order, reading) = runs.guess(stated, &known).resolve();
        dataset.readings.extend((!known.is_empty()).then_some(reading));
        let as_coco = |sized: &Option<runs::SizedMask>| match (sized, order) {
            (None, _) => Value::Null,
            (Some((mask, size)), RunOrder::Columns) => run_lengths(mask, *size),
            (Some((mask, size)), RunOrder::Rows) => {
                run_lengths(&runs::by_columns(mask, *size), *size)
            }
        };
        Ok(masks.par_iter().map(as_coco).collect())
    }
}

/// The classes of the box at this `place` among the `boxes` of a row.
fn classes_of<'a>(
    labels: &LabelColumn<'a>,
    row: Row<'a>,
    place: usize,
    boxes: usize,
) -> Result<Vec<String>> {
    let Some(column) = labels.column else { return Ok(vec![UNNAMED_CLASS.into()]) };
    if let Some(items) = list(row.cell(column)).filter(|items| items.len() == boxes) {
        return Ok(vec![items[place].to_string()]);
    }
    match labels.labels(row)? {
        names if names.len() == boxes => Ok(vec![names[place].clone()]),
        names if names.len() == 1 || (boxes == 1 && !names.is_empty()) => Ok(names),
        _ if boxes == 1 => Err(row.refuse(column, "a class for the row's box")),
        _ => Err(row.refuse(column, "a class for each of the row's boxes")),
    }
}

/// The upright width and height of those `images` whose size is not stated, and whose file can be read.
fn measure<'a>(
    dataset: &Dataset,
    images: impl Iterator<Item = &'a Image>,
) -> HashMap<PathBuf, [f32; 2]> {
    let unstated = images.filter(|image| dataset.has_images && image.space.extent().is_none());
    let by_path: HashMap<&Path, &Image> = unstated.map(|image| (&*image.path, image)).collect();
    let size = |(path, image): (&Path, &Image)| {
        let bytes = Cursor::new(dataset.blob(image).image().ok()?);
        let mut decoder =
            ImageReader::new(bytes).with_guessed_format().ok()?.into_decoder().ok()?;
        let (width, height) = decoder.dimensions();
        let is_turned = matches!(
            decoder.orientation(),
            Ok(Rotate90 | Rotate270 | Rotate90FlipH | Rotate270FlipH)
        );
        let sides = if is_turned { [height, width] } else { [width, height] };
        Some((path.to_owned(), sides.map(|side| side as f32)))
    };
    by_path.into_par_iter().filter_map(size).collect()
}
