//! Reads a list of classes in the forms that people and annotation tools write.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde_json::Value;

use crate::{column_key, text};

const SEPARATORS: [char; 12] = [',', ';', ':', '=', '\t', ' ', '"', '\'', '(', ')', '[', ']'];
/// A spreadsheet may put so many lines above the header.
const MOST_TITLE_LINES: usize = 4;
const NAME_COLUMNS: [&str; 7] =
    ["name", "classname", "classnames", "labelname", "class", "label", "category"];
const INDEX_COLUMNS: [&str; 9] =
    ["idx", "id", "index", "value", "pixelvalue", "classid", "labelid", "classindex", "code"];
const COLOUR_COLUMNS: [&str; 10] =
    ["r", "g", "b", "red", "green", "blue", "rgb", "color", "colour", "hex"];

/// The names of the values of masks.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Legend {
    /// A well-known list has no file.
    pub file: Option<PathBuf>,
    /// A class without a stated index has its place in the list.
    pub by_index: BTreeMap<u32, String>,
    pub states_indices: bool,
    pub by_colour: BTreeMap<[u8; 3], String>,
    /// The other numbering of a dataset that has two, as Cityscapes does.
    pub by_other_index: BTreeMap<u32, String>,
}

/// One class as a list gives it.
struct Entry {
    name: String,
    index: Option<u32>,
    colour: Option<[u8; 3]>,
}

impl Legend {
    /// Reads a table with a header, or lines with a name and perhaps an index and a colour.
    pub(super) fn of_lines(content: &str) -> Self {
        let is_comment =
            |line: &str| line.starts_with('#') && numbers(line.get(..7).unwrap_or("")).len() != 3;
        let lines = text::lines(content).map(|(_, line)| line);
        let lines = Vec::from_iter(
            lines.filter(|line| !is_comment(line) && !line.trim_matches(SEPARATORS).is_empty()),
        );
        let lines = match lines[..] {
            [names] if numbers(names).is_empty() => names.split([',', ';', '\t']).collect(),
            _ => lines,
        };
        let below_title =
            (0..lines.len().min(MOST_TITLE_LINES + 1)).find_map(|title| table(&lines[title..]));
        Self::of_entries(below_title.unwrap_or_else(|| plain_lines(&lines)))
    }

    /// Reads a list of names, or an object from indices to names or from names to indices or colours.
    pub(super) fn of_json(content: &str) -> Self {
        let of_pair = |(key, value): (&String, &Value)| match (key.parse(), value.as_str()) {
            (Ok(index), Some(name)) => Some(Entry::new(name, &[index])),
            _ => Some(Entry::new(key, &numbers(&value.to_string())))
                .filter(|entry| entry.index.is_some() || entry.colour.is_some()),
        };
        let entries: Option<Vec<Entry>> = match serde_json::from_str(content) {
            Ok(Value::Array(names)) => {
                names.iter().map(|name| Some(Entry::new(name.as_str()?, &[]))).collect()
            }
            Ok(Value::Object(pairs)) => pairs.iter().map(of_pair).collect(),
            _ => None,
        };
        Self::of_entries(entries.unwrap_or_default())
    }

    fn of_entries(mut entries: Vec<Entry>) -> Self {
        // LabelMe lists its void before class 0.
        entries.retain(|entry| entry.name != "__ignore__" && !entry.name.is_empty());
        let mut legend = Self::default();
        for (place, Entry { name, index, colour }) in (0..).zip(entries) {
            legend.states_indices |= index.is_some();
            legend.by_colour.extend(colour.map(|colour| (colour, name.clone())));
            legend.by_index.insert(index.unwrap_or(place), name);
        }
        legend
    }
}

impl Entry {
    /// The `numbers` are an index, a colour, or an index and then a colour.
    fn new(name: &str, numbers: &[u32]) -> Self {
        Self {
            name: name.trim().trim_matches(['"', '\'']).into(),
            index: numbers.first().copied().filter(|_| numbers.len() % 3 == 1),
            colour: numbers.last_chunk::<3>().map(|levels| levels.map(|level| level as u8)),
        }
    }
}

