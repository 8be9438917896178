//! Fits a list of classes to the values that a dataset's masks have.

use std::collections::{BTreeMap, BTreeSet};

use data::masks::Legend;
use vision::colour_value;

use super::levels::are_even_steps;
use super::palette::PaletteUse;

/// Values with their names, in the order of the list.
pub(super) type Names = Vec<(u32, String)>;

fn is_one_of(name: &str, names: &[&str]) -> bool {
    names.iter().any(|known| name.trim_matches('_').eq_ignore_ascii_case(known))
}

pub(super) fn is_void(name: &str) -> bool {
    is_one_of(
        name,
        &["void", "ignore", "ignored", "unlabeled", "unlabelled", "no data", "no-data", "nodata"],
    )
}

pub(super) fn is_background(name: &str) -> bool {
    is_one_of(name, &["background", "bg"])
}

/// Returns the colour that VOC's palette gives an index, which LabelMe and others use too.
pub(super) fn voc_colour(index: u32) -> u32 {
    let level = |channel: u32| {
        (0..8).map(|bit| ((index >> (3 * bit + channel) & 1) as u8) << (7 - bit)).sum()
    };
    colour_value([0, 1, 2].map(level))
}

/// Returns each code that the list has for its classes: their indices, their colours and any other.
pub(super) fn codes(legend: &Legend) -> [Names; 3] {
    let by_index = Names::from_iter(legend.by_index.clone());
    let colours =
        legend.by_colour.iter().map(|(&colour, name)| (colour_value(colour), name.clone()));
    let mut by_colour = Names::from_iter(colours);
    by_colour
        .sort_by_cached_key(|(_, name)| by_index.iter().position(|(_, listed)| listed == name));
    if by_colour.is_empty() {
        by_colour.extend(by_index.iter().map(|(index, name)| (voc_colour(*index), name.clone())));
    }
    [by_index, by_colour, Names::from_iter(legend.by_other_index.clone())]
}

/// Returns the code that explains the most of these `values`, or nothing if the list is not about
/// them. `has_unlisted_background` says that 0 may be a background which the list leaves out.
pub(super) fn fit(
    legend: &Legend,
    values: &BTreeSet<u32>,
    palette: &PaletteUse,
    has_unlisted_background: bool,
) -> Names {
    let [by_index, by_colour, by_other_index] = codes(legend);
    let renumbered = |values: &mut dyn Iterator<Item = u32>| {
        Names::from_iter(values.zip(legend.by_index.values().cloned()))
    };
    let (ascending, last) = (Vec::from_iter(values.iter().copied()), by_index.len() as u32);
    let is_in_steps = ascending.len() == by_index.len() && are_even_steps(&ascending);
    let starts_at_one = has_unlisted_background
        && values.contains(&last)
        && !by_index.iter().any(|(_, name)| is_background(name) || is_void(name));
    let codes = [
        (!legend.by_colour.is_empty()).then(|| by_palette(&by_index, &by_colour, palette)),
        Some(by_index.clone()),
        Some(by_colour),
        Some(by_other_index),
        (!legend.states_indices && is_in_steps).then(|| renumbered(&mut ascending.iter().copied())),
        (!legend.states_indices && starts_at_one).then(|| renumbered(&mut (1..))),
    ];
    let explained = |names: &Names| {
        names.iter().filter(|(value, _)| *value != 0 && values.contains(value)).count()
    };
    let best = codes.into_iter().flatten().rev().max_by_key(explained).unwrap_or_default();
    let to_explain = values.iter().filter(|value| ![0, 255].contains(*value)).count();
    // A well-known list goes only by a file's name, so it must explain nearly all.
    let least = if legend.file.is_some() { 1 } else { (9 * to_explain / 10).max(1) };
    if explained(&best) >= least { best } else { Names::new() }
}

/// Names each index by its colour. A class that no mask shows keeps its index, if that is free.
fn by_palette(by_index: &Names, by_colour: &Names, palette: &PaletteUse) -> Names {
    let names = BTreeMap::from_iter(by_colour.iter().cloned());
    let shown = palette.colours().filter_map(|(index, colour)| Some((index, names.get(&colour)?)));
    let shown = BTreeMap::from_iter(shown);
    let of_class = |(listed, name): &(u32, String)| {
        let indices = shown.iter().filter(|(_, shown)| **shown == name).map(|(&index, _)| index);
        let mut indices = Vec::from_iter(indices);
        let is_free = indices.is_empty() && palette.colours().all(|(index, _)| index != *listed);
        indices.extend(is_free.then_some(*listed));
        Names::from_iter(indices.into_iter().map(|index| (index, name.clone())))
    };
    by_index.iter().flat_map(of_class).collect()
}

#[test]
fn vocs_colours_are_those_of_its_devkit() {
    let expected = [[0, 0, 0], [128, 0, 0], [192, 128, 128], [0, 64, 128], [224, 224, 192]];
    assert_eq!([0, 1, 15, 20, 255].map(voc_colour), expected.map(colour_value));
}
