//! New lists of each split's images, in the form of those that the source had.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use super::list_lines::{Cell, Line};
use super::{Output, layout};
use crate::names::Names;
use crate::vocabulary::{name_of, words};
use crate::walk::{entries, has_extension};
use crate::{Dataset, Image, Result, Split, class_key, text};

/// The words by which a list's path names its split. Each comes before those that it holds.
const SPLIT_WORDS: [&str; 11] = [
    "trainval",
    "training",
    "train",
    "validation",
    "valid",
    "evaluation",
    "eval",
    "val",
    "testing",
    "test",
    "dev",
];

/// The split lists of a source, and which of its images each new image comes from.
pub struct SplitLists<'a> {
    source: &'a Dataset,
    origins: Vec<Option<usize>>,
    files: Vec<ListFile>,
    /// Each line, by the place of its image in the source.
    lines: BTreeMap<usize, Line>,
    labels: Option<LabelColumn>,
}

#[derive(Clone)]
struct ListFile {
    /// The path from the dataset's root.
    path: PathBuf,
    split: Split,
    /// The further splits that it holds, as `trainval.txt` does.
    others: Vec<Split>,
    /// The comments and the headings above its first image.
    header: String,
}

struct LabelColumn {
    column: usize,
    /// The cell for each set of labels, if the list gives numbers in the place of names.
    numbers: Option<HashMap<Vec<usize>, u64>>,
}

impl<'a> SplitLists<'a> {
    /// There are none unless lists that are named after splits give all of the source's splits, or
    /// all that it has without folders. `origins` has the place in the `source` of each new image.
    pub fn of(source: &'a Dataset, origins: Vec<Option<usize>>) -> Result<Option<Self>> {
        let (names, mut files, mut lines) = (Names::of(source), Vec::new(), BTreeMap::new());
        for list in &source.lists {
            let path = from_root(source, list);
            let is_text = has_extension(list, &["txt", "csv", "tsv", "lst", "list"]);
            let Some(split) = Split::of_file(&path).filter(|_| is_text && path.is_relative())
            else {
                continue;
            };
            let (content, mut header, mut is_at_top) = (text::read(list)?, String::new(), true);
            for (number, (_, line)) in text::lines(&content).enumerate() {
                let is_heading = number == 0 && has_extension(list, &["csv", "tsv"]);
                match Line::read(line, &split, source, &names) {
                    Some((place, line)) => {
                        lines.entry(place).or_insert(line);
                        is_at_top = false;
                    }
                    None if is_at_top && (is_heading || line.starts_with('#')) => {
                        header += &format!("{line}\n");
                    }
                    None => {}
                }
            }
            files.push(ListFile { others: other_splits(&path, &split), path, split, header });
        }
        let is_listed = |split: &Split| {
            files.iter().any(|file| file.split == *split || file.others.contains(split))
        };
        let are_complete =
            source.images.iter().filter_map(|image| image.split.as_ref()).all(is_listed);
        let labels = LabelColumn::find(source, &lines);
        Ok((are_complete && !lines.is_empty()).then_some(Self {
            source,
            origins,
            files,
            lines,
            labels,
        }))
    }

    /// Whether the lists say each image's class by its name, or by a number that is its name.
    pub(super) fn name_classes(&self) -> bool {
        let is_name = |(labels, number): (&Vec<usize>, &u64)| {
            labels.iter().all(|&class| self.source.classes[class] == number.to_string())
        };
        self.labels.as_ref().is_some_and(|labels| labels.numbers.iter().flatten().all(is_name))
    }

