//! Keeps images' paths, and this machine's, out of a document that is made to be sent.

use std::borrow::Cow;
use std::collections::HashSet;
use std::ops::Range;
use std::path::Path;

use corpus::Corpus;
use data::{Dataset, Format, Frame};
use evaluation::Evaluation;
use report::Report;

/// This stands in the place of a path.
const WITHHELD: &str = "[file]";
const LONGEST_NAME: usize = 300;
/// A shorter number may be a count, and a shorter word a unit.
const FEWEST_DIGITS: usize = 6;
const FEWEST_SIGNS: usize = 4;

/// Every path that a report on these datasets might quote.
pub(crate) fn paths_in(corpus: &Corpus) -> Vec<String> {
    let of_dataset = |dataset: &Dataset| {
        let images =
            dataset.images.iter().flat_map(|image| [&image.path].into_iter().chain(&image.masks));
        let unread = dataset.unread.iter().map(|file| &file.path).chain(&dataset.unannotated);
        // A folder of images is read with a note on its other files.
        let is_folder = matches!(dataset.format, Format::Folders | Format::Dicom | Format::Video);
        let others = is_folder.then(|| data::files_under(&dataset.root).ok()).flatten();
        let all = images.chain(unread).chain(others.iter().flatten());
        Vec::from_iter(all.map(|path| dataset.shown(path)))
    };
    corpus.datasets.iter().flat_map(of_dataset).collect()
}

/// The same for a test set, whose tables may name images that are not on this machine.
pub(crate) fn paths_tested(evaluation: &Evaluation) -> Vec<String> {
    let field = evaluation.deployment.field.iter().map(|field| &field.sample);
    let tables = [&evaluation.test].into_iter().chain(field).map(|sample| &sample.table);
    let named = tables.filter_map(|table| Some(table.cells(table.key_column().ok()?))).flatten();
    let of_cases = evaluation.cases.iter().flat_map(|cases| cases.image_names.iter().cloned());
    named
        .map(String::from)
        .chain(of_cases)
        .chain(evaluation.corpus.iter().flat_map(paths_in))
        .collect()
}

/// Knows the names of a run's images, and finds them in texts.
#[derive(Default)]
pub(crate) struct Redactor {
    /// These are withheld wherever they stand.
    names: HashSet<String>,
    /// These could be ordinary words or numbers, so they are withheld only before an extension.
    stems: HashSet<String>,
}

impl Redactor {
    pub(crate) fn new(reports: &[Report]) -> Self {
        let datasets = || reports.iter().flat_map(|report| &report.datasets);
        let skipped = datasets().flat_map(|dataset| &dataset.skipped).map(|file| &file.path);
        let mut redactor = Self::default();
        let paths = reports.iter().flat_map(|report| &report.image_paths).chain(skipped);
        paths.for_each(|path| redactor.learn(path));
        for class in datasets().flat_map(|dataset| dataset.classes.keys()) {
            redactor.names.remove(class);
        }
        redactor
    }

    fn learn(&mut self, path: &str) {
        let (file, _) = Frame::split(Path::new(path));
        let [name, stem] = [file.file_name(), file.file_stem()]
            .map(|part| part.unwrap_or_default().to_string_lossy());
        let spellings = [path, &file.to_string_lossy(), &name, &stem].map(String::from);
        self.names.extend(spellings.into_iter().filter(|spelling| is_telling(spelling)));
        self.stems.insert(stem.into());
    }

    /// Rewrites its texts. The lists of images behind its findings keep their paths.
    pub(crate) fn redact_texts(&self, report: &mut Report) {
        report.rewrite_all_but_paths(&|text| self.redacted(text));
    }

    /// Leaves no picture in the report, and no path.
    pub(crate) fn redact(&self, report: &mut Report) {
        report.drop_pictures();
        report.rewrite(&|text| self.redacted(text));
        let skipped = report.datasets.iter_mut().flat_map(|dataset| &mut dataset.skipped);
        skipped.for_each(|file| file.path = WITHHELD.into());
    }

