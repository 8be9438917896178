//! Takes splits, labels and attributes from the lists and tables that lie beside a folder's images.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use readings::{Reading, Topic};
use words::{count, list, quoted};

use super::{Layout, folder_of};
use crate::dataset::ClassNames;
use crate::inventory::ImageNames;
use crate::names::Names;
use crate::readers::manifest;
use crate::vocabulary::{name_of, words};
use crate::walk::{has_extension, is_named_as_image};
use crate::{
    Dataset, FILE, Image, KEY, ReadOptions, Role, Split, Table, class_key, files, table, text,
};

/// Further tables stay unexplained.
const MOST_TABLES: usize = 200;

/// A table whose rows name images of the dataset.
struct List {
    /// The path from the dataset's root.
    file: PathBuf,
    table: Dataset,
    /// The place in the dataset of each of the table's images, if it has one.
    places: Vec<Option<usize>>,
    /// The split that the file's name gives.
    split: Option<Split>,
}

/// A dataset with boxes takes only its splits from them.
pub(crate) fn join(
    dataset: &mut Dataset,
    files: &[PathBuf],
    layout: Option<&Layout>,
    options: &ReadOptions,
) {
    let is_table = |file: &&PathBuf| {
        has_extension(file, table::EXTENSIONS) || has_extension(file, &["json", "lst", "list"])
    };
    // A user who names one split's list has chosen among the lists.
    if options.metadata.iter().any(|table| Split::of_file(table).is_some()) {
        let others =
            files.iter().filter(is_table).filter(|file| Split::in_words(&name_of(file)).is_some());
        return dataset
            .claim_all(others.cloned().collect(), Role::Ignored("other lists of splits"));
    }
    if !files.iter().any(|file| is_table(&file)) {
        return;
    }
    let images = ImageNames::of(dataset);
    let is_list = |file: &&PathBuf| {
        let path = dataset.root.join(file);
        !crate::inventory::holds_answers(&path) && images.may_be_named_in(&path)
    };
    let tables = files.iter().filter(is_table).filter(|file| images.owner_of(file).is_none());
    let tables: Vec<&PathBuf> = tables.take(MOST_TABLES).filter(is_list).collect();
    if tables.is_empty() {
        return;
    }
    let names = Names::of(dataset);
    let lists: Vec<List> =
        tables.into_iter().filter_map(|file| List::read(dataset, file, &names)).collect();
    let mut used = take_splits(dataset, &lists, layout);
    if dataset.has_boxes {
        dataset.sources.extend(used.iter().map(|file| dataset.root.join(file)));
        return;
    }
    // A user who names a table within the dataset has said where its labels are.
    let root = files::real(&dataset.root).unwrap_or_default();
    let is_within =
        |table: &PathBuf| files::real(table).is_ok_and(|table| table.starts_with(&root));
    if !options.metadata.iter().any(is_within) {
        used.extend(take_labels(dataset, &lists, layout));
    }
    for list in lists.iter().filter(|list| used.contains(&list.file)) {
        if list.may_hold_more(dataset) {
            continue;
        }
        list.give_attributes(dataset);
        let strays = list.places.iter().filter(|place| place.is_none()).count();
        dataset.inventory.ignore_records("rows that name no single image", strays);
        dataset.lists.extend(std::path::absolute(dataset.root.join(&list.file)));
    }
}

