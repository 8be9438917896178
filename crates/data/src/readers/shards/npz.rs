//! NumPy's `.npz` with arrays of images and of their labels, as MedMNIST and Keras save them.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use npyz::TypeChar;
use serde_json::{Map, Value};
use words::list;

use super::Samples;
use super::archive::{Member, zip_members};
use crate::blob::Place;
use crate::blob::arrays::Array;
use crate::walk::has_extension;
use crate::{Error, Result, Role, Slot, Split, UnreadKind};

/// What an array's name may be without its split. The earlier name is preferred.
const IMAGES: &[&str] = &["images", "image", "imgs", "img", "x", "xs", "data", "inputs", "arr0"];
const LABELS: &[&str] =
    &["labels", "label", "y", "ys", "targets", "target", "lbls", "class", "classes", "arr1"];
const CLASS_NAMES: &[&str] = &["classnames", "labelnames", "targetnames", "classes", "listclasses"];
/// The usual values of black and white. The first pair that holds all values is taken.
const RANGES: [[i32; 2]; 3] = [[0, 1], [-1, 1], [0, 255]];
/// Resampling may leave values this share of a range beyond its ends.
const OVERSHOOT: f64 = 0.02;
/// No file grows more than this by inflation.
const MOST_INFLATION: u64 = 1032;
const OTHER_ARRAY_FILES: &[&str] =
    &["npy", "h5", "hdf5", "hdf", "tfrecord", "tfrecords", "tfrec", "idx"];
const PYTHON_ROUTE: &str = "load it in Python, and call `secondpoll.audit((images, labels))`";

/// Returns the refusal of a file that holds arrays in a form that only Python reads.
pub(super) fn refuse_other_arrays(file: &Path) -> Option<Error> {
    let name = file.file_name()?.to_string_lossy().to_lowercase();
    let is_one = has_extension(file, OTHER_ARRAY_FILES)
        || ["ubyte", ".tfrecord-"].iter().any(|sign| name.contains(sign)) && !crate::is_table(file);
    let advice = format!("is a file of arrays, of which only .npz is read; {PYTHON_ROUTE}");
    is_one.then(|| Error::new(file, advice))
}

struct Entry {
    path: PathBuf,
    start: u64,
    is_deflated: bool,
    split: Option<Split>,
    /// The words of its name, without those of the split.
    words: Vec<String>,
    array: Array,
}

impl Entry {
    /// Returns `None` for a member that is no array of numbers or of text.
    fn of(file: &Path, member: &Member) -> io::Result<Option<Self>> {
        let Place::Span { start, size, is_deflated } = member.place else { return Ok(None) };
        let Some((array, _)) = Array::open(file, start, is_deflated)? else { return Ok(None) };
        let packed = file.metadata()?.len();
        if array.size() > size.min(if is_deflated { packed * MOST_INFLATION } else { packed }) {
            return Err(io::Error::other("it holds fewer values than its shape claims"));
        }
        let (split, words) = split_and_rest(&member.path.with_extension("").to_string_lossy());
        Ok(Some(Self { path: member.path.clone(), start, is_deflated, split, words, array }))
    }

    fn rank_among(&self, names: &[&str]) -> Option<usize> {
        names.iter().position(|name| *name == self.words.concat())
    }

    /// Shows each item to `visit`, in the order of storage.
    fn visit(&self, file: &Path, mut visit: impl FnMut(&[u8])) -> Result<()> {
        let mut read = || {
            let opened = Array::open(file, self.start, self.is_deflated)?;
            let (_, mut items) = opened.ok_or(io::ErrorKind::InvalidData)?;
            let size = self.array.item_size;
            let mut item = vec![0; size.min(self.array.size() as usize)];
            (0..self.array.size() / size as u64)
                .try_for_each(|_| items.read_exact(&mut item).map(|()| visit(&item)))
        };
        read().map_err(|error| damaged(&file.join(&self.path), error))
    }

    fn texts(&self, file: &Path) -> Result<Vec<String>> {
        let mut texts = Vec::new();
        self.visit(file, |item| texts.push(self.array.text(item)))?;
        Ok(texts)
    }

    /// Returns how many items it has for each of so many images, if it is a table of those.
    fn columns_for(&self, images: usize) -> Option<usize> {
        match self.array.shape[..] {
            [rows] if rows == images => Some(1),
            [rows, columns @ (1..)] if rows == images => Some(columns),
            _ => None,
        }
    }

