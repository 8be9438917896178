//! COCO JSON, one file for each split. Masks, key points and other fields are carried over.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Detail, LARGEST_ID, Output, corner_and_size};
use crate::readers::coco::original::Original;
use crate::text::{self, spelt};
use crate::{Image, Rect, Result};

fn in_detail(annotation: &Value, detail: Detail) -> Value {
    const FIELDS: [&str; 5] = ["bbox", "area", "segmentation", "keypoints", "num_keypoints"];
    let is_kept = |key: &str| match detail {
        Detail::Boxes => key == FIELDS[0],
        Detail::Shapes => FIELDS.contains(&key),
        Detail::Everything => true,
    };
    let fields = annotation.as_object().into_iter().flatten();
    Value::Object(
        fields
            .filter(|(key, _)| is_kept(key))
            .map(|(key, value)| (key.clone(), value.clone()))
            .collect(),
    )
}

/// LVIS's lists stay in any case, as scoring depends on them.
fn image_in_detail(entry: &Value, detail: Detail) -> Value {
    const FIELDS: [&str; 2] = ["neg_category_ids", "not_exhaustive_category_ids"];
    let fields = entry.as_object().into_iter().flatten();
    let kept = fields.filter(|(key, _)| detail != Detail::Shapes || FIELDS.contains(&key.as_str()));
    Value::Object(kept.map(|(key, value)| (key.clone(), value.clone())).collect())
}

impl Output<'_> {
    /// The mask that the image holds for the box at this place, if shapes are to be carried over.
    pub(super) fn segmentation<'a>(&self, image: &'a Image, place: usize) -> Option<&'a Value> {
        let are_kept =
            self.detail > Detail::Boxes && image.segmentations.len() == image.boxes.len();
        image.segmentations.get(place).filter(|mask| are_kept && !mask.is_null())
    }
}

pub(super) fn write(output: &Output) -> Result<()> {
    let (dataset, (names, ids)) = (output.dataset, output.numbering(1));
    let files: BTreeSet<&Path> =
        dataset.images.iter().filter_map(|image| image.annotation.as_deref()).collect();
    let originals = files
        .iter()
        .map(|&file| Ok((file, Original::read(file)?)))
        .collect::<Result<HashMap<_, _>>>()?;
    let original = |image: &Image| {
        originals.get(image.annotation.as_deref()?)?.images.get(image.id.as_deref()?)
    };
    let rest = files.first().map_or(json!({ "info": {} }), |file| originals[file].rest.clone());
    let category = |(&id, name): (&u64, &String)| {
        let declared = rest["categories"].as_array().into_iter().flatten().find(|category| {
            crate::class_key(&text::from_json(&category["name"])) == crate::class_key(name)
        });
        let mut entry = declared.cloned().unwrap_or(json!({ "name": name }));
        entry["id"] = id.into();
        entry
    };
    let categories: Value = names.iter().map(category).collect();
    // Predictions name images by their ids, so those are kept unless two files gave out the same.
    let stated =
        |image: &Image| image.id.as_deref()?.parse().ok().filter(|&id: &u64| id < LARGEST_ID);
    let (mut taken, mut last) =
        (BTreeSet::new(), dataset.images.iter().filter_map(stated).max().unwrap_or(0));
    let mut annotation_count = 0;
    for (split, members) in output.splits() {
        let (mut images, mut annotations) = (Vec::new(), Vec::new());
        for (image, place) in members {
            let id = stated(image).filter(|&id| taken.insert(id)).unwrap_or_else(|| {
                last += 1;
                last
            });
            let mut entry = original(image)
                .map_or(json!({}), |(entry, _)| image_in_detail(entry, output.detail));
            (entry["id"], entry["file_name"]) =
                (id.into(), spelt(&place.iter().skip(1).collect::<std::path::PathBuf>()).into());
            if let Some([width, height]) = image.space.extent() {
                (entry["width"], entry["height"]) = ((width as u32).into(), (height as u32).into());
            }
            images.push(entry);
            // The reader made one box of each annotation, in order, unless some had no shape.
            let carried = original(image)
                .map(|(_, annotations)| annotations)
                .filter(|annotations| annotations.len() == image.boxes.len());
            for (place, object) in image.boxes.iter().enumerate() {
                let (mut entry, bbox) = (
                    carried.map_or(json!({}), |annotations| {
                        in_detail(&annotations[place], output.detail)
                    }),
                    corner_and_size(object.rect),
                );
                annotation_count += 1;
                (entry["id"], entry["image_id"]) = (annotation_count.into(), id.into());
                (entry["category_id"], entry["iscrowd"]) =
                    (ids[object.class].into(), u8::from(object.crowd).into());
                if let Some(mask) = output.segmentation(image, place) {
                    entry["segmentation"] = mask.clone();
                }
                // The original's numbers stay unless they were read in another format than COCO's.
                let stated =
                    <[f64; 4]>::deserialize(&entry["bbox"]).map(Rect::from_corner_and_size);
                let differs = stated.is_ok_and(|rect| rect.area() > 0.0 && rect != object.rect);
                if differs || !entry["bbox"][3].is_number() {
                    entry["bbox"] = bbox.into();
                }
                if !entry["area"].is_number() {
                    entry["area"] = (bbox[2] * bbox[3]).into();
                }
                annotations.push(entry);
            }
            for class in output.tags(image) {
                annotation_count += 1;
                annotations.push(
                    json!({ "id": annotation_count, "image_id": id, "category_id": ids[class] }),
                );
            }
        }
        let mut file = rest.clone();
        (file["images"], file["annotations"], file["categories"]) =
            (images.into(), annotations.into(), categories.clone());
        let name = format!("instances_{split}");
        output
            .save(format!("annotations/{}.json", name.trim_end_matches('_')), file.to_string())?;
    }
    Ok(())
}