impl List {
    fn read(dataset: &Dataset, file: &Path, names: &Names) -> Option<Self> {
        let path = dataset.root.join(file);
        let table = Table::read_list(&path, &[FILE, KEY].concat(), &[]).ok()?;
        let has_header = table.has_header;
        let key = table.columns[table.key_column().ok()?].clone();
        let options = ReadOptions { file: Some(key), without_images: true, ..Default::default() };
        let mut table = manifest::read("list", &path, &options).ok()?;
        take_column_of_splits(&mut table);
        let split = Split::of_file(file);
        let place = |listed: &Image| {
            let matching = |path: &Path| names.matching(&path.to_string_lossy());
            let beside = matching(&folder_of(file).join(&listed.path));
            let named = if beside.is_empty() { matching(&listed.path) } else { beside };
            let split = listed.split.as_ref().or(split.as_ref());
            let class =
                |of: &Dataset, image: &Image| Some(class_key(&of.classes[*image.labels.first()?]));
            // A name may recur in other splits and classes.
            let mut named = Vec::from_iter(named.iter().copied());
            if named.len() > 1 {
                named.retain(|&place| dataset.images[place].split.as_ref() == split);
            }
            if named.len() > 1 {
                named.retain(|&place| {
                    class(dataset, &dataset.images[place]) == class(&table, listed)
                });
            }
            let [place] = named[..] else { return None };
            Some(place)
        };
        let places: Vec<_> = table.images.iter().map(place).collect();
        let is_ours = 2 * places.iter().flatten().count() >= places.len()
            && (dataset.has_boxes || !table.has_boxes);
        // A first row that names no image may be a header of unusual names.
        let is_unclear = !has_header && places[0].is_none() && !table.attribute_names.is_empty();
        (is_ours && !is_unclear).then(|| Self { file: file.into(), table, places, split })
    }

    fn rows(&self) -> impl Iterator<Item = (usize, &Image)> {
        self.places.iter().zip(&self.table.images).filter_map(|(place, row)| Some(((*place)?, row)))
    }

    fn split_of(&self, row: &Image) -> Option<Split> {
        row.split.clone().or(self.split.clone())
    }

    /// As `trainval.txt` does, which holds what other lists part.
    fn is_union(&self) -> bool {
        let name = words(&name_of(&self.file)).concat();
        name.contains("train") && (name.contains("val") || name.contains("test"))
    }

    /// Without a header, a number is a class unless it begins a box or the list is one of splits.
    fn has_labels(&self) -> bool {
        const OF_SPLITS: [&str; 4] = ["split", "splits", "partition", "fold"];
        let is_numeric = self.table.classes.iter().all(|class| text::number(class).is_some());
        let unnamed = self.table.attribute_names.iter().filter(|name| is_unnamed(name)).count();
        let is_of_splits = self.split.is_none()
            && self.table.images.iter().all(|row| row.split.is_none())
            && words(&name_of(&self.file)).iter().any(|word| OF_SPLITS.contains(&&**word));
        !(self.table.classes.is_empty() || is_numeric && (unnamed >= 3 || is_of_splits))
    }

    /// Whether its images still lack labels, and it has a column that might hold them.
    fn may_hold_more(&self, dataset: &Dataset) -> bool {
        let has_columns = !self.table.classes.is_empty() || self.attributes().next().is_some();
        has_columns && self.rows().all(|(place, _)| dataset.images[place].labels.is_empty())
    }

    /// Its further columns, without those of masks, which are found by their own names.
    fn attributes(&self) -> impl Iterator<Item = (usize, &String)> {
        self.table.attribute_names.iter().enumerate().filter(|&(column, _)| {
            !self.table.images.iter().any(|row| is_named_as_image(row.attributes[column].as_ref()))
        })
    }

    fn give_attributes(&self, dataset: &mut Dataset) {
        for (column, name) in self.attributes().filter(|(_, name)| !is_unnamed(name)) {
            let attribute = dataset.attribute_or_new(name);
            for (place, row) in self.rows() {
                dataset.images[place].attributes[attribute].clone_from(&row.attributes[column]);
            }
        }
    }
}

/// Under any heading, such as `set` or `usage`, a column of the splits' names gives the splits.
fn take_column_of_splits(table: &mut Dataset) {
    let names_splits = |&column: &usize| {
        let names_split = |row: &Image| {
            row.split.is_none() && Split::recognise(&row.attributes[column]).is_some()
        };
        table.images.iter().all(names_split)
    };
    if let Some(column) = (0..table.attribute_names.len()).find(names_splits) {
        table.attribute_names.remove(column);
        table
            .images
            .iter_mut()
            .for_each(|row| row.split = Split::recognise(&row.attributes.remove(column)));
    }
}

