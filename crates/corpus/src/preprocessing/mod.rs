//! How a model is fed: as the flags say, else as it states, else as is most usual.

mod exporter;
mod guesses;
mod stated;
mod transformers;

use std::path::Path;
use std::sync::Arc;

use data::{ModelFacts, Stated};
use model::{Callable, CallableModel, LARGEST_INPUT_SIDE, Network, Normalisation, Preprocessing};
use readings::Reading;
use vision::{Fit, Framing, Resize};

use crate::config::PreprocessingConfig;
use crate::error::{Error, Result};

pub use exporter::{declared_outputs, reduces_labels};
pub use guesses::{channel_order_flag, normalisation_flags, resize_flag};

/// Beyond these, a crop would keep a speck of the image or be mostly padding.
const CROP_SHARES: std::ops::RangeInclusive<f64> = 0.1..=4.0;

/// Some parts of a model's preprocessing.
#[derive(Clone, Copy, Default)]
pub struct Settable {
    pub size: bool,
    pub resize: bool,
    pub normalisation: bool,
    pub channel_order: bool,
}

/// How a model is fed, for the report.
pub struct PreprocessingSummary {
    pub note: String,
    /// The settings that make a difference to this model.
    pub applicable: Settable,
    /// The settings that nothing stated.
    pub assumed: Settable,
    /// How each of those that make a difference was chosen.
    pub readings: Vec<Reading>,
}

/// A value, and where it comes from unless it is assumed.
struct Setting<T> {
    value: T,
    source: Option<String>,
    flag: &'static str,
}

impl<T> Setting<T> {
    fn new(flag: &'static str, typed: Option<T>, stated: Stated<T>, usual: T) -> Self {
        match typed.map(|value| (value, flag.to_owned())).or(stated) {
            Some((value, source)) => Self { value, source: Some(source), flag },
            None => Self { value: usual, source: None, flag },
        }
    }

    fn origin(&self) -> String {
        self.source.clone().unwrap_or_else(|| format!("assumed; {}", self.flag))
    }
}

/// Sets the network's preprocessing. What it has so far is the usual one.
pub fn configure(
    network: &mut Network,
    path: &Path,
    facts: &ModelFacts,
    options: &PreprocessingConfig,
) -> Result<PreprocessingSummary> {
    let fixed = network.fixed_size();
    let read = |part: &_| stated::read(part, fixed);
    let (size, resize) = (
        size(network, options, facts.first(|part| read(part).size)),
        resize(
            options,
            facts.first(|part| read(part).resize),
            network.preprocessing.framing.resize,
        ),
    );
    let (size, resize) =
        size.and_then(|size| Ok((size, resize?))).map_err(|cause| Error::about(path, cause))?;
    let usual = network.preprocessing.normalisation;
    let mean =
        Setting::new("--mean", options.mean, facts.first(|part| read(part).mean), usual.mean);
    let std = Setting::new("--std", options.std, facts.first(|part| read(part).std), usual.std);
    let bgr = channel_order(options, facts.first(|part| read(part).bgr));
    if !std.value.iter().all(|&divisor| divisor > 0.0 && divisor.is_finite()) {
        let (std, origin) = (std.value, std.origin());
        return Err(Error::new(format!(
            "the std {std:?} ({origin}) must be above zero; check --std"
        )));
    }
    let framing = Framing { size: size.value, resize: resize.value };
    let normalisation = Normalisation { mean: mean.value, std: std.value };
    network.preprocessing = Preprocessing { framing, normalisation, bgr: bgr.value };

    let applicable = Settable {
        size: fixed == [None; 2],
        resize: true,
        normalisation: !network.takes_bytes(),
        channel_order: !network.takes_grey(),
    };
    let scaling = match applicable.normalisation {
        true => format!(
            "in 0-1 with mean {:?} ({}) and std {:?} ({})",
            mean.value,
            mean.origin(),
            std.value,
            std.origin()
        ),
        false => "in bytes".into(),
    };
    let colours = if applicable.channel_order { colours_in_words(&bgr) } else { "grey".into() };
    let [width, height] = size.value;
    let scaled = mean.evidence().min(std.evidence());
    let readings = [
        applicable.size.then(|| guesses::of_size(size.value, size.evidence())),
        Some(guesses::of_resize(resize.value.fit, resize.evidence())),
        applicable.normalisation.then(|| guesses::of_normalisation(normalisation, scaled)),
        applicable.channel_order.then(|| guesses::of_channel_order(bgr.value, bgr.evidence())),
    ];
    Ok(PreprocessingSummary {
        readings: readings.into_iter().flatten().collect(),
        note: format!(
            "The model sees {} at {width} x {height} ({}), as {colours} {scaling}.",
            view_in_words(&resize),
            size.origin()
        ),
        assumed: Settable {
            size: applicable.size && size.source.is_none(),
            resize: resize.source.is_none(),
            normalisation: applicable.normalisation && mean.source.and(std.source).is_none(),
            channel_order: applicable.channel_order && bgr.source.is_none(),
        },
        applicable,
    })
}

