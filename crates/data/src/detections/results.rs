//! COCO results: a JSON list, JSON Lines, or the `annotations` of a COCO file. Also the lists with an
//! entry for each image that Detectron2 and Torchvision give.

use std::collections::HashMap;
use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

use super::{Key, Written};
use crate::readers::coco::masks::Extent;
use crate::readers::coco::rect_of;
use crate::readers::coco::values::{Id, Number};
use crate::walk::has_extension;
use crate::{BoxFormat, Error, Mask, Result, json, text};

#[derive(Deserialize)]
struct Entry {
    image_id: Option<Id>,
    file_name: Option<Id>,
    category_id: Option<Id>,
    category_name: Option<Id>,
    bbox: Option<Vec<Number>>,
    segmentation: Option<Box<Outline>>,
    /// The four corners of an oriented box, as Ultralytics writes them.
    poly: Option<Box<Outline>>,
    /// Of these three the first counts, as pycocotools reads only `score`.
    score: Option<Number>,
    confidence: Option<Number>,
    conf: Option<Number>,
}

#[derive(Deserialize)]
#[serde(from = "Value")]
struct Outline(Option<Mask>, Extent);

impl From<Value> for Outline {
    fn from(value: Value) -> Self {
        Self(Mask::of_coco(&value), value.into())
    }
}

/// Its ids are its own, and may differ from the dataset's.
#[derive(Default, Deserialize)]
struct File {
    annotations: Vec<Entry>,
    images: Option<Vec<Named>>,
    categories: Option<Vec<Named>>,
}

#[derive(Deserialize)]
struct Named {
    id: Option<Id>,
    file_name: Option<Id>,
    name: Option<Id>,
}

/// Detectron2's entry for an image.
#[derive(Deserialize)]
struct Instances {
    instances: Vec<Entry>,
}

/// Torchvision's output for an image. Its boxes are corners.
#[derive(Deserialize)]
struct Arrays {
    image_id: Option<Id>,
    file_name: Option<Id>,
    boxes: Vec<[f64; 4]>,
    labels: Vec<Id>,
    scores: Vec<f64>,
}

pub(super) fn is_results(path: &Path) -> bool {
    let has_shapes = |head: String| {
        ["\"bbox\"", "\"boxes\"", "\"segmentation\"", "\"poly\""].iter().any(|key| head.contains(key))
            // A long list of images may come before the first box.
            || ["\"images\"", "\"file_name\"", "\"id\""].iter().all(|key| head.contains(key))
    };
    has_extension(path, &["json", "jsonl"]) && has_shapes(text::head(path))
}

pub(super) fn read(path: &Path) -> Result<Written> {
    let content = json::read(path)?;
    let head = text::head(path);
    if content.trim_start().starts_with('[')
        && head.contains("\"boxes\"")
        && !head.contains("\"bbox\"")
    {
        return read_arrays(path, &content);
    }
    let listed = |annotations| File { annotations, ..File::default() };
    let file = match content.trim_start() {
        list if list.starts_with('[') && head.contains("\"instances\"") => serde_json::from_str::<
            Vec<Instances>,
        >(&content)
        .map(|images| listed(images.into_iter().flat_map(|image| image.instances).collect())),
        list if list.starts_with('[') => serde_json::from_str(&content).map(listed),
        whole if whole.contains("\"annotations\"") => serde_json::from_str(&content),
        _ => serde_json::Deserializer::from_str(&content)
            .into_iter()
            .collect::<serde_json::Result<_>>()
            .map(listed),
    };
    let File { annotations, images, categories } =
        file.map_err(|error| Error::json(path, &error))?;
    drop(content);
    let [images, categories] = [images, categories].map(|list| {
        let pair = |named: Named| named.id.zip(named.file_name.or(named.name));
        list.into_iter().flatten().filter_map(pair).collect::<HashMap<_, _>>()
    });
    let key = |name: &Option<Id>, id: &Option<Id>, names: &HashMap<Id, Id>| {
        let name = name.as_ref().or_else(|| names.get(id.as_ref()?));
        Key::new(name.map(|name| &*name.0), id.as_ref().map(|id| &*id.0)).ok_or_else(|| {
            Error::new(path, "a detection lacks its `image_id` or `category_id`; add it")
        })
    };
    let mut written = Written::default();
    for entry in annotations {
        let image = key(&entry.file_name, &entry.image_id, &images)?;
        let category = key(&entry.category_name, &entry.category_id, &categories)?;
        // A mask without a pixel is a detection that touches nothing.
        let blank = entry.segmentation.is_some().then_some([0.0; 4]);
        written.has_segmentations |= entry.segmentation.is_some();
        written.has_stated_boxes |= entry.bbox.as_ref().is_some_and(|bbox| !bbox.is_empty());
        let (mask, extent) =
            entry.segmentation.or(entry.poly).map(|shape| (shape.0, shape.1)).unzip();
        let numbers = rect_of(entry.bbox, extent).map(|rect| {
            let [left, top, right, bottom] = rect.edges().map(f64::from);
            [left, top, right - left, bottom - top]
        });
        let advice = "a detection lacks a `bbox` of four numbers, or a `segmentation`; add it";
        let numbers = numbers.or(blank).ok_or_else(|| Error::new(path, advice))?;
        let score = entry.score.or(entry.confidence).or(entry.conf);
        let score =
            score.ok_or_else(|| Error::new(path, "a detection lacks its `score`; add it"))?;
        written.add(image, category, numbers, score.0);
        written.outline_last(mask.flatten());
    }
    Ok(written)
}

fn read_arrays(path: &Path, content: &str) -> Result<Written> {
    let images: Vec<Arrays> =
        serde_json::from_str(content).map_err(|error| Error::json(path, &error))?;
    let mut written = Written { order: BoxFormat::Xyxy, ..Written::default() };
    for Arrays { image_id, file_name, boxes, labels, scores } in images {
        let [name, id] = [&file_name, &image_id].map(|key| key.as_ref().map(|id| &*id.0));
        let is_whole = boxes.len() == labels.len() && boxes.len() == scores.len();
        let advice = "each entry needs an `image_id` or `file_name`, and as many `labels` and \
                      `scores` as `boxes`";
        let image =
            Key::new(name, id).filter(|_| is_whole).ok_or_else(|| Error::new(path, advice))?;
        for ((corners, label), score) in boxes.into_iter().zip(labels).zip(scores) {
            written.add(image.clone(), Key::of(&label.0), corners, score);
        }
    }
    Ok(written)
}