fn is_unnamed(column: &str) -> bool {
    column.starts_with("column_")
}

fn metadata_flags<'a>(dataset: &Dataset, lists: impl Iterator<Item = &'a List>) -> String {
    let flag = |list: &List| format!("--metadata {}", quoted(&dataset.as_typed(&list.file)));
    Vec::from_iter(lists.map(flag)).join(" ")
}

/// Returns the lists that gave splits, or that agree with the folders.
fn take_splits(
    dataset: &mut Dataset,
    lists: &[List],
    layout: Option<&Layout>,
) -> BTreeSet<PathBuf> {
    let gives_splits = |list: &&List| list.rows().any(|(_, row)| list.split_of(row).is_some());
    let mut lists: Vec<&List> = lists.iter().filter(gives_splits).collect();
    lists.sort_by_key(|list| (list.is_union(), list.split != Some(Split::Train)));
    let mut given: HashMap<usize, Split> = HashMap::new();
    let (mut seconds, mut lists_of) = (BTreeMap::new(), BTreeMap::<Split, BTreeSet<_>>::new());
    for list in &lists {
        for (place, split) in list.rows().filter_map(|(at, row)| Some((at, list.split_of(row)?))) {
            if *given.entry(place).or_insert(split.clone()) != split && !list.is_union() {
                seconds.insert(place, split.clone());
            }
            lists_of.entry(split).or_default().extend((!list.is_union()).then_some(&list.file));
        }
    }
    // Validation images are often listed out of the training folder.
    let contradicts = |(&place, split): (&usize, &Split)| {
        let of_folder = dataset.images[place].split.as_ref();
        of_folder.is_some_and(|of_folder| of_folder != split && *of_folder != Split::Train)
    };
    let are_rivals = !seconds.is_empty() && lists_of.values().any(|files| files.len() > 1);
    let names = list(lists.iter().map(|list| dataset.shown(&list.file)), 4);
    if are_rivals || given.iter().any(contradicts) {
        let fold = |list: &List| {
            let digits = name_of(&list.file).replace(|sign: char| !sign.is_ascii_digit(), "");
            (folder_of(&list.file).to_owned(), digits)
        };
        let first_fold = lists.iter().copied().filter(|list| fold(list) == fold(lists[0]));
        let has_split_folders = dataset.images.iter().any(|image| image.split.is_some());
        let unsplit = layout
            .filter(|_| has_split_folders)
            .map(|layout| layout.stated(dataset).replace("{split}", "*") + " ");
        dataset.readings.push(Reading::open(
            Topic::Splits,
            format!("The lists {names} put some images into different splits. Which hold?"),
            "none of the lists",
            "the lists that --metadata names",
            unsplit.unwrap_or_default() + &metadata_flags(dataset, first_fold),
        ));
        return BTreeSet::new();
    }
    let is_new =
        |&(&place, split): &(&usize, &Split)| dataset.images[place].split.as_ref() != Some(split);
    let moved = given.iter().filter(is_new).count();
    given.into_iter().for_each(|(place, split)| dataset.images[place].split = Some(split));
    dataset.second_splits.extend(seconds);
    if moved > 0 {
        let unlisted = dataset.images.iter().filter(|image| image.split.is_none()).count();
        let mut note = format!("Took the splits of {} from {names}.", count(moved, "image"));
        note.extend(
            (unlisted > 0).then(|| format!(" No list names {}.", count(unlisted, "image"))),
        );
        dataset.notes.push(note);
    }
    lists.into_iter().map(|list| list.file.clone()).collect()
}

