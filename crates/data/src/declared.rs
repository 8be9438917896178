//! What the files at a dataset's root declare of its licence and its parents.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::vocabulary::lower_name;
use crate::walk::{entries, is_image};
use crate::{Dataset, files, text};

const CARD: &str = "README.md";
const LICENCE_FILES: [&str; 3] = ["license", "licence", "copying"];
/// Roboflow states the licence in these.
const READ_ME_FILES: [&str; 2] = ["readme.dataset.txt", "readme.roboflow.txt"];

#[derive(Default)]
pub struct Declared {
    pub licence: Option<String>,
    pub parents: Vec<String>,
}

/// `LICENSE`, `licence.md` or `LICENSE-CC-BY`, but not `license_plates.jpg`.
fn is_licence_file(file: &Path) -> bool {
    let name = lower_name(file);
    let bare = [".txt", ".md"].iter().find_map(|end| name.strip_suffix(end)).unwrap_or(&name);
    let mut rests = LICENCE_FILES.iter().filter_map(|start| bare.strip_prefix(start));
    rests.any(|rest| rest.is_empty() || (name == bare && rest.starts_with('-') && !is_image(file)))
}

/// Whether a file may state a licence, or the credit that one asks for.
pub(crate) fn is_notice(file: &Path) -> bool {
    let name = lower_name(file);
    is_licence_file(file)
        || READ_ME_FILES.contains(&&*name)
        || ["notice", "notice.txt", "readme.md"].contains(&&*name)
}

fn texts(value: &Value) -> Vec<String> {
    let all = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    all.iter().filter_map(|text| text.as_str().map(String::from)).collect()
}

/// The files at a dataset's root and beside its configuration. One that cannot be read says nothing.
struct Notices {
    files: Vec<PathBuf>,
    card: Value,
    configuration: Value,
}

impl Notices {
    fn of(dataset: &Dataset) -> Self {
        let root = Path::new(".").join(&dataset.root);
        let yaml = |text: &str| serde_saphyr::from_str::<Value>(text).ok();
        let card = text::read(&root.join(CARD))
            .ok()
            .and_then(|card| yaml(card.strip_prefix("---")?.split("\n---").next()?));
        let named = dataset.sources.first().filter(|_| dataset.format == crate::Format::Yolo);
        let configuration = named
            .into_iter()
            .chain([&root.join("data.yaml")])
            .find_map(|file| yaml(&text::read(file).ok()?).filter(Value::is_object));
        Self {
            files: entries(&root)
                .into_iter()
                .filter(|file| is_notice(file) && files::is_file(file))
                .collect(),
            card: card.unwrap_or_default(),
            configuration: configuration.unwrap_or_default(),
        }
    }

    fn named_licence(&self) -> Option<String> {
        let Self { card, configuration, .. } = self;
        let stated = [
            &card["license_name"],
            &card["license"],
            &configuration["license"],
            &configuration["roboflow"]["license"],
        ];
        stated.into_iter().flat_map(texts).find(|name| name != "other")
    }

    fn parents(&self) -> Vec<String> {
        texts(&self.card["source_datasets"]).into_iter().filter(|name| name != "original").collect()
    }
}

impl Declared {
    /// Reads a Hugging Face card, a YOLO configuration or a licence file.
    pub fn of(dataset: &Dataset) -> Self {
        let notices = Notices::of(dataset);
        let mut files = notices.files.iter().filter(|file| is_licence_file(file));
        Self {
            licence: notices
                .named_licence()
                .or_else(|| files.find_map(|file| text::read(file).ok())),
            parents: notices.parents(),
        }
    }

    /// The names and contents of the files that a dataset made from this one must have. A card keeps
    /// its licence, parents and text, but not what it says of the old files.
    pub fn to_carry_over(dataset: &Dataset) -> Vec<(PathBuf, Vec<u8>)> {
        let notices = Notices::of(dataset);
        let (cards, others): (Vec<&PathBuf>, Vec<_>) =
            notices.files.iter().partition(|file| lower_name(file) == "readme.md");
        let copy = |file: &PathBuf| Some((file.file_name()?.into(), files::read(file).ok()?));
        let mut files: Vec<_> = others.into_iter().filter_map(copy).collect();
        let mut facts = String::new();
        facts.extend(
            notices.named_licence().map(|name| format!("license: {}\n", Value::from(name))),
        );
        if !notices.parents().is_empty() {
            facts += &format!("source_datasets: {}\n", Value::from(notices.parents()));
        }
        let card = cards.first().and_then(|file| text::read(file).ok()).unwrap_or_default();
        let body = card.strip_prefix("---").and_then(|rest| rest.split_once("\n---"));
        let body = body.map_or(&*card, |(_, body)| body).trim_start();
        if !facts.is_empty() {
            files.push((CARD.into(), format!("---\n{facts}---\n\n{body}").into()));
        } else if LICENCE_FILES.iter().any(|word| body.to_lowercase().contains(word)) {
            files.push((CARD.into(), body.into()));
        }
        files
    }
}
