//! Which class each value of a dataset's masks stands for. No file says so, but all together do.

use std::collections::{BTreeMap, BTreeSet};

use data::masks::{Coding, IgnoreIndex, Legend, MaskValues, Segmentation, VOID};
use readings::Evidence;
use vision::{COLOUR, LabelMap, spelt_value};

use super::levels::{self, SoftEdges, WIDE_GAP};
use super::naming::{self, Names, is_background, is_void};
use super::palette::PaletteUse;
use super::questions::Questions;
use super::{kind, void};
use crate::images::tally;

const BACKGROUND: &str = "background";

/// The files that say what a dataset's masks mean.
pub(super) struct Sources<'a> {
    pub(super) maps: &'a [&'a LabelMap],
    pub(super) legend: &'a Legend,
    /// It is empty unless the values are the indices of palettes.
    pub(super) palette: &'a PaletteUse,
    /// The classes that the files' folders or names would give, if each file showed one.
    pub(super) file_classes: &'a BTreeSet<String>,
}

pub(super) struct Meaning {
    pub(super) segmentation: Segmentation,
    pub(super) in_words: &'static str,
    pub(super) has_soft_edges: bool,
    /// Each file shows the class that its folder or name gives.
    pub(super) has_class_files: bool,
    /// The names of its classes come from the legend.
    pub(super) is_named: bool,
}

impl Meaning {
    pub(super) fn settle(sources: &Sources, questions: &mut Questions) -> Self {
        let Sources { maps, legend, palette, file_classes } = *sources;
        let stated_void = questions.stated.ignore_index.and_then(|index| index.0).map(u32::from);
        let mut drawn = levels::drawn(maps);
        drawn.iter_mut().for_each(|values| values.retain(|&value| Some(value) != stated_void));
        let masks_with = tally(drawn.iter().flatten().copied());
        let values = BTreeSet::from_iter(masks_with.keys().copied());
        drawn.iter_mut().for_each(|values| values.retain(|&value| value != 0));

        let soft_edges = SoftEdges::find(maps, stated_void);
        let to_name = soft_edges.map_or(values.clone(), |edges| [0, edges.full].into());
        let names =
            naming::fit(legend, &to_name, palette, is_mostly_zero(maps) || !values.contains(&0));
        let is_object = |(value, name): &&(u32, String)| *value != 0 && !is_void(name);
        let facts = kind::Values {
            maps,
            objects: &drawn,
            soft_edges,
            is_listed: names.iter().filter(is_object).count() > 1,
            has_class_files: !file_classes.is_empty(),
        };
        let kind = questions.settle(kind::QUESTION, &facts.answers());
        let shows_one_thing = facts.binary_evidence() > Evidence::RuledOut;
        let has_class_files =
            kind == MaskValues::Classes && shows_one_thing && facts.has_class_files;
        let has_class_values = kind == MaskValues::Classes && !has_class_files;
        let could_be_void =
            if shows_one_thing && !has_class_values { &BTreeSet::new() } else { &values };
        let void = void::settle(questions, could_be_void, &names);

        let meaning = |segmentation, in_words, is_named| Self {
            segmentation,
            in_words,
            has_soft_edges: soft_edges.is_some() && !has_class_values,
            has_class_files,
            is_named,
        };
        if has_class_values {
            let is_named = !names.is_empty();
            let segmentation = of_class_values(sources, questions, &masks_with, names, void);
            let has_colours = values.iter().any(|value| value & COLOUR != 0);
            return meaning(
                segmentation,
                if has_colours { "class colours" } else { "class indices" },
                is_named,
            );
        }
        let mut objects = values.iter().copied().filter(|&value| value != 0 && Some(value) != void);
        let full = soft_edges.map(|edges| edges.full).or(objects.next_back()).unwrap_or(1);
        let binary = Coding::Binary { full };
        if has_class_files {
            let classes = file_classes.iter().filter(|name| !is_background(name)).cloned();
            let segmentation = on_background((1..).zip(classes), binary, void);
            return meaning(segmentation, "one class a file, named by its folder or name", false);
        }
        let (coding, in_words, usual_name) = match kind {
            MaskValues::Instances => (Coding::Instances, "instance ids", "object"),
            _ if soft_edges.is_some() => (binary, "binary, with soft edges", "foreground"),
            _ => (binary, "binary", "foreground"),
        };
        let listed = legend.by_index.values().filter(|name| !is_void(name));
        let listed =
            listed.clone().next_back().filter(|name| listed.count() <= 2 && !is_background(name));
        let name = listed.map_or(usual_name, String::as_str).to_owned();
        meaning(on_background([(full, name)].into_iter(), coding, void), in_words, listed.is_some())
    }
}

