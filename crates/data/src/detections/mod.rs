//! A detector's boxes, from COCO results, text files or a table, joined to the images of a dataset.

mod fit;
mod joins;
mod layout;
mod numbering;
mod results;
mod sample;
mod stated;
mod table;
mod text_files;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use readings::Reading;
use words::{count, grouped, list};

use crate::walk::{Listing, has_extension};
use crate::{BoxFormat, Dataset, Error, Mask, Rect, Result, Table};
use joins::Join;
pub use joins::places_in;
use layout::{Layout, Unit};
pub use numbering::ClassIndex;
use sample::SizeOf;
pub use stated::{BoxWord, JoinRule, Stated};

#[derive(Clone, Copy)]
pub struct Detection {
    /// Its place among the dataset's images.
    pub image: usize,
    /// Its place among the categories as the file writes them.
    pub category: usize,
    pub rect: Rect,
    pub score: f64,
    /// Its place in the file.
    row: usize,
}

#[derive(Default)]
pub struct Detections {
    pub found: Vec<Detection>,
    /// Boxes are shares of the image, not pixels.
    pub is_relative: bool,
    /// The dataset's own boxes are two corners, though they were read as a corner and a size.
    pub has_true_corners: bool,
    /// Detections on images that the dataset lacks.
    pub unmatched: usize,
    /// The number of those images.
    pub unmatched_images: usize,
    /// Detections that repeat another exactly. As in COCO, they count as false alarms.
    pub doubled: usize,
    pub notes: Vec<String>,
    /// The join and the box format, once they are fitted.
    pub readings: Vec<Reading>,
    /// Most of its boxes leave their images, or most of its images are not the dataset's, and the user
    /// has not stated that they are meant so.
    pub is_contradicted: bool,
    path: PathBuf,
    written: Written,
    /// How the boxes were last read.
    layout: Option<Layout>,
}

/// The detections as their file has them.
#[derive(Default)]
struct Written {
    images: Keys,
    categories: Keys,
    rows: Vec<Row>,
    /// What the format says that a box's numbers are.
    order: BoxFormat,
    /// Text files do not name their numbers, so the score may stand before the box.
    is_text: bool,
    is_score_first: bool,
    /// Its numbers for the images are known to be none of the dataset's ids or places.
    has_other_ids: bool,
    /// The masks and polygons, by their rows.
    outlines: HashMap<usize, Mask>,
    has_segmentations: bool,
    has_stated_boxes: bool,
}

struct Row {
    image: usize,
    category: usize,
    /// Four of the box, and then the score.
    numbers: [f64; 5],
}

/// What a file calls an image or a category. Where it gives only one of the two, that serves as both.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Key {
    name: String,
    id: String,
}

#[derive(Default)]
struct Keys {
    places: HashMap<Key, usize>,
    all: Vec<Key>,
}

impl Key {
    fn new(name: Option<&str>, id: Option<&str>) -> Option<Self> {
        let cleaned = |text| words::without_credentials(text).into_owned();
        Some(Self { name: cleaned(name.or(id)?), id: cleaned(id.or(name)?) })
    }

    fn of(name: &str) -> Self {
        Self { name: name.into(), id: name.into() }
    }
}

impl Keys {
    fn place(&mut self, key: Key) -> usize {
        *self.places.entry(key).or_insert_with_key(|key| {
            self.all.push(key.clone());
            self.all.len() - 1
        })
    }
}

impl Written {
    /// Whether a bare number stands for each image, as in COCO results.
    fn has_numbered_images(&self) -> bool {
        !self.is_text && self.images.all.iter().all(|key| key.name.parse::<u64>().is_ok())
    }

    fn keep_images(&mut self, is_kept: impl Fn(usize) -> bool) {
        let Self { images, rows, outlines, .. } = self;
        let (all, mut former) = (std::mem::take(images).all, std::mem::take(outlines));
        let numbered = std::mem::take(rows).into_iter().enumerate();
        for (number, row) in numbered.filter(|(_, row)| is_kept(row.image)) {
            outlines.extend(former.remove(&number).map(|outline| (rows.len(), outline)));
            rows.push(Row { image: images.place(all[row.image].clone()), ..row });
        }
    }

    fn add(&mut self, image: Key, category: Key, [a, b, c, d]: [f64; 4], score: f64) {
        let (image, category) = (self.images.place(image), self.categories.place(category));
        self.rows.push(Row { image, category, numbers: [a, b, c, d, score] });
    }

