//! From stored samples to the levels of 8 bits that a viewer shows, as in part 3 of the standard.

use std::io;

use dicom_dictionary_std::tags;
use dicom_object::Tag;

use super::file::Elements;
use super::lookup::Lookup;
use super::samples::{Colours, Samples};
use super::syntax::{corrupt, unsupported_pixels};

/// Each colour's descriptor, its table, and its table in segments.
#[rustfmt::skip]
const PALETTES: [[Tag; 3]; 3] = {
    use tags::*;
    [
        [RED_PALETTE_COLOR_LOOKUP_TABLE_DESCRIPTOR, RED_PALETTE_COLOR_LOOKUP_TABLE_DATA, SEGMENTED_RED_PALETTE_COLOR_LOOKUP_TABLE_DATA],
        [GREEN_PALETTE_COLOR_LOOKUP_TABLE_DESCRIPTOR, GREEN_PALETTE_COLOR_LOOKUP_TABLE_DATA, SEGMENTED_GREEN_PALETTE_COLOR_LOOKUP_TABLE_DATA],
        [BLUE_PALETTE_COLOR_LOOKUP_TABLE_DESCRIPTOR, BLUE_PALETTE_COLOR_LOOKUP_TABLE_DATA, SEGMENTED_BLUE_PALETTE_COLOR_LOOKUP_TABLE_DATA],
    ]
};

/// Returns one level for each grey pixel, and three for each coloured one.
pub(super) fn levels(file: Elements, frame: u32, samples: Samples) -> io::Result<Vec<u8>> {
    match samples.colours {
        Colours::Grey => grey(file, frame, samples),
        Colours::Palette => through_palette(file, &samples),
        _ => Ok(colour(&samples)),
    }
}

/// Rounds a share of the full brightness to a level.
fn level(share: f64) -> u8 {
    (255.0 * share + 0.5) as u8
}

fn grey(file: Elements, frame: u32, samples: Samples) -> io::Result<Vec<u8>> {
    let Samples { mut values, mut is_signed, .. } = samples;
    let modality = of_frame(file, frame, tags::PIXEL_VALUE_TRANSFORMATION_SEQUENCE);
    let rescale =
        modality.number(tags::RESCALE_SLOPE).zip(modality.number(tags::RESCALE_INTERCEPT));
    if let Some(item) = modality.item(tags::MODALITY_LUT_SEQUENCE, 0) {
        let table = Lookup::of(item, tags::LUT_DESCRIPTOR, tags::LUT_DATA, is_signed);
        let table = table.ok_or_else(|| corrupt("its modality lookup table is incomplete"))?;
        values.iter_mut().for_each(|value| *value = table.get(*value).into());
        is_signed = false;
    } else if let Some((slope, intercept)) = rescale {
        values.iter_mut().for_each(|value| *value = *value * slope + intercept);
        is_signed |= slope < 0.0 || intercept < 0.0;
    }
    let interest = of_frame(file, frame, tags::FRAME_VOILUT_SEQUENCE);
    let item = interest.item(tags::VOILUT_SEQUENCE, 0);
    let table =
        item.and_then(|item| Lookup::of(item, tags::LUT_DESCRIPTOR, tags::LUT_DATA, is_signed));
    let is_inverse = file.text(tags::PHOTOMETRIC_INTERPRETATION).ends_with('1')
        || file.text(tags::PRESENTATION_LUT_SHAPE) == "INVERSE";
    let shown = |share: f64| level(if is_inverse { 1.0 - share } else { share });
    if let Some(table) = table {
        let brightest = f64::from(table.brightest());
        return Ok(values
            .iter()
            .map(|&value| shown(f64::from(table.get(value)) / brightest))
            .collect());
    }
    let window = Window::stated(interest).unwrap_or_else(|| Window::around(&values));
    Ok(values.iter().map(|&value| shown(window.share(value))).collect())
}

