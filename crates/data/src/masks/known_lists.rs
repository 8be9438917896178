//! The classes of datasets whose masks come without a list.

use std::collections::BTreeMap;
use std::path::Path;

use super::legend_text::Legend;
use crate::{Dataset, Format};

const VOID: &str = "void";
const VOC: &str = "background aeroplane bicycle bird boat bottle bus car cat chair cow diningtable \
                   dog horse motorbike person pottedplant sheep sofa train tvmonitor";
/// The 150 classes of the scene parsing benchmark follow 0, which it does not score.
const ADE20K: &str = "void wall building sky floor tree ceiling road bed windowpane grass cabinet \
    sidewalk person earth door table mountain plant curtain chair car water painting sofa shelf \
    house sea mirror rug field armchair seat fence desk rock wardrobe lamp bathtub railing cushion \
    base box column signboard chest_of_drawers counter sand sink skyscraper fireplace refrigerator \
    grandstand path stairs runway case pool_table pillow screen_door stairway river bridge bookcase \
    blind coffee_table toilet flower book hill bench countertop stove palm kitchen_island computer \
    swivel_chair boat bar arcade_machine hovel bus towel light truck tower chandelier awning \
    streetlight booth television airplane dirt_track apparel pole land bannister escalator ottoman \
    bottle buffet poster stage van ship fountain conveyer_belt canopy washer plaything \
    swimming_pool stool barrel basket waterfall tent bag minibike cradle oven ball food step tank \
    trade_name microwave pot animal bicycle lake dishwasher screen blanket sculpture hood sconce \
    vase traffic_light tray ashcan fan pier crt_screen plate monitor bulletin_board shower radiator \
    glass clock flag";
/// The name, `labelId` and colour of each scored class, in the order of the `trainIds`.
const CITYSCAPES: [(&str, u32, [u8; 3]); 19] = [
    ("road", 7, [128, 64, 128]),
    ("sidewalk", 8, [244, 35, 232]),
    ("building", 11, [70, 70, 70]),
    ("wall", 12, [102, 102, 156]),
    ("fence", 13, [190, 153, 153]),
    ("pole", 17, [153, 153, 153]),
    ("traffic light", 19, [250, 170, 30]),
    ("traffic sign", 20, [220, 220, 0]),
    ("vegetation", 21, [107, 142, 35]),
    ("terrain", 22, [152, 251, 152]),
    ("sky", 23, [70, 130, 180]),
    ("person", 24, [220, 20, 60]),
    ("rider", 25, [255, 0, 0]),
    ("car", 26, [0, 0, 142]),
    ("truck", 27, [0, 0, 70]),
    ("bus", 28, [0, 60, 100]),
    ("train", 31, [0, 80, 100]),
    ("motorcycle", 32, [0, 0, 230]),
    ("bicycle", 33, [119, 11, 32]),
];
const CITYSCAPES_VOID_COLOURS: [[u8; 3]; 10] = [
    [0, 0, 0],
    [111, 74, 0],
    [81, 0, 81],
    [250, 170, 160],
    [230, 150, 140],
    [180, 165, 180],
    [150, 100, 100],
    [150, 120, 90],
    [0, 0, 90],
    [0, 0, 110],
];

/// Returns the list that goes with the name of this mask, or else an empty one.
pub(super) fn of_layout(dataset: &Dataset, mask: &Path) -> Legend {
    let name = mask.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
    let is_voc = dataset.format == Format::Voc
        && mask.to_string_lossy().contains("SegmentationClass")
        && dataset.classes.iter().all(|class| VOC.split(' ').any(|name| name == class));
    let ends_with = |endings: &[&str]| endings.iter().any(|ending| name.ends_with(ending));
    if ends_with(&["_labeltrainids", "_trainids"]) {
        let legend = cityscapes();
        Legend { by_index: legend.by_other_index, by_other_index: legend.by_index, ..legend }
    } else if ends_with(&["_labelids", "_gtfine_color", "_gtcoarse_color"]) {
        cityscapes()
    } else if name.starts_with("ade_") && name.ends_with(|sign: char| sign.is_ascii_digit()) {
        of_names(ADE20K)
    } else if is_voc {
        of_names(VOC)
    } else {
        Legend::default()
    }
}

/// ADE20K's own file follows each name with its synonyms, and leaves out the void.
pub(super) fn complete_ade(legend: &mut Legend) {
    for name in legend.by_index.values_mut() {
        name.truncate(name.find([',', ';']).unwrap_or(name.len()));
    }
    legend.by_index.entry(0).or_insert(VOID.into());
}

fn of_names(names: &str) -> Legend {
    let by_index = (0..).zip(names.split(' ').map(|name| name.replace('_', " "))).collect();
    Legend { by_index, states_indices: true, ..Legend::default() }
}

fn cityscapes() -> Legend {
    let mut by_index = BTreeMap::from_iter((0..=33).map(|id| (id, VOID.to_owned())));
    by_index.extend(CITYSCAPES.map(|(name, id, _)| (id, name.into())));
    let void_colours = CITYSCAPES_VOID_COLOURS.map(|colour| (colour, VOID.to_owned()));
    let colours = CITYSCAPES.map(|(name, _, colour)| (colour, name.into()));
    Legend {
        file: None,
        by_index,
        states_indices: true,
        by_colour: void_colours.into_iter().chain(colours).collect(),
        by_other_index: (0..).zip(CITYSCAPES.map(|(name, ..)| name.into())).collect(),
    }
}

#[test]
fn ade20k_has_150_classes_after_its_void() {
    let names = of_names(ADE20K).by_index;
    assert_eq!(names.len(), 151);
    assert_eq!([45, 100, 150].map(|index| &*names[&index]), ["chest of drawers", "buffet", "flag"]);
}