    /// Returns the paths of the split lists that it wrote.
    pub(super) fn write(&self, output: &Output) -> Result<Vec<PathBuf>> {
        let names = Names::new(output.places.iter().cloned().enumerate());
        let images = &output.dataset.images;
        let mut written = Vec::new();
        for file in self.files_for(images) {
            let holds = |split: &Split| *split == file.split || file.others.contains(split);
            let members =
                (0..images.len()).filter(|&at| images[at].split.as_ref().is_some_and(holds));
            let lines =
                String::from_iter(members.map(|place| self.line(output, place, &names) + "\n"));
            if !lines.is_empty() {
                output.save(&file.path, file.header + &words::without_credentials(&lines))?;
                written.push(file.path);
            }
        }
        for list in self.class_lists() {
            output.save(from_root(self.source, &list), text::read(&list)?)?;
        }
        Ok(written)
    }

    /// Returns one of the source's lists for each split, and a new one for each split without any.
    fn files_for(&self, images: &[Image]) -> Vec<ListFile> {
        let mut kinds = BTreeSet::new();
        let is_first = |file: &&ListFile| kinds.insert((file.split.clone(), file.others.clone()));
        let mut files = Vec::from_iter(self.files.iter().filter(is_first).cloned());
        let model =
            self.files.iter().min_by_key(|file| file.others.len()).expect("there is a list");
        for split in BTreeSet::from_iter(images.iter().filter_map(|image| image.split.as_ref())) {
            if files.iter().all(|file| file.split != *split) {
                let (path, header) = (renamed(&model.path, split), model.header.clone());
                files.push(ListFile { path, split: split.clone(), others: Vec::new(), header });
            }
        }
        files
    }

    /// An image that no list named gets the form of the first line, without that line's other cells.
    fn line(&self, output: &Output, place: usize, names: &Names) -> String {
        let image = &output.dataset.images[place];
        let listed = self.origins[place].and_then(|origin| self.lines.get(&origin));
        let model = listed.or(self.lines.values().next()).expect("there is a line");
        let cell = |(column, cell): (usize, &Cell)| match (cell, &self.labels) {
            (Cell::Image(spelling), _) => {
                spelling.spell(&output.places[place], |entry| names.matching(entry) == [place])
            }
            (Cell::Mask(mask, spelling), _) => output.mask_places[place]
                .get(*mask)
                .map_or_else(String::new, |file| spelling.spell(file, |_| true)),
            (_, Some(labels)) if labels.column == column => labels.cell(output.dataset, image),
            (Cell::Text(text), _) if Split::recognise(text).is_some() => layout::split_name(image),
            (Cell::Text(text), _) => listed.map_or_else(String::new, |_| text.clone()),
        };
        let needs_quotes =
            |cell: &String| model.separator == "," && cell.contains(',') && !cell.starts_with('"');
        let cells = model.cells.iter().enumerate().map(cell);
        let cells =
            cells.map(|cell| if needs_quotes(&cell) { format!("\"{cell}\"") } else { cell });
        Vec::from_iter(cells).join(model.separator).trim_end_matches(' ').into()
    }

    /// Returns the lists of the classes' names that lie beside the split lists, as their loaders need them.
    fn class_lists(&self) -> Vec<PathBuf> {
        let folder = self.source.root.join(&self.files[0].path).with_file_name("");
        let is_of_classes = |file: &PathBuf| {
            let is_known = |word: &String| ["class", "classes", "labels"].contains(&&**word);
            let path = from_root(self.source, file);
            has_extension(file, &["txt", "names"])
                && words(&name_of(file)).iter().any(is_known)
                && !self.source.lists.iter().any(|list| from_root(self.source, list) == path)
                && !self.source.unread.iter().any(|unread| unread.path == path)
        };
        entries(&folder).into_iter().filter(is_of_classes).collect()
    }
}

