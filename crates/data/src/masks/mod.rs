//! Segmentation masks: which files they are, what their values mean, and what each shows.

mod legend;
mod pairing;

pub use legend::{Legend, legend};
pub use pairing::{is_companion, is_folder_of_masks, predicted};
pub(crate) use pairing::{pair, pairs_with};

pub use crate::regions::{GRID, Regions, Segmentation, VOID, cell_at, centre_of};
