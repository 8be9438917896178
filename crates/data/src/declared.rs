//! What the files at a dataset's root declare of its licence and its parents.

use std::path::Path;

use serde_json::Value;

use crate::text;

#[derive(Default)]
pub struct Declared {
    pub licence: Option<String>,
    pub parents: Vec<String>,
}

impl Declared {
    /// From a Hugging Face card, a YOLO configuration or a licence file. One that cannot be read declares nothing.
    pub fn at(root: &Path) -> Self {
        let read = |name: &str| text::read(&root.join(name)).ok();
        let yaml = |text: &str| serde_saphyr::from_str::<Value>(text).ok();
        let card = read("README.md")
            .and_then(|own| yaml(own.strip_prefix("---")?.split("\n---").next()?))
            .unwrap_or_default();
        let configuration = read("data.yaml").and_then(|own| yaml(&own)).unwrap_or_default();
        let texts = |value: &Value| {
            value
                .as_array()
                .map_or(vec![value], |all| all.iter().collect())
                .into_iter()
                .filter_map(|own| own.as_str().map(String::from))
                .collect::<Vec<_>>()
        };
        let stated = [
            &card["license_name"],
            &card["license"],
            &configuration["license"],
            &configuration["roboflow"]["license"],
        ];
        let files = [
            "LICENSE",
            "LICENSE.txt",
            "LICENSE.md",
            "LICENCE",
            "LICENCE.txt",
            "license.txt",
            "COPYING",
        ];
        Self {
            licence: stated
                .into_iter()
                .flat_map(texts)
                .find(|own| own != "other")
                .or_else(|| files.into_iter().find_map(read)),
            parents: texts(&card["source_datasets"])
                .into_iter()
                .filter(|own| own != "original")
                .collect(),
        }
    }
}
