//! The settings of an image processor of Transformers, as in `preprocessor_config.json`.

use serde_json::Value;
use vision::{Filter, Fit, Resize, Rounding};

use super::stated::{FILTERS, Statement, channels, lone, named, sides, switch, text, whole};

const KEYS: [&str; 10] = [
    "image_mean",
    "image_std",
    "do_resize",
    "do_center_crop",
    "do_rescale",
    "do_normalize",
    "do_flip_channel_order",
    "rescale_factor",
    "crop_size",
    "resample",
];
/// These processors take a lone `size` for the shorter side, and the others for both sides.
const BY_SHORTER_SIDE: [&str; 7] =
    ["bit", "chineseclip", "clip", "convnext", "levit", "mobile", "poolformer"];
/// These resample bilinearly unless they are told otherwise, and the others bicubically.
const BILINEAR: [&str; 6] = ["detr", "mobilenet", "rtdetr", "segformer", "vit", "yolos"];
const USUAL_CROP_SHARE: f64 = 0.875;
/// From this size on, ConvNeXt's processor squeezes the image and crops nothing.
const CONVNEXT_SQUEEZES_FROM: usize = 384;

struct Processor<'a> {
    config: &'a Value,
    /// The name of its class, in lower case. Old files have none.
    class: String,
}

pub(super) fn read(config: &Value) -> Option<Statement> {
    let class = ["image_processor_type", "feature_extractor_type"].map(|key| text(&config[key]));
    let class = class.into_iter().flatten().next();
    let has_keys = config["size"].is_object() || KEYS.iter().any(|key| config.get(key).is_some());
    if class.is_none() && !has_keys {
        return None;
    }
    let processor = Processor { config, class: class.unwrap_or_default() };
    let ((size, resize), [mean, std]) = (processor.framing(), processor.normalisation());
    let flips = ["do_flip_channel_order", "do_flip_channels"].map(|key| switch(&config[key]));
    let by_class = (!processor.class.is_empty()).then(|| processor.is(&["mobilevit"]));
    Some(Statement { size, resize, mean, std, bgr: flips[0].or(flips[1]).or(by_class) })
}

/// The width and height, in any of the forms that a size takes.
fn width_and_height(size: &Value) -> Option<[usize; 2]> {
    sides(size).or_else(|| Some([whole(&size["width"])?, whole(&size["height"])?]))
}

impl Processor<'_> {
    fn is(&self, families: &[&str]) -> bool {
        families.iter().any(|family| self.class.starts_with(family))
    }

    fn does(&self, step: &str, by_default: bool) -> bool {
        switch(&self.config[step]).unwrap_or(by_default)
    }

    fn number(&self, key: &str) -> Option<f64> {
        lone(&self.config[key]).as_f64()
    }

    /// The mean and std that do to values from 0 to 1 what all its steps do to bytes.
    fn normalisation(&self) -> [Option<[f32; 3]>; 2] {
        let rescales = self.does("do_rescale", true);
        let factor = self.number("rescale_factor").unwrap_or(1.0 / 255.0);
        let scale = 255.0 * if rescales { factor } else { 1.0 };
        let offset = f64::from(rescales && self.does("rescale_offset", false));
        let stated = ["image_mean", "image_std"].map(|key| channels(&self.config[key]));
        let only_rescales = stated == [None; 2] && (scale - 1.0).abs() > 1e-3;
        let normalises =
            self.does("do_normalize", !only_rescales && !self.is(&["mobilevit", "rtdetr"]));
        let [mean, std] = if normalises { stated } else { [Some([0.0; 3]), Some([1.0; 3])] };
        // EfficientNet's processor divides by the std once more.
        let again = stated[1].filter(|_| self.does("include_top", self.is(&["efficientnet"])));
        let again = again.unwrap_or([1.0; 3]);
        [
            mean.map(|mean| mean.map(|mean| ((mean + offset) / scale) as f32)),
            std.map(|std| [0, 1, 2].map(|channel| (std[channel] * again[channel] / scale) as f32)),
        ]
    }

    /// The size of the model's input, and how an image gets there.
    fn framing(&self) -> (Option<[usize; 2]>, Option<Resize>) {
        let crops = self.does("do_center_crop", !self.is(&["beit", "efficientnet"]));
        let crop = width_and_height(&self.config["crop_size"]).filter(|_| crops);
        let Some((mut fit, stated)) = self.resized(crop.is_some()) else { return (crop, None) };
        let by_class = self.is(&["convnext", "levit"]).then_some(USUAL_CROP_SHARE);
        let mut share = self.number("crop_pct").or(by_class);
        if crop.is_none() && share.is_some() && stated[0] >= CONVNEXT_SQUEEZES_FROM {
            (fit, share) = (Fit::Squeeze, None);
        }
        let (size, share) = (crop.unwrap_or(stated), share.unwrap_or(1.0));
        let resize = Resize {
            fit,
            crop_share: [0, 1].map(|axis| share * (size[axis] as f64 / stated[axis] as f64)),
            filter: self.filter(),
            rounding: Rounding::Down,
            padding: [0; 3],
        };
        (Some(size), Some(resize))
    }

    /// `None` where the image keeps its size, or gets one that depends on its aspect at both ends.
    fn resized(&self, crops: bool) -> Option<(Fit, [usize; 2])> {
        let size = &self.config["size"];
        if !self.does("do_resize", true) || !size["longest_edge"].is_null() {
            return None;
        }
        let is_unnamed_cropper =
            self.class.is_empty() && (crops || self.number("crop_pct").is_some());
        let lone_side = whole(size).filter(|_| self.is(&BY_SHORTER_SIDE) || is_unnamed_cropper);
        match whole(&size["shortest_edge"]).or(lone_side) {
            Some(side) => Some((Fit::Crop, [side; 2])),
            None => Some((Fit::Squeeze, width_and_height(size)?)),
        }
    }

    fn filter(&self) -> Filter {
        let resample = &self.config["resample"];
        let numbered = whole(resample).and_then(|number| Some(FILTERS.get(number)?.1));
        let is_bilinear = self.class.is_empty() || self.is(&BILINEAR);
        let by_class = if is_bilinear { Filter::Bilinear } else { Filter::Bicubic };
        numbered.or(named(resample, &FILTERS)).unwrap_or(by_class)
    }
}