/// Returns the number that a word is, or the three of a colour such as `#440154`.
fn word_numbers(word: &str) -> Option<Vec<u32>> {
    match word.strip_prefix('#').filter(|digits| digits.len() == 6) {
        Some(digits) => {
            let [_, levels @ ..] = u32::from_str_radix(digits, 16).ok()?.to_be_bytes();
            Some(levels.map(u32::from).into())
        }
        None => Some(vec![word.trim_end_matches('.').parse::<u16>().ok()?.into()]),
    }
}

fn words(line: &str) -> impl DoubleEndedIterator<Item = &str> {
    line.split(SEPARATORS).filter(|word| !["", "-", "->"].contains(word))
}

fn numbers(text: &str) -> Vec<u32> {
    words(text).filter_map(word_numbers).flatten().collect()
}

/// Returns `None` unless the first line is a header with a column of names and another column.
fn table(lines: &[&str]) -> Option<Vec<Entry>> {
    let delimiter = *b"\t;, "
        .iter()
        .find(|sign| lines.first().is_some_and(|line| line.as_bytes().contains(sign)))?;
    let content = lines.join("\n");
    let mut reader = csv::ReaderBuilder::new()
        .delimiter(delimiter)
        .flexible(true)
        .from_reader(content.as_bytes());
    let header = Vec::from_iter(reader.headers().ok()?.iter().map(column_key));
    let rows = Vec::from_iter(reader.records().flatten());
    let column = |name: &&str| header.iter().position(|key| key == name);
    let is_numeric = |&column: &usize| {
        rows.iter().all(|row| row.get(column).and_then(|cell| word_numbers(cell.trim())).is_some())
    };
    let name = NAME_COLUMNS.iter().filter_map(column).find(|column| !is_numeric(column))?;
    let index = INDEX_COLUMNS.iter().chain(&NAME_COLUMNS).filter_map(column).find(is_numeric);
    let columns = Vec::from_iter(index.into_iter().chain(COLOUR_COLUMNS.iter().filter_map(column)));
    let entry = |row: &csv::StringRecord| {
        let cells = columns.iter().filter_map(|&column| row.get(column));
        Entry::new(row.get(name).unwrap_or(""), &Vec::from_iter(cells.flat_map(numbers)))
    };
    // With spaces between cells, `class 1` is a name, and a name may fill several cells.
    (delimiter != b' ' && !header.iter().any(|key| word_numbers(key).is_some()))
        .then(|| rows.iter().map(entry).collect())
}