/// Returns the lists that gave labels, or that agree with those known.
fn take_labels(dataset: &mut Dataset, lists: &[List], layout: Option<&Layout>) -> Vec<PathBuf> {
    let mut used = Vec::new();
    // A list may call the classes otherwise than the folders do, by numbers above all.
    let mut class_of: HashMap<String, usize> = HashMap::new();
    let mut lists: Vec<&List> = lists.iter().filter(|list| list.has_labels()).collect();
    lists.sort_by_key(|list| list.rows().all(|(at, _)| dataset.images[at].labels.is_empty()));
    for list in lists {
        let keys = Vec::from_iter(list.table.classes.iter().map(|class| class_key(class)));
        if !agrees(dataset, list, &keys, &mut class_of) {
            let unlabelled = layout.map(|layout| layout.flags(None) + " ").unwrap_or_default();
            let doubt = Reading::open(
                Topic::Labels,
                format!("{} gives the images other labels. Which hold?", dataset.shown(&list.file)),
                format!("the classes {}", words::list(&dataset.classes, 4)),
                format!("the classes {}", words::list(&list.table.classes, 4)),
                unlabelled + &metadata_flags(dataset, [list].into_iter()),
            );
            let is_open = layout.is_some() || !used.is_empty();
            dataset.readings.extend((is_open && !mostly_agrees(dataset, list)).then_some(doubt));
            continue;
        }
        let (mut classes, mut labelled) = (ClassNames::from(dataset.classes.clone()), 0);
        for (place, row) in list.rows() {
            let image = &mut dataset.images[place];
            if image.labels.is_empty() && !row.labels.is_empty() {
                let mut class = |&label: &usize| {
                    let known = class_of.get(&keys[label]).copied();
                    known.unwrap_or_else(|| classes.place(&list.table.classes[label]))
                };
                image.labels = row.labels.iter().map(&mut class).collect();
                image.settle_labels();
                labelled += 1;
            }
        }
        let has_new_classes = classes.names.len() > dataset.classes.len();
        dataset.classes = classes.names;
        if let Some((_, other)) =
            list.attributes().find(|(_, name)| has_new_classes && is_unnamed(name))
        {
            let table = metadata_flags(dataset, [list].into_iter());
            dataset.readings.push(Reading::open(
                Topic::Labels,
                format!(
                    "{} has no header. Which of its columns holds the classes?",
                    dataset.shown(&list.file)
                ),
                format!("that of {} ({table} confirms that)", words::list(&dataset.classes, 3)),
                other,
                format!("{table} --label {other}"),
            ));
        }
        dataset.notes.extend((labelled > 0).then(|| {
            let (images, file) = (count(labelled, "image"), dataset.shown(&list.file));
            format!("Took the labels of {images} from {file}.")
        }));
        used.push(list.file.clone());
    }
    used
}

/// Whether the list's labels and those known match one to one. If so, `class_of` learns the match.
fn agrees(
    dataset: &Dataset,
    list: &List,
    keys: &[String],
    class_of: &mut HashMap<String, usize>,
) -> bool {
    let mut pairs = BTreeSet::new();
    for (place, row) in list.rows().filter(|(_, row)| !row.labels.is_empty()) {
        let known = &dataset.images[place].labels;
        match (&known[..], &row.labels[..]) {
            ([], _) => {}
            ([class], [label]) => drop(pairs.insert((*label, *class))),
            _ if known.len() != row.labels.len() => return false,
            _ => {}
        }
    }
    let labels = BTreeSet::from_iter(pairs.iter().map(|&(label, _)| label));
    let classes = BTreeSet::from_iter(pairs.iter().map(|&(_, class)| class));
    let is_one_to_one = labels.len() == pairs.len() && classes.len() == pairs.len();
    if is_one_to_one {
        class_of.extend(pairs.into_iter().map(|(label, class)| (keys[label].clone(), class)));
    }
    is_one_to_one
}

/// A second opinion on some images shows that the classes were read rightly.
fn mostly_agrees(dataset: &Dataset, list: &List) -> bool {
    const LEAST_SHARE: f64 = 0.8;
    let name = |of: &Dataset, image: &Image| Some(class_key(&of.classes[*image.labels.first()?]));
    let agrees = |&(place, row): &(usize, &Image)| {
        name(dataset, &dataset.images[place]) == name(&list.table, row)
    };
    list.rows().filter(agrees).count() as f64 >= LEAST_SHARE * list.rows().count() as f64
}