/// An enhanced multi-frame file keeps its settings in functional groups, for one frame or for all.
fn of_frame(file: Elements<'_>, frame: u32, group: Tag) -> Elements<'_> {
    let holders = [
        file.item(tags::PER_FRAME_FUNCTIONAL_GROUPS_SEQUENCE, frame as usize),
        file.item(tags::SHARED_FUNCTIONAL_GROUPS_SEQUENCE, 0),
    ];
    holders.into_iter().find_map(|holder| holder?.item(group, 0)).unwrap_or(file)
}

/// The range of values that is spread from black to white.
struct Window {
    centre: f64,
    width: f64,
    is_sigmoid: bool,
}

impl Window {
    /// Returns the first of the file's windows, if that is a valid one.
    fn stated(elements: Elements) -> Option<Self> {
        let (centre, width) =
            (elements.number(tags::WINDOW_CENTER)?, elements.number(tags::WINDOW_WIDTH)?);
        match &*elements.text(tags::VOILUT_FUNCTION).to_uppercase() {
            function @ ("SIGMOID" | "LINEAR_EXACT") => {
                (width > 0.0).then_some(Self { centre, width, is_sigmoid: function == "SIGMOID" })
            }
            _ => (width >= 1.0).then_some(Self {
                centre: centre - 0.5,
                width: width - 1.0,
                is_sigmoid: false,
            }),
        }
    }

    fn around(values: &[f64]) -> Self {
        let finite = values.iter().filter(|value| value.is_finite());
        let (low, high) = finite
            .fold((f64::MAX, f64::MIN), |(low, high), &value| (low.min(value), high.max(value)));
        Self { centre: (low + high) / 2.0, width: high - low, is_sigmoid: false }
    }

    fn share(&self, value: f64) -> f64 {
        let offset = (value - self.centre) / self.width;
        match self.is_sigmoid {
            true => 1.0 / (1.0 + (-4.0 * offset).exp()),
            // The centre of a window without width is black.
            false if offset.is_nan() => 0.0,
            false => (offset + 0.5).clamp(0.0, 1.0),
        }
    }
}

fn through_palette(file: Elements, samples: &Samples) -> io::Result<Vec<u8>> {
    let tables = PALETTES.map(|[descriptor, data, segments]| {
        Lookup::of(file, descriptor, data, samples.is_signed)
            .or_else(|| Lookup::of_segments(file, descriptor, segments, samples.is_signed))
    });
    let [Some(red), Some(green), Some(blue)] = tables else {
        return Err(unsupported_pixels("a palette that is incomplete or has indirect segments"));
    };
    let tables = [red, green, blue];
    // Writers put entries of 8 bits into either half of a word, whatever depth they state.
    let shift = if tables.iter().any(|table| table.largest() > 255) { 8 } else { 0 };
    let colour = |&value: &f64| tables.each_ref().map(|table| (table.get(value) >> shift) as u8);
    Ok(samples.values.iter().flat_map(colour).collect())
}

fn colour(samples: &Samples) -> Vec<u8> {
    let levels = f64::from(samples.bits).exp2();
    let to_rgb = |luminance: f64, blue: f64, red: f64| {
        [
            luminance + 1.402 * red,
            luminance - 0.344_136 * blue - 0.714_136 * red,
            luminance + 1.772 * blue,
        ]
    };
    let pixel = |&[first, second, third]: &[f64; 3]| {
        let (blue, red) = (second - levels / 2.0, third - levels / 2.0);
        let rgb = match samples.colours {
            Colours::Ybr => to_rgb(first, blue, red),
            Colours::PartialYbr => to_rgb(
                (first - levels / 16.0) * 255.0 / 219.0,
                blue * 255.0 / 224.0,
                red * 255.0 / 224.0,
            ),
            _ => [first, second, third],
        };
        rgb.map(|value| level(value / (levels - 1.0)))
    };
    samples.values.as_chunks().0.iter().flat_map(pixel).collect()
}