    fn outline_last(&mut self, outline: Option<Mask>) {
        self.outlines.extend(outline.map(|outline| (self.rows.len() - 1, outline)));
    }

    /// The layout that the format states, in the unit that the numbers' size suggests.
    fn plain_layout(&self) -> Layout {
        let is_small = |row: &&Row| row.numbers[..4].iter().all(|number| number.abs() < 1.5);
        let is_relative = 2 * self.rows.iter().filter(is_small).count() > self.rows.len();
        let unit = if is_relative { Unit::Stretched(1.0) } else { Unit::Pixels };
        Layout {
            order: self.order,
            unit,
            is_score_first: self.is_score_first,
            has_true_corners: false,
        }
    }
}

pub fn is_detections(path: &Path) -> bool {
    path.is_dir() || results::is_results(path) || table::is_table_of_boxes(path)
}

/// Unlike [`is_detections`], for a folder that may as well hold images.
pub fn holds_detections(path: &Path) -> bool {
    let holds_texts = |listing: Listing| {
        listing.images.is_empty() && listing.others.iter().any(|file| has_extension(file, &["txt"]))
    };
    if path.is_dir() { Listing::of(path).is_ok_and(holds_texts) } else { is_detections(path) }
}

/// Whether it holds a detector's results, and no list of images that would name those without any.
pub fn omits_undetected(path: &Path) -> bool {
    let lists_images =
        || results::is_results(path) && crate::text::head(path).contains("\"images\"");
    holds_detections(path) && !lists_images()
}

impl Detection {
    pub fn on_image(self, image: usize) -> Self {
        Self { image, ..self }
    }
}

impl Detections {
    /// Reads them as the format states. [`Self::fit`] then checks that against the true boxes.
    pub fn read(path: &Path, dataset: &Dataset) -> Result<Self> {
        let written = if path.is_dir() {
            text_files::read(path, dataset)?
        } else if table::is_table_of_boxes(path) {
            table::read(path)?
        } else {
            results::read(path)?
        };
        if written.rows.is_empty() {
            let advice =
                "holds no detections; give COCO results, YOLO text files or a table of boxes";
            return Err(Error::new(path, advice));
        }
        let (joins, layout) =
            (joins::all(&written, dataset, &Stated::default()), written.plain_layout());
        let mut detections = Self { path: path.into(), written, ..Self::default() };
        detections.apply(&joins[0], layout);
        Ok(detections)
    }

    /// The same detector's results on images of no dataset: a table of those images, and the
    /// detections of the categories that these results have too.
    pub fn further(&self, path: &Path, dataset: &Dataset) -> Result<(Table, Vec<Detection>)> {
        let written = Self::read(path, dataset)?.written;
        let Written { images, categories, rows, is_text, .. } = &written;
        let earlier = &self.written.categories.all;
        let known = |key: &Key| {
            earlier
                .iter()
                .position(|other| other.name == key.name)
                .or_else(|| earlier.iter().position(|other| other.id == key.id))
        };
        let categories = Vec::from_iter(categories.all.iter().map(known));
        // A file of the same format has the layout that fitted these results.
        let is_alike = written.plain_layout() == self.written.plain_layout()
            && *is_text == self.written.is_text;
        let layout = self.layout.filter(|_| is_alike).unwrap_or(written.plain_layout());
        let detection = |(place, row): (usize, &Row)| {
            let (rect, score) = layout.read(row.numbers);
            Some(Detection {
                image: row.image,
                category: categories[row.category]?,
                rect,
                score,
                row: place,
            })
        };
        let found = Vec::from_iter(rows.iter().enumerate().filter_map(detection));
        if 2 * found.len() < rows.len() {
            let advice = format!(
                "names its classes otherwise than {}; save both in one way",
                self.path.display()
            );
            return Err(Error::new(path, advice));
        }
        Ok((Table::of_files(path, images.all.iter().map(|key| &key.name))?, found))
    }