    /// Returns each image's classes, from a list of those or from a 0 or 1 for each class.
    fn classes(&self, file: &Path, images: usize) -> Result<Option<Vec<Vec<String>>>> {
        let Some(columns) = self.columns_for(images) else { return Ok(None) };
        let texts = self.texts(file)?;
        if columns == 1 {
            let is_fraction =
                |text: &String| self.array.kind == TypeChar::Float && text.contains('.');
            let are_classes = !texts.iter().any(is_fraction);
            return Ok(are_classes.then(|| texts.into_iter().map(|class| vec![class]).collect()));
        }
        let is_set = |row: usize, column: usize| {
            texts[if self.array.is_transposed {
                column * images + row
            } else {
                row * columns + column
            }] == "1"
        };
        let classes = |row| {
            (0..columns)
                .filter(|&column| is_set(row, column))
                .map(|column| column.to_string())
                .collect()
        };
        let are_flags = texts.iter().all(|text| text == "0" || text == "1");
        Ok(are_flags.then(|| (0..images).map(classes).collect()))
    }
}

fn damaged(path: &Path, error: io::Error) -> Error {
    Error::new(path, format!("is damaged or cut off ({error}); save it again"))
}

/// Takes apart names such as `train_images`, `X_val`, `testX` and `ytrain`.
fn split_and_rest(name: &str) -> (Option<Split>, Vec<String>) {
    let (mut split, mut rest) = (None, Vec::new());
    for word in world::words(name) {
        let cuts = || (0..=word.len()).filter_map(|place| word.split_at_checked(place));
        let is_kind =
            |part: &str| part.is_empty() || IMAGES.contains(&part) || LABELS.contains(&part);
        let mut halves = cuts().chain(cuts().map(|(first, second)| (second, first)));
        match halves.find_map(|(named, kind)| {
            Some((Split::recognise(named).filter(|_| is_kind(kind))?, kind))
        }) {
            Some((named, kind)) if split.is_none() => {
                split = Some(named);
                rest.extend((!kind.is_empty()).then(|| kind.into()));
            }
            _ => rest.push(word.clone()),
        }
    }
    // The images of `train_set_x` or `train` are named well enough.
    rest.retain(|word| word != "set");
    if rest.is_empty() {
        rest.push(IMAGES[0].into());
    }
    (split, rest)
}

fn entries(file: &Path, members: &[Member]) -> Result<Vec<Entry>> {
    let entry = |member: &Member| {
        Entry::of(file, member)
            .map_err(|error| damaged(&file.join(&member.path), error))
            .transpose()
    };
    members.iter().filter_map(entry).collect()
}

/// Returns the array of images of each split: the one with a usual name, or else the only one.
fn image_arrays(entries: &[Entry]) -> Vec<&Entry> {
    let mut by_split: BTreeMap<&Option<Split>, Vec<&Entry>> = BTreeMap::new();
    for entry in entries.iter().filter(|entry| entry.array.geometry().is_some()) {
        by_split.entry(&entry.split).or_default().push(entry);
    }
    let chosen = by_split.values().filter_map(|arrays| match arrays[..] {
        [only] => Some(only),
        _ => best_named(arrays.iter().copied(), IMAGES),
    });
    chosen.collect()
}

fn best_named<'a>(entries: impl Iterator<Item = &'a Entry>, names: &[&str]) -> Option<&'a Entry> {
    let ranked = entries.filter_map(|entry| Some((entry.rank_among(names)?, entry)));
    ranked.min_by_key(|&(rank, _)| rank).map(|(_, entry)| entry)
}

/// Beside other files, an `.npz` may as well hold masks or embeddings, so its images need a usual name.
pub(super) fn holds_images(file: &Path) -> bool {
    let entries = zip_members(file).and_then(|members| entries(file, &members)).unwrap_or_default();
    image_arrays(&entries).iter().any(|entry| entry.rank_among(IMAGES).is_some())
}

/// Returns the values that stand for black and white in all these arrays.
fn range(file: &Path, arrays: &[&Entry]) -> Result<[i32; 2]> {
    if arrays.iter().all(|entry| (entry.array.kind, entry.array.item_size) == (TypeChar::Uint, 1)) {
        return Ok([0, 255]);
    }
    let (mut low, mut high) = (0.0, 0.0);
    for entry in arrays {
        entry.visit(file, |item| {
            let value =
                Some(entry.array.number(item)).filter(|value| value.is_finite()).unwrap_or(0.0);
            (low, high) = (value.min(low), value.max(high));
        })?;
    }
    let holds_all = |range: &[i32; 2]| {
        let [black, white] = range.map(f64::from);
        (black - low).max(high - white) <= OVERSHOOT * (white - black)
    };
    Ok(RANGES.into_iter().find(holds_all).unwrap_or([low.floor() as i32, high.ceil() as i32]))
}

