//! A COCO file with every field, for what the dataset model does not hold.

use std::collections::HashMap;
use std::path::Path;

use serde_json::Value;

use crate::keys::without_zero_decimals;
use crate::{Error, Result, json, text};

pub(crate) struct Original {
    /// All but its images and annotations.
    pub(crate) rest: Value,
    /// By its id, each image's entry and annotations.
    pub(crate) images: HashMap<String, (Value, Vec<Value>)>,
}

fn id_of(value: &Value) -> String {
    without_zero_decimals(&text::from_json(value)).into()
}

impl Original {
    pub(crate) fn read(path: &Path) -> Result<Self> {
        let content = json::read(path)?;
        let mut rest: Value =
            serde_json::from_str(&content).map_err(|error| Error::json(path, &error))?;
        let [images, annotations] = ["images", "annotations"].map(|key| match rest[key].take() {
            Value::Array(entries) => entries,
            _ => Vec::new(),
        });
        let mut images: HashMap<_, _> =
            images.into_iter().map(|image| (id_of(&image["id"]), (image, Vec::new()))).collect();
        for annotation in annotations.into_iter().filter(|entry| !entry["category_id"].is_null()) {
            images
                .get_mut(&id_of(&annotation["image_id"]))
                .into_iter()
                .for_each(|(_, of_image)| of_image.push(annotation.clone()));
        }
        Ok(Self { rest, images })
    }
}