/// Zero is the largest value of most masks, as a background is.
fn is_mostly_zero(maps: &[&LabelMap]) -> bool {
    10 * maps.iter().filter(|map| map.values[0].value == 0).count() >= 6 * maps.len()
}

fn on_background(
    objects: impl Iterator<Item = (u32, String)>,
    coding: Coding,
    void: Option<u32>,
) -> Segmentation {
    let names = [(0, BACKGROUND.into())].into_iter().chain(objects);
    let (values, classes): (Vec<u32>, Vec<String>) = names.unzip();
    let values = values.into_iter().zip(0..).chain(void.map(|value| (value, VOID))).collect();
    Segmentation { classes, background: Some(0), values, coding, ..Segmentation::default() }
}

/// Without a list of classes, each value names its own.
fn unlisted_names(
    maps: &[&LabelMap],
    masks_with: &BTreeMap<u32, usize>,
    void: Option<u32>,
) -> Names {
    let values = Vec::from_iter(masks_with.keys().copied().filter(|&value| Some(value) != void));
    let indices = values.chunk_by(|low, high| high - low <= WIDE_GAP).next().unwrap_or_default();
    let has_colours = values.iter().any(|value| value & COLOUR != 0);
    // An index far above all the others, in hardly any mask, is a slip.
    let is_slip = |value: &u32| {
        indices.len() > 1
            && !indices.contains(value)
            && value & COLOUR == 0
            && masks_with[value] <= maps.len().div_ceil(50)
    };
    let name = |value: u32| match value {
        0 if is_mostly_zero(maps) => BACKGROUND.into(),
        _ if value & COLOUR != 0 => spelt_value(value),
        _ if has_colours => format!("#{value:02x}{value:02x}{value:02x}"),
        _ => format!("class {value}"),
    };
    values.iter().filter(|value| !is_slip(value)).map(|&value| (value, name(value))).collect()
}

fn of_class_values(
    sources: &Sources,
    questions: &mut Questions,
    masks_with: &BTreeMap<u32, usize>,
    mut names: Names,
    void: Option<u32>,
) -> Segmentation {
    let Sources { maps, legend, palette, .. } = *sources;
    let is_listed = !names.is_empty();
    let mut voids = BTreeSet::from_iter(void);
    if !is_listed {
        names = unlisted_names(maps, masks_with, void);
    } else if masks_with.contains_key(&0) && names.iter().all(|(value, _)| *value != 0) {
        match void::is_zero_void(questions, void, is_mostly_zero(maps)) {
            true => voids.extend([0]),
            false => names.insert(0, (0, BACKGROUND.into())),
        }
    }
    let counts_every_pixel = questions.stated.ignore_index == Some(IgnoreIndex(None));
    let named_void = names.iter().filter(|(_, name)| is_void(name) && !counts_every_pixel);
    voids.extend(named_void.map(|(value, _)| *value));
    let mut masks = Segmentation { is_listed, ..Segmentation::default() };
    masks.values.extend(voids.iter().map(|&value| (value, VOID)));
    for (value, name) in names.into_iter().filter(|(value, _)| !voids.contains(value)) {
        let known = masks.classes.iter().position(|class| *class == name);
        masks.values.insert(value, known.unwrap_or(masks.classes.len()) as u16);
        masks.classes.extend(known.is_none().then_some(name));
    }
    masks.background =
        masks.classes.iter().position(|name| is_background(name)).map(|place| place as u16);
    let class_of = |name: &String| masks.classes.iter().position(|class| class == name);
    let of_names = |names: Names| {
        names
            .iter()
            .map(|(value, name)| (*value, class_of(name).map_or(VOID, |class| class as u16)))
            .collect()
    };
    let of_palette =
        palette.colours().filter_map(|(index, colour)| Some((colour, *masks.values.get(&index)?)));
    let of_legend = naming::codes(legend).into_iter().filter(|_| is_listed).map(of_names);
    let codes = [BTreeMap::from_iter(of_palette)]
        .into_iter()
        .chain(of_legend)
        .chain(by_voc_palette(&masks.values));
    masks.other_codes = codes.filter(|code| !code.is_empty()).collect();
    masks
}

/// Returns the indices of these colours or the colours of these indices, if VOC's palette has them all.
fn by_voc_palette(values: &BTreeMap<u32, u16>) -> Option<BTreeMap<u32, u16>> {
    let has_colours = values.keys().any(|value| value & COLOUR != 0);
    let converted = |value: u32| match has_colours {
        true => (0..256).find(|&index| naming::voc_colour(index) == value),
        false => (value < 256).then(|| naming::voc_colour(value)),
    };
    values.iter().map(|(&value, &class)| Some((converted(value)?, class))).collect()
}