pub(super) fn add(file: &Path, samples: &mut Samples) -> Result<()> {
    let members = zip_members(file)?;
    let entries = entries(file, &members)?;
    let of_images = image_arrays(&entries);
    if of_images.is_empty() {
        let shapes = entries.iter().map(|entry| {
            format!("`{}` {:?}", entry.path.with_extension("").display(), entry.array.shape)
        });
        return Err(Error::new(
            file,
            format!(
                "has no array that is clearly one of images, N x H x W with 1, 3 or 4 channels first or last (its arrays of numbers and text: {}); \
             save one as `images`, or {PYTHON_ROUTE}",
                if entries.is_empty() { "none".into() } else { list(shapes, 4) }
            ),
        ));
    }
    let range @ [black, white] = range(file, &of_images)?;
    samples.note(
        (range != [0, 255]).then(|| {
            format!("Read the arrays' values from {black} for black to {white} for white.")
        }),
    );
    let is_per_image = |entry: &Entry| {
        of_images.iter().any(|images| {
            images.split == entry.split && entry.array.shape.first() == images.array.shape.first()
        })
    };
    let lists_names = |entry: &&Entry| {
        !entry.array.is_numeric() && entry.array.shape.len() == 1 && !is_per_image(entry)
    };
    let of_names = best_named(entries.iter().filter(lists_names), CLASS_NAMES);
    let names: BTreeMap<u64, String> = (0..)
        .zip(of_names.map(|entry| entry.texts(file)).transpose()?.unwrap_or_default())
        .collect();
    if !names.is_empty() {
        samples.state_class_ids(HashMap::from([("label".into(), names.clone())]));
    }
    let mut annotations: BTreeSet<&Path> = of_names.iter().map(|entry| &*entry.path).collect();
    let split_of_file = samples.split.clone();
    for images in &of_images {
        let beside: Vec<&Entry> =
            entries.iter().filter(|entry| entry.split == images.split).collect();
        let columns = columns(file, images.array.shape[0], &beside, &names)?;
        samples.split = images.split.clone().or(split_of_file.clone());
        add_rows(file, images, range, &columns, samples)?;
        annotations.extend(columns.iter().map(|column| &*column.entry.path));
    }
    for member in &members {
        match () {
            _ if of_images.iter().any(|images| images.path == member.path) => {
                samples.count(Role::Image)
            }
            _ if annotations.contains(&*member.path) => samples.count(Role::Annotation),
            _ => samples.leave_unexplained(UnreadKind::Table, &member.path),
        }
    }
    Ok(())
}

/// An array with a value for each image.
struct Column<'a> {
    entry: &'a Entry,
    heading: String,
    cells: Vec<Value>,
}

/// Returns the labels of so many `images`, and every other list of that length as an attribute.
fn columns<'a>(
    file: &Path,
    images: usize,
    arrays: &[&'a Entry],
    names: &BTreeMap<u64, String>,
) -> Result<Vec<Column<'a>>> {
    let tables = || arrays.iter().copied().filter(|entry| entry.columns_for(images).is_some());
    let (of_labels, mut columns) = (best_named(tables(), LABELS), Vec::new());
    if let Some(entry) = of_labels
        && let Some(classes) = entry.classes(file, images)?
    {
        let name = |class: String| {
            class.parse().ok().and_then(|id: u64| names.get(&id).cloned()).unwrap_or(class)
        };
        let cell = |classes: Vec<String>| {
            classes.into_iter().map(name).collect::<Vec<_>>().join(";").into()
        };
        columns.push(Column {
            entry,
            heading: "label".into(),
            cells: classes.into_iter().map(cell).collect(),
        });
    }
    // Without labels, a list of an unusual name may be those, and must not pass for an attribute.
    let has_labels = !columns.is_empty();
    let is_attribute = |entry: &&Entry| {
        has_labels
            && entry.columns_for(images) == Some(1)
            && of_labels.is_none_or(|labels| labels.path != entry.path)
    };
    for entry in tables().filter(is_attribute) {
        let cells = entry.texts(file)?.into_iter().map(Value::from).collect();
        columns.push(Column { entry, heading: entry.words.join("_"), cells });
    }
    Ok(columns)
}

fn add_rows(
    file: &Path,
    images: &Entry,
    range: [i32; 2],
    columns: &[Column],
    samples: &mut Samples,
) -> Result<()> {
    let &Entry { start, is_deflated, .. } = images;
    if images.array.is_transposed {
        let advice = "is in Fortran's order; save `numpy.ascontiguousarray` of it";
        return Err(Error::new(&file.join(&images.path), advice));
    }
    let (folder, rows) =
        (samples.shard().join(images.path.with_extension("")), images.array.shape[0]);
    let (shard, digits) = (samples.dataset.shards.len() as u32 - 1, rows.to_string().len());
    (0..rows).try_for_each(|row| {
        // Of two columns under one heading, the earlier is kept.
        let cells =
            columns.iter().rev().map(|column| (column.heading.clone(), column.cells[row].clone()));
        let place = Place::Row { start, row: row as u32, range, is_deflated };
        samples.add(
            folder.join(format!("{row:0digits$}.png")),
            Some(Slot { shard, place }),
            &Map::from_iter(cells),
        )
    })
}