/// A number is an index or a part of a colour only if every line has one in that place. Otherwise it
/// belongs to the name, as in `gleason 3`.
fn plain_lines(lines: &[&str]) -> Vec<Entry> {
    // CVAT follows a colour with the parts and the actions of its class.
    let without_parts = |line: &'_ str| match line.match_indices(':').nth(1) {
        Some((end, _)) if line.matches(':').count() == 3 => line[..end].to_owned(),
        _ => line.to_owned(),
    };
    let lines = Vec::from_iter(lines.iter().map(|line| without_parts(line)));
    let mut rows = Vec::from_iter(lines.iter().map(|line| Vec::from_iter(words(line))));
    let is_heading = |word: &&str| {
        let known = NAME_COLUMNS.iter().chain(&INDEX_COLUMNS).chain(&COLOUR_COLUMNS);
        known.chain(&["pixel"]).any(|heading| *heading == column_key(word))
    };
    rows.retain(|row| row.last().is_some_and(|name| *name != "__ignore__"));
    let is_numbered = |row: &Vec<&str>| row.len() > 1 && word_numbers(row[0]).is_some();
    let heads_numbers = rows.len() > 2
        && rows[0].len() > 1
        && !is_numbered(&rows[0])
        && rows[1..].iter().all(is_numbered);
    if heads_numbers || rows.first().is_some_and(|row| row.iter().all(is_heading)) {
        rows.remove(0);
    }
    let is_number = |word: &&&str| word_numbers(word).is_some();
    let fewest = |count: &dyn Fn(&[&str]) -> usize| {
        rows.iter().map(|row| count(row).min(row.len().saturating_sub(1))).min().unwrap_or(0)
    };
    let leading = fewest(&|row| row.iter().take_while(is_number).count());
    let trailing = fewest(&|row| {
        row[leading..].iter().rev().take_while(is_number).count().min(row.len() - leading - 1)
    });
    let entries = |trailing: usize| {
        let entry = |row: &Vec<&str>| {
            let (before, rest) = row.split_at(leading);
            let (name, after) = rest.split_at(rest.len() - trailing);
            let [before, after] = [before, after].map(|words| numbers(&words.join(" ")));
            let in_order =
                if before.len() == 3 { [after, before] } else { [before, after] }.concat();
            (Entry::new(&name.join(" "), &in_order), in_order.len())
        };
        let (entries, counts): (Vec<Entry>, Vec<usize>) = rows.iter().map(entry).unzip();
        let names = BTreeSet::from_iter(entries.iter().map(|entry| &entry.name));
        let is_sound = counts.iter().all(|count| [0, 1, 3, 4].contains(count))
            && (names.len() > 1 || entries.len() == 1);
        (trailing == 0 || is_sound).then_some(entries)
    };
    (0..=trailing).rev().find_map(entries).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn named(legend: &Legend) -> Vec<(u32, &str)> {
        legend.by_index.iter().map(|(&index, name)| (index, name.as_str())).collect()
    }

    #[test]
    fn the_tools_lists_name_the_same_values() {
        for (content, has_colours) in [
            ("Pixel Value, Class\n0, sky\n1, traffic light\n", false),
            ("__ignore__\r\nsky\r\ntraffic light", false),
            ("sky, traffic light\n", false),
            ("Grauwert,Klasse\n0,sky\n1,traffic light\n", false),
            ("sep=;\nOur classes\nid;name\n0;sky\n1;traffic light\n", false),
            ("id name\n0 sky\n1 traffic light\n", false),
            ("1: traffic light\n0: sky\n", false),
            ("sky = 0\n\ntraffic light = 1\n", false),
            ("Idx\tRatio\tName\n1\t0.5\ttraffic light\n0\t0.5\tsky\n", false),
            ("# label:color_rgb:parts:actions\nsky:0,0,0::\ntraffic light:128,0,64:bulb:\n", true),
            ("name,r,g,b\nsky,0,0,0\ntraffic light,128,0,64\n", true),
            ("NAME;RGB\nsky;\"0,0,0\"\ntraffic light;\"128,0,64\"\n;\n", true),
            ("0 0 0\tsky\n128 0 64\ttraffic light\n", true),
            ("#000000 sky\n#800040 traffic light\n", true),
            ("0 sky (0, 0, 0)\n1 traffic light (128, 0, 64)\n", true),
        ] {
            let legend = Legend::of_lines(content);
            assert_eq!(named(&legend), [(0, "sky"), (1, "traffic light")], "{content}");
            assert_eq!(legend.by_colour.contains_key(&[128, 0, 64]), has_colours, "{content}");
        }
        for content in [r#"["a", "b"]"#, r#"{"1": "b", "0": "a"}"#, r#"{"b": 1, "a": 0}"#] {
            assert_eq!(named(&Legend::of_json(content)), [(0, "a"), (1, "b")]);
        }
    }

    #[test]
    fn a_number_that_is_no_index_stays_in_the_name() {
        for (content, names) in [
            ("stroma\ngleason 3\n", ["stroma", "gleason 3"]),
            ("grade 3\ngrade 4\n", ["grade 3", "grade 4"]),
            ("class 3\nclass 4\n", ["class 3", "class 4"]),
            ("0 grade 3\n1 stage 4\n", ["grade 3", "stage 4"]),
            ("grade 3 0 0 0\ngrade 4 9 9 9\n", ["grade 3", "grade 4"]),
            ("7\n8\n", ["7", "8"]),
        ] {
            assert_eq!(named(&Legend::of_lines(content)), [(0, names[0]), (1, names[1])]);
        }
    }

    #[test]
    fn no_text_is_too_odd_to_read() {
        let pieces = ["name", "é", "1", "300", "#00ff00", "-", ",", " ", ":", "\"", "\n", ""];
        for number in 0..pieces.len().pow(4) {
            let piece = |place: u32| pieces[number / pieces.len().pow(place) % pieces.len()];
            let legend = Legend::of_lines(&[0, 1, 2, 3].map(piece).concat());
            assert!(legend.by_index.values().all(|name| !name.is_empty()));
        }
    }
}