    fn redacted<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let (mut redacted, mut done) = (String::new(), 0);
        for start in boundaries(text) {
            let Some(found) = (start >= done).then(|| self.path_at(text, start)).flatten() else {
                continue;
            };
            redacted += &text[done..found.start.max(done)];
            redacted += WITHHELD;
            done = found.end;
        }
        without_machine_paths(&(redacted + &text[done..])).into()
    }

    /// The whole path, if an image's name or the extension of an image begins at `start`.
    fn path_at(&self, text: &str, start: usize) -> Option<Range<usize>> {
        let rest = &text[start..];
        let is_name = |&end: &usize| {
            let (name, after) = rest.split_at(end);
            let has_extension = after
                .strip_prefix('.')
                .is_some_and(|ending| ending.starts_with(char::is_alphabetic));
            self.names.contains(name)
                || has_extension && self.stems.contains(name)
                || !name.contains(ends_path) && data::is_named_as_image(Path::new(name))
        };
        let ends = boundaries(rest).take_while(|&end| end <= LONGEST_NAME);
        let end = start + ends.filter(|&end| end > 0).filter(is_name).last()?;
        let before = text[..start].rsplit(ends_path).next().unwrap_or_default();
        let after = text[end..].split(ends_path).next().unwrap_or_default();
        Some(start - before.len()..end + after.trim_end_matches(['.', ':']).len())
    }
}

fn is_telling(name: &str) -> bool {
    match name.bytes().all(|sign| sign.is_ascii_digit()) {
        true => name.len() >= FEWEST_DIGITS,
        false => {
            name.len() >= FEWEST_SIGNS
                && !name.chars().all(char::is_alphabetic)
                && data::number(name).is_none()
        }
    }
}

fn ends_path(sign: char) -> bool {
    sign.is_whitespace() || "()[]`'\",;".contains(sign)
}

/// The places in a text that lie within no word or number.
fn boundaries(text: &str) -> impl Iterator<Item = usize> {
    let is_within_word = |&place: &usize| {
        text[..place].ends_with(char::is_alphanumeric)
            && text[place..].starts_with(char::is_alphanumeric)
    };
    let places = text.char_indices().map(|(place, _)| place).chain([text.len()]);
    places.filter(move |place| !is_within_word(place))
}

/// Keeps only the last part of an absolute path, as the rest says who and where its user is.
pub(crate) fn shortened(path: &str) -> Cow<'_, str> {
    match Path::new(path).file_name().filter(|_| Path::new(path).is_absolute()) {
        Some(name) => format!("…/{}", name.display()).into(),
        None => path.into(),
    }
}

/// A word such as the class `/m/01g317` is told from a path by its first folder, which does not exist.
fn without_machine_paths(text: &str) -> String {
    let (mut cleaned, mut rest) = (String::new(), text);
    while let Some(word) = rest.split_inclusive(ends_path).next() {
        let top = Path::new(word).ancestors().filter(|folder| folder.file_name().is_some()).last();
        if !top.is_some_and(|top| top.is_absolute() && top.is_dir()) {
            cleaned += word;
            rest = &rest[word.len()..];
            continue;
        }
        // A folder's name may hold spaces.
        let separators = rest.match_indices(std::path::is_separator).map(|(place, _)| place);
        let folder =
            separators.take_while(|&end| end == 0 || Path::new(&rest[..end]).is_dir()).last();
        let start = folder.unwrap_or_default();
        let end = rest[start..].find(ends_path).map_or(rest.len(), |length| start + length);
        cleaned += &shortened(&rest[..end]);
        rest = &rest[end..];
    }
    cleaned
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_go_and_words_and_numbers_stay() {
        let mut redactor = Redactor::default();
        for path in ["Ann Lee/left eye.png", "test/12.jpg", "a/test.jpg", "MRN77/IM1", "v.mp4#t=2"]
        {
            redactor.learn(path);
        }
        for (text, expected) in [
            ("Such as in data/Ann Lee/left eye.png.", "Such as in [file]."),
            ("12 of 12.5 test images (labels/12.txt): no", "12 of 12.5 test images ([file]): no"),
            ("MRN77/IM1 and v.mp4#t=3.5, or b/unknown.JPG", "[file] and [file], or [file]"),
            (
                "Set it in secondpoll.toml for /m/01g317.",
                "Set it in secondpoll.toml for /m/01g317.",
            ),
        ] {
            assert_eq!(redactor.redacted(text), expected);
        }
    }

    #[test]
    fn a_path_of_this_machine_keeps_its_last_part() {
        let scratch = tempfile::tempdir().unwrap();
        let folder = scratch.path().join("Ann Lee");
        std::fs::create_dir(&folder).unwrap();
        let text = format!("Joined {} to 3/4 of them.", folder.join("visits.csv").display());
        assert_eq!(without_machine_paths(&text), "Joined …/visits.csv to 3/4 of them.");
    }
}
