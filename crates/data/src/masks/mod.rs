//! Segmentation masks: which files they are, what their values mean, and what each shows.

mod families;
mod finding;
mod kinds;
mod legend;
mod looks;
mod pairing;
mod stated;
mod usual_places;

pub(crate) use finding::set_apart;
pub use legend::{Legend, legend};
pub use pairing::{is_companion, is_folder_of_masks, predicted};
pub(crate) use pairing::{pair, pairs_with};

pub use crate::regions::{GRID, Regions, Segmentation, VOID, cell_at, centre_of};
