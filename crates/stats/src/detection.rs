//! Scores of detected objects: COCO's mean average precision, and TIDE's kinds of error.

pub mod errors;
mod matches;
mod objects;
mod shapes;
mod sparsity;

pub use matches::{Matches, OVERLAPS, SIZES, Tally};
pub use objects::{Annotation, Kind, Limit, Object, Rules, iou, overlap};
pub use shapes::{Mask, Shape};
pub(crate) use sparsity::Seen;
pub use sparsity::Sparsity;
