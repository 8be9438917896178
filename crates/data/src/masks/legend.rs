//! The names of a mask's values, from a list beside the masks or from a well-known layout.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::walk::entries;
use crate::{Dataset, Format, Result, text};

const FILES: [&str; 9] = [
    "_classes.csv",
    "classes.csv",
    "class_dict.csv",
    "classes.txt",
    "class_names.txt",
    "labelmap.txt",
    "labels.txt",
    "label_colors.txt",
    "label_colours.txt",
];
const VOC: &str = "background aeroplane bicycle bird boat bottle bus car cat chair cow diningtable \
                   dog horse motorbike person pottedplant sheep sofa train tvmonitor";
/// By `labelIds`. Those that its benchmark does not score are void.
const CITYSCAPES: &str = "void void void void void void void road sidewalk void void building wall \
                          fence void void void pole void traffic_light traffic_sign vegetation \
                          terrain sky person rider car truck bus void void train motorcycle bicycle";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Legend {
    pub file: Option<PathBuf>,
    pub by_index: BTreeMap<u32, String>,
    pub by_colour: BTreeMap<[u8; 3], String>,
}

/// Empty if nothing names the values.
pub fn legend(dataset: &Dataset) -> Result<Legend> {
    let Some(mask) = dataset.images.iter().find_map(|image| image.masks.first()) else {
        return Ok(Legend::default());
    };
    let mask = dataset.root.join(mask);
    let is_near =
        |folder: &&Path| folder.starts_with(&dataset.root) || Some(*folder) == mask.parent();
    let near = mask.ancestors().skip(1).filter(is_near).chain([&*dataset.root]);
    let is_list = |file: &PathBuf| {
        file.file_name().is_some_and(|own| FILES.iter().any(|name| own.eq_ignore_ascii_case(name)))
    };
    let look_into = |folder: &Path| {
        FILES.iter().for_each(|name| opened::note(&folder.join(name)));
        entries(&Path::new(".").join(folder))
    };
    if let Some(file) = near.flat_map(look_into).find(is_list) {
        return Ok(Legend { file: Some(file.clone()), ..parse(&text::read(&file)?) });
    }
    let is_voc = dataset.format == Format::Voc
        && dataset.classes.iter().all(|class| VOC.split(' ').any(|name| name == class));
    let names = match mask.to_string_lossy() {
        name if name.ends_with("_labelIds.png") => CITYSCAPES,
        name if is_voc && name.contains("SegmentationClass") => VOC,
        _ => "",
    };
    let by_index = (0..).zip(names.split_whitespace().map(|name| name.replace('_', " "))).collect();
    Ok(Legend { by_index, ..Legend::default() })
}

/// A line has a name, and in any order an index, a colour, both or neither.
fn parse(content: &str) -> Legend {
    let row = |(_, line): (u64, &str)| {
        let cells = line.split([',', ';', ':', '\t', ' ', '"']).filter(|cell| !cell.is_empty());
        let (numbers, words): (Vec<&str>, Vec<&str>) =
            cells.partition(|own| own.parse::<u16>().is_ok());
        (numbers.iter().filter_map(|own| own.parse().ok()).collect::<Vec<u32>>(), words.join(" "))
    };
    let mut rows: Vec<_> =
        text::lines(content).filter(|own| !own.1.starts_with('#')).map(row).collect();
    if rows.iter().any(|(numbers, _)| !numbers.is_empty()) {
        rows.retain(|(numbers, _)| !numbers.is_empty());
    }
    // LabelMe lists its void before class 0.
    rows.retain(|(_, name)| name != "__ignore__" && !name.is_empty());
    let mut legend = Legend::default();
    for (place, (numbers, name)) in (0..).zip(rows) {
        if let Some(colour) = numbers.last_chunk::<3>() {
            legend.by_colour.insert(colour.map(|level| level as u8), name.clone());
        }
        legend.by_index.insert(if numbers.len() % 3 == 1 { numbers[0] } else { place }, name);
    }
    legend
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tools_lists_name_the_same_values() {
        for (content, has_colours) in [
            ("Pixel Value, Class\n0, sky\n1, traffic light\n", false),
            ("__ignore__\r\nsky\r\ntraffic light", false),
            ("# label:color_rgb:parts:actions\nsky:0,0,0::\ntraffic light:128,0,64::\n", true),
            ("name,r,g,b\nsky,0,0,0\ntraffic light,128,0,64\n", true),
            ("0 0 0\tsky\n128 0 64\ttraffic light\n", true),
        ] {
            let legend = parse(content);
            assert_eq!(legend.by_index, [(0, "sky".into()), (1, "traffic light".into())].into());
            assert_eq!(legend.by_colour.contains_key(&[128, 0, 64]), has_colours);
        }
    }
}
