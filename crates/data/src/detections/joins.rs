//! The ways in which a detector's file can name the images of a dataset.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use super::{JoinRule, Key, Stated, Written};
use crate::names::Names;
use crate::walk::stem;
use crate::{Dataset, Image, Result, Split, Table};

#[derive(Clone)]
pub(super) struct Join {
    pub(super) rule: JoinRule,
    /// The split whose images are meant, where the rule alone does not say.
    split: Option<Split>,
    /// For each image as written, its place in the dataset.
    pub(super) places: Vec<Option<usize>>,
    /// The written images that could be several, each with two of those.
    pub(super) ambiguous: Vec<(usize, [usize; 2])>,
}

/// For each image as written, those of the dataset that it could be.
type Candidates = Vec<Vec<usize>>;

impl Join {
    pub(super) fn joined(&self) -> usize {
        self.places.iter().flatten().count()
    }

    pub(super) fn in_words(&self) -> String {
        let within = self.split.iter().map(|split| format!(" within {split}"));
        format!("{}{}", self.rule.in_words(), String::from_iter(within))
    }

    /// Returns the options that state it.
    pub(super) fn flag(&self) -> String {
        let split = self.split.iter().map(|split| format!(" --split {split}"));
        format!("--join {}{}", self.rule.name(), String::from_iter(split))
    }

    /// Among several candidates, those of the `split` are meant.
    fn new(
        rule: JoinRule,
        candidates: &Candidates,
        dataset: &Dataset,
        split: Option<&Split>,
    ) -> Self {
        let mut ambiguous = Vec::new();
        let place = |(written, candidates): (usize, &Vec<usize>)| {
            let is_meant = |place: &usize| {
                candidates.len() == 1
                    || split.is_none()
                    || dataset.images[*place].split.as_ref() == split
            };
            let mut meant = candidates.iter().copied().filter(is_meant);
            let (first, second) = (meant.next()?, meant.next());
            ambiguous.extend(second.map(|second| (written, [first, second])));
            second.is_none().then_some(first)
        };
        let places = candidates.iter().enumerate().map(place).collect();
        let split = split.filter(|_| candidates.iter().any(|images| images.len() > 1)).cloned();
        Self { rule, split, places, ambiguous }
    }
}

/// The distinct joins that the user allows. The first is the plain one, which joins the most images without a guess.
pub(super) fn all(file: &Written, dataset: &Dataset, stated: &Stated) -> Vec<Join> {
    let (written, split) = (&file.images.all, stated.split.as_ref());
    let present: BTreeSet<&Split> =
        dataset.images.iter().filter_map(|image| image.split.as_ref()).collect();
    let mut splits: Vec<Option<&Split>> = present.into_iter().map(Some).collect();
    splits.sort_by_key(|&split| split == Some(&Split::Train));
    let splits =
        if split.is_some() { vec![split] } else { [None].into_iter().chain(splits).collect() };
    let by_id = |ids: &HashMap<&str, Vec<usize>>, shift: i64| -> Candidates {
        let find = |key: &Key| match shift {
            0 => ids.get(key.id.trim_start_matches('0')),
            _ => ids.get(
                key.id.parse::<i64>().ok()?.checked_add(shift)?.to_string().trim_start_matches('0'),
            ),
        };
        written.iter().map(|key| find(key).cloned().unwrap_or_default()).collect()
    };
    let ids = index(dataset, |image| image.id.as_deref());
    let numbers = index(dataset, |image| file_stem(image)?.rsplit(['_', '-']).next());
    let digits = index(dataset, |image| {
        file_stem(image)?.rsplit(|c: char| !c.is_ascii_digit()).find(|digits| !digits.is_empty())
    });
    let names = Names::of(dataset);
    let mut rules = vec![
        (JoinRule::Name, written.iter().map(|key| by_name(&key.name, &names)).collect()),
        (JoinRule::Id, by_id(&ids, 0)),
        (JoinRule::Number, by_id(&numbers, 0)),
    ];
    // The first of equals wins, and a bare number is an id sooner than a name, unless it is padded.
    let is_padded = |key: &Key| key.name.len() > 1 && key.name.starts_with('0');
    if file.has_numbered_images() && !written.iter().any(is_padded) {
        rules.rotate_left(1);
    }
    rules.extend([
        (JoinRule::Digits, by_id(&digits, 0)),
        (JoinRule::IdLessOne, by_id(&ids, 1)),
        (JoinRule::IdPlusOne, by_id(&ids, -1)),
        (JoinRule::NumberLessOne, by_id(&digits, 1)),
        (JoinRule::NumberPlusOne, by_id(&digits, -1)),
    ]);
    let mut joins = Vec::new();
    for (rule, candidates) in &rules {
        joins.extend(splits.iter().map(|&split| Join::new(*rule, candidates, dataset, split)));
    }
    joins.extend(splits.iter().flat_map(|&split| by_position(written, dataset, split)));
    joins.retain(|join| match stated.join {
        Some(rule) => rule == join.rule,
        None => join.rule.goes_by_name() || !file.has_other_ids,
    });
    joins.sort_by_key(|join| {
        (join.rule.is_guess(), Reverse(join.joined()), Reverse(join.ambiguous.len()))
    });
    let mut distinct: Vec<Join> = Vec::new();
    for join in joins {
        if distinct.is_empty()
            || join.joined() > 0 && distinct.iter().all(|other| other.places != join.places)
        {
            distinct.push(join);
        }
    }
    distinct
}

