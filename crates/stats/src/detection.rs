//! Scores of detected objects: COCO's mean average precision, and TIDE's kinds of error.

pub mod errors;
mod matches;
mod objects;
mod ranked;
mod shapes;
mod sparsity;

pub use matches::{Matches, SIZES, Tally};
pub use objects::{Annotation, Kind, Limit, Object, Rules, iou, overlap};
pub use ranked::OVERLAPS;
pub use shapes::{Mask, Shape};
pub(crate) use sparsity::Seen;
pub use sparsity::Sparsity;