impl LabelColumn {
    /// It is the first column whose cell tells an image's labels, and has about as many values as they do.
    fn find(source: &Dataset, lines: &BTreeMap<usize, Line>) -> Option<Self> {
        let labels = |&place: &usize| &source.images[place].labels;
        let kinds = BTreeSet::from_iter(lines.keys().map(labels)).len();
        let width = lines.values().map(|line| line.cells.len()).max()?;
        let has_labels = !source.has_derived_boxes() && !source.classes.is_empty();
        (0..width).filter(|_| has_labels).find_map(|column| {
            let cells =
                lines.iter().filter_map(|(place, line)| Some((line.text(column)?, labels(place))));
            let pairs = BTreeSet::from_iter(cells.filter(|(_, labels)| !labels.is_empty()));
            let values = BTreeSet::from_iter(pairs.iter().map(|(cell, _)| cell)).len();
            let is_name = |(cell, labels): &(&str, &Vec<usize>)| {
                labels.iter().any(|&class| class_key(&source.classes[class]) == class_key(cell))
            };
            let numbered =
                pairs.iter().map(|&(cell, labels)| Some((labels.clone(), cell.parse().ok()?)));
            let numbers: Option<HashMap<_, _>> = numbered.collect();
            let tells_labels = values == pairs.len() && (1..=2 * kinds).contains(&values);
            (tells_labels && (numbers.is_some() || pairs.iter().any(is_name)))
                .then_some(Self { column, numbers })
        })
    }

    /// A class that the source lacked gets a number above those of the others.
    fn cell(&self, dataset: &Dataset, image: &Image) -> String {
        let names = || Vec::from_iter(image.labels.iter().map(|&class| &*dataset.classes[class]));
        let (Some(numbers), Some(&class)) = (&self.numbers, image.labels.first()) else {
            return names().join(";");
        };
        let new = || {
            let used = dataset.images.iter().map(|image| &image.labels);
            let unlisted =
                BTreeSet::from_iter(used.filter(|labels| !numbers.contains_key(*labels)));
            let rank = unlisted
                .iter()
                .filter(|labels| labels.first().is_some_and(|&first| first <= class));
            numbers.values().max().map_or(0, |last| last.saturating_add(rank.count() as u64))
        };
        numbers.get(&image.labels).copied().unwrap_or_else(new).to_string()
    }
}

/// Returns a file's path from the dataset's root, or its whole path if it lies outside that.
fn from_root(dataset: &Dataset, file: &Path) -> PathBuf {
    let whole = |path: &Path| std::path::absolute(Path::new(".").join(path)).unwrap_or_default();
    let file = whole(file);
    file.strip_prefix(whole(&dataset.root)).unwrap_or(&file).into()
}

fn other_splits(list: &Path, split: &Split) -> Vec<Split> {
    let name = words(&name_of(list)).concat();
    let others = [("val", Split::Validation), ("test", Split::Test)].into_iter();
    let is_held = |(word, _): &(&str, Split)| *split == Split::Train && name.contains(word);
    others.filter(is_held).map(|(_, split)| split).collect()
}

/// Puts another split in the place of the one that a list's name, or else its folder, speaks of.
fn renamed(list: &Path, split: &Split) -> PathBuf {
    let (mut path, mut name) = (text::spelt(list), layout::as_folder(&split.to_string()));
    let (lower, start_of_name) =
        (path.to_ascii_lowercase(), path.rfind('/').map_or(0, |at| at + 1));
    let found = [start_of_name, 0].into_iter().find_map(|from| {
        SPLIT_WORDS
            .iter()
            .find_map(|word| lower[from..].rfind(word).map(|at| from + at..from + at + word.len()))
    });
    let Some(word) = found else { return list.with_file_name(name + ".txt") };
    if let Some(initial) =
        name.get_mut(..1).filter(|_| path[word.clone()].starts_with(char::is_uppercase))
    {
        initial.make_ascii_uppercase();
    }
    path.replace_range(word, &name);
    path.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_split_gets_a_list_that_is_named_like_the_others() {
        for (model, expected) in [
            ("meta/train.txt", "meta/val.txt"),
            ("TrainTestSplit/TestImages.txt", "TrainTestSplit/ValImages.txt"),
            ("trainlist01.txt", "vallist01.txt"),
            ("training/labels.csv", "val/labels.csv"),
        ] {
            assert_eq!(renamed(model.as_ref(), &Split::Validation), Path::new(expected));
        }
    }
}