/// A callable has its own size, and does its own normalisation.
pub fn of_callable(
    callable: Arc<Callable>,
    options: &PreprocessingConfig,
) -> Result<(CallableModel, PreprocessingSummary)> {
    let (resize, bgr) =
        (resize(options, None, Resize::SQUEEZE).map_err(Error::new)?, channel_order(options, None));
    let framing = Framing { size: callable.size, resize: resize.value };
    let preprocessing =
        Preprocessing { framing, normalisation: Normalisation::NONE, bgr: bgr.value };
    let [width, height] = framing.size;
    let unused = match options.mean.or(options.std) {
        Some(_) => " `mean` and `std` do not apply to a callable.",
        None => "",
    };
    let summary = PreprocessingSummary {
        readings: vec![
            guesses::of_resize(resize.value.fit, resize.evidence()),
            guesses::of_channel_order(bgr.value, bgr.evidence()),
        ],
        note: format!(
            "The model sees {} at {width} x {height}, as {} in 0-1.{unused}",
            view_in_words(&resize),
            colours_in_words(&bgr)
        ),
        applicable: Settable { resize: true, channel_order: true, ..Settable::default() },
        assumed: Settable {
            resize: resize.source.is_none(),
            channel_order: bgr.source.is_none(),
            ..Settable::default()
        },
    };
    Ok((CallableModel::new(callable, preprocessing), summary))
}

/// A side that the graph fixes comes before any other.
fn size(
    network: &Network,
    options: &PreprocessingConfig,
    stated: Stated<[usize; 2]>,
) -> Result<Setting<[usize; 2]>, String> {
    let (fixed, usual) = (network.fixed_size(), network.preprocessing.framing.size);
    let mut size = Setting::new("--size", options.size, stated, usual);
    size.value = [0, 1].map(|axis| fixed[axis].unwrap_or(size.value[axis]));
    let [width, height] = size.value;
    if options.size.is_some_and(|typed| typed != size.value) {
        return Err(format!(
            "its graph takes only {width} x {height} pixels; leave out --size, or export it with \
             free sizes"
        ));
    }
    if fixed.iter().all(Option::is_some) {
        size.source = Some("its graph".into());
    } else if !size.value.iter().all(|side| (1..=LARGEST_INPUT_SIDE).contains(side)) {
        let origin = size.origin();
        return Err(format!(
            "the size {width} x {height} ({origin}) is empty or too large; give --size"
        ));
    }
    Ok(size)
}

fn resize(
    options: &PreprocessingConfig,
    stated: Stated<Resize>,
    usual: Resize,
) -> Result<Setting<Resize>, String> {
    let untyped = stated.as_ref().map_or(usual, |(resize, _)| *resize);
    let typed = options.resize.map(|fit| untyped.with_fit(fit));
    let resize = Setting::new("--resize", typed, stated, usual);
    match resize.value.crop_share.into_iter().find(|share| !CROP_SHARES.contains(share)) {
        Some(share) => Err(format!(
            "its centre crop would be {share} times the resized image; mend the sizes in {}",
            resize.origin()
        )),
        None => Ok(resize),
    }
}

fn channel_order(options: &PreprocessingConfig, stated: Stated<bool>) -> Setting<bool> {
    let typed = (options.bgr || options.rgb).then_some(options.bgr);
    Setting::new(channel_order_flag(typed.unwrap_or(true)), typed, stated, false)
}

fn colours_in_words(bgr: &Setting<bool>) -> String {
    format!("{} ({})", if bgr.value { "BGR" } else { "RGB" }, bgr.origin())
}

fn view_in_words(resize: &Setting<Resize>) -> String {
    let Resize { fit, crop_share: [share, _], .. } = resize.value;
    let share = Some(share).filter(|&share| share != 1.0).map(words::percent);
    let view = match (fit, share) {
        (Fit::Squeeze, None) => "the whole image, squeezed".into(),
        (Fit::Squeeze, Some(share)) => format!("the central {share} of the squeezed image"),
        (Fit::Crop, None) => "a centre crop".into(),
        (Fit::Crop, Some(share)) => format!("a centre crop of {share} of the shorter side"),
        (Fit::Letterbox, None) => "the whole image, letterboxed".into(),
        (Fit::Letterbox, Some(share)) => format!("the central {share} of the letterboxed image"),
    };
    format!("{view} ({})", resize.origin())
}
