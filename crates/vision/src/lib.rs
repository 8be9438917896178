//! Decoding, descriptors and image transforms.
//!
//! Vector code is chosen at run time. It never fuses a multiplication with an addition, so every
//! processor gives the same bits and caches can be shared between machines.

mod augment;
mod canvas;
pub mod copies;
mod decode;
mod descriptors;
mod fingerprint;
mod framing;
mod header;
mod label_map;
mod marks;
mod origin;
mod picture;
mod plane;
mod pyramid;
mod region;
mod stress;

pub use augment::Variation;
pub use canvas::Canvas;
pub use decode::{DecodeError, MOST_PIXELS, WORKING_SIDE, decode};
pub use descriptors::{Appearance, BACKGROUND_VERSION, Descriptor, Hog, background};
pub use fingerprint::Fingerprint;
pub use framing::{Filter, Fit, Framing, Resize, Rounding};
pub use header::{Format, Header};
pub use label_map::{
    COLOUR, LabelMap, LabelPixels, Level, colour_value, spelt_value, value_distance,
};
pub use marks::Watermark;
pub use origin::Origin;
pub use picture::Picture;
pub use plane::Plane;
pub use pyramid::{Pyramid, Window};
pub use region::Region;
pub use stress::Stress;
