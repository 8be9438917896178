//! Segmentation masks: which files they are, what their values mean, and what each shows.

mod class_files;
mod families;
mod finding;
mod kinds;
mod known_lists;
mod legend;
mod legend_text;
mod pairing;
mod predicted;
mod stated;
mod usual_places;

pub use class_files::{ClassFiles, parts};
pub(crate) use finding::set_apart;
pub use legend::legend;
pub use legend_text::Legend;
pub use pairing::is_companion;
pub(crate) use pairing::{pair, pairs_with};
pub use predicted::{is_folder_of_masks, predicted};

pub use crate::mask_options::{IgnoreIndex, MaskOptions, MaskValues, Palette};
pub use crate::regions::{Coding, GRID, Regions, Segmentation, VOID, cell_at, centre_of};