/// For each row of a table, its image in the dataset. The rows may have the numbers by which a
/// detector's file names its images.
pub fn places_in(table: &Table, dataset: &Dataset) -> Result<Vec<Option<usize>>> {
    let mut written = Written::default();
    let keys = table.cells(table.key_column()?).map(|name| written.images.place(Key::of(name)));
    let keys = Vec::from_iter(keys);
    let join = written
        .has_numbered_images()
        .then(|| all(&written, dataset, &Stated::default()).swap_remove(0));
    match join.filter(|join| !join.rule.is_guess() && join.joined() > 0) {
        Some(join) => Ok(keys.into_iter().map(|key| join.places[key]).collect()),
        None => table.places_in(&Table::of_dataset(dataset, &dataset.root)?),
    }
}

fn file_stem(image: &Image) -> Option<&str> {
    image.path.file_stem()?.to_str()
}

/// The images by a key, without its leading zeros.
fn index(dataset: &Dataset, key: fn(&Image) -> Option<&str>) -> HashMap<&str, Vec<usize>> {
    let mut places: HashMap<_, Vec<usize>> = HashMap::new();
    for (place, image) in dataset.images.iter().enumerate() {
        if let Some(key) = key(image) {
            places.entry(key.trim_start_matches('0')).or_default().push(place);
        }
    }
    places
}

/// By as much of the path's end as the dataset has, and failing that without the extension.
fn by_name(name: &str, names: &Names) -> Vec<usize> {
    let name = name.replace('\\', "/");
    let own_stem = stem(Path::new(&name)).unwrap_or_default().to_string_lossy();
    let bare = format!("{}{own_stem}", &name[..name.rfind('/').map_or(0, |slash| slash + 1)]);
    let endings =
        |path| std::iter::successors(Some(path), |rest: &&str| Some(rest.split_once('/')?.1));
    let spellings = endings(name.as_str()).zip(endings(bare.as_str())).flat_map(<[&str; 2]>::from);
    spellings
        .map(|name| names.matching(name))
        .find(|rows| !rows.is_empty())
        .unwrap_or_default()
        .into()
}

/// Ids that count the images of a split, as a data loader does.
fn by_position(written: &[Key], dataset: &Dataset, split: Option<&Split>) -> Vec<Join> {
    let is_counted =
        |&place: &usize| split.is_none() || dataset.images[place].split.as_ref() == split;
    let listed: Vec<usize> = (0..dataset.images.len()).filter(is_counted).collect();
    let mut sorted = listed.clone();
    sorted.sort_by_key(|&place| &dataset.images[place].path);
    let join = |(rule, images, first): (JoinRule, &Vec<usize>, usize)| {
        let place =
            |key: &Key| images.get(key.id.parse::<usize>().ok()?.checked_sub(first)?).copied();
        let places = written.iter().map(place).collect();
        Join { rule, split: split.cloned(), places, ambiguous: Vec::new() }
    };
    let rules = [
        (JoinRule::ListedFromZero, &listed, 0),
        (JoinRule::ListedFromOne, &listed, 1),
        (JoinRule::SortedFromZero, &sorted, 0),
        (JoinRule::SortedFromOne, &sorted, 1),
    ];
    rules.map(join).into()
}