    /// Before they are fitted, leaves out the images that the table does not name. Where the file
    /// numbers its images, the join to the `dataset` says which ones those numbers mean.
    pub fn keep_images_of(
        &mut self,
        table: &Table,
        dataset: &Dataset,
        stated: &Stated,
        size_of: SizeOf,
    ) -> Result<()> {
        if self.written.has_numbered_images() {
            // A random sample does not have the ids 1 to N, unless a labelling tool gave them anew.
            let is_counted =
                |id: &str| id.parse().is_ok_and(|id: usize| id <= dataset.images.len());
            self.written.has_other_ids = dataset.images.len() <= table.len()
                && table.len() < self.written.images.all.len()
                && dataset.images.iter().all(|image| image.id.as_deref().is_some_and(is_counted));
            let named =
                HashSet::<usize>::from_iter(places_in(table, dataset)?.into_iter().flatten());
            let is_named = |place: Option<usize>| place.is_some_and(|place| named.contains(&place));
            let joins = joins::all(&self.written, dataset, stated);
            let may_be_named = |image: usize| joins.iter().any(|join| is_named(join.places[image]));
            if (0..self.written.images.all.len()).any(may_be_named) {
                self.written.keep_images(may_be_named);
                let places = self.choose(dataset, stated, size_of)?.join.places;
                self.written.keep_images(|image| is_named(places[image]));
                return Ok(());
            }
        }
        let names = self.written.images.all.iter().map(|key| &key.name);
        let places = Table::of_files(&self.path, names)?.places_in(table)?;
        self.written.keep_images(|image| places[image].is_some());
        Ok(())
    }

    /// Starts the detections of a running model, whose boxes are shares of the image.
    pub fn of_model(categories: &[String]) -> Self {
        let categories =
            Keys { all: categories.iter().map(|name| Key::of(name)).collect(), ..Keys::default() };
        let written = Written {
            categories,
            has_segmentations: true,
            has_stated_boxes: true,
            ..Written::default()
        };
        Self { is_relative: true, written, ..Self::default() }
    }

    pub fn push(
        &mut self,
        image: usize,
        category: usize,
        rect: Rect,
        score: f64,
        mask: Option<Mask>,
    ) {
        self.found.push(Detection { image, category, rect, score, row: self.found.len() });
        self.written.rows.push(Row { image, category, numbers: [0.0; 5] });
        self.written.outline_last(mask);
    }

    /// A category as the file names it.
    pub fn category(&self, place: usize) -> &str {
        &self.written.categories.all[place].name
    }

    pub fn outline(&self, detection: &Detection) -> Option<&Mask> {
        self.written.outlines.get(&detection.row)
    }

    /// Most of them have a mask or a polygon.
    pub fn are_outlined(&self) -> bool {
        2 * self.written.outlines.len() > self.written.rows.len()
    }

    pub fn are_oriented(&self) -> bool {
        let Written { outlines, has_segmentations, .. } = &self.written;
        !has_segmentations && outlines.values().all(|outline| outline.corners().is_some())
    }

    /// The file gives boxes of their own, and not only the outlines.
    pub fn have_stated_boxes(&self) -> bool {
        self.written.has_stated_boxes
    }

    fn apply(&mut self, join: &Join, layout: Layout) {
        self.layout = Some(layout);
        let Written { images, rows, .. } = &self.written;
        let joined = |(place, row): (usize, &Row)| {
            let (rect, score) = layout.read(row.numbers);
            Some(Detection {
                image: join.places[row.image]?,
                category: row.category,
                rect,
                score,
                row: place,
            })
        };
        self.found = rows.iter().enumerate().filter_map(joined).collect();
        let mut seen = HashSet::new();
        let is_repeat = |d: &&Detection| {
            !seen.insert((d.image, d.category, d.rect.edges().map(f32::to_bits), d.score.to_bits()))
        };
        self.doubled = self.found.iter().filter(is_repeat).count();
        self.unmatched = rows.len() - self.found.len();
        self.unmatched_images = images.all.len() - join.joined();
        (self.is_relative, self.has_true_corners) = (layout.is_relative(), layout.has_true_corners);
        let all = count(images.all.len(), "image");
        let mut note =
            format!("Joined {} of its {all} by {}.", grouped(join.joined()), join.in_words());
        if self.unmatched > 0 {
            let strangers =
                images.all.iter().zip(&join.places).filter(|(_, place)| place.is_none());
            let strangers = list(strangers.map(|(key, _)| &key.name), 3);
            note += &format!(" No single image of the dataset matches {strangers}.");
        }
        self.notes = vec![note];
    }
}
